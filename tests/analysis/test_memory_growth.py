"""Leaks, the code that makes them, and jobs that only load their data."""

import re
import sys

import pytest

from helpers.harness import BUILD, MIB
from helpers.native_programs import build_program, skip_without_perf
from helpers.profiles import PACKAGES, doing, own
from helpers.signals import cpu, diagnose, memory
from helpers.synthetic import GIB, TOUCHES_MEMORY, Frame, Profile, Thread

COMPUTES, FILLS, SAVES = doing(own("compute", 5)), doing(own("remember", 9)), doing(own("save", 20))
TOUCHES = FILLS._replace(flags=TOUCHES_MEMORY)
LEAKS = {COMPUTES: 1, TOUCHES: 0}
STEADY = cpu(1) | memory(lambda t: 20 * MIB + t * 50 * MIB)


def described(jobmeter, of_second, signals=STEADY, **circumstances):
    """A job of 8 s on one core."""
    profile = Profile()
    for second in range(8):
        profile.add_slice(second, second + 1, {Thread(): of_second(second)})
    return diagnose(jobmeter, signals, seconds=8, interval=0.1, cores=1, profile=profile, **circumstances)


def finding_of(summary, name="memory_growth"):
    return next((finding for finding in summary["findings"] if finding["id"] == name), None)


def test_a_leak_comes_first_and_names_the_code_that_touched_the_memory(jobmeter):
    summary = described(jobmeter, lambda _: LEAKS)
    first = summary["findings"][0]
    assert (first["id"], first["severity"], first["advice"]) == ("memory_growth", "warning", "")
    assert [(code["function"], code["line"], code["percent"]) for code in first["code"]] == [("remember", 9, 100)]
    assert "first touched in remember (train.py:9)" in first["summary"]
    # Touches are no samples of time.
    assert summary["profile"]["samples"] == 80
    assert "remember" not in jobmeter("report", "--format", "folded", "node.jmr").stdout


def test_a_small_leak_is_a_note_but_comes_before_the_hot_code(jobmeter):
    summary = described(jobmeter, lambda _: LEAKS, cpu(1) | memory(lambda t: 20 * MIB + t * 8 * MIB))
    assert [(f["id"], f["severity"]) for f in summary["findings"]] == [
        ("memory_growth", "info"),
        ("hot_function", "info"),
    ]


def test_without_touches_the_hottest_code_is_not_blamed(jobmeter):
    finding = finding_of(described(jobmeter, lambda _: {COMPUTES: 1}))
    assert finding["severity"] == "info" and finding["code"][0]["function"] == "compute"
    assert "What took it was not seen" in finding["summary"]


def test_advice_fits_the_library(jobmeter):
    forward = doing(own("train", 7), Frame("Linear.forward", f"{PACKAGES}/torch/nn/modules/linear.py", 125))
    summary = described(jobmeter, lambda _: {forward: 1, forward._replace(flags=TOUCHES_MEMORY): 0})
    assert summary["findings"][0]["id"] == "memory_growth" and "loss.item()" in summary["findings"][0]["advice"]


def test_what_imports_take_is_no_leak(jobmeter):
    loader = Frame("_find_and_load", "<frozen importlib._bootstrap>", 1176)
    imports = doing(loader, Frame("<module>", f"{PACKAGES}/torch/nn/functional.py", 5))
    assert not finding_of(described(jobmeter, lambda _: {imports: 1, imports._replace(flags=TOUCHES_MEMORY): 0}))


def test_the_level_is_one_that_the_job_reached(jobmeter):
    summary = described(jobmeter, lambda _: LEAKS, cpu(1) | memory(lambda t: 20 * MIB + min(t, 3 + t / 2) * 50 * MIB))
    level = float(re.search(r"to ([\d.]+) MiB", finding_of(summary)["summary"])[1])
    assert level == pytest.approx(summary["job"]["peak_memory_bytes"] / MIB, abs=1)


@pytest.mark.parametrize(
    ("last_second", "signals"),
    [
        ({FILLS: 0.5, TOUCHES: 0, SAVES: 0.5}, STEADY),
        ({FILLS: 1}, cpu(1) | memory(lambda t: 20 * MIB + min(t, 6.9) * 50 * MIB)),
        ({FILLS: 1, TOUCHES: 0}, STEADY | {"job_total_written_bytes": [(7.85, 0), (8, GIB)]}),
    ],
    ids=["goes on to other code", "levels off", "writes it out"],
)
def test_a_job_that_uses_what_it_has_loaded_has_no_leak(jobmeter, last_second, signals):
    fills = {FILLS: 1, TOUCHES: 0}
    assert finding_of(described(jobmeter, lambda _: fills))
    assert not finding_of(described(jobmeter, lambda second: last_second if second == 7 else fills, signals))


@pytest.mark.parametrize(("name", "status"), [("oom_killed", 137), ("memory_near_limit", 0)])
def test_a_shortage_names_the_code_that_took_most_of_the_memory(jobmeter, name, status):
    signals = cpu(1) | memory(lambda t: min(t, 3) * 320 * MIB + t * MIB)
    signals["cgroup_oom_kills"] = [(7.95, 0), (8, 10 * bool(status))]
    later = {COMPUTES: 1, COMPUTES._replace(flags=TOUCHES_MEMORY): 0}
    summary = described(jobmeter, lambda second: LEAKS if second < 3 else later, signals, limit=GIB, exit_code=status)
    assert [code["function"] for code in finding_of(summary, name)["code"]] == ["remember"]


SCRIPT = """
import multiprocessing, sys, time
kept = []
def compute():
    sum(range(100_000))
def remember():
    kept.append(b"x" * SIZE)
def work():
    for _ in range(600):
        compute()
        remember()
        time.sleep(0.01)
SIZE = int(sys.argv[1])
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
"""


def assert_blames_remember(summary):
    finding = finding_of(summary)
    assert finding["code"][0]["function"].startswith("remember") and "first touched" in finding["summary"]


def test_a_real_leak_in_a_python_worker(jobmeter):
    skip_without_perf()
    (jobmeter.folder / "leak.py").write_text(SCRIPT)
    assert_blames_remember(jobmeter.record(sys.executable, "leak.py", 500_000).summary)


@pytest.mark.costly
def test_a_fast_python_leak_is_found_without_perf_events(jobmeter):
    (jobmeter.folder / "leak.py").write_text(SCRIPT)
    prefix = [BUILD / "tests" / "without_perf", "refuse"]
    assert_blames_remember(jobmeter.record(sys.executable, "leak.py", 3_000_000, prefix=prefix).summary)


@pytest.mark.costly
@pytest.mark.parametrize("compiler", ["cc -O2 -g", "c++ -x c++ -O2 -g"])
def test_a_real_leak_in_native_code(jobmeter, compiler):
    skip_without_perf()
    assert_blames_remember(jobmeter.record(build_program(compiler, "leak.c", jobmeter.folder / "leak")).summary)
