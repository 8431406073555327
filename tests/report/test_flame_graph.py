"""The profile's section of the HTML report. A test in Chromium also fails on an error in the page."""

import contextlib

import pytest

from helpers import synthetic
from helpers.browsers import PHONE, a4, faults_in_tabbing, opened, text_of_pdf
from helpers.described_code import (
    AWAITS_TASK,
    MAIN,
    in_main,
    in_worker,
    library,
    own,
    worker_thread,
    write_job,
)
from helpers.flame_pages import box_of, boxes, found, press, search, shares, words
from helpers.profiled_nodes import write_profiled_node
from helpers.reports import HOSTILE, html_report, saved_summary
from helpers.synthetic import Frame, Profile, Thread

pytestmark = pytest.mark.plain_only

LOADS = in_main(own("load", 12), library("gzip.py", "read"), wait="pipe", target="xz")
SORTS = in_main(own("sort", 20), own("merge", 30), own("sort", 20), own("merge", 31))
HELPS = in_worker(own("assist", 40))


def two_phases(time):
    """The main thread loads for 5 s and sorts for 15 s. One worker helps with the last 10 s, and one never does."""
    return {
        MAIN: {LOADS if time < 5 else SORTS: 1},
        worker_thread(0): {HELPS if time >= 10 else AWAITS_TASK: 1},
        worker_thread(1): {AWAITS_TASK: 1},
    }


@pytest.fixture
def show(browser, jobmeter):
    with contextlib.ExitStack() as pages:

        def open_page(*sources, **options):
            path = jobmeter.folder / "report.html"
            jobmeter("report", *(sources or [write_job(jobmeter.folder, two_phases)]), "-o", path)
            return pages.enter_context(opened(browser, path.as_uri(), **options))

        yield open_page


def choose(page, start):
    select = page.get_by_role("combobox", name="Threads")
    (label,) = [text for text in select.locator("option").all_text_contents() if text.startswith(start)]
    select.select_option(label=label)


def test_widths_follow_the_kind_of_time_the_threads_and_the_span(show):
    page = show()
    assert words(page, "status") == "Running and waiting time of all threads, from 0s to 20s."
    assert shares(page).items() >= {"all": 100, "<module>": 67, "load": 17, "[pipe: xz]": 17, "assist": 33}.items()
    own_labels = {box["label"] for box in boxes(page) if box["tone"] == "own"}
    assert own_labels == {"<module>", "load", "sort", "merge", "assist"}
    press(page, "Waiting")
    assert shares(page)["load"] == 100
    page.get_by_label("Idle waits").check()
    assert shares(page)["Queue.get"] == 86
    press(page, "Running")
    assert shares(page)["assist"] == 40
    choose(page, "python3, main thread")
    assert shares(page)["<module>"] == 100

    press(page, "Reset")
    page.evaluate("timeline.show(2.9, 7.2)")
    assert words(page, "status").endswith("from 3s to 7s (the nearest that the profile has to 2.9s to 7.2s).")
    assert shares(page)["load"] == 50 and "assist" not in shares(page)
    choose(page, "other threads of python3")
    assert shares(page) == {} and page.get_by_text("The profile has no such time.").is_visible()


def test_a_finding_opens_its_span_its_thread_and_its_function(show, jobmeter):
    def second(time):
        return {MAIN: {LOADS if 6 <= time < 14 else in_main(own(f"step{time}")): 1}, worker_thread(0): {AWAITS_TASK: 1}}

    page = show(write_job(jobmeter.folder, second))
    links = page.get_by_role("link", name="Show in the flame graph")
    assert page.locator(".finding").count() == 2 and links.count() == 1
    page.locator(".finding", has_text="long_wait").locator(links).click()
    assert words(page, "status") == "Waiting time of python3, main thread of pid 100, from 6s to 14s."
    assert found(page) == ["load"] and words(page, "details") == "8 s, 100% load /home/user/job.py:12"
    assert page.evaluate("timeline.marked") == [6, 14]
    assert 0 <= page.locator(".flame-view:focus").bounding_box()["y"] < 300


def test_without_a_script_or_stacks_the_tables_remain(jobmeter):
    recording = write_job(jobmeter.folder, two_phases)
    page = html_report(jobmeter, recording)
    alone = html_report(jobmeter, saved_summary(jobmeter, jobmeter.report(recording)))
    assert "The flame graph needs JavaScript" in page.text and "a summary holds no stacks" in alone.text
    for text in page.text, alone.text:
        assert "merge job.py:31" in text and "pipe xz load job.py:12" in text and "The whole run, from" in text
    assert "Apache License" in page.html and "Mike Bostock" in page.html and len(page.html) < 350_000


@pytest.mark.costly
def test_a_search_counts_recursion_once_and_takes_no_pattern(show):
    page = show()
    search(page, "MERG")
    assert found(page) == ["merge", "merge"] and words(page, "found") == "“MERG”: 15 s, 50%."
    search(page, "gzip.py")
    assert found(page) == ["read"]
    search(page, "job.py:12")
    assert found(page) == ["load"]
    for text in ".*", "(", "<b>", "job.py:13":
        search(page, text)
        assert found(page) == [] and words(page, "found") == f"“{text}”: not found here."
    search(page, "[pipe")
    assert found(page) == ["[pipe: xz]"]


@pytest.mark.costly
def test_a_zoom_outlasts_a_new_span_and_the_page_stays_still(show):
    page = show()
    size = page.locator(".flame").bounding_box()["height"]
    box_of(page, "load").click()
    assert shares(page) == dict.fromkeys(["all", "python3", "<module>", "load", "read", "[pipe: xz]"], 100)
    assert words(page, "details") == "5 s, 17% load /home/user/job.py:12"
    page.evaluate("timeline.show(0, 10)")
    assert shares(page)["load"] == 100 and page.locator(".flame").bounding_box()["height"] == size
    page.evaluate("timeline.show(10, 20)")
    assert shares(page)["<module>"] == 100 and "load" not in shares(page)
    box_of(page, "all").click()
    assert shares(page)["assist"] == 50 and page.locator(".flame").bounding_box()["height"] == size


