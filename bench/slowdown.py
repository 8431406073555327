"""How much a job that keeps every core busy is slowed.

Two runs of one job differ by more than the effect. So one job runs, and its recorder is stopped and continued in turn.
That leaves out the first 10 s, which have ten samples a second, and adds one sample to each recorded window.
"""

import contextlib
import math
import mmap
import os
import random
import signal
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from measuring import JOBMETER, WATCHED_JOB, cpu_seconds, family, running, verdict

PAIRS = 30
WINDOW_SECONDS = 2
COUNTER_STRIDE = 16
# Student's t for 95% and 29 degrees of freedom. With more pairs it errs on the wide side.
T_VALUE = 2.045

Loss = tuple[float, float]


def window(counters: memoryview, job: list[int], length: float) -> tuple[float, float]:
    """Work a second, and the cores that the job got."""
    work, cpu, start = sum(counters[::COUNTER_STRIDE]), cpu_seconds(job), time.monotonic()
    time.sleep(length)
    seconds = time.monotonic() - start
    return (sum(counters[::COUNTER_STRIDE]) - work) / seconds, (cpu_seconds(job) - cpu) / seconds


def loss(pairs: list[dict[bool, tuple[float, float]]], column: int) -> Loss:
    percents = [100 * (1 - pair[True][column] / pair[False][column]) for pair in pairs]
    return statistics.mean(percents), T_VALUE * statistics.stdev(percents) / math.sqrt(len(percents))


@contextlib.contextmanager
def job_with_counters(command: list[str], processes: int):
    """The command takes a file as its last word, in which each process counts its work."""
    path = Path("counters")
    path.write_bytes(bytes(8 * COUNTER_STRIDE * processes))
    with running([*command, str(path)], processes) as (own, job), path.open("rb") as file:
        counters = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("Q")
        while not all(counters[::COUNTER_STRIDE]):
            time.sleep(1)
        yield own, job, counters


def paired_losses(
    title: str, counters: memoryview, job: list[int], watching: Callable, count: int, length: float
) -> tuple[Loss, Loss]:
    """The work and the CPU time that are lost in the context `watching(job, True)`, in percent and with margins."""
    print(f"Slowdown of {title} ({count} pairs of {length} s, 95%)")
    order = random.Random(1)
    pairs: list[dict[bool, tuple[float, float]]] = [{} for _ in range(count)]
    for pair in pairs:
        for is_watched in order.sample([True, False], 2):
            with watching(job, is_watched):
                pair[is_watched] = window(counters, job, length)
    work, cores = loss(pairs, 0), loss(pairs, 1)
    print(f"  work lost: {work[0]:.2f}% ± {work[1]:.2f}; CPU time lost: {cores[0]:.3f}% ± {cores[1]:.3f}")
    return work, cores


def measure(megabytes: int, processes: int) -> bool:
    command = [JOBMETER, "run", "--profile", "off", "--", WATCHED_JOB, "busy", str(processes), str(megabytes)]
    with job_with_counters(command, processes) as (own, job, counters):
        recorder = next(pid for pid, name in family(own[0]).items() if name == "jobmeter-rec")

        def recording(_: list[int], records: bool) -> contextlib.nullcontext:
            os.kill(recorder, signal.SIGCONT if records else signal.SIGSTOP)
            return contextlib.nullcontext()

        time.sleep(10)
        title = f"{processes} busy processes with {megabytes} MB"
        (work, work_margin), (cores, margin) = paired_losses(title, counters, job, recording, PAIRS, WINDOW_SECONDS)
    # The work done also varies with the machine's neighbours, so it can only refute the target.
    return verdict("CPU time lost, at most", cores + margin, 0.2, "%") and work - work_margin <= 0.2


def bench_slowdown() -> list[bool]:
    cores = len(os.sched_getaffinity(0))
    return [measure(cores, cores), measure(8000, max(cores, 4))]
