"""What only some NVIDIA GPUs have: MIG, performance counters, links, errors and unified memory."""

import json
import os
import time

import pytest

from helpers import synthetic
from helpers.harness import MIB, label, on_some_try, reason
from helpers.nvml import LOST, NO_PERMISSION, NOT_SUPPORTED, job

COUNTERS = {"gpm": 1, "gpm_2": 62.5, "gpm_3": 20, "gpm_5": 41, "gpm_10": 33}
SLICE = "MIG-005ca1ab-0000-4000-8000-00000000000"


def assert_has(found, expected, **tolerance):
    assert {key: found[key] for key in expected} == pytest.approx(expected, **tolerance)


def test_counters_reach_the_summary_and_the_charts(jobmeter, gpus):
    gpus.set(COUNTERS, utilization=99, gpm_1=7, gpm_20=100, gpm_21=900, gpm_60=3000, gpm_61=2000, nvlinks="switch")
    summary = jobmeter.record("sleep", "0.7").summary
    expected = {
        "mean_utilization_percent": 99,
        "mean_sm_activity_percent": 62.5,
        "mean_sm_occupancy_percent": 20,
        "mean_tensor_activity_percent": 41,
        "mean_memory_bandwidth_percent": 33,
        "pcie_sent_bytes_per_second": 100 * MIB,
        "pcie_received_bytes_per_second": 900 * MIB,
        "nvlink_sent_bytes_per_second": 2000 * MIB,
        "nvlink_received_bytes_per_second": 3000 * MIB,
    }
    assert_has(summary["gpus"][0], expected)
    assert {label(summary, f"/gpus/0/{key}") for key in expected} == {"measured"}
    page = jobmeter("report", "--format", "html").stdout
    assert '"Tensor, GPU 0"' in page and '"NVLink out, GPU 0"' in page


def test_links_without_counters_and_counters_that_fail(jobmeter, gpus):
    gpus.set(COUNTERS, gpus=3, pcie_sent_kib=1024, pcie_received_kib=4096)
    gpus.set({"0.gpm": 0, "0.nvlinks": "1,1,off,2", "0.rising_138": 1e6, "0.rising_139": 2e6})
    gpus.set({"1.fail.nvmlGpmSampleGet": NO_PERMISSION, "1.nvlinks": "switch,off,switch"})
    gpus.set({"1.rising_202": 1e9, "1.rising_204": 0, "2.gpm_2": "nan"})
    summary = jobmeter.record("sleep", "0.7").summary
    first, second, third = summary["gpus"]
    assert [(peer["pci_bus_id"], peer["links"]) for peer in first["nvlink_peers"]] == [
        ("00000000:11:00.0", 2),
        ("00000000:12:00.0", 1),
    ]
    assert second["nvlink_peers"] == [{"kind": "switch", "pci_bus_id": None, "links": 2}]
    assert_has(first, {"nvlink_sent_bytes_per_second": 1.024e9, "nvlink_received_bytes_per_second": 2.048e9}, rel=0.15)
    assert_has(second, {"nvlink_sent_bytes_per_second": 2e9, "nvlink_received_bytes_per_second": 0}, rel=0.15)
    assert (third["nvlink_peers"], third["nvlink_sent_bytes_per_second"]) == (None, None)
    assert [gpu["mean_sm_activity_percent"] for gpu in summary["gpus"]] == [None] * 3
    assert third["mean_sm_occupancy_percent"] == 20
    for gpu in first, second:
        assert_has(gpu, {"pcie_sent_bytes_per_second": MIB, "pcie_received_bytes_per_second": 4 * MIB})
    assert label(summary, "/gpus/0/pcie_sent_bytes_per_second") == "estimated"
    assert '"PCIe in, mean of 2"' in jobmeter("report", "--format", "html").stdout
    assert "3 NVLinks" in " ".join(jobmeter("sensors").stdout.split())


@pytest.mark.plain_only
def test_slow_details_hold_up_neither_the_samples_nor_the_job(jobmeter, gpus):
    gpus.set({"delay.nvmlDeviceGetPcieThroughput": 30}, pcie_sent_kib=1)
    assert jobmeter.record("sleep", "0.6").summary["warnings"] == []
    assert len(jobmeter.values("gpu_power_watts")) >= 3
    gpus.set({"delay.nvmlDeviceRegisterEvents": 30})

    def ends_promptly():
        start = time.monotonic()
        jobmeter.record("true")
        return time.monotonic() - start < 1.4

    assert on_some_try(ends_promptly)


def test_readings_that_start_late_or_stop_early_are_partial(jobmeter):
    signals = {"gpu_utilization_percent": [(40, None), (100, 90)], "gpu_sm_activity_percent": [(60, 50), (100, None)]}
    summary = jobmeter.report(synthetic.write(jobmeter.folder / "node.jmr", signals))
    assert "start 41.0 s into" in reason(summary, "/gpus/0/mean_utilization_percent")
    assert "stop 60.0 s into" in reason(summary, "/gpus/0/mean_sm_activity_percent")


