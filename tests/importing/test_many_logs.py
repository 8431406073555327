"""Other programs' files in the table of many runs, and a file's text in every format."""

import json
import re

import pytest

from helpers.codecarbon_files import row, text
from helpers.harness import SHARED_DATA

CONTROLS = "\x1b[31m\x07\x08\x7f\x9b\u202e"


def save_log(jobmeter, path, watts=300, host="node"):
    rows = "".join(f"2026/03/17 09:00:0{n},{host},{host},{watts}\n" for n in range(10))
    (jobmeter.folder / path).parent.mkdir(exist_ok=True)
    (jobmeter.folder / path).write_text(f"timestamp,host,name,power.draw\n{rows}", encoding="utf-8")
    return path


def test_a_log_counts_once_and_another_of_its_name_counts_too(jobmeter):
    first, second = save_log(jobmeter, "a/gpu.csv"), save_log(jobmeter, "b/gpu.csv", 200)
    jobmeter("report", first, "-o", "s.json")
    assert jobmeter.report("s.json", first, first, second, "--group-by", "name")["total"]["run_count"] == 2


def test_the_methods_claim_no_share_for_a_log(jobmeter):
    paper = " ".join(jobmeter("report", save_log(jobmeter, "gpu.csv"), "-f", "latex").stdout.split())
    assert "We measured 1 run with nvidia-smi," in paper and "any other work" in paper
    assert "processors and memory is not included" in paper
    assert "share" not in paper and "with jobmeter" not in paper
    jobmeter("run", "true")
    methods = jobmeter.report("gpu.csv", "true", "--group-by", "name")["methods"]
    assert re.match(r"We measured 1 run with jobmeter \S+ and 1 run with nvidia-smi", methods)
    assert "metered hardware, in 1 of the runs." in methods


@pytest.mark.parametrize("form", ["markdown", "html", "json", "latex", "text"])
def test_no_page_passes_on_a_files_control_characters(jobmeter, form):
    """CSV is data, and keeps each name as it is."""
    name = f"é{CONTROLS}x"
    (jobmeter.folder / "emissions.csv").write_text(text([row(0, project_name=name, cpu_model=name)]), encoding="utf-8")
    for source in save_log(jobmeter, "gpu.csv", host=name), "emissions.csv":
        shown = jobmeter("report", source, "-f", form, encoding="utf-8").stdout
        assert "é" in shown and not re.search("[\x07\x08\x1b\x7f-\x9f\u202e]", shown)
    assert form != "json" or json.loads(shown)["run"]["name"] == name


def test_a_file_of_peruns_counts_once_with_all_that_it_metered(jobmeter):
    path = SHARED_DATA / "perun" / "v0.9.1" / "counter_wrap" / "sleep.hdf5"
    if not path.exists():
        pytest.skip("perun's captures are absent")
    table = jobmeter.report(path, path)
    assert table["total"]["energy_kwh"] * 3.6e6 == pytest.approx(
        jobmeter.report(path)["energy"]["metered"]["joules"], rel=1e-5
    )
    assert table["methods"].startswith("We measured 1 run with perun") and "share" not in table["methods"]
