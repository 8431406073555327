"""Regions and counts, from the shell and through libjobmeter."""

import json
import os
import subprocess
import sys

import pytest

from helpers import synthetic
from helpers.counters import let_counters_rise, rising
from helpers.harness import BUILD, MB, ROOT, label, wait_until
from helpers.marked_jobs import MARKED, by_name, record
from helpers.signals import cpu, diagnose, gpu

EXAMPLES = ROOT / "examples" / "regions"


@pytest.mark.parametrize(
    ("job", "calls"),
    [
        ("nested", {"outer": 1, "inner": 1}),
        ("recursive", {"work": 5}),
        ("threaded", {"work": 4}),
        ("forked", {"work": 1, "child": 1}),
    ],
)
def test_calls_and_time(jobmeter, job, calls):
    regions, truth, summary = record(jobmeter, job)
    assert {name: region["calls"] for name, region in regions.items()} == calls
    for name, region in regions.items():
        assert truth[name] - 0.08 < region["seconds"] <= truth[name] + 1e-4
        assert region["never_closed_calls"] == 0
    assert label(summary, "/regions/0/seconds") == "measured"


def test_region_that_is_never_closed_ends_with_its_process(jobmeter):
    regions, truth, summary = record(jobmeter, "left-open")
    assert regions["exited"]["seconds"] == pytest.approx(truth["exited"], abs=0.08)
    assert regions["killed"]["seconds"] == pytest.approx(truth["killed"], abs=0.2)
    assert [region["never_closed_calls"] for region in regions.values()] == [1, 1]
    assert label(summary, "/regions/0/seconds") == "estimated"


@pytest.mark.plain_only
def test_ten_million_calls_lose_no_count_and_take_no_memory(jobmeter):
    regions, _, summary = record(jobmeter, "many-calls")
    assert regions["work"]["calls"] == summary["counts"][0]["total"] == 10_000_000
    assert summary["counts"][0]["region"] == "work"
    assert regions["work"]["seconds"] <= summary["run"]["wall_seconds"]
    assert summary["job"]["peak_memory_bytes"] < 5 * MB
    assert jobmeter.recording().stat().st_size < 30_000
    assert "shorter than the sampling interval" in summary["quality"]["/regions/0/cpu_seconds"]["reason"]


def test_odd_names_and_too_many(jobmeter):
    regions, _, summary = record(jobmeter, "many-names")
    assert len(regions) >= 256 and summary["counts"] == []
    assert len(regions) == 300 or "more than 256 names" in summary["warnings"][0]
    assert "<b>0" not in jobmeter("report", "--format", "html").stdout


def test_job_that_overwrites_the_table_keeps_its_other_figures(jobmeter):
    summary = jobmeter.record(MARKED, "scribble").summary
    assert label(summary, "/job/cpu_seconds") == label(summary, "/run/samples") == "measured"


def test_cpu_and_memory_go_to_the_right_region(jobmeter):
    regions, _, _ = record(jobmeter, "contrast", "--interval", "0.02")
    assert regions["compute"]["cpu_seconds"] == pytest.approx(0.5, abs=0.05)
    assert regions["compute"]["peak_memory_bytes"] < 5 * MB
    assert regions["hold"]["peak_memory_bytes"] == pytest.approx(200 * MB, rel=0.05)
    assert regions["hold"]["joules"] is None and regions["hold"]["job_joules"] > 0


@pytest.mark.costly
@pytest.mark.plain_only
def test_a_peak_between_samples_makes_a_brief_regions_peak_partial(jobmeter):
    script = f"""import sys, time; sys.path.insert(0, {str(ROOT / "python")!r}); import jobmeter
time.sleep(0.3)
with jobmeter.region("spike"):
    len(b"x" * 100_000_000)
time.sleep(1)"""
    summary = jobmeter.record("--interval", "1", "--", sys.executable, "-c", script).summary
    # A sample seldom falls into the spike, but it can.
    is_seen = summary["regions"][0]["peak_memory_bytes"] > 0.8 * summary["job"]["peak_memory_bytes"]
    assert is_seen or label(summary, "/regions/0/peak_memory_bytes") == "partial"


