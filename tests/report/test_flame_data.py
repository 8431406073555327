"""The data behind the flame graphs: it holds all of a profile's time, in the right places, at a bounded size."""

import json
import random
import re
import subprocess
from collections import Counter

import pytest

from helpers.described_code import (
    AWAITS_POOL,
    AWAITS_TASK,
    MAIN,
    in_main,
    in_worker,
    library,
    own,
    worker_process,
    worker_thread,
    write_job,
)
from helpers.harness import BUILD
from helpers.profiled_nodes import write_lone_job, write_profiled_node
from helpers.synthetic import Activity, Frame, Profile, Thread


class Flame:
    def __init__(self, page):
        self.page_bytes = len(page.encode())
        self.data = json.loads(re.search(r'>(\{"states":\["running".*?)</script>', page, re.DOTALL)[1])
        self.paths = []
        for caller, frame, _ in self.data["stacks"]:
            self.paths.append((*(self.paths[caller] if caller >= 0 else ()), self.data["frames"][frame][0]))

    def seconds(self, state=None, window=None, **thread):
        """Gives each stack's own time, in the threads that have these members."""
        sums = Counter()
        for number, stack, of_state, *pairs in self.data["times"]:
            if (
                state in (None, self.data["states"][of_state])
                and thread.items() <= self.data["threads"][number].items()
            ):
                for of_window, seconds in zip(pairs[::2], pairs[1::2], strict=True):
                    sums[self.paths[stack]] += seconds if window in (None, of_window) else 0
        return +sums


def flame_of(jobmeter, source):
    return Flame(jobmeter("report", source, "-f", "html").stdout)


def near(seconds):
    return pytest.approx(seconds, rel=0.002)


def test_time_is_by_function_state_and_window(jobmeter):
    def second(time):
        work = {in_main(own("solve", 11)): 0.25, in_main(own("solve", 12)): 0.75}
        reads = {in_main(own("load"), wait="storage", target="/data/x"): 1}
        return {MAIN: reads if time < 5 else work, worker_thread(1): {AWAITS_TASK: 1}}

    flame = flame_of(jobmeter, write_job(jobmeter.folder, second))
    solve, load = ("python3", "<module>", "solve"), ("python3", "<module>", "load", "[storage: /data/x]")
    assert flame.data["windows"] == list(range(21))
    assert flame.seconds("running") == {solve: 15}
    assert flame.seconds("waiting") == {load: 5}
    assert flame.seconds("idle", tid=201) == {("python3", "Thread._bootstrap", "Queue.get", "[lock]"): 20}
    assert (flame.seconds(window=4, tid=100), flame.seconds(window=5, tid=100)) == ({load: 1}, {solve: 1})
    _, frame, line = flame.data["stacks"][flame.paths.index(solve)]
    assert (flame.data["frames"][frame], line) == (["solve", "/home/user/job.py", "own"], 12)


def test_waiting_for_a_cpu_is_no_running(jobmeter):
    flame = flame_of(jobmeter, write_job(jobmeter.folder, {MAIN: {in_main(): 1}}, queued={MAIN: 0.25}))
    assert flame.seconds("running") == {("python3", "<module>"): 15}
    assert flame.seconds("waiting") == {("python3", "<module>", "[waiting for a CPU]"): 5}


def test_waits_for_the_gil_are_one_box_whoever_holds_it(jobmeter):
    waits = {in_main(wait="gil", target=f"thread {number}"): 0.5 for number in (1, 2)}
    flame = flame_of(jobmeter, write_job(jobmeter.folder, {MAIN: waits}))
    assert flame.seconds() == {("python3", "<module>", "[gil]"): 20}


def test_a_forked_worker_lacks_its_parents_frames(jobmeter):
    forked = in_main(own("main"), library("multiprocessing/process.py", "BaseProcess._bootstrap"), own("task"))
    flame = flame_of(jobmeter, write_job(jobmeter.folder, {MAIN: {AWAITS_POOL: 1}, worker_process(1): {forked: 1}}))
    assert flame.seconds("running") == {("python3", "BaseProcess._bootstrap", "task"): 20}


def test_a_finding_names_the_threads_that_ran_its_code(jobmeter):
    waits = {in_worker(own("fetch"), wait="network", target="10.0.0.1:80"): 1}
    path = write_job(jobmeter.folder, {MAIN: {in_main(own("solve")): 1}, worker_thread(1): waits})
    findings, data = jobmeter.report(path)["findings"], flame_of(jobmeter, path).data
    assert [bool(focus) for focus in data["findings"]] == [bool(finding["code"]) for finding in findings]
    focus = next(filter(None, data["findings"]))
    assert [data["threads"][number]["tid"] for number in focus["threads"]] == [100]
    assert (data["states"][focus["state"]], data["frames"][focus["frame"]][0]) == ("running", "solve")


