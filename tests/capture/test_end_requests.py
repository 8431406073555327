"""Which signals cut a job short: by who sent them, by how soon the job ended, and by where they can be seen."""

import os
import signal
import subprocess
import sys

import pytest

from helpers.interruptions import CHECKPOINTING, interrupt
from helpers.perun_runs import script

SURVIVES = "trap : TERM INT HUP; sleep 9 & sleep .1; "


def state_of(jobmeter, *command):
    return jobmeter.record("--", *command).summary["run"]["state"]


@pytest.mark.parametrize("number", ["TERM", "INT", "HUP"])
def test_signal_from_a_child_to_its_own_group_is_cleanup(jobmeter, number):
    job = f'trap : {number}; (trap "" {number}; kill -{number} 0; sleep .5); true'
    rounds = jobmeter.record("--rounds", "2", "bash", "-c", job).summary["rounds"]
    assert [one["state"] for one in rounds] == ["complete", "complete"]


@pytest.mark.plain_only
@pytest.mark.parametrize("sender", ["/bin/kill -TERM 0", "(kill 0)", "\"$0\" -c 'import os; os.killpg(0, 15)'"])
@pytest.mark.parametrize("rest", ["sleep .1", "true"])
def test_cleanup_by_a_child_that_dies_of_it(jobmeter, sender, rest):
    """Now and then such a sender is reaped before it is looked at."""
    job = "bash", "-c", f"{SURVIVES}{sender}; {rest}", sys.executable
    assert any(state_of(jobmeter, *job) == "complete" for _ in range(4))


def with_bin_kill(group, number):
    subprocess.run(["/bin/kill", f"-{number:d}", "--", f"-{group}"], check=True)


def test_outside_sender_that_is_gone_interrupts(jobmeter):
    def send_unseen(group, number):
        watchers = jobmeter.pid_of("jm-witness"), group
        for pid in watchers:
            os.kill(pid, signal.SIGSTOP)
        with_bin_kill(group, number)
        for pid in watchers:
            os.kill(pid, signal.SIGCONT)

    script(jobmeter, CHECKPOINTING)
    interrupt(jobmeter.start("run", sys.executable, "app.py", 0), send=send_unseen)
    assert jobmeter.report()["run"]["state"] == "interrupted"


def test_sender_in_the_group_but_not_in_the_job_interrupts(jobmeter):
    script(jobmeter, CHECKPOINTING)
    caller = ["sh", "-c", 'trap : TERM; "$@" | { read line; trap "" TERM; kill 0; cat; }', "sh"]
    jobmeter("run", sys.executable, "app.py", 0, prefix=caller)
    assert jobmeter.report()["run"]["state"] == "interrupted"


def test_job_that_signals_jobmeter_alone_is_interrupted(jobmeter):
    job = 'trap "exit 0" TERM; kill $PPID; while :; do sleep .02; done'
    assert state_of(jobmeter, "sh", "-c", job) == "interrupted"


# In its first round it waits for a signal, and then works for as many seconds as its argument says.
RELOADING = """
import os, signal, sys, time
got = []
for number in signal.SIGHUP, signal.SIGQUIT:
    signal.signal(number, lambda *_: got.append(True))
if not os.path.exists(f"begun-{os.getsid(0)}"):
    open(f"begun-{os.getsid(0)}", "w").close()
    print("working", flush=True)
    while not got:
        time.sleep(0.01)
    time.sleep(float(sys.argv[1]))
"""


@pytest.mark.plain_only
def test_sighup_and_sigquit_count_only_if_the_job_ends_soon_after(python, jobmeter):
    script(jobmeter, RELOADING)
    (jobmeter.folder / "block.py").write_text(
        "import jobmeter, runpy, sys\nwith jobmeter.measure(output_dir=sys.argv[2]): runpy.run_path('app.py')"
    )
    jobmeter.env["PATH"] = f"{os.path.dirname(sys.executable)}:{jobmeter.env['PATH']}"

    def start(way, folder, seconds):
        if way == "run":
            return jobmeter.start("run", "--output-dir", folder, "--rounds", 2, sys.executable, "app.py", seconds)
        if way == "perun":
            words = "perun", "monitor", "--format", "json", "--data-out", folder, "--rounds", 2
            return jobmeter.start(*words, "app.py", seconds)
        return python.start(f"os.execv(sys.executable, [sys.executable, 'block.py', '{seconds}', '{folder}'])")

    cases = {}
    for way in "run", "perun", "block":
        for seconds, number, send in (
            (3, signal.SIGQUIT, os.kill),
            (3, signal.SIGHUP, os.killpg),
            (0, signal.SIGQUIT, os.kill),
        ):
            folder = f"{way}-{seconds}-{number.name}"
            process = start(way, folder, seconds)
            assert process.stdout.readline() == "working\n"
            send(process.pid, number)
            cases[folder] = process, "complete" if seconds else "interrupted", 2 if seconds and way != "block" else 1
    for folder, (process, state, rounds) in cases.items():
        process.communicate(timeout=60)
        recordings = list((jobmeter.folder / folder).rglob("*.jmr"))
        found = process.returncode, jobmeter.report(recordings[0].parent)["run"]["state"], len(recordings)
        assert found == (0, state, rounds), folder


