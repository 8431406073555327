"""What recording costs."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from endurance import bench_gpus, bench_million, bench_rate
from measuring import BUILD, JOBMETER, PEERS, QUIET, run_parts, verdict, wall_seconds
from samples import bench_samples
from slowdown import bench_slowdown

START_UP_RUNS = 300


def bench_start_up() -> list[bool]:
    print(f"Wall time around `true` (median of {START_UP_RUNS} runs in turn; 3 for the Python tools)")
    times: dict[str, list[float]] = {"GNU time": [], "jobmeter": []}
    for number in range(START_UP_RUNS):
        times["GNU time"].append(wall_seconds(["/usr/bin/time", "true"]))
        # Hundreds of runs in one second would each search for a free suffix.
        times["jobmeter"].append(wall_seconds([JOBMETER, "run", "--run-id", str(number), "true"]))
    perun = [str(PEERS / "perun"), "monitor", "--binary", "--data_out"]
    times["perun"] = [wall_seconds([*perun, f"perun-{number}", "/bin/true"]) for number in range(3)]
    times["psrecord"] = [wall_seconds([str(PEERS / "psrecord"), "true", "--log", "ps"]) for _ in range(3)]
    median = {tool: statistics.median(values) for tool, values in times.items()}
    for tool, seconds in median.items():
        figures = f"{seconds * 1e3:8.2f} ms {seconds / median['GNU time']:8.2f}x"
        print(f"  {tool:<11}{figures if math.isfinite(seconds) else ' ends with an error'}")
    return [verdict("over GNU time", median["jobmeter"] / median["GNU time"], 3, "x")]


def bench_size() -> list[bool]:
    print("Bytes a sample, for a minute of the example job")
    job = ["sh", "-c", f"while :; do {BUILD.parent}/examples/sort-and-compress.sh; done"]
    process = subprocess.Popen(
        [JOBMETER, "run", "--profile", "off", "--name", "size", "--timeout", "60", "--", *job], **QUIET
    )
    time.sleep(15.5)
    (recording,) = Path("jobmeter-results", "size").glob("*/*.jmr")
    early = recording.stat().st_size
    time.sleep(40)
    growth = (recording.stat().st_size - early) / 40
    process.wait()
    samples = json.loads(recording.with_name("summary.json").read_text())["run"]["samples"]
    whole = recording.stat().st_size / samples
    return [verdict("the whole file", whole, 150, " B"), verdict("each further one, a second apart", growth, 150, " B")]


def bench_marks() -> list[bool]:
    print("CPU time of a call of libjobmeter (begin, count and end in turn; best of 3)")

    def nanoseconds(*command: str) -> float:
        return min(float(subprocess.check_output(command)) for _ in range(3))

    program = str(BUILD / "tests" / "mark_cost")
    print(f"  outside a run: {nanoseconds(program, '1'):.0f} ns")
    cases = {"one thread": "1", "two threads in one region": "2"}
    return [
        verdict(name, nanoseconds(JOBMETER, "run", "--quiet", program, count), 200, " ns")
        for name, count in cases.items()
    ]


def bench_python() -> list[bool]:
    print(f"CPU time of a call of the Python package, in a run (Python {sys.version.split()[0]}; best of 5)")
    command = [JOBMETER, "run", "--quiet", sys.executable, str(Path(__file__).with_name("python_cost.py"))]
    costs = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(BUILD.parent / "python")}))
    return [verdict(name, seconds * 1e6, 3, " µs") for name, seconds in costs.items()]


PARTS = {
    "samples": bench_samples,
    "start-up": bench_start_up,
    "slowdown": bench_slowdown,
    "rate": bench_rate,
    "gpus": bench_gpus,
    "million": bench_million,
    "size": bench_size,
    "marks": bench_marks,
    "python": bench_python,
}

if __name__ == "__main__":
    run_parts(PARTS)
