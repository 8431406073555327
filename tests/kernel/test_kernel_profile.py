"""The layers of the profile that a user gets under Yama and perf_event_paranoid, and what is said of the rest.

Under emulation a tick is so dear that the next comes many seconds later. So the profiler is held back until the job is
in its lasting state, and the job is held until its report has samples.
"""

import json
import uuid
from collections.abc import Iterator
from typing import Any

import pytest
from guest import Guest, summary_in

from helpers.harness import BUILD, ROOT
from helpers.held_jobs import listed_layers

JOB = """
import os, sys, threading, time, zlib
def in_extension():
    while True:
        zlib.compress(data)
def in_sleep():
    time.sleep(1000)
def work():
    for target in in_sleep, in_extension:
        threading.Thread(target=target, daemon=True).start()
    time.sleep(1)
    os.unlink("starting")
    sys.stdin.read()
data = bytes(byte & 3 for byte in os.urandom(1 << 16)) * 100
if __name__ == "__main__":
    work()
    # An orderly exit may or may not load a library to end the threads.
    if sys.argv[1:] == ["abruptly"]:
        os._exit(0)
"""
MEASURED = """
import ctypes, json, os, subprocess, sys, jobmeter, job
allows_any = sys.argv[1] == "any"
if allows_any:
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)
with jobmeter.measure(name=sys.argv[1]):
    job.work()
assert allows_any == (subprocess.run(["sh", "-c", f": < /proc/{os.getpid()}/mem"]).returncode == 0)
"""
PROFILER = "/usr/local/libexec/jobmeter/jobmeter-profile"
HELD_PROFILER = f"""#!/bin/sh
while [ -e "$HOME/starting" ]; do sleep 0.5; done
exec {PROFILER}.real "$@"
"""
PACKAGES = "/usr/local/libexec/jobmeter/python"
WHOLE = {"available": True, "reason": None, "fix": None}


@pytest.fixture(scope="module")
def installed(guest: Guest) -> Guest:
    guest.install(BUILD / "libexec/jobmeter/jobmeter-profile", f"{PROFILER}.real")
    guest.run(f"cat > {PROFILER} <<'END'\n{HELD_PROFILER}END\nchmod 755 {PROFILER}")
    guest.install(ROOT / "python" / "jobmeter", f"{PACKAGES}/jobmeter")
    guest.install(BUILD / "libjobmeter.so.0", "/usr/lib/libjobmeter.so.0")
    guest.run("ln -sf /usr/local/bin/jobmeter /usr/bin/; install -m 4755 /usr/bin/sleep /data/setuid-sleep")
    guest.run(f"cat > job.py <<'END'{JOB}END\ncat > measured.py <<'END'{MEASURED}END", "alice")
    return guest


@pytest.fixture
def machine(installed: Guest) -> Iterator[Guest]:
    yield installed
    restrict(installed, 0, 3)
    installed.run("mount -o remount,hidepid=0 /proc")


def restrict(guest: Guest, scope: int, paranoia: int) -> None:
    guest.run(
        f"cd /proc/sys/kernel; echo {scope} > yama/ptrace_scope; echo {paranoia} > perf_event_paranoid; dmesg --clear"
    )


def logged_refusals(guest: Guest) -> int:
    return guest.run("dmesg --read-clear").stdout.count("was attempted by")


def sensors(guest: Guest) -> dict[str, Any]:
    return listed_layers(guest.run("jobmeter sensors --format json", "alice").stdout)


def profile_of(guest: Guest, command: str, run: str, awaited: str = "python") -> dict[str, Any]:
    """Gives the summary of the command's run. The command's stdin closes once the stacks have the awaited word."""
    look = f"jobmeter report --format folded {run} 2>/dev/null | grep {awaited} >/dev/null"
    hold = f"for try in $(seq 40); do sleep 3; if {look}; then break; fi; done"
    script = f"set -o pipefail; touch starting; {hold} | {command} >&2; jobmeter report --format json {run}"
    return json.loads(guest.run(script, "alice").stdout)


def record(guest: Guest, job: str, awaited: str) -> dict[str, Any]:
    name = uuid.uuid4().hex
    return profile_of(guest, f"jobmeter run --name {name} {job}", name, awaited)


def functions(summary: dict[str, Any]) -> set[str]:
    return {entry["function"] for entry in summary["profile"]["functions"]}


