"""The machine's sensors, on synthetic and captured /sys and /proc trees."""

import json
import os

import pytest

from helpers.harness import KNOWN_USE, MIB, label, reason
from helpers.trees import Tree, captured_tree, joules


@pytest.fixture
def tree(jobmeter):
    return Tree(jobmeter)


def test_overlapping_domains_count_once(jobmeter, tree):
    zones = {
        "intel-rapl:0": ("package-0", 100),
        "intel-rapl:0:0": ("core", 60),
        "intel-rapl:0:1": ("uncore", 5),
        "intel-rapl:0:2": ("dram", 10),
        "intel-rapl:1": ("psys", 400),
        "intel-rapl:a": ("package-1", 80),
        "intel-rapl:a:0": ("dram", 7),
        "intel-rapl-mmio:0": ("package-0", 100),
        "intel-rapl-mmio:0:0": ("dram", 10),
    }
    tree.zones({folder: name for folder, (name, _) in zones.items()})
    summary = jobmeter.record(*tree.job(joules({folder: used for folder, (_, used) in zones.items()}))).summary
    metered = summary["energy"]["metered"]
    assert (metered["cpu_joules"], metered["dram_joules"], metered["joules"]) == (180, 17, 197)
    assert label(summary, "/energy/metered/joules") == "measured"
    assert summary["nodes"][0]["machine"]["platform_joules"] == 400
    assert summary["energy"]["job"]["joules"] <= 197


@pytest.mark.parametrize(("vendor", "total"), [("AuthenticAMD", 68), ("GenuineIntel", 136)])
def test_dies_mirror_their_socket_only_on_amd(jobmeter, tree, vendor, total):
    tree.write({"proc/cpuinfo": f"processor\t: 0\nvendor_id\t: {vendor}"})
    tree.zones({"intel-rapl:0": "package-0-die-0", "intel-rapl:1": "package-0-die-1"})
    summary = jobmeter.record(*tree.job(joules({"intel-rapl:0": 68, "intel-rapl:1": 68}))).summary
    assert summary["energy"]["metered"]["joules"] == total


@pytest.mark.parametrize("interval", ["0.01", "3600"])
def test_wraps_are_counted_at_any_interval(jobmeter, tree, interval):
    tree.zones({"intel-rapl:0": "package-0"}, wrap=100_000_000)
    steps = [step for total in range(70, 500, 70) for step in (joules({"intel-rapl:0": total % 100}), 0.25)]
    summary = jobmeter.record("--interval", interval, *tree.job(*steps)).summary
    assert summary["energy"]["metered"]["cpu_joules"] == pytest.approx(490, rel=0.001)


def test_counter_that_is_reset_is_suspect_and_adds_no_wrap(jobmeter, tree):
    tree.zones({"intel-rapl:0": "package-0"})
    summary = jobmeter.record(*tree.job(joules({"intel-rapl:0": 50}), 0.4, joules({"intel-rapl:0": 1}))).summary
    assert summary["energy"]["metered"]["cpu_joules"] == 50
    assert label(summary, "/energy/metered/cpu_joules") == "suspect"


def test_frozen_counter_is_not_zero_energy(jobmeter, tree):
    tree.zones({"intel-rapl:0": "package-0"})
    summary = jobmeter.record("sleep", "1.1").summary
    assert (summary["energy"]["metered"]["cpu_joules"], label(summary, "/energy/metered/cpu_joules")) == (
        None,
        "suspect",
    )


def test_denied_counters_are_told_from_absent_ones(jobmeter, tree):
    def rapl(**options):
        entries = json.loads(jobmeter("sensors", "--format", "json", **options).stdout)
        return next(entry for entry in entries if entry["name"] == "rapl")

    assert rapl()["state"] == "absent"
    tree.zones({"intel-rapl:0": "package-0"})
    assert (rapl()["state"], rapl()["devices"]) == ("readable", ["package-0"])
    (tree.root / "sys/class/powercap/intel-rapl:0/energy_uj").chmod(0)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    assert rapl(prefix=unprivileged)["state"] == "denied"
    assert "chmod" in rapl(prefix=unprivileged)["fix"]


