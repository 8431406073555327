"""The profile is on by default, so neither its work nor its failure may touch the job."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from helpers.harness import BUILD, on_some_try, process_state, wait_until
from helpers.held_jobs import HELD_PYTHON, pretend_yama, release, start_held, wait_for_stacks

SAMPLED = BUILD / "tests" / "sampled"
PROFILER = "jobmeter-prof"


def start_waiting_job(jobmeter, *options):
    """The job ends with status 7 when its input does."""
    return jobmeter.start("run", "--summary", "none", *options, "--", "sh", "-c", "cat; exit 7", stdin=subprocess.PIPE)


def wait_for_profile(jobmeter):
    def has_samples():
        result = jobmeter("report", "--format", "json", status=None)
        return result.returncode == 0 and (json.loads(result.stdout)["profile"] or {}).get("samples")

    wait_until(has_samples)


def finish(jobmeter, job):
    assert job.communicate("still here", timeout=60)[0] == "still here"
    assert job.returncode == 7
    summary = jobmeter.report()
    assert summary["run"]["exit_code"] == 7
    return summary


def test_the_job_gets_no_signal_and_no_call_is_interrupted(jobmeter):
    result = jobmeter.record("--", SAMPLED, "epoll", 1.5)
    assert json.loads(result.stdout) == {"interrupted": 0, "signals": 0}
    assert result.summary["profile"]["samples"] > 0


def test_the_job_is_never_stopped_or_traced(jobmeter):
    """A thread that only computes gives up its CPU of its own accord only when it is stopped."""
    script = """
import json, time
def status():
    return dict(line.split(":", 1) for line in open("/proc/thread-self/status"))
before, tracers, end = status(), set(), time.monotonic() + 1
while time.monotonic() < end:
    tracers.add(int(status()["TracerPid"]))
    sum(range(20000))
key = "voluntary_ctxt_switches"
print(json.dumps([sorted(tracers), int(status()[key]) - int(before[key])]))
"""

    def is_left_alone():
        result = jobmeter.record("--", sys.executable, "-c", script)
        tracers, sleeps = json.loads(result.stdout)
        assert tracers == [0]
        # It may also sleep for a lock of the kernel's.
        return sleeps < result.summary["profile"]["running_samples"] / 4

    assert on_some_try(is_left_alone)


def test_a_forked_child_keeps_sharing_the_stack_that_is_read(jobmeter):
    pages = json.loads(jobmeter.record("--", SAMPLED, "fork", 1.5).stdout)
    stacks = jobmeter("report", "--format", "folded").stdout.splitlines()
    if not pages["shared"] + pages["copied"]:
        pytest.skip("this machine's pages are too large")
    assert [stack for stack in stacks if "share_stack" in stack and "[sleep" in stack]
    assert pages["copied"] == 0


def test_a_killed_profiler_costs_only_the_profile(jobmeter):
    job = start_waiting_job(jobmeter)
    wait_for_profile(jobmeter)
    first = jobmeter.pid_of(PROFILER)
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: process_state(first) is None)
    second = jobmeter.pid_of(PROFILER)
    os.kill(second, signal.SIGKILL)
    wait_until(lambda: process_state(second) is None)
    profile = finish(jobmeter, job)["profile"]
    assert "went on without native stacks" in profile["layers"]["native"]["reason"]
    assert "the profile ends early" in profile["layers"]["waits"]["reason"]
    assert profile["samples"] > 0


def test_a_stopped_profiler_does_not_hold_up_the_exit(jobmeter):
    job = start_waiting_job(jobmeter)
    wait_for_profile(jobmeter)
    profiler = jobmeter.pid_of(PROFILER)
    os.kill(profiler, signal.SIGSTOP)
    profile = finish(jobmeter, job)["profile"]
    assert "did not answer" in profile["layers"]["waits"]["reason"]
    assert profile["samples"] > 0
    wait_until(lambda: process_state(profiler) in (None, "Z"))


def test_the_profiler_s_failures_hide_no_refusal(jobmeter):
    process = start_held(jobmeter, *HELD_PYTHON, prefix=pretend_yama(jobmeter, 2))
    wait_for_profile(jobmeter)
    first = jobmeter.pid_of(PROFILER)
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: process_state(first) is None)
    os.kill(jobmeter.pid_of(PROFILER), signal.SIGSTOP)
    layers = release(jobmeter, process)["profile"]["layers"]
    for name, failure in ("native", "died"), ("waits", "did not answer"):
        assert failure in layers[name]["reason"] and layers[name]["reason"].count("ptrace_scope is 2") == 1
        assert layers[name]["fix"].count("ptrace_scope=1") == 1


@pytest.mark.costly
def test_a_profiler_in_an_endless_loop_is_replaced(jobmeter):
    place = jobmeter.home / "a" / "b" / "c"
    program = place / "libexec" / "jobmeter" / "jobmeter-profile"
    program.parent.mkdir(parents=True)
    program.write_text("#!/bin/sh\nprintf S >&3\nwhile :; do :; done\n")
    program.chmod(0o755)
    jobmeter.program = shutil.copy(jobmeter.program, place)
    process = start_held(jobmeter, *HELD_PYTHON)
    wait_until(lambda: PROFILER in jobmeter.processes().values(), 300)
    wait_for_stacks(jobmeter, "held")
    assert "too much CPU" in release(jobmeter, process)["profile"]["layers"]["native"]["reason"]


@pytest.mark.costly
def test_no_path_is_taken_from_memory_where_a_thread_may_have_woken_unseen(jobmeter, unshare):
    """The counters are all 0 on some kernels. The buffer of a thread that has woken may hold its data."""
    os.mkfifo(jobmeter.folder / "lonely")
    (jobmeter.folder / "zeros").write_text("0 0 0\n")
    script = 'cat lonely & mount --bind zeros /proc/$!/task/$!/schedstat && exec "$0" attach $!'
    jobmeter.start(prefix=[*unshare("--mount"), "sh", "-c", script])
    assert "lonely" not in wait_for_stacks(jobmeter, "cat;", "[pipe")


def test_secrets_in_the_names_of_files_and_addresses_are_masked(jobmeter):
    secret = "plum-tree-harbour"
    folder = jobmeter.folder / f"data-{secret}"
    folder.mkdir()
    (folder / "job.py").write_text("""
