"""The findings about ranks, on real MPI programs, whose ranks spin while they wait."""

import os
import shutil
import sys

import pytest

from helpers.cluster import MPI_SETTINGS, MPIS, mpi_job
from helpers.harness import BUILD, ROOT
from helpers.native_programs import build_program, skip_without_perf

pytestmark = pytest.mark.plain_only
JOBS = ROOT / "tests" / "workloads" / "uneven_ranks"


@pytest.mark.parametrize(
    ("mpi", "work", "busiest"), [("openmpi", ("imbalanced", 5.2, 1), 1), ("mpich", ("balanced", 5.2), None)]
)
@pytest.mark.costly
def test_only_uneven_work_is_found(jobmeter, cluster, mpi, work, busiest):
    jobmeter("run", "--", *mpi_job(mpi, "--regions", "--wall", *work), prefix=cluster.mpirun(mpi, n1=1, n2=1, n3=1))
    summary = jobmeter.report()
    found = {finding["id"]: finding for finding in summary["findings"]}
    assert "node_unused" not in found and summary["load_balance"]["rank_basis"] == "regions"
    compute = [next(r["seconds"] for r in rank["regions"] if r["name"] == "compute") for rank in summary["ranks"]]
    balance = sum(compute) / len(compute) / max(compute)
    assert summary["load_balance"]["ranks"] == pytest.approx(balance, abs=0.07)
    # Three ranks on fewer cores can really be slowed unevenly, and then a finding is no false alarm.
    blamed = [found[id]["hosts"] for id in ("rank_imbalance", "straggler_node") if id in found]
    if busiest is not None:
        assert [f"n{busiest + 1}"] in blamed
    elif balance > 0.95:
        assert blamed == []
    else:
        assert "rank_imbalance" not in found or balance < 0.87


def check_slow_rank(jobmeter, mpi, *command):
    launcher = [f"mpirun.{mpi}", "-n", "2"] if mpi else []
    if mpi:
        skip_without_perf()
    env = MPI_SETTINGS | {"OMPI_MCA_rmaps_base_oversubscribe": "1", "MPI4PY_MPIABI": mpi or ""}
    jobmeter(*command, prefix=launcher, env=env | {"PYTHONPATH": f"{BUILD}/venv/mpi4py"})
    summary = jobmeter.report()
    (finding,) = (finding for finding in summary["findings"] if finding["id"] == "rank_imbalance")
    assert finding["code"][0]["function"].rstrip("_") == "solve" and finding["code"][0]["line"]
    assert finding["wait"]["target"] and 0 < finding["likely_gain_seconds"] <= finding["max_gain_seconds"]
    return summary


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize(("compiler", "source"), [("mpicc", "job.c"), ("mpif90", "job.f90")])
@pytest.mark.costly
def test_spinning_ranks_show_the_slow_ones_function(jobmeter, mpi, compiler, source):
    program = build_program(f"{compiler}.{mpi} -g", JOBS / source, jobmeter.folder / "job")
    light, heavy = check_slow_rank(jobmeter, mpi, "run", "--", program, "5")["ranks"]
    assert light["waiting_seconds"] > heavy["waiting_seconds"]


@pytest.mark.costly
def test_mpi4py_ranks_show_the_slow_ones_function(jobmeter):
    if not (BUILD / "venv" / "mpi4py").exists() or not shutil.which("mpirun.openmpi"):
        pytest.skip("mpi4py or Open MPI is not installed")
    check_slow_rank(jobmeter, "openmpi", "run", "--", sys.executable, JOBS / "job.py", "mpi4py")


@pytest.mark.slow
def test_ranks_that_block_in_gloo_show_the_slow_ones_function(jobmeter):
    if not (python := os.environ.get("TORCH_PYTHON")):
        pytest.skip("TORCH_PYTHON names no Python with PyTorch")
    torchrun = [python, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    check_slow_rank(jobmeter, None, "run", "--", *torchrun, JOBS / "job.py", "gloo")


@pytest.mark.costly
def test_ranks_in_lockstep_are_not_seen_waiting_for_the_profiler(jobmeter):
    """With a rank on every core, the profiler displaces one whenever it looks."""
    skip_without_perf()
    program = BUILD / "tests" / "mpi_lockstep-openmpi"
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    launcher = ["taskset", "-c", cpus, "mpirun.openmpi", "--bind-to", "none", "--oversubscribe", "-n", "2"]
    lines = jobmeter("run", "--", program, prefix=launcher, env=MPI_SETTINGS).stdout.splitlines()
    waited = [float(line.split()[1]) for line in sorted(lines)]
    for rank, seconds in zip(jobmeter.report()["ranks"], waited, strict=True):
        assert rank["waiting_seconds"] < seconds + 1.5
