"""jobmeter report on the logs of nvidia-smi."""

import gzip
import json
import subprocess
from datetime import timedelta, timezone
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.gpu_logs import DMON_HEADER, HEADER, START, read, refusal, rows, save, stamp
from helpers.harness import MIB, SHARED_DATA, label, reason

PLATO = "timestamp,utilization.gpu,utilization.memory,memory.used,memory.free,temperature.gpu,power.draw"


@pytest.mark.parametrize(
    ("name", "gpus", "samples", "span", "use", "mib", "watts", "joules"),
    [
        ("nanogpt-8gpu.csv", 8, 780, 265.947, 83.10, None, 694.91, 157271.0),
        ("plato-headerless.csv", 1, 1923, 9636.953, 1.43, 20137, 67.59, 159221.0),
        ("miris-v100s.csv", 1, 107, 106.053, 3.71, 1094, None, None),
        ("vgg16-v100.dmon", 1, 749, 748, 8.53, None, 265, 29890.5),
        ("a100-square-wave.csv", 1, 965, 12.678, 31.42, None, 181.39, 1308.8),
        ("resnet50-stuck-sensor.csv", 1, 12792, 699.630, None, None, 46.19, 32315.9),
    ],
)
def test_real_logs_give_their_known_values(jobmeter, name, gpus, samples, span, use, mib, watts, joules):
    path = SHARED_DATA / "gpu-logs" / name
    if not path.exists():
        pytest.skip("the real logs are not here")
    summary = jobmeter.report(path, *(["--columns", PLATO] if "headerless" in name else []))
    gpu = summary["gpus"][0]
    assert (len(summary["gpus"]), summary["run"]["samples"], summary["run"]["wall_seconds"]) == (gpus, samples, span)
    assert (gpu["peak_memory_bytes"], gpu["peak_watts"]) == (mib and mib * MIB, watts)
    assert gpu["mean_utilization_percent"] == pytest.approx(use, abs=0.006)
    assert gpu["joules"] == pytest.approx(joules, abs=0.06)
    assert len(summary["warnings"]) == name.endswith(".dmon")


NAMES = {
    "time": ["timestamp", "Time", "DATE_TIME"],
    "gpu": ["index", "gpu_index", "GPU", "GPU ID"],
    "use": ["utilization.gpu [%]", "gpu_util", "GPU Utilization (%)", "utilization_gpu_percent", "GPU %"],
    "memory": ["memory.used [MiB]", "mem_used_mb", "Used Memory", "memoryUsedMiB"],
    "power": ["power.draw [W]", "power_W", "Power (Watts)"],
    "other": ["pstate", "comment"],
}
TIMES = [
    lambda time: time.strftime("%Y/%m/%d %H:%M:%S.%f")[:-3],
    lambda time: time.isoformat().replace("+00:00", "Z"),
    lambda time: time.astimezone(timezone(timedelta(hours=-5, minutes=-30))).isoformat(" "),
    lambda time: time.strftime("%d.%m.%Y %H:%M:%S.%f"),
    lambda time: time.strftime("%m/%d/%Y %I:%M:%S.%f %p"),
    lambda time: f"{time.timestamp():.3f}",
    lambda time: str(round(time.timestamp() * 1e3)),
    lambda time: str(round(time.timestamp() * 1e3) * 10**6),
]
READING = st.tuples(st.integers(0, 100), st.integers(0, 81920), st.integers(100, 70000).map(lambda n: n / 100))


@st.composite
def logs(draw):
    """A list of times, each with a reading of every GPU."""
    gpus, time, samples = draw(st.integers(1, 3)), 0, []
    for step in draw(st.lists(st.integers(200, 2000), min_size=2, max_size=8)):
        samples.append((time / 1000, [draw(READING) for _ in range(gpus)]))
        time += step
    return samples


