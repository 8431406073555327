"""The rules, on described runs. bench/diagnosis.py tries them on real programs, which needs a quiet machine."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import KNOWN_USE, MIB, label
from helpers.signals import card, cpu, diagnose, gpu, memory
from helpers.synthetic import GIB


def loaders(workers, cores, epochs=1):
    """A shell and Python, which starts its workers after 10 s, and again for each epoch."""
    return {
        "job_processes": [(10, 2), (100, 2 + workers)],
        "program_cpu_seconds:0/pt_data_worker": [(10, None), (100, cores)],
        "program_processes:0/pt_data_worker": lambda t: None if t <= 10 else workers * (1 + (t - 11) * epochs // 90),
    }


WAITS_FOR_DISK = cpu(0.1, busiest=10) | {"job_read_bytes": 80 * MIB, "job_threads_blocked": 1}
DOWNLOADS = cpu(0.1, busiest=10) | {
    "network_received_bytes:eth0": 110 * MIB,
    "network_sent_bytes:eth0": 0,
    "job_processes_networked": 1,
}
READS_LUSTRE = cpu(0.1, busiest=10) | {"job_total_read_bytes": 80 * MIB, "lustre_read_bytes:scratch": 80 * MIB}
LUSTRE_WRITES = ("job_total_written_bytes", "lustre_written_bytes:scratch")
FULL_PORT = {"infiniband_sent_bytes:mlx5_0/1": 11e9, "infiniband_received_bytes:mlx5_0/1": 10e9}
PORT = {"records": [{"record": "interface", "id": "mlx5_0/1", "bytes_per_second": 12.5e9}]}
BLOCKED = cpu(0.05, busiest=5) | {"job_threads_blocked": 0.95}
NFS_REQUESTS = {"nfs_metadata_requests:/home": 500, "nfs_metadata_wait_seconds:/home": 0.9}
OPENS_ON_NFS = BLOCKED | NFS_REQUESTS | {"job_threads_awaiting_nfs": 0.95}
THROTTLED = {"cgroup_cpu_periods": 10, "cgroup_cpu_throttled_periods": 9}
FULL_DISK = {
    "filesystem_free_bytes:/data": lambda t: (101 - t) * GIB,
    "filesystem_used_bytes:/data": lambda t: (899 + t) * GIB,
}
CHECKPOINTS = [(30, 98), (45, 0), (70, 98), (85, 0), (100, 98)]

# The ids in order, words in the first one's advice, the signals, and the run's circumstances.
PLANTED = {
    "serial": (["cpu_serial"], "--cpus-per-task=1", cpu(1), {"slurm": True}),
    "crowded": (["cpu_oversubscribed"], "processes times threads at 8", cpu(8, waiting=56), {}),
    "pinned": (["cpu_oversubscribed"], "drop the binding", cpu(1, waiting=7) | {"job_usable_cores": 1}, {}),
    "quota": (["cpu_quota_throttled"], "--cpus=6", cpu(2, waiting=4) | THROTTLED, {"quota": 2}),
    "neighbours": (["cpu_contended"], "--exclusive", cpu(4, waiting=4, others=4), {"slurm": True}),
    "short processes among neighbours": (
        ["cpu_contended"],
        "8 cores free",
        cpu(5, waiting=0.1, others=3) | {"job_threads_runnable": 8},
        {},
    ),
    "a loader beside spinning threads": (["loader_bound"], "num_workers=2", cpu(7.5, waiting=1) | loaders(1, 0.85), {}),
    "new loaders for each epoch": (["loader_bound"], "num_workers=4", cpu(3) | loaders(2, 1.95, epochs=9), {}),
    "loaders that fill the cores": (["loader_bound"], "no free core", cpu(8, waiting=4) | loaders(8, 6), {}),
    "steal": (["cpu_contended"], "8 dedicated", cpu(5) | {"cpu_steal_seconds": 3}, {}),
    "leak": (["memory_growth"], "--memory=14G", cpu(8) | memory(lambda t: GIB + t * 50 * MIB), {"limit": 8 * GIB}),
    "leak into the limit": (
        ["memory_growth", "oom_killed"],
        "--memory=20G",
        cpu(8) | memory(lambda t: t * 80 * MIB) | {"cgroup_oom_kills": [(99, 0), (100, 1)]},
        {"limit": 8 * GIB, "exit_code": 137},
    ),
    "near the limit": (
        ["memory_near_limit"],
        "--mem=10G",
        cpu(8) | memory(7.6 * GIB),
        {"limit": 8 * GIB, "slurm": True},
    ),
    "files in /dev/shm": (
        ["memory_near_limit"],
        "--memory=10G",
        cpu(8) | {"cgroup_memory_bytes": 7.8 * GIB},
        {"limit": 8 * GIB},
    ),
    "asked too much": (["memory_overrequested"], "--mem=1280M", cpu(8), {"limit": 48 * GIB, "slurm": True}),
    "swap": (
        ["swapping"],
        "50 GiB",
        WAITS_FOR_DISK | memory(40 * GIB) | {"swap_in_bytes": 80 * MIB, "job_major_faults": 900},
        {},
    ),
    "storage": (["io_bound"], "80 MiB/s", WAITS_FOR_DISK, {}),
    "network": (["network_bound"], "10.7 GiB", DOWNLOADS, {}),
    "lustre": (["io_bound"], "80 MiB/s", READS_LUSTRE | {"infiniband_received_bytes:mlx5_0/1": 81 * MIB}, {}),
    "ranks spin on a full port": (["network_bound"], "over InfiniBand", cpu(8) | FULL_PORT, PORT),
    "disk": (["disk_nearly_full"], "198 GiB", cpu(8) | FULL_DISK | {"job_written_bytes": GIB}, {}),
    "no gpu work": (["gpu_unused", "cpu_serial"], "built for one", cpu(1) | gpu(use=0, processes=0), {"slurm": True}),
    "barely any gpu work": (["gpu_starved_cpu"], "16 parallel processes", cpu(1) | gpu(use=4), {"cores": 64}),
    "one of two": (["gpu_unused"], "--gpus-per-node=1", cpu(1) | gpu() | gpu(1, 0, processes=0), {"slurm": True}),
    "slow start": (["gpu_idle_phase"], "s of CPU work", cpu(1) | gpu(use=[(40, 0), (100, 98)]), {}),
    "checkpoints": (
        ["gpu_idle_phase"],
        "30 GiB in the background",
        cpu(1) | gpu(use=CHECKPOINTS) | {"job_written_bytes": [(t, 0 if use else GIB) for t, use in CHECKPOINTS]},
        {},
    ),
    "checkpoints to lustre": (
        ["gpu_idle_phase"],
        "30 GiB in the background",
        cpu(1)
        | gpu(use=CHECKPOINTS)
        | dict.fromkeys(LUSTRE_WRITES, [(t, 0 if use else GIB) for t, use in CHECKPOINTS]),
        {},
    ),
    "starved by writes to lustre": (
        ["gpu_starved_io"],
        "200 MiB/s. Write from",
        cpu(0.1, busiest=10) | dict.fromkeys(LUSTRE_WRITES, 80 * MIB) | gpu(use=40),
        {},
    ),
    "one loader of 64 cores": (["gpu_starved_cpu"], "4 parallel processes", cpu(1) | gpu(use=25), {"cores": 64}),
    "too few cores": (
        ["gpu_starved_cpu"],
        "--cpus-per-task=16",
        cpu(8) | gpu(use=50),
        {"slurm": True, "records": [{"record": "host", "cpu_count": 64}]},
    ),
    "starved by a quota": (
        ["cpu_quota_throttled", "gpu_starved_cpu"],
        "--cpus=3",
        cpu(2, waiting=1) | THROTTLED | gpu(use=20),
        {"quota": 2},
    ),
    "starved by storage": (["gpu_starved_io"], "200 MiB/s", WAITS_FOR_DISK | gpu(use=40), {}),
    "starved by the network": (["network_bound", "gpu_starved_io"], "local copy", DOWNLOADS | gpu(use=40), {}),
    "small operations on nfs": (["io_bound"], "one archive", OPENS_ON_NFS, {}),
    "the same where the kernel hides what threads wait for": (["io_bound"], "one archive", BLOCKED | NFS_REQUESTS, {}),
    "silent nfs server": (["io_bound"], "hardly answered", OPENS_ON_NFS | dict.fromkeys(NFS_REQUESTS, 0), {}),
    "waiting in close for writes to nfs": (
        ["io_bound"],
        "faster than 10 MiB/s",
        BLOCKED
        | {"job_written_bytes": [(5, 200 * MIB), (100, 0)], "nfs_written_bytes:/home": 10 * MIB}
        | {"job_context_switches": 1000, "nfs_data_requests:/home": 10},
        {},
    ),
    "starved by small files on nfs": (["gpu_starved_io"], "into shards", OPENS_ON_NFS | gpu(use=40), {}),
    "starved by nfs": (
        ["gpu_starved_io"],
        "200 MiB/s",
        cpu(0.1, busiest=10) | {"job_total_read_bytes": 80 * MIB, "nfs_read_bytes:/home": 80 * MIB} | gpu(use=40),
        {},
    ),
    "small kernels": (["gpu_underfilled"], "4 times", cpu(1) | gpu(watts=200, memory_activity_percent=5), {}),
    "bandwidth": (["gpu_bandwidth_bound"], "16-bit", cpu(1) | gpu(memory_activity_percent=92), {}),
    "few multiprocessors at high power": (
        ["gpu_underfilled"],
        "4 times",
        cpu(1) | gpu(sm_activity_percent=12, memory_bandwidth_percent=8),
        {},
    ),
    "measured bandwidth": (
        ["gpu_bandwidth_bound"],
        "16-bit",
        cpu(1) | gpu(sm_activity_percent=35, memory_bandwidth_percent=85),
        {},
    ),
    "amd at its power limit": (
        ["gpu_throttled"],
        "amd-smi set -g 0",
        cpu(1) | gpu(throttled_by_power=1, clock_hertz=1e9),
        card(vendor="AMD", top_clock_hertz=2e9),
    ),
    "no work on an intel gpu": (
        ["gpu_unused"],
        "ZE_AFFINITY_MASK",
        cpu(8) | gpu(use=0, processes=0),
        card(vendor="Intel"),
    ),
    "one hot gpu": (
        ["gpu_throttled", "gpu_imbalance"],
        "-i 1",
        cpu(2) | gpu(use=50) | gpu(1, throttled_by_heat=1, clock_hertz=1e9),
        {},
    ),
    "waiting gpus spin": (["gpu_imbalance"], "GPU 1's work", cpu(2) | gpu(0, 100, 250) | gpu(1, 99, 690), {}),
    "gpu memory full": (["gpu_memory_near_limit"], "batch size", cpu(1) | gpu(memory_bytes=79 * GIB), {}),
    "gpu memory empty": (["gpu_memory_oversized"], "16 GB", cpu(1) | gpu(memory_bytes=11 * GIB), {}),
    "stuck power": (
        ["sensor_suspect"],
        "-i 0",
        cpu(1) | gpu(watts=46.19, temperature_celsius=lambda t: 30 + t / 3),
        {},
    ),
}

HEALTHY = {
    "asleep beside a neighbour on nfs": (cpu(0, busiest=0) | NFS_REQUESTS | {"nfs_written_bytes:/home": 50 * MIB}, {}),
    "blocked on something else beside a neighbour on nfs": (
        OPENS_ON_NFS | {"job_threads_awaiting_nfs": 0, "nfs_written_bytes:/home": 50 * MIB},
        {},
    ),
    "all cores": (cpu(7.8, waiting=0.5), {}),
    "a few threads too many": (cpu(8, waiting=4), {}),
    "loaders that rest": (cpu(8) | loaders(4, 2.5, epochs=9), {}),
    "a busy loader beside a busy gpu": (cpu(2) | loaders(1, 0.98) | gpu(), {}),
    "snapshots that overstate the demand": (cpu(3, others=2) | {"job_threads_runnable": 5}, {}),
    "serial on a small machine": (cpu(1), {"cores": 2}),
    "one thread in a quota of one": (cpu(1) | THROTTLED, {"quota": 1}),
    "busy gpu and quiet cpu": (cpu(1) | gpu(), {"cores": 64}),
    "busy gpu beside a crowded cpu": (cpu(4, waiting=30, others=4) | gpu(), {}),
    "gpu that touches its power limit": (cpu(1) | gpu(throttled_by_power=1, clock_hertz=1.75e9), {}),
    "memory reserved at the start": (cpu(1) | gpu(use=[(5, 0), (100, 98)], memory_bytes=78 * GIB), {}),
    "a cpu job on a machine that has a gpu": (cpu(8) | gpu(use=0, processes=0), {}),
    "someone else's gpu": (cpu(8) | gpu(use=30, processes=0, other_processes=1), {}),
    "memory that steps up once": (cpu(8) | memory([(50, GIB), (100, 6 * GIB)]), {"limit": 8 * GIB}),
    "memory that is freed again": (cpu(8) | memory(lambda t: GIB + t % 10 * 500 * MIB), {"limit": 8 * GIB}),
    "a neighbour's download": (DOWNLOADS | {"job_context_switches": 0}, {}),
    "a neighbour's file server traffic": (READS_LUSTRE | {"job_total_read_bytes": MIB}, {}),
    "a neighbour's full port": (cpu(4, others=4) | FULL_PORT, PORT),
    "a full port beside a busy gpu": (cpu(1) | gpu() | FULL_PORT, PORT),
    "a job with no connection beside a download": (DOWNLOADS | {"job_processes_networked": 0}, {}),
    "a job that polls beside a download": (
        DOWNLOADS | {"job_context_switches": 10, "network_received_bytes:eth0": MIB},
        {},
    ),
    "a neighbour's full disk": (cpu(8) | FULL_DISK, {}),
    "a neighbour's swapping": (cpu(8) | {"swap_in_bytes": 80 * MIB, "job_major_faults": 0}, {}),
    "a neighbour's oom kill": (cpu(8) | {"cgroup_oom_kills": 0.01}, {"exit_code": 1}),
    "a large mapped file": (
        cpu(8) | memory(lambda t: GIB + t * 200 * MIB) | {"job_mapped_file_bytes": lambda t: t * 200 * MIB},
        {"limit": 8 * GIB},
    ),
    "make with a few jobs too many": (cpu(8, waiting=24) | {"job_threads": 40, "job_processes": 40}, {}),
    "full gpu at low power": (cpu(1) | gpu(watts=200, memory_activity_percent=5, sm_activity_percent=90), {}),
    "frequent but light memory traffic": (cpu(1) | gpu(memory_activity_percent=92, memory_bandwidth_percent=30), {}),
    "a slice that cannot draw the board's power": (
        cpu(1) | gpu(watts=150, memory_activity_percent=None),
        card(mig_slices=[{"visible": True, "share": 1 / 7}]),
    ),
    "a laptop's idle gpu": (cpu(8) | gpu(use=0), card(dedicated=False)),
    "a gpu that the desktop keeps busy": (cpu(8) | gpu(use=30, job_utilization_percent=1), card(dedicated=False)),
    "an apu's full reserve": (
        cpu(1) | gpu(memory_bytes=GIB / 2),
        card(memory_total_bytes=GIB / 2, shares_system_memory=True),
    ),
    "no readings of use, as under MIG": (cpu(8) | gpu(use=None, watts=100), {}),
    "low gpu use with no cause in the data": (gpu(use=30) | {"job_cpu_seconds": 0.1}, {}),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_cause(jobmeter, name):
    ids, advice, signals, circumstances = PLANTED[name]
    summary = diagnose(jobmeter, signals, **circumstances)
    assert [finding["id"] for finding in summary["findings"]] == ids
    first = summary["findings"][0]
    assert advice in first["advice"]
    assert first["evidence"] and first["hosts"] == ["node"]
    assert 0 <= first["start_seconds"] < first["end_seconds"] <= 100 and 0 <= first["max_gain_seconds"] <= 100
    lines = jobmeter("report", "node.jmr").stdout.splitlines()
    assert len(lines) <= 23 and not {"unknown", "nan"} & set(" ".join(lines[1:7]).lower().split())


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_job_gets_no_warning(jobmeter, name):
    signals, circumstances = HEALTHY[name]
    assert [f["id"] for f in diagnose(jobmeter, signals, **circumstances)["findings"] if f["severity"] != "info"] == []


def test_failed_run_is_not_told_to_take_a_smaller_card(jobmeter):
    assert diagnose(jobmeter, PLANTED["gpu memory empty"][2], exit_code=1)["findings"] == []


def test_phases(jobmeter):
    summary = diagnose(jobmeter, cpu(1) | gpu(use=[(10, 0), (50, 95), (56, 0), (70, 95), (100, 0)]))
    phases = [(phase["kind"], phase["start_seconds"], phase["end_seconds"]) for phase in summary["phases"]]
    assert phases == [
        ("startup", 0, 10),
        ("steady", 10, 50),
        ("stall", 50, 56),
        ("steady", 56, 70),
        ("idle_tail", 70, 100),
    ]
    first = summary["findings"][0]
    assert (first["evidence"]["phase"], first["start_seconds"], first["severity"]) == ("idle_tail", 69.75, "warning")


def test_gain_in_time_energy_and_money(jobmeter):
    signals = cpu(1) | gpu(use=[(60, 98), (100, 0)], watts=[(60, 600), (100, 100)])
    (finding,) = diagnose(jobmeter, signals, "--gpu-hour-price", "36")["findings"]
    assert 40 <= finding["max_gain_seconds"] <= 42
    assert 4000 <= finding["max_gain_joules"] <= 4200
    assert 0.4 <= finding["max_gain_cost"] <= 0.42


@pytest.mark.parametrize(("name", "is_shown"), [("crowded", False), ("quota", True)])
def test_a_bound_of_the_whole_run_is_not_shown_as_a_gain(jobmeter, name, is_shown):
    assert (diagnose(jobmeter, PLANTED[name][2])["findings"][0]["max_gain_seconds"] < 100) == is_shown
    for kind in "text", "markdown", "html":
        assert ("Saves" in jobmeter("report", "--format", kind, "node.jmr").stdout) == is_shown


def test_time_left_until_the_limit(jobmeter):
    (finding,) = diagnose(jobmeter, cpu(8) | memory(lambda t: t * 20.48 * MIB), limit=8 * GIB)["findings"]
    assert finding["evidence"]["seconds_until_limit"] == pytest.approx(300, rel=0.02)


def test_resource_utilization(jobmeter):
    signals = cpu([(50, 2), (100, 6)]) | memory([(50, 8 * GIB), (100, 24 * GIB)])
    expected = {"avg_cpu_utilization": 50, "peak_cpu": 75, "avg_memory_utilization": 25, "peak_memory": 37.5}
    assert diagnose(jobmeter, signals)["resource_utilization"] == pytest.approx(
        expected
        | {"avg_gpu_utilization": None, "peak_gpu": None, "utilization_balance": 0.5, "resource_efficiency": 0.375}
        | {"primary_bottleneck": "CPU"}
    )
    assert diagnose(jobmeter, signals | gpu(use=100) | gpu(1, 80))["resource_utilization"] == pytest.approx(
        expected
        | {"avg_gpu_utilization": 90, "peak_gpu": 100, "utilization_balance": 25 / 90, "resource_efficiency": 0.55}
        | {"primary_bottleneck": "GPU"}
    )


@pytest.mark.parametrize(
    ("name", "resource"),
    [("one loader of 64 cores", "CPU"), ("starved by storage", "Storage"), ("network", "Network"), ("swap", "Memory")],
)
def test_bottleneck_is_what_limits_the_job(jobmeter, name, resource):
    summary = diagnose(jobmeter, PLANTED[name][2], **PLANTED[name][3])
    assert summary["resource_utilization"]["primary_bottleneck"] == resource


def test_stuck_sensor_taints_what_is_made_from_it(jobmeter):
    summary = diagnose(jobmeter, PLANTED["stuck power"][2])
    assert [label(summary, f"/gpus/0/{key}") for key in ("mean_watts", "joules")] == ["suspect", "suspect"]
    assert label(summary, "/energy/metered/joules") == "suspect"
    assert label(summary, "/gpus/0/mean_utilization_percent") == "measured"


def test_a_week_is_judged_like_a_minute(jobmeter):
    summary = diagnose(jobmeter, cpu(1) | gpu(use=[(400_000, 98), (604_800, 0)]), seconds=604_800, interval=60)
    assert summary["findings"][0]["start_seconds"] == pytest.approx(400_000, rel=0.01)


@pytest.mark.parametrize(("seconds", "interval", "words"), [(1.9, 0.1, "too short"), (100, 50, "too few samples")])
def test_run_that_cannot_be_judged_says_so(jobmeter, seconds, interval, words):
    summary = diagnose(jobmeter, cpu(1), seconds=seconds, interval=interval)
    assert (summary["findings"], summary["phases"]) == ([], [])
    assert words in summary["verdict"]


def test_any_signals_give_sound_findings(jobmeter):
    names = sorted({key for _, _, signals, _ in PLANTED.values() for key in signals})
    level = st.sampled_from([None, 0, 0.5, 1, 8, 50, 100, 700, 1e6, 1e11])
    signal = st.lists(st.tuples(st.integers(1, 30), level), min_size=1, max_size=3).map(
        lambda s: sorted(s, key=lambda p: p[0])
    )

    @given(st.dictionaries(st.sampled_from(names), signal, min_size=15))
    def check(signals):
        for finding in diagnose(jobmeter, {"job_cpu_seconds": 1} | signals, seconds=30, limit=8 * GIB)["findings"]:
            assert 0 <= finding["max_gain_seconds"] <= 30
            assert 0 <= finding["start_seconds"] < finding["end_seconds"] <= 30.001
            assert not {"nan", "-nan", "inf"} & set(f"{finding['summary']} {finding['advice']}".split())

    check()


@pytest.mark.plain_only
def test_real_job_under_a_real_quota(jobmeter, cgroup):
    summary = jobmeter.record(KNOWN_USE, "threads", 2, 0.3, prefix=cgroup("cpu", 0.1)).summary
    assert summary["findings"][0]["id"] == "cpu_quota_throttled"
    assert "quota held the job back" in jobmeter("report").stdout
