"""perun's own files, good and bad, in export, report and compare."""

import json
import os
import pickle
import pickletools
import random
import struct
import subprocess

import pytest

from helpers import real_perun
from helpers.harness import MB
from helpers.perun_files import (
    assert_same_bench,
    children,
    descend,
    figures,
    read_tree,
    real_exports,
    sample,
    tables,
    write_run,
)

# Folder: seconds, joules and grams of CO2, as perun stored them.
STORED = {
    "v0.4.0/single": (3.012185, 330.9639, None),
    "v0.4.0/regions": (3.105562, 341.4894, None),
    "v0.6.2/rounds": (9.137047, 2193.107, 0.2545222),
    "v0.6.2/mpi_2hosts": (3.284235, 715.1246, 0.08299419),
    "v0.9.1/single": (3.111201, 341.7126, 0.02183164),
    "v0.9.1/regions": (3.009866, 331.1988, 0.02115992),
    "v0.9.1/rounds": (8.514162, 2043.635, 0.1305655),
    "v0.9.1/mpi_2hosts": (2.96603, 649.1816, 0.04147549),
    "v0.9.1/counter_wrap": (5.030884, 553.2532, 0.03534673),
    "v0.9.1/failed": (2.003143, 220.4088, 0.01408167),
    "v0.9.1/no_energy": (3.181508, None, None),
}
KINDS = {"hdf5": "hdf5", "pkl": "pickle", "json": "perun-json"}


def whole_files(folder):
    (hdf5,) = folder.glob("*.hdf5")
    return [path for suffix in KINDS if (path := hdf5.with_suffix(f".{suffix}")).exists()]


@pytest.fixture
def ours(jobmeter):
    run = write_run(jobmeter.folder / "run")
    for suffix, name in KINDS.items():
        jobmeter("report", run, "--format", name, "-o", f"app.{suffix}")
    return {suffix: jobmeter.folder / f"app.{suffix}" for suffix in KINDS}


def refusal(jobmeter, name, content=None):
    if content is not None:
        (jobmeter.folder / name).write_bytes(content)
    complaint = jobmeter("report", name, status=1).stderr
    assert name in complaint
    return complaint


@pytest.mark.sanitized_only
@pytest.mark.parametrize("name", STORED)
def test_energy_agrees_with_what_perun_stored(jobmeter, name):
    seconds, joules, grams = STORED[name]
    for path in whole_files(sample(jobmeter.folder, name)):
        summary = jobmeter.report(path)
        metered = summary["energy"]["metered"]
        assert summary["run"]["wall_seconds"] == pytest.approx(seconds, rel=1e-5)
        assert metered["joules" if name.startswith("v0.4") else "facility_joules"] == (
            joules and pytest.approx(joules, rel=1e-5)
        )
        assert grams is None or metered["co2_grams"] == pytest.approx(grams, rel=1e-4)
        assert summary["job"]["cpu_seconds"] is None and summary["energy"]["job"]["joules"] is None
        assert len(summary["rounds"]) == 3 * ("rounds" in name)
        assert [node["ranks"] for node in summary["nodes"]] == ([[0], [1]] if "mpi" in name else [[0]])
        assert bool(summary["warnings"]) == ("failed" in name)
        for region in summary["regions"] if joules else ():
            assert region["mean_watts"] == pytest.approx(110 * len(summary["nodes"]), rel=0.01)
        assert {region["name"] for region in summary["regions"]} == (
            {"compute", "io_wait"} if path.stem == "regions" else set()
        )


@pytest.mark.sanitized_only
def test_a_hosts_energy_counts_once_however_many_ranks_are_in_a_region(jobmeter):
    app = read_tree(sample(jobmeter.folder, "v0.9.1/regions") / "regions.json")
    descend(app, "run1", "0", "node01")["metadata"]["mpi_ranks"] = [0, 1, 2, 3]
    for region in descend(app, "run1", "0")["regions"].values():
        region["raw_data"] = dict.fromkeys("0123", region["raw_data"]["0"])
        for statistic in region["runs_per_rank"], *region["metrics"]:
            statistic["sum"] *= 4
    (jobmeter.folder / "four.json").write_text(json.dumps(app))
    compute = jobmeter.report("four.json")["regions"][0]
    assert (compute["calls"], compute["joules"]) == (8, pytest.approx(2.4 * 110, rel=0.01))


