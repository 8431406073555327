"""Work that begins and ends between two samples: discarded children, and launchers that return at once."""

import random
import subprocess
from pathlib import Path

import pytest

from helpers.harness import KNOWN_USE, Jobmeter, label, reason, wait_until
from helpers.trees import Tree

CPU = "/job/cpu_seconds"
NO_SAMPLE = ["--interval", "60"]
# The cgroup is first read a moment after the start.
PAUSE = "sleep 0.3"


@pytest.mark.parametrize("has_neighbour", [False, True])
def test_cgroup_shows_children_that_were_discarded_unseen(jobmeter: Jobmeter, cgroup, has_neighbour: bool) -> None:
    waiting_shell = ["sh", "-c", '"$@"; true', "sh"] if has_neighbour else []
    script = f"{PAUSE}; {KNOWN_USE} unwaited-children 5 0.06 0"
    summary = jobmeter.record(*NO_SAMPLE, "sh", "-c", script, prefix=cgroup("cpuacct", 0) + waiting_shell).summary
    assert label(summary, CPU) == "partial" and "SA_NOCLDWAIT" in reason(summary, CPU)
    assert label(summary, "/job/peak_memory_bytes") == "partial"


@pytest.mark.parametrize(
    "script",
    [
        f"{KNOWN_USE} children 500 0",
        f"for i in 1 2 3 4; do {KNOWN_USE} threads 250 0; done",
        f"{KNOWN_USE} orphan 0.2 5",
        f"{KNOWN_USE} burn 5 >/dev/null 2>&1 & sleep 0.2",
    ],
)
def test_cgroup_does_not_label_an_ordinary_job(jobmeter: Jobmeter, cgroup, script: str) -> None:
    summary = jobmeter.record(*NO_SAMPLE, "sh", "-c", f"{PAUSE}; {script}", prefix=cgroup("cpuacct", 0)).summary
    jobmeter.kill_everything()
    assert label(summary, CPU) == "measured"


# A child that has ended shows in its parent only once it is reaped, so the second speaks only after that.
@pytest.mark.parametrize(
    "work",
    [
        f"exec {KNOWN_USE} burn 0.2",
        f"{KNOWN_USE} burn 0.2 >/dev/null; echo; read end",
        f"({KNOWN_USE} burn 0.2 &); read end",
    ],
    ids=["itself", "a child", "an orphan"],
)
def test_neighbour_in_the_cgroup_does_not_label_the_job(jobmeter: Jobmeter, cgroup, work: str) -> None:
    inside = cgroup("cpuacct", 0)
    script = f"echo ready; until [ -e started ]; do :; done; {work}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*inside, "sh", "-c", script], cwd=jobmeter.folder, **pipes) as neighbour:
        neighbour.stdout.readline()
        job = jobmeter.start("run", "sh", "-c", f"{PAUSE}; : >started; cat", prefix=inside, stdin=subprocess.PIPE)
        neighbour.stdout.readline()
        job.communicate("")
    assert label(jobmeter.report(), CPU) == "measured"


@pytest.mark.parametrize(("path", "expected"), [("/job", "partial"), ("/", "measured")])
def test_cpu_counter_of_cgroup_v2(jobmeter: Jobmeter, path: str, expected: str) -> None:
    counter = f"sys/fs/cgroup{path}/cpu.stat"
    tree = Tree(jobmeter)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        wait_until(lambda: "(cat) S" in Path(f"/proc/{idle.pid}/stat").read_text())
        tree.write(
            {
                "proc/self/cgroup": f"0::{path}",
                "proc/self/mountinfo": "1 1 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
                f"sys/fs/cgroup{path}/cgroup.procs": str(idle.pid),
                counter: "usage_usec 7000000",
            }
        )
        summary = jobmeter.record("-i", "0.05", *tree.job({}, 1, {counter: "usage_usec 97000000"})).summary
    assert label(summary, CPU) == expected


