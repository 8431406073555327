"""An untidy log gives the clean one's figures, or an error that names the cause."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.gpu_logs import (
    DMON_HEADER,
    HEADER,
    NOON,
    ONE,
    OTHER,
    READINGS,
    cells,
    expected,
    figures,
    read,
    refusal,
    rows,
    save,
    stamp,
)
from helpers.harness import label

JOBS_LINES = [
    "Epoch 3/10",
    "Epoch 3, loss 0.25, accuracy 0.91, lr 0.001, time 12s",
    "2025-06-14 00:00:01,123 INFO step 10, loss 0.5",
    "[2025-06-14 00:00:01] saving checkpoint",
    "01/02/2025 10:00:00 - INFO - trainer - Running evaluation",
    "{'loss': 0.25, 'epoch': 1.5}",
    " 45%|████▌     | 450/1000 [00:45<00:55, 10.0it/s]",
    "\x1b[32mdone\x1b[0m",
    "GPU utilization",
    "Temperature:",
    "-----",
    "42",
    " 14:03:07 up 5 days,  3:02,  2 users,  load average: 0.52, 0.61, 0.70",
    '{"lr": 0.1}',
    "0,0.568,0.912",
    "      3/100      7.21G      1.152      1.322      1.201        212        640",
    "2025-06-14 00:00:01, 7, 0.53",
    "+ nvidia-smi --query-gpu=timestamp,index,utilization.gpu,memory.used,power.draw --format=csv",
    "Sat Jun 14 00:00:01 UTC 2025",
    "pid, process_name, used_gpu_memory [MiB]\n4711, python, 900 MiB",
]


def is_whole(summary):
    return label(summary, "/gpus/0/joules") == "estimated" and "skipped" not in str(summary["warnings"])


@given(seed=st.integers(0, 999), form=st.sampled_from(["header", "columns", "no times", "dmon"]))
def test_a_jobs_own_output_changes_nothing(jobmeter, seed, form):
    chance = random.Random(seed)
    header, flags = {
        "header": (HEADER, []),
        "columns": ("", ["--columns", "timestamp,index,utilization.gpu,memory.used,power.draw"]),
        "no times": (f"index, {READINGS}\n", ["--interval", "1"]),
        "dmon": ("# gpu pwr sm fb\n# Idx W % MB\n", ["--interval", "1"]),
    }[form]
    lines = []
    for second in range(12):
        for index in 0, 1:
            use, mib, watts = chance.randint(0, 100), chance.randint(0, 9000), chance.randint(30, 300)
            row = f"{index} {watts} {use} {mib}" if form == "dmon" else f"{index}, {cells((use, mib, watts))}"
            lines.append(f"{stamp(second)}, {row}\n" if form in ("header", "columns") else f"{row}\n")
    clean = read(jobmeter, header + "".join(lines), *flags)
    mixed = "".join(f"{chance.choice(JOBS_LINES)}\n" * chance.randint(0, 2) + line for line in [header, *lines])
    untidy = read(jobmeter, mixed, *flags)
    assert (figures(untidy), untidy["warnings"], untidy["quality"]) == (figures(clean), [], clean["quality"])


@given(seed=st.integers(0, 999))
def test_plain_rows_are_read_as_quoted_ones_are(jobmeter, seed):
    """Quotes keep a row from the reader's fast way."""
    chance = random.Random(seed)
    columns = {
        "name": lambda: "Tesla T4",
        "utilization.gpu [%]": lambda: chance.choice(["7", "55 %", "100%", "[N/A]", "101", "1e1", "12.5"]),
        "memory.used [MiB]": lambda: chance.choice(["900", "900 MiB", "1.5 GiB", "900 MB", "", "12345678901234567"]),
        "power.draw [W]": lambda: chance.choice(["70.25 W", "70250 mW", "-", "70.", "70 Watts"]),
        "power.draw.instant [W]": lambda: "71.5",
        "clocks_event_reasons.sw_thermal_slowdown": lambda: chance.choice(["Active", "Not Active"]),
        "clocks_event_reasons.hw_thermal_slowdown": lambda: chance.choice(["Active", "Not Active", "0"]),
        "pstate": lambda: "P0",
    }
    names = chance.sample(list(columns), len(columns))
    table = [["timestamp", "index", *names]]
    table += [[stamp(i // 2 * 7.25), str(i % 2), *(columns[name]() for name in names)] for i in range(60)]
    plain, quoted = (
        jobmeter.samples(save(jobmeter, "".join(", ".join(q + cell + q for cell in row) + "\n" for row in table)))
        for q in ("", '"')
    )
    assert len(plain) > 120
    assert plain == quoted


@pytest.mark.parametrize("seed", range(6))
def test_a_long_log_is_read_as_a_quoted_one_is(jobmeter, seed):
    """Rows after the first thousand take the fastest way, until something is unusual."""
    chance, time, table = random.Random(seed), 0, []
    gpus, ending = [1, 2, 3][seed % 3], ["\n", "\r\n"][seed % 2]
    for _ in range(3000 // gpus):
        time += chance.choices([1, 0, -2, 4, 90], [400, 1, 1, 2, 1])[0]
        for gpu in range(gpus):
            use = chance.choices([f"{chance.choice([0, 95])} %", "[N/A]", "300 %"], [300, 1, 1])[0]
            row = [stamp(time), str(gpu), use, f"{chance.randint(5000, 40000) / 100} W", f"0x{chance.choice([0, 4])}"]
            table += chance.choices([[row], [row, ["Epoch 3"]], [row[:3]], []], [600, 3, 1, 1])[0]
    names = ["timestamp", "index", "utilization.gpu", "power.draw", "clocks_event_reasons.active"]
    plain, quoted = (
        read(jobmeter, "".join(", ".join(q + cell + q for cell in row) + ending for row in [names, *table]))
        for q in ("", '"')
    )
    assert plain["gpus"][0]["joules"] > 1e5
    assert plain == quoted


@pytest.mark.parametrize("before", ["\r 45%|##  | 45/100 [00:45<00:55]", "training...", "0: ", "[12:00:00] "])
def test_a_row_may_follow_other_output_on_its_line(jobmeter, before):
    summary = read(jobmeter, HEADER + "".join(before + row for row in rows(range(11)).splitlines(True)))
    assert (figures(summary), summary["warnings"]) == (expected(10, (50, 1000, 100)), [])


def test_the_rows_of_two_tasks_are_not_one_gpu(jobmeter):
    text = HEADER + "".join(f"{task}: {rows([second])}" for second in range(5) for task in (0, 1))
    assert "line 3: '1' is a second host or task" in refusal(jobmeter, text)


@pytest.mark.parametrize("command", ["D:\\jobs>nvidia-smi", "$ nvidia-smi", "+ /usr/bin/nvidia-smi"])
def test_an_echoed_command_is_no_row(jobmeter, command):
    turn = f"\n{command} --query-gpu=utilization.gpu,memory.used,power.draw --format=csv\n{READINGS}\n"
    summary = read(jobmeter, (turn + f"{cells(ONE)}\n" * 2) * 21, "--interval", "1")
    assert figures(summary) == expected(20, ONE, ONE)
    assert is_whole(summary)


DATES = [
    lambda time: time.strftime("%a %b %e %H:%M:%S UTC %Y"),
    lambda time: time.strftime("%a %d %b %Y %I:%M:%S %p CET"),
    lambda time: time.strftime("%Y-%m-%dT%H:%M:%S.1234567+01:00"),
    lambda time: time.strftime("[%Y-%m-%d %H:%M:%S]"),
    lambda time: time.strftime("%b %d %H:%M:%S"),
    lambda time: time.strftime("%H:%M:%S"),
    lambda time: time.strftime("%a %m/%d/%Y %H:%M:%S.25"),
    lambda time: f"{time.timestamp():.0f}",
]


@given(
    date=st.sampled_from(DATES),
    mark=st.sampled_from([" ", ": ", "\t", ", ", ",", " | "]),
    names=st.sampled_from(["header", "columns with time", "columns without", "dated header"]),
    gpus=st.sampled_from([[ONE], [ONE, OTHER]]),
)
def test_a_date_may_stand_before_each_row(jobmeter, date, mark, names, gpus):
    lines = [date(NOON + timedelta(seconds=5 * i)) + mark + cells(gpu) for i in range(9) for gpu in gpus]
    columns = "utilization.gpu,memory.used,power.draw"
    header, flags = {
        "header": ([READINGS], []),
        "dated header": ([date(NOON) + mark + READINGS], []),
        "columns with time": ([], ["--columns", f"timestamp,{columns}"]),
        "columns without": ([], ["--columns", columns]),
    }[names]
    summary = read(jobmeter, "\n".join([*header, *lines, ""]), *flags)
    assert figures(summary) == expected(40, *gpus)
    assert is_whole(summary)


@given(
    date=st.sampled_from(DATES),
    frame=st.sampled_from(["{}", "=== {} ===", "Timestamp: {}", "--- GPU status at {} ---", "{} GPU status:"]),
    gpus=st.sampled_from([[ONE], [ONE, ONE], [ONE, OTHER, ONE]]),
)
def test_a_date_may_stand_above_each_sample(jobmeter, date, frame, gpus):
    turn = "\n".join([READINGS, *map(cells, gpus)])
    summary = read(
        jobmeter, "".join(f"{frame.format(date(NOON + timedelta(seconds=5 * i)))}\n{turn}\n" for i in range(9))
    )
    assert figures(summary) == expected(40, *gpus)
    assert is_whole(summary)


@pytest.mark.parametrize("name", ["Zeit", "时间", ""])
def test_a_column_of_dates_is_the_time_under_any_name(jobmeter, name):
    text = "".join(f"{stamp(i)}, {cells(ONE)}\n" for i in range(11))
    assert figures(read(jobmeter, f"{name}, {READINGS}\n{text}")) == expected(10, ONE)


def test_dates_above_some_samples_are_not_their_times(jobmeter):
    text = "".join(f"Wed Jan 14 12:0{i}:00 UTC 2026\n" + f"0, {cells(ONE)}\n" * 60 for i in range(3))
    assert "--interval" in refusal(jobmeter, f"index, {READINGS}\n{text}")


def test_a_loop_may_ask_for_each_reading_apart(jobmeter):
    turn = "index, utilization.gpu [%]\n0, 90 %\nindex, memory.used [MiB], power.draw [W]\n0, 7000 MiB, 200 W\n"
    summary = read(jobmeter, turn * 11, "--interval", "2")
    assert (figures(summary), summary["warnings"]) == (expected(20, ONE), [])


def test_rows_above_the_first_header_count(jobmeter):
    lines = [f"20250613 10:00:{second:02} 0 200 40 - 90 5 877 1312 0 0 7000\n" for second in range(21)]
    summary = read(jobmeter, "".join([*lines[:10], DMON_HEADER, *lines[10:]]))
    assert (figures(summary), summary["warnings"]) == (expected(20, ONE), [])


def test_a_jobs_json_above_a_log_is_no_summary(jobmeter):
    assert figures(read(jobmeter, '{"lr": 0.1}\n' + HEADER + rows(range(11)))) == expected(10, (50, 1000, 100))


def test_a_log_may_start_far_down_in_a_jobs_output(jobmeter):
    summary = read(jobmeter, "Collecting a package that the job needs\n" * 20000 + HEADER + rows(range(11)))
    assert figures(summary) == expected(10, (50, 1000, 100))


@given(start=st.integers(len(HEADER) + 120, 1500), lost=st.integers(0, 150), zeros=st.sampled_from([1, 7, 4096, 70000]))
def test_zero_bytes_cost_only_the_rows_that_they_replace(jobmeter, start, lost, zeros):
    text = (HEADER + rows(range(41))).encode()
    summary = read(jobmeter, text[:start] + bytes(zeros) + text[start + lost :])
    assert figures(summary) == expected(40, (50, 1000, 100))
    (warning,) = summary["warnings"]
    assert "zero bytes" in warning
    assert is_whole(summary)


def test_zero_bytes_may_start_or_end_a_log(jobmeter):
    summary = read(jobmeter, bytes(300000) + (HEADER + rows(range(11))).encode() + bytes(512))
    assert figures(summary) == expected(10, (50, 1000, 100))


def test_without_times_zero_bytes_hide_an_unknown_span(jobmeter):
    half = f"{cells(ONE)}\n".encode() * 10
    summary = read(jobmeter, f"{READINGS}\n".encode() + half + bytes(99) + half[1:], "--interval", "1")
    assert (summary["gpus"][0]["mean_utilization_percent"], label(summary, "/gpus/0/joules")) == (90, "partial")


def day_at_300_watts(zone, start, step, leave_out=range(0)):
    times = (start + timedelta(seconds=i) for i in range(0, 86401, step) if i not in leave_out)
    return "timestamp, index, power.draw [W]\n" + "".join(
        f"{time.astimezone(ZoneInfo(zone)):%Y/%m/%d %H:%M:%S}.000, {gpu}, 300 W\n" for time in times for gpu in (0, 1)
    )


@pytest.mark.parametrize("step", [20, 900])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2026-03-28T23:50"),
        ("Europe/Berlin", "2026-10-25T00:40"),
        ("America/New_York", "2026-03-07T12:00"),
        ("America/New_York", "2026-10-31T12:00"),
        ("America/Santiago", "2026-04-04T12:00"),
        ("Australia/Sydney", "2026-10-03T12:00"),
    ],
)
def test_summer_time_neither_adds_nor_takes_an_hour(jobmeter, zone, day, step):
    text = day_at_300_watts(zone, datetime.fromisoformat(day + "Z"), step)
    for machine in "UTC", zone:
        summary = read(jobmeter, text, env={"TZ": machine})
        assert (summary["run"]["wall_seconds"], [gpu["joules"] for gpu in summary["gpus"]]) == (
            86400,
            [300 * 86400] * 2,
        )
        (warning,) = summary["warnings"]
        assert "summer time" in warning


def test_a_missing_hour_on_another_night_is_a_gap(jobmeter):
    summary = read(jobmeter, day_at_300_watts("UTC", NOON, 20, range(14 * 3600, 15 * 3600)))
    assert (summary["run"]["wall_seconds"], label(summary, "/gpus/0/joules")) == (86400, "partial")


def test_this_machines_zone_tells_of_a_change_within_a_gap(jobmeter):
    text = day_at_300_watts("Europe/Berlin", datetime(2026, 3, 28, 12, tzinfo=UTC), 60, range(10 * 3600, 16 * 3600))
    assert read(jobmeter, text, env={"TZ": "Europe/Berlin"})["run"]["wall_seconds"] == 86400


def test_a_part_of_a_log_is_never_dropped(jobmeter):
    again = refusal(jobmeter, HEADER + rows(range(500)) + rows(range(30)))
    assert "line 502: its time is earlier than that of the row before, and the rows go on" in again
    wider = rows(range(100, 140)).replace(" W", " W, 61")
    assert "line 102: it has 6 cells, but the header names 5; 40 of 140 rows" in refusal(
        jobmeter, HEADER + rows(range(100)) + wider
    )
    assert label(read(jobmeter, HEADER + rows(range(-900, 100)) + wider), "/gpus/0/joules") == "partial"


def test_a_slightly_long_step_is_no_gap(jobmeter):
    summary = read(jobmeter, HEADER + rows([*range(20), *range(23, 40), *range(47, 61)]))
    assert (figures(summary), summary["warnings"]) == (expected(60, (50, 1000, 100)), [])
    assert is_whole(summary)


def test_a_slower_pace_is_no_row_of_gaps(jobmeter):
    summary = read(jobmeter, HEADER + rows([*range(100), *range(159, 3160, 60)]))
    assert summary["gpus"][0]["joules"] == pytest.approx(100 * (3159 - 120), abs=10)
    assert "in 2 gaps" in summary["warnings"][0]
    days = read(jobmeter, HEADER + rows([*range(100), *range(86400, 5 * 86400, 86400)]))
    assert days["gpus"][0]["joules"] == pytest.approx(100 * 99, abs=50)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Time     GPU%   Mem Used   Power\n=====\n", "{time}    90.0    7000   200"),
        ("Time,GPU,Util (%),Memory Used (Dedicated) [MB],Power\n", "{time},Tesla T4,90,7000,200"),
        ("", "GPU_ID: 2,  Timestamp:  {time} , Util: 90 %, Memory: 7000 MiB, Power consumption: 200.00 W"),
        ("", "{time} | Power Usage: 200W/320W | Memory: 7000MB / 8192MB | GPU Utilization: 90%"),
        ("", "[{time}] gpu_util=90, mem_used_mb=7000, power=200\nstep: 5, loss: 0.1, gpu_mem_mb: 12"),
    ],
)
def test_a_script_may_align_or_name_its_cells(jobmeter, header, row):
    summary = read(jobmeter, header + "".join(row.format(time=stamp(i)) + "\n" for i in range(11)))
    assert (figures(summary), summary["warnings"]) == (expected(10, ONE), [])


