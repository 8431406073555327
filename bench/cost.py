"""What recording costs, beside the bare-read baseline, GNU time, perun and psrecord."""

import contextlib
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
JOBMETER = str(BUILD / "jobmeter")
KNOWN_USE = str(BUILD / "tests" / "known_use")
PEERS = Path(sys.executable).parent
ROUNDS = 3
WINDOW_SECONDS = 4
START_UP_RUNS = 300
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def family(root: int) -> dict[int, str]:
    """A process and its descendants, with their names."""
    parents, names = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, rest = path.read_text().rpartition(")")
            pid = int(path.parent.name)
            if rest.split()[0] != "Z":
                parents[pid], names[pid] = int(rest.split()[1]), head.partition("(")[2]
    members = [root]
    for member in members:
        members += [pid for pid, parent in parents.items() if parent == member]
    return {pid: names[pid] for pid in members if pid in names}


def cpu_seconds(pids: list[int]) -> float:
    # The kernel's encoding of a process's CPU clock.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def pss_bytes(pids: list[int]) -> int:
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


@contextlib.contextmanager
def running(command: list[str], job_processes: int = 0):
    """Gives the pids of the monitor and those of the job, once the job is whole."""
    process = subprocess.Popen(command, **QUIET)
    try:
        while list(family(process.pid).values()).count("known_use") < job_processes:
            if process.poll() is not None:
                sys.exit(f"{command[0]} ended with status {process.returncode}")
            time.sleep(0.1)
        time.sleep(1.5)
        members = family(process.pid)
        job = [pid for pid, name in members.items() if name == "known_use"]
        yield [pid for pid in members if pid not in job], job
    finally:
        for pid in family(process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def watch(pids: list[int]) -> tuple[float, int]:
    """CPU seconds for each tenth of a second, and memory."""
    before, start = cpu_seconds(pids), time.monotonic()
    time.sleep(WINDOW_SECONDS)
    return (cpu_seconds(pids) - before) / (time.monotonic() - start) / 10, pss_bytes(pids)


def sample_cost(tool: str, processes: int) -> tuple[float, int]:
    job = [KNOWN_USE, "idle", str(processes), "600"]
    wrappers = {
        "jobmeter": [JOBMETER, "run", "--interval", "0.1", "--"],
        "perun": [str(PEERS / "perun"), "monitor", "--sampling_period", "0.1", "--binary"],
    }
    with running(wrappers.get(tool, []) + job, processes) as (monitor, pids):
        if tool in wrappers:
            return watch(monitor)
        command = {
            "bare reads": [str(BUILD / "tests" / "bare_reads"), "bare.out", *map(str, pids)],
            "psrecord": [
                str(PEERS / "psrecord"),
                str(pids[0]),
                "--interval",
                "0.1",
                "--include-children",
                "--log",
                "ps",
            ],
        }[tool]
        with running(command) as (watcher, _):
            return watch(watcher)


def verdict(name: str, value: float, target: float, unit: str) -> bool:
    print(f"  {name}: {value:.2f}{unit}, target at most {target}{unit}: {'met' if value <= target else 'MISSED'}")
    return value <= target


def bench_samples() -> list[bool]:
    tools = ["bare reads", "jobmeter", "perun", "psrecord"]
    met = []
    for processes in 16, 256:
        print(f"CPU a sample at 10 Hz, {processes} idle processes (median of {ROUNDS} windows of {WINDOW_SECONDS} s)")
        rounds = [{tool: sample_cost(tool, processes) for tool in tools} for _ in range(ROUNDS)]
        cost = {tool: statistics.median(one[tool][0] for one in rounds) for tool in tools}
        memory = {tool: max(one[tool][1] for one in rounds) / 1e6 for tool in tools}
        for tool in tools:
            print(
                f"  {tool:<11}{cost[tool] * 1e3:7.2f} ms {cost[tool] / cost['bare reads']:7.2f}x {memory[tool]:7.1f} MB"
            )
        met.append(verdict("over the baseline", cost["jobmeter"] / cost["bare reads"], 1.5, "x"))
        met.append(verdict("memory (PSS)", memory["jobmeter"], 4, " MB"))
    return met


def wall_seconds(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    return math.inf if status else time.perf_counter() - start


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
    return [verdict("over GNU time", median["jobmeter"] / median["GNU time"], 5, "x")]


def bench_growth() -> list[bool]:
    print("Memory over time, at 100 Hz, for a job that starts 20 processes a second")
    job = ["sh", "-c", "while :; do sleep 0.05; done"]
    with running([JOBMETER, "run", "--interval", "0.01", "--", *job]) as (members, _):
        ours = [pid for pid, name in family(members[0]).items() if name.startswith(("jobmeter", "jm-"))]
        sizes = []
        for pause in 33, 40:
            time.sleep(pause)
            sizes.append(pss_bytes(ours) / 1e6)
    print(f"  {sizes[0]:.2f} MB after 3,500 samples, {sizes[1]:.2f} MB after 7,500")
    return [verdict("growth", sizes[1] - sizes[0], 0.05, " MB")]


def bench_size() -> list[bool]:
    print("Bytes a sample, for a minute of the example job")
    job = ["sh", "-c", f"while :; do {BUILD.parent}/examples/sort-and-compress.sh; done"]
    process = subprocess.Popen([JOBMETER, "run", "--name", "size", "--timeout", "60", "--", *job], **QUIET)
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


def main() -> int:
    parts = {
        "samples": bench_samples,
        "start-up": bench_start_up,
        "growth": bench_growth,
        "size": bench_size,
        "marks": bench_marks,
        "python": bench_python,
    }
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(f"The parts are: {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TMPDIR"] = folder
        return 0 if all([met for name in sys.argv[1:] or parts for met in parts[name]()]) else 1


if __name__ == "__main__":
    sys.exit(main())
