"""Results on a file server that stops, through tests/stand_ins/file_server.c. tests/kernel has a real one."""

import csv
import io
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from helpers.harness import BUILD, label, wait_until
from helpers.perun_runs import results, script
from helpers.ranks import finish, run_folders, start_ranks, summaries_in, wait_for_recorders

UNTIL_GO = 'echo >> "$HOME/waiting"; until [ -e "$HOME/go" ]; do sleep 0.02; done'
STOP = 'touch "$SERVER_STOPPED"'


class Server:
    """It holds the working folder."""

    def __init__(self, jobmeter):
        self.jobmeter, self.stopped = jobmeter, jobmeter.home / "stopped"
        (jobmeter.folder / "file").touch()
        jobmeter.env |= {"SERVED_FOLDER": str(jobmeter.folder), "SERVER_STOPPED": str(self.stopped)}
        jobmeter.env |= {"LD_LIBRARY_PATH": str(BUILD / "tests"), "LD_PRELOAD": "libfile_server.so"}
        jobmeter.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def come_back(self):
        """Returns once all of jobmeter's processes have ended."""
        self.stopped.unlink()
        wait_until(lambda: not self.jobmeter.processes())
        assert not list(self.jobmeter.home.parent.glob("tmp/**/*.jmr"))

    def saved_summary(self):
        self.come_back()
        (folder,) = run_folders(self.jobmeter)
        return json.loads((folder / "summary.json").read_text())


@pytest.fixture
def server(jobmeter):
    return Server(jobmeter)


def test_sampling_goes_on_and_the_recording_is_whole_afterwards(jobmeter, server):
    printed = jobmeter.record("-i", 0.05, "sh", "-c", f"{STOP}; sleep 2; exit 3", status=3).summary
    assert "does not answer" in printed["warnings"][0] and printed["run"]["samples"] > 20
    local_copy = printed["warnings"][0].rpartition(" is in ")[2].rstrip(".")
    assert jobmeter.report(local_copy, cwd=jobmeter.home)["job"] == printed["job"]
    saved = server.saved_summary()
    assert (saved["job"], saved["warnings"], label(saved, "/run/samples")) == (printed["job"], [], "measured")


def test_the_next_run_saves_one_whose_recorder_was_killed_while_it_waited(jobmeter, server):
    printed = jobmeter.record("sh", "-c", STOP).summary
    jobmeter.kill_everything()
    wait_until(lambda: not jobmeter.processes())
    server.stopped.unlink()
    jobmeter("run", "true")
    (recording,) = jobmeter.folder.glob(f"jobmeter-results/{printed['run']['name']}/*/*.jmr")
    assert jobmeter.report(recording)["job"] == printed["job"]


def test_killed_runs_with_one_id_are_all_saved(jobmeter, server):
    server.stopped.touch()
    options = "run", "-n", "j", "--run-id", 7
    jobs = [
        jobmeter.start(*options, *more, "echo", word) for word, more in [("a", ()), ("b", ()), ("c", ("--rounds", 2))]
    ]
    assert finish(jobs)[0] == [0] * 3
    jobmeter.kill_everything()
    wait_until(lambda: not jobmeter.processes())
    server.stopped.unlink()
    jobmeter("run", "true")
    runs = [jobmeter.report(folder)["run"] for folder in jobmeter.folder.glob("jobmeter-results/j/*")]
    assert sorted((run["command"][-1], run["state"]) for run in runs) == [(word, "complete") for word in "abc"]


def test_a_killed_recorder_does_not_split_a_run_that_began_without_its_folder(jobmeter, server):
    server.stopped.touch()
    job = jobmeter.start("run", "sh", "-c", UNTIL_GO)
    wait_until((jobmeter.home / "waiting").exists)
    server.stopped.unlink()
    jobmeter.wait_for_samples(1)
    os.kill(jobmeter.pid_of("jobmeter-rec"), signal.SIGKILL)
    (jobmeter.home / "go").touch()
    job.communicate(timeout=60)
    (folder,) = run_folders(jobmeter)
    assert jobmeter.report(folder)["run"]["state"] == "complete"


