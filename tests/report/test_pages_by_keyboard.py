"""The run's report without a pointer, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from helpers.browsers import FOCUS_FAULT, faults_in_tabbing, opened
from helpers.crowded_pages import HOST, crowded_report, page_of
from helpers.reports import long_recording

pytestmark = pytest.mark.plain_only

SMALL_WINDOW = {"viewport": {"width": 700, "height": 520}}


def focus_chart(page, title):
    page.keyboard.press("Tab")
    page.get_by_role("application", name=f"{title} o").focus()


def spoken_after(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.locator("#charts [aria-live]").text_content()


def test_the_arrows_read_a_chart_and_keys_zoom_it(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, nodes=1, gpus=1)) as page:
        page.evaluate("document.addEventListener('timespan', ({detail}) => self.span = detail)")
        focus_chart(page, "Job memory")
        assert page.evaluate(FOCUS_FAULT) is None
        assert spoken_after(page, "ArrowRight").startswith("0.1s. Resident: 256 MiB")
        assert spoken_after(page, "ArrowRight").startswith("0.2s. ")
        assert spoken_after(page, "Shift+ArrowRight").startswith("5.2s. ")
        assert spoken_after(page, "End", "ArrowRight", "ArrowLeft") == "1m 39.8s. Resident: 1.5 GiB. Idle tail"
        expect(page.locator(".tooltip:visible")).to_contain_text("Resident: 1.5 GiB")

        # The cursor keeps its time through a zoom, and takes the view along when it leaves it.
        assert spoken_after(page, "Home", "+", "+").startswith("0s. ") and page.evaluate("span") == [0, 25]
        assert spoken_after(page, "End", "ArrowRight").startswith("25.1s. ")
        assert page.evaluate("span") == pytest.approx([0.15, 25.15])
        assert spoken_after(page, "-", "0").startswith("25.1s. ") and page.evaluate("span") == [0, 100]

        page.keyboard.press("Escape")
        expect(page.locator(".tooltip:visible, .cursor:visible")).to_have_count(0)
        assert page.evaluate(FOCUS_FAULT) is None

        for name in "Zoom in", "Earlier", "Zoom out":
            page.get_by_role("button", name=name).press("Enter")
        expect(page.get_by_role("button", name="Zoom out")).to_be_disabled()
        expect(page.get_by_role("button", name="Zoom out")).to_be_focused()


@pytest.mark.costly
def test_the_arrows_reach_every_row_of_the_heat_map(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, nodes=20, gpus=1)) as page:
        focus_chart(page, "GPU use of each node")
        scrolled = page.evaluate("scrollY")
        said = [spoken_after(page, "ArrowUp"), *(spoken_after(page, "ArrowDown") for _ in range(20))]
        uses = dict(re.match(rf"0s\. n(\d+)\.{HOST}: about (\d+)%", text).groups() for text in said)
        assert {int(node): int(use) for node, use in uses.items()} == pytest.approx(
            {n: 90 - n for n in range(20)}, abs=1
        )
        assert said[-1] == said[-2] and page.evaluate("scrollY") == scrolled
        assert spoken_after(page, "End").endswith("about 0%")

        page.get_by_label("Find a node").fill("no such name")
        assert spoken_after(page, "Tab", "ArrowDown", "Home") == "0s"


@pytest.mark.costly
@pytest.mark.parametrize("window", [SMALL_WINDOW, {}, {"viewport": {"width": 390, "height": 740}}])
def test_the_focus_is_always_in_sight(browser, jobmeter, window):
    with opened(browser, crowded_report(jobmeter, nodes=3, gpus=8), **window) as page:
        assert faults_in_tabbing(page) == []
        for link in *page.locator(".finding a").all(), page.locator("a.trust").first:
            link.press("Enter")
            assert page.evaluate(FOCUS_FAULT) is None
            expect(link).not_to_be_focused()


@pytest.mark.costly
def test_every_table_that_scrolls_can_be_scrolled(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, nodes=3), viewport={"width": 390, "height": 740}) as page:
        wide = [
            table for table in page.locator(".table").all() if table.evaluate("(t) => t.scrollWidth > t.clientWidth")
        ]
        assert len(wide) >= 4
        for table in wide:
            assert table.get_attribute("tabindex") == "0" and table.get_attribute("aria-label")
            table.press("ArrowRight")
            expect(table).not_to_have_js_property("scrollLeft", 0)
        page.locator("#gpus .table").press("ArrowDown")
        expect(page.locator("#gpus .table")).not_to_have_js_property("scrollTop", 0)


@pytest.mark.costly
def test_a_tooltip_has_one_unit_and_each_point_its_own_time(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, nodes=1, gpus=1)) as page:
        focus_chart(page, "Job storage")
        assert "Read: 1.5 GiB/s. Written: 0.01 GiB/s" in spoken_after(page, "ArrowRight")
        assert len({spoken_after(page, "ArrowRight").split(". ")[0] for _ in range(30)}) == 30
    with opened(browser, page_of(jobmeter, long_recording(jobmeter.folder, seconds=90_000, interval=10))) as page:
        focus_chart(page, "Job memory")
        assert re.search(r"Resident: 60\.\d GiB \(60(\.\d)? to 6[01](\.\d)? GiB\)", spoken_after(page, "ArrowRight"))
