"""Runs to save as perun's files, and ways to look into those."""

import json
import shutil

import pytest

from helpers import real_perun, synthetic
from helpers.harness import SHARED_DATA

SAMPLES = SHARED_DATA / "perun"
SECONDS = 10
FACTORS = {"pue": 1.5, "power_overhead": 20, "emissions_factor": 400, "price_factor": 0.3, "price_unit": "EUR"}
# 100 W, then 200 W, in the processor: 1600 J. With 100 J of memory and 3000 J of GPU, a host takes 4700 J.
HOST_JOULES = 4700
SIGNALS = {
    "cpu_energy_joules:package-0": [(4, 100), (SECONDS, 200)],
    "dram_energy_joules:dram-0": 10,
    "cpu_busy_seconds": 2,
    "memory_used_bytes": 3e9,
    "disk_read_bytes:sda": 1e6,
    "network_sent_bytes:eth0": 2000,
    "gpu_power_watts:0": 290,
    "gpu_energy_joules:0": 300,
    "gpu_memory_bytes:0": 5e9,
    "gpu_utilization_percent:0": 80,
}

EXPORT = """
import sys, warnings
warnings.simplefilter("error", DeprecationWarning)
from pathlib import Path
from perun.io.io import IOFormat, exportTo, importFrom

run_id, *paths = sys.argv[1:]
for path in map(Path, paths):
    tree = importFrom(path, IOFormat.fromSuffix(path.suffix))
    for kind in IOFormat:
        exportTo(path.parent / f"real-{path.suffix[1:]}", tree, kind, run_id)
"""


def real_exports(jobmeter, *paths, run_id=""):
    """Has the real perun export each file in all formats, into the folder real-SUFFIX beside it."""
    real_perun.python(jobmeter, EXPORT, run_id, *paths)


def sample(folder, name):
    """A copy of a folder of perun's own files."""
    if not (SAMPLES / name).exists():
        pytest.skip("perun's sample files are not here")
    copy = shutil.copytree(SAMPLES / name, folder / name.replace("/", "-"), copy_function=shutil.copyfile)
    copy.chmod(0o755)
    return copy


def write_run(folder, hosts=("a",), rounds=0, name="app", signals=None, records=()):
    folder.mkdir(parents=True)
    for number in range(1, rounds + 1) if rounds else [0]:
        for host in hosts:
            about = {"record": "run", "name": name, "run_id": "1", "host": host, "round": number, "unix": 1.7e9}
            about |= {"monotonic": synthetic.START, "interval_seconds": 1}
            about |= {"settings": FACTORS, "chosen_settings": list(FACTORS)}
            path = folder / f"{hosts.index(host)}.{number}.jmr"
            synthetic.write(path, signals or SIGNALS, seconds=SECONDS, records=[about, *records])
    return folder


def children(node):
    return node["nodes"][0]


def descend(node, *ids):
    for name in ids:
        node = children(node)[name]
    return node


def figures(node):
    return {name: metric.get("value", metric.get("sum")) for name, metric in node["metrics"].items()}


def read_tree(path):
    """Strictly, where perun's own JSON may say NaN."""
    return json.loads(path.read_text(), parse_constant=lambda _: None)


def tables(text):
    """The rows of a text report's tables, by column."""
    found = []
    for block in text.split("\n\n"):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines() if line[:1] == "|"]
        if lines:
            found.append([dict(zip(lines[0], line, strict=True)) for line in lines[2:]])
    return found


def bench(path):
    return {entry.pop("name"): entry for entry in json.loads(path.read_text())}


def assert_same_bench(ours, theirs):
    def close(entry):
        return {key: value if key == "unit" else pytest.approx(value, rel=1e-5) for key, value in entry.items()}

    assert bench(ours) == {name: close(entry) for name, entry in bench(theirs).items()}
    assert bench(ours)
