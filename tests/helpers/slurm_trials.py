"""Seeded requests that real Slurm runs, and described outcomes that are put beside the records which that run left."""

import json
import math
import random
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from helpers import synthetic
from helpers.cluster import HEAD, Slurm
from helpers.harness import MIB, Jobmeter, wait_until
from helpers.launches import Rank, gpu, working, write_node
from helpers.synthetic import GIB, START

Record = dict[str, Any]
Options = tuple[str, ...]
SECONDS = 100
LASTING_REASONS = "Limit|PartitionConfig|BadConstraints"
OUTCOMES = (
    "too much",
    "too little",
    "oom",
    "timeout",
    "leak",
    "no gpu work",
    "starved",
    "crowded",
    "sick",
    "idle node",
)


def random_request(chance: random.Random, has_tres_per_task: bool) -> list[str]:
    """Slurm may refuse it."""
    nodes, tasks = chance.choice([1, 1, 2]), chance.choice([1, 1, 2, 4])
    kind, gpus, cpus = chance.choice(["", "3090:"]), chance.choice([2, 4]), chance.choice([1, 2, 4, 6])
    per_task = max(gpus // tasks, 1)
    gpu_forms = [
        [],
        [f"--gres=gpu:{kind}{gpus}"],
        [f"--gres=scratch:5,gpu:{kind}{gpus}"],
        [f"--gpus={kind}{gpus * nodes}"],
        [f"--gpus-per-node={kind}{gpus}"],
        [f"--gpus-per-task={kind}{per_task}"],
        [f"--gpus-per-socket={kind}{gpus // 2}", "--sockets-per-node=2"],
        [f"--gpus={kind}{gpus * nodes}", f"--gpus-per-node={kind}{gpus}"],
        [f"--gres=gpu:{kind}{per_task * tasks}", f"--gpus-per-task={kind}{per_task}"],
        *[[f"--tres-per-task=gres/gpu:{kind}{per_task}"]] * has_tres_per_task,
    ]
    cpu_forms = [[], [f"--cpus-per-task={cpus}"], [f"--cpus-per-task={cpus}"], [f"--cpus-per-gpu={min(cpus, 4)}"]]
    options = chance.choice(gpu_forms) + chance.choice(
        cpu_forms + [[f"--tres-per-task=cpu={cpus}"]] * has_tres_per_task
    )
    if len(options) == 2 and all(option.startswith("--tres-per-task=") for option in options):
        options = [f"{options[0]},cpu={cpus}"]
    options += chance.choice(
        [[f"--ntasks={nodes * tasks}"], [f"--ntasks-per-node={tasks}"]] * 3 + [["--ntasks-per-gpu=1"]]
    )
    options += chance.choice(
        [
            [],
            [f"--mem={chance.choice([2, 8, 14])}G"],
            [f"--mem={chance.choice([0, 6000, 9000])}"],
            [f"--mem-per-cpu={chance.choice([700, 1500, 3000])}"],
            [f"--mem-per-gpu={chance.choice([1, 3])}G"],
        ]
    )
    hosts = ",".join(["n1", "n2"][:nodes])
    options += chance.choice(
        [[], [], [], ["--exclusive"], ["--time-min=60"], ["--oversubscribe"], ["--exclude=n3"], [f"--nodelist={hosts}"]]
    )
    partition = chance.choice(["main", "short", "thin", "narrow"])
    options += [f"--nodes={nodes}"] if chance.random() < 0.8 else []
    return [*options, f"--partition={partition}", f"--time={chance.choice([100, 150, 1000])}"]


def script_of(options: Options, command: str = "true") -> str:
    return "".join(f"#SBATCH {option}\n" for option in options) + command


def refusals(slurm: Slurm, all_options: Iterable[Options]) -> dict[Options, str]:
    """Why Slurm would not run each request that it would not. --test-only passes a request that is to wait for ever,
    and a few that a real submission refuses, so each is also run."""
    path, why, jobs = slurm.cluster.jobmeter.folder / "trial.sh", {}, {}
    both = 'sbatch --test-only "$0" && sbatch --parsable --output=/dev/null "$0"'
    for options in dict.fromkeys(all_options):
        path.write_text(f"#!/bin/sh\n{script_of(options)}\n")
        result = slurm.cluster.run(*slurm.cluster.on(HEAD), "sh", "-c", both, path, status=None)
        if result.returncode or re.search("can't (honor|run)", result.stderr):
            why[options] = result.stderr
        else:
            jobs[result.stdout.strip()] = options

    def queue() -> dict[str, str]:
        time.sleep(0.2)
        return dict(line.split(" ", 1) for line in slurm.ask("squeue", "-a", "-h", "--format=%A %r").splitlines())

    wait_until(lambda: all(re.search(LASTING_REASONS, reason) for reason in queue().values()), 60 + len(jobs))
    why |= {jobs[job]: reason for job, reason in queue().items()}
    slurm.cancel_everything()
    return why


def requests(slurm: Slurm, seed: int, count: int) -> list[Options]:
    has_tres_per_task = "--tres-per-task" in slurm.ask("sbatch", "--help")
    chance = random.Random(seed)
    found: list[Options] = []
    while len(found) < count:
        drawn = [tuple(random_request(chance, has_tres_per_task)) for _ in range(count)]
        refused = refusals(slurm, drawn)
        found += [options for options in drawn if options not in refused]
    return found[:count]


@dataclass
class Job:
    options: Options
    scheduler: Record
    records: dict[str, Record]  # Those of the kind "slurm", by id.
    shown: dict[str, str]


def records_of(jobmeter: Jobmeter, job: str) -> Iterator[Record]:
    for path in jobmeter.folder.glob(f"jobmeter-results/{job}/*/*.jmr"):
        yield from synthetic.records_in(path)


def run_jobs(slurm: Slurm, all_options: list[Options], needed: str = "node_cpus") -> list[Job]:
    """A job that is killed gets its limits asked for. On a loaded machine the answers can be late, so it runs again."""
    command = "jobmeter run --quiet --interval 0.1 --name $SLURM_JOB_ID -- sh -c 'sleep 1.3; kill -9 $$'"
    jobs, waiting = [], all_options
    for _ in range(5):
        started = [(options, slurm.sbatch(script_of(options, command))) for options in waiting]
        waiting = []
        for options, job in started:
            slurm.wait(job)
            records = list(records_of(slurm.cluster.jobmeter, job))
            own = {record["id"]: record for record in records if record["record"] == "slurm"}
            has_limit = any(own.get("limits", {}).get(f"max_memory_per_{unit}_bytes") for unit in ("node", "cpu"))
            if own.get("start", {}).get("state") and (not needed or (has_limit and own["limits"].get(needed))):
                about = next(record for record in records if record["record"] == "run")
                jobs.append(Job(options, about["scheduler"], own, slurm.show(job)))
            else:
                waiting.append(options)
    assert not waiting
    return sorted(jobs, key=lambda job: all_options.index(job.options))


def describe(jobmeter: Jobmeter, slurm: Slurm, job: Job, outcome: str, chance: random.Random) -> Record:
    """Gives the summary of a run of that job which had that outcome."""
    folder, answer = jobmeter.folder / "described", job.records["start"]
    shutil.rmtree(folder, ignore_errors=True)
    hosts = slurm.ask("scontrol", "show", "hostnames", job.scheduler["hosts"]).split()
    cpus, tasks = job.scheduler["cpus"] / len(hosts), answer.get("tasks") or len(hosts)
    gpus, limit = job.scheduler.get("gpus_on_node", 0), answer["memory_bytes"] / len(hosts)
    is_launched = len(hosts) > 1 or chance.random() < 0.5
    ranks = math.ceil(tasks / len(hosts)) if is_launched else 1
    share = {"too little": 0.97, "oom": 0.99}.get(outcome, chance.uniform(0.05, 0.7))
    cores = {"too much": 1, "no gpu work": 1, "crowded": cpus / 2}.get(outcome, cpus)
    busy_gpus = {"too much": chance.randint(1, max(gpus - 1, 1)), "no gpu work": 0}.get(outcome, gpus)
    end = {"oom": {"exit_code": 137}, "timeout": {"exit_code": 143}}.get(outcome, {})
    records = [record | {"monotonic": START + 1} for record in job.records.values()]
    if outcome == "timeout":
        late = {"id": "signal", "monotonic": START + SECONDS, "signal": 15, "reason": "TimeLimit"}
        records.append(answer | late | {"run_seconds": answer.get("time_limit_seconds")})
    for number, host in enumerate(hosts):
        is_idle = outcome == "idle node" and number > 0
        size = (lambda time: limit * time / 120 / ranks) if outcome == "leak" else share * limit / ranks
        own = working(0.001 if is_idle else cores / ranks, size, threads_blocked=0, busiest_thread_percent=100)
        own |= {"job_cpu_wait_seconds": cores / ranks if outcome == "crowded" and number == 0 else 0}
        own |= {"cgroup_oom_kills": [(SECONDS - 1, 0), (SECONDS, 1)]} if outcome == "oom" else {}
        signals = {"cpu_busy_seconds": 8 if outcome == "crowded" and number == 0 else cores}
        for index in range(gpus):
            works = index < busy_gpus and not is_idle
            signals |= gpu(
                index, (35 if outcome in ("starved", "crowded") else 100) * works, 70 + 500 * works, job_processes=works
            )
            signals |= {f"gpu_uncorrected_errors:{index}": 0.1} if outcome == "sick" and number == 0 else {}
        allocation = {"affinity": f"0-{cpus - 1:.0f}", "affinity_cores": cpus, "cgroup_memory_limit_bytes": limit}
        own_ranks = [Rank(number * ranks + rank, own, end=end, allocation=allocation) for rank in range(ranks)]
        about = {"scheduler": job.scheduler | {"node_name": host} | ({"step": 0} if is_launched else {})}
        machine = {"record": "host", "cpu_count": 8, "memory_total_bytes": 16 * GIB - 100 * MIB}
        launch = {"launcher": "slurm", "world_size": ranks * len(hosts)}
        about |= {} if is_launched else {"launch": None}
        own_records = [machine, *(records if number == 0 else [])]
        write_node(folder, f"{host}.example", own_ranks, signals, SECONDS, launch, about, own_records)
    return jobmeter.report(folder)


def without(option: str, removed: str) -> str | None:
    """A name such as --gres=gpu stands for one item of that option's list."""
    (name, _, items), (removed_name, _, item) = option.partition("="), removed.partition("=")
    if name != removed_name:
        return option
    kept = [one for one in items.split(",") if item and not one.startswith(item)]
    return f"{name}={','.join(kept)}" if kept else None


def merged(options: Options, new: list[str], removed: list[str]) -> Options:
    """Does what a user does: takes out what is to go, and puts each new option in the place of its namesake."""
    for name in [*removed, *(option.partition("=")[0] for option in new)]:
        options = tuple(kept for option in options if (kept := without(option, name)))
    return (*options, *new)


def pieces_of_advice(summary: Record) -> Iterator[tuple[str, list[str], list[str], str]]:
    """For the suggested request and each finding: its name, the new options, those to remove, and its words."""
    lines = [item["line"] for item in summary["slurm"]["next"] if item["line"]]
    new = [option for line in lines for option in line.split()[1:]]
    yield "request", new, summary["slurm"]["replaced_options"], json.dumps(summary["slurm"]["next"])
    for finding in summary["findings"]:
        text = finding["advice"]
        new = "".join(re.findall(r"#SBATCH((?: --[^\s;)]+)+)", text)).split()
        removed = re.findall(r"--[\w=/-]+", "".join(re.findall(r"remove any [^.)]*", text)))
        if new or removed:
            yield finding["id"], [option.rstrip(".,") for option in new], removed, text
