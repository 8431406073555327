"""Names outside ASCII line up in every table, in any locale.

Each test prints a table twice: with such names, and with ASCII names that are as wide in a terminal. Once the names
are swapped, the two must be equal.
"""

import re
import shutil

import pytest

from helpers import synthetic
from stand_ins.workers import gpu, status

# The ASCII names sort as the others do. These have a combining mark, wide characters and emoji.
TWINS = {"ae\u0301e\u0301e\u0301z": "aEEEz", "b渲染任务渲染任务z": "bWWWWWWWWWWWWWWWWz", "c🚀🔥z": "cRRFFz"}


@pytest.fixture(params=["C.UTF-8", "C"])
def check(request, jobmeter):
    jobmeter.env["LC_ALL"] = request.param

    def compare(show):
        expected = show(list(TWINS.values()))
        shown = show(list(TWINS))
        for name, twin in TWINS.items():
            assert name in shown
            shown = shown.replace(name, twin)
        assert shown == expected

    return compare


def write_run(jobmeter, name, signals=None, host="node"):
    folder = jobmeter.folder / "jobmeter-results" / name / "1"
    folder.mkdir(parents=True)
    run = {"record": "run", "name": name, "run_id": "1", "host": host, "command": ["train"], "unix": 1.7e9}
    run |= {"monotonic": synthetic.START, "interval_seconds": 1}
    return synthetic.write(folder / "node.jmr", {"job_cpu_user_seconds": 1} | (signals or {}), 10, records=[run])


def clear(jobmeter):
    shutil.rmtree(jobmeter.folder / "jobmeter-results", ignore_errors=True)


@pytest.mark.parametrize("command", [["list"], ["report", "jobmeter-results"]], ids=["list", "many runs"])
def test_runs(jobmeter, check, command):
    def show(names):
        clear(jobmeter)
        for name in names:
            write_run(jobmeter, name)
        return jobmeter(*command).stdout

    check(show)


def test_summary_wraps_at_the_same_words(jobmeter, check):
    def show(names):
        clear(jobmeter)
        return jobmeter("report", write_run(jobmeter, " ".join(names * 4))).stdout

    check(show)


def test_comparison(jobmeter, check):
    def show(names):
        clear(jobmeter)
        regions = {f"region_{key}:{name}": 1 for name in names for key in ("seconds", "calls")}
        return jobmeter("compare", *(write_run(jobmeter, run, regions) for run in ("before", "after"))).stdout

    check(show)


def test_tables_of_perun(jobmeter, check):
    def show(names):
        clear(jobmeter)
        runs = [write_run(jobmeter, name, {"gpu_power_watts": 100}, host=name) for name in names]
        return "".join(jobmeter("report", "--format", "perun-text", run).stdout for run in runs)

    check(show)


@pytest.mark.parametrize("command", ["status", "sensors"])
def test_gpus(jobmeter, gpus, check, command):
    def show(names):
        gpus.set({f"{index}.name": name for index, name in enumerate(names)}, gpus=len(names))
        # The other lines describe the real machine.
        return re.search(r"^(GPU|nvidia) .*\n( .*\n)*", jobmeter(command).stdout, re.M)[0]

    check(show)


def test_fleet(jobmeter, workers, check):
    def show(names):
        hosts = [workers.add(status(name, gpu(name=name))) for name in names]
        # This name is shortened, which must not split a character.
        hosts.append(workers.add(status("d" + ("渲" if names[0] in TWINS else "WW") * 60, gpu())))
        shown = jobmeter("fleet", "--timeout", 30, "--hosts", ",".join(hosts)).stdout
        return re.sub("(?<=d)渲+", lambda found: "WW" * len(found[0]), shown)

    check(show)