def test_a_lone_column_with_units_gets_a_hint(jobmeter):
    assert "It looks like power.?" in refusal(jobmeter, "296.80 W\n" * 5)


def test_use_as_a_share_of_one_is_not_taken_for_percent(jobmeter):
    text = "time_s,{}\n0,0.5\n1,0.9\n2,0.9\n3,1.0\n"
    assert "line 2: the GPU's use is never above 1" in refusal(jobmeter, text.format("gpu_load"))
    assert read(jobmeter, text.format("gpu_load_fraction"))["gpus"][0]["mean_utilization_percent"] == 85
    assert read(jobmeter, text.format("gpu_load_percent"))["gpus"][0]["mean_utilization_percent"] == 0.85


@pytest.mark.parametrize(
    ("header", "has_hint"),
    [
        ("time,cpu_percent,mem_used_mb", False),
        ("time,temperature,humidity", False),
        ("epoch,loss,accuracy", False),
        ("time,memory_used,memory_total", False),
        ("time,duration,gpu_power", True),
        ("time,gpu0,gpu1", True),
    ],
)
def test_another_table_is_no_gpu_log(jobmeter, header, has_hint):
    message = refusal(jobmeter, header + "\n" + "".join(f"{1700000000 + i},20,30\n" for i in range(5)))
    assert f"its header does not show samples of a GPU: {header}" in message
    assert ("--columns" in message) == has_hint


