"""measure() tells how far a block took the memory above what the process already held."""

import re

import pytest

from helpers import synthetic
from helpers.harness import MIB, label, reason

GROWTH = "/job/memory_growth_bytes"
BLOCKS = """
    def measured(block):
        with jobmeter.measure(quiet=True, interval=60) as run:
            block()
        return run

    held, kept = b"x" * HELD, []
    runs = {
        "kept": measured(lambda: kept.append(b"x" * SIZE)),
        "freed": measured(lambda: b"x" * SIZE),
        "shrunk": measured(kept.clear),
        "below an earlier peak": measured(lambda: b"x" * SIZE),
        "empty": measured(lambda: None),
    }
    assert "Memory growth" in runs["kept"]._repr_html_()
    tell({name: run.summary for name, run in runs.items()})
"""


@pytest.mark.parametrize(("held", "size"), [(100, 60), pytest.param(1024, 200, marks=pytest.mark.costly)])
def test_growth_of_a_block(python, jobmeter, held, size):
    summaries = python.run(BLOCKS.replace("HELD", str(held * MIB)).replace("SIZE", str(size * MIB)))
    growth = {name: summary["job"]["memory_growth_bytes"] / MIB for name, summary in summaries.items()}
    for name, truth in {"kept": size, "freed": size, "shrunk": 0, "empty": 0}.items():
        assert (growth[name], label(summaries[name], GROWTH)) == (pytest.approx(truth, abs=4), "measured"), name
    # On a busy machine the polls can miss the top.
    missed = size - growth["below an earlier peak"]
    assert abs(missed) < max(4, size / 20) or label(summaries["below an earlier peak"], GROWTH) == "partial"
    folders = [summaries[name]["run"]["folder"] for name in ("empty", "kept")]
    assert re.search(r"at peak \(a growth of [\d.]+ MiB\)", jobmeter("report", folders[1]).stdout)
    assert re.search(r"Memory growth .* [\d.]+ MiB", jobmeter("compare", *folders).stdout)


BELOW_A_MARK = """
    b"x" * (100 << 20)
    summaries = []
    for _ in range(8):
        with jobmeter.measure(quiet=True, interval=60, profile="off") as run:
            b"x" * (30 << 20)
        summaries.append(run.summary)
    tell(summaries)
"""


@pytest.mark.costly
def test_a_small_peak_that_the_polls_miss_is_labelled(python, jobmeter):
    # Otherwise the allocator keeps the memory for the next block.
    jobmeter.env["MALLOC_MMAP_THRESHOLD_"] = str(MIB)
    for summary in python.run(BELOW_A_MARK):
        assert summary["job"]["memory_growth_bytes"] > 27.5 * MIB or label(summary, GROWTH) == "partial"


def test_a_doubt_that_is_small_beside_the_peak_labels_the_growth(jobmeter):
    run = {"record": "run", "name": "block", "mode": "attach", "monotonic": synthetic.START - 1, "interval_seconds": 1}
    start = {"record": "start", "id": "0", "monotonic": synthetic.START + 1}
    remainder = {"record": "remainder", "id": "0", "brief_peak": {"reached_bytes": 0, "possible_bytes": 4196 * MIB}}
    signals = {key: [(5, 4096 * MIB), (10, 4116 * MIB)] for key in ("job_memory_bytes", "job_verified_memory_bytes")}
    summary = jobmeter.report(synthetic.write(jobmeter.folder / "a.jmr", signals, 10, records=[run, start, remainder]))
    assert summary["job"]["memory_growth_bytes"] == 20 * MIB and label(summary, "/job/peak_memory_bytes") == "measured"
    assert label(summary, GROWTH) == "partial" and "the growth may be up to 100 MiB" in reason(summary, GROWTH)


def test_a_job_that_is_recorded_from_its_start_has_none(jobmeter):
    summary = jobmeter.record("true").summary
    assert "memory_growth_bytes" not in summary["job"] and GROWTH not in summary["quality"]
