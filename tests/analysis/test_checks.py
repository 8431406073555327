"""The limits of --fail-above and --fail-below, and how they allow for noise."""

import collections
import random

import pytest

from helpers.checked_runs import checked, one_round, ruling, run_of
from helpers.comparisons import compare, compared, summary
from helpers.synthetic import GIB

STEADY = [9.9, 10, 10.1, 10]


def scoring(*values, name="loss"):
    return [one_round(10, results=[{"name": name, "value": value}]) for value in values]


# The bounds are those of SciPy 1.17's ttest_ind(b, a).confidence_interval(), in percent of A's mean. Its equal_var was
# set only where a side has one value.
@pytest.mark.parametrize(
    ("a", "b", "low", "high"),
    [
        ([10, 11], [30, 33], 73.599, 326.401),
        ([9, 10, 11], [10, 10, 10, 12], -15.379, 25.379),
        ([10.2, 9.7, 10.1, 9.9, 10.4, 9.6, 10.0, 10.3], [11.9, 9.1, 14.2], -45.845, 79.927),
        ([10, 10, 10], [11, 12, 14, 13], 4.457, 45.543),
        ([10], [11, 12, 14, 13], -20.935, 70.935),
        ([9, 10, 12, 11, 10], [13], -8.344, 58.344),
        ([-5, -4, -6], [-2, -3, -2.5], 8.446, 91.554),
        (range(100, 160), range(110, 200, 2), 11.964, 25.874),
    ],
)
def test_the_bounds_are_scipys(jobmeter, a, b, low, high):
    check = checked(jobmeter, scoring(*a), scoring(*b), "result:loss=1000%")
    assert (check["low_percent"], check["high_percent"]) == pytest.approx((low, high), abs=0.005)


@pytest.mark.parametrize(
    ("b", "outcome", "words"),
    [
        ([11.9, 12, 12.1], "failed", "it rose by 20% (between +18.0% and +22.0%)"),
        ([10.4, 10.5, 10.6], "passed", "it rose by 5% (between"),
        ([9, 12, 15], "noise", "which is within the spread of the rounds. About 12 rounds of each would settle it."),
        ([9, 10, 11], "noise", "the spread of the rounds reaches past the limit. About 7 rounds"),
        ([6, 10.99, 16], "noise", "Not even 200 rounds would settle it"),
    ],
)
def test_a_rise_fails_only_over_the_limit_and_beyond_the_noise(jobmeter, b, outcome, words):
    runs, status = (run_of(STEADY), run_of(b)), int(outcome == "failed")
    result = compared(jobmeter, *runs, "--fail-above", "wall_seconds=10%", status=status)
    assert ruling(result["checks"][0]) == outcome
    assert result["passed"] == {"failed": False, "passed": True, "noise": None}[outcome]
    assert result["figures"]["wall_seconds"]["within_spread"] == (outcome == "noise")
    told = compare(
        jobmeter, *runs, "--fail-above=wall_seconds=10%", "--fail-undecided", status=int(outcome != "passed")
    )
    assert words in " ".join(told.stdout.split())
    assert (words in told.stderr) == (outcome != "passed")


def test_the_rounds_that_are_needed_are_the_fewest_that_settle_it(jobmeter):
    def alike(mean, deviation, count):
        """Has exactly this mean and deviation."""
        return [mean + deviation * (i - (count - 1) / 2) / (count * (count + 1) / 12) ** 0.5 for i in range(count)]

    needed = checked(jobmeter, alike(10, 2, 3), alike(12, 2, 3))["rounds_needed"]
    assert checked(jobmeter, alike(10, 2, needed - 1), alike(12, 2, needed - 1))["rounds_needed"] == needed
    assert ruling(checked(jobmeter, alike(10, 2, needed), alike(12, 2, needed), status=1)) == "failed"


def test_rounds_that_are_all_alike_decide_exactly(jobmeter):
    assert ruling(checked(jobmeter, [10, 10], [11, 11])) == "passed"
    assert ruling(checked(jobmeter, [10], [11.01, 11.01], status=1)) == "failed"
    assert checked(jobmeter, scoring(0, 0), scoring(1, 1), "result:loss=5%", status=1)["reason"] == "it rose from 0"
    assert ruling(checked(jobmeter, scoring(0, 0), scoring(0, 0, 1), "result:loss=5%")) == "noise"


