"""The figures of a run of several ranks and nodes, from recordings whose truth is known."""

import os
import shutil
import time

import pytest
from pytest import approx

from helpers.harness import label, reason
from helpers.launches import Rank, gpu, regions, spread, working, write_launch, write_node
from helpers.reports import html_report
from helpers.synthetic import GIB

TERMINATED = {"exit_code": 143, "signal": 15, "asked_to_end": True}
THREE_NODES = {"world_size": 6, "nodes": 3, "hosts": "n[1-3]"}


def report(jobmeter, nodes, **options):
    return jobmeter.report(write_launch(jobmeter.folder / "run", nodes, **options))


def words(text):
    return " ".join(text.split())


def test_each_rank_has_its_own_figures_and_the_node_counts_what_they_share_once(jobmeter):
    shared = {"cgroup_memory_limit_bytes": 16 * GIB, "memory_cgroup": "/job", "oom_cgroup": "/job"}
    shared |= {"cpu_quota_cores": 3, "cpu_cgroup": "/job"}
    common = {"cgroup_oom_kills": 0.01, "job_busiest_thread_percent": 90}
    first = Rank(0, working(2, 3 * GIB) | common | {"rank_gpu_memory_bytes:1": GIB}, allocation=shared)
    second = Rank(2, working(1, 2 * GIB) | common, seconds=50, allocation=shared)
    node = {"node_job_memory_bytes": 4 * GIB, "node_job_verified_memory_bytes": 4 * GIB} | gpu(1)
    summary = report(jobmeter, {"a": {"ranks": [first, second], "signals": node}, "b": [Rank(1, working(0.5))]})

    columns = "rank", "host", "wall_seconds", "cpu_seconds", "peak_memory_bytes", "state"
    assert [[rank[key] for key in columns] for rank in summary["ranks"]] == [
        [0, "a", 100, 200, 3 * GIB, "complete"],
        [1, "b", 100, 50, GIB, "complete"],
        [2, "a", 50, 50, 2 * GIB, "complete"],
    ]
    assert [rank["gpus"] for rank in summary["ranks"]] == [
        [{"index": 1, "uuid": "1", "peak_memory_bytes": GIB}],
        [],
        [],
    ]
    job = summary["nodes"][0]["job"]
    assert (job["cpu_seconds"], job["peak_memory_bytes"], job["mean_memory_bytes"]) == (250, 4 * GIB, 4 * GIB)
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"], job["oom_kills"]) == (3, 16 * GIB, 1)
    assert (summary["job"]["cpu_seconds"], summary["job"]["peak_memory_bytes"]) == (300, 5 * GIB)
    use = summary["resource_utilization"]
    assert [use[key] for key in ("avg_cpu_utilization", "peak_cpu", "peak_memory")] == approx(
        [300 / 11, 350 / 11, 6.25]
    )
    page = html_report(jobmeter, "run")
    assert {line["label"]: line["points"][10] for line in page.panel("Job CPU")["lines"]} == {
        "All threads on a": 3,
        "All threads on b": 0.5,
        "Busiest thread on a": 0.9,
    }
    assert page.panel("Job memory")["lines"][0]["points"][10] == approx(4 * GIB, rel=1e-3)


def test_separate_cores_and_limits_add_up(jobmeter):
    ranks = [
        Rank(n, working(), allocation={"affinity": cpus, "affinity_cores": 2, "cgroup_memory_limit_bytes": 4 * GIB})
        for n, cpus in enumerate(["0-1", "1,4"])
    ]
    for rank in ranks:
        rank.allocation["memory_cgroup"] = f"/task{rank.number}"
    job = report(jobmeter, {"a": ranks})["job"]
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"]) == (3, 8 * GIB)


def test_regions_of_several_ranks_count_each_joule_and_cpu_second_once(jobmeter):
    ranks = [Rank(0, working(2) | regions(solve=0.8, wait=0.2)), Rank(1, working(1) | regions(solve=0.4, wait=0.6))]
    summary = report(jobmeter, {"a": ranks}, signals={"cpu_energy_joules:package": 100, "cpu_busy_seconds": 3})
    solve, wait = summary["regions"]
    assert (solve["name"], solve["seconds"], solve["calls"], solve["rank_balance"]) == ("solve", 80, 20, 0.75)
    assert (solve["cpu_seconds"], solve["mean_watts"], solve["mean_cores"]) == approx((200, 100, 3))
    for key, total in ("joules", 10000), ("job_joules", summary["energy"]["job"]["joules"]), ("cpu_seconds", 300):
        assert solve[key] + wait[key] == approx(total)
    assert summary["ranks"][1]["regions"][0] == {"name": "solve", "calls": 10, "seconds": 40}


