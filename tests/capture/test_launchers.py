"""Flux, Cray PALS, jsrun, DeepSpeed and prterun, played by their variables; the real Hydra and srun --pty.

test_real_launchers.py has the real programs of those that can be installed.
"""

import contextlib
import os
import pty
import select
import struct
import sys
import zlib

import pytest

from helpers.harness import label, wait_until
from helpers.ranks import by_rank, finish, open_mpi, run_folders, summaries_in

NAMES = "flux", "pals", "pals without its file", "jsrun", "deepspeed", "pmix"
WITHOUT_SIZE = "pals without its file", "pmix"
# No rank ends before all have started, however loaded the machine is.
MEET = "touch up.$0.$$; until [ $(ls up.$0.* | wc -l) = $1 ]; do sleep 0.05; done"


def apinfo(path, ranks, nodes, version=5):
    """The header of the file in which PALS describes a launch: sizes, offsets and counts of five tables."""
    tables = [value for count in (0, 1, ranks, nodes, 0) for value in (12, 152, count)]
    path.write_bytes(struct.pack("@iN" + "NNi" * 5, version, 4096, *tables).ljust(4096, b"\0"))
    return path


def variables(jobmeter, launcher, rank, hosts, launch="a"):
    """`hosts` has the host of each rank."""
    size, here, nodes = len(hosts), hosts[rank], list(dict.fromkeys(hosts))
    local_rank, local_size, node = hosts[:rank].count(here), hosts.count(here), nodes.index(here)
    # Tests run side by side.
    key = zlib.crc32(f"{jobmeter.folder}{launch}".encode())
    pals = {"PALS_APID": key, "PALS_RANKID": rank, "PALS_LOCAL_SIZE": local_size, "PALS_NODEID": node}
    job_id = f"{'f' if node else 'ƒ'}{key}"
    found = {
        "flux": {
            "FLUX_JOB_ID": job_id,
            "FLUX_JOB_ID_PATH": f"/{job_id}",
            "FLUX_URI": f"local:///tmp/flux/local-{node}",
            "FLUX_JOB_SIZE": size,
            "FLUX_JOB_NNODES": len(nodes),
            "FLUX_TASK_RANK": rank,
            "FLUX_TASK_LOCAL_ID": local_rank,
        },
        "pals": pals | {"PALS_APINFO": apinfo(jobmeter.home / f"apinfo.{launch}.{rank}", size, len(nodes))},
        "pals without its file": pals | {"PALS_APINFO": "/var/run/palsd/gone"},
        "jsrun": {
            "LSB_JOBID": key % 7,
            "PMIX_NAMESPACE": key,
            "PMIX_RANK": rank,
            "JSM_NAMESPACE_RANK": rank,
            "JSM_NAMESPACE_SIZE": size,
            "JSM_NAMESPACE_LOCAL_SIZE": local_size,
        },
        "deepspeed": {
            "MASTER_ADDR": "n1",
            "MASTER_PORT": key,
            "RANK": rank,
            "WORLD_SIZE": size,
            "LOCAL_SIZE": local_size,
            "CROSS_RANK": node,
            "CROSS_SIZE": len(nodes),
        },
        "pmix": {"PMIX_NAMESPACE": f"prterun-n1-{key}@1", "PMIX_RANK": rank},
    }[launcher]
    return {name: str(value) for name, value in found.items()}


def start(jobmeter, launcher, hosts, tag="a", launch="a", cluster=None, meets=None, env=None):
    words = "run", "--summary", "json", "--tag", f"launch={tag}"
    return [
        jobmeter.start(
            *words,
            *("sh", "-c", MEET, "all" if meets else tag, meets or len(hosts)),
            env=(env or {}) | variables(jobmeter, launcher, rank, hosts, launch),
            prefix=cluster.on(host) if cluster else (),
        )
        for rank, host in enumerate(hosts)
    ]


def assert_one_whole_run(processes, launcher, hosts):
    statuses, text = finish(processes)
    assert statuses == [0] * len(hosts) and "jobmeter: " not in text, text
    (summary,) = summaries_in(text)
    run = summary["run"]
    assert (run["launcher"], run["world_size"], run["state"]) == (launcher.split()[0], len(hosts), "complete")
    assert list(by_rank(summary, "host")) == list(range(len(hosts)))
    assert len(summary["nodes"]) == len(set(hosts))
    return summary


