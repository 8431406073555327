"""Real jobs that hang, or only look so: the message while they run, --on-hang stop, and the report."""

import os
import select
import shutil
import signal
import subprocess
import sys

import pytest

from helpers.hangs import hang_in
from helpers.harness import BUILD, ROOT, wait_until
from helpers.native_programs import skip_without_perf
from helpers.ranks import finish, start_rank, wait_for_recorders

pytestmark = pytest.mark.plain_only

JOBS = ROOT / "tests" / "workloads" / "hangs.py"
STOP = "--hang-after", "1", "--on-hang", "stop"
MESSAGE = "jobmeter: the job hangs"


def costly(*values):
    return pytest.param(*values, marks=pytest.mark.costly)


def job(*words):
    return "--", sys.executable, "-S", JOBS, *words


def marked_line(name):
    return next(at for at, line in enumerate(JOBS.read_text().splitlines(), 1) if line.endswith(f"# {name}"))


def read_until(process, words):
    text = ""
    while words not in text:
        assert select.select([process.stderr], [], [], 60)[0], text
        more = os.read(process.stderr.fileno(), 65536).decode()
        assert more, text
        text += more
    return text


@pytest.mark.parametrize(
    ("name", "mark", "wait", "is_deadlock", "advice"),
    [
        ("full_pipe", "full_pipe", "child", True, "communicate()"),
        costly("two_locks", "two_locks", "lock", False, ""),
        costly("two_locks_and_a_heartbeat", "two_locks", "lock", False, ""),
        costly("dead_worker", "dead_worker", "pipe", False, "exitcode"),
        costly("killed_pool_worker", "killed_pool_worker", "lock", False, "ProcessPoolExecutor"),
        costly("join_before_get", "join_before_get", "child", True, "before join()"),
        costly("join_before_two_gets", "join_before_get", "child", False, ""),
        costly("file_lock", "file_lock", "child", True, ""),
        costly("silent_peer", "silent_peer", "network", False, "timeout"),
    ],
)
def test_a_job_that_hangs_is_stopped_and_its_line_named(jobmeter, name, mark, wait, is_deadlock, advice):
    result = jobmeter.record(*STOP, *job(name), status=124)
    finding, run = hang_in(result.summary), result.summary["run"]
    live = result.stderr.split("jobmeter: stopping the job")[0]
    assert result.stderr.count(MESSAGE) == 1 and f"(hangs.py:{marked_line(mark)})" in live
    assert ("deadlock" in live, finding["evidence"]["deadlock"]) == (is_deadlock, is_deadlock)
    assert (finding["code"][0]["line"], finding["wait"]["kind"]) == (marked_line(mark), wait)
    assert advice in (finding["advice"] or "")
    assert (run["state"], run["stopped_for_hang"], run["timed_out"]) == ("complete", True, False)
    wait_until(lambda: not jobmeter.processes())


@pytest.mark.parametrize(
    "name",
    [
        "timed_wait",
        costly("sleeps"),
        costly("sleeping_child"),
        costly("sleeping_library_worker"),
        costly("polling_producer"),
        costly("polling_producer_of_two"),
        costly("lock_of_a_poller"),
        costly("server_at_rest"),
        costly("server_with_a_connection"),
        costly("slow_download"),
    ],
)
def test_a_job_that_only_waits_is_left_alone(jobmeter, name):
    result = jobmeter.record(*STOP, *job(name, 4))
    assert MESSAGE not in result.stderr and not hang_in(result.summary)


@pytest.mark.costly
def test_neither_a_read_of_stdin_nor_a_stop_is_a_hang(jobmeter):
    (jobmeter.folder / "jobmeter-results").mkdir()
    reader = jobmeter.start("run", *STOP, "--name", "reads", "cat", stdin=subprocess.PIPE)
    script = "sleep 0.1 & kill -STOP $!; echo $!; wait"
    stopped = jobmeter.start("run", *STOP, "--name", "stops", "sh", "-c", script)
    pid = int(stopped.stdout.readline())
    jobmeter.wait_for_samples(40, *wait_until(lambda: list(jobmeter.folder.glob("jobmeter-results/stops/*"))))
    os.kill(pid, signal.SIGCONT)
    statuses, text = finish([reader, stopped])
    assert statuses == [0, 0] and MESSAGE not in text


def test_a_job_runs_on_and_is_told_to_have_gone_on(jobmeter):
    process = jobmeter.start("run", "--hang-after", "1", *job("recovers"), stdin=subprocess.PIPE)
    pid = int(process.stdout.readline())
    assert f"(hangs.py:{marked_line('recovers')})" in read_until(process, "it runs on")
    running = jobmeter.report()
    assert (running["verdict"], hang_in(running)["severity"]) == ("The job hangs.", "critical")
    os.kill(pid, signal.SIGUSR1)
    assert MESSAGE not in read_until(process, "makes progress again")
    assert finish([process])[0] == [0]
    (finding,) = (each for each in jobmeter.report()["findings"] if each["id"] == "hang")
    assert (finding["severity"], finding["evidence"]["went_on"]) == ("warning", True)


