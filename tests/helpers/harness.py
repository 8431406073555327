"""Runs the shipped program in a folder and an environment of its own."""

import contextlib
import csv
import io
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
KNOWN_USE = str(BUILD / "tests" / "known_use")
# Other people's captures and logs, which the project does not carry. Tests that need them skip without them.
SHARED_DATA = Path(os.environ.get("TEST_DATA", ROOT.parent / "shared" / "data"))
MB = 1_000_000
MIB = 1 << 20


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def on_some_try(is_prompt):
    """For what holds unless a process is kept waiting. A fault spoils every try, and a busy machine only some."""
    return any(is_prompt() for _ in range(8))


def process_state(pid):
    """The state letter, or None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def signal_each(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def cpu_seconds_in(stat):
    """The kernel's own count for a process and its reaped children, from the text of /proc/PID/stat.

    On a virtual machine, the cost of touching fresh memory varies too much for a fixed bound.
    """
    return sum(map(int, stat.rpartition(")")[2].split()[11:15])) / os.sysconf("SC_CLK_TCK")


def locale_env(folder):
    """For a folder in which localedef has made a locale named "comma"."""
    return {"LOCPATH": str(folder), "LC_NUMERIC": "comma"}


def label(summary, pointer):
    return summary["quality"].get(pointer, {"label": "measured"})["label"]


def reason(summary, pointer):
    return summary["quality"][pointer]["reason"]


class Jobmeter:
    def __init__(self, program, folder):
        self.program = str(program)
        self.folder = folder / "work"
        self.home = folder / "home"
        self.sanitizer_logs = folder / "sanitizer"
        for path in self.folder, self.home, self.sanitizer_logs, folder / "tmp":
            path.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            # For scripts/test-environments.
            **(locale_env(os.environ["TEST_LOCALES"]) if "TEST_LOCALES" in os.environ else {}),
            # The helpers have no stderr. The sanitizer's own handlers and alternate stack would hide real behaviour.
            "ASAN_OPTIONS": f"log_path={self.sanitizer_logs}/asan:handle_segv=0:handle_sigbus=0:handle_sigfpe=0",
            "UBSAN_OPTIONS": f"log_path={self.sanitizer_logs}/ubsan:print_stacktrace=1",
        }

    def start(self, *arguments, prefix=(), env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.folder,
            "start_new_session": True,
            "errors": "replace",
        } | options
        words = [word if isinstance(word, bytes) else str(word) for word in (*prefix, self.program, *arguments)]
        return subprocess.Popen(words, env=self.env | (env or {}), **options)

    def __call__(self, *arguments, status=0, input=None, **options):
        """Runs to the end, and checks the exit status unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input, timeout=120)
        assert status is None or process.returncode == status, f"status {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def record(self, *arguments, **options):
        """Runs a job. The result has the summary that the run printed."""
        result = self("run", "--summary", "json", *arguments, **options)
        last_line = result.stderr.splitlines()[-1]
        # On a busy machine a long report is late, and jobmeter says where to find it instead.
        late = re.match(r"jobmeter: the report would hold up the exit. To see it, run: jobmeter report (.+)", last_line)
        result.summary = self.report(late[1], cwd=options.get("cwd", self.folder)) if late else json.loads(last_line)
        return result

    def commands(self):
        """The words of each command and subcommand that the help lists."""

        def listed(*words):
            table = re.search(r"^(?:Commands|Subcommands.*):\n((?:  .*\n)+)", self(*words, "--help").stdout, re.M)
            return [(*words, line.split()[0]) for line in table[1].splitlines()] if table else []

        return [words for command in listed() for words in (command, *listed(*command))]

    def run_example(self, script):
        env = self.env | {"PATH": f"{Path(self.program).parent}:{self.env['PATH']}"}
        return subprocess.run([script], env=env, cwd=self.folder, capture_output=True, text=True, check=True)

    def report(self, *arguments, **options):
        return json.loads(self("report", "--format", "json", *arguments, **options).stdout)

    def samples(self, *arguments):
        return list(csv.DictReader(io.StringIO(self("report", "--format", "csv", *arguments).stdout, newline="")))

    def values(self, metric, *arguments):
        return [float(row["value"]) for row in self.samples(*arguments) if row["metric"] == metric]

    def recording(self):
        (path,) = self.folder.glob("jobmeter-results/*/*/*.jmr")
        return path

    def wait_for_samples(self, count, *run):
        def enough():
            result = self("report", "--format", "json", *run, status=None)
            return result.returncode == 0 and json.loads(result.stdout)["run"]["samples"] >= count

        wait_until(enough)

    def processes(self):
        """The living processes that this instance started, by pid, with their names. Its HOME marks them."""
        found = {}
        mark = os.fsencode(f"HOME={self.home}\0")
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{pid}/environ", "rb", buffering=0) as environment:
                    if mark in environment.read():
                        found[int(pid)] = Path(f"/proc/{pid}/comm").read_text(errors="replace").strip()
            except OSError:
                continue
        return found

    def pid_of(self, name):
        return wait_until(lambda: next((pid for pid, found in self.processes().items() if found == name), None))

    def kill_everything(self):
        """Returns once they are dead. All are stopped first, so that none sees another die or starts a new one."""
        pids = set()
        while found := self.processes().keys() - pids:
            signal_each(found, signal.SIGSTOP)
            pids |= found
        signal_each(pids, signal.SIGKILL)
        # A signal only marks a process, which dies when it next gets a CPU.
        wait_until(lambda: all(process_state(pid) in (None, "Z") for pid in pids))


class StandInGpus:
    """Scripts the stand-in for NVML; see tests/stand_ins/nvml_script.h."""

    def __init__(self, folder):
        self.path = folder / "gpus.txt"
        self.env = {"LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml"), "STAND_IN_NVML": str(self.path)}
        self.settings = {}
        self.set()

    def set(self, settings=None, **more):
        self.settings |= (settings or {}) | more
        draft = self.path.with_suffix(".new")
        draft.write_text("".join(f"{key}={value}\n" for key, value in self.settings.items()))
        draft.replace(self.path)

    def shell(self, settings):
        """A shell command with which a job changes the script. Values may use $$."""
        lines = "".join(f"{key}={value}\n" for key, value in settings.items())
        path = shlex.quote(str(self.path))
        return f'{{ printf "%s" "{lines}"; cat {path}; }} > {path}.new; mv {path}.new {path}'
