"""Peaks of memory that fall between two samples are right, or else labelled."""

import re
import sys

import pytest

from helpers.harness import KNOWN_USE, MB, MIB, label, on_some_try, reason
from helpers.ranks import start_rank, start_ranks, the_summary
from helpers.trees import Tree

PEAK = "/job/peak_memory_bytes"
# Waits for the next sample. The interval of these tests leaves room for a burst after it.
AFTER_SAMPLE = "sleep 1.6"
INTERVAL = ["--interval", "1.5"]
pytestmark = pytest.mark.plain_only


@pytest.fixture
def no_cgroup(jobmeter):
    jobmeter.env["JOBMETER_SYSFS"] = str(jobmeter.home)


def check_right_or_labelled(summary, truth):
    peak = summary["job"]["peak_memory_bytes"]
    if label(summary, PEAK) != "partial":
        # The manual promises a label only for a peak that may be over 32 MiB higher.
        assert peak == pytest.approx(truth, rel=0.12) or 0 < truth - peak < 32 * MIB
        return
    number, unit = re.search(r"up to ([\d.]+) ([MG])iB", reason(summary, PEAK)).groups()
    assert peak < 1.05 * truth and float(number) * MIB * (1024 if unit == "G" else 1) > 0.95 * truth


@pytest.mark.parametrize("job", ["burst 80 4 0", "burst 80 4 1.5", "burst-and-stay 80 4 1.5", "burst 8 40 0"])
def test_processes_that_peak_together_between_samples(jobmeter, no_cgroup, job):
    summary = jobmeter.record(*INTERVAL, "sh", "-c", f"{AFTER_SAMPLE}; {KNOWN_USE} {job}").summary
    check_right_or_labelled(summary, 320 * MB)


@pytest.mark.parametrize("linger", [0, 1.5])
def test_ranks_that_peak_together_between_samples(jobmeter, no_cgroup, linger):
    script = f"{AFTER_SAMPLE}; exec {KNOWN_USE} spike 150 {linger}"
    summary = the_summary(start_ranks(jobmeter, 2, *INTERVAL, "sh", "-c", script))
    # Nothing makes the two overlap, so only the label is certain.
    assert label(summary, PEAK) == "partial" or summary["job"]["peak_memory_bytes"] > 270 * MB
    assert label(summary, "/ranks/0/peak_memory_bytes") == "measured"


def test_cgroup_gives_the_peak_although_it_also_holds_cache(jobmeter, cgroup):
    script = f"head -c 100000000 /dev/zero >cached; {AFTER_SAMPLE}; {KNOWN_USE} burst 80 4 0"
    summary = jobmeter.record(*INTERVAL, "sh", "-c", script, prefix=cgroup("memory", 2000 * MB)).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(320 * MB, rel=0.12)
    assert label(summary, PEAK) != "partial"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("has_cgroup", [False, True])
def test_only_one_process_is_called_the_largest(jobmeter, cgroup, ranks, has_cgroup):
    command = ["--interval", "60", "sh", "-c", f"sleep 0.3; {KNOWN_USE} burst 60 4 0"]
    prefix = cgroup("memory", 2000 * MB) if has_cgroup else ()
    if not has_cgroup:
        jobmeter.env["JOBMETER_SYSFS"] = str(jobmeter.home)
    if ranks == 1:
        summary = jobmeter.record(*command, prefix=prefix).summary
    else:
        summary = the_summary([start_rank(jobmeter, rank, ranks, *command, prefix=prefix) for rank in range(ranks)])
    is_of_one = summary["job"]["peak_memory_bytes"] < 100 * MB
    assert is_of_one != has_cgroup and label(summary, PEAK) != "measured"
    assert is_of_one or "largest" not in reason(summary, PEAK)


def test_cgroup_shows_that_processes_ran_in_turn(jobmeter, cgroup):
    script = f"{AFTER_SAMPLE}; for i in 1 2 3; do {KNOWN_USE} spike 100 0; done"
    summary = jobmeter.record(*INTERVAL, "sh", "-c", script, prefix=cgroup("memory", 2000 * MB)).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(100 * MB, rel=0.05)
    assert label(summary, PEAK) == "measured"


def test_cgroup_that_the_work_has_left_is_not_believed(jobmeter, cgroup):
    script = f'{AFTER_SAMPLE}; "$@" {KNOWN_USE} burst 80 4 0; true'
    own, other = cgroup("memory", 2000 * MB), cgroup("memory", 2000 * MB)
    check_right_or_labelled(jobmeter.record(*INTERVAL, "sh", "-c", script, "sh", *other, prefix=own).summary, 320 * MB)


