"""Advice in the request's own forms and within its limits. The stand-in's answers are made up, in the shape that the
source of Slurm 26.05 prints."""

import subprocess

import pytest

from helpers import slurm_trials as trials
from helpers import synthetic
from helpers.harness import KNOWN_USE, MIB, label, wait_until
from helpers.ranks import start_ranks, the_summary
from helpers.signals import cpu, gpu, memory
from helpers.slurm_runs import UNTIL_ASKED, describe, lines, signalled, stand_in
from helpers.synthetic import GIB

pytestmark = pytest.mark.sanitized_only
JOB = """JobId=7 JobName=a
   UserId=u(1) GroupId=g(1) MCS_label=N/A
   JobState=RUNNING Reason=None Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
   RunTime=00:00:01 TimeLimit=02:00:00 TimeMin=N/A
   ReqNodeList=(null) ExcNodeList=(null)
   NumNodes=1 NumCPUs=8 NumTasks=1 CPUs/Task=8 ReqB:S:C:T=0:0:*:*
   AllocTRES=cpu=8,mem=16G,node=1,billing=8
   MinCPUsNode=8 MinMemoryNode=16G MinTmpDiskNode=0
   OverSubscribe=NO Exclusive={exclusive} Contiguous=0 Licenses=(null) LicensesAlloc=(null) Network=(null)
   Command={script}
   SubmitLine=sbatch {typed} job.sh
   {lists}
"""
ONE_OF_TWO_GPUS = cpu(2.5) | gpu() | gpu(1, 0, processes=0)


def summary_for(jobmeter, written="", typed="", lists="", exclusive="NO", env=None):
    """Records a job under the stand-in, and gives the summary of that request if it used 2.5 CPUs and one GPU."""
    script = jobmeter.folder / "job.sh"
    script.write_text(f"#!/bin/sh\n\n#SBATCH {written} # not --gpus-per-task\ntrue\n#SBATCH --cpus-per-task=9\n")
    answer = JOB.format(exclusive=exclusive, script=script, typed=typed, lists=lists)
    stand_in(jobmeter, f"echo '{answer}'; touch asked")
    if "TresPerTask" in lists:
        jobmeter.env["SLURM_TRES_PER_TASK"] = lists.partition("TresPerTask=")[2]
    jobmeter.record("--name", "7", *UNTIL_ASKED, env=env)
    records = list(trials.records_of(jobmeter, "7"))
    request = next(record for record in records if record["record"] == "run")["scheduler"]
    answer = [record for record in records if record["record"] == "slurm" and record["id"] == "start"][-1]
    return describe(jobmeter, ONE_OF_TWO_GPUS, request, answer | {"monotonic": synthetic.START + 1})


def advice_for(jobmeter, **request):
    summary = summary_for(jobmeter, **request)
    options = [line for line in lines(summary) if not line.startswith(("--mem", "--time"))]
    return options, summary["slurm"]["replaced_options"], summary["findings"][0]["advice"]


