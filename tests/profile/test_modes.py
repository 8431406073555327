"""The profile finds every process of the job and no other, however the job is started and whatever it does."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from helpers.cluster import MPIS
from helpers.harness import process_state, wait_until
from helpers.held_jobs import (
    HELD_PYTHON,
    LIFECYCLES,
    pretend_yama,
    release,
    start_held,
    wait_for_profile,
    wait_for_report,
    wait_for_stacks,
)
from helpers.perun_runs import script
from helpers.ranks import finish, start_rank

each_way_of_reading = pytest.mark.parametrize("scope", [pytest.param(0, marks=pytest.mark.costly), 1])
FAMILY = ["after_fork", "after_exec", "after_threads_exec", "after_vfork", "after_spawn", "as_orphan"]
FAMILY += ["as_last_thread", "beside_zombie", "after_brief_threads"]
# The function `awaits_go` waits for the file "go".
AWAIT_GO = "import os, time\ndef awaits_go():\n    while not os.path.exists('go'): time.sleep(0.1)\nawaits_go()"


def programs_in(folded):
    return {re.sub(r"^rank \d+;", "", line).split(";")[0].rsplit(" ", 1)[0] for line in folded.splitlines()}


def milliseconds_of(folded, word):
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines() if word in line)


def ranks_with(folded, word):
    return {int(rank) for rank in re.findall(rf"^rank (\d+);.*{word}", folded, re.M)}


@each_way_of_reading
def test_processes_and_threads_that_come_and_go_in_every_way(jobmeter, scope):
    process = start_held(jobmeter, LIFECYCLES, "family", prefix=pretend_yama(jobmeter, scope))
    before = wait_for_stacks(jobmeter, *FAMILY)
    later = milliseconds_of(before, "beside_zombie") + 500
    after = wait_for_report(jobmeter, "folded", lambda text: milliseconds_of(text, "beside_zombie") > later)
    assert milliseconds_of(after, "zombie;") == milliseconds_of(before, "zombie;")
    assert release(jobmeter, process)["profile"]["layers"]["waits"]["reason"] is None


@pytest.mark.parametrize(("limits", "is_enough"), [("40:4096", True), pytest.param("64:64", False)])
def test_a_low_limit_on_open_files_loses_no_process(jobmeter, limits, is_enough):
    process = start_held(jobmeter, LIFECYCLES, "crowd", 40, prefix=["prlimit", f"--nofile={limits}"])
    wait_until(lambda: list(jobmeter.processes().values()).count("lifecycles") == 41)
    first = wait_for_profile(jobmeter, lambda profile: is_enough or profile["layers"]["waits"]["reason"])
    second = wait_for_profile(jobmeter, lambda profile: profile["wall_seconds"] > first["wall_seconds"])
    last = wait_for_profile(jobmeter, lambda profile: profile["wall_seconds"] > second["wall_seconds"])
    seconds = [sum(profile[f"{kind}_seconds"] for kind in ("running", "waiting")) for profile in (second, last)]
    assert (seconds[1] - seconds[0]) / (last["wall_seconds"] - second["wall_seconds"]) == pytest.approx(41, rel=0.15)
    waits = release(jobmeter, process)["profile"]["layers"]["waits"]
    assert waits["reason"] is None if is_enough else "ulimit -Hn" in waits["fix"]


@each_way_of_reading
def test_late_and_failing_ranks_are_all_in_the_profile(jobmeter, scope):
    options = {"prefix": pretend_yama(jobmeter, scope), "stdin": subprocess.PIPE}
    failing = "sh", "-c", f"{shlex.join(HELD_PYTHON)}; exit 3"
    ranks = [start_rank(jobmeter, 0, 3, "--name", "app", *HELD_PYTHON, **options)]
    wait_for_stacks(jobmeter, "held")
    ranks += [
        start_rank(jobmeter, 1, 3, "--name", "app", *failing, **options),
        start_rank(jobmeter, 2, 3, "--name", "app", *HELD_PYTHON, **options),
    ]
    wait_for_report(jobmeter, "folded", lambda text: ranks_with(text, r"held.*\[pipe") == {0, 1, 2})
    assert finish(ranks)[0] == [0, 3, 0]
    assert ranks_with(jobmeter("report", "--format", "folded").stdout, "held") == {0, 1, 2}


@pytest.mark.costly
@pytest.mark.parametrize("mpi", MPIS)
@each_way_of_reading
def test_every_rank_of_a_real_launcher(jobmeter, cluster, mpi, scope):
    prefix = [*cluster.mpirun(mpi, n1=2, n2=2), "env", f"JOBMETER_PROCFS={jobmeter.home}/proc"]
    process = jobmeter.start("run", sys.executable, "-c", AWAIT_GO, prefix=[*prefix, *pretend_yama(jobmeter, scope)])
    wait_for_report(jobmeter, "folded", lambda text: ranks_with(text, "awaits_go") == {0, 1, 2, 3})
    (jobmeter.folder / "go").touch()
    assert release(jobmeter, process)["profile"]["layers"]["python"]["reason"] is None


@pytest.mark.costly
@each_way_of_reading
def test_each_round_is_in_the_profile_but_no_warm_up_and_no_leftover(jobmeter, scope):
    """Each round waits until the report shows its function, but the warm-up is in no report."""
    job = f"""
