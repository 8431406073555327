"""jobmeter workload-analyzer, beside the real one."""

import gzip
import itertools
import json
import re
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from helpers.drm_tree import AMD_CARD, DrmTree
from helpers.harness import BUILD, MIB

REAL = BUILD / "venv" / "analyzer"
TOPICS = "GPU memory size:", "GPU compute use:", "Memory bandwidth:", "System resources:"
PLOTS = {"system_memory.png", "cpu_disk_usage.png", "process_memory.png", "network_usage.png"}
NVIDIA_SMI = """#!/bin/sh
for index in 0 1; do
    echo "$(date '+%Y/%m/%d %H:%M:%S.%3N'), $index, NVIDIA H100 80GB HBM3, \
GPU-0${index}5ca1ab-0000-4000-8000-000000000000, 580.65.06, 1650123, Disabled, Enabled, Default, \
81559, 9000, 72559, 87, 41, 71, 412.50, 700.00, [N/A], 1410, P0"
done
"""
SAME_GPUS = dict(gpus=2, utilization=87, memory_activity=41, used_mib=9000, power=412.5, temperature=71, clock=1410)


def words(text):
    return " ".join(text.split())


def stats(folder):
    return json.loads((folder / "stats.json").read_text())


def shape(value):
    return [(key, shape(item)) for key, item in value.items()] if isinstance(value, dict) else type(value)


def times(rows):
    return [datetime.fromisoformat(row["timestamp"]).timestamp() for row in rows]


@pytest.mark.plain_only
@pytest.mark.costly
def test_same_files_as_the_real_one_and_each_reads_the_other(jobmeter, gpus):
    (jobmeter.home / "nvidia-smi").write_text(NVIDIA_SMI)
    (jobmeter.home / "nvidia-smi").chmod(0o755)
    gpus.set(SAME_GPUS)
    ours, theirs = jobmeter.folder / "workload_results", jobmeter.folder / "theirs"
    job = f"{sys.executable} -c 'import time; held = b\"x\" * (400 << 20); time.sleep(1.2)'"
    jobmeter("workload-analyzer", job, "--interval", "0.5")
    # Its own classes check our rows. Of its plots only the names count, so nothing draws them.
    script = """
import json, sys
from unittest.mock import MagicMock
axes = MagicMock(get_legend_handles_labels=lambda: ([], []), twinx=lambda: axes)
plt = MagicMock(savefig=lambda path, **_: path.touch(), subplots=lambda **_: (MagicMock(), axes))
sys.modules |= {"matplotlib": MagicMock(pyplot=plt), "matplotlib.pyplot": plt, "seaborn": MagicMock()}
from workload_analyzer import cli, gpu_stats, system_stats
from datetime import datetime
ours = json.load(open("workload_results/stats.json"))
for kind, rows in (gpu_stats.GPUStat, ours["gpu_stats"]["gpu1"]), (system_stats.SystemStat, ours["system_stats"]):
    for row in rows:
        row["timestamp"] = datetime.fromisoformat(row["timestamp"])
        kind(**row)
cli.cli()
"""
    subprocess.run(
        [sys.executable, "-c", script, "sleep 1.8", "--interval=1", "--output-dir=theirs", "--no-recommendations"],
        env=jobmeter.env | {"PATH": f"{jobmeter.home}:{jobmeter.env['PATH']}", "PYTHONPATH": str(REAL)},
        cwd=jobmeter.folder,
        check=True,
    )
    assert {path.name for path in ours.iterdir()} == {path.name for path in theirs.iterdir()} | {"jobmeter-results"}
    mine, real = stats(ours), stats(theirs)
    assert (list(mine), list(mine["gpu_stats"])) == (list(real), list(real["gpu_stats"]))
    gpu, real_gpu = mine["gpu_stats"]["gpu1"][-1], real["gpu_stats"]["gpu1"][-1]
    row, real_row = mine["system_stats"][-1], real["system_stats"][-1]
    assert (shape(gpu), shape(row)) == (shape(real_gpu), shape(real_row))
    unread = {key for key, value in gpu.items() if value == "[N/A]"}
    assert unread == {"gpu_serial", "display_active", "display_mode", "compute_mode", "pstate"}
    same = gpu.keys() - unread - {"timestamp", "driver_version"}
    assert {key: gpu[key] for key in same} == pytest.approx({key: real_gpu[key] for key in same})
    assert row["memory"]["total"] == real_row["memory"]["total"]
    assert row["disk_percent"] == pytest.approx(real_row["disk_percent"], abs=2)
    assert all(row["network"][way] <= real_row["network"][way] for way in ("sent", "recv"))
    assert 400 < max(row["proc_mem"]["rss"] for row in mine["system_stats"]) < 450

    summary = jobmeter.report("theirs/stats.json")
    expected = {"mean_utilization_percent": 87, "peak_memory_bytes": 9000 * MIB, "mean_watts": 412.5}
    assert [{key: gpu[key] for key in expected} for gpu in summary["gpus"]] == [pytest.approx(expected)] * 2
    assert summary["job"]["peak_memory_bytes"] is None
    used = max(row["memory"]["total"] - row["memory"]["available"] for row in real["system_stats"])
    assert summary["nodes"][0]["machine"]["peak_memory_bytes"] == used


