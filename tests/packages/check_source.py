"""Other ways to build from the source. Each compiles all of it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from helpers.harness import BUILD, ROOT
from helpers.installed import build, check_files, check_program, check_python, run, without_the_checkout

pytestmark = pytest.mark.plain_only
WORK = BUILD / "package"
OPTIMIZED = "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O2"


def test_pip_from_git(jobmeter, unshare):
    environment = jobmeter.home / "environment"
    run(sys.executable, "-m", "venv", environment)
    run(
        environment / "bin/pip",
        "install",
        "--no-cache-dir",
        f"git+{ROOT.as_uri()}@{run('git', '-C', ROOT, 'rev-parse', 'HEAD').strip()}",
    )
    check_program(jobmeter, environment / "bin/jobmeter", without_the_checkout(unshare))
    check_python(jobmeter, environment, without_the_checkout(unshare))
    check_files(jobmeter, environment)


def test_clang(jobmeter):
    build(WORK / "clang", "-DCMAKE_C_COMPILER=clang", *OPTIMIZED)
    check_program(jobmeter, WORK / "clang/jobmeter")


def test_aarch64(jobmeter):
    build(WORK / "cross", f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/packaging/aarch64.cmake", *OPTIMIZED)
    jobmeter.program = str(WORK / "cross/jobmeter")
    emulator = ["qemu-aarch64", "-L", WORK / "aarch64"]
    assert "AArch64" in run("readelf", "--file-header", jobmeter.program)
    assert list(WORK.glob("cross/libexec/jobmeter/jobmeter-hdf5")) and list(WORK.glob("cross/man/man1/jobmeter-run.1"))
    assert (WORK / "cross/libexec/jobmeter/jobmeter-profile").exists()
    job = "import time; held = b'x' * 50_000_000; time.sleep(1); exit(3)"
    summary = jobmeter.record(sys.executable, "-c", job, prefix=emulator, status=3).summary
    assert summary["run"]["samples"] > 3 and 50e6 < summary["job"]["peak_memory_bytes"] < 150e6
    assert list(jobmeter.folder.glob("jobmeter-results/*/*/report.html"))
    # A recording means the same on both processors.
    jobmeter.program = str(BUILD / "jobmeter")
    assert jobmeter.report()["job"] == summary["job"]


def test_only_the_required_libraries(jobmeter):
    descriptions = WORK / "required"
    descriptions.mkdir(parents=True, exist_ok=True)
    for name in "jansson", "inih", "zlib", "libutf8proc":
        shutil.copy(Path(run("pkg-config", "--variable=pcfiledir", name).strip(), f"{name}.pc"), descriptions)
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(descriptions), "PKG_CONFIG_PATH": ""}
    options = "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", "-DCMAKE_BUILD_TYPE=None"
    (WORK / "smallest/CMakeCache.txt").unlink(missing_ok=True)
    said = build(WORK / "smallest", *options, "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON", env=env)
    run("cmake", "--install", WORK / "smallest", "--prefix", jobmeter.home)
    assert not list(jobmeter.home.glob("libexec/jobmeter/jobmeter-*"))
    jobmeter.program = str(jobmeter.home / "bin/jobmeter")
    assert jobmeter.record("--name", "job", "--run-id", "1", "sleep", "1.2").summary["warnings"] == []
    assert (jobmeter.folder / "jobmeter-results/job/1/report.html").exists()
    layers = jobmeter.report()["profile"]["layers"]
    assert layers["waits"]["available"] and "libdw-dev" in layers["native"]["fix"] and "libdw-dev" in said
    assert json.loads(jobmeter("status", "--format", "json").stdout)["cpu_count"]
    in_terminal = ["script", "--quiet", "--return", "/dev/null", "--command"]
    for words, package in {
        "report -o run.png": "libcairo2-dev",
        "report -o run.hdf5": "libhdf5-dev",
        "agent": "libmicrohttpd-dev",
        "top": "libncurses-dev",
        "fleet --hosts 127.0.0.1:1": "libcurl4-openssl-dev",
        "gather job/1": "libopenmpi-dev",
    }.items():
        command = f"OMPI_COMM_WORLD_SIZE=1 {jobmeter.program} {words}; echo status $?"
        answer = run(*in_terminal, command, env=jobmeter.env, cwd=jobmeter.folder, input="")
        assert package in said and package in answer and "status 1" in answer, answer

    # HDF5 is also found without pkg-config.
    build(WORK / "smallest", *options, "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=OFF", env=env)
    jobmeter.program = str(WORK / "smallest/jobmeter")
    jobmeter("report", "-o", "run.hdf5")
