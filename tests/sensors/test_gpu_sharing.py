"""Whose work is on a GPU: display servers, MPS, neighbours and containers, through the stand-in for NVML."""

import os
import subprocess

import pytest

from helpers.harness import MIB, label, reason
from helpers.nvml import job
from helpers.synthetic import records_in

OTHER = os.getpid()
HOST_PID = 2**22 + 5  # No process has it, as when the driver gives a container the host's pids.
BUSY = {"utilization": 97, "power": 600, "used_mib": 30000}
LONG_ENOUGH = "sleep 5.3"


def on(index, settings):
    return {f"{index}.{key}": value for key, value in settings.items()}


def share(summary):
    return summary["energy"]["job"]["gpu_joules"] / summary["energy"]["metered"]["gpu_joules"]


def ids(summary):
    return [finding["id"] for finding in summary["findings"]]


@pytest.mark.parametrize("tells_work", [True, False])
@pytest.mark.parametrize(("kind", "mib"), [("graphics_processes", 4), ("processes", 66)])
def test_idle_server_takes_none_of_the_energy(jobmeter, gpus, kind, mib, tells_work):
    gpus.set({kind: f"{OTHER}:{mib}", "used_mib": mib})
    mine = BUSY | {"processes": f"$$:29900,{OTHER}:{mib}"} | ({"work": "$$:97"} if tells_work else {})
    result = jobmeter.record(*job(gpus.shell(mine), "sleep 1.5"))
    assert share(result.summary) > 0.9
    assert "shared with others" not in " ".join(jobmeter("report").stdout.split())


@pytest.mark.parametrize("own", [0, 25, 75])
def test_energy_follows_the_work_and_not_the_memory(jobmeter, gpus, own):
    gpus.set(BUSY, utilization=100, processes=f"{OTHER}:15000", used_mib=15000)
    mine = {"processes": f"$$:15000,{OTHER}:15000", "used_mib": 30000, "work": f"$$:{own},{OTHER}:{100 - own}"}
    summary = jobmeter.record(*job(gpus.shell(mine), "sleep 2")).summary
    assert share(summary) == pytest.approx(own / 100, abs=0.08)
    assert summary["gpus"][0]["others_mean_utilization_percent"] == pytest.approx(100 - own, abs=8)
    assert "work done" in reason(summary, "/energy/job/gpu_joules")
    neighbours = [record for record in records_in(jobmeter.recording()) if "gpu_seconds" in record]
    assert {record["pid"] for record in neighbours} == {OTHER}


def test_regions_get_their_energy_by_the_work_too(jobmeter, gpus):
    gpus.set(BUSY, utilization=100, processes=f"{OTHER}:15000", used_mib=15000)
    shared = {"processes": f"$$:15000,{OTHER}:15000", "used_mib": 30000}
    steps = [
        step
        for name, own in (("light", 10), ("heavy", 90))
        for step in (
            gpus.shell(shared | {"work": f"$$:{own},{OTHER}:{100 - own}"}),
            "sleep 0.6",
            f"{jobmeter.program} mark begin {name}; sleep 1; {jobmeter.program} mark end {name}",
        )
    ]
    joules = {region["name"]: region["job_joules"] for region in jobmeter.record(*job(*steps)).summary["regions"]}
    assert joules["heavy"] > 4 * joules["light"] > 0


def test_work_of_an_mps_server_is_its_clients(jobmeter, gpus, tmp_path):
    (tmp_path / "nvidia-cuda-mps-server").symlink_to("/bin/sleep")
    with subprocess.Popen([tmp_path / "nvidia-cuda-mps-server", "60"]) as server:
        gpus.set(processes=f"{server.pid}:66", used_mib=66)
        mine = BUSY | {"processes": f"{server.pid}:66,$$:29900", "mps_clients": "$$:29900", "work": f"{server.pid}:97"}
        summary = jobmeter.record(*job(gpus.shell(mine), "sleep 1.5")).summary
        server.kill()
    assert share(summary) > 0.9
    assert summary["gpus"][0]["others_mean_utilization_percent"] == 0


def test_idle_server_hides_no_unused_gpu_but_a_claim_or_a_display_card_does(jobmeter, gpus):
    gpus.set({"gpus": 5, "1.graphics_processes": f"{OTHER}:4", "2.processes": f"{OTHER}:66"})
    gpus.set(on(3, {"processes": f"{OTHER}:20000", "used_mib": 20000}) | on(4, {"total_mib": 4096}))
    summary = jobmeter.record(*job(gpus.shell(on(0, BUSY | {"processes": "$$:29990"})), LONG_ENOUGH)).summary
    (unused,) = (finding for finding in summary["findings"] if finding["id"] == "gpu_unused")
    assert unused["evidence"]["gpu_indexes"] == [1, 2]


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [(f"{HOST_PID}:30000", f"{HOST_PID + 1}:30000"), ("", "$$:30000"), ("", "")],
    ids=["host pids", "only the container's processes", "no processes"],
)
def test_neighbours_gpu_in_a_container_is_not_the_jobs(jobmeter, gpus, theirs, mine):
    gpus.set(on(1, BUSY | {"processes": theirs}), gpus=2)
    work = on(0, BUSY | {"utilization": 50, "power": 300, "processes": mine})
    summary = jobmeter.record(*job(gpus.shell(work), LONG_ENOUGH)).summary
    assert [gpu["used_by_job"] for gpu in summary["gpus"]] == [True if "$" in mine else None, False]
    assert summary["gpus"][1]["used_by_others"]
    assert summary["energy"]["job"]["gpu_joules"] == pytest.approx(summary["gpus"][0]["joules"], rel=0.1)
    assert not {"gpu_imbalance", "gpu_unused"} & set(ids(summary))
    assert summary["load_balance"]["gpus"] is None