def test_energy_without_a_meter_is_a_labelled_model(jobmeter, tree):
    factors = ["--core-watts", "10", "--memory-watts", "0", "--pue", "1.5", "--emissions-factor", "3600"]
    summary = jobmeter.record(*factors, "--price-factor", "36", KNOWN_USE, "burn", 0.2).summary
    energy = summary["energy"]["job"]
    assert summary["energy"]["metered"]["joules"] is None
    assert energy["joules"] == pytest.approx(10 * summary["job"]["cpu_seconds"], rel=1e-4)
    assert energy["facility_joules"] == pytest.approx(1.5 * energy["joules"], rel=1e-4)
    assert energy["co2_grams"] == pytest.approx(energy["facility_joules"] / 1e3, rel=1e-4)
    assert energy["cost"] == pytest.approx(energy["facility_joules"] / 1e5, rel=1e-4)
    assert "10 W a busy CPU" in reason(summary, "/energy/job/joules")
    assert jobmeter.report("--pue", "3")["energy"]["job"]["facility_joules"] == pytest.approx(
        3 * energy["joules"], rel=1e-4
    )


def diskstats(sectors):
    names = [
        "loop0",
        "sda",
        "sda1",
        "sdaa",
        "dm-0",
        "bcache0",
        "nvme0c0n1",
        "nvme0n1",
        "nvme1n1",
        "nvme1n1p1",
        "nvme1n10",
    ]
    return "\n".join(f" 8 0 {name} 1 0 {sectors} 0 1 0 {2 * sectors} 0 0 {sectors} 0" for name in names)


def network(count):
    names = ["lo", "eno1", "bond0", "docker0"]
    return "Inter-|\n face |\n" + "\n".join(
        f"{name:>6}:{count} 0 0 0 0 0 0 0 {3 * count} 0 0 0 0 0 0 0" for name in names
    )


def test_traffic_counts_once(jobmeter, tree):
    tree.write({"sys/block/bcache0/slaves/sda": "", "sys/class/net/eno1/device": ""})
    tree.write({"proc/diskstats": diskstats(1000), "proc/net/dev": network(500)})
    summary = jobmeter.record(*tree.job({"proc/diskstats": diskstats(1100), "proc/net/dev": network(700)})).summary
    machine = summary["nodes"][0]["machine"]
    disks = {row["entity"] for row in jobmeter.samples() if row["metric"] == "disk_read_bytes"}
    assert disks == {"sda", "sdaa", "nvme0c0n1", "nvme1n1", "nvme1n10"}
    assert (machine["disk_read_bytes"], machine["disk_written_bytes"]) == (5 * 100 * 512, 5 * 200 * 512)
    assert (machine["network_received_bytes"], machine["network_sent_bytes"]) == (200, 600)


def test_cpu_memory_and_pressure(jobmeter, tree):
    def snapshot(n, iowait):
        return {
            "proc/stat": f"cpu  {30 * n} 0 {10 * n} 900 {iowait} 0 0 {n} {20 * n} 0\n"
            f"cpu0 {40 * n} 0 0 0 0\ncpu7 0 0 0 900 0",
            "proc/meminfo": f"MemTotal: 1048576 kB\nMemAvailable: {1048576 - 65536 * n} kB\n"
            "SwapTotal: 80 kB\nSwapFree: 40 kB",
            "proc/vmstat": f"pswpin {n}\npswpout {2 * n}\noom_kill 4",
            "proc/pressure/io": f"some avg10=0.00 total={90000 * n}\nfull avg10=0.00 total={50000 * n}",
        }

    tree.write(
        snapshot(1, 50) | {f"sys/devices/system/cpu/cpu{n}/cpufreq/scaling_cur_freq": 2400000 for n in range(512)}
    )
    machine = jobmeter.record(*tree.job(0.4, snapshot(2, 45))).summary["nodes"][0]["machine"]
    last = {(row["metric"], row["entity"]): float(row["value"]) for row in jobmeter.samples()}
    assert [last[name, ""] for name in ("cpu_busy_seconds", "cpu_steal_seconds", "cpu_iowait_seconds")] == [
        0.4,
        0.01,
        0,
    ]
    assert (last["core_busy_seconds", "0"], last["core_busy_seconds", "7"]) == (0.4, 0)
    assert (last["stall_io_seconds", ""], last["stall_io_full_seconds", ""]) == (0.09, 0.05)
    assert (machine["peak_memory_bytes"], machine["peak_swap_bytes"]) == (128 * MIB, 40960)
    assert (machine["swap_out_bytes"], machine["mean_clock_hertz"]) == (2 * os.sysconf("SC_PAGESIZE"), 2.4e9)
    assert machine["cpu_stall_percent"] is None


