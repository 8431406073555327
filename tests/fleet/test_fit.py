"""`jobmeter fit`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stand_ins.workers import GIB, Workers, gpu, status


@pytest.fixture(scope="module")
def workers():
    with Workers() as workers:
        yield workers


@pytest.fixture(scope="module")
def farm(workers):
    slices = [{"uuid": f"MIG-{i}", "memory_used_bytes": 0, "memory_total_bytes": 20 * GIB} for i in range(2)]
    hosts = workers.hosts(
        status("large", gpu(total=80), memory_total_bytes=512 * GIB),
        status("snug", gpu(total=48, used=2)),
        status("taken", gpu(total=96, used=90)),
        status("pair", gpu(0, peers=[1]), gpu(1, peers=[0]), gpu(2)),
        status("apart", gpu(0), gpu(1)),
        status("switched", *[gpu(i, total=16, peers=["switch"]) for i in range(4)]),
        status("sliced", gpu(total=80, mig_slices=slices)),
        status("unread", gpu(total=141, used=None, state="lost")),
        status("stale", gpu(total=141), age_seconds=99),
        status("plain"),
        status("wrong", gpu(used=-100)),
    )
    return "--hosts", f"{hosts},{workers.refusing()}", "--timeout", 30


def fit(jobmeter, *flags, **options):
    return json.loads(jobmeter("fit", "--format", "json", *flags, **options).stdout)


def hosts(entries):
    return " ".join(entry["host"] for entry in entries)


@pytest.mark.plain_only
def test_best_fit_first(jobmeter, farm):
    for flags, expected in [
        ("--vram 40GiB", "snug large"),
        ("--vram 46g", "snug large"),
        ("--vram 47105MiB", "large"),
        ("--vram 49GB", "snug large"),
        ("--vram 40GiB --pool-nvlink", "snug large pair switched"),
        ("--vram 50GiB --pool-nvlink", "large switched"),
        ("--vram 48GiB --when-empty", "snug large taken"),
        ("--vram 20GiB --gpus 2", "sliced apart pair"),
        ("--vram 20GiB --gpus 3", "pair"),
        ("--vram 40GiB --memory 100GiB", "large"),
        ("--vram 40GiB --filter host!=snug", "large"),
        ("--memory 61GiB", "large"),
    ]:
        assert hosts(fit(jobmeter, *farm, *flags.split())) == expected, flags


def test_what_is_said_of_a_fit(jobmeter, farm):
    entry = fit(jobmeter, *farm, "--vram", "40GiB", "--pool-nvlink")[2]
    assert (entry["pooled"], entry["vram_spare_bytes"]) == (True, 8 * GIB)
    assert [card["uuid"] for card in entry["gpus"]] == ["GPU-0", "GPU-1"]
    result = jobmeter("fit", *farm, "--vram", "40GiB", "--pool-nvlink")
    assert (
        " ".join(result.stdout.splitlines()[5].split()) == "pair 0,1 (NVLink) NVIDIA Model 24 48 GiB 8 GiB 60 GiB idle"
    )
    assert "stale is left out" in result.stderr and "1 more" in result.stderr
    assert "unread may have more room than is counted (degraded: GPU 0 is lost)" in result.stderr


def test_the_nearest_is_named(jobmeter, farm):
    result = jobmeter("fit", *farm, "--vram", "90GiB", "--format", "json", status=1)
    assert json.loads(result.stdout) == []
    assert "no worker has room for 90 GiB of VRAM; the nearest is large, which lacks 10 GiB of VRAM" in result.stderr
    assert "taken fits with --when-empty" in result.stderr and "--pool-nvlink" not in result.stderr
    result = jobmeter("fit", *farm, "--vram", "40GiB", "--filter", "host=pair,apart", status=1)
    assert "pair fits with --pool-nvlink" in result.stderr
    assert "no worker says" in jobmeter("fit", *farm, "--vram", "1G", "--filter", "host=stale", status=1).stderr
    assert "passes the filters" in jobmeter("fit", *farm, "--vram", "1G", "--filter", "host=typo", status=1).stderr


@pytest.mark.plain_only
def test_a_recorded_job(jobmeter, gpus, farm):
    gpus.set(gpus=3, used_mib=70000)
    use = gpus.shell({"0.processes": "$$:22000", "1.processes": "$$:21000"})
    jobmeter.record("--name", "train", "--interval", 0.1, "sh", "-c", f"{use}; sleep 0.8")
    result = jobmeter("fit", "train", *farm)
    assert result.stdout.startswith("Room for 21.5 GiB + 20.5 GiB of VRAM on 2 GPUs and ")
    assert hosts(fit(jobmeter, "train", *farm)) == "apart pair"
    assert hosts(fit(jobmeter, "train", *farm, "--gpus", 1)) == "apart pair snug large"
    assert hosts(fit(jobmeter, "train", *farm, "--vram", "18G")) == "sliced apart pair"


def test_runs_on_several_nodes_without_gpus_or_with_gaps(jobmeter, farm):
    summary = jobmeter.record("true").summary
    path = jobmeter.folder / "summary.json"

    def run(*cards, memory=GIB, status=0, **more):
        nodes = [summary["nodes"][0] | {"job": {"peak_memory_bytes": size}} for size in (GIB, memory)]
        path.write_text(json.dumps(summary | {"gpus": list(cards), "nodes": nodes} | more))
        return jobmeter("fit", path, *farm, status=status)

    def card(host, gib, used=True):
        return {"host": host, "used_by_job": used, "peak_memory_bytes": gib and gib * GIB}

    assert run(card("a", 30), card("b", 47), card("b", 70, False), card("b", 0.01, None)).stdout.startswith(
        "Room for 47 GiB of VRAM and 1 GiB of memory"
    )
    assert run(memory=100 * GIB).stdout.splitlines()[3].startswith("large")
    assert "give --vram" in run(card("a", None), status=1).stderr
    partial = {"/gpus/0/peak_memory_bytes": {"label": "partial", "reason": "lost"}}
    assert "may need more" in run(card("a", 1), quality=partial).stderr


@pytest.mark.plain_only
@settings(max_examples=15)
@given(st.lists(st.lists(st.integers(1, 9), max_size=3), min_size=1, max_size=4), st.integers(1, 9), st.integers(1, 2))
def test_a_worker_is_listed_exactly_if_enough_cards_are_large_enough(jobmeter, workers, rooms, need, count):
    made = [status(f"n{n}", *[gpu(i, 10 - free, 10) for i, free in enumerate(cards)]) for n, cards in enumerate(rooms)]
    spare = {f"n{n}": sorted(free - need for free in cards if free >= need)[:count] for n, cards in enumerate(rooms)}
    expected = [host for _, host in sorted((sum(left), host) for host, left in spare.items() if len(left) == count)]
    flags = "--hosts", workers.hosts(*made), "--timeout", 30, "--vram", f"{need}GiB", "--gpus", count
    assert hosts(fit(jobmeter, *flags, status=0 if expected else 1)).split() == expected


@pytest.mark.plain_only
def test_wrong_usage(jobmeter, farm):
    for flags, cause in [
        ("", "name a run"),
        ("--vram 40", "with its unit"),
        ("--vram 40,5GiB", "with its unit"),
        ("--vram -1G", "with its unit"),
        ("--vram 0", "more than 0"),
        ("--vram 1G --gpus 1.5", "whole number"),
        ("--memory 1G --gpus 2", "needs --vram"),
    ]:
        assert cause in jobmeter("fit", *farm, *flags.split(), status=2).stderr
