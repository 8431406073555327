"""Tags, and the table of many runs."""

import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

from helpers import synthetic
from helpers.harness import ROOT, label, reason
from helpers.reports import HOSTILE, Document

HOUR = 3600


def save_run(jobmeter, name, run_id, tags=None, array=None, gpus=0, **factors):
    """An hour of two busy CPUs, at 1 kW."""
    folder = jobmeter.folder / "jobmeter-results" / name.replace("/", "_") / run_id
    folder.mkdir(parents=True)
    about = {"record": "run", "name": name, "run_id": run_id, "host": "node", "unix": 1.7e9 + int(run_id)}
    about |= {"monotonic": synthetic.START, "interval_seconds": 600, "version": "1.2"}
    about |= {"settings": {"tag": tags} | factors, "chosen_settings": [*factors], "scheduler": {"array_job_id": array}}
    signals = {"job_cpu_seconds": 2, "cpu_busy_seconds": 2, "cpu_energy_joules:package-0": 1000 - 100 * gpus}
    signals |= {f"gpu_energy_joules:{index}": 100 for index in range(gpus)}
    host = {"record": "host", "cpu_count": 8, "cpu_model": "Zen 9"}
    synthetic.write(folder / "node.jmr", signals, seconds=HOUR, interval=600, records=[about, host])
    return folder


@pytest.fixture
def sweep(jobmeter):
    euros = {"price_factor": 0.25, "price_unit": "EUR"}
    return [
        save_run(jobmeter, "train", "1", {"lr": "10", "set": "a"}, "77", gpus=2, **euros),
        save_run(jobmeter, "train", "2", {"lr": "9", "set": "a"}, "77", **euros),
        save_run(jobmeter, "eval", "3", {"lr": "10"}, pue=2, **euros),
    ]


def ids(table):
    return [run["id"] for run in table["runs"]]


def test_tags_come_from_everywhere_and_hide_secrets(jobmeter):
    (jobmeter.home / ".config").mkdir()
    (jobmeter.home / ".config" / "jobmeter.ini").write_text("tag = a=user, b=user, c=user, d=user")
    (jobmeter.folder / ".jobmeter.ini").write_text("tag = b=folder,c=folder\ntag = d=folder")
    env = {"JOBMETER_TAG": "c=variable,d=variable", "SLURM_JOB_ID": "9"}
    env |= {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "2"}
    flags = ["--tag", "d=flag", "--tag", "sizes=1,2", "--tag", "api_key=hunter 1", "--tag", "db=pg://me:hunter2@db"]
    run = jobmeter.record(*flags, "true", env=env).summary["run"]
    plain = {"a": "user", "b": "folder", "c": "variable", "d": "flag", "sizes": "1,2"}
    assert run["tags"] == plain | {"api_key": "***", "db": "pg://me:***@db"}
    assert (run["scheduler"]["array_job_id"], run["scheduler"]["array_task_id"]) == ("7", "2")
    assert not any(b"hunter" in path.read_bytes() for path in jobmeter.recording().parent.iterdir())
    assert "--tag: 'oops' is not a valid tag" in jobmeter("run", "--tag", "oops", "true", status=125).stderr


