"""Under Slurm's cgroup plugins, the summary agrees with the files of the job's cgroup."""

import json
import shlex
import uuid
from collections.abc import Iterator
from typing import Any

import pytest
from guest import BOOT, Guest
from guest_cgroups import number_in

from helpers.harness import MB, MIB

PRINT_FILES = """
cd /sys/fs/cgroup$(sed 's|^0::||; s|/step_.*||' /proc/self/cgroup)
grep -H . memory.max memory.peak memory.events cpuset.cpus.effective
"""
LAUNCHERS = pytest.mark.parametrize("launcher", ["", "srun"], ids=["sbatch", "srun"])


@pytest.fixture(scope="module", autouse=True)
def slurm_in_the_guest(guest: Guest) -> Iterator[None]:
    guest.run((BOOT / "slurm.sh").read_text())
    yield
    guest.run("scancel --user alice; systemctl stop test-slurmd test-slurmctld test-munged")


class Batch:
    """A batch job that records a command, and then prints its cgroup's files."""

    def __init__(self, guest: Guest, options: str, launcher: str, command: str, before: str = "") -> None:
        self.guest, self.name = guest, uuid.uuid4().hex
        script = f"{before}\n{launcher} jobmeter run --name {self.name} {command}\n{PRINT_FILES}"
        self.script = guest.start(
            f"sbatch --job-name {self.name} --output {self.name}.out {options} --wrap {shlex.quote(script)}\n"
            f'while [ "$(squeue --noheader --name {self.name})" ]; do sleep 2; done\n'
            f"cat {self.name}.out",
            "alice",
        )

    def finish(self) -> tuple[dict[str, Any], str]:
        output = self.script.wait().stdout
        return json.loads(self.guest.run(f"jobmeter report --format json {self.name}", "alice").stdout), output


def memory_advice(summary: dict[str, Any]) -> dict[str, Any]:
    return next(line for line in summary["slurm"]["next"] if line["resource"] == "node_memory_bytes")


def assert_allocation_agrees(summary: dict[str, Any], files: str, cpus: int, memory: int) -> None:
    job, requested = summary["job"], summary["slurm"]["requested"]
    assert job["memory_limit_bytes"] == requested["node_memory_bytes"] == number_in(files, "memory.max:") == memory
    assert job["cpu_cores_allowed"] == requested["cpus"] == cpus
    assert ("cpuset.cpus.effective:0-1" in files) == (cpus == 2)


@LAUNCHERS
@pytest.mark.parametrize("cpus", [1, 2])
def test_allocation_and_peak(guest: Guest, launcher: str, cpus: int) -> None:
    options, launcher = f"--cpus-per-task {cpus} --mem 600M", launcher and f"srun --cpus-per-task {cpus}"
    summary, files = Batch(guest, options, launcher, "known_use separate 150 2 3").finish()
    assert_allocation_agrees(summary, files, cpus, 600 * MIB)
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(300 * MB, rel=0.03)
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(number_in(files, "memory.peak:"), rel=0.1)
    assert (summary["job"]["oom_kills"], summary["slurm"]["end"]["cause"]) == (0, "completed")


def test_two_tasks_share_one_limit(guest: Guest) -> None:
    summary, files = Batch(guest, "--ntasks 2 --mem-per-cpu 300M", "srun", "known_use separate 150 1 6").finish()
    assert summary["run"]["world_size"] == 2
    assert_allocation_agrees(summary, files, 2, 600 * MIB)
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(number_in(files, "memory.peak:"), rel=0.1)


def test_a_step_with_a_limit_of_its_own(guest: Guest) -> None:
    summary, files = Batch(guest, "--mem 600M", "srun --mem 200M", "known_use spike 400 0").finish()
    assert (summary["job"]["memory_limit_bytes"], number_in(files, "memory.max:")) == (200 * MIB, 600 * MIB)
    assert summary["job"]["oom_kills"] == number_in(files, "oom_kill") == 1


@pytest.mark.parametrize("launcher", ["", "srun", "srun --ntasks 2"], ids=["sbatch", "srun", "two tasks"])
def test_oom_kill(guest: Guest, launcher: str) -> None:
    tasks = 2 if "ntasks" in launcher else 1
    command = "sh -c 'exec known_use spike $((SLURM_PROCID ? 10 : 400)) 4'"
    summary, files = Batch(guest, f"--ntasks {tasks} --mem 200M", launcher, command).finish()
    assert summary["job"]["oom_kills"] == number_in(files, "oom_kill") == 1
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(number_in(files, "memory.peak:"), rel=0.1)
    assert summary["slurm"]["end"]["cause"] == "out_of_memory"
    assert memory_advice(summary)["amount"] >= 400 * MIB


def test_thrashing_job_is_told_to_ask_for_more(guest: Guest) -> None:
    before = "dd if=/dev/zero of=input bs=1M count=400 oflag=direct"
    summary, _ = Batch(guest, "--mem 300M", "srun", "paging read-repeatedly input 20", before).finish()
    guest.run("rm input", "alice")
    memory = memory_advice(summary)
    assert summary["findings"][0]["id"] == "page_cache_thrashing"
    assert memory["amount"] > 400 * MIB and memory["line"].split()[-1] in summary["findings"][0]["advice"]


def test_time_limit(guest: Guest) -> None:
    """Both jobs wait for the limit at the same time, since that takes over a minute."""
    jobs = [Batch(guest, "--time 1 --mem 200M", launcher, "sleep 600") for launcher in ("", "srun")]
    for job in jobs:
        summary, output = job.finish()
        assert "DUE TO TIME LIMIT" in output
        assert (summary["slurm"]["end"]["cause"], summary["slurm"]["requested"]["seconds"]) == ("time_limit", 60)
        assert summary["job"]["oom_kills"] == 0