@pytest.mark.parametrize("seed", range(3))
def test_pruning_loses_no_time_of_any_thread(jobmeter, seed):
    chance, profile, expected = random.Random(seed), Profile(), Counter()
    frames = [own(f"function_{number}_" + "x" * chance.randrange(40)) for number in range(1500)]
    for time in range(chance.randrange(3, 12)):
        threads = {}
        for thread in MAIN, worker_thread(1):
            stacks = [tuple(chance.choices(frames, k=chance.randrange(1, 12))) for _ in range(200)]
            threads[thread] = {Activity(stack): 0.002 for stack in stacks} | {in_main(own("heavy")): 0.6}
            expected[thread.tid or thread.pid] += sum(threads[thread].values())
        profile.add_slice(time, time + 1, threads)
    flame = flame_of(jobmeter, write_lone_job(jobmeter.folder, profile, seconds=time + 1))
    assert flame.data["is_pruned"]
    assert flame.page_bytes < 600_000
    for tid, seconds in expected.items():
        assert flame.seconds(tid=tid).total() == near(seconds)
        assert flame.seconds(tid=tid)["python3", "<module>", "heavy"] == near(0.6 * (time + 1))


def test_surplus_threads_are_summed_by_program(jobmeter):
    threads = {worker_process(number, "cc"): {Activity(): 1} for number in range(300)}
    flame = flame_of(jobmeter, write_job(jobmeter.folder, threads, seconds=3))
    assert [(thread["count"], thread["program"]) for thread in flame.data["threads"] if not thread["tid"]] == [
        (44, "cc")
    ]
    assert flame.seconds() == {("cc",): 900}


@pytest.mark.parametrize(("nodes", "ranks"), [(3, 2), (20, 8)], ids=["whole", "condensed"])
def test_all_nodes_count_though_their_windows_differ(jobmeter, nodes, ranks):
    for node in range(nodes):
        numbers, profile, step = range(node * ranks, (node + 1) * ranks), Profile(), 1 + node % 2
        for time in range(0, 10, step):
            work = {in_main(own("early" if time < 4 else "late")): step}
            profile.add_slice(time, time + step, {Thread(pid=100 + rank, rank=rank): work for rank in numbers})
        write_profiled_node(jobmeter.folder, f"node{node:02}", numbers, profile, nodes * ranks)
    flame, count = flame_of(jobmeter, "."), nodes * ranks
    early, late = ("python3", "<module>", "early"), ("python3", "<module>", "late")
    assert flame.seconds() == {early: 4 * count, late: 6 * count}
    assert (flame.seconds(window=3), flame.seconds(window=4)) == ({early: count}, {late: count})
    shown = {thread["rank"]: thread["host"] for thread in flame.data["threads"] if thread["rank"] is not None}
    assert len(shown) == min(count, 32)
    for rank, host in shown.items():
        assert (host, flame.seconds(rank=rank)) == (f"node{rank // ranks:02}", {early: 4, late: 6})


def test_two_runs_match_whatever_their_folders_lines_programs_and_peers(jobmeter):
    for name, line, seconds in ("a", 5, 6), ("b", 9, 2):
        main = Frame("main", f"/{name}/job.py", line)
        shares = {Activity((main,)): seconds, Activity((main,), "network", f"127.0.0.1:{line}000"): 4}
        profile = Profile().add_slice(0, seconds + 4, {Thread(program=f"python-{name}"): shares})
        (jobmeter.folder / name).mkdir()
        write_lone_job(jobmeter.folder / name, profile, seconds + 4)
    flame = Flame(jobmeter("compare", "a", "b", "-f", "html").stdout)
    sides = {(flame.paths[stack], state): times for stack, state, *times in flame.data["sides"]}
    assert sides == {(("main",), 0): [6, 2], (("main", "[network]"), 1): [4, 4]}


@pytest.mark.costly
def test_a_page_of_many_profiled_nodes_stays_small(jobmeter):
    subprocess.run(
        [BUILD / "tests" / "cluster_recording", ".", "40", "120", "8", "8", "profiled"], check=True, cwd=jobmeter.folder
    )
    flame = flame_of(jobmeter, ".")
    assert flame.page_bytes < 3_000_000
    assert flame.seconds().total() == near(40 * 39 * 120)