@pytest.mark.parametrize("launcher", NAMES)
def test_launches_on_one_node_at_once_are_a_run_each(jobmeter, launcher):
    hosts = ["here"] * 2
    launches = {tag: start(jobmeter, launcher, hosts, tag, tag, meets=4) for tag in "ab"}
    for tag, processes in launches.items():
        summary = assert_one_whole_run(processes, launcher, hosts)
        assert summary["run"]["tags"] == {"launch": tag}
        assert label(summary, "/run/world_size") == ("estimated" if launcher in WITHOUT_SIZE else "measured")
    assert len(run_folders(jobmeter)) == 2


@pytest.mark.plain_only
@pytest.mark.parametrize("launcher", NAMES)
def test_launches_on_two_nodes_in_a_row_are_a_run_each(jobmeter, cluster, launcher):
    hosts = ["n1", "n2", "n1"]
    for tag in "ab":
        # Only PALS never gives two launches one name.
        launch = tag if launcher.startswith("pals") else "same"
        summary = assert_one_whole_run(start(jobmeter, launcher, hosts, tag, launch, cluster), launcher, hosts)
        assert by_rank(summary, "host") == dict(enumerate(hosts))
        assert summary["run"]["node_count"] == (None if launcher in WITHOUT_SIZE else 2)
    assert len(run_folders(jobmeter)) == 2


@pytest.mark.plain_only
def test_two_instances_of_flux_can_give_one_job_id(jobmeter, cluster):
    launches = [["n1", "n2"], ["n3", "head"]]
    started = [
        start(jobmeter, "flux", hosts, hosts[0], "same", cluster, meets=4, env={"SLURMD_NODENAME": hosts[0]})
        for hosts in launches
    ]
    for hosts, processes in zip(launches, started, strict=True):
        assert by_rank(assert_one_whole_run(processes, "flux", hosts), "host") == dict(enumerate(hosts))


def test_two_deepspeeds_with_the_default_port_stay_apart(jobmeter):
    script = 'for RANK in 0 1; do RANK=$RANK "$@" & done; wait'
    launcher = "sh", "-c", script, "deepspeed.launcher.launch"
    env = variables(jobmeter, "deepspeed", 0, ["here"] * 2)
    # The second launcher's rank 1 comes before the first one's.
    orders = {"a": 'RANK=0 "$@" & until [ -e go ]; do sleep 0.05; done; RANK=1 "$@"; wait', "b": script}
    launches = {}
    for tag, order in orders.items():
        words = "run", "--summary", "json", "--tag", f"launch={tag}", "sh", "-c", MEET, tag, 2
        launches[tag] = jobmeter.start(*words, env=env, prefix=(*launcher[:2], order, launcher[3]))
        wait_until(lambda tag=tag: list(jobmeter.folder.glob(f"up.{tag}.*")))
    for tag in "ba":
        (summary,) = summaries_in(finish([launches[tag]])[1])
        assert (summary["run"]["tags"], len(summary["ranks"])) == ({"launch": tag}, 2)
        (jobmeter.folder / "go").touch()


def test_ranks_that_end_at_once_still_get_a_report_without_a_count(jobmeter):
    result = jobmeter.record("true", env=variables(jobmeter, "pmix", 2, ["here"] * 3))
    assert (result.summary["run"]["state"], result.summary["missing_ranks"]) == ("interrupted", [0, 1])


def test_a_rank_without_a_count_keeps_its_status_and_its_rounds(jobmeter):
    hosts = ["here"] * 2
    words = "run", "--summary", "json", "--rounds", 2, "sh", "-c"
    script = f"echo >> rounds.$PMIX_RANK; set -- 2; {MEET.replace('$0', '$(wc -l < rounds.$PMIX_RANK)')}"
    ranks = [jobmeter.start(*words, script, env=variables(jobmeter, "pmix", rank, hosts)) for rank in range(2)]
    (summary,) = summaries_in(finish(ranks)[1])
    assert (len(summary["rounds"]), len(summary["ranks"])) == (2, 2)
    failed = jobmeter("run", "sh", "-c", "exit 3", env=variables(jobmeter, "pmix", 0, hosts, "b"), status=3)
    assert "jobmeter" in failed.stderr


