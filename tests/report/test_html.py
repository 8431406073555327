"""The HTML report as a file. test_html_in_browser.py has what needs a browser."""

import pytest

from helpers.crowded_pages import crowded_run
from helpers.reports import (
    GIB,
    HOSTILE,
    WEEK,
    Document,
    finding,
    html_report,
    long_recording,
    saved_summary,
    with_every_string,
)


def highest(line):
    return max(point[2] if isinstance(point, list) else point for point in line["points"] if point is not None)


def test_every_run_saves_a_report_and_names_it(jobmeter):
    last_line = jobmeter("run", "--", "true").stderr.splitlines()[-1]
    path = jobmeter.recording().with_name("report.html")
    assert (jobmeter.folder / last_line.split()[-1]) == path
    page = Document(path.read_text())
    assert page.html == html_report(jobmeter).html
    assert "true finished in" in page.text and "too few readings" in page.text
    assert "script" not in page.tags and len(page.html) < 30_000

    path.unlink()
    assert jobmeter("report").stdout.splitlines()[-1].endswith(path.parent.name)


def test_a_real_job_is_charted(jobmeter):
    summary = jobmeter.record("--", "python3", "-c", "import time; held = b'x' * 200_000_000; time.sleep(1)").summary
    page = html_report(jobmeter)
    assert highest(page.panel("Job memory")["lines"][0]) == pytest.approx(summary["job"]["peak_memory_bytes"], rel=0.05)
    assert "GPU" not in " ".join(panel["title"] for panel in page.charts()["panels"])
    assert "Permission is hereby granted" in page.html and "sourceMappingURL" not in page.html


@pytest.mark.plain_only
def test_a_week_on_eight_gpus_is_small_and_keeps_its_peaks_and_gaps(jobmeter):
    # Just under the length at which the buckets double, so that there are as many as there can be.
    for seconds in WEEK, 980_000:
        page = html_report(jobmeter, long_recording(jobmeter.folder, seconds, interval=30, gpus=8))
        assert len(page.html.encode()) < 3_000_000
        memory = page.panel("GPU memory")
        assert [line["label"] for line in memory["lines"]] == [f"GPU {index}" for index in range(8)]
        assert highest(memory["lines"][0]) == pytest.approx(77 * GIB, rel=1e-3)
        assert highest(memory["lines"][1]) < 43 * GIB
        assert highest(page.panel("Job memory")["lines"][0]) == pytest.approx(200 * GIB, rel=1e-3)
        for panel in page.charts()["panels"]:
            points = panel["lines"][0]["points"]
            gap = [index / len(points) for index, point in enumerate(points) if point is None]
            assert (gap[0], gap[-1]) == pytest.approx((0.6, 0.65), abs=0.005), panel["title"]


def test_charts_show_limits(jobmeter):
    page = html_report(jobmeter, long_recording(jobmeter.folder))
    for title, limit in {"GPU memory": 80 * GIB, "GPU power": 700, "Job CPU": 32, "Job memory": 256 * GIB}.items():
        assert page.panel(title)["limit"] == pytest.approx(limit, rel=1e-3)
        assert page.panel(title)["top"] > limit
    assert page.panel("GPU memory")["note"] == "peak 77 GiB · capacity 80 GiB"


def test_an_axis_has_one_unit(jobmeter):
    page = html_report(jobmeter, crowded_run(jobmeter.folder, nodes=1, gpus=1))
    assert [label for _, label in page.panel("Job memory")["ticks"]] == ["0", "0.5 GiB", "1 GiB", "1.5 GiB"]


def test_a_chart_says_when_its_readings_are_suspect(jobmeter, gpus):
    gpus.set(used_mib=200_000)
    jobmeter("run", "--", "sleep", "0.8")
    page = html_report(jobmeter)
    assert "suspect" in page.panel("GPU memory")["note"] and "suspect" not in page.panel("GPU power")["note"]


def test_many_gpus_become_one_band_that_keeps_the_peak(jobmeter):
    nodes = [long_recording(jobmeter.folder, gpus=8, host=host) for host in ("a", HOSTILE)]
    page = html_report(jobmeter, *nodes)
    (line,) = page.panel("GPU memory")["lines"]
    assert line["label"] == "Mean of 16 GPUs" and highest(line) == pytest.approx(77 * GIB, rel=1e-3)
    assert line["points"][50][1] == pytest.approx(44 * GIB, rel=0.01)
    assert [line["label"] for line in page.panel("Job memory")["lines"]] == ["Resident on a", f"Resident on {HOSTILE}"]
    assert page.tags.count("script") == 2 and "img" not in page.tags


