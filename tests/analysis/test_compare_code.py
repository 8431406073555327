"""The functions and waits that a comparison lists."""

import json
import random
from collections import Counter

import pytest

from helpers import synthetic
from helpers.comparisons import compare, compared, section
from helpers.profiles import PACKAGES, doing, own, profile_of, refusal, worker
from helpers.synthetic import Activity, Frame, Thread


def profiled(jobmeter, threads, command=("python3", "train.py"), records=(), **more):
    """The summary of a job whose every thread is seen for as long as its first."""
    activities = next(iter(threads.values()))
    seconds = round(sum((activities if isinstance(activities, dict) else threads).values()))
    profile = profile_of(threads, seconds, **more)
    path = synthetic.write(
        jobmeter.folder / "job.jmr", {"job_cpu_seconds:0": 1}, seconds, profile=profile, records=records
    )
    summary = jobmeter.report(path)
    summary["run"]["command"] = list(command)
    return summary


def changes(jobmeter, a, b):
    profile = compared(jobmeter, a, b)["profile"]
    return [
        (row["function"], row.get("kind"), round(row["change_seconds"]))
        for row in profile["functions"] + profile["waits"]
    ]


def words(jobmeter, a, b):
    return section(compare(jobmeter, a, b).stdout, "Functions and waits")


def test_a_change_shows_in_its_function_and_not_in_the_callers(jobmeter):
    conv = Frame("conv2d", f"{PACKAGES}/torch/nn.py", 5)

    def job(parse, solve):
        return profiled(
            jobmeter, {doing(own("step"), own("parse")): parse, doing(own("step"), own("solve"), conv): solve}
        )

    assert changes(jobmeter, job(60, 40), job(10, 40)) == [("parse", None, -50)]
    assert changes(jobmeter, job(60, 40), job(10, 140)) == [("solve", None, 100), ("parse", None, -50)]
    assert words(jobmeter, job(60, 40), job(10, 40)) == "A B Change 60 s 10 s -50 s parse (train.py:1), running"
    assert words(jobmeter, job(60, 40), job(58, 42)) == "None changed by more than the noise."


def test_own_code_comes_first(jobmeter):
    library = Activity((Frame("load", f"{PACKAGES}/pandas/io.py", 5),))
    a, b = ({library: 80, doing(own("rest"), wait="sleep"): 20}, {library: 10, doing(own("rest"), wait="sleep"): 1})
    text = words(jobmeter, profiled(jobmeter, a), profiled(jobmeter, b))
    assert text.index("rest (train.py:1), asleep") < text.index("pandas's load (io.py:5), running")


def test_lines_folders_and_targets_do_not_count(jobmeter):
    def job(file, line, target, command=("python3", "train.py")):
        save = Activity((Frame("save", file, line),), "storage", target)
        return profiled(jobmeter, {Activity((Frame("solve", file, line),)): 50, save: 50}, command)

    a = job("/one/train.py", 5, "/tmp/tmpab12")
    assert changes(jobmeter, a, job("/two/train.py", 9, "/tmp/tmpcd34")) == []
    assert changes(jobmeter, a, job("/one/fast.py", 5, "", ("python3", "fast.py"))) == []
    assert len(changes(jobmeter, a, job("/one/other.py", 5, ""))) == 4


def test_waits_of_several_threads_say_so(jobmeter):
    def job(share):
        turns = {doing(own("crunch")): 100 * (1 - share)} | (
            {doing(own("crunch"), wait="gil"): 100 * share} if share else {}
        )
        return profiled(jobmeter, {worker(number): turns for number in range(4 if share else 1)})

    text = words(jobmeter, job(0.75), job(0))
    assert "300 s under 0.3 s -300 s crunch (train.py:1), waiting for the GIL (summed)" in text
    assert "adds up threads" in text


def test_a_function_that_misses_the_list_is_not_taken_for_gone(jobmeter):
    def job(last, rest=100):
        return profiled(jobmeter, {doing(own(f"f{number}")): rest for number in range(20)} | {doing(own("last")): last})

    assert changes(jobmeter, job(101), job(99)) == []
    (row,) = compared(jobmeter, job(1000), job(99))["profile"]["functions"]
    assert (row["candidate"]["seconds"], row["candidate"]["under_seconds"]) == (None, pytest.approx(99))


def test_times_are_those_of_a_mean_round(jobmeter):
    one, three = profiled(jobmeter, {doing(own("solve")): 100}), profiled(jobmeter, {doing(own("solve")): 300})
    assert changes(jobmeter, one, three) == [("solve", None, 200)]
    three["rounds"] = [{"wall_seconds": 100, "exit_code": 0, "state": "complete"}] * 3
    assert changes(jobmeter, one, three) == []


def test_a_busier_machine_is_no_change_of_the_code(jobmeter):
    def job(seconds):
        threads = {Thread(): {doing(own("main"), wait="lock"): seconds}, worker(1): {doing(own("solve")): seconds}}
        summary = profiled(jobmeter, threads)
        profile = summary["profile"]
        profile["hotspots"][0]["running_seconds"] = profile["running_seconds"] = 50
        profile["queued_seconds"] = seconds - 50
        profile["waiting_seconds"] += seconds - 50
        return summary

    assert words(jobmeter, job(50), job(150)) == (
        "None changed by more than the noise. Threads waited for a free CPU for 0 s in A, and for 100 s in B."
    )


def test_what_is_lacking_is_said(jobmeter):
    whole = profiled(jobmeter, {doing(own("solve")): 50, doing(own("rest"), wait="sleep"): 50})
    assert words(jobmeter, whole | {"profile": None}, whole) == "They cannot be compared, since A lacks a profile."
    failed = whole | {"run": whole["run"] | {"exit_code": 1}}
    assert words(jobmeter, whole, failed) == "They cannot be compared, since B failed with status 1."
    longer = whole | {"run": whole["run"] | {"wall_seconds": 500}}
    assert "B has a profile of only 1m 40s of its run" in words(jobmeter, whole, longer)
    bare = {Activity(()): 50, Activity((), "sleep"): 10}
    text = words(jobmeter, whole, profiled(jobmeter, bare, layers=["waits"], records=[refusal("python")]))
    assert text == (
        "A B Change 50 s 10 s -40 s the job, asleep Functions are not compared, and waits only by their kind, since "
        "B lacks Python stacks (the kernel refuses it)."
    )


def test_chance_alone_seldom_lists_a_change(jobmeter):
    chance = random.Random(1)
    places = [doing(own(f"f{number}"), **({"wait": "sleep"} if number % 3 == 1 else {})) for number in range(12)]

    def sampled():
        counts = Counter(chance.choices(places, [1 / (1 + rank) for rank in range(12)], k=200))
        return profiled(jobmeter, {place: count / 10 for place, count in counts.items()})

    assert sum(bool(changes(jobmeter, sampled(), sampled())) for _ in range(20)) <= 2


@pytest.mark.costly
def test_a_real_job_that_sleeps_longer(jobmeter):
    (jobmeter.folder / "job.py").write_text("import sys, time\ndef rest(): time.sleep(float(sys.argv[1]))\nrest()\n")
    for seconds in "0.5", "3":
        jobmeter("run", "--name", "job", "python3", "job.py", seconds)
    profile = json.loads(jobmeter("compare", "job", "-f", "json").stdout)["profile"]
    (row,) = (row for row in profile["waits"] if row["kind"] == "sleep")
    assert row["change_seconds"] > 0
