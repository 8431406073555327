"""The real CodeCarbon, which scripts/test-slow installs. It runs in a network namespace that has only a loopback."""

import json
import subprocess

import pytest
from pytest import approx

from helpers.harness import BUILD, label

PYTHON = BUILD / "codecarbon-venv" / "bin" / "python"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.plain_only,
    pytest.mark.skipif(not PYTHON.exists(), reason="CodeCarbon is not installed"),
]
SCRIPT = """
import json, time
from codecarbon import OfflineEmissionsTracker

def track(name, steps, **options):
    tracker = OfflineEmissionsTracker(project_name=name, country_iso_code="FRA", measure_power_secs=0.2, **options)
    began = time.perf_counter()
    for step in steps:
        time.sleep(1.2) if step == "work" else getattr(tracker, step)()
    data = tracker.final_emissions_data
    return name, [data.energy_consumed, 1000 * data.emissions, data.duration, time.perf_counter() - began]

flushed = ["start", "work", "flush", "work", "stop"]
print(json.dumps(dict([
    track("flushed", flushed, pue=1.5),
    track("process", ["start", "work", "stop"], tracking_mode="process"),
    track("twice", ["start", "work", "stop"] * 2),
    track("tasks", ["start_task", "work", "stop_task"] * 3 + ["stop"]),
])))
"""


def test_the_report_gives_what_the_trackers_gave(jobmeter, unshare):
    command = [*unshare("--net"), PYTHON, "-c", SCRIPT]
    output = subprocess.run(command, cwd=jobmeter.folder, env=jobmeter.env, capture_output=True, check=True).stdout
    expected = json.loads(output)
    runs = {run["name"]: run for run in jobmeter.report("emissions.csv")["runs"]}
    assert runs.keys() == expected.keys()
    for name, (kwh, grams, _, _) in expected.items():
        assert [runs[name]["facility_kwh"], runs[name]["co2_grams"]] == approx([kwh, grams], rel=1e-4)
    assert runs["flushed"]["energy_kwh"] == approx(expected["flushed"][0] / 1.5, rel=1e-4)
    assert runs["flushed"]["wall_seconds"] == approx(expected["flushed"][2], abs=1e-5)
    assert 2.4 <= runs["twice"]["wall_seconds"] <= expected["twice"][3]
    assert label(jobmeter.report("emissions.csv", "--run-id", "tasks"), "/run/wall_seconds") == "suspect"
    (of_tasks,) = jobmeter.folder.glob("emissions_*.csv")
    total = jobmeter.report(of_tasks)["total"]
    assert [total["run_count"], total["facility_kwh"]] == approx([3, expected["tasks"][0]], rel=0.05)
