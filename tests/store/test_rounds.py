"""Several rounds of a command under one run id."""

import json
import os
import signal
import statistics

import pytest

from helpers import synthetic
from helpers.harness import KNOWN_USE, MB, ROOT, label, wait_until
from helpers.reports import html_report

# Sets $n to 1, 2, 3... in successive rounds.
COUNT = "echo >> turns; n=$(wc -l < turns); "


def test_rounds_add_up_and_have_statistics(jobmeter, gpus):
    gpus.set(utilization=80, power=200)
    script = f'{COUNT} "$0" mark begin step; {KNOWN_USE} spike $((n == 1 ? 300 : n * 20)) 0.$n; "$0" mark end step'
    summary = jobmeter.record("--rounds", 3, "--warmup-rounds", 1, "sh", "-c", script, jobmeter.program).summary
    rounds = summary["rounds"]
    walls = [one["wall_seconds"] for one in rounds]
    assert [one["round"] for one in rounds] == [1, 2, 3]
    assert all(wall > nap for wall, nap in zip(walls, [0.2, 0.3, 0.4], strict=True))
    assert summary["run"]["wall_seconds"] == pytest.approx(sum(walls), abs=1e-5)
    for job in summary["job"], summary["nodes"][0]["job"], summary["ranks"][0]:
        assert job["cpu_seconds"] == pytest.approx(sum(one["job"]["cpu_seconds"] for one in rounds), abs=1e-5)
        assert 80 * MB < job["peak_memory_bytes"] < 150 * MB
    joules = sum(one["energy"]["metered"]["joules"] for one in rounds)
    assert summary["energy"]["metered"]["joules"] == summary["gpus"][0]["joules"] == pytest.approx(joules)
    assert summary["energy"]["metered"]["mean_watts"] == pytest.approx(joules / sum(walls), rel=1e-4)
    assert summary["job"]["cpu_cores_allowed"] == len(os.sched_getaffinity(0))
    assert (summary["gpus"][0]["mean_utilization_percent"], summary["regions"][0]["calls"]) == (80, 3)
    spread = {
        "mean": statistics.mean(walls),
        "deviation": statistics.stdev(walls),
        "minimum": min(walls),
        "maximum": max(walls),
    }
    assert summary["round_statistics"]["wall_seconds"] == pytest.approx(spread, abs=1e-5)
    assert summary["round_statistics"]["gpu_percent"] == {"mean": 80, "deviation": 0, "minimum": 80, "maximum": 80}
    assert (
        label(summary, "/rounds/0/energy/job/joules")
        == label(summary, "/round_statistics/job_joules/mean")
        != "measured"
    )
    assert jobmeter.report() == summary
    assert len(json.loads(jobmeter("list", "--format", "json").stdout)) == 1
    assert {row["round"] for row in jobmeter.samples()} == {"1", "2", "3"}
    assert '<section id="round_statistics">' in jobmeter("report", "--format", "html").stdout
    assert summary["verdict"] == "No diagnosis: a round under 2 s is too short to judge."
    assert jobmeter.processes() == {}


@pytest.mark.plain_only
def test_numbers_that_describe_a_gpu_are_not_added_up(jobmeter, gpus):
    gpus.set({"gpus": 2, "0.nvlinks": "switch,switch", "1.mig_slots": "0", "1/0.instance": 4, "0.xids": "31"})
    linked, sliced = jobmeter.record("--rounds", 2, "sleep", "0.3").summary["gpus"]
    assert [peer["links"] for peer in linked["nvlink_peers"]] == [2]
    assert [(xid["xid"], xid["count"]) for xid in linked["xids"]] == [(31, 2)]
    assert [part["gpu_instance"] for part in sliced["mig_slices"]] == [4]


def test_progress_and_output(jobmeter):
    result = jobmeter("run", "--rounds", 2, "--warmup-rounds", 1, "grep", "SigBlk", "/proc/self/status")
    assert result.stdout == "SigBlk:\t0000000000000000\n" * 3
    progress = [line.partition(" took")[0] for line in result.stderr.splitlines()[:3]]
    assert progress == ["jobmeter: warm-up round 1 of 1", "jobmeter: round 1 of 2", "jobmeter: round 2 of 2"]
    assert "grep finished 2 rounds in " in result.stderr and "Rounds    2, each " in result.stderr


def test_failing_round_stops_the_series_and_keeps_the_earlier_ones(jobmeter):
    summary = jobmeter.record("--rounds", 5, "sh", "-c", f"{COUNT} exit $((n == 3 ? 7 : 0))", status=7).summary
    assert [one["exit_code"] for one in summary["rounds"]] == [0, 0, 7]
    assert (summary["run"]["exit_code"], summary["round_statistics"]["count"]) == (7, 2)
    assert summary["warnings"] == ["Only 3 of the 5 rounds were run."]


