"""The variables that steer performance, and no others, with the values that the job got."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import launches, synthetic
from helpers.harness import ROOT
from helpers.ranks import start_rank, the_summary

DIFFERS, BY_COMMAND = "[differs between ranks]", "[set by the command]"
OUTER = {"OMP_NUM_THREADS": "8", "NCCL_ALGO": "Ring"}


def variables_of(jobmeter, *command, env=OUTER):
    return jobmeter.record(*command, env=env).summary["run"]["variables"]


def test_all_that_the_manual_lists_is_recorded_and_nothing_else(jobmeter):
    table = (ROOT / "docs" / "results.md").read_text().partition("| For | Variables |")[2].partition("<!--")[0]
    listed = dict.fromkeys(re.findall(r"`(\w+)`", table), "max_split:128,GPU-8f6a3c1e-52b7-4d09-a1e4-7c3b9d20f5a6")
    others = {"OMP_NUM_THREADS_2": "unlisted", "NCCL_COMM_ID": "unlisted", "OMP": "unlisted", "HF_TOKEN": "unlisted"}
    assert len(listed) > 100
    assert variables_of(jobmeter, "true", env=listed | others) == listed
    assert "unlisted" not in json.dumps(list(synthetic.records_in(jobmeter.recording())))


def test_none_set_is_not_the_same_as_not_recorded(jobmeter):
    assert variables_of(jobmeter, "true", env={}) == {}
    assert jobmeter.report(jobmeter.recording().with_name("summary.json"))["run"]["variables"] == {}
    old = jobmeter.report(synthetic.write(jobmeter.folder / "old.jmr", {"job_cpu_seconds": 1}))
    assert old["run"]["variables"] is None
    (jobmeter.folder / "summary.json").write_text(json.dumps(old))
    assert jobmeter.report("summary.json")["run"]["variables"] is None


def test_values_are_masked_and_bounded(jobmeter):
    env = {"XLA_FLAGS": "--a=1 --api-key=abc123", "UCX_TLS": "hunter2hunter2", "DB_PASSWORD": "hunter2hunter2"}
    env |= {"OMP_PLACES": "é" * 1000, "CUDA_VISIBLE_DEVICES": "", "OMP_SCHEDULE": "a\udcffb"}
    assert variables_of(jobmeter, "true", env=env) == {
        "XLA_FLAGS": "--a=1 --api-key=***",
        "UCX_TLS": "***",
        "OMP_PLACES": "é" * 256 + "[1488 more bytes]",
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_SCHEDULE": "a\ufffdb",
    }
    assert b"hunter2" not in jobmeter.recording().read_bytes()


NAMES = st.sampled_from([*OUTER, "GOMAXPROCS"])
UNSETTINGS = NAMES.flatmap(lambda name: st.sampled_from([["-u", name], [f"-u{name}"], [f"--unset={name}"], ["-i"]]))
SETTINGS = st.builds("{}={}".format, NAMES, st.sampled_from(["", "4", "a=b"]))
ENVS = st.builds(
    lambda options, settings, after: [
        "/usr/bin/env",
        *(word for words in options for word in words),
        *settings,
        *after,
    ],
    st.lists(UNSETTINGS, max_size=2),
    st.lists(SETTINGS, max_size=3),
    st.sampled_from([[], ["/usr/bin/nice", "-n", "1"]]),
)


@pytest.mark.costly
@given(st.lists(ENVS, min_size=1, max_size=3))
def test_env_in_front_gives_what_the_program_sees(jobmeter, envs):
    result = jobmeter.record(*(word for env in envs for word in env), "/usr/bin/printenv", env=OUTER)
    seen = dict(line.split("=", 1) for line in result.stdout.splitlines())
    assert result.summary["run"]["variables"] == {name: seen[name] for name in seen.keys() & {*OUTER, "GOMAXPROCS"}}


@pytest.mark.parametrize(
    ("command", "threads"),
    [
        (["env", "OMP_NUM_THREADS=4", "true"], "4"),
        (["sh", "-c", "OMP_NUM_THREADS=$((2 * 2)) true"], BY_COMMAND),
        (["sh", "-c", "unset OMP_NUM_THREADS; true"], BY_COMMAND),
        (["true", "--export=ALL,OMP_NUM_THREADS=4"], BY_COMMAND),
        (["true", "-genv", "OMP_NUM_THREADS", "4"], BY_COMMAND),
        (["sh", "-c", "MY_OMP_NUM_THREADS=1 echo $OMP_NUM_THREADS"], "8"),
    ],
)
def test_a_value_that_the_command_replaces_is_not_given(jobmeter, command, threads):
    assert variables_of(jobmeter, *command) == OUTER | {"OMP_NUM_THREADS": threads}


def test_an_env_that_cannot_be_followed_leaves_them_unknown(jobmeter):
    assert variables_of(jobmeter, "env", "-iu", "X", "/bin/true") is None


def test_ranks_of_a_node_that_differ(jobmeter):
    own = [["CUDA_VISIBLE_DEVICES=0"], ["CUDA_VISIBLE_DEVICES=1", "GOMAXPROCS="], ["CUDA_VISIBLE_DEVICES=0"]]
    ranks = [start_rank(jobmeter, rank, 3, "env", *words, "true", env=OUTER) for rank, words in enumerate(own)]
    assert the_summary(ranks)["run"]["variables"] == OUTER | {"CUDA_VISIBLE_DEVICES": DIFFERS, "GOMAXPROCS": DIFFERS}


def test_nodes_that_differ(jobmeter):
    values = [OUTER | {"GOGC": "1"}, OUTER | {"NCCL_ALGO": "Tree", "UCX_TLS": "rc"}, OUTER]
    nodes = {
        f"n{rank}": {
            "ranks": [launches.Rank(rank, launches.working())],
            "records": [{"record": "variables", "values": own}],
        }
        for rank, own in enumerate(values)
    }
    summary = jobmeter.report(launches.write_launch(jobmeter.folder / "run", nodes, seconds=3))
    assert summary["run"]["variables"] == OUTER | dict.fromkeys(["GOGC", "NCCL_ALGO", "UCX_TLS"], DIFFERS)


WIPE = "import ctypes; ctypes.memset(ctypes.POINTER(ctypes.c_void_p).in_dll(ctypes.CDLL(None), 'environ')[0], 0, 200)"


@pytest.mark.parametrize(("code", "expected"), [("pass", OUTER), (WIPE, None)], ids=["whole", "overwritten"])
def test_attach_gives_those_of_its_process(jobmeter, code, expected):
    command = [sys.executable, "-Suc", f"{code}; print(); open(0).read()"]
    with subprocess.Popen(command, env=jobmeter.env | OUTER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        folder = jobmeter("attach", "--duration", 0.01, target.pid, env={"GOMAXPROCS": "1"}).stdout.strip()
    assert jobmeter.report(folder)["run"]["variables"] == expected


def test_measure_gives_them_as_they_are_now(python):
    python.jobmeter.env |= OUTER
    script = """
        os.environ["OMP_NUM_THREADS"] = "2"
        del os.environ["NCCL_ALGO"]
        with jobmeter.measure() as run:
            pass
        tell(run.summary["run"]["variables"])
    """
    assert python.run(script) == {"OMP_NUM_THREADS": "2"}


@pytest.mark.parametrize(("form", "value"), [("html", "&lt;b&gt;"), ("markdown", r"\<b\>")])
def test_reports_show_them_and_the_commit_as_text(jobmeter, form, value):
    records = [
        {"record": "git", "commit": "3f9a1c07" * 5, "reason": "git is not installed"},
        {"record": "variables", "values": {"GOGC": "<b>"}},
    ]
    path = synthetic.write(jobmeter.folder / "a.jmr", {"job_cpu_seconds": 1}, seconds=3, records=records)
    page = jobmeter("report", "--format", form, path).stdout
    assert all(text in page for text in ["3f9a1c07" * 5, "git is not installed", "GOGC", value])
