"""jobmeter.load, the DataFrame, and the report in a notebook."""

import shutil

import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect, sync_playwright

from helpers.reports import long_recording

# The package uses the plain build.
pytestmark = pytest.mark.plain_only


def test_load_gives_what_report_does(python, jobmeter):
    for name in "first", "second":
        jobmeter("run", "--name", name, "true")
    latest, first, priced, lone, missing, without_pandas = python.run("""
        def message(action):
            try:
                action()
            except (jobmeter.Error, ImportError) as error:
                return str(error)

        run = jobmeter.load()
        sys.modules["pandas"] = None
        tell([
            run.summary, jobmeter.load("first").summary, jobmeter.load(pue=2).summary,
            jobmeter.load(run.folder / "summary.json").summary, message(lambda: jobmeter.load("--absent")),
            message(run.to_pandas),
        ])
    """)
    assert latest == lone == jobmeter.report("second") and first == jobmeter.report("first")
    assert priced == jobmeter.report("--pue", "2") != latest
    assert "cannot read --absent" in missing and "pip install pandas" in without_pandas


def test_frame_has_every_sample_of_the_run_that_was_loaded(python, jobmeter):
    jobmeter("run", "--name", "first", "sleep", "0.25")
    (jobmeter.folder / "=NA.csv").write_text("index, utilization.gpu [%]\n0, 40 %\n0, 60 %\n")
    rows, log_rows = python.run("""
        run, log = jobmeter.load(), jobmeter.load("=NA.csv", interval=1)
        with jobmeter.measure(name="later"):
            os.chdir("/")
        frames = run.to_pandas(), log.to_pandas()
        assert str(frames[0]["time"].dt.tz) == "UTC" and frames[1]["time"].isna().all() and log.folder is None
        tell([frame[["host", "metric", "entity", "value"]].values.tolist() for frame in frames])
    """)
    samples = jobmeter.samples("first")
    assert rows == [[row["host"], row["metric"], row["entity"], float(row["value"])] for row in samples]
    assert [(host[:3], value) for host, _, _, value in log_rows] == [("=NA", 40), ("=NA", 60)]


def test_many_runs_are_a_table(python, jobmeter):
    for name in "007", "=b":
        jobmeter("run", "--name", name, "true")
    python.run("""
        runs = jobmeter.load("jobmeter-results")
        frame = runs.to_pandas()
        assert sorted(frame.name) == ["007", "=b"] and frame["cost"].isna().all()
        assert runs._repr_html_() is None and "007" in runs._repr_markdown_() and len(runs.summary["runs"]) == 2
    """)


@pytest.mark.costly
def test_report_shows_in_a_notebook(python, jobmeter, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(jobmeter.home))
    manager, client = start_new_kernel(env=jobmeter.env, cwd=jobmeter.folder)
    shown = []

    def keep(message):
        if message["msg_type"] == "execute_result":
            shown.append(message["content"]["data"]["text/html"])

    cells = [
        "import jobmeter\nwith jobmeter.measure(name='<b>\"cell') as run, jobmeter.region('training'): pass\nrun",
        f"jobmeter.load({str(long_recording(jobmeter.folder))!r})",
    ]
    try:
        for cell in cells:
            assert client.execute_interactive(cell, output_hook=keep, timeout=60)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

    notebook = jobmeter.folder / "notebook.html"
    notebook.write_text('<meta charset="utf-8">' + "".join(shown))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(notebook.as_uri())
        measured, loaded = page.frames[1:]
        expect(measured.locator("h1")).to_contain_text('<b>"cell')
        expect(measured.locator("main")).to_contain_text("training")
        # A browser does not draw a frame that is off the screen.
        loaded.frame_element().scroll_into_view_if_needed()
        expect(loaded.locator("canvas").first).to_be_visible()
        measured.locator("a[href='#quality']").first.click()
        expect(measured.locator("#quality")).to_be_in_viewport()
        assert measured.evaluate("origin") == "null" and page.locator("h1").count() == 0
