"""Runs Python scripts that use the package of the checkout."""

import json
import subprocess
import sys
import textwrap

from helpers.harness import ROOT

PRELUDE = """\
import json, os, sys, time
import jobmeter

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass

def tell(value):
    print(json.dumps(value), flush=True)

def calls(run):
    return {region["name"]: region["calls"] for region in run.summary["regions"]}
"""


class Scripts:
    """A script's own asserts fail the test. What it passes to tell() comes back."""

    def __init__(self, jobmeter):
        self.jobmeter = jobmeter
        jobmeter.env["PYTHONPATH"] = str(ROOT / "python")

    def command(self, text):
        path = self.jobmeter.folder / "script.py"
        path.write_text(PRELUDE + textwrap.dedent(text))
        return [sys.executable, "-W", "error", str(path)]

    def start(self, text, prefix=()):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"env": self.jobmeter.env, "cwd": self.jobmeter.folder, "start_new_session": True, "text": True}
        return subprocess.Popen([*prefix, *self.command(text)], **pipes, **options)

    def run(self, text, prefix=()):
        process = self.start(text, prefix)
        stdout, self.stderr = process.communicate(timeout=120)
        assert process.returncode == 0, self.stderr
        return json.loads(stdout) if stdout else None

    def record(self, text):
        """Under `jobmeter run`. Gives the summary."""
        return self.jobmeter.record(*self.command(text)).summary
