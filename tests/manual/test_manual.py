"""Runs the commands that the manual shows, page by page, on a host that reaches no network."""

import contextlib
import gzip
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers import codecarbon_files
from helpers.agents import make_certificate, server_program
from helpers.cluster import HEAD
from helpers.harness import ROOT, StandInGpus, wait_until
from helpers.pages import DOCS, blocks
from helpers.viewers import viewer_fixture, write_stand_in  # noqa: F401

pytestmark = pytest.mark.plain_only

IS_OURS = re.compile(r"(^|[ |/])jobmeter [a-z]")
# Such a command is right if it is still there after a moment, and ends when it is asked to.
GOES_ON = re.compile(r"jobmeter (agent|attach)|--watch|--serve")
MOMENT_SECONDS = 0.5
# What the manual leaves for the reader to fill in.
PLACEHOLDERS = {
    "[options] [--] COMMAND...": "true",
    "PID [--duration 10m]": "$$ --duration 10m",
    "[--id ID] ": "",
    "jobmeter run -- git clone URL .": "git init -q a; mkdir b; cd b; jobmeter run -- git clone ../a .",
    "/scratch/results": "$PWD/jobmeter-results",
    # It needs a package index, so scripts/test-viewers runs it.
    " --install": "",
}
# The page's own agents take the default port.
WORKER = "127.0.0.1:9700"
GPU_LOG = "timestamp, utilization.gpu [%], memory.used [MiB], power.draw [W]\n" + "".join(
    f"2026/03/01 09:15:{second:02}.000, 80 %, 1000 MiB, 200 W\n" for second in range(10)
)
DMON_LOG = (
    "# gpu    pwr  gtemp     sm    mem\n# Idx      W      C      %      %\n" + "    0    200     60     80     20\n" * 5
)
SCRIPTS = {
    **dict.fromkeys(["app", "worker", "benchmark", "bench.sh"], "sleep 0.02"),
    "bin/ssh": 'shift; exec "$@"',
    "bin/gh": "cat",
    "bin/torchrun": 'while [ $# -gt 0 ]; do [ "$1" != --no-python ] || { shift; exec "$@"; }; shift; done',
    "bin/python": 'exec python3 "$@"',
    **dict.fromkeys(["bin/mpirun", "bin/mpiexec"], 'exec mpirun.mpich "$@"'),
    **dict.fromkeys(["bin/flux", "bin/jsrun", "bin/deepspeed"], 'until [ "$1" = jobmeter ]; do shift; done; exec "$@"'),
}
# The runs and files that a page takes for granted.
EARLIER = {
    "clusters": "for id in mpi-5f3a9c1e slurm-4242.0; do jobmeter run --name train --run-id $id true; done",
    "fleets": "jobmeter run --name train true",
    "viewers": "mkdir logs; jobmeter run --name train true",
    "compare": "for id in before after; do jobmeter run --name queues --run-id $id true; done",
    "checks": "jobmeter run --name bench sleep 0.5; jobmeter report -o baseline.json",
    "perun-files": """jobmeter run --name train true; jobmeter perun monitor --format json train.py
        for id in old new; do jobmeter perun monitor --run_id $id train.py; done""",
}


def commands(page):
    lines = re.sub(r" +# .*", "", "".join(blocks(page, "", "sh")).replace("\\\n", "")).splitlines()
    return [
        line for line in lines if IS_OURS.search(line) and not re.match(r"jobmeter( top)?: |cd |sudo |source ", line)
    ]


# The tutorial runs a real job, so it has a test of its own.
PAGES = [
    page for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))] if commands(page) and page.stem != "tutorial"
]


def furnish(jobmeter):
    folder = jobmeter.folder
    for path in folder / "bin", folder / "build", jobmeter.home / ".local" / "bin":
        path.mkdir(parents=True)
    for name, text in SCRIPTS.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    for name in "bin/jobmeter", "build/jobmeter":
        (folder / name).symlink_to(jobmeter.program)
    files = dict.fromkeys(["train.py", "simulate.py", "script.py"], "import time; time.sleep(0.6)")
    files |= dict.fromkeys(["gpu.csv", "before.csv", "after.csv"], GPU_LOG)
    for name, text in (files | {"token": "x" * 32, "workers.txt": WORKER}).items():
        (folder / name).write_text(text)
    (folder / "token").chmod(0o600)
    (folder / "dmon.log.gz").write_bytes(gzip.compress(DMON_LOG.encode()))
    certificate, key = make_certificate(folder)
    shutil.move(key, folder / "key.pem")
    shutil.move(certificate, folder / "cert.pem")
    jobmeter.env["PATH"] = f"{folder / 'bin'}:{jobmeter.env['PATH']}"


