"""What is beyond docs/limits.md is refused at once and in little memory. perun's files have their own tests."""

import gzip
import json
import os
import zlib

import pytest

from helpers import synthetic
from helpers.harness import MIB, label
from helpers.launches import Rank, as_rank, regions, working, write_node

# A sanitizer needs more address space than these allow.
pytestmark = pytest.mark.plain_only


def within(mebibytes, cpu_seconds=5):
    return ["prlimit", f"--data={mebibytes * MIB}", f"--cpu={cpu_seconds}"]


def unfolding_records():
    lines = (json.dumps({"record": "x", "id": str(number), "text": "x" * 4_000_000}) + "\n" for number in range(18))
    return b"".join(synthetic.block(2, number, zlib.compress(line.encode(), 1)) for number, line in enumerate(lines))


def many_gpus():
    return "timestamp,index,power.draw\n" + "".join(f"2025/06/13 10:00:00,{index},1\n" for index in range(300))


LONG_LISTS = "lists are too long, and would take over 512 MiB"
FILES = {
    "records": ("a.jmr", unfolding_records, "more than 64 MiB of records"),
    "block": ("a.jmr", lambda: synthetic.block(1, 0, bytes(4 * MIB + 1)), "damaged"),
    "nesting": ("a.json", lambda: '{"schema":' + "[" * MIB, "maximum parsing depth"),
    "items": ("a.json", lambda: json.dumps({"schema": 1, "run": {}, "nodes": [{}] * 300_000}), LONG_LISTS),
    "line": ("a.csv.gz", lambda: gzip.compress(b"x" * 16 * MIB, 1) * 64, "longer than 1 MiB"),
    "GPUs": ("a.csv", many_gpus, "more than 256 GPUs"),
}


@pytest.mark.parametrize("case", FILES)
def test_file(jobmeter, case):
    name, make, cause = FILES[case]
    content = make()
    (jobmeter.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in jobmeter("report", name, prefix=within(128), status=1).stderr


def test_size_of_a_summary(jobmeter):
    (jobmeter.folder / "a.json").write_text('{"schema": 1, ')
    os.truncate(jobmeter.folder / "a.json", 256 * MIB + 1)
    assert "the limit is 256 MiB" in jobmeter("report", "a.json", prefix=within(32), status=1).stderr


def test_size_of_peruns_settings(jobmeter):
    (jobmeter.folder / ".perun.ini").write_text("[output]\n" + f"# {'x' * 1000}\n" * 5000)
    assert "too large" in jobmeter("perun", "showconf", prefix=within(32), status=None).stderr


@pytest.mark.parametrize(
    ("flag", "value", "limit"),
    [
        ("--name", "x" * 129, "128"),
        ("--run-id", "x" * 129, "128"),
        ("--tag", "a=" + "x" * 4095, "4096"),
        ("--nodes", 1_000_001, "1000000"),
        ("--rounds", 10_001, "10000"),
    ],
    ids=lambda value: str(value)[:9],
)
def test_setting(jobmeter, flag, value, limit):
    result = jobmeter("run", flag, value, "echo", "started", status=125)
    assert limit in result.stderr and not result.stdout


@pytest.mark.parametrize(("ranks", "on_this_node"), [(2049, 2049), (2**22 + 1, 2)])
def test_a_rank_of_too_many_still_runs(jobmeter, ranks, on_this_node):
    env = as_rank(1, on_this_node, str(jobmeter.home)) | {"OMPI_COMM_WORLD_SIZE": str(ranks)}
    result = jobmeter.record("true", env=env)
    assert "at most 4194304 ranks, and 2048 a node" in result.stderr
    assert result.summary["run"]["world_size"] == 1


def test_a_recording_cannot_promise_more_ranks(jobmeter):
    path = write_node(jobmeter.folder, "a", [Rank(0, working())], launch={"world_size": 2**22 + 1})
    assert jobmeter.report(path, prefix=within(64))["missing_ranks"] == []


@pytest.mark.costly
def test_512_ranks_with_20_regions_each(jobmeter):
    ranks = [Rank(number, working() | regions(**{f"r{index}": 0.05 for index in range(20)})) for number in range(512)]
    summary = jobmeter.report(write_node(jobmeter.folder, "a", ranks, seconds=2), prefix=within(256))
    assert (len(summary["ranks"]), summary["warnings"]) == (512, [])
    assert [region["seconds"] for region in summary["regions"]] == [pytest.approx(0.1)] * 20
    assert all(len(rank["regions"]) == 20 for rank in summary["ranks"])
    assert label(summary, "/regions/0/seconds") == "measured"
