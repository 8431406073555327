"""What the tests on perun's sample files cover, on files that are made here in the shapes of its older releases."""

import json

import pytest

from helpers import real_perun
from helpers.perun_files import HOST_JOULES, SECONDS, bench, children, descend, figures, read_tree, tables, write_run

TOTAL_BYTES = 12e9
# The run's factors, as write_run gives them, make this of a host's joules.
FACILITY_JOULES = (HOST_JOULES + 20 * SECONDS) * 1.5


def tree_of(jobmeter, name="run", **options):
    """A file of ours, without the mark that says so, and with a reading of the GPU's power from the start."""
    app = json.loads(jobmeter("report", write_run(jobmeter.folder / name, **options), "--format", "perun-json").stdout)
    for node in all_nodes(app):
        node["metadata"].pop("jobmeter_version", None)
        if node["id"] == "CUDA:0_POWER":
            node["raw_data"] |= {"timesteps": list(range(SECONDS + 1)), "values": [300] * (SECONDS + 1)}
    return app


def save(jobmeter, app, name="given.json"):
    (jobmeter.folder / name).write_text(json.dumps(app))
    return name


def all_nodes(node):
    yield node
    for child in children(node).values():
        yield from all_nodes(child)


def as_release(app, version):
    """Before 0.7, memory was "mem_util", a price was in cents, and a region's figures were members of their own."""
    run, each = descend(app, "1"), descend(app, "1", "0")
    run["metadata"] = {"perun_version": version, "pue": "2", "emissions_factor": "400", "price_factor": "30"}
    run["metadata"] |= {"price_unit": "EUR", "execution_dt": "2020-01-01T00:00:00"}
    for node in all_nodes(app):
        node["metrics"]["mem_util"] = node["metrics"].pop("dram_mem", None)
        node["metrics"] = {name: metric | {"type": name} for name, metric in node["metrics"].items() if metric}

    def statistic(name, value):
        form = each["metrics"].get(name, each["metrics"]["runtime"])["metric_md"]
        return {"type": name, "metric_md": form, "std": 0} | dict.fromkeys(("sum", "mean", "min", "max"), value)

    region = {"id": "late", "world_size": 1, "raw_data": {"0": [5, 9]}, "runs_per_rank": statistic("n_runs", 1)}
    each["regions"] = {"late": region | {"runtime": statistic("runtime", 4), "power": statistic("power", 1)}}
    return app


def as_release_0_4(app):
    """It also kept memory as a fraction of the total, and energy without the PUE or what follows from it."""
    memory = descend(as_release(app, "0.3.2"), "1", "0", "a", "ram", "RAM_USAGE")
    memory["metadata"]["total"] = str(int(TOTAL_BYTES))
    memory["raw_data"]["values"] = [value / TOTAL_BYTES for value in memory["raw_data"]["values"]]
    memory["raw_data"]["v_md"] |= {"unit": "%", "dtype": "float32", "max": 1}
    for node in all_nodes(app):
        if metric := node["metrics"].get("mem_util"):
            metric["metric_md"] = memory["raw_data"]["v_md"]
            metric |= {key: 0.25 for key in ("value", "sum", "mean", "min", "max") if key in metric}
        for name in "co2", "money":
            node["metrics"].pop(name, None)
    descend(app, "1", "0")["metrics"]["energy"]["value"] = HOST_JOULES
    return app


@pytest.mark.parametrize("make", [as_release_0_4, lambda app: as_release(app, "0.6.2")], ids=["0.4", "0.6"])
def test_an_old_file_gets_todays_names_units_and_regions(jobmeter, make):
    path = save(jobmeter, make(tree_of(jobmeter)), "app.json")
    summary = jobmeter.report(path, env={"JOBMETER_PUE": "3"})
    assert [summary["run"]["factors"][key] for key in ("pue", "price_factor", "price_unit")] == [2, 0.3, "EUR"]
    assert summary["nodes"][0]["machine"]["peak_memory_bytes"] == 3e9
    assert summary["regions"][0]["mean_watts"] == pytest.approx(200 + 10 + 300)

    before = (jobmeter.folder / path).read_text()
    kept = jobmeter("perun", "export", path, "json").stderr.split()[-1]
    assert (jobmeter.folder / kept).read_text() == before
    app = read_tree(jobmeter.folder / path)
    assert not any("mem_util" in node["metrics"] for node in all_nodes(app))
    assert figures(descend(app, "1", "0", "a"))["dram_mem"] == pytest.approx(3e9)
    if make is as_release_0_4:
        assert figures(app)["co2"] == pytest.approx(HOST_JOULES * 2 / 3.6e6 * 400)
    jobmeter("perun", "export", path, "text")
    _, (region,) = tables((jobmeter.folder / "app_1.txt").read_text())
    assert float(region["Avg Power"].split()[0]) == pytest.approx(510)
    jobmeter("perun", "export", path, "bench")
    assert bench(jobmeter.folder / "app_1.json")["late_1 - POWER"]["value"] == pytest.approx(510)


def test_flags_replace_the_factors_in_an_export(jobmeter):
    app = tree_of(jobmeter)
    assert figures(app)["energy"] == pytest.approx(FACILITY_JOULES)
    flags = "--pue", "2", "--power-overhead", "0", "--format", "perun-json"
    exported = json.loads(jobmeter("report", save(jobmeter, app), *flags).stdout)
    assert figures(exported)["energy"] == pytest.approx(2 * HOST_JOULES)