def test_missing_and_interrupted_ranks_and_nodes_are_named_in_every_format(jobmeter):
    nodes = {
        "n1": [Rank(0, working()), Rank(2, working())],
        "n2": [Rank(1, working(), 40, is_lost=True), Rank(3, working())],
    }
    summary = report(jobmeter, nodes, launch=THREE_NODES | {"launcher": "slurm"}, about={"attempt": 2})
    run = summary["run"]
    assert [run[key] for key in ("state", "exit_code", "world_size", "node_count", "attempt", "launcher")] == [
        *("interrupted", None, 6, 3, 2, "slurm")
    ]
    assert [summary[f"{gap}_{what}"] for gap in ("missing", "interrupted") for what in ("ranks", "nodes")] == [
        *([4, 5], ["n3"], [1], ["n2"])
    ]
    for pointer in "/job/cpu_seconds", "/job/peak_memory_bytes", "/energy/job/joules", "/run/wall_seconds":
        assert label(summary, pointer) == "partial"
    assert [label(summary, f"/ranks/{rank}/cpu_seconds") for rank in range(4)] == [
        "measured",
        "partial",
        "measured",
        "measured",
    ]
    assert summary["job"]["cpu_seconds"] == 340
    for format in "text", "markdown", "html", "csv", "latex", "svg":
        result = jobmeter("report", "run", "--format", format)
        text = words(result.stdout if format in ("text", "markdown", "html") else result.stderr)
        assert "Missing: ranks 4-5, and node n3" in text and "Interrupted: rank 1, on node n2" in text, format
    assert "6 ranks on 3 nodes, by srun, attempt 2; 2 missing; 1 interrupted" in jobmeter("report", "run").stdout


def test_run_whose_recorded_nodes_all_succeeded_is_not_complete_without_the_others(jobmeter):
    summary = report(jobmeter, {"a": [Rank(0, working() | regions(solve=0.5))]}, launch={"world_size": 2})
    assert [summary["run"][key] for key in ("state", "exit_code", "node_count")] == ["interrupted", None, None]
    assert reason(summary, "/regions/0/seconds") == reason(summary, "/job/cpu_seconds") == "1 of the 2 ranks is missing"
    assert label(summary, "/nodes/0/job/cpu_seconds") == "measured"


@pytest.mark.parametrize("clock_error", [0, 3600, -3600])
def test_first_failure_decides_and_wrong_clocks_bend_nothing(jobmeter, clock_error):
    nodes = {
        "a": [Rank(0, working(), 50.1, TERMINATED), Rank(1, working(), 50.5, {"exit_code": 1})],
        "b": {"ranks": [Rank(2, working(), 50, {"exit_code": 7})], "about": {"unix": 1.7e9 + clock_error}},
        "c": [Rank(3, working(), 49, TERMINATED)],
    }
    summary = report(jobmeter, nodes, seconds=50, signals={"cpu_energy_joules:package": 100})
    run = summary["run"]
    assert (run["exit_code"], run["failed_rank"], run["failed_host"], run["state"]) == (7, 2, "b", "complete")
    assert (run["wall_seconds"], run["started"]) == (50.5, "2023-11-14T22:13:20.000Z")
    assert summary["energy"]["metered"]["joules"] == 15000
    assert "failed with status 7 after 50.5 s, first in rank 2 on b" in jobmeter("report", "run").stdout


@pytest.mark.parametrize(("lost_at", "exit_code"), [(40, None), (60, 143)])
def test_ranks_that_the_launcher_ended_are_not_blamed(jobmeter, lost_at, exit_code):
    run = report(jobmeter, {"a": [Rank(0, working(), 50, TERMINATED), Rank(1, working(), lost_at, is_lost=True)]})[
        "run"
    ]
    assert (run["exit_code"], run["failed_rank"]) == (exit_code, None)