@pytest.mark.plain_only
def test_two_seconds_at_100_watts_are_200_joules(jobmeter):
    zone = jobmeter.folder / "sys/class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    (zone / "name").write_text("package-0\n")
    (zone / "energy_uj").write_text(f"{rising(100e6)}\n")
    jobmeter.env["JOBMETER_SYSFS"] = str(jobmeter.folder / "sys")
    let_counters_rise(jobmeter)
    regions, truth, summary = record(jobmeter, "long")
    assert truth["work"] >= 2
    assert regions["work"]["joules"] == pytest.approx(100 * truth["work"], rel=0.03)
    assert regions["work"]["mean_watts"] == pytest.approx(100, rel=0.03)
    assert label(summary, "/regions/0/joules") == "measured"
    assert summary["counts"][0]["joules_per_unit"] == pytest.approx(summary["energy"]["metered"]["joules"] / 50)
    assert summary["counts"][0]["per_second"] == pytest.approx(50 / summary["run"]["wall_seconds"], rel=1e-4)


def alternating(on, off):
    return lambda time: on if time % 20 in range(1, 11) else off


def test_regions_that_take_turns_keep_their_own_power_in_a_long_run(jobmeter):
    signals = cpu(1) | gpu(use=alternating(100, 20), watts=alternating(600, 100))
    for name, share in ("train", alternating(1, 0)), ("evaluate", alternating(0, 1)):
        signals |= {f"region_seconds:0/{name}": share, f"region_calls:0/{name}": 0.05}
    regions = by_name(diagnose(jobmeter, signals, seconds=30_000)["regions"])
    assert (regions["train"]["mean_watts"], regions["train"]["mean_gpu_percent"]) == pytest.approx((600, 100))
    assert (regions["evaluate"]["mean_watts"], regions["evaluate"]["mean_gpu_percent"]) == pytest.approx((100, 20))


def with_region(seconds):
    span = [(50, 0), (50 + seconds, 1), (100, 0)]
    marks = {"region_seconds:0/eval <i>": span, "region_calls:0/eval <i>": 0.01, "work_count:0/tokens": 7}
    return cpu(1) | gpu(use=[(until, 98 - 98 * on) for until, on in span]) | marks


def test_findings_reports_and_comparisons_show_regions(jobmeter):
    (finding,) = diagnose(jobmeter, with_region(30))["findings"]
    assert finding["evidence"]["region"] == "eval <i>" and '"eval <i>"' in finding["summary"]
    assert "eval <i>: 30 s in 1 call" in jobmeter("report", "node.jmr").stdout
    page = jobmeter("report", "node.jmr", "--format", "html").stdout
    assert '<section id="regions">' in page and '"start":50.000,"end":80.000' in page.partition("Region eval")[2]
    assert "eval <i>" not in page
    synthetic.write(jobmeter.folder / "shorter.jmr", with_region(15))
    comparison = json.loads(jobmeter("compare", "node.jmr", "shorter.jmr", "--format", "json").stdout)
    assert comparison["regions"][0]["seconds"]["change_percent"] == -50
    assert comparison["counts"][0]["per_second"]["change"] == 0
    assert "eval <i>, time" in jobmeter("compare", "node.jmr", "shorter.jmr").stdout


def test_outside_a_run_the_calls_do_nothing(jobmeter):
    assert subprocess.run([MARKED, "many-names"], cwd=jobmeter.folder, capture_output=True, check=True).stderr == b""
    (jobmeter.folder / ".jobmeter.ini").write_text("broken")
    for words in ["begin", "a"], ["end", "b"], ["count", "c", "2.5"]:
        result = jobmeter("mark", *words)
        assert result.stdout + result.stderr == ""
    assert "begin NAME" in jobmeter("mark", "start", "a", status=2).stderr
    assert "'-3'" in jobmeter("mark", "--", "count", "a", "-3", status=2).stderr


