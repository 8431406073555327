"""The page's list of what could not be measured."""

from helpers.reports import html_report, long_recording, saved_summary


def test_the_gravest_reasons_are_listed_however_many_there_are(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder, seconds=20))
    summary["gpus"] *= 100
    summary["quality"] = {f"/gpus/{n}/joules": {"label": "unavailable", "reason": f"absent {n}"} for n in range(200)}
    summary["quality"]["/overhead/cpu_seconds"] = {"label": "suspect", "reason": "the readings contradict it"}
    assert "the readings contradict it" in html_report(jobmeter, saved_summary(jobmeter, summary)).text