def test_a_summary_alone_gives_all_but_the_charts(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder))
    unplaced = finding(id="swapping", start_seconds=None, max_gain_seconds=None, max_gain_joules=None, evidence={})
    summary |= {"verdict": "The GPU waits.", "findings": [finding(), unplaced]}
    page = html_report(jobmeter, saved_summary(jobmeter, summary))
    assert "a summary holds no readings" in page.text and "script" not in page.tags
    assert "The GPU waits." in page.text and "Upload from a job without a GPU." in page.text
    assert "Cause upload Paused time 1m 30s Peak memory 3 GiB Time until limit 1m 15s" in page.text
    assert page.text.count("Saves at most") == page.text.count("Saves at most 1m 30s and 2 Wh") == 1
    assert page.text.count("8m 30s to 10m 00s") == 1 and "data-start" not in page.attributes


def test_a_log_shows_its_gpus_and_no_job(jobmeter):
    log = jobmeter.folder / "gpus.csv"
    rows = [f"2026/03/01 09:00:{second:02}.000, 0, 90 %, 300.00 W" for second in range(20)]
    log.write_text("\n".join(["timestamp, index, utilization.gpu [%], power.draw [W]", *rows, ""]))
    summary = jobmeter.report(log)
    page = html_report(jobmeter, saved_summary(jobmeter, summary))
    assert {"GPU use", "GPU energy", "All figures of the job and the machine"} <= set(page.pieces)
    assert not {"Storage I/O", "This job", "System"} & set(page.pieces)


def test_unknown_figures_are_not_zero_and_doubtful_ones_say_why(jobmeter):
    summary = jobmeter.report(long_recording(jobmeter.folder))
    summary["job"]["peak_memory_bytes"] = summary["gpus"][1]["mean_watts"] = None
    summary["quality"] |= {
        "/job/peak_memory_bytes": {"label": "unavailable", "reason": "nobody looked"},
        "/gpus/0/peak_memory_bytes": {"label": "suspect", "reason": "the gauge is stuck"},
    }
    page = html_report(jobmeter, saved_summary(jobmeter, summary))
    assert "Peak memory unknown" in page.text and "unavailable Peak memory Reason: nobody looked." in page.text
    assert "80 GiB unknown" in page.text
    assert "suspect 77 GiB" in page.text and "suspect Peak memory (GPU) Reason: the gauge is stuck." in page.text


def test_names_and_commands_stay_text(jobmeter):
    jobmeter.folder = jobmeter.folder / "<b>&"
    jobmeter.folder.mkdir()
    jobmeter("run", "--name", "<i>'\"&", "--", "true", "</script><!--", b"\xff\x1b\xc3")
    page = Document(jobmeter.recording().with_name("report.html").read_text())
    assert "true '</script><!--' '\ufffd\ufffd\ufffd'" in page.pieces
    assert any(piece.endswith("/<b>&") for piece in page.pieces)
    assert not {"b", "i", "script", "comment"} & set(page.tags)


def test_no_string_of_a_summary_becomes_markup(jobmeter):
    summary = jobmeter.report(*(long_recording(jobmeter.folder, host=host) for host in "ab"))
    summary |= {"verdict": "", "warnings": [""], "findings": [finding(evidence={HOSTILE: ""})]}
    summary["run"]["factors"]["price_unit"] = ""
    summary["run"]["tags"] = {HOSTILE: ""}
    summary["energy"]["job"]["cost"] = summary["findings"][0]["max_gain_cost"] = 1
    summary["quality"][f"/job/{HOSTILE}"] = {"label": "", "reason": ""}
    plain, hostile = (
        html_report(jobmeter, saved_summary(jobmeter, with_every_string(summary, text))) for text in ("word", HOSTILE)
    )
    assert (hostile.tags, hostile.attributes) == (plain.tags, plain.attributes)
    assert "img" not in hostile.tags and hostile.pieces.count(HOSTILE) > 10


@pytest.mark.parametrize("junk", [None, 1e300, "text", [1], {"a": []}])
def test_a_summary_with_the_wrong_types_still_gives_a_page(jobmeter, junk):
    def spoiled(value):
        if isinstance(value, dict):
            return {key: spoiled(item) for key, item in value.items()}
        return [spoiled(item) for item in value] if isinstance(value, list) else junk

    summary = jobmeter.report(long_recording(jobmeter.folder, seconds=20)) | {"findings": [finding(), junk]}
    path = saved_summary(jobmeter, spoiled(summary) | {"schema": 1})
    assert html_report(jobmeter, path).html.endswith("</html>\n")
    assert jobmeter("report", "--format", "markdown", path).stdout.startswith("### ")


def test_running_and_interrupted_runs_say_so(jobmeter):
    process = jobmeter.start("run", "--interval", "0.1", "--", "sleep", "60")
    jobmeter.wait_for_samples(8)
    page = html_report(jobmeter)
    assert "sleep is still running" in page.text and page.panel("Job memory")
    jobmeter.kill_everything()
    process.communicate()
    page = html_report(jobmeter)
    assert "sleep was interrupted" in page.text and "partial" in page.pieces and page.panel("Job memory")