@pytest.mark.sanitized_only
def test_a_round_that_perun_sampled_only_in_part_gets_a_warning(jobmeter, ours):
    app = read_tree(ours["json"])
    each = descend(app, "1", "0")
    calls = {"type": "n_runs", "metric_md": each["metrics"]["runtime"]["metric_md"], "sum": 1, "mean": 1}
    calls |= {"std": 0, "min": 1, "max": 1}
    for end, warnings in (11, 0), (30, 1):
        each["regions"] = {"f": {"id": "f", "raw_data": {"0": [0, end]}, "runs_per_rank": calls, "metrics": []}}
        ours["json"].write_text(json.dumps(app))
        assert ["sampled only 10 s" in text for text in jobmeter.report(ours["json"])["warnings"]] == [True] * warnings


@pytest.mark.sanitized_only
def test_factors_are_the_files_own_unless_a_flag_says_otherwise(jobmeter):
    path = sample(jobmeter.folder, "v0.4.0/single") / "sleep3.hdf5"
    summary = jobmeter.report(path, env={"JOBMETER_PUE": "3"})
    assert [summary["run"]["factors"][key] for key in ("pue", "price_factor", "price_unit")] == [1.58, 0.3251, "€"]
    assert summary["nodes"][0]["machine"]["peak_memory_bytes"] > 500 * MB
    path = sample(jobmeter.folder, "v0.6.2/rounds") / "sleep3.json"
    flags = "--pue", "2", "--power-overhead", "0"
    assert jobmeter.report(path, *flags)["energy"]["metered"]["facility_joules"] == pytest.approx(2010.44, rel=1e-4)
    app = json.loads(jobmeter("report", path, *flags, "--format", "perun-json").stdout)
    assert figures(app)["energy"] == pytest.approx(2010.44, rel=1e-4)


@pytest.mark.plain_only
@pytest.mark.costly
def test_export_gives_what_the_real_perun_gives(jobmeter):
    names = "v0.9.1/mpi_2hosts", "v0.9.1/rounds"
    paths = [whole_files(sample(jobmeter.folder, name))[0] for name in names]
    real_exports(jobmeter, *paths)
    for path in paths:
        folder, real, stem = path.parent, path.parent / "real-hdf5", f"{path.stem}_run1"
        for kind in "text", "csv", "bench", "json":
            assert jobmeter("perun", "export", path, kind).stdout == ""
        assert tables((folder / f"{stem}.txt").read_text()) == tables((real / f"{stem}.txt").read_text())
        assert (folder / f"{stem}.csv").read_text() == (real / f"{stem}.csv").read_text()
        assert_same_bench(folder / f"{stem}.json", real / f"{stem}.json")
        assert read_tree(path.with_suffix(".json")) == read_tree(real / f"{path.stem}.json")


@pytest.mark.plain_only
@pytest.mark.costly
def test_export_makes_old_files_readable_for_the_real_perun(jobmeter):
    folders = [sample(jobmeter.folder, name) for name in ("v0.4.0/regions", "v0.6.2/mpi_2hosts")]
    for folder in folders:
        jobmeter("perun", "export", folder / "regions.json", "pickle")
        jobmeter("perun", "export", folder / "regions.hdf5", "hdf5")
    real_exports(jobmeter, *(folder / name for folder in folders for name in ("regions.hdf5", "regions.pkl")))
    for folder, energy in zip(folders, ("341.489 J", "715.125 J"), strict=True):
        for real in "real-hdf5", "real-pkl":
            hosts, regions = tables((folder / real / "regions_run1.txt").read_text())
            assert hosts[0]["ENERGY"] == energy and hosts[0]["DRAM_MEM"].endswith("GB")
            assert [float(row["Avg Power"].split()[0]) for row in regions] == pytest.approx([110, 110], rel=0.01)


