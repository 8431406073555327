"""jobmeter report on the logs of tegrastats."""

import json
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import MIB, label, reason
from helpers.meter_logs import figures, read, refusal, save, trapezoid, write_every_format

START = datetime(2026, 3, 4, 23, 59, 55)
NANO = "POM_5V_IN 5000/4000 POM_5V_GPU 2000/900 POM_5V_CPU 1000/800"
ORIN = "VDD_GPU_SOC 20000mW/9mW VDD_CPU_CV 4000mW/9mW VIN_SYS_5V0 5000mW/9mW"
THOR = "VDD_GPU 30000mW/9mW/9mW VDD_CPU_SOC_MSS 9000mW/9mW/9mW VIN_SYS_5V0 5000mW/9mW/9mW"


def line(rails=NANO, gpu="GR3D_FREQ 80%@921", cpu="CPU [10%@1000,off,30%@2000]", heat="GPU@41.5C"):
    return (
        f"RAM 2000/3964MB (lfb 4x4MB) SWAP 5/1982MB (cached 1MB) IRAM 0/252kB(lfb 252kB) {cpu} EMC_FREQ 3%@1600 "
        f"{gpu} NVENC off APE 25 MTS fg 0% bg 0% CPU@50C PMIC@100C {heat} {rails}\n"
    )


def stamped(seconds, form="%m-%d-%Y %H:%M:%S ", text=None):
    return "".join((START + timedelta(seconds=second)).strftime(form) + (text or line()) for second in seconds)


@pytest.mark.parametrize(
    ("rails", "total", "gpu", "cpu", "dram"),
    [
        (NANO, 5, 2, 1, None),
        ("VDD_IN 6000/9 VDD_CPU 700/9 VDD_GPU 300/9 VDD_SOC 600/9 VDD_WIFI 0/0 VDD_DDR 800/9", 6, 0.3, 0.7, 0.8),
        ("VDD_SYS_GPU 100/9 VDD_SYS_SOC 300/9 VDD_IN 2000/9 VDD_SYS_CPU 200/9 VDD_SYS_DDR 400/9", 2, 0.1, 0.2, 0.4),
        ("GPU 9000/9 CPU 3000/9 SOC 2000/9 CV 100/9 VDDRQ 600/9 SYS5V 1500/9", 16.2, 9, 3, 0.6),
        ("VDD_IN 7000mW/9mW VDD_CPU_GPU_CV 3000mW/9mW VDD_SOC 1000mW/9mW", 7, None, None, None),
        (ORIN + " NC 0mW/0mW VDDQ_VDD2_1V8AO 800mW/9mW NC 0mW/0mW", 29, None, None, None),
        (THOR, 44, 30, None, None),
        (THOR + " VIN 52000mW/9mW/9mW", 52, 30, None, None),
        ("VDD_GPU_SOC 20000mW/9mW VDD_CPU_CV 4000mW/9mW", None, None, None, None),
        ("", None, None, None, None),
    ],
)
def test_each_rail_counts_for_what_it_feeds(jobmeter, rails, total, gpu, cpu, dram):
    summary = read(jobmeter, line(rails) * 11)
    energy = summary["energy"]["metered"]
    found = [energy[key] for key in ("joules", "gpu_joules", "cpu_joules", "dram_joules")]
    assert found == pytest.approx([watts and 10 * watts for watts in (total, gpu, cpu, dram)])
    assert (energy["mean_watts"], summary["gpus"][0]["mean_watts"]) == (total, gpu)
    assert summary["energy"]["job"]["joules"] == energy["joules"]
    assert label(summary, "/energy/metered/joules") == ("estimated" if total else "unavailable")


def test_the_total_says_what_it_covers(jobmeter):
    assert reason(read(jobmeter, line(ORIN) * 3), "/energy/metered/joules").endswith(
        "readings of VDD_GPU_SOC+VDD_CPU_CV+VIN_SYS_5V0"
    )
    assert "(29 W) for the whole module" in jobmeter("report", "run.log").stdout
    machine = read(jobmeter, line(THOR + " VIN 52000mW/9mW") * 3)["nodes"][0]["machine"]
    assert (machine["module_joules"], machine["node_joules"]) == (88, 104)
    assert "(52 W) for the module and its carrier board" in jobmeter("report", "run.log").stdout


