"""AMD's accelerators: the MI300's versions of gpu_metrics, and the MI250's two dies with one meter."""

import struct

import pytest

from helpers.counters import with_rising_field
from helpers.drm_tree import AMD_CARD, DrmTree, amd_table, rising_amd_table
from helpers.harness import label, reason

STEPS_A_JOULE = 65536
# Without these files, all figures come from the table.
TABLE_ONLY = {name: value for name, value in AMD_CARD.items() if "busy" not in name and "power" not in name}


@pytest.fixture
def tree(jobmeter, tmp_path):
    return DrmTree(tmp_path / "tree", jobmeter)


def with_header(content, body):
    return struct.pack("<HBB", 4 + len(body), 1, content) + body


def attribute(number, unit, form, *values):
    code = unit << 24 | "BbHhIiQq".index(form) << 20 | number << 10 | len(values)
    return struct.pack(f"<Q{len(values)}{form}", code, *values)


def mi300_table(content, joules):
    """After the kernel's kgd_pp_interface.h. The hot spot is at 61 degrees, the power 400 W and the use 93%."""
    steps, bandwidth = round(joules * STEPS_A_JOULE), 5325
    if content < 9:
        levels = struct.pack("<6H", 61, 50, 45, 400, 93, 30)
        return with_header(
            content, levels + struct.pack("<Q", bandwidth) * (content > 6) + struct.pack("<QQ", steps, 7)
        )
    # The order is the driver's to choose.
    attributes = [
        attribute(33, 1, "H", 2100, 2100, 2100),
        attribute(1, 2, "H", 50),
        attribute(0, 2, "H", 61),
        attribute(999, 0, "B", 1),
        attribute(3, 3, "H", 400),
        attribute(4, 10, "H", 93),
        attribute(6, 8, "Q", bandwidth),
        attribute(7, 0, "Q", steps),
    ]
    return with_header(content, struct.pack("<i", len(attributes)) + b"".join(attributes))


def test_an_mi300_has_an_energy_counter_in_each_version(tree):
    contents = 6, 7, 8, 9
    for number, content in enumerate(contents):
        table = with_rising_field(mi300_table(content, 1e6), 1e6 * STEPS_A_JOULE, 400 * STEPS_A_JOULE)
        tree.add_card(number, "amdgpu", TABLE_ONLY | {"device/gpu_metrics": table})
    summary = tree.record(1.5)
    for number, gpu in enumerate(summary["gpus"]):
        levels = [gpu[f"mean_{name}"] for name in ("temperature_celsius", "watts", "utilization_percent")]
        assert levels == pytest.approx([61, 400, 93])
        assert gpu["joules"] == pytest.approx(400 * summary["run"]["wall_seconds"], rel=0.2)
        assert label(summary, f"/gpus/{number}/joules") == "measured"
    assert len(summary["gpus"]) == len(contents)


@pytest.mark.sanitized_only
def test_a_damaged_list_of_fields_gives_no_figures(tree):
    power, count = attribute(3, 3, "H", 400), struct.pack("<i", 2**31 - 1)
    bodies = [
        count + power[:-1],
        count + struct.pack("<Q", 15 << 20 | 1) + power,
        count + struct.pack("<Q", 6 << 20 | 1023) + power,
        count + attribute(3, 0, "H", 400),
        struct.pack("<i", 0) + power,
    ]
    for number, body in enumerate(bodies):
        tree.add_card(number, "amdgpu", TABLE_ONLY | {"device/gpu_metrics": with_header(9, body)})
    assert [gpu["mean_watts"] for gpu in tree.record(0.3)["gpus"]] == [None] * len(bodies)


@pytest.mark.parametrize(
    ("chosen", "watts"), [("0", [300]), ("1", [50]), ("0,1", [300, 50])], ids=["first", "second", "both"]
)
def test_each_die_of_an_mi250_gets_its_part_of_the_meter(tree, chosen, watts):
    for number, (busy, power) in enumerate([(100, 350_000_000), (0, 0)]):
        files = {
            "device/uevent": f"DRIVER=amdgpu\nPCI_ID=1002:740C\nPCI_SLOT_NAME=0000:c{1 + 5 * number}:00.0",
            "device/gpu_busy_percent": busy,
            "hwmon/power1_average": power,
            "device/gpu_metrics": rising_amd_table(1e6, 350) if power else amd_table(0),
        }
        tree.add_card(number, "amdgpu", AMD_CARD | files)
    summary = tree.record(1.5, env={"ROCR_VISIBLE_DEVICES": chosen})
    assert [gpu["mean_watts"] for gpu in summary["gpus"]] == pytest.approx(watts)
    seconds = summary["run"]["wall_seconds"]
    assert [gpu["joules"] / seconds for gpu in summary["gpus"]] == pytest.approx(watts, rel=0.2)
    for pointer in "/gpus/0/joules", "/gpus/0/mean_watts", "/energy/metered/gpu_joules":
        assert label(summary, pointer) == "estimated" and "other die" in reason(summary, pointer)
