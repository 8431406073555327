"""A finding names the code at the end of the chain of waits, on described profiles."""

import random

import pytest

from helpers.described_code import (
    AWAITS_POOL,
    AWAITS_TASK,
    HOLDS_GIL,
    MAIN,
    WRITES,
    in_main,
    in_worker,
    library,
    own,
    straggling,
    taking_turns,
    worker_process,
    worker_thread,
    write_job,
)
from helpers.synthetic import Activity, Frame, Thread, native

SHELL = Thread(program="sh")


def findings(jobmeter, second, **more):
    return jobmeter.report(write_job(jobmeter.folder, second, **more))["findings"]


def first(jobmeter, second, **more):
    return findings(jobmeter, second, **more)[0]


def named(finding):
    return [entry["function"] for entry in finding["code"]]


def test_own_function_comes_before_its_call(jobmeter):
    parsing = in_main(own("load", 7), library("json/__init__.py", "loads"), library("json/decoder.py", "decode"))
    finding = first(jobmeter, {MAIN: {parsing: 0.6, in_main(own("load", 8)): 0.1, in_main(own("save")): 0.3}})
    assert finding["summary"] == "70% of the run went to load (job.py:7), mostly in json's loads."
    assert [(e["function"], e["file"], e["line"], e["percent"], e["own"]) for e in finding["code"]] == [
        ("load", "/home/user/job.py", 7, 70, True),
        ("loads", "/usr/lib/python3.11/json/__init__.py", None, 60, False),
    ]
    assert (finding["severity"], finding["wait"], finding["likely_gain_seconds"]) == ("info", None, None)


@pytest.mark.parametrize("inner", ["<listcomp>", "score.<locals>.<genexpr>", "score.<locals>.<lambda>"])
def test_comprehension_is_a_part_of_its_function(jobmeter, inner):
    shares = {in_main(own("score"), own(inner, 12)): 0.35, in_main(own("score")): 0.25, in_main(own("other")): 0.4}
    assert first(jobmeter, {MAIN: shares})["summary"] == "60% of the run went to score (job.py:12)."


def test_sole_caller_is_named_and_a_constructor_is_a_part_of_its_caller(jobmeter):
    names = [("main", 40), ("walk", 30), ("next_node", 20), ("Edge::Edge", 8)]
    stack = tuple(native(name, "/home/user/walk", "/home/user/walk.cpp", line, "c++") for name, line in names)
    assert first(jobmeter, {MAIN: {Activity(stack): 1}})["summary"] == (
        "100% of the run went to next_node (walk.cpp:20). It was called from walk (walk.cpp:30)."
    )


def test_waits_for_work_and_results_are_no_contention(jobmeter):
    acquire = own("lock.acquire")._replace(file="<built-in threading>", line=0)
    condition = (library("threading.py", "Condition.wait"), acquire)
    results = in_main(own("main"), library("multiprocessing/pool.py", "IMapIterator.next"), *condition, wait="lock")
    second = {MAIN: {results: 1}, worker_thread(0): {in_worker(acquire, wait="lock"): 1}}
    second |= {worker_process(1): {in_worker(own("work")): 1}}
    assert first(jobmeter, second)["id"] == "hot_function"


def test_frames_that_a_fork_left_behind_bring_no_advice(jobmeter):
    parent = (
        own("main"),
        library("copy.py", "deepcopy"),
        library("multiprocessing/process.py", "BaseProcess._bootstrap"),
    )
    finding = first(jobmeter, {MAIN: {AWAITS_POOL: 1}, worker_process(0): {in_main(*parent, own("work")): 1}})
    assert (named(finding), finding["severity"], finding["advice"]) == (["work"], "info", "")


def test_work_comes_before_heavier_imports(jobmeter):
    importing = in_main(own("<module>", 2)._replace(file="<frozen importlib._bootstrap>", function="_find_and_load"))
    assert named(first(jobmeter, {MAIN: {importing: 0.7, in_main(own("fit")): 0.3}})) == ["fit"]


