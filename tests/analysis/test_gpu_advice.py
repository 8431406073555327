"""Advice about idle GPUs can be followed, and claims no more than the readings show."""

from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.gpu_log_scenes import write_log
from helpers.harness import ROOT
from helpers.signals import cpu, diagnose, gpu
from helpers.synthetic import GIB


def of_log(jobmeter, seconds, step=1, **columns):
    return jobmeter.report(write_log(jobmeter.folder / "gpu.csv", range(0, seconds + 1, step), columns))


def idle(summary, phase):
    (finding,) = (finding for finding in summary["findings"] if finding["evidence"].get("phase") == phase)
    return finding


def beat(period, work, level=90):
    return lambda time: level if time % period < work else 0


@pytest.mark.parametrize(("seconds", "period", "work"), [(600, 20, 2), (3600, 20, 2), (3620, 120, 30), (300, 10, 4)])
def test_short_pauses_are_counted_and_not_freed(jobmeter, seconds, period, work):
    finding = idle(of_log(jobmeter, seconds, 2, use=beat(period, work, 40)), "stall")
    assert f"in {seconds // period} pauses of about {period - work} s each" in finding["summary"].replace(
        "1m 30s", "90 s"
    )
    assert finding["evidence"]["pauses"] == seconds // period
    assert "Free" not in finding["advice"] and "in the background" in finding["advice"]
    assert finding["max_gain_seconds"] is None


def test_one_long_pause_can_be_freed(jobmeter):
    finding = idle(of_log(jobmeter, 600, use=[(99, 90), (499, 0), (600, 90)]), "stall")
    assert "6m 40s in one pause" in finding["summary"]
    assert finding["advice"].startswith("Free the GPU for the 6m 40s that begin at 1m 40s. To learn")
    assert finding["max_gain_seconds"] == pytest.approx(400, abs=1)


def test_of_a_mix_only_the_long_pause_is_freed(jobmeter):
    def use(time):
        return 0 if 300 <= time < 900 else beat(30, 10)(time)

    finding = idle(of_log(jobmeter, 1205, use=use, watts=lambda time: 300 if use(time) else 50), "stall")
    assert "1 pause of 10m 20s and 19 pauses of about 20 s each" in finding["summary"]
    assert "Free the GPU for the 10m 20s" in finding["advice"] and "The others are too short" in finding["advice"]
    assert finding["max_gain_seconds"] == pytest.approx(620, abs=2)
    assert finding["max_gain_joules"] == pytest.approx(620 * 50, rel=0.05)


def test_brief_work_in_a_long_log_is_no_idle_tail(jobmeter):
    summary = of_log(jobmeter, 36000, 2, use=lambda time: 95 if time < 7200 else beat(40, 2, 60)(time))
    (finding,) = summary["findings"]
    assert finding["evidence"]["phase"] == "stall" and "Free" not in finding["advice"]
    assert "720 pauses of about 38 s each" in finding["summary"]


def test_pauses_between_programs(jobmeter):
    finding = idle(of_log(jobmeter, 605, use=beat(30, 10), mib=beat(30, 10, 5000)), "stall")
    assert "several programs in one process" in finding["advice"]


def test_recorded_job_that_sleeps_in_short_pauses(jobmeter):
    finding = idle(diagnose(jobmeter, cpu(0.1, busiest=10) | gpu(use=beat(10, 4, 98))), "stall")
    assert "10 pauses of about 6 s each" in finding["summary"]
    assert "too short" in finding["advice"] and "jobmeter stacks" in finding["advice"]


def test_gap_does_not_turn_the_tail_into_a_pause(jobmeter):
    times = [time for time in range(601) if not 300 < time < 400]
    summary = jobmeter.report(write_log(jobmeter.folder / "gpu.csv", times, {"use": [(100, 90), (600, 0)]}))
    (finding,) = summary["findings"]
    assert finding["evidence"]["phase"] == "idle_tail"
    assert finding["max_gain_seconds"] == pytest.approx(400, abs=3)


@pytest.mark.parametrize("step", [1, 5])
def test_use_left_by_an_earlier_job_is_start_up(jobmeter, step):
    summary = of_log(jobmeter, 200, step, use=[(0, 70), (59, 0), (200, 95)])
    assert [phase["kind"] for phase in summary["phases"]] == ["startup", "steady"]


