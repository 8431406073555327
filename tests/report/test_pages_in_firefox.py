"""Every kind of page in Firefox. Each test also fails on an error in a page's script."""

import pytest

from helpers import firefox as driver
from helpers.browsers import FOCUS_FAULT, faults_in_tabbing, missing_on_paper, text_of_pdf
from helpers.crowded_pages import (
    crowded_comparison,
    crowded_report,
    crowded_sweep,
    page_of,
    served_fleet,
    summary_with_every_column,
)
from helpers.harness import wait_until

pytestmark = [
    pytest.mark.plain_only,
    pytest.mark.costly,
    pytest.mark.xdist_group("firefox"),
    pytest.mark.skipif(not driver.PROGRAM, reason="Firefox is not installed"),
]


@pytest.fixture(scope="module")
def running_firefox(tmp_path_factory):
    with driver.started(tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture
def firefox(running_firefox):
    yield running_firefox
    assert running_firefox.take_errors() == []


def test_an_error_in_a_script_would_be_seen(firefox, tmp_path):
    (tmp_path / "page.html").write_text("<!DOCTYPE html><script>missing()</script>")
    firefox.goto((tmp_path / "page.html").as_uri())
    assert wait_until(firefox.take_errors) == ["ReferenceError: missing is not defined"]


def test_a_report_by_keyboard_and_in_print(firefox, jobmeter):
    firefox.goto(crowded_report(jobmeter, nodes=3))
    assert faults_in_tabbing(firefox) == []
    firefox.evaluate("() => document.querySelector('[aria-label^=\"Job memory over\"]').focus()")
    for key in "End", "+", "ArrowLeft":
        firefox.press(key)
    assert firefox.evaluate("() => document.querySelector('.toolbar output').value") == "50s to 1m 40s"
    assert firefox.evaluate("() => document.querySelector('#charts [aria-live]').textContent").count("1.5 GiB") == 3
    assert firefox.evaluate(FOCUS_FAULT) is None
    pdf = firefox.pdf()
    assert missing_on_paper(firefox, pdf) == []
    # The end of each chart's axis is on the paper.
    assert text_of_pdf(pdf).count("1m30s") >= firefox.evaluate("() => document.querySelectorAll('.plot').length")


def test_a_page_without_a_script_prints_every_column_and_its_closed_sections(firefox, jobmeter):
    firefox.goto(page_of(jobmeter, summary_with_every_column(jobmeter)))
    pdf = firefox.pdf()
    assert missing_on_paper(firefox, pdf) == [] and "Meanmemory" in text_of_pdf(pdf)
    assert not firefox.evaluate("() => document.querySelector('details table').checkVisibility()")


@pytest.mark.parametrize("write_page", [crowded_comparison, crowded_sweep])
def test_pages_of_several_runs(firefox, jobmeter, write_page):
    firefox.goto(write_page(jobmeter))
    assert faults_in_tabbing(firefox) == [] and missing_on_paper(firefox, firefox.pdf()) == []


def test_the_fleet(firefox, jobmeter, workers):
    firefox.goto(served_fleet(jobmeter, workers, 5))
    wait_until(lambda: firefox.evaluate("() => document.querySelectorAll('tbody tr').length") == 5)
    assert faults_in_tabbing(firefox) == [] and missing_on_paper(firefox, firefox.pdf()) == []
