"""What the tests of pages share: opening them, tabbing through them, and reading them on paper."""

import contextlib
import re
import subprocess

PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True}

# Says what is wrong with the focus, if anything. A point near one of the element's upper corners must belong to it.
FOCUS_FAULT = """() => {
  const focused = document.activeElement;
  if (focused === document.body) return "dropped";
  const name = focused.outerHTML.slice(0, 100);
  const ringed = focused.matches("section") ? focused.querySelector("h2") : focused;
  if (getComputedStyle(ringed).outlineStyle === "none") return `no ring: ${name}`;
  const { left, top, width, height } = ringed.getClientRects()[0];
  const y = Math.max(top, 0) + Math.min(height / 2, 6);
  const isSeen = (x) => focused.contains(document.elementFromPoint(x, y));
  return isSeen(left + 6) || isSeen(left + width - 6) ? null : `hidden: ${name}`;
}"""
TAB_STOPS = """() => [...document.querySelectorAll("a, button, input, select, summary, [tabindex]")]
  .filter((element) => element.tabIndex >= 0 && !element.disabled && element.checkVisibility()).length"""
# Gives the words of each table's headings, and of the last cell in each of its rows.
TABLE_EDGES = """() => [...document.querySelectorAll("table")].map((table) =>
  [...table.querySelectorAll("caption, thead th, tbody tr > :last-child")].map((cell) => cell.textContent))"""
# Gives the tables that are wider than their frame, and the cells whose text runs into the next.
TOO_WIDE = """() => [...document.querySelectorAll(".table, th, td")]
  .filter((element) => element.scrollWidth > element.clientWidth + 1)
  .map((element) => element.textContent.slice(0, 80))"""


@contextlib.contextmanager
def opened(browser, url, **options):
    """Gives a page, and fails in the end if it logged anything or had an error."""
    problems = []
    with browser.new_page(**options) as page:
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.goto(url)
        yield page
    assert problems == [], problems


def faults_in_tabbing(page):
    """Tabs from the top of a fresh page to its last stop, and back. `page` is Playwright's, or a Firefox."""
    stops, faults = page.evaluate(TAB_STOPS), []
    assert stops
    for key in ["Tab"] * stops + ["Shift+Tab"] * (stops - 1):
        page.keyboard.press(key)
        faults.append(page.evaluate(FOCUS_FAULT))
    return [fault for fault in faults if fault]


def without_spaces(text):
    return re.sub(r"[\s\u00ad-]+", "", text)


def text_of_pdf(pdf):
    """The text in the order in which it was drawn, so that a cell's lines stay together. Spaces are left out."""
    return without_spaces(
        subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    )


def a4(page):
    return page.pdf(format="A4", margin=dict.fromkeys(["top", "right", "bottom", "left"], "0.5in"))


def missing_on_paper(page, pdf):
    """The headings and last cells of the page's tables that the PDF lacks, or has fewer times than they occur."""
    cells = [without_spaces(cell) for table in page.evaluate(TABLE_EDGES) for cell in table]
    assert cells
    text = text_of_pdf(pdf)
    return sorted({cell for cell in cells if text.count(cell) < cells.count(cell)})


def too_wide_for_paper(page):
    """A browser shrinks a page that is too wide, so the PDF alone would not show all of these."""
    size = page.viewport_size
    page.set_viewport_size({"width": 698, "height": 1026})
    page.emulate_media(media="print")
    found = page.evaluate(TOO_WIDE)
    page.emulate_media(media="null")
    page.set_viewport_size(size)
    return found
