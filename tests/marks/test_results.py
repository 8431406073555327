"""A job's own scores, from Python and the shell, over ranks and rounds."""

import csv
import json
import math
import random
import struct
import subprocess

import pytest

from helpers import synthetic
from helpers.harness import MB, label, reason, wait_until
from helpers.signals import cpu


def values(summary):
    return {result["name"]: result["value"] for result in summary["results"]}


def in_shell(jobmeter, script, *flags, **options):
    """In the script, `result` is the command."""
    prelude = 'result() { "$0" mark result "$@"; }; '
    return jobmeter.record(*flags, "sh", "-ec", prelude + script, jobmeter.program, **options)


def any_doubles(count):
    chance = random.Random(1)
    return [value for (value,) in struct.iter_unpack("d", chance.randbytes(8 * count)) if math.isfinite(value)]


def test_every_digit_is_kept_in_json_and_csv(python, jobmeter):
    numbers = [0, 0.1, 1e-9, 0.123456789012, -3.5, 1e300, 5e-324, 1 / 3, 2.0**53 + 2, 1.7976931348623157e308]
    given = {f"0.1000000000000000{i}": number for i, number in enumerate(numbers + any_doubles(200))}
    summary = python.record(f"for item in {given}.items(): jobmeter.result(*item)")
    assert list(values(summary).items()) == list(given.items())
    text = jobmeter("report", "-f", "json").stdout
    assert '"value": 0.1\n' in text
    (jobmeter.folder / "saved.json").write_text(text)
    assert values(jobmeter.report("saved.json")) == given
    rows = csv.DictReader(jobmeter("report", "-f", "csv").stdout.splitlines())
    assert {row["entity"][2:]: float(row["value"]) for row in rows if row["metric"] == "result"} == given


def test_last_value_stands_though_the_job_is_killed(python, jobmeter):
    script = """
        import fractions, warnings
        for name in "<b>acc", "nan", "inf", "none", "huge", "recovered":
            jobmeter.result(name, 1)
        jobmeter.result("<b>acc", fractions.Fraction(9231456, 10**7))
        jobmeter.result("nan", float("nan"))
        jobmeter.result("inf", -float("inf"))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for name, value in ("none", None), ("huge", 10**400), ("recovered", "high"):
                jobmeter.result(name, value)
        assert "'none'" in str(caught[0].message) and len(caught) == 3
        jobmeter.result("recovered", 2)
        os.kill(os.getpid(), 9)
    """
    run = jobmeter.record("--interval", "10", *python.command(script), status=-9)
    unknown = dict.fromkeys(["nan", "inf", "none", "huge"])
    assert values(run.summary) == {"<b>acc": 0.9231456, "recovered": 2} | unknown
    assert label(run.summary, "/results/0/value") == "measured"
    assert "NaN" in reason(run.summary, "/results/1/value") and "infinite" in reason(run.summary, "/results/2/value")
    text = jobmeter("report").stdout
    assert "<b>acc: 0.9231456" in text and "nan: unknown (its last value was NaN or no number)" in text
    assert "acc: 0.9231456" in jobmeter("report", "-f", "markdown").stdout
    page = jobmeter("report", "-f", "html").stdout
    assert "0.9231456" in page.partition('<section id="results">')[2] and "<b>acc" not in page


def test_shell_takes_negative_numbers_and_goes_on_after_a_bad_one(jobmeter):
    run = in_shell(jobmeter, "result a -1.5e-3; result b 1; result b -nan; result c 1; result c ''; result d ' 7 '")
    assert values(run.summary) == {"a": -0.0015, "b": None, "c": None, "d": 7}
    assert run.stderr.count("is not a number") == 1 and "the result 'c' is unknown" in run.stderr
    outside = jobmeter("mark", "result", "a", "-1")
    assert outside.stdout + outside.stderr == ""
    assert "result NAME VALUE" in jobmeter("mark", "result", "a", status=2).stderr


def test_names_are_bounded_and_take_no_room_from_regions(python):
    summary = python.record("""
        for i in range(300):
            with jobmeter.region(f"step {i}"):
                jobmeter.result("é" * 100 + str(i), i)
        jobmeter.result("é" * 100 + "0", -1)
    """)
    assert values(summary) == {"é" * 100 + str(i): i or -1 for i in range(256)}
    assert any("results under more than 256 names" in warning for warning in summary["warnings"])


