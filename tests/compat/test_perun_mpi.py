"""jobmeter perun under real launchers, on several hosts, with mpi4py."""

import json
import re
import sys
from pathlib import Path

import pytest

from helpers.harness import BUILD, ROOT, wait_until
from helpers.perun_runs import only_run, results, script, table_rows

pytestmark = pytest.mark.plain_only
MONITOR = "perun", "monitor", "--python", sys.executable, "-f", "json"
# The last message of a round leaves its sender only if that goes on calling MPI.
WORK = """
import contextlib, socket, time
from mpi4py import MPI
world = MPI.COMM_WORLD

@perun.monitor()
def exchange():
    time.sleep(0.2)
    return world.reduce(world.rank + 1)

def show(run):
    print("SAVED", world.rank, {name: sorted(round.nodes) for name, round in run.nodes.items()}, flush=True)

def live():
    open(f"live.{socket.gethostname()}", "x").close()
    return len

perun.register_callback(show)
perun.register_live_callback(live, "live")
"""


@pytest.fixture(params=["openmpi", "mpich"])
def mpirun(request, jobmeter, cluster):
    jobmeter.env["PYTHONPATH"] = f"{BUILD}/venv/mpi4py"
    jobmeter.env["MPI4PY_MPIABI"] = request.param
    # Debian gives MPICH's library another name than the wheel expects.
    for library in Path("/usr/lib").glob("*/libmpich.so.12"):
        (jobmeter.home / "libmpi.so.12").symlink_to(library)
    jobmeter.env["LD_LIBRARY_PATH"] = str(jobmeter.home)
    return cluster.mpirun(request.param, n1=2, n2=1)


def check_one_report(jobmeter, result):
    assert sorted(re.findall(r"SUM \d", result.stdout)) == ["SUM 6"] * 3
    assert re.findall("SAVED.*", result.stdout) == ["SAVED 0 {'0': ['n1', 'n2'], '1': ['n1', 'n2']}"]
    assert results(jobmeter) == {"app.hdf5", "app.json"}
    assert sorted(path.name for path in jobmeter.folder.glob("live.*")) == ["live.n1", "live.n2"]
    for each in only_run(jobmeter)["nodes"][0].values():
        assert {host: node["metadata"]["mpi_ranks"] for host, node in each["nodes"][0].items()} == {
            "n1": [0, 1],
            "n2": [2],
        }
        assert sorted(each["regions"]["exchange"]["raw_data"]) == ["0", "1", "2"]
        assert "MPI" in each["metadata"]["mpi_version"]


def test_a_script_with_rounds_gives_one_report(jobmeter, mpirun):
    script(jobmeter, f"import perun\n{WORK}\nif total := exchange(): print('SUM', total, flush=True)")
    result = jobmeter(*MONITOR, "--rounds", "2", "--warmup-rounds", "1", "app.py", prefix=mpirun)
    check_one_report(jobmeter, result)
    # Open MPI sets its agent's group in both parent and child, and warns if the child has already run exec.
    assert [line for line in result.stderr.splitlines() if "plm:rsh: Warning: setpgid" not in line] == []


@pytest.mark.costly
def test_the_decorator_gives_one_report_for_each_call(jobmeter, cluster, mpirun):
    text = """
@perun.perun(rounds=2, warmup_rounds=1, format="json")
def app():
    if total := exchange(): print('SUM', total, flush=True)
app()
perun._session.callbacks.clear(), perun._session.live_factories.clear()
with contextlib.suppress(ZeroDivisionError):
    perun.perun(data_out="caught")(divmod)(1, 0)
for _ in range(2):
    perun.perun(format="json", app_name="again", run_id="x")(world.Barrier)()
"""
    script(jobmeter, f"from jobmeter import perun\n{WORK}\n{text}")
    result = cluster.run(*mpirun, sys.executable, "app.py", env={"PYTHONPATH": f"{ROOT}/python:{BUILD}/venv/mpi4py"})
    again = json.loads((jobmeter.folder / "perun_results/again.json").read_text())["nodes"][0]
    assert {name: sorted(run["nodes"][0]["0"]["nodes"][0]) for name, run in again.items()} == dict.fromkeys(
        ["x", "x_1"], ["n1", "n2"]
    )
    for path in jobmeter.folder.glob("perun_results/again.*"):
        path.unlink()
    check_one_report(jobmeter, result)


