"""The summary's profile: its sums, its bounds, and its joins over nodes and rounds."""

import collections
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.profiles import (
    MAIN,
    PACKAGES,
    STDLIB,
    THREAD_START,
    doing,
    in_libc,
    own,
    profile_of,
    recording_of,
    refusal,
    summary_of,
    worker,
)
from helpers.synthetic import Activity, Frame, Thread


def named(rows):
    return {row["function"]: row for row in rows}


def pick(row, *names):
    return tuple(row[name] for name in names)


def write_part(folder, host, profile, **about):
    folder.mkdir(exist_ok=True)
    run = {"record": "run", "name": "job", "run_id": "1", "host": host, "interval_seconds": 1}
    name = f"{host}.round-{about['round']}.jmr" if "round" in about else f"{host}.jmr"
    records = [run | {"monotonic": synthetic.START} | about]
    synthetic.write(folder / name, {"job_cpu_seconds:0": 1}, profile=profile, records=records)


def test_a_recording_without_a_profile_has_none(jobmeter):
    assert jobmeter.report(synthetic.write(jobmeter.folder / "old.jmr", {"job_cpu_seconds:0": 1}))["profile"] is None


def test_functions_include_their_callees_and_waits_have_the_users_place(jobmeter):
    conv = Frame("conv2d", f"{PACKAGES}/torch/nn/functional.py", 7)
    get = Frame("Queue.get", f"{STDLIB}/queue.py", 171)
    profile = summary_of(
        jobmeter,
        {
            doing(own("step", 41), conv): 50,
            doing(own("step", 43)): 20,
            doing(own("load", 12), get, in_libc("read"), wait="pipe", target="gzip"): 30,
        },
    )
    times = "line", "own", "running_seconds", "self_running_seconds", "waiting_seconds"
    functions = named(profile["functions"])
    assert list(functions)[:3] == ["<module>", "step", "conv2d"]
    assert pick(functions["<module>"], *times) == (90, True, 70, 0, 30)
    assert pick(functions["step"], *times) == (41, True, 70, 20, 0)
    assert pick(functions["conv2d"], *times, "library", "language") == (7, False, 50, 50, 0, "torch", "python")
    (hotspot,) = profile["hotspots"]
    assert pick(hotspot, "function", "line", "running_seconds", "callee", "callee_seconds") == (
        ("step", 41, 70, "conv2d", 50)
    )
    (wait,) = profile["waits"]
    assert pick(wait, "kind", "target", "seconds", "function", "line") == ("pipe", "gzip", 30, "load", 12)
    assert pick(profile, "samples", "running_samples", "running_seconds", "waiting_seconds") == (1000, 700, 70, 30)
    assert profile["margin_percent"] == pytest.approx(98 / 700**0.5)


def test_recursion_counts_once_and_has_its_innermost_line(jobmeter):
    profile = summary_of(jobmeter, {doing(*[own("fib", 5)] * 900, own("fib", 3)): 60, doing(own("fib", 5)): 40})
    assert pick(named(profile["functions"])["fib"], "running_seconds", "self_running_seconds", "line") == (100, 100, 3)


STACKS = st.lists(st.tuples(st.sampled_from("abcde"), st.integers(1, 3)), min_size=1, max_size=7).map(tuple)


@given(st.dictionaries(st.tuples(STACKS, st.sampled_from([None, "lock"])), st.integers(1, 9), min_size=1, max_size=6))
def test_the_sums_are_those_of_the_stacks(jobmeter, seconds_of):
    running, itself, waiting = (collections.Counter() for _ in range(3))
    for (stack, wait), seconds in seconds_of.items():
        (waiting if wait else running).update({name: seconds for name, _ in stack})
        itself[stack[-1][0]] += 0 if wait else seconds
    activities = {Activity(tuple(own(*at) for at in stack), wait): n for (stack, wait), n in seconds_of.items()}
    profile = summary_of(jobmeter, activities)
    assert {
        row["function"]: pick(row, "running_seconds", "self_running_seconds", "waiting_seconds")
        for row in profile["functions"]
    } == {name: (running[name], itself[name], waiting[name]) for name in running + waiting}
    assert sum(row["running_seconds"] for row in profile["hotspots"]) == profile["running_seconds"]
    assert sum(row["seconds"] for row in profile["waits"]) == profile["waiting_seconds"]


