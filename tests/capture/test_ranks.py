"""One recorder for a node's ranks."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from helpers.harness import KNOWN_USE, MB, MIB, cpu_seconds_in, label, wait_until
from helpers.ranks import (
    by_rank,
    finish,
    open_mpi,
    run_folders,
    start_rank,
    start_ranks,
    summaries_in,
    the_summary,
    wait_for_recorders,
)

pytestmark = pytest.mark.sanitized_only
NOBODY = 65534
WAIT_FOR_GO = "touch in$R; until [ -e go ]; do sleep 0.02; done"


def wait_for_ranks(jobmeter, *ranks):
    wait_until(lambda: all((jobmeter.folder / f"in{rank}").exists() for rank in ranks))


def go(jobmeter):
    (jobmeter.folder / "go").touch()


def test_each_rank_has_its_own_figures_in_one_file(jobmeter):
    script = f"{KNOWN_USE} burn 0.$((R + 1)); {KNOWN_USE} spike $((R * 40 + 40)) 0.1; cat /proc/$$/stat >stat$R"
    summary = the_summary(start_ranks(jobmeter, 3, "sh", "-c", script))
    assert (summary["run"]["world_size"], summary["run"]["state"], summary["missing_ranks"]) == (3, "complete", [])
    for rank in range(3):
        seconds = cpu_seconds_in((jobmeter.folder / f"stat{rank}").read_text())
        assert 0.1 * (rank + 1) <= by_rank(summary, "cpu_seconds")[rank] == pytest.approx(seconds, abs=0.06)
        assert by_rank(summary, "peak_memory_bytes")[rank] == pytest.approx(40 * (rank + 1) * MB, abs=6 * MB)
    assert summary["job"]["cpu_seconds"] == pytest.approx(sum(by_rank(summary, "cpu_seconds").values()), abs=1e-4)
    assert summary["job"]["cpu_cores_allowed"] <= os.cpu_count()


def test_peaks_at_different_times_do_not_add_up(jobmeter):
    script = f"flock turn {KNOWN_USE} spike 100 0.3"
    summary = the_summary(start_ranks(jobmeter, 3, "sh", "-c", script))
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(100 * MB, rel=0.12)


def test_regions_are_kept_by_rank(jobmeter):
    script = f"for i in $(seq 0 $R); do {jobmeter.program} mark begin step; {jobmeter.program} mark end step; done"
    the_summary(start_ranks(jobmeter, 3, "sh", "-c", script))
    calls = {row["entity"]: row["value"] for row in jobmeter.samples() if row["metric"] == "region_calls"}
    assert calls == {"0/step": "1", "1/step": "2", "2/step": "3"}


def test_each_rank_brings_its_gpu(jobmeter, gpus):
    gpus.set(gpus=4)
    script = f"echo $$ > pid$R; {WAIT_FOR_GO}"
    ranks = [start_rank(jobmeter, r, 2, "sh", "-c", script, env={"CUDA_VISIBLE_DEVICES": str(r + 1)}) for r in (0, 1)]
    wait_for_ranks(jobmeter, 0, 1)
    gpus.set({"2.processes": f"{(jobmeter.folder / 'pid1').read_text().strip()}:700"})
    wait_until(lambda: jobmeter.values("rank_gpu_memory_bytes"))
    go(jobmeter)
    summary = the_summary(ranks)
    assert [(gpu["index"], gpu["used_by_job"]) for gpu in summary["gpus"]] == [(1, False), (2, True)]
    held = {(row["entity"], row["value"]) for row in jobmeter.samples() if row["metric"] == "rank_gpu_memory_bytes"}
    assert held == {(f"1/{summary['gpus'][1]['uuid']}", str(700 * MIB))}


def test_gpus_that_slurm_hides_make_the_figures_partial(jobmeter, gpus):
    jobmeter.env["SLURM_GPUS_PER_TASK"] = "1"
    summary = the_summary(start_ranks(jobmeter, 2, "sleep", "0.4"))
    assert label(summary, "/energy/metered/gpu_joules") == "partial"
    assert "--gpu-bind=none" in str(summary["warnings"])


def test_a_rank_that_starts_after_the_others_have_ended_still_joins(jobmeter):
    assert finish([start_rank(jobmeter, 1, 2, "true")]) == ([0], "")
    assert by_rank(the_summary([start_rank(jobmeter, 0, 2, "true")]), "exit_code") == {0: 0, 1: 0}


def test_a_rank_whose_others_never_come_says_so(jobmeter):
    statuses, text = finish([start_rank(jobmeter, 1, 3, "sleep", "2")])
    assert statuses == [0] and "only 1 of the 3 ranks" in text
    folder = re.search(r"jobmeter report (jobmeter-results/\S+)", text)[1]
    assert list(by_rank(jobmeter.report(folder), "rank")) == [1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--timeout", "0.1", "sleep", "600"], "reached its timeout"), (["sh", "-c", "kill -INT $$"], "by a signal")],
)
def test_the_notice_blames_no_rank_for_what_ends_them_all(jobmeter, arguments, words):
    def notice():
        return finish([start_rank(jobmeter, 0, 2, *arguments, key=uuid.uuid4().hex)])[1]

    # A failed rank does not wait for a recorder that a loaded machine holds up, and then says nothing.
    assert words in wait_until(notice, 60)


def test_two_launches_at_once_do_not_mix(jobmeter):
    first = start_ranks(jobmeter, 2, "--run-id", "same", "sh", "-c", WAIT_FOR_GO, key="a")
    second = start_ranks(jobmeter, 3, "--run-id", "same", "sh", "-c", WAIT_FOR_GO, key="b")
    go(jobmeter)
    summaries = the_summary(first), the_summary(second)
    assert [len(summary["ranks"]) for summary in summaries] == [2, 3]
    assert {summary["run"]["id"] for summary in summaries} == {"same", "same-2"}


def test_a_script_can_record_one_command_after_another(jobmeter):
    script = f"for name in a a b; do {jobmeter.program} run --summary json --name $name true; done"
    options = {"cwd": jobmeter.folder, "stderr": subprocess.PIPE, "text": True}
    shells = [
        subprocess.Popen(["sh", "-c", script], env=jobmeter.env | open_mpi(jobmeter, r, 3), **options) for r in range(3)
    ]
    summaries = summaries_in(finish(shells)[1])
    assert sorted((s["run"]["name"], len(s["ranks"])) for s in summaries) == [("a", 3), ("a", 3), ("b", 3)]


def test_a_failed_rank_leaves_while_the_others_run(jobmeter):
    ranks = start_ranks(jobmeter, 3, "sh", "-c", f"[ $R = 1 ] && exit 7; {WAIT_FOR_GO}")
    statuses, text = finish(ranks[1:2])
    assert statuses == [7]
    go(jobmeter)
    (summary,) = summaries_in(finish(ranks[::2])[1])
    assert (summary["run"]["exit_code"], by_rank(summary, "exit_code")) == (7, {0: 0, 1: 7, 2: 0})
    assert text == "" or "rank 1 on" in text and summary["run"]["folder"] in text


def test_a_failed_rank_does_not_wait_for_a_hung_recorder(jobmeter):
    ranks = start_ranks(jobmeter, 2, "sh", "-c", f"{WAIT_FOR_GO}; exit 3")
    wait_for_ranks(jobmeter, 0, 1)
    recorder = jobmeter.pid_of("jobmeter-rec")
    os.kill(recorder, signal.SIGSTOP)
    go(jobmeter)
    assert finish(ranks)[0] == [3, 3]
    os.kill(recorder, signal.SIGCONT)
    wait_for_recorders(jobmeter)
    assert by_rank(jobmeter.report(), "exit_code") == {0: 3, 1: 3}


def test_totals_outlive_the_recorder(jobmeter):
    ranks = start_ranks(jobmeter, 3, "sh", "-c", f"{WAIT_FOR_GO}; {KNOWN_USE} burn 0.1")
    wait_for_ranks(jobmeter, 0, 1, 2)
    jobmeter.wait_for_samples(1)
    os.kill(jobmeter.pid_of("jobmeter-rec"), signal.SIGKILL)
    go(jobmeter)
    summary = the_summary(ranks)
    assert [seconds >= 0.1 for seconds in by_rank(summary, "cpu_seconds").values()] == [True] * 3
    assert "recorder died" in str(summary["warnings"])


def test_killed_and_absent_ranks_are_named(jobmeter):
    ranks = [start_rank(jobmeter, rank, 3, "sh", "-c", WAIT_FOR_GO) for rank in (0, 1)]
    wait_for_ranks(jobmeter, 0, 1)
    wait_until(lambda: len({row["entity"] for row in jobmeter.samples() if row["metric"] == "job_threads"}) == 2)
    os.killpg(ranks[0].pid, signal.SIGKILL)
    go(jobmeter)
    assert finish(ranks)[0] == [-9, 0]
    wait_for_recorders(jobmeter)
    summary = jobmeter.report()
    assert (summary["run"]["state"], summary["missing_ranks"]) == ("interrupted", [2])
    assert by_rank(summary, "exit_code") == {0: None, 1: 0}
    assert label(summary, "/job/cpu_seconds") == "partial"


def test_a_command_that_is_not_found_leaves_no_run(jobmeter):
    assert finish(start_ranks(jobmeter, 2, "no-such-program"))[0] == [127, 127]
    wait_for_recorders(jobmeter)
    assert run_folders(jobmeter) == []


def test_a_folder_that_cannot_be_made_stops_every_rank(jobmeter):
    statuses, text = finish(start_ranks(jobmeter, 3, "--output-dir", "/proc/none", "touch", "ran"))
    assert statuses == [125] * 3 and "/proc/none" in text
    assert not (jobmeter.folder / "ran").exists()


def test_ranks_of_a_node_start_each_round_together(jobmeter):
    script = "echo start >> log; sleep 0.$R; echo end >> log"
    summary = the_summary(start_ranks(jobmeter, 2, "--rounds", "2", "--warmup-rounds", "1", "sh", "-c", script))
    log = (jobmeter.folder / "log").read_text().split()
    assert [sorted(log[i : i + 4]) for i in (0, 4, 8)] == [["end", "end", "start", "start"]] * 3
    assert len(summary["rounds"]) == 2 and len(run_folders(jobmeter)) == 1


def test_one_failed_rank_ends_the_rounds_of_its_node(jobmeter):
    script = "echo >> log$R; [ $R = 0 ] || { sleep 0.2; exit 4; }"
    assert finish(start_ranks(jobmeter, 2, "--rounds", "3", "sh", "-c", script))[0] == [0, 4]
    assert (jobmeter.folder / "log0").read_text() == "\n"


def test_a_rank_that_waits_for_the_next_round_can_be_ended(jobmeter):
    ranks = start_ranks(
        jobmeter, 2, "--interval", "0.1", "--rounds", "2", "sh", "-c", f"[ $R = 0 ] || {{ {WAIT_FOR_GO}; }}"
    )
    wait_for_ranks(jobmeter, 1)
    jobmeter.wait_for_samples(3)
    ranks[0].terminate()
    ranks[0].wait(timeout=20)
    assert ranks[1].poll() is None


def test_a_rank_in_its_own_pid_namespace_keeps_its_totals(jobmeter, unshare):
    if os.geteuid() != 0:
        pytest.skip("without root, the namespace would change the user too")
    script = f"{WAIT_FOR_GO}; {KNOWN_USE} burn 0.2"
    first = start_rank(jobmeter, 0, 2, "sh", "-c", script)
    wait_for_ranks(jobmeter, 0)
    second = start_rank(jobmeter, 1, 2, "sh", "-c", script, prefix=unshare("--pid", "--fork", "--mount-proc"))
    go(jobmeter)
    summary = the_summary([first, second])
    assert by_rank(summary, "cpu_seconds")[1] >= 0.2
    assert "PID namespace" in str(summary["warnings"])


def addresses_of_recorder(jobmeter):
    folder = Path(f"/proc/{jobmeter.pid_of('jobmeter-rec')}/fd")
    own = ""
    for link in folder.iterdir():
        with contextlib.suppress(OSError):
            own += os.readlink(link)
    found = re.findall(r"(\d+) @(jobmeter/ranks/\S+)", Path("/proc/net/unix").read_text())
    return {name for inode, name in found if f"[{inode}]" in own}


def as_nobody(jobmeter, code, *arguments):
    if os.geteuid() != 0:
        pytest.skip("only root can be another user")
    start = f"import os, socket, sys; os.setuid({NOBODY}); s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", start + code, *arguments], env=jobmeter.env, text=True, **pipes)


def test_another_user_can_neither_join_nor_pose_as_the_recorder(jobmeter):
    first = start_rank(jobmeter, 0, 2, "sh", "-c", WAIT_FOR_GO)
    wait_for_ranks(jobmeter, 0)
    (address,) = addresses_of_recorder(jobmeter)
    # A caller of our own user is waited for, but a stranger is dropped unheard.
    stranger = as_nobody(jobmeter, "s.connect('\\0' + sys.argv[1]); print(s.recv(99))", address)
    assert stranger.communicate(timeout=20)[0] == "b''\n"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as own:
        own.connect("\0" + address)
        own.send(b"not a rank")
        assert own.recv(99) == b""
    go(jobmeter)
    assert len(the_summary([first, start_rank(jobmeter, 1, 2, "sh", "-c", "true")])["ranks"]) == 2

    code = "s.bind('\\0' + sys.argv[1]); s.listen(9); print(flush=True); print([s.accept()[0].recv(999) for _ in 'ab'])"
    squatter = as_nobody(jobmeter, code, address)
    squatter.stdout.readline()
    assert len(the_summary(start_ranks(jobmeter, 2, "sh", "-c", "true"))["ranks"]) == 2
    assert squatter.communicate(timeout=20)[0] == "[b'', b'']\n"


def test_launcher_none_keeps_ranks_apart(jobmeter):
    summaries = summaries_in(finish(start_ranks(jobmeter, 2, "--launcher", "none", "true"))[1])
    assert [summary["run"]["world_size"] for summary in summaries] == [1, 1]


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_PROCID": "0", "SLURM_NTASKS": "4", "SLURM_JOB_ID": "7"},
        {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_STEP_ID": "0", "SLURM_PTY_PORT": "9"},
        {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_STEP_ID": "4294967290"},
        {"RANK": "1", "WORLD_SIZE": "4"},
        {"OMPI_COMM_WORLD_RANK": "9", "OMPI_COMM_WORLD_SIZE": "4", "PMIX_NAMESPACE": "x"},
    ],
    ids=["batch script", "srun --pty", "salloc", "no torchrun", "nonsense"],
)
def test_what_is_no_rank_is_a_run_of_its_own(jobmeter, variables):
    assert jobmeter.record("true", env=variables).summary["run"]["world_size"] == 1


def test_attached_ranks_join_when_asked(jobmeter):
    jobs = [subprocess.Popen(["sleep", "60"], env=jobmeter.env) for _ in range(2)]
    words = "attach", "--as-rank", "--summary", "json"
    observers = [jobmeter.start(*words, job.pid, env=open_mpi(jobmeter, rank, 2)) for rank, job in enumerate(jobs)]
    assert len({observer.stdout.readline() for observer in observers}) == 1
    for job in jobs:
        job.kill()
        job.wait()
    assert sorted(by_rank(the_summary(observers), "host")) == [0, 1]