def test_memory_beside_the_cpus_use_may_be_the_machines(jobmeter):
    summary = read(jobmeter, "time_s,cpu_percent,mem_used_mb,gpu_util\n0,5,9000,50\n1,5,9000,50\n")
    assert (summary["gpus"][0]["peak_memory_bytes"], "'mem_used_mb'" in summary["warnings"][0]) == (None, True)


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [
        ("utf-16-le", "line 1 holds a zero byte"),
        ("utf-32-be", "line 1 holds a zero byte"),
        ("cp1252", "line 2 holds bytes"),
    ],
)
def test_only_a_mark_or_the_flag_names_an_encoding(jobmeter, encoding, cause):
    content = ("GPU log\nMessung vom März\n" + HEADER + rows(range(11))).encode(encoding)
    message = refusal(jobmeter, content)
    assert (cause in message, "--encoding" in message) == (True, True)
    flag = ["--encoding", encoding.replace("-le", "le").replace("-be", "be")]
    assert figures(read(jobmeter, content, *flag)) == expected(10, (50, 1000, 100))
    assert len(jobmeter.samples("gpu.csv", *flag)) == 33
    assert "iconv -l" in refusal(jobmeter, content, "--encoding", "klingon", status=2)


def test_a_character_may_lie_across_the_readers_chunks(jobmeter):
    text = HEADER + "".join(f"Schritt {i} überstanden ✓\n{rows([i])}" for i in range(4000))
    for encoding in "utf-8", "utf-16":
        assert figures(read(jobmeter, text.encode(encoding))) == expected(3999, (50, 1000, 100))
    assert "line 8002 holds bytes" in refusal(jobmeter, text.encode() + b"\xfc\n")


