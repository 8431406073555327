"""Jobs that wait for their stdin to close, so that a test can hold them until the profile shows what it expects."""

import json
import os
import subprocess
import sys
import time

from helpers.harness import BUILD, wait_until
from helpers.ranks import summaries_in

LIFECYCLES = str(BUILD / "tests" / "lifecycles")
# The function `held` waits for stdin.
HELD_PYTHON = [sys.executable, "-S", "-c", "import os\ndef held(): os.read(0, 1)\nheld()"]
# Root then has no more right to read a process than its owner has.
WITHOUT_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace"] if os.geteuid() == 0 else []


def pretend_yama(jobmeter, scope):
    """Makes jobmeter act as under that ptrace_scope, though the kernel refuses nothing. Gives the words to start it."""
    folder = jobmeter.home / "proc" / "sys" / "kernel" / "yama"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ptrace_scope").write_text(f"{scope}\n")
    jobmeter.env["JOBMETER_PROCFS"] = str(jobmeter.home / "proc")
    return WITHOUT_PTRACE


def start_held(jobmeter, *arguments, **options):
    return jobmeter.start("run", "--summary", "json", *arguments, stdin=subprocess.PIPE, **options)


def release(jobmeter, process):
    """Lets the job end, and gives its summary."""
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0, stderr
    return next(iter(summaries_in(stderr)), None) or jobmeter.report()


def wait_for_report(jobmeter, form, condition, *run):
    """Gives the report of the running job, once the condition holds for its text."""

    def report():
        text = jobmeter("report", "--format", form, *run, status=None).stdout
        return text if text and condition(text) else time.sleep(0.2)

    return wait_until(report, seconds=40)


def wait_for_stacks(jobmeter, *words):
    return wait_for_report(jobmeter, "folded", lambda text: all(word in text for word in words))


def wait_for_profile(jobmeter, condition):
    def holds(text):
        profile = json.loads(text)["profile"]
        return profile and condition(profile)

    return json.loads(wait_for_report(jobmeter, "json", holds))["profile"]


def listed_layers(output):
    """The layers in what `jobmeter sensors --format json` has printed."""
    return {entry["name"]: entry for entry in json.loads(output) if entry["name"] in ("waits", "python", "native")}
