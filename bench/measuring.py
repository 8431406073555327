"""What the benchmarks share."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
JOBMETER = str(BUILD / "jobmeter")
WATCHED_JOB = str(BUILD / "tests" / "watched_job")
PEERS = Path(sys.executable).parent
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def family(root: int) -> dict[int, str]:
    """A process and its descendants, with their names."""
    parents, names = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            head, _, rest = path.read_text(errors="replace").rpartition(")")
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
def running(command: list[str], job_processes: int = 0, **options):
    """Gives the pids of the monitor and those of the job, once the job is whole."""
    process = subprocess.Popen(command, **QUIET, **options)
    try:
        while list(family(process.pid).values()).count("watched_job") < job_processes:
            if process.poll() is not None:
                sys.exit(f"{command[0]} ended with status {process.returncode}")
            time.sleep(0.1)
        time.sleep(1.5)
        members = family(process.pid)
        job = [pid for pid, name in members.items() if name == "watched_job"]
        yield [pid for pid in members if pid not in job], job
    finally:
        for pid in family(process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()


def wall_seconds(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0)
    return math.inf if status else time.perf_counter() - start


def verdict(name: str, value: float, target: float, unit: str) -> bool:
    print(f"  {name}: {value:.2f}{unit}, target at most {target}{unit}: {'met' if value <= target else 'MISSED'}")
    return value <= target


def run_parts(parts: dict[str, Callable[[], list[bool]]]) -> None:
    """Runs the parts that the arguments name, or all, in a folder of their own. Exits with 1 if a target is missed."""
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(f"The parts are: {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TMPDIR"] = folder
        sys.exit(0 if all([met for name in sys.argv[1:] or parts for met in parts[name]()]) else 1)