def test_waiting_for_a_cpu_is_not_running(jobmeter):
    profile = summary_of(jobmeter, {doing(own("step", 4)): 60, doing(own("step", 5)): 40}, queued={Thread(): 0.25})
    assert pick(named(profile["functions"])["step"], "running_seconds", "waiting_seconds") == (75, 25)
    (wait,) = profile["waits"]
    assert pick(wait, "kind", "target", "seconds", "line") == ("other", "a free CPU", 25, 4)


def test_many_targets_at_one_place_make_one_row(jobmeter):
    def reading(path):
        return doing(own("load"), wait="storage", target=path)

    files = {reading(f"/data/train/{n % 7}/{n}.jpg"): 0.02 for n in range(2000)} | {reading("/etc/hosts"): 1}
    holders = {doing(own("step", n), wait="gil", target=f"thread {n}"): n for n in (3, 9)}
    peers = {doing(own("ask"), wait="network", target=f"10.0.0.{n}:80"): n for n in (4, 5)}
    waits = summary_of(jobmeter, files | holders | peers)["waits"]
    assert [pick(wait, "target", "many_targets", "seconds") for wait in waits] == [
        ("/data/train/", True, 41),
        ("thread 9", True, 12),
        ("10.0.0.5:80", False, 5),
        ("10.0.0.4:80", False, 4),
    ]


def test_bounded_lists_keep_what_matters_among_idle_threads_and_deep_libraries(jobmeter):
    def library(name, count):
        return tuple(Frame(f"{name}{n}", f"{PACKAGES}/big/core.py", 1) for n in range(count))

    threads = {worker(n): {Activity(THREAD_START + library(f"pool{n}_", 9), "lock"): 100} for n in range(200)}
    threads[Thread()] = {
        Activity(library("layer", 300)): 60,
        doing(own("mine")): 1,
        doing(own("nap"), wait="sleep"): 0.1,
    } | {Activity(library(f"fetch{n}_", 1), "network"): 0.2 for n in range(150)}
    profile = summary_of(jobmeter, threads)
    assert len(profile["functions"]) <= 110 and len(profile["waits"]) <= 50
    assert {"layer299", "mine", "nap"} <= named(profile["functions"]).keys()
    assert not named(profile["waits"])["nap"]["idle"]
    assert profile["idle_seconds"] == 200 * 100


FORKED = (MAIN, Frame("BaseProcess._bootstrap", f"{STDLIB}/multiprocessing/process.py", 314))
LOADER = Frame("_worker_loop", f"{PACKAGES}/torch/utils/data/_utils/worker.py", 9)
URLOPEN = Frame("urlopen", f"{STDLIB}/urllib/request.py", 9)
WAITERS = {
    "a library's pool": (True, worker(1), Activity((in_libc("start_thread"), in_libc("pthread_cond_wait")), "lock")),
    "the user's pool": (True, worker(1), Activity((*THREAD_START, own("serve")), "lock")),
    "a forked pool": (True, Thread(200), Activity((*FORKED, LOADER), "pipe")),
    "a shell": (True, Thread(200, program="bash"), Activity(wait="child")),
    "a launcher": (True, Thread(200, program="mpirun"), Activity(wait="network")),
    "a script's child": (False, Thread(200), doing(wait="child")),
    "a stage of a pipeline": (False, Thread(200, program="sort"), Activity(wait="pipe")),
    "the user's code in a forked pool": (False, Thread(200), Activity((*FORKED, LOADER, own("get")), "network")),
    "a pool that downloads": (False, worker(1, pid=200), Activity((*THREAD_START, URLOPEN), "network")),
    "a library's server": (True, worker(1, pid=200), Activity(THREAD_START, "network", "listening on /tmp/a")),
    "a lock that another holds": (False, worker(1), Activity((own("serve"),), "lock", holder=Thread())),
    "the GIL": (False, worker(1), Activity(THREAD_START, "gil")),
}


@pytest.mark.parametrize("case", WAITERS)
def test_idle_waits(jobmeter, case):
    is_idle, thread, activity = WAITERS[case]
    (wait,) = summary_of(jobmeter, {Thread(): {doing(): 100}, thread: {activity: 100}})["waits"]
    assert wait["idle"] == is_idle


