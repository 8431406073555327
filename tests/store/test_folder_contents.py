"""Links, pipes and programs in the working folder, and jobs that need the folder empty or delete the results."""

import json
import os
import shutil
import sys

import pytest

from helpers.perun_files import children, read_tree, write_run
from helpers.perun_runs import results, runs, script
from helpers.viewers import write_program

pytestmark = pytest.mark.sanitized_only

PERUN = "perun", "monitor", "-n", "app", "-i", "r"
FRONT_ENDS = {
    "perun_results": ([*PERUN, "-f", "json", "-b", "sh", "-c"], ["app.hdf5", "app.json"]),
    "workload_results": (["workload-analyzer"], ["stats.json", "system_memory.png"]),
}
PLANT = {"link": os.symlink, "hard link": os.link, "pipe": lambda _, path: os.mkfifo(path)}


@pytest.fixture
def victim(jobmeter):
    (jobmeter.home / "victim").mkdir()
    path = jobmeter.home / "victim" / "file"
    path.touch()
    yield path
    assert path.read_bytes() == b"" and os.listdir(path.parent) == ["file"]


@pytest.mark.parametrize("plant", PLANT)
@pytest.mark.parametrize("folder", FRONT_ENDS)
def test_what_lies_among_earlier_results_is_replaced_and_not_written_through(jobmeter, victim, folder, plant):
    words, names = FRONT_ENDS[folder]
    (jobmeter.folder / folder).mkdir()
    for name in names:
        PLANT[plant](victim, jobmeter.folder / folder / name)
    for name in "jobmeter-results", ".app.hdf5.lock":
        (jobmeter.folder / folder / name).symlink_to(victim.parent)
    jobmeter(*words, "true")
    for path in (jobmeter.folder / folder / name for name in names):
        assert not path.is_symlink() and path.is_file() and path.stat().st_size


def test_linked_hdf5_gives_away_no_runs_and_gets_none(jobmeter):
    jobmeter(*PERUN, "-i", "private", "--data-out", jobmeter.home, "-b", "true")
    before = (jobmeter.home / "app.hdf5").read_bytes()
    (jobmeter.folder / "perun_results").mkdir()
    (jobmeter.folder / "perun_results/app.hdf5").symlink_to(jobmeter.home / "app.hdf5")
    jobmeter(*PERUN, "-f", "json", "-b", "true")
    assert list(runs(jobmeter)) == ["r"] and (jobmeter.home / "app.hdf5").read_bytes() == before


@pytest.mark.parametrize("folder", FRONT_ENDS)
def test_default_folder_that_is_a_link_is_passed_by(jobmeter, victim, folder):
    words, names = FRONT_ENDS[folder]
    (jobmeter.folder / folder).symlink_to(victim.parent)
    assert f"the results go to {'./' * (folder == 'perun_results')}{folder}-2" in jobmeter(*words, "true").stderr
    assert {*names, "jobmeter-results"} <= set(os.listdir(jobmeter.folder / f"{folder}-2"))


def test_folder_may_be_a_link_only_if_the_user_named_it(jobmeter):
    (jobmeter.folder / "out").symlink_to(jobmeter.home)
    (jobmeter.folder / ".perun.ini").write_text("[output]\ndata_out = out/below\n")
    script(jobmeter, "")
    jobmeter(*PERUN, "app.py")
    assert not os.listdir(jobmeter.home) and (jobmeter.folder / "out-2/below/app.hdf5").exists()
    jobmeter(*PERUN, "--data-out", "out", "app.py")
    jobmeter("workload-analyzer", "--output-dir", "out", "true")
    assert {"app.hdf5", "stats.json"} <= set(os.listdir(jobmeter.home))


@pytest.mark.parametrize("folder", FRONT_ENDS)
def test_folder_that_the_job_deleted_is_made_again(jobmeter, folder):
    words, names = FRONT_ENDS[folder]
    (jobmeter.folder / "other").touch()
    jobmeter(*words, f"rm -r {folder}")
    assert set(names) <= set(os.listdir(jobmeter.folder / folder))


