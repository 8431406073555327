"""A saved summary reads back whole, and one that lacks values shows no made-up ones."""

import copy
import json
import random
import re

import pytest

from helpers import codecarbon_files
from helpers.harness import ROOT

# Its values come from many runs, so they do not add up. Its "quality" lists every field that can have one.
EVERY_FIELD = json.loads((ROOT / "tests" / "recordings" / "every-field-summary.json").read_text())
STATES = "complete running interrupted"
BASES = "regions cpu_time gpu_utilization sm_activity gpu_power profile"
PHASES = "steady startup stall idle_tail"
WORDS = {
    "/run/launcher": "openmpi mpich slurm torchrun deepspeed flux pals jsrun pmix manual",
    "/failure/cause": "status signal out_of_memory time_limit",
    "/run/state": STATES,
    "/run/mode": "run attach machine totals",
    "/job/memory_limit_source": "machine cgroup",
    "/nodes/0/unavailable_sensors/rapl/state": "absent denied failed excluded",
    "/profile/functions/0/language": "python native c c++ fortran rust",
    "/profile/waits/0/kind": "gil lock sleep pipe network storage child gpu spin terminal other",
    "/phases/0/kind": PHASES,
    "/rounds/0/state": STATES,
    "/resource_utilization/primary_bottleneck": "None CPU GPU Memory Storage Network",
    "/load_balance/rank_basis": BASES,
    "/load_balance/gpu_basis": BASES,
    "/findings/0/severity": "info warning critical",
    "/findings/0/evidence/basis": BASES,
    "/findings/0/evidence/phase": PHASES,
    "/slurm/end/cause": "completed failed signal cancelled time_limit time_limit_warning out_of_memory node_failure "
    "preempted requeued",
    "/slurm/next/0/resource": "nodes tasks cpus node_memory_bytes gpus seconds",
}
TEXTS = [
    "/verdict",
    "/run/name",
    "/gpus/0/name",
    "/regions/0/name",
    "/results/0/name",
    "/counts/0/region",
    "/findings/0/advice",
    "/warnings/0",
]
LISTS = ["gpus", "nodes", "ranks", "regions", "counts", "results", "rounds", "programs"]
LABELS = [None, "estimated", "partial", "suspect", "unavailable"]


def place_of(summary, pointer):
    *outer, last = (int(key) if key.isdigit() else key for key in pointer.split("/")[1:])
    for key in outer:
        summary = summary[key]
    return summary, last


def put(summary, pointer, value):
    holder, key = place_of(summary, pointer)
    holder[key] = value


def report(jobmeter, summary, kind):
    (jobmeter.folder / "summary.json").write_text(json.dumps(summary))
    return jobmeter("report", "summary.json", "-f", kind).stdout


def test_every_field_reads_back(jobmeter):
    assert json.loads(report(jobmeter, EVERY_FIELD, "json")) == EVERY_FIELD


def varied(seed):
    """Each seed takes the next word of every set, so that twelve of them use all."""
    chance, summary = random.Random(seed), copy.deepcopy(EVERY_FIELD)

    def text():
        return "".join(chance.choices('a /~"\\%sé字\n', k=chance.randrange(1, 12)))

    for pointer, words in WORDS.items():
        put(summary, pointer, words.split()[seed % len(words.split())])
    for pointer in TEXTS:
        put(summary, pointer, text())
    pointers = list(summary["quality"])
    for name in LISTS:
        for index in range(1, chance.randrange(1, 4)):
            summary[name].append(copy.deepcopy(summary[name][0]))
            first = f"/{name}/0/"
            pointers += [key.replace(first, f"/{name}/{index}/") for key in summary["quality"] if key.startswith(first)]
    summary["quality"] = {}
    for pointer in pointers:
        holder, key = place_of(summary, pointer)
        label = chance.choice(LABELS)
        if label:
            summary["quality"][pointer] = {"label": label, "reason": text()}
        if type(holder[key]) in (int, float):
            number = chance.randrange(1000) if type(holder[key]) is int else chance.randrange(1000) / 8
            holder[key] = None if label == "unavailable" else number
    return summary


@pytest.mark.parametrize("seed", range(12))
def test_any_values_and_qualities_read_back(jobmeter, seed):
    summary = varied(seed)
    assert json.loads(report(jobmeter, summary, "json")) == summary


@pytest.mark.parametrize(("pointer", "kind"), [("/regions/0/calls", "text"), ("/nodes/0/ranks/0", "html")])
def test_a_missing_number_is_not_shown_as_one(jobmeter, pointer, kind):
    summary = copy.deepcopy(EVERY_FIELD)
    summary["nodes"].append(copy.deepcopy(summary["nodes"][0]))
    put(summary, pointer, None)
    assert not re.search(r"\bnan\b|-2147483648", report(jobmeter, summary, kind))


def test_table_of_many_runs_knows_of_a_timeout_only_from_a_summary(jobmeter):
    for number in 1, 2:
        (jobmeter.folder / f"{number}.csv").write_text(codecarbon_files.text([codecarbon_files.row(number)]))
    jobmeter("report", "1.csv", "-o", "1.json")
    runs = json.loads(jobmeter("report", "1.json", "2.csv", "-f", "json").stdout)["runs"]
    assert [run["timed_out"] for run in runs] == [False, None]