def start_node(jobmeter, unshare, node, launch, command=("echo",)):
    """One of two nodes of a DeepSpeed launch. All launches have the same address and port."""
    env = {"RANK": node, "CROSS_RANK": node, "WORLD_SIZE": 2, "CROSS_SIZE": 2, "LOCAL_SIZE": 1, "MASTER_ADDR": "n0"}
    prefix = *unshare("--uts"), "sh", "-c", f'hostname n{node}; exec "$@"', "sh"
    return jobmeter.start("run", *command, launch, prefix=prefix, env={key: str(value) for key, value in env.items()})


def nodes_by_folder(jobmeter):
    def launches_in(folder):
        return [(path.stem, jobmeter.report(path)["run"]["command"][-1]) for path in sorted(folder.glob("*.jmr"))]

    return sorted(map(launches_in, run_folders(jobmeter)))


def test_launches_in_an_outage_are_not_mixed(jobmeter, server, unshare):
    server.stopped.touch()
    recorders = {}
    for launch in "AB":
        assert "started within" in finish([start_node(jobmeter, unshare, node, launch) for node in (0, 1)])[1]
        for pid in (pid for pid, name in jobmeter.processes().items() if name == "jobmeter-rec"):
            node = int(b"\0RANK=1\0" in b"\0" + Path(f"/proc/{pid}/environ").read_bytes())
            if pid not in recorders.values():
                recorders[node, launch] = pid
                os.kill(pid, signal.SIGSTOP)
    server.stopped.unlink()
    for turn in (0, "B"), (1, "A"), (0, "A"), (1, "B"):
        os.kill(recorders[turn], signal.SIGCONT)
        wait_until(lambda turn=turn: recorders[turn] not in jobmeter.processes())
    assert nodes_by_folder(jobmeter) == [[("n0", launch), ("n1", launch)] for launch in "AB"]
    assert [jobmeter.report(folder)["run"]["state"] for folder in run_folders(jobmeter)] == ["complete"] * 2


def test_killed_nodes_that_share_a_temporary_folder_are_saved_as_one_run(jobmeter, server, unshare):
    jobs = [start_node(jobmeter, unshare, node, "A", ("sh", "-c", UNTIL_GO)) for node in (0, 1)]
    wait_until(lambda: sum(path.stat().st_size > 0 for path in jobmeter.folder.glob("*/*/*/*.jmr")) == 2)
    server.stopped.touch()
    (jobmeter.home / "go").touch()
    finish(jobs)
    jobmeter.kill_everything()
    wait_until(lambda: not jobmeter.processes())
    server.stopped.unlink()
    # The local copies are kept by user id, which the nodes' namespaces can change.
    jobmeter("run", "true", prefix=unshare("--uts"))
    (folder,) = jobmeter.folder.glob("jobmeter-results/sh*/*")
    assert jobmeter.report(folder)["run"]["state"] == "complete"


def test_a_node_on_time_does_not_complete_a_launch_from_the_outage(jobmeter, server, unshare):
    server.stopped.touch()
    finish([start_node(jobmeter, unshare, 0, "A")])
    server.come_back()
    finish([start_node(jobmeter, unshare, 1, "B")])
    assert nodes_by_folder(jobmeter) == [[("n0", "A")], [("n1", "B")]]


def test_readers_do_not_join_halves_of_two_launches_from_an_outage(jobmeter, server, unshare):
    server.stopped.touch()
    for node, launch in enumerate("AB"):
        finish([start_node(jobmeter, unshare, node, launch)])
    server.come_back()
    table = jobmeter("report", "--format", "csv", "jobmeter-results").stdout
    *runs, _total = csv.DictReader(io.StringIO(table))
    assert [run["state"] for run in runs] == ["interrupted"] * 2


