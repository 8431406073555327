"""Describes the runs of a sweep, as summaries beside a short recording."""

import fcntl
import json
import os
import pty
import struct
import termios

from helpers import synthetic

MIB = 1 << 20


class Sweep:
    def __init__(self, jobmeter):
        self.jobmeter, self.count = jobmeter, 0
        self.recording = synthetic.write(jobmeter.folder / "node.jmr", {"job_cpu_seconds": 1}, seconds=1)
        self.template = json.dumps(jobmeter.report(self.recording))

    def add(self, tags=None, results=None, seconds=10, peak=MIB, rounds=(), **run):
        """The ids count from 1. Each of `rounds` is its seconds, its exit code and its results."""
        self.count += 1
        summary = json.loads(self.template)
        summary["quality"] = {}
        summary["run"] |= {"name": "train", "id": str(self.count), "tags": tags or {}, "wall_seconds": seconds} | run
        summary["job"] |= {"peak_memory_bytes": peak, "cpu_seconds": seconds}
        summary["results"] = listed(results or {})
        summary["rounds"] = [
            {"state": "complete", "exit_code": code, "wall_seconds": time, "results": listed(own)}
            | {"job": {"cpu_seconds": time, "peak_memory_bytes": peak}, "energy": summary["energy"]}
            for time, code, own in rounds
        ]
        folder = self.jobmeter.folder / "jobmeter-results" / "train" / str(self.count)
        folder.mkdir(parents=True)
        os.link(self.recording, folder / "node.jmr")
        (folder / "summary.json").write_text(json.dumps(summary))

    def ids(self, *flags):
        """Returns the order of the runs, which must be the same in the list and in the table."""
        listing = json.loads(self.jobmeter("list", "-f", "json", *flags).stdout)
        table = self.jobmeter.report("jobmeter-results", *flags)["runs"]
        assert [run["id"] for run in listing] == [run["id"] for run in table]
        return [int(run["id"]) for run in table]

    def table(self, form, *flags):
        return self.jobmeter("report", "jobmeter-results", "-f", form, *flags).stdout

    def on_terminal(self, columns, *arguments):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        process = self.jobmeter.start(*arguments, stdout=theirs)
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 1 << 16):
                shown += piece
        except OSError:
            pass
        os.close(ours)
        process.communicate()
        return shown.decode().replace("\r", "")


def listed(results):
    return [{"name": name, "value": value} for name, value in results.items()]
