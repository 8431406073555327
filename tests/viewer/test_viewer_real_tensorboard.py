"""The tensorboard format and local viewers, with the real TensorBoard and XProf."""

import os
import subprocess
from pathlib import Path

import pytest

from helpers import synthetic
from helpers.harness import BUILD, ROOT, wait_until
from helpers.viewers import REAL_TENSORBOARD, check_it_is_private, get, listening_sockets, viewer_fixture  # noqa: F401

JAX_PYTHON = BUILD / "viewer-venv" / "bin" / "python"
USE, POWER = "GPU use (percent)/GPU 0", "GPU power (watts)/GPU 0"
SIGNALS = {
    "job_cpu_seconds": 1,
    "gpu_utilization_percent": [(40, 90), (100, 0)],
    "gpu_power_watts": [(40, 300), (60, None), (100, 70)],
    "gpu_memory_bytes": 8 << 30,
    "gpu_job_processes": 1,
}


def recorded_run(viewer, signals=SIGNALS):
    folder = viewer.jobmeter.folder / "jobmeter-results" / "train" / "1"
    folder.mkdir(parents=True, exist_ok=True)
    synthetic.write(folder / "node.jmr", signals)
    return folder


def write_loss(folder):
    from tensorboard.summary import Writer

    writer = Writer(str(folder))
    writer.add_scalar("loss", 0.5, step=7)
    writer.close()


def scalars(url, run, tag):
    wait_until(lambda: tag in get(url, "data/plugin/scalars/tags").get(run, {}))
    return get(url, "data/plugin/scalars/scalars", run=run, tag=tag)


def test_event_files_have_the_curves_and_valid_checksums(viewer, jobmeter):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run, board = recorded_run(viewer), jobmeter.folder / "new" / "board"
    for _ in range(2):
        jobmeter("report", run, "--format", "tensorboard", "-o", board)
    assert len(list(board.iterdir())) == 1
    events = EventAccumulator(str(board)).Reload()
    power = {point.step: point.value for point in events.Scalars(POWER)}
    assert (power[20_000], power[80_000]) == (300, 70) and 50_000 not in power
    assert all(point.wall_time == pytest.approx(1.7e9 + point.step / 1000, abs=1e-3) for point in events.Scalars(USE))
    assert {point.value for point in events.Scalars("Job CPU (cores)/All threads")} == {1}
    assert "summary" in events.Tags()["tensors"]


def test_other_event_files_keep_their_folder(viewer, jobmeter):
    run, logs = recorded_run(viewer), viewer.folder("logs", "events.out.tfevents.1.theirs")
    jobmeter("report", run, "--format", "tensorboard", "-o", logs)
    assert sorted(path.name for path in logs.iterdir()) == ["events.out.tfevents.1.theirs", "jobmeter-synthetic-1"]
    blocked = jobmeter("report", run, "--format", "tensorboard", "-o", run / "node.jmr" / "x", status=1)
    assert "Not a directory" in blocked.stderr


@pytest.mark.plain_only
@pytest.mark.costly
def test_a_run_appears_beside_the_loss(viewer, jobmeter):
    viewer.link(REAL_TENSORBOARD)
    run = recorded_run(viewer)
    write_loss(run / "loss")
    made = viewer("create", "-l", "train/1")
    assert "warning" not in made.stderr
    url = viewer("connect").stdout.strip()
    assert "profile" in get(url, "data/plugins_listing")
    assert [point[1:] for point in scalars(url, "loss", "loss")] == [[7, 0.5]]
    use = scalars(url, "tensorboard", USE)
    assert {value for _, step, value in use if step < 39_000} == {90}
    assert {value for _, step, value in use if step > 41_000} == {0}

    finding = jobmeter.report(run)["findings"][0]
    tag = f"findings/1 {finding['id']}"
    wait_until(lambda: {"summary", tag} <= set(get(url, "data/plugin/text/tags").get("tensorboard", [])))
    (text,) = get(url, "data/plugin/text/text", run="tensorboard", tag=tag)
    assert finding["summary"] in text["text"]
    (text,) = get(url, "data/plugin/text/text", run="tensorboard", tag="summary")
    assert "<table>" in text["text"] and "\\" not in text["text"]

    assert [address for address, _ in listening_sockets(jobmeter.processes())] == ["0100007F"] * 2
    if os.geteuid() == 0:
        check_it_is_private(jobmeter, url)

    recorded_run(viewer, SIGNALS | {"gpu_utilization_percent": 55})
    viewer.create(run)
    wait_until(lambda: {point[2] for point in scalars(url, "tensorboard", USE)} == {55}, 60)
    viewer("delete", "-l", "train/1")
    wait_until(lambda: not jobmeter.processes())


def test_these_tests_run_the_releases_that_are_installed():
    header = (ROOT / "src" / "viewer" / "viewer.h").read_text()
    wanted = [line.split('"')[1] for line in header.splitlines() if "_REQUIREMENT " in line]
    assert len(wanted) == 2 and set(wanted) <= set((ROOT / "tests" / "requirements.txt").read_text().split())


@pytest.mark.plain_only
@pytest.mark.skipif(not JAX_PYTHON.exists(), reason="JAX is not installed")
@pytest.mark.costly
def test_a_jax_profile_opens(viewer, jobmeter):
    job = """
import jax, jax.numpy as jnp
with jax.profiler.trace("logs"):
    jax.jit(lambda x: x @ x)(jnp.ones((256, 256))).block_until_ready()
"""
    env = jobmeter.env | {"JAX_PLATFORMS": "cpu"}
    subprocess.run([JAX_PYTHON, "-c", job], cwd=jobmeter.folder, env=env, check=True)
    viewer.link(REAL_TENSORBOARD)
    url = viewer.create("logs")["url"]
    (run,) = get(url, "data/plugin/profile/runs")
    assert "trace_viewer@" in get(url, "data/plugin/profile/run_tools", run=run)
    host = get(url, "data/plugin/profile/hosts", run=run, tag="trace_viewer@")[0]["hostname"]
    trace = get(url, "data/plugin/profile/data", run=run, tag="trace_viewer@", host=host)
    assert any("dot" in event.get("name", "") for event in trace["traceEvents"])


@pytest.mark.plain_only
@pytest.mark.skipif("TEST_DOWNLOADS" not in os.environ, reason="it downloads; scripts/test-viewers runs it")
@pytest.mark.costly
def test_install(viewer, jobmeter):
    viewer.link(BUILD / "venv" / "bin" / "python3")
    # pip needs this user's settings to find its index.
    own = {key: value for key, value in os.environ.items() if key not in jobmeter.env}
    own["XDG_CONFIG_HOME"] = os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))
    create = jobmeter.start("viewer", "create", "-l", viewer.folder("logs"), "--install", env=own)
    progress = create.communicate(timeout=600)[1]
    assert create.returncode == 0, progress
    assert "profile" in get(viewer("connect").stdout.strip(), "data/plugins_listing")
