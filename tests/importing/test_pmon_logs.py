"""jobmeter report on the logs of nvidia-smi pmon."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.gpu_logs import read, refusal, save
from helpers.harness import MIB
from helpers.screens import START, Gpu, screen

OLD, NEW = "sm mem enc dec fb", "sm mem enc dec jpg ofa fb ccpm"
# Each process has a pid, its use and its memory. Each GPU has a list of them, and each sample a list of GPUs.
JOB = [[[(2001, 85, 9000), (2002, 5, 500), (2003, "-", 500)]]] * 21


def pmon(samples, columns=NEW, options="", header_every=10, step=1):
    def line(date, time, *cells):
        words = [date] * ("D" in options) + [time] * ("T" in options) + list(cells)
        return " " + " ".join(f"{word:>6}" for word in words) + "    \n"

    names, text = columns.split(), ""
    for number, gpus in enumerate(samples):
        if number % header_every == 0:
            text += "#" + line("Date", "Time", "gpu", "pid", "type", *names, "command")[1 + 2 * bool(options) :]
            text += "#" + line("YYYYMMDD", "HH:MM:SS", "Idx", "#", "C/G", *["%"] * len(names), "name")[1:]
        when = f"{START + timedelta(seconds=number * step):%Y%m%d %T}".split()
        for gpu, processes in enumerate(gpus):
            for pid, use, mib in processes:
                cells = [{"sm": use, "fb": mib, "ccpm": 0}.get(name, "-") for name in names]
                text += line(
                    *when, gpu, pid, ["C", "M+C", "G"][pid % 3], *cells, ["python", "ray::A 1 2 C", "7"][pid % 3]
                )
            if not processes:
                text += line(*when, gpu, "-", "-", *["-"] * len(names), "-")
    return text


def figures(summary):
    gpus = [(gpu["mean_utilization_percent"], gpu["peak_memory_bytes"]) for gpu in summary["gpus"]]
    return summary["run"]["wall_seconds"], [(use, size and size / MIB) for use, size in gpus]


@pytest.mark.parametrize("options", ["", "D", "T", "DT"])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (OLD, (90, 10000)),
        (NEW, (90, 10000)),
        ("fb sm mem enc dec", (90, 10000)),
        ("sm mem enc dec", (90, None)),
        ("fb ccpm", (None, 10000)),
    ],
)
def test_gpu_is_the_sum_of_its_processes(jobmeter, columns, options, expected):
    summary = read(jobmeter, pmon(JOB, columns, options))
    assert figures(summary) == (20, [expected])
    assert (summary["run"]["source"], summary["findings"]) == ("nvidia-smi pmon log", [])
    assert ["--interval" in warning for warning in summary["warnings"]] == [True] * ("T" not in options)


def test_interval(jobmeter):
    assert figures(read(jobmeter, pmon(JOB), "--interval", "5")) == (100, [(90, 10000)])
    assert figures(read(jobmeter, pmon(JOB, options="T", step=5))) == (100, [(90, 10000)])


def sample_by_sample(change):
    return "".join(
        change(START + timedelta(seconds=2 * number), pmon([sample])) for number, sample in enumerate(JOB[:11])
    )


UNTIDY = {
    "a loop with date": sample_by_sample(lambda time, text: f"{time:%a %b %d %T UTC %Y}\n{text}"),
    "a prefix that turns": sample_by_sample(
        lambda time, text: "".join(
            f"[{time + timedelta(seconds=place > 2):%F %T}] {line}\n" for place, line in enumerate(text.splitlines())
        )
    ),
    "the job's lines": pmon(JOB, options="DT").replace("\n", "\nepoch 3 100 C done, pid 7\n"),
    "a screen above": screen(0, [Gpu()]) + "+ nvidia-smi pmon -s um -o T\n" + pmon(JOB, options="T"),
    "no first header": pmon(JOB, options="T").split("\n", 2)[2],
    "commas": "".join(",".join(line.split()) + "\r\n" for line in pmon(JOB, options="T").splitlines()),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_log_gives_the_clean_ones_figures(jobmeter, name):
    summary = read(jobmeter, UNTIDY[name])
    assert (figures(summary), summary["warnings"]) == ((20, [(90, 10000)]), [])


def test_later_header_changes_the_columns(jobmeter):
    assert figures(read(jobmeter, pmon(JOB[:10], OLD) + pmon(JOB[10:], "fb sm mem"))) == (20, [(90, 10000)])


@pytest.mark.parametrize("lost", [20, 60, 110, 125])
def test_cut_off_sample_adds_nothing(jobmeter, lost):
    summary = read(jobmeter, pmon([*JOB, JOB[0]])[:-lost])
    assert figures(summary) == (20, [(90, 10000)])
    assert "cut off" in summary["warnings"][-1]


def test_broken_row_leaves_its_sample_unknown(jobmeter):
    before, row, after = pmon(JOB, options="T").partition("00:00:05      0   2001      C     85")
    summary = read(jobmeter, f"{before}{row}Epoch 1\n{after}")
    assert figures(summary) == (20, [(90, 10000)])
    assert "1 row is skipped" in summary["warnings"][0]


@pytest.mark.parametrize("second", [2000, 2002])
def test_job_that_follows_another_shares_no_sample_with_it(jobmeter, second):
    samples = [[[(2001, 90, 9000)]]] * 4 + [[[(second, 90, 8000)]]] * 4
    assert figures(read(jobmeter, pmon(samples))) == (7, [(90, 9000)])


def test_dashes_are_no_work_only_where_the_gpu_can_tell(jobmeter):
    waiting, working = [[(2001, "-", 9000)], []], [[(2001, 100, 9000)], []]
    assert figures(read(jobmeter, pmon([waiting] * 5 + [working] * 5))) == (9, [(50, 9000), (0, 0)])
    assert figures(read(jobmeter, pmon([[[]]] * 10))) == (9, [(0, 0)])
    mig = read(jobmeter, pmon([waiting] * 10, options="T"))
    assert (figures(mig), mig["findings"]) == ((9, [(None, 9000), (None, 0)]), [])
    assert "no number under sm" in mig["warnings"][0]


def test_several_tasks_are_refused(jobmeter):
    lines = pmon(JOB, options="T").splitlines(keepends=True)
    assert figures(read(jobmeter, "".join(f"0: {line}" for line in lines))) == (20, [(90, 10000)])
    assert "'1' is a second host or task" in refusal(jobmeter, "".join(f"0: {line}1: {line}" for line in lines))


def test_rows_without_a_header_are_named(jobmeter):
    rows = "".join(line for line in pmon(JOB).splitlines(keepends=True) if "python" in line)
    message = refusal(jobmeter, rows)
    assert "rows of nvidia-smi pmon, but not the header" in message
    assert "--columns" not in message


PROCESSES = st.lists(
    st.tuples(st.integers(10, 15), st.just("-") | st.integers(0, 100), st.integers(0, 9000)),
    max_size=4,
    unique_by=lambda process: process[0],
)


@given(st.integers(1, 4), st.sampled_from(["", "T", "DT"]), st.integers(1, 5), st.data())
def test_each_sample_is_found_as_processes_come_and_go(jobmeter, gpus, options, header_every, data):
    samples = data.draw(st.lists(st.lists(PROCESSES, min_size=gpus, max_size=gpus), min_size=2, max_size=8))
    # Without times, a single GPU's samples can be told apart for certain only by a process that stays.
    for sample in samples if gpus == 1 and not options else samples[:1]:
        sample[0].insert(0, (1, 1, 4))
    name = save(jobmeter, pmon(samples, NEW, options, header_every))
    found = {
        (float(row["seconds"]), row["entity"], row["metric"]): float(row["value"]) for row in jobmeter.samples(name)
    }
    expected = {}
    for second, sample in enumerate(samples):
        for gpu, processes in enumerate(sample):
            use = sum(use for _, use, _ in processes if use != "-")
            expected[second, f"gpu{gpu}", "gpu_utilization_percent"] = min(use, 100)
            expected[second, f"gpu{gpu}", "gpu_memory_bytes"] = sum(mib for _, _, mib in processes) * MIB
    assert found == expected


def test_a_long_wait_before_the_first_work_counts(jobmeter):
    waiting, working = [[(2001, "-", 9000)]], [[(2001, 100, 9000)]]
    for first in waiting, [[]]:
        summary = read(jobmeter, pmon([first] * 4500 + [working] * 501, options="DT", header_every=9999))
        assert figures(summary) == (5000, [(pytest.approx(10.01), 9000)])
        assert summary["gpus"][0]["mean_encoder_percent"] is None
        assert "partial" not in {entry["label"] for entry in summary["quality"].values()}


@pytest.mark.parametrize("text", ["\r 9%|#  | 9/100 [00:12<00:40, 9.5it/s]", "Loading...", "0 - - waiting "])
@pytest.mark.parametrize("name", ["DT", "T", "", "a prefix that turns"])
def test_a_jobs_unended_line_loses_no_row(jobmeter, name, text):
    lines = UNTIDY.get(name, pmon(JOB, options=name)).splitlines(keepends=True)
    assert figures(read(jobmeter, "".join(text + line for line in lines))) == (20, [(90, 10000)])


def test_rows_with_words_are_not_lost_in_silence(jobmeter):
    content = pmon([[[(2001, 85, 9000)], [(2004, 85, "Error")]]] * 21)
    assert "rows cannot be used" in refusal(jobmeter, content)


def test_rows_of_several_tasks_are_refused_under_one_header(jobmeter):
    header, units, *rows = pmon(JOB, header_every=99).splitlines(keepends=True)
    assert "second host or task" in refusal(jobmeter, header + units + "".join(f"0: {row}1: {row}" for row in rows))
