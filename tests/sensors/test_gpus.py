"""NVIDIA GPUs, through the stand-in for NVML."""

import json
import os
import time

import pytest

from helpers.harness import MIB, ROOT, label, reason
from helpers.nvml import LOST, MISMATCH, NO_DRIVER, NO_PERMISSION, NOT_SUPPORTED, job


def test_no_driver_is_no_error(jobmeter):
    if json.loads(jobmeter("metadata").stdout)["drivers"]:
        pytest.skip("this machine has a driver")
    summary = jobmeter.record("true").summary
    assert (summary["gpus"], summary["warnings"], summary["energy"]["metered"]["gpu_joules"]) == ([], [], None)


def test_every_reading(jobmeter, gpus):
    gpus.set(utilization=87, memory_activity=41, used_mib=30000, power=412.5, temperature=71, clock=1410, energy=1000)
    gpus.set(slowdowns=0x04 | 0x01)
    steps = job(gpus.shell({"processes": "$$:29000"}), "sleep 1.2", gpus.shell({"energy": 1500.25}))
    summary = jobmeter.record(*steps).summary
    expected = {
        "index": 0,
        "uuid": "GPU-005ca1ab-0000-4000-8000-000000000000",
        "name": "NVIDIA H100 80GB HBM3",
        "used_by_job": True,
        "used_by_others": False,
        "mean_utilization_percent": 87,
        "mean_memory_activity_percent": 41,
        "peak_memory_bytes": 30000 * MIB,
        "job_peak_memory_bytes": 29000 * MIB,
        "memory_total_bytes": 81559 * MIB,
        "mean_watts": 412.5,
        "power_limit_watts": 700,
        "peak_temperature_celsius": 71,
        "mean_clock_hertz": 1410e6,
        "throttled_by_power_percent": 100,
        "throttled_by_heat_percent": 0,
        "joules": 500.25,
    }
    assert {key: summary["gpus"][0][key] for key in expected} == pytest.approx(expected)
    assert {label(summary, f"/gpus/0/{key}") for key, value in summary["gpus"][0].items() if value is not None} == {
        "measured"
    }
    assert summary["energy"]["metered"]["gpu_joules"] == 500.25
    assert summary["nodes"][0]["drivers"] == {"nvidia": {"version": "570.86.15", "cuda_version": "12.8"}}
    assert set(jobmeter.values("gpu_memory_clock_hertz")) == {2619e6}
    assert "87% busy, 29.3 GiB of 79.6 GiB" in jobmeter("report").stdout


@pytest.mark.parametrize(
    ("value", "indexes"),
    [
        (None, [0, 1, 2, 3]),
        ("", []),
        ("-1", []),
        ("3,1", [1, 3]),
        ("0, 2", [0, 2]),
        ("2,7,1", [2]),
        ("1,1", []),
        ("GPU-025ca1ab-0000-4000-8000-000000000000,GPU-00", [0, 2]),
        ("GPU-0", []),
        ("MIG-015ca1ab-0000-4000-8000-000000000000", [1]),
        ("MIG-GPU-035ca1ab-0000-4000-8000-000000000000/1/0", [3]),
    ],
)
def test_cuda_visible_devices(jobmeter, gpus, value, indexes):
    gpus.set({"gpus": 4, "1.mig_slots": 0})
    summary = jobmeter.record("true", env={} if value is None else {"CUDA_VISIBLE_DEVICES": value}).summary
    assert [gpu["index"] for gpu in summary["gpus"]] == indexes


def test_gpus_of_other_jobs_are_skipped_and_not_numbered(jobmeter, gpus):
    gpus.set({"gpus": 3, "0.fail": NO_PERMISSION})
    summary = jobmeter.record("true", env={"CUDA_VISIBLE_DEVICES": "0"}).summary
    assert ([gpu["index"] for gpu in summary["gpus"]], summary["warnings"]) == ([1], [])


def test_hidden_gpu_that_the_job_uses_anyway_is_listed(jobmeter, gpus):
    gpus.set(gpus=3)
    steps = job(gpus.shell({"2.processes": "$$:10"}), "sleep 1.5")
    summary = jobmeter.record(*steps, env={"CUDA_VISIBLE_DEVICES": "0"}).summary
    assert [(gpu["index"], gpu["used_by_job"]) for gpu in summary["gpus"]] == [(0, False), (2, True)]


def test_whose_processes_they_are(jobmeter, gpus):
    other, invisible = os.getpid(), 2**22 + 5
    gpus.set({"gpus": 5, "utilization": 50, "1.processes": f"{other}:700", "2.processes": f"{invisible}:700"})
    mine = {"0.processes": f"$$:100,{other}:200,$!:30", "0.graphics_processes": "$$:100", "4.processes": "$$"}
    summary = jobmeter.record(*job("sleep 0.6 & " + gpus.shell(mine), "wait")).summary
    assert [gpu["used_by_job"] for gpu in summary["gpus"]] == [True, False, False, None, True]
    assert [gpu["job_peak_memory_bytes"] for gpu in summary["gpus"]][:4] == [130 * MIB, 0, 0, None]
    assert "containers" in reason(summary, "/gpus/3/used_by_job")


def test_long_process_list_with_the_wide_entries_of_driver_535(jobmeter, gpus):
    gpus.set(driver="535.54.03", entry_size=32)
    strangers = ",".join(f"{2**22 + number}:1" for number in range(100))
    summary = jobmeter.record(*job(gpus.shell({"processes": f"{strangers},$$:77"}), "sleep 0.5")).summary
    assert summary["gpus"][0]["job_peak_memory_bytes"] == 77 * MIB


