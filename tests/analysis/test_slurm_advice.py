"""What to ask Slurm for, on described runs; and the slurm sensor, against a stand-in for scontrol."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import MIB, label, reason
from helpers.signals import cpu, gpu, memory
from helpers.slurm_runs import END, UNTIL_ASKED, describe, lines, signalled, stand_in
from helpers.synthetic import GIB

UNCHANGED = ["--cpus-per-task=8", "--mem=16384M", "--time=02:00:00"]


LOWERED = ["--cpus-per-task=3", "--mem=1280M", "--time=00:21:00"]
CASES = {
    "a whole run": (LOWERED, cpu(2.5), {}),
    "a burst counts": (["--cpus-per-task=6", *LOWERED[1:]], cpu([(900, 1), (1000, 6)]), {}),
    "a failure": (UNCHANGED, cpu(2.5), {"exit_code": 1}),
    "a failure near the limits": (
        ["--cpus-per-task=8", "--mem=19G", "--time=02:26:00"],
        cpu(2.5) | memory(15 * GIB),
        {"exit_code": 1, "seconds": 7000},
    ),
    "an OOM kill": (
        ["--cpus-per-task=8", "--mem=32G", "--time=02:00:00"],
        cpu(1) | memory(9 * GIB) | {"cgroup_oom_kills": [(980, 0), (1000, 0.05)]},
        {"exit_code": 137, "limit": 16 * GIB},
    ),
    "more than a node has": (
        [LOWERED[0], "--mem=0", LOWERED[2]],
        cpu(2.5) | memory(15 * GIB),
        {"records": [{"record": "host", "memory_total_bytes": 16 * GIB}]},
    ),
    "growing memory": ([LOWERED[0], "--mem=16384M", LOWERED[2]], cpu(2.5) | memory(lambda t: GIB + t * 4 * MIB), {}),
    "files in /dev/shm": (
        [LOWERED[0], "--mem=10G", LOWERED[2]],
        cpu(2.5) | {"cgroup_memory_bytes": 8 * GIB},
        {"limit": 16 * GIB},
    ),
    "earlier work": (UNCHANGED, cpu(2.5), {"answer": {"run_seconds": 3000}}),
    "other nodes": (UNCHANGED, cpu(2.5), {"request": {"nodes": 2, "cpus": 16}, "answer": {"tasks": 2}}),
    "days": (
        [*LOWERED[:2], "--time=1-10:44:00"],
        cpu(2.5),
        {"seconds": 100000, "answer": {"time_limit_seconds": None}},
    ),
    "tasks for one process": (
        ["--ntasks=1", *LOWERED],
        cpu(2.5) | {"job_processes": 1},
        {"answer": {"tasks": 8, "cpus_per_task": 1}},
    ),
    "an idle GPU": (
        [*LOWERED[:2], "--gpus-per-node=h100:1", LOWERED[2]],
        cpu(2.5) | gpu() | gpu(1, 0, processes=0),
        {"answer": {"gpus": 2, "gpu_type": "h100"}},
    ),
    "only idle GPUs": (LOWERED, cpu(2.5) | gpu(0, 0, processes=0), {"answer": {"gpus": 1}}),
    "an unseen GPU": (
        LOWERED,
        cpu(2.5) | gpu(),
        {"answer": {"gpus": 2}},
    ),
    "GPUs that came with the whole node": (
        [*LOWERED[:2], "--gpus-per-node=1", LOWERED[2]],
        cpu(2.5) | gpu(),
        {"answer": {"gpus": 1, "exclusive": True}},
    ),
    "a type that is no plain word": (
        [*LOWERED[:2], "--gpus-per-node=1", LOWERED[2]],
        cpu(2.5) | gpu() | gpu(1, 0, processes=0),
        {"answer": {"gpus": 2, "gpu_type": "$(reboot)"}},
    ),
    "a starved GPU": (
        ["--cpus-per-task=16", UNCHANGED[1], LOWERED[2]],
        cpu(8) | gpu(use=50),
        {"answer": {"gpus": 1}, "records": [{"record": "host", "cpu_count": 64}]},
    ),
    "a heterogeneous job": ([], cpu(2.5), {"request": {"components": 2}}),
}


@pytest.mark.sanitized_only
@pytest.mark.parametrize("case", CASES)
def test_lines(jobmeter, case):
    expected, signals, options = CASES[case]
    assert lines(describe(jobmeter, signals, **options)) == expected


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("given", "working_gpus", "exit_code", "replaced"),
    [
        ([], 1, 0, ["--gres=gpu"]),
        (["--gpus"], 1, 0, ["--gres=gpu"]),
        (["--gpus-per-node"], 1, 0, []),
        (["--gpus-per-node"], 0, 0, ["--gpus-per-node"]),
        (["--gpus-per-task"], 2, 0, []),
        (["--gpus-per-socket"], 1, 0, ["--gpus-per-socket", "--gres=gpu"]),
        (["--gpus", "--cpus-per-gpu", "--mem-per-gpu"], 1, 1, []),
        (["--gpus", "--cpus-per-gpu", "--mem-per-gpu"], 2, 0, []),
        (
            ["--gpus", "--cpus-per-gpu", "--mem-per-gpu"],
            0,
            0,
            ["--cpus-per-gpu", "--mem-per-gpu", "--gpus", "--gres=gpu"],
        ),
    ],
)
def test_options_that_the_lines_replace(jobmeter, given, working_gpus, exit_code, replaced):
    signals = cpu(2.5)
    for index in range(2):
        signals |= gpu(index) if index < working_gpus else gpu(index, 0, processes=0)
    summary = describe(jobmeter, signals, {"options": given}, {"gpus": 2}, exit_code=exit_code)
    assert summary["slurm"]["replaced_options"] == [*replaced, *["--time-min"] * (exit_code == 0)]
    assert ("# Remove any" in jobmeter("report", "node.jmr").stdout) == (exit_code == 0)


@pytest.mark.plain_only
@given(
    cores=st.floats(0.01, 8),
    peak=st.floats(MIB, 30 * GIB),
    seconds=st.floats(10, 3e5),
    exit_code=st.sampled_from([0, 1]),
)
def test_never_below_the_use_nor_lower_after_a_failure(jobmeter, cores, peak, seconds, exit_code):
    summary = describe(jobmeter, cpu(cores) | memory(peak), seconds=seconds, exit_code=exit_code)
    cpus, size, unit, days, hours, minutes = re.fullmatch(
        r"--cpus-per-task=(\d+) --mem=(\d+)([MG]) --time=(?:(\d+)-)?(\d\d):(\d\d):00", " ".join(lines(summary))
    ).groups("0")
    asked = (
        int(cpus),
        int(size) * (GIB if unit == "G" else MIB),
        int(days) * 86400 + int(hours) * 3600 + int(minutes) * 60,
    )
    assert asked == tuple(item["amount"] for item in summary["slurm"]["next"])
    floors = [(cores - 0.021, 1.24 * peak, 1.24 * seconds), *[(8, 16 * GIB, 7200)] * exit_code]
    assert all(amount >= least for floor in floors for amount, least in zip(asked, floor, strict=True))


@pytest.mark.plain_only
def test_a_duration_stays_on_one_line(jobmeter):
    for cpus in (10**digits for digits in range(1, 9)):
        describe(jobmeter, cpu(2.25) | memory(1.25 * GIB), {"cpus": cpus})
        text = jobmeter("report", "node.jmr").stdout
        assert re.search(r"Slurm .*\s*16m 40s\s+of\s+2h 00m", text), text


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("limit", "record", "cause", "words"),
    [
        (990, signalled(15, 999, exit_code=143, signal=15), "time_limit", "probably at Slurm's time limit"),
        (1200, signalled(10, 960), "time_limit_warning", "warning (SIGUSR1) 4m 00s before"),
        (7200, signalled(15, 999), "signal", "on a SIGTERM from outside"),
        (990, END | {"exit_code": 143}, "time_limit", "probably at Slurm's time limit"),
        (7200, signalled(10, 100), "completed", "Not lowered"),
        (1001, signalled(28, 999), "completed", "For this command alone"),
        (1001, END | {"exit_code": 3}, "failed", "Not lowered"),
    ],
)
def test_causes_without_the_controller(jobmeter, limit, record, cause, words):
    summary = describe(jobmeter, cpu(1), answer={"time_limit_seconds": limit}, records=[record])
    assert summary["slurm"]["end"]["cause"] == cause
    assert label(summary, "/slurm/end/cause") == ("estimated" if "limit" in cause else "measured")
    for form in "text", "markdown", "html":
        text = jobmeter("report", "--format", form, "node.jmr").stdout.replace("\\", "").replace("&#39;", "'")
        assert words in " ".join(text.split()) and f"#SBATCH {lines(summary)[-1]} " in text


@pytest.mark.sanitized_only
def test_a_kill_that_took_the_recorder_too_is_no_failure_of_the_job(jobmeter):
    died = {"record": "trouble", "id": "recorder/", "sensor": "recorder", "reason": "the recorder died"}
    assert describe(jobmeter, cpu(1), records=[died], exit_code=137)["slurm"]["end"]["cause"] is None


# Made up, with ReqTRES and AllocTRES as Slurm's later releases print them.
NEWER = """JobId=7 JobName=a JobState=TIMEOUT TimeLimit=00:01:00
   UserId=u(1) GroupId=g(1) MCS_label=N/A
   JobState=RUNNING Reason=None Dependency=(null)
   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
   RunTime=1-00:00:05 TimeLimit=2-12:00:00 TimeMin=N/A
   NumNodes=1 NumCPUs=8 NumTasks=2 CPUs/Task=4 ReqB:S:C:T=0:0:*:*
   ReqTRES=cpu=8,mem=1G,node=1
   AllocTRES=cpu=8,mem=62.50G,node=1,billing=8
   MinCPUsNode=4 MinMemoryNode=0 MinTmpDiskNode=0
   TresPerTask=cpu=4,gres/gpu:a100=2
