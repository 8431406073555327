"""Healthy GPUs get no warning, and readings that cannot be right are not believed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.harness import label, reason
from helpers.nvml import NOT_SUPPORTED, job
from helpers.signals import card, cpu, diagnose, gpu
from helpers.synthetic import GIB

UUID = "GPU-005ca1ab-0000-4000-8000-000000000000"


def warnings(summary):
    return [finding["id"] for finding in summary["findings"] if finding["severity"] != "info"]


def finding_of(summary, name):
    (found,) = (finding for finding in summary["findings"] if finding["id"] == name)
    return found


def bottleneck(summary):
    return summary["resource_utilization"]["primary_bottleneck"]


@pytest.mark.parametrize("limit", [72, 45])
def test_small_card_is_throttled_only_below_its_factory_limit(jobmeter, gpus, limit):
    gpus.set(name="NVIDIA L4", default_power_limit=72, power_limit=limit, total_mib=23034)
    work = {
        "utilization": 99,
        "power": limit,
        "slowdowns": 4,
        "clock": 1050,
        "used_mib": 15000,
        "processes": "$$:15000",
    }
    summary = jobmeter.record(*job(gpus.shell(work), "sleep 5.3")).summary
    assert summary["gpus"][0]["default_power_limit_watts"] == 72
    assert [finding["id"] for finding in summary["findings"]] == ([] if limit == 72 else ["gpu_throttled"])
    if limit < 72:
        assert warnings(summary) == ["gpu_throttled"]
        assert f"from 72 to 45 W. An administrator can raise it with nvidia-smi -i {UUID} -pl" in str(
            summary["findings"]
        )


@pytest.mark.parametrize(("limit", "expected"), [(72, []), ([(10, 72), (100, 40)], ["gpu_throttled"])])
def test_without_the_factory_limit_only_a_limit_that_fell_is_a_warning(jobmeter, limit, expected):
    signals = cpu(1) | gpu(watts=limit, power_limit_watts=limit, throttled_by_power=1, clock_hertz=1e9)
    assert warnings(diagnose(jobmeter, signals)) == expected


@pytest.mark.parametrize(("default", "expected"), [(72, []), (150, ["gpu_throttled"])])
def test_log_gives_the_factory_limit(jobmeter, default, expected):
    header = "timestamp, utilization.gpu [%], power.draw [W], power.limit [W], power.default_limit [W], clocks.sm [MHz]"
    rows = [f"2025/01/01 00:00:{at:02}.000, 99, {70 + at % 3}, 72, {default}, 1000, 2040, 0x4" for at in range(60)]
    text = "\n".join([f"{header}, clocks.max.sm [MHz], clocks_event_reasons.active", *rows, ""])
    (jobmeter.folder / "log.csv").write_text(text)
    assert [finding["id"] for finding in jobmeter.report("log.csv")["findings"]] == expected


def test_log_of_a_transcode_shows_no_unused_gpu(jobmeter):
    rows = [f"2025/01/01 00:00:{at:02}.000, 3, 96, 30" for at in range(60)]
    header = "timestamp, utilization.gpu [%], utilization.encoder [%], utilization.decoder [%]"
    (jobmeter.folder / "log.csv").write_text("\n".join([header, *rows, ""]))
    summary = jobmeter.report("log.csv")
    assert (summary["findings"], bottleneck(summary), summary["gpus"][0]["mean_encoder_percent"]) == ([], "GPU", 96)


@pytest.mark.parametrize("sign", [{"memory_activity_percent": 92}, {"memory_bandwidth_percent": 85}])
def test_inference_server_works_as_designed(jobmeter, sign):
    summary = diagnose(jobmeter, cpu(1) | gpu(memory_bytes=78 * GIB, **sign))
    assert (warnings(summary), bottleneck(summary)) == ([], "GPU")
    assert "by design" in finding_of(summary, "gpu_bandwidth_bound")["advice"]


def test_memory_that_keeps_filling_is_no_reservation(jobmeter):
    signals = cpu(1) | gpu(memory_bytes=lambda time: (29 + time / 2) * GIB, memory_activity_percent=92)
    assert warnings(diagnose(jobmeter, signals)) == ["gpu_memory_near_limit"]


@pytest.mark.parametrize("engine", ["encoder", "decoder", "jpeg_decoder"])
def test_video_engines_are_read(jobmeter, gpus, engine):
    gpus.set({engine: 88})
    name = engine.removeprefix("jpeg_")
    assert jobmeter.record("sleep", "0.4").summary["gpus"][0][f"mean_{name}_percent"] == 88
    assert f"88% of the {name}" in " ".join(jobmeter("report").stdout.split())


@pytest.mark.parametrize("kernels", [0, 15])
@pytest.mark.parametrize(("video", "resource"), [({"encoder_percent": 98}, "GPU"), ({"decoder_percent": 14}, "None")])
def test_cpu_is_not_blamed_beside_a_busy_video_engine(jobmeter, kernels, video, resource):
    summary = diagnose(jobmeter, cpu(1) | gpu(use=kernels, **video))
    assert (warnings(summary), bottleneck(summary)) == ([], resource)
    assert "decod" in summary["verdict"]


def test_cpu_is_not_blamed_where_use_cannot_be_read(jobmeter, gpus):
    gpus.set({"fail.nvmlDeviceGetUtilizationRates": NOT_SUPPORTED})
    spin = "timeout 5.3 sh -c 'while :; do :; done' || true"
    summary = jobmeter.record(*job(gpus.shell({"processes": "$$:9000", "used_mib": 9000}), spin)).summary
    assert (summary["findings"], bottleneck(summary)) == ([], "None")
    assert "how busy the GPU was" in summary["verdict"]


@pytest.mark.parametrize("use", [None, [(20, 98), (100, None)]], ids=["under MIG", "the driver stops answering"])
def test_spinning_thread_beside_an_unread_gpu_is_not_serial_work(jobmeter, use):
    summary = diagnose(jobmeter, cpu(1) | gpu(use=use, watts=lambda time: 300 + time % 3))
    assert warnings(summary) == [] and bottleneck(summary) != "CPU"


@pytest.mark.parametrize(("seconds", "expected"), [(8, []), (40, ["gpu_idle_phase"])])
def test_loading_a_framework_is_no_warning(jobmeter, seconds, expected):
    assert warnings(diagnose(jobmeter, cpu(1) | gpu(use=[(seconds, 0), (100, 98)]), seconds=2 * seconds)) == expected


def test_impossible_temperature_is_dropped(jobmeter, gpus):
    gpus.set(temperature=60)
    steps = ["sleep 0.3", gpus.shell({"temperature": 90000}), "sleep 0.3", gpus.shell({"temperature": 60}), "sleep 0.3"]
    found = jobmeter.record(*job(*steps)).summary["gpus"][0]
    assert (found["mean_temperature_celsius"], found["peak_temperature_celsius"]) == (60, 60)


@given(
    st.sampled_from([("temperature_celsius", 60), ("power_watts", 300), ("clock_hertz", 1e9)]),
    st.sets(st.integers(1, 100), min_size=1, max_size=5),
    st.sampled_from([-100, 1e3, 4e5]),
)
def test_impossible_readings_in_a_recording_spoil_no_mean(jobmeter, reading, times, factor):
    name, value = reading
    signals = cpu(1) | gpu() | {f"gpu_{name}:0": lambda time: value * (factor if time in times else 1)}
    assert diagnose(jobmeter, signals)["gpus"][0][f"mean_{name.removeprefix('power_')}"] == pytest.approx(value)


@pytest.mark.parametrize("counted", [37, 120])
def test_counter_that_contradicts_the_power_is_suspect(jobmeter, counted):
    summary = diagnose(jobmeter, cpu(1) | gpu(watts=65, energy_joules=counted))
    assert {label(summary, at) for at in ("/gpus/0/joules", "/energy/metered/gpu_joules", "/energy/job/joules")} == {
        "suspect"
    }
    assert f"{counted * 100} J" in reason(summary, "/gpus/0/joules") and "6500 J" in reason(summary, "/gpus/0/joules")
    assert finding_of(summary, "sensor_suspect")["evidence"]["metric"] == "gpu_energy_joules"


def test_few_snapshots_of_a_bursty_job_do_not_discredit_the_counter(jobmeter):
    signals = cpu(1) | gpu(watts=lambda time: 650 if time % 5 == 0 else 100, energy_joules=330)
    assert label(diagnose(jobmeter, signals, seconds=10), "/gpus/0/joules") == "measured"


@pytest.mark.parametrize(("active", "watts", "expected"), [(0, 650, "sensor_suspect"), (0.8, 130, "gpu_underfilled")])
def test_counters_at_zero_under_full_load_are_suspect(jobmeter, active, watts, expected):
    counters = {"sm_activity_percent": active, "memory_bandwidth_percent": 0, "tensor_activity_percent": 0}
    summary = diagnose(jobmeter, cpu(1) | gpu(watts=watts, **counters))
    assert [finding["id"] for finding in summary["findings"]] == [expected]
    assert {label(summary, f"/gpus/0/mean_{name}") for name in counters} == {"measured" if active else "suspect"}


@pytest.mark.parametrize("number", [37, 38, 44, 45, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 157, 160, 161])
def test_xid_that_needs_no_action_is_a_note(jobmeter, number):
    event = {"record": "xid", "id": f"0/{number}", "gpu": "0", "xid": number, "count": 1, "monotonic": synthetic.START}
    summary = diagnose(jobmeter, cpu(1) | gpu(), records=[event])
    assert warnings(summary) == [] and "unharmed" in finding_of(summary, "gpu_errors")["advice"]


def test_text_that_is_no_uuid_stays_out_of_a_command(jobmeter):
    name = "GPU-$(reboot)".ljust(40, "0")
    signals = {key.replace(":0", f":{name}"): value for key, value in gpu(watts=65, energy_joules=20).items()}
    path = synthetic.write(jobmeter.folder / "node.jmr", cpu(1) | signals, **card(id=name))
    assert "nvidia-smi -i 0 -q" in finding_of(jobmeter.report(path), "sensor_suspect")["advice"]


@pytest.mark.parametrize(
    ("own", "others", "more", "expected"),
    [(15, 85, {}, "gpu_contended"), (30, 12, {"decoder_percent": 12}, "gpu_starved_cpu")],
    ids=["a full card", "a browser's video"],
)
def test_shared_card_is_judged_by_the_jobs_own_part(jobmeter, own, others, more, expected):
    split = {"job_utilization_percent": own, "other_utilization_percent": others, "other_processes": 1}
    assert warnings(diagnose(jobmeter, cpu(1) | gpu(use=own + others, **split, **more))) == [expected]


def test_nobody_is_told_to_find_hundreds_of_cores(jobmeter):
    advice = finding_of(diagnose(jobmeter, cpu(16) | gpu(use=7), cores=16), "gpu_starved_cpu")["advice"]
    assert "Cache the preprocessing" in advice and "num_workers" not in advice


def test_power_far_above_the_limit_is_suspect(jobmeter):
    summary = diagnose(jobmeter, cpu(1) | gpu(watts=lambda time: 1200 + time % 3))
    assert label(summary, "/gpus/0/mean_watts") == "suspect"
    assert "limited to 700 W" in summary["quality"]["/gpus/0/mean_watts"]["reason"]