def test_a_failing_rank_ends_the_job_and_leaves_a_report(jobmeter, mpirun):
    script(
        jobmeter,
        "from mpi4py import MPI\nMPI.COMM_WORLD.Barrier()\nassert MPI.COMM_WORLD.rank != 2\nMPI.COMM_WORLD.Barrier()",
    )
    result = jobmeter(*MONITOR, "--rounds", "2", "app.py", prefix=mpirun, status=None)
    assert result.returncode != 0 and "AssertionError" in result.stderr
    wait_until(lambda: not jobmeter.processes())
    assert results(jobmeter) == {"failed_app.hdf5", "failed_app.json"}
    assert sorted(only_run(jobmeter, "failed_app")["nodes"][0]["0"]["nodes"][0]) == ["n1", "n2"]


def test_an_exception_that_ends_a_decorated_rank_ends_the_job(jobmeter, cluster):
    script(
        jobmeter,
        """
        from jobmeter import perun
        from mpi4py import MPI
        perun.perun(app_name="app")(lambda: MPI.COMM_WORLD.bcast(1 / MPI.COMM_WORLD.rank))()
    """,
    )
    env = {"PYTHONPATH": f"{ROOT}/python:{BUILD}/venv/mpi4py", "MPI4PY_MPIABI": "openmpi"}
    result = cluster.run(*cluster.mpirun("openmpi", n1=2), sys.executable, "app.py", env=env, status=1)
    wait_until(lambda: not jobmeter.processes())
    assert "ZeroDivisionError" in result.stderr and "failed_app.hdf5" in results(jobmeter)


def test_srun_needs_no_mpi(jobmeter, slurm):
    script(jobmeter, "import perun")
    jobmeter(*MONITOR, "--rounds=2", "-i", "SLURM", "app.py", prefix=slurm.srun("--nodes=2", "--ntasks=3"))
    run = only_run(jobmeter)
    assert run["id"].isdigit() and [len(each["nodes"][0]) for each in run["nodes"][0].values()] == [2, 2]


def test_a_binary_gives_one_report(jobmeter, cluster):
    jobmeter(*MONITOR, "-b", "sleep", "0.2", prefix=cluster.mpirun("openmpi", n1=1, n2=2))
    assert sorted(only_run(jobmeter, "sleep")["nodes"][0]["0"]["nodes"][0]) == ["n1", "n2"]


def test_sensors_and_metadata_speak_once_for_all_hosts(jobmeter, mpirun):
    text = jobmeter("perun", "sensors", prefix=mpirun).stdout
    assert re.findall(r"RANK \d:", text) == ["RANK 0:", "RANK 1:", "RANK 2:"]
    assert [row[0] for row in table_rows(text)].count("RAM_USAGE") == 3
    assert text.endswith("Hostnames:\n   n1: [0, 1]\n   n2: [2]\n")
    hosts = json.loads(jobmeter("perun", "metadata", "--python", sys.executable, prefix=mpirun).stdout)
    assert list(hosts) == ["n1", "n2"] and hosts["n2"]["hostname"] == "n2"
    assert (
        hosts["n2"]["python"] == sys.version
        and "glibc" in hosts["n2"]["libc_ver"]
        and "MPI" in hosts["n2"]["mpi_version"]
    )
    assert not list(jobmeter.folder.iterdir())


def test_a_silent_rank_is_named_and_not_waited_for(jobmeter, cluster):
    only_first = "sh", "-c", '[ "$OMPI_COMM_WORLD_RANK" = 1 ] || exec "$@"', "sh"
    prefix = [*cluster.mpirun("openmpi", n1=2), *only_first]
    result = jobmeter("perun", "sensors", prefix=prefix, env={"PERUN_QUEUE_TIMEOUT": "1"})
    assert "1 of 2 ranks did not answer" in result.stderr and result.stdout.endswith("n1: [0]\n")
