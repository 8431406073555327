"""OOM kills and a lack of memory, under cgroup v2."""

from collections.abc import Iterator
from typing import Any

import pytest
from guest import Guest, summary_in
from guest_cgroups import limited

from helpers.harness import MB, MIB, label
from helpers.oom_scenes import JOBS_BESIDE_A_VICTIM, JOBS_WITH_A_VICTIM, VICTIM

# This slows the data disk, so that one pass over the large file is long enough to be judged.
SLOW_DISK = {"io.max": "$(cat /sys/block/vda/dev) rbps=50000000"}


def warnings(summary: dict[str, Any]) -> list[str]:
    """Those about the CPU are left out, since a busy host causes them."""
    return [f["id"] for f in summary["findings"] if f["severity"] != "info" and not f["id"].startswith("cpu_")]


def assert_held_back(summary: dict[str, Any], cause: str) -> dict[str, Any]:
    first = summary["findings"][0]
    assert (first["id"], summary["resource_utilization"]["primary_bottleneck"]) == (cause, "Memory")
    assert not {"memory_near_limit", "memory_overrequested"} & {finding["id"] for finding in summary["findings"]}
    return first


def assert_not_held_back(summary: dict[str, Any]) -> None:
    assert not summary["verdict"].startswith("No diagnosis")
    assert set(warnings(summary)) <= {"io_bound"}


@pytest.fixture
def swap(guest: Guest) -> Iterator[None]:
    guest.run("mkswap /dev/vdb; swapon /dev/vdb")
    yield
    guest.run("swapoff /dev/vdb")


@pytest.fixture
def files(guest: Guest) -> None:
    """Files of 150 MB and 500 MB that are not in the cache."""
    guest.run(
        """
        for size in 150 500; do
            [ -e $size ] || dd if=/dev/zero of=$size bs=1MB count=$size conv=fsync
            dd if=$size iflag=nocache count=0
        done
        """,
        "alice",
    )


@pytest.mark.parametrize("name", JOBS_BESIDE_A_VICTIM)
def test_a_neighbours_oom_kill_is_not_the_jobs(guest: Guest, name: str) -> None:
    job, status = JOBS_BESIDE_A_VICTIM[name]
    with limited(guest, {"memory.max": "200M"}) as cgroup:
        guest.run("rm -f ready over", "alice")
        run = guest.start(f"jobmeter run --summary json sh -c '{job}'", "alice", cgroup.prefix)
        guest.run("until [ -e /data/alice/ready ]; do sleep 0.2; done")
        guest.run(f"{VICTIM}; exit", "bob", cgroup.prefix, status=137)
        guest.run("touch over", "alice")
        summary = summary_in(run.wait(status).stderr)
        assert cgroup.number("memory.events", "oom_kill") == summary["nodes"][0]["machine"]["oom_kills"] == 1
    assert summary["job"]["oom_kills"] == 0
    assert "oom_killed" not in warnings(summary)


@pytest.mark.parametrize("name", JOBS_WITH_A_VICTIM)
def test_the_jobs_own_oom_kill(guest: Guest, name: str) -> None:
    arguments, status, quality = JOBS_WITH_A_VICTIM[name]
    with limited(guest, {"memory.max": "200M"}) as cgroup:
        summary = cgroup.record(arguments, status)
        assert summary["job"]["oom_kills"] == cgroup.number("memory.events", "oom_kill") > 0
    assert label(summary, "/job/oom_kills") == quality
    assert "oom_killed" in warnings(summary)


def test_a_child_is_killed_when_the_machine_runs_out(guest: Guest) -> None:
    summary = guest.record("sh -c 'known_use separate 1200 2 0; true'")
    assert summary["job"]["oom_kills"] == summary["nodes"][0]["machine"]["oom_kills"] > 0


@pytest.mark.parametrize("has_pressure", [1, 0])
def test_memory_high(guest: Guest, has_pressure: int) -> None:
    with limited(guest, {"memory.high": "100M", "cgroup.pressure": str(has_pressure)}) as cgroup:
        summary = cgroup.record("paging write-pages 150 10")
        finding = assert_held_back(summary, "memory_throttled")
        if has_pressure:
            stalled = cgroup.number("memory.pressure", "some.*total=") / 1e6
            assert finding["evidence"]["paused_seconds"] == pytest.approx(stalled, rel=0.25)
    assert "MemoryHigh=" in finding["advice"]
    assert finding["evidence"]["suggested_memory_bytes"] > 125 * MIB


@pytest.mark.parametrize(("limit", "advice"), [("memory.max", "--memory="), ("memory.high", "MemoryHigh=")])
def test_swapping(guest: Guest, swap: None, limit: str, advice: str) -> None:
    with limited(guest, {limit: "100M"}) as cgroup:
        finding = assert_held_back(cgroup.record("paging write-pages 200 15"), "swapping")
    assert advice in finding["advice"]
    assert 200 * MB < finding["evidence"]["suggested_memory_bytes"] < 350 * MB


@pytest.mark.parametrize("job", ["read-repeatedly", "map-at-random"])
@pytest.mark.parametrize("limit", ["memory.max", "memory.high"])
def test_page_cache_thrashes(guest: Guest, files: None, limit: str, job: str) -> None:
    with limited(guest, {limit: "100M"} | (SLOW_DISK if limit == "memory.max" else {})) as cgroup:
        finding = assert_held_back(cgroup.record(f"paging {job} 150 14"), "page_cache_thrashing")
        refaulted = cgroup.number("memory.stat", "workingset_refault_file") * 4096
    assert finding["evidence"]["refaulted_bytes"] == pytest.approx(refaulted, rel=0.05)
    assert 150 * MB < finding["evidence"]["suggested_memory_bytes"] < 350 * MB


@pytest.mark.parametrize("limit", ["memory.max", "memory.high"])
def test_one_pass_over_a_large_file_is_healthy_even_after_another(guest: Guest, files: None, limit: str) -> None:
    with limited(guest, {limit: "100M"} | SLOW_DISK) as cgroup:
        for _ in range(2):
            assert_not_held_back(cgroup.record("paging read-once 500 100"))
        assert cgroup.number("memory.stat", "workingset_refault_file") * 4096 > 100 * MB


def test_a_neighbours_swapping_is_not_the_jobs(guest: Guest, swap: None, files: None) -> None:
    few_reads = {"io.max": "$(cat /sys/block/vda/dev) riops=200"}
    with limited(guest, {"memory.max": "100M"}) as neighbours, limited(guest, few_reads) as own:
        guest.start("paging write-pages 200 600", "bob", neighbours.prefix)
        summary = own.record("paging map-once 500 15")
    assert summary["nodes"][0]["machine"]["swap_in_bytes"] > 5 * MB and summary["job"]["major_faults"] > 500
    assert_not_held_back(summary)
