"""Our runs in perun's six formats, with the real perun as the judge."""

import csv
import io
import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import launches, synthetic
from helpers.harness import BUILD, label
from helpers.perun_files import (
    HOST_JOULES,
    SECONDS,
    SIGNALS,
    assert_same_bench,
    bench,
    children,
    descend,
    figures,
    read_tree,
    real_exports,
    tables,
    write_run,
)

ROUND_JOULES = 2 * (HOST_JOULES + 20 * SECONDS) * 1.5


def tree_of(jobmeter, *arguments):
    return json.loads(jobmeter("report", "--format", "perun-json", *arguments).stdout, parse_constant=pytest.fail)


def region_signals(name, spans):
    """What a recording with a sample each second has of these calls."""

    def seconds(time):
        return sum(max(min(end, time) - max(begin, time - 1), 0) for begin, end in spans)

    def is_open(time):
        return sum(begin <= time < end for begin, end in spans)

    return {
        f"region_seconds:0/{name}": seconds,
        f"region_calls:0/{name}": lambda time: sum(time - 1 < begin <= time for begin, _ in spans),
        # The writer takes this name for a counter's, and adds up what it is given.
        f"region_open:0/{name}": lambda time: is_open(time) - is_open(time - 1),
    }


def calls_record(name, spans):
    lengths = [end - begin for begin, end in spans]
    record = {"record": "calls", "id": f"0/{name}", "seconds": sum(lengths)}
    record |= {"squared_seconds": sum(length**2 for length in lengths)}
    return record | {"shortest_seconds": min(lengths), "longest_seconds": max(lengths)}


@pytest.mark.sanitized_only
def test_figures_of_rounds_hosts_and_sensors(jobmeter):
    run = write_run(jobmeter.folder / "run", hosts=("a", "b"), rounds=2)
    app = tree_of(jobmeter, run)
    assert list(children(descend(app, "1"))) == ["0", "1"]
    assert figures(descend(app, "1", "0", "b")) == pytest.approx(
        {"runtime": 10, "energy": 4900, "power": 490, "cpu_energy": 1600, "cpu_power": 160, "cpu_util": 25}
        | {"dram_energy": 100, "dram_power": 10, "dram_mem": 3e9, "disk_read": 1e6, "net_write": 2000}
        | {"gpu_energy": 3000, "gpu_power": 300, "gpu_mem": 5e9, "gpu_util": 80}
    )
    assert figures(descend(app, "1", "1"))["energy"] == pytest.approx(ROUND_JOULES)
    metered = jobmeter.report(run)["energy"]["metered"]
    assert [figures(app)[key] for key in ("energy", "co2", "money")] == pytest.approx(
        [metered["facility_joules"], metered["co2_grams"], metered["cost"]], rel=1e-5
    )
    meter = descend(app, "1", "0", "a", "cpu", "cpu_0_package-0")["raw_data"]
    assert meter["timesteps"] == list(range(11)) and meter["values"] == [100] * 5 + [200] * 6
    assert meter["alt_values"][-1] == 1600_000_000


@pytest.mark.plain_only
@pytest.mark.costly
def test_real_perun_exports_the_same_from_our_hdf5_and_pickle(jobmeter):
    spans = {"solve": [(0.5, 2.25), (4.5, 7)], "tiny": [(1.1, 1.2), (1.3, 1.6)]}
    signals = SIGNALS | region_signals("solve", spans["solve"]) | region_signals("tiny", spans["tiny"])
    records, folder = [calls_record(*item) for item in spans.items()], jobmeter.folder
    run = write_run(folder / "run", ("a", "b"), 2, signals=signals, records=records)
    for name in "hdf5", "pickle", "bench", "perun-json", "perun-csv", "perun-text":
        jobmeter("report", run, "--format", name, "-o", f"ours.{'pkl' if name == 'pickle' else name}")
    real_exports(jobmeter, "ours.hdf5", "ours.pkl")
    ours = (folder / "ours.perun-text").read_text()
    for real in folder / "real-hdf5", folder / "real-pkl":
        assert tables((real / "app_1.txt").read_text()) == tables(ours)
        assert_same_bench(folder / "ours.bench", real / "app_1.json")
        rows = [
            sorted(line.split(",")[1:] for line in path.read_text().splitlines())
            for path in (real / "app_1.csv", folder / "ours.perun-csv")
        ]
        assert rows[0] == rows[1]
        # And back, from what perun wrote of it.
        for name in "app.hdf5", "app.pkl", "app.json":
            assert jobmeter.report(real / name)["energy"]["metered"]["facility_joules"] == pytest.approx(
                2 * ROUND_JOULES
            )
    assert read_tree(folder / "real-pkl" / "app.json") == read_tree(folder / "ours.perun-json")
    assert (folder / "real-pkl" / "app_1.txt").read_text().split("Application Summary")[0] == ours.split(
        "Application Summary"
    )[0]
    assert "0.20 ± 0.10 s" in ours and "0.008 kWh" in ours and "0.003 kgCO2e" in ours and "0.00 EUR" in ours
    assert bench(folder / "ours.bench")["app_1 - ENERGY"] == pytest.approx({"unit": "kJ", "value": 14.7, "range": 0})