def test_a_counter_that_wraps_loses_nothing(jobmeter):
    app = tree_of(jobmeter)
    package = descend(app, "1", "0", "a", "cpu", "cpu_0_package-0")["raw_data"]
    top = 500 * 10**6
    package["values"] = [160 * 10**6 * second % top for second in range(SECONDS + 1)]
    package["v_md"] = {"unit": "J", "mag": 1e-6, "dtype": "uint64", "min": 0, "max": top - 1, "fill": 0}
    descend(app, "1", "0", "a", "cpu", "cpu_0_package-0")["metrics"] = {}
    assert jobmeter.report(save(jobmeter, app))["energy"]["metered"]["cpu_joules"] == pytest.approx(1600)


def test_a_round_in_which_the_script_raised(jobmeter):
    app = tree_of(jobmeter)
    descend(app, "1", "0")["metadata"]["exit_code"] = "1"
    descend(app, "1", "0", "a")["metadata"]["mpi_ranks"] = []
    summary = jobmeter.report(save(jobmeter, app))
    assert ([node["ranks"] for node in summary["nodes"]], summary["warnings"]) == (
        [[0]],
        ["The job failed in round 1."],
    )


def test_sensors_that_repeat_others_or_measure_no_amount(jobmeter):
    app = tree_of(jobmeter)
    host = descend(app, "1", "0", "a")
    net, cpu = children(descend(host, "net")), children(descend(host, "cpu"))
    net["NET_WRITE_BYTES_lo"] = net["NET_WRITE_BYTES_eth0"] | {"id": "NET_WRITE_BYTES_lo"}
    samples = cpu["CPU_USAGE"]["raw_data"]
    clock = samples | {"v_md": samples["v_md"] | {"unit": "Hz"}}
    cpu["CPU_FREQ_1"] = cpu["CPU_USAGE"] | {"id": "CPU_FREQ_1", "raw_data": clock, "metrics": {}}
    assert jobmeter.report(save(jobmeter, app))["nodes"][0]["machine"]["network_sent_bytes"] == 2000 * SECONDS


def test_the_samples_of_each_round_as_csv(jobmeter):
    rows = jobmeter.samples(save(jobmeter, tree_of(jobmeter, rounds=3)))
    last = {row["round"]: float(row["value"]) for row in rows if row["metric"] == "cpu_energy_joules"}
    assert last == dict.fromkeys("123", pytest.approx(1600))


def test_a_file_counts_once_in_a_table_with_all_that_it_metered(jobmeter):
    path = save(jobmeter, tree_of(jobmeter))
    table = jobmeter.report(path, path)
    assert table["total"]["energy_kwh"] * 3.6e6 == pytest.approx(HOST_JOULES, rel=1e-5)
    assert table["methods"].startswith("We measured 1 run with perun") and "share" not in table["methods"]


def test_choosing_and_comparing_runs(jobmeter):
    app, older = tree_of(jobmeter), descend(tree_of(jobmeter, "older", rounds=3), "1")
    older["metadata"]["execution_dt"] = "2020-01-01T00:00:00"
    children(app)["old"] = older | {"id": "old"}
    path = save(jobmeter, app)
    assert jobmeter.report(path)["run"]["id"] == "1"
    assert len(jobmeter.report(path, "--run-id", "old")["rounds"]) == 3
    assert "its runs are 1, old" in jobmeter("report", path, "--run-id", "x", status=1).stderr
    gate = "--fail-above", "wall_seconds=1%"
    jobmeter("compare", path, path, "--run-id", "old", *gate)
    comparison = jobmeter("compare", path, path, "--run-id", "old", "--run-id", "1").stdout
    assert "app/old" in comparison and "app/1" in comparison
    assert "cannot read gone.hdf5" in jobmeter("compare", path, "gone.hdf5", "--run-id", "1", status=None).stderr
    assert "--run-id" in jobmeter("report", "run", "--run-id", "1", status=1).stderr
    children(app).pop("1")
    assert "2 runs" in jobmeter("report", path, save(jobmeter, app, "older.json")).stdout


def test_the_text_report_gives_the_spread_of_the_rounds(jobmeter):
    text = " ".join(jobmeter("report", save(jobmeter, tree_of(jobmeter, rounds=3))).stdout.split())
    assert "3, each 10 s ± 0" in text and "and a metered" in text and "The figures below are of all 3 together" in text


RANKS_AS_AN_ARRAY = """
import numpy, pickle
app = pickle.load(open("app.pkl", "rb"))
app.nodes["1"].nodes["0"].nodes["a"].metadata["mpi_ranks"] = numpy.array([0, 1])
pickle.dump(app, open("array.pkl", "wb"))
"""


def test_ranks_that_a_pickle_holds_as_an_array(jobmeter):
    jobmeter("report", write_run(jobmeter.folder / "run"), "--format", "pickle", "-o", "app.pkl")
    real_perun.python(jobmeter, RANKS_AS_AN_ARRAY)
    assert jobmeter.report("array.pkl")["nodes"][0]["ranks"] == [0, 1]
