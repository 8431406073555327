"""jobmeter gather, over real MPI between hosts with disks of their own."""

import json
import os
import shutil
import zlib

import pytest

from helpers.cluster import HOSTS, MPIS, SLURM_PMI

RUN = "job/one"


@pytest.fixture(autouse=True)
def no_pause_after_a_failure(jobmeter):
    jobmeter.env["OMPI_MCA_odls_base_sigkill_timeout"] = "0"


@pytest.fixture
def folders(cluster, jobmeter):
    """A run of three ranks, one on each host, as each host has it."""
    options = ["--output-dir", cluster.unshared, "--name", "job", "--run-id", "one", "--quiet"]
    jobmeter("run", *options, "true", prefix=cluster.mpirun("mpich", n1=1, n2=1, n3=1))
    return {host: cluster.seen_from_outside(host) / RUN for host in HOSTS}


def recordings(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jmr")}


def all_recordings(folders):
    return {name: data for folder in folders.values() for name, data in recordings(folder).items()}


def hosts_in_summary(folder):
    return sorted(node["host"] for node in json.loads((folder / "summary.json").read_text())["nodes"])


def gather(cluster, mpi="openmpi", status=0, **ranks):
    launcher = cluster.mpirun(mpi, **(ranks or dict.fromkeys(HOSTS, 1)))
    return cluster.jobmeter("gather", cluster.unshared / RUN, prefix=launcher, status=status)


@pytest.mark.sanitized_only
@pytest.mark.parametrize("mpi", MPIS)
def test_files_come_to_rank_0_and_gathering_again_changes_nothing(cluster, folders, mpi):
    originals = all_recordings(folders)
    result = gather(cluster, mpi, n1=2, n2=2, n3=1)
    assert "gathered 2 files" in result.stderr and result.stdout.count("job finished") == 1
    assert recordings(folders["n1"]) == originals and len(originals) == 3
    assert hosts_in_summary(folders["n1"]) == list(HOSTS) and "3 nodes" in (folders["n1"] / "report.html").read_text()
    assert [*recordings(folders["n2"])] == ["n2.jmr"]

    inode = (folders["n1"] / "n2.jmr").stat().st_ino
    assert "gathered 0 files" in gather(cluster, mpi).stderr
    assert (folders["n1"] / "n2.jmr").stat().st_ino == inode
    assert not [path for folder in folders.values() for path in folder.glob(".gather*")]


@pytest.mark.plain_only
@pytest.mark.parametrize("mpi", MPIS)
def test_under_srun_by_name_with_a_first_node_that_lacks_the_folder(jobmeter, cluster, slurm, folders, mpi):
    shutil.rmtree(cluster.seen_from_outside("n1"))
    jobmeter("gather", "--output-dir", cluster.unshared, RUN, prefix=slurm.srun("--nodes=3", SLURM_PMI[mpi]))
    assert hosts_in_summary(folders["n1"]) == ["n2", "n3"]


@pytest.mark.plain_only
def test_a_shared_file_system_is_left_as_it_is(jobmeter, cluster):
    launcher = cluster.mpirun("openmpi", n1=1, n2=2)
    jobmeter("run", "true", prefix=launcher)
    (folder,) = jobmeter.folder.glob("jobmeter-results/true/*")
    before = {path.name: path.stat().st_ino for path in folder.glob("*.jmr")}
    assert "gathered 0 files (0 B)" in jobmeter("gather", folder, prefix=launcher).stderr
    assert {path.name: path.stat().st_ino for path in folder.glob("*.jmr")} == before and len(before) == 2


@pytest.mark.sanitized_only
def test_only_a_longer_copy_replaces_a_file(cluster, folders):
    originals = all_recordings(folders)
    (folders["n1"] / "n2.jmr").write_bytes(originals["n2.jmr"][:500])
    (folders["n3"] / "n1.jmr").write_bytes(originals["n1.jmr"][:-9])
    assert "gathered 2 files" in gather(cluster).stderr
    assert recordings(folders["n1"]) == originals

    (folders["n2"] / "n2.jmr").write_bytes(originals["n2.jmr"][:-1] + b"a longer, different end")
    (folders["n3"] / "folder.jmr").mkdir()
    complaints = gather(cluster, status=1).stderr
    assert "n2.jmr on n2 was not taken: another file of that name is here" in complaints
    assert "folder.jmr on n3 was not taken: it cannot be read" in complaints
    assert recordings(folders["n1"]) == originals


@pytest.mark.sanitized_only
def test_links_are_neither_sent_nor_written_through(jobmeter, cluster, folders):
    private = jobmeter.home / "private"
    private.write_text("mine")
    for name in "summary.json", "report.html", "n2.jmr":
        (folders["n1"] / name).unlink(missing_ok=True)
        (folders["n1"] / name).symlink_to(private)
    (folders["n3"] / "taken.jmr").symlink_to(private)
    complaints = gather(cluster, status=1).stderr
    assert "n2.jmr on n2 was not taken: a link" in complaints and "taken.jmr on n3 was not taken" in complaints
    assert private.read_text() == "mine" and not (folders["n1"] / "taken.jmr").exists()

    (jobmeter.folder / "jobmeter-results").symlink_to(folders["n1"].parent.parent)
    assert "a link on the way" in jobmeter("gather", RUN, prefix=cluster.mpirun("mpich", n1=1), status=1).stderr


@pytest.mark.plain_only
def test_another_run_in_a_folder_of_the_same_name_stays_out(jobmeter, cluster, folders):
    shutil.rmtree(folders["n3"])
    options = ["--output-dir", cluster.unshared, "--name", "job", "--run-id", "one"]
    jobmeter("run", *options, "true", prefix=cluster.on("n3"))
    assert "n3.jmr on n3 was not taken: it is of another run" in gather(cluster, status=1).stderr
    assert hosts_in_summary(folders["n1"]) == ["n1", "n2"]


@pytest.mark.plain_only
def test_a_full_disk_leaves_no_part_of_a_file(cluster, folders):
    with (folders["n2"] / "n2.jmr").open("ab") as file:
        file.write(bytes(3 << 20))
    small_disk = f"""
        if [ $(uname -n) = n1 ]; then mount -t tmpfs -o size=2m small {cluster.unshared}; fi
        "$@"; status=$?
        if [ $(uname -n) = n1 ]; then ls -1A {cluster.unshared}/{RUN}; fi; exit $status"""
    launcher = [*cluster.mpirun("openmpi", n1=1, n2=1, n3=1), "unshare", "--mount", "sh", "-c", small_disk, "sh"]
    result = cluster.jobmeter("gather", cluster.unshared / RUN, prefix=launcher, status=1)
    assert "n2.jmr on n2 was not taken" in result.stderr and "No space left" in result.stderr
    assert result.stdout.endswith("\nn3.jmr\nreport.html\nsummary.json\n") and ".part" not in result.stdout


def checksum(path):
    with path.open("rb") as file:
        return [zlib.crc32(piece) for piece in iter(lambda: file.read(1 << 24), b"")]


@pytest.mark.plain_only
@pytest.mark.parametrize("size", [(5 << 20) + 1, pytest.param((4 << 30) + 1, marks=pytest.mark.slow)])
def test_a_large_file_comes_in_pieces(cluster, folders, size):
    source = folders["n2"] / "n2.jmr"
    os.truncate(source, size)
    with source.open("ab") as file:
        file.write(b"the end")
    launcher = [*cluster.mpirun("openmpi", n1=1, n2=1), "prlimit", f"--data={1 << 30}"]
    cluster.jobmeter("gather", cluster.unshared / RUN, prefix=launcher)
    assert checksum(folders["n1"] / "n2.jmr") == checksum(source)


@pytest.mark.plain_only
def test_what_cannot_work_says_why(jobmeter, cluster, tmp_path):
    assert "start it on the job's nodes with mpirun" in jobmeter("gather", RUN, status=2).stderr
    assert "--mpi=pmix" in jobmeter("gather", RUN, env={"SLURM_STEP_NUM_TASKS": "2"}, status=2).stderr
    assert "no node has a recording" in gather(cluster, n1=1, n2=1, status=1).stderr
    assert not cluster.seen_from_outside("n1").exists()

    jobmeter.program, helpers = shutil.copy(jobmeter.program, tmp_path), os.path.dirname(jobmeter.program)
    missing = gather(cluster, n1=1, n2=1, status=1).stderr
    assert "jobmeter-gather-openmpi, which was not built" in missing and "libopenmpi-dev" in missing
    (tmp_path / "libexec" / "jobmeter").mkdir(parents=True)
    wrong = tmp_path / "libexec" / "jobmeter" / "jobmeter-gather-openmpi"
    wrong.symlink_to(f"{helpers}/libexec/jobmeter/jobmeter-gather-mpich")
    assert "started 2 ranks, but this MPI library sees 1" in gather(cluster, n1=1, n2=1, status=1).stderr