import glob, os, subprocess, time
number = len(glob.glob("round-*"))
open(f"round-{{number}}", "w").close()
exec(f"def in_round_{{number}}(): time.sleep(1)")
wait = globals()[f"in_round_{{number}}"]
if number == 0:
    subprocess.Popen(["tail", "-f", "/dev/null"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
wait()
wait()
assert len(os.listdir(f"/proc/{{os.getppid()}}/task")) == {1 + scope}
"""
    jobmeter(
        "run", "--warmup-rounds", 1, "--rounds", 2, sys.executable, "-c", job, prefix=pretend_yama(jobmeter, scope)
    )
    folded = jobmeter("report", "--format", "folded").stdout
    assert set(re.findall(r"in_round_\d", folded)) == {"in_round_1", "in_round_2"}
    assert "tail" not in programs_in(folded)


def test_attach_sees_the_job_and_its_children_but_not_itself(jobmeter):
    command = f'"$0" attach --summary json $$ & {shlex.join(HELD_PYTHON)}; kill $!; wait'
    process = jobmeter.start(prefix=["sh", "-c", command], stdin=subprocess.PIPE)
    wait_for_stacks(jobmeter, "held")
    release(jobmeter, process)
    assert {name[:6] for name in programs_in(jobmeter("report", "--format", "folded").stdout)} <= {
        "sh",
        "python",
        "kill",
    }


def test_measure_takes_the_setting_and_no_profile_has_jobmeters_own_processes(jobmeter, python):
    command = python.command("""
        def in_block():
            sys.stdin.read()
        with jobmeter.measure(name="inner"):
            in_block()
        with jobmeter.measure(name="bare", profile="off") as run:
            time.sleep(0.2)
        assert run.summary["profile"] is None
    """)
    process = start_held(jobmeter, "--name", "outer", *command)
    for name in "inner", "outer":
        wait_for_report(jobmeter, "folded", lambda text: "in_block" in text, name)
    release(jobmeter, process)
    for name in "inner", "outer":
        programs = programs_in(jobmeter("report", "--format", "folded", name).stdout)
        assert not [program for program in programs if program.startswith(("jobmeter", "jm-"))]


@pytest.mark.costly
def test_a_script_under_perun_monitor(jobmeter):
    script(jobmeter, AWAIT_GO)
    process = jobmeter.start("perun", "monitor", "app.py")
    (folder,) = wait_until(lambda: list(jobmeter.folder.glob("perun_results/jobmeter-results/*/*")))
    wait_for_report(jobmeter, "folded", lambda text: "awaits_go" in text, folder)
    (jobmeter.folder / "go").touch()
    assert finish([process])[0] == [0]


@each_way_of_reading
def test_after_a_crash_a_new_profiler_goes_on_and_mixes_up_no_names(jobmeter, scope):
    job = "import os\ndef before(): os.read(0, 1)\ndef after(): os.read(0, 1)\nbefore()\nafter()"
    process = start_held(jobmeter, sys.executable, "-S", "-c", job, prefix=pretend_yama(jobmeter, scope))
    wait_for_stacks(jobmeter, "before")
    profiler = jobmeter.pid_of("jobmeter-prof")
    os.kill(profiler, signal.SIGSTOP)
    os.write(process.stdin.fileno(), b"x")
    os.kill(profiler, signal.SIGKILL)
    folded = wait_for_stacks(jobmeter, "before", "after")
    assert not re.search("before.*after|after.*before", folded)
    layers = release(jobmeter, process)["profile"]["layers"]
    assert "the profiler died (Killed)" in layers["native"]["reason"] and layers["python"]["reason"] is None


def test_a_hung_profiler_costs_only_its_last_samples(jobmeter):
    process = start_held(jobmeter, *HELD_PYTHON)
    wait_for_stacks(jobmeter, "held")
    profiler = jobmeter.pid_of("jobmeter-prof")
    os.kill(profiler, signal.SIGSTOP)
    summary = release(jobmeter, process)
    assert summary["run"]["state"] == "complete" and summary["profile"]["samples"]
    assert "did not answer" in summary["profile"]["layers"]["waits"]["reason"]
    wait_until(lambda: process_state(profiler) in (None, "Z"))
