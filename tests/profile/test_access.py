"""The relay that Yama 1 needs, and what is said where a process is refused. tests/kernel has the real Yama."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.harness import process_state, wait_until
from helpers.held_jobs import (
    HELD_PYTHON,
    LIFECYCLES,
    WITHOUT_PTRACE,
    listed_layers,
    pretend_yama,
    release,
    start_held,
    wait_for_profile,
    wait_for_stacks,
)
from helpers.ranks import start_rank

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can start another user's process")


def thread_names(pid):
    return [path.read_text().strip() for path in Path(f"/proc/{pid}/task").glob("*/comm")]


def open_files(pid):
    names = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.add(link.readlink().name)
    return names


def layers_of_sensors(jobmeter, **options):
    return listed_layers(jobmeter("sensors", "--format", "json", **options).stdout)


def test_under_yama_1_the_supervisor_reads_and_still_stops_and_dies_with_its_job(jobmeter):
    # Without a parent in its session, a process group ignores SIGTSTP.
    options = {"prefix": pretend_yama(jobmeter, 1), "start_new_session": False, "process_group": 0}
    process = start_held(jobmeter, *HELD_PYTHON, **options)
    wait_for_stacks(jobmeter, "held", "[pipe")
    assert sorted(thread_names(process.pid)) == ["jm-relay", "jobmeter"]
    assert "syscall" in open_files(process.pid) - open_files(jobmeter.pid_of("jobmeter-prof"))
    os.killpg(process.pid, signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    os.killpg(process.pid, signal.SIGCONT)
    process.terminate()
    assert process.wait(timeout=60) == -signal.SIGTERM
    assert jobmeter.report()["profile"]["layers"]["waits"] == {"available": True, "reason": None, "fix": None}


@pytest.mark.parametrize(("scope", "flags"), [(0, []), (1, ["--profile", "off"]), (2, [])])
def test_there_is_no_relay_where_it_is_of_no_use(jobmeter, scope, flags):
    words = "run", *flags, "sh", "-c", "sleep 0.3; cat /proc/$PPID/task/*/comm"
    assert jobmeter(*words, prefix=pretend_yama(jobmeter, scope)).stdout == "jobmeter\n"


def test_a_silent_relay_costs_only_the_detail_until_it_answers_again(jobmeter):
    script = f"read line; {shlex.join(HELD_PYTHON)}; true"
    process = start_held(jobmeter, "sh", "-c", script, prefix=pretend_yama(jobmeter, 1))
    wait_until(lambda: "syscall" in open_files(process.pid))
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(process_state(tid) == "T" for tid in os.listdir(f"/proc/{process.pid}/task")))
    process.stdin.write("go\n")
    process.stdin.flush()
    assert "held" not in wait_for_stacks(jobmeter, "python")
    process.send_signal(signal.SIGCONT)
    wait_for_stacks(jobmeter, "held")
    assert release(jobmeter, process)["profile"]["layers"]["python"]["reason"] is None


def test_yama_2_leaves_the_waits_and_says_what_would_allow_the_rest(jobmeter):
    prefix = pretend_yama(jobmeter, 2)
    process = start_held(jobmeter, *HELD_PYTHON, prefix=prefix)
    wait_for_profile(jobmeter, lambda profile: profile["waits"] and profile["layers"]["python"]["fix"])
    assert not {"mem", "syscall"} & open_files(jobmeter.pid_of("jobmeter-prof"))
    layers, listed = release(jobmeter, process)["profile"]["layers"], layers_of_sensors(jobmeter, prefix=prefix)
    assert (layers["waits"]["available"], layers["python"]["available"]) == (True, False)
    assert (listed["waits"]["state"], listed["python"]["state"]) == ("partial", "denied")
    for name, layer in layers.items():
        assert "ptrace_scope is 2" in layer["reason"] and "sysctl kernel.yama.ptrace_scope=1" in layer["fix"]
        assert listed[name]["reason"] in layer["reason"] and listed[name]["fix"] in layer["fix"]


def test_sensors_lists_the_layers(jobmeter):
    listed = layers_of_sensors(jobmeter, env={"JOBMETER_PROFILE": "waits"}, prefix=pretend_yama(jobmeter, 1))
    assert [layer["state"] for layer in listed.values()] == ["readable", "excluded", "excluded"]
    assert "only jobmeter attach" in listed["waits"]["reason"]
    pretend_yama(jobmeter, 3)
    text = " ".join(jobmeter("sensors").stdout.split())
    assert "python denied" in text and "ptrace_scope is 3" in text and "reboot" in text


@pytest.mark.parametrize("scope", [0, pytest.param(1, marks=pytest.mark.costly)])
def test_a_process_that_is_not_dumpable_is_named_and_the_others_go_on(jobmeter, scope):
    script = f"exec 3<&0; {LIFECYCLES} hide <&3 & {shlex.join(HELD_PYTHON)}; wait"
    process = start_held(jobmeter, "sh", "-c", script, prefix=pretend_yama(jobmeter, scope))
    wait_for_profile(jobmeter, lambda profile: profile["layers"]["waits"]["reason"])
    wait_for_stacks(jobmeter, "held", "lifecycles")
    layers = release(jobmeter, process)["profile"]["layers"]
    assert layers["waits"]["available"] and "'lifecycles' is not dumpable" in layers["waits"]["reason"]
    assert layers["waits"]["fix"] and layers["python"] == {"available": True, "reason": None, "fix": None}


def test_brief_refusals_and_processes_that_end_leave_no_reason(jobmeter):
    script = f"for i in 1 2 3 4 5 6; do {LIFECYCLES} hide 60; sleep 0.01; /bin/true; done; {shlex.join(HELD_PYTHON)}"
    process = start_held(jobmeter, "sh", "-c", script, prefix=WITHOUT_PTRACE)
    wait_for_stacks(jobmeter, "held")
    layers = release(jobmeter, process)["profile"]["layers"]
    assert (layers["waits"]["reason"], layers["python"]["reason"]) == (None, None)


@needs_root
@pytest.mark.costly
@pytest.mark.parametrize(
    ("switch", "cause"),
    [("os.setuid(65534)", "runs as another user"), ("os.seteuid(65534)", "is a setuid or setgid program")],
)
def test_another_users_process_is_refused_with_its_cause(jobmeter, switch, cause):
    job = subprocess.Popen(
        [sys.executable, "-S", "-c", f"import os; {switch}; print(flush=True); os.read(0, 1)"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    job.stdout.readline()
    process = jobmeter.start("attach", "--summary", "json", job.pid, prefix=WITHOUT_PTRACE)
    wait_for_profile(jobmeter, lambda profile: profile["layers"]["python"]["fix"])
    job.communicate()
    for layer in release(jobmeter, process)["profile"]["layers"].values():
        assert cause in layer["reason"] and "root" in layer["fix"]


@pytest.mark.costly
def test_a_rank_in_another_pid_namespace_is_left_out_with_a_reason(jobmeter, unshare):
    ranks = [start_rank(jobmeter, 0, 2, "--name", "app", *HELD_PYTHON, stdin=subprocess.PIPE)]
    jobmeter.pid_of("jobmeter-rec")
    prefix = unshare("--pid", "--fork", "--mount-proc")
    ranks.append(start_rank(jobmeter, 1, 2, "--name", "app", "cat", stdin=subprocess.PIPE, prefix=prefix))
    wait_for_profile(jobmeter, lambda profile: "another PID namespace" in str(profile["layers"]["waits"]["reason"]))
    assert "cat;" not in wait_for_stacks(jobmeter, "held")


@pytest.mark.costly
def test_a_procfs_of_another_namespace_gives_a_reason_and_no_samples(jobmeter, unshare):
    prefix = unshare("--pid", "--fork")
    layers = jobmeter.record("sleep", 1, prefix=prefix).summary["profile"]["layers"]
    assert not any(layer["available"] for layer in layers.values())
    assert layers["waits"]["reason"] == layers_of_sensors(jobmeter, prefix=prefix)["waits"]["reason"]
    assert "another PID namespace" in layers["waits"]["reason"]


@pytest.mark.parametrize(
    ("program", "state", "cause"),
    [(None, "absent", "built without libdw"), ("#!/bin/sh\nexit 127\n", "failed", "did not start")],
)
def test_without_the_native_program_the_other_layers_go_on(jobmeter, program, state, cause):
    """The script ends as the loader does when a library is missing."""
    place = jobmeter.home / "a" / "b" / "c"
    (place / "libexec" / "jobmeter").mkdir(parents=True)
    jobmeter.program = shutil.copy(jobmeter.program, place)
    if program:
        (place / "libexec" / "jobmeter" / "jobmeter-profile").write_text(program)
        (place / "libexec" / "jobmeter" / "jobmeter-profile").chmod(0o755)
    process = start_held(jobmeter, *HELD_PYTHON, prefix=pretend_yama(jobmeter, 1))
    wait_for_stacks(jobmeter, "held", "[pipe")
    native, listed = release(jobmeter, process)["profile"]["layers"]["native"], layers_of_sensors(jobmeter)["native"]
    assert not native["available"] and cause in native["reason"] and "libdw" in native["fix"]
    assert (listed["state"], listed["reason"], listed["fix"]) == (state, native["reason"], native["fix"])


@pytest.mark.parametrize("shares_launcher", [True, False])
def test_only_a_recorder_of_the_same_launcher_gets_a_ranks_relay(jobmeter, shares_launcher):
    """Any process of the user can take the ranks' address, and must not get around Yama by that."""
    options = {"prefix": pretend_yama(jobmeter, 1), "stdin": subprocess.PIPE}
    ranks = [start_rank(jobmeter, 0, 2, "--name", "app", "cat", **options)]
    jobmeter.pid_of("jobmeter-rec")
    if not shares_launcher:
        # This shell is no rank, and so is the second rank's launcher.
        script = 'OMPI_COMM_WORLD_RANK=1 "$@"; true'
        options["prefix"] = [*options["prefix"], "env", "-u", "OMPI_COMM_WORLD_RANK", "sh", "-c", script, "sh"]
    ranks.append(start_rank(jobmeter, 1, 2, "--name", "app", *HELD_PYTHON, **options))
    if shares_launcher:
        wait_for_stacks(jobmeter, "held")
    else:
        wait_for_profile(jobmeter, lambda profile: "one launcher" in str(profile["layers"]["python"]["fix"]))
        assert "held" not in wait_for_stacks(jobmeter, "python")