@pytest.mark.parametrize("content", [b"", b"\5", b"\xff" * 4096, None], ids=["empty", "cut", "damaged", "later"])
def test_a_pals_file_that_cannot_be_read_gives_way_to_the_variables(jobmeter, content):
    env = variables(jobmeter, "pals", 0, ["here"]) | {"PMI_SIZE": "1"}
    path = apinfo(jobmeter.home / "apinfo.a.0", 9, 3, version=6)
    if content is not None:
        path.write_bytes(content)
    assert jobmeter.record("true", env=env).summary["run"]["launcher"] is None


def test_a_count_of_nodes_outranks_a_launcher_without_one(jobmeter):
    env = variables(jobmeter, "pmix", 0, ["here"])
    jobmeter("run", "--run-id", "x", "--nodes", 2, "true", env=env)
    assert [jobmeter.report()["run"][key] for key in ("launcher", "world_size")] == ["manual", 2]


SLURM_STEP = {
    "SLURM_JOB_ID": "7",
    "SLURM_STEP_ID": "0",
    "SLURM_PROCID": "1",
    "SLURM_NODEID": "0",
    "SLURM_STEP_NUM_TASKS": "4",
    "SLURM_STEP_TASKS_PER_NODE": "4",
}


@pytest.mark.parametrize("around", [{}, SLURM_STEP | {"SLURM_STEP_NUM_TASKS": "1"}], ids=["alone", "in a step"])
@pytest.mark.parametrize("launch", ["1652228097", "singleton.n1.4242"], ids=["Open MPI 4", "Open MPI 5"])
def test_the_child_of_an_mpi_program_without_a_launcher_is_a_lone_job(jobmeter, launch, around):
    # As after MPI_Init, the parent did not start with the variables that it passes on.
    prefix = "sh", "-c", f'PMIX_RANK=0 PMIX_NAMESPACE={launch} "$@"; exit', "sh"
    result = jobmeter.record("--exclude-sensors", "slurm", "false", env=around, prefix=prefix, status=1)
    assert result.summary["run"]["launcher"] is None and "warning:" not in result.stderr


def test_prted_among_the_ancestors_makes_a_launch_of_any_name(jobmeter):
    (jobmeter.home / "prted").symlink_to("/bin/sh")
    prefix = jobmeter.home / "prted", "-c", '"$@"; exit', "sh"
    result = jobmeter.record("true", env={"PMIX_RANK": "0", "PMIX_NAMESPACE": str(jobmeter.home)}, prefix=prefix)
    assert result.summary["run"]["launcher"] == "pmix"


def test_flux_counts_the_nodes_of_a_launch_that_lacks_ranks(jobmeter):
    env = variables(jobmeter, "flux", 0, ["here", "gone"])
    jobmeter("run", "true", env=env)
    assert "2 ranks on 2 nodes, by Flux; 1 missing" in jobmeter("report").stdout
    assert label(jobmeter.report(), "/run/node_count") == "estimated"


@pytest.mark.parametrize("launcher", ["flux", "deepspeed", "pmix"])
def test_a_launcher_under_srun_names_the_ranks(jobmeter, launcher):
    hosts = ["here"] * 2
    ranks = []
    for rank in range(2):
        own = [f"{name}={value}" for name, value in variables(jobmeter, launcher, rank, hosts).items()]
        # The shell stays, as the launcher's process in the step.
        prefix = "sh", "-c", '"$@"; exit', "sh", "env", *own
        words = "run", "--summary", "json", "sh", "-c", MEET, "a", 2
        ranks.append(jobmeter.start(*words, env=SLURM_STEP, prefix=prefix))
    assert_one_whole_run(ranks, launcher, hosts)


