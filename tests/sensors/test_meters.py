"""Energy meters beyond powercap, on synthetic trees: no joule counts twice, in one job or in two."""

import json
import os
import time

import pytest

from helpers import synthetic
from helpers.counters import let_counters_rise, rising
from helpers.harness import KNOWN_USE, label, on_some_try, reason
from helpers.reports import html_report
from helpers.trees import Tree, joules

GIB = synthetic.GIB
PMU = "sys/bus/event_source/devices/power"


@pytest.fixture
def tree(jobmeter):
    return Tree(jobmeter)


def hwmon(number, watts, oem_info="", level=""):
    files = {"name": "power_meter", "power1_average": round(watts * 1e6), "power1_oem_info": oem_info}
    return {f"sys/class/hwmon/hwmon{number}/{level}{name}": text for name, text in files.items()}


def cray(**counters):
    return {f"sys/cray/pm_counters/{name}": f"{value} J 1700000000000000 us" for name, value in counters.items()}


def sensors(jobmeter, *flags, **options):
    return {entry["name"]: entry for entry in json.loads(jobmeter("sensors", "-f", "json", *flags, **options).stdout)}


def test_perf_stands_in_where_powercap_is_closed(jobmeter, tree):
    # The software PMU's event 0 counts a CPU's nanoseconds, so a scale of 1e-7 J makes it 100 W.
    tree.write({f"{PMU}/type": 1, f"{PMU}/cpumask": min(os.sched_getaffinity(0))})
    for event, scale in ("pkg", 1e-7), ("ram", 1e-8), ("cores", 5e-8), ("psys", 3e-7):
        tree.write({f"{PMU}/events/energy-{event}": "event=0x00", f"{PMU}/events/energy-{event}.scale": scale})
    entry = sensors(jobmeter)["rapl_perf"]
    if entry["state"] != "readable":
        assert "perf event" in entry["reason"]
        pytest.skip("perf events cannot be opened here")
    summary = jobmeter.record("sleep", "0.3").summary
    metered, node = summary["energy"]["metered"], summary["nodes"][0]
    times = [float(row["seconds"]) for row in jobmeter.samples() if row["metric"] == "cpu_energy_joules"]
    assert metered["cpu_joules"] == pytest.approx(100 * (times[-1] - times[0]), rel=0.1)
    assert metered["joules"] == pytest.approx(1.1 * metered["cpu_joules"], rel=0.02)
    assert node["machine"]["platform_joules"] > 2 * metered["joules"] and node["meters"] == ["rapl_perf"]

    tree.zones({"intel-rapl:0": "package-0"})
    assert jobmeter.record(*tree.job(joules({"intel-rapl:0": 7}))).summary["energy"]["metered"]["joules"] == 7


def test_cray_node_replaces_its_parts_and_other_meters(jobmeter, tree):
    tree.zones({"intel-rapl:0": "package-0"})
    tree.write(cray(energy=5000, cpu_energy=10, memory_energy=10, accel0_energy=10, accel1_energy=10) | hwmon(0, 9000))
    after = cray(energy=6000, cpu_energy=215, memory_energy=110, accel0_energy=310, accel1_energy=310)
    summary = jobmeter.record(*tree.job(after | joules({"intel-rapl:0": 200}))).summary
    metered = summary["energy"]["metered"]
    assert (metered["joules"], metered["cpu_joules"], metered["dram_joules"]) == (1000, 200, 100)
    assert summary["nodes"][0]["meters"] == ["cray", "rapl"] and summary["energy"]["job"]["joules"] <= 400
    assert set(sensors(jobmeter)["cray"]["devices"]) == {"node", "cpu", "memory", "accel0", "accel1"}


@pytest.mark.parametrize(("level", "interval"), [("", "0.05"), ("device/", "3600")])
def test_acpi_power_is_summed_at_any_interval(jobmeter, tree, level, interval):
    battery = hwmon(0, 7, level=level) | {f"sys/class/hwmon/hwmon0/{level}power1_is_battery": 1}
    tree.write(battery | hwmon(1, 100, level=level) | hwmon(2, 100, level=level))
    summary = jobmeter.record("--interval", interval, "sleep", "0.6").summary
    assert summary["energy"]["metered"]["mean_watts"] == pytest.approx(100, rel=0.1)
    assert "power meter" in reason(summary, "/energy/metered/joules") and summary["warnings"] == []


@pytest.mark.plain_only
def test_acpi_is_read_between_distant_samples(jobmeter, tree):
    tree.write(hwmon(0, 1000))
    summary = jobmeter.record("--interval", "3600", *tree.job(1.4, hwmon(0, 0), 1.2)).summary
    assert 900 < summary["energy"]["metered"]["joules"] < 1500


