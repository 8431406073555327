"""The job cannot tell that jobmeter is there."""

import os
import signal
import subprocess
import sys
import time

import pytest

from helpers.harness import KNOWN_USE, process_state, wait_until


@pytest.mark.parametrize("status", [0, 3, 125, 255])
def test_exit_status(jobmeter, status):
    result = jobmeter.record("sh", "-c", f"echo out; exit {status}", status=status)
    assert result.stdout == "out\n"
    assert (result.summary["run"]["exit_code"], result.summary["run"]["signal"]) == (status, None)
    assert jobmeter.processes() == {}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE, signal.SIGRTMIN])
def test_death_by_signal(jobmeter, number):
    run = jobmeter.record("sh", "-c", f"ulimit -c 0; kill -{number} $$", status=-number).summary["run"]
    assert (run["exit_code"], run["signal"], run["state"]) == (128 + number, number, "complete")


def test_commands_that_cannot_run_end_as_in_a_shell(jobmeter):
    (jobmeter.folder / "plain").write_text("exit 0\n")
    (jobmeter.folder / "broken").write_text("#!/no/such/interpreter\n")
    (jobmeter.folder / "broken").chmod(0o755)
    assert "command not found" in jobmeter("run", "no-such-program", status=127).stderr
    assert "separate words" in jobmeter("run", "sleep 1", status=127).stderr
    assert "Permission denied" in jobmeter("run", "./plain", status=126).stderr
    assert "Is a directory" in jobmeter("run", "/tmp", status=126).stderr
    assert "interpreter" in jobmeter("run", "./broken", status=127).stderr
    assert list(jobmeter.folder.glob("jobmeter-results/*/*")) == []
    assert jobmeter.processes() == {}
    (jobmeter.folder / "plain").chmod(0o755)
    jobmeter("run", "./plain")


def test_stdin_and_arguments_arrive_unchanged(jobmeter):
    assert jobmeter("run", "cat", input="one\ntwo").stdout == "one\ntwo"
    assert jobmeter("run", "printf", "[%s]", "--quiet", "", "a b", "--", "-h").stdout == "[--quiet][][a b][--][-h]"


