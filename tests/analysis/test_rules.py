"""Every row of the table of rules has a described run on each side of its threshold, and a row in the manual."""

import re

import pytest

from helpers import synthetic
from helpers.described_code import MAIN, WRITES, in_main, in_worker, own, partly, straggling, taking_turns, write_job
from helpers.hangs import steady_profile
from helpers.harness import MIB, ROOT
from helpers.launches import gpu, spread, working, write_launch
from helpers.synthetic import GIB, Activity, Frame, Thread

ROWS = re.findall(
    r'^\w+_RULE\(\w+,\s*"(\w+)",\s*\w+,\s*RESOURCE_(\w+),\s*"(.+?)"',
    (ROOT / "src/analysis/rules/rules.def").read_text(),
    re.MULTILINE,
)
VERDICTS = {id: (verdict, resource.lower()) for id, resource, verdict in ROWS}
HIGH = {"record": "allocation", "id": "0", "cgroup_memory_limit_bytes": 4 * GIB, "memory_limit_throttles": True}


def node(signals, **circumstances):
    """The run lasts 100 s on 8 cores, so a signal's seconds are percent of the run."""
    return lambda folder: synthetic.write(folder / "node.jmr", signals, **circumstances)


def nodes(*signals):
    return lambda folder: write_launch(folder / "run", spread(signals, 1))


def profiled(second):
    return lambda folder: write_job(folder, second, busy=4)


def waiting(share, **wait):
    return profiled({MAIN: partly(share, in_main(own("work"), **wait))})


def first(seconds, value, then=0):
    return [(seconds, value), (100, then)]


def asleep(**more):
    return working(0.1, busiest_thread_percent=10, **more)


def on_gpu(**readings):
    return working(1, busiest_thread_percent=100) | gpu(0, **readings)


def rereading(seconds):
    reads = asleep(threads_blocked=1, read_bytes=first(seconds, 400 * MIB)) | {"cgroup_memory_bytes": GIB}
    return reads | {"cgroup_refaulted_bytes": first(seconds, 400 * MIB), "cgroup_reactivated_bytes": 80 * MIB}


def loading(cores):
    worker = {"program_cpu_seconds:0/pt_data_worker": cores, "program_processes:0/pt_data_worker": 1}
    return working(4, processes=2) | worker


def stuck_job(folder, seconds):
    request = Activity((Frame("fetch", "job.py", 3),), "network", "10.0.0.1:80")
    profile = steady_profile({}, {Thread(): request}, since=100 - seconds)
    return synthetic.write(folder / "node.jmr", working(1), exit_code=143, profile=profile)


def filling(free_gib):
    space = {
        "filesystem_free_bytes:/data": lambda t: (free_gib + 20 - t / 5) * GIB,
        "filesystem_used_bytes:/data": lambda t: (980 - free_gib + t / 5) * GIB,
    }
    return working(8, written_bytes=GIB / 5) | space


