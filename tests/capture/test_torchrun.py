"""The real torchrun and PyTorch over two hosts. scripts/test-slow installs them, and runs these."""

import os
import re
from pathlib import Path

import pytest

from helpers.harness import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.plain_only]
PYTHON = os.environ.get("TORCH_PYTHON")
TRAIN = ROOT / "tests" / "workloads" / "train_ddp.py"
HOSTS = ("n1", "n2")


@pytest.fixture
def torchrun(cluster):
    if not PYTHON:
        pytest.skip("TORCH_PYTHON names no Python with PyTorch")

    def launch(rendezvous, *words, before=()):
        """Gives all that the two hosts printed."""
        jobs = []
        for index, host in enumerate(HOSTS):
            meeting = {
                "static": ["--master-addr", "n1", "--master-port", "29500", "--node-rank", index],
                "c10d": ["--rdzv-backend", "c10d", "--rdzv-endpoint", "n1:29400", "--rdzv-id", "same"],
            }[rendezvous]
            command = [Path(PYTHON).with_name("torchrun"), "--nnodes", 2, "--nproc-per-node", 2, *meeting, *words]
            with (cluster.jobmeter.folder / f"{host}.log").open("w") as log:
                jobs.append(cluster.start(*cluster.on(host), *before, *command, stdout=log, stderr=log))
        statuses = [job.wait(300) for job in jobs]
        output = "".join((cluster.jobmeter.folder / f"{host}.log").read_text() for host in HOSTS)
        assert statuses == [0, 0], output
        return output

    return launch


def runs(jobmeter):
    found = [jobmeter.report(folder) for folder in jobmeter.folder.glob("jobmeter-results/*/*")]
    return sorted(found, key=lambda summary: summary["run"]["started"])


def assert_whole(summary, ranks):
    assert (summary["run"]["state"], summary["run"]["exit_code"], summary["missing_ranks"]) == ("complete", 0, [])
    assert sorted(node["host"] for node in summary["nodes"]) == list(HOSTS)
    assert sorted(rank["rank"] for rank in summary["ranks"]) == list(range(ranks))
    assert all(rank["cpu_seconds"] > 0.5 and rank["peak_memory_bytes"] > 5e7 for rank in summary["ranks"])


def weights(output):
    (line,) = re.findall("weights .*", output)
    return line


@pytest.mark.parametrize("rendezvous", ["static", "c10d"])
@pytest.mark.parametrize("inside", [True, False], ids=["inside", "around"])
def test_each_launch_is_one_run_and_trains_the_same(jobmeter, torchrun, rendezvous, inside):
    wrapper = [jobmeter.program, "run", "--"]
    words = ["--no-python", *wrapper, PYTHON, TRAIN] if inside else [TRAIN]
    outputs = [torchrun(rendezvous, *words, before=[] if inside else wrapper) for _ in range(2)]
    assert [output.count(" finished in ") for output in outputs] == [1, 1]
    assert len(runs(jobmeter)) == 2
    for summary in runs(jobmeter):
        assert_whole(summary, 4 if inside else 2)
        assert summary["run"]["name"] == "train_ddp"
    assert {weights(output) for output in outputs} == {weights(torchrun(rendezvous, TRAIN))}


@pytest.mark.parametrize("rendezvous", ["static", "c10d"])
def test_a_restart_is_another_run(jobmeter, torchrun, rendezvous):
    torchrun(rendezvous, "--max-restarts", 3, "--no-python", jobmeter.program, "run", "--", PYTHON, TRAIN, 3)
    first, *_, last = runs(jobmeter)
    assert [rank["exit_code"] for rank in first["ranks"] if rank["rank"] == 3] == [3] and len(first["ranks"]) == 4
    assert_whole(last, 4)
    assert first["run"]["attempt"] == 0 < last["run"]["attempt"]