RECORDER_DIED = {"record": "trouble", "id": "recorder/", "sensor": "recorder", "reason": "the recorder died"}
UNASKED = {"asked_to_end": False}
INTERRUPTED = {"exit_code": 130, "signal": 2, "asked_to_end": True}
KILLED = {"exit_code": 137, "signal": 9}


@pytest.mark.parametrize(
    ("launcher", "first", "second", "records", "expected"),
    [
        ("slurm", TERMINATED | UNASKED, TERMINATED, [], (143, None)),
        ("slurm", INTERRUPTED | UNASKED, INTERRUPTED | UNASKED, [], (130, None)),
        ("slurm", TERMINATED | UNASKED, {}, [], (143, 0)),
        ("openmpi", TERMINATED | UNASKED, TERMINATED, [], (143, 0)),
        ("slurm", KILLED, None, [RECORDER_DIED], (None, None)),
        ("slurm", KILLED, None, [], (137, 0)),
        ("mpich", INTERRUPTED, None, [], (130, None)),
    ],
    ids=["scancel", "Ctrl-C", "kill", "kill under mpirun", "scancel of a step", "kill -9", "Ctrl-C under MPICH"],
)
def test_a_signal_to_the_whole_job_is_blamed_on_no_rank(jobmeter, launcher, first, second, records, expected):
    other = Rank(1, working(), 49, is_lost=True) if second is None else Rank(1, working(), 51, second)
    nodes = {"a": {"ranks": [Rank(0, working(), 50, first)], "records": records}, "b": [other]}
    run = report(jobmeter, nodes, launch={"launcher": launcher})["run"]
    assert (run["exit_code"], run["failed_rank"]) == expected


@pytest.mark.parametrize(("launcher", "end"), [("mpich", None), ("mpich", {}), ("openmpi", None)])
def test_ranks_that_all_vanish_get_the_likely_cause(jobmeter, launcher, end):
    ranks = [Rank(0, working(), 40, is_lost=True), Rank(1, working(), 40, end)]
    (warning,) = report(jobmeter, {"a": ranks}, launch={"launcher": launcher})["warnings"]
    assert ("after MPI_Abort" in warning) == (launcher == "mpich" and end is None)


def test_a_node_that_only_lacks_ranks_is_not_called_interrupted(jobmeter):
    summary = report(jobmeter, {"a": [Rank(0, working())]}, launch={"world_size": 3, "local_size": 3})
    assert summary["warnings"] == ["Missing: ranks 1-2. The totals leave them out."]


def test_a_node_that_has_just_fallen_silent_elsewhere_is_named(jobmeter):
    for number, (host, silence) in enumerate([("a", -600), ("b", 10)]):
        options = {"launch": {"world_size": 2}, "about": {"unix": time.time() - 100 - silence}, "is_closed": False}
        write_node(jobmeter.folder / "run", host, [Rank(number, working(), end=None)], **options)
    os.utime(jobmeter.folder / "run" / "a.jmr", (time.time() + 600,) * 2)
    summary = jobmeter.report("run")
    assert summary["run"]["state"] == "running"
    assert [warning.partition(".")[0] for warning in summary["warnings"]] == ["No new samples: node b"]


@pytest.mark.parametrize(("cores", "seconds"), [(0.004, 100), (0.02, 1)])
def test_ranks_that_barely_run_have_no_balance(jobmeter, cores, seconds):
    summary = report(jobmeter, spread([working(cores), working(cores / 4)], 1), seconds=seconds)
    assert [summary["load_balance"][key] for key in ("ranks", "nodes", "rank_basis")] == [None] * 3


def test_copied_folders_are_one_run_and_no_node_counts_twice(jobmeter):
    for number, host in enumerate("abc"):
        write_node(
            jobmeter.folder / "copies" / host / "app" / "1", host, [Rank(number, working())], launch={"world_size": 3}
        )
    folders = [f"copies/{host}/app/1" for host in "abc"]
    whole = jobmeter.folder / folders[1] / "b.jmr"
    (jobmeter.folder / folders[0] / "b.jmr").write_bytes(whole.read_bytes()[:-50])
    for sources in folders, [*folders, folders[2]], ["copies/a", "copies/b", "copies/c"], ["copies"]:
        summary = jobmeter.report(*sources)
        assert (summary["run"]["state"], summary["job"]["cpu_seconds"], summary["warnings"]) == ("complete", 300, [])
    write_node(jobmeter.folder / "lone", "d", [Rank(0, working())], launch={"key": "2b"})
    assert sorted(run["cpu_hours"] * 3600 for run in jobmeter.report("copies", "lone")["runs"]) == approx(
        [100, 300], rel=1e-3
    )


