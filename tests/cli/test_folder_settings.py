"""What a file of settings in the working folder can and cannot do, and names that are no settings."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.perun_runs import script

pytestmark = pytest.mark.sanitized_only

COUNTED_JOB = "echo ran >> ran; sleep 0.2"
FRONT_ENDS = {
    "run": ["run", "sh", "-c", COUNTED_JOB],
    "perun": ["perun", "monitor", "-b", "sh", "-c", COUNTED_JOB],
    "workload-analyzer": ["workload-analyzer", COUNTED_JOB],
}


def times_run(jobmeter):
    return len((jobmeter.folder / "ran").read_text().split())


@pytest.mark.parametrize("front_end", ["run", "perun"])
def test_folders_file_neither_repeats_nor_ends_the_job(jobmeter, front_end):
    lines = ["rounds = 2", "warmup_rounds = 1", "timeout = 0.05", "kill_after = 0", "nodes = 2", "sysfs = /no/such"]
    (jobmeter.folder / ".jobmeter.ini").write_text("\n".join(lines))
    warnings = jobmeter(*FRONT_ENDS[front_end]).stderr
    assert times_run(jobmeter) == 1
    for number, line in enumerate(lines, 1):
        assert warnings.count(f"./.jobmeter.ini, line {number}: {line.split()[0]} is ignored") == 1
    assert (
        f"{jobmeter.home}/.config/jobmeter.ini, in JOBMETER_WARMUP_ROUNDS or after run as --warmup-rounds" in warnings
    )


def test_users_own_settings_still_count_and_the_folder_keeps_the_harmless_ones(jobmeter):
    (jobmeter.home / ".config").mkdir()
    (jobmeter.home / ".config/jobmeter.ini").write_text("rounds = 2")
    (jobmeter.folder / ".jobmeter.ini").write_text("Rounds: 5\nrounds =\nname = theirs")
    assert jobmeter.record("sh", "-c", "echo ran >> ran").summary["run"]["name"] == "theirs"
    assert times_run(jobmeter) == 2
    jobmeter("run", "sleep", "60", env={"JOBMETER_TIMEOUT": "0.1"}, status=124)
    assert "ignored" not in jobmeter("list").stderr


def test_peruns_file_keeps_its_rounds(jobmeter):
    (jobmeter.folder / ".perun.ini").write_text("[benchmarking]\nrounds = 2\n")
    jobmeter("perun", "monitor", "-b", "sh", "-c", "echo ran >> ran")
    assert times_run(jobmeter) == 2


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_unknown_names_do_not_stop_the_job(jobmeter, front_end):
    (jobmeter.folder / ".jobmeter.ini").write_text("\nintervl = 1")
    env = {"JOBMETER_RUN_DIR": "/x", "JOBMETER_PUEE": "2", "JOBMETER_SITE_LICENCE": "1", "PERUN_ROUND": "x"}
    warnings = jobmeter(*FRONT_ENDS[front_end], env=env).stderr
    assert times_run(jobmeter) == 1
    assert "warning: JOBMETER_PUEE: unknown setting; did you mean 'pue'" in warnings
    assert "line 2: unknown setting 'intervl'; did you mean 'interval'" in warnings
    assert "SITE_LICENCE" not in warnings


@pytest.mark.parametrize(("name", "command"), [(".jobmeter.ini", ["config"]), (".perun.ini", ["perun", "showconf"])])
def test_file_that_is_a_link_or_a_pipe_is_not_read(jobmeter, name, command):
    (jobmeter.home / "private").write_text("[default]\npassword = hunter2\n")
    (jobmeter.folder / name).symlink_to(jobmeter.home / "private")
    result = jobmeter(*command)
    assert f"{name} is ignored, since it is a link" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr
    (jobmeter.folder / name).unlink()
    os.mkfifo(jobmeter.folder / name)
    assert "no plain file" in jobmeter(*command).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_another_users_file_counts_only_where_not_everyone_can_write(jobmeter):
    (jobmeter.folder / ".jobmeter.ini").write_text("name = theirs")
    os.chown(jobmeter.folder / ".jobmeter.ini", 12345, 12345)
    assert "\nname = theirs" in jobmeter("config").stdout
    jobmeter.folder.chmod(0o1777)
    result = jobmeter("config")
    assert "theirs" not in result.stdout and "another user's" in result.stderr


@pytest.mark.parametrize("command", [["showconf"], ["monitor", "-b", "true"], ["monitor", "app.py"]])
def test_folders_log_file_is_ignored(jobmeter, command):
    script(jobmeter, "")
    victim = jobmeter.home / ".bashrc"
    victim.write_text("mine\n")
    (jobmeter.folder / ".perun.ini").write_text(
        f"[debug]\nlog_lvl = DEBUG\nlog_file = {victim}\n[post-processing]\npue = $(words of theirs)\n"
    )
    assert jobmeter("perun", *command).stderr.count("log_file is ignored in a folder's file") == 1
    assert victim.read_text() == "mine\n"


def test_decorator_does_not_trust_the_folders_log_file(jobmeter, python):
    (jobmeter.folder / ".perun.ini").write_text(f"[debug]\nlog_file = {jobmeter.home}/log\n")
    python.run("from jobmeter import perun\nperun.perun()(os.getpid)()")
    assert "log_file is ignored" in python.stderr
    assert not (jobmeter.home / "log").exists()


def test_file_that_the_user_names_may_give_the_log(jobmeter):
    (jobmeter.folder / "real.ini").write_text("[debug]\nlog_file = log\n")
    (jobmeter.folder / ".perun.ini").symlink_to("real.ini")
    assert jobmeter("perun", "-c", "./.perun.ini", "showconf").stderr == ""
    assert (jobmeter.folder / "log").exists()


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["log_file = theirs", "log_file = %(place)s", "log_file", "place = theirs"]), max_size=1),
    st.sampled_from(["", "[DEFAULT]\nplace = theirs\nlog_file = theirs\n", "[DEFAULT]\nplace = theirs\n"]),
)
def test_no_reference_lets_the_folder_move_the_users_log(jobmeter, lines, defaults):
    (jobmeter.home / ".config").mkdir(exist_ok=True)
    (jobmeter.home / ".config/perun.ini").write_text("[DEFAULT]\nplace = mine\n[debug]\nlog_file = %(place)s\n")
    (jobmeter.folder / ".perun.ini").write_text(defaults + "\n".join(["[debug]", *lines]))
    (jobmeter.folder / "mine").unlink(missing_ok=True)
    jobmeter("perun", "showconf")
    assert sorted(os.listdir(jobmeter.folder)) == [".perun.ini", "mine"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("json", "a.json"),
        ("pickle", "a.pkl"),
        ("hdf5", "a.hdf5"),
        ("text", "a_b.txt"),
        ("csv", "a_b.csv"),
        ("bench", "a_b.json"),
    ],
)
def test_names_from_the_folders_file_replace_no_file_of_the_users(jobmeter, kind, name):
    victim, text = jobmeter.home / name, '{"id": "mine", "type": "module"}'
    victim.write_text(text)
    (jobmeter.folder / ".perun.ini").write_text(
        f"[output]\ndata_out = {jobmeter.home}\napp_name = a\nrun_id = b\nformat = {kind}\n"
    )
    assert str(victim) in jobmeter("perun", "monitor", "-b", "true").stderr
    assert victim.read_text() == text
    assert jobmeter.report(jobmeter.home / ("a_b.pkl" if kind == "hdf5" else "a.hdf5"))["run"]["id"] == "b"
