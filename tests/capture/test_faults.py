"""When something goes wrong on our side, the job runs on and the summary says so."""

import json
import os
import signal
import time

import pytest

from helpers.harness import KNOWN_USE, label, reason


def finish(process):
    """Ends a job that waits for stdin. Returns its summary, if one was printed, and how long the exit took."""
    start = time.monotonic()
    _, stderr = process.communicate("\n", timeout=30)
    assert process.returncode == 3, stderr
    return json.loads(stderr.splitlines()[-1]), time.monotonic() - start


def start_waiting_job(jobmeter, before="true"):
    process = jobmeter.start("run", "--summary", "json", "sh", "-c", f"{before}; read line; exit 3", stdin=-1)
    jobmeter.wait_for_samples(4)
    return process


@pytest.mark.parametrize(("number", "word"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "hung")])
def test_lost_recorder(jobmeter, gpus, number, word):
    process = start_waiting_job(jobmeter, f"{KNOWN_USE} burn 0.2; sleep 60 >/dev/null 2>&1 & true")
    jobmeter.pid_of("sleep")
    os.kill(jobmeter.pid_of("jobmeter-rec"), number)
    assert jobmeter.report()["run"]["state"] == "running"
    summary, seconds = finish(process)
    assert seconds < 3
    assert (summary["run"]["state"], summary["run"]["exit_code"]) == ("complete", 3)
    assert summary["job"]["cpu_seconds"] == pytest.approx(0.2, abs=0.03)
    assert label(summary, "/job/cpu_seconds") == "measured"
    for pointer in "/run/samples", "/job/peak_memory_bytes", "/gpus/0/mean_utilization_percent", "/gpus/0/joules":
        assert f"recorder {word}" in reason(summary, pointer)
    assert f"recorder {word}" in summary["warnings"][0]
    assert [process["name"] for process in summary["left_running"]] == ["sleep"]
    assert list(jobmeter.processes().values()) == ["sleep"]
    assert jobmeter.report() == summary


def on_small_disk(unshare, jobmeter, before="true"):
    (jobmeter.folder / "disk").mkdir()
    script = f'mount -t tmpfs -o size=64k none disk && {{ {before}; "$@"; status=$?; cp -r disk copy; exit $status; }}'
    return [*unshare("--mount"), "sh", "-c", script, "sh"]


FILL = "cat /dev/zero > disk/filler 2>/dev/null"


def test_disk_that_is_full_from_the_start(jobmeter, unshare):
    prefix = on_small_disk(unshare, jobmeter, FILL)
    summary = jobmeter.record("--output-dir", "disk", "sh", "-c", "sleep 0.7; exit 3", prefix=prefix, status=3).summary
    assert "No space left" in reason(summary, "/run/samples")
    assert summary["run"]["samples"] > 4
    assert label(summary, "/job/peak_memory_bytes") == "measured"
    assert "writing the recording failed" in summary["warnings"][0].lower()
    assert "not saved" in summary["warnings"][-1]


def test_disk_that_is_full_for_a_while_loses_nothing(jobmeter, unshare):
    job = ["sh", "-c", f"{FILL}; sleep 2.5; rm disk/filler"]
    summary = jobmeter.record(
        "--output-dir", "disk", "-i", "0.01", *job, prefix=on_small_disk(unshare, jobmeter)
    ).summary
    assert "No space left" in summary["warnings"][0]
    again = jobmeter.report("--output-dir", "copy")
    assert (again["run"]["samples"], again["job"]) == (summary["run"]["samples"], summary["job"])


def test_file_size_limit_is_survived(jobmeter):
    limit = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"]
    summary = jobmeter.record("sh", "-c", "sleep 0.2; exit 3", prefix=limit, status=3).summary
    assert "File too large" in summary["warnings"][0]


def test_job_that_deletes_the_results_still_gets_its_summary(jobmeter):
    (jobmeter.folder / "file").touch()
    summary = jobmeter.record("sh", "-c", "sleep 0.3; rm -r jobmeter-results").summary
    assert summary["run"]["wall_seconds"] >= 0.3
    assert "restored" in summary["warnings"][0]
    assert jobmeter.report()["job"] == summary["job"]


def test_unwritable_output_dir_is_refused_before_the_job_starts(jobmeter):
    (jobmeter.folder / "file").touch()
    for folder, cause in ("file/results", "Not a directory"), ("/proc/results", "No such file"):
        result = jobmeter("run", "--output-dir", folder, "touch", "started", status=125)
        assert cause in result.stderr and folder.split("/results")[0] in result.stderr
    assert not (jobmeter.folder / "started").exists()


def test_unwritable_default_folder_falls_back(jobmeter):
    (jobmeter.folder / "jobmeter-results").touch()
    result = jobmeter.record("true")
    assert "warning" in result.stderr and jobmeter.env["TMPDIR"] in result.stderr
    assert jobmeter.report()["run"]["folder"].startswith(jobmeter.env["TMPDIR"])
    assert jobmeter.report("true") == jobmeter.report()
    jobmeter("report", cwd=jobmeter.home, status=1)


def test_fallback_does_not_follow_a_planted_link(jobmeter):
    (jobmeter.folder / "jobmeter-results").touch()
    os.symlink(jobmeter.home, f"{jobmeter.env['TMPDIR']}/jobmeter-results-{os.geteuid()}")
    assert "not a folder of your own" in jobmeter("run", "true", status=125).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs without root")
@pytest.mark.plain_only
def test_without_root(jobmeter):
    script = "head -c 3000000 /dev/zero >/dev/null; sleep 0.3"
    jobmeter.folder.chmod(0o777)
    # By descriptor, since the checkout may be closed to other users.
    with open(jobmeter.program) as program:
        jobmeter.program = f"/proc/self/fd/{program.fileno()}"
        nobody = {"user": 65534, "group": 65534, "extra_groups": [], "pass_fds": [program.fileno()]}
        summary = jobmeter.record("sh", "-c", script, **nobody).summary
    assert summary["job"]["total_written_bytes"] == 3000000
    assert summary["job"]["peak_processes"] >= 1
    assert summary["warnings"] == []