# Each rule has a run that depends on one value, a value at which the rule fires, and one at which it just stays silent.
THRESHOLDS = {
    "oom_killed": (
        lambda kills: node(
            working(8, 8 * GIB) | {"cgroup_oom_kills": first(99, 0, kills)}, limit=8 * GIB, exit_code=137
        ),
        1,
        0,
    ),
    "gpu_errors": (lambda errors: node(on_gpu(uncorrected_errors=first(1, errors))), 1, 0),
    "sensor_suspect": (
        lambda swing: node(
            on_gpu(power_watts=lambda t: 46.19 + t % 2 * swing, temperature_celsius=lambda t: 30 + t / 3)
        ),
        0,
        5,
    ),
    "memory_growth": (lambda mib: node(working(8, lambda t: 6 * GIB + t * mib * MIB), limit=10 * GIB), 16, 13),
    "swapping": (
        lambda seconds: node(asleep(major_faults=900) | {"swap_in_bytes": first(seconds, 80 * MIB)}),
        16,
        9,
    ),
    "page_cache_thrashing": (lambda seconds: node(rereading(seconds), limit=4 * GIB), 18, 9),
    "memory_throttled": (
        lambda share: node(asleep(memory=share * 4 * GIB, threads_blocked=1), records=[HIGH]),
        0.96,
        0.94,
    ),
    "memory_near_limit": (lambda share: node(working(8, share * 8 * GIB), limit=8 * GIB), 0.91, 0.89),
    "memory_overrequested": (lambda gib: node(working(8, gib * GIB), limit=50 * GIB, slurm=True), 19, 21),
    "cpu_quota_throttled": (
        lambda periods: node(
            working(2, cpu_wait_seconds=4) | {"cgroup_cpu_periods": 10, "cgroup_cpu_throttled_periods": periods},
            quota=2,
        ),
        3.1,
        2.9,
    ),
    "cpu_contended": (lambda waiting: node(working(4, cpu_wait_seconds=waiting) | {"cpu_busy_seconds": 8}), 1.1, 0.9),
    "cpu_oversubscribed": (lambda waiting: node(working(8, cpu_wait_seconds=waiting)), 12.5, 11.5),
    "cpu_serial": (lambda seconds: node(working(first(seconds, 1, 8))), 36, 34),
    "lock_contended": (
        lambda share: profiled(taking_turns(share, in_worker(own("crunch", 20), wait="lock"))),
        0.16,
        0.09,
    ),
    "gil_contended": (lambda share: profiled(taking_turns(share, in_worker(own("crunch"), wait="gil"))), 0.16, 0.06),
    "short_processes": (lambda share: waiting(share, wait="child"), 0.26, 0.24),
    "straggler_worker": (lambda seconds: profiled(straggling(seconds)), 13, 15),
    "slow_reader": (lambda share: waiting(share, wait="pipe", target="tee", flags=WRITES), 0.21, 0.19),
    "polling": (lambda share: waiting(share, wait="sleep"), 0.21, 0.19),
    "long_wait": (lambda share: waiting(share, wait="pipe", target="curl"), 0.31, 0.29),
    "hot_function": (lambda share: waiting(share), 0.16, 0.14),
    "loader_bound": (lambda cores: node(loading(cores)), 0.92, 0.88),
    "io_bound": (
        lambda seconds: node(asleep(threads_blocked=1, read_bytes=first(seconds, 80 * MIB), written_bytes=0)),
        26,
        24,
    ),
    "network_bound": (
        lambda seconds: node(
            asleep(processes_networked=1, context_switches=50)
            | {"network_received_bytes:eth0": first(seconds, 110 * MIB)}
        ),
        26,
        24,
    ),
    "disk_nearly_full": (lambda free_gib: node(filling(free_gib)), 48, 52),
    "gpu_unused": (lambda use: node(on_gpu() | gpu(1, use, 70, job_processes=int(use > 0))), 0, 6),
    "gpu_starved_cpu": (lambda use: node(on_gpu(use=use)), 73, 77),
    "gpu_starved_io": (
        lambda use: node(asleep(threads_blocked=1, read_bytes=80 * MIB, written_bytes=0) | gpu(0, use=use)),
        73,
        77,
    ),
    "gpu_idle_phase": (lambda seconds: node(on_gpu(use=first(100 - seconds, 98))), 21, 9),
    "gpu_throttled": (lambda heat: node(on_gpu(throttled_by_heat=heat, clock_hertz=1e9)), 0.35, 0.25),
    "gpu_contended": (
        lambda others: node(
            on_gpu(other_processes=1, other_utilization_percent=others, job_utilization_percent=100 - others)
        ),
        22,
        18,
    ),
    "gpu_imbalance": (lambda use: node(on_gpu() | gpu(1, use=use)), 58, 62),
    "gpu_underfilled": (lambda activity: node(on_gpu(sm_activity_percent=activity)), 39, 51),
    "gpu_bandwidth_bound": (lambda percent: node(on_gpu(memory_bandwidth_percent=percent)), 71, 69),
    "gpu_memory_near_limit": (lambda share: node(on_gpu(memory_bytes=share * 80 * GIB)), 0.96, 0.94),
    "gpu_memory_oversized": (lambda share: node(on_gpu(memory_bytes=share * 80 * GIB)), 0.49, 0.51),
    "node_unused": (lambda cores: nodes(working(8), working(8), working(cores)), 0.04, 0.06),
    "straggler_node": (
        lambda waiting: nodes(working(8), working(8 - waiting, cpu_wait_seconds=waiting), working(8)),
        1.7,
        1.5,
    ),
    "hang": (lambda seconds: lambda folder: stuck_job(folder, seconds), 26, 24),
    "rank_imbalance": (lambda cores: nodes(working(1), working(cores)), 0.58, 0.62),
}
WITHOUT_ADVICE = {"cpu_serial", "hot_function", "long_wait"}
ONLY_NOTES = WITHOUT_ADVICE | {"gpu_bandwidth_bound", "gpu_memory_oversized"}


def test_every_rule_is_tested_and_documented():
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/findings.md").read_text().split("## Rules")[1], re.M)
    assert len(ROWS) == len(re.findall(r"^\w+_RULE\(", (ROOT / "src/analysis/rules/rules.def").read_text(), re.M))
    assert set(VERDICTS) == set(THRESHOLDS)
    assert set(VERDICTS) <= set(documented)


@pytest.mark.sanitized_only
@pytest.mark.parametrize("id", THRESHOLDS)
def test_rule_fires_and_gives_the_verdict(jobmeter, id):
    run, value, _ = THRESHOLDS[id]
    summary = jobmeter.report(run(value)(jobmeter.folder))
    finding = summary["findings"][0]
    assert (finding["id"], finding["severity"] == "info") == (id, id in ONLY_NOTES)
    assert finding["evidence"] and bool(finding["advice"]) == (id not in WITHOUT_ADVICE)
    verdict, resource = VERDICTS[id]
    assert (summary["verdict"] == verdict) == (id not in ONLY_NOTES)
    assert id in ONLY_NOTES or resource in ("none", summary["resource_utilization"]["primary_bottleneck"].lower())


@pytest.mark.sanitized_only
@pytest.mark.parametrize("id", THRESHOLDS)
def test_near_miss_is_silent(jobmeter, id):
    run, _, value = THRESHOLDS[id]
    summary = jobmeter.report(run(value)(jobmeter.folder))
    assert summary["phases"], "the run was not judged"
    assert id not in [finding["id"] for finding in summary["findings"]]
