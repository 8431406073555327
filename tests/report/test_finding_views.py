"""How the reports for people show a finding: its code, its wait, its gain, and nothing twice."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.profiles import doing, own, profile_of, recording_of
from helpers.reports import finding, html_report, saved_summary

CODE = [
    {"function": "save", "file": "/home/x/<b>*a*.py", "line": 7, "percent": 80, "own": True, "program": "python3"},
    {"function": "commit", "library": "sqlite3", "percent": 75, "own": False, "program": "python3"},
    {"function": "[xz]", "percent": 9, "own": False, "program": "xz"},
]


def summary_with(jobmeter, *findings, seconds=600):
    run = {"name": "job", "state": "complete", "wall_seconds": seconds, "factors": {"price_unit": "EUR"}}
    return saved_summary(jobmeter, {"schema": 1, "run": run, "findings": list(findings)})


def words(jobmeter, path, kind="text"):
    return " ".join(jobmeter("report", path, "--format", kind).stdout.split())


def test_code_and_wait_are_listed_as_text(jobmeter):
    path = summary_with(jobmeter, finding(code=CODE, wait={"kind": "storage", "target": "/data/<i>.db"}))
    markdown = words(jobmeter, path, "markdown")
    assert r"- save (/home/x/\<b\>\*a\*.py:7) 80% - sqlite3's commit 75% - xz 9%" in markdown
    assert r"Waited for: storage (/data/\<i\>.db)" in markdown
    page = " ".join(html_report(jobmeter, path).text.split())
    assert "80% save /home/x/<b>*a*.py:7" in page and "storage (/data/<i>.db)" in page


@pytest.mark.parametrize(
    ("likely", "bound", "joules", "cost", "brief", "full"),
    [
        (2.87, 4.03, 12, 0.000392, "Should save about 3 s; at most 4.1 s.", "Should save about 3 s; at most 4.1 s -"),
        (None, 90, 360, 0.01, "Saves up to 1m 30s and 0.01 EUR.", "Saves at most 1m 30s, 360 J and 0.01 EUR -"),
        (100, 600, 7200, 5, "Should save about 1.5 min.", "Should save about 1.5 min -"),
        (27, 28, None, None, "Should save about 20 s; at most 28 s.", "Should save about 20 s; at most 28 s -"),
    ],
)
def test_gains(jobmeter, likely, bound, joules, cost, brief, full):
    gains = {"likely_gain_seconds": likely, "max_gain_seconds": bound, "max_gain_joules": joules, "max_gain_cost": cost}
    path = summary_with(jobmeter, finding(**gains))
    assert f"Try Upload from a job without a GPU. {brief}" in words(jobmeter, path)
    assert f"Gain: {full}" in words(jobmeter, path, "markdown")


@given(exponent=st.floats(-1, 7), room=st.floats(1, 3))
def test_a_likely_gain_is_near_its_figure_and_within_its_bound(jobmeter, exponent, room):
    likely = round(10**exponent, 3)
    path = summary_with(jobmeter, finding(likely_gain_seconds=likely, max_gain_seconds=likely * room), seconds=1e9)
    amount, unit = re.search(r"about ([\d.]+) (\w+)", words(jobmeter, path)).groups()
    shown = float(amount) * {"s": 1, "min": 60, "h": 3600, "days": 86400}[unit]
    assert likely / 1.5 <= shown <= min(likely * 1.25, likely * room) * 1.000001


def test_no_advice_gives_no_empty_row(jobmeter):
    note = summary_with(jobmeter, finding(severity="info", advice=""))
    for kind in "text", "markdown", "html":
        assert not re.search(r'Try|- What to do|class="advice"|Saves', words(jobmeter, note, kind))
    assert "end. Gain Saves up to 1m 30s." in words(jobmeter, summary_with(jobmeter, finding(advice="")))


def test_the_terminal_names_the_hottest_function_once(jobmeter):
    path = recording_of(jobmeter, {doing(own("parse", 12)): 70, doing(own("tidy", 30)): 30})
    assert [entry["id"] for entry in jobmeter.report(path)["findings"]] == ["hot_function", "cpu_serial"]
    text = words(jobmeter, path)
    assert (
        "Note 70% of the run went to parse (train.py:12)." in text and "cores" not in text and text.count("parse") == 1
    )
    assert "Also hot tidy (train.py:30) 30%" in text


def test_a_note_on_a_function_that_a_finding_has_named_is_left_out(jobmeter):
    note = finding(id="hot_function", severity="info", advice="", summary="It went to save.", code=CODE)
    for code, is_shown in (CODE, False), (CODE[2:], True):
        path = summary_with(jobmeter, finding(id="cpu_contended", code=code), note)
        assert ("went to save" in words(jobmeter, path)) == is_shown


def test_the_terminal_names_the_longest_wait_once(jobmeter):
    waits = {doing(own("rest", 5), wait="sleep"): 80, doing(own("ask", 9), wait="network", target="db:5432"): 20}
    start = {"record": "start", "id": "0", "monotonic": synthetic.START, "pid": 100}
    path = synthetic.write(
        jobmeter.folder / "job.jmr", {"job_cpu_seconds": 0}, profile=profile_of(waits), records=[start]
    )
    text = words(jobmeter, path)
    assert text.count("rest (train.py:5)") == 1 and re.search(r"Waits 20 s for .*db:5432", text)
