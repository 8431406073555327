"""What other work on the machine cost a job, and how checks allow for it."""

import collections
import os
import random
import subprocess
import sys

import pytest

from helpers import synthetic
from helpers.checked_runs import checked, one_round, ruling, run_of
from helpers.comparisons import compare, compared
from helpers.launches import working

LOADS = 2, 3, 5, 4, 6


def computing(seconds, loads=(0,) * 5):
    return [one_round(seconds + i / 100 + lost, lost=lost) for i, lost in enumerate(loads)]


@pytest.mark.parametrize(
    ("a", "b", "outcome", "words"),
    [
        (computing(10), computing(10, LOADS), "contention", "29% of B's time, which could explain the rise"),
        (computing(10), computing(12, LOADS), "failed", "allowing for that, it rose by 20%"),
        (computing(10, LOADS), computing(12), "failed", "it fell by 14.3% on a contended machine"),
        (computing(10, LOADS), computing(10), "passed", "allowing for that, it did not change"),
        (computing(10, LOADS), computing(10, LOADS), "passed", "29% of A's time and 29% of B's"),
    ],
)
def test_contention_excuses_only_what_it_can_explain(jobmeter, a, b, outcome, words):
    check = checked(jobmeter, a, b, status=int(outcome == "failed"))
    assert ruling(check) == outcome
    assert words in check["reason"]


def test_the_table_and_the_verdict_agree_with_the_check(jobmeter):
    def shown(a, b, status):
        flags = "--fail-above=wall_seconds=10%", "--format=html"
        result = compare(jobmeter, run_of(a), run_of(b), *flags, status=status)
        return next(line for line in result.stdout.splitlines() if ">Time<" in line), result.stdout, result.stderr

    row, page, told = shown(computing(10), computing(10, LOADS), 0)
    assert ("may be contention" in row, "toned" in row) == (True, False)
    assert "more time than A, which other work on the machine may explain." in page
    assert "is undecided" in told and "a quiet machine would" in told
    row, page, _ = shown(computing(10, LOADS), computing(12), 1)
    assert ("+20% without contention" in row, "toned" in row) == (True, False)
    assert "less time than A, or about 20% more once" in page
    assert "toned warning" in shown(computing(10), computing(12, LOADS), 1)[0]


def test_a_longer_sleep_is_caught_where_the_waits_account_for_the_scatter(jobmeter):
    a = [one_round(10 + lost, cpu=5, lost=lost) for lost in LOADS]
    assert ruling(checked(jobmeter, a, [one_round(12, cpu=5)] * 5, status=1)) == "failed"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        pytest.param(
            [one_round(10, cpu=2, lost=lost) for lost in LOADS], [one_round(10, cpu=2)] * 5, id="a GPU hides the waits"
        ),
        pytest.param([one_round(10, lost=lost) for lost in LOADS], [10] * 5, id="it runs for a set time"),
        pytest.param(
            [one_round(10 * load, cpu=20, lost=20 * (load - 1)) for load in LOADS],
            [one_round(6 * load, cpu=24, lost=24 * (load - 1)) for load in LOADS],
            id="it does more work on more threads",
        ),
    ],
)
def test_waits_that_cost_a_nothing_do_not_fail_b(jobmeter, a, b):
    check = checked(jobmeter, a, b)
    assert (ruling(check), check["reason"].endswith("which could hide a rise")) == ("contention", True)


def test_spinning_for_a_thread_that_waits_is_no_regression(jobmeter):
    a = [one_round(10, cpu=40)] * 5
    b = [one_round(10 + 2 * load, cpu=40 + 4 * load, lost=4 * load, spinning_seconds=4 * load) for load in LOADS]
    assert [ruling(checked(jobmeter, a, b, f"{key}_seconds=10%")) for key in ("wall", "cpu")] == ["contention"] * 2


@pytest.mark.parametrize(("cpu", "outcome"), [(10, "contention"), (12, "failed")])
def test_energy_is_excused_only_for_the_longer_time(jobmeter, cpu, outcome):
    def rounds(cpu, loads):
        return [one_round(cpu + lost, lost=lost, energy={"job": {"joules": 2 * cpu + lost}}) for lost in loads]

    assert ruling(checked(jobmeter, rounds(10, [0] * 5), rounds(cpu, LOADS), "joules=10%", status=None)) == outcome


def test_memory_and_results_are_not_excused(jobmeter):
    def rounds(size, loads):
        more = {"job": {"peak_memory_bytes": size}, "results": [{"name": "loss", "value": size}]}
        return [one_round(10 + lost, lost=lost, **more) for lost in loads]

    for key in "peak_memory_bytes", "result:loss":
        assert (
            checked(jobmeter, rounds(100, [0, 0]), rounds(120, LOADS), f"{key}=10%", status=1)["reason"]
            == "it rose by 20%"
        )