def test_mig_card_counts_once_with_the_jobs_slices(jobmeter, gpus):
    gpus.set(mig_slots="0,2,3,5", gpm=1, energy=1000, total_mib=10000, used_mib=100, gpm_1=0, gpm_2=0)
    gpus.set({"0/0.sevenths": 3, "0/0.total_mib": 40000, "0/0.used_mib": 9000, "0/0.gpm_1": 100, "0/0.gpm_2": 80})
    gpus.set({"0/5.processes": f"{os.getpid()}:50", "0/5.gpm_2": 100})
    steps = job(gpus.shell({"0/0.processes": "$$:8000"}), "sleep 0.3", gpus.shell({"xids": "31:6"}), "sleep 0.3")
    steps[-1] += "; " + gpus.shell({"energy": 1700})
    summary = jobmeter.record(*steps, env={"CUDA_VISIBLE_DEVICES": f"{SLICE}0,{SLICE}2"}).summary
    (gpu,) = summary["gpus"]
    expected = {"memory_total_bytes": 50000 * MIB, "peak_memory_bytes": 9100 * MIB, "job_peak_memory_bytes": 8000 * MIB}
    assert_has(gpu, expected | {"mean_utilization_percent": 75, "mean_sm_activity_percent": 60, "joules": 700})
    assert (gpu["used_by_job"], gpu["used_by_others"], gpu["xid_errors"]) == (True, False, None)
    assert "only to an administrator" in reason(summary, "/gpus/0/xid_errors")
    assert [
        (part["uuid"], part["peak_memory_bytes"], part["job_peak_memory_bytes"], part["mean_sm_activity_percent"])
        for part in gpu["mig_slices"]
    ] == [(f"{SLICE}0", 9000 * MIB, 8000 * MIB, 80), (f"{SLICE}2", 100 * MIB, 0, 0)]
    assert summary["energy"]["metered"]["gpu_joules"] == 700
    assert 300 < summary["energy"]["job"]["gpu_joules"] <= 400.01
    assert len(json.loads(jobmeter("metadata").stdout)["gpus"][0]["mig_slices"]) == 4


def test_slices_of_one_instance_share_their_memory(jobmeter, gpus):
    gpus.set(mig_slots="0,1", instance=4, total_mib=20000, used_mib=300)
    summary = jobmeter.record("sleep", "0.35").summary
    assert_has(summary["gpus"][0], {"memory_total_bytes": 20000 * MIB, "peak_memory_bytes": 300 * MIB})
    assert "under MIG" in reason(summary, "/gpus/0/mean_utilization_percent")


@pytest.mark.parametrize(
    ("change", "words", "advice"),
    [
        ({"xids": "31,43,31"}, "XID 31 (an illegal memory access), XID 43", "compute-sanitizer"),
        (
            {"xids": 109},
            "XID 109 (a switch between programs",
            "nvidia-smi -i GPU-015ca1ab-0000-4000-8000-000000000000 --gpu-reset",
        ),
        ({"xids": "45,69"}, "XID 69 (a bad command", "compute-sanitizer"),
        ({"xids": 94}, "XID 94 (a contained", "run it again"),
        ({"xids": 999}, "XID 999.", "catalogue"),
        ({"xids": 48, "uncorrected": 3}, "1 uncorrected memory error.", "Distrust"),
        ({"xids": 79, "fail": LOST}, "fell off the bus", "Distrust"),
    ],
)
def test_error_that_ends_the_job(jobmeter, gpus, change, words, advice):
    gpus.set({"gpus": 2, "1.corrected": 500, "1.uncorrected": 2})
    steps = job("sleep 0.35", gpus.shell({f"1.{key}": value for key, value in change.items()}), "exit 1")
    summary = jobmeter.record("--interval", "10", *steps, status=1).summary
    (finding,) = summary["findings"]
    assert (finding["id"], finding["severity"], finding["evidence"]["gpu_index"]) == ("gpu_errors", "warning", 1)
    assert words in finding["summary"] and advice in finding["advice"]
    healthy, failed = summary["gpus"]
    assert (healthy["xid_errors"], healthy["xids"], healthy["corrected_errors"]) == (0, [], None)
    assert failed["xid_errors"] == sum(xid["count"] for xid in failed["xids"]) == len(str(change["xids"]).split(","))


def test_corrected_errors_are_only_a_note(jobmeter, gpus):
    gpus.set(corrected=500, uncorrected=2)
    summary = jobmeter.record(*job("sleep 0.3", gpus.shell({"corrected": 504}), "sleep 0.5")).summary
    assert_has(summary["gpus"][0], {"corrected_errors": 4, "uncorrected_errors": 0})
    assert [(finding["id"], finding["severity"]) for finding in summary["findings"]] == [("gpu_errors", "info")]


def test_unified_memory_and_module_power_are_never_added_up(jobmeter, gpus):
    gpus.set({f"0.fail.nvmlDeviceGetMemoryInfo{version}": NOT_SUPPORTED for version in ("", "_v2")})
    gpus.set({"gpus": 3, "1.total_mib": 0, "power": 166, "field_186_1": 460_000})
    summary = jobmeter.record(*job(gpus.shell({"0.processes": "$$:60000"}), "sleep 0.5")).summary
    assert [gpu["shares_system_memory"] for gpu in summary["gpus"]] == [True, True, False]
    assert_has(summary["gpus"][0], {"memory_total_bytes": None, "peak_memory_bytes": 60000 * MIB})
    assert summary["job"]["peak_memory_bytes"] < 100 * MIB
    assert [(gpu["mean_watts"], gpu["mean_module_watts"]) for gpu in summary["gpus"]] == [(166, 460)] * 3
    assert summary["energy"]["metered"]["gpu_joules"] < 3 * 250 * summary["run"]["wall_seconds"]
    assert "58.6 GiB of the system's memory" in jobmeter("report").stdout
