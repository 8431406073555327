"""The fleet's page by keyboard and in print, in Chromium."""

import pytest
from playwright.sync_api import expect

from helpers.browsers import (
    FOCUS_FAULT,
    a4,
    faults_in_tabbing,
    missing_on_paper,
    opened,
    text_of_pdf,
    too_wide_for_paper,
)
from helpers.crowded_pages import served_fleet

pytestmark = [pytest.mark.plain_only, pytest.mark.costly]


def test_the_focus_is_kept_and_all_workers_are_printed(browser, jobmeter, workers):
    with opened(browser, served_fleet(jobmeter, workers, 205), viewport={"width": 390, "height": 740}) as page:
        hosts = page.locator("tbody th")
        expect(hosts).to_have_count(200, timeout=30_000)
        assert faults_in_tabbing(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        pdf = a4(page)
        assert missing_on_paper(page, pdf) == [] and too_wide_for_paper(page) == []
        assert text_of_pdf(pdf).count("worker") == 203
        expect(hosts).to_have_count(200)

        page.get_by_role("button", name="Show all").press("Enter")
        expect(hosts).to_have_count(205)
        assert page.evaluate(FOCUS_FAULT) is None