def test_shell_marks(jobmeter):
    script = '"$0" mark begin a; "$0" mark begin open; sleep 0.3; ("$0" mark end a); "$0" mark end typo; sleep 0.3'
    result = jobmeter.record("sh", "-ec", script, jobmeter.program)
    regions = by_name(result.summary["regions"])
    assert 0.3 < regions["a"]["seconds"] < result.summary["run"]["wall_seconds"] - 0.3
    assert regions["open"]["seconds"] > 0.6 and regions["open"]["never_closed_calls"] == 1
    assert "no region 'typo' is open" in result.stderr


def test_two_runs_side_by_side_do_not_mix_and_a_run_inside_another_feeds_both(jobmeter):
    other = jobmeter.start("run", "--name", "other", MARKED, "forever")
    outer = jobmeter.record("--name", "outer", jobmeter.program, "run", "--name", "inner", MARKED, "nested").summary
    assert set(by_name(outer["regions"])) == set(by_name(jobmeter.report("inner")["regions"])) == {"outer", "inner"}
    wait_until(lambda: jobmeter.report("other")["regions"])
    other.terminate()
    other.wait()
    assert set(by_name(jobmeter.report("other")["regions"])) == {"work"}


@pytest.mark.plain_only
def test_library_needs_only_libc_and_exports_only_its_api(jobmeter):
    def tool(*words):
        return subprocess.check_output([*words, BUILD / "libjobmeter.so"], text=True).splitlines()

    assert [line.split("[")[1] for line in tool("readelf", "-d") if "NEEDED" in line] == ["libc.so.6]"]
    exported = {line.split()[-1] for line in tool("nm", "-D", "--defined-only") if "jobmeter_private_" not in line}
    assert exported == {"jobmeter_begin", "jobmeter_end", "jobmeter_count", "jobmeter_result", "jobmeter_refresh"}


BUILDS = {
    # pkg-config escapes its paths for a second reading by the shell, as in a Makefile.
    "c": """eval cc '"$0/regions.c"' "$(pkg-config --cflags --libs jobmeter)" -o regions""",
    "c++": 'cmake -S "$0" -B . && cmake --build .',
    "fortran": """eval gfortran "$(pkg-config --variable=fortran_module jobmeter)" '"$0/regions.f90"' """
    '"$(pkg-config --libs jobmeter)" -o regions',
    "shell": 'cp "$0/regions.sh" regions',
}


@pytest.mark.plain_only
@pytest.mark.parametrize("language", BUILDS)
@pytest.mark.costly
def test_example_against_the_installed_library(jobmeter, language):
    prefix = jobmeter.home / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)
    (libraries,) = {path.parent for path in prefix.rglob("libjobmeter.so")}
    jobmeter.env |= {
        "PATH": f"{prefix}/bin{os.pathsep}{jobmeter.env['PATH']}",
        "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
        "LD_LIBRARY_PATH": str(libraries),
        "CMAKE_PREFIX_PATH": str(prefix),
    }
    subprocess.run(["sh", "-c", BUILDS[language], EXAMPLES], env=jobmeter.env, cwd=jobmeter.folder, check=True)
    summary = jobmeter.record("./regions").summary
    assert [(region["name"], region["calls"]) for region in summary["regions"]] == [("solve", 10)]
    assert summary["counts"][0]["name"] == "terms" and summary["counts"][0]["total"] >= 1e6
    assert summary["counts"][0]["region"] == "solve"
    assert [(result["name"], result["value"] > 100) for result in summary["results"]] == [("answer", True)]