def test_single_runs_are_checked_as_they_are_with_a_hint(jobmeter):
    check = checked(jobmeter, [10], [one_round(20, lost=10)], status=1)
    assert (check["reason"], check["low_percent"]) == ("it rose by 100%", None)
    assert "50% of B's time: record both with --rounds 10" in check["advice"]


@pytest.mark.parametrize(("rounds_of_a", "rounds_of_b"), [(2, 2), (3, 10), (10, 10), (1, 5)])
def test_identical_code_seldom_fails_however_noisy(jobmeter, rounds_of_a, rounds_of_b):
    """Each result is a trial of its own. A test that is wrong 1 time in 40 fails over 15 of 300 once in 250."""
    chance, names = random.Random(rounds_of_a), [f"r{i}" for i in range(300)]

    def run(count):
        results = ([{"name": name, "value": chance.gauss(10, 2)} for name in names] for _ in range(count))
        return run_of([one_round(10, results=one) for one in results])

    limits = [f"--fail-above=result:{name}=1%" for name in names]
    checks = compared(jobmeter, run(rounds_of_a), run(rounds_of_b), *limits, status=None)["checks"]
    assert sum(check["change_percent"] > 1 for check in checks) > 100
    assert collections.Counter(map(ruling, checks))["failed"] <= 15


def test_a_failure_outweighs_what_is_undecided(jobmeter):
    limits = "--fail-above=wall_seconds=1s", "--fail-above=wall_seconds=10%", "--fail-above=wall_seconds=1h"
    for order in limits, limits[::-1]:
        assert compared(jobmeter, run_of(STEADY), run_of([9, 12, 15]), *order, status=1)["passed"] is False
    assert compared(jobmeter, run_of(STEADY), run_of([9, 12, 15]), *limits[1:])["passed"] is None


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("wall_seconds=1m40s", 100),
        ("peak_memory_bytes=1GiB", GIB),
        ("joules=2kWh", 7.2e6),
        ("energy.job.joules=1.5 kJ", 1500),
        ("co2_grams=2kg", 2000),
        ("mean_cores=4cores", 4),
    ],
)
def test_a_limit_on_the_value_needs_nothing_of_a(jobmeter, limit, value):
    a, b = {"schema": 1, "run": {"exit_code": 3}}, summary({"job/mean_cores": 1})
    [check] = compared(jobmeter, a, b, "--fail-above", limit)["checks"]
    assert (check["verdict"], check["limit_value"], check["limit_percent"]) == ("passed", value, None)
    assert "cannot be checked: B " in compare(jobmeter, b, a, "--fail-above", limit, status=1).stderr


def test_a_ceiling_on_a_peak_is_about_the_largest_round(jobmeter):
    rounds = [one_round(10, job={"peak_memory_bytes": gib * GIB}) for gib in (1, 1, 1, 2.5)]
    check = checked(jobmeter, [10], rounds, "peak_memory_bytes=2GiB", status=1)
    assert check["reason"] == "the largest round has 2.5 GiB, which is 512 MiB too much"


def test_a_ceiling_on_a_mean_allows_for_noise(jobmeter):
    check = checked(jobmeter, [1], [9, 11, 12, 13], "wall_seconds=10s")
    assert (check["low"], check["high"]) == pytest.approx((8.532469, 13.967531))  # SciPy's ttest_1samp gave these.
    assert (ruling(check), check["rounds_needed"]) == ("noise", 10)
    assert ruling(checked(jobmeter, [1], [9.9, *[12] * 8], "wall_seconds=10s", status=1)) == "failed"
    assert ruling(checked(jobmeter, [1], [11, 20], "wall_seconds=10s", status=1)) == "failed"
    assert ruling(checked(jobmeter, [1], [2, 9], "wall_seconds=10s")) == "passed"