def test_a_ceiling_on_time_allows_for_contention(jobmeter):
    limits = {"20s": "passed", "11s": "contention", "9s": "failed"}
    flags = [f"--fail-above=wall_seconds={limit}" for limit in limits]
    checks = compared(jobmeter, run_of([1]), run_of(computing(10, LOADS)), *flags, status=1)["checks"]
    assert list(map(ruling, checks)) == list(limits.values())
    assert "without that, it may have been 10 s" in checks[1]["reason"]


def test_a_summary_without_the_lost_time_gives_its_waits_beyond_its_own_queue(jobmeter):
    def old(seconds, cpu, wait):
        return [one_round(seconds, cpu, job={"cpu_lost_seconds": None, "cpu_wait_seconds": wait})] * 3

    assert ruling(checked(jobmeter, old(10, 10, 0), old(15, 10, 5))) == "contention"
    assert checked(jobmeter, old(10, 40, 100), old(12, 48, 120), status=1)["reason"] == "it rose by 20%"


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1, 0, 6), (1.2, 108, 120)])
def test_the_target_holds_under_loads_that_differ_from_run_to_run(jobmeter, slowdown, least, most):
    """Each region is a trial of its own, with its share of sleep and its threads."""
    chance = random.Random(1)
    shapes = [(chance.choice([0, 0, 5]), chance.choice([1, 2, 4])) for _ in range(120)]

    def region(index, scale, load):
        sleep, threads = shapes[index]
        work, stretch = scale * chance.gauss(10, 0.3), 1 + load * chance.expovariate(1)
        figures = {"seconds": scale * sleep + work * stretch, "cpu_seconds": work * threads}
        return {"name": str(index), "cpu_lost_seconds": work * threads * (stretch - 1)} | figures

    def run(scale):
        loads = [chance.choice([0, 0.3, 1, 3]) for _ in shapes]
        return run_of(
            [one_round(1, regions=[region(i, scale, load) for i, load in enumerate(loads)]) for _ in range(10)]
        )

    limits = [f"--fail-above=region:{index}=10%" for index in range(len(shapes))]
    checks = compared(jobmeter, run(1), run(slowdown), *limits, status=None)["checks"]
    assert least <= collections.Counter(map(ruling, checks))["failed"] <= most


@pytest.mark.parametrize(
    ("cores", "wait", "machine", "more", "lost"),
    [
        pytest.param(0.5, 0.5, {"cpu_busy_seconds": 8}, {}, 50, id="one thread among neighbours"),
        pytest.param(6, 26, {"cpu_busy_seconds": 8}, {}, 200, id="a crowd among neighbours"),
        pytest.param(8, 24, {"cpu_busy_seconds": 8}, {}, 0, id="a crowd alone"),
        pytest.param(2, 2, {"cpu_busy_seconds": 2}, {}, 0, id="threads that share cores on an idle machine"),
        pytest.param(2, 6, {"cpu_busy_seconds": 8}, {"quota": 2}, 0, id="its own quota"),
        pytest.param(1, 0, {"cpu_busy_seconds": 2, "cpu_steal_seconds": 0.4}, {}, 20, id="other virtual machines"),
    ],
)
def test_only_what_others_took_is_lost(jobmeter, cores, wait, machine, more, lost):
    path = synthetic.write(jobmeter.folder / "node.jmr", working(cores, cpu_wait_seconds=wait) | machine, **more)
    assert jobmeter.report(path)["job"]["cpu_lost_seconds"] == pytest.approx(lost, abs=0.1)


@pytest.mark.parametrize(("cores", "wait"), [(1, 0), (8, 24)], ids=["then one thread", "then a crowd alone"])
def test_a_region_has_the_loss_of_its_own_time(jobmeter, cores, wait):
    def first(value, then):
        return [(50, value), (100, then)]

    signals = working(first(0.5, cores), cpu_wait_seconds=first(0.5, wait)) | {"cpu_busy_seconds": 8}
    signals |= {"region_seconds:0/early": first(1, 0), "region_seconds:0/late": first(0, 1)}
    regions = jobmeter.report(synthetic.write(jobmeter.folder / "node.jmr", signals))["regions"]
    assert {one["name"]: round(one["cpu_lost_seconds"]) for one in regions} == {"early": 25, "late": 0}


@pytest.mark.costly
def test_a_real_neighbour_does_not_fail_a_job_and_does_not_hide_more_work(jobmeter):
    def record(name, seconds):
        job = f"import time\nwhile time.process_time() < {seconds}: pass"
        jobmeter("run", "--name", name, "--rounds=5", "--", *pinned, sys.executable, "-Sc", job)

    pinned = "taskset", "-c", str(min(os.sched_getaffinity(0)))
    record("quiet", 0.4)
    with subprocess.Popen([*pinned, sys.executable, "-Sc", "while True: pass"]) as neighbour:
        try:
            record("same", 0.4)
            record("slower", 0.8)
        finally:
            neighbour.kill()
    jobmeter("compare", "quiet", "same", "--fail-above=wall_seconds=30%")
    told = jobmeter("compare", "quiet", "slower", "--fail-above=wall_seconds=30%", status=1).stderr
    assert "failed" in told and "on a contended machine" in told