@pytest.mark.plain_only
@pytest.mark.parametrize("outer", ["flux", "jsrun", "deepspeed", "pals"])
def test_mpirun_under_another_launcher_names_the_ranks(jobmeter, cluster, outer):
    env = variables(jobmeter, outer, 0, ["n1", "n2"])
    # Open MPI 4.1 crashes on Flux's variables where there is no Flux.
    mpi = "mpich" if outer == "flux" else "openmpi"
    result = jobmeter("run", "--summary", "json", "true", prefix=cluster.mpirun(mpi, n1=2, n2=1), env=env)
    (summary,) = summaries_in(result.stderr)
    assert (summary["run"]["launcher"], len(summary["ranks"])) == (mpi, 3)


def test_launchers_that_also_set_the_variables_of_another_are_themselves(jobmeter):
    hosts = ["here"] * 2
    for launcher, other in ("jsrun", open_mpi(jobmeter, 0, 2)), ("flux", variables(jobmeter, "pals", 0, hosts)):
        assert_one_whole_run(start(jobmeter, launcher, hosts, launcher, env=other), launcher, hosts)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"RANK": "0", "WORLD_SIZE": "4"}, "RANK is set, but by no launcher that jobmeter knows"),
        ({"PMI_RANK": "1", "PMI_SIZE": "2"}, "PMI_RANK is set"),
        ({"ALPS_APP_PE": "3"}, "ALPS_APP_PE is set"),
        ({"PMIX_RANK": "1", "PMIX_NAMESPACE": "7"}, "PMIX_RANK is set"),
        ({"PALS_RANKID": "1"}, "give all ranks the same --run-id"),
        ({"JSM_NAMESPACE_RANK": "1", "JSM_NAMESPACE_SIZE": "2", "JSM_NAMESPACE_LOCAL_SIZE": "2"}, "the same --run-id"),
        ({"FLUX_TASK_RANK": "1", "FLUX_JOB_ID": "f1"}, "pass them all on"),
        ({"RANK": "0", "WORLD_SIZE": "1"}, None),
    ],
    ids=["pytorch", "pmi", "aprun", "pmix", "pals", "jsrun", "flux", "one rank"],
)
def test_a_rank_that_cannot_join_says_so(jobmeter, env, words):
    result = jobmeter.record("true", env=env)
    assert result.summary["run"]["world_size"] == 1
    assert words in result.stderr and "a run of its own" in result.stderr if words else "warning:" not in result.stderr
    assert "warning:" not in jobmeter.record("--launcher", "none", "true", env=env).stderr


@pytest.mark.plain_only
@pytest.mark.parametrize("launcher", ["flux", "pmix"])
def test_perun_monitor_joins_too(jobmeter, launcher):
    (jobmeter.folder / "meet.py").write_text(f"import subprocess; subprocess.run(['sh', '-c', {MEET!r}, 'a', '2'])")
    path = {"PATH": f"{os.path.dirname(sys.executable)}:{jobmeter.env['PATH']}"}
    ranks = [
        jobmeter.start("perun", "monitor", "meet.py", env=variables(jobmeter, launcher, rank, ["here"] * 2) | path)
        for rank in range(2)
    ]
    statuses, text = finish(ranks)
    assert statuses == [0, 0], text
    (recording,) = jobmeter.folder.rglob("*.jmr")
    assert len(jobmeter.report(recording.parent)["ranks"]) == 2
    assert len(list(jobmeter.folder.glob("perun_results/*.txt"))) == 1


@pytest.mark.plain_only
def test_hydra_with_a_port_in_place_of_a_socket(jobmeter, cluster):
    for tag in "ab":
        # The shell stays between the proxy and jobmeter.
        prefix = *cluster.mpirun("mpich", n1=2, n2=1), "-pmi-port", "sh", "-c", '"$@"; exit', "sh"
        result = jobmeter("run", "--summary", "json", "sh", "-c", MEET, tag, 3, prefix=prefix)
        (summary,) = summaries_in(result.stderr)
        assert (summary["run"]["state"], by_rank(summary, "host")) == ("complete", {0: "n1", 1: "n1", 2: "n2"})