GPUS_AND_PROTOCOLS = """
import pickle, numpy
from perun.configuration import config
from perun.data_model.data import *
from perun.data_model.measurement_type import *
from perun.io.hdf5 import exportHDF5
from perun.processing import processDataNode

def sensor(name, device, unit, magnitude, kind, top, values):
    kind, plain = numpy.dtype(kind), numpy.dtype("float32")
    seconds = MetricMetaData(Unit.SECOND, Magnitude.ONE, plain, 0, 1e9, -1)
    samples = RawData(numpy.array([0, 1, 2, 3, 9, 9.5], plain), numpy.array(values, kind), seconds,
                      MetricMetaData(unit, magnitude, kind, 0, top, 0))
    return DataNode(name, NodeType.SENSOR, {"uuid": "GPU-1", "name": "H100"}, deviceType=device, raw_data=samples)

def node(name, kind, nodes, device=None, **metadata):
    return DataNode(name, kind, metadata, {node.id: node for node in nodes}, deviceType=device)

def group(device, *sensors):
    return node(device.value, NodeType.DEVICE_GROUP, [sensor(name, device, *rest) for name, *rest in sensors], device)

host = node("h", NodeType.NODE, mpi_ranks=[0, 1], nodes=[
    group(DeviceType.GPU, ("CUDA:1_POWER", Unit.WATT, Magnitude.MILLI, "uint32", 7e5, [6e4, 7e5, 1e5, 6e5, 3e5, 5e4]),
          ("CUDA:1_MEM", Unit.BYTE, Magnitude.ONE, "uint64", 8e10, [0, 1e9, 7e9, 2e9, 2e9, 0])),
    group(DeviceType.CPU,
          ("cpu_0_package-0", Unit.JOULE, Magnitude.MICRO, "uint64", 1e12, [0, 2e8, 3e8, 4e8, 5e8, 7e8])),
    group(DeviceType.SOCKET, ("module", Unit.WATT, Magnitude.MICRO, "int64", 1e12, [9e8] * 6)),
    group(DeviceType.DISK,
          *((f"DISK_READ_BYTES_{disk}", Unit.BYTE, Magnitude.ONE, "uint64", 1e18, [5, 5, 6, 7, 8, 1005])
            for disk in ("nvme0n1", "nvme0n1p1", "dm-0"))),
])
run = node("r", NodeType.MULTI_RUN, [node("0", NodeType.RUN, [host])], execution_dt="2026-01-01T00:00:00")
app = processDataNode(node("gpu", NodeType.APP, [run]), config)
exportHDF5("gpu.hdf5", app)
for protocol in 3, 4, 5:
    open(f"{protocol}.pkl", "wb").write(pickle.dumps(app, protocol))
# As early releases of Python 3.11 did.
for kind in NodeType, MetricType, AggregateType, DeviceType, Unit, Magnitude:
    kind.__reduce_ex__ = lambda self, protocol: (getattr, (type(self), self.name))
open("names.pkl", "wb").write(pickle.dumps(app))
print(app.metrics[MetricType.ENERGY].sum)
"""


@pytest.mark.plain_only
def test_perun_1_with_gpus_and_uneven_power_in_every_pickle_protocol(jobmeter):
    stored = float(real_perun.python(jobmeter, GPUS_AND_PROTOCOLS))
    for name in "gpu.hdf5", "3.pkl", "4.pkl", "5.pkl", "names.pkl":
        summary = jobmeter.report(name)
        assert summary["energy"]["metered"]["joules"] == pytest.approx(stored, rel=1e-5)
        keys = "index", "uuid", "name", "peak_memory_bytes", "memory_total_bytes", "peak_watts"
        assert [summary["gpus"][0][key] for key in keys] == [1, "GPU-1", "H100", 7e9, 8e10, 700]
        assert summary["nodes"][0]["machine"]["disk_read_bytes"] == 1000
        assert summary["run"]["world_size"] == 2


@pytest.mark.sanitized_only
def test_choosing_and_comparing_runs(jobmeter):
    app = read_tree(sample(jobmeter.folder, "v0.9.1/single") / "sleep3.json")
    older = sample(jobmeter.folder, "v0.6.2/rounds") / "sleep3.json"
    children(app)["z/old"] = descend(read_tree(older), "run1")
    children(app)["z/old"]["metadata"]["execution_dt"] = "2020-01-01T00:00:00"
    (jobmeter.folder / "two.json").write_text("\ufeff" + json.dumps(dict(reversed(app.items())), indent=2))
    jobmeter("perun", "export", "two.json", "hdf5")
    for path in "two.json", "sleep3.hdf5":
        assert jobmeter.report(path)["run"]["id"] == "run1"
        assert len(jobmeter.report(path, "--run-id", "z/old")["rounds"]) == 3
        assert "its runs are run1, z/old" in jobmeter("report", path, "--run-id", "x", status=1).stderr
    gate = "--fail-above", "wall_seconds=1%"
    jobmeter("compare", "sleep3.hdf5", "two.json", "--run-id", "z/old", *gate)
    jobmeter("compare", "sleep3.hdf5", "sleep3.hdf5", "--run-id", "z/old", "--run-id", "run1", *gate, status=1)
    jobmeter("perun", "export", "--id", "z/old", "sleep3.hdf5", "text")
    assert "Runs so far: 2." in (jobmeter.folder / "sleep3_z_old.txt").read_text()
    assert "2 runs" in jobmeter("report", "two.json", older).stdout
    for command in ["report"], ["compare", "two.json"]:
        assert "cannot read gone.hdf5" in jobmeter(*command, "gone.hdf5", "--run-id", "run1", status=None).stderr
    assert "--run-id" in jobmeter("report", write_run(jobmeter.folder / "run"), "--run-id", "1", status=1).stderr


