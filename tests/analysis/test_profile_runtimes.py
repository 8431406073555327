"""The table of spin-waits, against the real runtimes."""

import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "workloads" / "uneven.c"
SPINNING = {"OMP_WAIT_POLICY": "active", "KMP_BLOCKTIME": "infinite", "OMPI_ALLOW_RUN_AS_ROOT": "1"}
SPINNING |= {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1"}
RUNTIMES = [
    pytest.param(["gcc", "-fopenmp"], [], "OpenMP barrier", id="libgomp"),
    pytest.param(["clang", "-fopenmp"], [], "OpenMP barrier", id="libomp", marks=pytest.mark.costly),
    pytest.param(["mpicc.mpich"], ["mpirun.mpich", "-n", "2"], "MPI_Allreduce", id="mpich", marks=pytest.mark.costly),
    pytest.param(
        ["mpicc.openmpi"], ["mpirun.openmpi", "-n", "2"], "MPI_Allreduce", id="openmpi", marks=pytest.mark.costly
    ),
]


@pytest.mark.parametrize(("compiler", "launcher", "target"), RUNTIMES)
def test_waiting_for_the_slow_one_is_no_work(jobmeter, compiler, launcher, target):
    program = jobmeter.folder / "uneven"
    flags = ["-g", "-O1", *(["-DUSE_MPI"] if launcher else [])]
    if not shutil.which(compiler[0]) or subprocess.run([*compiler, *flags, SOURCE, "-o", program]).returncode:
        pytest.skip(f"{compiler[0]} or its runtime is not installed")
    profile = jobmeter.record("--", *launcher, program, env=SPINNING).summary["profile"]
    waits = [wait for wait in profile["waits"] if wait["target"] == target and wait["own"]]
    is_seen = any(wait["kind"] == "spin" and wait["file"].endswith("uneven.c") for wait in waits)
    if not is_seen and (reason := profile["layers"]["native"]["reason"]):
        pytest.skip(reason)
    assert is_seen
    solve = next(row for row in profile["hotspots"] if row["function"] == "solve")
    assert solve["running_seconds"] > 0.6 * sum(row["running_seconds"] for row in profile["hotspots"] if row["own"])
    assert not any(wait["function"] == "solve" for wait in waits)
