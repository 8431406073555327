"""A profile's time comes back under the names that it was written with, or is said to be lost."""

import collections
import random
import re
import subprocess
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.harness import BUILD, ROOT
from helpers.synthetic import Activity, Frame, Profile, Thread

CPU = {"job_cpu_seconds": 1}
MAIN = Thread()


def calling(*functions, **more):
    return Activity(tuple(map(Frame, functions)), **more)


def folded(jobmeter, path):
    """Gives the milliseconds of each stack, and the warnings."""
    result = jobmeter("report", path, "--format", "folded", status=None)
    assert result.returncode == 0 or "profile" in result.stderr
    lines = (line.rpartition(" ") for line in result.stdout.splitlines())
    return {stack: int(time) for stack, _, time in lines}, " ".join(jobmeter.report(path)["warnings"])


def read_back(jobmeter, profile):
    return folded(jobmeter, synthetic.write(jobmeter.folder / "node.jmr", CPU, profile=profile))


def lost_milliseconds(warnings):
    lost = re.search(r"lost a part of its profile: at least ([\d.]+) s", warnings)
    return round(float(lost[1]) * 1000) if lost else 0


def random_profile(seed):
    """The same numbers mean other things in each generation."""
    chance, profile, truth = random.Random(seed), Profile(), collections.Counter()
    for start in range(0, 100, 5):
        threads, idle = {}, {}
        for pid in chance.sample(range(1, 7), 4):
            thread, stacks = Thread(pid, program=f"p{pid}"), [tuple(chance.choices("abcd", k=3)) for _ in range(3)]
            times = {stacks[0]: 5} if pid > 4 else {stack: chance.randint(1, 16) / 10 for stack in stacks}
            if pid > 4:
                idle[thread] = calling(*stacks[0]), 0
            else:
                threads[thread] = {calling(*stack): seconds for stack, seconds in times.items()}
            truth.update({";".join((thread.program, *stack)): round(time * 1000) for stack, time in times.items()})
        profile.add_slice(start, start + 5, threads, idle=idle)
        if chance.random() < 0.2:
            profile.new_generation()
    return profile, truth


@given(seed=st.integers(0, 1000))
def test_the_second_writers_totals_are_read(jobmeter, seed):
    profile, truth = random_profile(seed)
    assert read_back(jobmeter, profile) == (truth, "")


@given(seed=st.integers(0, 1000))
def test_damage_moves_no_time_and_is_counted(jobmeter, seed):
    profile, truth = random_profile(seed)
    path = synthetic.write(jobmeter.folder / "node.jmr", CPU, profile=profile)
    data, chance = bytearray(path.read_bytes()), random.Random(seed)
    blocks = [marker.start() for marker in re.finditer(b"\xf7JMR", data)]
    for place in chance.sample(range(blocks[2], blocks[-1]), 3):
        data[place] ^= 1 << chance.randrange(8)
    path.write_bytes(data)
    stacks, warnings = folded(jobmeter, path)
    assert all(time <= truth[stack] for stack, time in stacks.items())
    assert "is damaged" in warnings
    assert sum(stacks.values()) + lost_milliseconds(warnings) == truth.total()


def test_a_cut_keeps_the_slices_before_it(jobmeter):
    profile = Profile().add_slice(0, 5, {MAIN: {calling("a"): 5}}).add_slice(5, 9, {MAIN: {calling("b"): 4}})
    path = synthetic.write(jobmeter.folder / "node.jmr", CPU, profile=profile)
    path.write_bytes(path.read_bytes()[:-3])
    stacks, warnings = folded(jobmeter, path)
    assert stacks == {"python3;a": 5000} and "is cut off" in warnings


def test_a_new_profiler_without_its_definitions_gets_none_of_the_old_ones(jobmeter):
    profile = Profile().add_slice(0, 5, {MAIN: {calling("old"): 5}})
    known = len(profile.payloads)
    profile.new_generation(restarts=True)
    profile.add_slice(6, 9, {MAIN: {calling("new"): 3}})
    del profile.payloads[known:-1]
    stacks, warnings = read_back(jobmeter, profile)
    assert (stacks, lost_milliseconds(warnings)) == ({"python3;old": 5000}, 3000)


def test_a_repeated_slice_counts_once(jobmeter):
    profile = Profile().add_slice(0, 5, {MAIN: {calling("a"): 5}})
    profile.payloads *= 2
    assert read_back(jobmeter, profile) == ({"python3;a": 5000}, "")


