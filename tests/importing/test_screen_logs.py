"""jobmeter report on nvidia-smi's own screens."""

import random
import re
import shutil
import subprocess
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.gpu_logs import read, refusal, save
from helpers.harness import MIB, label, wait_until
from helpers.screens import LAYOUTS, START, Gpu, screen

TIMES = range(0, 35, 5)
PAIR = [Gpu(), Gpu(1, 10, 500, 30)]
SCREENS = [screen(time, PAIR, "three lines") for time in TIMES]
LOG = "".join(SCREENS)
FIGURES = (30, [(0, 80, 9000, 1800), (1, 10, 500, 900)])
MIG_TABLE = """\
| MIG devices:                                                                |
+------------------+----------------------+-----------+-----------------------+
|  0    2   0   0  |     26MiB / 40448MiB | 60      0 |  3   0    3    0    3 |
|                  |      0MiB / 24739MiB |           |                       |
+------------------+----------------------+-----------+-----------------------+
"""


def figures(summary):
    return summary["run"]["wall_seconds"], [
        (
            gpu["index"],
            gpu["mean_utilization_percent"],
            gpu["peak_memory_bytes"] and gpu["peak_memory_bytes"] / MIB,
            gpu["joules"],
        )
        for gpu in summary["gpus"]
    ]


def each_line(change, screens=SCREENS):
    """`change` gets a screen's time and one of its lines."""
    return "".join(
        change(START + timedelta(seconds=time), line)
        for time, text in zip(TIMES, screens, strict=True)
        for line in text.splitlines(keepends=True)
    )


def each_screen(change, screens=SCREENS):
    return "".join(change(START + timedelta(seconds=time), text) for time, text in zip(TIMES, screens, strict=True))


def only(pattern):
    return ["".join(re.findall(f".*(?:{pattern}).*\n", text)) for text in SCREENS]


UNDATED = [text.partition("\n")[2] for text in SCREENS]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_drivers_layout(jobmeter, layout):
    summary = read(jobmeter, "".join(screen(time, PAIR, layout) for time in TIMES))
    assert (figures(summary), summary["warnings"]) == (FIGURES, [])
    gpu = summary["gpus"][0]
    assert (gpu["name"], gpu["memory_total_bytes"], gpu["peak_temperature_celsius"]) == ("Tesla T4", 15360 * MIB, 55)
    assert (summary["run"]["source"], summary["run"]["samples"]) == ("nvidia-smi screens", 7)