def test_files_of_cgroup_v2(jobmeter):
    def group(peak, faults):
        files = {"memory.current": 50 * MB, "memory.peak": peak, "memory.stat": f"anon 0\npgfault {faults}"}
        return {f"sys/fs/cgroup/job/{name}": text for name, text in files.items()}

    tree = Tree(jobmeter)
    tree.write(group(50 * MB, 0) | {"proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"})
    tree.write({"proc/self/cgroup": "0::/job/task"})
    # The tree's mark is up to the test, so it says that only three of the four were full at once.
    script = f"sleep 1.6; {KNOWN_USE} burst 80 4 0; {tree.job(group(290 * MB, 10**6))[2]}"
    summary = jobmeter.record("--interval", "60", "sh", "-c", script).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(240 * MB, rel=0.02)


def test_spike_of_one_process_adds_to_what_the_others_hold(jobmeter, no_cgroup):
    (jobmeter.folder / "spiky").symlink_to(KNOWN_USE)
    script = f"{KNOWN_USE} separate 100 1 3.3 & {AFTER_SAMPLE}; ./spiky spike 100 1.6; wait"
    summary = jobmeter.record(*INTERVAL, "sh", "-c", script).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(200 * MB, rel=0.06)
    (spiky,) = (row for row in summary["programs"] if row["name"] == "spiky")
    assert spiky["peak_memory_bytes"] == pytest.approx(100 * MB, rel=0.05)


BRIEF_READER = """
import mmap, os, time
data = mmap.mmap(-1, 200_000_000)
data[::4096] = b"x" * len(range(0, len(data), 4096))
if os.fork() == 0:
    time.sleep(0.5)
    data[::4096]
    data.close()
    time.sleep(1.2)
    os._exit(0)
os.wait()
"""


def test_shared_pages_that_a_worker_maps_briefly_count_once(jobmeter, no_cgroup):
    summary = jobmeter.record(*INTERVAL, sys.executable, "-c", BRIEF_READER).summary
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(210 * MB, rel=0.07)


CHURN = "import time\nend = time.time() + 0.7\nwhile time.time() < end: block = b'x' * 40_000_000"


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-c", CHURN],
        ["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", CHURN],
        ["sh", "-c", f"{KNOWN_USE} separate 150 1 0.3; {KNOWN_USE} separate 150 1 0.3"],
        ["sh", "-c", "for i in $(seq 400); do /bin/true; done; sleep 0.2"],
    ],
    ids=["churn", "churn in a script", "one after another", "many small programs"],
)
def test_ordinary_job_is_not_labelled(jobmeter, no_cgroup, command):
    # Where a sample is late, much may have happened since the last one, and the label rightly says so.
    assert on_some_try(lambda: label(jobmeter.record(*command).summary, PEAK) == "measured")


BLOCKS = """
    import mmap

    def take(size):
        with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as block:
            if huge:
                block.madvise(mmap.MADV_HUGEPAGE)
            for at in range(0, size, mmap.PAGESIZE):
                block[at] = 1

    def mark():
        return next(int(line.split()[1]) * 1024 for line in open("/proc/self/status") if line.startswith("VmHWM"))

    take(200_000_000)
    summaries, before = [], mark()
    for sizes in [150_000_000], [150_000_000], [15_000_000] * 10, []:
        with jobmeter.measure(quiet=True, interval=60) as run:
            for size in sizes:
                take(size)
        summaries.append(run.summary)
    assert mark() == before
    tell(summaries)
"""


@pytest.mark.parametrize("huge", [False, True])
def test_brief_peak_below_an_earlier_one_in_measure(python, no_cgroup, huge):
    *summaries, idle = python.run(f"\n    huge = {huge}{BLOCKS}")
    assert label(idle, PEAK) == "measured"
    base = idle["job"]["peak_memory_bytes"]
    for summary in summaries[:2]:
        check_right_or_labelled(summary, base + 150 * MB)
    assert summaries[2]["job"]["peak_memory_bytes"] < base + 20 * MB


def test_brief_child_in_measure(python, no_cgroup):
    summary = python.run(f"""
        import subprocess
        with jobmeter.measure(quiet=True, interval=60) as run:
            subprocess.run(["{KNOWN_USE}", "spike", "150", "0"])
        tell(run.summary)
    """)
    check_right_or_labelled(summary, summary["job"]["peak_memory_bytes"] + 150 * MB)
