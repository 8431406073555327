"""Real sbatch takes every piece of advice, merged into the script that it is about."""

import random

import pytest

from helpers import slurm_trials as trials
from helpers.harness import MIB

pytestmark = pytest.mark.plain_only


def test_requests_that_would_wait_for_ever_count_as_refused(slurm):
    beyond = [
        ("--partition=short", "--time=151"),
        ("--partition=short", "--mem=9001"),
        ("--mem=15001",),
        ("--partition=narrow", "--cpus-per-task=7"),
        ("--partition=narrow", "--nodes=2", "--exclude=n1"),
    ]
    assert set(trials.refusals(slurm, [*beyond, ("--mem=15000",)])) == set(beyond)


@pytest.mark.costly
def test_slurm_runs_the_advice_for_each_form_and_outcome(jobmeter, slurm):
    chance, advice, seen = random.Random(1), {}, set()
    for job in trials.run_jobs(slurm, trials.requests(slurm, seed=1, count=8)):
        for outcome in trials.OUTCOMES:
            summary = trials.describe(jobmeter, slurm, job, outcome, chance)
            for name, new, removed, words in trials.pieces_of_advice(summary):
                seen.add(name)
                advice[trials.merged(job.options, new, removed)] = job.options, outcome, words
    assert [(*advice[options], why) for options, why in trials.refusals(slurm, advice).items()] == []
    assert seen >= {"request", "oom_killed", "memory_near_limit", "memory_growth", "memory_overrequested", "gpu_unused"}
    assert seen >= {"cpu_serial", "cpu_contended", "gpu_starved_cpu", "gpu_errors", "node_unused"}


def test_the_limits_of_the_partition_the_node_and_the_cluster_are_read(slurm):
    jobs = trials.run_jobs(slurm, [(f"--partition={name}",) for name in ("short", "thin", "narrow")])
    keys = "max_time_seconds", "max_memory_per_node_bytes", "max_memory_per_cpu_bytes", "max_cpus_per_node"
    assert [[job.records["limits"][key] for key in keys] for job in jobs] == [
        [9000, 9000 * MIB, None, None],
        [86400, None, 1500 * MIB, None],
        [None, 15500 * MIB, None, 6],
    ]
    assert {job.records["limits"]["node_memory_bytes"] for job in jobs} == {15000 * MIB}