def test_failing_warm_up_says_what_it_is(jobmeter):
    summary = jobmeter.record("--rounds", 2, "--warmup-rounds", 2, "false", status=1).summary
    assert summary["rounds"] == [] and "warm-up" in summary["warnings"][0]


def test_signal_ends_the_series_even_if_the_job_exits_with_0(jobmeter):
    script = f"{COUNT} trap 'exit 0' TERM; while [ $n = 2 ]; do sleep 0.05; done"
    process = jobmeter.start("run", "--rounds", 9, "sh", "-c", script)
    jobmeter.pid_of("sleep")
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert len(jobmeter.report()["rounds"]) == 2


def test_series_that_is_killed_keeps_its_rounds(jobmeter):
    jobmeter.start("run", "--rounds", 9, "sh", "-c", f"{COUNT} [ $n != 3 ] || exec sleep 60")
    jobmeter.pid_of("sleep")
    wait_until(lambda: [one["wall_seconds"] > 0.1 for one in jobmeter.report()["rounds"]][2:] == [True])
    jobmeter.kill_everything()
    summary = jobmeter.report()
    assert [one["state"] for one in summary["rounds"]] == ["complete", "complete", "interrupted"]
    assert (summary["run"]["state"], label(summary, "/job/cpu_seconds")) == ("interrupted", "partial")


def test_what_one_round_leaves_running_is_not_the_next_ones(jobmeter):
    script = f"{COUNT} [ $n != 1 ] || {KNOWN_USE} burn 60 >/dev/null 2>&1 & sleep 0.3"
    assert jobmeter.record("--rounds", 2, "sh", "-c", script).summary["rounds"][1]["job"]["cpu_seconds"] < 0.05


@pytest.mark.parametrize(("flag", "value"), [("--rounds", "0"), ("--rounds", "1.5"), ("--warmup-rounds", "-1")])
def test_senseless_counts_are_refused(jobmeter, flag, value):
    assert f"{flag}: '{value}'" in jobmeter("run", flag, value, "true", status=125).stderr


@pytest.mark.plain_only
def test_example(jobmeter):
    assert "means per round" in jobmeter.run_example(ROOT / "examples" / "rounds.sh").stdout


def test_regions_of_all_rounds_come_longest_first(jobmeter):
    script = f'{COUNT} "$0" mark begin r$n; sleep 0.$((n * 2 - 1)); "$0" mark end r$n'
    summary = jobmeter.record("--rounds", 3, "sh", "-c", script, jobmeter.program).summary
    assert [region["name"] for region in summary["regions"]] == ["r3", "r2", "r1"]
    assert {label(summary, f"/regions/{index}/joules") for index in range(3)} == {"unavailable"}


def test_round_that_cannot_start_leaves_the_reports_of_the_earlier_ones(jobmeter):
    (jobmeter.folder / "once").write_text('#!/bin/sh\nchmod -x "$0"\n')
    (jobmeter.folder / "once").chmod(0o755)
    summary = jobmeter.record("--rounds", 3, "./once", status=126).summary
    assert len(summary["rounds"]) == 1 and "did not start" in summary["warnings"][0]
    assert (jobmeter.folder / summary["run"]["folder"] / "report.html").exists()
    assert jobmeter.report("once")["run"]["name"] == "once"


def test_rate_of_a_count_that_only_one_round_has(jobmeter):
    script = f'{COUNT} [ $n = 2 ] || "$0" mark count items 100; sleep 0.1'
    summary = jobmeter.record("--rounds", 2, "sh", "-c", script, jobmeter.program).summary
    assert summary["counts"][0]["per_second"] == pytest.approx(100 / summary["run"]["wall_seconds"], rel=1e-4)


def test_what_is_one_rounds_says_so(jobmeter):
    folder = jobmeter.folder / "run"
    folder.mkdir()
    for number, (seconds, cores) in enumerate([(50, 8), (100, 1), (200, 8)], 1):
        signals = {"job_cpu_seconds": cores, "job_busiest_thread_percent": 100}
        about = {"record": "run", "name": "job", "run_id": "1", "host": "node", "interval_seconds": 1, "round": number}
        synthetic.write(folder / f"node.round-{number}.jmr", signals, seconds, records=[about])
    assert jobmeter.report(folder)["verdict"] == "In round 2, the job's busiest thread set the pace."
    assert "all 3 together, the findings of round 2" in " ".join(jobmeter("report", folder).stdout.split())
    page, remark = html_report(jobmeter, folder), "The charts and findings are those of round 2 of 3."
    assert remark in page.text and page.charts()["remarks"] == [remark]
