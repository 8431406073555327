"""Under a real interactive shell, on a pseudo-terminal."""

import os
import select
import shlex
import subprocess

import pytest

from helpers.harness import KNOWN_USE, process_state, wait_until


class Terminal:
    def __init__(self, jobmeter):
        self.fd, other_end = os.openpty()
        self.screen = ""
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
            cwd=jobmeter.folder,
            env=jobmeter.env | {"PS1": "prompt> ", "J": jobmeter.program, "TERM": "dumb"},
        )
        os.close(other_end)
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns what came before it."""
        while text not in self.screen:
            assert select.select([self.fd], [], [], 20)[0], f"no {text!r} in {self.screen!r}"
            self.screen += os.read(self.fd, 4096).decode()
        before, _, self.screen = self.screen.partition(text)
        return before


@pytest.fixture
def terminal(jobmeter):
    instance = Terminal(jobmeter)
    yield instance
    instance.shell.kill()
    instance.shell.wait()
    os.close(instance.fd)


def test_job_has_the_terminal(terminal):
    script = 'test -t 0 -a -t 1 -a -t 2 && read line </dev/tty && echo "got-$line"'
    terminal.type(f"$J run sh -c {shlex.quote(script)}\nwords\n")
    terminal.expect("got-words")
    terminal.expect("sh finished")


def test_ctrl_c_arrives_once(terminal, jobmeter):
    terminal.type(f"$J run {KNOWN_USE} signals 0\n")
    terminal.expect("ready")
    terminal.type("\x03")
    terminal.expect("2 0")
    os.kill(jobmeter.pid_of("jobmeter"), 64)
    assert "2 0" not in terminal.expect("jobmeter: ")


def test_ctrl_c_ends_a_shell_loop_and_prints_the_summary(terminal, jobmeter):
    terminal.type("bash -c 'for i in 1 2; do $J run sleep 30; echo after-$i; done'; echo\n")
    jobmeter.pid_of("sleep")
    terminal.type("\x03")
    terminal.expect("sleep was killed by SIGINT")
    assert "after-1" not in terminal.expect("prompt> ")


def test_ctrl_z_and_fg(terminal, jobmeter):
    terminal.type("$J run head -n 1\n")
    job = jobmeter.pid_of("head")
    for _ in range(2):
        terminal.type("\x1a")
        terminal.expect("Stopped")
        assert process_state(job) == "T"
        terminal.type("fg\n")
        wait_until(lambda: process_state(job) == "S" and process_state(jobmeter.pid_of("jobmeter")) == "S")
    terminal.type("line\n")
    terminal.expect("head finished")
    terminal.type("echo status-$?\n")
    terminal.expect("status-0")


def test_background_job_stops_when_it_reads(terminal, jobmeter):
    terminal.type("$J run head -n 1 &\n")
    wait_until(lambda: process_state(jobmeter.pid_of("jobmeter")) == "T")
    terminal.type("jobs -l\n")
    terminal.expect("Stopped (tty input)")


def test_command_that_makes_its_own_process_group_keeps_the_terminal(terminal, jobmeter):
    terminal.type("$J run timeout 30 sed -u 's/^/got-/;2q'\none\n")
    terminal.expect("got-one")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    # Until it has stopped too, it would read what is meant for the shell.
    wait_until(lambda: process_state(jobmeter.pid_of("sed")) == "T")
    terminal.type("fg\ntwo\n")
    terminal.expect("got-two")
    terminal.expect("sed finished")
