"""A count's rate is that of the region that holds all of it, or else the whole run's."""

import json

import pytest

from helpers import synthetic
from helpers.marked_jobs import by_name
from helpers.signals import cpu, gpu


def regions_of_counts(summary):
    """Also checks that each rate follows from the region that it names."""
    spans = by_name(summary["regions"])
    whole = {"seconds": summary["run"]["wall_seconds"], "job_joules": summary["energy"]["job"]["joules"]}
    for count in summary["counts"]:
        span = spans[count["region"]] if count["region"] else whole
        assert count["per_second"] == pytest.approx(count["total"] / span["seconds"], rel=1e-4)
        if span["job_joules"] is not None:
            assert count["job_joules_per_unit"] == pytest.approx(span["job_joules"] / count["total"], rel=1e-4)
    return {count["name"]: count["region"] for count in summary["counts"]}


NAMES = """
        import contextlib
        from jobmeter import count

        @contextlib.contextmanager
        def region(name):
            with jobmeter.region(name):
                time.sleep(0.001)
                yield
"""


def test_what_one_thread_writes(python, jobmeter):
    script = """
        with region("main"), region("train"):
            for i in range(3):
                with region("epoch"), region("step"):
                    count("in all")
                count("between steps")
        for i in range(3):
            with region("outer"), region("inner"):
                count("in two loops")
            with region("solve"):
                count("in a loop")
                count("partly outside")
            count("just after")
            with region(f"frame {i}"):
                count("changing names")
            with region("pass"):
                if i == 2:
                    with region("tally"):
                        count("once, in a loop")
        count("partly outside")
        with region("fit"):
            count("in either")
        with region("test"):
            count("in either")
        with contextlib.ExitStack() as stack:
            for i in range(2):
                stack.enter_context(region("recursive"))
            for depth in range(8):
                stack.enter_context(region(f"depth {depth}"))
            count("deep")
    """
    whole_run = dict.fromkeys(["partly outside", "just after", "changing names", "in either"])
    assert regions_of_counts(python.record(NAMES + script)) == whole_run | {
        "in all": "train",
        "between steps": "train",
        "in two loops": "outer",
        "in a loop": "solve",
        "once, in a loop": "pass",
        "deep": "recursive",
    }
    assert "the whole run" in jobmeter("report", "-f", "html").stdout.partition('<section id="counts">')[2]


def test_threads_and_forked_workers(python):
    script = """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        def work(_):
            with region("task"):
                count("in their own")

        def prefetch():
            with region("load"):
                turn.wait()
                turn.wait()

        for _ in range(2):
            with region("epoch"):
                for _ in range(2):
                    if os.fork() == 0:
                        count("forked")
                        os._exit(0)
                    os.wait()
        turn = threading.Barrier(2)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, range(9)))
            with region("render"):
                list(pool.map(count, ["in the parent's"] * 9))
            for _ in range(3):
                loading = pool.submit(prefetch)
                turn.wait()
                count("beside a prefetcher")
                turn.wait()
                loading.result()
    """
    assert regions_of_counts(python.record(NAMES + script)) == {
        "forked": "epoch",
        "in their own": "task",
        "in the parent's": "render",
        "beside a prefetcher": None,
    }


def test_names_after_the_first_256(python):
    script = """
        for i in range(256):
            count(f"early {i}")
        with region("late"):
            count("items", 1000)
    """
    assert regions_of_counts(python.record(NAMES + script))["items"] == "late"


def test_part_that_an_earlier_library_counted_may_lie_anywhere(python):
    """The library counts as the first release's did while the table says that the recorder is of that release."""
    script = """
        import ctypes
        with region("train"):
            count("new")
            count("mixed")
        (line,) = [line for line in open("/proc/self/maps") if "jobmeter-marks" in line]
        has_results = ctypes.c_uint32.from_address(int(line.partition("-")[0], 16) + 44)
        has_results.value = 0
        count("mixed", 2)
        jobmeter.result("ignored", 1)
    """
    summary = python.record(NAMES + script)
    assert regions_of_counts(summary) == {"new": "train", "mixed": None}
    assert by_name(summary["counts"])["mixed"]["total"] == 3 and summary["results"] == []


def test_shell_and_rounds_that_count_in_different_regions(jobmeter):
    script = """echo >>rounds; n=$(wc -l <rounds)
        "$0" mark begin solve; "$0" mark count steady; "$0" mark end solve
        "$0" mark begin "try $n"; "$0" mark count moving; "$0" mark end "try $n" """
    run = jobmeter.record("--rounds", "2", "sh", "-ec", script, jobmeter.program)
    expected = {"steady": "solve", "moving": None}
    assert regions_of_counts(run.summary) == expected and "a second in solve" in jobmeter("report").stdout
    for each in run.summary["rounds"]:
        assert regions_of_counts(each | {"run": each}) == expected


def write_node(jobmeter, host, start, end, regions=("train",)):
    """It counts 100 tokens a second in the region, at 300 W, and draws 100 W outside it."""
    inside = [(start, 0), (end, 1), (100, 0)]
    signals = cpu(1) | gpu(watts=[(until, 100 + 200 * on) for until, on in inside])
    signals |= {"region_seconds:0/train": inside, "region_calls:0/train": 0.01}
    signals |= {"work_count:0/tokens": [(until, 100 * on) for until, on in inside]}
    records = [{"record": "run", "name": "job", "run_id": "1", "host": host, "interval_seconds": 1}]
    records += [{"record": "counted_in", "id": "0/tokens", "regions": regions}] if regions else []
    return synthetic.write(jobmeter.folder / f"{host}.jmr", signals, records=records)


@pytest.mark.parametrize(
    ("other", "region", "rate"),
    [((60, 80), "train", 200), ((40, 60), None, 40), ((60, 80, ()), None, 40)],
    ids=["together", "one after the other", "one counts outside it"],
)
def test_several_ranks(jobmeter, other, region, rate):
    (count,) = jobmeter.report(write_node(jobmeter, "a", 60, 80), write_node(jobmeter, "b", *other))["counts"]
    assert (count["region"], count["per_second"]) == (region, pytest.approx(rate))
    assert count["joules_per_unit"] == pytest.approx(3 if region else 7, rel=0.02)


def test_rates_over_different_things_are_not_comparable(jobmeter):
    def mismatches(*runs):
        (count,) = json.loads(jobmeter("compare", *runs, "-f", "json").stdout)["counts"]
        return {count[key].get("mismatch") for key in ("per_second", "job_joules_per_unit")}

    old, new = write_node(jobmeter, "old", 60, 80, ()), write_node(jobmeter, "new", 60, 80)
    assert mismatches(old, new) == {'the rate is taken over the whole run in A, but over the region "train" in B'}
    assert mismatches(old, old) == mismatches(new, new) == {None}
    assert "not comparable" in jobmeter("compare", old, new).stdout