@pytest.mark.parametrize("change", ["cp -al jobmeter-results backup", "chmod a-w jobmeter-results/*/*/*.jmr"])
def test_a_job_can_link_or_protect_the_recording(jobmeter, server, change):
    ordinary = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
    job = f"until [ -s jobmeter-results/*/*/*.jmr ]; do sleep 0.02; done; {change}; sleep 0.6"
    printed = jobmeter.record("bash", "-c", job, prefix=ordinary).summary
    assert printed["warnings"] == [] and jobmeter.report() == printed
    assert bool(jobmeter.recording().stat().st_mode & 0o200) != change.startswith("chmod")


@pytest.mark.parametrize("is_served", [True, False])
def test_a_slow_mkdir_leaves_one_folder(jobmeter, server, is_served):
    env = {"SLOW_MKDIR": "/j/7"} | ({} if is_served else {"SERVED_FOLDER": "/elsewhere"})
    summary = jobmeter.record("-n", "j", "--run-id", 7, "true", env=env).summary
    (folder,) = run_folders(jobmeter)
    assert (folder.name, summary["warnings"]) == ("7", [])
    assert sorted(path.suffix for path in folder.iterdir()) == [".html", ".jmr", ".json"]


@pytest.mark.parametrize("step", ["/run", "/node.0"])
def test_a_slow_mkdir_does_not_split_a_launch(jobmeter, server, unshare, step):
    jobmeter.env["SLOW_MKDIR"] = step
    finish([start_node(jobmeter, unshare, node, "A") for node in (0, 1)])
    wait_for_recorders(jobmeter)
    assert nodes_by_folder(jobmeter) == [[("n0", "A"), ("n1", "A")]]


def test_a_missing_command_is_reported_without_the_server(jobmeter, server):
    server.stopped.touch()
    job = jobmeter.start("run", "nosuch")
    assert "command not found" in job.communicate(timeout=20)[1] and job.returncode == 127


def test_rounds_start_without_the_server_and_replace_no_earlier_run(jobmeter, server):
    jobmeter("run", "--run-id", "one", "echo")
    server.stopped.touch()
    result = jobmeter.record("--run-id", "one", "--rounds", 3, "echo")
    assert result.stdout == "\n\n\n" and ".jobmeter.ini are ignored" in result.stderr
    server.come_back()
    first, second = run_folders(jobmeter)
    assert (len(list(first.glob("*.jmr"))), second.name, len(jobmeter.report(second)["rounds"])) == (1, "one-2", 3)


@pytest.mark.plain_only
def test_the_server_may_stop_at_any_call(jobmeter, server):
    """A server that has just answered is no promise for the next call."""

    def start(call):
        folder = jobmeter.folder / str(call)
        folder.mkdir()
        (folder / "file").touch()
        env = {"SERVER_STOPPED": str(jobmeter.home / f"stopped-{call}"), "STOPS_AT_CALL": str(call)}
        return jobmeter.start("run", "--rounds", 2, "true", cwd=folder, env=env)

    assert finish([start(0)])[0] == [0]
    calls = (jobmeter.home / "stopped-0.calls").stat().st_size
    assert calls > 10
    # In batches, for the sake of a low limit on descriptors.
    for first in range(1, calls + 1, 45):
        statuses, text = finish([start(call) for call in range(first, min(first + 45, calls + 1))])
        assert set(statuses) == {0}, text


@pytest.mark.parametrize("stops_first", [False, True])
def test_ranks_lose_no_round(jobmeter, server, stops_first):
    if stops_first:
        server.stopped.touch()
    statuses, text = finish(start_ranks(jobmeter, 3, "--rounds", 4, "sh", "-c", STOP))
    (printed,), saved = summaries_in(text), server.saved_summary()
    assert statuses == [0] * 3 and printed["job"] == saved["job"]
    assert (len(saved["ranks"]), len(saved["rounds"]), saved["run"]["state"]) == (3, 4, "complete")
    assert f"not saved in {saved['run']['folder']} yet" in text


