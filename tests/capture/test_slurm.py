"""Jobs under real Slurm. Jobs submitted together run side by side, which keeps these tests short."""

import json
import re

import pytest

from helpers.cluster import MPIS, SLURM_PMI, mpi_job
from helpers.harness import MIB, label, wait_until

pytestmark = pytest.mark.plain_only
RUN = "jobmeter run --interval 0.1 --name $SLURM_JOB_NAME --"
# It stays until the test has seen the controller's answer in the recording, however loaded the machine is.
WAITING_JOB = (
    "sh -c 'trap : TERM USR1; touch up.$SLURM_JOB_NAME; until [ -e stop.$SLURM_JOB_NAME ]; do sleep 0.1; done'"
)


def report(jobmeter, name):
    result = jobmeter("report", "--format", "json", name, status=None)
    return json.loads(result.stdout) if result.returncode == 0 else None


def wait_for(jobmeter, name, condition):
    return wait_until(lambda: (summary := report(jobmeter, name)) and condition(summary["slurm"]) and summary, 60)


def start(slurm, name, script, *options):
    return slurm.sbatch(script, f"--job-name={name}", "--time=10", *options)


def wait_until_asked(jobmeter, *names):
    for name in names:
        wait_until((jobmeter.folder / f"up.{name}").exists, 60)
        wait_for(jobmeter, name, lambda part: part["requested"]["seconds"])


def stop(slurm, name, job):
    (slurm.cluster.jobmeter.folder / f"stop.{name}").touch()
    return slurm.wait(job)


def lines(summary):
    return [item["line"].removeprefix("#SBATCH ") for item in summary["slurm"]["next"] if item["line"]]


def test_use_against_request_for_each_way_to_start(jobmeter, slurm):
    wide = ["--nodes=2", "--ntasks=2", "--cpus-per-task=2", "--mem=3G"]
    ways = {
        "alone": (f"{RUN} {WAITING_JOB}", ["--cpus-per-task=3", "--mem-per-cpu=1G", "--gres=gpu:1"]),
        "srun": (f"srun {RUN} {WAITING_JOB}", wide),
        "openmpi": (f"mpirun.openmpi --map-by node -np 2 {RUN} {WAITING_JOB}", wide),
        "mpich": (f"mpirun.mpich {RUN} {WAITING_JOB}", wide),
        "part": (f"srun --nodes=1 --ntasks=1 {RUN} {WAITING_JOB}", wide),
    }
    jobs = {name: start(slurm, name, script, *options) for name, (script, options) in ways.items()}
    wait_until_asked(jobmeter, *jobs)
    for name, job in jobs.items():
        output, summary = stop(slurm, name, job), report(jobmeter, name)
        assert summary["slurm"]["end"]["cause"] == "completed"
        assert summary["run"]["scheduler"]["hosts"] == slurm.show(job)["NodeList"]
        nodes, cpus, gpus = (1, 3, 1) if name == "alone" else (2, 4, 0)
        requested = {"nodes": nodes, "cpus": cpus, "node_memory_bytes": 3072 * MIB, "gpus": gpus, "seconds": 600}
        assert summary["slurm"]["requested"] == requested
        assert summary["run"]["world_size"] == (1 if name in ("alone", "part") else 2)
        expected = {
            "alone": ["--cpus-per-task=1", "--mem-per-cpu=256M", "--time=00:03:00"],
            "part": ["--cpus-per-task=2", "--mem=3072M", "--time=00:10:00"],
        }.get(name, ["--cpus-per-task=1", "--mem=256M", "--time=00:03:00"])
        assert lines(summary) == expected, name
        assert re.findall(r"#SBATCH (\S+) +#", output) == expected
        assert [line for line in slurm.questions() if line.endswith(f" job {job}")] == [
            f"{summary['ranks'][0]['host']} show job {job}"
        ]