@pytest.mark.sanitized_only
def test_defaults_through_a_link_without_a_gpu(jobmeter):
    link = jobmeter.home / "workload-analyzer"
    link.symlink_to(jobmeter.program)
    jobmeter.program = link
    assert jobmeter("--version").stdout.startswith("workload-analyzer 0.0.7 ")
    result = jobmeter("echo $0 ran; exit 3", status=3)
    folder = jobmeter.folder / "workload_results"
    assert result.stdout.startswith("/bin/sh ran\n")
    assert "timeout will end the job after 2m" in result.stderr and "every 3" in result.stderr
    assert all(topic in result.stdout for topic in TOPICS)
    assert stats(folder)["gpu_stats"] == {} and len(stats(folder)["system_stats"]) == 1
    assert {path.name for path in folder.glob("*.png") if Image.open(path).format == "PNG"} == PLOTS
    assert all(name in result.stderr for name in PLOTS)


@pytest.mark.plain_only
def test_a_machine_without_a_network_gets_no_sentence_on_it(jobmeter):
    text = jobmeter("workload-analyzer", "sleep 0.2", env={"JOBMETER_EXCLUDE_SENSORS": "network"}).stdout
    assert "The job used" in text and "received" not in text


@pytest.mark.plain_only
def test_timeout_ends_the_job_and_says_so(jobmeter):
    quiet = "--no-verbose", "--no-recommendations"
    result = jobmeter("workload-analyzer", "sleep 100 & sleep 100", "--timeout", "1", *quiet, status=124)
    first, second = result.stderr.splitlines()
    assert "will end the job after 1" in first and "was reached" in second and result.stdout == ""
    assert jobmeter.processes() == {}
    result = jobmeter("workload-analyzer", "--verbose", *quiet, "--timeout=0", "--output-dir=a/b", "true")
    assert result.stdout + result.stderr == "" and stats(jobmeter.folder / "a/b")["system_stats"]


@pytest.mark.plain_only
def test_rows_follow_the_interval_and_findings_are_the_recommendations(jobmeter, gpus):
    gpus.set(utilization=95, memory_activity=90, used_mib=9000, power=650)
    result = jobmeter("workload-analyzer", gpus.shell({"processes": "$$:8500"}) + "; sleep 5.4", "--interval", "2")
    found = stats(jobmeter.folder / "workload_results")
    for rows in found["system_stats"], found["gpu_stats"]["gpu0"]:
        assert [b - a for a, b in itertools.pairwise(times(rows))] == pytest.approx([1.9, 2], abs=0.7)
    text = words(result.stdout)
    assert re.search(r"GPU memory size: GPU 0 peaked at 8.79 GiB of 79.6 GiB \(11%\); a card of 12 GB", text)
    assert "GPU compute use: GPU 0 was busy 95% of the time" in text
    findings = jobmeter.report("--output-dir", "workload_results/jobmeter-results")["findings"]
    assert findings and all(words(finding["advice"]) in text for finding in findings)