def test_chain_runs_through_a_shell_a_child_and_a_mutex(jobmeter):
    child, holder = worker_process(0, "solver"), Thread(pid=200, tid=201, program="solver")
    bystander = worker_process(5, "monitor")
    frame = native("assemble", "/home/user/solver", "/home/user/solver.c", 31, "c")
    second = {
        SHELL: {Activity(wait="child", target="solver", holder=child): 1},
        child: {Activity((frame._replace(function="main"),), wait="lock", holder=holder): 1},
        holder: {Activity((frame,)): 1},
        bystander: {Activity(): 1},
    }
    assert first(jobmeter, second)["summary"] == "100% of the run went to assemble (solver.c:31)."


def test_busiest_stage_of_a_pipeline_is_named(jobmeter):
    xz, sort = worker_process(0, "xz"), worker_process(1, "sort")
    second = {
        SHELL: {Activity(wait="child", target="several children"): 1},
        sort: {Activity(): 0.4, Activity(wait="pipe", target="xz", holder=xz, flags=WRITES): 0.6},
        xz: {Activity(): 1},
    }
    finding = first(jobmeter, second)
    assert (finding["id"], named(finding)) == ("hot_function", ["[xz]"])
    assert finding["code"][0]["percent"] > 90


def test_line_that_waits_for_a_program_is_named_with_it(jobmeter):
    ffmpeg = worker_process(0, "ffmpeg")
    waiting = in_main(own("encode"), library("subprocess.py", "run"), wait="child", target="ffmpeg", holder=ffmpeg)
    finding = first(jobmeter, {MAIN: {waiting: 1}, ffmpeg: {Activity(): 1}})
    assert (named(finding), finding["wait"]) == (["encode", "[ffmpeg]"], {"kind": "child", "target": "ffmpeg"})


@pytest.mark.parametrize(("busy", "id"), [(1, "hot_function"), (0.25, "polling")])
def test_sleep_costs_only_what_no_worker_fills(jobmeter, busy, id):
    second = {MAIN: {in_main(own("watch"), wait="sleep"): 1}}
    second |= {worker_process(n): {in_worker(own("work")): busy, AWAITS_TASK: 1 - busy} for n in range(4)}
    finding = first(jobmeter, second)
    assert (finding["id"], finding["code"][0]["percent"]) == (id, 100 if busy == 1 else 75)


@pytest.mark.parametrize(("life", "is_advised"), [(1, False), (20, True)])
def test_only_a_child_that_lives_beside_the_sleeps_can_be_polled(jobmeter, life, is_advised):
    def second(time):
        child = {worker_process(1, "sh"): {Activity(wait="sleep"): 1}} if time < life else {}
        return {MAIN: {in_main(own("watch"), wait="sleep"): 1}} | child

    assert ("Popen.wait" in first(jobmeter, second, busy=0)["advice"]) == is_advised


def test_one_long_sleep_is_told_but_is_no_polling(jobmeter):
    second = {MAIN: {in_main(own("pause"), wait="sleep"): 1}}
    summary = jobmeter.report(write_job(jobmeter.folder, second, busy=0, last_ran={MAIN: 0}))
    [finding] = summary["findings"]
    assert summary["verdict"] == "The job mostly waited for a timer."
    assert (finding["id"], finding["severity"], finding["wait"]["kind"]) == ("long_wait", "info", "sleep")


def test_idle_pool_and_heartbeat_appear_nowhere(jobmeter):
    second = {MAIN: {in_main(own("fit")): 1}, worker_thread(9): {in_worker(own("heartbeat"), wait="sleep"): 1}}
    second |= {worker_thread(n): {AWAITS_TASK: 1} for n in range(8)}
    assert [(f["id"], named(f)) for f in findings(jobmeter, second)] == [("hot_function", ["fit"]), ("cpu_serial", [])]


@pytest.mark.parametrize(("wait", "id"), [("gil", "gil_contended"), ("lock", "lock_contended")])
def test_two_that_take_turns_can_win_half(jobmeter, wait, id):
    finding = first(jobmeter, taking_turns(0.5, in_worker(own("crunch", 20), wait=wait)))
    assert (finding["id"], finding["wait"]["kind"], named(finding)) == (id, wait, ["crunch"])
    assert finding["likely_gain_seconds"] == pytest.approx(10) and finding["max_gain_seconds"] >= 10


