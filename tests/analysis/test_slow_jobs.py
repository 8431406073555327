"""The first finding of a real job names its planted fault."""

import shlex
import sys

import pytest

from helpers.harness import ROOT

JOBS = ROOT / "tests/workloads/slow_jobs/python_jobs.py"
pytestmark = [pytest.mark.costly, pytest.mark.plain_only]

# Each has its finding, the function that comes first, and the kind of wait.
EXPECTED = {
    "serial": ("hot_function", "count", None),
    "parallel": ("hot_function", "count", None),
    "polls_busy_child": ("hot_function", "count", None),
    "matches": ("hot_function", "matches", None),
    "compresses": ("hot_function", "compresses", "child"),
    "threads": ("gil_contended", "count", "gil"),
    "thread_lock": ("lock_contended", "digest_under_lock", "lock"),
    "file_lock": ("lock_contended", "append_under_lock", "lock"),
    "reads_pipes_in_turn": ("lock_contended", "renders", "pipe"),
    "straggler": ("straggler_worker", "count", "child"),
    "polls": ("polling", "polls", "sleep"),
    "sleeps": ("long_wait", "sleeps", "sleep"),
    "spawns": ("short_processes", "spawns", "child"),
    "spawns_python": ("short_processes", "spawns_python", "child"),
    "commits": ("io_bound", "commits", "storage"),
    "syncs": ("io_bound", "syncs", "storage"),
    "writes_small_files": ("io_bound", "writes_small_files", "storage"),
    "reads_small_files": ("io_bound", "reads_small_files", "storage"),
    "requests": ("network_bound", "requests", "network"),
}
HEALTHY = {"serial", "parallel", "polls_busy_child", "sleeps"}


def own_findings(summary):
    """Other tests keep the machine busy."""
    return [finding for finding in summary["findings"] if finding["id"] != "cpu_contended"]


def gist(finding):
    return finding["id"], finding["code"][0]["function"], (finding["wait"] or {}).get("kind")


@pytest.mark.parametrize("name", EXPECTED)
def test_python_job(jobmeter, name):
    findings = own_findings(jobmeter.record("--", sys.executable, JOBS, name).summary)
    assert gist(findings[0]) == EXPECTED[name]
    assert name not in HEALTHY or {finding["severity"] for finding in findings} == {"info"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("timeout 3 cat /dev/urandom | gzip | wc -c", ("hot_function", "[gzip]", None)),
        ("for i in 1 2 3 4 5 6; do sleep 0.5; done", ("polling", "[sleep]", "sleep")),
        (
            f"timeout 3 sh -c {shlex.quote('while :; do basename /a/b; done')} || :",
            ("short_processes", "[basename]", "child"),
        ),
    ],
)
def test_shell_script(jobmeter, script, expected):
    assert gist(own_findings(jobmeter.record("--", "sh", "-c", script).summary)[0]) == expected