def test_rows_totals_and_methods(jobmeter, sweep):
    table = jobmeter.report("jobmeter-results")
    expected = {"run_count": 3, "wall_seconds": 3 * HOUR, "cpu_hours": 6, "gpu_hours": 2, "energy_kwh": 3}
    expected |= {"facility_kwh": 4, "co2_grams": 4 * 475, "cost": 1}
    assert {key: table["total"][key] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert ids(table) == ["1", "2", "3"] and label(table, "/runs/2/facility_kwh") == "estimated"
    for words in "3 runs with jobmeter 1.2 on Zen 9 (8 logical CPUs)", "RAPL", "a PUE of 2, ", "in 1 of the runs":
        assert words in table["methods"]
    assert "an estimated 4 kWh and 1.9 kg of CO2, at a cost of 1 EUR" in table["methods"]
    text = jobmeter("report", *sweep).stdout
    assert re.search(r"^Total +3 runs +3 h +6 h +2 h +~4 kWh +~1.9 kg +~1 EUR$", text, re.M)


def test_which_sources_give_the_table(jobmeter, sweep):
    assert (jobmeter.report()["run"]["id"], jobmeter.report("train")["run"]["id"]) == ("3", "2")
    assert ids(jobmeter.report("train", "eval")) == ["2", "3"]
    assert ids(jobmeter.report("jobmeter-results/train", sweep[0])) == ["1", "2"]
    assert ids(jobmeter.report(*(folder / "node.jmr" for folder in sweep))) == ["1", "2", "3"]
    assert "Total" in jobmeter("report", sweep[0], "-f", "latex").stdout
    assert "svg shows one run" in jobmeter("report", "jobmeter-results", "-o", "all.svg", status=2).stderr
    assert "would replace" in jobmeter("report", "jobmeter-results", "-o", sweep[0] / "node.jmr", status=1).stderr
    jobmeter("compare", "jobmeter-results/train", "jobmeter-results")


def test_groups_and_filters(jobmeter, sweep):
    def groups(*arguments):
        return [(group["group"], group["run_count"]) for group in jobmeter.report("--group-by", *arguments)["groups"]]

    assert groups("name") == [("eval", 1), ("train", 2)]
    assert groups("tag:lr") == [("lr=9", 1), ("lr=10", 2)]
    assert groups("array") == [("77", 2), (None, 1)]
    assert groups("tag", "train") == [("lr=9,set=a", 1), ("lr=10,set=a", 1)]
    assert ids(jobmeter.report("--tag", "lr=10", "--tag", "set=a")) == ["1"]
    labels = [line.split()[0] for line in jobmeter("report", "--group-by", "lr").stdout.splitlines() if line]
    assert labels[1:7] == ["train/2", "lr=9", "train/1", "eval/3", "lr=10", "Total"]
    assert "no run has the tag 'nmae'" in jobmeter("report", "--group-by", "nmae", status=1).stderr
    assert "none of the 3 runs" in jobmeter("report", "--tag", "lr=1", status=1).stderr


def test_totals_say_what_they_lack_and_never_mix_currencies(jobmeter, sweep):
    save_run(jobmeter, "abroad", "4", price_factor=3, price_unit="USD")
    (save_run(jobmeter, "broken", "5") / "node.jmr").write_text("rubbish")
    result = jobmeter("report", "jobmeter-results", "-f", "json")
    table = json.loads(result.stdout)
    costs = {entry["currency"]: round(entry["cost"], 3) for entry in table["total"]["costs"]}
    assert (table["total"]["cost"], costs) == (None, {"EUR": 1, "USD": 3})
    assert "unknown in 1 of 5 runs" in reason(table, "/total/cpu_hours") and "broken/5" in result.stderr
    assert "lower bounds" in table["methods"] and "at least 8 CPU-hours" in table["methods"]
    assert ">3 USD + >1 EUR" in jobmeter("report", "jobmeter-results").stdout


def test_saved_summaries_serve_until_a_factor_changes(jobmeter, sweep):
    summary = jobmeter.report(sweep[0])
    summary["job"]["cpu_seconds"] = 100 * HOUR
    (sweep[0] / "summary.json").write_text(json.dumps(summary))
    assert jobmeter.report("jobmeter-results")["total"]["cpu_hours"] == 104
    for arguments, env, kwh in (["--pue", "3"], {}, 9), ([], {"JOBMETER_PUE": "3"}, 8):
        total = jobmeter.report("jobmeter-results", *arguments, env=env)["total"]
        assert (total["cpu_hours"], total["facility_kwh"]) == pytest.approx((6, kwh), rel=1e-4)
    (sweep[0] / "node.jmr").unlink()
    assert ids(jobmeter.report("jobmeter-results")) == ["1", "2", "3"]
    assert "cannot be recomputed" in jobmeter("report", sweep[0], sweep[1], "--pue", "3", status=1).stderr


def test_names_stay_text_in_every_format(jobmeter):
    name = "=" + HOSTILE + " \\input{x} 100% $a_b^c$ #1 ~\x1b[2J\n"
    save_run(jobmeter, name, "1", {"k": name}, price_factor=1, price_unit=name)

    def written(form):
        return jobmeter("report", "--group-by", "k", "--format", form, errors="strict").stdout

    assert "\x1b" not in written("text")
    run, _, total = csv.DictReader(io.StringIO(written("csv"), newline=""))
    assert (run["name"], run["tags"], total["kind"], total["cpu_hours"]) == (f"'{name}", f"k={name}", "total", "2")
    page = Document(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(written("markdown")))
    assert set(page.tags) == {"table", "thead", "tbody", "tr", "th", "td", "p", "strong"}
    assert page.tags.count("td") == 3 * 7 and HOSTILE in page.text
    latex = written("latex")
    assert r"\textbackslash{}input\{x\} 100\% \$a\_b\textasciicircum{}c\$ \#1" in latex
    bare = re.sub(r"\\[^a-z]|\$\\(sim|pm)\$", "", latex)
    assert bare.count("&") == 4 * sum(len(row) - 1 for row in re.findall(r"begin\{tabular\}\{(\w+)", latex))
    assert bare.count("{") == bare.count("}") and not set(bare) & set("%$#_^~\x1b")


@pytest.mark.plain_only
def test_example(jobmeter):
    assert re.search(r"^level=9 +2 runs", jobmeter.run_example(ROOT / "examples" / "many-runs.sh").stdout, re.M)
    assert "We measured 2 runs" in (jobmeter.folder / "sweep.tex").read_text()


def test_a_chosen_factor_that_the_recording_lacks_is_the_default(jobmeter):
    about = {"record": "run", "settings": {}, "chosen_settings": ["pue"]}
    path = synthetic.write(jobmeter.folder / "node.jmr", {"job_cpu_seconds": 1}, records=[about])
    factors = jobmeter.report(path)["run"]["factors"]
    assert factors["pue"] == 1 and "pue" in factors["defaults"]