def spell(draw, log):
    order = draw(st.permutations(list(NAMES)))
    separator = draw(st.sampled_from([", ", ",", ";", "\t"]))
    time_text, quote = draw(st.sampled_from(TIMES)), draw(st.sampled_from(["", '"']))
    has_units, repeats_header, has_blank_rows = (draw(st.booleans()) for _ in range(3))

    def line(cells):
        return separator.join(f"{quote}{cells[key]}{quote}" for key in order)

    header = line({key: draw(st.sampled_from(names)) for key, names in NAMES.items()})
    lines = [*draw(st.sampled_from([[], ["GPU power log, run 3", ""], ["Power"], ["# exported 2025-06-14"]])), header]
    for seconds, readings in log:
        for gpu, (use, memory, power) in enumerate(readings):
            cells = {"time": time_text(START + timedelta(seconds=seconds)), "gpu": gpu, "other": "P0"}
            watts = f"{power:.2f}".replace(".", "," if separator == ";" else ".")
            for key, value, unit in ("use", use, "%"), ("memory", memory, "MiB"), ("power", watts, "W"):
                cells[key] = f"{value} {unit}" if has_units else value
            lines.append(line(cells))
        lines += [header] * repeats_header + ["", separator * 5] * has_blank_rows
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    data = (ending.join(lines) + ending).encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])))
    return gzip.compress(data) if draw(st.booleans()) else data


@given(log=logs(), data=st.data())
def test_any_spelling_of_a_log_gives_its_figures(jobmeter, log, data):
    name = save(jobmeter, spell(data.draw, log), "log")
    with open(jobmeter.folder / name, "rb") as file:
        summary = jobmeter.report(data.draw(st.sampled_from([name, "-"])), stdin=file, env={"TZ": "UTC"})
    span = log[-1][0]
    assert (summary["warnings"], summary["run"]["started"]) == ([], "2025-06-13T23:59:58.250Z")
    assert (summary["run"]["wall_seconds"], summary["run"]["samples"]) == (span, len(log))
    assert [gpu["index"] for gpu in summary["gpus"]] == list(range(len(log[0][1])))
    for index, gpu in enumerate(summary["gpus"]):
        use, power = (
            sum((t1 - t0) * (a[index][i] + b[index][i]) / 2 for (t0, a), (t1, b) in pairwise(log)) for i in (0, 2)
        )
        assert gpu["mean_utilization_percent"] == pytest.approx(use / span, abs=1e-4)
        assert gpu["joules"] == pytest.approx(power, abs=1e-4)
        assert gpu["peak_memory_bytes"] == max(readings[index][1] for _, readings in log) * MIB


SCRAPS = [b'"', b",", b";", b"\n", b"#", b"\0", b"\xff", b"1e308", b"-", b"9" * 70, b":", b"[", b"{", b"sm\n", b"/"]
INTACT = [HEADER + rows(range(4)), DMON_HEADER + "20250613 23:59:59 0 90 40 - 10 5 877 1312 0 0 300\n" * 3]


@given(
    text=st.sampled_from(INTACT),
    edits=st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), st.sampled_from(SCRAPS) | st.binary(max_size=6))),
    flags=st.sampled_from([[], ["--interval", "1"], ["--columns", "time,gpu,util,memory.used,power"], ["-f", "csv"]]),
)
def test_no_damage_crashes_the_reader(jobmeter, text, edits, flags):
    data = text.encode()
    for position, removed, inserted in edits:
        data = data[:position] + inserted + data[position + removed :]
    result = jobmeter("report", save(jobmeter, data), *flags, status=None)
    assert result.returncode == 0 or (result.returncode == 1 and "gpu.csv" in result.stderr)


def test_every_field_reaches_the_summary(jobmeter):
    header = (
        "timestamp, name, uuid, pci.bus_id, memory.total [MiB], utilization.memory [%], temperature.gpu, "
        "temperature.memory, power.draw.instant [W], power.draw [W], power.limit [W], enforced.power.limit [W], "
        "clocks.current.graphics [MHz], clocks.current.sm [MHz], clocks_throttle_reasons.active\n"
    )
    row = "{}, <b>A100, GPU-1f2e3d4c, 0000:2F:00.0, 40960 MiB, 30 %, 60, 75, 1 W, 200 W, 400 W, 250 W, 9, 1410, {}\n"
    masks = ["0x0000000000000004", "0x0000000000000044", "0x0000000000000005"]
    summary = read(jobmeter, header + "".join(row.format(stamp(i), mask) for i, mask in enumerate(masks)))
    expected = {
        "name": "<b>A100",
        "uuid": "GPU-1f2e3d4c",
        "pci_bus_id": "0000:2F:00.0",
        "memory_total_bytes": 40960 * MIB,
        "mean_memory_activity_percent": 30,
        "peak_temperature_celsius": 60,
        "mean_watts": 200,
        "power_limit_watts": 250,
        "mean_clock_hertz": 1410e6,
        "throttled_by_power_percent": 100,
        "throttled_by_heat_percent": 50,
        "throttled_by_hardware_percent": 0,
        "mean_utilization_percent": None,
    }
    assert {key: summary["gpus"][0][key] for key in expected} == expected
    assert (summary["run"]["source"], summary["warnings"]) == ("nvidia-smi log", [])