def test_slurm_takes_the_lines_in_a_script_that_is_changed_as_they_say(jobmeter, slurm):
    options = ["--nodelist=n1,n2", "--exclusive"]
    job = start(slurm, "whole", f"mpirun.openmpi -np 4 --map-by node {RUN} {WAITING_JOB}", *options)
    wait_until_asked(jobmeter, "whole")
    output = stop(slurm, "whole", job)
    removed = re.findall(r"--[\w-]+", re.search("# Remove any .*", output)[0])
    kept = [f"#SBATCH {option}" for option in options if option.partition("=")[0] not in removed]
    taken = slurm.show(slurm.sbatch("\n".join(kept + re.findall("#SBATCH .* # .*", output)), "--hold"))
    assert "--exclusive" in removed and (taken["MinMemoryCPU"], taken["TimeLimit"]) == ("128M", "00:03:00")
    assert taken["NumCPUs"] == taken["NumTasks"] == "4"


def test_the_parts_of_a_heterogeneous_step_are_one_run(jobmeter, slurm):
    script = f"srun --nodes=1 --ntasks=1 {RUN} true : --nodes=1 --ntasks=2 {RUN} true"
    output = slurm.wait(start(slurm, "parts", script, "--nodes=2", "--ntasks-per-node=2"))
    summary = report(jobmeter, "parts")
    assert (len(summary["ranks"]), summary["run"]["state"], output.count("report.html")) == (3, "complete", 1)


@pytest.mark.parametrize("mpi", MPIS)
def test_srun_starts_mpi_through_jobmeter(jobmeter, slurm, mpi):
    launcher = slurm.srun("--nodes=2", "--ntasks=3", SLURM_PMI[mpi])
    result = jobmeter("run", *mpi_job(mpi, "balanced", 0), prefix=launcher)
    assert (result.stdout, result.stderr.count("report.html")) == ("started 3\nsum 6\n", 1)


def test_the_tasks_of_an_array_stay_apart_and_short_ones_ask_nothing(jobmeter, slurm):
    script = f"srun {RUN} sh -c 'exit $((SLURM_ARRAY_TASK_ID == 2))'"
    array = start(slurm, "array", script, "--array=1-3", "--ntasks=2", "--nodes=2", "--nodelist=n1,n2")
    slurm.wait(array)
    runs = [jobmeter.report(folder) for folder in jobmeter.folder.glob("jobmeter-results/array/*")]
    ends = {run["run"]["scheduler"]["array_task_id"]: (run["slurm"]["end"]["cause"], len(run["ranks"])) for run in runs}
    assert ends == {"1": ("completed", 2), "2": ("failed", 2), "3": ("completed", 2)}
    assert len(slurm.questions()) <= sum(run["run"]["wall_seconds"] > 0.9 for run in runs)


@pytest.mark.costly
def test_cancel_requeue_and_preemption(jobmeter, slurm):
    script = f"trap : TERM; srun {RUN} {WAITING_JOB}"
    two_nodes = ["--nodes=2", "--nodelist=n1,n2", "--requeue"]
    jobs = {name: start(slurm, name, script, *two_nodes) for name in ("cancelled", "requeued")}
    jobs["preempted"] = start(slurm, "preempted", f"exec {RUN} {WAITING_JOB}", "--nodelist=n3", "--array=7")
    abrupt = start(slurm, "abrupt", f"srun {RUN} sh -c 'touch up.abrupt; exec sleep 600'", *two_nodes)
    wait_until_asked(jobmeter, *jobs, "abrupt")
    slurm.ask("scancel", jobs["cancelled"], abrupt)
    slurm.ask("scontrol", "requeue", jobs["requeued"])
    slurm.sbatch("true", "--partition=urgent", "--nodelist=n3", "--exclusive")
    for name in jobs:
        wait_for(jobmeter, name, lambda part, name=name: part["end"]["cause"] == name)
        (jobmeter.folder / f"stop.{name}").touch()
    for name, words in ("cancelled", "job was cancelled"), ("preempted", "Slurm preempted the job"):
        assert words in " ".join(slurm.wait(jobs[name]).split())
        assert lines(report(jobmeter, name)) == ["--cpus-per-task=1", "--mem-per-cpu=500M", "--time=00:10:00"]
    # A job that dies at once does not wait long for a busy controller.
    slurm.wait(abrupt)
    summary = wait_for(jobmeter, "abrupt", lambda part: part["end"]["cause"])
    assert summary["slurm"]["end"]["cause"] in ("cancelled", "signal") and summary["run"]["failed_rank"] is None
    assert slurm.questions().count(f"n3 show job {jobs['preempted']}_7") == 2

    wait_until(lambda: slurm.show(jobs["requeued"])["JobState"] == "PENDING")
    slurm.skip_ahead(130)
    slurm.wait(jobs["requeued"])
    attempts = [jobmeter.report(folder) for folder in jobmeter.folder.glob("jobmeter-results/requeued/*")]
    ends = {run["run"]["scheduler"].get("restarts", 0): run["slurm"] for run in attempts}
    assert {number: part["end"]["cause"] for number, part in ends.items()} == {0: "requeued", 1: "completed"}
    assert "resumed" in ends[1]["why_not_lower"] and [len(run["ranks"]) for run in attempts] == [2, 2]


