"""The run's report at 390 px, in Chromium."""

import pytest
from playwright.sync_api import expect

from helpers.browsers import PHONE, opened
from helpers.crowded_pages import REGIONS, crowded_report

pytestmark = [pytest.mark.plain_only, pytest.mark.costly]

# The box and its values must lie between the edges of the toolbar, and below it.
IS_ON_SCREEN = """(box) => [box, ...box.querySelectorAll("strong")].every((part) => {
  const { left, right, top, bottom } = part.getBoundingClientRect();
  const toolbar = document.querySelector(".toolbar").getBoundingClientRect();
  return left >= toolbar.left && right <= toolbar.right && top >= toolbar.bottom && bottom <= innerHeight;
})"""


def tap(page, plot, share, block="center"):
    plot.evaluate("(plot, block) => plot.scrollIntoView({block})", block)
    box = plot.bounding_box()
    page.touchscreen.tap(box["x"] + share * box["width"], box["y"] + box["height"] - 30)


def test_the_toolbar_is_small_and_a_tooltip_fits_and_closes(browser, jobmeter):
    with opened(browser, crowded_report(jobmeter, gpus=1), **PHONE) as page:
        assert page.locator(".toolbar").bounding_box()["height"] <= 48
        expect(page.locator(".spans:visible > span", has_text="Region")).to_have_text([f"Region {r}" for r in REGIONS])
        plot, tooltip = page.locator(".plot").nth(3), page.locator(".tooltip:visible")
        # Two taps in one place would be a double tap.
        for share, close in (
            (0.3, lambda: page.locator(".toolbar output").tap()),
            (0.9, tooltip.tap),
            (0.6, lambda: page.keyboard.press("Escape")),
            (0.3, lambda: page.evaluate("scrollBy(0, 20)")),
        ):
            tap(page, plot, share)
            assert tooltip.evaluate(IS_ON_SCREEN)
            close()
            expect(page.locator(".tooltip:visible, .cursor:visible")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("size", [(390, 740), (320, 568), (740, 390)])
def test_every_tooltip_stays_on_the_screen(browser, jobmeter, size):
    phone = PHONE | {"viewport": dict(zip(("width", "height"), size, strict=True))}
    with opened(browser, crowded_report(jobmeter, nodes=4, gpus=2), **phone) as page:
        page.get_by_text("More figures").tap()
        for plot in page.locator(".plot, .heat .field").all():
            for share, block in (0.25, "start"), (0.6, "center"), (0.95, "end"):
                # At the start, the heat map's few rows would lie under the toolbar.
                tap(page, plot, share, block if plot.get_attribute("class") == "plot" else "end")
                expect(page.locator(".tooltip:visible")).to_have_count(1)
                assert plot.locator(".tooltip").evaluate(IS_ON_SCREEN)
                page.keyboard.press("Escape")
        assert page.locator(".toolbar").bounding_box()["height"] <= 48
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