def test_either_thermal_reason_counts(jobmeter):
    header = "time_s, clocks_event_reasons.sw_thermal_slowdown, clocks_event_reasons.hw_thermal_slowdown\n"
    summary = read(jobmeter, header + "0, Active, Not Active\n1, Not Active, Active\n2, Not Active, Not Active\n")
    assert summary["gpus"][0]["throttled_by_heat_percent"] == 75


@pytest.mark.parametrize("separator", ["   ", ", "])
@pytest.mark.parametrize("has_date", [True, False])
def test_dmon_goes_on_past_midnight(jobmeter, separator, has_date):
    times = ["20250613 23:59:55", "20250614 00:00:00", "20250614 00:00:05"]
    text = DMON_HEADER + "".join(f"{t} {gpu} 90 40 - 10 5 877 1312 25 0 300\n" for t in times for gpu in (0, 1))
    if not has_date:
        text = "".join("#" * line.startswith("#") + line.partition(" ")[2] for line in text.splitlines(True))
    summary = read(jobmeter, text.replace(" ", separator))
    gpu = summary["gpus"][1]
    assert (summary["run"]["wall_seconds"], summary["warnings"], gpu["uuid"]) == (10, [], None)
    assert (gpu["joules"], gpu["mean_utilization_percent"], gpu["mean_memory_activity_percent"]) == (900, 10, 5)
    assert (gpu["peak_memory_bytes"], gpu["throttled_by_power_percent"]) == (300 * MIB, 25)
    assert (summary["run"]["started"] is not None) == has_date


def test_dmon_without_times_says_what_it_assumes(jobmeter):
    text = "# gpu pwr sm\n# Idx W %\n" + "0 100 50\n1 200 50\n" * 11
    assumed, told = read(jobmeter, text), read(jobmeter, text, "--interval", "5s")
    assert (assumed["run"]["wall_seconds"], label(assumed, "/run/wall_seconds")) == (10, "estimated")
    assert "--interval" in assumed["warnings"][0]
    assert (told["gpus"][1]["joules"], label(told, "/run/wall_seconds"), told["warnings"]) == (10000, "measured", [])


@pytest.mark.parametrize("date", ["21 Mar 2026", "21-Mar-2026", "March 21, 2026"])
def test_a_month_may_have_its_name(jobmeter, date):
    run = read(jobmeter, f"time;power\n{date} 10:00:00Z;5\n{date} 10:00:02Z;5\n")["run"]
    assert (run["started"], run["wall_seconds"]) == ("2026-03-21T10:00:00.000Z", 2)


def test_seconds_are_not_taken_for_days(jobmeter):
    assert read(jobmeter, "time,power\n46102.25,5\n46102.5,5\n")["run"]["wall_seconds"] == 0.25
    assert read(jobmeter, "time_s,power\n46102.25,5\n46102.251,5\n")["run"]["wall_seconds"] == 0.001


def test_flags_settle_what_a_log_does_not_say(jobmeter):
    message = refusal(jobmeter, rows(range(3)))
    assert "--columns" in message
    assert "timestamp,?,utilization.?,memory.?,power.?" in message
    assert (
        read(jobmeter, rows(range(3)), "--columns", "timestamp,-,-,memory.used,power.draw")["gpus"][0]["joules"] == 200
    )
    assert "--interval" in refusal(jobmeter, "power.draw [W]\n100 W\n100 W\n")
    assert read(jobmeter, "power.draw [W]\n100 W\n100 W\n", "--interval", "200ms")["gpus"][0]["joules"] == 20


