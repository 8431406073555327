"""Findings stay within what a profile shows, however thin, partial or odd it is."""

import re

import pytest

from helpers import synthetic
from helpers.described_code import AWAITS_POOL, MAIN, in_main, in_worker, own, partly, taking_turns, write_job
from helpers.launches import working
from helpers.random_jobs import write_random_job
from helpers.synthetic import Profile, Thread


def about_code(jobmeter, profile, seconds):
    path = synthetic.write(jobmeter.folder / "job.jmr", working(), seconds, profile=profile)
    return [finding for finding in jobmeter.report(path)["findings"] if finding["code"]]


@pytest.mark.parametrize(("rate", "count"), [(1, 0), (10, 1)])
def test_two_samples_make_no_hot_function(jobmeter, rate, count):
    seconds = {activity: 10 * share for activity, share in partly(0.2, in_main(own("load"))).items()}
    assert len(about_code(jobmeter, Profile(rate).add_slice(0, 10, {MAIN: seconds}), 10)) == count


def test_finding_says_that_the_profile_covers_a_part(jobmeter):
    (finding,) = about_code(jobmeter, Profile().add_slice(0, 8, {MAIN: {in_main(own("load")): 8}}), 20)
    assert "The profile covers only 40% of the run" in finding["summary"]


def test_profile_after_the_end_gives_no_backward_span(jobmeter):
    (finding,) = about_code(jobmeter, Profile().add_slice(22, 30, {MAIN: {in_main(own("load")): 8}}), 20)
    assert finding["start_seconds"] <= finding["end_seconds"] <= 20


def test_slice_without_a_length_spoils_no_mean(jobmeter):
    profile, turns = Profile(), taking_turns(0.5, in_worker(own("crunch", 20), wait="lock"))
    for start, end in (0, 1), (1, 1), *((time, time + 1) for time in range(1, 10)):
        profile.add_slice(start, end, turns)
    finding = next(finding for finding in about_code(jobmeter, profile, 10) if finding["id"] == "lock_contended")
    assert 1 <= finding["evidence"]["waiting_threads"] <= 2


def test_program_without_a_name_leaves_no_hole(jobmeter):
    threads = {Thread(program=""): {AWAITS_POOL._replace(stack=(), wait=None): 1}}
    findings = jobmeter.report(write_job(jobmeter.folder, threads))["findings"]
    assert "100% of the run went to a program without a name." in [finding["summary"] for finding in findings]


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 300), marks=pytest.mark.costly)], ids=["few", "many"]
)
def test_random_jobs_get_findings_within_bounds(jobmeter, seeds):
    named = 0
    for seed in seeds:
        path = write_random_job(jobmeter.folder, seed)
        summary = jobmeter.report(path)
        wall = summary["run"]["wall_seconds"]
        for finding in summary["findings"]:
            assert not re.search(r"\b(nan|inf)\b|\(null\)| -\d", finding["summary"] + finding["advice"]), seed
            assert 0 <= finding["start_seconds"] <= finding["end_seconds"] <= wall, seed
            assert 0 <= (finding["likely_gain_seconds"] or 0) <= (finding["max_gain_seconds"] or 0) <= wall, seed
            assert all(0 <= entry["percent"] <= 100 for entry in finding["code"]), seed
            named += len(finding["code"])
        assert not re.search(r"\x1b|^#SBATCH \$", jobmeter("report", path).stdout, re.M), seed
    assert named >= len(seeds) / 2


def in_two_parts(jobmeter, rule, signals, early, late):
    """The signals show a problem in the first 16 of 40 seconds."""
    profile = Profile()
    for time in range(40):
        profile.add_slice(time, time + 1, {MAIN: early if time < 16 else late})
    signals = working() | {name: lambda time, a=a, b=b: a if time <= 16 else b for name, (a, b) in signals.items()}
    path = synthetic.write(jobmeter.folder / "job.jmr", signals, 40, profile=profile)
    return next(finding for finding in jobmeter.report(path)["findings"] if finding["id"] == rule)


def test_crowded_cores_name_the_code_of_that_time(jobmeter):
    signals = {"job_threads_runnable": (40, 1), "job_cpu_seconds": (8, 1)}
    early, late = {in_main(own("swarm")): 1}, {in_main(own("finish")): 1}
    code = in_two_parts(jobmeter, "cpu_oversubscribed", signals, early, late)["code"][0]
    assert (code["function"], code["percent"]) == ("swarm", 100)


def test_percent_of_a_wait_leaves_out_its_time_beyond_the_span(jobmeter):
    signals = {"job_threads_blocked": (1, 0), "job_cpu_seconds": (0.1, 1), "job_read_bytes": (2e8, 0)}
    signals["job_written_bytes"] = 0, 0
    reads, works = in_main(own("load"), wait="storage"), in_main(own("work"))
    finding = in_two_parts(jobmeter, "io_bound", signals, {reads: 0.8, works: 0.2}, {reads: 0.1, works: 0.9})
    assert (finding["end_seconds"], finding["code"][0]["percent"]) == (16, 80)
