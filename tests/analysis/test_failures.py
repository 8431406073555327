"""The verdict on a job that failed, and its last stack."""

import signal
import sys

import pytest

from helpers import synthetic
from helpers.profiles import doing, own
from helpers.signals import cpu, diagnose, memory
from helpers.synthetic import GIB, START, TOUCHES_MEMORY, Activity, Profile, Thread

DECODES = doing(own("load", 4), own("decode<b>", 6))
OTHER = doing(own("other", 30))


def ended(jobmeter, threads=None, signals=None, **end):
    profile = Profile().add_slice(0, 99, threads or {Thread(): {OTHER: 99}})
    profile.add_slice(99, 100, threads or {Thread(): {DECODES: 1}})
    records = [{"record": "end", "id": "0", "monotonic": START + 100} | end]
    records += [{"record": "start", "id": "0", "monotonic": START, "pid": 100}]
    return diagnose(jobmeter, signals or cpu(1), profile=profile, records=records, slurm=False)


@pytest.mark.parametrize(
    ("end", "cause", "verdict"),
    [
        ({"exit_code": 139, "signal": 11}, "signal", "The job crashed with SIGSEGV."),
        ({"exit_code": 137, "signal": 9}, "signal", "The job was killed by SIGKILL."),
        ({"exit_code": 134}, "signal", "The job failed with status 134, which a shell gives for SIGABRT."),
        ({"exit_code": 124, "timed_out": True}, "time_limit", "The job reached its time limit."),
    ],
)
def test_the_verdict_is_the_failure_with_the_last_stack(jobmeter, end, cause, verdict):
    summary = ended(jobmeter, **end)
    assert (summary["failure"]["cause"], summary["verdict"]) == (cause, verdict)
    last = summary["failure"]["last_seen"]
    assert [(code["function"], code["line"]) for code in last["code"]] == [
        ("decode<b>", 6),
        ("load", 4),
        ("<module>", 90),
    ]
    assert (last["pid"], last["seconds_before_end"]) == (100, 0.1)


def test_every_report_has_the_stack_and_tuning_comes_after_the_figures(jobmeter):
    assert ended(jobmeter, exit_code=139, signal=11)["findings"]
    text = jobmeter("report", "node.jmr").stdout
    assert text.index("  Verdict") < text.index("  Stack") < text.index("  CPU") < text.index("  Note")
    for form in "text", "markdown", "html":
        words = " ".join(jobmeter("report", "--format", form, "-o", "-", "node.jmr").stdout.split())
        assert "was last seen within 100 ms of the end" in words and (form == "text" or "decode<b>" not in words)


def test_a_plain_status_has_no_stack_and_keeps_the_findings(jobmeter):
    summary = ended(jobmeter, exit_code=1)
    assert (summary["verdict"], summary["failure"]["last_seen"]) == ("The job failed with status 1.", None)
    assert summary["findings"] == ended(jobmeter, exit_code=0)["findings"] != []


@pytest.mark.parametrize(
    "end", [{"exit_code": 130, "signal": 2}, {"exit_code": 1, "asked_to_end": True}, {"exit_code": 141}]
)
def test_a_job_that_the_user_ended_keeps_its_diagnosis(jobmeter, end):
    summary = ended(jobmeter, **end)
    assert (summary["failure"], summary["verdict"]) == (None, ended(jobmeter, exit_code=0)["verdict"])


@pytest.mark.parametrize(("end", "pid"), [({"exit_code": 139, "signal": 11}, 100), ({"exit_code": 139}, 101)])
def test_the_stack_is_that_of_the_process_that_died_or_else_of_the_one_at_work(jobmeter, end, pid):
    threads = {Thread(): {OTHER._replace(wait="child"): 1}, Thread(101): {DECODES: 1}}
    assert ended(jobmeter, threads, **end)["failure"]["last_seen"]["pid"] == pid


def test_a_last_sample_without_a_stack_gives_way_to_an_earlier_one(jobmeter):
    last = ended(jobmeter, {Thread(): {DECODES: 0.9, Activity(): 0.1}}, exit_code=139, signal=11)["failure"][
        "last_seen"
    ]
    assert (last["code"][0]["line"], last["seconds_before_end"]) == (6, 1)


def test_after_an_oom_kill_the_stack_is_that_of_the_process_that_grew(jobmeter):
    threads = {Thread(): {OTHER: 100}, Thread(101): {DECODES._replace(flags=TOUCHES_MEMORY): 0, DECODES: 100}}
    signals = cpu(2) | memory(8 * GIB) | {"cgroup_oom_kills": [(99, 0), (100, 1)]}
    path = jobmeter.folder / "node.jmr"
    synthetic.write(path, signals, limit=8 * GIB, exit_code=137, profile=Profile().add_slice(0, 100, threads))
    summary = jobmeter.report(path)
    assert (summary["verdict"], summary["findings"][0]["id"]) == ("The job ran out of memory.", "oom_killed")
    assert summary["failure"]["last_seen"]["pid"] == 101


def test_a_real_crash_of_a_short_job(jobmeter):
    (jobmeter.folder / "crash.py").write_text(
        "import os, resource, time\n"
        "def decode():\n"
        "    time.sleep(1); os.abort()\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "decode()\n"
    )
    summary = jobmeter.record(sys.executable, "crash.py", status=-signal.SIGABRT).summary
    assert summary["verdict"] == "The job crashed with SIGABRT."
    assert [code["line"] for code in summary["failure"]["last_seen"]["code"] if code["own"]] == [3, 5]


@pytest.mark.costly
def test_a_real_oom_kill_of_a_worker_shows_the_workers_stack(jobmeter, cgroup):
    (jobmeter.folder / "grow.py").write_text(
        "import multiprocessing, sys, time\n"
        "def grow(kept):\n"
        "    while True:\n"
        "        kept.append(b'x' * 1_000_000); time.sleep(0.01)\n"
        "worker = multiprocessing.get_context('fork').Process(target=grow, args=([],))\n"
        "worker.start()\n"
        "worker.join()\n"
        "time.sleep(3)\n"
        "sys.exit(1)\n"
    )
    summary = jobmeter.record(sys.executable, "grow.py", prefix=cgroup("memory", GIB // 4), status=1).summary
    last = summary["failure"]["last_seen"]
    assert (summary["verdict"], last["code"][0]["function"]) == ("The job ran out of memory.", "grow")
    assert last["seconds_before_end"] >= 2
