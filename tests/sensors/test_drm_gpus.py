"""AMD and Intel GPUs, on captured and synthetic trees."""

import json
import os
import statistics
import tarfile

import pytest

from helpers.counters import rising
from helpers.drm_tree import AMD_APU, AMD_CARD, GIB, DrmTree, amd_table, rising_amd_table
from helpers.harness import MIB, SHARED_DATA, label, reason
from helpers.reports import html_report
from helpers.synthetic import records_in

CAPTURES = SHARED_DATA / "hardware"
needs_captures = pytest.mark.skipif(not CAPTURES.is_dir(), reason="the captured trees are not here")
INTEGRATED = "0000:00:02.0"

# Busy %, VRAM used and total, watts, whether it is an APU, and what gpu_metrics holds: degrees, busy % and watts.
AMD_CAPTURES = {
    "phoenix": (0, 1272893440, 4294967296, 3.103, True, (25, None, 3.401)),
    "r9-280": (None, None, None, None, False, None),
    "rx580": (11, 536870912, 4294967296, 41.045, False, None),
    "rx6900xt": (3, 668274688, 17163091968, 36, False, (56, 3, 36)),
    "rx7800xt": (2, None, None, 32, False, (24, 24, 32)),
    "rx9070": (25, None, None, 49, False, (48, 25, 49)),
    "rx9070xt": (3, None, None, 55, False, None),
    "strixpoint": (3, 514580480, 536870912, 9.087, True, (38, 3, 9.839)),
    "vangogh": (0, None, None, 3.218, True, None),
}
# The counter that counts, its value, whether it covers the card, the power limit, degrees and MHz.
INTEL_CAPTURES = {
    "a380-i915": ("energy1_input", 25637161804, True, 55, 55, 600),
    "a380-xe": ("energy2_input", 59540970520, False, 55, 56, 0),
    "b580": ("energy1_input", 11031745544, True, 190, 54, 0),
    "b580-6.16": ("energy2_input", 29523753173, False, None, 46, 400),
    "tigerlake": (None, None, None, None, None, 0),
}


@pytest.fixture
def tree(jobmeter, tmp_path):
    return DrmTree(tmp_path / "tree", jobmeter)


