"""The differential flame graph on a comparison's page, in Chromium."""

import pytest

from helpers.browsers import PHONE, opened
from helpers.described_code import MAIN, in_main, own, write_job
from helpers.flame_pages import box_of, boxes, found, press, search, shares, words

pytestmark = [pytest.mark.plain_only, pytest.mark.costly]

WAITS = in_main(own("<load>"), wait="sleep")
# "steady" differs by only 8 samples, which can be chance.
SECONDS = {
    "a": {in_main(own("gone")): 6, in_main(own("steady")): 0.5, in_main(own("slower")): 4, WAITS: 9.5},
    "b": {in_main(own("new")): 5.75, in_main(own("steady")): 0.75, in_main(own("slower")): 6, WAITS: 7.5},
}


@pytest.fixture
def page(browser, jobmeter):
    recordings = []
    for side, seconds in SECONDS.items():
        (jobmeter.folder / side).mkdir()
        recordings.append(write_job(jobmeter.folder / side, {MAIN: {each: n / 20 for each, n in seconds.items()}}))
    path = jobmeter.folder / "comparison.html"
    jobmeter("compare", *recordings, "-o", path)
    with opened(browser, path.as_uri(), **PHONE) as opened_page:
        yield opened_page


def test_colours_and_labels_show_the_change_also_of_code_that_is_gone(page):
    tones = {box["label"]: box["tone"] for box in boxes(page)}
    changed = {"gone −6 s": "shrank-much", "<load> −2 s": "shrank", "slower +2 s": "grew", "new +5.8 s": "grew-much"}
    assert tones.items() >= (changed | {"steady": "same", "all": "same"}).items()
    press(page, "B")
    assert shares(page)["slower +2 s"] == 30 and "gone −6 s" not in shares(page)
    press(page, "A")
    assert shares(page)["gone −6 s"] == 30 and "new +5.8 s" not in shares(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_details_and_a_search_give_both_times(page):
    box_of(page, "gone −6 s").tap()
    assert words(page, "details").startswith("A 6 s, B 0 s: −6 s (only in A) gone job.py")
    assert shares(page)["gone −6 s"] == 100
    press(page, "Reset")
    search(page, "slow")
    assert found(page) == ["slower +2 s"] and words(page, "found") == "“slow”: A 4 s, B 6 s: +2 s (50% more)."
    press(page, "Waiting")
    assert shares(page)["<load> −2 s"] == 100 and found(page) == []