def test_real_log_has_the_phases_of_its_recording(jobmeter):
    scenes = ROOT / "tests" / "hardware" / "h100"
    recorded, logged = (
        idle(jobmeter.report(scenes / name), "startup") for name in ("multiply.jmr", "multiply-dmon.log")
    )
    assert logged["end_seconds"] == pytest.approx(recorded["end_seconds"], abs=1)
    assert "Free" not in logged["advice"]


@pytest.mark.parametrize(
    ("mib", "severity", "words"), [(9000, "warning", "unless the log"), (3, "info", "had probably ended")]
)
def test_log_that_outlasts_its_job(jobmeter, mib, severity, words):
    finding = idle(of_log(jobmeter, 600, use=[(200, 95), (600, 0)], mib=[(200, 9000), (600, mib)]), "idle_tail")
    assert finding["severity"] == severity and words in finding["advice"]
    assert (finding["max_gain_seconds"] is None) == (severity == "info")


@pytest.mark.parametrize(
    ("mib", "summary", "advice"),
    [
        ([(5, 2), (60, 1500)], "Memory was taken on GPU 0 (1.46 GiB at peak), but no work was seen", "found its GPU"),
        ([(5, 900), (60, 1200)], "Memory was taken", "found its GPU"),
        (1500, "Memory was held", "If that memory is the job's"),
        (2, "GPU 0 did no work", "If a job ran here"),
    ],
)
def test_log_without_work(jobmeter, mib, summary, advice):
    report = of_log(jobmeter, 60, 5, use=0, mib=mib)
    (finding,) = report["findings"]
    assert ("held" in report["verdict"]) == ("held" in summary)
    assert finding["summary"].startswith(summary) and advice in finding["advice"]
    assert ("built for one" in finding["advice"]) == (mib == 2)
    assert "CUDA_VISIBLE_DEVICES" not in finding["advice"]


def test_recorded_job_that_took_memory_found_its_gpu(jobmeter):
    summary = diagnose(jobmeter, cpu(8) | gpu(use=0, job_memory_bytes=2 * GIB), slurm=True)
    (finding,) = summary["findings"]
    assert summary["verdict"] == "A GPU's memory was taken, but no work was seen."
    assert "2 GiB by the job" in finding["summary"]
    assert "built for one" not in finding["advice"] and "ask for none" in finding["advice"]


def test_log_does_not_know_which_gpus_were_the_jobs(jobmeter):
    path = write_log(jobmeter.folder / "gpu.csv", range(60), {"use": 95}, {"use": 0})
    (finding,) = jobmeter.report(path)["findings"]
    assert finding["advice"].startswith("If the job is meant to use them all") and "docker" not in finding["advice"]


def test_memory_that_was_full_before_the_log_is_not_called_a_reservation(jobmeter):
    summary = of_log(jobmeter, 100, use=[(5, 0), (100, 95)], mib=15900, total=16000)
    assert summary["findings"][0]["advice"].startswith("That is harmless if it is only reserved")


def test_memory_is_not_called_released_for_a_peak_elsewhere(jobmeter):
    finding = idle(of_log(jobmeter, 600, use=beat(30, 10), mib=[(589, 2000), (600, 20000)]), "stall")
    assert "released" not in finding["advice"]
    summary = of_log(jobmeter, 600, use=[(200, 95), (600, 0)], mib=[(50, 2000), (60, 20000), (600, 2000)])
    assert "released" not in idle(summary, "idle_tail")["advice"]


def test_memory_that_one_pause_releases_is_not_said_of_all(jobmeter):
    def use(time):
        return 0 if 280 <= time < 330 else beat(30, 10)(time)

    finding = idle(of_log(jobmeter, 605, use=use, mib=[(279, 5000), (329, 3), (605, 5000)]), "stall")
    assert "released" not in finding["advice"]


