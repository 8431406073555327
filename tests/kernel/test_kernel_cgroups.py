"""The summary agrees with the files of cgroup v2."""

import pytest
from guest import Guest
from guest_cgroups import limited

from helpers.harness import MB, MIB, label, reason


def test_cpu_quota(guest: Guest) -> None:
    with limited(guest, {"cpu.max": "20000 100000"}) as cgroup:
        summary = cgroup.record("known_use threads 2 1.5")
        periods, throttled, used = (
            cgroup.number("cpu.stat", key) for key in ("nr_periods", "nr_throttled", "usage_usec")
        )
    job = summary["job"]
    assert job["cpu_cores_allowed"] == 0.2
    assert job["cpu_throttled_percent"] == pytest.approx(100 * throttled / periods, abs=15)
    assert 3 <= job["cpu_seconds"] < used / 1e6
    assert summary["findings"][0]["id"] == "cpu_quota_throttled"


def test_cpuset(guest: Guest) -> None:
    with limited(guest, {"cpuset.cpus": "1"}) as cgroup:
        assert cgroup.record("true")["job"]["cpu_cores_allowed"] == 1


@pytest.mark.parametrize("linger", [0, 2])
def test_memory_peak_gives_a_peak_between_samples(guest: Guest, linger: int) -> None:
    with limited(guest, {}) as cgroup:
        summary = cgroup.record(f"--interval 60 sh -c 'sleep 1; known_use burst 80 4 {linger}'")
        assert summary["job"]["peak_memory_bytes"] == pytest.approx(cgroup.number("memory.peak"), rel=0.06)
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(320 * MB, rel=0.06)


def test_memory_peak_is_not_believed_for_cached_files(guest: Guest) -> None:
    with limited(guest, {}) as cgroup:
        job = "sleep 1; dd if=/dev/zero of=cached bs=1MB count=300; known_use spike 100 0; rm cached"
        summary = cgroup.record(f"--interval 60 sh -c '{job}'")
        assert cgroup.number("memory.peak") > 390 * MB
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(100 * MB, rel=0.06)


def test_discarded_children_show_in_the_cgroups_cpu_time(guest: Guest) -> None:
    with limited(guest, {}) as cgroup:
        lossy = cgroup.record("--interval 60 sh -c 'sleep 1; exec known_use unwaited-children 20 0.1 0'")
        whole = cgroup.record("--interval 60 sh -c 'sleep 1; exec known_use children 20 0.1'")
    assert "cgroup counted" in reason(lossy, "/job/cpu_seconds")
    assert label(whole, "/job/cpu_seconds") == "measured"


def test_pressure_is_the_machines(guest: Guest) -> None:
    read = "grep -o 'total=.*' /proc/pressure/cpu | head -n 1 | cut -d = -f 2"
    before = int(guest.run(read).stdout)
    summary = guest.record("known_use threads 8 1")
    stalled = (int(guest.run(read).stdout) - before) / 1e6
    reported = summary["nodes"][0]["machine"]["cpu_stall_percent"] / 100 * summary["run"]["wall_seconds"]
    assert 0.6 * stalled < reported < 1.05 * stalled


SCOPE = "systemd-run --quiet --scope -p MemoryMax=200M -p CPUQuota=50%"


def test_limits_of_a_systemd_scope(guest: Guest) -> None:
    job = guest.record("known_use spike 400 0", prefix=SCOPE, status=137)["job"]
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"], job["oom_kills"]) == (0.5, 200 * MIB, 1)


def test_limits_of_a_slice_above_the_scope(guest: Guest) -> None:
    guest.run("systemctl set-property --runtime limited.slice MemoryMax=300M CPUQuota=70%")
    job = guest.record("true", prefix="systemd-run --quiet --scope --slice limited")["job"]
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"]) == (0.7, 300 * MIB)


def test_a_command_that_moves_into_a_scope(guest: Guest) -> None:
    """Only root may make a scope without a session."""
    job = guest.record(f"{SCOPE} sh -c 'sleep 8; exec known_use spike 400 0'", "root", status=137)["job"]
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"], job["oom_kills"]) == (0.5, 200 * MIB, 1)


def test_a_container_sees_its_own_limits(guest: Guest) -> None:
    enter = """unshare --cgroup --mount sh -c 'umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; "$@"' -"""
    with limited(guest, {"memory.max": "200M", "cpu.max": "50000"}) as cgroup:
        job = guest.record("known_use spike 400 0", prefix=f"{cgroup.prefix} {enter}", status=137)["job"]
    assert (job["cpu_cores_allowed"], job["memory_limit_bytes"], job["oom_kills"]) == (0.5, 200 * MIB, 1)
