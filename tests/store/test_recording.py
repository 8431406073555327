"""Nothing that was recorded is lost, and nothing that was not is shown."""

import ctypes
import os
import re
import shutil
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import KNOWN_USE, ROOT, label, signal_each
from helpers.slurm_runs import UNTIL_ASKED, stand_in
from helpers.synthetic import records_in


@pytest.mark.parametrize("interval", [[], ["--interval", "0.01"], ["--interval", "0.9"]], ids=str)
def test_sigkill_to_everything_loses_at_most_the_last_second(jobmeter, interval):
    jobmeter.start("run", *interval, KNOWN_USE, "lifetime", 60)
    jobmeter.pid_of("known_use")
    start = time.monotonic()
    time.sleep(2.2)
    elapsed = time.monotonic() - start
    jobmeter.kill_everything()
    summary = jobmeter.report()
    assert (summary["run"]["state"], summary["run"]["exit_code"]) == ("interrupted", None)
    assert summary["run"]["wall_seconds"] > elapsed - 1
    assert label(summary, "/job/cpu_seconds") == label(summary, "/run/wall_seconds") == "partial"
    assert "was interrupted" in jobmeter("report").stdout
    assert "interrupted" in jobmeter("list").stdout


def test_a_recorder_that_is_killed_but_not_yet_dead_is_not_running(jobmeter):
    """A tracer holds it at its exit, as a busy machine does for a moment."""
    seize, detach, stop_at_exit = 0x4206, 17, 0x40
    ptrace = ctypes.CDLL(None).ptrace
    jobmeter.start("run", "sleep", 60)
    jobmeter.wait_for_samples(2)
    recorder = jobmeter.pid_of("jobmeter-rec")
    others = jobmeter.processes().keys() - {recorder}
    signal_each(others, signal.SIGSTOP)
    if ptrace(seize, recorder, None, ctypes.c_void_p(stop_at_exit)) != 0:
        pytest.skip("processes cannot be traced here")
    signal_each([recorder, *others], signal.SIGKILL)
    os.waitpid(recorder, 0)
    try:
        assert jobmeter.report()["run"]["state"] == "interrupted"
    finally:
        ptrace(detach, recorder, None, None)


def test_report_on_a_run_in_progress(jobmeter):
    jobmeter.start("run", KNOWN_USE, "burn", 60)
    jobmeter.wait_for_samples(5)
    summary = jobmeter.report()
    assert (summary["run"]["state"], summary["warnings"]) == ("running", [])
    assert summary["job"]["cpu_seconds"] > 0
    assert "still running" in jobmeter("report").stdout


@pytest.mark.parametrize("naming", [[], ["--run-id", "same"]], ids=str)
def test_twenty_runs_at_once_all_survive(jobmeter, naming):
    processes = [jobmeter.start("run", "--quiet", *naming, "sh", "-c", f"exit {status}") for status in range(20)]
    assert [process.wait() for process in processes] == list(range(20))
    folders = list(jobmeter.folder.glob("jobmeter-results/sh/*"))
    assert sorted(jobmeter.report(folder)["run"]["exit_code"] for folder in folders) == list(range(20))


def test_damage_never_gives_a_wrong_value(jobmeter):
    jobmeter("run", "sleep", "2.7")
    intact = jobmeter.recording().read_bytes()
    header, *rows = jobmeter("report", "--format", "csv").stdout.splitlines()
    # Without the record of the start, times count from the first sample.
    truth = {tuple(row.split(",")[3:]) for row in rows}
    position = st.integers(0, len(intact) - 1)

    @given(position, st.integers(1, 300), st.sampled_from(["cut", "flip", "zero", "drop"]))
    def check(at, size, kind):
        damaged = {
            "cut": intact[:at],
            "flip": intact[:at] + bytes([intact[at] ^ (size % 255 + 1)]) + intact[at + 1 :],
            "zero": intact[:at] + bytes(size) + intact[at + size :],
            "drop": intact[:at] + intact[at + size :],
        }[kind]
        (jobmeter.folder / "damaged.jmr").write_bytes(damaged)
        result = jobmeter("report", "--format", "csv", "damaged.jmr", status=None)
        assert result.returncode == 0 or (result.returncode == 1 and kind == "cut" and "cannot read" in result.stderr)
        found = result.stdout.splitlines()[1:]
        assert {tuple(row.split(",")[3:]) for row in found} <= truth
        if result.returncode == 0 and len(found) < len(rows):
            assert "warning" in result.stderr or jobmeter.report("damaged.jmr")["run"]["state"] == "interrupted"

    assert header == "host,seconds,time,metric,entity,value,unit"
    check()