def start_a_farm(jobmeter, cluster):
    """An agent with a GPU, and a Prometheus with the shipped configuration, which scrapes it more often."""
    folder = shutil.copytree(ROOT / "integrations" / "prometheus", jobmeter.folder / "prometheus")
    (folder / "prometheus.yml").write_text((folder / "prometheus.yml").read_text().replace("15s", "1s"))
    (folder / "workers.yml").write_text(f"- targets: ['{WORKER}']")
    # By default it takes 5 s to find its targets.
    flags = f"--config.file={folder}/prometheus.yml", "--scrape.discovery-reload-interval=100ms"
    flags += (f"--storage.tsdb.path={folder}/data",)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    cluster.start(*cluster.on(HEAD), "jobmeter", "agent", "--listen", WORKER, env=StandInGpus(folder).env, **quiet)
    cluster.start(*cluster.on(HEAD), server_program("prometheus"), *flags, **quiet)
    ask = [*cluster.on(HEAD), "jobmeter", "fit", "--vram", "1GiB", "--prometheus", "localhost:9090"]
    wait_until(lambda: time.sleep(0.2) or cluster.run(*ask, status=None).returncode == 0, 60)


def write_codecarbon_results(jobmeter):
    rows = [codecarbon_files.row(0x6FA20000, start=codecarbon_files.START, project_name="small")]
    rows.append(codecarbon_files.row(1, project_name="large"))
    for name in ".", "before", "after":
        (jobmeter.folder / name).mkdir(exist_ok=True)
        (jobmeter.folder / name / "emissions.csv").write_text(codecarbon_files.text(rows))


def stand_in_for_the_cloud(jobmeter, request):
    path = jobmeter.env["PATH"]
    tools = request.getfixturevalue("viewer").tools
    write_stand_in(tools / "tensorboard", "tensorboard_server.py")
    write_stand_in(tools / "gcloud", "gcloud.py")
    jobmeter.env["PATH"] = f"{tools}:{path}"


def check_in_a_terminal(cluster, shell):
    keyboard, terminal = os.openpty()
    process = cluster.start(*shell, stdin=terminal, stdout=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    with open(keyboard, "r+b", buffering=0) as screen, contextlib.suppress(OSError):
        shown = b""
        while b"q quit" not in shown:
            shown += screen.read(4096)
        screen.write(b"q")
        while screen.read(4096):
            pass
    assert (process.communicate(timeout=30)[1], process.returncode) == ("", 0), shell[-1]


def check(cluster, line):
    for placeholder, value in PLACEHOLDERS.items():
        line = line.replace(placeholder, value)
    shell = [*cluster.on(HEAD), "bash", "-o", "pipefail", "-ec", line]
    if line.startswith("jobmeter top"):
        check_in_a_terminal(cluster, shell)
        return
    if not GOES_ON.search(line):
        result = cluster.run(*shell, status=None)
        assert result.returncode == 0, f"{line}\n{result.stderr}"
        return
    process = cluster.start(*shell)
    with pytest.raises(subprocess.TimeoutExpired):
        print(line, process.communicate(timeout=MOMENT_SECONDS))
    os.killpg(process.pid, signal.SIGTERM)
    process.communicate(timeout=30)
    assert process.returncode in (0, -signal.SIGTERM), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands(jobmeter, cluster, request, page):
    furnish(jobmeter)
    if any(line.startswith("srun jobmeter run") for line in commands(page)):
        request.getfixturevalue("slurm")
    if page.stem == "fleets":
        start_a_farm(jobmeter, cluster)
    if page.stem == "codecarbon":
        write_codecarbon_results(jobmeter)
    if page.stem == "viewers":
        stand_in_for_the_cloud(jobmeter, request)
    cluster.run(*cluster.on(HEAD), "bash", "-ec", EARLIER.get(page.stem, ""))
    for line in commands(page):
        check(cluster, line)


def test_python(jobmeter):
    furnish(jobmeter)
    # Plotting is pandas' own, and needs matplotlib.
    before = "import pandas; pandas.DataFrame.plot = lambda self, x, y: self[[x, y]]\n"
    before += "batches, step, evaluate = [[1], [2]], len, float\n"
    code = before + "".join(blocks(ROOT / "docs" / "python.md", "python"))
    env = jobmeter.env | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", code], cwd=jobmeter.folder, env=env, check=True)
    assert [region["name"] for region in jobmeter.report()["regions"]] in (["step", "train"], ["train", "step"])


def test_settings_file(jobmeter):
    (text,) = blocks(ROOT / "docs" / "settings.md", "ini")
    Path(jobmeter.folder, ".jobmeter.ini").write_text(text)
    assert jobmeter.record("true").summary["run"]["folder"].startswith(f"{jobmeter.home}/runs/")