def test_card_that_is_shared_in_a_container_is_split(jobmeter, gpus):
    gpus.set(BUSY, utilization=100, processes=f"{HOST_PID}:30000")
    mine = {"processes": f"{HOST_PID}:30000,{HOST_PID + 1}:30000", "used_mib": 60000}
    mine["work"] = f"{HOST_PID}:70,{HOST_PID + 1}:30"
    summary = jobmeter.record(*job(gpus.shell(mine), "sleep 2")).summary
    assert summary["gpus"][0]["used_by_job"] is None
    assert share(summary) == pytest.approx(0.3, abs=0.08)


def test_job_that_starts_before_a_slow_driver_answers_keeps_its_gpu(jobmeter, gpus):
    gpus.set({"delay.nvmlInit_v2": 1.5})
    summary = jobmeter.record(*job(gpus.shell(BUSY | {"processes": "$$:30000"}), "sleep 2")).summary
    assert (summary["gpus"][0]["used_by_job"], summary["gpus"][0]["used_by_others"]) == (True, False)


@pytest.mark.parametrize(("order", "listed"), [({}, [1]), ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [0])])
def test_cuda_numbers_the_fastest_card_first(jobmeter, gpus, order, listed):
    gpus.set({"gpus": 2, "0.cores": 384})
    summary = jobmeter.record("true", env={"CUDA_VISIBLE_DEVICES": "0"} | order).summary
    assert [gpu["index"] for gpu in summary["gpus"]] == listed


@pytest.mark.parametrize(("value", "listed"), [("0", [1]), ("GPU-005ca1ab", [0, 1])])
def test_what_the_job_works_on_outranks_an_index_but_not_a_uuid(jobmeter, gpus, value, listed):
    gpus.set(gpus=2)
    steps = job(gpus.shell(on(1, BUSY | {"processes": "$$:30000"})), LONG_ENOUGH)
    summary = jobmeter.record(*steps, env={"CUDA_VISIBLE_DEVICES": value}).summary
    assert [gpu["index"] for gpu in summary["gpus"]] == listed
    assert ("gpu_unused" in ids(summary)) == (len(listed) == 2)
    assert summary["gpus"][-1]["job_peak_memory_bytes"] == 30000 * MIB


def test_job_with_a_beat_of_a_second_is_not_missed_between_samples(jobmeter, gpus):
    gpus.set(utilization=100, beat=0.34)
    summary = jobmeter.record("--interval", "1", "sleep", "3.2").summary
    assert 15 < summary["gpus"][0]["mean_utilization_percent"] < 55
    assert label(summary, "/gpus/0/mean_utilization_percent") == "measured"


MINE = BUSY | {"used_mib": 2000, "processes": "$$:2000"}
# What is on the card before the job, and the job's steps: each is settings and the seconds for which they hold.
ALL_THE_JOBS = {
    "an unlisted job beside a display server": (
        {"graphics_processes": f"{HOST_PID}:4", "used_mib": 4},
        [(BUSY, 1.5)],
    ),
    "an unlisted job after another has left": ({"used_mib": 60000}, [({"used_mib": 0}, 0.3), (BUSY, 1.5)]),
    "a large idle neighbour, without figures for processes": (
        {"processes": f"{OTHER}:60000", "used_mib": 60000},
        [(MINE | {"processes": f"{OTHER}:60000,$$:2000", "used_mib": 62000}, 2)],
    ),
    "an MPS client that is not listed as one, with host pids": (
        {"processes": f"{HOST_PID}:66", "used_mib": 66},
        [(MINE | {"processes": f"{HOST_PID}:66,{HOST_PID + 1}:1934", "work": f"{HOST_PID}:97"}, 1.5)],
    ),
    "a job that is off the list for a moment": (
        {"used_mib": 300},
        [
            (MINE | {"used_mib": 2300, "work": "$$:97"}, 0.8),
            ({"processes": "", "used_mib": 300}, 0.2),
            (MINE | {"used_mib": 2300}, 2.5),
        ],
    ),
}


@pytest.mark.parametrize("name", ALL_THE_JOBS)
def test_job_keeps_its_energy(jobmeter, gpus, name):
    before, steps = ALL_THE_JOBS[name]
    gpus.set(before)
    summary = jobmeter.record(*job(*(f"{gpus.shell(step)}; sleep {seconds}" for step, seconds in steps))).summary
    assert share(summary) > 0.85


def test_wrong_guess_of_cudas_order_is_corrected_in_a_container(jobmeter, gpus):
    gpus.set({"gpus": 2, "0.cores": 384})
    steps = job(gpus.shell(on(0, BUSY | {"processes": f"{HOST_PID}:30000"})), "sleep 2.2")
    summary = jobmeter.record(*steps, env={"CUDA_VISIBLE_DEVICES": "0"}).summary
    assert [gpu["index"] for gpu in summary["gpus"]] == [0]


def test_gpu_that_is_found_late_charges_nothing_from_before(jobmeter, gpus):
    gpus.set(gpus=2, energy=0)
    arrive = gpus.shell(on(1, MINE | {"energy": 9000}))
    steps = job("sleep 1.5", arrive, "sleep 1.5", gpus.shell({"1.energy": 9500}), "sleep 0.3")
    summary = jobmeter.record("--interval", "0.1", *steps, env={"CUDA_VISIBLE_DEVICES": "0"}).summary
    assert (summary["gpus"][0]["joules"], summary["energy"]["job"]["gpu_joules"]) == (
        9500,
        pytest.approx(500, rel=0.01),
    )
