"""The page of a comparison."""

import re
import shutil
from urllib.parse import unquote

import pytest

from helpers import browsers, firefox
from helpers.comparisons import compare, summary, write_run
from helpers.crowded_pages import FUNCTION, PATH, REGIONS, TAG_KEY
from helpers.launches import Rank, regions, working
from helpers.reports import Document
from helpers.synthetic import Activity, Frame, Profile, Thread

NAME = 'a b#c?d%e&"é:'
CELLS_ON_SCREEN = """() => document.documentElement.scrollWidth <= 390 &&
  [...document.querySelectorAll(".compared .number")]
  .every((cell) => cell.getBoundingClientRect().width > 0 && cell.getBoundingClientRect().right <= 390)"""


def write_runs(jobmeter, name="app"):
    folders = []
    for started, (run_id, running) in enumerate((("old", 60), ("new", 10))):
        stack = (Frame("<module>", PATH, 1), Frame(FUNCTION, PATH, 7))
        activities = {Activity(stack): running, Activity(stack, "storage", PATH + ".data"): running / 2}
        seconds = int(1.5 * running)
        profile = Profile().add_slice(0, seconds, {Thread(rank=0): activities})
        ranks = [Rank(0, working() | regions(**dict.fromkeys(REGIONS, 0.5)))]
        about = {"settings": {"tag": {TAG_KEY: run_id}}, "command": ["python3", PATH + run_id]}
        folders.append(write_run(jobmeter, run_id, started, name, ranks, seconds=seconds, profile=profile, about=about))
        for file in "report.html", "summary.json":
            jobmeter("report", folders[-1], "-o", folders[-1] / file)
    return folders


def linked(page, html=None):
    urls = re.findall(r'<a href="([^"]*)">Report of', html or page.read_text())
    assert all(re.fullmatch(r"[\w%./-]+", url, re.ASCII) and not url.startswith("/") for url in urls)
    return [(page.parent / unquote(url)).resolve() for url in urls]


def test_links_lead_from_the_page_to_the_reports_that_exist(jobmeter):
    a, b = write_runs(jobmeter, NAME)
    reports = [a / "report.html", b / "report.html"]
    (jobmeter.folder / "deep" / "er").mkdir(parents=True)
    for page in jobmeter.folder / "deep/er/page.html", b / "page.html":
        jobmeter("compare", NAME, "-o", page)
        assert linked(page) == reports
    assert linked(jobmeter.folder / "piped.html", jobmeter("compare", NAME, "-f", "html").stdout) == reports
    page = jobmeter.folder / "deep" / "redirected.html"
    with page.open("w") as file:
        jobmeter("compare", NAME, "-f", "html", stdout=file)
    assert linked(page) == reports
    reports[0].unlink()
    jobmeter("compare", NAME, "-o", page)
    assert linked(page) == reports[1:]


def test_a_lone_summary_has_rows_and_a_link_but_no_graph(jobmeter):
    a, b = write_runs(jobmeter)
    page = jobmeter.folder / "page.html"
    shutil.copy(a / "summary.json", jobmeter.folder / "baseline.json")
    (jobmeter.folder / "report.html").write_text("of another run")
    jobmeter("compare", "baseline.json", "app", "-o", page)
    document = Document(page.read_text())
    assert "no flame graph, because A is only a summary" in document.text and "script" not in document.tags
    assert "waiting for storage" in document.text
    assert linked(page) == [a / "report.html", b / "report.html"]


def test_colour_follows_what_is_better(jobmeter):
    def tones(rate, score):
        a, b = (
            summary(counts=[{"name": "images", "per_second": r}], results=[{"name": "loss", "value": s}])
            for r, s in ((100, 1), (rate, score))
        )
        return re.findall(r'"number toned (\w+)"', compare(jobmeter, a, b, "-f", "html").stdout)

    assert (tones(50, 1), tones(200, 1), tones(100, 2), tones(100, 0.5)) == (["warning"], ["good"], [], [])


@pytest.fixture
def page_url(jobmeter):
    write_runs(jobmeter)
    jobmeter("compare", "app", "-o", "page.html")
    return (jobmeter.folder / "page.html").as_uri()


@pytest.mark.costly
def test_the_page_fits_a_phone_and_paper(browser, page_url):
    with browsers.opened(browser, page_url, **browsers.PHONE) as page:
        assert page.evaluate(CELLS_ON_SCREEN) and page.evaluate(browsers.TOO_WIDE) == []
        assert "run_one_more_step" in page.locator("#flame-difference").inner_text()
    with browsers.opened(browser, page_url) as page:
        assert browsers.too_wide_for_paper(page) == []
        assert browsers.missing_on_paper(page, browsers.a4(page)) == []
        page.get_by_role("link", name="Report of A").click()
        assert page.url.endswith("/app/old/report.html")


@pytest.mark.costly
@pytest.mark.skipif(not firefox.PROGRAM, reason="Firefox is not installed")
def test_the_page_in_firefox(page_url, tmp_path):
    (tmp_path / "firefox").mkdir()
    with firefox.started(tmp_path / "firefox") as page:
        page.goto(page_url)
        assert "run_one_more_step" in page.evaluate("() => document.querySelector('#flame-difference').innerText")
        assert browsers.missing_on_paper(page, page.pdf()) == []
        assert page.take_errors() == []