def test_the_memory_is_the_machines(jobmeter):
    summary = read(jobmeter, line() * 3)
    (gpu,), (node,) = summary["gpus"], summary["nodes"]
    assert (gpu["peak_memory_bytes"], gpu["memory_total_bytes"], gpu["shares_system_memory"]) == (None, None, True)
    assert gpu["mean_memory_activity_percent"] is None
    assert (node["machine"]["peak_memory_bytes"], node["machine"]["peak_swap_bytes"]) == (2000 * MIB, 5 * MIB)
    assert node["system"]["memory_total_bytes"] == 3964 * MIB


@pytest.mark.parametrize(
    ("spelling", "use", "megahertz"),
    [
        ("GR3D_FREQ 45%", 45, None),
        ("GR3D_FREQ 45%@1300 GR3D2_FREQ 0%@300", 45, 1300),
        ("GR3D_FREQ 45%@[1300,1300]", 45, 1300),
        ("GR3D_FREQ 45%@[305,0]", 45, 305),
        ("GR3D_FREQ @[1574,1574,1574]", None, 1574),
        ("GR3D 45%@76 EDP limit 1912", 45, 76),
        ("", None, None),
    ],
)
def test_spellings_of_the_gpus_use(jobmeter, spelling, use, megahertz):
    (gpu,) = read(jobmeter, line(gpu=spelling) * 3)["gpus"]
    assert (gpu["mean_utilization_percent"], gpu["mean_clock_hertz"]) == (use, megahertz and megahertz * 1e6)


@pytest.mark.parametrize("spelling", ["CPU [10%@1000,off,30%@2000]", "cpu [10%,30%,off,off]@1500"])
def test_cpu_use_is_of_the_cores_that_are_on(jobmeter, spelling):
    machine = read(jobmeter, line(cpu=spelling) * 3)["nodes"][0]["machine"]
    assert (machine["cpu_percent"], machine["mean_clock_hertz"]) == (20, 1500e6)


@pytest.mark.parametrize(("spelling", "degrees"), [("gpu@47.5C/60C", 47.5), ("GPU@-3C", -3), ("GPU@-256C", None)])
def test_the_temperature_is_the_gpus(jobmeter, spelling, degrees):
    summary = read(jobmeter, stamped(range(3), text=line(heat=spelling)))
    assert (summary["gpus"][0]["peak_temperature_celsius"], summary["warnings"]) == (degrees, [])


