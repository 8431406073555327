"""The reports of a job that has not ended."""

import pytest

from helpers.profiles import doing, own
from helpers.running_jobs import write_job_that_turns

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


def test_readings_before_the_last_minutes_do_not_count_in_them(jobmeter):
    whole, now = report(jobmeter, 2000, 1800, UPLOAD).split(" Now ")
    assert "busiest thread set the pace" in whole and "set the pace" not in now
    assert "For 100% of the last 2 minutes the job waited" in now and "upload (train.py:44)" in now


@pytest.mark.parametrize(("seconds", "turn"), [(2000, 2000), (100, 80)])
def test_a_steady_or_short_job_is_described_once(jobmeter, seconds, turn):
    text = report(jobmeter, seconds, turn, EVALUATE)
    assert "of the run so far went to train" in text and "Now" not in text