@pytest.mark.parametrize(
    "difference", [{"launch": {"key": "2b"}}, {"about": {"attempt": 1}}, {"about": {"run_id": "2"}}]
)
def test_launches_never_mix(jobmeter, difference):
    write_node(jobmeter.folder / "one", "a", [Rank(0, working())])
    write_node(jobmeter.folder / "two", "b", [Rank(1, working())], **difference)
    assert len(jobmeter.report("one", "two")["runs"]) == 2
    shutil.copy(jobmeter.folder / "two" / "b.jmr", jobmeter.folder / "one")
    assert "not different nodes of one run" in jobmeter("report", "one", status=1).stderr


def test_the_agents_of_torchrun_may_count_restarts_differently(jobmeter):
    for rank, host in enumerate("ab"):
        options = {"launch": {"launcher": "torchrun"}, "about": {"attempt": rank}}
        write_node(jobmeter.folder / "run", host, [Rank(rank, working())], **options)
    summary = jobmeter.report("run")
    assert (summary["run"]["attempt"], len(summary["nodes"])) == (1, 2)


def test_rank_on_two_nodes_is_refused(jobmeter):
    write_launch(jobmeter.folder / "run", {host: [Rank(0, working())] for host in "ab"})
    assert "both have rank 0" in jobmeter("report", "run", status=1).stderr


@pytest.mark.parametrize("nodes", [2, 6])
def test_rounds_on_several_nodes(jobmeter, nodes):
    for round, seconds in (-1, 50), (1, 30), (2, 10), (3, 20):
        launch = spread([working()] * 2 * nodes, 2)
        write_launch(jobmeter.folder / "run", launch, seconds=seconds, about={"round": round}, signals=gpu(0))
    summary = jobmeter.report("run")
    assert [(round["wall_seconds"], round["job"]["cpu_seconds"]) for round in summary["rounds"]] == [
        (seconds, 2 * nodes * seconds) for seconds in (30, 10, 20)
    ]
    assert (summary["run"]["round"], summary["run"]["wall_seconds"], summary["run"]["world_size"]) == (3, 60, 2 * nodes)
    assert [rank["cpu_seconds"] for rank in summary["ranks"]] == [60] * 2 * nodes
    assert [gpu["joules"] for gpu in summary["gpus"]] == approx([60 * 600.5] * nodes)
    (jobmeter.folder / "run" / "n2.round-1.jmr").unlink()
    summary = jobmeter.report("run")
    assert (summary["run"]["state"], summary["missing_ranks"], label(summary, "/job/cpu_seconds")) == (
        "interrupted",
        [2, 3],
        "partial",
    )


def test_condensed_run_has_the_figures_of_its_nodes_on_any_number_of_cores(jobmeter):
    trouble = {"record": "trouble", "id": "nfs/", "sensor": "nfs", "reason": "the server does not answer"}
    nodes = spread([working(1 + n % 2) | regions(solve=0.5) for n in range(40)], 2)
    folder = write_launch(
        jobmeter.folder / "run", nodes, seconds=20, signals=gpu(0, 90) | gpu(1, 70), records=[trouble]
    )
    summary, alone = jobmeter.report(folder), jobmeter.report(folder / "n7.jmr")
    assert summary == jobmeter.report(folder, prefix=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
    assert (summary["nodes"][6], summary["gpus"][12:14], summary["ranks"][12:14]) == (
        alone["nodes"][0],
        alone["gpus"],
        alone["ranks"],
    )
    assert reason(summary, "/gpus/13/joules") == reason(alone, "/gpus/1/joules")
    assert (summary["job"]["cpu_seconds"], summary["regions"][0]["cpu_seconds"]) == (1200, 600)
    assert summary["warnings"] == ["On every node, the server does not answer."]
    (line,) = html_report(jobmeter, folder).panel("GPU use")["lines"]
    assert (line["label"], line["points"][5]) == ("Mean of 40 GPUs", [70, 80, 90])
    assert len(jobmeter.values("job_cpu_seconds", folder)) == 40 * 21
