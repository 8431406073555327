"""Prints the CPU seconds that a call of each kind takes, as JSON. A region's call is its begin and its end."""

import asyncio
import json
import time

import jobmeter

CALLS = 100_000


@jobmeter.region("function")
def function():
    pass


@jobmeter.region("coroutine")
async def coroutine():
    pass


@jobmeter.region("generator")
def generator():
    yield from range(CALLS)


async def decorated_function():
    for _ in range(CALLS):
        function()


async def decorated_coroutine():
    for _ in range(CALLS):
        await coroutine()


async def item_of_a_generator():
    for _ in generator():
        pass


async def with_region():
    for _ in range(CALLS):
        with jobmeter.region("block"):
            pass


async def async_with_region():
    for _ in range(CALLS):
        async with jobmeter.region("block"):
            pass


async def count():
    for _ in range(CALLS):
        jobmeter.count("items", 32)


def seconds(case) -> float:
    start = time.process_time()
    asyncio.run(case())
    return (time.process_time() - start) / CALLS


CASES = [decorated_function, decorated_coroutine, item_of_a_generator, with_region, async_with_region, count]
print(json.dumps({case.__name__.replace("_", " "): min(seconds(case) for _ in range(5)) for case in CASES}))
