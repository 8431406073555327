"""Usage: exam.py [--again] FOLDER...

Scores the diagnosis on jobs that were written without sight of its rules. Each job's folder has a job.toml with its
commands and its model-labelled fault. --again judges the last recordings anew, without running the jobs.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import tomllib

BUILD = Path(__file__).resolve().parent.parent / "build"
JOBMETER = BUILD / "jobmeter"
SCRATCH = Path(os.environ.get("EXAM_RESULTS", BUILD / "exam"))
NAMED_GOAL, GAIN_GOAL, GAIN_FACTOR = 0.9, 0.8, 1.5
ENV = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "no_proxy": "*"}


def shell(command: str, folder: Path) -> None:
    done = subprocess.run(command, shell=True, cwd=folder, env=ENV, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        print(f"      {folder.name}: `{command}` gave status {done.returncode}: {done.stderr[-400:].decode()}")


@contextlib.contextmanager
def served(command: str | None, folder: Path):
    if not command:
        yield
        return
    (folder / "port").unlink(missing_ok=True)
    with subprocess.Popen(command, shell=True, cwd=folder, env=ENV, start_new_session=True) as server:
        while server.poll() is None and not ((folder / "port").exists() and (folder / "port").stat().st_size):
            time.sleep(0.02)
        try:
            yield
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def record(source: Path, job: dict, results: Path) -> None:
    """Runs the job, and then its fixed version. Each gets a new copy of the folder."""
    shutil.rmtree(results, ignore_errors=True)
    for version in ["run", "fixed"] if "fixed" in job else ["run"]:
        folder = shutil.copytree(source, results / source.name)
        shell(job.get("prepare", "true"), folder)
        os.sync()
        command = job[version]
        if re.search(r"[|&;<>$*()]|^\w+=", command):
            command = "sh -c '" + command.replace("'", "'\\''") + "'"
        reader = job.get("fixed_reader" if version == "fixed" and "fixed_reader" in job else "reader")
        run = f"{job.get('launcher', '')} {JOBMETER} run --output-dir {results / version} -- {command}"
        with served(job.get("server"), folder):
            shell(f"{run} | {reader}" if reader else f"{run} >/dev/null", folder)
        shutil.rmtree(folder)


def summary_of(results: Path) -> dict:
    run = next(results.rglob("*.jmr")).parent
    return json.loads(subprocess.check_output([JOBMETER, "report", "--format", "json", run]))


def bare_name(function: str) -> str:
    name = re.sub(r"(?<=\w)<.*>|\(.*", "", function).strip()
    return re.split(r"\.|::|_MOD_| ", name)[-1].lower().rstrip("_")


def names_the_code(job: dict, code: list[dict], wait: dict) -> bool:
    functions = {bare_name(entry["function"]) for entry in code if entry["own"]}
    programs = {entry["program"] for entry in code} | {wait.get("target")}
    # An interpreter's name says nothing, so a program counts only where no function is labelled.
    if job.get("functions"):
        return any(bare_name(name) in functions for name in job["functions"])
    return any(name[:15] in programs for name in job["programs"])


def names_the_wait(job: dict, finding: dict) -> bool:
    kind = (finding["wait"] or {}).get("kind", "none")
    # To wait for a program that computes is both.
    is_program = finding["id"] == "hot_function" and (kind != "none" or not finding["code"][0]["own"])
    return kind in job["waits"] or (is_program and bool({"none", "child"} & set(job["waits"])))


def judge(name: str, job: dict, results: Path, scores: dict[str, list[bool]]) -> None:
    summary = summary_of(results / "run")
    findings, wall = summary["findings"], summary["run"]["wall_seconds"]
    first = findings[0] if findings else {"id": "no finding", "severity": "", "summary": "", "code": [], "wait": None}
    if "fixed" not in job:
        right = all(finding["severity"] == "info" for finding in findings)
        scores["healthy"].append(right)
    else:
        named = names_the_code(job, first["code"], first["wait"] or {})
        right = named and names_the_wait(job, first)
        scores["named"].append(named)
        scores["leading"].append(names_the_code(job, first["code"][:1], first["wait"] or {}))
        scores["right"].append(right)
        scores["advised"].append(bool(first.get("advice")))
        scores["warned"].append(first["severity"] in ("warning", "critical"))
    print(f"{'ok   ' if right else 'WRONG'} {name:<28}{wall:5.1f} s  {first['id']} {first['severity']}")
    print(f"      {first['summary']} {first.get('advice', '')}")
    if "fixed" not in job:
        return
    print(f"      labelled {job.get('functions', []) + job.get('programs', [])} {job['waits']}: {job['fix']}")
    if first.get("likely_gain_seconds"):
        gain = wall - summary_of(results / "fixed")["run"]["wall_seconds"]
        scores["gains"].append(1 / GAIN_FACTOR <= gain / first["likely_gain_seconds"] <= GAIN_FACTOR)
        verdict = "ok   " if scores["gains"][-1] else "WRONG"
        print(f"{verdict}   the fix won {gain:.2f} s, against a likely {first['likely_gain_seconds']:.2f} s")


def main() -> int:
    folders = [Path(word).resolve() for word in sys.argv[1:] if word != "--again"]
    scores: dict[str, list[bool]] = {
        key: [] for key in ("right", "named", "leading", "warned", "advised", "healthy", "gains")
    }
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for path in sorted(path for folder in folders for path in folder.rglob("job.toml")):
        job, name = tomllib.loads(path.read_text()), f"{path.parent.parent.name}/{path.parent.name}"
        if "--again" not in sys.argv:
            record(path.parent, job, SCRATCH / name)
        judge(name, job, SCRATCH / name, scores)
    count = {key: f"{sum(values)} of {len(values)}" for key, values in scores.items()}
    print(f"The first finding named the guilty code and its wait in {count['right']} (goal: {NAMED_GOAL:.0%}).")
    print(f"It named the code in {count['named']}, and as its first entry in {count['leading']}.")
    print(f"It was a warning in {count['warned']}, and had advice in {count['advised']}.")
    print(f"{count['healthy']} healthy jobs got no warning (goal: all).")
    print(
        f"The fix won within a factor of {GAIN_FACTOR} of the likely gain in {count['gains']} (goal: {GAIN_GOAL:.0%})."
    )
    goals = {"right": NAMED_GOAL, "gains": GAIN_GOAL, "healthy": 1}
    return int(any(sum(scores[key]) < goal * len(scores[key]) for key, goal in goals.items()))


if __name__ == "__main__":
    sys.exit(main())