@pytest.mark.parametrize("before", [" 45%|##  | 45/100 [00:10<00:12, 4.5it/s, loss=0.3]", "Loading... "])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        (READINGS, cells(ONE)),
        (f"index, {READINGS}", f"0, {cells(ONE)}"),
        ("# gpu pwr sm fb", "    0   200    90  7000"),
        ("#Date Time gpu pwr sm fb", " 20260613   09:00:{:02}    0   200    90  7000"),
    ],
)
def test_any_row_may_follow_an_unended_line(jobmeter, before, header, row):
    text = "".join(before * (i % 2) + row.format(i) + "\n" for i in range(12))
    assert figures(read(jobmeter, f"{header}\n{text}", "--interval", "1")) == expected(11, ONE)


@pytest.mark.parametrize(("header", "row"), [(READINGS, cells(ONE)), ("# gpu pwr sm fb", "    0   200    90  7000")])
def test_a_launcher_may_label_every_line(jobmeter, header, row):
    text = f"node1: {header}\n" + f"node1: {row}\n" * 11
    assert figures(read(jobmeter, text, "--interval", "1")) == expected(10, ONE)
    assert "line 13: 'node2' is a second host" in refusal(jobmeter, f"{text}node2: {row}\n", "--interval", "1")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("names", ["timestamp,", ""])