def test_unsupported_is_null_and_older_calls_fill_in(jobmeter, gpus):
    missing = ["UtilizationRates", "TotalEnergyConsumption", "MemoryInfo_v2", "Temperature"]
    gpus.set({f"fail.nvmlDeviceGet{name}": NOT_SUPPORTED for name in missing}, power=200, temperature=55)
    summary = jobmeter.record("sleep", "0.6").summary
    gpu = summary["gpus"][0]
    assert gpu["mean_utilization_percent"] is None
    assert label(summary, "/gpus/0/mean_utilization_percent") == "unavailable"
    assert (gpu["memory_total_bytes"], gpu["peak_temperature_celsius"]) == (81559 * MIB, 55)
    assert gpu["joules"] == pytest.approx(200 * summary["run"]["wall_seconds"], rel=0.05)
    assert label(summary, "/gpus/0/joules") == "estimated"


def test_driver_reload_never_makes_energy_fall(jobmeter, gpus):
    gpus.set(energy=5000)
    steps = [step for joules in (5100, 10, 60) for step in (gpus.shell({"energy": joules}), "sleep 0.5")]
    assert jobmeter.record(*job(*steps)).summary["gpus"][0]["joules"] == 150


def test_very_short_job_is_below_the_meters_resolution(jobmeter, gpus):
    gpus.set(energy=5000)
    summary = jobmeter.record("--interval", "10", "true").summary
    assert summary["gpus"][0]["joules"] is None
    assert "resolution" in reason(summary, "/gpus/0/joules")


def test_lost_gpu_keeps_its_totals_and_spares_the_others(jobmeter, gpus):
    gpus.set(gpus=2, utilization=90)
    summary = jobmeter.record(*job("sleep 0.6", gpus.shell({"0.fail": LOST}), "sleep 0.6", "exit 3"), status=3).summary
    assert 0 < summary["gpus"][0]["joules"] < summary["gpus"][1]["joules"]
    assert "GPU 0 was lost" in reason(summary, "/gpus/0/joules")
    assert [label(summary, f"/gpus/{index}/mean_utilization_percent") for index in (0, 1)] == ["partial", "measured"]
    assert "GPU 0 was lost" in summary["warnings"][0]


@pytest.mark.parametrize(("failure", "words"), [("hang", "stopped answering"), ("crash", "died")])
@pytest.mark.parametrize("when", ["start", "baseline", "running"])
def test_driver_that_hangs_or_crashes(jobmeter, gpus, failure, words, when):
    key = {"start": "fail.nvmlInit_v2", "baseline": "fail.nvmlDeviceGetTotalEnergyConsumption", "running": "later"}[
        when
    ]
    gpus.set({key: failure})
    start = time.monotonic()
    summary = jobmeter.record(*job("sleep 0.4", gpus.shell({"fail": failure}), "sleep 0.4", "exit 3"), status=3).summary
    assert time.monotonic() - start - summary["run"]["wall_seconds"] < 3
    assert words in summary["warnings"][0]
    assert words in reason(summary, "/gpus" if when == "start" else "/gpus/0/mean_utilization_percent")
    assert label(summary, "/job/peak_memory_bytes") == "measured"
    assert len(jobmeter.values("job_threads")) >= 5
    assert jobmeter.processes() == {}


def test_slow_driver_does_not_hold_up_the_job(jobmeter, gpus):
    gpus.set({"delay.nvmlInit_v2": 2})
    summary = jobmeter.record("sleep", "1.5").summary
    assert "first answered" in reason(summary, "/gpus/0/joules")
    assert summary["warnings"] == []


def test_driver_that_does_not_start(jobmeter, gpus):
    gpus.set({"fail.nvmlInit_v2": NO_DRIVER})
    assert jobmeter.record("true").summary["warnings"] == []
    gpus.set({"fail.nvmlInit_v2": MISMATCH})
    assert "needs a reboot" in jobmeter.record("true").summary["warnings"][0]


def test_sensors_and_metadata_list_the_gpus(jobmeter, gpus):
    gpus.set(gpus=2)
    assert "GPU 1 (NVIDIA H100" in " ".join(jobmeter("sensors").stdout.split())
    assert [gpu["pci_bus_id"] for gpu in json.loads(jobmeter("metadata").stdout)["gpus"]] == [
        "00000000:10:00.0",
        "00000000:11:00.0",
    ]


@pytest.mark.plain_only
@pytest.mark.parametrize(("their_power", "status"), [(300, 0), (400, 1)])
def test_check_gpu_tells_agreement_from_disagreement(jobmeter, gpus, their_power, status):
    gpus.set(utilization=90, used_mib=2000, power=300)
    (jobmeter.home / "nvidia-smi").write_text(
        '#!/bin/sh\ncase "$*" in *uuid) echo GPU-005ca1ab-0000-4000-8000-000000000000;;\n'
        f'*) while echo "90, 2000, 81559, {their_power}, 40, 1980"; do sleep 0.1; done;; esac\n'
    )
    (jobmeter.home / "nvidia-smi").chmod(0o755)
    env = {"PATH": f"{jobmeter.home}:{jobmeter.env['PATH']}", "JOBMETER": jobmeter.program}
    jobmeter.program = ROOT / "scripts" / "check-gpu"
    assert ("WRONG mean_watts" in jobmeter("sleep", "1.2", env=env, status=status).stdout) == bool(status)