@pytest.mark.parametrize(
    ("a", "b", "flag", "limit", "fails"),
    [
        (-10, -9, "above", "5%", True),
        (-10, -11, "above", "5%", False),
        (-10, -11, "below", "5%", True),
        (1, 0.9, "below", "10%", False),
        (1, 0.9, "below", "0.9", False),
        (1, 0.8999999, "below", "0.9", True),
        (1, -2, "above", "-3", True),
        (1e-12, 2e-12, "above", "50%", True),
    ],
)
def test_results(jobmeter, a, b, flag, limit, fails):
    check = checked(jobmeter, scoring(a), scoring(b), f"result:loss={limit}", f"--fail-{flag}", status=int(fails))
    assert (check["verdict"] == "failed", check["direction"]) == (fails, flag)


def training(*seconds, name="train"):
    figures = [{"seconds": one, "cpu_seconds": one, "job_joules": one, "peak_memory_bytes": one} for one in seconds]
    counts = [{"name": "samples", "region": name, "per_second": 1000 / one} for one in seconds]
    return [
        one_round(100, regions=[{"name": name} | region], counts=[count])
        for region, count in zip(figures, counts, strict=True)
    ]


@pytest.mark.parametrize("name", ["train", "a:seconds", "lr=0.1%", "x/y.z:"])
def test_any_regions_figures_can_be_checked(jobmeter, name):
    runs = run_of(training(*STEADY, name=name)), run_of(training(12, 12.1, name=name))
    keys = "seconds", "cpu_seconds", "joules", "job_joules", "peak_memory_bytes"
    checks = compared(jobmeter, *runs, *(f"--fail-above=region:{name}:{key}=5%" for key in keys), status=1)["checks"]
    assert [(ruling(check), check["change_percent"]) for check in checks] == [("failed", 20.5)] * len(keys)


def test_throughput_fails_below(jobmeter):
    runs = training(*STEADY), training(12, 12.1)
    assert "it fell by 17%" in checked(jobmeter, *runs, "count:samples=10%", "--fail-below", status=1)["reason"]
    assert "too little" in checked(jobmeter, *runs, "count:samples=90/s", "--fail-below", status=1)["reason"]
    assert ruling(checked(jobmeter, *runs[::-1], "count:samples=10%", "--fail-below")) == "passed"


def test_a_baseline_without_each_rounds_regions_takes_the_spread_of_b(jobmeter):
    old = run_of(training(*STEADY)) | {"rounds": [one_round(100)] * len(STEADY)}
    for b, outcome in ((12, 12.1, 11.9), "failed"), ((9, 12, 15), "noise"):
        result = compared(jobmeter, old, run_of(training(*b)), "--fail-above=region:train=5%", status=None)
        assert (ruling(result["checks"][0]), result["checks"][0]["change_percent"]) == (outcome, 20)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("region:trian", "B has no region 'trian', only 'train'"),
        ("region:train:secs", "'secs' is none of a region's figures, which are seconds, "),
        ("count:sample", "B has no count 'sample', only 'samples'"),
        ("result:loss", "B has no result 'loss', nor any other"),
    ],
)
def test_a_missing_name_lists_those_that_exist(jobmeter, key, words):
    check = checked(jobmeter, training(10), training(10), f"{key}=5%", status=1)
    assert (check["verdict"], check["cause"], words in check["reason"]) == ("undecided", "cannot_check", True)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--fail-above=wall_seconds=5", "wall_seconds=5% limits the change from A, and wall_seconds=5s limits B's"),
        ("--fail-below=count:samples=10", "--fail-below: 'count:samples=10' needs a unit"),
        ("--fail-above=wall_seconds=2GiB", "'2GiB' is no limit"),
        ("--fail-above=joules=-1J", "'-1J' is no limit"),
        ("--fail-above=result:loss=nan", "'nan' is no limit"),
        ("--fail-above=wall_seconds", "give a figure and a limit"),
        ("--fail-above=regions:a=5%", "region:NAME, count:NAME, result:NAME"),
        (
            "--fail-below=result:accuracy=99%",
            "accuracy=-99% lets it fall by that much from A, and result:accuracy=0.99 is",
        ),
        ("--fail-below=gpu_utilization_percent=80%", "gpu_utilization_percent=80points is a floor"),
        ("--fail-undecided", "needs a check"),
    ],
)
def test_a_wrong_limit_is_refused(jobmeter, flag, words):
    assert words in compare(jobmeter, summary(), summary(), flag, status=2).stderr
