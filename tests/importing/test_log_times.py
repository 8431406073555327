"""The times of a log: their spellings, zones and summer time, and lines that only look like times."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.gpu_logs import read, refusal
from helpers.harness import label
from helpers.screens import Gpu, screen

START = datetime(2026, 6, 13, 23, 59, 30, tzinfo=UTC)
DMON = "# gpu   pwr gtemp    sm   mem\n# Idx     W     C     %     %\n"
ROW = "    0   300    50    50    10\n"
PLACES = {
    "column": lambda dates: "timestamp;index;power.draw\n" + "".join(f"{date};0;300\n" for date in dates),
    "before": lambda dates: DMON + "".join(f"{date} {ROW}" for date in dates),
    "above": lambda dates: DMON + "".join(f"{date}\n{ROW}" for date in dates),
}


def times(step=10, count=7, start=START, zone="UTC"):
    return [(start + timedelta(seconds=i * step)).astimezone(ZoneInfo(zone)) for i in range(count)]


def spelt(spelling, *arguments, **options):
    return [time.strftime(spelling) for time in times(*arguments, **options)]


def span_and_energy(summary):
    return summary["run"]["wall_seconds"], {gpu["joules"] for gpu in summary["gpus"]}


def at_300_watts(seconds):
    return seconds, {300 * seconds}


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d_%H-%M-%S",
        "%Y_%m_%d_%H_%M_%S",
        "%Y%m%d_%H%M%S",
        "%Y%m%d-%H%M%S",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%Y/%m/%d%H:%M:%S.000",
        "%m/%d/%y %H:%M:%S",
        "%d.%m.%y %H.%M.%S",
        "%d/%b/%Y:%H:%M:%S %z",
        "Sa %d. Jun %H:%M:%S UTC %Y",
        "sam. %d juin %Y %H:%M:%S UTC",
        "sam. juin %d %H:%M:%S UTC %Y",
        "samedi %d juin %Y, %H:%M:%S (UTC+0000)",
        "sab %d giu %Y, %H:%M:%S, UTC",
        "sáb %d jun %Y %H:%M:%S UTC",
        "Сб %d июн %Y %H:%M:%S UTC",
        "%Y年 %m月 %d日 星期六 %H:%M:%S CST",
        "西元%Y年%m月%d日 (週六) %H時%M分%S秒 CST",
        "%Y年  6月 %d日 土曜日 %H:%M:%S UTC",
        "%Y. %m. %d. (토) %H:%M:%S UTC",
    ],
)
def test_a_date_is_read_in_any_spelling_and_place(jobmeter, spelling):
    for place, make in PLACES.items():
        summary = read(jobmeter, make(spelt(spelling)), env={"TZ": "UTC"})
        assert (span_and_energy(summary), summary["warnings"]) == (at_300_watts(60), []), place
        assert summary["run"]["started"].startswith("2026-06-13T23:59:30"), place


@pytest.mark.parametrize(
    ("spelling", "months"),
    [
        ("Di {day}. {month} 09:00:00 CET 2026", "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez"),
        ("mar. {day} {month} 2026 09:00:00 CET", "janv. févr. mars avril mai juin juil. août sept. oct. nov. déc."),
        ("mar {month} {day} 09:00:00 CET 2026", "ene feb mar abr may jun jul ago sep oct nov dic"),
        ("mar {day} {month} 2026, 09:00:00, CET", "gen feb mar apr mag giu lug ago set ott nov dic"),
        ("ter {day} {month} 2026 09:00:00 -03", "jan fev mar abr mai jun jul ago set out nov dez"),
        ("Вт {day} {month} 2026 09:00:00 MSK", "янв фев мар апр мая июн июл авг сен окт ноя дек"),
    ],
)
def test_each_month_is_known(jobmeter, spelling, months):
    summary = read(jobmeter, PLACES["column"](spelling.format(day=3, month=month) for month in months.split()))
    assert (summary["run"]["samples"], summary["run"]["wall_seconds"]) == (12, 334 * 86400)


@pytest.mark.parametrize(("date", "cause"), [("06/07/26", "the day or the month"), ("13/06/26", "the day or the year")])
def test_a_short_date_with_two_readings_is_refused(jobmeter, date, cause):
    assert f"may start with {cause}" in refusal(jobmeter, PLACES["column"](spelt(f"{date} 09:00:%S", count=3)))


def test_a_count_of_nanoseconds_is_no_date(jobmeter):
    counts = [20260613090000 + i * 10**10 for i in range(3)]
    summary = read(jobmeter, "time_ns,power.draw\n" + "".join(f"{count},300\n" for count in counts))
    assert summary["run"]["wall_seconds"] == pytest.approx(20)


@pytest.mark.parametrize("spelling", ["la %d. kesäkuuta %Y %H:%M:%S", "06/07/%Y %H:%M:%S", "Elapsed: %H:%M:%S"])
@pytest.mark.parametrize(
    "sample",
    [
        DMON + ROW,
        "# gpu pid type sm mem enc dec command\n# Idx # C/G % % % % name\n    0 4711 C 50 10 0 0 python\n",
        "RAM 2000/7772MB (lfb 4x4MB) CPU [10%@1190,20%@1190] GR3D_FREQ 50% VDD_IN 5000/5000\n",
    ],
    ids=["dmon", "pmon", "tegrastats"],
)
def test_unread_times_above_the_samples_are_not_taken_for_a_second_each(jobmeter, sample, spelling):
    dates = spelt(spelling)
    text = "".join(f"{date}\n{sample}" for date in dates)
    message = " ".join(refusal(jobmeter, text).split())
    assert any(f"'{date}' stands above a sample" in message for date in dates)
    assert read(jobmeter, text, "--interval", 10)["run"]["wall_seconds"] == 60


@pytest.mark.parametrize("lines", [spelt("%F %T step done", 1), ["limit 1:00:00"] * 7, spelt("eta 0:%M:%S", -3)])
def test_a_jobs_times_that_show_no_other_pace_are_passed_over(jobmeter, lines):
    assert span_and_energy(read(jobmeter, PLACES["above"](lines))) == at_300_watts(6)


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/London", "2026-03-29T01:00Z"),
        ("Europe/London", "2026-10-25T01:00Z"),
        ("Europe/Dublin", "2026-03-29T01:00Z"),
        ("Europe/Dublin", "2026-10-25T01:00Z"),
        ("America/Chicago", "2026-11-01T07:00Z"),
        ("America/Los_Angeles", "2026-03-08T10:00Z"),
        ("America/Los_Angeles", "2026-11-01T09:00Z"),
        ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
    ],
)
def test_a_zones_name_may_change(jobmeter, zone, change):
    start = datetime.fromisoformat(change) - timedelta(hours=5)
    dates = spelt("%a %b %d %H:%M:%S %Z %Y", 3600, 11, start, zone)
    for place, make in PLACES.items():
        summary = read(jobmeter, make(dates), env={"TZ": zone})
        assert (span_and_energy(summary), summary["warnings"]) == (at_300_watts(36000), []), place
        assert datetime.fromisoformat(summary["run"]["started"]) == start


def test_another_zone_counts_only_if_its_name_tells_its_offset(jobmeter):
    def moved_to(zone):
        return PLACES["column"](spelt("%F %T %Z")[:3] + spelt("%F %T %Z", zone=zone)[3:])

    assert span_and_energy(read(jobmeter, moved_to("Asia/Tokyo"))) == at_300_watts(60)
    assert "line 5: '2026-06-14 08:00:00 CST' is in another zone" in refusal(jobmeter, moved_to("Asia/Shanghai"))


@pytest.mark.parametrize("spelling", ["%a %b %d %H:%M:%S UTC %Y", "%F %T", "%T", "Time: %T"])
@pytest.mark.parametrize("other", ["Time limit: 1:00:00", "Elapsed: 00:01:05", "0:01:05", "ETA: 12:00:00"])
def test_a_duration_is_no_time_of_a_sample(jobmeter, spelling, other):
    text = f"{other}\n" + PLACES["above"](f"{date}\n{other}" for date in spelt(spelling))
    summary = read(jobmeter, text)
    assert (span_and_energy(summary), summary["warnings"]) == (at_300_watts(60), [])


@pytest.mark.parametrize(
    ("first", "spelling"),
    [("Started at 23:59:00", "%F %T"), ("Sat Jun 13 23:59:00 UTC 2026", "%T"), ("1781395140", "%b %d %T")],
)
def test_a_first_time_of_another_sort_does_not_hide_the_loops(jobmeter, first, spelling):
    assert span_and_energy(read(jobmeter, f"{first}\n" + PLACES["above"](spelt(spelling)))) == at_300_watts(60)


@pytest.mark.parametrize("start", ["2026-01-14T09:00Z", "2026-12-30T09:00Z", "2028-02-27T09:00Z", "2026-02-27T09:00Z"])
def test_the_day_counts_in_a_date_without_a_year(jobmeter, start):
    first = datetime.fromisoformat(start)
    dates = [date for day in (0, 2, 3) for date in spelt("%b %d %T", 1, 20, first + timedelta(days=day))]
    summary = read(jobmeter, PLACES["before"](dates))
    assert (summary["run"]["wall_seconds"], summary["run"]["started"]) == (3 * 86400 + 19, None)
    assert label(summary, "/gpus/0/joules") == "partial"


CHANGES = [
    ("Europe/Berlin", "2026-03-29T01:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("America/New_York", "2026-03-08T07:00Z"),
    ("America/New_York", "2026-11-01T06:00Z"),
    ("America/Santiago", "2026-04-05T03:00Z"),
    ("Australia/Sydney", "2026-10-03T16:00Z"),
]


def two_gpus(dates):
    return "timestamp, index, power.draw\n" + "".join(f"{date}, {gpu}, 300\n" for date in dates for gpu in (0, 1))


@pytest.mark.parametrize("hours", [0.75, 1, 2, 6])
@given(st.sampled_from(CHANGES), st.floats(0, 1), st.booleans(), st.integers(0, 2))
def test_a_slow_log_keeps_its_hour_over_summer_time(jobmeter, hours, change, phase, is_local, delay):
    zone, moment = change[0], datetime.fromisoformat(change[1])
    step = int(hours * 3600) + delay
    moments = times(step, 11, moment - timedelta(seconds=int((5 + phase) * step)), zone)
    summary = read(jobmeter, two_gpus(f"{time:%F %T}" for time in moments), env={"TZ": zone if is_local else "UTC"})
    (warning,) = summary["warnings"]
    if hours == 1 and not is_local and moments[-1].utcoffset() > moments[0].utcoffset():
        assert "1 step may be wrong by an hour" in warning
    else:
        assert (span_and_energy(summary), "is allowed for" in warning) == (at_300_watts(10 * step), True)


def test_a_slow_log_that_keeps_to_the_clock_may_be_of_either_zone(jobmeter):
    text = two_gpus(spelt("%F %T", 6 * 3600, 11, datetime(2026, 10, 24, tzinfo=UTC)))
    assert read(jobmeter, text, env={"TZ": "UTC"})["warnings"] == []
    (warning,) = read(jobmeter, text, env={"TZ": "Europe/Berlin"})["warnings"]
    assert "1 step may be wrong by an hour" in warning


def test_a_repeated_row_on_another_night_is_no_summer_time(jobmeter):
    dates = spelt("%F %T", 3600, 11)
    assert span_and_energy(read(jobmeter, two_gpus(dates[:4] + dates[3:]))) == at_300_watts(36000)


@pytest.mark.parametrize(
    "start",
    [
        "%F %T,000 - INFO - ",
        "%F %T,000 - gpu_monitor - INFO - ",
        "%F %T,000 - INFO - __main__ - ",
        "%F %T,000 INFO:root:",
        "%F %T,000:INFO:train.gpu:",
        "%F %T [INFO] ",
        "[%F %T,000][monitor][INFO] - ",
        "%F %T.000 | INFO     | __main__:watch:12 - ",
        "INFO:root:%F %T ",
    ],
)
def test_a_loggers_level_and_name_are_passed_over(jobmeter, start):
    cells = "".join(f"{date}0, 50, 300\n" for date in spelt(start))
    assert span_and_energy(read(jobmeter, cells, "--columns", "time,index,utilization.gpu,power.draw")) == at_300_watts(
        60
    )
    assert span_and_energy(read(jobmeter, DMON + "".join(date + ROW for date in spelt(start)))) == at_300_watts(60)
    named = "".join(f"{date}GPU: {gpu}, Util: 50%, Power: 300 W\n" for date in spelt(start) for gpu in (0, 1))
    assert span_and_energy(read(jobmeter, named)) == at_300_watts(60)


def test_a_clock_that_placed_no_row_gives_no_start(jobmeter):
    dated, undated = screen(0, [Gpu()]), screen(0, [Gpu()]).split("\n", 1)[1]
    without_readings = "".join(line for line in dated.splitlines(keepends=True) if "MiB" not in line)
    assert read(jobmeter, without_readings + undated * 3, "--interval", 1)["run"]["started"] is None
