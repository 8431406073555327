"""Runs that accumulate in APP.hdf5."""

import os
import shutil
import signal
import subprocess

import pytest

from helpers import real_perun
from helpers.cluster import libfaketime
from helpers.harness import process_state, wait_until
from helpers.perun_files import children, figures, read_tree, real_exports, sample, write_run

RUN_JOULES = 7350


@pytest.fixture
def saver(jobmeter, build):
    class Saver:
        run, out = write_run(jobmeter.folder / "run"), jobmeter.folder / "out"
        file = out / "app.hdf5"

        def start(self, run_id, kind="hdf5", program=build / "tests" / "perun_save", env=None):
            words = [program, self.run, self.out, kind, run_id]
            return subprocess.Popen(words, env=jobmeter.env | (env or {}), stderr=subprocess.PIPE, text=True)

        def __call__(self, *arguments, status=0, **options):
            process = self.start(*arguments, **options)
            complaint = process.communicate(timeout=100)[1]
            assert process.returncode == status, complaint
            return complaint

        def interrupted(self, commands):
            """A copy of the program, which runs these commands the first time that it is about to extend the file."""
            helper = jobmeter.home / "libexec" / "jobmeter" / "jobmeter-hdf5"
            helper.parent.mkdir(parents=True)
            helper.write_text(
                f'#!/bin/sh\nif [ "$1" = extend ] && mkdir "$HOME/once" 2>/dev/null; then {commands}; fi\n'
                f'exec {build}/libexec/jobmeter/jobmeter-hdf5 "$@"\n'
            )
            helper.chmod(0o755)
            return shutil.copy(build / "tests" / "perun_save", jobmeter.home)

        def tree(self):
            jobmeter("perun", "export", self.file, "json")
            (path,) = (path for path in self.out.glob("*.json") if "_" not in path.name)
            return read_tree(path)

    return Saver()


@pytest.mark.sanitized_only
def test_file_names_and_reused_ids(saver):
    for run_id, kind in ("r", "text"), ("r", "csv"), ("r_7", "bench"), ("r", "pickle"), ("r.", "json"):
        saver(run_id, kind)
    names = {"app.hdf5", "app_r.txt", "app_r_1.csv", "app_r_7.json", "app.pkl", "app.json"}
    assert set(os.listdir(saver.out)) == names
    app = read_tree(saver.out / "app.json")
    assert set(children(app)) == {"r", "r_1", "r_7", "r_8", "r."}
    assert figures(app)["energy"] == figures(saver.tree())["energy"] == 5 * RUN_JOULES


@pytest.mark.plain_only
def test_eight_at_once_lose_no_run(saver):
    for process in [saver.start("same", "json") for _ in range(8)]:
        assert process.communicate(timeout=100)[1] == "" and process.returncode == 0
    assert sorted(os.listdir(saver.out)) == ["app.hdf5", "app.json"]
    expected = {"same", *(f"same_{number}" for number in range(1, 8))}
    assert set(children(read_tree(saver.out / "app.json"))) == expected
    assert set(children(saver.tree())) == expected


@pytest.mark.plain_only
def test_taking_turns_with_the_real_perun(jobmeter, saver):
    (jobmeter.folder / "app.py").write_text("import time; time.sleep(0.2)")
    saver("ours")
    real_perun.perun(
        jobmeter, "monitor", "--data_out", saver.out, "--include_backends", "psutil", "-i", "theirs", "app.py"
    )
    before = children(saver.tree())["theirs"]
    assert jobmeter.report(saver.file)["run"]["wall_seconds"] == pytest.approx(figures(before)["runtime"], abs=1e-5)
    saver("ours")
    app = saver.tree()
    assert children(app)["theirs"] == before
    assert set(children(app)) == {"theirs", "ours", "ours_1"} and figures(app)["energy"] == 2 * RUN_JOULES


@pytest.mark.plain_only
@pytest.mark.parametrize(("name", "joules"), [("v0.4.0/single", 330.9639), ("v0.9.1/rounds", 2043.635)])
@pytest.mark.costly
def test_a_file_that_an_older_perun_began(jobmeter, saver, name, joules):
    saver.out.mkdir()
    shutil.copyfile(sample(jobmeter.folder, name) / "sleep3.hdf5", saver.file)
    saver.file.chmod(0o640)
    saver("run1")
    app = saver.tree()
    assert set(children(app)) == {"run1", "run1_1"} and figures(app)["energy"] == pytest.approx(joules + RUN_JOULES)
    assert saver.file.stat().st_mode & 0o777 == 0o640
    if name.startswith("v0.9"):
        real_exports(jobmeter, saver.file, run_id="run1_1")
        assert figures(read_tree(saver.out / "real-hdf5" / "sleep3.json"))["energy"] == figures(app)["energy"]


@pytest.mark.sanitized_only
def test_a_kill_while_writing_leaves_the_file_whole_and_holds_nobody_up(saver):
    saver("first")
    before = saver.file.read_bytes()
    saver("killed", program=saver.interrupted("echo half; kill -9 $PPID; exit"), status=-signal.SIGKILL)
    assert saver.file.read_bytes() == before
    saver("next")
    assert os.listdir(saver.out) == ["app.hdf5"]
    assert set(children(saver.tree())) == {"first", "next"}


@pytest.mark.plain_only
def test_a_writer_that_stalls_loses_its_turn_but_not_its_run(saver):
    """It looks like one on a host that has died, until it wakes."""
    saver("first")
    stalled = saver.start("stalled", program=saver.interrupted("kill -STOP $PPID"))
    wait_until(lambda: process_state(stalled.pid) == "T")
    hurried = libfaketime() | {"FAKETIME": "+0 x10", "FAKETIME_DONT_FAKE_MONOTONIC": "0"}
    saver("meanwhile", env=hurried)
    stalled.send_signal(signal.SIGCONT)
    assert stalled.communicate(timeout=100)[1] == ""
    assert os.listdir(saver.out) == ["app.hdf5"]
    assert set(children(saver.tree())) == {"first", "meanwhile", "stalled"}


@pytest.mark.sanitized_only
def test_a_damaged_file_is_left_alone_and_the_run_is_saved_beside_it(jobmeter, saver):
    saver("first")
    damaged = saver.file.read_bytes()[:5000]
    saver.file.write_bytes(damaged)
    assert f"{saver.file}: it is cut off. The run is in {saver.out}/app_r.pkl" in saver("r", "text", status=1)
    assert "app_r.1.pkl" in saver("r", status=1)
    assert saver.file.read_bytes() == damaged and (saver.out / "app_r.txt").exists()
    saver.file.unlink()
    saver("later")
    for _ in range(2):
        jobmeter("perun", "export", saver.out / "app_r.pkl", "hdf5")
    assert set(children(saver.tree())) == {"later", "r"}


@pytest.mark.plain_only
def test_a_full_disk_leaves_the_file_whole(jobmeter, saver, build, unshare):
    saver("first")
    (jobmeter.folder / "small").mkdir()
    script = f"""mount -t tmpfs -o size={saver.file.stat().st_size * 2 + 40000} none small && cp '{saver.file}' small
        {build}/tests/perun_save '{saver.run}' small hdf5 second; cmp '{saver.file}' small/app.hdf5 && ls -A small"""
    words = [*unshare("--mount"), "sh", "-c", script]
    result = subprocess.run(words, cwd=jobmeter.folder, env=jobmeter.env, capture_output=True, text=True)
    assert "No space left" in result.stderr
    assert result.stdout.split() == ["app.hdf5", "app_second.pkl"]
