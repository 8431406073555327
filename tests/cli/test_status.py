"""jobmeter status, on stand-in GPUs and the real machine."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.drm_tree import AMD_CARD, GIB, DrmTree
from helpers.harness import MIB, ROOT
from helpers.nvml import UUIDS


def status(jobmeter, **options):
    return json.loads(jobmeter("status", "--format", "json", **options).stdout)


def fields(found, expected):
    return {key: found[key] for key in expected}


@pytest.mark.plain_only
def test_machine_without_gpus(jobmeter):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            found = status(jobmeter)
        finally:
            busy.kill()
    total = int(re.search(r"MemTotal:\s*(\d+)", Path("/proc/meminfo").read_text())[1]) * 1024
    assert (found["host"], found["cpu_count"]) == (socket.gethostname(), os.cpu_count())
    assert 50 / os.cpu_count() < found["cpu_percent"] <= 100
    assert 0 < found["memory_used_bytes"] < found["memory_total_bytes"] == total
    assert (found["gpus"], found["problems"]) == ([], [])
    assert "No GPU was found." in jobmeter("status").stdout
    assert "must be text, json or line" in jobmeter("status", "--format", "xml", status=2).stderr
    assert jobmeter.processes() == {}


def test_every_gpu_with_its_links_and_processes(jobmeter, gpus):
    program = shutil.copy("/bin/sleep", jobmeter.folder / "red\x1b[2Jshift")
    with subprocess.Popen([program, "1234.5"]) as renderer:
        gpus.set({"0.nvlinks": "1,1", "1.nvlinks": "0,0", "2.nvlinks": "switch", "3.mig_slots": "0,1"}, gpus=4)
        gpus.set({"0.processes": f"4194303:100,{renderer.pid}:30000", "0.utilization": 87, "0.used_mib": 30100})
        gpus.set(temperature=71, power=312.5, total_mib=40960)
        try:
            found = status(jobmeter, env={"CUDA_VISIBLE_DEVICES": "1"})
            text, line = (jobmeter("status", "--format", form).stdout for form in ("text", "line"))
        finally:
            renderer.kill()
    first, second, third, sliced = found["gpus"]
    expected = {
        "uuid": UUIDS[0],
        "name": "NVIDIA H100 80GB HBM3",
        "state": "ok",
        "utilization_percent": 87,
        "memory_used_bytes": 30100 * MIB,
        "memory_total_bytes": 40960 * MIB,
        "temperature_celsius": 71,
        "power_watts": 312.5,
        "nvlink_peers": [{"kind": "gpu", "uuid": UUIDS[1], "pci_bus_id": "00000000:11:00.0", "links": 2}],
        "processes": [
            {"pid": renderer.pid, "name": "red?[2Jshift", "memory_used_bytes": 30000 * MIB},
            {"pid": 4194303, "name": None, "memory_used_bytes": 100 * MIB},
        ],
    }
    assert fields(first, expected) == expected
    assert (second["nvlink_peers"][0]["uuid"], second["processes"]) == (UUIDS[0], [])
    assert third["nvlink_peers"] == [{"kind": "switch", "uuid": None, "pci_bus_id": None, "links": 1}]
    assert (sliced["utilization_percent"], len(sliced["mig_slices"])) == (None, 2)
    assert re.search(r"0 +NVIDIA H100 80GB HBM3 +87% +29.4 GiB of 40 GiB +71 C +312 W +1 +ok", text)
    assert "GPU 0: 87%, 29.4 GiB of 40 GiB, 71 C, 312 W, NVLink to 1 |" in line and line.count("\n") == 1
    assert "1234.5" not in json.dumps(found) and "\x1b" not in text

    described = set(re.findall(r"`(\w+)(?:\[\])?`", (ROOT / "docs" / "fleets.md").read_text()))
    assert {*found, *first, *first["nvlink_peers"][0], *first["processes"][0], *sliced["mig_slices"][0]} <= described


@pytest.mark.plain_only
@settings(max_examples=3)
@given(st.lists(st.integers(0, 10**6), min_size=60, max_size=150))
def test_the_largest_processes_are_listed_and_all_are_counted(jobmeter, gpus, sizes):
    gpus.set(processes=",".join(f"{4000000 + place}:{size}" for place, size in enumerate(sizes)))
    (gpu,) = status(jobmeter)["gpus"]
    assert gpu["process_count"] == len(sizes)
    assert [process["memory_used_bytes"] // MIB for process in gpu["processes"]] == sorted(sizes, reverse=True)[:64]


def test_failures_are_named_and_never_look_idle(jobmeter, gpus):
    gpus.set({"0.fail.nvmlDeviceGetPowerUsage": 3, "1.fail.nvmlDeviceGetPowerUsage": 15}, gpus=2, utilization=5)
    found = status(jobmeter)
    keys = "state", "utilization_percent", "power_watts", "processes"
    assert [[gpu[key] for key in keys] for gpu in found["gpus"]] == [["ok", 5, None, []], ["lost", None, None, None]]
    assert "GPU 1 was lost" in found["problems"][0]["reason"]
    for failure, words in (18, "mismatch"), ("crash", "died"):
        gpus.set({"fail.nvmlInit_v2": failure})
        text = jobmeter("status").stdout
        assert words in text and "No GPU" not in text


def test_an_intel_card_is_not_judged_by_one_users_processes(jobmeter, tmp_path, unshare):
    tree = DrmTree(tmp_path / "tree", jobmeter)
    tree.add_card(0, "i915", {"lmem_total_bytes": 6 * GIB, "gt/gt0/rc6_residency_ms": 7})
    tree.open(os.getpid(), 5, 0, "drm-client-id:\t1\ndrm-engine-render:\t5 ns\ndrm-resident-local0:\t512 MiB")
    is_root = os.geteuid() == 0
    (card,) = status(jobmeter, prefix=unshare("--user") if is_root else [])["gpus"]
    assert (card["memory_used_bytes"], card["utilization_percent"]) == (None, 100)
    assert card["processes"][0]["memory_used_bytes"] == GIB // 2
    if is_root:
        assert status(jobmeter)["gpus"][0]["memory_used_bytes"] == GIB // 2


def test_all_vendors_in_one_machine(jobmeter, gpus, tmp_path):
    tree = DrmTree(tmp_path / "tree", jobmeter)
    tree.add_card(0, "amdgpu", AMD_CARD | {"device/gpu_busy_percent": 64, "hwmon/temp1_input": 55000})
    tree.add_card(1, "amdgpu", AMD_CARD | {"device/power/runtime_status": "suspended"})
    tree.add_card(2, "amdgpu", AMD_CARD)
    (tree.root / "dev/dri/renderD130").unlink()
    tree.add_card(3, "i915", {"hwmon/energy1_input": 5, "lmem_total_bytes": 6 * GIB, "gt/gt0/rc6_residency_ms": 7})
    tree.open(os.getpid(), 5, 0, "drm-client-id:\t1\ndrm-memory-vram:\t512 MiB")
    found = status(jobmeter, env={"ROCR_VISIBLE_DEVICES": "1", "ZE_AFFINITY_MASK": "9"})
    keys = "vendor", "index", "state", "utilization_percent", "power_watts", "memory_total_bytes"
    assert [[gpu[key] for key in keys] for gpu in found["gpus"][1:]] == [
        ["AMD", 0, "ok", 64, 100, 16 * GIB],
        ["AMD", 1, "asleep", 0, None, 16 * GIB],
        ["AMD", 2, "hidden", None, None, 16 * GIB],
        ["Intel", 0, "ok", 100, 0, 6 * GIB],
    ]
    amd = found["gpus"][1]
    assert (amd["uuid"], amd["temperature_celsius"], amd["memory_used_bytes"]) == ("0000:03:00.0", 55, GIB)
    assert [(process["pid"], process["memory_used_bytes"]) for process in amd["processes"]] == [(os.getpid(), GIB // 2)]
    assert found["cpu_percent"] is None and {problem["sensor"] for problem in found["problems"]} <= {"cpu", "memory"}
