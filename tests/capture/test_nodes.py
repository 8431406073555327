"""Nodes that find one folder without a word to each other: by --nodes, and by torchrun's options and variables."""

import os
import time

import pytest

from helpers.harness import label, wait_until
from helpers.ranks import by_rank, finish, run_folders, summaries_in, the_summary

pytestmark = pytest.mark.plain_only


@pytest.fixture
def on(jobmeter, unshare):
    """on("a", ...) starts jobmeter run on a host of that name."""

    def start(host, *arguments, **options):
        prefix = [*unshare("--uts"), "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
        return jobmeter.start("run", "--summary", "json", *arguments, prefix=prefix, **options)

    return start


def hosts_by_run(jobmeter):
    return {folder.name: sorted(path.stem for path in folder.glob("*.jmr")) for folder in run_folders(jobmeter)}


def age(folder, seconds):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - seconds,) * 2)


JOIN = "--run-id", "x", "--nodes"


def test_nodes_at_once_or_in_turn_make_one_run(jobmeter, on):
    summary = the_summary([on(host, *JOIN, 5, "true") for host in "abcde"])
    assert (sorted(by_rank(summary, "host")), summary["run"]["world_size"]) == ([0, 1, 2, 3, 4], 5)
    _, text = finish([on("f", *JOIN, 2, "true")])
    assert "jobmeter report jobmeter-results/true/x-2" in text and not summaries_in(text)
    assert by_rank(the_summary([on("g", *JOIN, 2, "true")]), "host") == {0: "f", 1: "g"}


@pytest.mark.parametrize("second", ["ab", "cd"])
def test_the_same_job_twice_makes_two_runs(jobmeter, on, second):
    for hosts in "ab", second:
        the_summary([on(host, *JOIN, 2, "true") for host in hosts])
    assert hosts_by_run(jobmeter) == {"x": ["a", "b"], "x-2": list(second)}


@pytest.mark.parametrize(("status", "seconds"), [(1, 10), (0, 700)])
def test_a_node_does_not_join_the_remains_of_an_earlier_run(jobmeter, on, status, seconds):
    finish([on("a", *JOIN, 2, "sh", "-c", f"exit {status}")])
    age(run_folders(jobmeter)[0], seconds)
    finish([on("b", *JOIN, 2, "sh", "-c", "true")])
    the_summary([on("a", *JOIN, 2, "sh", "-c", "true")])
    assert hosts_by_run(jobmeter) == {"x": ["a"], "x-2": ["a", "b"]}
    earlier = jobmeter.report(run_folders(jobmeter)[0])
    assert (earlier["missing_ranks"], label(earlier, "/job/cpu_seconds")) == ([1], "partial")


def test_a_job_on_another_boot_clock_is_seen_to_run(jobmeter, unshare):
    jobmeter.start("run", "sleep", 600, prefix=unshare("--time", "--fork", "--boottime=5000"))
    jobmeter.wait_for_samples(1)
    assert jobmeter.report()["run"]["state"] == "running"
    jobmeter.kill_everything()
    wait_until(lambda: jobmeter.report()["run"]["state"] == "interrupted")


def test_a_lone_run_is_not_joined(jobmeter, on):
    jobmeter("run", "--run-id", "x", "true")
    assert the_summary([on(host, *JOIN, 2, "true") for host in "ab"])["run"]["id"] == "x-2"


def test_an_indexed_job_gives_the_ranks(on):
    nodes = [on(host, *JOIN, 2, "true", env={"JOB_COMPLETION_INDEX": index}) for host, index in ("a1", "b0")]
    assert by_rank(the_summary(nodes), "host") == {0: "b", 1: "a"}


def test_nodes_needs_a_run_id(jobmeter):
    assert "--nodes needs a run id" in jobmeter("run", "--nodes", "2", "true", status=125).stderr


def test_rounds_on_several_nodes(on):
    summary = the_summary([on(host, *JOIN, 2, "--rounds", 3, "--warmup-rounds", 1, "true") for host in "ab"])
    assert (len(summary["rounds"]), len(summary["nodes"]), summary["run"]["state"]) == (3, 2, "complete")


def test_torchruns_options_say_which_nodes_belong_together(jobmeter, on):
    torchrun = jobmeter.folder / "torchrun"
    torchrun.symlink_to("/bin/true")
    lines = {
        "a": "--nnodes=2 --node_rank 1 --master-addr b.example --master_port=1 train.py --nnodes 9",
        "b": "--no-python --nnodes 2 --node-rank=0 --master_addr localhost --master-port 1 train.py",
        "c": "--nnodes 1:2 --rdzv-id 7 --rdzv-endpoint c:1 train.py",
        "d": "--rdzv_id=7 --rdzv_endpoint=c:1 --nnodes=1:2 train.py",
    }
    summaries = summaries_in(finish([on(host, torchrun, *line.split()) for host, line in lines.items()])[1])
    hosts = sorted((by_rank(summary, "host") for summary in summaries), key=lambda run: min(run.values()))
    assert hosts[0] == {0: "b", 1: "a"} and sorted(hosts[1].values()) == ["c", "d"]


def test_torchruns_variables_can_repeat(jobmeter, on):
    def worker(rank):
        env = {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "a", "MASTER_PORT": "29500", "RANK": str(rank)}
        env |= {"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2", "GROUP_WORLD_SIZE": "2", "GROUP_RANK": str(rank // 2)}
        return on("ab"[rank // 2], "true", env=env)

    first, second = (the_summary([worker(rank) for rank in range(4)]) for _ in range(2))
    assert second["run"]["id"] == first["run"]["id"] + "-2"
    assert by_rank(first, "host") == by_rank(second, "host") == dict(enumerate("aabb"))
