"""The pages as Chromium prints them."""

import pytest
from playwright.sync_api import expect

from helpers.browsers import (
    a4,
    faults_in_tabbing,
    missing_on_paper,
    opened,
    text_of_pdf,
    too_wide_for_paper,
    without_spaces,
)
from helpers.crowded_pages import REGIONS, TAG_KEY, crowded_report, crowded_sweep, page_of, summary_with_every_column

pytestmark = [pytest.mark.plain_only, pytest.mark.costly]


def test_a_page_without_a_script_prints_every_column_and_its_closed_sections(browser, jobmeter):
    with opened(browser, page_of(jobmeter, summary_with_every_column(jobmeter))) as page:
        assert page.locator("script").count() == 0 and page.locator("#gpus th").count() >= 14
        pdf = a4(page)
        assert missing_on_paper(page, pdf) == [] and too_wide_for_paper(page) == []
        assert all(without_spaces(text) in text_of_pdf(pdf) for text in (*REGIONS, TAG_KEY, "Mean memory"))
        expect(page.locator("details table").first).to_be_hidden()


def test_tables_that_scroll_print_whole_and_the_charts_print_without_their_cursor(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, nodes=5)) as page:
        assert page.locator("#gpus .table").evaluate("(table) => table.scrollHeight > 2 * table.clientHeight")
        page.locator(".plot").first.press("ArrowRight")
        pdf = a4(page)
        assert missing_on_paper(page, pdf) == [] and too_wide_for_paper(page) == []
        text = text_of_pdf(pdf)
        assert all(without_spaces(f"Region {name}") in text for name in REGIONS)
        assert "Steadywork" not in text and "arrowkeys" not in text
        expect(page.locator("details[open]")).to_have_count(0)


def test_many_runs_scroll_on_a_phone_and_print_every_tag_and_result(browser, jobmeter):
    with opened(browser, crowded_sweep(jobmeter), viewport={"width": 390, "height": 740}) as page:
        assert page.locator("thead th").count() >= 14 and faults_in_tabbing(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("tbody th").first.bounding_box()["width"] < 390 / 2
        assert missing_on_paper(page, a4(page)) == [] and too_wide_for_paper(page) == []
