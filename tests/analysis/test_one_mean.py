"""A report gives one mean of each thing, or says which span each covers."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import synthetic
from helpers.gpu_log_scenes import write_log
from helpers.harness import ROOT, label, reason
from helpers.signals import cpu, diagnose, gpu

SPANS = re.compile(r"during the steady work|of the run", re.I)


def words(jobmeter, *arguments):
    return " ".join(jobmeter("report", *arguments).stdout.split())


def test_gap_lowers_the_energy_but_not_the_mean_power(jobmeter):
    times = [time for time in range(201) if not 50 < time < 150]
    path = write_log(jobmeter.folder / "gpu.csv", times, {"use": 95, "watts": 300})
    metered = jobmeter.report(path)["energy"]["metered"]
    assert (metered["joules"], metered["mean_watts"]) == pytest.approx((30000, 300), rel=0.001)
    for kind in "text", "markdown":
        text = words(jobmeter, "--format", kind, path)
        assert set(re.findall(r"([\d.]+) W\b", text)) == {"300"} and "(300 W while measured)" in text
    assert "Mean power while measured" in words(jobmeter, "--format", "html", path)


def test_gpu_that_joins_late_says_what_its_means_cover(jobmeter):
    late = {"use": [(59, None), (100, 90)], "watts": 200}
    summary = jobmeter.report(write_log(jobmeter.folder / "gpu.csv", range(101), {"use": 90, "watts": 300}, late))
    assert label(summary, "/gpus/0/mean_utilization_percent") == "measured"
    assert label(summary, "/gpus/1/mean_utilization_percent") == "partial"
    assert "of the 1m 40s" in reason(summary, "/gpus/1/mean_utilization_percent")
    assert summary["energy"]["metered"]["mean_watts"] == pytest.approx(380, abs=0.5)


def test_gpus_read_one_after_the_other_do_not_add_their_means(jobmeter):
    early, late = {"watts": [(300, 300), (600, None)]}, {"watts": [(300, None), (600, 300)]}
    path = write_log(jobmeter.folder / "gpu.csv", range(601), early, late)
    assert jobmeter.report(path)["energy"]["metered"]["mean_watts"] == pytest.approx(300, abs=0.5)
    assert "(300 W over the run)" in words(jobmeter, path)
    many = words(jobmeter, write_log(jobmeter.folder / "many.csv", range(601), *[early, late] * 3))
    assert "900 W in all" in many and "(900 W over the run)" in many


def test_node_that_ends_early_counts_for_its_own_time(jobmeter):
    paths = [write_log(jobmeter.folder / f"{end}.csv", range(end + 1), {"watts": 300}) for end in (600, 60)]
    text = words(jobmeter, *paths)
    assert "(330 W over the run)" in text and "on 60.csv for 1m 00s, 300 W" in text


def test_co2_of_a_log_names_what_it_lacks(jobmeter):
    paths = [write_log(jobmeter.folder / f"{end}.csv", range(end), {"use": 95, "watts": 300}) for end in (60, 90)]
    text = jobmeter("compare", *paths).stdout
    assert "the log covers only the GPUs" in text and "does not have it" not in text


@pytest.mark.parametrize(
    ("count", "expected"), [(1, "GPU 0 1 MiB/s sent over PCIe"), (8, "8 MiB/s sent over PCIe in all")]
)
def test_log_without_use_memory_or_power_shows_what_it_has(jobmeter, count, expected):
    rows = "".join(f"GPU {index}     1048576     2097152\n" for index in range(count))
    (jobmeter.folder / "dcgmi.log").write_text("#Entity   PCITX       PCIRX\nID\n" + rows * 10)
    assert expected in words(jobmeter, "dcgmi.log")
    assert "2 MiB/s</td>" in words(jobmeter, "--format", "html", "dcgmi.log")


def test_gpus_with_one_index_are_told_apart(jobmeter):
    buses = ["00000000:1A:00.0", "00000000:1B:00.0"]
    rows = "".join(f"2026/01/15 09:00:00.000, 0, {bus}, 70\n" for bus in buses)
    (jobmeter.folder / "gpu.csv").write_text("timestamp, index, pci.bus_id, utilization.gpu [%]\n" + rows)
    text, page = words(jobmeter, "gpu.csv"), words(jobmeter, "--format", "html", "gpu.csv")
    assert all(f"GPU 0 at {bus}, 70%" in text and f"<td>{bus}</td>" in page for bus in buses)


@pytest.mark.parametrize("scene", ["multiply", "bad_index", "busy_neighbour", "mps_server_only"])
def test_counter_and_power_readings_give_one_mean(jobmeter, scene):
    path = ROOT / "tests" / "hardware" / "h100" / f"{scene}.jmr"
    summary = jobmeter.report(path)
    card, seconds = summary["gpus"][0], summary["run"]["wall_seconds"]
    assert card["mean_watts"] == pytest.approx(summary["energy"]["metered"]["mean_watts"])
    assert card["mean_watts"] == pytest.approx(card["joules"] / seconds, rel=0.1 / seconds)
    assert "W) for this job" in words(jobmeter, path)


def test_run_too_short_to_compare_the_meters_names_the_counter(jobmeter):
    signals = cpu(1) | gpu(watts=200, energy_joules=300)
    path = synthetic.write(jobmeter.folder / "node.jmr", signals, seconds=2, interval=0.1)
    assert "(300 W by the energy counter)" in words(jobmeter, path)


def test_steady_work_and_whole_run_are_both_named(jobmeter):
    gpus = ({"use": [(59, 0), (120, level)]} for level in (90, 30))
    text = words(jobmeter, write_log(jobmeter.folder / "gpu.csv", range(121), *gpus))
    assert "during the steady work GPU 0 averaged 90%" in text and "GPU 0 45% busy overall" in text


def test_single_moment_shows_its_readings(jobmeter):
    path = write_log(jobmeter.folder / "gpu.csv", [0], {"use": 95, "watts": 299})
    assert "GPU 0 95% busy at that moment, 299 W" in words(jobmeter, path)
    assert reason(jobmeter.report(path), "/gpus/0/mean_watts") == "the log shows a single moment"
    page = words(jobmeter, "--format", "html", path)
    assert all(f"<strong>{value}</strong>" in page and f"{value}</td>" in page for value in ("95%", "299 W"))


def test_gpus_that_take_turns(jobmeter):
    signals = cpu(2) | gpu(0, use=[(50, 100), (100, 0)]) | gpu(1, use=[(50, 0), (100, 100)])
    assert "the busiest GPU at each moment was 100% busy" in diagnose(jobmeter, signals)["verdict"]


def test_any_logs_give_no_two_unnamed_means(jobmeter):
    def steps(levels):
        pieces = st.lists(st.tuples(st.integers(1, 120), st.sampled_from(levels)), min_size=1, max_size=4)
        return pieces.map(lambda pieces: sorted(pieces, key=lambda piece: piece[0]))

    card = st.fixed_dictionaries({"use": steps([0, 30, 60, 95]), "watts": steps([60, 150, 300])})
    absence = st.tuples(st.integers(10, 100), st.sampled_from([0, 0, 20, 50]))
    log = st.tuples(st.integers(30, 120), st.lists(st.tuples(card, absence), min_size=1, max_size=3))

    def with_absence(card, start, length):
        return card | {"use": lambda t: None if start < t < start + length else synthetic.value_at(card["use"], t)}

    @given(st.lists(log, min_size=1, max_size=2))
    def check(logs):
        paths = [
            write_log(jobmeter.folder / f"{n}.csv", range(end), *(with_absence(card, *away) for card, away in cards))
            for n, (end, cards) in enumerate(logs)
        ]
        summary, text = jobmeter.report(*paths), words(jobmeter, *paths)
        metered = summary["energy"]["metered"]
        added = sum(card["mean_watts"] for card in summary["gpus"])
        assert metered["joules"] / summary["run"]["wall_seconds"] <= metered["mean_watts"] * 1.0001 <= added * 1.0002
        if metered["mean_watts"] != pytest.approx(added, rel=0.02):
            assert "W while measured" in text or "W over the run" in text
        if metered["joules"] / summary["run"]["wall_seconds"] != pytest.approx(metered["mean_watts"], rel=0.02):
            assert "W while measured" in text
        for sentence in summary["verdict"], *(finding["summary"] for finding in summary["findings"]):
            if re.search(r"% busy|averaged", sentence):
                assert SPANS.search(sentence)
                assert "busy overall" in text or len(summary["phases"]) == 1

    check()