@pytest.mark.parametrize(
    ("content", "flags", "status", "cause"),
    [
        ("", [], 1, "it is empty"),
        ("Dear diary\n", [], 1, "is no recording, summary or nvidia-smi log"),
        (HEADER, [], 1, "no whole row"),
        ("time,power\n1700000000,[N/A]\n", [], 1, "holds no reading"),
        (HEADER + rows(range(9, 0, -1)), [], 1, "line 3: its time is earlier"),
        ("time,power\n01/02/2024 10:00:00,5\n", [], 1, "line 2: '01/02/2024 10:00:00' may start with the day"),
        ("time,power\n46102.385416,5\n46102.385428,5\n", [], 1, "line 3: '46102.385428' may be a spreadsheet's"),
        ("time,power\n21-Mar-26 10:00:00,5\n", [], 1, "line 2: '21-Mar-26 10:00:00' is no time"),
        ("time;memory.used\n1700000000;1.094\n", [], 1, "line 2: '1.094' may have decimals or a thousands"),
        ("time,power\n1700000000,250000\n", [], 1, "line 2: '250000' under power is outside"),
        ("time,host,power\n1700000000,a,5\n1700000000,b,5\n", [], 1, "line 3 is from a second host"),
        (rows(range(3)), ["--columns", "timestamp,power.draw"], 1, "line 1 has 5 cells, but --columns names 2"),
        (rows(range(3)), ["--columns", "time,-,power.draw,-,-"], 1, "'50 %' under power.draw has a unit"),
        (rows(range(3)), ["--columns", "timestamp,powr.draw,util"], 2, "'powr.draw' is no field"),
        (rows(range(3)), ["--interval", "0"], 2, "--interval must be"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(jobmeter, content, flags, status, cause):
    assert cause in refusal(jobmeter, content, *flags, status=status)


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ("Unable to determine the device handle\n" * 2, "2 rows are skipped, the first on line 52: it has 1 cell"),
        ("yesterday, 0, 9 %, 9 MiB, 9 W\n", "1 row is skipped, on line 52: 'yesterday' is no time"),
        (rows([3]), "1 row is skipped, on line 52: its time is earlier"),
        (rows([49]), "1 row stands for no time, on line 52"),
        (rows([50])[:20], "on line 52: it is the last, and seems cut off"),
        (rows([50])[:-7], "on line 52: it is the last, and seems cut off"),
    ],
    ids=["driver error", "bad time", "time goes back", "time repeats", "cut in a cell", "cut in the last cell"],
)
def test_a_bad_row_is_told_and_changes_nothing(jobmeter, extra, warning):
    summary = read(jobmeter, HEADER + rows(range(50)) + extra)
    assert (summary["run"]["wall_seconds"], summary["gpus"][0]["joules"]) == (49, 4900)
    (told,) = summary["warnings"]
    assert warning in told


def test_a_whole_last_row_needs_no_line_ending(jobmeter):
    summary = read(jobmeter, HEADER + rows(range(3)).rstrip())
    assert (summary["run"]["samples"], summary["warnings"]) == (3, [])


def test_cells_without_a_value_are_not_zero(jobmeter):
    text = HEADER + rows([0]) + f"{stamp(1)}, 0, [N/A], , 7x\n" + rows([2])
    summary = read(jobmeter, text)
    assert (summary["gpus"][0]["mean_utilization_percent"], summary["gpus"][0]["joules"]) == (50, 200)
    (warning,) = summary["warnings"]
    assert "1 cell is skipped, on line 3: '7x'" in warning


def test_what_is_missing_makes_figures_partial(jobmeter):
    gap = read(jobmeter, HEADER + rows([*range(11), *range(1000, 1011)]))
    assert gap["gpus"][0]["joules"] == pytest.approx(2000, abs=10)
    assert "ends on line 13" in reason(gap, "/gpus/0/joules")
    stopped = read(jobmeter, HEADER + rows(range(10)) + rows(range(10, 30)).replace("100.00 W", "[Unknown Error]"))
    repeated = read(jobmeter, HEADER + rows([*range(20), *range(5)]))
    cut = read(jobmeter, gzip.compress((HEADER + rows(range(3000))).encode())[:-2000])
    assert [label(summary, "/gpus/0/joules") for summary in (gap, stopped, repeated, cut)] == ["partial"] * 4


def test_a_slow_log_has_no_gaps(jobmeter):
    summary = read(jobmeter, HEADER + rows(range(0, 6001, 600)))
    assert (summary["gpus"][0]["joules"], summary["warnings"]) == (600_000, [])


def test_unnamed_gpus_are_told_apart_by_their_turns(jobmeter):
    lines = [f"{stamp(second + gpu / 500)}, {100 + gpu}\n" for second in range(400) for gpu in range(3)]
    summary = read(jobmeter, "timestamp, power.draw [W]\n" + "".join(lines[:-1]))
    assert [(gpu["mean_watts"], gpu["peak_watts"]) for gpu in summary["gpus"]] == [(100, 100), (101, 101), (102, 102)]
    assert "taken for 3 GPUs" in summary["warnings"][0]


def test_a_later_header_may_change_the_columns(jobmeter):
    summary = read(jobmeter, HEADER + rows([0, 1]) + f"power_mW;gpu;timestamp\n100000;0;{stamp(2)}\n")
    assert (summary["gpus"][0]["joules"], summary["warnings"]) == (200, [])


def test_unclear_and_overruled_names_are_told(jobmeter):
    text = "time,power,mem\n1700000000,5,7\n1700000001,5,7\n"
    assert "'mem'" in read(jobmeter, text)["warnings"][0]
    assert "'power' is read as temp" in read(jobmeter, text, "--columns", "time,temp,memory.used")["warnings"][0]


def test_csv_gives_every_reading(jobmeter):
    name = save(jobmeter, gzip.compress(rows(range(2000)).encode()))
    samples = jobmeter.samples(name, "--columns", "timestamp,index,-,-,power.draw")
    assert [(float(row["seconds"]), row["value"]) for row in samples] == [(i, "100") for i in range(2000)]
    assert {(row["metric"], row["entity"], row["unit"]) for row in samples} == {("gpu_power_watts", "gpu0", "W")}
    piped = jobmeter("report", "-", "--format", "csv", input=HEADER + rows(range(3)), status=1)
    assert (piped.stdout, "save it to a file" in piped.stderr) == ("", True)


def test_sources_are_told_apart_by_content(jobmeter):
    jobmeter.record("--", "true")
    summary = jobmeter.report()
    recording = save(jobmeter, jobmeter.recording().read_bytes(), "recording.csv")
    assert jobmeter.report(recording)["job"] == summary["job"]
    assert read(jobmeter, json.dumps(summary)) == summary
    assert read(jobmeter, gzip.compress(json.dumps(summary, indent=1).encode("utf-16"))) == summary
    assert jobmeter.report("-", input=json.dumps(summary)) == summary
    log = save(jobmeter, HEADER + rows(range(3)))
    assert "cannot be joined" in jobmeter("report", recording, log, status=1).stderr
    assert "the source is none" in jobmeter("report", recording, "--interval", "1", status=1).stderr
    assert "would replace" in jobmeter("report", log, "-o", log, status=1).stderr


@pytest.mark.plain_only
def test_memory_does_not_grow_with_the_rows(jobmeter):
    def peak_kib(count):
        process = jobmeter.start("report", "-", stdin=subprocess.PIPE)
        process.stdin.write("time,gpu,util,power\n")
        process.stdin.writelines(f"{1700000000 + i // 4},{i % 4},{i % 100},250.5\n" for i in range(count))
        process.stdin.flush()
        with open(f"/proc/{process.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        assert "GPU 3" in process.communicate()[0]
        return peak

    assert peak_kib(400_000) < peak_kib(20_000) + 512


def test_a_long_log_of_one_gpu_without_an_index(jobmeter):
    lines = (f"{stamp(second)}, {40 + second % 7} %, 100.00 W\n" for second in range(10_001))
    summary = read(jobmeter, "timestamp, utilization.gpu [%], power.draw [W]\n" + "".join(lines))
    assert [(gpu["index"], gpu["joules"]) for gpu in summary["gpus"]] == [(0, 100 * 10_000)]