def test_yama_1_allows_every_layer_to_a_job_that_jobmeter_starts(machine: Guest) -> None:
    job = "python3 -B job.py abruptly"
    restrict(machine, 1, 2)
    summary = record(machine, job, "deflate")
    assert summary["profile"]["layers"] == {"waits": WHOLE, "python": WHOLE, "native": WHOLE}
    assert {"in_extension", "in_sleep", "deflate"} <= functions(summary)
    assert ("sleep", "in_sleep") in {(wait["kind"], wait["function"]) for wait in summary["profile"]["waits"]}
    assert [layer["state"] for layer in sensors(machine).values()] == ["readable"] * 3
    assert logged_refusals(machine) == 0
    plain = summary_in(
        machine.run(f"touch starting; jobmeter run --summary json --profile off {job} </dev/null", "alice").stderr
    )
    assert summary["job"]["total_read_bytes"] == plain["job"]["total_read_bytes"]


def test_yama_1_with_attach_measure_and_perun(machine: Guest) -> None:
    restrict(machine, 1, 2)
    crowd = "bash -c 'for i in $(seq 20); do sleep 1000 & done; python3 job.py; kill $(jobs -p)' <&0"
    attach = f"{{ {crowd} & while [ -e starting ]; do sleep 1; done; jobmeter attach --name attached $!; }}"
    layers = profile_of(machine, attach, "attached")["profile"]["layers"]
    assert (layers["waits"]["available"], layers["python"]["available"]) == (True, False)
    assert "ptrace_scope is 1, and jobmeter did not start" in layers["python"]["reason"]
    assert "jobmeter run" in layers["python"]["fix"]
    # The kernel's own limit is ten lines in five seconds, and it says when it has dropped more.
    assert "callbacks suppressed" not in machine.run("dmesg").stdout and 0 < logged_refusals(machine) <= 14

    for allowed in "none", "any":
        summary = profile_of(machine, f"PYTHONPATH={PACKAGES} python3 measured.py {allowed}", allowed)
        assert summary["profile"]["layers"] == {"waits": WHOLE, "python": WHOLE, "native": WHOLE}
        assert {"in_extension", "in_sleep"} <= functions(summary)
    assert logged_refusals(machine) <= 5

    summary = profile_of(machine, "jobmeter perun monitor --format json job.py", "perun_results/jobmeter-results/*/*")
    assert "in_sleep" in functions(summary)


@pytest.mark.parametrize(
    ("scope", "paranoia", "states"),
    [
        (1, 3, ["readable", "readable", "partial"]),
        (2, 2, ["partial", "denied", "partial"]),
        (2, 3, ["partial", "denied", "denied"]),
    ],
)
def test_what_is_refused_is_said_alike_by_the_report_and_by_sensors(
    machine: Guest, scope: int, paranoia: int, states: list[str]
) -> None:
    restrict(machine, scope, paranoia)
    summary, listed = record(machine, "python3 job.py", "deflate" if paranoia == 2 else "python"), sensors(machine)
    assert [layer["state"] for layer in listed.values()] == states
    for name, layer in summary["profile"]["layers"].items():
        assert layer["available"] == (listed[name]["state"] != "denied")
        if listed[name]["state"] != "readable":
            assert listed[name]["reason"] in layer["reason"] and listed[name]["fix"] in layer["fix"]
        assert ("ptrace_scope=1" in str(layer["fix"])) == (scope == 2)
        assert ("perf_event_paranoid=2" in str(layer["fix"])) == (name == "native" and paranoia == 3)
    assert ("in_sleep" in functions(summary), "deflate" in functions(summary)) == (scope == 1, paranoia == 2)
    assert "sleep" in {wait["kind"] for wait in summary["profile"]["waits"]}
    assert logged_refusals(machine) == 0


def test_a_setuid_program_with_and_without_hidepid(machine: Guest) -> None:
    restrict(machine, 1, 2)
    waits = machine.record("/data/setuid-sleep 15")["profile"]["layers"]["waits"]
    assert waits["available"] and "'setuid-sleep' is a setuid" in waits["reason"]
    machine.run("mount -o remount,hidepid=2 /proc")
    assert "hidepid" in machine.record("/data/setuid-sleep 8")["profile"]["layers"]["waits"]["reason"]
    assert logged_refusals(machine) == 0


def test_without_room_for_the_relays_thread_the_job_goes_on(machine: Guest) -> None:
    restrict(machine, 1, 2)
    # These are the supervisor, the recorder, the witness, the job and the profiler.
    waits = machine.record("sleep 15", "bob", prefix="prlimit --nproc=5")["profile"]["layers"]["waits"]
    assert waits["available"] and "did not start" in waits["reason"] and "ulimit -u" in waits["fix"]