@pytest.mark.sanitized_only
def test_our_own_formats_from_a_file_of_peruns(jobmeter):
    path = sample(jobmeter.folder, "v0.9.1/rounds") / "sleep3.hdf5"
    last = {row["round"]: float(row["value"]) for row in jobmeter.samples(path) if row["metric"] == "cpu_energy_joules"}
    assert len(last) == 3
    assert sum(last.values()) == pytest.approx(jobmeter.report(path)["energy"]["metered"]["cpu_joules"])
    for name in "html", "markdown", "svg":
        page = jobmeter("report", path, "--format", name).stdout
        assert page and "only GPUs" not in page and "GPU energy<" not in page
    assert "holds measurements" in jobmeter("report", path, "-o", path, status=1).stderr


@pytest.mark.sanitized_only
def test_export_refuses_what_it_cannot_do(jobmeter, ours):
    assert "the formats are text," in jobmeter("perun", "export", ours["pkl"], "xml", status=2).stderr
    assert "a file and a format" in jobmeter("perun", "export", ours["pkl"], status=2).stderr
    assert "absent.hdf5: No such file" in jobmeter("perun", "export", "absent.hdf5", "csv", status=1).stderr
    jobmeter("perun", "export", ours["pkl"], "bench")
    assert "no HDF5, JSON or pickle" in jobmeter("perun", "export", "app_1.json", "csv", status=1).stderr


@pytest.mark.sanitized_only
def test_a_pickle_runs_nothing(jobmeter):
    class Command:
        def __reduce__(self):
            return os.mkdir, (str(jobmeter.folder / "ran"),)

    for protocol in 2, 4:
        assert "posix.mkdir, which is not perun's data" in refusal(jobmeter, "x.pkl", pickle.dumps(Command(), protocol))
    assert "no HDF5, JSON or pickle" in refusal(jobmeter, "x.pkl", pickle.dumps(Command(), 0))
    assert "no pickle of perun's" in refusal(
        jobmeter, "x.pkl", b"\x80\x02cbuiltins\ngetattr\ncnumpy\ndtype\nX\1\0\0\0A\x86R."
    )
    assert not (jobmeter.folder / "ran").exists()


@pytest.mark.sanitized_only
def test_cut_off_empty_foreign_and_oversized_files(jobmeter, ours):
    for suffix, path in ours.items():
        whole, name = path.read_bytes(), f"bad.{suffix}"
        for size in 200, len(whole) // 2, len(whole) - 1:
            assert "cut off" in refusal(jobmeter, name, whole[:size])
        assert "empty" in refusal(jobmeter, name, b"")
        (jobmeter.folder / name).write_bytes(whole)
        os.truncate(jobmeter.folder / name, 5 << 30)
        assert "too large, with 5" in refusal(jobmeter, name)
    assert "no file of perun's" in refusal(jobmeter, "x.pkl", pickle.dumps({"a": [1]}))
    assert "no file of perun's" in refusal(jobmeter, "x.json", b'{"id": "x", "type": "user"}')
    assert "no HDF5" in refusal(jobmeter, "x.hdf5", b"hello")


