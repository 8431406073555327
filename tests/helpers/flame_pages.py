"""Reads a flame graph in Playwright's page, as its reader sees it."""

BOXES = """() => [...document.querySelectorAll(".flame g")].map((box) => ({
  label: box.querySelector("div").textContent, tone: box.dataset.tone, is_found: box.classList.contains("found"),
  share: box.querySelector("rect").getBoundingClientRect().width / box.closest("svg").getBoundingClientRect().width,
}))"""


def boxes(page):
    return page.evaluate(BOXES)


def shares(page):
    """The width of each label's boxes, in percent of the graph's."""
    widths = {}
    for box in boxes(page) if page.locator(".flame svg").is_visible() else []:
        widths[box["label"]] = widths.get(box["label"], 0) + 100 * box["share"]
    return {label: round(width) for label, width in widths.items()}


def found(page):
    return [box["label"] for box in boxes(page) if box["is_found"]]


def box_of(page, label):
    return page.locator(".flame g").filter(has=page.get_by_text(label, exact=True)).first.locator("rect")


def words(page, part):
    """`part` is "status", "found" or "details"."""
    return page.locator(f".flame-{part}").text_content()


def press(page, name):
    page.locator(".flame").get_by_role("button", name=name, exact=True).click()


def search(page, text):
    page.locator(".flame").get_by_role("searchbox").fill(text)
