"""Recordings of real jobs on an H100, made by hardware/record_scenes.sh."""

import pytest

from helpers.harness import ROOT

SCENES = ROOT / "tests" / "hardware" / "h100"


@pytest.mark.parametrize(
    ("scene", "warnings", "bottleneck", "words"),
    [
        ("train", [], "GPU", "Loading a framework"),
        ("multiply", [], "GPU", "The GPU set the pace"),
        ("serve", [], "GPU", "by design"),
        ("decode_on_gpu", [], "None", "encoded or decoded"),
        ("starved", ["gpu_starved_cpu"], "CPU", "16 parallel processes"),
        ("small_kernels", ["gpu_underfilled"], "GPU", "1% of its multiprocessors"),
        ("hang_on_host", ["gpu_idle_phase"], "GPU", "at the end, 63% of the run, while the job slept"),
        ("hang_on_gpu", ["gpu_underfilled"], "GPU", "a kernel may have hung"),
        ("out_of_memory", ["gpu_memory_near_limit"], "GPU", "may have run out"),
        ("bad_index", ["gpu_errors"], "GPU", "XID 43"),
        ("busy_neighbour", ["gpu_contended"], "GPU", "a GPU of its own"),
        ("hidden_neighbour_only", [], "None", "No recorded resource"),
        ("mps_server_only", ["gpu_unused"], "None", "did no work"),
    ],
)
def test_diagnosis(jobmeter, scene, warnings, bottleneck, words):
    summary = jobmeter.report(SCENES / f"{scene}.jmr")
    assert [finding["id"] for finding in summary["findings"] if finding["severity"] != "info"] == warnings
    assert summary["resource_utilization"]["primary_bottleneck"] == bottleneck
    assert words in f"{summary['verdict']} {summary['findings']}"
    assert "suspect" not in {entry["label"] for at, entry in summary["quality"].items() if at.startswith("/gpus")}


# The jobs multiply for these seconds at about 695 W. Two that do so at once take turns.
@pytest.mark.parametrize(
    ("scene", "seconds", "tolerance"),
    [
        ("multiply", 14, 0.05),
        ("idle_neighbour", 8, 0.05),
        ("mps_client", 8, 0.05),
        ("busy_neighbour", 10 / 2, 0.25),
        ("hidden_neighbour", 10 / 2, 0.1),
        ("hidden_neighbour_only", 0, 0),
        ("mps_server_only", 0, 0),
    ],
)
def test_energy_is_that_of_the_jobs_own_work(jobmeter, scene, seconds, tolerance):
    joules = jobmeter.report(SCENES / f"{scene}.jmr")["energy"]["job"]["gpu_joules"]
    assert joules == pytest.approx(695 * seconds, rel=tolerance)


# The screens are 2 s apart, and cover 16 of the job's 17.3 s. pmon has no power, and its use lags by about a second.
@pytest.mark.parametrize(("form", "tolerance"), [("dmon", 0.05), ("screens", 0.08), ("pmon", 0.08)])
def test_log_of_the_same_job_agrees(jobmeter, form, tolerance):
    recorded, logged = (jobmeter.report(SCENES / name)["gpus"][0] for name in ("multiply.jmr", f"multiply-{form}.log"))
    assert logged["peak_memory_bytes"] == pytest.approx(recorded["peak_memory_bytes"], rel=0.01)
    for key in "mean_utilization_percent", *(() if form == "pmon" else ("mean_watts", "joules")):
        assert logged[key] == pytest.approx(recorded[key], rel=tolerance)


def test_turns_on_a_shared_card_are_no_pauses(jobmeter):
    summary = jobmeter.report(SCENES / "busy_neighbour.jmr")
    contended, start = summary["findings"]
    assert [phase["kind"] for phase in summary["phases"]] == ["startup", "steady"]
    assert contended["evidence"]["affected_seconds"] == pytest.approx(10, abs=1)
    assert start["summary"].startswith("The GPU worked only for others")
    assert contended["max_gain_joules"] <= summary["energy"]["job"]["joules"]


def test_gate_ignores_a_neighbours_memory(jobmeter):
    runs = [SCENES / f"{scene}.jmr" for scene in ("multiply", "busy_neighbour")]
    text = " ".join(jobmeter("compare", *runs, "--fail-above", "gpu_peak_memory_bytes=1%").stdout.split())
    assert "shared its GPU with another program" in text
    assert "energy 2.74 Wh 0.783 Wh" in text
