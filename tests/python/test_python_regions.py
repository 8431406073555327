"""jobmeter.region and jobmeter.count, in scripts under `jobmeter run`."""

import sys

import pytest

from helpers.harness import ROOT

# The package uses the plain build.
pytestmark = pytest.mark.plain_only


def figures(summary, field):
    return {region["name"]: region[field] for region in summary["regions"]}


PASSING_THROUGH = """
    import cloudpickle, inspect, pickle

    @jobmeter.region
    def divide(a: int, b: int = 2, *, name="x") -> float:
        "Divides."
        return a / b

    class Model:
        @jobmeter.region
        def step(self):
            return self

        @jobmeter.region
        @staticmethod
        def make():
            return 7

    assert divide(6, name="y") == 3 and (model := Model()).step() is model and model.make() == 7
    try:
        with jobmeter.region("größe <b>"):
            divide(1, 0)
        sys.exit("the exception was lost")
    except ZeroDivisionError:
        pass
    assert str(inspect.signature(divide)) == "(a: int, b: int = 2, *, name='x') -> float"
    assert divide.__doc__ == "Divides." and pickle.loads(pickle.dumps(divide)) is divide
    assert pickle.loads(cloudpickle.dumps(divide))(8) == 4
    for amount in 2, 0.5, -1, float("nan"):
        jobmeter.count("items", amount)
    jobmeter.count("items")
    for misuse in lambda: jobmeter.region(3), lambda: jobmeter.count(None), lambda: jobmeter.region("x")(Model):
        try:
            misuse()
            sys.exit("it was accepted")
        except TypeError:
            pass
"""


def test_results_and_exceptions_pass_through(python):
    summary = python.record(PASSING_THROUGH)
    assert figures(summary, "calls") == {"divide": 3, "Model.step": 1, "Model.make": 1, "größe <b>": 1}
    assert not any(figures(summary, "never_closed_calls").values())
    assert [(count["name"], count["total"]) for count in summary["counts"]] == [("items", 3.5)]


def test_outside_a_run_nothing_happens(python, jobmeter):
    python.run(PASSING_THROUGH)
    assert python.stderr == "" and [path.name for path in jobmeter.folder.iterdir()] == ["script.py"]


def test_threads_and_tasks(python):
    summary = python.record("""
        import asyncio, concurrent.futures, inspect

        @jobmeter.region("thread")
        def work(number):
            jobmeter.count("items")
            return number

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(work, range(2000))) == 1999000

        @jobmeter.region("task")
        async def wait(seconds):
            await asyncio.sleep(seconds)
            return seconds

        async def main():
            async with jobmeter.region("all"):
                endless = asyncio.create_task(wait(100))
                assert await asyncio.gather(*(wait(0.2) for _ in range(20))) == [0.2] * 20
                endless.cancel()
                await asyncio.wait([endless])

        assert inspect.iscoroutinefunction(wait)
        asyncio.run(main())
    """)
    seconds = figures(summary, "seconds")
    assert figures(summary, "calls") == {"thread": 2000, "task": 21, "all": 1} and summary["counts"][0]["total"] == 2000
    assert 0.2 <= seconds["task"] <= seconds["all"] < 2 and not any(figures(summary, "never_closed_calls").values())


def test_generators_are_timed_without_their_consumer(python):
    summary = python.record("""
        import asyncio, weakref
        closed = []

        @jobmeter.region
        def echo():
            try:
                time.sleep(0.05)
                try:
                    yield (yield 1)
                except KeyError:
                    yield "caught"
                return "result"
            finally:
                closed.append("echo")

        def delegate():
            assert (yield from echo()) == "result"

        steps = delegate()
        assert next(steps) == 1 and steps.send(5) == 5 and steps.throw(KeyError()) == "caught"
        time.sleep(0.4)
        assert list(steps) == []
        next(steps := echo())
        steps.close()

        @jobmeter.region
        def batches():
            yield set()

        assert weakref.ref(next(steps := batches()))() is None

        @jobmeter.region
        async def stream():
            try:
                await asyncio.sleep(0.05)
                yield (yield 1)
            finally:
                await asyncio.sleep(0)
                closed.append("stream")

        async def main():
            assert [item async for item in stream()] == [1, None]
            items = stream()
            assert await items.asend(None) == 1 and await items.asend(5) == 5
            await asyncio.sleep(0.4)
            await items.aclose()
            global abandoned
            await (abandoned := stream()).asend(None)

        asyncio.run(main())
        assert closed == ["echo"] * 2 + ["stream"] * 3
    """)
    seconds = figures(summary, "seconds")
    assert 0.1 <= seconds["echo"] < 0.45 and 0.15 <= seconds["stream"] < 0.5
    assert figures(summary, "calls")["echo"] == 6


def test_async_generator_that_is_left_to_the_event_loop(python):
    python.run("""
        import asyncio

        @jobmeter.region
        async def stream():
            try:
                yield 1
            finally:
                await asyncio.sleep(0.01)

        async def main():
            for items in streams:
                await items.asend(None)

        streams = [stream() for _ in range(20)]
        asyncio.run(main())
    """)
    assert python.stderr == ""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(python, method):
    summary = python.record(f"""
        import multiprocessing

        @jobmeter.region
        def square(number):
            jobmeter.count("items")
            return number * number

        if __name__ == "__main__":
            with jobmeter.region("pool"), multiprocessing.get_context("{method}").Pool(2) as pool:
                assert sum(pool.map(square, range(100))) == 328350
    """)
    assert figures(summary, "calls") == {"pool": 1, "square": 100} and summary["counts"][0]["total"] == 100


def test_example(python, jobmeter):
    summary = jobmeter.record(sys.executable, ROOT / "examples" / "regions" / "regions.py").summary
    assert figures(summary, "calls") == {"solve": 10} and summary["counts"][0]["total"] == 5e6
    assert summary["counts"][0]["region"] == "solve" and summary["results"][0]["value"] == pytest.approx(137, abs=0.1)


@pytest.mark.parametrize(("method", "is_inside_a_run"), [("fork", False), ("spawn", True)])
def test_workers_that_were_marking_before_a_block_lose_no_mark_in_it(python, method, is_inside_a_run):
    text = f"""
        import multiprocessing

        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                pool.map(jobmeter.count, ["items"])
                for _ in range(2):
                    with jobmeter.measure(quiet=True) as run:
                        pool.map(jobmeter.count, ["items"] * 5)
                    assert [count["total"] for count in run.summary["counts"]] == [5]
    """
    (python.record if is_inside_a_run else python.run)(text)
