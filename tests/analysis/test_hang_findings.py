"""Which described jobs hang, and what the finding says of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import launches, synthetic
from helpers.hangs import CALLED_AGAIN, HAS_ALTERNATIVE, hang_in, steady_profile
from helpers.profiled_nodes import write_profiled_node
from helpers.profiles import PACKAGES, STDLIB, THREAD_START, doing, own, worker
from helpers.reports import html_report, saved_summary
from helpers.synthetic import START, Activity, Frame, Thread, native

MAIN, CHILD = Thread(), Thread(200)
JOIN = Frame("Thread.join", f"{STDLIB}/threading.py", 1112)
QUEUE = Frame("Queue.get", f"{STDLIB}/queue.py", 171)
TERMINATED = {"exit_code": 143}


def in_thread(*frames, **more):
    return Activity((*THREAD_START, *frames), **more)


def timed(activity):
    return activity._replace(flags=HAS_ALTERNATIVE)


def mutex(function, holder):
    return Activity((native(function, "/home/x/app", "/home/x/app.c", 7, "c"),), "lock", holder=holder)


LOCK = doing(own("save", 5), wait="lock")
JOINS = doing(JOIN, wait="lock")
TWO_LOCKS = {worker(number): in_thread(own("transfer", 9), wait="lock") for number in (1, 2)}
TQDM = timed(in_thread(Frame("TMonitor.run", f"{PACKAGES}/tqdm/_monitor.py", 60), wait="lock"))
LOADER = Frame("_MultiProcessingDataLoaderIter._try_get_data", f"{PACKAGES}/torch/utils/data/dataloader.py", 1)
SHARER = in_thread(
    Frame("_ResourceSharer._serve", f"{STDLIB}/multiprocessing/resource_sharer.py", 138),
    wait="network",
    target="listening on /tmp/pymp/listener",
)
WAITS_FOR_CHILD = doing(wait="child", holder=CHILD)
CYCLE = {MAIN: mutex("left", worker(1)), worker(1): mutex("right", MAIN)}

# Each has the threads that wake, those that do not, and the function and wait to be named.
HANGS = {
    "a lock": ({}, {MAIN: LOCK}, "save", "lock"),
    "a silent peer": ({}, {MAIN: doing(own("fetch"), wait="network", target="10.0.0.1:80")}, "fetch", "network"),
    "a dead file server": ({}, {MAIN: doing(own("load"), wait="storage", target="/nfs/a")}, "load", "storage"),
    "tqdm's monitor": ({worker(1): TQDM}, {MAIN: LOCK}, "save", "lock"),
    "a heartbeat": ({worker(1): in_thread(own("heartbeat"), wait="sleep")}, {MAIN: LOCK}, "save", "lock"),
    "a timed join": ({MAIN: timed(JOINS)}, TWO_LOCKS, "transfer", "lock"),
    "two locks and a timer": (
        {worker(3): in_thread(own("tick"), wait="sleep")},
        {MAIN: JOINS} | TWO_LOCKS,
        "transfer",
        "lock",
    ),
    "a loader's worker": ({MAIN: timed(doing(LOADER, wait="lock"))}, {CHILD: LOCK}, "save", "lock"),
    "a worker's server for tensors": ({}, {MAIN: JOINS, worker(3): SHARER} | TWO_LOCKS, "transfer", "lock"),
    "a launcher": ({Thread(50, program="mpirun"): Activity(wait="sleep")}, {MAIN: LOCK}, "save", "lock"),
}
NO_HANGS = {
    "a sleep": ({}, {MAIN: doing(wait="sleep")}),
    "a timed wait": ({}, {MAIN: timed(LOCK)}),
    "a child's sleep": ({}, {MAIN: WAITS_FOR_CHILD, CHILD: Activity(wait="sleep")}),
    "an unseen child": ({}, {MAIN: doing(wait="child")}),
    "a server": ({}, {MAIN: doing(wait="network", target="listening on 0.0.0.0:80")}),
    "a server's idle client": ({}, {MAIN: doing(wait="network", target="clients of port 80")}),
    "a window": ({}, {MAIN: doing(wait="network", target="/tmp/.X11-unix/X0")}),
    "a prompt": ({}, {MAIN: doing(wait="terminal", target="/dev/pts/0")}),
    "a prompt in a thread": ({}, {MAIN: LOCK, worker(1): in_thread(own("ask"), wait="terminal")}),
    "standard input": ({}, {MAIN: doing(wait="pipe", target="bash")}),
    "a GPU kernel": ({}, {MAIN: doing(wait="gpu", target="/dev/nvidia0")}),
    "a download": ({MAIN: doing(wait="network", target="10.0.0.1:80")}, {}),
    "a stopped child": ({}, {MAIN: LOCK, CHILD: Activity(wait="other", target="stopped by a signal")}),
    "a remote command": ({}, {Thread(program="ssh"): Activity(wait="network", target="10.0.0.1:22")}),
    "a busy thread": ({worker(1): in_thread(own("heartbeat"))}, {MAIN: LOCK}),
    "a cycle beside work": ({worker(2): in_thread(own("step"))}, CYCLE),
    "a poller that feeds a queue": (
        {worker(1): in_thread(own("poll"), wait="sleep")},
        {MAIN: doing(QUEUE, wait="lock")},
    ),
    "a poller that holds the lock": (
        {worker(3): in_thread(own("transfer", 12), wait="sleep")},
        {MAIN: JOINS} | TWO_LOCKS,
    ),
    "a runtime's timer": ({worker(1): timed(Activity(wait="lock"))}, {MAIN: Activity(wait="lock")}),
    "idle workers": ({MAIN: timed(JOINS)}, {worker(1): in_thread(own("serve"), QUEUE, wait="lock")}),
}


def summary_of(jobmeter, waking, asleep, signals=None, since=10, **more):
    profile = steady_profile(waking, asleep, since)
    path = jobmeter.folder / "job.jmr"
    return jobmeter.report(
        synthetic.write(path, launches.working(0) | (signals or {}), profile=profile, **TERMINATED | more)
    )


@pytest.mark.parametrize("name", HANGS)
def test_a_stuck_job_that_was_ended_gets_the_finding(jobmeter, name):
    waking, asleep, function, wait = HANGS[name]
    finding = hang_in(summary_of(jobmeter, waking, asleep))
    assert (finding["severity"], finding["code"][0]["function"], finding["wait"]["kind"]) == (
        "critical",
        function,
        wait,
    )
    assert finding["evidence"]["hung_seconds"] == pytest.approx(89, abs=1.1)
    assert "deadlock" not in finding["summary"].lower() and not finding["evidence"]["deadlock"]


@pytest.mark.parametrize("name", NO_HANGS)
def test_a_job_that_only_waits_does_not(jobmeter, name):
    assert not hang_in(summary_of(jobmeter, *NO_HANGS[name]))


def test_reports_have_a_table_of_who_waits_for_whom(jobmeter):
    summary = summary_of(jobmeter, {}, CYCLE)
    assert [waiter["in_cycle"] for waiter in hang_in(summary)["waiters"]] == [True, True]
    saved = saved_summary(jobmeter, summary)
    row = "Thread 1001 of python3", "right (app.c:7)", "a lock", "the main thread of python3 (pid 100) (deadlock)"
    assert " ".join(row) in html_report(jobmeter, saved).text
    assert " | ".join(row) in jobmeter("report", "--format", "markdown", saved).stdout.replace("\\", "")


def test_a_cycle_is_a_deadlock_however_short(jobmeter):
    summary = summary_of(jobmeter, {}, CYCLE, since=96)
    finding = hang_in(summary)
    assert "deadlock" in summary["verdict"] and finding["evidence"]["deadlock"]
    assert {code["function"] for code in finding["code"]} == {"left", "right"}
    assert "held by thread 1001" in finding["summary"] and "same order" in finding["advice"]
    assert not hang_in(summary_of(jobmeter, {}, {MAIN: LOCK}, since=96))


@pytest.mark.parametrize("exit_code", [0, 1, 139])
def test_a_job_that_ended_by_itself_was_not_stuck(jobmeter, exit_code):
    assert not hang_in(summary_of(jobmeter, {}, {MAIN: LOCK}, exit_code=exit_code))


@pytest.mark.parametrize(("gpu", "hangs"), [({"use": 100}, False), ({"use": 0}, True), ({"job_processes": 0}, True)])
def test_only_the_jobs_own_busy_gpu_is_progress(jobmeter, gpu, hangs):
    assert bool(hang_in(summary_of(jobmeter, {}, {MAIN: LOCK}, launches.gpu(0, **gpu)))) == hangs


def test_what_a_job_does_after_its_signal_hides_nothing(jobmeter):
    profile = steady_profile({}, {MAIN: LOCK}, seconds=95).add_slice(95, 100, {MAIN: {doing(own("clean_up")): 5}})
    end = {"record": "end", "id": "0", "monotonic": START + 100, "asked_to_end": True, "asked_monotonic": START + 95.5}
    path = synthetic.write(jobmeter.folder / "job.jmr", launches.working(), profile=profile, records=[end])
    assert hang_in(jobmeter.report(path))["code"][0]["function"] == "save"


def in_mpi(call, line=1, **more):
    frames = native("main", "/home/x/app", "/home/x/app.c", line, "c"), native(call, "/usr/lib/libmpi.so.40")
    return Activity(frames, **more)


def launch_of(jobmeter, doings, a_node, missing=0):
    """Each rank spins in its activity, or is blocked in it."""
    folder = jobmeter.folder / "run"
    for path in folder.glob("*"):
        path.unlink()
    for first in range(0, len(doings), a_node):
        ranks = range(first, first + a_node)
        threads = {Thread(100 + rank, program="app", rank=rank): doings[rank] for rank in ranks}
        asleep = {thread: each for thread, each in threads.items() if getattr(each, "wait", None)}
        profile = steady_profile({t: each for t, each in threads.items() if t not in asleep}, asleep, 1, 10)
        profile.records += [{"record": "end", "id": str(rank), "monotonic": START + 10} | TERMINATED for rank in ranks]
        write_profiled_node(folder, f"n{first // a_node}", ranks, profile, world_size=len(doings) + missing)
    return hang_in(jobmeter.report(folder))


BARRIER, RECV, SEND = in_mpi("MPI_Barrier", 20), in_mpi("MPI_Recv", 10), in_mpi("MPI_Send", 11)


@given(st.integers(0, 63), st.sampled_from([RECV, in_mpi("MPI_Allreduce", 10), Activity(RECV.stack[:1], "lock")]))
def test_of_64_ranks_the_one_outside_the_collective_is_named(jobmeter, odd, activity):
    finding = launch_of(jobmeter, [activity if rank == odd else BARRIER for rank in range(64)], 32)
    assert f"Rank {odd} is not in MPI_Barrier, where 63 others wait." in finding["summary"]
    assert (finding["evidence"]["absent_ranks"], finding["hosts"]) == ([odd], [f"n{odd // 32}"])
    assert finding["code"][0]["line"] == 10
    first, others = finding["waiters"]
    assert (first["ranks"], others["threads"], others["call"]) == ([odd], 63, "MPI_Barrier")


@pytest.mark.parametrize(
    ("doings", "hangs"),
    [
        ([RECV, RECV], True),
        ([SEND, SEND], True),
        ([SEND, RECV], False),
        ([BARRIER, in_mpi("MPI_Barrier", 30)], False),
        ([in_mpi("MPI_Waitall")] * 2, False),
        ([BARRIER, Activity(RECV.stack[:1])], False),
        ([BARRIER, Activity(RECV.stack[:1], "sleep")], True),
        ([Activity(RECV.stack[:1], "sleep")] * 2, False),
        ([RECV, {RECV: 0.9, SEND: 0.1}], False),
        ([RECV, {RECV: 0.9, RECV._replace(flags=CALLED_AGAIN): 0.1}], False),
    ],
)
def test_spinning_ranks_hang_only_if_their_calls_cannot_match(jobmeter, doings, hangs):
    assert bool(launch_of(jobmeter, doings, 1)) == hangs


def test_a_rank_without_a_recording_may_be_at_work(jobmeter):
    assert not launch_of(jobmeter, [RECV, RECV], 1, missing=1)


def test_a_launcher_inside_the_job_shows_the_rank_that_is_outside_the_collective(jobmeter):
    reduces = doing(Frame("all_reduce", f"{PACKAGES}/torch/distributed/distributed_c10d.py", 1), wait="lock")
    gloo = {Thread(pid, pid + 1, name="gloo_tcp_loop"): timed(Activity(wait="network")) for pid in (100, 200)}
    assert hang_in(summary_of(jobmeter, gloo, {MAIN: reduces, CHILD: LOCK}))["code"][0]["function"] == "save"
    # These may wait for the ranks of another machine.
    assert not hang_in(summary_of(jobmeter, gloo, {MAIN: reduces, CHILD: reduces}))


def test_a_hang_of_hours_keeps_its_start(jobmeter):
    profile = synthetic.Profile()
    for start in range(0, 10000, 20):
        profile.add_slice(start, start + 20, {}, idle={MAIN: (LOCK, 0)})
    path = jobmeter.folder / "job.jmr"
    synthetic.write(path, launches.working(0), 10000, interval=20, profile=profile, **TERMINATED)
    assert hang_in(jobmeter.report(path))["evidence"]["hung_seconds"] == 9980