@pytest.mark.plain_only
def test_tables_by_device_follow_the_settings_as_in_perun(jobmeter):
    run, out = write_run(jobmeter.folder / "run"), jobmeter.folder / "out"
    choices = [
        "benchmarking.group_by",
        "device",
        "benchmarking.metric_stats",
        "Maximum, min",
        "benchmarking.units.watt",
    ]
    choices += ["m", "benchmarking.metrics", "POWER nonsense,gpu_mem runtime"]
    for kind in "text", "bench":
        subprocess.run([BUILD / "tests" / "perun_save", run, out, kind, kind, *choices], check=True, env=jobmeter.env)
    jobmeter("perun", "export", "-i", "text", out / "app.hdf5", "bench")
    real_exports(jobmeter, out / "app.hdf5", run_id="text")
    (rows,) = tables((out / "app_text.txt").read_text())
    assert [rows] == tables((out / "real-hdf5" / "app_text.txt").read_text())
    assert next(row["Max POWER"] for row in rows if row["Device"] == "cpu") == "200.000 W"
    assert_same_bench(out / "app_text.json", out / "real-hdf5" / "app_text.json")
    assert bench(out / "app_bench.json")["app_bench - a/cpu POWER (min)"] == {"unit": "mW", "value": 100_000}


@pytest.mark.sanitized_only
def test_a_run_comes_back_from_each_file_with_its_figures(jobmeter):
    run = write_run(jobmeter.folder / "run", ("a", "b"), 2, signals=SIGNALS | region_signals("a/b", [(0.5, 6.25)]))
    before = jobmeter.report(run)
    for name, path in ("hdf5", "x.hdf5"), ("pickle", "x.pkl"), ("perun-json", "x.json"):
        jobmeter("report", run, "--format", name, "-o", path)
        after = jobmeter.report(path)
        assert after["energy"]["metered"] == pytest.approx(before["energy"]["metered"], rel=1e-5)
        assert after["run"]["started"] == before["run"]["started"]
        assert after["round_statistics"]["count"] == 2
        assert [after["gpus"][1][key] for key in ("joules", "mean_utilization_percent")] == [6000, 80]
        assert after["nodes"][1]["machine"]["disk_read_bytes"] == 2e7
        assert after["regions"][0]["name"] == "a/b"
        assert after["regions"][0]["seconds"] == pytest.approx(2 * 5.75)


@pytest.mark.plain_only
@settings(max_examples=15)
@given(st.sets(st.integers(1, 999).filter(lambda time: time % 100), min_size=2, max_size=12))
def test_calls_keep_their_count_and_time_and_claim_no_more(jobmeter, ends):
    ends = sorted(end / 100 for end in ends)
    spans = list(zip(ends[::2], ends[1::2], strict=False))
    shutil.rmtree(jobmeter.folder / "run", ignore_errors=True)
    run = write_run(jobmeter.folder / "run", signals=SIGNALS | region_signals("work", spans))
    region = descend(tree_of(jobmeter, run), "1", "0")["regions"]["work"]
    metrics, lengths = {metric["type"]: metric for metric in region["metrics"]}, [b - a for a, b in spans]
    times = region["raw_data"]["0"]
    assert region["runs_per_rank"]["sum"] == len(spans) == len(times) / 2 and times == sorted(times)
    assert metrics["runtime"]["sum"] == pytest.approx(sum(lengths), abs=1e-3)
    # It lacks the tally of lengths, like a recording that was cut off.
    assert [metrics["runtime"][key] for key in ("mean", "std", "min", "max")] == [None] * 4
    if len({int(end) for end in ends}) == len(ends):
        assert times == pytest.approx(ends[: len(times)], abs=1e-3)
    joules = sum(390 * (min(b, 4) - min(a, 4)) + 490 * (max(b, 4) - max(a, 4)) + 10 * (b - a) for a, b in spans)
    assert metrics["power"]["mean"] == pytest.approx(joules / sum(lengths), rel=5e-3)


@pytest.mark.plain_only
@pytest.mark.costly
def test_ten_million_calls_of_a_real_job_make_a_small_file(jobmeter):
    summary = jobmeter.record(BUILD / "tests" / "marked", "many-calls").summary
    jobmeter("report", "-o", "many.hdf5")
    assert (jobmeter.folder / "many.hdf5").stat().st_size < 2e6
    (before,), (after,) = summary["regions"], jobmeter.report("many.hdf5")["regions"]
    assert after["calls"] == before["calls"] == 10_000_000
    assert after["seconds"] == pytest.approx(before["seconds"], rel=1e-4)