def unpack(tree, vendor, names):
    """Puts the captured cards into one machine, each at an address of its own. Returns their folders."""
    folders = []
    for number, name in enumerate(names):
        with tarfile.open(CAPTURES / "drm-sysfs" / f"{vendor}-{name}.tar.gz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(tree.root / name)
        (card,) = (tree.root / name / "sys/class/drm").iterdir()
        uevent = (card / "device/uevent").read_text()
        if INTEGRATED not in uevent:
            (card / "device/uevent").write_text(uevent.replace("SLOT_NAME=0000", f"SLOT_NAME={number + 1:04x}"))
        (tree.root / "sys/class/drm").mkdir(parents=True, exist_ok=True)
        folders.append(card.rename(tree.root / f"sys/class/drm/card{number}"))
    return folders


def every(count):
    return ",".join(map(str, range(count)))


@needs_captures
def test_captured_amd_cards(tree):
    folders = unpack(tree, "amd", AMD_CAPTURES)
    env = {"ROCR_VISIBLE_DEVICES": every(len(folders))}
    summary = tree.record(0.3, env=env)
    for gpu, (busy, used, total, watts, is_apu, _) in zip(summary["gpus"], AMD_CAPTURES.values(), strict=True):
        keys = [
            "mean_utilization_percent",
            "peak_memory_bytes",
            "memory_total_bytes",
            "mean_watts",
            "mean_module_watts",
        ]
        assert [gpu[key] for key in keys] == pytest.approx(
            [busy, used, total, *((None, watts) if is_apu else (watts, None))]
        )
        assert (gpu["vendor"], gpu["shares_system_memory"]) == ("AMD", is_apu)
    boards = sum(watts for _, _, _, watts, is_apu, _ in AMD_CAPTURES.values() if watts and not is_apu)
    assert summary["energy"]["metered"]["gpu_joules"] == pytest.approx(
        boards * summary["run"]["wall_seconds"], rel=0.03
    )

    for folder in folders:
        for pattern in "gpu_busy_percent", "hwmon/*/power*", "hwmon/*/temp*":
            for path in (folder / "device").glob(pattern):
                path.unlink()
    for gpu, (*_, is_apu, table) in zip(tree.record(0.3, env=env)["gpus"], AMD_CAPTURES.values(), strict=True):
        keys = "peak_temperature_celsius", "mean_utilization_percent", "mean_module_watts" if is_apu else "mean_watts"
        assert tuple(gpu[key] for key in keys) == pytest.approx(table or (None,) * 3)


@needs_captures
def test_captured_intel_cards(tree):
    folders = unpack(tree, "intel", INTEL_CAPTURES)

    def spend_50_joules(pid):
        for folder, (counter, microjoules, *_) in zip(folders, INTEL_CAPTURES.values(), strict=True):
            for path in folder.glob(f"device/hwmon/*/{counter}"):
                tree.write(path, microjoules + 50_000_000)

    summary = tree.record(0.3, spend_50_joules, env={"ZE_AFFINITY_MASK": every(len(folders))})
    integrated, *cards = summary["gpus"]
    for index, gpu in enumerate([*cards, integrated]):
        counter, _, is_whole, limit, celsius, megahertz = list(INTEL_CAPTURES.values())[index]
        keys = "joules", "power_limit_watts", "peak_temperature_celsius", "mean_clock_hertz"
        assert [gpu[key] for key in keys] == [counter and 50, limit, celsius, megahertz * 1e6]
        assert not counter or ("not the rest" in reason(summary, f"/gpus/{index + 1}/joules")) != is_whole
    assert "part of the processor" in reason(summary, "/gpus/0/joules")


@needs_captures
def test_captured_fdinfo(tree):
    tree.add_card(0, "xe", {"hwmon/temp2_input": 1})
    tree.add_card(1, "amdgpu", AMD_CARD)

    def open_both(pid):
        tree.open(pid, 5, 0, (CAPTURES / "fdinfo/xe.txt").read_text())
        tree.open(pid, 6, 1, (CAPTURES / "fdinfo/amdgpu-compute.txt").read_text())

    found = {
        gpu["vendor"]: (gpu["used_by_job"], gpu["job_peak_memory_bytes"]) for gpu in tree.record(0.5, open_both)["gpus"]
    }
    # 76 KiB is what opening a GPU leaves on it.
    assert found == {"Intel": (True, 24567808), "AMD": (False, 0)}


def test_cards_of_two_vendors_with_names_clock_levels_and_text_in_fdinfo(jobmeter, tree):
    levels = "0: 500Mhz\n1: 2660Mhz\n2: 2000Mhz *"
    tree.add_card(0, "amdgpu", AMD_CARD | {"device/product_name": "Radeon Made Up", "device/pp_dpm_sclk": levels})
    tree.add_card(1, "xe", {"hwmon/energy1_input": rising(50e6, 1)})

    def open_both(pid):
        for number in 0, 1:
            fdinfo = f"drm-driver:\tany\ndrm-other:\t1 {'x' * 99}\ndrm-client-id:\t{number + 1}\n"
            fdinfo += f"drm-resident-vram{'0' * number}:\t64 MiB"
            tree.open(pid, 5 + number, number, fdinfo)

    gpus = {gpu["vendor"]: gpu for gpu in tree.record(0.5, open_both)["gpus"]}
    assert gpus["AMD"]["name"] == "Radeon Made Up"
    assert 2660e6 in [record.get("top_clock_hertz") for record in records_in(jobmeter.recording())]
    assert [gpu["job_peak_memory_bytes"] for gpu in gpus.values()] == [64 * MIB] * 2
    assert [line["label"].split()[0] for line in html_report(jobmeter).panel("GPU power")["lines"]] == list(gpus)


def test_amd_energy_counter_counts_only_if_it_follows_the_power(tree):
    tables = [
        rising_amd_table(65500, 108, throttlers=1 | 1 << 36),
        rising_amd_table(65500, 108, throttlers=1 << 35, wrap=65536),
        rising_amd_table(65500, 9),
        amd_table(65500),
    ]
    for number, table in enumerate(tables):
        tree.add_card(number, "amdgpu", AMD_CARD | {"device/gpu_metrics": table})
    summary = tree.record(1.1)
    seconds = summary["run"]["wall_seconds"]
    assert [gpu["joules"] / seconds for gpu in summary["gpus"]] == pytest.approx([108, 108, 100, 100], rel=0.07)
    assert [label(summary, f"/gpus/{n}/joules") for n in range(4)] == ["measured"] * 2 + ["estimated"] * 2
    assert [gpu["throttled_by_power_percent"] > 50 for gpu in summary["gpus"]] == [True, False, False, False]
    assert [gpu["throttled_by_heat_percent"] > 50 for gpu in summary["gpus"]] == [False, True, False, False]
    assert summary["findings"] == []


def test_engine_time_and_memory_of_clients(jobmeter, tree):
    tree.add_card(0, "i915", {"hwmon/energy1_input": 1})
    tree.add_card(1, "xe", {"hwmon/energy1_input": 1})
    tree.add_card(2, "xe", {"hwmon/energy1_input": 1, "device/tile0/gt0/gtidle/idle_residency_ms": 0})

    def i915(client, nanoseconds):
        return (
            f"drm-client-id:\t{client}\ndrm-engine-video:\t{nanoseconds} ns\ndrm-engine-capacity-video:\t2\n"
            "drm-total-local0:\t900 MiB\ndrm-resident-local0:\t100 MiB\ndrm-resident-system0:\t8192 KiB"
        )

    def work(pid):
        for fd in 5, 6:
            tree.open(pid, fd, 0, i915(1, rising(0.8e9)))
        tree.open(os.getpid(), 5, 0, i915(2, rising(0.6e9)))
        cycles = f"drm-cycles-ccs:\t{rising(9e5)}\ndrm-total-cycles-ccs:\t{rising(1e6, 1)}"
        tree.open(pid, 7, 1, f"drm-client-id:\t1\n{cycles}\ndrm-engine-capacity-ccs:\t4")
        tree.set(0, {"hwmon/energy1_input": rising(80e6, 1)})
        tree.set(2, {"device/tile0/gt0/gtidle/idle_residency_ms": rising(750)})

    tree.open(os.getpid(), 5, 0, i915(2, 0))
    summary = tree.record(1.2, work, "--interval", "0.2")
    shared, alone, unexplained = summary["gpus"]

    def typical(metric, gpu):
        rows = [row for row in jobmeter.samples() if (row["metric"], row["entity"]) == (metric, gpu["pci_bus_id"])]
        return statistics.median(float(row["value"]) for row in rows)

    assert typical("gpu_job_utilization_percent", shared) == pytest.approx(40, abs=6)
    assert [typical("gpu_utilization_percent", gpu) for gpu in summary["gpus"]] == pytest.approx([70, 90, 25], abs=8)
    assert typical("gpu_power_watts", shared) == pytest.approx(80, abs=10)
    assert (shared["job_peak_memory_bytes"], shared["peak_memory_bytes"]) == (100 * MIB, 200 * MIB)
    assert (shared["used_by_others"], alone["used_by_others"], alone["job_peak_memory_bytes"]) == (True, False, None)
    assert (shared["used_by_job"], alone["used_by_job"], unexplained["used_by_job"]) == (True, True, None)
    assert label(summary, "/gpus/0/mean_utilization_percent") == "estimated"


@pytest.mark.parametrize("in_container", [False, True])
def test_rocm_processes_count_once(tree, in_container):
    for number in range(2):
        tree.add_card(number, "amdgpu", AMD_CARD)
    tree.add_kfd_node(1, 11, "drm_render_minor 128")
    for node in 2, 3:
        tree.add_kfd_node(node, 20 + node, f"drm_render_minor 140\nlocation_id {4 << 8 | node}\ndomain 0")
        tree.write(f"sys/class/kfd/kfd/proc/{os.getpid()}/vram_{20 + node}", GIB)
    (tree.root / "proc/self/ns").mkdir(parents=True)
    (tree.root / "proc/self/ns/pid").symlink_to(f"pid:[{4026531836 + in_container}]")

    def allocate(pid):
        tree.open(pid, 5, 0, "drm-client-id:\t1\ndrm-memory-vram:\t3072 MiB\ndrm-resident-vram:\t3072 MiB")
        for gpu_id, size in {11: 4 * GIB, 22: 12288}.items():
            tree.write(f"sys/class/kfd/kfd/proc/{pid}/vram_{gpu_id}", size)

    own, partitioned = tree.record(0.5, allocate)["gpus"]
    assert (own["used_by_job"], own["job_peak_memory_bytes"]) == (True, (3 if in_container else 4) * GIB)
    assert (partitioned["used_by_job"], partitioned["used_by_others"]) == (False, not in_container)


def test_sleeping_gpu_is_not_read(jobmeter, tree):
    """A read of one of these pipes would hang the sensor."""
    for number, driver in enumerate(["amdgpu", "xe"]):
        tree.add_card(number, driver, AMD_CARD | {"device/power/runtime_status": "suspended"})
    pipes = [tree.root / "sys/class/drm/card0/device" / name for name in ("gpu_metrics", "pp_dpm_sclk")]
    for path in pipes:
        os.mkfifo(path)

    def hold_open(pid):
        if not (tree.root / f"proc/{pid}/fd").exists():
            (tree.root / f"proc/{pid}/fdinfo").mkdir(parents=True)
            os.mkfifo(tree.root / f"proc/{pid}/fdinfo/5")
            (tree.root / f"proc/{pid}/fd").mkdir()
            (tree.root / f"proc/{pid}/fd/5").symlink_to("/dev/dri/renderD129")

    summary = tree.record(0.4, hold_open, env={"HIP_VISIBLE_DEVICES": "0"})
    (gpu,) = summary["gpus"]
    assert (gpu["mean_utilization_percent"], gpu["mean_watts"], gpu["peak_memory_bytes"]) == (0, None, None)
    assert "asleep" in reason(summary, "/gpus/0/joules") and summary["warnings"] == []

    def wake(pid):
        jobmeter.wait_for_samples(2, "waking")
        tree.set(0, {"device/power/runtime_status": "active"})

    for path in pipes:
        path.unlink()
    summary = tree.record(0.3, wake, "--name", "waking", env={"HIP_VISIBLE_DEVICES": "0"})
    assert (summary["gpus"][0]["mean_watts"], label(summary, "/gpus/0/joules")) == (100, "partial")


def test_desktop_gpus_appear_only_once_the_job_uses_them(jobmeter, tree):
    tree.add_card(0, "amdgpu", AMD_APU)
    tree.add_card(1, "amdgpu", AMD_CARD)
    tree.write("sys/class/drm/card1-DP-1/enabled", "enabled")
    tree.add_card(2, "amdgpu", AMD_CARD | {"device/boot_vga": 1})
    tree.add_card(3, "i915", {}, INTEGRATED)
    tree.add_card(4, "amdgpu", AMD_CARD)
    assert [gpu["index"] for gpu in jobmeter.record("true").summary["gpus"]] == [3]
    tree.write("sys/class/drm/card3-eDP-1/enabled", "disabled")
    assert jobmeter.record("true", env={"CUDA_VISIBLE_DEVICES": "0"}).summary["gpus"] == []
    assert "integrated GPU 1234:5678, recorded once the job uses it" in " ".join(jobmeter("sensors").stdout.split())
    metadata = json.loads(jobmeter("metadata").stdout)
    assert (len(metadata["gpus"]), sorted({"amdgpu", "i915"} & set(metadata["drivers"]))) == (5, ["amdgpu", "i915"])

    def draw(pid):
        tree.open(pid, 5, 0, "drm-client-id:\t1\ndrm-memory-vram:\t1024 KiB\ndrm-memory-gtt:\t63 MiB")

    summary = tree.record(0.5, draw)
    (apu,) = summary["gpus"]
    assert (apu["job_peak_memory_bytes"], apu["mean_module_watts"], apu["joules"]) == (64 * MIB, 100, None)
    assert summary["energy"]["metered"]["gpu_joules"] is None
    assert "part of the processor" in reason(summary, "/nodes/0/energy/metered/gpu_joules")
    assert "it lacks the GPU" in reason(summary, "/energy/job/joules")
    tree.write("sys/class/powercap/intel-rapl:0/name", "package-0")
    tree.write("sys/class/powercap/intel-rapl:0/max_energy_range_uj", 10**12)
    tree.write("sys/class/powercap/intel-rapl:0/energy_uj", rising(100e6))
    assert label(tree.record(0.5, draw), "/energy/job/joules") == "estimated"


def test_variables_that_choose_the_gpus(jobmeter, tree):
    for number in range(4):
        tree.add_card(number, "amdgpu", AMD_CARD | {"device/unique_id": f"abc{number}"})
        tree.add_kfd_node(4 - number, number + 1, f"drm_render_minor {128 + number}")
    (tree.root / "dev/dri/renderD129").unlink()
    tree.add_card(4, "xe", {}, INTEGRATED)
    for number in 5, 6:
        tree.add_card(number, "xe", {"hwmon/temp2_input": 1})

    def chosen(vendor, **env):
        return [gpu["index"] for gpu in jobmeter.record("true", env=env).summary["gpus"] if gpu["vendor"] == vendor]

    assert chosen("AMD") == [0, 2, 3]
    assert chosen("AMD", ROCR_VISIBLE_DEVICES="") == []
    assert chosen("AMD", ROCR_VISIBLE_DEVICES="2,9,0") == [0]
    assert chosen("AMD", ROCR_VISIBLE_DEVICES="GPU-ABC2,0", HIP_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="0") == [3]
    assert chosen("AMD", CUDA_VISIBLE_DEVICES="1") == [2]
    assert chosen("Intel", ZE_AFFINITY_MASK="") == [1, 2]
    assert chosen("Intel", ZE_AFFINITY_MASK="2,1.0,7") == [0, 2]
    tree.set(5, {"device/tile1/id": 1})
    assert chosen("Intel", ZE_AFFINITY_MASK="1") == []
    assert chosen("Intel", ZE_AFFINITY_MASK="1", ZE_FLAT_DEVICE_HIERARCHY="COMPOSITE") == [2]


def test_driver_that_hangs_costs_only_its_own_readings(jobmeter, tree):
    tree.add_card(0, "amdgpu", AMD_CARD)
    os.mkfifo(tree.root / "sys/class/drm/card0/device/pp_dpm_sclk")
    summary = tree.record(0.3)
    assert "stopped answering" in summary["warnings"][0]
    assert len(jobmeter.values("job_threads")) >= 2 and jobmeter.processes() == {}


def test_machine_without_such_gpus_gets_no_process_for_them(jobmeter, tree, gpus):
    tree.add_card(0, "ast", {})
    process = jobmeter.start("run", "sh", "-c", "echo started; read line", stdin=-1)
    process.stdout.readline()
    assert list(jobmeter.processes().values()).count("jobmeter-probe") == 1
    process.communicate("\n")
    assert jobmeter.report()["nodes"][0]["unavailable_sensors"]["amd_gpu"]["state"] == "absent"


def test_a_meter_of_the_chip_alone_is_partial(tree):
    tree.add_card(0, "xe", {"hwmon/energy2_input": rising(50e6, 1), "hwmon/energy2_label": "pkg"})
    summary = tree.record(0.4)
    assert summary["gpus"][0]["joules"] > 0
    for pointer in "/gpus/0/joules", "/gpus/0/mean_watts":
        assert label(summary, pointer) == "partial" and "not the rest" in reason(summary, pointer)


def test_metadata_and_recording_say_that_a_card_is_not_integrated(jobmeter, tree):
    tree.add_card(0, "xe", {"hwmon/energy1_input": 5_000_000})
    jobmeter.record("true")
    (shown,) = json.loads(jobmeter("metadata").stdout)["gpus"]
    recorded = [record for record in records_in(jobmeter.recording()) if record["record"] == "gpu"][-1]
    assert list(shown)[:7] == ["index", "name", "uuid", "sensor", "vendor", "pci_bus_id", "integrated"]
    for gpu in shown, recorded:
        assert (gpu["uuid"], gpu["integrated"], gpu["meters_only_the_chip"]) == (None, False, False)