@pytest.mark.costly
def test_the_time_limit_and_the_warning_before_it(jobmeter, slurm):
    checkpoints = "sh -c 'trap \"echo saved; exit\" USR1; touch up.warned; while :; do sleep 0.1; done'"
    warned = start(slurm, "warned", f"exec {RUN} {checkpoints}", "--time=14", "--signal=B:USR1@240")
    late = start(slurm, "late", f"trap : TERM; srun {RUN} {WAITING_JOB}", "--nodes=2")
    wait_until_asked(jobmeter, "warned", "late")
    slurm.skip_ahead(620)
    wait_for(jobmeter, "late", lambda part: part["end"]["cause"] == "time_limit")
    output, summary = stop(slurm, "late", late), report(jobmeter, "late")
    assert "at Slurm's time limit" in " ".join(output.split()) and label(summary, "/slurm/end/cause") == "measured"
    assert lines(summary) == ["--cpus-per-task=1", "--mem-per-cpu=500M", "--time=00:20:00"]

    output, summary = slurm.wait(warned), report(jobmeter, "warned")
    assert output.count("saved") == 1 and "Slurm's warning (SIGUSR1)" in " ".join(output.split())
    assert summary["slurm"]["end"]["cause"] == "time_limit_warning" and summary["run"]["exit_code"] == 0
    assert summary["run"]["state"] == "interrupted"
    assert 120 < summary["slurm"]["end"]["seconds_left_at_signal"] <= 220
    assert lines(summary) == ["--cpus-per-task=1", "--mem-per-cpu=500M", "--time=00:28:00"]


def test_a_signal_to_all_ranks_is_blamed_on_none(jobmeter, slurm):
    job = start(slurm, "all", f"srun {RUN} sh -c 'touch up.$SLURM_PROCID; exec sleep 600'", "--nodes=2")
    wait_until(lambda: len(list(jobmeter.folder.glob("up.*"))) == 2, 60)
    slurm.ask("scancel", "--signal=USR1", job)
    assert "ended with status" not in slurm.wait(job)
    run = wait_until(lambda: (found := report(jobmeter, "all")["run"])["state"] != "running" and found)
    assert (run["exit_code"], run["failed_rank"]) == (138, None)


def test_a_failed_node_is_named(jobmeter, slurm):
    script = f"exec {RUN} {WAITING_JOB}"
    jobs = {
        name: start(slurm, name, script, "--nodes=2", "--nodelist=n1,n3", f"--{name}")
        for name in ("requeue", "no-requeue")
    }
    wait_until_asked(jobmeter, *jobs)
    slurm.ask("scontrol", "update", "NodeName=n3", "State=DOWN", "Reason=test")
    try:
        for name in jobs:
            summary = wait_for(jobmeter, name, lambda part: part["end"]["down_hosts"])
            assert (summary["slurm"]["end"]["cause"], summary["slurm"]["end"]["down_hosts"]) == ("node_failure", "n3")
    finally:
        slurm.ask("scontrol", "update", "NodeName=n3", "State=IDLE")


@pytest.mark.costly
def test_a_failed_rank_is_not_blamed_on_slurm(jobmeter, slurm):
    program = " ".join(mpi_job("openmpi", "exit", 1, 0.2, 3))
    job = start(slurm, "abort", f"mpirun.openmpi {RUN} {program}", "--nodes=2")
    slurm.wait(job)
    summary = wait_until(lambda: (found := report(jobmeter, "abort"))["run"]["state"] != "running" and found)
    assert summary["slurm"]["end"]["cause"] == "failed" and summary["slurm"]["why_not_lower"]
