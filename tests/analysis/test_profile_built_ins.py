"""What a report makes of the C functions that Python calls."""

import pytest

from helpers.profiles import PACKAGES, STDLIB, doing, in_libc, own, recording_of
from helpers.synthetic import Frame, native

TORCH = native("at::native::add", f"{PACKAGES}/torch/lib/libtorch_cpu.so")
CALLS = {
    "re's Pattern.search": [Frame("Pattern.search", "<built-in re>"), in_libc("memchr")],
    "sorted": [Frame("sorted", "<built-in builtins>")],
    "operator in": [Frame("operator in", "<built-in builtins>")],
    "Solver.step": [Frame("Solver.step", "<built-in>")],
    "torch's TensorBase.__add__": [Frame("TensorBase.__add__", "<built-in torch>"), TORCH],
    "torch's at::native::add": [Frame("next", "<built-in builtins>"), TORCH],
    "subprocess's Popen.__init__": [Frame("Popen.__init__", f"{STDLIB}/subprocess.py"), Frame("read", "<built-in os>")],
}


@pytest.mark.parametrize("words", CALLS)
def test_a_line_keeps_its_time_and_names_the_call_that_it_made(jobmeter, words):
    recording = recording_of(jobmeter, {doing(own("scan", 7), *CALLS[words]): 100})
    assert (
        jobmeter.report(recording)["findings"][0]["summary"]
        == f"100% of the run went to scan (train.py:7), in {words}."
    )


def test_a_built_in_has_a_module_and_no_line(jobmeter):
    recording = recording_of(jobmeter, {doing(Frame("Pattern.search", "<built-in re>")): 100})
    (row,) = [row for row in jobmeter.report(recording)["profile"]["functions"] if not row["own"]]
    assert (row["function"], row["library"], row["line"]) == ("Pattern.search", "re", None)
    assert ";Pattern.search (<built-in re>) 100000\n" in jobmeter("report", "--format", "folded", recording).stdout
