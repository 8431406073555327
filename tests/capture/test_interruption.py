"""A job that was cut short is no success, whatever status it gives."""

import csv
import io
import json
import os
import signal
import sys

import pytest

from helpers import synthetic
from helpers.interruptions import CHECKPOINTING, interrupt
from helpers.perun_runs import only_run, results, script
from helpers.signals import cpu, gpu


def cut_run(jobmeter, *flags, whole_rounds=0, **how):
    script(jobmeter, CHECKPOINTING)
    words = "run", "--name", "cut", *flags, "--", sys.executable, "app.py", whole_rounds
    return interrupt(jobmeter.start(*words), **how)


@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg), (signal.SIGHUP, os.killpg)]
)
def test_job_that_saves_and_exits_with_0_passes_no_gate(jobmeter, number, send):
    assert "cut was interrupted after" in cut_run(jobmeter, number=number, send=send)
    run = jobmeter.report("cut")["run"]
    assert (run["state"], run["exit_code"]) == ("interrupted", 0)
    synthetic.write(jobmeter.folder / "whole.jmr", cpu(1))
    result = jobmeter("compare", "whole.jmr", "cut", "--fail-above", "wall_seconds=5%", status=1)
    assert "cannot be checked: B was interrupted" in result.stderr and "less time" not in result.stdout


def test_every_view_says_that_it_was_interrupted(jobmeter):
    cut_run(jobmeter)
    views = [
        ("list",),
        *(("report", "cut", "-f", form) for form in ("text", "markdown", "html", "latex", "perun-text")),
    ]
    views += [("report", "jobmeter-results", "-f", form) for form in ("text", "markdown", "latex", "csv", "json")]
    assert [view for view in views if "interrupted" not in jobmeter(*view).stdout] == []
    assert json.loads(jobmeter("report", "cut", "-f", "bench").stdout) == []
    jobmeter("report", "cut", "-f", "perun-json", "-o", "perun.json")
    assert jobmeter.report("perun.json")["run"]["state"] == "interrupted"
    jobmeter.recording().unlink()
    (row, _) = csv.DictReader(io.StringIO(jobmeter("report", "jobmeter-results", "-f", "csv").stdout))
    assert (row["state"], row["exit_code"]) == ("interrupted", "0")


def test_saved_summary_that_calls_such_a_run_complete_is_corrected(jobmeter):
    cut_run(jobmeter)
    saved = json.dumps(jobmeter.report()).replace('"state": "interrupted"', '"state": "complete"')
    assert jobmeter.report("-", input=saved)["run"]["state"] == "interrupted"


def test_cut_round_enters_no_mean(jobmeter):
    assert "round 3 of 4 was interrupted" in cut_run(jobmeter, "--rounds", "4", whole_rounds=2)
    summary = jobmeter.report()
    assert [one["state"] for one in summary["rounds"]] == ["complete", "complete", "interrupted"]
    mean = pytest.approx(sum(one["wall_seconds"] for one in summary["rounds"][:2]) / 2, abs=1e-4)
    assert (summary["round_statistics"]["count"], summary["round_statistics"]["wall_seconds"]["mean"]) == (2, mean)
    compared = json.loads(jobmeter("compare", "cut", "cut", "-f", "json").stdout)["figures"]["wall_seconds"]
    assert (compared["candidate"]["value"], compared["candidate"]["spread"]["rounds"]) == (mean, 2)
    entries = json.loads(jobmeter("report", "-f", "bench").stdout)
    (runtime,) = (entry for entry in entries if entry["name"].endswith("RUNTIME"))
    assert runtime["value"] / {"s": 1, "ms": 1000}[runtime["unit"]] == mean


def test_cut_run_gives_no_advice_to_ask_for_less(jobmeter):
    def advice(**end):
        end |= {"record": "end", "id": "0", "monotonic": synthetic.START + 100, "exit_code": 0}
        signals = cpu(1) | gpu(memory_bytes=synthetic.GIB)
        path = synthetic.write(jobmeter.folder / "node.jmr", signals, limit=32 * synthetic.GIB, records=[end])
        return {finding["id"] for finding in jobmeter.report(path)["findings"]}

    assert advice() - advice(asked_to_end=True) == {"memory_overrequested", "gpu_memory_oversized"}


def test_signals_that_end_nothing_leave_the_run_complete(jobmeter):
    cleans_up = 'trap "" TERM; kill 0'
    assert jobmeter.record("sh", "-c", cleans_up).summary["run"]["state"] == "complete"
    process = jobmeter.start("run", "sh", "-c", "echo working; read line", prefix=["nohup"], stdin=-1)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGHUP)
    process.communicate("\n", timeout=60)
    assert jobmeter.report()["run"]["state"] == "complete"


@pytest.mark.plain_only
@pytest.mark.parametrize("mode", ["script", "binary"])
def test_perun_monitor(jobmeter, mode):
    script(jobmeter, CHECKPOINTING)
    jobmeter.env["PATH"] = f"{os.path.dirname(sys.executable)}:{jobmeter.env['PATH']}"
    job = ["app.py"] if mode == "script" else ["--binary", sys.executable, "app.py"]
    interrupt(jobmeter.start("perun", "monitor", "--format", "json", "-n", "app", "--rounds", "3", *job, "1"))
    assert jobmeter.report("perun_results/jobmeter-results")["runs"][0]["state"] == "interrupted"
    name = "failed_app" if mode == "script" else "app"
    assert f"{name}.json" in results(jobmeter)
    run = only_run(jobmeter, name)
    whole, cut = run["nodes"][0].values()
    assert run["metrics"]["runtime"]["mean"] == pytest.approx(whole["metrics"]["runtime"]["value"])
    assert run["metrics"]["runtime"]["sum"] > cut["metrics"]["runtime"]["value"]


@pytest.mark.plain_only
def test_block_that_raises_is_not_complete(python, jobmeter):
    ends = python.run("""
        import asyncio, contextlib
        ends = {}
        for error in ValueError("hunter2"), KeyboardInterrupt(), asyncio.CancelledError(), SystemExit(3), SystemExit(0):
            with contextlib.suppress(type(error)), jobmeter.measure(name=type(error).__name__, quiet=True) as run:
                raise error
            ends[repr(error)] = run.summary["run"]["state"], run.summary["run"]["exit_code"]
        tell(ends)
    """)
    assert list(ends.values()) == [*(["interrupted", status] for status in (1, 130, None, 3)), ["complete", None]]
    assert "failed (1)" in jobmeter("list", "ValueError").stdout
    result = jobmeter("compare", "SystemExit", "ValueError", "--fail-above", "wall_seconds=1000%", status=1)
    assert "B failed with status 1" in result.stderr


BLOCKS = {
    "handler exits": """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with jobmeter.measure():
            print("working", flush=True)
            time.sleep(60)
    """,
    "ctrl-c is caught": """
        with jobmeter.measure():
            try:
                print("working", flush=True)
                time.sleep(60)
            except KeyboardInterrupt:
                pass
    """,
    "perun's decorator": """
        from jobmeter import perun

        @perun.perun(data_out=".", rounds=2)
        def train():
            try:
                print("working", flush=True)
                time.sleep(60)
            except KeyboardInterrupt:
                pass
        train()
    """,
}


@pytest.mark.plain_only
@pytest.mark.parametrize("block", BLOCKS)
def test_block_that_a_signal_cuts_short(python, jobmeter, block):
    how = {} if block == "handler exits" else {"number": signal.SIGINT, "send": os.killpg}
    interrupt(python.start(BLOCKS[block]), **how)
    assert python.run('tell(jobmeter.load().summary["run"]["state"])') == "interrupted"
