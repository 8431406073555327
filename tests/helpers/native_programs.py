"""Builds the programs in tests/workloads/native, and reads their stacks from a running job."""

import ctypes
import os
import platform
import re
import shutil
import struct
import subprocess
import time

import pytest

from helpers.harness import ROOT

SOURCES = ROOT / "tests" / "workloads" / "native"
CUT = "[outer frames missing]"


def build_program(command, source, output):
    """`command` is a compiler with its options."""
    words = command.split()
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    result = subprocess.run([*words, "-o", output, SOURCES / source], cwd=output.parent, capture_output=True, text=True)
    if "-static" in words and "cannot find -lc" in result.stderr:
        pytest.skip("the static C library is not installed")
    assert result.returncode == 0, result.stderr
    return output


def skip_without_perf():
    """Tries a clock on this thread's own user code, which is what a running thread's stack needs."""
    software, task_clock, excludes_kernel = 1, 1, 1 << 5
    attributes = struct.pack("IIQ24xQ16x", software, 64, task_clock, excludes_kernel)
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    fd = ctypes.CDLL(None).syscall(number, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if fd < 0:
        pytest.skip("perf events cannot be opened here")
    os.close(fd)


def marked_place(function):
    """The frame that chain.c marks for a function, as folded stacks show it."""
    path = SOURCES / "chain.c"
    (line,) = (n for n, text in enumerate(path.read_text().splitlines(), 1) if f"Line of {function}." in text)
    return f"{function} ({path}:{line})"


def functions_of(stack):
    """The names alone, joined by semicolons."""
    return ";".join(re.sub(r" \([^()]*\)$", "", frame) for frame in stack)


class Job:
    """A job that runs until the test ends. Its programs read from a pipe to which only the test writes."""

    def __init__(self, jobmeter, *command, **options):
        self.jobmeter = jobmeter
        self.process = jobmeter.start("run", "--", *command, stdin=subprocess.PIPE, **options)

    def send(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def stacks(self):
        """Each stack so far is a list that starts with the program's name."""
        lines = self.jobmeter("report", "--format", "folded", status=None).stdout.splitlines()
        return [line.rpartition(" ")[0].split(";") for line in lines]

    def wait_for(self, *patterns):
        """Returns the first stack whose functions match each pattern."""
        deadline = time.monotonic() + 60
        while True:
            time.sleep(0.3)
            stacks = self.stacks()
            found = [next((s for s in stacks if re.search(pattern, functions_of(s))), None) for pattern in patterns]
            if all(found):
                return found
            missing = [pattern for pattern, stack in zip(patterns, found, strict=True) if not stack]
            assert time.monotonic() < deadline, "\n".join([f"no {missing} in:", *map(functions_of, stacks)])

    def end(self):
        self.process.stdin.close()
        self.process.wait(60)


def play_scenes(jobmeter, program, scenes, mode="block"):
    """Runs chain.c's scenes side by side, each under its own name."""
    for scene in scenes:
        (program.parent / scene).symlink_to(program)
    script = "".join(f"{program.parent / scene} {scene} {mode} <&3 & " for scene in scenes)
    return Job(jobmeter, "sh", "-c", f"exec 3<&0; {script}wait")


def frames_at(build, path, addresses):
    """For each address: the function, the language and the place of each frame."""
    text = "".join(f"{address:x}\n" for address in addresses)
    result = subprocess.run(
        [build / "tests" / "unwind_driver", "name", path],
        input=text,
        capture_output=True,
        errors="replace",
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return [line.split("\t")[:-1] for line in result.stdout.split("\n")[:-1]]
