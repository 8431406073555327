"""Whether the first finding names the planted cause, healthy jobs stay unwarned, and real gains keep within bounds."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from diagnosis_cases import CASES, Case, Setup
from helpers import cgroups
from helpers.harness import BUILD, KNOWN_USE, MIB

JOBS = str(Path(__file__).with_name("jobs.py"))
TORCH_PYTHON = os.environ.get("TORCH_PYTHON", "")
GOAL = 0.9

# The job and a server each get a network namespace, joined by one link and to nothing else.
LINKED = """
unshare --net sh -c 'until ip address add 10.77.0.1/24 dev far 2>/dev/null; do sleep 0.02; done
    ip link set far up; exec "$@"' sh {server} &
until [ "$(readlink /proc/$!/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.02; done
ip link add near type veth peer name far netns $! && ip address add 10.77.0.2/24 dev near && ip link set near up &&
    "$@"
kill $! 2>/dev/null; wait
"""


class Skip(Exception):
    pass


def command_of(job: str) -> list[str]:
    if job.startswith("$ "):
        return ["sh", "-c", job[2:]]
    if job.startswith("torch") and not TORCH_PYTHON:
        raise Skip("PyTorch is not installed")
    return [TORCH_PYTHON if job.startswith("torch") else sys.executable, JOBS, job]


def surround(setup: Setup, stack: contextlib.ExitStack, env: dict[str, str]) -> list[str]:
    """Arranges the job's surroundings, and returns the words that start a command in them."""
    words = []
    unshare = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if setup.needs_swap and len(Path("/proc/swaps").read_text().splitlines()) < 2:
        raise Skip("this machine has no swap")
    for controller, limit in ("cpu", setup.quota), ("memory", setup.memory_mib * MIB):
        words += stack.enter_context(cgroups.limited(controller, limit)) if limit else []
    for _ in range(setup.neighbours):
        stack.callback(stack.enter_context(subprocess.Popen([KNOWN_USE, "burn", "600"])).kill)
    if setup.gpus:
        script = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")), "gpus")
        script.write_text(f"gpus={setup.gpus}\n")
        env |= {"LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml"), "STAND_IN_NVML": str(script)}
    if setup.temporary_mib:
        env["TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory())
        mount = f'mount -t tmpfs -o size={setup.temporary_mib}m none "$TMPDIR" && exec "$@"'
        words += [*unshare, "--mount", "sh", "-c", mount, "sh"]
    if setup.server:
        words += [*unshare, "--net", "sh", "-c", LINKED.format(server=shlex.join(command_of(setup.server))), "sh"]
    return words


def record(name: str, setup: Setup) -> dict:
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    run = [BUILD / "jobmeter", "run", "--summary", "json", "--output-dir", BUILD / "diagnosis-results", "--name", name]
    os.sync()
    with contextlib.ExitStack() as stack:
        command = [*surround(setup, stack, env), *run, "--", *command_of(setup.job)]
        stderr = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True).stderr
    summaries = [json.loads(line) for line in stderr.splitlines() if line.startswith('{"schema"')]
    if not summaries or summaries[0]["run"]["exit_code"] not in (0, 137):
        sys.exit(f"{name} did not run:\n{stderr[:2000]}")
    return summaries[0]


def judge(case: Case, scores: dict[str, list[bool]]) -> None:
    summary = record(case.name, case.setup)
    findings = summary["findings"]
    if case.cause:
        right = bool(findings) and findings[0]["id"] == case.cause
    else:
        right = all(finding["severity"] == "info" for finding in findings)
    scores["planted" if case.cause else "healthy"].append(right)
    found = ", ".join(f["id"] + (" (info)" if f["severity"] == "info" else "") for f in findings) or "no finding"
    print(f"{'ok   ' if right else 'WRONG'} {case.name:<22}{summary['run']['wall_seconds']:5.1f} s  {found}")
    if case.fixed and right:
        bound = findings[0]["max_gain_seconds"]
        gain = summary["run"]["wall_seconds"] - record(f"{case.name}-fixed", case.fixed)["run"]["wall_seconds"]
        scores["bounds"].append(0 < gain <= bound)
        print(f"{'ok   ' if scores['bounds'][-1] else 'WRONG'}   the advice won {gain:.2f} s, of at most {bound:.2f} s")


def main() -> int:
    cases = [case for case in CASES if not sys.argv[1:] or any(word in case.name for word in sys.argv[1:])]
    scores: dict[str, list[bool]] = {"planted": [], "healthy": [], "bounds": []}
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    # In the checkout, since the temporary folder may not be on a disk.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        Path("dataset").write_bytes(os.urandom(256 * MIB))
        for case in cases:
            try:
                judge(case, scores)
            except (Skip, cgroups.Unavailable) as reason:
                print(f"skip  {case.name:<22}{reason}")
    planted, healthy, bounds = scores.values()
    print(f"The planted cause came first in {sum(planted)} of {len(planted)} jobs (goal: {GOAL:.0%}).")
    print(f"{len(healthy) - sum(healthy)} of {len(healthy)} healthy jobs got a warning (goal: none).")
    print(f"The real gain lay within the bound for {sum(bounds)} of {len(bounds)} fixes.")
    return 0 if sum(planted) >= GOAL * len(planted) and all(healthy) and all(bounds) else 1


if __name__ == "__main__":
    sys.exit(main())
