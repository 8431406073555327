"""Whose OOM kill it was, and jobs that are slow for lack of memory. tests/kernel has these scenes under cgroup v2."""

import mmap
import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from helpers.cgroups import machine_has_swap
from helpers.harness import BUILD, MB, MIB, Jobmeter, label, wait_until
from helpers.oom_scenes import JOBS_BESIDE_A_VICTIM, JOBS_WITH_A_VICTIM, VICTIM
from helpers.signals import cpu, diagnose, gpu, memory
from helpers.synthetic import GIB
from helpers.trees import Tree


def finding_ids(summary: dict[str, Any]) -> list[str]:
    return [finding["id"] for finding in summary["findings"] if finding["severity"] != "info"]


@pytest.fixture
def small_cgroup(jobmeter: Jobmeter, cgroup: Any) -> Iterator[list[str]]:
    if machine_has_swap():
        pytest.skip("a process would be swapped out, not killed")
    jobmeter.env["PATH"] += f":{BUILD / 'tests'}"
    yield cgroup("memory", 200 * MIB)
    # Only an empty cgroup can be removed.
    jobmeter.kill_everything()


@pytest.mark.plain_only
@pytest.mark.parametrize("name", JOBS_BESIDE_A_VICTIM)
def test_a_neighbours_oom_kill_is_not_the_jobs(jobmeter: Jobmeter, small_cgroup: list[str], name: str) -> None:
    # While the victim's memory is being freed, the kernel may kill again, and then takes one of the job's processes.
    # That is another scene than this test is about, so it is set up anew.
    for _ in range(5):
        run = jobmeter.start("run", "sh", "-c", JOBS_BESIDE_A_VICTIM[name][0], prefix=small_cgroup)
        wait_until((jobmeter.folder / "ready").exists)
        assert subprocess.run([*small_cgroup, *VICTIM.split()], env=jobmeter.env).returncode == -9
        (jobmeter.folder / "over").touch()
        said = run.communicate()[1]
        if jobmeter.values("cgroup_oom_kills")[-1] <= 1:
            break
        jobmeter.kill_everything()
        for sign in "ready", "over":
            (jobmeter.folder / sign).unlink()
    assert "OOM" not in said
    summary = jobmeter.report()
    assert (jobmeter.values("cgroup_oom_kills")[-1], summary["job"]["oom_kills"]) == (1, 0)
    assert "oom_killed" not in finding_ids(summary)


@pytest.mark.plain_only
@pytest.mark.parametrize("name", JOBS_WITH_A_VICTIM)
def test_the_jobs_own_oom_kill(jobmeter: Jobmeter, small_cgroup: list[str], name: str) -> None:
    arguments, _, quality = JOBS_WITH_A_VICTIM[name]
    summary = jobmeter.record(*shlex.split(arguments), prefix=small_cgroup, status=None).summary
    assert summary["job"]["oom_kills"] == jobmeter.values("cgroup_oom_kills")[-1] > 0
    assert label(summary, "/job/oom_kills") == quality
    assert "oom_killed" in finding_ids(summary)


