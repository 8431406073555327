"""The terminal's summary leads with the verdict and the code, and has only the lines that say something."""

import re

import pytest

from helpers import synthetic
from helpers.harness import MIB
from helpers.synthetic import Activity, Frame, Profile, Thread

BUSY = {"job_cpu_seconds": 1, "job_memory_bytes": 100 * MIB, "job_verified_memory_bytes": 100 * MIB}
IO = "job_read_bytes", "job_written_bytes", "job_total_read_bytes", "job_total_written_bytes"


def labels(text):
    return re.findall(r"^  (\S.{7})  ", text, re.M)


def lines_of(jobmeter, signals, *flags, exit_code=0, **options):
    usage = {key.removeprefix("job_"): 100 * signals.get(key, 0) for key in (*IO, "job_cpu_seconds")}
    end = {"record": "end", "id": "0", "monotonic": synthetic.START + 100, "exit_code": exit_code}
    end |= {"has_total_io": True, "reaped": usage}
    path = synthetic.write(jobmeter.folder / "a.jmr", signals, cores=1, records=[end], **options)
    text, markdown = (jobmeter("report", "--format", name, *flags, path).stdout for name in ("text", "markdown"))
    return [label.strip() for label in labels(text)], text, markdown


def test_what_says_nothing_is_only_in_the_full_report(jobmeter):
    shown, text, markdown = lines_of(jobmeter, BUSY)
    assert shown == ["Verdict", "CPU", "Memory", "Energy"]
    assert "of CO2 [estimated]\n" in text
    for part in "| Storage | 0 B read", "| All I/O | 0 B read", "| Factors | PUE 1", "no CPU meter is readable":
        assert part in markdown


@pytest.mark.parametrize(
    ("rates", "flags", "line"),
    [
        ({"job_written_bytes": MIB, "job_total_written_bytes": MIB}, [], "Storage"),
        ({"job_total_read_bytes": MIB}, [], "All I/O"),
        ({}, ["--pue", "1.4"], "Factors"),
        ({}, ["--price-factor", "0.25"], "Factors"),
    ],
)
def test_a_line_comes_when_it_has_something_to_say(jobmeter, rates, flags, line):
    shown, _, _ = lines_of(jobmeter, BUSY | rates, *flags)
    assert set(shown) == {"Verdict", "CPU", "Memory", "Energy", line}


@pytest.mark.parametrize("exit_code", [0, 1])
def test_the_code_comes_before_the_figures_unless_the_job_failed(jobmeter, exit_code):
    profile = Profile()
    work = {Activity((Frame(name, "/home/me/a.py", 3),)): 100 / 3 for name in ("load", "step", "save")}
    profile.add_slice(0, 100, {Thread(): work})
    shown, _, _ = lines_of(jobmeter, BUSY, profile=profile, exit_code=exit_code)
    code = next(place for place, label in enumerate(shown) if label in ("Hottest", "Also hot"))
    assert shown[0] == "Verdict" and (code < shown.index("CPU")) == (exit_code == 0)


@pytest.mark.parametrize(("seconds", "is_shown"), [(95, False), (10, True)])
def test_a_thread_that_only_awaits_busy_workers_is_left_out(jobmeter, seconds, is_shown):
    main, work = (Frame("main", "/home/me/a.py", 9),), Activity((Frame("work", "/home/me/a.py", 3),))
    profile = Profile()
    threads = {Thread(): {Activity(main, "lock"): seconds, work: 100 - seconds}, Thread(tid=101): {work: 100}}
    profile.add_slice(0, 100, threads)
    _, text, markdown = lines_of(jobmeter, BUSY, profile=profile)
    assert ("for a lock, in main (a.py:9)" in text) == is_shown and "| lock | main |" in markdown


def test_gpus_that_the_job_did_not_use_take_one_line(jobmeter, gpus):
    gpus.set(gpus=3)
    shown = [label.strip() for label in labels(jobmeter("run", "sleep", "0.3").stderr)]
    assert [label for label in shown if label.startswith(("GPU", "Metered"))] == ["GPUs"]


def test_a_gpu_that_cannot_be_read_is_still_mentioned(jobmeter, gpus):
    gpus.set({"fail.nvmlInit_v2": 18})
    assert re.search(r"Warning .*(NVML|NVIDIA)", jobmeter("run", "sleep", "0.1").stderr)
