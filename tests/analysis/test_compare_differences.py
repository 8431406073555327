"""What a comparison says of how two runs were set up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.comparisons import compare, compared, section, summary
from helpers.reports import GIB, HOSTILE, Document

CLEAN = {"commit": "a" * 40, "dirty": False}
DIRTY = CLEAN | {"dirty": True}


def node(host="n1", cpu="Xeon", driver="550.1"):
    return {"host": host, "system": {"cpu_model": cpu}, "drivers": {"nvidia": {"version": driver}}}


def recorded(changes=None):
    run = {
        "command": ["train"],
        "git": CLEAN,
        "variables": {},
        "tags": {"lr": "1e-4"},
        "world_size": 1,
        "node_count": 1,
    }
    job = {"job/cpu_cores_allowed": 8, "job/memory_limit_bytes": 64 * GIB}
    everything = {f"run/{key}": value for key, value in run.items()} | job | {"run/directory": "/a"}
    return summary(everything | (changes or {}), nodes=[node()], gpus=[{"name": "NVIDIA H100"}])


def differed(jobmeter, a, b):
    return section(compare(jobmeter, recorded(a), recorded(b)).stdout, "What differed")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "Nothing that was recorded differs."),
        ({"run/tags": {"lr": "0.0001"}, "job/memory_limit_bytes": 63.9 * GIB}, "Nothing that was recorded differs."),
        ({"run/tags": {"lr": "0.001", "size": "s"}}, "Tag lr: 1e-4 → 0.001 Tag size: s (only in B)"),
        ({"run/directory": "/b"}, "Folder /a → /b"),
        ({"run/git": {"commit": "b" * 40, "dirty": True}}, "Commit aaaaaaaaaa → bbbbbbbbbb (dirty)"),
        ({"run/git": CLEAN | {"dirty": None}}, "Commit aaaaaaaaaa → aaaaaaaaaa (perhaps dirty)"),
        ({"run/variables": {"OMP_NUM_THREADS": "4"}}, "Variable OMP_NUM_THREADS: 4 (only in B)"),
        ({"run/variables": {"CUDA_VISIBLE_DEVICES": ""}}, "Variable CUDA_VISIBLE_DEVICES: '' (only in B)"),
        (
            {"run/variables": None, "run/git": None},
            "Nothing that was recorded differs. B has no record of its commit or variables.",
        ),
        ({"nodes": [node("n2", "EPYC", "560.2")]}, "CPU Xeon → EPYC Driver 550.1 → 560.2 Host n1 → n2"),
        (
            {"job/cpu_cores_allowed": 2, "job/memory_limit_bytes": 8 * GIB},
            "Cores allowed 8 → 2 Memory limit 64 GiB → 8 GiB",
        ),
        ({"gpus": [{"name": "NVIDIA A100"}] * 2}, "GPUs 1 × H100 → 2 × A100"),  # noqa: RUF001
        ({"gpus": []}, "GPUs 1 × H100 → none"),  # noqa: RUF001
        ({"gpus": [{}], "nodes": [node(cpu=None)]}, "Nothing that was recorded differs."),
        (
            {"nodes": [node(f"n{number}") for number in range(1, 7)], "run/node_count": 6, "run/world_size": 12},
            "Nodes 1 → 6 Ranks 1 → 12 Host n2, n3, n4 and 2 more (only in B)",
        ),
    ],
)
def test_each_difference_is_named(jobmeter, changes, words):
    assert differed(jobmeter, {}, changes) == words


def test_two_dirty_trees_may_differ(jobmeter):
    words = differed(jobmeter, {"run/git": DIRTY}, {"run/git": DIRTY})
    assert words == "Commit both aaaaaaaaaa (dirty), so the code may differ"


MANY = " ".join(f"data/{number}.csv" for number in range(3000))


@pytest.mark.parametrize(
    ("a", "b", "changes"),
    [
        ("t --lr 0.1 --size 8 -v", "t --lr 0.2 --size 8", [("--lr 0.1", "--lr 0.2"), ("-v", None)]),
        ("t -v --fast", "t -v --slow", [("--fast", "--slow")]),
        ("t --bias -1", "t --bias -2", [("--bias -1", "--bias -2")]),
        (f"t {MANY} x {MANY}", f"t {MANY} y {MANY}", [("x", "y")]),
        (["sh", "-c", "make; ./run -n 4; tidy"], ["sh", "-c", "make; ./run -n 8; tidy"], [("-n 4;", "-n 8;")]),
        (["t", "a b"], ["t", "a", "b"], [("t 'a b'", "t a b")]),
    ],
    ids=range(6),
)
def test_a_command_differs_by_its_words(jobmeter, a, b, changes):
    runs = (recorded({"run/command": words.split() if isinstance(words, str) else words}) for words in (a, b))
    assert [(one["baseline"], one["candidate"]) for one in compared(jobmeter, *runs)["differences"]] == changes


def test_long_changes_are_cut_around_what_differs(jobmeter):
    words = differed(jobmeter, *({"run/command": ["t", "x." * 200 + end + ".y" * 200]} for end in ("OLD", "NEW")))
    assert "OLD" in words and "NEW" in words and len(words) < 250
    assert len(differed(jobmeter, {"run/command": MANY.split()}, {"run/command": MANY.split()[::-1]})) < 250


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=8)] * 2)
def test_the_changed_words_account_for_the_difference(jobmeter, a, b):
    changes = compared(jobmeter, recorded({"run/command": a}), recorded({"run/command": b}))["differences"]
    removed, added = (" ".join(one[side] or "" for one in changes).split() for side in ("baseline", "candidate"))
    assert sorted(a + added) == sorted(b + removed)
    assert bool(changes) == (a != b)


def test_a_difference_stays_text(jobmeter):
    hostile = recorded({"run/tags": {"x": HOSTILE[:60]}, "run/variables": {"\x1b[31m": "1"}})
    page = Document(compare(jobmeter, recorded(), hostile, "-f", "html").stdout)
    assert HOSTILE[:60] in page.text and not {"img", "script", "comment"} & set(page.tags)
    assert "\x1b" not in compare(jobmeter, recorded(), hostile).stdout