def test_a_date_may_stand_before_a_samples_first_row_alone(jobmeter, index, names):
    turns = (f"{stamp(5 * i)}, {'0, ' * index}{cells(ONE)}\n{'1, ' * index}{cells(OTHER)}\n" for i in range(9))
    summary = read(jobmeter, "".join(turns), "--columns", f"{names}{'index,' * index}util,memory.used,power")
    assert figures(summary) == expected(40, ONE, OTHER)


def test_a_logger_may_put_its_level_before_each_row(jobmeter):
    text = f"INFO:root:index, {READINGS}\n" + f"INFO:root:0, {cells(ONE)}\n" * 11
    assert figures(read(jobmeter, text, "--interval", "1")) == expected(10, ONE)


def test_a_date_may_stand_before_each_header(jobmeter):
    text = "".join(f"{stamp(5 * i)} index, {READINGS}\n0, {cells(ONE)}\n" for i in range(9))
    assert figures(read(jobmeter, text)) == expected(40, ONE)


@pytest.mark.parametrize("row", ["{}, 0, error, error, error", "{}, 0, 90, 100.00"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_stretch_of_odd_rows_never_shortens_a_log(jobmeter, row, is_first):
    odd = "".join(row.format(stamp(i - 200 * is_first)) + "\n" for i in range(100, 200))
    parts = [HEADER + rows(range(100)), odd]
    assert "100 of 200 rows cannot be used" in refusal(jobmeter, "".join(parts[:: -1 if is_first else 1]))


def test_a_row_that_is_commented_out_does_not_count(jobmeter):
    text = "".join(f"{'#' * (i == 5)}P0, {stamp(i)}, {999 if i == 5 else 100}\n" for i in range(11))
    assert read(jobmeter, f"pstate, timestamp, power.draw\n{text}")["gpus"][0]["joules"] == 1000


def test_rows_that_were_appended_in_another_encoding_are_named(jobmeter):
    assert "--encoding" in refusal(jobmeter, HEADER.encode() + rows(range(5)).encode("utf-16-le"))


def test_a_dash_may_follow_the_date(jobmeter):
    text = "".join(f"{stamp(i)} - {cells(ONE)}\n" for i in range(11))
    assert figures(read(jobmeter, text, "--columns", "time,util,memory.used,power")) == expected(10, ONE)


def test_zero_bytes_at_the_end_are_told(jobmeter):
    (warning,) = read(jobmeter, (HEADER + rows(range(11))).encode() + bytes(512))["warnings"]
    assert "1 run of zero bytes" in warning