SECONDS = range(0, 12, 2)
SPELLINGS = {
    "ISO time": stamped(SECONDS, "[%Y-%m-%dT%H:%M:%S] "),
    "two times": stamped(SECONDS, "%b %d %H:%M:%S %m-%d-%Y %H:%M:%S "),
    "date above": stamped(SECONDS, "%a %b %d %H:%M:%S UTC %Y\n"),
    "commas": stamped(SECONDS).replace(" ", ","),
    "job's output": "$ sudo tegrastats\n" + stamped(SECONDS, text=line() + "RAM 90/100MB used, GPU 9000/9000\n\n"),
    "after a progress bar": stamped(SECONDS, " 50%%|##| 1/2 [00:01<00:01]%m-%d-%Y %H:%M:%S "),
    "no last ending": stamped(SECONDS).rstrip(),
    "cut off": stamped([*SECONDS, 12]).removesuffix("00/4000 POM_5V_GPU 2000/900 POM_5V_CPU 1000/800\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_figures(jobmeter, spelling):
    summary = read(jobmeter, SPELLINGS[spelling])
    assert (summary["run"]["wall_seconds"], summary["energy"]["metered"]["joules"]) == (10, 50)
    assert figures(summary) == figures(read(jobmeter, stamped(SECONDS)))
    assert len(summary["warnings"]) == (spelling == "cut off")


def test_its_own_time_has_the_month_first(jobmeter):
    assert jobmeter.samples(save(jobmeter, stamped(range(3))))[0]["time"].startswith("2026-03-04T23:59:55")


def test_a_log_without_times_takes_the_interval(jobmeter):
    assert "taken to be 1 s, as tegrastats has it" in read(jobmeter, line() * 11)["warnings"][0]
    assert read(jobmeter, line() * 11, "--interval", 0.02)["energy"]["metered"]["joules"] == 1


def test_rows_that_share_a_second_all_count(jobmeter):
    """A load that repeats each second looks like several GPUs in turn."""
    watts = [2, 9, 4, 20] * 30
    content = "".join(stamped([i // 4], text=line(f"VDD_IN {value}000/1")) for i, value in enumerate(watts))
    assert read(jobmeter, content)["energy"]["metered"]["joules"] == pytest.approx(trapezoid(watts, 0.25))


def test_a_gap_counts_for_nothing(jobmeter):
    summary = read(jobmeter, stamped([*range(11), *range(100, 111)]))
    assert (summary["energy"]["metered"]["joules"], summary["energy"]["metered"]["mean_watts"]) == (100, 5)
    for pointer in "/energy/metered/joules", "/nodes/0/machine/cpu_percent", "/gpus/0/mean_utilization_percent":
        assert label(summary, pointer) == "partial"
    assert len(summary["warnings"]) == 1


def test_rails_that_are_missing_for_a_time_make_the_energy_partial(jobmeter):
    summary = read(jobmeter, line("") * 20 + line() * 11)
    assert (summary["energy"]["metered"]["joules"], summary["energy"]["metered"]["mean_watts"]) == (50, 5)
    assert reason(summary, "/energy/metered/joules") == "its readings cover only 10 s of the 30 s"


def test_one_row_gives_no_energy(jobmeter):
    assert read(jobmeter, line())["energy"]["metered"]["joules"] is None


def test_two_boards_are_refused(jobmeter):
    assert "line 4 has the rails of a second board" in refusal(jobmeter, line() * 3 + line(ORIN) * 3)
    assert "second host" in refusal(
        jobmeter, stamped(range(3), "a: %m-%d-%Y %H:%M:%S ") + stamped([3], "b: %m-%d-%Y %H:%M:%S ")
    )


def test_every_format_takes_it(jobmeter):
    texts = write_every_format(jobmeter, stamped(range(11)))
    for kind in "text", "markdown":
        assert "CPUs 20% busy, 1.95 GiB of memory at peak" in texts[kind]
        assert "50 J (5 W) for the whole module" in texts[kind]
    assert "Peak shared memory" in texts["html"]
    assert "Peak GPU memory" not in texts["html"]
    assert "module_energy_joules,tegrastats/POM_5V_IN,50,J" in texts["csv"]
    assert "cpu_use_percent,,20,%" in texts["csv"]
    assert "The energy is unknown" not in texts["latex"]
    assert json.loads(texts["json"])["run"]["source"] == "tegrastats log"
    assert "290 J" in jobmeter("compare", "run.log", save(jobmeter, line(ORIN) * 11, "orin.log")).stdout


@given(st.lists(st.tuples(st.integers(0, 99), *[st.integers(1, 40_000)] * 3), min_size=2, max_size=40), st.booleans())
def test_any_log_gives_its_means(jobmeter, samples, has_units):
    unit = "mW" if has_units else ""
    content = ""
    for second, (use, *milliwatts) in enumerate(samples):
        names = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0", "VDDQ_VDD2_1V8AO")
        rails = " ".join(f"{name} {value}{unit}/7{unit}" for name, value in zip(names, [*milliwatts, 1], strict=True))
        content += stamped([second], text=line(rails, f"GR3D_FREQ {use}%"))
    summary = read(jobmeter, content)
    assert summary["energy"]["metered"]["joules"] == pytest.approx(trapezoid([sum(row[1:]) for row in samples], 1e-3))
    use = trapezoid([row[0] for row in samples]) / (len(samples) - 1)
    assert summary["gpus"][0]["mean_utilization_percent"] == pytest.approx(use, abs=1e-5)


def test_a_row_that_lost_its_time_is_named(jobmeter):
    summary = read(jobmeter, stamped(range(30)) + line() + stamped(range(31, 60)))
    assert summary["energy"]["metered"]["joules"] == 295
    assert "on line 31: it has no time" in summary["warnings"][0]


@pytest.mark.parametrize("text", ["\r 9%|#  | 9/100 [00:12<00:40, 9.5it/s]", "[3/100] ", "Epoch 1: "])
def test_a_jobs_unended_line_loses_no_row(jobmeter, text):
    assert figures(read(jobmeter, (text + line()) * 11)) == figures(read(jobmeter, line() * 11))


def test_rows_without_their_start_are_not_lost_in_silence(jobmeter):
    assert "18 of 20 rows cannot be used" in refusal(jobmeter, line() * 2 + line()[8:] * 18)