@pytest.mark.plain_only
def test_gpus_of_two_vendors_keep_apart_and_the_job_has_its_programs_name(jobmeter, gpus, tmp_path):
    DrmTree(tmp_path / "tree", jobmeter).add_card(0, "amdgpu", AMD_CARD)
    jobmeter("workload-analyzer", "cd . && A=1 nice sleep 0.5")
    folder = jobmeter.folder / "workload_results"
    assert [path.name for path in (folder / "jobmeter-results").iterdir() if path.is_dir()] == ["sleep"]
    assert list(stats(folder)["gpu_stats"]) == ["gpu0", "gpu1"]
    assert len({(folder / f"gpu_memory_gpu{index}.png").read_bytes() for index in (0, 1)}) == 2


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "one word"),
        (["touch", "ran"], "one word"),
        (["touch ran", "--timeout", "soon"], "--timeout: 'soon'"),
        (["touch ran", "--interval", "0"], "--interval: '0'"),
        (["touch ran", "--intervall", "1"], "did you mean --interval"),
    ],
)
def test_wrong_usage_starts_nothing(jobmeter, arguments, cause):
    assert cause in jobmeter("workload-analyzer", *arguments, status=2).stderr
    assert not list(jobmeter.folder.iterdir())


def saved_stats(uses, interval=3, indent=4):
    stamps = [str(datetime(2026, 3, 1, 12) + timedelta(seconds=interval * i)) for i in range(len(uses))]
    gpu = {"index": 0, "uuid": "GPU-1", "memory_total": 1000, "memory_used": 500, "power_draw": 100.0}
    memory = {"total": 8e9, "available": 6e9}
    rows = list(enumerate(zip(stamps, uses, strict=True)))
    return json.dumps(
        {
            "gpu_stats": {"gpu0": [{"timestamp": stamp, **gpu, "utilization_gpu": use} for _, (stamp, use) in rows]},
            "system_stats": [
                {"timestamp": stamp, "memory": memory, "cpu_percent": use, "network": {"sent": 10**9 + 500 * i}}
                for i, (stamp, use) in rows
            ],
        },
        indent=indent,
    )


@pytest.mark.plain_only
@settings(max_examples=10)
@given(st.lists(st.integers(0, 100), min_size=2, max_size=30), st.integers(1, 600), st.sampled_from([None, 4]))
def test_report_gives_the_figures_of_a_file(jobmeter, uses, interval, indent):
    (jobmeter.folder / "stats.json").write_text(saved_stats(uses, interval, indent))
    summary, steps = jobmeter.report("stats.json"), len(uses) - 1
    gpu, machine = summary["gpus"][0], summary["nodes"][0]["machine"]
    assert gpu["mean_utilization_percent"] == pytest.approx((sum(uses) - (uses[0] + uses[-1]) / 2) / steps, abs=0.01)
    assert gpu["joules"] == pytest.approx(100 * interval * steps)
    assert min(uses[1:]) <= machine["cpu_percent"] <= max(uses[1:])
    assert (machine["network_sent_bytes"], machine["network_received_bytes"]) == (500 * steps, None)


@pytest.mark.sanitized_only
def test_report_takes_a_file_in_any_wrapping_and_gives_every_format(jobmeter):
    text = saved_stats([10, 20, 30, 40])
    (jobmeter.folder / "stats.json").write_text(text)
    (jobmeter.folder / "stats.json.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert jobmeter.values("gpu_utilization_percent", "stats.json") == [10, 20, 30, 40]
    assert jobmeter.report("stats.json.gz")["gpus"] == [
        jobmeter.report("stats.json")["gpus"][0] | {"host": "stats.json.gz"}
    ]
    assert jobmeter.report("-", input=text.replace("-01 12", "-01T12"))["run"]["wall_seconds"] == 9
    assert "1.86 GiB of memory at peak" in words(jobmeter("report", "stats.json").stdout)
    assert "Machine CPU use" in jobmeter("report", "stats.json", "--format", "html").stdout


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (saved_stats([1, 2])[:300], "is cut off in line"),
        (saved_stats([1, 2])[:-1], "is cut off in line"),
        (saved_stats([]), "holds no samples"),
        (saved_stats([1]) * 2, "something follows"),
        ('{"gpu_stats": [1]}', "an object is missing"),
        (saved_stats(["1"]), "numbers are in quotes"),
        ('{"system_stats": [{"timestamp": 5}]}', "no timestamp"),
        ('{"system_stats": [{"timestamp": "' + "9" * 200_000, "far too large"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_cause(jobmeter, text, cause):
    (jobmeter.folder / "stats.json").write_text(text)
    message = jobmeter("report", "stats.json", status=1).stderr
    assert "stats.json" in message and cause in message


@pytest.mark.plain_only
def test_a_long_file_needs_little_memory(jobmeter):
    (jobmeter.folder / "stats.json").write_text(saved_stats([50] * 15_000, indent=None))
    assert jobmeter.report("stats.json", prefix=["prlimit", "--data=12000000"])["run"]["samples"] == 15_000
