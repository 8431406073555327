"""Whether the profile is right: against jobs that time themselves, and against py-spy and perf on real programs.

It sees jobmeter only through its reports. TRUTH_RUNS and TRUTH_SECONDS shorten it, for a trial that proves nothing.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import BUILD, JOBMETER, PEERS, run_parts, verdict

JOBS = Path(__file__).resolve().parent / "truth_jobs"
RUNS = int(os.environ.get("TRUTH_RUNS", 10))
SHARES_SECONDS = os.environ.get("TRUTH_SECONDS", "30")
PROGRAM_SECONDS = os.environ.get("TRUTH_SECONDS", "20")
POINTS_OF_A_RUN = 5
POINTS_OF_THE_MEAN = 2
POINTS_OF_A_TIE = 2
TOP = 5

FRAME = re.compile(r"(?P<function>.*) \((?P<place>[^()]*?)(:\d+)?\)")
WAIT = re.compile(
    r"\[(waiting .*|(gil|lock|sleep|pipe|network|storage|child|gpu|spin|terminal|other)\b[^.]*?(: .*)?)\]", re.I
)
PYTHON_FILE = re.compile(r".*\.py|<frozen .*>|<string>")
MPI_LIBRARY = re.compile(r"\[?(libmpi|libopen-pal|libopen-rte|libpmix|libmca_|mca_)")

Shares = dict[str, float]
# Gives the name under which a stack's time counts, or None to leave it out.
Naming = Callable[[list[str]], str | None]


def output(command: list[str | Path], folder: str) -> str:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def recorded(job: list[str | Path]) -> list[str | Path]:
    return [JOBMETER, "run", "--quiet", "--", *job]


def profile_in(folder: str) -> dict:
    return json.loads(output([JOBMETER, "report", "--format", "json"], folder))["profile"] or sys.exit("No profile")


def true_and_found(job: list[str | Path]) -> tuple[Shares, Shares]:
    """One run's shares in percent of the job's loop. A function that the profile lacks has none."""
    folder = tempfile.mkdtemp()
    true = json.loads(output(recorded([*job, SHARES_SECONDS]), folder))
    loop = true.pop("loop")
    found: Shares = dict.fromkeys(true, 0.0)
    for row in profile_in(folder)["functions"]:
        if row["function"] in found:
            found[row["function"]] += 100 * (row["running_seconds"] + row["waiting_seconds"]) / loop
    return {name: 100 * seconds / loop for name, seconds in true.items()}, found


def score(title: str, runs: list[tuple[Shares, Shares]]) -> list[bool]:
    errors = {name: [found[name] - true[name] for true, found in runs] for name in runs[0][0]}
    print(f"{title}\n  {'function':16}{'true %':>8}{'mean error':>12}{'worst error':>13}")
    for name, points in errors.items():
        share = statistics.mean(true[name] for true, _ in runs)
        print(f"  {name:16}{share:8.1f}{statistics.mean(points):+12.1f}{max(points, key=abs):+13.1f}")
    worst = [max(map(abs, of_run)) for of_run in zip(*errors.values(), strict=True)]
    print(f"  runs within {POINTS_OF_A_RUN} points: {sum(error <= POINTS_OF_A_RUN for error in worst)} of {len(runs)}")
    worst_mean = max(abs(statistics.mean(points)) for points in errors.values())
    return [
        verdict("worst single error", max(worst), POINTS_OF_A_RUN, " points"),
        verdict("worst error of the mean", worst_mean, POINTS_OF_THE_MEAN, " points"),
    ]


def shares() -> list[bool]:
    def in_python(name: str) -> list[str | Path]:
        return [sys.executable, JOBS / "known_shares.py", name, BUILD / "tests" / "libknown_shares_library.so"]

    jobs = {
        "Python": in_python("python"),
        "C at -O2": [BUILD / "tests" / "known_shares"],
        "Python calling C": in_python("mix"),
        "Python and C, locked to a period of 1/32 s": in_python("locked-1/32"),
        "Python and C, locked to a period of 0.1 s": in_python("locked-0.1"),
    }
    cores = len(os.sched_getaffinity(0))
    print(f"Known shares: {RUNS} runs of {SHARES_SECONDS} s each, {cores} at once")
    pool = ThreadPoolExecutor(cores)
    try:
        runs = {title: [pool.submit(true_and_found, job) for _ in range(RUNS)] for title, job in jobs.items()}
        return [met for title in jobs for met in score(title, [run.result() for run in runs[title]])]
    finally:
        pool.shutdown(cancel_futures=True)


def stacks(folded: str) -> Iterator[tuple[list[str], float]]:
    for line in folded.splitlines():
        frames, _, weight = line.rpartition(" ")
        yield frames.split(";"), float(weight)


def innermost_python(frames: list[str]) -> str | None:
    """py-spy knows no classes, so a file's methods of one name count as one."""
    for frame in map(FRAME.fullmatch, reversed(frames)):
        if frame and PYTHON_FILE.fullmatch(frame["place"]):
            return f"{frame['function'].rpartition('.')[2]} ({'/'.join(frame['place'].split('/')[-2:])})"
    return None


def innermost_native(frames: list[str]) -> str | None:
    """Leaves out MPI's own libraries: they spin, which is running to perf and waiting to jobmeter."""
    frame = FRAME.fullmatch(frames[-1])
    function, place = (frame["function"], frame["place"]) if frame else (frames[-1], frames[-1])
    # glibc has both names at one address.
    function = function.replace("__memmove_", "__memcpy_")
    # Without the arguments, and without the suffix of a compiler's copy, such as .isra.0.
    return (
        None
        if MPI_LIBRARY.match(place)
        else re.sub(r"(?<=\w)\(.*|(\.(isra|part|constprop|cold|lto_priv)[.\d]*)+$", "", function)
    )


