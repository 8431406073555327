"""The figures of real processes whose use is known."""

import os
import signal
import subprocess
import sys

import pytest

from helpers.cgroups import machine_has_swap
from helpers.harness import KNOWN_USE, MB, MIB, label, on_some_try, process_state, reason


def close_to_cpu_time(truth):
    return pytest.approx(truth, rel=0.01, abs=0.02)


def test_short_lived_children_all_count(jobmeter):
    result = jobmeter.record(KNOWN_USE, "children", 500, 0.005)
    job = result.summary["job"]
    assert float(result.stdout) > 2.5
    assert job["cpu_seconds"] == close_to_cpu_time(float(result.stdout))
    assert job["user_seconds"] + job["system_seconds"] == pytest.approx(job["cpu_seconds"], abs=0.001)
    assert label(result.summary, "/job/cpu_seconds") == "measured"
    assert label(result.summary, "/job/cpu_wait_seconds") == "partial"
    over_time = jobmeter.values("job_cpu_seconds")
    assert over_time == sorted(over_time)
    assert len(set(over_time)) > 20


def test_daemonised_orphan_counts(jobmeter):
    result = jobmeter.record(KNOWN_USE, "orphan", 0.5, 0)
    assert result.summary["job"]["cpu_seconds"] == close_to_cpu_time(float(result.stdout.split()[0]))
    assert result.summary["left_running"] == []


def test_process_left_running_is_counted_named_and_left_alone(jobmeter):
    result = jobmeter.record(KNOWN_USE, "orphan", 0.3, 60)
    truth, pid = result.stdout.split()
    assert result.summary["job"]["cpu_seconds"] == close_to_cpu_time(float(truth))
    assert [(p["name"], p["pid"]) for p in result.summary["left_running"]] == [("known_use", int(pid))]
    assert process_state(pid) == "S"
    assert f"known_use (pid {pid}) outlived the command" in jobmeter("report").stdout


def test_busy_neighbour_adds_nothing(jobmeter):
    with subprocess.Popen([KNOWN_USE, "burn", "60"]) as neighbour:
        try:
            summary = jobmeter.record("sleep", "0.6").summary
        finally:
            neighbour.kill()
    assert summary["job"]["cpu_seconds"] < 0.02
    assert summary["nodes"][0]["machine"]["cpu_percent"] > 0


def test_children_inherited_through_exec_are_not_the_jobs(jobmeter):
    shell = ["sh", "-c", f'{KNOWN_USE} burn 0.1 >/dev/null & sleep 30 >/dev/null 2>&1 & exec "$@"', "sh"]
    summary = jobmeter.record("sleep", "1", prefix=shell).summary
    assert summary["job"]["cpu_seconds"] < 0.02
    assert summary["left_running"] == []


