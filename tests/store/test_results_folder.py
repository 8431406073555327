"""The results stay out of the job's way, and outlive whatever it does to their folder."""

import json
import os
import shutil
import signal
import stat
import subprocess

import pytest

from helpers.harness import wait_until
from helpers.ranks import run_folders, start_ranks, the_summary, wait_for_recorders

pytestmark = pytest.mark.sanitized_only
GIT = "git", "-c", "user.name=test", "-c", "user.email=test@localhost"
UNTIL_GO = 'touch "$HOME/waiting"; until [ -e "$HOME/go" ]; do sleep 0.02; done'


def git(folder, *words):
    return subprocess.run([*GIT, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def make_repository(folder):
    folder.mkdir(exist_ok=True)
    (folder / "file").write_text("text\n")
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "First")
    return folder


def start_waiting(jobmeter, *options, before="true"):
    job = jobmeter.start("run", "--name", "job", "--interval", 0.05, *options, "sh", "-c", f"{before}; {UNTIL_GO}")
    wait_until((jobmeter.home / "waiting").exists)
    return job


def let_end(jobmeter, job):
    (jobmeter.home / "go").touch()
    stderr = job.communicate(timeout=60)[1]
    assert job.returncode == 0, stderr
    return stderr


def kill(jobmeter, job):
    jobmeter.kill_everything()
    job.communicate()
    wait_until(lambda: not jobmeter.processes())


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def pending_files(jobmeter):
    return [*jobmeter.home.glob(".local/state/jobmeter/pending/*"), *jobmeter.home.parent.glob("tmp/*/.pending/*")]


def listed(jobmeter, *sources):
    return [(run["id"], run["state"]) for run in json.loads(jobmeter("list", "-f", "json", *sources).stdout)]


def test_a_clone_into_the_working_folder_succeeds(jobmeter):
    origin = make_repository(jobmeter.home / "origin")
    summary = jobmeter.record("git", "clone", origin, ".").summary
    (folder,) = run_folders(jobmeter)
    assert files_in(folder) == sorted([f"{os.uname().nodename}.jmr", "report.html", "summary.json"])
    assert (jobmeter.folder / summary["run"]["folder"], summary["warnings"]) == (folder, [])
    assert git(jobmeter.folder, "status", "--porcelain") == ""
    assert pending_files(jobmeter) == []


@pytest.mark.parametrize("home", ["usable", "unusable", "the working folder"])
def test_the_folder_stays_empty_through_all_rounds(jobmeter, home):
    env = {"HOME": {"usable": str(jobmeter.home), "unusable": "/dev/null"}.get(home, str(jobmeter.folder))}
    result = jobmeter.record("--rounds", 3, "ls", "-A", env=env)
    assert (result.stdout, len(result.summary["rounds"])) == ("", 3)
    assert len(jobmeter.report()["rounds"]) == 3 and pending_files(jobmeter) == []
    assert [path.name for path in jobmeter.folder.iterdir()] == ["jobmeter-results"]


def test_the_folder_stays_empty_for_the_ranks_of_a_node(jobmeter):
    summary = the_summary(start_ranks(jobmeter, 3, "--rounds", 2, "sh", "-c", 'sleep 0.$R; [ -z "$(ls -A)" ]'))
    wait_for_recorders(jobmeter)
    assert (len(summary["ranks"]), len(summary["rounds"]), len(run_folders(jobmeter))) == (3, 2, 1)
    assert pending_files(jobmeter) == []


def test_a_command_that_cannot_start_leaves_nothing(jobmeter):
    jobmeter("run", "no-such-program", status=127)
    assert (list(jobmeter.folder.iterdir()), pending_files(jobmeter)) == ([], [])


def test_the_rounds_before_one_that_cannot_start_arrive(jobmeter):
    script = jobmeter.home / "once"
    script.write_text('#!/bin/sh\nrm "$0"\n')
    script.chmod(0o755)
    jobmeter("run", "--rounds", 2, script, status=127)
    (folder,) = run_folders(jobmeter)
    assert (folder / "summary.json").exists() and pending_files(jobmeter) == []


def test_a_pending_run_is_found_meanwhile_and_after_a_kill(jobmeter):
    job = start_waiting(jobmeter, "--run-id", "one")
    jobmeter.wait_for_samples(3)
    whole_path = jobmeter.folder / "jobmeter-results/job/one"
    for source in "job", "job/one", "jobmeter-results/job/one", "./jobmeter-results/job/one/", whole_path:
        assert jobmeter.report(source)["run"]["state"] == "running"
    assert len(jobmeter.report("jobmeter-results")["runs"]) == 1
    assert listed(jobmeter) == listed(jobmeter, "job") == listed(jobmeter, "jobmeter-results") == [("one", "running")]
    assert jobmeter.report(whole_path, cwd="/")["run"]["id"] == "one"
    jobmeter("report", cwd=jobmeter.home, status=1)
    assert stat.S_IMODE((jobmeter.home / ".local/state/jobmeter/pending").stat().st_mode) == 0o700

    kill(jobmeter, job)
    assert list(jobmeter.folder.iterdir()) == []
    assert jobmeter.report()["run"]["state"] == "interrupted"
    jobmeter("run", "--name", "job", "--run-id", "one", "true")
    assert listed(jobmeter) == [("one", "interrupted"), ("one-2", "complete")]
    assert (len(run_folders(jobmeter)), pending_files(jobmeter)) == (2, [])


def test_another_run_leaves_a_living_pending_run_its_id_and_place(jobmeter):
    job = start_waiting(jobmeter, "--run-id", "one")
    (jobmeter.folder / "file").touch()
    assert jobmeter.record("--name", "job", "--run-id", "one", "true").summary["run"]["id"] == "one-2"
    assert [folder.name for folder in run_folders(jobmeter)] == ["one-2"]
    let_end(jobmeter, job)
    assert listed(jobmeter) == [("one", "complete"), ("one-2", "complete")]


def test_a_pending_run_replaces_none_that_the_job_brings(jobmeter):
    jobmeter("run", "--name", "job", "--run-id", "one", "--output-dir", jobmeter.home / "old", "true")
    before = (jobmeter.home / "old/job/one/summary.json").read_text()
    run = jobmeter.record("--name", "job", "--run-id", "one", "cp", "-r", jobmeter.home / "old", "jobmeter-results")
    assert run.summary["run"]["folder"] == "jobmeter-results/job/one-2"
    assert (jobmeter.folder / "jobmeter-results/job/one/summary.json").read_text() == before


def test_a_pending_run_follows_no_link_that_the_job_brings(jobmeter):
    target = jobmeter.home / "target"
    target.mkdir()
    summary = jobmeter.record("ln", "-s", target, "jobmeter-results").summary
    assert "symbolic link" in summary["warnings"][0] and list(target.iterdir()) == []
    assert jobmeter.report()["job"] == summary["job"]


@pytest.mark.plain_only
def test_a_pending_place_that_would_vanish_is_left_once_the_folder_is_not_empty(jobmeter, unshare):
    state = jobmeter.home / "state"
    state.mkdir()
    mount = *unshare("--mount"), "sh", "-c", f'mount -t tmpfs none {state} && exec "$@"', "sh"
    script = 'sleep 0.7; ls -A > "$HOME/seen"; touch file; sleep 60'
    job = jobmeter.start("run", "sh", "-c", script, prefix=mount, env={"XDG_STATE_HOME": str(state)})
    jobmeter.wait_for_samples(1)
    kill(jobmeter, job)
    assert (jobmeter.home / "seen").read_text() == "" and jobmeter.report()["run"]["state"] == "interrupted"


def test_a_named_output_folder_appears_at_once(jobmeter):
    assert jobmeter("run", "--output-dir", "out", "ls").stdout == "out\n"


@pytest.mark.parametrize("interval", [0.05, 30])
def test_git_clean_and_a_later_kill_lose_no_round(jobmeter, interval):
    make_repository(jobmeter.folder)
    script = 'echo >> "$HOME/count"; [ $(wc -l < "$HOME/count") -lt 3 ] && exit; sleep 0.7; git clean -qfdx'
    job = start_waiting(jobmeter, "--rounds", 4, "--run-id", "one", "--interval", interval, before=script)
    results = jobmeter.folder / "jobmeter-results"
    wait_until(lambda: len(files_in(results)) == 4 and not pending_files(jobmeter), seconds=10)
    assert git(jobmeter.folder, "status", "--porcelain") == ""
    if interval < 1:
        jobmeter.wait_for_samples(jobmeter.report()["run"]["samples"] + 3)
    kill(jobmeter, job)
    summary = jobmeter.report()
    assert (len(summary["rounds"]), summary["run"]["state"]) == (3, "interrupted")


def test_every_round_may_delete_the_results(jobmeter):
    make_repository(jobmeter.folder)
    summary = jobmeter.record("--rounds", 3, "--warmup-rounds", 1, "git", "clean", "-qfdx").summary
    (folder,) = run_folders(jobmeter)
    assert (len(summary["rounds"]), len(list(folder.glob("*.jmr")))) == (3, 4)
    assert git(jobmeter.folder, "status", "--porcelain") == "" and pending_files(jobmeter) == []


def test_ranks_may_delete_the_results_in_every_round(jobmeter):
    (jobmeter.folder / "file").touch()
    script = "sleep 0.2; [ $R != 0 ] || rm -r jobmeter-results 2>/dev/null; true"
    summary = the_summary(start_ranks(jobmeter, 3, "--rounds", 3, "sh", "-c", script))
    assert (len(summary["ranks"]), len(summary["rounds"]), len(run_folders(jobmeter))) == (3, 3, 1)


SLOW_REMOVAL = """
import os, shutil, time
folder = os.open("jobmeter-results", os.O_RDONLY)
for name in os.listdir(folder):
    os.unlink(name, dir_fd=folder) if name == ".gitignore" else shutil.rmtree(name, dir_fd=folder)
time.sleep(1.5)
os.rmdir("jobmeter-results")
"""


def test_nothing_comes_back_while_the_job_is_still_deleting(jobmeter):
    (jobmeter.folder / "file").touch()
    jobmeter("run", "python3", "-c", SLOW_REMOVAL)
    assert (jobmeter.folder / "jobmeter-results/.gitignore").exists() and len(run_folders(jobmeter)) == 1


def test_a_folder_that_the_job_has_emptied_stays_empty(jobmeter):
    (jobmeter.folder / "file").touch()
    assert jobmeter("run", "sh", "-c", "rm -r ./*; sleep 1.2; ls -A").stdout == ""
    assert len(run_folders(jobmeter)) == 1


@pytest.mark.parametrize("is_empty", [True, False])
@pytest.mark.parametrize("change", ["rm -r work; mkdir work", "mv work old; mkdir work", "rm -r work"])
def test_a_job_that_replaces_its_folder_gets_its_report(jobmeter, change, is_empty):
    jobmeter.folder.chmod(0o750)
    if not is_empty:
        (jobmeter.folder / "file").touch()
    summary = jobmeter.record("sh", "-c", f"cd ..; {change}").summary
    (folder,) = run_folders(jobmeter)
    assert json.loads((folder / "summary.json").read_text())["job"] == summary["job"]
    assert (folder / "report.html").exists() and (folder.parent.parent / ".gitignore").exists()
    assert "mkdir" in change or stat.S_IMODE(jobmeter.folder.stat().st_mode) == 0o750


def test_each_round_starts_in_the_folder_that_the_last_one_made(jobmeter):
    result = jobmeter.record("--rounds", 2, "sh", "-c", "ls; cd ..; rm -r work; mkdir work; touch work/new")
    assert (result.stdout, len(result.summary["rounds"])) == ("new\n", 2)


def test_a_renamed_folder_takes_its_run_along(jobmeter):
    jobmeter("run", "mv", "../work", "../renamed")
    assert not jobmeter.folder.exists()
    assert jobmeter.report(cwd=jobmeter.folder.with_name("renamed"))["run"]["state"] == "complete"


@pytest.mark.parametrize("is_empty", [True, False])
def test_the_totals_arrive_after_the_recorder_is_killed(jobmeter, is_empty):
    if not is_empty:
        (jobmeter.folder / "file").touch()
    job = start_waiting(jobmeter)
    jobmeter.wait_for_samples(2)
    os.kill(jobmeter.pid_of("jobmeter-rec"), signal.SIGKILL)
    shutil.rmtree(jobmeter.folder / "jobmeter-results", ignore_errors=True)
    let_end(jobmeter, job)
    (folder,) = run_folders(jobmeter)
    assert json.loads((folder / "summary.json").read_text())["run"]["samples"] >= 2


@pytest.mark.parametrize("link", ["jobmeter-results", "jobmeter-results/true"])
def test_a_link_in_place_of_a_results_folder_is_not_followed(jobmeter, link):
    target = jobmeter.home / "target"
    target.mkdir()
    (jobmeter.folder / link).parent.mkdir(exist_ok=True)
    (jobmeter.folder / link).symlink_to(target)
    assert f"{link} is a symbolic link" in jobmeter("run", "true").stderr
    assert list(target.iterdir()) == [] and jobmeter.report("true")["run"]["state"] == "complete"


def test_a_link_that_the_user_names_is_followed_but_none_beneath_it(jobmeter):
    target = jobmeter.home / "target"
    target.mkdir()
    (jobmeter.folder / "link").symlink_to(target)
    jobmeter("run", "--output-dir", "link", "true")
    assert len(list(target.glob("true/*/summary.json"))) == 1
    (target / "false").symlink_to(jobmeter.home)
    assert "symbolic link" in jobmeter("run", "--output-dir", "link", "false", status=125).stderr


def test_runs_that_start_together_in_an_empty_folder_all_arrive(jobmeter):
    jobs = [jobmeter.start("run", "--quiet", "--run-id", "same", "true") for _ in range(12)]
    assert [job.communicate()[1] for job in jobs] == [""] * 12
    assert sorted(run_id for run_id, _ in listed(jobmeter)) == sorted(folder.name for folder in run_folders(jobmeter))
    assert (len(run_folders(jobmeter)), pending_files(jobmeter)) == (12, [])


def test_a_pending_run_does_not_take_the_empty_file_of_one_that_is_starting(jobmeter):
    other = f"jobmeter-results/sh/one/{os.uname().nodename}.jmr"
    jobmeter("run", "--run-id", "one", "sh", "-c", f"mkdir -p jobmeter-results/sh/one; touch {other}")
    assert (jobmeter.folder / other).stat().st_size == 0 and jobmeter.report("sh/one-2")["run"]["exit_code"] == 0


def test_a_run_that_was_killed_on_another_machine_arrives_after_its_silence(jobmeter, unshare):
    script = f'"$@" sleep 60 & until {jobmeter.program} report >/dev/null 2>&1; do sleep 0.1; done'
    jobmeter("run", "--name", "old", prefix=[*unshare("--pid", "--fork", "--mount-proc"), "sh", "-c", script, "sh"])
    jobmeter("run", "true")
    (recording,) = jobmeter.home.rglob("*.jmr")
    os.utime(recording, (0, 0))
    jobmeter("run", "true")
    assert (len(run_folders(jobmeter)), pending_files(jobmeter)) == (3, [])


@pytest.mark.plain_only
@pytest.mark.parametrize("when", ["before", "meanwhile", "before a deletion"])
def test_a_full_home_folder_costs_no_recording(jobmeter, unshare, when):
    fill = 'cat /dev/zero > "$HOME/filler" 2>/dev/null'
    script = f'mount -t tmpfs -o size=64k none "$HOME"; {"" if when == "meanwhile" else fill}\n"$@"'
    job = {"before": "ls -A; sleep 1", "meanwhile": f"{fill}; sleep 1"}.get(when, "rm -r jobmeter-results; sleep 1")
    if when == "before a deletion":
        (jobmeter.folder / "file").touch()
    prefix = *unshare("--mount"), "sh", "-c", script, "sh"
    result = jobmeter.record("--interval", 0.01, "sh", "-c", job, prefix=prefix)
    assert result.stdout == "" and jobmeter.report()["run"]["samples"] == result.summary["run"]["samples"] > 10
    assert jobmeter.report()["run"]["state"] == "complete"


@pytest.mark.parametrize(
    ("options", "away", "back"),
    [
        ([], "git stash --all", "git stash pop"),
        (["--output-dir", "out"], "git stash --include-untracked", "git stash pop"),
        ([], "mv jobmeter-results ../aside", "mv -T ../aside jobmeter-results"),
        (["--output-dir", "out"], "rm -r out", "mkdir out"),
    ],
)
def test_a_job_may_set_the_results_aside_and_bring_them_back(jobmeter, options, away, back):
    (make_repository(jobmeter.folder) / "file").write_text("changed\n")
    jobmeter.env |= {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    run = jobmeter.record(*options, "sh", "-ec", f"sleep 0.1; {away}; sleep 1.2; {back}").summary["run"]
    assert listed(jobmeter, *options) == [(run["id"], "complete")] and pending_files(jobmeter) == []
    assert jobmeter.report(*options)["run"]["samples"] == run["samples"]


def test_an_emptied_folder_stays_empty_whatever_path_names_the_results(jobmeter):
    (jobmeter.folder / "file").touch()
    options = "--output-dir", jobmeter.folder / "jobmeter-results"
    assert jobmeter("run", *options, "sh", "-c", "rm -r ./*; sleep 1.2; ls -A").stdout == ""


def test_quick_rounds_of_ranks_find_their_folder_restored(jobmeter):
    (jobmeter.folder / "file").touch()
    ranks = start_ranks(jobmeter, 3, "--rounds", 6, "sh", "-c", "[ $R != 0 ] || rm -rf jobmeter-results")
    assert len(the_summary(ranks)["rounds"]) == 6