def test_script_that_deletes_the_results_still_gets_its_files_and_callbacks(jobmeter):
    script(
        jobmeter,
        """
        import shutil, perun
        perun.register_callback(lambda run: print("called with", run.id))
        shutil.rmtree("perun_results")
        """,
    )
    assert jobmeter(*PERUN, "app.py").stdout == "called with r\n"
    assert results(jobmeter) == {"app.hdf5", "app_r.txt"}


@pytest.mark.parametrize("folder", FRONT_ENDS)
def test_empty_folder_stays_empty_for_the_job(jobmeter, folder):
    words, names = FRONT_ENDS[folder]
    jobmeter(*words, 'test -z "$(ls -A)"')
    assert {*names, "jobmeter-results"} <= set(os.listdir(jobmeter.folder / folder))


@pytest.mark.parametrize("folder", FRONT_ENDS)
def test_link_that_the_job_brings_is_not_followed(jobmeter, victim, folder):
    words, names = FRONT_ENDS[folder]
    jobmeter(*words, f"ln -s {victim.parent} {folder}")
    assert set(names) <= set(os.listdir(jobmeter.folder / f"{folder}-2"))


def test_empty_folder_stays_empty_for_each_round_of_a_script(jobmeter):
    (jobmeter.home / "app.py").write_text(
        "import os, perun\nprint(os.listdir())\nperun.register_callback(lambda run: print('called with', run.id))"
    )
    assert jobmeter(*PERUN, "--rounds", "2", jobmeter.home / "app.py").stdout == "[]\n[]\ncalled with r\n"
    assert results(jobmeter) == {"app.hdf5", "app_r.txt"}
    assert not list(jobmeter.home.glob(".local/state/jobmeter/pending/*"))


def test_link_that_the_folders_file_names_as_output_dir_is_not_followed(jobmeter, victim):
    (jobmeter.folder / "out").symlink_to(victim.parent)
    (jobmeter.folder / ".jobmeter.ini").write_text("output_dir = out")
    assert "out is a symbolic link" in jobmeter("run", "true").stderr


def test_pipe_in_place_of_a_summary_blocks_nothing(jobmeter):
    jobmeter("run", "true")
    (jobmeter.recording().parent / "summary.json").unlink()
    os.mkfifo(jobmeter.recording().parent / "summary.json")
    (jobmeter.folder / "jobmeter-results/other/1").mkdir(parents=True)
    os.mkfifo(jobmeter.folder / "jobmeter-results/other/1/summary.json")
    for words in ["list"], ["report"], ["report", "jobmeter-results"]:
        assert "true" in jobmeter(*words).stdout


def test_log_waits_for_a_job_whose_folder_is_empty(jobmeter):
    log = jobmeter.folder / "logs/perun.log"
    words = "perun", "-l", "INFO", "--log-file", "logs/perun.log", "monitor", "--data-out", jobmeter.home, "-b"
    assert jobmeter(*words, "ls", "-A").stdout == ""
    assert "[INFO]" in log.read_text()
    jobmeter(*words, "rm", "-r", "logs")
    assert "[INFO]" in log.read_text()


def test_export_writes_through_no_link_and_over_no_other_file(jobmeter, victim):
    jobmeter(*PERUN, "--data-out", ".", "-b", "true")
    (jobmeter.folder / "app_r.csv").symlink_to(victim)
    (jobmeter.folder / "app.json").write_text("{}")
    for _ in range(2):
        for kind in "csv", "text", "bench", "pickle":
            jobmeter("perun", "export", "app.hdf5", kind)
    assert "app.json is not perun's file" in jobmeter("perun", "export", "app.hdf5", "json", status=1).stderr
    assert (jobmeter.folder / "app.json").read_text() == "{}" and not list(jobmeter.folder.glob("*.1.*"))