@pytest.mark.parametrize("wait", ["gil", "lock"])
def test_taking_turns_on_one_core_is_no_warning(jobmeter, wait):
    found = findings(jobmeter, taking_turns(0.5, in_worker(own("crunch", 20), wait=wait)), cores=1)
    assert found and {finding["severity"] for finding in found} == {"info"}


def test_lock_around_python_code_promises_no_gain(jobmeter):
    turns = {in_worker(own("crunch", 21), flags=HOLDS_GIL): 0.5, in_worker(own("crunch", 20), wait="lock"): 0.5}
    finding = first(jobmeter, {MAIN: {AWAITS_POOL: 1}, worker_thread(0): turns, worker_thread(1): turns})
    assert (finding["id"], finding["likely_gain_seconds"]) == ("lock_contended", None)


def test_straggler_can_win_the_others_idle_time(jobmeter):
    finding = first(jobmeter, straggling(4))
    assert (finding["id"], named(finding)[:2]) == ("straggler_worker", ["render", "main"])
    assert finding["likely_gain_seconds"] == pytest.approx(8)


def test_worker_that_was_never_seen_at_work_is_in_the_pool(jobmeter):
    loop = library("multiprocessing/pool.py", "worker")
    second = {MAIN: {AWAITS_POOL: 1}, worker_process(0): {in_worker(loop, own("render")): 1}}
    second |= {worker_process(n): {in_worker(loop, wait="lock"): 1} for n in (1, 2, 3)}
    finding = first(jobmeter, second)
    assert (finding["id"], finding["evidence"]["workers"], finding["wait"]["kind"]) == ("straggler_worker", 4, "child")


def test_one_child_that_waits_is_not_many_short_ones(jobmeter):
    child = worker_process(0, "solver")
    waiting = in_main(own("solve"), wait="child", target="solver", holder=child)
    second = {MAIN: {waiting: 0.8, in_main(own("solve", 11)): 0.2}, child: {AWAITS_TASK: 1}}
    assert first(jobmeter, second, busy=0.2)["id"] == "long_wait"


def test_even_workers_that_wait_for_their_turn_are_told_so(jobmeter):
    finding = first(
        jobmeter, taking_turns(0.5, in_worker(own("append"), library("threading.py", "Condition.wait"), wait="lock"))
    )
    assert (finding["id"], named(finding)[:2], finding["wait"]["kind"]) == (
        "straggler_worker",
        ["crunch", "append"],
        "lock",
    )
    assert "before waiting for the turn" in finding["advice"]


def test_code_that_a_library_generated_is_not_the_users(jobmeter):
    generated = own("__init__", 2)._replace(file="<string>")
    assert named(first(jobmeter, {MAIN: {in_main(own("load"), generated): 1}}))[0] == "load"