def test_what_a_later_release_adds_is_passed_over(jobmeter):
    later = Activity((Frame("a", language=99),), wait=99, flags=1 << 20)
    profile = Profile()
    profile.activity(later)
    profile.unwritten[synthetic.FRAMES] = [(*frame, 7) for frame in profile.unwritten[synthetic.FRAMES]]
    profile.add_slice(0, 5, {MAIN: {later: 5}})
    profile.emit(synthetic.section(99, b"\xff\xff"))
    assert read_back(jobmeter, profile) == ({"python3;a;[other]": 5000}, "")


@pytest.mark.parametrize("depth", [1024, 1025, "cycle"])
def test_a_stack_without_end_is_lost(jobmeter, depth):
    profile, activity = Profile(), calling(*"f" * (2 if depth == "cycle" else depth))
    profile.activity(activity)
    if depth == "cycle":
        profile.unwritten[synthetic.STACKS][0] = 2, 1
    stacks, warnings = read_back(jobmeter, profile.add_slice(0, 5, {MAIN: {activity: 4, calling(): 1}}))
    assert (sum(stacks.values()), lost_milliseconds(warnings)) == ((5000, 0) if depth == 1024 else (1000, 4000))


def test_texts_are_mended_and_cut(jobmeter):
    stacks, _ = read_back(jobmeter, Profile().add_slice(0, 5, {MAIN: {calling("a\udcffb", "€" * 2000): 5}}))
    assert stacks == {"python3;a\ufffdb;" + "€" * 1365: 5000}


def test_an_oversized_body_and_a_negative_time_are_refused(jobmeter):
    profile = Profile().add_slice(0, 5, {MAIN: {calling("a"): 5}})
    generation, body = synthetic.varint(profile.generation), profile.payloads[-1][1:]
    padding = synthetic.section(99, bytes(60000)) * 2
    profile.payloads[-1] = b"\1" + zlib.compress(generation + padding + body[len(generation) :])
    profile.add_slice(5, 7, {MAIN: {calling("a"): 2}}).add_slice(7, 9, {MAIN: {calling("a"): 2, calling("b"): -0.01}})
    stacks, warnings = read_back(jobmeter, profile)
    assert (stacks, lost_milliseconds(warnings)) == ({"python3;a": 2000}, 5000)


def test_a_real_profile_in_format_1_stays_readable(jobmeter):
    """The job computed, compressed with zlib, and waited for a child, each for 1.5 s, beside an idle thread."""
    path = ROOT / "tests" / "recordings" / "format-1-profile.jmr"
    stacks, warnings = folded(jobmeter, path)
    expected = {"compute (/tmp/job/train.py:10)": 1482, "deflate (libz": 1505, "[pipe: sleep]": 1464}
    for name, milliseconds in expected.items():
        assert sum(time for stack, time in stacks.items() if name in stack) == pytest.approx(milliseconds, abs=4)
    assert (jobmeter.report(path)["profile"]["samples"], warnings) == (356, "")


def long_profile(folder, seconds, kind):
    path = folder / f"{kind or 'bare'}.jmr"
    subprocess.run([BUILD / "tests" / "long_recording", path, "n1", str(seconds), "10", "0", *kind.split()], check=True)
    return path


def test_a_training_jobs_profile_takes_under_200_bytes_a_second(tmp_path):
    with_profile, without = (long_profile(tmp_path, 3600, kind).stat().st_size for kind in ("training", ""))
    assert 50 < (with_profile - without) / 3600 < 200


@pytest.mark.costly
@pytest.mark.plain_only
def test_a_day_of_endless_stacks_is_read_in_bounded_memory(jobmeter):
    path = long_profile(jobmeter.folder, 86400, "endless")
    assert jobmeter.report(path, prefix=["prlimit", f"--data={80 << 20}"])["profile"]["lost_seconds"] == 0
    result = jobmeter("report", path, "--format", "folded")
    stacks = {stack: int(time) for stack, _, time in (line.rpartition(" ") for line in result.stdout.splitlines())}
    # The 9 busy threads and the 30 idle ones have all of each slice, and 3 brief ones a sample each.
    assert sum(stacks.values()) == pytest.approx(86400 * 1000 * (39 + 3 / 50), rel=1e-4)
    assert stacks["python3;thread_idles;[lock]"] == 30 * 86400 * 1000
    assert stacks["python3;late"] == pytest.approx(360_000, rel=0.05)