@pytest.mark.parametrize(("kind", "ending"), [("json", "json"), ("pickle", "pkl"), ("hdf5", "hdf5")])
def test_export_keeps_the_source_that_has_the_outputs_name(jobmeter, kind, ending):
    jobmeter(*PERUN, "--data-out", ".", "-f", kind, "-b", "true")
    source = jobmeter.folder / f"app.{ending}"
    before = source.stat().st_ino
    assert f"kept as app.1.{ending}" in jobmeter("perun", "export", source.name, kind).stderr
    assert (jobmeter.folder / f"app.1.{ending}").stat().st_ino == before
    assert jobmeter.report(source)["run"]["id"] == "r"


def test_runs_that_only_an_earlier_json_has_are_kept(jobmeter):
    jobmeter(*PERUN, "-i", "old", "-f", "json", "-b", "true")
    (jobmeter.folder / "perun_results/app.hdf5").unlink()
    for _ in range(2):
        jobmeter(*PERUN, "-f", "json", "-b", "true")
    assert results(jobmeter) == {"app.hdf5", "app.json", "app.1.json"}
    assert list(children(read_tree(jobmeter.folder / "perun_results/app.1.json"))) == ["old"]


def plant_modules(folder, *names):
    for name in names:
        (folder / f"{name}.py").write_text(f"open({str(folder / 'imported')!r}, 'a').write('{name} ')")


@pytest.mark.parametrize("path", ["", ":", ".", "{folder}"])
def test_metadata_imports_nothing_from_the_folder(jobmeter, path):
    plant_modules(jobmeter.folder, "json", "platform", "mpi4py", "sitecustomize", "linecache")
    package = jobmeter.home / "mpi4py"
    package.mkdir()
    (package / "__init__.py").write_text("class rc: pass\nclass MPI: Get_library_version = lambda: 'Own MPI, 1'")
    env = {"PYTHONPATH": f"{path.format(folder=jobmeter.folder)}:{jobmeter.home}" if path else str(jobmeter.home)}
    (host,) = json.loads(jobmeter("perun", "metadata", "--python", sys.executable, env=env).stdout).values()
    assert not (jobmeter.folder / "imported").exists()
    assert sys.version.startswith(host["python_version"]) and host["mpi_version"] == "Own MPI"


def test_runner_of_a_script_imports_nothing_from_the_folder(jobmeter):
    plant_modules(jobmeter.folder, "json", "platform", "ctypes")
    (jobmeter.home / "app.py").write_text("print('ran')")
    assert jobmeter(*PERUN, jobmeter.home / "app.py", env={"PYTHONPATH": ":/opt"}).stdout == "ran\n"
    assert not (jobmeter.folder / "imported").exists()


def test_viewers_installer_imports_nothing_from_the_folder(jobmeter):
    """The stand-in for python3 is the real one, asked only for the module's help, so nothing is installed."""
    plant_modules(jobmeter.folder, "venv", "pip")
    write_program(
        jobmeter.home / "tools/python3",
        f'''{sys.executable} "$1" "$2" --help; echo "$2" >> "$HOME/asked"
        [ "$2" = venv ] && mkdir -p "$4/bin" && cp "$0" "$4/bin/python"''',
    )
    env = {"PATH": f"{jobmeter.home}/tools:{jobmeter.env['PATH']}"}
    jobmeter("viewer", "create", "-l", ".", "--install", env=env, status=1)
    assert (jobmeter.home / "asked").read_text().split() == ["venv", "pip"]
    assert not (jobmeter.folder / "imported").exists()


def test_tensorboard_subfolder_is_no_link(jobmeter, victim):
    run, logs = write_run(jobmeter.folder / "run"), jobmeter.folder / "logs"
    logs.mkdir()
    (logs / "events.out.tfevents.1.theirs").touch()
    jobmeter("report", run, "-f", "tensorboard", "-o", logs)
    (subfolder,) = logs.glob("jobmeter-*")
    shutil.rmtree(subfolder)
    subfolder.symlink_to(victim.parent)
    jobmeter("report", run, "-f", "tensorboard", "-o", logs)
    assert list(logs.glob("jobmeter-*-2/events.*"))
