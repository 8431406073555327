"""Finding the best run of a sweep: tags and results as columns, --tag and --sort."""

import csv
import io
import json
import random
import re
import shutil
import statistics
import subprocess
from decimal import Decimal

import pytest

from helpers.harness import label
from helpers.reports import HOSTILE, Document
from helpers.sweeps import MIB, Sweep

ROUNDS = [(4.14, 0, {"score": 1}), (4.19, 0, {"score": 2}), (4.24, 0, {"score": 3})]


@pytest.fixture
def sweep(jobmeter):
    return Sweep(jobmeter)


@pytest.fixture
def tuned(sweep):
    sweep.add({"lr": "1e-4", "seed": "1", "site": "lab"}, {"accuracy": 0.8}, seconds=30, peak=100 * MIB)
    sweep.add({"lr": "0.01", "seed": "1", "site": "lab"}, {"accuracy": 0.91}, seconds=10, peak=2048 * MIB)
    sweep.add({"lr": "0.0001", "seed": "2", "site": "lab"}, {"accuracy": 0.9}, seconds=20, peak=300 * MIB)
    sweep.add({"lr": "1e-2", "seed": "2", "site": "lab"}, {"accuracy": 0.99}, seconds=10, exit_code=3)
    sweep.add({"seed": "10", "site": "lab"}, seconds=0.5)
    return sweep


def row(text, start):
    return re.split(r"  +", next(line for line in text.splitlines() if line.startswith(start)))


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        ("accuracy", [4, 2, 3, 1, 5]),
        ("-accuracy", [4, 2, 3, 1, 5]),
        ("+result:accuracy", [1, 3, 2, 4, 5]),
        ("wall_seconds", [1, 3, 2, 4, 5]),
        ("+cpu_seconds", [5, 2, 4, 3, 1]),
        ("peak_memory_bytes", [2, 3, 1, 4, 5]),
        ("lr", [1, 3, 2, 4, 5]),
        ("-tag:lr", [2, 4, 1, 3, 5]),
        ("-seed +accuracy", [5, 3, 4, 1, 2]),
    ],
)
def test_order(tuned, keys, ids):
    assert tuned.ids(*(f for key in keys.split() for f in ("--sort", key))) == ids


def test_the_list_shows_the_best_run_and_its_state(jobmeter, tuned):
    shown = jobmeter("list", "--sort", "accuracy")
    headings, best, *rest = (re.split(r"  +", line) for line in shown.stdout.splitlines())
    assert headings[3:] == ["TIME", "CPU TIME", "MEMORY", "lr", "seed", "site", "accuracy"] and len(rest) == 4
    assert best[2:] == ["failed (3)", "10 s", "10 s", "0.001 GiB", "1e-2", "2", "lab", "0.99"]
    assert "largest first; --sort +accuracy reverses" in shown.stderr
    entry = json.loads(jobmeter("list", "-f", "json", "--sort", "accuracy").stdout)[0]
    assert (entry["succeeded"], entry["tags"]["lr"], entry["results"][0]["value"]) == (False, "1e-2", 0.99)
    assert "ENERGY" in jobmeter("list", "--sort", "facility_kwh").stdout
    assert "none of the 5 runs" in jobmeter("list", "--tag", "lr=1").stderr
    assert "--tag takes KEY=VALUE" in jobmeter("list", "--tag", "lr", status=2).stderr


def test_an_unknown_key_lists_the_keys_and_so_does_completion(jobmeter, tuned):
    for command in "list", "report":
        message = jobmeter(command, "--sort", "acuracy", status=1).stderr
        assert "'acuracy'" in message and "accuracy, lr, seed, site, wall_seconds" in message
        assert {"+accuracy", "+lr", "+cost"} < set(jobmeter("--complete", command, "--sort", "+").stdout.split())
    assert "'tag:accuracy'" in jobmeter("list", "--sort", "tag:accuracy", status=1).stderr


def test_groups_have_the_mean_of_their_successes_and_the_largest_peak(jobmeter, tuned):
    table = jobmeter.report("--group-by", "lr", "--sort", "accuracy")
    assert [int(run["id"]) for run in table["runs"]] == [4, 2, 3, 1, 5] and table["sort"] == ["-accuracy"]
    fast, slow, none = table["groups"]
    assert fast["results"] == [{"name": "accuracy", "value": 0.91, "deviation": None, "count": 1}]
    assert slow["results"][0]["deviation"] == pytest.approx(statistics.stdev([0.8, 0.9]))
    assert (slow["group"], slow["peak_memory_bytes"], none["results"]) == ("lr=1e-4", 300 * MIB, [])
    assert table["total"]["peak_memory_bytes"] == 2048 * MIB and "results" not in table["total"]
    text = tuned.table("text", "--group-by", "lr")
    assert row(text, "lr=1e-4")[2] == "0.850 ± 0.071" and row(text, "lr=0.01")[2] == "0.91 (1 of 2)"
    groups = jobmeter.report("--group-by", "seed,tag:site")["groups"]
    assert [group["group"] for group in groups] == [f"seed={seed},site=lab" for seed in (1, 2, 10)]


