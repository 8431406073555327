"""What jobmeter inherits is the job's or its starter's: descriptors, locks and children."""

import fcntl
import os
import signal
import sys
from pathlib import Path

import pytest

from helpers.harness import KNOWN_USE, process_state, wait_until

WAIT = "import sys; print(flush=True); sys.stdin.read()"
LOCK_AND_EXEC = """
import fcntl, os, sys
fd = os.open("lock", os.O_RDWR)
os.dup2(fd, 9)
os.close(fd)
getattr(fcntl, sys.argv[1])(9, fcntl.LOCK_EX)
os.execvp(sys.argv[2], sys.argv[2:])
"""
CLOSE_WHEN_TOLD = "echo; read line; exec 9>&-; echo; read line"


def is_locked(path, kind):
    with path.open("r+") as file:
        try:
            getattr(fcntl, kind)(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


@pytest.mark.parametrize("kind", ["flock", "lockf"])
@pytest.mark.parametrize("has_child", [False, True])
def test_a_lock_lasts_until_the_job_closes_it(jobmeter, kind, has_child):
    lock = jobmeter.folder / "lock"
    lock.touch()
    starter = ["sh", "-c", 'sleep 60 >&- 2>&- & exec "$@"', "sh"] if has_child else []
    prefix = *starter, sys.executable, "-c", LOCK_AND_EXEC, kind
    job = jobmeter.start("run", "sh", "-c", CLOSE_WHEN_TOLD, prefix=prefix, stdin=-1)
    job.stdout.readline()
    jobmeter.wait_for_samples(2)
    assert is_locked(lock, kind)
    print(file=job.stdin, flush=True)
    job.stdout.readline()
    wait_until(lambda: not is_locked(lock, kind))
    job.communicate("\n")
    assert job.returncode == 0


def test_a_lock_on_a_folder_is_not_held_either(jobmeter):
    prefix = "sh", "-c", 'exec 9<.; flock 9; exec "$@"', "sh"
    jobmeter("run", "sh", "-c", "exec 9<&-; flock --wait 10 . true", prefix=prefix)


def test_the_reader_of_a_further_pipe_sees_the_job_close_it(jobmeter):
    read_end, write_end = os.pipe()
    job = jobmeter.start(
        "run", "python3", "-c", f"import os; os.close({write_end}); {WAIT}", pass_fds=[write_end], stdin=-1
    )
    os.close(write_end)
    assert os.read(read_end, 1) == b"" and job.poll() is None
    os.close(read_end)
    job.communicate()


def after_a_daemon(script):
    """The daemon starts `script` once the job has begun, and leaves it as an orphan."""
    daemon = f"until [ -e begun ]; do sleep 0.02; done; ({script}) & echo $! > orphan"
    return "sh", "-c", f'({daemon}) >/dev/null 2>&1 & exec "$@"', "sh"


def test_the_orphans_of_an_earlier_daemon_are_not_the_jobs(jobmeter):
    prefix = after_a_daemon(f"{KNOWN_USE} cpu 1; touch done")
    script = "touch begun; until [ -e done ]; do sleep 0.1; done; exit 3"
    summary = jobmeter.record("sh", "-c", script, prefix=prefix, status=3).summary
    assert summary["job"]["cpu_seconds"] < 0.6
    assert "known_use" not in [program["name"] for program in summary["programs"]]


def test_a_timeout_spares_the_orphans_of_an_earlier_daemon(jobmeter):
    prefix = after_a_daemon("exec sleep 60")
    jobmeter("run", "--timeout", 1, "sh", "-c", "touch begun; sleep 60", prefix=prefix, status=124)
    assert process_state(int((jobmeter.folder / "orphan").read_text())) == "S"


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "group"])
def test_after_a_daemon_each_signal_still_arrives_once(jobmeter, send):
    prefix = "sh", "-c", 'setsid sleep 60 >&- 2>&- & exec "$@"', "sh"
    job = jobmeter.start("run", KNOWN_USE, "signals", 0, prefix=prefix)
    job.stdout.readline()
    wait_until(lambda: list(jobmeter.processes().values()).count("jm-witness") == 2)
    for number in signal.SIGTERM, signal.SIGUSR1:
        send(job.pid, number)
        assert int(job.stdout.readline().split()[0]) == number
    job.send_signal(signal.SIGRTMAX)
    assert (job.stdout.read(), job.wait()) == ("", 0)


def test_after_a_daemon_jobmeter_still_dies_of_the_jobs_signal(jobmeter):
    prefix = "sh", "-c", 'sleep 60 >&- 2>&- & exec "$@"', "sh"
    assert jobmeter.record("sh", "-c", "kill $$", prefix=prefix, status=-15).summary["run"]["signal"] == 15


def test_a_password_that_the_job_wipes_from_ps_shows_nowhere(jobmeter):
    job = jobmeter.start("run", "sh", "-c", "exec cat", "mysql", "--password=hunter2", "db", stdin=-1)
    jobmeter.pid_of("cat")
    jobmeter.pid_of("jm-witness")
    shown = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in jobmeter.processes()]
    job.communicate()
    assert sum(b"--password=***" in line for line in shown) == 2 and b"hunter2" not in b"".join(shown)


def test_a_detached_recording_holds_no_lock_of_its_starter(jobmeter):
    script = 'exec 9>lock; flock 9; "$@" $$ >/dev/null; exec 9>&-; flock --wait 10 lock true'
    jobmeter("attach", "--detach", "--quiet", prefix=("sh", "-c", script, "sh"))
