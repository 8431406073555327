"""Processes that are easy to misread: many names, work that runs elsewhere, a lost main thread, discarded children."""

import shlex
import sys

import pytest

from helpers.harness import KNOWN_USE, MB, label, reason
from helpers.trees import Tree

# Sleepers with names of their own, and then one program that works.
MANY_NAMES = """
import os, subprocess, sys, time
sleepers = []
for number in range(int(sys.argv[1])):
    os.symlink("/bin/sleep", f"light{number}")
    sleepers.append(subprocess.Popen([f"./light{number}", "60"]))
time.sleep(0.2)
os.symlink(sys.argv[2], "heavy")
subprocess.run(["./heavy", "burn", "0.5"])
for sleeper in sleepers:
    sleeper.kill()
    sleeper.wait()
"""


@pytest.mark.parametrize("names", [70, 400])
def test_heaviest_program_is_named_however_many_came_first(jobmeter, names):
    summary = jobmeter.record("-i", "0.05", sys.executable, "-c", MANY_NAMES, names, KNOWN_USE).summary
    rows = {row["name"]: row for row in summary["programs"]}
    assert rows["heavy"]["cpu_seconds"] == pytest.approx(0.5, abs=0.12) and rows["heavy"]["processes"] == 1
    # The last value of each series: no time is counted twice, and the recording stays small.
    seconds = {row["entity"]: row["value"] for row in jobmeter.samples() if row["metric"] == "program_cpu_seconds"}
    assert sum(map(float, seconds.values())) <= summary["job"]["cpu_seconds"] + 0.001 * len(seconds)
    assert len(seconds) < 150


def test_busiest_of_many_processes_left_running_is_named(jobmeter):
    (jobmeter.folder / "heavy").symlink_to(KNOWN_USE)
    script = "exec >/dev/null 2>&1; for i in $(seq 40); do sleep 60 & done; ./heavy burn 60 & sleep 0.4"
    summary = jobmeter.record("sh", "-c", script).summary
    assert (summary["job"]["left_running_count"], summary["left_running"][0]["name"]) == (41, "heavy")


def test_interfaces_that_have_gone_make_way(jobmeter):
    def table(names, count):
        return {"proc/net/dev": "\n".join(f"{name}: {count} 0 0 0 0 0 0 0 {count} 0" for name in names)}

    tree = Tree(jobmeter)
    tree.write({"sys/class/net/eth0/device/x": "", "sys/class/net/eth1/device/x": ""})
    tree.write(table(["eth0", *(f"veth{number}" for number in range(4095))], 0))
    job = tree.job(table(["eth0", "eth1"], 0), 1, table(["eth1"], 5000))
    summary = jobmeter.record("-i", "0.05", *job).summary
    assert summary["nodes"][0]["machine"]["network_received_bytes"] == 5000


@pytest.mark.parametrize(
    ("command", "is_elsewhere"),
    [
        ("ssh -p 22 node7 make", True),
        ("docker run --rm image train", True),
        ("docker compose -f a.yml up", True),
        ("kubectl -n team exec pod -- make", True),
        ("kubectl wait --for=condition=complete job/train", True),
        ("pdsh -w node[1-4] make", True),
        ("docker images", False),
        ("kubectl get pods", False),
        ("ssh -o SendEnv=GIT_PROTOCOL git@host \"git-upload-pack 'a.git'\"", False),
        ("ssh host rsync --server -e.LsfxC . there", False),
        ("ssh -x -oForwardAgent=no -s -- host sftp", False),
        ("ssh -N -L 6006:localhost:6006 host", False),
    ],
)
def test_launcher_in_a_script(jobmeter, command, is_elsewhere):
    program = shlex.split(command)[0]
    # The stand-in only waits for a sample, and reaches no host.
    (jobmeter.folder / program).write_text("#!/bin/sh\nsleep 0.3\n")
    (jobmeter.folder / program).chmod(0o755)
    (jobmeter.folder / "job.sh").write_text(f"./{command}; true")
    summary = jobmeter.record("-i", "0.02", "sh", "job.sh").summary
    assert label(summary, "/job/cpu_seconds") == ("partial" if is_elsewhere else "measured")
    assert any(f"{program} starts the work" in warning for warning in summary["warnings"]) == is_elsewhere


@pytest.mark.plain_only
@pytest.mark.parametrize("processes", [1, 2])
def test_memory_of_a_process_whose_main_thread_has_left(jobmeter, processes):
    script = f"{KNOWN_USE} without-main-thread 100 1 & " * processes + "wait"
    summary = jobmeter.record("sh", "-c", script).summary
    assert max(jobmeter.values("job_memory_bytes")) == pytest.approx(processes * 100 * MB, rel=0.07)
    assert label(summary, "/job/total_read_bytes") == label(summary, "/job/peak_memory_bytes") == "measured"


@pytest.mark.parametrize(
    ("children", "seconds", "linger", "least"), [(2, 0.3, 0.3, 0.4), (100, 0.005, 0, 0), (1, 0.3, 0, 0.2)]
)
def test_children_under_sa_nocldwait_make_the_total_partial(jobmeter, children, seconds, linger, least):
    summary = jobmeter.record("-i", "0.02", KNOWN_USE, "unwaited-children", children, seconds, linger).summary
    assert least < summary["job"]["cpu_seconds"] < children * seconds + 0.1
    assert "SA_NOCLDWAIT" in reason(summary, "/job/cpu_seconds")


def test_children_that_are_reaped_or_orphaned_are_not_taken_for_discarded(jobmeter):
    burn = f"{KNOWN_USE} burn 0.01"
    script = f"for i in $(seq 25); do ({burn} &); sh -c '{burn} & {burn}' & {burn} | cat; done; wait; sleep 0.1"
    summary = jobmeter.record("-i", "0.01", "sh", "-c", script).summary
    assert label(summary, "/job/cpu_seconds") == "measured" and summary["warnings"] == []
