"""The reports of a job that has not ended."""

import pytest

from helpers.profiles import doing, own
from helpers.running_jobs import write_job_that_turns, write_running_job

TRAIN, EVALUATE = doing(own("train", 12)), doing(own("evaluate", 30))
UPLOAD = doing(own("upload", 44), wait="network", target="store:443")


def report(jobmeter, seconds, turn, after, kind="text"):
    path = write_job_that_turns(jobmeter.folder / "job.jmr", seconds, turn, TRAIN, after)
    return " ".join(jobmeter("report", path, "--format", kind).stdout.split())


@pytest.mark.parametrize("kind", ["text", "markdown", "html"])
def test_the_last_minutes_are_shown_where_they_differ(jobmeter, kind):
    text = report(jobmeter, 2000, 1800, EVALUATE, kind)
    assert "So far" in text and "90% of the run so far went to train (train.py:12)." in text
    assert "100% of the last 2 minutes went to evaluate (train.py:30)." in text


def test_a_job_that_has_begun_to_wait(jobmeter):
    whole, now = report(jobmeter, 2000, 1800, UPLOAD).split(" Now ")
    assert "Waits 3m 20s for the network" in whole and "train (" not in now
    assert "For 100% of the last 2 minutes the job waited" in now and "upload (train.py:44)" in now


def test_the_last_minutes_have_only_their_own_readings(jobmeter):
    signals = {"job_cpu_seconds": lambda at: 8 if at <= 1800 else 1}
    path = write_running_job(jobmeter.folder / "job.jmr", 2000, lambda at: TRAIN if at < 1800 else EVALUATE, signals)
    whole, now = " ".join(jobmeter("report", path).stdout.split()).split(" Now ")
    assert "kept its cores busy" in whole and "kept its cores busy" not in now


def test_an_idle_gpu_is_not_at_the_end(jobmeter):
    signals = {"job_cpu_seconds": 1, "gpu_utilization_percent:0": lambda at: 95 * (at < 60)}
    gpu = {"record": "gpu", "id": "0", "index": 0, "sensor": "nvidia", "visible": True}
    path = write_running_job(jobmeter.folder / "job.jmr", 100, lambda at: TRAIN, signals, [gpu])
    text = " ".join(jobmeter("report", path).stdout.split())
    assert "up to now" in text and "at the end" not in text and "So far, a fix would have saved" in text


@pytest.mark.parametrize(("seconds", "turn"), [(2000, 2000), (100, 80)])
def test_a_steady_or_short_job_is_described_once(jobmeter, seconds, turn):
    text = report(jobmeter, seconds, turn, EVALUATE)
    assert "of the run so far went to train" in text and "Now" not in text