def record_script(jobmeter: Jobmeter, script: str, *command: str) -> dict:
    """Runs job.sh, with stand-ins for launchers that return at once and reach no host."""
    files = {jobmeter.home / name: "" for name in ("docker", "kubectl", "sbatch", "ssh", "srun")}
    files |= {jobmeter.folder / "job.sh": script, jobmeter.folder / "inner.sh": "sbatch a.sh"}
    for path, text in files.items():
        path.write_text(f"#!/usr/bin/env bash\n{text}\n")
        path.chmod(0o755)
    env = {"PATH": f"{jobmeter.home}:{jobmeter.folder}:{jobmeter.env['PATH']}"}
    return jobmeter.record(*NO_SAMPLE, *(command or ["./job.sh"]), env=env).summary


CALLS = [
    ("docker run -d image", "docker"),
    ("if true; then kubectl apply -f a.yml; fi", "kubectl"),
    ('id="$(sbatch --parsable a.sh)"', "sbatch"),
    ("id=`sbatch a.sh`", "sbatch"),
    ("sbatch <<END\ntrue\nEND", "sbatch"),
    ("for host in a b; do\n  ssh -f $host make\ndone", "ssh"),
    ("go() { A=1 timeout 9 docker \\\n  run -v $(pwd):/here image; }; go", "docker"),
    ("case a in a) (srun true) ;; esac", "srun"),
    ("./inner.sh", "sbatch"),
    (". inner.sh", "sbatch"),
]
# The query opens the launcher's file, so only the reading of the text keeps these from a label.
MENTIONS = [
    "docker images # don't; docker run image",
    "docker images; echo 'a; docker run image' \"b; docker run image\"",
    "docker images; cat <<-'END'\ndon't\ndocker run image\n\tEND",
    "ssh -N -L 1:a:1 host",
    "if false; then kubectl apply -f a.yml; fi",
    "command -v pdsh-absent && /absent/pdsh -w a make; echo $((1 << 2)) ${#HOME}",
]


@pytest.mark.parametrize(("script", "program"), CALLS)
def test_launcher_that_no_sample_sees(jobmeter: Jobmeter, script: str, program: str) -> None:
    summary = record_script(jobmeter, script)
    assert label(summary, CPU) == "partial" and f"call of {program}, which was used" in reason(summary, CPU)


@pytest.mark.parametrize("command", ["job.sh", "bash -eo pipefail job.sh", "env A=1 sh job.sh", "sh -c ./job.sh"])
def test_ways_to_start_the_script(jobmeter: Jobmeter, command: str) -> None:
    assert label(record_script(jobmeter, "sbatch a.sh", *command.split()), CPU) == "partial"


@pytest.mark.parametrize("script", MENTIONS)
def test_launcher_that_is_only_mentioned(jobmeter: Jobmeter, script: str) -> None:
    summary = record_script(jobmeter, script)
    assert label(summary, CPU) == "measured" and summary["warnings"] == []


@pytest.mark.parametrize("seed", range(4))
def test_call_is_found_wherever_it_stands_among_mentions(jobmeter: Jobmeter, seed: int) -> None:
    chance = random.Random(seed)
    script, program = chance.choice(CALLS[2:5])
    lines = [*MENTIONS, script]
    chance.shuffle(lines)
    assert f"call of {program}," in reason(record_script(jobmeter, "\n".join(lines)), CPU)


def test_launcher_that_only_the_script_can_find(jobmeter: Jobmeter) -> None:
    summary = record_script(jobmeter, "mkdir bin; cp /bin/true bin/condor_submit; PATH=bin; condor_submit a")
    assert "condor_submit, which jobmeter could not watch" in reason(summary, CPU)


def test_broken_script_is_left_to_the_shell(jobmeter: Jobmeter) -> None:
    chance = random.Random(0)
    pieces = ["$(", ")", "(", "`", "'", '"', "\\", "<<", "<<-", "#", "\n", " ", ";", "A=1", "if", "sh", ".", "./job.sh"]
    script = "exit\n" + "".join(chance.choices(pieces, k=20000)) + "$(" * 100 + "\\"
    assert label(record_script(jobmeter, script), CPU) == "measured"