def test_damaged_first_block_costs_nothing(jobmeter):
    summary = jobmeter.record("sleep", "2.7").summary
    data = bytearray(jobmeter.recording().read_bytes())
    data[100] ^= 1
    jobmeter.recording().write_bytes(data)
    again = jobmeter.report()
    assert (again["run"]["samples"], again["run"]["command"]) == (summary["run"]["samples"], ["sleep", "2.7"])
    assert "damaged" in again["warnings"][0]


def test_files_that_are_no_recording(jobmeter):
    (jobmeter.folder / "empty.jmr").touch()
    shutil.copy(KNOWN_USE, jobmeter.folder / "program.jmr")
    assert "empty" in jobmeter("report", "empty.jmr", status=1).stderr
    assert "no jobmeter recording" in jobmeter("report", "program.jmr", status=1).stderr
    assert "No such file" in jobmeter("report", "missing", status=1).stderr


def test_format_1_stays_readable(jobmeter):
    summary = jobmeter.report(ROOT / "tests" / "recordings" / "format-1.jmr")
    assert (summary["run"]["state"], summary["run"]["exit_code"], summary["warnings"]) == ("complete", 3, [])
    assert (summary["run"]["samples"], summary["run"]["wall_seconds"]) == (31, 2.903805)
    assert (summary["job"]["cpu_seconds"], summary["job"]["peak_memory_bytes"]) == (0.265952, 2117632)
    assert summary["gpus"][0]["joules"] == 871.418


@pytest.mark.parametrize("name", ["format-1-ranks", "format-1-summary.json"])
def test_a_run_of_several_hosts_in_format_1_stays_readable(jobmeter, name):
    path = ROOT / "tests" / "recordings" / name
    summary = jobmeter.report(path)
    assert (summary["run"]["state"], summary["missing_ranks"], summary["warnings"]) == ("complete", [], [])
    assert [(rank["host"], rank["cpu_seconds"]) for rank in summary["ranks"]] == [
        ("n1", 0.465858),
        ("n1", 0.470701),
        ("n2", 0.467046),
    ]
    assert {region["name"]: region["calls"] for region in summary["regions"]} == {"compute": 12, "exchange": 15}
    for kind in "text", "markdown", "html":
        assert "3 ranks on 2 nodes" in jobmeter("report", path, "--format", kind).stdout


def test_no_cut_passes_for_a_complete_run(jobmeter):
    jobmeter("run", "sleep", "0.8")
    intact = jobmeter.recording().read_bytes()
    for marker in list(re.finditer(b"\xf7JMR", intact))[1:]:
        (jobmeter.folder / "cut.jmr").write_bytes(intact[: marker.start()])
        assert jobmeter.report("cut.jmr")["run"]["state"] == "interrupted"


def test_documented_fields_are_written_when_null_or_false(jobmeter):
    stand_in(jobmeter, "printf 'JobId=7\\n   UserId=a\\n   JobState=RUNNING Reason=None\\n'; touch asked")
    jobmeter.record(*UNTIL_ASKED)
    records = {record["record"]: record for record in records_in(jobmeter.recording())}
    expected = {
        "run": {"round": None, "launch": None, "elsewhere": None, "gpus_were_named": False},
        "end": {"signal": None, "timed_out": False, "asked_to_end": False, "vanished": False},
        "remainder": {"io_denied": False, "ignores_children": False},
        "slurm": {"signal": None, "problem": None, "preempted": False, "time_limit_seconds": None, "gpus": None},
    }
    for kind, fields in expected.items():
        assert {name: records[kind][name] for name in fields} == fields