def test_failed_ranks_say_where_the_report_will_be(jobmeter, server):
    statuses, text = finish(start_ranks(jobmeter, 2, "sh", "-c", f"{STOP}; exit 3"))
    assert statuses == [3, 3] and "jobmeter report jobmeter-results/" in text
    assert server.saved_summary()["run"]["exit_code"] == 3


def test_results_elsewhere_do_not_wait_for_the_working_folder(jobmeter, server):
    options = "--output-dir", jobmeter.home / "results"
    summary = jobmeter.record(*options, "--rounds", 2, "-i", 0.05, "sh", "-c", f"{STOP}; sleep 0.6").summary
    assert (len(summary["rounds"]), summary["warnings"], label(summary, "/run/samples")) == (2, [], "measured")
    assert jobmeter.report(*options, cwd=jobmeter.home)["job"] == summary["job"]


def test_local_results_do_not_wait_for_the_home_folder(jobmeter, server):
    (jobmeter.home / "file").touch()
    result = jobmeter.record(
        "--rounds", 2, "sh", "-c", STOP, cwd=jobmeter.home, env={"XDG_STATE_HOME": jobmeter.folder}
    )
    assert (len(result.summary["rounds"]), result.summary["warnings"]) == (2, [])


@pytest.mark.plain_only
def test_a_temporary_folder_that_fills_up_costs_nothing(jobmeter, server, unshare):
    prefix = *unshare("--mount"), "sh", "-c", 'mount -t tmpfs -o size=300m none "$TMPDIR"; exec "$@"', "sh"
    job = 'mount -o remount,size=64k "$TMPDIR"; cat /dev/zero > "$TMPDIR/filler" 2> /dev/null; sleep 2.5'
    summary = jobmeter.record("-i", 0.01, "sh", "-c", job, prefix=prefix).summary
    assert summary["warnings"] == [] and jobmeter.report() == summary


def test_file_size_limit_is_survived(jobmeter, server):
    summary = jobmeter.record("sleep", 0.2, prefix=["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"]).summary
    assert "File too large" in summary["warnings"][0]


def test_no_file_stays_open_on_the_server_and_a_killed_recorder_loses_nothing(jobmeter, server):
    job = jobmeter.start("run", "sh", "-c", UNTIL_GO)
    jobmeter.wait_for_samples(3)

    def is_open(pid):
        return any(os.path.realpath(f"/proc/{pid}/fd/{fd}").endswith(".jmr") for fd in os.listdir(f"/proc/{pid}/fd"))

    wait_until(lambda: not any(map(is_open, (job.pid, jobmeter.pid_of("jobmeter-rec")))))
    os.kill(jobmeter.pid_of("jobmeter-rec"), signal.SIGKILL)
    shutil.rmtree(jobmeter.folder / "jobmeter-results")
    (jobmeter.home / "go").touch()
    job.communicate(timeout=60)
    assert jobmeter.report()["run"]["state"] == "complete" and jobmeter.report()["run"]["samples"] >= 3


@pytest.mark.plain_only
def test_a_measured_block_ends(jobmeter, server, python):
    folder = python.run(f"with jobmeter.measure() as run: os.system('{STOP}')\ntell(str(run.folder))")
    assert "does not answer" in python.stderr and server.saved_summary()["run"]["state"] == "complete"
    assert [str(path) for path in run_folders(jobmeter)] == [folder]


@pytest.mark.parametrize("stops_first", [False, True])
def test_peruns_files_come_later(jobmeter, server, stops_first):
    script(jobmeter, f"import os; os.system('{STOP}')")
    if stops_first:
        server.stopped.touch()
    path = shutil.move(jobmeter.folder / "app.py", jobmeter.home)
    assert "not saved in" in jobmeter("perun", "monitor", "--rounds", 2, path).stderr
    server.come_back()
    assert "app.hdf5" in results(jobmeter)
