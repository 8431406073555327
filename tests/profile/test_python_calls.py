"""The names of the C functions that Python calls, on every interpreter that is installed."""

import collections
import os
import re
import shutil
import subprocess
import sys

import pytest

from helpers import interpreters
from helpers.harness import ROOT
from helpers.interpreters import each
from helpers.native_programs import Job, skip_without_perf

WORKLOADS = ROOT / "tests/workloads/python"
WAITS = r"\[(sleep|lock|pipe|network)"


def comments_by_line(script):
    lines = enumerate(script.read_text().splitlines(), 1)
    return {number: line.split("  # ")[1] for number, line in lines if "  # " in line and "noqa" not in line}


def calls_by_line(stacks, script):
    """Gives the (module, function) of each built-in that was seen under a line, and None for its absence."""
    calls = collections.defaultdict(set)
    for stack in stacks:
        for frame, inner in zip(stack, [*stack[1:], ""], strict=True):
            if line := re.search(rf"/{script.name}:(\d+)\)$", frame):
                call = re.fullmatch(r"(.+) \(<built-in (\w+)>\)", inner)
                calls[int(line[1])].add(call and (call[2], call[1]))
    return calls


def start(jobmeter, interpreter, script):
    """A lone copy has no native layer."""
    jobmeter.program = shutil.copy(jobmeter.program, jobmeter.folder)
    return Job(jobmeter, interpreter.path, script)


@each(interpreters.supported(), everyday=2)
def test_a_waiting_line_has_the_call_that_it_is_in(jobmeter, interpreter):
    script = WORKLOADS / "calls.py"
    job = start(jobmeter, interpreter, script)
    starts = set(re.findall(r"^(?:async )?def (\w+)", script.read_text(), re.M))
    job.wait_for(*(rf";{name};(.*;)?{WAITS}" for name in starts))
    job.end()
    seen = calls_by_line([stack for stack in job.stacks() if re.match(WAITS, stack[-1])], script)
    expected = comments_by_line(script)
    assert len(expected) == 24
    assert {line: {" ".join(call or ["nothing"]) for call in seen[line]} for line in expected} == {
        line: {comment} for line, comment in expected.items()
    }


@each(interpreters.supported(), everyday=1)
def test_a_running_line_never_has_a_result_or_a_neighbour_as_its_call(jobmeter, interpreter):
    script = WORKLOADS / "short_calls.py"
    job = start(jobmeter, interpreter, script)
    job.wait_for(";computes;(sorted|min|max|list.index|operator in|sum|repr)", ";returns_functions")
    job.end()
    allowed = comments_by_line(script)
    for line, calls in calls_by_line(job.stacks(), script).items():
        if line in allowed:
            assert {call[1] for call in calls if call} <= set(allowed[line].split(", ")), line


@pytest.mark.costly
def test_numpy_s_functions_have_their_names(jobmeter):
    pytest.importorskip("numpy")
    source = """import numpy, select
items = numpy.ones(300000)
while not select.select([0], [], [], 0)[0]:
    numpy.concatenate([items] * 4); numpy.sin(items); items.cumsum(); numpy.random.default_rng().normal(size=100000)
"""
    job = Job(jobmeter, sys.executable, "-c", source)
    names = ["concatenate", "sin", "ndarray.cumsum", "Generator.normal"]
    stacks = job.wait_for(*(f"<module>;{name}" for name in names))
    job.end()
    assert [stack[2] for stack in stacks] == [f"{name} (<built-in numpy>)" for name in names]


@each(interpreters.supported(), everyday=1)
def test_the_table_of_opcodes_agrees_with_the_interpreter(interpreter):
    script = ROOT / "scripts/python-opcodes.py"
    entry = subprocess.check_output([sys.executable, script, interpreter.path], text=True).split("\n", 1)[1]
    assert f".minor = {interpreter.version[1]}," in entry
    assert entry in (ROOT / "src/profile/python/opcodes.inc").read_text()


WAKES = """
import select, threading, time, zlib
data, lock = bytes(range(256)) * 100, threading.Lock()
lock.acquire()
for _ in range(700):
    time.sleep(0.001)
    zlib.compress(data)
    lock.acquire(timeout=0.001)
    zlib.compress(data)
    select.select([], [], [], 0.001)
    zlib.compress(data)
"""


@pytest.mark.costly
def test_a_thread_that_has_just_woken_does_not_have_its_next_call_beneath_the_wait(jobmeter):
    skip_without_perf()
    (jobmeter.folder / "wakes.py").write_text(WAKES)
    # With a rival for its CPU, a thread that has woken is not yet running.
    on_one_cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "nice", "-n", "5"]
    with subprocess.Popen([*on_one_cpu, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            jobmeter.record(*on_one_cpu, sys.executable, "wakes.py")
        finally:
            rival.kill()
    stacks = jobmeter("report", "--format", "folded").stdout
    beneath = re.findall(r"<built-in (?:time|_thread|select)>\);(.)", stacks)
    assert set(beneath) == {"["}