@pytest.mark.parametrize(
    ("inner", "is_idle"),
    [
        ((), False),
        ((Frame("lock.acquire", "<built-in threading>"),), False),
        ((Frame("Queue.get", f"{STDLIB}/queue.py", 171), Frame("lock.acquire", "<built-in threading>")), True),
        ((Frame("Queue.get", f"{STDLIB}/queue.py", 171),), True),
        ((Frame("SimpleQueue.get", "<built-in queue>"),), True),
    ],
)
def test_while_nothing_runs_a_line_that_takes_a_lock_is_not_idle(jobmeter, inner, is_idle):
    stuck = Activity((*THREAD_START, own("save"), *inner, in_libc("sem_wait")), "lock")
    waits = summary_of(jobmeter, {Thread(): {doing(wait="lock"): 100}, worker(1): {stuck: 100}})["waits"]
    assert named(waits)["save"]["idle"] == is_idle


def test_the_holders_of_a_lock_make_one_row(jobmeter):
    holders = {doing(own("add"), wait="lock", target=f"thread {n} (app)"): n for n in (3, 9)}
    (wait,) = summary_of(jobmeter, holders)["waits"]
    assert pick(wait, "target", "many_targets", "seconds") == ("thread 9 (app)", True, 12)


def test_an_idle_pool_does_not_lead_the_functions(jobmeter):
    pool = {worker(n): {Activity(THREAD_START, "lock"): 100} for n in range(3)}
    functions = summary_of(jobmeter, pool | {Thread(): {doing(): 100}})["functions"]
    assert list(named(functions)) == ["<module>", "Thread._bootstrap"]


def test_layers(jobmeter):
    layers = summary_of(jobmeter, {Activity(): 100}, layers=["waits"], records=[refusal("native", True)])["layers"]
    assert layers == {
        "waits": {"available": True, "reason": None, "fix": None},
        "python": {"available": False, "reason": "the job ran no Python", "fix": None},
        "native": {"available": True, "reason": "the kernel refuses it", "fix": "ask for it"},
    }


def test_one_node_s_reason_hides_no_other_s(jobmeter):
    folder = jobmeter.folder / "run"
    for node, reason in enumerate(["no lines", "no lines; no perf", "no perf"]):
        profile = profile_of({doing(): 100}, layers=["waits"])
        profile.records.append(refusal("native", True) | {"reason": reason})
        write_part(folder, f"n{node}", profile)
    native = jobmeter.report(folder)["profile"]["layers"]["native"]
    assert pick(native, "reason", "fix") == ("no lines; no perf", "ask for it")


def test_nodes_add_up_alike_on_any_number_of_cores(jobmeter):
    folder = jobmeter.folder / "run"
    for node in range(40):
        activities = {doing(own(f"only_{node}_{n}")): 0.9 for n in range(100)} | {
            doing(own("step", 1 + node % 3 // 2)): 5,
            doing(own("save"), wait="storage", target=f"/scratch/out/{node}.h5"): 5,
        }
        write_part(folder, f"n{node}", profile_of(activities))
    profile = jobmeter.report(folder)["profile"]
    assert pick(profile["hotspots"][0], "function", "line", "running_seconds") == ("step", 1, 200)
    assert [pick(wait, "target", "seconds") for wait in profile["waits"]] == [("/scratch/out/", 200)]
    assert pick(profile, "wall_seconds", "running_seconds") == (100, 3800)
    assert len(profile["functions"]) <= 110
    assert jobmeter.report(folder, prefix=["taskset", "1"])["profile"] == profile


def test_rounds_add_up_without_the_warm_up(jobmeter):
    folder = jobmeter.folder / "run"
    for number, name in (-1, "compile"), (1, "first"), (2, "second"):
        write_part(folder, "node", profile_of({doing(own("step")): 70, doing(own(name)): 30}), round=number)
    profile = jobmeter.report(folder)["profile"]
    hotspots = {row["function"]: row["running_seconds"] for row in profile["hotspots"]}
    assert hotspots == {"step": 140, "first": 30, "second": 30}
    assert pick(profile, "wall_seconds", "samples") == (200, 2000)


def test_a_saved_summary_reads_back_with_or_without_its_profile(jobmeter):
    path = recording_of(jobmeter, {doing(own("step")): 70, doing(own("nap\udcff"), wait="sleep"): 30})
    summary, saved = jobmeter.report(path), jobmeter.folder / "summary.json"
    saved.write_text(json.dumps(summary))
    assert jobmeter.report(saved)["profile"] == summary["profile"]
    assert jobmeter("report", saved).stdout == jobmeter("report", path).stdout
    del summary["profile"]
    saved.write_text(json.dumps(summary))
    assert jobmeter.report(saved)["profile"] is None
