"""A job's name works whatever else lies in the working folder."""

import json

import pytest

pytestmark = pytest.mark.sanitized_only


def program(path):
    path.write_text("#!/bin/sh\n")
    path.chmod(0o755)


def folder_with_a_file_like_the_id(path):
    path.mkdir()
    (path / "one").touch()


def gpu_log(path):
    path.write_text("timestamp, index, power.draw [W]\n" + "".join(f"2026/01/01 00:00:0{s}.0, 0, 9 W\n" for s in "123"))


@pytest.mark.parametrize(
    "make", [program, gpu_log, folder_with_a_file_like_the_id, lambda path: path.symlink_to(path.name)]
)
def test_every_command_takes_the_name(jobmeter, make):
    make(jobmeter.folder / "bench")
    for run_id in "one", "two":
        jobmeter("run", "--name", "bench", "--run-id", run_id, "--tag", "a=b", "true")
    assert [jobmeter.report(source)["run"]["id"] for source in ("bench", "bench/one")] == ["two", "one"]
    for source, ids in ("bench", ["one", "two"]), ("bench/one", ["one"]):
        assert [run["id"] for run in json.loads(jobmeter("list", "-f", "json", source).stdout)] == ids
    assert len(jobmeter.report("bench/one", "bench/two")["runs"]) == 2
    assert len(jobmeter.report("bench", "--group-by", "name")["runs"]) == 2
    assert "bench/one" in jobmeter("compare", "bench/one", "bench").stdout
    assert "needs a terminal" in jobmeter("top", "bench/one", status=1).stderr


def test_a_path_still_reaches_a_folder_that_is_called_like_a_job(jobmeter):
    jobmeter("run", "--name", "train", "--run-id", "named", "true")
    jobmeter("run", "--output-dir", "train", "--run-id", "inside", "true")
    for source, run_id in ("train", "named"), ("./train", "inside"), ("train/", "inside"):
        assert [run["id"] for run in json.loads(jobmeter("list", "-f", "json", source).stdout)] == [run_id]
    assert jobmeter.report("train")["run"]["id"] == "named"
    assert [run["id"] for run in jobmeter.report("./train")["runs"]] == ["inside"]
