"""What the profile costs, beside py-spy and Austin."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from measuring import JOBMETER, PEERS, QUIET, WATCHED_JOB, cpu_seconds, family, pss_bytes, run_parts, running, verdict
from slowdown import job_with_counters, paired_losses

PYTHON_JOB = ["/usr/bin/python3", str(Path(__file__).with_name("watched_python.py"))]
PING_PONG = ["taskset", "--cpu-list", "0", WATCHED_JOB, "ping-pong", "2"]
PROFILER = "jobmeter-prof"
# jobmeter ticks this often in a job's first half minute.
RATE = 32
WINDOWS = 3
WINDOW_SECONDS = 5
DAY_SECONDS = 86400


def named(root: int, *prefixes: str) -> list[int]:
    return [pid for pid, name in family(root).items() if name.startswith(prefixes)]


def summary_of(name: str) -> dict:
    return json.loads(subprocess.check_output([JOBMETER, "report", "--format=json", name]))


def ticks_a_second(name: str, threads: int) -> float:
    summary = summary_of(name)
    return summary["profile"]["samples"] / threads / summary["run"]["wall_seconds"]


def cores_used(watchers: dict[str, list[int]], seconds: float) -> dict[str, float]:
    before, start = {tool: cpu_seconds(pids) for tool, pids in watchers.items()}, time.monotonic()
    time.sleep(seconds)
    return {tool: (cpu_seconds(pids) - before[tool]) / (time.monotonic() - start) for tool, pids in watchers.items()}


def compare_samples(threads: int) -> list[bool]:
    print(f"CPU a sample at {RATE} Hz, {threads} Python threads (median of {WINDOWS} windows of {WINDOW_SECONDS} s)")
    name, seconds = f"threads-{threads}", WINDOWS * WINDOW_SECONDS + 8
    command = [JOBMETER, "run", "--name", name, "--timeout", str(seconds), *PYTHON_JOB, str(threads)]
    with contextlib.ExitStack() as stack:
        own, (job,) = stack.enter_context(running(command, 1))
        peers = {
            "py-spy": [PEERS / "py-spy", "record", "--nonblocking", "-f", "raw", "-o", "spy", "-r", RATE, "-p", job],
            "Austin": [PEERS / "austin", "--binary", "-o", "austin", "-i", 1_000_000 // RATE, "-p", job],
        }
        watchers = {tool: stack.enter_context(running([*map(str, words)]))[0] for tool, words in peers.items()}
        watchers["jobmeter"] = named(own[0], PROFILER)
        windows = [cores_used(watchers, WINDOW_SECONDS) for _ in range(WINDOWS)]
        memory = {tool: pss_bytes(pids) / 1e6 for tool, pids in watchers.items()}
        while family(own[0]):
            time.sleep(0.2)
    # The others are credited with every sample that they were asked for.
    rates = dict.fromkeys(peers, RATE) | {"jobmeter": ticks_a_second(name, threads)}
    cost = {tool: statistics.median(one[tool] for one in windows) / rates[tool] for tool in watchers}
    for tool, seconds in cost.items():
        print(f"  {tool:<9}{seconds * 1e6:8.0f} µs {seconds / cost['jobmeter']:7.1f}x {memory[tool]:6.1f} MB")
    met = [verdict("over py-spy", cost["jobmeter"] / cost["py-spy"], 0.2, "x")]
    return met + [verdict("over Austin", cost["jobmeter"] / cost["Austin"], 0.5, "x") for _ in range(threads > 1)]


def bench_sample() -> list[bool]:
    return compare_samples(1) + compare_samples(33)


def bench_whole() -> list[bool]:
    print("All of jobmeter's processes from their start, for one busy Python thread, in percent of a core")
    start, used = time.monotonic(), {}
    with running([JOBMETER, "run", *PYTHON_JOB, "1"], 1) as (own, _):
        for age in 30, 60, 120, 180:
            time.sleep(start + age - time.monotonic())
            used[age] = cpu_seconds(own)
    met = [verdict(f"the first {age} s", 100 * used[age] / age, 0.3, "%") for age in (30, 60)]
    return [*met, verdict("the third minute", 100 * (used[180] - used[120]) / 60, 0.3, "%")]


def bench_node() -> list[bool]:
    print("The profiler's CPU time in a job's first minute, in percent of a core")
    Path("counters").write_bytes(bytes(1 << 16))
    cases = {
        "257 Python threads, one busy": ([*PYTHON_JOB, "257"], 1),
        "5,000 idle threads": ([WATCHED_JOB, "threads", "5000", "0"], 1),
        "1,000 threads that wake every 50 ms": ([WATCHED_JOB, "threads", "1000", "50"], 1),
        "256 processes that wake every 50 ms": ([WATCHED_JOB, "processes", "256", "50"], 256),
        "64 busy processes": ([WATCHED_JOB, "busy", "64", "64", "counters"], 64),
        "200 forks a second": ([WATCHED_JOB, "forks", "200"], 1),
    }
    met = []
    for title, (job, processes) in cases.items():
        start = time.monotonic()
        with running([JOBMETER, "run", *job], processes) as (own, _):
            time.sleep(start + 60 - time.monotonic())
            profiler = named(own[0], PROFILER)
            percent, megabytes = 100 * cpu_seconds(profiler) / 60, pss_bytes(profiler) / 1e6
        met.append(verdict(f"{title}, in {megabytes:.1f} MB", percent, 1, "%"))
    return met


@contextlib.contextmanager
def attached(job: list[int], is_attached: bool):
    """Attaching anew for each window leaves no perf event on the job in between, and has the highest rate."""
    words = [JOBMETER, "attach", "--interval", "1", str(job[0])] if is_attached else ["true"]
    process = subprocess.Popen(words, **QUIET)
    time.sleep(0.3)
    yield
    process.terminate()
    process.wait()


def judge_losses(title: str, counters: memoryview, job: list[int], watching: Callable, *pairs: float) -> list[bool]:
    (work, work_margin), (cpu, cpu_margin) = paired_losses(title, counters, job, watching, *pairs)
    return [
        verdict("CPU time lost, at most", cpu + cpu_margin, 0.5, "%"),
        verdict("work lost, at least", work - work_margin, 0.5, "%"),
    ]


def bench_slowdown() -> list[bool]:
    cores = len(os.sched_getaffinity(0))
    cases = {
        "one busy Python thread": ([*PYTHON_JOB, "1"], 1),
        "a busy process on each core": ([WATCHED_JOB, "busy", str(cores), str(cores)], cores),
        "a pipe ping-pong, in a recording's first second": (PING_PONG, 2),
    }
    met = []
    for title, (command, processes) in cases.items():
        with job_with_counters(command, processes) as (_, job, counters):
            met += judge_losses(title, counters, job, attached, 80, 0.5)
    return met


def bench_ping_pong() -> list[bool]:
    """Stopping the profiler would leave its perf events on the job, so the result counts only if it has none."""
    with job_with_counters([JOBMETER, "run", *PING_PONG], 2) as (own, job, counters):
        (profiler,) = named(own[0], PROFILER)

        def profiling(_: list[int], samples: bool) -> contextlib.nullcontext:
            os.kill(profiler, signal.SIGCONT if samples else signal.SIGSTOP)
            return contextlib.nullcontext()

        time.sleep(2)
        met = judge_losses("a pipe ping-pong, later on", counters, job, profiling, 100, 0.125)
        return [*met, verdict("perf events", Path(f"/proc/{profiler}/maps").read_text().count("[perf_event]"), 0, "")]


def bench_day() -> list[bool]:
    python = os.environ.get("TORCH_PYTHON")
    if not python:
        return []
    # In an empty folder, the results would appear only at the job's end.
    Path("checkpoint.pt").touch()
    print("PyTorch with four loader processes, for 5 minutes")
    start, sizes, memory = time.monotonic(), {}, {}
    with running([JOBMETER, "run", "--name", "day", python, str(Path(__file__).with_name("training_job.py"))]) as (
        own,
        _,
    ):
        for age in 60, 150, 300:
            time.sleep(start + age - time.monotonic())
            (recording,) = Path("jobmeter-results", "day").glob("*/*.jmr")
            sizes[age], memory[age] = profile_bytes(recording), pss_bytes(named(own[0], PROFILER)) / 1e6
            print(f"  after {age} s: {sizes[age] / 1e3:.0f} kB of profile, and {memory[age]:.1f} MB of memory")
    # The dictionary starts afresh each hour.
    growth = (sizes[300] - sizes[150]) / 150
    day = 24 * (sizes[300] - 300 * growth) + DAY_SECONDS * growth
    return [verdict("a day at that growth", day / 1e6, 20, " MB"), verdict("memory", max(memory.values()), 10, " MB")]


def profile_bytes(recording: Path) -> int:
    data, place, total = recording.read_bytes(), 0, 0
    while place + 20 <= len(data):
        size = 20 + int.from_bytes(data[place + 12 : place + 16], "little")
        total += size if data[place + 4] > 3 else 0
        place += size
    return total


PARTS = {
    "sample": bench_sample,
    "whole": bench_whole,
    "node": bench_node,
    "slowdown": bench_slowdown,
    "ping-pong": bench_ping_pong,
    "day": bench_day,
}

if __name__ == "__main__":
    run_parts(PARTS)