@pytest.mark.parametrize("seconds", [25, 110, 130])
def test_start_pause_and_end_are_freed_from_the_same_length(jobmeter, seconds):
    def use(time):
        return 90 * (time // seconds % 2)

    logged = of_log(jobmeter, 5 * seconds, use=lambda time: use(time) * (time < 4 * seconds))
    recorded = jobmeter.report(
        synthetic.write(jobmeter.folder / "node.jmr", cpu(1) | gpu(use=use), seconds=2 * seconds - 1)
    )
    for phase in "startup", "stall", "idle_tail":
        assert ("Free the GPU" in idle(logged, phase)["advice"]) == (seconds > 120)
    assert ("without a GPU" in idle(recorded, "startup")["advice"]) == (seconds > 120)


def test_one_more_pause_takes_no_advice_away(jobmeter):
    def use(time):
        return 0 if 2000 <= time < 2065 or (time < 1800 and 300 <= time % 600 < 580) else 95

    finding = idle(of_log(jobmeter, 2400, use=use), "stall")
    assert finding["advice"].startswith("Free the GPU for the 14m 00s of the 3 long pauses")


@pytest.mark.parametrize(("period", "work", "words"), [(600, 60, "9m 00s"), (40, 20, "20 s")])
def test_long_log_keeps_its_pauses(jobmeter, period, work, words):
    days = 3 * 86400
    finding = idle(of_log(jobmeter, days, 10, use=beat(period, work)), "stall")
    assert f"in {days // period} pauses of about {words} each" in finding["summary"]
    assert finding["evidence"]["affected_seconds"] == pytest.approx(days * (1 - work / period), rel=0.001)


def test_long_recording_keeps_its_pauses(jobmeter):
    signals = cpu(0.1, busiest=10) | gpu(use=beat(20, 10))
    finding = idle(jobmeter.report(synthetic.write(jobmeter.folder / "node.jmr", signals, 20005, 5)), "stall")
    assert "1000 pauses of about 10 s each" in finding["summary"] and "jobmeter run" not in finding["advice"]


def test_neighbour_on_another_gpu_hides_no_pause(jobmeter):
    signals = cpu(0.1, busiest=10) | gpu(use=beat(10, 4, 98)) | gpu(1, processes=0, other_processes=1)
    assert "10 pauses of about 6 s each" in idle(diagnose(jobmeter, signals), "stall")["summary"]


def test_light_work_with_spikes_is_no_pause(jobmeter):
    summary = of_log(jobmeter, 100000, 10, use=lambda time: 8 if time % 200 else 60)
    assert summary["findings"] == []


def test_any_gpus_pause_when_all_of_them_do(jobmeter):
    pattern = st.lists(st.sampled_from([0, 0, 3, 95]), min_size=2, max_size=12)

    @given(st.lists(pattern, min_size=1, max_size=3), st.sampled_from([2, 10]), st.sampled_from([60, 3000]))
    def check(patterns, step, rows):
        def card(levels):
            return {"use": lambda t: levels[t // step % len(levels)] if step < t < rows * step else 95}

        cards, times = [card(levels) for levels in patterns], range(0, rows * step + 1, step)
        are_quiet = [all(one["use"](time) < 10 for one in cards) for time in times]
        pauses = [len(list(run)) * step for is_quiet, run in groupby(are_quiet) if is_quiet]
        summary = jobmeter.report(write_log(jobmeter.folder / "gpu.csv", times, *cards))
        if not pauses:
            assert "gpu_idle_phase" not in [finding["id"] for finding in summary["findings"]]
        elif sum(pauses) > 0.11 * times[-1] and all(95 in levels for levels in patterns):
            evidence = idle(summary, "stall")["evidence"]
            found = evidence["pauses"], evidence["affected_seconds"], evidence["longest_pause_seconds"]
            assert found == pytest.approx((len(pauses), sum(pauses), max(pauses)))

    check()


def test_log_that_is_mostly_gaps_is_judged_on_its_rows(jobmeter):
    times = [*range(301), *range(7200, 7501)]
    summary = jobmeter.report(write_log(jobmeter.folder / "gpu.csv", times, {"use": 95}, {"use": 0}))
    (finding,) = summary["findings"]
    assert (finding["id"], finding["max_gain_seconds"]) == ("gpu_unused", pytest.approx(300, abs=1))
    summary = jobmeter.report(write_log(jobmeter.folder / "gpu.csv", times, {"use": beat(30, 15)}))
    assert "20 pauses of about 15 s each, 50% of the time with readings" in idle(summary, "stall")["summary"]


def test_advice_for_a_jetson_can_be_followed_there(jobmeter):
    line = "RAM 900/3964MB (lfb 5x4MB) CPU [20%@1420] GR3D_FREQ {}%@921 POM_5V_IN {}/5000 POM_5V_GPU 900/900\n"
    uses = map(beat(200, 50), range(450))
    (jobmeter.folder / "run.log").write_text("".join(line.format(use, 3000 + use) for use in uses))
    advice = {finding["id"]: finding["advice"] for finding in jobmeter.report("run.log")["findings"]}
    assert "If tegrastats shows the same, restart the board" in advice["sensor_suspect"]
    assert "nvpmodel" in advice["gpu_idle_phase"] and "Free" not in advice["gpu_idle_phase"]
