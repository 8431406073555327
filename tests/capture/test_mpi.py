"""Real Open MPI and MPICH, over three hosts."""

import signal

import pytest

from helpers.cluster import MPIS, mpi_job
from helpers.harness import label
from helpers.ranks import by_rank, run_folders, summaries_in, wait_for_recorders

each_mpi = pytest.mark.parametrize("mpi", MPIS)


@each_mpi
@pytest.mark.sanitized_only
def test_one_run_and_one_report(jobmeter, cluster, mpi):
    result = jobmeter("run", *mpi_job(mpi, "--regions", "balanced", 0.1), prefix=cluster.mpirun(mpi, n1=2, n2=1, n3=2))
    assert result.stdout == "started 5\nsum 15\n"
    assert result.stderr.count("report.html") == 1
    (folder,) = run_folders(jobmeter)
    files = {path.name for path in folder.glob("[!.]*")}
    assert files == {"n1.jmr", "n2.jmr", "n3.jmr", "summary.json", "report.html"}
    summary = jobmeter.report()
    assert [(node["host"], node["ranks"]) for node in summary["nodes"]] == [("n1", [0, 1]), ("n2", [2]), ("n3", [3, 4])]
    assert min(by_rank(summary, "cpu_seconds").values()) >= 0.1
    assert {region["name"] for region in summary["regions"]} == {"compute", "exchange"}


@each_mpi
@pytest.mark.plain_only
def test_a_program_without_mpi_is_left_alone_and_may_repeat(jobmeter, cluster, mpi):
    # Under MPICH, a word on the launcher's socket would have the first rank's end kill the rest.
    script = "sleep 0.$((${PMI_RANK:-$OMPI_COMM_WORLD_RANK} * 2)); echo done"
    words = "run", "--rounds", 2, "--summary", "json", "sh", "-c", script
    result = jobmeter(*words, prefix=cluster.mpirun(mpi, n1=2, n2=1))
    (summary,) = summaries_in(result.stderr)
    assert (result.stdout, len(summary["rounds"]), summary["run"]["state"]) == ("done\n" * 6, 2, "complete")


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("mpi", "failure"),
    [("openmpi", "abort 2 0.3 7"), ("openmpi", "segfault 2 0.3"), ("mpich", "abort 2 0.3 7")],
)
@pytest.mark.costly
def test_a_failure_ends_the_job_with_the_same_status(jobmeter, cluster, mpi, failure):
    launcher, job = cluster.mpirun(mpi, n1=2, n2=2), mpi_job(mpi, *failure.split())
    alone = cluster.start(*launcher, *job)
    result = jobmeter("run", *job, prefix=launcher, status=None)
    alone.communicate(timeout=60)
    assert result.returncode == alone.returncode == (7 if "abort" in failure else 139)
    wait_for_recorders(jobmeter)
    summary = jobmeter.report()
    assert (sorted(by_rank(summary, "host")), summary["missing_ranks"]) == ([0, 1, 2, 3], [])
    if mpi == "mpich":
        assert (summary["run"]["state"], label(summary, "/job/cpu_seconds")) == ("interrupted", "partial")
    elif "segfault" in failure:
        assert summary["run"]["exit_code"] == 139


@pytest.mark.plain_only
@pytest.mark.parametrize("uses_mpi", [True, False])
def test_ctrl_c_leaves_mpichs_status_alone(jobmeter, cluster, uses_mpi):
    # On several nodes MPICH gives 0, 2 or 255 by chance, also without jobmeter.
    job = mpi_job("mpich", "forever") if uses_mpi else ["sh", "-c", "echo started; exec sleep 60"]
    launch = jobmeter.start("run", *job, prefix=cluster.mpirun("mpich", n1=4))
    for _ in range(1 if uses_mpi else 4):
        assert launch.stdout.readline().startswith("started")
    launch.send_signal(signal.SIGINT)
    launch.communicate(timeout=60)
    assert launch.returncode == signal.SIGINT
    wait_for_recorders(jobmeter)
    assert by_rank(jobmeter.report(), "exit_code") == dict.fromkeys(range(4), 130)


@pytest.mark.plain_only
def test_mpich_gives_the_status_of_a_program_without_mpi(jobmeter, cluster):
    jobmeter("run", "sh", "-c", "exit $((PMI_RANK == 1 ? 7 : 0))", prefix=cluster.mpirun("mpich", n1=2, n2=1), status=7)


@pytest.mark.plain_only
def test_rounds_of_an_mpi_program_name_the_way_that_works(jobmeter, cluster):
    launcher, job = cluster.mpirun("mpich", n1=1, n2=1), mpi_job("mpich", "balanced", 0.01)
    refused = jobmeter("run", "--rounds", 2, *job, prefix=launcher, status=125)
    assert refused.stdout == "" and refused.stderr.count("MPI_Init only once") == 1
    hidden = jobmeter("run", "--rounds", 2, "sh", "-c", " ".join(job), prefix=launcher, status=None)
    assert hidden.returncode != 0 and "sum 3" in hidden.stdout
    assert "jobmeter run --rounds N -- mpirun" in hidden.stderr
    works = jobmeter.record("--rounds", 2, "mpirun.mpich", "-n", 2, *job, prefix=cluster.on("n1"))
    assert (works.stdout.count("sum 3"), len(works.summary["rounds"])) == (2, 2)


@pytest.mark.plain_only
def test_without_a_shared_file_system_the_way_on_is_named_once(jobmeter, cluster):
    launcher = cluster.mpirun("mpich", n1=2, n2=2)
    result = jobmeter("run", "--output-dir", cluster.unshared, "true", prefix=launcher)
    assert result.stderr.count("jobmeter gather") == 1 and "absolute" not in result.stderr
    folders = [next(cluster.seen_from_outside(host).glob("*/*")) for host in ("n1", "n2")]
    assert jobmeter.report(folders[0])["missing_ranks"] == [2, 3]
    assert by_rank(jobmeter.report(*folders), "host") == {0: "n1", 1: "n1", 2: "n2", 3: "n2"}


@pytest.mark.plain_only
def test_ranks_in_folders_of_their_own_are_told_to_share_one(jobmeter, cluster):
    own_folder = "sh", "-c", 'mkdir $PMI_RANK; cd $PMI_RANK; exec "$@"', "sh"
    result = jobmeter("run", "true", prefix=[*cluster.mpirun("mpich", n1=1, n2=1), *own_folder])
    assert result.stderr.count("give an absolute --output-dir") == 1


@pytest.mark.plain_only
def test_different_programs_under_open_mpi_are_one_run(jobmeter, cluster):
    parts = ["-n", 1, jobmeter.program, "run", "true", ":", "-n", 2, jobmeter.program, "run", "sleep", 0]
    cluster.run(*cluster.on("n1"), "mpirun.openmpi", "--oversubscribe", *parts)
    assert len(run_folders(jobmeter)) == 1 and len(jobmeter.report()["ranks"]) == 3