ODD_HDF5 = """
import h5py, shutil
SENSOR = "app/nodes/1/nodes/0/nodes/a/nodes/cpu/nodes/CPU_USAGE/raw_data"

def changed(name):
    return h5py.File(shutil.copy("app.hdf5", name + ".hdf5"), "r+")

with h5py.File("foreign.hdf5", "w") as file:
    file["weights"] = [1, 2]
with changed("sparse") as file:
    del file[SENSOR]["values"]
    file[SENSOR].create_dataset("values", (1 << 40,), "f4", chunks=(1024,))
with changed("external") as file:
    del file[SENSOR]["values"]
    file[SENSOR].create_dataset("values", (11,), "f4", external=[("app.pkl", 0, 44)])
with changed("linked") as file:
    file["app/nodes/2"] = h5py.ExternalLink("app.hdf5", "app/nodes/1")
with changed("loop") as file:
    file["app/nodes/2"] = file["app"]
with changed("unfolding") as file:
    for nodes, first in (file["app/nodes/1/nodes"], "0"), (file["app/nodes/1/nodes/0/nodes"], "a"):
        for number in range(300):
            nodes[f"x{number}"] = nodes[first]
"""


@pytest.mark.plain_only
def test_small_files_that_would_unfold_or_lead_elsewhere(jobmeter, ours):
    real_perun.python(jobmeter, ODD_HDF5)
    tree = read_tree(ours["json"])
    for node in descend(tree, "1", "0"), descend(tree, "1"), tree:
        node["nodes"] = dict.fromkeys(map(str, range(1000)), *children(node).values())
    looped = {"id": "x", "type": 1}
    looped["nodes"] = {"x": looped}
    contents = {
        "unfolding.pkl": pickle.dumps(tree),
        "loop.pkl": pickle.dumps(looped),
        "dicts.pkl": b"\x80\x04" + b"}" * 2_000_000,
        "deep.pkl": b"\x80\x04)" + b"\x85" * 100_000 + b".",
        "marks.pkl": b"\x80\x04" + b"(" * 1000,
        "long.pkl": b"\x80\x05\x96" + struct.pack("<Q", 1 << 62),
        "deep.json": b'{"id": ' + b"[" * 100_000,
        "objects.json": b'{"id": [' + b"{}," * 2_000_000 + b"{}]}",
    }
    for name, content in contents.items():
        (jobmeter.folder / name).write_bytes(content)
    causes = {"too large": ("sparse.hdf5", "unfolding.hdf5", "unfolding.pkl", "dicts.pkl", "objects.json")}
    causes |= {
        "no file of perun's": ("foreign.hdf5", "external.hdf5", "linked.hdf5", "loop.hdf5", "loop.pkl", "deep.pkl")
    }
    causes |= {"nested deeper": ("marks.pkl", "deep.json"), "cut off": ("long.pkl",)}
    for cause, names in causes.items():
        for name in names:
            limited = ["sh", "-c", 'ulimit -d 300000; exec "$0" "$@"']
            complaint = jobmeter("report", name, status=1, prefix=limited).stderr
            assert name in complaint and cause in complaint


def mutations(suffix, whole, rng):
    if suffix == "json":
        numbers = [
            at for at in range(len(whole) - 2) if whole[at : at + 2] == b": " and whole[at + 2] in b"0123456789["
        ]
        for _ in range(20):
            changed = bytearray(whole)
            for at in sorted(rng.sample(numbers, 6), reverse=True):
                changed[at + 2 + (whole[at + 2] == ord("[")) : whole.index(b",", at)] = rng.choice(
                    [b"NaN", b"-1", b"1e300", b"0", b"1e-300", b"4e9"]
                )
            yield changed
        return
    places = [at + 1 for *_, at in pickletools.genops(whole)][:-1] if suffix == "pkl" else range(8, len(whole))
    for _ in range(20 if suffix == "pkl" else 8):
        changed = bytearray(whole)
        for at in rng.sample(places, 1 if suffix == "pkl" else 8):
            changed[at] = rng.randrange(256)
        yield changed


@pytest.mark.sanitized_only
@pytest.mark.parametrize("suffix", KINDS)
@pytest.mark.costly
def test_damage_gives_a_report_or_a_message(jobmeter, ours, suffix):
    # The HDF5 library leaks, and worse, on damaged files. That is why it has a process of its own.
    env = {"ASAN_OPTIONS": "detect_leaks=0"} if suffix == "hdf5" else {}
    statuses = set()
    for content in mutations(suffix, ours[suffix].read_bytes(), random.Random(1)):
        ours[suffix].write_bytes(content)
        result = jobmeter(
            "report", ours[suffix], "--format", "perun-text", status=None, env=env, stdout=subprocess.DEVNULL
        )
        assert result.returncode == 0 or (result.returncode == 1 and str(ours[suffix]) in result.stderr)
        statuses.add(result.returncode)
    assert statuses == {0, 1}
