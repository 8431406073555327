"""Ranks that wait for each other, on described profiles."""

import random

import pytest

from helpers.harness import label
from helpers.launches import Rank, working, write_launch
from helpers.profiles import PACKAGES, doing, in_libc, own
from helpers.reports import html_report
from helpers.synthetic import Activity, Frame, Profile, Thread, native

SECONDS, WINDOW = 100, 5
LIBMPI = "/usr/lib/libmpi.so.40"


def in_app(function, line):
    return native(function, "/home/x/app", "/home/x/app.c", line, "c")


def in_mpi(call, **more):
    return Activity((in_app("main", 30), native(f"P{call}", LIBMPI), native("opal_progress", LIBMPI)), **more)


SOLVE, REFINE = (Activity((in_app("main", 20), in_app(name, line))) for name, line in (("solve", 5), ("refine", 9)))
REDUCE = in_mpi("MPI_Allreduce")


def diagnose(jobmeter, shares, ranks=4, a_node=4, waits=REDUCE, queued=None, as_processes=False, rate=10, **options):
    """shares(rank, time) maps activities to their shares of a window. The rank waits for the rest."""
    nodes = {}
    for first in range(0, ranks, a_node):
        numbers, profile = range(first, first + a_node), Profile(rate)
        for start in range(0, SECONDS, WINDOW):
            threads = {}
            for rank in numbers:
                own_shares = shares(rank, start)
                own_shares = own_shares | {waits: 1 - sum(own_shares.values())}
                thread = Thread(100 + rank, program="app", rank=0 if as_processes else rank)
                threads[thread] = {what: WINDOW * share for what, share in own_shares.items() if share > 1e-6}
            late = {thread: (queued or {}).get(thread.rank, 0) for thread in threads}
            profile.add_slice(start, start + WINDOW, threads, queued=late)
        listed = [Rank(rank, working(1)) for rank in ([0] if as_processes else numbers)]
        nodes[f"n{first // a_node + 1}"] = {"ranks": listed, "profile": profile}
    summary = jobmeter.report(write_launch(jobmeter.folder / "run", nodes, **options))
    return summary, next((finding for finding in summary["findings"] if finding["id"] == "rank_imbalance"), None)


def three_to_one(rank, _):
    return {SOLVE: 0.9 if rank == 1 else 0.3}


def first_code(finding):
    return finding["code"][0]["function"], finding["code"][0]["line"]


@pytest.mark.sanitized_only
@pytest.mark.parametrize("a_node", [4, 2, 1])
def test_slow_rank_is_named_with_its_line(jobmeter, a_node):
    summary, finding = diagnose(jobmeter, three_to_one, a_node=a_node)
    assert [rank["waiting_seconds"] for rank in summary["ranks"]] == pytest.approx([70, 10, 70, 70], abs=0.1)
    assert (summary["load_balance"]["ranks"], summary["load_balance"]["rank_basis"]) == (pytest.approx(0.5), "profile")
    assert finding == summary["findings"][0] and finding["evidence"]["busiest_rank"] == 1
    assert first_code(finding) == ("solve", 5) and finding["code"][0]["percent"] == 90
    assert finding["wait"] == {"kind": "spin", "target": "MPI_Allreduce"}
    assert finding["likely_gain_seconds"] == pytest.approx(45, abs=0.1)
    assert "solve (app.c:5): 1m 30s against the others' 30 s" in finding["summary"]
    assert "waited in MPI_Allreduce, at main (app.c:30)" in finding["summary"]


def test_page_lists_the_waiting(jobmeter):
    diagnose(jobmeter, three_to_one)
    assert "Waiting for ranks" in html_report(jobmeter, "run").text


def test_serial_part_is_named_and_not_the_hottest_function(jobmeter):
    _, finding = diagnose(jobmeter, lambda rank, _: {SOLVE: 0.6, REFINE: 0.4 * (rank == 0)}, ranks=64, a_node=8)
    assert first_code(finding) == ("refine", 9) and "Split the work of refine (app.c:9)" in finding["advice"]


def test_line_is_the_one_that_differs(jobmeter):
    common, extra = (Activity((in_app("main", line),)) for line in (21, 22))
    _, finding = diagnose(jobmeter, lambda rank, _: {common: 0.6, extra: 0.4 * (rank == 2)})
    assert first_code(finding) == ("main", 22)


