"""A table gives the quantities that a reader compares in one unit, and each still reads as what it is."""

import copy
import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import ROOT
from helpers.reports import html_report, saved_summary

SIZES = {name: 1024**power for power, name in enumerate(["B", "KiB", "MiB", "GiB", "TiB", "PiB"])}
SIZES |= {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "W": 1, "kW": 1000}
SIZES |= {"µJ": 1e-6, "mJ": 1e-3, "J": 1, "Wh": 3600, "kWh": 3.6e6}
# Each is a list of the summary, a field of its items and that field's heading.
COLUMNS = [
    ("gpus", "peak_memory_bytes", "Peak memory"),
    ("gpus", "mean_watts", "Mean power"),
    ("gpus", "joules", "Energy"),
    ("nodes", "wall_seconds", "Time"),
    ("ranks", "cpu_seconds", "CPU time"),
    ("regions", "seconds", "Time"),
    ("regions", "job_joules", "Job's energy"),
    ("counts", "joules_per_unit", "Metered energy for each"),
    ("rounds", "wall_seconds", "Time"),
    ("programs", "peak_memory_bytes", "Largest process"),
]
AMOUNTS = st.just(0) | st.floats(-4, 12).map(lambda power: float(f"{10**power:.4g}"))


@pytest.fixture
def summary():
    return json.loads((ROOT / "tests" / "recordings" / "every-field-summary.json").read_text()) | {"quality": {}}


def rows_of(page, anchor):
    table = re.search(rf'id="{anchor}".*?</table>', page, re.S)[0]
    return [
        [html.unescape(re.sub("<.*?>", "", cell)).strip() for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.S)]
        for row in re.findall(r"<tr\b.*?</tr>", table, re.S)
    ]


def check_cells(cells, amounts):
    parts = [re.fullmatch(r"(<?)([\d.]+) (\S+)", cell).groups() for cell in cells]
    assert len({unit for _, _, unit in parts}) == 1, cells
    for (is_below, number, unit), amount in zip(parts, amounts, strict=True):
        shown, step = float(number) * SIZES[unit], 1 if unit == "B" else SIZES[unit] / 1000
        assert (shown == 0) == (amount == 0), cells
        assert amount < shown if is_below else shown == pytest.approx(amount, rel=0.0051, abs=0.51 * step)


def test_a_column_or_a_spread_has_one_unit(jobmeter, summary):
    summary["run"]["source"] = None
    summary["round_statistics"]["count"] = 4
    for name, _, _ in COLUMNS:
        summary[name] = [copy.deepcopy(summary[name][0]) for _ in range(4)]

    @given(st.lists(AMOUNTS, min_size=4, max_size=4))
    def check(amounts):
        for name, field, _ in COLUMNS:
            for item, amount in zip(summary[name], amounts, strict=True):
                item[field] = amount
        spread = zip(["mean", "deviation", "minimum", "maximum"], amounts, strict=True)
        summary["round_statistics"]["wall_seconds"] = dict(spread)
        page = html_report(jobmeter, saved_summary(jobmeter, summary)).html
        for name, _, heading in COLUMNS:
            headings, *rows = rows_of(page, name)
            check_cells([row[headings.index(heading)] for row in rows], amounts)
        check_cells(rows_of(page, "round_statistics")[1][1:], amounts)

    check()


def test_energies_side_by_side_and_slurms_request_share_a_unit(jobmeter, summary):
    summary["run"] |= {"source": None, "mode": "run"}
    summary["regions"][0] |= {"joules": 6948, "job_joules": 3086}
    summary["energy"]["metered"]["joules"], summary["energy"]["job"]["joules"] = 6948, 3086
    summary["slurm"]["used"]["seconds"], summary["slurm"]["requested"]["seconds"] = 900, 14400
    path = saved_summary(jobmeter, summary)
    page = html_report(jobmeter, path).html
    assert {"1.93 Wh", "0.857 Wh"} <= set(rows_of(page, "regions")[1])
    assert ["Energy", "0.857 Wh", "1.93 Wh"] in rows_of(page, "energy")
    assert ["Time", "0.25 h", "4 h", "6%"] in rows_of(page, "slurm")
    markdown = jobmeter("report", "--format", "markdown", path).stdout
    assert "| Energy | 0.857 Wh " in markdown and "| Metered | 1.93 Wh " in markdown
