"""How often `compare --fail-above` is wrong beside a bursty, drifting load.

Each trial records a baseline, the same job again, and the job with 20% more to do, in random order. So no two
comparisons of a series share a run.
"""

import argparse
import collections
import contextlib
import json
import math
import multiprocessing
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import BUILD, JOBMETER, QUIET

# These three are what docs/checks.md recommends.
ROUNDS, WARMUP_ROUNDS, LIMIT_PERCENT = 10, 1, 10
SLOWDOWN = 1.2
MOST_FALSE_ALARMS, LEAST_CAUGHT = 2 / 40, 36 / 40
KINDS = ["one-thread", "all-cores", "sleeping", "crowd", "stages", "short-processes", "barriers"]
SERIES = {"same": "Identical code", "slower": "20% slower"}
BURST_SECONDS = 0.4
DRIFT_SECONDS = 7, 23, 61

Job = tuple[str, list[str], list[str]]


def make_load(seed: int, worker: int, start: float) -> None:
    """Works in bursts. The chance of one drifts between 0 and 1, and is the same for all workers."""
    phases = {period: random.Random(f"{seed} {period}").uniform(0, math.tau) for period in DRIFT_SECONDS}
    chance, memory, parent = random.Random(f"{seed} worker {worker}"), bytearray(4 << 20), os.getppid()
    seconds = 0.0
    while os.getppid() == parent:
        drift = sum(math.sin(math.tau * seconds / period + phase) for period, phase in phases.items())
        is_busy = chance.random() < 0.45 + drift / 4
        seconds += chance.expovariate(1 / BURST_SECONDS)
        while is_busy and time.monotonic() < start + seconds:
            bytes(memory)
        time.sleep(max(start + seconds - time.monotonic(), 0))


@contextlib.contextmanager
def load(seed: int, count: int) -> Iterator[None]:
    start = time.monotonic()
    workers = [multiprocessing.Process(target=make_load, args=(seed, i, start), daemon=True) for i in range(count)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def built_in_jobs(kinds: list[str], scale: float) -> list[Job]:
    program, source = str(BUILD / "gate_kinds"), Path(__file__).parent / "gate_jobs" / "kinds.c"
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-fopenmp", "-o", program, source], check=True)
    return [(kind, [program, kind, str(scale)], [program, kind, str(scale * SLOWDOWN)]) for kind in kinds]


def record(folder: Path, jobs: list[Job], options: argparse.Namespace) -> None:
    order = random.Random(options.seed)
    flags = ["--rounds", str(options.rounds), "--warmup-rounds", str(WARMUP_ROUNDS)]
    with load(options.seed, options.load):
        for trial in range(options.trials):
            name, usual, slower = jobs[trial % len(jobs)]
            for side, command in order.sample([("baseline", usual), ("same", usual), ("slower", slower)], 3):
                place = ["--output-dir", str(folder / f"{trial:03}.{name}"), "--name", side]
                if subprocess.run([JOBMETER, "run", *place, *flags, "--", *command], **QUIET).returncode:
                    sys.exit(f"This failed: {shlex.join(command)}")
            print(f"\rRecorded {trial + 1} of {options.trials} trials", end="", file=sys.stderr)
    print(file=sys.stderr)


def outcomes(trial: Path, side: str, limit: float) -> list[str]:
    """What the check gave, and whether the plain means rose by more than the limit."""
    check = ["--fail-above", f"wall_seconds={limit}%", "--format", "json"]
    done = subprocess.run([JOBMETER, "compare", trial / "baseline", trial / side, *check], capture_output=True)
    if not done.stdout:
        sys.exit(done.stderr.decode())
    comparison = json.loads(done.stdout)
    verdict = comparison["checks"][0]["verdict"]
    is_over = (comparison["figures"]["wall_seconds"]["change_percent"] or 0) > limit
    # A check that cannot be made turns a build red, but has caught nothing.
    return ["failed" if done.returncode and side == "same" else verdict, "trials", *["means"] * is_over]


def judge(folder: Path, limit: float) -> bool:
    shares = {}
    for side, title in SERIES.items():
        rows: dict[str, collections.Counter] = collections.defaultdict(collections.Counter)
        for trial in sorted(folder.glob("[0-9]*.*")):
            rows[trial.suffix[1:]].update(outcomes(trial, side, limit))
        if not rows:
            sys.exit(f"{folder} holds no trials")
        rows["all"] = total = sum(rows.values(), collections.Counter())
        print(f"{title:<20}failed  undecided  passed  the plain means would fail")
        for name, row in rows.items():
            print(f"  {name:<18}{row['failed']:>6}{row['undecided']:>11}{row['passed']:>8}", end="")
            print(f"  {row['means']} of {row['trials']}")
        shares[side] = total["failed"] / total["trials"]
    is_met = shares["same"] <= MOST_FALSE_ALARMS and shares["slower"] >= LEAST_CAUGHT
    print(f"Target: at most 2 of 40 fail, and at least 36 of 40 are caught: {'met' if is_met else 'MISSED'}")
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench gate", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"of {', '.join(KINDS)}; by default all, in turn")
    parser.add_argument(
        "--job",
        nargs=2,
        action="append",
        default=[],
        metavar=("COMMAND", "SLOWER"),
        help="score this job and its 20%% slower version instead; may be repeated",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the load, and of the order of the runs")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--limit", type=float, default=LIMIT_PERCENT, help="in percent")
    parser.add_argument("--scale", type=float, default=1, help="makes the built-in jobs longer")
    parser.add_argument("--load", type=int, default=len(os.sched_getaffinity(0)) + 1, help="the load's processes")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the recordings in this new folder")
    parser.add_argument("--judge", type=Path, metavar="FOLDER", help="record nothing, and judge these recordings")
    options = parser.parse_args()
    if set(options.kinds) - set(KINDS):
        parser.error(f"the kinds are: {', '.join(KINDS)}")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists; --judge reads it")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.judge or options.keep or Path(temporary)).resolve()
        if not options.judge:
            given = [(f"job-{i}", shlex.split(a), shlex.split(b)) for i, (a, b) in enumerate(options.job, 1)]
            kinds = options.kinds or ([] if given else KINDS)
            record(folder, given + (built_in_jobs(kinds, options.scale) if kinds else []), options)
        sys.exit(0 if judge(folder, options.limit) else 1)


if __name__ == "__main__":
    main()
