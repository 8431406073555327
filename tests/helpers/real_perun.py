"""The real perun 1.0.0, which scripts/setup.sh installs as a reference."""

import atexit
import functools
import json
import os
import subprocess
import sys
from tempfile import NamedTemporaryFile

from helpers.harness import BUILD, ROOT

PERUN_PATH = BUILD / "venv" / "perun"


@functools.cache
def server():
    process = subprocess.Popen(
        [sys.executable, ROOT / "tests/helpers/real_perun_server.py"],
        env=os.environ | {"PYTHONPATH": str(PERUN_PATH), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)
    return process


def python(jobmeter, code, *arguments, env=None):
    """Runs code that can import perun and h5py, in the test's folder and home. Gives its output."""
    with NamedTemporaryFile("r") as stdout, NamedTemporaryFile("r") as stderr:
        request = {"code": code, "arguments": arguments, "folder": jobmeter.folder, "env": jobmeter.env | (env or {})}
        request |= {"stdout": stdout.name, "stderr": stderr.name}
        print(json.dumps(request, default=str), file=server().stdin, flush=True)
        assert server().stdout.readline() == "0\n", stdout.read() + stderr.read()
        return stdout.read()


def perun(jobmeter, *arguments, env=None):
    return python(jobmeter, "from perun.api.cli import cli; cli()", *arguments, env=env)