def test_meter_that_averages_for_longer_than_the_run_is_not_used(jobmeter, tree):
    tree.write(hwmon(0, 100) | {"sys/class/hwmon/hwmon0/power1_average_interval": 300000})
    summary = jobmeter.record("sleep", "0.3").summary
    assert summary["energy"]["metered"]["joules"] is None
    assert "averages over 5m" in reason(summary, "/nodes/0/machine/node_joules")


def test_grace_module_holds_its_socket_and_gpu(jobmeter, tree, gpus):
    for socket in 0, 1:
        for number, (part, watts) in enumerate({"Module": 2000, "Grace": 100, "CPU": 80, "SysIO": 5}.items()):
            tree.write(hwmon(4 * socket + number, watts, f"{part} Power Socket {socket}", "device/"))
    summary = jobmeter.record("sleep", "0.6").summary
    metered = summary["energy"]["metered"]
    assert metered["mean_watts"] == pytest.approx(4000, rel=0.1) and metered["gpu_joules"] > 0
    assert metered["joules"] == summary["nodes"][0]["machine"]["module_joules"]
    assert metered["cpu_joules"] == pytest.approx(metered["joules"] / 20, rel=0.01)
    assert [line["label"] for line in html_report(jobmeter).panel("Machine power")["lines"]] == [
        "Processors",
        "Modules",
    ]


@pytest.mark.plain_only
def test_meter_that_hangs_delays_neither_the_job_nor_the_samples(jobmeter, tree):
    tree.write(hwmon(0, 100))
    power = tree.root / "sys/class/hwmon/hwmon0/power1_average"
    power.unlink()
    os.mkfifo(power)
    results = []

    def is_prompt():
        before = time.time()
        results.append(result := jobmeter.record("sh", "-c", "date +%s.%N; sleep 0.7"))
        return float(result.stdout) - before < 1 and result.summary["run"]["samples"] >= 6

    assert on_some_try(is_prompt)
    result = results[-1]
    assert "acpi" in reason(result.summary, "/nodes/0/machine/node_joules")
    assert result.summary["energy"]["metered"]["joules"] is None


@pytest.mark.plain_only
def test_two_jobs_add_up_to_no_more_than_the_meter(jobmeter):
    counter = jobmeter.folder / "sys/cray/pm_counters/energy"
    counter.parent.mkdir(parents=True)
    start = time.monotonic()
    counter.write_text(f"{rising(1000)} J\n")
    let_counters_rise(jobmeter)
    # Each job waits for the other, so that they overlap.
    script = 'touch $1; until [ -e $2 ]; do sleep 0.01; done; "$0" burn $1'
    flags = ["--summary", "json", "sh", "-c", script, KNOWN_USE]
    jobmeter.env["JOBMETER_SYSFS"] = str(jobmeter.folder / "sys")
    jobs = [jobmeter.start("run", *flags, *seconds) for seconds in ((0.8, 0.5), (0.5, 0.8))]
    energies = [json.loads(job.communicate(timeout=60)[1].splitlines()[-1])["energy"] for job in jobs]
    shown = 1000 * (time.monotonic() - start)
    assert sum(energy["metered"]["joules"] for energy in energies) > shown
    assert sum(energy["job"]["joules"] for energy in energies) <= shown
    assert all(energy["job"]["joules"] > 20 for energy in energies)


def described(jobmeter, cores, meters, gpu_watts=None, node_gpus=0):
    """A job of 100 s on a node with 8 busy CPUs."""
    signals = {"job_cpu_seconds": cores, "cpu_busy_seconds": 8, "job_memory_bytes": GIB} | meters
    if gpu_watts:
        signals |= {"gpu_energy_joules": gpu_watts, "gpu_job_processes": 1}
        signals |= {"gpu_other_processes": 0, "gpu_unknown_processes": 0}
    records = [{"record": "meter", "id": "acpi", "gpus": node_gpus}]
    return jobmeter.report(synthetic.write(jobmeter.folder / "node.jmr", signals, records=records))


NODE, PACKAGE = {"node_energy_joules:acpi/node": 1000}, {"cpu_energy_joules:package-0": 200}


@pytest.mark.parametrize(
    ("meters", "watts_without_gpu"),
    [
        (NODE, 6 * 3.5 + 0.42),
        (NODE | PACKAGE, 150),
        (NODE | PACKAGE | {"accelerator_energy_joules:cray/accel0": 600}, 300),
    ],
)
def test_gpu_that_a_job_cannot_see_is_not_shared_out_to_it(jobmeter, meters, watts_without_gpu):
    with_gpu = described(jobmeter, 2, meters, gpu_watts=600, node_gpus=1)["energy"]
    without = described(jobmeter, 6, meters, node_gpus=1)["energy"]
    assert with_gpu["metered"]["mean_watts"] == without["metered"]["mean_watts"] == 1000
    assert with_gpu["job"]["mean_watts"] == pytest.approx(600 + 400 / 4, rel=1e-3)
    assert without["job"]["mean_watts"] == pytest.approx(watts_without_gpu, rel=1e-3)


