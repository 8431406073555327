"""Which moments the sampler catches, what they stand for, and what it does without perf events."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers.harness import BUILD, on_some_try, signal_each, wait_until

SAMPLED = BUILD / "tests" / "sampled"
WITHOUT_PERF = BUILD / "tests" / "without_perf"
ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]


@pytest.fixture
def as_user():
    """These words take away the rights with which root samples the kernel and locks memory."""
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def record_with_perf(jobmeter, *job, **options):
    profile = jobmeter.record("--", SAMPLED, *job, **options).summary["profile"]
    reason = profile["layers"]["native"]["reason"] or ""
    if "perf" in reason or "libdw" in reason:
        pytest.skip(reason)
    return profile


def running_seconds(profile, name):
    return sum(function["running_seconds"] for function in profile["functions"] if function["function"] == name)


def rings_of(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("[perf_event]")


@pytest.mark.parametrize("seconds", [2, pytest.param(20, marks=pytest.mark.costly)])
def test_short_naps_get_their_true_share(jobmeter, seconds):
    """On one CPU, ticks meet such a job running half as often again as they should."""

    def agrees():
        result = jobmeter.record("--", SAMPLED, "naps", seconds, 500, prefix=ONE_CPU)
        profile = result.summary["profile"]
        runnable = profile["running_seconds"] + profile["queued_seconds"]
        share = runnable / (profile["running_seconds"] + profile["waiting_seconds"])
        return share == pytest.approx(json.loads(result.stdout)["running"], abs=0.04 if seconds < 10 else 0.02)

    assert on_some_try(agrees)


def test_more_busy_threads_than_rings_all_get_stacks(jobmeter, as_user):
    # This much locked memory gives one ring.
    prefix = [*as_user, "prlimit", "--memlock=65536"]

    def most_have_stacks():
        profile = record_with_perf(jobmeter, "busy", 1, 3, prefix=prefix)
        return running_seconds(profile, "compute") > 0.55 * profile["running_seconds"]

    assert on_some_try(most_have_stacks)


@pytest.mark.costly
def test_the_kernels_time_is_not_given_to_the_next_function(jobmeter, as_user):
    """At least half of the job's time goes to long system calls, in which an ordinary user cannot sample."""
    profile = record_with_perf(jobmeter, "calls", 8, 4_000_000, prefix=as_user)
    assert 0 < running_seconds(profile, "compute") / profile["running_seconds"] < 0.65


def test_threads_that_queue_for_one_cpu_run_for_no_longer_than_the_job(jobmeter):
    def fits():
        summary = jobmeter.record("--", *ONE_CPU, SAMPLED, "busy", 0.7, 10).summary
        profile = summary["profile"]
        return profile["running_seconds"] < 2 * summary["run"]["wall_seconds"] < profile["queued_seconds"]

    assert on_some_try(fits)


def test_threads_that_yield_are_not_taken_for_frequent_sleepers(jobmeter):
    profile = record_with_perf(jobmeter, "yield", 1.5, prefix=ONE_CPU)
    assert profile["layers"]["native"]["reason"] is None
    assert "take_turns" in {function["function"] for function in profile["functions"]}


def test_a_ping_pong_has_no_standing_event(jobmeter):
    job = jobmeter.start("run", "--", *ONE_CPU, SAMPLED, "ping-pong", 1.5)
    profiler = jobmeter.pid_of("jobmeter-prof")
    rings = []
    for _ in range(8):
        time.sleep(0.1)
        rings.append(rings_of(profiler))
    job.communicate()
    assert jobmeter.report()["profile"]["running_samples"] > 0
    assert 0 in rings[3:]


@pytest.mark.parametrize("action", ["refuse", "kill"])
def test_blocked_stacks_go_on_under_a_seccomp_filter(jobmeter, action):
    profile = jobmeter.record("--", SAMPLED, "fork", 1, prefix=[WITHOUT_PERF, action]).summary["profile"]
    native = profile["layers"]["native"]
    assert "seccomp filter refuses perf_event_open" in native["reason"]
    assert "PERFMON" in native["fix"]
    assert "share_stack" in jobmeter("report", "--format", "folded").stdout
    assert "seccomp filter" in jobmeter("sensors", prefix=[WITHOUT_PERF, action]).stdout


def test_the_time_of_a_suspended_job_is_given_to_no_sample(jobmeter):
    job = jobmeter.start("run", "--", "cat", stdin=subprocess.PIPE)
    jobmeter.pid_of("jobmeter-prof")
    wait_until(lambda: (jobmeter("report", "--format", "folded", status=None).stdout or "").startswith("cat"))
    pids = list(jobmeter.processes())
    signal_each(pids, signal.SIGSTOP)
    time.sleep(2)
    signal_each(pids, signal.SIGCONT)
    time.sleep(0.3)
    job.communicate("")
    summary = jobmeter.report()
    profile = summary["profile"]
    assert 0 < profile["running_seconds"] + profile["waiting_seconds"] < summary["run"]["wall_seconds"] - 1.5


def test_every_one_of_many_threads_is_sampled_at_each_tick(jobmeter):
    def all_are_seen():
        profile = jobmeter.record("--", SAMPLED, "idle", 2, 100).summary["profile"]
        return profile["waiting_seconds"] > 80 * profile["wall_seconds"] > 0

    assert on_some_try(all_are_seen)
