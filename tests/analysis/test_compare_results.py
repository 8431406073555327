"""A job's own scores in a comparison, which can have any size and sign."""

import statistics

import pytest

from helpers.checked_runs import checked, one_round, run_of
from helpers.comparisons import compare, compared, section
from helpers.sweeps import listed


def scoring(*values):
    return [one_round(10 / 3, results=listed({"score": value})) for value in values]


def shown(jobmeter, a, b):
    return section(compare(jobmeter, run_of(a), run_of(b)).stdout, "Figures").partition("score, result ")[2]


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (1.2e-17, 3.4e-17, "1.2e-17 3.4e-17 +183%"),
        (-76.0267712, -76.0267714, "-76.0267712 -76.0267714 -2e-07"),
        (0.92312341, 0.92312344, "0.92312341 0.92312344 +3e-08"),
        (-0.001, 5, "-0.001 5 +5.001"),
        (0, -3, "0 -3 -3"),
    ],
)
def test_a_result_keeps_its_digits_and_other_figures_do_not(jobmeter, a, b, words):
    assert shown(jobmeter, scoring(a), scoring(b)) == words
    comparison = compared(jobmeter, run_of(scoring(a)), run_of(scoring(b)))
    row = comparison["results"][0]["value"]
    assert (row["baseline"]["value"], row["candidate"]["value"], row["change"]) == (a, b, b - a)
    assert comparison["figures"]["wall_seconds"]["baseline"]["value"] == 3.333333


def test_rounds_give_the_digits_that_their_deviation_leaves(jobmeter):
    assert shown(jobmeter, scoring(0.1, 0.25, 0.33), scoring(1.1, 1.25, 1.37)) == "0.227 ± 0.117 1.24 ± 0.14 +447%"
    tiny = [1e-20, 2e-20, 4e-20]
    [result] = compared(jobmeter, run_of(scoring(*tiny)), run_of(scoring(1)))["results"]
    expected = {"rounds": 3, "minimum": 1e-20, "maximum": 4e-20, "standard_deviation": statistics.stdev(tiny)}
    assert result["value"]["baseline"]["spread"] == pytest.approx(expected, abs=0, rel=1e-9)


def test_a_check_shows_the_digits_that_decide_it(jobmeter):
    check = checked(jobmeter, scoring(1), scoring(0.92312349), "result:score=0.92312348", status=1)
    assert check["reason"] == "it is 0.92312349, which is 1e-08 too much"


def test_results_compare_between_a_gpu_and_a_cpu(jobmeter):
    on_gpu, on_cpu = run_of(scoring(0.9)) | {"gpus": [{"index": 0}]}, run_of(scoring(0.9))
    comparison = compared(jobmeter, on_gpu, on_cpu, "--fail-below", "result:score=1%")
    assert comparison["passed"] and comparison["results"][0]["value"]["mismatch"] is None