def self_shares(weighted: list[tuple[list[str], float]], naming: Naming) -> Shares:
    """In percent, the largest first."""
    weights: Counter[str] = Counter()
    for frames, weight in weighted:
        if name := naming(frames):
            weights[name] += weight
    total = weights.total()
    return {name: 100 * weight / total for name, weight in weights.most_common()}


def under_py_spy(command: list[str | Path], folder: str) -> list[tuple[list[str], float]]:
    options = ["--subprocesses", "--rate", "250", "--full-filenames", "--format", "raw", "--output", "py-spy.txt"]
    output([PEERS / "py-spy", "record", *options, "--", *command], folder)
    return list(stacks(Path(folder, "py-spy.txt").read_text()))


def under_perf(command: list[str | Path], folder: str) -> list[tuple[list[str], float]]:
    options = ["--event", "cpu-clock:u", "--freq", "997", "--no-buildid-cache", "--output", "perf.data"]
    output(["perf", "record", *options, "--", *command], folder)
    samples = output(["perf", "script", "--input", "perf.data", "--fields", "comm,ip,sym,dso"], folder)
    found = []
    for program, function, path in re.findall(r"^ *(.+?) +[0-9a-f]+ (.*) \((.*)\)$", samples, re.M):
        library = Path(path).name
        if not program.startswith("jobmeter"):
            found.append(([f"[{library}]" if function == "[unknown]" else f"{function} ({library})"], 1.0))
    return found


def running_stacks(folder: str, running_seconds: float) -> list[tuple[list[str], float]]:
    folded = stacks(output([JOBMETER, "report", "--format", "folded"], folder))
    running = [(frames, weight) for frames, weight in folded if not WAIT.fullmatch(frames[-1])]
    seconds = sum(weight for _, weight in running) / 1000
    if abs(seconds - running_seconds) > 0.02 * running_seconds:
        sys.exit(f"The folded stacks have {seconds:.2f} s that are no waits, but the JSON has {running_seconds:.2f} s")
    return running


def agree(found: Shares, reference: Shares) -> list[bool]:
    """The rule. The top fives agree if both of these hold; the order within them is free.

    1. They have the same functions, but for near-ties: by the reference's own shares, no function that jobmeter
       leaves out is more than 2 points above any that it takes instead.
    2. Each function of either list has the same share in both profiles, within 5 points.
    """
    ours, theirs = list(found)[:TOP], list(reference)[:TOP]
    for title, names in (("jobmeter's top five", ours), ("the reference's top five", theirs)):
        print(f"  {title:64}{'jobmeter':>9}{'reference':>10}")
        for name in names:
            print(f"    {name[:61]:62}{found.get(name, 0):8.1f}%{reference.get(name, 0):9.1f}%")
    print(f"  in both lists: {len(set(ours) & set(theirs))} of {TOP}")
    gaps = [
        reference[out] - reference.get(taken, 0)
        for out in theirs
        if out not in ours
        for taken in ours
        if taken not in theirs
    ]
    difference = max(abs(found.get(name, 0) - reference.get(name, 0)) for name in ours + theirs)
    return [
        len(ours) == len(theirs) == TOP,
        verdict("widest gap between swapped functions", max(gaps, default=0), POINTS_OF_A_TIE, " points"),
        verdict("largest difference", difference, POINTS_OF_A_RUN, " points"),
    ]


def compare(title: str, job: list[str | Path], python: bool) -> bool:
    """The reference watches the same run as jobmeter."""
    tool, watch, naming = (
        ("blocking py-spy", under_py_spy, innermost_python) if python else ("perf", under_perf, innermost_native)
    )
    folder = tempfile.mkdtemp()
    # py-spy hides the job's status and kills its own child when Python ends, so a grandchild leaves a mark.
    reference = watch(["sh", "-c", '("$@" && touch succeeded); exit', "sh", *recorded(job)], folder)
    if not Path(folder, "succeeded").exists():
        sys.exit(f"{' '.join(map(str, job))} failed")
    profile = profile_in(folder)
    samples = sum(weight for _, weight in reference)
    print(f"{title}: {profile['running_samples']} running samples, against {samples:.0f} of {tool}")
    found = running_stacks(folder, profile["running_seconds"])
    met = all(agree(self_shares(found, naming), self_shares(reference, naming)))
    print(f"  {'They agree.' if met else 'They DO NOT agree.'}")
    return met


def programs() -> list[bool]:
    torch, sqlite = os.environ.get("TORCH_PYTHON"), os.environ.get("SQLITE")
    library_work = [sys.executable, JOBS / "library_work.py"]
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    lammps = [*mpirun, "lmp", "-log", "none", "-var", "seconds", PROGRAM_SECONDS, "-in", JOBS / "melt.lammps"]
    again = 'while ((SECONDS < $0)); do "$1" -bail <"$2" || exit; done'
    jobs = {
        "PyTorch": ([torch, JOBS / "train_transformer.py", PROGRAM_SECONDS], True),
        "Pygments": ([*library_work, "pygments", PROGRAM_SECONDS], True),
        "SymPy": ([*library_work, "sympy", PROGRAM_SECONDS], True),
        "LAMMPS on 2 ranks": (lammps, False),
        "SQLite": (["bash", "-c", again, PROGRAM_SECONDS, sqlite, JOBS / "orders.sql"], False),
    }
    print(f"Real programs: shares of self running time, in {PROGRAM_SECONDS} s each")
    results = []
    for title, (job, python) in jobs.items():
        if not all(job):
            print(f"{title}: not installed: MISSED")
        results.append(all(job) and compare(title, job, python))
    return results


if __name__ == "__main__":
    run_parts({"shares": shares, "programs": programs})
