"""CodeCarbon's results as runs."""

import csv
import gzip
import io
import json
import random
import re
from datetime import datetime, timedelta

import pytest
from pytest import approx

from helpers.codecarbon_files import COLUMNS, START, row, run_id, text
from helpers.harness import label, reason

ROWS = [row(0), row(1, gpu_watts=240), row(2, gpu_watts=270)]
CLEAN = text(ROWS)
KWH = 3.6e6


def save(jobmeter, contents, name="emissions.csv"):
    (jobmeter.folder / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return name


def report(jobmeter, contents, *flags, **options):
    return jobmeter.report(save(jobmeter, contents), *flags, **options)


def totals(table):
    return [table["total"][key] for key in ("run_count", "wall_seconds", "facility_kwh", "co2_grams")]


def test_several_runs_give_the_table_in_every_format(jobmeter):
    table = report(jobmeter, CLEAN)
    assert totals(table) == approx([3, 1800, 0.170, 68])
    assert [table["total"]["gpu_kwh"], table["total"]["gpu_hours"]] == approx([0.135, 0.5])
    assert [run["id"] for run in table["runs"]] == [run_id(n) for n in range(3)]
    assert table["runs"][0]["started"] == "2026-03-17T09:00:00.000Z"
    assert label(table, "/runs/2/facility_kwh") == label(table, "/total/co2_grams") == "estimated"
    assert table["methods"].startswith("We measured 3 runs with CodeCarbon 2.4.2 on Some CPU @ 3.00GHz")
    assert "share" not in table["methods"]
    for form in "text", "markdown", "latex":
        words = " ".join(jobmeter("report", "emissions.csv", "-f", form).stdout.split())
        assert "3 runs" in words and "0.17 kWh" in words and "0.135 kWh" in words
    *_, total = csv.DictReader(io.StringIO(jobmeter("report", "emissions.csv", "-f", "csv").stdout))
    assert float(total["gpu_kwh"]) == approx(0.135)
    assert "--run-id" in jobmeter("report", "emissions.csv", "-f", "svg", status=2).stderr


def test_one_run_gives_its_report_with_each_figure_labelled(jobmeter):
    summary = report(jobmeter, text([row(0, gpu_utilization_percent=80.5)], "3.2"))
    assert (summary["run"]["source"], summary["run"]["wall_seconds"]) == ("CodeCarbon results", 600)
    for energy in summary["energy"]["metered"], summary["energy"]["job"]:
        parts = [energy[key] for key in ("cpu_joules", "dram_joules", "gpu_joules", "joules", "mean_watts")]
        assert parts == approx([36000, 6000, 180000, 222000, 370])
    labels = [label(summary, f"/energy/metered/{part}joules") for part in ("gpu_", "cpu_", "dram_", "")]
    assert labels == ["measured", "estimated", "estimated", "estimated"]
    (gpu,) = summary["gpus"]
    assert [gpu["name"], gpu["mean_watts"], gpu["mean_utilization_percent"]] == ["NVIDIA T4", 300, 80.5]
    for form in "text", "markdown", "html":
        shown = jobmeter("report", "emissions.csv", "-f", form).stdout
        assert "61.7 Wh" in shown and "50 Wh" in shown and "24.7 g" in shown and "475" not in shown
    assert "only totals" in jobmeter("report", "emissions.csv", "-f", "svg", status=1).stderr
    assert label(report(jobmeter, text(ROWS[:1], "2.1")), "/energy/metered/gpu_joules") == "estimated"


def test_the_files_own_factors_count_once_and_flags_replace_them(jobmeter):
    cells = row(0, pue=1.5)
    energy = report(jobmeter, text([cells]), env={"JOBMETER_PUE": "2"})["energy"]["job"]
    assert energy["joules"] == approx(222000)
    assert energy["facility_joules"] == approx(cells["energy_consumed"] * KWH)
    assert energy["co2_grams"] == approx(cells["emissions"] * 1000)
    flags = "--pue", "1.2", "--emissions-factor", "50", "--price-factor", "2"
    energy = jobmeter.report("emissions.csv", *flags)["energy"]["job"]
    assert [energy["co2_grams"], energy["cost"]] == approx([0.074 * 50, 0.074 * 2])
    assert report(jobmeter, CLEAN, *flags)["total"]["cost"] == approx(0.170 * 1.2 * 2)


@pytest.mark.parametrize("seed", range(3))
def test_running_totals_are_not_added_up_in_whatever_order(jobmeter, seed):
    chance = random.Random(seed)
    rows, seconds, kwh = [], 0, 0
    for number in range(30):
        moments = sorted(round(chance.uniform(0.1, 10 ** chance.randint(0, 4)), 4) for _ in range(chance.randint(1, 5)))
        rows += [row(number, moment, start=START) for moment in moments]
        seconds, kwh = seconds + moments[-1], kwh + rows[-1]["energy_consumed"]
    chance.shuffle(rows)
    assert totals(report(jobmeter, text(rows))) == approx([30, seconds, kwh, kwh * 400], rel=1e-5)
    save(jobmeter, text(rows[:40]), "backup.csv")
    assert totals(jobmeter.report("backup.csv", "emissions.csv")) == approx([30, seconds, kwh, kwh * 400], rel=1e-5)


def later(hours):
    return START + timedelta(hours=hours)


@pytest.mark.parametrize(
    ("rows", "seconds", "joules"),
    [
        pytest.param([row(0, 100), row(0, 50, start=later(1), energy_seconds=150)], 150, 55500, id="started again"),
        pytest.param([row(0, 100), row(0, 200, start=later(1), energy_seconds=300)], 300, 111000, id="for longer"),
        pytest.param([row(0, 100), row(0, 200, start=later(5))], 200, 74000, id="the machine slept"),
        pytest.param([row(0, 100), row(0, 200, start=later(-1))], 200, 74000, id="summer time ended"),
        pytest.param([row(0, 100, run_id=""), row(0, 200, run_id="")], 200, 74000, id="no id"),
        pytest.param([row(0, 100, run_id="a"), row(0, 200, run_id="a")], 200, 74000, id="an id of a person's"),
    ],
)
def test_rows_of_one_tracker_are_one_run(jobmeter, rows, seconds, joules):
    summary = report(jobmeter, text(rows))
    assert [summary["run"]["wall_seconds"], summary["energy"]["job"]["joules"]] == approx([seconds, joules])
    assert label(summary, "/run/wall_seconds") == "measured"


def test_rows_that_cannot_be_running_totals_are_runs_of_their_own(jobmeter):
    for same in "", run_id(7):
        rows = [row(number, 600 - number, run_id=same) for number in range(3)]
        assert totals(report(jobmeter, text(rows)))[:2] == [3, 1797]
    assert totals(report(jobmeter, text([row(number, 600 + number, run_id="1") for number in range(3)])))[0] == 3


def test_tasks_are_runs_and_count_once_beside_their_whole_run(jobmeter):
    tasks = [row(0, 100, task_name="load"), row(0, 200, start=later(1), task_name="train")]
    table = jobmeter.report(save(jobmeter, text(tasks, "tasks"), "tasks.csv"))
    assert [(run["id"], run["wall_seconds"]) for run in table["runs"]] == [("load", 100), ("train", 200)]
    summary = report(jobmeter, text([row(0, 200, start=later(1), energy_seconds=300)]))
    assert label(summary, "/run/wall_seconds") == label(summary, "/energy/job/joules") == "suspect"
    assert summary["energy"]["job"]["mean_watts"] is None
    both = jobmeter.report("tasks.csv", "emissions.csv")
    assert both["total"]["facility_kwh"] == table["total"]["facility_kwh"]
    assert "2 tasks" in both["warnings"][0]


@pytest.mark.parametrize(
    ("rows", "quality", "why"),
    [
        ([row(0, gpu_watts=0)], "partial", "found a GPU"),
        ([row(0, energy_consumed=61.7)], "suspect", "sum of its parts"),
        ([row(0, gpu_watts=5000)], "suspect", "more power"),
        ([row(0, gpu_watts=300000, gpu_count="")], "suspect", "more power"),
        ([row(0, 100), row(0, 200, cpu_energy="", energy_consumed="", emissions="")], "partial", "last row"),
    ],
)
def test_doubtful_energy_is_labelled(jobmeter, rows, quality, why):
    summary = report(jobmeter, text(rows))
    assert label(summary, "/energy/job/joules") == quality
    assert why in reason(summary, "/energy/job/joules")


def respelled(time_form=None, comma=False, **dialect):
    rows = [
        {key: str(value).replace(".", ",") if comma and isinstance(value, float) else value for key, value in r.items()}
        | ({"timestamp": datetime.fromisoformat(r["timestamp"]).strftime(time_form)} if time_form else {})
        for r in ROWS
    ]
    return text(rows, **dialect)


def without_empty_cells(contents):
    """As the versions append a row that leave out the cells which hold None."""
    return contents.replace(",,,,", ",,,").replace("T4,,,", "T4,")


FORMS = {
    **{version: text(ROWS, version) for version in ("1.2", "2.1", "3.2")},
    "semicolons and decimal commas": respelled("%d.%m.%Y %H:%M", comma=True, delimiter=";"),
    "quoted decimal commas": respelled("%m/%d/%Y %I:%M:%S %p", comma=True),
    "tabs": respelled("%Y-%m-%d %H:%M:%S", delimiter="\t"),
    "an index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "a title and sums": "Energy of our runs,,\n\n" + CLEAN + ",,,\nTotal,,,1800,0.068" + "," * 26 + "\nSee the wiki.\n",
    "other headings": CLEAN.replace("duration", "Duration (s)").replace("energy_consumed", "Energy Consumed [kWh]"),
    "chosen columns": text(ROWS, columns=["energy_consumed", "emissions", "duration", "timestamp"]),
    "joined": text(ROWS[:1], "2.1") + text(ROWS[1:2], "3.2") + text(ROWS[2:], "1.2"),
    "joined without headers": text(ROWS[:1], "2.1") + text(ROWS[1:2], "3.2", False) + text(ROWS[2:], "1.2", False),
    "no header": text(ROWS, header=False),
    "a scrap of a row": CLEAN + ".0" + "," * 30 + "\n",
    "no last line ending": CLEAN.rstrip(),
    "a line break in a cell": CLEAN.replace("Korea, South", "Korea,\nSouth"),
    "gzip": gzip.compress(CLEAN.encode()),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_give_the_same_runs(jobmeter, form):
    table = report(jobmeter, FORMS[form])
    assert totals(table) == approx([3, 1800, 0.170, 68])
    assert [run["started"] for run in table["runs"]] == [f"2026-03-{day}T09:00:00.000Z" for day in (17, 18, 19)]
    assert not table["warnings"]


def test_a_row_without_its_empty_cells_keeps_its_pue_and_gpus(jobmeter):
    rows = [row(0), row(1, pue=1.5, gpu_count=2, gpu_model="2 x NVIDIA T4")]
    short = without_empty_cells(text(rows[1:], "3.2", header=False))
    assert short.count(",") == len(COLUMNS["3.2"].split()) - 3
    for last in short, short.replace("\n", ",,,\n"):
        assert report(jobmeter, text(rows[:1], "3.2") + last) == report(jobmeter, text(rows, "3.2"))


def test_other_rows_and_cells_settle_what_one_leaves_open(jobmeter):
    rows = [row(0, timestamp="01/02/2026 10:00"), row(1, timestamp="13/02/2026 10:00")]
    assert report(jobmeter, text(rows))["runs"][0]["started"].startswith("2026-02-01")
    german = respelled(comma=True, delimiter=";")
    assert totals(report(jobmeter, german.replace(";600;", ";1,234;")))[1] == approx(3.702)
    assert totals(report(jobmeter, german.replace(";600;", ";1.234;")))[1] == 3702


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (text([row(0, timestamp="01/02/2026 10:00")]), "line 2: .*day or the month"),
        (text([ROWS[0], row(1, duration="soon")]), "line 3: .*duration 'soon' is no number"),
        (text([row(0, duration="6.001.234")]), "line 2: .*decimal point"),
        (CLEAN.replace("energy_consumed", "energy_consumed (Wh)"), "not in CodeCarbon's units"),
        (CLEAN.replace("duration", "length"), "'duration' is missing"),
        (text([]), "no whole row"),
        (text(ROWS[:1]) + text(ROWS[1:], header=False)[:90] + "\n", "line 3: the row has 6 cells"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_named(jobmeter, contents, words):
    error = jobmeter("report", save(jobmeter, contents), status=1).stderr
    assert re.search(words, error) and "--columns" not in error


def test_a_table_with_some_of_the_names_is_not_taken_for_codecarbons(jobmeter):
    rows = "".join(f"2026-03-17 09:00:{n:02},exp1,{n},300,{300 * n},0\n" for n in range(60))
    log = report(jobmeter, f"timestamp,run_id,duration,power.draw,energy_consumed,utilization.gpu\n{rows}")
    assert log["gpus"][0]["joules"] == approx(59 * 300)
    save(jobmeter, f"timestamp,run_id,duration,power.draw,energy_consumed,emissions\n{rows}")
    result = jobmeter("report", "emissions.csv", status=None)
    assert "CodeCarbon" not in result.stdout + result.stderr
    save(jobmeter, f"timestamp,project_name,duration,gpu_power,energy_consumed,emissions\n{rows}", "named.csv")
    log = jobmeter.report("named.csv", "--columns", "timestamp,-,-,power.draw,-,-")
    assert log["gpus"][0]["joules"] == approx(59 * 300)
    assert label(jobmeter.report("named.csv", "--run-id", "exp1"), "/energy/job/joules") == "suspect"
    for table in "run_id,model,duration,energy_consumed\n1,a,60,15000\n", "run_id;duration;energy_consumed\n1;60;2\n":
        assert "unknown units" in jobmeter("report", save(jobmeter, table), status=1).stderr
    save(jobmeter, rows, "bare.csv")
    both = jobmeter.report(save(jobmeter, CLEAN), "bare.csv", "--columns", "timestamp,-,-,power.draw,-,-")
    assert both["total"]["run_count"] == 4


def cut_in_last_row(rows, chance, version="2.4", header=True):
    """Gives the file cut within the time, after the id, and at some other places before the PUE."""
    whole = text(rows, version, header)
    start = whole.rindex("\n", 0, -1) + 1
    places = [start + 1, start + 15, start + 70, *chance.sample(range(start + 1, whole.rindex(",N,")), 5)]
    return [whole[:place] for place in places]


@pytest.mark.parametrize(("version", "header"), [("2.4", True), ("3.2", True), ("2.4", False)])
def test_a_run_whose_last_row_is_cut_is_partial(jobmeter, version, header):
    for contents in cut_in_last_row([row(0, 100), row(0, 200), row(0, 300)], random.Random(1), version, header):
        summary = jobmeter.report("-", input=contents)
        assert label(summary, "/run/wall_seconds") == label(summary, "/energy/job/joules") == "partial"
        assert "cut off" in reason(summary, "/energy/job/joules")
    table = report(jobmeter, contents, "--group-by", "name")
    assert totals(table)[:2] == [1, 200] and label(table, "/total/facility_kwh") == "partial"


@pytest.mark.parametrize("version", ["2.4", "tasks"])
def test_a_run_that_is_cut_off_makes_the_total_partial_and_fails_a_comparison(jobmeter, version):
    rows = [one | {"task_name": f"task{number}"} for number, one in enumerate(ROWS)]
    if version == "tasks":
        whole = text(rows, version)
        cuts = [whole[: whole.rindex("task2") + size] for size in (2, 12, 90)]
    else:
        cuts = cut_in_last_row(rows, random.Random(2))
    save(jobmeter, text([row(9)]), "before.csv")
    for contents in cuts:
        table = report(jobmeter, contents)
        assert len(table["runs"]) == table["total"]["run_count"] == 2
        assert label(table, "/total/facility_kwh") == "partial" and "cut off at line 4" in table["warnings"][0]
    for sources in ["emissions.csv"], ["before.csv", "emissions.csv"], ["before.csv", "emissions.csv", "--run-id=demo"]:
        assert "cut off" in jobmeter("compare", *sources, "--fail-above", "joules=50%", status=1).stderr
    ids = [f"--run-id={run['id']}" for run in report(jobmeter, cuts[2])["runs"]]
    jobmeter("compare", "emissions.csv", *ids, "--fail-above", "joules=50%")


def test_a_lost_run_beside_the_only_whole_one_gives_the_table(jobmeter):
    table = report(jobmeter, text(ROWS[:2])[:-60])
    assert (label(table, "/runs/0/wall_seconds"), label(table, "/total/wall_seconds")) == ("measured", "partial")


def test_zero_bytes_between_rows_add_no_run(jobmeter):
    table = report(jobmeter, text(ROWS[:1]) + "\0" * 900 + text(ROWS[1:], header=False))
    assert totals(table) == approx([3, 1800, 0.170, 68]) and label(table, "/total/facility_kwh") == "partial"
    jobmeter("compare", "emissions.csv", "--fail-above", "joules=50%")


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        text([one | {"run_id": ""} for one in ROWS]),
        text([one | {"run_id": "1"} for one in ROWS]),
        text([row(0)] * 3, columns=["duration", "emissions", "energy_consumed"]),
    ],
    ids=["ids", "lost ids", "a person's ids", "equal runs without times"],
)
def test_a_run_that_is_named_twice_counts_once(jobmeter, contents):
    once = totals(report(jobmeter, contents))
    assert once[0] == 3
    for other in "emissions.csv", save(jobmeter, contents, "copy.csv"):
        assert totals(jobmeter.report("emissions.csv", other)) == approx(once)
    jobmeter("report", "emissions.csv", "--run-id", jobmeter.report("copy.csv")["runs"][2]["id"], "-o", "s.json")
    assert totals(jobmeter.report("s.json", "emissions.csv", "s.json")) == approx(once, rel=1e-5)


def test_the_later_of_a_saved_summary_and_a_row_counts(jobmeter):
    for name, seconds in ("early", 100), ("late", 200):
        jobmeter("report", save(jobmeter, text([row(0, seconds)]), f"{name}.csv"), "-o", f"{name}.json")
    for sources in ("early.json", "late.csv"), ("early.csv", "late.json"), ("late.json", "early.json"):
        assert totals(jobmeter.report(*sources))[:2] == [1, 200]


def test_runs_are_chosen_grouped_and_joined_with_recordings(jobmeter):
    save(jobmeter, text([*ROWS, row(0x11, project_name="large", gpu_model="1 x NVIDIA H100")]))
    for wanted, number in (run_id(1), 1), ("00000001", 1), ("demo", 2), (f"demo/{run_id(0)}", 0), ("large", 0x11):
        assert jobmeter.report("emissions.csv", "--run-id", wanted)["run"]["id"] == run_id(number)
    assert "4 runs" in jobmeter("report", "emissions.csv", "--run-id", "000", status=1).stderr
    assert "no run or project 'x'" in jobmeter("report", "emissions.csv", "--run-id", "x", status=1).stderr
    other = save(jobmeter, text([row(0x20)]), "other.csv")
    table = jobmeter.report(other, "emissions.csv", "--run-id", "00000001", "--group-by", "name")
    assert [run["id"] for run in table["runs"]] == [run_id(1)]
    for key in "name", "gpu_model":
        groups = jobmeter.report("emissions.csv", "--group-by", key)["groups"]
        assert sorted(group["run_count"] for group in groups) == [1, 3]
    assert totals(jobmeter.report("emissions.csv", "--tag", "gpu_model=1 x NVIDIA T4")) == approx([3, 1800, 0.170, 68])
    jobmeter("run", "true")
    table = jobmeter.report("emissions.csv", "true")
    assert table["total"]["run_count"] == 5
    assert re.match(r"We measured 1 run with jobmeter \S+ and 4 runs with CodeCarbon", table["methods"])


def test_a_pipe_is_read_once(jobmeter):
    assert totals(jobmeter.report("-", input=CLEAN)) == approx([3, 1800, 0.170, 68])
    assert totals(jobmeter.report("-", save(jobmeter, text([row(5)])), input=CLEAN))[0] == 4
    assert "+12.5%" in jobmeter("compare", "-", input=CLEAN).stdout


def test_compare_takes_runs_of_one_file_or_of_two(jobmeter):
    def compared(*arguments, **options):
        result = json.loads(jobmeter("compare", "-f", "json", *arguments, **options).stdout)
        assert not any(figure["mismatch"] for figure in result["figures"].values())
        return result, [result["figures"]["gpu_joules"][side]["value"] / 600 for side in ("baseline", "candidate")]

    save(jobmeter, CLEAN)
    save(jobmeter, text([row(9, gpu_watts=330, emissions=0.0266667)]), "after.csv")
    assert compared("emissions.csv")[1] == compared("emissions.csv", "--run-id", run_id(2))[1] == [240, 270]
    assert compared("emissions.csv", "--run-id", run_id(0))[1] == [300, 270]
    assert "same run" in jobmeter("compare", "emissions.csv", "--run-id=demo", "--run-id=00000002", status=1).stderr
    for files in ["emissions.csv"], ["emissions.csv"] * 2:
        assert compared(*files, "--run-id", run_id(2), "--run-id", run_id(0))[1] == [270, 300]
    result, watts = compared("emissions.csv", "after.csv", "--fail-above", "co2_grams=5%", status=1)
    assert watts == [270, 330] and result["checks"][0]["verdict"] == "failed"
    assert "latest of the 3 runs" in result["notes"][0]
    assert compared("emissions.csv", "after.csv", "--run-id", run_id(0))[1] == [300, 330]
    assert "only one run" in jobmeter("compare", "after.csv", status=1).stderr


def test_totals_do_not_make_a_logs_findings_go_away(jobmeter):
    log = "timestamp, utilization.gpu [%]\n" + "".join(f"2026/03/17 09:00:{n:02}, 0 %\n" for n in range(60))
    results = save(jobmeter, text([row(0, gpu_count="")]))
    result = json.loads(jobmeter("compare", save(jobmeter, log, "gpu.csv"), results, "-f", "json").stdout)
    assert {finding["reason"] for finding in result["findings"]["not_comparable"]} == {"B has only totals"}


@pytest.mark.plain_only
def test_many_rows_take_little_memory(jobmeter):
    count = 20000
    first = text(ROWS[:1], header=False)
    save(jobmeter, text([]) + "".join(first.replace(run_id(0), run_id(number)) for number in range(count)))
    result = jobmeter.record("--", jobmeter.program, "report", "emissions.csv", "-o", "table.json")
    assert result.summary["job"]["peak_memory_bytes"] < 10e6 + 700 * count
    assert json.loads((jobmeter.folder / "table.json").read_text())["total"]["wall_seconds"] == 600 * count


@pytest.mark.plain_only
def test_python_loads_the_table_or_one_run(jobmeter, python):
    save(jobmeter, CLEAN)
    kwh, gpu_kwh, seconds = python.run("""
        table, one = jobmeter.load("emissions.csv"), jobmeter.load("emissions.csv", run_id="00000001")
        assert "51.7 Wh" in one._repr_html_()
        assert list(one.to_pandas().columns) == list(table.to_pandas().columns)
        assert list(one.to_pandas().gpu_kwh) == [0.04]
        total = table.summary["total"]
        tell([total["facility_kwh"], list(table.to_pandas().gpu_kwh), one.summary["run"]["wall_seconds"]])
    """)
    assert [kwh, *gpu_kwh, seconds] == approx([0.170, 0.05, 0.04, 0.045, 600])
