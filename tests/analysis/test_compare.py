"""jobmeter compare."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.comparisons import compare, compared, summary


def labelled(pointer, label):
    return summary(quality={pointer: {"label": label, "reason": "the cause"}})


def finding(name, **more):
    return {"id": name, "severity": "warning", "summary": f"About {name}.", "advice": "Act."} | more


def test_a_slower_run_fails_against_a_saved_summary(jobmeter):
    jobmeter("run", "--name", "fast", "--", "true")
    jobmeter("run", "--name", "slow", "--", "sleep", "0.5")
    baseline = jobmeter("report", "fast", "--format", "json").stdout
    result = jobmeter("compare", "-", "slow", "--fail-above", "wall_seconds=5%", input=baseline, status=1)
    assert "wall_seconds=5% failed: it rose by" in result.stderr
    assert "less time than A" in jobmeter("compare", "slow", "fast", "--fail-above", "wall_seconds=5%").stdout


def test_logs_compare_by_their_gpus(jobmeter):
    for name, use, watts in ("a.csv", 20, 100), ("b.csv", 80, 150):
        rows = (f"{1700000000 + i},{gpu},{use + 10 * gpu},{1000 + gpu},{watts}\n" for i in range(11) for gpu in (0, 1))
        (jobmeter.folder / name).write_text("".join(rows))
    arguments = "compare", "a.csv", "b.csv", "--columns", "timestamp,index,utilization.gpu,memory.used,power.draw"
    result = json.loads(jobmeter(*arguments, "-f", "json", "--fail-above", "gpu_joules=49%", status=1).stdout)
    figures = result["figures"]
    assert [figures["gpu_utilization_percent"][side]["value"] for side in ("baseline", "candidate")] == [25, 85]
    assert figures["gpu_peak_memory_bytes"]["baseline"]["value"] == 1001 << 20
    assert result["checks"][0]["reason"] == "it rose by an estimated 50%"
    text = jobmeter(*arguments).stdout
    assert ("+60.0 points" in text, "GPU energy" in text, "Job's energy" in text) == (True, True, False)


@given(before=st.integers(1, 10**6), limit=st.integers(0, 200), excess=st.sampled_from([-0.01, 0, 0.01]))
def test_a_check_fails_exactly_above_its_limit(jobmeter, before, limit, excess):
    a, b = (summary({"run/wall_seconds": value}) for value in (before, before * (1 + (limit + excess) / 100)))
    result = compared(jobmeter, a, b, "--fail-above", f"wall_seconds={limit}%", status=int(excess > 0))
    assert result["passed"] == (excess <= 0)
    assert result["figures"]["wall_seconds"]["change_percent"] == pytest.approx(limit + excess)


def test_every_check_counts(jobmeter):
    flags = [f"--fail-above={key}=5%" for key in ("read_bytes", "job.peak_memory_bytes")]
    result = compared(jobmeter, summary(), summary({"job/read_bytes": 1}), *flags, status=1)
    assert [(check["verdict"], check["reason"]) for check in result["checks"]] == [
        ("failed", "it rose from 0"),
        ("passed", "it did not change"),
    ]
    assert compared(jobmeter, summary(), summary(), *flags)["passed"] is True


@pytest.mark.parametrize(
    ("doubtful", "cause"),
    [
        (summary({"job/cpu_seconds": None}), "it is unavailable in {}"),
        (labelled("/job/cpu_seconds", "partial"), "it is partial in {}: the cause"),
        (labelled("/job/cpu_seconds", "suspect"), "it is suspect in {}: the cause"),
        (summary({"run/exit_code": 3}), "{} failed with status 3"),
        (summary({"run/signal": 9}), "{} was killed by signal 9"),
        (summary({"run/timed_out": True}), "{} reached its timeout"),
        (summary({"run/state": "interrupted"}), "{} was interrupted"),
        (summary(missing_ranks=[2]), "{} lacks some of its ranks"),
        (summary(rounds=[{"job": {"cpu_seconds": 50}}, {"job": {}}]), "it is partial in {}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_figure_does_not_pass(jobmeter, doubtful, cause):
    for a, b, side in (doubtful, summary(), "A"), (summary(), doubtful, "B"):
        result = compare(jobmeter, a, b, "--fail-above", "cpu_seconds=5%", status=1)
        assert f"cannot be checked: {cause.format(side)}" in result.stderr


def test_without_checks_a_failed_run_is_shown_and_no_error(jobmeter):
    text = compare(jobmeter, summary(), summary({"run/exit_code": 3, "run/wall_seconds": 1})).stdout
    assert text.startswith("The times of A and B cannot be compared.")
    assert "which failed with status 3" in text


def test_labels_are_carried_over(jobmeter):
    estimated = labelled("/energy/job/joules", "estimated")
    row = compared(jobmeter, summary(), estimated, "--fail-above", "joules=0%")["figures"]["joules"]
    assert (row["baseline"]["quality"], row["candidate"]["quality"]) == ("measured", "estimated")
    text = compare(jobmeter, summary(), estimated).stdout
    assert "B estimated (1)" in text
    assert "(1)  the cause" in text


@pytest.mark.parametrize(
    ("changes", "key", "cause"),
    [
        ({"energy/metered/cpu_joules": 5000}, "joules", "modelled CPU in A, but metered CPU in B"),
        ({"energy/metered/cpu_joules": 5000}, "co2_grams", "modelled CPU in A, but metered CPU in B"),
        ({"run/factors/pue": 1.5}, "co2_grams", "different values of pue"),
    ],
)
def test_energies_of_different_kinds_are_not_compared_silently(jobmeter, changes, key, cause):
    result = compare(jobmeter, summary(), summary(changes), "--fail-above", f"{key}=5%", status=1)
    assert "not comparable" in result.stdout
    assert cause in result.stderr


def in_rounds(*seconds):
    rounds = [{"wall_seconds": one, "job": {"peak_memory_bytes": 100 * one}} for one in seconds]
    return summary({"run/wall_seconds": sum(seconds), "job/cpu_seconds": 7 * len(seconds)}, rounds=rounds)


def test_rounds_compare_by_their_means(jobmeter):
    a, b = in_rounds(9, 10, 11), in_rounds(10, 10, 10, 12)
    figures = compared(jobmeter, a, b, "--fail-above", "wall_seconds=5%")["figures"]
    time = figures["wall_seconds"]
    assert (time["change_percent"], time["within_spread"]) == (5, True)
    assert time["baseline"]["spread"] == {"rounds": 3, "minimum": 9, "maximum": 11, "standard_deviation": 1}
    assert (figures["peak_memory_bytes"]["baseline"]["value"], figures["cpu_seconds"]["change"]) == (1000, 0)
    assert "10 s ± 1 s" in compare(jobmeter, a, b).stdout
    assert compared(jobmeter, a, in_rounds(20, 21))["figures"]["wall_seconds"]["within_spread"] is False
    assert compared(jobmeter, a, summary())["figures"]["wall_seconds"]["change"] == 90


def test_findings_appear_go_and_stay(jobmeter):
    a = summary(findings=[finding("io_bound"), finding("gpu_unused", max_gain_seconds=40), finding("gpu_unused")])
    b = summary(findings=[finding("gpu_unused", severity="info", max_gain_seconds=5), finding("cpu_serial")])
    a["gpus"] = b["gpus"] = [{"mean_utilization_percent": 0}]
    assert {kind: [one["id"] for one in found] for kind, found in compared(jobmeter, a, b)["findings"].items()} == {
        "appeared": ["cpu_serial"],
        "gone": ["io_bound", "gpu_unused"],
        "kept": ["gpu_unused"],
        "not_comparable": [],
    }
    text = " ".join(compare(jobmeter, a, b).stdout.split())
    assert "Appeared cpu_serial (warning): About cpu_serial. Act." in text
    assert "Kept gpu_unused (info, was warning; up to 5 s to gain, was 40 s)" in text


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes))

    def handle_data(self, data):
        self.text += data


def test_names_stay_text(jobmeter):
    def outputs(text):
        odd = labelled("/job/cpu_seconds", "partial") | {"findings": [finding(text, severity=text)], "warnings": [text]}
        odd["run"]["name"] = odd["quality"]["/job/cpu_seconds"]["reason"] = text
        for name in "c.html", "c.md", "c.txt":
            result = compare(jobmeter, summary(), odd, "-o", name, "--fail-above", "cpu_seconds=1%", status=1)
            yield (jobmeter.folder / name).read_text() + result.stderr * name.endswith(".txt")

    markup = '"><img src=x>[a](b)'
    html, markdown, text = outputs(markup + "\n# \x1b[31m")
    assert Page(html).tags == Page(next(outputs("plain"))).tags
    assert markup in Page(html).text
    assert "| Time | 100 s | 100 s | same |" in markdown
    assert [piece for piece in ("><img", "[a](b)", "\n# ") if piece in markdown] == []
    assert "\x1b" not in html + markdown + text


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_a_summary_of_wrong_types_does_not_crash(jobmeter, form):
    odd = {"schema": 1, "run": {"name": 5}, "job": [], "gpus": [1], "rounds": [None], "findings": [3], "warnings": [{}]}
    assert "incomplete" in compare(jobmeter, odd, odd, "--format", form).stdout


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["c.json"], 2, "two runs"),
        (["--fail-above", "wall_seconds=5"], 2, "wall_seconds=5%"),
        (["--fail-above", "wall_seconds=-5%"], 2, "wall_seconds=5%"),
        (["--fail-above", "speed=5%"], 2, "unknown figure 'speed'"),
        (["--format", "csv"], 2, "unknown format 'csv'"),
        (["-o", "a.json"], 1, "would replace"),
    ],
)
def test_wrong_usage_names_its_cause(jobmeter, flags, status, cause):
    assert cause in compare(jobmeter, summary(), summary(), *flags, status=status).stderr


def blaming(name, function, file="/a/job.py", line=1, **more):
    code = [{"function": function, "file": file, "line": line, "own": True}]
    return summary(findings=[finding(name, code=code, **more)], profile={"samples": 100})


def changes(jobmeter, a, b):
    return [kind for kind, entries in compared(jobmeter, a, b)["findings"].items() if entries]


def test_a_finding_about_code_stays_with_its_function(jobmeter):
    before = blaming("polling", "poll")
    assert changes(jobmeter, before, blaming("polling", "poll", "/b/job.py", 9)) == ["kept"]
    assert changes(jobmeter, before, summary(findings=[finding("polling")])) == ["kept"]
    assert changes(jobmeter, before, blaming("polling", "retry")) == ["appeared", "gone"]
    assert changes(jobmeter, before, blaming("polling", "poll", "/a/other.py")) == ["appeared", "gone"]
    assert "Only in A, but B has no profile" in compare(jobmeter, before, summary(findings=[])).stdout


def test_a_note_on_where_the_time_went_is_no_regression(jobmeter):
    parse, tidy = (blaming("hot_function", function, severity="info", advice="") for function in ("parse", "tidy"))
    assert changes(jobmeter, parse, tidy) == ["kept"]
    assert "Moved  hot_function (info, was in parse)" in compare(jobmeter, parse, tidy).stdout
    mended = compare(jobmeter, blaming("hot_function", "parse"), tidy).stdout
    assert "New note  hot_function (info)" in mended and "Gone  hot_function (warning)" in mended
