"""jobmeter compare with a job's name alone."""

import json
import os
import random

import pytest

from helpers.comparisons import summary, write_run
from helpers.harness import wait_until
from helpers.launches import Rank, working

pytestmark = pytest.mark.plain_only


def write_failed(jobmeter, run_id, started):
    return write_run(jobmeter, run_id, started, ranks=[Rank(0, working(), end={"exit_code": 3})])


def chosen(jobmeter, source):
    result = json.loads(jobmeter("compare", source, "-f", "json").stdout)
    passed_over = [(run["path"], run["problem"]) for run in result["choice"]["passed_over"]]
    return result["baseline"]["path"], result["candidate"]["path"], passed_over


def test_failed_and_running_runs_are_passed_over(jobmeter):
    for run_id, command, status in ("z", "true", 0), ("y", "true", 0), ("x", "false", 1), ("w", "true", 0):
        jobmeter("run", "-q", "--name", "app", "--run-id", run_id, command, status=status)
    jobmeter.start("run", "--name", "app", "--run-id", "v", "sleep", "600")
    wait_until(lambda: "running" in jobmeter("list").stdout)
    assert chosen(jobmeter, "app") == (
        "app/y",
        "app/w",
        [("app/v", "is still running"), ("app/x", "failed with status 1")],
    )
    text = " ".join(jobmeter("compare", "app").stdout.split())
    assert "A app/y B app/w These are the last two runs of app that succeeded. 2 later runs were passed over" in text


def test_a_folder_of_one_job_serves_too(jobmeter):
    for started, run_id in enumerate("abc"):
        write_run(jobmeter, run_id, started)
    (jobmeter.folder / "app").write_text("A name goes before a file.")
    assert chosen(jobmeter, "app")[:2] == ("app/b", "app/c")
    for folder in "jobmeter-results/app/", "jobmeter-results":
        assert chosen(jobmeter, folder)[:2] == ("jobmeter-results/app/b", "jobmeter-results/app/c")
    assert "runs of app" in jobmeter("compare", ".", cwd=jobmeter.folder / "jobmeter-results/app").stdout
    write_run(jobmeter, "a", -1, name="other")
    assert "several jobs, such as app and other" in jobmeter("compare", "jobmeter-results", status=1).stderr


def test_runs_of_which_only_the_summary_was_kept_count(jobmeter):
    job = write_run(jobmeter, "recorded", 0).parent
    for run_id, year, status in ("z", 2001, 0), ("y", 2024, 0), ("x", 2025, 1):
        kept = summary({"run/name": "app", "run/id": run_id, "run/exit_code": status})
        kept["run"]["started"] = f"{year}-01-01T00:00:00Z"
        (job / run_id).mkdir()
        (job / run_id / "summary.json").write_text(json.dumps(kept))
    (job / "foreign").mkdir()
    (job / "foreign/summary.json").write_text('{"loss": 1}')
    (job / "summary.json").write_text(json.dumps(kept))
    (job / "y/report.html").touch()
    assert chosen(jobmeter, "app") == ("app/recorded", "app/y", [("app/x", "failed with status 1")])
    assert 'href="jobmeter-results/app/y/report.html"' in jobmeter("compare", "app", "-f", "html").stdout
    assert [run["id"] for run in json.loads(jobmeter("list", "-f", "json").stdout)] == ["z", "recorded", "y", "x"]
    assert jobmeter.report("app")["run"]["id"] == jobmeter.report()["run"]["id"] == "x"
    assert "app/y is one run" in jobmeter("compare", "app/y", status=2).stderr
    (job / "x/summary.json").write_text("{")
    assert chosen(jobmeter, "app")[2] == [("app/x", "cannot be read")]


def test_too_few_runs_are_an_error(jobmeter):
    assert "app is neither a file, a folder nor the name of a job" in jobmeter("compare", "app", status=1).stderr
    write_run(jobmeter, "a", 0)
    assert "two runs of app, and it has only one" in jobmeter("compare", "app", status=1).stderr
    write_failed(jobmeter, "b", 1)
    assert "only one of its 2 runs did: app/b failed with status 3" in jobmeter("compare", "app", status=1).stderr
    for run in "app/a", "jobmeter-results/app/a":
        assert f"{run} is one run" in jobmeter("compare", run, status=2).stderr


@pytest.mark.parametrize("seed", range(4))
def test_the_starts_decide_whatever_the_times_of_the_folders(jobmeter, seed):
    chance = random.Random(seed)
    starts = chance.sample(range(0, 100_000, 100), 25)
    failed = set(chance.sample(starts, 10))
    for index, started in enumerate(starts):
        folder = (write_failed if started in failed else write_run)(jobmeter, f"r{index}", started)
        # A run may have been long, or reported on again. The last seed has the times of a reproducible archive.
        changed = 1.7e9 + started + chance.choice([10, 10, 5000, 200_000]) if seed < 3 else 0
        os.utime(folder, (changed, changed))
    expected = [f"app/r{starts.index(started)}" for started in sorted(set(starts) - failed)[-2:]]
    assert list(chosen(jobmeter, "app")[:2]) == expected
    assert jobmeter.report("app")["run"]["id"] == f"r{starts.index(max(starts))}"


def test_old_runs_are_not_opened(jobmeter):
    for index in range(40):
        folder = write_run(jobmeter, str(index), 100 * index)
        os.utime(folder, (1.7e9 + 100 * index + 10,) * 2)
    log = jobmeter.home / "calls"
    jobmeter("compare", "app", prefix=["strace", "-e", "trace=openat", "-o", log])
    assert "app/39/node.jmr" in log.read_text() and "app/20/" not in log.read_text()


def test_completion_says_what_a_name_gives(jobmeter):
    write_run(jobmeter, "a", 0)
    assert "app\tits last two runs that succeeded" in jobmeter("--complete", "compare", "").stdout
    assert "app\tits latest run" in jobmeter("--complete", "compare", "app", "").stdout