def test_processes_that_follow_each_other_are_no_pool(jobmeter):
    def second(time):
        return {MAIN: {AWAITS_POOL: 1}, worker_process(time // 5): {in_worker(own("render")): 1}}

    assert first(jobmeter, second)["id"] == "hot_function"


def test_wake_ups_on_a_busy_machine_belong_to_the_wait(jobmeter):
    stack = (own("save"), library("pathlib.py", "Path.write_bytes"))
    second = {MAIN: {in_main(*stack, wait="storage", target="/data/a"): 0.2, in_main(*stack): 0.8}}
    finding = first(jobmeter, second, busy=0.1, queued={MAIN: 0.9})
    assert (finding["wait"], finding["code"][0]["percent"]) == ({"kind": "storage", "target": "/data/a"}, 100)


def test_long_run_keeps_the_span_of_a_finding(jobmeter):
    def second(time):
        return {MAIN: {in_main(own("late") if time >= 1200 else own(f"step{time % 10}")): 1}}

    finding = first(jobmeter, second, seconds=2000)
    assert finding["summary"] == "40% of the run went to late (job.py:10)."
    assert 1190 <= finding["start_seconds"] <= 1200 and finding["end_seconds"] == 2000


@pytest.mark.sanitized_only
@pytest.mark.parametrize("seed", range(12))
def test_any_web_of_waits_gives_shares_within_the_run(jobmeter, seed):
    """The holders are chosen at random, so the chains have cycles and dead ends."""
    chance = random.Random(seed)
    threads = [MAIN, *map(worker_thread, range(3)), *map(worker_process, range(4, 7))]
    kinds = [None, None, "gil", "lock", "sleep", "pipe", "network", "storage", "child", "terminal", "other"]

    def activity():
        wait = chance.choice(kinds)
        frames = [own(chance.choice("ab"))] * chance.randint(0, 1)
        holder = chance.choice([None, *threads]) if wait else None
        make = chance.choice([in_main, in_worker])
        return make(*frames, wait=wait, holder=holder, flags=chance.choice([0, HOLDS_GIL, WRITES]))

    second = {thread: dict(zip([activity(), activity()], [0.75, 0.25], strict=True)) for thread in threads}
    found = findings(jobmeter, second, busy=4)
    for finding in found:
        assert 0 < finding["evidence"]["affected_seconds"] <= 20
        assert 0 <= (finding["likely_gain_seconds"] or 0) <= finding["max_gain_seconds"] <= 20
        assert finding["code"] and all(0 <= entry["percent"] <= 100 for entry in finding["code"])
        assert "nan" not in finding["summary"] and "(null)" not in finding["summary"]
    assert sum(f["evidence"]["affected_seconds"] for f in found if f["id"] in ("hot_function", "long_wait")) <= 20.01


@pytest.mark.parametrize(("spinning", "severity"), [(0.3, "info"), (0.9, "warning")])
def test_nested_pools_are_a_warning_only_if_they_spin(jobmeter, spinning, severity):
    kernel, barrier = (native(name, "/usr/lib/libomp.so") for name in ("__kmp_invoke_microtask", "__kmp_fork_barrier"))
    second = {MAIN: {AWAITS_POOL: 1}}
    for number in range(2):
        second[worker_process(number)] = {in_worker(own("solve")): 1}
        second[Thread(pid=200 + number, tid=300 + number)] = {
            Activity((kernel,)): 1 - spinning,
            Activity((barrier,)): spinning,
        }
    finding = first(jobmeter, second, cores=2, busy=2)
    assert (finding["id"], finding["severity"], named(finding)) == ("cpu_oversubscribed", severity, ["solve"])


def test_threads_that_fill_the_cores_are_not_held_back_by_the_gil(jobmeter):
    turns = {in_worker(own("digest")): 0.5, in_worker(own("digest"), wait="gil"): 0.5}
    threads = {worker_thread(number): turns for number in range(16)}
    found = findings(jobmeter, {MAIN: {AWAITS_POOL: 1}} | threads, cores=2, busy=2, queued=dict.fromkeys(threads, 0.75))
    assert found and "gil_contended" not in [finding["id"] for finding in found]


@pytest.mark.parametrize("is_one_pool", [False, True])
def test_a_pool_that_starts_once_is_not_many_short_processes(jobmeter, is_one_pool):
    imports = Activity((Frame("_find_and_load", "<frozen importlib._bootstrap>", 1176),))

    def second(time):
        workers = [worker_process(number + (0 if is_one_pool else 10 * time), "python") for number in range(8)]
        return {MAIN: {AWAITS_POOL: 1}} | dict.fromkeys(workers, {imports: 1})

    found = [finding["id"] for finding in findings(jobmeter, second, cores=8, busy=8)]
    assert ("short_processes" in found) != is_one_pool


@pytest.mark.parametrize(("at_once", "severity"), [(1, "warning"), (2, "info")])
def test_short_processes_that_fill_the_cores_are_only_a_note(jobmeter, at_once, severity):
    def second(time):
        children = [worker_process(100 * time + number, "cksum") for number in range(32 * at_once)]
        waiting = {SHELL: {Activity(wait="child", target="several children"): 1}}
        return waiting | dict.fromkeys(children, {Activity(): 1 / 32})

    finding = first(jobmeter, second, cores=2, busy=at_once)
    assert (finding["id"], finding["severity"], named(finding)) == ("short_processes", severity, ["[cksum]"])