@pytest.mark.sanitized_only
def test_slow_rank_that_changes(jobmeter):
    summary, finding = diagnose(jobmeter, lambda rank, time: {SOLVE: 0.3, REFINE: 0.7 * (rank == time // 25)})
    assert summary["load_balance"]["ranks"] == pytest.approx(1)
    assert first_code(finding) == ("refine", 9) and "the slow one changed" in finding["summary"]
    assert finding["likely_gain_seconds"] == pytest.approx(52.5, abs=0.1)


def test_processes_under_one_jobmeter_are_compared(jobmeter):
    summary, finding = diagnose(jobmeter, lambda rank, _: {SOLVE: 1 if rank == 1 else 0.2}, as_processes=True)
    assert "process 101 had" in finding["summary"] and first_code(finding) == ("solve", 5)
    assert summary["ranks"][0]["waiting_seconds"] == pytest.approx(60, abs=0.1)


C10D = f"{PACKAGES}/torch/distributed/distributed_c10d.py"
PYTHON_WAITS = {
    "all_reduce": doing(own("step", 8), Frame("all_reduce", C10D, 3), in_libc("pthread_cond_wait"), wait="lock"),
    "Comm.Barrier": doing(own("step", 8), Frame("Comm.Barrier", "<built-in mpi4py.MPI>")),
}


@pytest.mark.parametrize("call", PYTHON_WAITS)
def test_python_frames_show_the_wait_without_perf(jobmeter, call):
    work = doing(own("solve", 5))
    _, finding = diagnose(jobmeter, lambda rank, _: {work: 0.9 if rank else 0.3}, 2, 2, PYTHON_WAITS[call])
    assert first_code(finding) == ("solve", 5) and finding["wait"]["target"] == call


@pytest.mark.parametrize("running", [Activity(), doing(own("step"))], ids=["no stacks", "only Python's"])
def test_balance_is_unavailable_where_spinning_cannot_be_seen(jobmeter, running):
    summary, finding = diagnose(jobmeter, lambda *_: {running: 1})
    assert finding is None and summary["load_balance"]["ranks"] is None
    assert "no native stacks of running threads" in summary["quality"]["/load_balance/ranks"]["reason"]
    assert label(summary, "/ranks/0/waiting_seconds") == "unavailable"


def test_ranks_that_were_seen_never_to_wait_are_even(jobmeter):
    summary, _ = diagnose(jobmeter, lambda *_: {SOLVE: 1})
    assert (summary["load_balance"]["ranks"], label(summary, "/load_balance/ranks")) == (1, "measured")


def test_busy_machine_neither_makes_nor_hides_an_imbalance(jobmeter):
    summary, finding = diagnose(jobmeter, three_to_one, queued={1: 2 / 3})
    assert finding is None and summary["load_balance"]["ranks"] == pytest.approx(1, abs=0.01)
    _, finding = diagnose(jobmeter, three_to_one, queued=dict.fromkeys(range(4), 0.7))
    assert finding["likely_gain_seconds"] == pytest.approx(45, abs=0.1)


def test_manager_of_workers_is_no_imbalance(jobmeter):
    def shares(rank, _):
        return {SOLVE: 0.98 if rank else 0.02}

    assert diagnose(jobmeter, shares, waits=in_mpi("MPI_Recv"))[1] is None
    assert diagnose(jobmeter, shares)[1] is not None


@pytest.mark.parametrize("seed", range(6))
def test_chance_in_the_samples_is_no_imbalance(jobmeter, seed):
    chance = random.Random(seed)
    share, ranks, samples = chance.choice([0.1, 0.5, 0.8]), chance.choice([2, 8, 32]), chance.choice([5, 20, 50])

    def shares(*_):
        return {SOLVE: sum(chance.random() < share for _ in range(samples)) / samples}

    assert diagnose(jobmeter, shares, ranks, ranks, rate=samples / WINDOW)[1] is None


def test_a_moment_of_work_is_not_blamed_for_the_waits_for_a_sleeping_rank(jobmeter):
    naps = Activity((in_app("main", 20), in_app("nap", 3)), wait="sleep")
    summary, _ = diagnose(jobmeter, lambda rank, _: {naps: 0.999, SOLVE: 0.001} if rank == 0 else {})
    assert {first_code(finding) for finding in summary["findings"] if finding["code"]} == {("nap", 3)}
