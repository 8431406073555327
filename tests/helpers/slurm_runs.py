"""Described runs under Slurm, and a stand-in for scontrol."""

from helpers import synthetic
from helpers.synthetic import GIB, START

REQUEST = {"job_id": "7", "nodes": 1, "cpus": 8, "cpus_per_task": 8, "memory_per_node_bytes": 16 * GIB}
ANSWER = {"record": "slurm", "id": "start", "monotonic": START + 1, "state": "RUNNING", "restarts": 0, "run_seconds": 1}
ANSWER |= {"tasks": 1, "cpus_per_task": 8, "memory_per_node_bytes": 16 * GIB, "time_limit_seconds": 7200}
END = {"record": "end", "id": "0", "monotonic": START + 1000, "exit_code": 0}
JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_CPUS_PER_NODE": "8", "SLURM_MEM_PER_CPU": "100"}
# It ends once the stand-in has been called and, if that answers, has ended.
UNTIL_ASKED = ["--interval", "0.1", "sh", "-c", "until [ -e asked ]; do sleep 0.1; done; sleep 0.3"]


def describe(jobmeter, signals, request=None, answer=None, records=(), seconds=1000, **options):
    path = jobmeter.folder / "node.jmr"
    options |= {"slurm": REQUEST | (request or {}), "records": [ANSWER | (answer or {}), *records]}
    return jobmeter.report(synthetic.write(path, signals, seconds, seconds / 50, **options))


def lines(summary):
    return [item["line"].removeprefix("#SBATCH ") for item in summary["slurm"]["next"] if item["line"]]


def signalled(number, at, **more):
    return END | {"last_signal": number, "last_signal_monotonic": START + at, "asked_to_end": number == 15} | more


def stand_in(jobmeter, script):
    program = jobmeter.home / "scontrol"
    program.write_text(f"#!/bin/sh\ncd '{jobmeter.folder}'\n{script}\n")
    program.chmod(0o755)
    jobmeter.env |= JOB | {"PATH": f"{jobmeter.home}:{jobmeter.env['PATH']}"}