LEAVES = "sh", "-c", 'trap "exit 0" TERM; while :; do sleep .02; done'


@pytest.mark.parametrize(
    "wrapper",
    [
        ("timeout", "--preserve-status", "0.5"),
        ("env", "A=1", "timeout", "--foreground", "-k", "9", "--preserve", "--signal", "15", "0.5s"),
        ("sh", "-c", 'exec timeout --preserve-status 0.5 "$@"', "sh"),
    ],
)
def test_timeout_that_hides_its_expiry(jobmeter, wrapper):
    run = jobmeter.record("--", *wrapper, *LEAVES).summary["run"]
    assert (run["state"], run["exit_code"]) == ("interrupted", 0)


@pytest.mark.parametrize(
    "command",
    [
        ("timeout", "-k", "0.001", "--preserve-status", "1m", "sleep", ".05"),
        ("timeout", "--preserve-status", "0", "sleep", ".05"),
        # GNU's timeout exits with 143 if the signal comes before it has noted its child.
        ("timeout", "--preserve-status", "60", "sh", "-c", 'trap "" TERM; sleep .3; kill 0; sleep .1'),
        ("sh", "-c", "exec timeout --preserve-status 60 true"),
        ("sh", "-c", "timeout 0.05 sleep 9; true"),
    ],
)
def test_timeout_that_does_not_end_the_job(jobmeter, command):
    assert state_of(jobmeter, *command) == "complete"


STOPPING = """
import asyncio, signal
from jobmeter import perun
stop = []

def set_handler():
    signal.signal(signal.SIGTERM, lambda *_: stop.append(True))

def work():
    print("working", flush=True)
    while not stop:
        time.sleep(0.01)

async def serve():
    event = asyncio.Event()
    with jobmeter.measure():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, event.set)
        print("working", flush=True)
        await event.wait()
"""
BLOCKS = {
    "handler set before": "set_handler()\nwith jobmeter.measure(): work()",
    "handler set inside": "with jobmeter.measure(): set_handler(); work()",
    "nested": "set_handler()\nwith jobmeter.measure(): jobmeter.measure(output_dir='in')(os.getpid)(); work()",
    "asyncio": "asyncio.run(serve())",
    "perun's decorator": "set_handler()\nperun.perun(data_out='.', rounds=2)(work)()",
}


@pytest.mark.plain_only
@pytest.mark.parametrize("block", BLOCKS)
def test_block_that_is_signalled_by_pid(python, jobmeter, block):
    interrupt(python.start(STOPPING + BLOCKS[block]))
    assert jobmeter.report()["run"]["state"] == "interrupted"


@pytest.mark.plain_only
def test_block_leaves_the_handlers_as_they_are_and_may_clean_up(python):
    assert python.run("""
        import _signal, ctypes, signal, subprocess
        calls, set_handler = [], _signal.signal
        native_handler = ctypes.pythonapi.PyOS_getsig
        native_handler.restype = ctypes.c_void_p
        def handler(number, frame):
            calls.append(number)
        signal.signal(signal.SIGTERM, handler)
        before = native_handler(signal.SIGTERM)
        reader, writer = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(writer)
        with jobmeter.measure(quiet=True) as first:
            assert signal.getsignal(signal.SIGTERM) is handler and signal.signal(signal.SIGTERM, handler) is handler
            subprocess.run(["sh", "-c", 'trap "" TERM; kill 0; sleep .5'])
        with jobmeter.measure(quiet=True) as second:
            os.killpg(0, signal.SIGTERM)
        assert calls == list(os.read(reader, 9)) == [signal.SIGTERM] * 2
        assert (native_handler(signal.SIGTERM), _signal.signal) == (before, set_handler)
        tell([run.summary["run"]["state"] for run in (first, second)])
    """) == ["complete", "complete"]