def test_under_a_limit_on_file_size(jobmeter):
    name = "n" * 200
    assert values(in_shell(jobmeter, f"result {name} 3", prefix=["prlimit", f"--fsize={2 * MB}"]).summary) == {name: 3}


def test_a_block_has_the_results_given_in_it(python):
    python.run("""
        jobmeter.result("before", 1)
        with jobmeter.measure(quiet=True) as run:
            jobmeter.result("accuracy", 0.5)
        assert run.summary["results"] == [{"name": "accuracy", "value": 0.5}]
    """)


def test_attached_job_has_its_result_though_the_recorder_is_killed(jobmeter):
    script = 'while sleep 0.05; do "$0" mark result loss 0.25; done'
    job = subprocess.Popen(["sh", "-c", script, jobmeter.program], env=jobmeter.env)
    attached = jobmeter.start("attach", "--interval", "0.05", str(job.pid))
    wait_until(lambda: '"loss"' in jobmeter("report", "-f", "json", status=None).stdout)
    jobmeter.kill_everything()
    job.wait()
    attached.wait()
    summary = jobmeter.report()
    assert values(summary) == {"loss": 0.25} and label(summary, "/results/0/value") == "partial"


def test_ranks_give_their_value_or_a_labelled_mean(jobmeter):
    ranks = [{"same": 0.1, "mean": 1.7e308, "nan": 1, "alone": 4}, {"same": 0.1, "mean": 1.1e308, "nan": None}]
    for rank, given in enumerate([*ranks, {"same": 0.1, "nan": 1}]):
        records = [{"record": "run", "name": "job", "run_id": "1", "host": f"n{rank}", "interval_seconds": 1}]
        records += [{"record": "result", "id": f"0/{name}", "value": value} for name, value in given.items()]
        synthetic.write(jobmeter.folder / f"{rank}.jmr", cpu(1), records=records)
    summary = jobmeter.report("0.jmr", "1.jmr", "2.jmr")
    assert values(summary) == {"same": 0.1, "mean": pytest.approx(1.4e308), "nan": None, "alone": 4}
    labels = [label(summary, f"/results/{i}/value") for i in range(4)]
    assert labels == ["measured", "estimated", "unavailable", "measured"]
    assert "2 ranks, which gave 1.1e+308 to 1.7e+308" in reason(summary, "/results/1/value")


def test_rounds_give_the_mean_of_those_that_succeeded(jobmeter):
    script = """echo >>rounds; n=$(wc -l <rounds); result loss $n; result same 0.1
        case $n in 1) result once 5; result lost 1;; 2) result lost nan;; 3) exit 3;; esac"""
    run = in_shell(jobmeter, script, "--rounds", "3", status=3)
    assert values(run.summary) == {"loss": 1.5, "same": 0.1, "once": 5, "lost": None}
    assert [values(each)["loss"] for each in run.summary["rounds"]] == [1, 2, 3]
    assert label(run.summary, "/results/2/value") == "partial" and "round 2" in reason(run.summary, "/results/3/value")
    assert "loss: 1.5, the mean of 2 rounds (1 to 2)" in jobmeter("report").stdout


@pytest.mark.costly
def test_a_result_that_keeps_changing_is_seldom_written(python, jobmeter):
    script = """
        for i in range(400):
            jobmeter.result("loss", i)
            time.sleep(0.005)
    """
    summary = jobmeter.record("--interval", "0.02", *python.command(script)).summary
    written = [record for record in synthetic.records_in(jobmeter.recording()) if record["record"] == "result"]
    assert values(summary) == {"loss": 399}
    assert 2 <= len(written) <= 3 + math.sqrt(20 * summary["run"]["wall_seconds"])


@pytest.mark.costly
def test_many_rounds_list_only_the_heaviest_marks(python, jobmeter):
    script = """
        for i in range(250):
            with jobmeter.region(f"step {i}"):
                jobmeter.count(f"items {i % 5}", 1)
    """
    summary = jobmeter.record("--rounds", "16", *python.command(script)).summary
    longest = {region["name"] for region in summary["regions"][:160]}
    assert len(summary["regions"]) == 250 and len(json.dumps(summary)) < 8 * MB
    for each in summary["rounds"]:
        assert {region["name"] for region in each["regions"]} == longest
        assert [count["total"] for count in each["counts"]] == [50] * 5
