"""Load balance, and the findings that compare ranks and nodes."""

from dataclasses import dataclass

import pytest

from helpers.harness import label
from helpers.launches import Rank, gpu, regions, spread, working, write_launch
from helpers.reports import html_report
from helpers.synthetic import GIB

CLUSTER_FINDINGS = "rank_imbalance", "straggler_node", "node_unused"
SPINS = working(1)


def marked(**shares):
    return SPINS | regions(**shares)


def on_gpus(readings, a_node=2, **more):
    """A rank for each GPU, which all leave a small context on their node's first."""
    nodes = spread([SPINS] * len(readings), a_node)
    for host, ranks in nodes.items():
        signals = {}
        for index, rank in enumerate(ranks):
            rank.signals = SPINS | {"rank_gpu_memory_bytes:0": GIB / 2} | {f"rank_gpu_memory_bytes:{index}": 50 * GIB}
            signals |= gpu(index, **readings[rank.number])
        nodes[host] = {"ranks": ranks, "signals": signals} | more
    return nodes


def ending_at(*seconds):
    return {"n1": [Rank(number, SPINS, length) for number, length in enumerate(seconds)]}


HEAVY, LIGHT = marked(compute=0.95, exchange=0.05), marked(compute=0.35, exchange=0.65)
HOT, COOL = {"watts": 650}, {"watts": 250}
THROTTLED = {"clock_hertz": [(2, 2e9), (100, 1e9)], "throttled_by_heat": 1}
IDLE = {"use": 0, "watts": 70}
CROWDED = working(0.5, cpu_wait_seconds=0.5)


@dataclass
class Case:
    nodes: dict
    balance: float | None
    basis: str | None
    finding: str | None = None
    host: str | None = None
    words: str = ""


def uneven(nodes, balance, basis, host, words):
    return Case(nodes, balance, basis, "rank_imbalance", host, words)


def straggling(nodes, balance, basis, host, words):
    return Case(nodes, balance, basis, "straggler_node", host, words)


WAITS = [marked(MPI_Allreduce=share) for share in (0.6, 0, 0.6, 0.8)]
STEPS = [marked(step=0.99, solve=share) for share in (0.8, 0.2, 0.2, 0.4)]
SMS = [{"sm_activity_percent": share} for share in (30, 30, 30, 90)]
EVEN = [marked(compute=share, exchange=1 - share) for share in (0.9, 0.85, 0.8, 0.9)]
DIED = {"n1": [Rank(0, SPINS)], "n2": {"ranks": [Rank(1, SPINS, end=None)], "seconds": 60}}
CASES = {
    "CPU time": uneven(spread([*map(working, (0.3, 1, 0.3, 0.4))], 2), 0.5, "cpu_time", "n1", "rank 1 on n1"),
    "ranks end early": uneven(ending_at(100, 40, 40, 20), 0.5, "cpu_time", "n1", "rank 3 had 20 s"),
    "spinning": uneven(spread([LIGHT, LIGHT, HEAVY, LIGHT], 1), 0.5 / 0.95, "regions", "n3", "rank 2"),
    "only waits are marked": uneven(spread(WAITS, 2), 0.5, "regions", "n1", "rank 1"),
    "work inside a step": uneven(spread(STEPS, 2), 0.5, "regions", "n1", "rank 0"),
    "GPUs spin at low power": uneven(on_gpus([COOL, HOT, COOL, COOL]), 350.5 / 650.5, "gpu_power", "n1", "rank 1"),
    "GPUs spin on few SMs": uneven(on_gpus(SMS), 0.5, "sm_activity", "n2", "rank 3"),
    "slow node": straggling(spread([LIGHT] * 4 + [HEAVY] * 2, 2), 0.55 / 0.95, "regions", "n3", "Every rank on n3"),
    "crowded node": straggling(spread([SPINS, CROWDED, SPINS], 1), None, None, "n2", "50% of its time to waiting"),
    "slow disk": straggling(spread([SPINS, working(0.4, threads_blocked=0.6)], 1), None, None, "n2", "storage"),
    "hot GPU": straggling(on_gpus([{}, {}, {}, THROTTLED, {}, {}]), 1, "gpu_utilization", "n2", "a throttled GPU"),
    "node sleeps": Case(spread([*map(working, (8, 8, 0.01))], 1), 0.667, "cpu_time", "node_unused", "n3", "no work"),
    "GPUs idle": Case(on_gpus([HOT, HOT, IDLE, IDLE]), 0.5, "gpu_utilization", "node_unused", "n2", "1 of the job's 2"),
    "even": Case(spread(EVEN, 2), 0.958, "regions"),
    "even GPUs": Case(on_gpus([{"watts": watts} for watts in (600, 640, 660, 620)]), 1, "gpu_utilization"),
    "unlike work": Case(spread([marked(ocean=0.8, air=0.1), marked(ocean=0.1, air=0.8)], 1), 1, "regions"),
    "unlike waits": Case(spread([marked(halo=0.6, barrier=0.01), marked(halo=0.01, barrier=0.6)], 1), 1, "regions"),
    "rank 0 alone marks": Case(spread([marked(train=0.8), SPINS, SPINS], 1), None, None),
    "rank 0 has a helper": Case(spread([working(2), SPINS, SPINS, SPINS], 2), None, None),
    "the last node has fewer ranks": Case(spread([SPINS] * 5, 4), None, None),
    "all nodes are crowded": Case(spread([CROWDED] * 3, 1), None, None),
    "all mostly sleep": Case(spread([working(0.1), working(0.01), working(0.01)], 1), 0.4, "cpu_time"),
    "a node died": Case(DIED, None, None),
}


