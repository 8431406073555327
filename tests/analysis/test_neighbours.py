"""Findings of contention name the other program, and do not hide the job's own fault."""

import os
import shutil
import subprocess

import pytest

from helpers.harness import MIB
from helpers.profiles import doing, own
from helpers.signals import cpu, diagnose, gpu, memory
from helpers.synthetic import GIB, TOUCHES_MEMORY, Profile, Thread, records_in

CONTENDED = cpu(2, waiting=6, others=6)
SPINNER = f"spinner{os.getpid()}"
WATCHED = {"record": "neighbour", "id": "cpus", "watched_seconds": 10}


def neighbour(number, program, **more):
    return {"record": "neighbour", "id": f"cpus/{number}", "program": program, "pid": 700 + number, "user": "bo"} | more


def test_the_busiest_neighbour_and_the_jobs_own_code_are_named(jobmeter):
    records = [WATCHED, neighbour(0, "sshd", cpu_seconds=15), neighbour(1, "ffmpeg", cpu_seconds=40, processes=3)]
    profile = Profile().add_slice(0, 100, {Thread(): {doing(own("solve", 7)): 100}})
    first = diagnose(jobmeter, CONTENDED, records=records, profile=profile)["findings"][0]
    assert "ffmpeg (pid 701 and 2 more, user bo), with 4.0 cores" in first["summary"]
    assert [first["evidence"][f"neighbour_{key}"] for key in ("program", "pid", "user")] == ["ffmpeg", 701, "bo"]
    assert (first["id"], first["code"][0]["function"]) == ("cpu_contended", "solve")


def test_a_small_neighbour_is_not_blamed_for_what_hidden_ones_took(jobmeter):
    first = diagnose(jobmeter, CONTENDED, records=[WATCHED, neighbour(0, "sshd", cpu_seconds=5)])["findings"][0]
    assert "hidden" in first["summary"] and "neighbour_program" not in first["evidence"]


def test_a_lesser_warning_about_the_jobs_own_code_comes_first(jobmeter):
    fills = doing(own("fill", 3))
    profile = Profile()
    for start in range(0, 100, 10):
        profile.add_slice(start, start + 10, {Thread(): {fills._replace(flags=TOUCHES_MEMORY): 0, fills: 10}})
    signals = CONTENDED | memory(lambda t: min(t, 40) * 190 * MIB)
    assert [f["id"] for f in diagnose(jobmeter, signals, limit=8 * GIB)["findings"]][0] == "cpu_contended"
    ids = [f["id"] for f in diagnose(jobmeter, signals, limit=8 * GIB, profile=profile)["findings"]]
    assert ids[:2] == ["memory_near_limit", "cpu_contended"]


def test_only_a_neighbour_on_the_jobs_gpu_is_named(jobmeter):
    signals = cpu(1) | gpu(job_utilization_percent=50, other_utilization_percent=48, other_processes=1)
    records = [neighbour(0, "render", gpu="0", gpu_seconds=40), neighbour(1, "mine", gpu="1", gpu_seconds=90)]
    first = diagnose(jobmeter, signals, records=records)["findings"][0]
    assert (first["id"], first["evidence"]["neighbour_program"]) == ("gpu_contended", "render")


@pytest.fixture
def busy_cpu(jobmeter):
    """Gives the words that bind a command to a CPU on which a neighbour spins, and that one's pid."""
    bind = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    program = shutil.copy("/bin/sh", jobmeter.home / SPINNER)
    with subprocess.Popen([*bind, program, "-c", "while :; do :; done", "private-argument"]) as process:
        yield bind, process.pid
        process.kill()


def neighbours_in(jobmeter):
    return [record for record in records_in(jobmeter.recording()) if record["record"] == "neighbour"]


@pytest.mark.costly
def test_a_real_neighbour_is_recorded_without_its_arguments(jobmeter, busy_cpu):
    bind, pid = busy_cpu
    jobmeter("run", *bind, "timeout", 4, "sha1sum", "/dev/zero", status=124)
    records = neighbours_in(jobmeter)
    assert (SPINNER, pid) in {(record.get("program"), record.get("pid")) for record in records}
    assert "private-argument" not in str(records) and "sha1sum" not in str(records)


def test_a_job_that_waits_for_no_cpu_looks_at_no_other_process(jobmeter, busy_cpu):
    jobmeter("run", "sleep", 1.6)
    assert neighbours_in(jobmeter) == []