def test_numbers_are_equal_only_to_their_last_digit(jobmeter, sweep):
    equal = [["1e-4", "0.0001", ".10E-3"], ["0", "-0.0", "0e+00"], ["7", "007", "+7."]]
    apart = ["12345678901234567890", "12345678901234567891", "1e5321", "10e5320", "12e45678", "0e12", "0e13", "0x7"]
    for value in [*(value for same in equal for value in same), *apart]:
        sweep.add({"k": value})
    assert sweep.ids("--tag", "k=0.00010") == [1, 2, 3] and sweep.ids("--tag", f"k={apart[0]}") == [10]
    counts = [group["run_count"] for group in jobmeter.report("--group-by", "k")["groups"]]
    assert counts == [3] * len(equal) + [1] * len(apart)


def test_groups_whose_tags_read_alike_stay_apart(jobmeter, sweep):
    for tags in {"a": "1", "b": "2"}, {"a": "2"}, {"a": "1,b=2"}:
        sweep.add(tags)
    table = jobmeter.report("--group-by", "tag")
    assert [(run["id"], run["group"]) for run in table["runs"]] == [
        ("1", "a=1,b=2"),
        ("2", "a=2"),
        ("3", "a=1,b=2 (2)"),
    ]


def test_tags_sort_as_exact_numbers(sweep):
    chance = random.Random(1)
    values = [
        f"{chance.choice('+-')}{chance.randrange(10 ** chance.choice([1, 2, 22]))}.{chance.randrange(1, 120)}"
        + chance.choice(["", "e1", "e-1", "E-30"])
        for _ in range(80)
    ]
    for value in values:
        sweep.add({"k": value})
    assert [values[number - 1] for number in sweep.ids("--sort", "k")] == sorted(values, key=Decimal)


def test_names_that_clash_are_told_apart(jobmeter, sweep):
    for number in 1, 2:
        sweep.add(dict.fromkeys(["name", "cost", "loss", "time"], str(-number)), {"loss": number, "-x": number})
    headings = row(sweep.table("text"), "Run")
    assert headings[2:8] == ["tag:name", "tag:cost", "tag:loss", "tag:time", "result:loss", "result:-x"]
    assert "both a tag and a result" in jobmeter("list", "--sort", "loss", status=1).stderr
    assert sweep.ids("--sort", "name") == sweep.ids("--sort", "-tag:loss") == [1, 2]
    assert sweep.ids("--sort", "tag:name") == sweep.ids("--sort", "result:-x") == [2, 1]
    first = next(csv.DictReader(io.StringIO(sweep.table("csv"))))
    assert [first[key] for key in ("name", "tag:name", "tag:loss", "result:loss")] == ["train", "-1", "-1", "1"]


def test_columns_have_one_unit_and_none_is_empty(tuned):
    text = tuned.table("text")
    assert row(text, "Run") == [
        "Run",
        "State",
        "lr",
        "seed",
        "accuracy",
        "Time",
        "CPU time",
        "Peak memory",
        "Energy",
        "CO2",
    ]
    assert row(text, "train/5")[2:8] == ["-", "10", "-", "0.5 s", "0.5 s", "0.001 GiB"]
    for form in "text", "markdown", "html", "latex":
        shown = tuned.table(form)
        assert "All runs have site=lab." in shown and "failed (3)" in shown and "0.99" in shown
        assert not re.search(r"GPU|Cost|0\.00000", shown)


def test_csv_keeps_its_columns_and_a_result_keeps_its_digits(jobmeter, sweep):
    sweep.add({"k": "=1"}, {"loss": 1.2345678901234567e-20})
    path = jobmeter.folder / "jobmeter-results/train/1/summary.json"
    doubt = {"/results/0/value": {"label": "partial", "reason": "a rank is missing"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"quality": doubt}))
    run, total = csv.DictReader(io.StringIO(sweep.table("csv")))
    assert list(run).index("gpu_kwh") == 21 and (run["tag:k"], run["succeeded"]) == ("'=1", "true")
    assert float(run["result:loss"]) == 1.2345678901234567e-20 and total["result:loss"] == ""
    assert "result:loss=partial" in run["quality"] and "*1.235e-20" in sweep.table("text")
    assert "A result after * is" in " ".join(sweep.table("text").split()) and ">" not in jobmeter("list").stdout
    assert label(jobmeter.report("jobmeter-results"), "/runs/0/results/0/value") == "partial"