def test_rest_of_the_node_is_shared_when_it_is_drawn(jobmeter):
    meters = {"node_energy_joules:acpi/node": [(50, 1000), (100, 200)]} | PACKAGE
    energy = described(jobmeter, [(50, 0), (100, 8)], meters)["energy"]
    assert (energy["job"]["joules"], energy["model"]) == (pytest.approx(50 * 200, rel=1e-3), None)


@pytest.mark.parametrize("watts", [0, 300])
def test_node_meter_below_its_parts_is_not_believed(jobmeter, watts):
    summary = described(jobmeter, 8, {"node_energy_joules:acpi/node": watts} | PACKAGE, gpu_watts=600)
    assert summary["energy"]["metered"]["mean_watts"] == 800
    assert label(summary, "/nodes/0/machine/node_joules") == "suspect"


def test_reports_show_the_factors_their_defaults_and_the_model(jobmeter, tree):
    text = jobmeter("run", "--pue", "1.125", "true").stderr
    assert "PUE 1.125, 475 g CO2/kWh*, no price, linear model* (* default)" in " ".join(text.split())
    flags = ["--emissions-factor", "56", "--core-watts", "9", "--price-factor", "0.25", "--price-unit", "EUR"]
    assert "| Factors | PUE 1.125, 56 g CO2/kWh, 0.25 EUR/kWh, linear model |" in (
        jobmeter("report", "-f", "markdown", *flags).stdout
    )
    page = html_report(jobmeter, "--core-watts", "9").text
    assert "a PUE of 1.125, 0 W of overhead per node (the default), 475 g of CO2 per kWh (the default" in page
    assert "linear model of 9 W per busy CPU and 0.392 W per GB of memory (the default" in page
    assert "Cray" not in page


def test_choosing_sensors(jobmeter, tree, gpus):
    tree.zones({"intel-rapl:0": "package-0"})
    job = tree.job(joules({"intel-rapl:0": 5}))
    summary = jobmeter.record("--exclude-sensors", "rapl*, nvidia,allocation,job", *job).summary
    assert (summary["energy"]["metered"]["joules"], summary["gpus"], summary["warnings"]) == (None, [], [])
    for pointer in (
        "/energy/metered/cpu_joules",
        "/energy/metered/gpu_joules",
        "/gpus",
        "/job/cpu_cores_allowed",
        "/job/cpu_seconds",
    ):
        assert "is excluded by --exclude-sensors" in reason(summary, pointer)
    states = sensors(jobmeter, "--exclude-sensors", "rapl_perf", env={"JOBMETER_INCLUDE_SENSORS": "job,r?pl*"})
    read = {name for name, entry in states.items() if entry["state"] != "excluded"}
    assert read - {"waits", "python", "native"} == {"job", "rapl"}
    assert "JOBMETER_INCLUDE_SENSORS" in states["cpu"]["reason"]


def test_pattern_that_matches_nothing_is_refused(jobmeter):
    (jobmeter.folder / ".jobmeter.ini").write_text("\nexclude_sensors = rapl,gpu*x")
    assert ".jobmeter.ini, line 2: 'gpu*x' matches no sensor" in jobmeter("run", "touch", "started", status=125).stderr
    assert "--include-sensors: ','" in jobmeter("run", "--include-sensors", ",", "true", status=125).stderr
    assert [path.name for path in jobmeter.folder.iterdir()] == [".jobmeter.ini"]


@pytest.mark.plain_only
def test_region_under_a_node_meter(jobmeter, tree):
    tree.write(hwmon(0, 100))
    script = f"sleep 0.3; {jobmeter.program} mark begin a; sleep 0.5; {jobmeter.program} mark end a; sleep 0.2"
    (region,) = jobmeter.record("sh", "-c", script).summary["regions"]
    assert region["joules"] == pytest.approx(100 * region["seconds"], rel=0.05)


def test_a_short_job_below_the_meters_resolution_has_no_energy(jobmeter):
    signals = {"job_cpu_seconds": 1, "cpu_energy_joules:package-0": 0}
    summary = jobmeter.report(synthetic.write(jobmeter.folder / "node.jmr", signals, 0.25, 0.125))
    assert summary["energy"]["metered"]["joules"] is None
    assert "below the meter's resolution" in reason(summary, "/nodes/0/energy/metered/cpu_joules")