"""


@pytest.mark.sanitized_only
def test_the_answer_of_a_newer_release(jobmeter):
    stand_in(jobmeter, f"echo '{NEWER}'; touch asked")
    slurm = jobmeter.record(*UNTIL_ASKED).summary["slurm"]
    assert slurm["requested"] == {"nodes": 1, "cpus": 8, "node_memory_bytes": 62.5 * GIB, "gpus": 4, "seconds": 216000}
    assert 86405 <= slurm["used"]["seconds"] < 86465
    assert slurm["next"][2]["amount"] == 4


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("script", "why"),
    [("touch asked; exec sleep 600", "did not answer in time"), ("echo Unable >&2; touch asked; exit 1", "(Unable)")],
)
def test_a_silent_controller_costs_only_its_answer(jobmeter, script, why):
    stand_in(jobmeter, script)
    summary = jobmeter.record(*UNTIL_ASKED).summary
    assert why in reason(summary, "/slurm/requested/seconds") and not summary["warnings"]
    assert lines(summary) == ["--cpus-per-task=1", "--mem-per-cpu=256M"]


@pytest.mark.sanitized_only
def test_a_job_that_dies_before_its_supervisor_is_signalled_is_asked_about(jobmeter):
    stand_in(jobmeter, "exec sleep 600")
    summary = jobmeter.record("sh", "-c", "kill $$", status=-15).summary
    assert summary["slurm"]["end"]["cause"] == "signal"
    assert "did not answer" in reason(summary, "/slurm/requested/seconds")


@pytest.mark.plain_only
def test_the_variables_alone_where_the_sensor_is_excluded(jobmeter):
    stand_in(jobmeter, "touch asked")
    times = {"SLURM_JOB_START_TIME": "1000", "SLURM_JOB_END_TIME": "4600", "SLURM_JOB_CPUS_PER_NODE": "8(x2),12"}
    summary = jobmeter.record("--exclude-sensors", "slurm", "sleep", "1.1", env=times).summary
    requested = {"nodes": 3, "cpus": 28, "node_memory_bytes": 1200 * MIB, "gpus": 0, "seconds": 3600}
    assert summary["slurm"]["requested"] == requested and not (jobmeter.folder / "asked").exists()
