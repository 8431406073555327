"""`pip install .` into a fresh environment."""

import json
import os
import subprocess
import sys
import sysconfig

import pytest

from helpers.harness import BUILD, ROOT
from helpers.reports import long_recording


@pytest.mark.plain_only
@pytest.mark.costly
def test_installed_package_and_program_work_away_from_the_checkout(jobmeter):
    prefix = jobmeter.home / "environment"
    python, program = prefix / "bin" / "python", prefix / "bin" / "jobmeter"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    # To be quick and need no network, it borrows our pip and build backend, and keeps its unoptimised objects.
    objects = (BUILD if os.access(BUILD, os.W_OK) else jobmeter.home) / "wheel"
    options = [f"--config-settings={setting}" for setting in (f"build-dir={objects}", "cmake.build-type=None")]
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", *options, ROOT],
        env=os.environ | {"PYTHONPATH": sysconfig.get_path("purelib")},
        check=True,
    )

    def output(*command):
        return subprocess.check_output(command, env=jobmeter.env, cwd=jobmeter.folder)

    assert program.read_bytes().startswith(b"\x7fELF") and list(prefix.glob("lib/*/site-packages/jobmeter/py.typed"))
    version = output(python, "-c", "import importlib.metadata as m; print(m.version('jobmeter'))")
    assert version.split() == output(program, "--version").split()[-1:]
    output(python, ROOT / "examples" / "measure.py")
    assert len(json.loads(output(program, "report", "--format", "json"))["regions"]) == 2
    body = "@perun.perun(run_id='x')\ndef main(): perun.monitor('part')(print)()\nmain()"
    (jobmeter.folder / "alone.py").write_text(f"from jobmeter import perun\n{body}")
    (jobmeter.folder / "under.py").write_text(f"import perun\n{body}")
    output(python, "alone.py")
    output(program, "perun", "monitor", "--run-id=x", "under.py")
    for name in "main", "under":
        assert " part |" in (jobmeter.folder / "perun_results" / f"{name}_x.txt").read_text()
        assert (jobmeter.folder / "perun_results" / f"{name}.hdf5").exists()
    assert output(program, "report", "--format", "png", long_recording(jobmeter.folder)).startswith(b"\x89PNG")
    assert (prefix / "include" / "jobmeter.h").exists() and (prefix / "lib" / "libjobmeter.so").exists()
