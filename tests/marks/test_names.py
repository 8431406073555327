"""Users' text is shown as typed, however long, and however many names there are."""

import html
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.harness import label
from helpers.marked_jobs import MARKED, by_name, record


def test_tags_are_shown_as_typed(jobmeter):
    tags = {"lr": "0.10", "warmup_seconds": "5", "basis": "cpu_time", "gpu_id": "a  <b>"}
    jobmeter("run", *(f"--tag={key}={value}" for key, value in tags.items()), "true")
    page = html.unescape(jobmeter("report", "-f", "html").stdout)
    assert [key for key, value in tags.items() if f"<th>{key}</th><td>{value}</td>" not in page] == []


def mark_all(jobmeter, names):
    script = 'for name; do "$0" mark -- begin "$name"; "$0" mark -- end "$name"; "$0" mark -- count "$name"; done'
    return jobmeter.record("--name", "job", "sh", "-ec", script, jobmeter.program, *names).summary


@settings(max_examples=8)
@given(size=st.integers(70, 900), letter=st.sampled_from("aé語😀"), shift=st.integers(0, 3))
def test_long_names_stay_whole_and_apart(jobmeter, size, letter, shift):
    names = {"x" * shift + letter * (size // len(letter.encode())) + ending for ending in ("", "1", "2")}
    summary = mark_all(jobmeter, names)
    assert {name: region["calls"] for name, region in by_name(summary["regions"]).items()} == dict.fromkeys(names, 1)
    assert {name: count["total"] for name, count in by_name(summary["counts"]).items()} == dict.fromkeys(names, 1)


def test_names_that_cannot_be_shown_in_full_stay_apart(jobmeter):
    regions = by_name(mark_all(jobmeter, ["語" * 400 + "1", "語" * 400 + "2", b"Gr\xf6n", b"Gr\xfcn"])["regions"])
    assert sorted(name.partition("…")[0] for name in regions) == ["Gr�n"] * 2 + ["語" * 333] * 2


def test_every_format_has_the_name_as_typed(jobmeter):
    name = "cpu_time  " + "é" * 60
    mark_all(jobmeter, [name])
    for form in "html", "csv", "perun-text":
        assert name in jobmeter("report", "-f", form).stdout, form
    for form in "text", "markdown", "html":
        assert name in jobmeter("compare", "job", "job", "-f", form).stdout, form
    mark_all(jobmeter, ["a  b"])
    assert "a  b: " in jobmeter("report").stdout


@pytest.mark.parametrize("shift", ["", "x"])
def test_no_cut_splits_a_character(jobmeter, shift):
    word = shift + "é" * 100
    shutil.copy(shutil.which("sleep"), jobmeter.folder / word)
    summary = jobmeter.record("--price-unit", word[:30], f"./{word}", "0.3").summary
    assert word.startswith(summary["run"]["name"]) and word.startswith(summary["programs"][0]["name"])
    assert "�" not in jobmeter("report", "-f", "html").stdout
    for words in ("run", "--pue", word * 2, "true"), ("report", word * 30):
        assert "?" not in jobmeter(*words, status=None).stderr


def test_heavy_names_are_kept_after_any_number_of_light_ones(jobmeter):
    regions, truth, summary = record(jobmeter, "heavy-after-many")
    assert regions["heavy"]["seconds"] == pytest.approx(truth["heavy"], abs=0.08)
    assert by_name(summary["counts"])["heavy"]["total"] == 1e9
    assert len(regions) < 3000 and any("lighter ones are left out" in warning for warning in summary["warnings"])
    # Each of its calls weighs less than the names between them, so it may lose its place at first.
    counts = [count["name"] for count in summary["counts"]]
    total = summary["counts"][counts.index("frequent")]["total"]
    assert total == 20_000 or label(summary, f"/counts/{counts.index('frequent')}/total") == "partial"
    assert 15_000 < total <= 20_000


@pytest.mark.plain_only
def test_processes_that_crowd_the_table_lose_no_call_of_an_open_or_heavy_name(jobmeter):
    summary = jobmeter.record("sh", "-c", '"$0" heavy-after-many & "$0" heavy-after-many; wait', MARKED).summary
    regions = by_name(summary["regions"])
    assert (regions["heavy"]["calls"], regions["heavy"]["never_closed_calls"]) == (2, 0)
    assert by_name(summary["counts"])["heavy"]["total"] == 2e9