def test_parent_that_discards_its_children_makes_the_total_partial(jobmeter):
    summary = jobmeter.record("-i", "0.02", KNOWN_USE, "unreaped-children", 2, 0.3).summary
    assert 0.4 < summary["job"]["cpu_seconds"] < 0.65
    assert "ignores SIGCHLD" in reason(summary, "/job/cpu_seconds")


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("job", "megabytes"),
    [
        (["inherited", 500, 5, 1.2], 500),
        (["shared", 500, 5, 1.2], 500),
        (["separate", 200, 4, 1.2], 800),
        (["copied", 150, 3, 1.2], 450),
        (["vforked", 200, 0.6], 200),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_peak_memory_counts_shared_pages_once(jobmeter, job, megabytes):
    summary = jobmeter.record(KNOWN_USE, *job).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(megabytes * MB, rel=0.05)
    assert max(jobmeter.values("job_memory_bytes")) == pytest.approx(megabytes * MB, rel=0.05)


@pytest.mark.plain_only
def test_spike_between_samples_is_the_peak(jobmeter):
    summary = jobmeter.record("--interval", "60", "sh", "-c", f"{KNOWN_USE} spike 400 0.05; true").summary
    assert jobmeter.values("job_memory_bytes") == []
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(400 * MB, rel=0.05)


@pytest.mark.plain_only
@pytest.mark.parametrize("seconds", [0.01, 0.35])
def test_wall_time(jobmeter, seconds):
    # A loaded machine can hold up a process between its last reading of the clock and its end.
    def excess():
        result = jobmeter.record(KNOWN_USE, "lifetime", seconds)
        error = result.summary["run"]["wall_seconds"] - float(result.stdout)
        assert error >= 0
        return error

    assert on_some_try(lambda: excess() < 0.02)


def test_io(jobmeter):
    script = "dd if=/dev/zero of=file bs=1M count=24 conv=fsync 2>/dev/null; cat file file >/dev/null"
    job = jobmeter.record("sh", "-c", script).summary["job"]
    assert job["total_read_bytes"] == pytest.approx(72 * MIB, rel=0.01)
    assert job["total_written_bytes"] == pytest.approx(72 * MIB, rel=0.01)
    assert job["read_bytes"] < 12 * MIB
    on_storage = subprocess.check_output(["stat", "-fc", "%T", jobmeter.folder], text=True).strip() != "tmpfs"
    assert job["written_bytes"] == pytest.approx(24 * MIB if on_storage else 0, abs=MIB)


def test_own_io_is_not_charged_to_the_job(jobmeter):
    assert jobmeter.record("sleep", "0.3").summary["job"]["total_written_bytes"] == 0


def test_threads_that_share_one_core(jobmeter):
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    summary = jobmeter.record("-i", "0.05", KNOWN_USE, "threads", 4, 0.3, prefix=pin).summary
    job = summary["job"]
    assert (job["cpu_cores_allowed"], job["peak_threads"], job["peak_processes"]) == (1, 5, 1)
    assert job["cpu_percent"] == pytest.approx(100 * job["cpu_seconds"] / summary["run"]["wall_seconds"], rel=0.001)
    assert job["cpu_wait_seconds"] > 2 * job["cpu_seconds"]
    assert 0 < job["busiest_thread_percent"] < 50
    assert max(jobmeter.values("job_threads_runnable")) == 4
    assert job["context_switches"] > 10 and job["minor_faults"] > 0


def test_stopped_threads_are_seen(jobmeter):
    jobmeter.record("sh", "-c", "sleep 5 & kill -STOP $!; sleep 0.5; kill -KILL $!")
    assert max(jobmeter.values("job_threads_stopped")) == 1


def test_programs_come_heaviest_first(jobmeter):
    (jobmeter.folder / "light").symlink_to(KNOWN_USE)
    (jobmeter.folder / "he) (a,vy").symlink_to(KNOWN_USE)
    script = "./light burn 0.2 & './he) (a,vy' burn 0.6; wait"
    programs = jobmeter.record("-i", "0.02", "sh", "-c", script).summary["programs"]
    assert [program["name"] for program in programs] == ["he) (a,vy", "light", "sh"]
    assert programs[0]["cpu_seconds"] == pytest.approx(0.6, abs=0.1)


def test_many_processes_with_few_descriptors(jobmeter):
    limit = ["sh", "-c", 'ulimit -n 150; exec "$@"', "sh"]
    assert jobmeter.record(KNOWN_USE, "idle", 200, 0.7, prefix=limit).summary["job"]["peak_processes"] == 200


def test_processes_are_found_when_pids_wrap(jobmeter, unshare):
    script = 'echo 300 > /proc/sys/kernel/ns_last_pid || exit 77; sleep 0.9 & sleep 0.3; echo 20 > /proc/sys/kernel/ns_last_pid; sh -c "sleep 0.5 & sleep 0.5; wait"'  # noqa: E501
    result = jobmeter.record("sh", "-c", script, prefix=unshare("--pid", "--fork", "--mount-proc"), status=None)
    if result.returncode == 77:
        pytest.skip("the next pid cannot be set here")
    assert result.summary["job"]["peak_processes"] == 5


def test_processes_are_found_where_the_newest_pid_is_hidden(jobmeter, unshare):
    (jobmeter.folder / "loadavg").write_text("0.00 0.00 0.00 0/0 0\n")
    prefix = [*unshare("--mount"), "sh", "-c", 'mount --bind loadavg /proc/loadavg && exec "$@"', "sh"]
    assert jobmeter.record(KNOWN_USE, "idle", 3, 2, prefix=prefix).summary["job"]["peak_processes"] == 3


def test_cpu_quota_is_the_allocation(jobmeter, cgroup):
    summary = jobmeter.record(KNOWN_USE, "burn", 0.2, prefix=cgroup("cpu", 0.1)).summary
    job = summary["job"]
    assert job["cpu_cores_allowed"] == 0.1
    assert 60 < job["cpu_percent"] < 115
    assert job["cpu_throttled_percent"] > 50


@pytest.mark.plain_only
@pytest.mark.skipif(machine_has_swap(), reason="the job would be swapped out, not killed")
def test_oom_kill_is_reported(jobmeter, cgroup):
    prefix = cgroup("memory", 128 * MIB)
    result = jobmeter.record(KNOWN_USE, "spike", 2000, 0, prefix=prefix, status=None)
    job = result.summary["job"]
    assert result.returncode == -signal.SIGKILL
    assert (job["oom_kills"], job["memory_limit_bytes"], job["memory_limit_source"]) == (1, 128 * MIB, "cgroup")
    assert job["peak_memory_percent"] > 85


def test_default_schedule_and_chosen_interval(jobmeter):
    def samples_in_a_second(*flags):
        jobmeter.record(*flags, "sleep", "1.05")
        return len(jobmeter.values("job_threads"))

    assert on_some_try(lambda: 7 <= samples_in_a_second() <= 11)
    assert on_some_try(lambda: samples_in_a_second("--interval", "400ms") == 2)


def test_children_that_are_discarded_unseen_make_the_total_partial(jobmeter):
    summary = jobmeter.record("--interval", "60", KNOWN_USE, "unreaped-children", 2, 0.05).summary
    assert "ignores SIGCHLD" in reason(summary, "/job/cpu_seconds")


SLOW_COPY = """
import os, time
data = bytearray(b"x") * 250_000_000
for _ in range(3):
    if os.fork() == 0:
        for at in range(0, len(data), 4096):
            data[at] = 1
            if at % (1 << 22) == 0:
                time.sleep(0.03)
        time.sleep(2)
        os._exit(0)
for _ in range(3):
    os.wait()
"""


@pytest.mark.plain_only
def test_pages_that_workers_copy_bit_by_bit_are_counted(jobmeter):
    summary = jobmeter.record(sys.executable, "-c", SLOW_COPY).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(1000 * MB, rel=0.05)


def test_mapped_files_are_told_from_other_memory(jobmeter):
    script = "import mmap, time; m = mmap.mmap(0, 0, prot=mmap.PROT_READ); m.find(b'y'); time.sleep(0.5)"
    (jobmeter.folder / "data").write_bytes(bytes(100 * MIB))
    with open(jobmeter.folder / "data") as data:
        job = jobmeter.record(sys.executable, "-c", script, stdin=data).summary["job"]
    assert 100 * MIB <= job["peak_mapped_file_bytes"] < job["peak_memory_bytes"]


@pytest.mark.parametrize(("family", "networked"), [("AF_INET", 1), ("AF_UNIX", 0)])
def test_network_sockets_are_seen(jobmeter, family, networked):
    script = f"import socket, time\ns = socket.socket(socket.{family})\nfor _ in range(60): time.sleep(0.02)"
    jobmeter.record(sys.executable, "-c", script)
    assert max(jobmeter.values("job_processes_networked")) == networked


def test_cgroup_that_the_command_enters_itself_is_its_allocation(jobmeter, cgroup):
    job = jobmeter.record(*cgroup("cpu", 0.2), KNOWN_USE, "burn", 0.2).summary["job"]
    assert job["cpu_cores_allowed"] == 0.2 and job["cpu_throttled_percent"] > 50


def test_srun_in_a_script_makes_the_totals_partial(jobmeter):
    (jobmeter.folder / "srun").symlink_to("/bin/sleep")
    (jobmeter.folder / "job.sh").write_text("./srun 0.4; true")
    assert "srun starts work" in reason(jobmeter.record("sh", "job.sh").summary, "/job/cpu_seconds")
