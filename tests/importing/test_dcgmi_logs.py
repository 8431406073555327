"""jobmeter report on the logs of dcgmi dmon."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import MIB, label
from helpers.meter_logs import figures, read, refusal, save, trapezoid, write_every_format

TAGS = ["GPUTL", "FBUSD", "POWER"]
ROWS = [(f"GPU {gpu}", 10 * step + gpu, 1000 + step, f"{100 + 50 * gpu}.500") for step in range(6) for gpu in (1, 0)]


def left_aligned(cells):
    return f"{cells[0]:<10}" + "".join(f"{cell:<28}" for cell in cells[1:]) + "\n"


def right_aligned(cells):
    return f"{cells[0]:>9}" + "".join(f" {cell:>11}" for cell in cells[1:]) + "\n"


def log(tags=TAGS, rows=ROWS):
    return "".join(map(left_aligned, [["#Entity", *tags], ["ID", "W"], *rows]))


def old_log(first, rows=ROWS):
    return "".join(map(right_aligned, [[first, *TAGS], ["Id", "", "", "W"], *rows]))


def each_line(change, text=None):
    """`change` gets the line and the second in which dcgmi wrote it."""
    lines = (text or log()).splitlines(keepends=True)
    return "".join(change(line, max(number - 2, 0) // 2) for number, line in enumerate(lines))


def test_each_tag_gives_its_figure(jobmeter):
    cases = [
        ("DVNAM", "NVIDIA A100 80GB PCIe", "name", "NVIDIA A100 80GB PCIe"),
        ("UUID#", "GPU-1a2b3c4d-0000", "uuid", "GPU-1a2b3c4d-0000"),
        ("PCBID", "00000000:31:00.0", "pci_bus_id", "00000000:31:00.0"),
        ("GPUTL", 97, "mean_utilization_percent", 97),
        ("MCUTL", 64, "mean_memory_activity_percent", 64),
        ("ECUTL", 3, "mean_encoder_percent", 3),
        ("DCUTL", 4, "mean_decoder_percent", 4),
        ("FBUSD", 7532, "peak_memory_bytes", 7532 * MIB),
        ("FBTTL", 81920, "memory_total_bytes", 81920 * MIB),
        ("POWER", "251.250", "mean_watts", 251.25),
        ("EPLMT", "280.000", "power_limit_watts", 280),
        ("PMDEF", "300.000", "default_power_limit_watts", 300),
        ("TMPTR", 68, "peak_temperature_celsius", 68),
        ("SMCLK", 1410, "mean_clock_hertz", 1410e6),
        ("DVCCTR", 4, "throttled_by_power_percent", 100),
        ("SMACT", "0.871", "mean_sm_activity_percent", 87.1),
        ("SMOCC", "0.402", "mean_sm_occupancy_percent", 40.2),
        ("TENSO", "0.300", "mean_tensor_activity_percent", 30),
        ("DRAMA", "0.250", "mean_memory_bandwidth_percent", 25),
        ("PCITX", 2147483640, "pcie_sent_bytes_per_second", 2147483640),
        ("PCIRX", 5237742827, "pcie_received_bytes_per_second", 5237742827),
        ("NVLTX", 1000, "nvlink_sent_bytes_per_second", 1000),
        ("NVLRX", 2000, "nvlink_received_bytes_per_second", 2000),
        ("ESVTL", 12, "corrected_errors", 0),
        ("FP64A", "0.100", "index", 3),
    ]
    summary = read(jobmeter, log([case[0] for case in cases], [["GPU 3", *(case[1] for case in cases)]] * 4))
    (gpu,) = summary["gpus"]
    assert {key: gpu[key] for _, _, key, _ in cases} == {key: value for _, _, key, value in cases}
    assert (summary["run"]["source"], summary["run"]["wall_seconds"]) == ("dcgmi dmon log", 3)
    assert label(summary, "/run/wall_seconds") == "estimated"


SPELLINGS = {
    "version 2.1": old_log("# Entity"),
    "version 1.7": old_log("# EntityId"),
    "no entities": old_log("# GPU", [(row[0][-1], *row[1:]) for row in ROWS]),
    "single spaces": each_line(lambda line, _: " ".join(line.split()) + "\n"),
    "typed header": "#Entity GPUTL FBUSD POWER\n" + "".join(map(left_aligned, ROWS)),
    "commas": each_line(lambda line, _: ",".join(line.split()) + "\n"),
    "tabs": each_line(lambda line, _: "\t".join(line.split()) + "\r\n"),
    "spreadsheet": "Entity;GPUTL;FBUSD;POWER;\n" + "".join(f"{a};{b};{c};{d[:-4]},5;\n" for a, b, c, d in ROWS),
    "no last ending": log().rstrip(),
    "command and signal": "$ dcgmi dmon -e 203,252,155\n" + log() + "\n\ndmon was stopped due to receiving a signal\n",
    "repeated header": log(rows=ROWS[:4]) + log(rows=ROWS[4:]),
    "header comes late": "".join(map(left_aligned, ROWS[:4])) + log(rows=ROWS[4:]),
    "other columns later": log(rows=ROWS[:4]) + log(TAGS[::-1], [(row[0], *row[:0:-1]) for row in ROWS[4:]]),
    "job's output": each_line(
        lambda line, _: line + "GPU 0 has 5 GB free\nUsing GPU 1\nloss on GPU 2 1 2 3\n7 8 9 1\n"
    ),
    "after a progress bar": each_line(lambda line, second: (" 50%|##| 1/2" if second == 2 else "") + line),
    "other entities": log() + "".join(left_aligned([name, 1, 2, 3]) for name in ("Switch 0", "vGPU 4", "GPU 0 LINK 1")),
    "empty cells": log(["CPUUT", *TAGS], [(row[0], "", *row[1:]) for row in ROWS]),
    "ts": each_line(lambda line, second: f"Mar 17 09:00:0{second} {line}"),
    "ISO time": each_line(lambda line, second: f"[2026-03-17T09:00:0{second}Z] {line}"),
    "Unix time": each_line(lambda line, second: f"{1773738000 + second}.25,{line}"),
    "elapsed time": each_line(lambda line, second: f"{second}.250 {line}"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_figures(jobmeter, spelling):
    summary = read(jobmeter, SPELLINGS[spelling])
    assert [(gpu["mean_utilization_percent"], gpu["joules"]) for gpu in summary["gpus"]] == [(25, 502.5), (26, 752.5)]
    assert figures(summary) == figures(read(jobmeter, log()))
    assert not [warning for warning in summary["warnings"] if "skipped" in warning]


def test_times_count_where_a_script_adds_them(jobmeter):
    before = each_line(lambda line, second: f"2026-03-17 09:00:{2 * second:02} {line}")
    above = "".join(f"2026-03-17 09:00:{i:02}\n" + log(rows=ROWS[i : i + 2]) for i in range(0, 12, 2))
    for content in before, above:
        summary = read(jobmeter, content)
        assert (summary["run"]["wall_seconds"], summary["gpus"][0]["joules"], summary["warnings"]) == (10, 1005, [])


def test_a_time_that_cannot_be_read_is_named(jobmeter):
    content = each_line(lambda line, second: f"17日09時00分0{second}秒 {line}")
    assert "line 3: '17日09時00分00秒 ' before the row is no time" in refusal(jobmeter, content)
    assert read(jobmeter, content, "--interval", 2)["run"]["wall_seconds"] == 10


def test_rows_of_two_hosts_are_refused(jobmeter):
    assert read(jobmeter, each_line(lambda line, _: f"node7: {line}"))["nodes"][0]["host"] == "node7"
    assert "second host" in refusal(jobmeter, each_line(lambda line, _: f"0: {line}1: {line}"))


def test_slices_are_no_gpus(jobmeter):
    turn = [("GPU 0", "N/A", "0.429"), ("GPU-I 0", "N/A", "0.000"), ("GPU-I 1", "N/A", "0.750"), ("GPU-CI 1", 1, 1)]
    summary = read(jobmeter, log(["GPUTL", "GRACT"], turn * 4))
    assert [gpu["mean_utilization_percent"] for gpu in summary["gpus"]] == [42.9]
    assert summary["run"]["wall_seconds"] == 3
    assert "12 rows of MIG slices are left out" in summary["warnings"][1]
    assert "only for MIG slices" in refusal(jobmeter, log(["GPUTL", "GRACT"], turn[1:] * 4))


@pytest.mark.parametrize("order", [1, -1])
def test_the_usual_use_counts_before_the_graphics_engine(jobmeter, order):
    summary = read(jobmeter, log(["GPUTL", "GRACT"][::order], [("GPU 0", *[90, "0.500"][::order])] * 3))
    assert summary["gpus"][0]["mean_utilization_percent"] == 90


@pytest.mark.parametrize("blank", ["N/A", "2147483634", "9223372036854775794", "92233720...", "140737488355330.000"])
def test_blank_values_are_unknown(jobmeter, blank):
    summary = read(jobmeter, log(rows=[("GPU 0", blank, 900, "100.000")] * 3), "--interval", 1)
    assert (summary["gpus"][0]["mean_utilization_percent"], summary["warnings"]) == (None, [])


def counted(rises, watts="200.000"):
    return log(["POWER", "TOTEC"], [("GPU 0", watts, 22351345411 + 1000 * joules) for joules in rises])


def test_energy_is_the_rise_of_the_counter(jobmeter):
    summary = read(jobmeter, counted(range(0, 2101, 210)))
    assert (summary["gpus"][0]["joules"], summary["run"]["wall_seconds"]) == (2100, 10)
    assert label(summary, "/gpus/0/joules") == "measured"
    assert jobmeter.values("gpu_energy_joules", "run.log") == list(range(0, 2101, 210))


@pytest.mark.parametrize("delay", [0.01, 0.1, 10])
def test_the_counter_shows_another_delay(jobmeter, delay):
    """The counter itself moves only ten times a second."""
    summary = read(jobmeter, counted([20 * int(row * delay * 10 + 1e-9) for row in range(101)]))
    assert summary["run"]["wall_seconds"] == pytest.approx(100 * delay)
    assert summary["energy"]["metered"]["mean_watts"] == pytest.approx(200)
    assert f"show about {delay} s a row" in summary["warnings"][0]


@pytest.mark.parametrize("jump", [-20_000_000, 5_000_000])
def test_a_reset_or_a_pause_between_two_logs_adds_no_energy(jobmeter, jump):
    summary = read(jobmeter, counted(range(0, 4001, 200)) + counted(range(jump, jump + 4001, 200)))
    assert (summary["gpus"][0]["joules"], summary["run"]["wall_seconds"]) == (8000, 41)


def test_the_counter_alone_is_a_reading(jobmeter):
    save(jobmeter, log(["TOTEC"], [("GPU 0", 1_000_000 + 200_000 * row) for row in range(6)]))
    assert "GPU 0     1000 J\n" in jobmeter("report", "run.log").stdout


def test_a_small_first_rise_hides_no_energy(jobmeter):
    assert read(jobmeter, counted([0, 1, *range(201, 2002, 200)]))["gpus"][0]["joules"] == 2001


def test_the_counter_runs_through_a_gap(jobmeter):
    seconds = [0, 0, *range(10), *range(90, 101)]
    lines = counted(200 * second for second in seconds[2:]).splitlines(keepends=True)
    summary = read(jobmeter, "".join(f"{1773738000 + at} {line}" for at, line in zip(seconds, lines, strict=True)))
    assert (summary["gpus"][0]["joules"], summary["energy"]["metered"]["mean_watts"]) == (20000, 200)


@pytest.mark.parametrize("end", ["GPU 1     60", "GPU 1     60   1006   15"])
def test_a_row_that_is_cut_off_is_skipped(jobmeter, end):
    summary = read(jobmeter, log() + end)
    assert figures(summary) == figures(read(jobmeter, log()))
    assert "cut off" in summary["warnings"][1]


def test_a_log_without_readings_names_the_cause(jobmeter):
    assert "no field that a report uses" in refusal(jobmeter, log(["FP64A"], [("GPU 0", "0.100")] * 3))
    assert "no whole row" in refusal(jobmeter, log(rows=[]))
    assert "2 values, but the header names 3" in refusal(jobmeter, log(rows=[]) + "GPU 0     1 2\n" * 3)


def test_every_format_takes_it(jobmeter):
    texts = write_every_format(jobmeter, log())
    for kind in "text", "markdown", "html":
        assert "dcgmi dmon log" in texts[kind]
        assert "1255 J" in texts[kind]
    assert "gpu_power_watts,gpu1,150.5,W" in texts["csv"]
    assert "the log holds only GPUs" in texts["html"]
    assert json.loads(texts["json"])["energy"]["metered"]["joules"] == 1255
    assert "GPU" in jobmeter("compare", "run.log", save(jobmeter, old_log("# Entity"), "old.log")).stdout


READINGS = st.tuples(st.integers(0, 100), st.integers(1, 700_000), st.integers(0, 1000))


@given(st.lists(st.lists(READINGS, min_size=2, max_size=2), min_size=2, max_size=40), st.permutations(range(3)))
def test_any_log_gives_its_means(jobmeter, samples, order):
    tags = [("GPUTL", "POWER", "SMACT")[i] for i in order]
    rows = [
        (f"GPU {gpu}", *((use, f"{milliwatts / 1000:.3f}", f"{active / 1000:.3f}")[i] for i in order))
        for sample in samples
        for gpu, (use, milliwatts, active) in enumerate(sample)
    ]
    content = "".join(log(tags, rows[start : start + 28]) for start in range(0, len(rows), 28))
    summary = read(jobmeter, content, "--interval", 0.5)
    steps = len(samples) - 1
    for gpu, own in zip(summary["gpus"], zip(*samples, strict=True), strict=True):
        use, milliwatts, active = map(trapezoid, zip(*own, strict=True))
        expected = (use / steps, milliwatts / 2000, active / 10 / steps)
        found = (gpu["mean_utilization_percent"], gpu["joules"], gpu["mean_sm_activity_percent"])
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_header_may_have_the_fields_numbers(jobmeter):
    assert figures(read(jobmeter, log(["203", "252", "155"]))) == figures(read(jobmeter, log()))


BARE_ROWS = [(row[0][-1], *row[1:]) for row in ROWS]
UNENDED = ["\r 9%|#  | 9/100 [00:12<00:40, 9.5it/s]", "Loading... ", "[3/100] ", "Epoch 1: on GPU 0 and GPU 1 "]


@pytest.mark.parametrize("text", UNENDED)
@pytest.mark.parametrize("spelling", ["version 2.1", "no entities", "commas", "ISO time", "Unix time"])
def test_a_jobs_unended_line_loses_no_row(jobmeter, spelling, text):
    lines = SPELLINGS[spelling].splitlines(keepends=True)
    summary = read(jobmeter, "".join(text * (i > 3) + line for i, line in enumerate(lines)))
    assert figures(summary) == figures(read(jobmeter, log()))


def test_a_jobs_unended_line_is_no_label_and_no_time(jobmeter):
    texts = {1: "Loading: ", 3: "2026-03-17 09:00:00 INFO saving... "}
    summary = read(jobmeter, each_line(lambda line, second: texts.get(second, "") + line))
    assert figures(summary) == figures(read(jobmeter, log()))


@pytest.mark.parametrize("line", ["0 0.521 0.912 3", "7 8 9 1", "  1  8  9  1", right_aligned([5, 0.52, 0.9, 1])])
def test_a_jobs_numbers_are_no_rows_of_an_early_version(jobmeter, line):
    summary = read(jobmeter, old_log("# GPU", BARE_ROWS).replace("\n", f"\n{line}\n"))
    assert (figures(summary), len(summary["warnings"])) == (figures(read(jobmeter, log())), 1)


def test_a_number_that_no_turn_had_is_no_gpu(jobmeter):
    summary = read(jobmeter, old_log("# GPU", [*BARE_ROWS[:6], (7, 8, 9, 1), *BARE_ROWS[6:]]))
    assert len(summary["gpus"]) == 2
    assert "no GPU 7" in summary["warnings"][1]


@pytest.mark.parametrize(
    "write", [lambda rows: log(rows=[(f"GPU {a}", *b) for a, *b in rows]), partial(old_log, "# GPU")]
)
def test_rows_with_words_are_not_lost_in_silence(jobmeter, write):
    summary = read(jobmeter, write([(0, 50, 900, "Error" if i == 4 else "100.000") for i in range(11)]))
    assert summary["run"]["wall_seconds"] == 10
    assert "'Error' under POWER" in summary["warnings"][1]
    assert "rows cannot be used" in refusal(jobmeter, write([(0, 50, 900, 100)] * 2 + [(0, *["Error"] * 3)] * 18))
