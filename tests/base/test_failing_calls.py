"""Allocations, writes and opens fail at chosen calls, through tests/stand_ins/failing_calls.c."""

import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from helpers.harness import BUILD, ROOT, wait_until
from helpers.launches import as_rank

# A sanitizer has an allocator of its own.
pytestmark = pytest.mark.plain_only
TRIES = int(os.environ.get("FAILURE_TRIES", 8))
# Without memory, HDF5 and the libraries that it loads can end their process before ours has a word.
CAUSES = {
    "alloc": ("out of memory", "allocate memory", "jobmeter-hdf5 failed"),
    "write": ("No space left",),
    "open": ("Too many open files",),
}
JOB = "sh", "-c", "echo out; echo err >&2; exit 3"
FOR_EVER = 10**9


class Failures:
    def __init__(self, jobmeter, call):
        self.call, self.log = call, jobmeter.home / "calls"

    def env(self, first=0, count=0):
        self.log.write_text("")
        library = {"LD_LIBRARY_PATH": str(BUILD / "tests"), "LD_PRELOAD": "libfailing_calls.so"}
        return library | {
            "FAIL_CALL": self.call,
            "FAIL_FROM": str(first),
            "FAIL_COUNT": str(count),
            "FAIL_LOG": self.log,
        }

    def choose(self):
        """After a run without failures: for each try, an environment that fails one call, or all from it on."""
        calls = len(self.log.read_text())
        assert calls > 0
        chance, has_failed = random.Random(1), False
        # As many among the first ten calls as among the next ninety.
        firsts = {round(calls ** chance.random()) for _ in range(TRIES // 2)}
        firsts |= set(chance.sample(range(1, calls + 1), min(calls, TRIES // 2)))
        for first in sorted(firsts):
            for count in 1, FOR_EVER:
                print(f"call {first} of {calls}, and {count - 1} more")
                yield self.env(first, count)
                has_failed |= "!" in self.log.read_text()
        assert has_failed

    def is_named_in(self, text):
        return any(cause in text for cause in CAUSES[self.call])

    def has_crashed(self):
        return bool(set(re.findall(r"crash of ([\w-]+)", self.log.read_text())) - {"jobmeter-hdf5"})


@pytest.fixture(params=CAUSES)
def failures(request, jobmeter):
    return Failures(jobmeter, request.param)


def files_in(folder):
    """Without the lock of an HDF5 file, which the next writer takes over from one that died."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.parent.suffix != ".lock"}


def check_job(process, failures):
    stdout, stderr = process.communicate(timeout=60)
    if stdout:
        assert (process.returncode, stdout) == (3, "out\n") and "err" in stderr.splitlines(), stderr
    else:
        assert process.returncode == 125 and failures.is_named_in(stderr), stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_run(jobmeter, failures, ranks):
    def launch(number, env):
        ranks_env = [as_rank(rank, ranks, f"{jobmeter.home}{number}") if ranks > 1 else {} for rank in range(ranks)]
        for process in [jobmeter.start("run", *JOB, env=env | own) for own in ranks_env]:
            check_job(process, failures)
        assert not failures.has_crashed()

    launch("first", failures.env())
    wait_until(lambda: not jobmeter.processes())
    earlier = files_in(jobmeter.folder)
    for number, env in enumerate(failures.choose()):
        launch(number, env)
    wait_until(lambda: not jobmeter.processes())
    assert earlier.items() <= files_in(jobmeter.folder).items()
    for summary in jobmeter.folder.rglob("summary.json"):
        assert json.loads(summary.read_text())["run"]["exit_code"] in (3, None)


def check_command(jobmeter, failures, arguments, target, earlier=b"earlier", read=Path.read_bytes):
    """It writes what it would have written, or it fails with the cause and leaves all as it was."""
    jobmeter(*arguments, env=failures.env())
    expected = read(target)
    for env in failures.choose():
        target.write_bytes(earlier)
        before = files_in(jobmeter.folder)
        result = jobmeter(*arguments, env=env, status=None)
        assert not failures.has_crashed()
        if result.returncode == 0:
            assert read(target) == expected or failures.is_named_in(result.stderr), result.stderr
        else:
            assert result.returncode == 1 and failures.is_named_in(result.stderr), result.stderr
            assert files_in(jobmeter.folder) == before


@pytest.mark.parametrize(
    ("source", "name"), [("format-1-ranks", "a.html"), ("format-1.jmr", "a.csv"), ("format-1-summary.json", "a.txt")]
)
def test_report(jobmeter, failures, source, name):
    shutil.copytree(ROOT / "tests" / "recordings", jobmeter.folder / "in")
    check_command(jobmeter, failures, ["report", f"in/{source}", "-o", name], jobmeter.folder / name)


@pytest.mark.parametrize(("source", "kind"), [("a.json", "hdf5"), ("a.hdf5", "pickle")])
@pytest.mark.costly
def test_perun_export(jobmeter, failures, source, kind):
    def read(path):
        return jobmeter("report", path, "--format", "perun-json").stdout

    written = "perun-json" if source.endswith("json") else "hdf5"
    jobmeter("report", ROOT / "tests" / "recordings" / "format-1.jmr", "--format", written, "-o", source)
    before = set(jobmeter.folder.iterdir())
    jobmeter("perun", "export", source, kind)
    (target,) = set(jobmeter.folder.iterdir()) - before
    check_command(jobmeter, failures, ["perun", "export", source, kind], target, target.read_bytes(), read)