@pytest.mark.costly
def test_a_job_in_doubt_is_not_stopped(jobmeter):
    process = jobmeter.start("run", *STOP, *job("two_locks_and_a_timer"))
    assert "in tick (hangs.py:" in read_until(process, "it is not stopped")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    summary = jobmeter.report()
    assert hang_in(summary) and "stopped_for_hang" not in summary["run"]


@pytest.mark.costly
@pytest.mark.parametrize(("after", "is_found"), [("10m", True), ("0", False)])
def test_a_timeout_finds_the_job_stuck_before_hang_after(jobmeter, after, is_found):
    result = jobmeter.record("--hang-after", after, "--timeout", 8, *job("two_locks"), status=124)
    assert MESSAGE not in result.stderr and bool(hang_in(result.summary)) == is_found


@pytest.mark.costly
def test_attach_reports_a_hang_and_never_stops_it(jobmeter):
    with subprocess.Popen(job("silent_peer")[1:]) as target:
        process = jobmeter.start("attach", "--hang-after", "1", target.pid, env={"JOBMETER_ON_HANG": "stop"})
        try:
            if "ptrace_scope" in jobmeter("sensors").stdout:
                pytest.skip("Yama hides the waits of a process that is no descendant")
            read_until(process, "it runs on")
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
            assert target.poll() is None and hang_in(jobmeter.report())
        finally:
            target.kill()


@pytest.mark.costly
def test_ranks_get_one_message_and_all_stop(jobmeter):
    statuses, text = finish([start_rank(jobmeter, rank, 3, *STOP, *job("silent_peer")) for rank in range(3)])
    assert statuses == [124] * 3 and text.count(MESSAGE) == 1


@pytest.mark.costly
@pytest.mark.parametrize(("other", "status"), [(("two_locks",), 124), (("sleeps", 6), 0)])
def test_nodes_hang_only_together_and_stop_together(jobmeter, unshare, other, status):
    def start(host, *words):
        prefix = [*unshare("--uts"), "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
        return jobmeter.start("run", "--run-id", "x", "--nodes", 2, *STOP, *job(*words), prefix=prefix)

    statuses, text = finish([start("a", "two_locks"), start("b", *other)])
    assert statuses == [124, status] and text.count(MESSAGE) == 1
    assert jobmeter.report()["run"]["state"] == "complete"


@pytest.mark.costly
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_the_rank_outside_a_collective_is_named_across_nodes(jobmeter, cluster, mpi):
    skip_without_perf()
    program = BUILD / "tests" / f"mpi_hangs-{mpi}"
    result = jobmeter("run", *STOP, "--", program, "skip", prefix=cluster.mpirun(mpi, n1=1, n2=1, n3=1), status=None)
    assert result.returncode and result.stderr.count(MESSAGE) == 1
    assert "Rank 1 is not in MPI_Barrier, where 2 others wait." in result.stderr
    wait_for_recorders(jobmeter)
    finding = hang_in(jobmeter.report())
    assert (finding["code"][0]["function"], finding["hosts"]) == ("skip_the_barrier", ["n2"])


@pytest.mark.costly
def test_a_sleeping_rank_is_named_but_not_stopped(jobmeter, cluster):
    skip_without_perf()
    command = *STOP, "--timeout", 12, "--", BUILD / "tests" / "mpi_hangs-openmpi", "sleep"
    result = jobmeter("run", *command, prefix=cluster.mpirun("openmpi", n1=2, n2=1), status=None)
    assert "Rank 1 is not in MPI_Barrier, where 2 others wait." in result.stderr
    assert (
        "Rank 1 on n1 waits for a timer, in oversleep" in result.stderr and "it is not stopped" in result.stderr.lower()
    )
    wait_for_recorders(jobmeter)
    assert jobmeter.report()["run"]["timed_out"]


@pytest.mark.costly
def test_ranks_have_their_numbers_where_the_launcher_is_part_of_the_job(jobmeter):
    skip_without_perf()
    if not shutil.which("mpirun.mpich"):
        pytest.skip("MPICH is not installed")
    result = jobmeter.record(
        *STOP, "--", "mpirun.mpich", "-np", 3, BUILD / "tests" / "mpi_hangs-mpich", "skip", status=124
    )
    assert hang_in(result.summary)["evidence"]["absent_ranks"] == [1]


@pytest.mark.costly
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_ranks_that_exchange_data_on_one_cpu_do_not_hang(jobmeter, cluster, mpi):
    skip_without_perf()
    command = "taskset", "-c", min(os.sched_getaffinity(0)), BUILD / "tests" / f"mpi_hangs-{mpi}", "exchange"
    result = jobmeter("run", *STOP, "--timeout", 6, "--", *command, prefix=cluster.mpirun(mpi, n1=2), status=None)
    wait_for_recorders(jobmeter)
    summary = jobmeter.report()
    assert summary["run"]["timed_out"] and MESSAGE not in result.stderr and not hang_in(summary)
