"""A figure that is unknown has a reason. One without was never set, or has no join in the table of fields."""

import pytest

from helpers.harness import ROOT

# These are words or flags, and so have no quality.
NO_FIGURES = {"memory_limit_source", "model", "shares_system_memory", "used_by_others"}


def nulls_in(value, pointer):
    if isinstance(value, dict):
        return [found for key in value.keys() - NO_FIGURES for found in nulls_in(value[key], f"{pointer}/{key}")]
    return [pointer] if value is None else []


@pytest.mark.parametrize("source", ["hardware/h100/train.jmr", "recordings/format-1-ranks"])
def test_every_unknown_figure_has_a_reason(jobmeter, source):
    summary = jobmeter.report(ROOT / "tests" / source)
    parts = {f"/{key}": summary[key] for key in ("job", "energy")}
    parts |= {f"/nodes/0/{key}": summary["nodes"][0][key] for key in ("job", "energy", "machine")}
    parts |= {f"/gpus/{index}": gpu for index, gpu in enumerate(summary["gpus"])}
    unknown = {found for pointer, part in parts.items() for found in nulls_in(part, pointer)}
    assert unknown and unknown - summary["quality"].keys() == set()