@pytest.mark.plain_only
def test_a_neighbours_shared_memory_is_not_the_jobs_files(jobmeter: Jobmeter, small_cgroup: list[str]) -> None:
    holder = subprocess.Popen([*small_cgroup, "known_use", "shared", "185", "1", "600"], env=jobmeter.env)
    wait_until(lambda: int(Path(f"/proc/{holder.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE > 185 * MB)
    # No reading comes while the holder's memory is being freed.
    script = "known_use spike 40 0; read over; true"
    run = jobmeter.start("run", "--interval", "30s", "sh", "-c", script, prefix=small_cgroup, stdin=subprocess.PIPE)
    assert holder.wait(20) == -9
    run.communicate("\n")
    assert jobmeter.report()["job"]["oom_kills"] == 0 or jobmeter.values("cgroup_oom_kills")[-1] > 1


def test_an_early_kill_on_the_machine_is_not_why_the_job_ended(jobmeter: Jobmeter) -> None:
    for second, kills in (10, 0), (100, 1):
        signals = cpu(8) | {"cgroup_oom_kills": 0, "oom_kills": [(second - 1, 0), (second, 1), (100, 0)]}
        assert diagnose(jobmeter, signals, exit_code=137)["job"]["oom_kills"] == kills


@pytest.mark.parametrize("suffix", ["_file", ""], ids=["since Linux 5.9", "before"])
def test_files_of_cgroup_v2(jobmeter: Jobmeter, suffix: str) -> None:
    def group(count: int) -> dict[str, str]:
        stat = f"anon 0\nworkingset_refault{suffix} {8 * count}\nworkingset_activate{suffix} {count}"
        pressure = f"some avg10=0.00 total={count}000\nfull avg10=0.00 total=0"
        return {"sys/fs/cgroup/job/memory.stat": stat, "sys/fs/cgroup/job/memory.pressure": pressure}

    tree = Tree(jobmeter)
    tree.write(group(100) | {"proc/self/cgroup": "0::/job/task", "sys/fs/cgroup/job/memory.high": 64 * MIB})
    tree.write({"proc/self/mountinfo": "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"})
    tree.write({"sys/fs/cgroup/job/task/memory.max": 128 * MIB})
    assert jobmeter.record(*tree.job(group(350))).summary["job"]["memory_limit_bytes"] == 64 * MIB
    page = os.sysconf("SC_PAGESIZE")
    names = "refaulted_bytes", "reactivated_bytes", "reclaim_stall_seconds"
    assert [jobmeter.values(f"cgroup_{name}")[-1] for name in names] == [2000 * page, 250 * page, 0.25]


LIMIT = {"limit": 4 * GIB}
ALLOCATION = {"record": "allocation", "id": "0", "affinity_cores": 8, "cgroup_memory_limit_bytes": 4 * GIB}
HIGH = {"records": [ALLOCATION | {"memory_limit_throttles": True}]}
WAITS = cpu(0.1, busiest=10) | {"job_threads_blocked": 1}
OVER_HIGH = memory(4.4 * GIB) | {"cgroup_memory_bytes": 4.4 * GIB, "cgroup_reclaim_stall_seconds": 0.9}
READS = WAITS | {"job_read_bytes": 400 * MIB, "cgroup_memory_bytes": GIB, "cgroup_reclaim_stall_seconds": 0.2}
REREADS = READS | {"cgroup_refaulted_bytes": [(15, 0), (100, 400 * MIB)]}
FAULTS = WAITS | {"swap_in_bytes": 4 * MIB, "job_major_faults": 900, "swap_used_bytes": 9 * GIB}

# The finding, words in its advice, the signals, and the run's circumstances.
HELD_BACK = {
    "memory.high": ("memory_throttled", "MemoryHigh=6G", WAITS | OVER_HIGH, HIGH),
    "memory.high pauses the recorder": (
        "memory_throttled",
        "MemoryHigh=6G",
        WAITS | OVER_HIGH,
        HIGH | {"interval": 50},
    ),
    "memory.high without pressure files": ("memory_throttled", "MemoryHigh=6G", WAITS | memory(4.4 * GIB), HIGH),
    "passes over a file": ("page_cache_thrashing", "--memory=9G", REREADS, LIMIT),
    "passes over a file starve a GPU": ("page_cache_thrashing", "--memory=9G", REREADS | gpu(use=30), LIMIT),
    "pages in steady use": (
        "page_cache_thrashing",
        "--memory=8G",
        READS | {"cgroup_refaulted_bytes": 400 * MIB, "cgroup_reactivated_bytes": 80 * MIB},
        LIMIT,
    ),
    "swapping": ("swapping", "--memory=8G", FAULTS | memory(4 * GIB) | {"job_swapped_memory_bytes": 2 * GIB}, LIMIT),
}
NOT_HELD_BACK = {
    "one pass under memory.high": (READS | {"cgroup_refaulted_bytes": 0}, HIGH),
    "one pass over what an earlier command read": (READS | {"cgroup_refaulted_bytes": 400 * MIB}, LIMIT),
    "one pass over what it wrote": (
        READS
        | {"job_written_bytes": [(50, 400 * MIB), (100, 0)]}
        | dict.fromkeys(["job_read_bytes", "cgroup_refaulted_bytes"], [(50, 0), (100, 400 * MIB)]),
        LIMIT,
    ),
    "passes that keep up with the computing": (REREADS | cpu(8) | {"job_read_bytes": 400 * MIB}, LIMIT),
    "passes that keep up with a GPU": (REREADS | gpu(), LIMIT),
    "a neighbour's passes": (REREADS | {"job_read_bytes": 10 * MIB}, LIMIT),
    "a neighbour over memory.high": (OVER_HIGH | cpu(0, busiest=0), HIGH),
    "computing over memory.high": (cpu(8) | OVER_HIGH, HIGH),
    "a mapped file beside a neighbour's swapping": (FAULTS | {"job_swapped_memory_bytes": 0}, {}),
}


@pytest.mark.parametrize(("shared", "findings"), [(0, []), (2.9 * GIB, ["memory_near_limit"])])
def test_a_neighbour_does_not_bring_the_job_near_its_limit(
    jobmeter: Jobmeter, shared: float, findings: list[str]
) -> None:
    signals = cpu(8) | {"cgroup_memory_bytes": 3.9 * GIB, "cgroup_shared_memory_bytes": shared}
    assert [finding["id"] for finding in diagnose(jobmeter, signals, **LIMIT)["findings"]] == findings


def test_slurm_is_asked_for_room_for_the_cache(jobmeter: Jobmeter) -> None:
    request = {"nodes": 1, "tasks": 1, "cpus": 8, "memory_per_node_bytes": 4 * GIB, "started_unix": 1.7e9}
    lines = diagnose(jobmeter, REREADS, slurm=request, **LIMIT)["slurm"]["next"]
    assert [line["amount"] for line in lines if line["resource"] == "node_memory_bytes"] == [9 * GIB]


@pytest.mark.parametrize("name", HELD_BACK)
def test_memory_is_the_bottleneck(jobmeter: Jobmeter, name: str) -> None:
    cause, advice, signals, circumstances = HELD_BACK[name]
    summary = diagnose(jobmeter, signals, **circumstances)
    assert (finding_ids(summary)[0], summary["resource_utilization"]["primary_bottleneck"]) == (cause, "Memory")
    assert advice in summary["findings"][0]["advice"]
    assert not {"memory_near_limit", "memory_overrequested"} & {finding["id"] for finding in summary["findings"]}


@pytest.mark.parametrize("name", NOT_HELD_BACK)
def test_memory_is_not_blamed(jobmeter: Jobmeter, name: str) -> None:
    signals, circumstances = NOT_HELD_BACK[name]
    summary = diagnose(jobmeter, signals, **circumstances)
    assert not {"memory_throttled", "page_cache_thrashing", "swapping"} & {f["id"] for f in summary["findings"]}
