"""The CPU time of a sample, beside the bare-read baseline and other tools. All of them watch at the same time."""

import contextlib
import statistics
import sys
import time

from measuring import BUILD, JOBMETER, PEERS, WATCHED_JOB, cpu_seconds, pss_bytes, running, verdict

WINDOWS = 3
WINDOW_SECONDS = 4
# Name, the job's arguments, its processes, and the most that a sample may cost over the baseline.
CASES = [
    ("16 idle processes", "processes 16 0", 16, 1.0),
    ("256 idle processes", "processes 256 0", 256, 0.4),
    ("16 processes that wake every 50 ms", "processes 16 50", 16, 1.5),
    ("256 processes that wake every 50 ms", "processes 256 50", 256, 1.5),
    ("256 threads that wake every 50 ms", "threads 256 50", 1, None),
    ("200 forks a second", "forks 200", 1, None),
]
CODECARBON = """
import time, codecarbon
codecarbon.OfflineEmissionsTracker(country_iso_code="DEU", measure_power_secs=0.1, tracking_mode="process").start()
print(flush=True)
import subprocess, sys
subprocess.run(sys.argv[1:])
"""
# CodeCarbon asks outside hosts which cloud it is in.
OFFLINE = ["unshare", "--map-root-user", "--net"]


def start_watchers(stack: contextlib.ExitStack, job: list[str], processes: int, with_peers: bool):
    def wrap(*words: str):
        return stack.enter_context(running([*words, *job], processes))

    def beside(*words: str):
        return stack.enter_context(running(list(words)))[0]

    own, pids = wrap(JOBMETER, "run", "--profile", "off", "--interval", "0.1", "--")
    watchers = {"bare reads": beside(str(BUILD / "tests" / "bare_reads"), "bare.out", *map(str, pids)), "jobmeter": own}
    if with_peers:
        watchers["perun"] = wrap(str(PEERS / "perun"), "monitor", "--sampling_period", "0.1", "--binary")[0]
        watchers["CodeCarbon"] = wrap(*OFFLINE, sys.executable, "-c", CODECARBON)[0]
        psrecord = [str(PEERS / "psrecord"), str(pids[0]), "--interval", "0.1", "--include-children", "--log", "ps"]
        watchers["psrecord"] = beside(*psrecord)
        watchers["pidstat"] = beside("pidstat", "-urd", "-p", ",".join(map(str, pids)), "1")
    return watchers


def window(watchers: dict[str, list[int]]) -> dict[str, float]:
    """CPU seconds a sample. pidstat cannot take more than one a second."""
    before, start = {tool: cpu_seconds(pids) for tool, pids in watchers.items()}, time.monotonic()
    time.sleep(WINDOW_SECONDS)
    samples = {tool: (time.monotonic() - start) * (1 if tool == "pidstat" else 10) for tool in watchers}
    return {tool: (cpu_seconds(pids) - before[tool]) / samples[tool] for tool, pids in watchers.items()}


def measure(name: str, arguments: str, processes: int, target: float | None, with_peers: bool) -> list[bool]:
    print(f"CPU a sample at 10 Hz, {name} (median of {WINDOWS} windows of {WINDOW_SECONDS} s)")
    with contextlib.ExitStack() as stack:
        watchers = start_watchers(stack, [WATCHED_JOB, *arguments.split()], processes, with_peers)
        windows = [window(watchers) for _ in range(WINDOWS)]
        memory = {tool: pss_bytes(pids) / 1e6 for tool, pids in watchers.items()}
    cost = {tool: statistics.median(one[tool] for one in windows) for tool in watchers}
    for tool, seconds in cost.items():
        print(f"  {tool:<11}{seconds * 1e3:7.2f} ms {seconds / cost['bare reads']:7.2f}x {memory[tool]:7.1f} MB")
    met = [verdict("over the baseline", cost["jobmeter"] / cost["bare reads"], target, "x")] if target else []
    if with_peers:
        cheapest = min(seconds for tool, seconds in cost.items() if tool not in ("bare reads", "jobmeter"))
        met.append(verdict("over the cheapest other tool", cost["jobmeter"] / cheapest, 1, "x"))
        met.append(verdict("memory (PSS)", memory["jobmeter"], 4, " MB"))
    return met


def bench_samples() -> list[bool]:
    met = [one for case in CASES for one in measure(*case, with_peers="idle" in case[0])]
    with running([WATCHED_JOB, "processes", "2000", "0"], 2000):
        return met + measure("16 idle processes among 2,000 others", *CASES[0][1:], with_peers=False)
