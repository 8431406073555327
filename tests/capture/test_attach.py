"""Recording a job that is already running, or the whole machine."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers.harness import BUILD, KNOWN_USE, MB, ROOT, cpu_seconds_in, label, on_some_try, process_state, wait_until


def start_job(jobmeter, *command, **env):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": jobmeter.folder, "text": True}
    return subprocess.Popen(list(map(str, command)), env=jobmeter.env | env, **options)


class Attachment:
    def __init__(self, jobmeter, *arguments):
        self.process = jobmeter.start("attach", "--summary", "json", *arguments)
        self.folder = jobmeter.folder / self.process.stdout.readline().strip()

    def summary(self, number=None):
        if number:
            self.process.send_signal(number)
        stderr = self.process.communicate(timeout=30)[1]
        assert self.process.returncode == 0, stderr
        return json.loads(stderr)


def step(job):
    """Lets a job that waits for a line go on to its next "echo done"."""
    job.stdin.write("\n")
    job.stdin.flush()
    while job.stdout.readline() != "done\n":
        pass


def test_only_what_happens_during_the_recording_counts(jobmeter):
    before = f"{KNOWN_USE} burn 0.3; {KNOWN_USE} spike 300 0"
    during = f"{KNOWN_USE} children 40 0.01; {KNOWN_USE} separate 50 2 0.5; head -c 5000000 /dev/zero >/dev/null"
    job = start_job(jobmeter, "sh", "-c", f"read a; {before}; echo done; read a; {during}; echo done; read a; exit 4")
    step(job)
    stat = Path(f"/proc/{job.pid}/stat")
    start = cpu_seconds_in(stat.read_text())
    attachment = Attachment(jobmeter, job.pid)
    step(job)
    summary = attachment.summary(signal.SIGINT)
    assert 0.38 < summary["job"]["cpu_seconds"] == pytest.approx(cpu_seconds_in(stat.read_text()) - start, abs=0.06)
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(100 * MB, rel=0.07)
    assert summary["job"]["total_written_bytes"] == pytest.approx(5 * MB, abs=100)
    assert label(summary, "/job/cpu_seconds") == "measured"
    run = summary["run"]
    assert (run["name"], run["mode"], run["state"], run["exit_code"]) == ("sh", "attach", "complete", None)
    assert summary["left_running"] == [] and (attachment.folder / "report.html").exists()
    assert "was recorded for" in jobmeter("report").stdout
    assert list(jobmeter.processes()) == [job.pid]
    job.communicate("\n")
    assert job.returncode == 4


def test_ends_with_the_job_and_keeps_what_it_saw(jobmeter):
    job = start_job(jobmeter, "sh", "-c", f"read a; exec {KNOWN_USE} burn 0.6")
    attachment = Attachment(jobmeter, "--interval", "0.2", job.pid)
    job.communicate("\n")
    summary = attachment.summary()
    assert 0.3 < summary["job"]["cpu_seconds"] < 0.63
    assert label(summary, "/job/cpu_seconds") == "partial"


def test_job_gets_no_signal(jobmeter):
    job = start_job(jobmeter, KNOWN_USE, "signals", 0)
    job.stdout.readline()
    assert on_some_try(
        lambda: 0.3 <= Attachment(jobmeter, "--duration", "300ms", job.pid).summary()["run"]["wall_seconds"] < 1
    )
    Attachment(jobmeter, job.pid).summary(signal.SIGTERM)
    assert process_state(job.pid) == "S"
    job.send_signal(signal.SIGRTMAX)
    assert job.communicate()[0] == ""


def test_detached_recording_goes_on_alone(jobmeter):
    job = start_job(jobmeter, "sleep", 60)
    starter = jobmeter.start("attach", "--detach", "--summary", "json", job.pid)
    assert starter.wait() == 0
    pid, folder = int(starter.stdout.readline()), starter.stdout.readline().strip()
    assert os.getsid(pid) == pid != starter.pid
    os.kill(pid, signal.SIGTERM)
    run = json.loads(starter.stderr.read())["run"]
    assert (run["state"], run["folder"]) == ("complete", folder)


def test_allocation_and_gpus_are_the_jobs(jobmeter, gpus):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    job = start_job(jobmeter, *pin, "sleep", 60, CUDA_VISIBLE_DEVICES="1")
    jobmeter.pid_of("sleep")
    gpus.set({"gpus": 2, "1.processes": f"{job.pid}:100"})
    summary = Attachment(jobmeter, "--duration", "0.4", job.pid).summary()
    assert summary["job"]["cpu_cores_allowed"] == 1
    assert [(gpu["index"], gpu["used_by_job"]) for gpu in summary["gpus"]] == [(1, True)]


@pytest.mark.plain_only
def test_regions_of_a_running_job_are_picked_up(jobmeter):
    job = start_job(jobmeter, BUILD / "tests" / "marked", "forever")
    time.sleep(0.5)
    attachment = Attachment(jobmeter, job.pid)
    wait_until(
        lambda: (
            attachment.folder.exists()
            and (s := jobmeter("report", "-f", "json", status=None).stdout)
            and json.loads(s)["regions"]
        )
    )
    summary = attachment.summary(signal.SIGINT)
    assert summary["regions"][0]["calls"] > 0 and label(summary, "/regions/0/calls") == "partial"


def test_machine(jobmeter, gpus):
    gpus.set(gpus=2, utilization=60, processes=f"{os.getpid()}:100")
    jobmeter.env["CUDA_VISIBLE_DEVICES"] = "0"
    summary = Attachment(jobmeter, "--machine", "--duration", "0.5").summary()
    assert (summary["run"]["name"], summary["run"]["mode"]) == ("machine", "machine")
    assert summary["job"]["cpu_seconds"] is None and summary["energy"]["job"]["joules"] is None
    assert summary["nodes"][0]["machine"]["peak_memory_bytes"] > 0 and summary["energy"]["metered"]["joules"] > 0
    assert [(gpu["mean_utilization_percent"], gpu["used_by_job"]) for gpu in summary["gpus"]] == [(60, None)] * 2
    assert "Machine   CPUs" in jobmeter("report").stdout
    assert "energy is unknown" not in " ".join(jobmeter("report", "jobmeter-results").stdout.split())


def test_wrong_usage(jobmeter):
    assert "either one PID or --machine" in jobmeter("attach", status=2).stderr
    assert "either one PID or --machine" in jobmeter("attach", "--machine", "1", status=2).stderr
    assert "not a process id" in jobmeter("attach", "12x", status=2).stderr
    assert "'soon'" in jobmeter("attach", "--machine", "--duration", "soon", status=2).stderr
    assert "there is no process" in jobmeter("attach", 2**22 + 5, status=1).stderr
    assert list(jobmeter.folder.iterdir()) == []


@pytest.mark.plain_only
def test_example(jobmeter):
    assert "sha256sum was recorded for 1" in jobmeter.run_example(ROOT / "examples" / "attach.sh").stderr


def test_processes_that_die_together_do_not_freeze_the_total(jobmeter):
    family = f"setsid sh -c '({KNOWN_USE} burn 0.6; exec sleep 60) & echo $$ > group; wait' & sleep 60 & read a"
    job = start_job(
        jobmeter, "sh", "-c", f"{family}; kill -9 -$(cat group); sleep 0.3; {KNOWN_USE} burn 0.5; echo done; read a"
    )
    wait_until(lambda: list(jobmeter.processes().values()).count("sleep") == 2)
    attachment = Attachment(jobmeter, job.pid)
    step(job)
    assert attachment.summary(signal.SIGINT)["job"]["cpu_seconds"] == pytest.approx(0.5, abs=0.08)
