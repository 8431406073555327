"""The Markdown report, as a CommonMark parser with GitHub's tables reads it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from helpers.reports import HOSTILE, Document, finding, long_recording, saved_summary, with_every_string


def rendered(jobmeter, *sources):
    text = jobmeter("report", "--format", "markdown", *sources, errors="strict").stdout
    return Document(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def test_it_has_the_verdict_figures_and_findings(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder))
    summary |= {"verdict": "The GPU waits.", "findings": [finding()], "warnings": ["Mind the gap."]}
    summary["quality"]["/job/peak_memory_bytes"] = {"label": "suspect", "reason": "the gauge is stuck"}
    page = rendered(jobmeter, saved_summary(jobmeter, summary))
    assert page.pieces[:3] == ["train finished in 10m 00s", "The GPU waits.", "python3 train.py"]
    assert "table" in page.tags and "Warning: Mind the gap." in page.text
    assert "Memory 200 GiB at peak, 78% of the 256 GiB limit (suspect: the gauge is stuck)" in page.text
    assert page.pieces[-4:] == [
        "What to do: Upload from a job without a GPU.",
        "Gain: Saves at most 1m 30s and 2 Wh",
        "When: 8m 30s to 10m 00s",
        "Evidence: Cause upload; Paused time 1m 30s; Peak memory 3 GiB; Time until limit 1m 15s",
    ]


def test_shares_of_programs_are_lower_bounds_where_samples_missed_much(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder))
    summary["programs"] = [{"name": "cc1", "cpu_seconds": 20, "processes": 7}]
    summary["job"] |= {"cpu_seconds": 100, "unsampled_cpu_seconds": 80}
    text = rendered(jobmeter, saved_summary(jobmeter, summary)).text
    assert "cc1 (7) at least 20% of the CPU time; samples missed 80%" in text


def test_a_command_stays_in_its_block(jobmeter):
    jobmeter("run", "--", "true", "\n````\n# <b>", b"\xff", "x" * 100_000)
    page = rendered(jobmeter)
    assert page.tags.count("pre") == 1 and not {"h1", "b"} & set(page.tags)
    assert "true ' ```` # <b>'" in page.text and len(page.text) < 5000


def test_no_string_of_a_summary_becomes_markup(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder))
    summary |= {"verdict": "", "warnings": [""], "findings": [finding()]}
    plain, hostile = (
        rendered(jobmeter, saved_summary(jobmeter, with_every_string(summary, text))) for text in ("word", HOSTILE)
    )
    assert hostile.tags == plain.tags and f"({HOSTILE})" in hostile.text


@pytest.mark.plain_only
@given(text=st.text("\\`*_[]()<>|~&#!-+=.:;1a \n", min_size=1, max_size=12).filter(str.strip))
def test_any_text_reads_back_as_it_was(jobmeter, text):
    page = rendered(jobmeter, saved_summary(jobmeter, {"schema": 1, "run": {}, "verdict": text}))
    assert page.tags == ["h3", "p"] and page.pieces[1] == text.replace("\n", " ").strip()