@pytest.mark.sanitized_only
def test_a_meter_of_the_whole_node_is_not_added_to_its_parts(jobmeter):
    run = write_run(jobmeter.folder / "run", signals=SIGNALS | {"node_energy_joules:acpi/node": 600})
    host = figures(descend(tree_of(jobmeter, run), "1", "0", "a"))
    assert (host["energy"], host["cpu_energy"]) == (6200, 1600)
    jobmeter("report", run, "-o", "x.pkl")
    assert jobmeter.report("x.pkl")["energy"]["metered"]["joules"] == 6000


@pytest.mark.sanitized_only
def test_energy_that_was_only_modelled_is_left_out(jobmeter):
    run = write_run(jobmeter.folder / "run", signals={"job_cpu_seconds": 1, "memory_used_bytes": 1e9})
    assert jobmeter.report(run)["energy"]["job"]["joules"] > 0
    assert set(figures(tree_of(jobmeter, run))) == {"runtime", "dram_mem"}


@pytest.mark.sanitized_only
def test_a_partial_figure_keeps_its_label(jobmeter):
    signals = {"cpu_energy_joules:package-0": [(5, 100), (SECONDS, None)], "memory_used_bytes": 1e9}
    run = write_run(jobmeter.folder / "run", signals=signals)
    assert "a: partial, since the energy counter" in jobmeter("report", run, "--format", "perun-text").stdout
    jobmeter("report", run, "-o", "x.hdf5")
    assert label(jobmeter.report("x.hdf5"), "/energy/metered/joules") == "partial"


@pytest.mark.sanitized_only
def test_a_launch_on_many_hosts_is_partial_only_if_ranks_are_missing(jobmeter):
    nodes = launches.spread([launches.working()] * 40, 2)
    run = launches.write_launch(jobmeter.folder / "run", nodes, signals=SIGNALS, seconds=SECONDS)
    jobmeter("report", run, "-o", "x.pkl")
    summary = jobmeter.report("x.pkl")
    assert summary["energy"]["metered"]["joules"] == 20 * HOST_JOULES and summary["warnings"] == []
    assert {node["host"]: node["ranks"] for node in summary["nodes"]}["n20"] == [38, 39]
    (run / "n7.jmr").unlink()
    assert "partial, since the run lacks 2 of its ranks" in jobmeter("report", run, "--format", "perun-text").stdout


@pytest.mark.plain_only
def test_regions_of_real_ranks(jobmeter):
    jobmeter("run", "--quiet", BUILD / "tests" / "marked", "nested", prefix=["mpirun.mpich", "-n", "2"])
    (run,) = children(tree_of(jobmeter)).values()
    (host,) = children(descend(run, "0")).values()
    assert sorted(host["metadata"]["mpi_ranks"]) == [0, 1]
    assert set(descend(run, "0")["regions"]["inner"]["raw_data"]) == {"0", "1"}


@pytest.mark.sanitized_only
def test_names_stay_text(jobmeter):
    host, name = '=cmd|"x",\x1b[2J', "../up/é"
    run = write_run(jobmeter.folder / "run", hosts=(host,), name=name)
    rows = list(csv.DictReader(io.StringIO(jobmeter("report", run, "--format", "perun-csv").stdout)))
    assert {row["hostname"] for row in rows} == {"'" + host}
    assert '=cmd\\|"x",?[2J |' in jobmeter("report", run, "--format", "perun-text").stdout
    (jobmeter.folder / "out").mkdir()
    jobmeter("report", run, "-o", "out/x.hdf5")
    jobmeter("perun", "export", "out/x.hdf5", "json")
    app = read_tree(jobmeter.folder / "out" / ".._up_é.json")
    assert app["id"] == name and list(children(descend(app, "1", "0"))) == [host]


@pytest.mark.sanitized_only
def test_a_gpu_log_converts_too(jobmeter):
    rows = "".join(f"2026/01/01 00:00:0{second}.000, 250.00 W\n" for second in range(9))
    (jobmeter.folder / "gpu.csv").write_text("timestamp, power.draw [W]\n" + rows)
    assert figures(tree_of(jobmeter, "gpu.csv"))["gpu_energy"] == 2000


@pytest.mark.sanitized_only
def test_without_the_hdf5_program_the_message_says_what_to_install(jobmeter, build):
    run = synthetic.write(jobmeter.folder / "node.jmr", SIGNALS)
    assert "hdf5" not in subprocess.check_output(["ldd", build / "jobmeter"], text=True)
    jobmeter.program = shutil.copy(jobmeter.program, jobmeter.home)
    assert "libhdf5-dev" in jobmeter("report", run, "-o", "x.hdf5", status=1).stderr
    assert os.listdir(jobmeter.folder) == ["node.jmr"]