def test_jobs_share_of_a_region_follows_the_power_and_whose_it_was(jobmeter):
    halves = {"first": [(50, 1), (100, 0)], "second": [(50, 0), (100, 1)]}
    marks = {f"region_{kind}:0/{name}": share for name, share in halves.items() for kind in ("seconds", "calls")}
    meter = cpu(1) | {"cpu_energy_joules:package-0": [(50, 20), (100, 200)]}
    regions = by_name(diagnose(jobmeter, meter | marks)["regions"])
    assert [regions[name]["job_joules"] for name in halves] == pytest.approx([1000, 10000], rel=0.01)
    shared = cpu(0) | gpu(watts=300, processes=halves["second"], other_processes=halves["first"])
    regions = by_name(diagnose(jobmeter, shared | marks, "--memory-watts", "0")["regions"])
    assert [regions[name]["job_joules"] for name in halves] == pytest.approx([0, 15000], abs=200)


def test_process_killed_late_in_an_interval_takes_no_time_from_others(jobmeter):
    regions, _, _ = record(jobmeter, "left-open", "--interval", "1")
    assert 0 <= regions["killed"]["seconds"] < 1.1 and regions["exited"]["seconds"] > 0.29


def test_region_that_only_some_ranks_enter(jobmeter):
    everywhere = cpu(1) | gpu(watts=100) | {"region_seconds:0/step": 0.5, "region_calls:0/step": 1}
    only_here = {"region_seconds:0/save": [(10, 1), (100, 0)], "region_calls:0/save": 0.01}
    for host, signals in ("a", everywhere), ("b", everywhere | only_here):
        about = {"record": "run", "name": "job", "run_id": "1", "host": host, "interval_seconds": 1}
        synthetic.write(jobmeter.folder / f"{host}.jmr", signals, records=[about])
    regions = by_name(jobmeter.report("a.jmr", "b.jmr")["regions"])
    assert [regions["step"][key] for key in ("calls", "seconds", "joules")] == pytest.approx([200, 50, 10000])
    assert [regions["save"][key] for key in ("calls", "seconds", "joules")] == pytest.approx([1, 10, 1000])


def test_first_call_of_a_region_is_marked_from_its_start(jobmeter):
    unseen = {"region_seconds:0/eval <i>": [(50, None), (80, 1), (100, 0)]}
    page = jobmeter("report", synthetic.write(jobmeter.folder / "node.jmr", with_region(30) | unseen), "-f", "html")
    assert '"start":50.000,"end":80.000' in page.stdout.partition("Region eval")[2]


@pytest.mark.parametrize("neighbours", ["gpu_other_processes", "gpu_unknown_processes"])
def test_region_shares_a_gpu_as_the_whole_run_does(jobmeter, neighbours):
    signals = cpu(1) | gpu(use=90, watts=100) | {f"{neighbours}:0": [(50, 0), (100, 3)]}
    for name, first in ("alone", 1), ("shared", 0):
        signals |= {f"region_seconds:0/{name}": [(50, first), (100, 1 - first)], f"region_calls:0/{name}": 0.01}
    regions = by_name(diagnose(jobmeter, signals)["regions"])
    assert regions["alone"]["mean_job_watts"] - regions["shared"]["mean_job_watts"] == pytest.approx(75, abs=2)


def test_regions_under_a_limit_on_file_size(jobmeter):
    limited = ["prlimit", f"--fsize={2 * MB}"]
    marks = 'for name in short "$1"; do "$0" mark begin "$name"; "$0" mark end "$name"; done'
    summary = jobmeter.record("sh", "-c", marks, jobmeter.program, "n" * 200, prefix=limited).summary
    assert {region["name"]: region["calls"] for region in summary["regions"]} == {"short": 1, "n" * 79: 1}
    summary = jobmeter.record(MARKED, "many-names", prefix=limited).summary
    assert len(summary["regions"]) == 256 and "more than 256 names" in summary["warnings"][0]
