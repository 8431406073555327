"""The real Flux, DeepSpeed and prterun over two hosts. scripts/test-slow installs them, and runs these."""

import os
import shlex
from pathlib import Path

import pytest

from helpers.cluster import mpi_job
from helpers.harness import BUILD, ROOT
from helpers.ranks import by_rank, run_folders, summaries_in

pytestmark = [pytest.mark.slow, pytest.mark.plain_only]
RUN = "jobmeter run --summary json"


def program(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} names no program")
    return Path(os.environ[variable])


def launches(jobmeter, result):
    """The launcher and the hosts of the ranks, for each report that was printed. There is no other run."""
    summaries = summaries_in(result.stdout, result.stderr)
    assert len(run_folders(jobmeter)) == len(summaries), result.stdout + result.stderr
    assert {summary["run"]["state"] for summary in summaries} == {"complete"}
    return sorted((summary["run"]["launcher"], *by_rank(summary, "host").values()) for summary in summaries)


def with_path(jobmeter, *folders):
    return {"PATH": ":".join(map(str, [Path(jobmeter.program).parent, *folders, jobmeter.env["PATH"]]))}


def test_flux_under_slurm(jobmeter, slurm):
    flux = program("TEST_FLUX")
    script = f"""set -e
        flux run -N2 -n3 {RUN} true
        flux run -N2 -n3 {RUN} true
        [ $(flux run -N2 -n2 printenv SLURMD_NODENAME | sort -u) = n1 ]
        flux run -N1 -n2 --requires=host:n2 {RUN} {shlex.join(mpi_job("mpich", "balanced", 0))}
        flux run -N2 -n2 {RUN} sleep 2 & flux run -N2 -n2 {RUN} sleep 2; wait
        flux alloc -N2 flux run -N2 -n2 {RUN} true
        flux run -N1 -n1 --requires=host:n1 mpirun.mpich -launcher fork -n 2 {RUN} true
    """
    srun = slurm.srun("--nodelist=n1,n2", "--ntasks=2", "--mpi=pmi2")
    result = slurm.cluster.run(*srun, flux, "start", "sh", "-c", script, env=with_path(jobmeter, flux.parent))
    assert launches(jobmeter, result) == sorted(
        [("flux", "n1", "n1", "n2")] * 2 + [("flux", "n1", "n2")] * 3 + [("flux", "n2", "n2"), ("mpich", "n1", "n1")]
    )


@pytest.fixture
def deepspeed(jobmeter):
    python = program("TORCH_PYTHON")
    if not (BUILD / "deepspeed" / "deepspeed").is_dir():
        pytest.skip("DeepSpeed is not installed")
    jobmeter.env |= with_path(jobmeter, python.parent) | {"PYTHONPATH": str(BUILD / "deepspeed")}
    (jobmeter.folder / "hostfile").write_text("n1 slots=2\nn2 slots=1\n")
    return f"{python} -m deepspeed.launcher.runner --no_python --no_local_rank"


def test_deepspeed_twice_at_once_on_one_node(jobmeter, cluster, deepspeed):
    (jobmeter.folder / "hostfile").write_text("n1 slots=2\n")
    launch = f"{deepspeed} --hostfile hostfile --no_ssh --node_rank 0 --master_addr n1 {RUN} sleep 5"
    result = cluster.run(*cluster.on("n1"), "sh", "-c", f"{launch} & {launch}; wait")
    assert launches(jobmeter, result) == [("deepspeed", "n1", "n1")] * 2


def test_deepspeed_under_srun_twice_in_a_row(jobmeter, slurm, deepspeed):
    options = "--hostfile hostfile --no_ssh --node_rank $SLURM_NODEID --master_addr n1"
    launch = f"{deepspeed} {options} {RUN} python {ROOT / 'tests' / 'workloads' / 'train_ddp.py'}"
    result = slurm.cluster.run(*slurm.srun("--nodelist=n1,n2", "--ntasks=2"), "sh", "-ec", f"{launch}; {launch}")
    assert launches(jobmeter, result) == [("deepspeed", "n1", "n1", "n2")] * 2


@pytest.mark.parametrize(("options", "launcher"), [("", "pmix"), ("--personality ompi", "openmpi")])
def test_prterun_twice_at_once(jobmeter, cluster, options, launcher):
    hosts = f"--prtemca plm_ssh_agent {cluster.network.ssh} --host n1:2,n2:1 --bind-to none -n 3"
    launch = (
        f"{program('TEST_PRTERUN')} {options} --allow-run-as-root {hosts} {jobmeter.program} run --summary json sleep 2"
    )
    result = cluster.run(*cluster.on("n1"), "sh", "-c", f"{launch} > a 2>&1 & {launch} > b 2>&1; wait; cat a b")
    assert launches(jobmeter, result) == [(launcher, "n1", "n1", "n2")] * 2