@pytest.mark.parametrize("command", [["list"], ["report", "jobmeter-results"]], ids=["list", "table"])
def test_a_terminal_gets_parts_that_fit_and_lose_nothing(sweep, command):
    for number in range(2):
        tags = {f"setting_{key}": f"v{number}{key}" for key in range(12)} | {"site": "lab"}
        sweep.add(tags, {"accuracy": 0.75 + number}, exit_code=number)
    shown = sweep.on_terminal(80, *command)
    assert max(map(len, shown.splitlines())) <= 80 and shown.count("lab") == 1
    assert sorted(re.findall(r"\bv1\d+", shown)) == sorted(f"v1{key}" for key in range(12))
    assert re.search(r"^train/2 +failed \(1\) .*1\.75", shown, re.M)


def test_too_many_names_for_columns_are_still_sorted_and_in_json(jobmeter, sweep):
    for number in range(2):
        sweep.add(results={f"r{place}": number for place in range(300)})
    assert sweep.ids("--sort", "r299") == [2, 1]
    for command in ["list"], ["report", "jobmeter-results", "-f", "csv"]:
        assert "first 256 of the 300 results" in jobmeter(*command).stderr


def test_tags_and_results_stay_text_in_the_page(sweep):
    for number in range(2):
        sweep.add({"k": f"{HOSTILE}{number}", "same": HOSTILE}, {HOSTILE: number})
    page = Document(sweep.table("html", "--group-by", "k", "--sort", f"result:{HOSTILE}"))
    assert not {"img", "script", "b"} & set(page.tags) and page.text.count(HOSTILE) >= 6


def test_rounds_give_a_mean_and_its_deviation(jobmeter, sweep):
    sweep.add(results={"score": 2}, seconds=12.57, rounds=ROUNDS)
    alone = jobmeter("report", "jobmeter-results/train/1/summary.json", "-f", "latex").stdout
    assert r"train & 2.00 $\pm$ 1.00 & 3 & 4.19 $\pm$ 0.05 s" in alone
    assert r"\textbf{Total, all rounds} &  & \textbf{3} & \textbf{12.6 s}" in alone
    sweep.add(seconds=13, rounds=[(5, 0, {}), (7, 0, {}), (1, 1, {})], exit_code=1)
    sweep.add(seconds=5)
    assert row(sweep.table("text"), "train/2")[3:6] == ["2 of 3", "6.00 ± 1.41 s", "13 s"]
    assert sweep.ids("--sort", "+round_seconds") == [1, 3, 2]


@pytest.mark.costly
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_fits_the_page_with_many_tags_and_runs(jobmeter, sweep):
    for number in range(70):
        tags = {f"setting_{key}": f"{number}" for key in range(12)} | {"data": f"/a_long/path{number}" * 6}
        sweep.add(tags | {"odd": HOSTILE}, {"score": number / 7}, rounds=ROUNDS, exit_code=number % 2)
    (jobmeter.folder / "table.tex").write_text(sweep.table("latex", "--group-by", "odd"))
    (jobmeter.folder / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    log = subprocess.run(command, cwd=jobmeter.folder, capture_output=True, check=True).stdout
    assert b"Overfull" not in log and b"Float too large" not in log


def test_pandas_has_a_row_for_each_run(sweep, python):
    seeds = [12345678901234567890, 12345678901234567891]
    for place, lr in enumerate(["1e-4", "-0.5"]):
        tags = {"lr": lr, "seed": str(seeds[place]), "commit": f"1e532{place}", "name": "=NA", "loss": "l2"}
        tags |= {"batch": "32"} | ({"depth": "3"} if place else {})
        sweep.add(tags, {"accuracy": 0.1 + place / 5, "loss": 1}, exit_code=place)
    python.run(f"""
        runs = jobmeter.load("jobmeter-results", group_by="lr", sort="+accuracy").to_pandas()
        assert list(runs.id) == ["1", "2"] and list(runs.succeeded) == [True, False] and "methods" not in runs
        assert list(runs.lr) == [1e-4, -0.5] and list(runs.seed) == {seeds} and runs.batch.dtype == "int64"
        assert list(runs.commit) == ["1e5320", "1e5321"] and list(runs.depth.dropna()) == [3]
        assert list(runs.accuracy) == [0.1, 0.1 + 1 / 5] and list(runs.name) == ["train"] * 2
        assert [runs[name][0] for name in ("tag:name", "tag:loss", "result:loss")] == ["=NA", "l2", 1]
    """)