@pytest.mark.costly
def test_a_row_of_a_table_highlights_its_function(show):
    page = show()
    page.evaluate("timeline.show(10, 20)")
    page.locator("#waits").get_by_role("button", name="load").click()
    assert words(page, "status") == "Waiting time of all threads, from 0s to 20s." and found(page) == ["load"]


@pytest.mark.costly
def test_library_frames_do_not_bury_the_users_code(show, jobmeter):
    start_up = [library("runpy.py", f"start{number}") for number in range(40)]
    wrappers = [library("json.py", name) for name in ("dumps", "encode", "iterencode")]
    deep = synthetic.Activity((*start_up, own("save"), *wrappers, own("to_json"), library("os.py", "fspath")))
    page = show(write_job(jobmeter.folder, {MAIN: {deep: 1}}))
    assert list(shares(page)) == ["all", "python3", "save", "dumps", "to_json", "fspath"]
    search(page, "iterencode")
    assert words(page, "found") == "“iterencode”: 20 s, 100%. “All frames” shows more of it."
    page.get_by_label("All frames").check()
    assert len(boxes(page)) == 48 and found(page) == ["iterencode"]


@pytest.mark.costly
def test_the_keys_move_among_boxes_and_zoom(show):
    page = show()
    assert faults_in_tabbing(page) == []
    page.locator(".flame-view").focus()
    read = []
    for key in "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowLeft", "ArrowDown", "ArrowRight", "Enter":
        page.keyboard.press(key)
        read.append(page.locator(".flame-details code").first.text_content())
    assert read == ["python3", "<module>", "assist", "assist", "<module>", "sort", "load", "load"]
    assert shares(page)["load"] == 100
    assert page.locator(".flame-details").get_attribute("aria-live") == "polite"
    page.keyboard.press("Escape")
    assert shares(page)["load"] == 17 and page.locator(".flame-view:focus .current").get_attribute("name") == "load"


@pytest.mark.costly
def test_ranks_pools_and_threads_can_be_chosen(show, jobmeter):
    def node(rank):
        threads = {Thread(rank=rank): {in_main(own(f"solve{rank}")): 10}}
        threads |= {Thread(tid=200 + n, name=f"io-{n}", rank=rank): {HELPS: 1 + n} for n in range(3)}
        return write_profiled_node(jobmeter.folder, f"n{rank}", [rank], Profile().add_slice(0, 10, threads), 2)

    page = show(node(0), node(1))
    choose(page, "rank 1")
    assert "solve0" not in shares(page) and shares(page)["solve1"] in (62, 63)
    choose(page, "io threads of python3 (12 s)")
    assert shares(page)["assist"] == 100
    choose(page, "python3: io-2, thread 202 of pid 100, rank 0, n0 (3 s)")
    box_of(page, "assist").hover()
    assert words(page, "details").startswith("3 s, 100%")


@pytest.mark.costly
def test_it_needs_no_charts(show, jobmeter):
    profile = Profile(rate=32)
    for time in range(20):
        profile.add_slice(time, time + 1, two_phases(time))
    page = show(synthetic.write(jobmeter.folder / "job.jmr", {}, 20, profile=profile))
    assert page.locator(".chart").count() == 0
    page.locator("#hotspots").get_by_role("button", name="assist").click()
    assert found(page) == ["assist"] and shares(page)["assist"] == 40


@pytest.mark.costly
def test_hostile_names_stay_text(show, jobmeter):
    name = "</script><img src=x onerror=alert(1)> \"' &amp;"
    threads = {
        Thread(program="<i>", name="<b>1"): {in_main(Frame(name, f"/home/{HOSTILE}.py", 3)): 1},
        Thread(200, program="__proto__"): {in_main(own("constructor"), wait="pipe", target=name): 1},
    }
    page = show(write_job(jobmeter.folder, threads))
    (label,) = [label for label in shares(page) if label.startswith("</script>")]
    assert {"<i>", "__proto__", "constructor"} <= shares(page).keys()
    page.locator("#hotspots").get_by_role("button", name=label).click()
    assert found(page) == [label] and f"/home/{HOSTILE}.py:3" in words(page, "details")
    choose(page, "<i>: <b>1")
    assert "<i>: <b>1" in words(page, "status") and page.locator("main :is(img, b, i:not([data-tone]))").count() == 0


@pytest.mark.costly
def test_on_a_phone_the_details_stay_on_the_screen_and_close(show):
    page = show(**PHONE)
    box_of(page, "assist").evaluate("(box) => box.scrollIntoView({block: 'end'})")
    box_of(page, "assist").tap()
    details = page.locator(".flame-details").bounding_box()
    assert words(page, "details").startswith("10 s, 33% assist") and shares(page)["assist"] == 100
    assert details["y"] + details["height"] <= PHONE["viewport"]["height"] + 1
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.locator(".flame-status").tap()
    assert "assist" not in words(page, "details")


@pytest.mark.costly
def test_paper_has_more_rows_than_the_screen_and_says_what_it_shows(show, jobmeter):
    deep = in_main(*(own(f"level{number}") for number in range(30)), library("os.py", "innermost"), wait="sleep")
    page = show(write_job(jobmeter.folder, {MAIN: {deep: 1}}))
    press(page, "Waiting")
    text = text_of_pdf(a4(page))
    assert "Waitingtimeofallthreads" in text and "level28" in text and "Reset" not in text
    assert "rows1to32of35" in text
