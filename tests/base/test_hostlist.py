"""Slurm's compressed lists of hosts."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st


@st.composite
def ranges(draw):
    first = draw(st.sampled_from([0, 1, 7, 8, 98, 999, 123456]))
    start = str(first).zfill(draw(st.integers(1, 4)))
    return draw(st.sampled_from([start, *(f"{start}-{first + more:0{len(start)}}" for more in (0, 1, 3))]))


words = st.sampled_from(["n", "gpu-", "r2c", "node0", "a.b_"])
brackets = st.builds("{}[{}]".format, words, st.lists(ranges(), min_size=1, max_size=3).map(",".join))
entries = st.one_of(words, st.lists(brackets, min_size=1, max_size=2).map("".join))


def expand(build, text):
    return subprocess.run([build / "tests" / "expand_hosts", text], capture_output=True, text=True, timeout=60)


@pytest.mark.skipif(not shutil.which("scontrol"), reason="Slurm is not installed")
@pytest.mark.plain_only
@given(text=st.lists(entries, min_size=1, max_size=4).map(",".join))
def test_names_are_those_of_scontrol(build, tmp_path, text):
    conf = tmp_path / "slurm.conf"
    conf.write_text("ClusterName=test\nSlurmctldHost=localhost\n")
    command = [shutil.which("scontrol"), "show", "hostnames", text]
    theirs = subprocess.run(command, env={"SLURM_CONF": str(conf)}, capture_output=True, text=True, check=True)
    assert expand(build, text).stdout == theirs.stdout != ""


def test_suffixes_and_empty_entries(build):
    assert expand(build, ",n[09-10]-ib, x").stdout.split() == ["n09-ib", "n10-ib", "x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ok,n[1-2", "do not match"),
        ("n1]", "do not match"),
        ("n[]", "numbers"),
        ("n[2-1]", "rising"),
        ("n[1-]", "numbers"),
        ("n[1,[2]]", "do not match"),
        ("n[1-99999999999999999999999]", "numbers"),
        ("n[0-999]m[0-999999999999]", "too many"),
        ("n" + "[1]" * 400, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list_gives_its_cause_and_no_names(build, text, cause):
    result = expand(build, text)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