UNUSUAL_PARENT = """
import os, resource, signal, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
resource.setrlimit(resource.RLIMIT_NOFILE, (150, 200))
os.umask(0o027)
os.dup2(os.open("/dev/null", os.O_RDONLY), 17)
os.close(0)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.parametrize(
    "probe",
    [
        ["grep", "-E", "^(Sig(Blk|Ign|Pnd)|ShdPnd|Umask|Cpus_allowed|NoNewPrivs)", "/proc/self/status"],
        ["cat", "/proc/self/limits", "/proc/self/oom_score_adj"],
        ["ls", "/proc/self/fd"],
        ["env"],
    ],
    ids=lambda probe: probe[0],
)
@pytest.mark.plain_only
def test_process_state_is_inherited(jobmeter, probe):
    parent = [sys.executable, "-c", UNUSUAL_PARENT]
    bare = subprocess.run([*parent, *probe], env=jobmeter.env, capture_output=True, text=True, check=True)
    assert jobmeter("run", *probe, prefix=parent).stdout == bare.stdout


def test_closed_stdout_and_stderr_do_not_damage_the_recording(jobmeter):
    jobmeter("run", "sh", "-c", "echo text; echo text >&2; true", prefix=["sh", "-c", 'exec "$@" >&- 2>&-', "sh"])
    assert jobmeter.report()["warnings"] == []


def test_reader_sees_the_job_close_its_output(jobmeter):
    process = jobmeter.start("run", "sh", "-c", "exec >&-; exec sleep 30")
    assert process.stdout.read() == ""
    assert process.poll() is None


def test_summary_to_a_broken_pipe_keeps_the_status(jobmeter):
    read_end, write_end = os.pipe()
    os.close(read_end)
    jobmeter("run", "sh", "-c", "exit 7", stderr=write_end, status=7)
    os.close(write_end)


class Listener:
    """A job that prints each signal that it gets."""

    def __init__(self, jobmeter, own_group=0):
        self.process = jobmeter.start("run", KNOWN_USE, "signals", own_group)
        self.pid = int(self.process.stdout.readline().split()[1])
        jobmeter.pid_of("jm-witness")

    def next(self):
        return int(self.process.stdout.readline().split()[0])

    def rest(self):
        """Signals are passed on in order, so nothing can follow the one that ends it."""
        time.sleep(0.1)
        self.process.send_signal(signal.SIGRTMAX)
        lines = self.process.stdout.read().splitlines()
        assert self.process.wait() == 0
        return lines


SIGNALS = [
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGWINCH,
    signal.SIGCHLD,
    signal.SIGRTMIN,
]


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "group"])
@pytest.mark.parametrize("own_group", [0, 1])
def test_each_signal_arrives_once(jobmeter, send, own_group):
    job = Listener(jobmeter, own_group)
    for number in [*SIGNALS, signal.SIGTSTP, signal.SIGCONT]:
        send(job.process.pid, number)
        assert job.next() == number
    assert job.rest() == []


def test_signal_sent_to_every_process_arrives_once(jobmeter):
    job = Listener(jobmeter)
    for pid in sorted(jobmeter.processes()):
        os.kill(pid, signal.SIGRTMIN)
    assert job.rest() == [f"{signal.SIGRTMIN} 0"]
    assert jobmeter.report()["warnings"] == []


def test_signal_by_name_arrives_once(jobmeter):
    job = Listener(jobmeter)
    for pattern in ["jobmeter"], ["-f", "known_use signals"]:
        subprocess.run(["pkill", f"-{signal.SIGRTMIN}", "--session", str(job.process.pid), *pattern], check=True)
        assert job.next() == signal.SIGRTMIN
    assert job.rest() == []


def test_queued_signals_keep_their_count(jobmeter):
    job = Listener(jobmeter)
    for _ in range(20):
        os.killpg(job.process.pid, signal.SIGRTMIN)
        os.kill(job.process.pid, signal.SIGRTMIN + 1)
    assert sorted(job.rest()) == [f"{signal.SIGRTMIN} 0"] * 20 + [f"{signal.SIGRTMIN + 1} 0"] * 20


def test_signals_still_arrive_without_the_witness(jobmeter):
    job = Listener(jobmeter)
    os.kill(jobmeter.pid_of("jm-witness"), signal.SIGKILL)
    job.process.send_signal(signal.SIGTERM)
    assert job.next() == signal.SIGTERM
    assert job.rest() == []


def test_stops_and_continues_with_the_job(jobmeter):
    job = Listener(jobmeter)
    os.kill(job.pid, signal.SIGSTOP)
    wait_until(lambda: process_state(job.process.pid) == "T")
    os.kill(job.pid, signal.SIGCONT)
    wait_until(lambda: process_state(job.process.pid) != "T")
    assert job.rest() == [f"{signal.SIGCONT} 0"]


def test_job_outlives_a_killed_supervisor(jobmeter):
    job = Listener(jobmeter)
    job.process.kill()
    wait_until(lambda: jobmeter.processes() == {job.pid: "known_use"})
    assert jobmeter.report()["run"]["state"] == "interrupted"


def test_timeout_ends_the_whole_job(jobmeter):
    script = "setsid sleep 60 & (trap '' TERM; exec sleep 60) & sleep 60"
    result = jobmeter.record("--timeout", "0.5", "--kill-after", "0.3", "sh", "-c", script, status=124)
    run = result.summary["run"]
    assert (run["timed_out"], run["exit_code"]) == (True, 124)
    assert 0.8 <= run["wall_seconds"] < 5
    assert jobmeter.processes() == {}


def test_timeout_lets_the_job_clean_up(jobmeter):
    script = "trap 'echo saved; exit 0' TERM; while :; do sleep 0.05; done"
    assert jobmeter("run", "--timeout", "500ms", "sh", "-c", script, status=124).stdout == "saved\n"


def test_timeout_ends_a_stopped_job(jobmeter):
    jobmeter("run", "--timeout", "0.4", "sh", "-c", "kill -STOP $$", status=124)


def test_timeout_that_is_not_reached_changes_nothing(jobmeter):
    assert not jobmeter.record("--timeout", "1h", "false", status=1).summary["run"]["timed_out"]


def test_as_pid_1(jobmeter, unshare):
    container = unshare("--pid", "--fork", "--mount-proc")
    script = f"echo $PPID; ({KNOWN_USE} burn 0.1 >/dev/null &); sleep 1; ps -eo stat | grep -c Z; exit 5"
    result = jobmeter.record("sh", "-c", script, prefix=container, status=5)
    assert result.stdout.split() == ["1", "0"]
    assert result.summary["job"]["cpu_seconds"] >= 0.1

    process = jobmeter.start("run", "sleep", "60", prefix=container)
    jobmeter.pid_of("sleep")
    os.kill(jobmeter.pid_of("jobmeter"), signal.SIGTERM)
    assert process.wait() == 128 + signal.SIGTERM


@pytest.mark.plain_only
def test_without_its_own_proc_the_totals_still_hold(jobmeter, unshare):
    result = jobmeter.record(KNOWN_USE, "burn", 0.2, prefix=unshare("--pid", "--fork"))
    assert result.summary["job"]["cpu_seconds"] == pytest.approx(float(result.stdout), abs=0.02)
    assert result.summary["job"]["peak_threads"] is None


def test_stderr_that_nobody_reads_does_not_hold_up_the_exit(jobmeter):
    process = jobmeter.start("run", "sh", "-c", "head -c 65400 /dev/zero >&2; exit 7")
    assert process.wait(timeout=10) == 7


def test_signal_that_the_job_sends_to_its_parent_gets_there(jobmeter):
    parent = ["bash", "-c", 'trap "echo parent" USR1; "$@"; exit', "bash"]
    assert jobmeter("run", "sh", "-c", "kill -USR1 $PPID; sleep 0.5; echo job", prefix=parent).stdout == "job\nparent\n"


def test_results_do_not_make_the_jobs_checkout_dirty(jobmeter):
    subprocess.run(["git", "init", "--quiet"], cwd=jobmeter.folder, check=True)
    assert jobmeter("run", "git", "status", "--porcelain").stdout == ""
