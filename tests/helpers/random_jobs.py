"""Writes seeded recordings whose threads do random things that the rules know, in profiles of odd shapes."""

import random

from helpers import launches
from helpers.described_code import AWAITS_POOL, AWAITS_TASK, WRITES, in_main, in_worker, library, own
from helpers.launches import Rank, working
from helpers.synthetic import GIB, HOLDS_GIL, IN_KERNEL, TOUCHES_MEMORY, WAITS, Activity, Frame, Profile, Thread, native

ODD_NAME = "x\x1b[2J\n#SBATCH $(y)" + "é" * 150
LOADER = Frame("fetch", "/lib/site-packages/torch/utils/data/_utils/fetch.py", 5)


def random_activity(dice, threads):
    function = own(dice.choice(["crunch", "load", "<lambda>", "", ODD_NAME]), dice.randrange(3))
    function = dice.choice([function] * 4 + [function._replace(file="/home/user/" + ODD_NAME)])
    holder, target = dice.choice([None, *threads]), dice.choice(["", "/data/a", "host:80", ODD_NAME])
    start = dice.choice([in_main, in_worker])
    solve = native("solve", "/home/user/app", "/home/user/app.c", 4, "c")
    return dice.choice(
        [
            AWAITS_POOL,
            AWAITS_TASK,
            Activity(),
            Activity(flags=IN_KERNEL),
            Activity(wait=dice.choice(WAITS), target=target, holder=holder),
            start(function),
            start(function, flags=HOLDS_GIL),
            start(function, wait="gil", holder=holder),
            start(function, wait="lock", holder=holder),
            start(function, wait="sleep"),
            start(function, wait="pipe", target=target, holder=holder, flags=WRITES),
            start(function, wait=dice.choice(WAITS), target=target, holder=holder),
            start(function, library("subprocess.py", "Popen._execute_child"), wait=dice.choice([None, "child"])),
            start(function, Frame("_find_and_load", "<frozen importlib._bootstrap>")),
            start(function, library("copy.py", dice.choice(["deepcopy", ODD_NAME]))),
            start(LOADER, function),
            Activity((solve,)),
            Activity((solve, native("PMPI_Allreduce", "/usr/lib/libmpi.so.40"))),
            Activity((native("gomp_barrier_wait_end", "/usr/lib/libgomp.so.1"),)),
        ]
    )


def random_profile(dice, ranks, seconds):
    threads = [Thread(100 + rank, rank=rank) for rank in range(ranks)]
    for number in range(dice.choice([0, 1, 2, 4, 12])):
        child = Thread(200 + number, program=dice.choice(["python3", "pt_data_worker", ODD_NAME, ""]))
        threads.append(dice.choice([Thread(tid=200 + number), child]))
    few = [random_activity(dice, threads) for _ in range(dice.choice([1, 2, 3, 8]))]
    habits = {thread: dice.choices(few, k=2) for thread in threads}
    profile, presence = Profile(dice.choice([1, 10, 100])), dice.choice([1, 1, 0.9, 0.4])
    # A profile may begin late, end early or late, and have gaps.
    time, end = seconds * dice.choice([0, 0, 0, 0.6]), seconds * dice.choice([1, 1, 1, 0.7, 1.2])
    while time < end:
        length, counts = dice.choice([0, 0.01, 1, 2, 5, 5]), {}
        for thread, (usual, other) in habits.items():
            share = dice.choice([0, 0.001, 0.3, 0.5])
            if dice.random() < presence:
                counts[thread] = {other: share * length} | {usual: (1 - share * (usual != other)) * length}
                counts[thread] |= {usual._replace(flags=TOUCHES_MEMORY, wait=None): 0} if dice.random() < 0.1 else {}
        queued = {thread: dice.choice([0, 0, 0.5, 1]) for thread in counts}
        profile.add_slice(time, time + length, counts, queued=queued)
        time += length + dice.choice([0] * 9 + [3])
    return profile


def write_random_job(folder, seed):
    dice = random.Random(seed)
    count, seconds = dice.choice([1, 1, 1, 2, 4]), dice.choice([3, 20, 20, 60])
    signals = working(dice.choice([0, 0.3, 1, 4]), dice.choice([GIB, lambda time: GIB + time * GIB // 8]))
    signals["job_threads_runnable"] = dice.choice([0, 1, 40])
    allocation = {"affinity_cores": dice.choice([None, 1, 8, 8]), "cpu_quota_cores": dice.choice([None, None, 0.5])}
    end = dice.choice([{}, {}, None, {"exit_code": 139, "signal": 11}])
    ranks = [Rank(number, signals, end=end, allocation=allocation) for number in range(count)]
    use = dice.choice([None, None, None, 30, lambda time: 100 * (time > seconds / 2)])
    starts = [{"record": "start", "id": str(n), "monotonic": launches.START, "pid": 100 + n} for n in range(count)]
    return launches.write_node(
        folder,
        "node",
        ranks,
        launches.gpu(0, use) if use else {},
        seconds,
        records=dice.choice([starts, []]),
        is_closed=end is not None,
        profile=random_profile(dice, count, seconds),
    )