import fcntl, os, socket, threading, time
server = socket.create_server(f"\\0{os.getpid()}-for-{os.environ['API_TOKEN']}", family=socket.AF_UNIX)
path = os.path.join(os.path.dirname(os.path.abspath(__file__)), "lock")
fcntl.flock(held := open(path, "w"), fcntl.LOCK_EX)
if os.fork() == 0:
    held.close()
    fcntl.flock(open(path), fcntl.LOCK_EX)
    os._exit(0)
threading.Thread(target=server.accept, daemon=True).start()
time.sleep(1.5)
held.close()
os.wait()
""")
    result = jobmeter.record("--", sys.executable, folder / "job.py", env={"API_TOKEN": secret})
    waits = result.summary["profile"]["waits"]
    assert [wait for wait in waits if "data-***/lock" in (wait["target"] or "")]
    assert [wait for wait in waits if "data-***/job.py" in (wait["file"] or "")]
    assert "-for-***" in jobmeter("report", "--format", "folded").stdout
    assert secret not in result.stderr + jobmeter("report", "--format", "folded").stdout
    assert secret.encode() not in jobmeter.recording().read_bytes()


def test_off_starts_no_profiler(jobmeter):
    job = start_waiting_job(jobmeter, "--profile", "off", "--interval", "0.1")
    jobmeter.wait_for_samples(4)
    assert PROFILER not in jobmeter.processes().values()
    assert finish(jobmeter, job)["profile"] is None


def test_waits_records_no_stack(jobmeter):
    script = "import time\ndef nap(): time.sleep(1)\nnap()"
    profile = jobmeter.record("--profile", "waits", "--", sys.executable, "-c", script).summary["profile"]
    assert profile["functions"] == []
    assert ("sleep", None) in [(wait["kind"], wait["function"]) for wait in profile["waits"]]
    assert [name for name, layer in profile["layers"].items() if layer["available"]] == ["waits"]


def test_the_shortest_job_starts_no_profiler(jobmeter):
    assert on_some_try(lambda: jobmeter.record("--", "true").summary["profile"] is None)
