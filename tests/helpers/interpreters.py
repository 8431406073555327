"""The Python interpreters that are installed here, and the Python frames of a profile."""

import collections
import functools
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from helpers.harness import BUILD

DESCRIBE = """import sys
print("%d %d %s" % (sys.version_info[0], sys.version_info[1], getattr(sys, "abiflags", "") or "-"))"""
PYTHON_FRAME = re.compile(r"(.+) \(((?:.*\.py|<(?!built-in).*>))(?::(\d+))?\)")


class Interpreter(NamedTuple):
    name: str
    path: str
    version: tuple
    flags: str

    @property
    def is_supported(self):
        return (3, 8) <= self.version <= (3, 14) and "d" not in self.flags

    def config(self, name):
        return self.evaluate(f"__import__('sysconfig').get_config_var('{name}')")

    def evaluate(self, expression):
        return subprocess.check_output([self.path, "-c", f"print({expression})"], text=True).strip()


@functools.cache
def installed():
    """The system's first, then pyenv's, those that scripts/test-full installs, and the prefixes in TEST_PYTHONS."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    prefixes = [*sorted(pyenv.glob("versions/[23].*")), *sorted(BUILD.glob("pythons/*"))]
    prefixes += map(Path, filter(None, os.environ.get("TEST_PYTHONS", "").split(":")))
    paths = {"system": Path("/usr/bin/python3"), **{path.name: path for path in Path("/usr/bin").glob("python3.*-dbg")}}
    paths |= {f"{prefix.parent.name}-{prefix.name}": prefix / "bin" / "python" for prefix in prefixes}
    found = []
    for name, path in paths.items():
        if path.exists():
            major, minor, flags = subprocess.check_output([path, "-S", "-c", DESCRIBE], text=True).split()
            found.append(Interpreter(name, str(path), (int(major), int(minor)), flags))
    return found


def supported():
    return [interpreter for interpreter in installed() if interpreter.is_supported]


def each(chosen, everyday):
    """Only the first few are tried every day."""
    marks = [[] if index < everyday else [pytest.mark.costly] for index in range(len(chosen))]
    cases = [pytest.param(one, id=one.name, marks=mark) for one, mark in zip(chosen, marks, strict=True)]
    return pytest.mark.parametrize("interpreter", cases)


def python_stacks(jobmeter, **options):
    """Gives the milliseconds of each (stack, rest of the line). A frame is (function, file, line)."""
    stacks = collections.Counter()
    for line in jobmeter("report", "--format", "folded", **options).stdout.splitlines():
        text, milliseconds = line.rsplit(" ", 1)
        parts = [(part, PYTHON_FRAME.fullmatch(part)) for part in text.split(";")[1:]]
        stack = tuple((match[1], match[2], int(match[3] or 0)) for _, match in parts if match)
        stacks[stack, ";".join(part for part, match in parts if not match)] += int(milliseconds)
    return stacks