UNTIDY = {
    "PowerShell": LOG.replace("\n", "\r\n").encode("utf-16"),
    "blanks squeezed": re.sub(" +", " ", LOG),
    "tabs": re.sub("  +", "\t", LOG.replace("Mar  ", "Mar ").replace("       \n", "\n")),
    "indented": each_line(lambda _, line: f"    {line}"),
    "a date line too": each_screen(lambda time, text: f"==== {time:%a %b %d %I:%M:%S %p} EDT 2026 ====\n{text}"),
    "a date line alone": each_screen(lambda time, text: f"Timestamp: {time:%F %T}\n{text}", UNDATED),
    "a Unix time alone": each_screen(lambda time, text: f"{time:%s}\n{text}", UNDATED),
    "a late prefix": each_line(lambda _, line: f"[2026-03-08 01:00:00] {line}"),
    "a prefix alone": each_line(lambda time, line: f"{time:%b %d %T} {line}", UNDATED),
    "a container's name": each_line(lambda _, line: f"train-1  | {line}"),
    "one task's label": each_line(lambda _, line: f"0: {line}"),
    "one line each": each_screen(lambda _, text: " ".join(text.split()) + "\n"),
    "cleared and coloured": each_screen(
        lambda _, text: f"\x1b[H\x1b[2J\x1b[3J{text}".replace("Tesla", "\x1b[1mTesla\x1b[m")
    ),
    "the job's lines": each_line(lambda _, line: f"{line}| 3 | loss 0.25 | 80% | 10 / 20 |\n"),
    "the job's dates": each_line(lambda _, line: f"{line}checkpoint of Wed Jan 15 10:00:00 2020\n"),
    "a progress bar": each_line(lambda _, line: f" 45%|████     | 45/100 [00:10<00:12]{line}"),
    "much output first": "epoch 1, 0.5, 0.25\n" * 5000 + LOG,
    "MIG devices": each_screen(lambda _, text: text + MIG_TABLE),
    "no titles": "".join(only("2026|Tesla|Default")),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_log_gives_the_clean_ones_figures(jobmeter, name):
    summary = read(jobmeter, UNTIDY[name])
    assert (figures(summary), summary["warnings"]) == (FIGURES, [])


def test_readings_alone_are_numbered_by_their_place(jobmeter):
    assert figures(read(jobmeter, "".join(only("2026|MiB")))) == FIGURES


def test_screens_without_dates_need_an_interval(jobmeter):
    assert "--interval" in refusal(jobmeter, "".join(UNDATED))
    assert figures(read(jobmeter, "".join(UNDATED), "--interval", "5")) == FIGURES


@pytest.mark.parametrize("word", ["N/A", "ERR!"])
def test_missing_readings_are_unknown(jobmeter, word):
    gpus = [Gpu(0, use=word), Gpu(1, watts=word, name="ERR!"), Gpu(2, mib="Not Supported", name="GeForce GTX 108...")]
    summary = read(jobmeter, "".join(screen(time, gpus) for time in TIMES))
    assert figures(summary) == (30, [(0, None, 9000, 1800), (1, 80, 9000, None), (2, 80, None, 1800)])
    assert [gpu["name"] for gpu in summary["gpus"]] == ["Tesla T4", None, "GeForce GTX 108..."]


def test_screens_within_one_second(jobmeter):
    summary = read(jobmeter, "".join(screen(step / 4, PAIR) for step in range(40)))
    assert figures(summary) == (9.75, [(0, 80, 9000, 585), (1, 10, 500, 292.5)])


@pytest.mark.parametrize("text", [screen(4 * 3600, [Gpu(i) for i in range(8)]), UNDATED[0]], ids=["night", "no date"])
def test_single_screen(jobmeter, text):
    summary = read(jobmeter, text)
    seconds, gpus = figures(summary)
    assert (seconds, gpus[0], len(gpus)) == (0, (0, None, 9000, None), text.count("Tesla"))
    (warning,) = summary["warnings"]
    assert "a single moment" in warning


def test_screens_around_a_job_say_nothing_of_it(jobmeter):
    idle = [Gpu(use=0, mib=0)]
    text = screen(0, idle) + "training\n" + screen(7200, idle)
    summary = read(jobmeter, text)
    assert (summary["findings"], label(summary, "/gpus/0/joules")) == ([], "partial")
    assert summary["gpus"][0]["joules"] < 60
    assert read(jobmeter, text, "--interval", "7200")["gpus"][0]["joules"] == 60 * 7200


@pytest.mark.parametrize("end", ["2026", "Tesla", "   6", "9000Mi", "|      8"])
def test_cut_off_screen_adds_nothing(jobmeter, end):
    last = screen(35, PAIR).replace("     80%", "      80%")
    assert figures(read(jobmeter, LOG + last[: last.index(end) + len(end)])) == FIGURES


def test_log_that_starts_within_a_screen(jobmeter):
    first = screen(-5, [Gpu(use=0), Gpu(1, use=0)])
    summary = read(jobmeter, first[first.index("| N/A") :] + LOG)
    assert (figures(summary), summary["warnings"]) == (FIGURES, [])


@pytest.mark.parametrize("filler", ["Epoch 3\n", "\0" * 100])
def test_readings_never_go_to_another_gpu(jobmeter, filler):
    """The first GPU loses its readings, and the second its name."""
    broken = re.sub("(?s)55C(.*?)Tesla", lambda lost: filler + lost[1] * (filler[0] != "\0"), SCREENS[3], count=1)
    summary = read(jobmeter, "".join([*SCREENS[:3], broken.replace("3B:00.0", "3B:\n00.0"), *SCREENS[4:]]))
    assert figures(summary) == FIGURES
    assert summary["warnings"]


def test_several_hosts_are_refused(jobmeter):
    text = each_screen(
        lambda _, text: "".join(f"{host}: {line}\n" for host in ("n1", "n2") for line in text.splitlines())
    )
    assert "'n2' is a second host" in refusal(jobmeter, text)


def test_screen_above_a_table_is_its_title(jobmeter):
    rows = "".join(f"2026/03/08 00:00:0{second}.000, 40 %\n" for second in range(5))
    summary = read(jobmeter, f"{SCREENS[0]}timestamp, utilization.gpu [%]\n{rows}")
    assert figures(summary) == (4, [(0, 40, None, None)])


def drawn_by_watch(jobmeter, screens, terminal, columns, flags):
    """The real watch runs a command that prints the next screen, and then one that marks the end."""
    for number, text in enumerate(screens):
        (jobmeter.folder / f"{number:03}.screen").write_text(text)
    command = 'set -- *.screen; if [ -e "$1" ]; then cat "$1"; rm "$1"; else touch done; fi'
    env = jobmeter.env | {"TERM": terminal, "LINES": "40", "COLUMNS": str(columns)}
    words = ["watch", "-n", "0.1", *flags, command]
    with subprocess.Popen(words, cwd=jobmeter.folder, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watch:
        wait_until(lambda: (jobmeter.folder / "done").exists())
        watch.terminate()
        return watch.stdout.read()


@pytest.mark.skipif(not shutil.which("watch"), reason="watch is not installed")
@pytest.mark.parametrize(
    ("terminal", "columns", "flags"),
    [("xterm-256color", 120, []), ("screen", 80, ["-d"]), ("linux", 100, ["-t"]), ("vt100", 132, [])],
)
def test_capture_of_watch_gives_every_reading(jobmeter, terminal, columns, flags):
    chance = random.Random(terminal)
    screens = [
        screen(
            time,
            [Gpu(i, *(chance.choice([0, 7, 88, 100]) for _ in "123")) for i in range(chance.choice([2, 3]))],
            "wide",
            chance.randrange(9),
        )
        for time in TIMES
    ]
    (jobmeter.folder / "plain").write_text("".join(screens))
    (jobmeter.folder / "drawn").write_bytes(drawn_by_watch(jobmeter, screens, terminal, columns, flags))
    plain, drawn = ([row | {"host": ""} for row in jobmeter.samples(name)] for name in ("plain", "drawn"))
    assert len(plain) >= 70
    assert drawn == plain


def test_long_capture_of_watch_has_no_line_endings(jobmeter):
    """After a screen in the ordinary way, watch runs for ten hours and is killed within a picture."""
    text = screen(-1, [Gpu()]) + "\x1b[?1049h\x1b[1;40r\x1b[H" + screen(0, [Gpu()]).replace("\n", "\r\n")
    text += "".join(f"\x1b[40;80H\x1b[H{(START + timedelta(seconds=time)).ctime()}" for time in range(1, 36001))
    assert len(text) > MIB
    assert figures(read(jobmeter, text[:-9])) == (36000, [(0, 80, 9000, 60 * 36000)])


READINGS = st.tuples(st.integers(0, 100), st.integers(0, 15360), st.integers(10, 700))


@given(
    st.sampled_from(list(LAYOUTS)), st.integers(1, 16), st.integers(1, 60), st.randoms(use_true_random=False), st.data()
)
def test_figures_follow_the_readings_whatever_the_job_prints(jobmeter, layout, count, step, chance, data):
    samples = data.draw(st.lists(st.lists(READINGS, min_size=count, max_size=count), min_size=3, max_size=6))
    text = "".join(
        screen(number * step, [Gpu(index, *values) for index, values in enumerate(sample)], layout)
        for number, sample in enumerate(samples)
    )
    noise = ["", "", "", "\n", "step 10, 55 %, 3 W\n", "| 1 | a | b |\n", "\r 9%|#  | 9/100", "2020-01-01 10:00:00\n"]
    summary = read(jobmeter, "".join(chance.choice(noise) + line for line in text.splitlines(keepends=True)))
    assert len(summary["gpus"]) == count
    for gpu, readings in zip(summary["gpus"], zip(*samples, strict=True), strict=True):
        use, mib, watts = zip(*readings, strict=True)
        assert gpu["mean_utilization_percent"] == pytest.approx(
            sum(map(sum, pairwise(use))) / 2 / (len(use) - 1), abs=1e-5
        )
        assert (gpu["peak_memory_bytes"], gpu["joules"]) == (max(mib) * MIB, sum(map(sum, pairwise(watts))) / 2 * step)


def test_a_lost_gpu_ends_its_readings(jobmeter):
    def lost(text):
        return text.replace("00.0 Off ", "00.0ERR! ").replace("9000MiB / 15360MiB", "GPU is lost       ")

    gone = Gpu(use="ERR!", watts="ERR!")
    text = "".join(screen(i, [Gpu()]) if i <= 20 else lost(screen(i, [gone])) for i in range(40))
    summary = read(jobmeter, text)
    assert (summary["gpus"][0]["joules"], label(summary, "/gpus/0/joules")) == (1200, "partial")
    first = text[: text.index("GPU is lost")].count("\n") + 1
    assert "19 samples are of a GPU that was lost" in summary["warnings"][0]
    assert f"line {first}:" in summary["warnings"][0]


def test_a_gpu_that_the_driver_cannot_reach_is_named(jobmeter):
    error = "Unable to determine the device handle for GPU0000:3A:00.0: Unknown Error\n"
    summary = read(jobmeter, "".join(screen(i, [Gpu()]) for i in range(5)) + error * 3)
    assert "3 samples are of a GPU that was lost" in summary["warnings"][0]


def test_lines_that_scroll_a_picture_do_not_repeat_it(jobmeter):
    pictures = "".join("\x1b[40;1H\x1b[20;1H" + screen(i, [Gpu()]).replace("\n", "\r\n") for i in range(5))
    text = "\x1b[?1049h\x1b[1;60r" + pictures + "\x1b[60;1H" + "done\r\n" * 30
    assert len(jobmeter.values("gpu_power_watts", save(jobmeter, text))) == 5


def test_a_screen_does_not_hide_a_table_without_a_header(jobmeter):
    text = screen(0, [Gpu()]) + "".join(f"2026/03/08 00:00:{i:02}.000, 80, 9000\n" for i in range(30))
    assert "--columns" in refusal(jobmeter, text)


def test_a_screen_does_not_hide_a_log_far_below_it(jobmeter):
    table = "time_s,gpu_util\n" + "".join(f"{i},50\n" for i in range(61))
    text = screen(0, [Gpu()]) + "Collecting a package that the job needs\n" * 9000 + table
    assert read(jobmeter, text)["run"]["wall_seconds"] == 60
