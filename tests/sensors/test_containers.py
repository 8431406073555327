"""The commands and claims of docs/containers.md, in namespaces."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from helpers.agents import Agent
from helpers.harness import KNOWN_USE, MIB, ROOT, label

pytestmark = pytest.mark.plain_only
PAGE = (ROOT / "docs" / "containers.md").read_text()
ENTRYPOINT, INDEXED_JOB, DAEMON_SET = (json.loads(words)[1:] for words in re.findall(r'\["jobmeter", .*\]', PAGE))


@pytest.fixture
def container(unshare):
    def words(host="pod", setup="true"):
        spaces = unshare("--pid", "--fork", "--mount-proc", "--uts", "--net", "--ipc", "--cgroup")
        return [*spaces, "sh", "-c", f'hostname {host} && {setup} && exec "$@"', "sh"]

    return words


def test_the_line_in_the_log_is_a_report(jobmeter, container):
    read_only = 'mount --bind -o ro "$PWD" "$PWD" && cd "$PWD"'
    log = jobmeter(*ENTRYPOINT, "sh", "-c", "exit 3", prefix=container(setup=read_only), status=3).stderr
    assert not list(jobmeter.folder.iterdir())
    (jobmeter.folder / "line.json").write_text(log.splitlines()[-1])
    assert jobmeter.report("line.json")["run"]["exit_code"] == 3


def own_cgroup_only(controller):
    """A runtime mounts the container's own cgroup as the root of the hierarchy."""
    if os.path.exists("/sys/fs/cgroup/cgroup.controllers"):
        return "mount -t tmpfs none /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup"
    options = re.search(rf":((?:\w+,)*{controller}(?:,\w+)*):", Path("/proc/self/cgroup").read_text())[1]
    folder = f"/sys/fs/cgroup/{controller}"
    return f"mount -t tmpfs none /sys/fs/cgroup && mkdir {folder} && mount -t cgroup -o {options} none {folder}"


@pytest.mark.parametrize("sysfs", ["/sys", "host"])
def test_limits_are_those_of_the_container(jobmeter, container, cgroup, sysfs):
    (jobmeter.folder / "host").mkdir()
    for controller, limit, field in ("cpu", 0.5, "cpu_cores_allowed"), ("memory", 256 * MIB, "memory_limit_bytes"):
        setup = f"mount --rbind /sys host && {own_cgroup_only(controller)}"
        prefix = [*cgroup(controller, limit), *container(setup=setup)]
        summary = jobmeter.record("--sysfs", sysfs, KNOWN_USE, "burn", 0.05, prefix=prefix).summary
        assert summary["job"][field] == limit


def test_recording_outlives_a_killed_container(jobmeter, container):
    process = jobmeter.start(*ENTRYPOINT, "sleep", 60, prefix=container())
    jobmeter.wait_for_samples(5)
    os.kill(jobmeter.pid_of("jobmeter"), signal.SIGKILL)
    assert "{" not in process.communicate()[1] and jobmeter.processes() == {}
    assert jobmeter.report()["run"]["samples"] >= 5


def test_gpu_whose_driver_lists_the_hosts_pids(jobmeter, container, gpus):
    gpus.set({"0.utilization": 90})
    steps = gpus.shell({"0.processes": "4000000:2048"}) + "; sleep 0.5"
    summary = jobmeter.record("sh", "-c", steps, prefix=container()).summary
    assert (summary["gpus"][0]["used_by_job"], summary["gpus"][0]["mean_utilization_percent"]) == (None, 90)
    assert label(summary, "/energy/job/joules") != "measured"


def test_indexed_job(jobmeter, container):
    def start(index):
        words = [word.replace("/results", "results") for word in INDEXED_JOB]
        env = {"JOB_COMPLETION_INDEX": str(index), "JOBMETER_RUN_ID": "uid"}
        return jobmeter.start(*words, "sleep", 0.2, prefix=container(f"train-{index}"), env=env)

    logs = [pod.communicate()[1] for pod in [start(index) for index in (2, 0, 1)]]
    (summary,) = [json.loads(line) for log in logs for line in log.splitlines() if line.startswith("{")]
    assert [(rank["rank"], rank["host"]) for rank in summary["ranks"]] == [(i, f"train-{i}") for i in range(3)]
    start(1).communicate()
    assert {path.name for path in jobmeter.folder.glob("results/sleep/*")} == {"uid", "uid-2"}


def test_daemon_set(jobmeter, gpus, unshare):
    gpus.set({"0.processes": f"{os.getpid()}:2048"})
    (jobmeter.folder / "token").write_text("a-token-that-is-long-enough")
    here = {"0.0.0.0:9612": "127.0.0.1:0", "/secret/token": "token", "$(NODE)": "node-7"}
    confined = [
        *unshare("--mount"),
        "sh",
        "-c",
        'mount -o remount,bind,ro / && exec setpriv --bounding-set=-all "$@"',
        "sh",
    ]
    agent = Agent(jobmeter, *(here.get(word, word) for word in DAEMON_SET[1:]), prefix=confined)
    assert (agent.ask("/healthz").status, agent.ask("/status").status) == (200, 401)
    status = json.loads(agent.ask("/status", headers={"Authorization": "Bearer a-token-that-is-long-enough"}).text)
    assert status["host"] == "node-7" and status["gpus"][0]["processes"][0]["pid"] == os.getpid()
    assert status["gpus"][0]["processes"][0]["name"] or "hidepid" in Path("/proc/mounts").read_text()
    agent.stop()
