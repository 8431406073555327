"""jobmeter stacks, on described runs and on living processes."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from helpers.harness import wait_until
from helpers.profiled_nodes import write_lone_job, write_profiled_node
from helpers.ranks import open_mpi, wait_for_recorders
from helpers.synthetic import HOLDS_GIL, IS_CUT, Activity, Frame, Profile, Thread, native

MAIN = Thread()
OUTER, MPI, LIBC = Frame("main", "/p/a.py", 3), "/usr/lib/libmpi.so.40", "/usr/lib/libc.so.6"
READ = Activity((OUTER, Frame("load", "/p/a.py", 7)), "storage", "/data/x")
WORK = Activity((OUTER, Frame("step", "/p/a.py", 9)), flags=HOLDS_GIL)
POOL = Activity((native("pool_loop", "/usr/lib/libpool.so"), native("pthread_cond_wait", LIBC)), "lock")
SCRIPT = """import os, threading, time
def nap():
    time.sleep(600)
def stuck():
    print("ready", flush=True)
    os.read(os.pipe()[0], 1)
for _ in range(3):
    threading.Thread(target=nap).start()
stuck()
"""


def listing(jobmeter, *arguments, **options):
    return json.loads(jobmeter("stacks", "-f", "json", *arguments, **options).stdout)


def own_functions(found):
    """The innermost function of the user's own in each group, with the group's size."""
    groups = [group for group in found["groups"] if group["own"]]
    return [(next(f["function"] for f in group["frames"] if f["own"]), len(group["threads"])) for group in groups]


def hung_launch(folder, nodes):
    """Each node has two ranks. Rank 2 reads a file, and the others spin at different places inside one call."""
    for node in range(nodes):
        ranks, threads, last_ran = [2 * node, 2 * node + 1], {}, {}
        for rank in ranks:
            main, pool = Thread(100 + rank, rank=rank), Thread(100 + rank, 500 + rank, name="pool", rank=rank)
            spin = Activity((OUTER, native("PMPI_Allreduce", MPI), native(f"poll_{rank % 2}", MPI)))
            threads |= {main: {READ if rank == 2 else spin: 10}, pool: {POOL: 10}}
            last_ran |= {main: 2 if rank == 2 else 10}
        profile = Profile().add_slice(0, 10, threads, last_ran=last_ran)
        write_profiled_node(folder / "run", f"n{node}", ranks, profile, 2 * nodes)
    return folder / "run"


def test_the_odd_rank_comes_first_and_idle_threads_get_a_line(jobmeter, tmp_path):
    heading, *lines = jobmeter("stacks", hung_launch(tmp_path, 2)).stdout.splitlines()
    assert heading.startswith("app/1 (ended): 8 threads, last sampled ")
    assert lines == [
        "The innermost frame comes first, and > marks your own code.",
        "",
        "1 main thread of python3 (pid 102), rank 2 on n1",
        "  waiting for storage: /data/x; has not run for 8 s",
        "  > load (/p/a.py:7)",
        "  > main (/p/a.py:3)",
        "",
        "3 main threads of python3, ranks 0-1 and 3 on n0 and n1",
        "  spinning: MPI_Allreduce",
        "    (the inner frames differ)",
        "    PMPI_Allreduce (libmpi.so.40)",
        "  > main (/p/a.py:3)",
        "",
        "Idle, outside your code (--all shows their stacks):",
        "  4 threads of python3, named pool, ranks 0-3 on n0 and n1, waiting for a lock, in pool_loop",
    ]
    assert "    pthread_cond_wait (libc.so.6)\n" in jobmeter("stacks", "--all", tmp_path / "run").stdout


def test_a_run_of_many_nodes_has_every_rank_or_says_which_it_lacks(jobmeter, tmp_path):
    run = hung_launch(tmp_path, 19)
    (run / "n18.jmr").unlink()
    found = listing(jobmeter, run)
    assert [group["ranks"] for group in found["groups"]] == [[2], [0, 1, *range(3, 36)], list(range(36))]
    assert "There is no sample of ranks 36-37." in jobmeter("stacks", run).stdout


def test_an_ended_run_shows_the_threads_of_its_last_samples(jobmeter, tmp_path):
    shell, early, brief, last = Thread(program="sh"), Thread(101), Thread(102), Thread(103)
    threads = {shell: {WORK: 1}, MAIN: {WORK: 4}, early: {WORK: 5}, last: {READ: 5}}
    profile = Profile().add_slice(0, 5, threads, ended=[shell])
    threads = {MAIN: {WORK: 4}, early: {WORK: 1}, brief: {WORK: 1}, last: {READ: 3.9}}
    profile.add_slice(5, 10, threads, ended=threads, last_ran={MAIN: 9, early: 6, brief: 7, last: 1})
    found = listing(jobmeter, write_lone_job(tmp_path, profile))
    shown = [(thread["pid"], thread["program"]) for group in found["groups"] for thread in group["threads"]]
    assert (shown, found["ended_threads"]) == ([(100, "python3"), (103, "python3")], 2)


def test_a_thread_that_was_sampled_while_being_killed_shows_where_it_had_been(jobmeter, tmp_path):
    profile = Profile().add_slice(0, 9.9, {MAIN: {READ: 9.9}}).add_slice(9.9, 10, {MAIN: {Activity(): 0.1}})
    text = jobmeter("stacks", write_lone_job(tmp_path, profile)).stdout
    assert "storage: /data/x; seen shortly before the last sample, which had no stack\n  > load" in text


@pytest.mark.parametrize(
    ("wait", "target", "holder", "words"),
    [
        ("lock", "/x.lock", Thread(7, program="db"), "a lock: /x.lock; held by db (pid 7)"),
        ("network", "[::1]:80", Thread(7, program="db"), "the network: [::1]:80; the other end is db (pid 7)"),
        ("pipe", "gzip", Thread(7, program="gzip"), "a pipe: gzip (pid 7)"),
        ("pipe", "gzip", None, "a pipe: gzip"),
        ("lock", "thread 101 (io)", Thread(tid=101), "a lock: thread 101 (io)"),
    ],
)
def test_a_wait_names_the_process_that_holds_its_target(jobmeter, tmp_path, wait, target, holder, words):
    profile = Profile().add_slice(0, 10, {MAIN: {Activity((OUTER,), wait, target, holder): 10}}, last_ran={MAIN: 10})
    run = write_lone_job(tmp_path, profile)
    assert f"  waiting for {words}" in jobmeter("stacks", run).stdout.splitlines()
    listed = listing(jobmeter, run)["groups"][0]["threads"][0]["holder"]
    assert (listed and (listed["pid"], listed["program"])) == (holder and (holder.pid, holder.program))


def test_the_latest_round_is_shown(jobmeter, tmp_path):
    for number, activity in enumerate((READ, READ, WORK), 1):
        profile = Profile().add_slice(0, 10, {MAIN: {activity: 10}})
        write_profiled_node(tmp_path / "run", "n", [0], profile, about={"round": number})
    text = jobmeter("stacks", tmp_path / "run").stdout
    assert ", round 3: 1 thread" in text
    assert "  running; holding the GIL\n  > step" in text


def test_library_frames_are_folded_unless_all_are_wanted(jobmeter, tmp_path):
    inner = [Frame(f"f{depth}", "/v/site-packages/lib/m.py", 1) for depth in range(10)]
    activity = Activity((OUTER, *inner), "sleep", flags=IS_CUT)
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, {MAIN: {activity: 10}}))
    assert [line.strip() for line in jobmeter("stacks", run).stdout.splitlines()[5:]] == [
        *(f"f{depth} (lib/m.py:1)" for depth in (9, 8, 7)),
        "(5 more frames)",
        *(f"f{depth} (lib/m.py:1)" for depth in (1, 0)),
        "> main (/p/a.py:3)",
        "(the outer frames are missing)",
    ]
    assert jobmeter("stacks", "-a", run).stdout.count("(/v/site-packages/lib/m.py:1)") == 10


def test_no_name_drives_the_terminal_and_a_refused_layer_is_explained(jobmeter, tmp_path):
    name = "a\x1b[2J\nb"
    threads = {Thread(program=name, name=f"{name}c"): {Activity((Frame(name, name, 1),), "pipe", name): 10}}
    refusal = {"record": "profile_layer", "id": "native", "reason": f"perf is refused {name}", "fix": "allow it"}
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, threads), records=[refusal])
    text = jobmeter("stacks", run).stdout
    assert "\x1b" not in text
    assert "  > a?[2J b (a?[2J b:1)\n" in text
    assert "Native stacks are missing: perf is refused" in text
    assert text.endswith("Fix: allow it.\n")
    assert listing(jobmeter, run)["groups"][0]["frames"][0]["function"] == name


def test_errors_name_their_cause(jobmeter, tmp_path):
    assert "there is no run in" in jobmeter("stacks", status=1).stderr
    assert "one run or one PID" in jobmeter("stacks", 1, 2, status=2).stderr
    assert "no process 99999999 that this user can see, and no run" in jobmeter("stacks", 99999999, status=1).stderr
    run = write_lone_job(tmp_path, None)
    assert "the run has no profile" in jobmeter("stacks", run, status=1).stderr
    jobmeter("report", run, "-o", "saved.json")
    assert "a summary holds no stacks" in jobmeter("stacks", "saved.json", status=1).stderr
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    result = jobmeter("stacks", thread.native_id, status=None)
    done.set()
    assert (result.returncode, "is a thread" in result.stderr) == (1, True)


def start_script(jobmeter, *prefix, env=None):
    (jobmeter.folder / "job.py").write_text(SCRIPT)
    command, env = [*prefix, sys.executable, "job.py"], jobmeter.env | (env or {})
    process = subprocess.Popen(command, env=env, cwd=jobmeter.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert process.stdout.readline() == b"ready\n"
    return process


def wait_until_stuck(jobmeter, *arguments, **options):
    def stuck():
        result = jobmeter("stacks", "-f", "json", *arguments, status=None, **options)
        found = json.loads(result.stdout or '{"groups": []}')
        return own_functions(found) == [("stuck", 1), ("nap", 3)] and found["groups"][0]["wait"] == "pipe" and found

    return wait_until(stuck, 60)


@pytest.mark.plain_only
def test_a_number_is_a_living_process_first_and_a_run_otherwise(jobmeter, tmp_path):
    job = start_script(jobmeter, env=open_mpi(jobmeter, 5, 8))
    (jobmeter.folder / str(job.pid)).mkdir()
    write_lone_job(jobmeter.folder / str(job.pid), Profile().add_slice(0, 10, {MAIN: {WORK: 10}}))
    files = set(tmp_path.rglob("*"))
    found = listing(jobmeter, job.pid)
    assert (found["pid"], found["name"], set(tmp_path.rglob("*"))) == (job.pid, None, files)
    assert [(group["ranks"], len(group["threads"])) for group in found["groups"]] == [([5], 1), ([5], 3)]
    assert own_functions(listing(jobmeter, f"./{job.pid}")) == [("step", 1)]
    job.kill()
    job.wait()
    assert own_functions(listing(jobmeter, job.pid)) == [("step", 1)]


@pytest.mark.plain_only
def test_a_job_is_shown_while_it_runs_and_after_it_was_killed(jobmeter):
    job = start_script(jobmeter, jobmeter.program, "run")
    assert wait_until_stuck(jobmeter)["state"] == "running"
    os.kill(listing(jobmeter)["groups"][0]["threads"][0]["pid"], signal.SIGKILL)
    job.wait()
    wait_for_recorders(jobmeter)
    found = listing(jobmeter, "job")
    assert (found["state"], own_functions(found)[0]) == ("complete", ("stuck", 1))


@pytest.mark.plain_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give up a right that the job keeps")
def test_a_process_whose_memory_is_refused_is_read_from_its_recording(jobmeter):
    # The kernel lets no process look into one that has more capabilities.
    weaker = ["setpriv", "--bounding-set=-sys_ptrace"]
    lone = start_script(jobmeter)
    found = listing(jobmeter, lone.pid, prefix=weaker)
    assert (own_functions(found), bool(found["problems"])) == ([], True)
    start_script(jobmeter, jobmeter.program, "run")
    pid = wait_until_stuck(jobmeter)["groups"][0]["threads"][0]["pid"]
    assert wait_until_stuck(jobmeter, pid, prefix=weaker)["name"] == "job"
    assert listing(jobmeter, lone.pid, prefix=weaker)["name"] is None


@pytest.mark.plain_only
def test_jobmeters_own_processes_lead_to_the_job_or_are_refused(jobmeter):
    start_script(jobmeter, jobmeter.program, "run")
    assert own_functions(wait_until_stuck(jobmeter, jobmeter.pid_of("jm-witness")))
    assert "jobmeter's own" in jobmeter("stacks", jobmeter.pid_of("jobmeter-rec"), status=1).stderr


def test_runs_are_completed(jobmeter):
    jobmeter("run", "--name", "train", "true")
    assert "train\t" in jobmeter("--complete", "stacks", "").stdout