def diagnose(jobmeter, nodes, **options):
    summary = jobmeter.report(write_launch(jobmeter.folder / "run", nodes, **options))
    return summary, {finding["id"]: finding for finding in summary["findings"]}


@pytest.mark.sanitized_only
@pytest.mark.parametrize("name", CASES)
def test_cause_is_named_and_nothing_else(jobmeter, name):
    case = CASES[name]
    summary, findings = diagnose(jobmeter, case.nodes)
    assert [id for id in findings if id in CLUSTER_FINDINGS] == ([case.finding] if case.finding else [])
    assert summary["load_balance"]["ranks"] == pytest.approx(case.balance, abs=1e-3)
    assert summary["load_balance"]["rank_basis"] == case.basis
    if case.finding:
        first = summary["findings"][0]
        assert (first["id"], first["severity"], first["hosts"]) == (case.finding, "warning", [case.host])
        assert case.words in first["summary"] and 15 < first["max_gain_seconds"] < 100


def test_balance_of_gpus_and_nodes(jobmeter):
    summary, _ = diagnose(jobmeter, on_gpus([{"use": use} for use in (100, 60, 40, 40)]))
    assert [summary["load_balance"][key] for key in ("ranks", "gpus", "nodes")] == pytest.approx([0.6, 0.6, 0.75])
    assert "0.60 across ranks, 0.60 across GPUs, 0.75 across nodes" in jobmeter("report", "run").stdout


def test_page_names_the_measure_in_words(jobmeter):
    diagnose(jobmeter, CASES["CPU time"].nodes)
    text = html_report(jobmeter, "run").text
    assert "Measure of a rank's work CPU time" in text and "of CPU time, the mean" in text and "cpu_time" not in text


def test_waiting_for_a_core_at_the_start_gives_no_balance(jobmeter):
    crowded = working(0.001, cpu_wait_seconds=[(1, 0.4), (3, 0)])
    summary, _ = diagnose(jobmeter, spread([crowded, working(0.001), working(0.001)], 2), seconds=3)
    assert [summary["load_balance"][key] for key in ("ranks", "nodes", "rank_basis")] == [None] * 3


@pytest.mark.parametrize(("launcher", "expected"), [("openmpi", (None, "unavailable")), ("torchrun", (1, "estimated"))])
def test_balance_of_ranks_that_may_only_spin_is_labelled(jobmeter, launcher, expected):
    summary, _ = diagnose(jobmeter, spread([SPINS] * 2, 1), launch={"launcher": launcher})
    assert (summary["load_balance"]["ranks"], label(summary, "/load_balance/ranks")) == expected


@pytest.mark.parametrize(
    ("change", "unused"),
    [({}, ["n2", "n3"]), ({"launch": {"world_size": 3}}, None), ({"about": {"elsewhere": "srun starts it"}}, None)],
)
def test_nodes_of_the_allocation_without_ranks(jobmeter, change, unused):
    about = {"scheduler": {"name": "slurm", "hosts": "n[1-3]", "node_name": "n1"}} | change.get("about", {})
    _, findings = diagnose(jobmeter, {"a.example": [Rank(0, working(8))]}, about=about, launch=change.get("launch"))
    assert findings.get("node_unused", {}).get("hosts") == unused


@pytest.mark.sanitized_only
def test_problem_of_all_nodes_is_one_finding_and_the_text_fits_a_screen(jobmeter):
    nodes = on_gpus([{"watts": 200 + n % 7} for n in range(120)], seconds=10)
    for number, node in enumerate(nodes.values()):
        node["records"] = [{"record": "trouble", "id": "nfs/", "sensor": "nfs", "reason": f"server {number} is slow"}]
    summary, findings = diagnose(jobmeter, nodes, launch={"world_size": 4000, "nodes": 2000, "hosts": "n[1-2000]"})
    assert len(findings) == len(summary["findings"]) and len(findings["gpu_underfilled"]["hosts"]) == 60
    assert "the worst of all 60 nodes" in findings["gpu_underfilled"]["summary"]
    text = jobmeter("report", "run").stdout
    assert len(text.splitlines()) <= 24 and "n61, n62, n63 and 1937 more" in " ".join(text.split())
    assert len(jobmeter("report", "run", "--format", "markdown").stdout) < 6000


@pytest.mark.parametrize(("fullest", "advice"), [(4, "5g"), (30, None)])
def test_advice_to_ask_for_less_memory_must_suit_every_node(jobmeter, fullest, advice):
    limit = {"cgroup_memory_limit_bytes": 40 * GIB}
    nodes = {f"n{n}": [Rank(n, working(8, size * GIB), allocation=limit)] for n, size in enumerate((1, fullest, 2))}
    _, findings = diagnose(jobmeter, nodes)
    assert (advice in findings["memory_overrequested"]["advice"].lower()) if advice else not findings