BOTH_PER_TASK = "TresPerTask=cpu=8,gres/gpu:a100=2"
FORMS = {
    "--gpus-per-task": (
        {"written": "-c 8 --gpus-per-task=a100:2", "lists": BOTH_PER_TASK},
        (["--cpus-per-task=3", "--gpus-per-task=a100:1"], []),
    ),
    "--tres-per-task": (
        {"written": "--tres-per-task=x", "lists": f"{BOTH_PER_TASK},license/ansys=1"},
        (["--tres-per-task=cpu=3,gres/gpu:a100=1,license/ansys=1"], []),
    ),
    "--tres-per-task of 23.11, typed": (
        {"typed": "--tres-per-task x --cpus-per-task=8", "lists": "TresPerTask=cpu:8,gres/gpu:2"},
        (["--cpus-per-task=3", "--tres-per-task=gres/gpu:1"], []),
    ),
    "either of the two": (
        {"lists": BOTH_PER_TASK},
        (["--cpus-per-task=3", "--gpus-per-task=a100:1"], ["--tres-per-task=cpu", "--tres-per-task=gres/gpu"]),
    ),
    "--gres with a number for a type": (
        {"lists": "TresPerNode=gres/nvme:100G,gres/gpu:3090:2"},
        (["--cpus-per-task=3", "--gres=gpu:3090:1,nvme:100G"], []),
    ),
    "a step's own --gpus-per-node": (
        {"lists": "TresPerNode=gres/gpu:2", "env": {"SLURM_GPUS_PER_NODE": "2", "SLURM_STEP_ID": "0"}},
        (["--cpus-per-task=3", "--gpus-per-node=1"], ["--gres=gpu"]),
    ),
    "--exclusive": (
        {"lists": "TresPerJob=gres/gpu:2", "exclusive": "NODE"},
        (["--cpus-per-task=3", "--gpus=1"], ["--exclusive"]),
    ),
    "a site's default for each GPU": (
        {"lists": "CpusPerTres=gpu:4\n   MemPerTres=gpu:900\n   TresPerJob=gres/gpu:2", "exclusive": "USER"},
        (["--cpus-per-task=3", "--gpus=1"], []),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_request_is_kept(jobmeter, form):
    request, expected = FORMS[form]
    options, replaced, of_finding = advice_for(jobmeter, **request)
    assert (options, replaced) == expected
    assert f"(#SBATCH {options[-1].replace('cpu=3', 'cpu=8')}" in of_finding


def test_gpus_of_several_types_stay(jobmeter):
    options, replaced, _ = advice_for(jobmeter, lists="TresPerNode=gres/gpu:a100:1,gres/gpu:v100:1")
    assert (options, replaced) == (["--cpus-per-task=3"], [])


def limits(**fields):
    known = {"partition": "p", "node_memory_bytes": 60 * GIB, "node_cpus": 32}
    return {"record": "slurm", "id": "limits"} | known | fields


KILLED = cpu(8) | memory(15.9 * GIB) | {"cgroup_oom_kills": [(980, 0), (1000, 0.05)]}
PER_CPU = {"memory_per_node_bytes": None, "memory_per_cpu_bytes": 2 * GIB}


@pytest.mark.parametrize(
    ("answer", "limit", "cpus", "option", "is_short"),
    [
        ({}, {}, 8, "--mem=32G", False),
        ({}, {"node_memory_bytes": 30000 * MIB}, 8, "--mem=30000M", True),
        ({}, {"max_memory_per_node_bytes": 20 * GIB}, 8, "--mem=20G", True),
        ({}, {"max_memory_per_cpu_bytes": 2 * GIB}, 16, "--mem=32G", False),
        (PER_CPU, {}, 8, "--mem-per-cpu=4096M", False),
        (PER_CPU, {"max_memory_per_node_bytes": 20001 * MIB}, 8, "--mem-per-cpu=2500M", True),
        (PER_CPU, {"max_memory_per_cpu_bytes": 2 * GIB}, 16, "--mem-per-cpu=2048M", False),
        (PER_CPU, {"max_memory_per_cpu_bytes": 2 * GIB, "max_cpus_per_node": 12}, 12, "--mem-per-cpu=2048M", True),
    ],
)
def test_memory_after_an_oom_kill_stays_within_the_limits(jobmeter, answer, limit, cpus, option, is_short):
    summary = describe(jobmeter, KILLED, answer=answer, records=[limits(**limit)], exit_code=137, limit=16 * GIB)
    assert lines(summary)[:2] == [f"--cpus-per-task={cpus}", option]
    advice = summary["findings"][0]["advice"]
    assert f"(#SBATCH {f'--cpus-per-task={cpus} ' if cpus != 8 else ''}{option})" in advice
    for text in advice, jobmeter("report", "node.jmr").stdout.partition("Ask for")[2]:
        assert ("It may need 32 GiB on a node" in text) == is_short


def test_cpus_and_memory_change_together_where_slurm_may_have_divided_the_memory(jobmeter):
    for most, options in (2 * GIB, "--cpus-per-task=16 --mem-per-cpu=2048M"), (4 * GIB, "--cpus-per-task=16"):
        records = [limits(max_memory_per_cpu_bytes=most)]
        summary = describe(jobmeter, cpu(8) | gpu(use=50), answer=PER_CPU | {"gpus": 1}, records=records)
        assert f"(#SBATCH {options})" in summary["findings"][0]["advice"]


def test_memory_for_each_gpu_becomes_a_nodes_within_its_limit(jobmeter):
    request = {"options": ["--mem-per-gpu", "--gpus"], "memory_per_gpu_bytes": 16 * GIB}
    signals = cpu(8) | memory(14 * GIB) | gpu(use=0, processes=0)
    summary = describe(jobmeter, signals, request, {"gpus": 1}, [limits(max_memory_per_node_bytes=10 * GIB)])
    assert "none: #SBATCH --mem=10G; remove any --mem-per-gpu, --gpus" in summary["findings"][0]["advice"]


@pytest.mark.parametrize(
    ("records", "option", "words"),
    [
        ([limits()], "--time=00:34:00", "twice what ran out"),
        ([limits(max_time_seconds=1500)], "--time=00:25:00", "--dependency=afterany"),
        ([limits(max_time_seconds=600)], "--time=00:34:00", "Check that"),
        ([], "--time=00:34:00", "Check that"),
    ],
)
def test_time_after_the_limit_stays_within_the_partitions(jobmeter, records, option, words):
    ended = signalled(15, 999, exit_code=143, signal=15)
    summary = describe(jobmeter, cpu(8), answer={"time_limit_seconds": 1000}, records=[ended, *records])
    text = jobmeter("report", "node.jmr").stdout
    assert lines(summary)[-1] == option and words in text and ("Check that" in text) == (words == "Check that")


def test_a_recording_without_the_controllers_lists_names_each_option_that_may_conflict(jobmeter):
    host = {"record": "host", "cpu_count": 64}
    answer = {"gpus": 2, "exclusive": True}
    summary = describe(jobmeter, ONE_OF_TWO_GPUS, {"started_unix": 1.7e9}, answer, [host])
    assert summary["slurm"]["replaced_options"] == [
        "--tres-per-task=cpu",
        "--gres=gpu",
        "--gpus-per-task",
        "--tres-per-task=gres/gpu",
        "--time-min",
    ]
    assert "Keep the GPUs' type" in summary["findings"][0]["advice"]


@pytest.mark.parametrize("used", [1, 2])
def test_each_mig_slice_counts_as_a_gpu(jobmeter, gpus, used):
    gpus.set(mig_slots="0,1")
    steps = "; ".join(gpus.shell({f"0/{slot}.processes": "$$:800"}) for slot in range(used))
    env = {"SLURM_JOB_ID": "7", "SLURM_JOB_CPUS_PER_NODE": "1", "SLURM_GPUS_ON_NODE": "2", "SLURM_GPUS": "1g.5gb:2"}
    command = ["--exclude-sensors", "slurm", "--interval", "0.1", "sh", "-c", f"{steps}; sleep 1"]
    summary = jobmeter.record(*command, env=env).summary
    assert summary["slurm"]["used"]["gpus"] == used and "/slurm/used/gpus" not in summary["quality"]
    assert ("--gpus=1g.5gb:1" in lines(summary)) == (used == 1)


@pytest.mark.parametrize("variable", [{"SLURM_GPUS_PER_TASK": "a100:1"}, {"SLURM_TRES_PER_TASK": "cpu=2,gres/gpu=1"}])
def test_hidden_gpus_are_noticed_in_each_releases_variables(jobmeter, gpus, variable):
    jobmeter.env |= variable
    summary = the_summary(start_ranks(jobmeter, 2, "sleep", "0.4"))
    assert label(summary, "/energy/metered/gpu_joules") == "partial"


def test_limits_are_asked_for_once_and_only_where_the_advice_may_need_them(jobmeter):
    answer = JOB.format(exclusive="NO", script="none", typed="", lists="")
    partition = "PartitionName=p MaxTime=04:00:00 MaxMemPerNode=8000"
    late = f"[ -e late ] && echo '{answer.replace('RunTime=00', 'RunTime=01')}' || echo '{answer}'"
    stand_in(jobmeter, f"echo \"$*\" >> log; case $* in *job*) {late}; touch asked;; *) echo '{partition}';; esac")
    jobmeter.env |= {"SLURM_JOB_PARTITION": "p", "SLURMD_NODENAME": "n1"}
    log = jobmeter.folder / "log"

    def questions(until, **env):
        log.write_text("")
        process = jobmeter.start(
            "run", "--interval", "0.1", "sh", "-c", "read line; sleep 0.5", stdin=subprocess.PIPE, env=env
        )
        wait_until(lambda: until in log.read_text())
        process.communicate("\n")
        return [line.partition("show ")[2] for line in log.read_text().splitlines()]

    assert questions("job") == ["job 7"]
    (jobmeter.folder / "late").touch()
    assert questions("partition") == ["job 7", "partition p"]
    assert questions("node", SLURM_GPUS_ON_NODE="1") == ["job 7", "partition p", "node n1"]


@pytest.mark.parametrize(
    "env", [{"SLURM_MEM_PER_CPU": "300"}, {"SLURM_MEM_PER_CPU": "", "SLURM_MEM_PER_GPU": "300"}], ids=["cpu", "gpu"]
)
def test_a_short_job_that_fills_its_memory_asks_for_the_limits(jobmeter, env):
    answer = JOB.format(exclusive="NO", script="none", typed="", lists="").replace("16G", "0")
    stand_in(jobmeter, f"echo \"$*\" >> log; echo '{answer}'")
    jobmeter.env |= env | {"SLURM_JOB_PARTITION": "p"}
    log = jobmeter.folder / "log"
    log.write_text("")
    jobmeter("run", "true")
    assert "partition" not in log.read_text()
    # On a busy machine the job's end may not wait for the stand-in.
    wait_until(lambda: jobmeter("run", KNOWN_USE, "spike", 100, 0) and "partition p" in log.read_text())


@pytest.mark.parametrize(
    ("given", "minutes"),
    [
        ({"written": "--signal=B:USR1@600"}, 31),
        ({"typed": "--signal TERM"}, 22),
        ({"env": {"SBATCH_SIGNAL": "10@1200"}}, 41),
        ({"written": "-J a # --signal=USR1@600"}, 21),
    ],
    ids=["written", "typed, with the default lead", "variable", "comment"],
)
def test_a_lowered_time_leaves_room_for_the_signal(jobmeter, given, minutes):
    assert f"--time=00:{minutes}:00" in lines(summary_for(jobmeter, **given))


@pytest.mark.parametrize(("lead", "cause"), [(6200, "time_limit_warning"), (None, "completed")])
def test_a_signal_that_comes_when_it_is_due_is_the_warning(jobmeter, lead, cause):
    summary = describe(jobmeter, cpu(1), answer={"signal_lead_seconds": lead}, records=[signalled(10, 990)])
    assert summary["slurm"]["end"]["cause"] == cause
