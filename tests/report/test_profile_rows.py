"""The profile's lines in the text summary, and its tables in Markdown and HTML."""

import re

import pytest

from helpers.profiles import PACKAGES, THREAD_START, doing, own, recording_of, refusal, worker
from helpers.reports import HOSTILE, html_report
from helpers.synthetic import Activity, Frame, Thread, native

TORCH = [Frame(name, f"{PACKAGES}/torch/nn/a.py", 1) for name in ("Module._call_impl", "conv2d", "helper")]
TRAINING = {
    Thread(): {
        doing(own("train_step", 41), *TORCH): 49.6,
        doing(own("augment", 7)): 30.4,
        doing(own("load", 12), wait="pipe", target="gzip"): 20,
    },
    Thread(90, program="bash"): {Activity(wait="child", target="python3"): 100},
} | {worker(n): {Activity(THREAD_START, "lock"): 100} for n in range(33)}


def lines_of(jobmeter, threads, **more):
    text = jobmeter("report", recording_of(jobmeter, threads, **more)).stdout
    assert max(map(len, text.splitlines())) <= 80
    return re.findall(r"^  (?:Hottest|Also hot|Waits|Profile) .*\n(?: {12}.*\n)*", text, re.M)


def test_the_text_names_hot_functions_and_waits_but_no_idle_thread(jobmeter):
    assert "".join(lines_of(jobmeter, TRAINING)) == (
        "  Also hot  augment (train.py:7) 38%\n"
        "  Waits     20 s for a pipe (gzip), in load (train.py:12)\n"
        "  Profile   35000 samples; shares are of running time, within 4 points\n"
    )


def test_own_code_comes_first_and_a_template_is_short(jobmeter):
    sort = native("void ns::sort<std::pair<int, int> >(int*, int*)", "/usr/lib/libfast.so.1")
    (hottest, _) = lines_of(jobmeter, {worker(1): {doing(own("mine")): 20}, Thread(): {Activity((sort,)): 80}})
    assert hottest == "  Hottest   mine (train.py:1) 20%\n            libfast's ns::sort (python3) 80%\n"


@pytest.mark.parametrize(("seconds", "share"), [(100, "38%"), (10, "40%"), (1, None)])
def test_a_share_is_no_finer_than_the_samples_allow(jobmeter, seconds, share):
    lines = lines_of(jobmeter, {doing(own("a")): 0.62 * seconds, doing(own("b")): 0.38 * seconds}, seconds=seconds)
    assert f"b (train.py:1) {share}" in lines[0] if share else not lines


def test_the_text_says_what_the_samples_miss(jobmeter):
    lines = lines_of(jobmeter, {doing(own("a")): 1, doing(wait="sleep"): 2}, seconds=3)
    expected = "Profile 30 samples from only 3 s of the run, too few to name the hottest functions"
    assert " ".join(lines[-1].split()) == expected


def test_a_refused_layer_is_named_only_where_it_cost_something(jobmeter):
    refused = {"layers": ["waits"], "records": [refusal("native")]}
    assert "ask for it" in "".join(lines_of(jobmeter, {Activity(): 100}, **refused))
    assert "ask for it" not in "".join(lines_of(jobmeter, {doing(): 100}, **refused))
    assert "ask for it" in html_report(jobmeter, jobmeter.folder / "job.jmr").text
    assert lines_of(jobmeter, {Activity(): 100}, layers=["waits"]) == []


def test_pages_have_the_same_rows(jobmeter):
    path = recording_of(jobmeter, TRAINING)
    markdown = jobmeter("report", "--format", "markdown", path).stdout.replace("\\", "")
    page = html_report(jobmeter, path).text
    for cells in ("62%", "train_step", "train.py:41"), ("20 s", "pipe", "gzip", "load", "train.py:12"):
        assert " | ".join(cells) in markdown
        assert " ".join(cells) in page
    assert "bash" not in markdown + page


def test_names_stay_text(jobmeter):
    name = "\x1b[2J\n<img src=x>|*a*"
    frame = Frame(name, f"/home/x/{name}", 1)
    path = recording_of(jobmeter, {doing(frame): 50, doing(frame, wait="storage", target=HOSTILE + name): 50})
    text, markdown = (jobmeter("report", "--format", form, path).stdout for form in ("text", "markdown"))
    page = html_report(jobmeter, path)
    assert "?[2J <img" in text and "\x1b" not in text + markdown + page.html
    assert "img" not in page.tags and HOSTILE in page.text
    assert not re.search(r"(?<!\\)(<img|\*a)", markdown)
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in markdown.splitlines() if re.match(r"\|.*2J", row)] == [5, 7]