CGROUP_V2 = {
    "proc/self/cgroup": "0::/slurm/job 7/task",
    "proc/self/mountinfo": "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
    "sys/fs/cgroup/slurm/cpu.max": "400000 100000",
    "sys/fs/cgroup/slurm/job 7/cpu.max": "25000 50000",
    "sys/fs/cgroup/slurm/job 7/cpu.stat": "usage_usec 5\nnr_periods {periods}\nnr_throttled {throttled}\nthrottled_usec {throttled}0000",  # noqa: E501
    "sys/fs/cgroup/slurm/job 7/memory.max": 512 * MIB,
    "sys/fs/cgroup/slurm/job 7/memory.stat": f"anon {150 * MIB}\nfile {300 * MIB}\nshmem {50 * MIB}",
    "sys/fs/cgroup/slurm/job 7/task/cpu.max": "max 100000",
    "sys/fs/cgroup/slurm/job 7/task/memory.max": "max",
    "sys/fs/cgroup/slurm/job 7/task/memory.events": "oom 9\noom_kill {kills}",
}
CGROUP_V1_IN_A_CONTAINER = {
    "proc/self/cgroup": "5:cpuset:/\n4:cpuacct,cpu:/docker/a b\n3:memory:/docker/a b\n0::/",
    "proc/self/mountinfo": "1 1 0:1 /docker/a\\040b /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpuacct,cpu\n"
    "2 1 0:2 /docker/a\\040b /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
    "3 1 0:3 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset",
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": 50000,
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": 100000,
    "sys/fs/cgroup/cpu,cpuacct/cpu.stat": "nr_periods {periods}\nnr_throttled {throttled}\n"
    "throttled_time {throttled}0000000",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 512 * MIB,
    "sys/fs/cgroup/memory/memory.stat": f"rss 1\ntotal_rss {150 * MIB}\ntotal_shmem {50 * MIB}",
    "sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill {kills}",
}


@pytest.mark.parametrize("files", [CGROUP_V2, CGROUP_V1_IN_A_CONTAINER], ids=["v2", "v1"])
def test_tightest_cgroup_limits(jobmeter, tree, files):
    def snapshot(**counts):
        return {name: str(text).format(**counts) for name, text in files.items()}

    tree.write(snapshot(periods=100, throttled=10, kills=5) | {"proc/meminfo": "MemTotal: 8000000 kB"})
    job = jobmeter.record(*tree.job(snapshot(periods=140, throttled=40, kills=7))).summary["job"]
    assert (job["cpu_cores_allowed"], job["cpu_throttled_percent"]) == (0.5, 75)
    assert (job["memory_limit_bytes"], jobmeter.values("cgroup_oom_kills")[-1]) == (512 * MIB, 2)
    assert jobmeter.values("cgroup_memory_bytes")[-1] == 200 * MIB
    assert jobmeter.values("cgroup_cpu_throttled_seconds")[-1] == 0.3


def test_garbage_in_kernel_files_gives_unknowns(jobmeter, tree):
    names = [
        "stat",
        "meminfo",
        "vmstat",
        "diskstats",
        "net/dev",
        "pressure/io",
        "cpuinfo",
        "self/cgroup",
        "self/mountinfo",
    ]
    tree.write(
        {f"proc/{name}": "cpu x\n: :\n9" + "9" * 30 + " - cgroup2 \nsome total=\nMemTotal: kB\n0::" for name in names}
    )
    machine = jobmeter.record("sleep", "0.2").summary["nodes"][0]["machine"]
    assert {key for key, value in machine.items() if value is not None} <= {"filesystems"}


@pytest.mark.parametrize("name", ["procfs", "node_exporter"])
def test_captured_trees(jobmeter, name):
    root = captured_tree(jobmeter.folder, name)
    roots = ["--sysfs", root / "sys", "--procfs", root / "proc"]
    sensors = {entry["name"]: entry for entry in json.loads(jobmeter("sensors", "-f", "json", *roots).stdout)}
    assert "package-0" in sensors["rapl"]["devices"] and "core" not in sensors["rapl"]["devices"]
    assert "sda" in sensors["disks"]["devices"] and not {"sda1", "dm-0", "ram0"} & set(sensors["disks"]["devices"])
    if name == "procfs":
        assert "eth0" in sensors["network"]["devices"] and "lo" not in sensors["network"]["devices"]
    else:
        assert sensors["network"]["state"] == "absent"
    node = jobmeter.record(*roots, "true").summary["nodes"][0]
    assert 0 < node["machine"]["peak_memory_bytes"] < node["system"]["memory_total_bytes"]