def under_a_terminal(slurm, *words, typed=""):
    """Runs srun --pty with two tasks, to its end."""
    ours, theirs = pty.openpty()
    jobmeter = slurm.cluster.jobmeter
    env = {"PATH": f"{os.path.dirname(jobmeter.program)}:{jobmeter.env['PATH']}"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    srun = slurm.cluster.start(*slurm.srun("--nodes=2", "--ntasks=2", "--pty"), *words, env=env, **streams)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    # Reading fails once srun has closed the terminal.
    with contextlib.suppress(OSError):
        while select.select([ours], [], [], 90)[0]:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert srun.wait(10) == 0, shown


def runs_of(jobmeter, name):
    runs = [jobmeter.report(folder) for folder in jobmeter.folder.glob(f"jobmeter-results/{name}/*")]
    return [(run["run"]["state"], len(run["ranks"])) for run in runs]


@pytest.mark.plain_only
def test_only_what_is_typed_into_the_shell_of_srun_pty_runs_alone(jobmeter, slurm):
    folder = jobmeter.folder
    (folder / "job.sh").write_text(
        "#!/bin/sh\njobmeter run --name batch true\nsrun jobmeter run --name batch-step true\n"
    )
    (folder / "typed.sh").write_text(
        """jobmeter run --name typed true
        sh -c 'jobmeter run --name script true; exit'
        srun --overlap jobmeter run --name step true
        srun --overlap sh -c 'jobmeter run --name step true; exit'
        sbatch --parsable --ntasks=3 --nodes=1 job.sh > job.id
        """
    )
    under_a_terminal(slurm, "bash", "--rcfile", "/dev/null", typed=". ./typed.sh; exit\n")
    slurm.wait((folder / "job.id").read_text().strip())
    alone = [("complete", 1)]
    assert {name: runs_of(jobmeter, name) for name in ("typed", "script", "step", "batch", "batch-step")} == {
        "typed": alone,
        "script": alone,
        "step": [("complete", 2)] * 2,
        "batch": alone,
        "batch-step": [("complete", 3)],
    }
    assert jobmeter.report("batch")["run"]["scheduler"]["tasks"] == 3


@pytest.mark.plain_only
def test_the_tasks_of_srun_pty_itself_are_one_run(jobmeter, slurm):
    under_a_terminal(slurm, "sh", "-c", "jobmeter run --name script true; exec jobmeter run --name task true")
    assert runs_of(jobmeter, "script") == runs_of(jobmeter, "task") == [("complete", 2)]


@pytest.mark.plain_only
def test_a_batch_script_that_a_rank_submits_is_no_rank(jobmeter, slurm):
    submit = f"sbatch --parsable --ntasks=1 --nodes=1 --wrap '{jobmeter.program} run --name batch true'"
    job = slurm.cluster.run(*slurm.srun("--ntasks=2", "--nodes=2"), "sh", "-c", f"[ $SLURM_PROCID = 1 ] || {submit}")
    slurm.wait(job.stdout.strip())
    assert runs_of(jobmeter, "batch") == [("complete", 1)]


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("flux run -N2 -n 4 -u app", "run: flux run -N2 -n 4 -u jobmeter run -- app"),
        ("flux batch -N2 job.sh", "in its script"),
        ("pals/bin/mpiexec -n 4 app", "run: mpiexec -n 4 jobmeter run -- app"),
        ("mpirun -n 4 app", "run: mpirun -n 4 jobmeter run -- app"),
        ("flux jobs", None),
    ],
    ids=["flux run", "flux batch", "pals", "lsf", "query"],
)
def test_a_launcher_inside_the_command_is_named(jobmeter, command, advice):
    program = jobmeter.folder / "cray" / command.split()[0]
    program.parent.mkdir(parents=True)
    program.symlink_to("/bin/true")
    (jobmeter.folder / "hosts").write_text("elsewhere\n")
    env = {"PATH": str(program.parent)} | ({"LSB_DJOB_HOSTFILE": "hosts"} if "mpirun" in command else {})
    result = jobmeter.record(program.name, *command.split()[1:], env=env)
    assert label(result.summary, "/job/cpu_seconds") == ("partial" if advice else "measured")
    assert not advice or advice in result.stderr


def test_deepspeed_s_extra_argument_is_explained(jobmeter):
    assert "give it --no_local_rank" in jobmeter("--local_rank=0", "run", "true", status=2).stderr
