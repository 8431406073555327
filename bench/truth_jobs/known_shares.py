"""Usage: known_shares.py JOB LIBRARY SECONDS

Computes and waits in turn, and prints as JSON how long the loop and each function took. LIBRARY is known_shares.c.
Each measured function returns when the monotonic clock reaches `until`.
"""

import collections
import ctypes
import itertools
import json
import sys
import threading
from collections.abc import Callable
from time import monotonic, sleep

Function = Callable[[float], None]
totals: dict[str, float] = collections.defaultdict(float)
library = ctypes.CDLL(sys.argv[2])
for name in ("c_long", "c_medium", "c_brief", "c_sleep"):
    getattr(library, name).argtypes = [ctypes.c_double]
    getattr(library, name).restype = None


def timed(function: Function, until: float) -> None:
    before = monotonic()
    function(until)
    totals[function.__name__] += monotonic() - before


def python_long(until: float) -> None:
    while monotonic() < until:
        sum(number * number % 7 for number in range(200))


def python_medium(until: float) -> None:
    while monotonic() < until:
        sorted(map(str, range(100)))


def python_brief(until: float) -> None:
    value = 1
    while monotonic() < until:
        for number in range(50):
            value = (value * 31 + number) % 65521


def python_sleep(until: float) -> None:
    sleep(max(until - monotonic(), 0))


def python_event(until: float) -> None:
    threading.Event().wait(until - monotonic())


def python_then_c(until: float) -> None:
    """Spends a third of its time in its own body."""
    switch = until - (until - monotonic()) * 2 / 3
    while monotonic() < switch:
        for number in range(100):
            divmod(number, 7)
    timed(library.c_medium, until)


def run_freely(end: float, steps: list[tuple[Function, float, int]]) -> None:
    """A step is a function, the seconds of a call, and the number of calls."""
    while monotonic() < end:
        for function, seconds, calls in steps:
            for _ in range(calls):
                timed(function, monotonic() + seconds)


def run_locked(end: float, period: float, steps: list[tuple[Function, float]]) -> None:
    """A step is a function, and the part of the period at which it ends. A late call does not shift the later ones."""
    first = monotonic()
    for turn in itertools.count():
        for function, part in steps:
            timed(function, first + (turn + part) * period)
        if monotonic() >= end:
            return


JOBS: dict[str, Callable[[float], None]] = {
    "python": lambda end: run_freely(
        end,
        [
            (python_long, 0.23, 1),
            (python_brief, 40e-6, 3500),
            (python_sleep, 0.13, 1),
            (python_medium, 0.003, 11),
            (python_event, 0.002, 35),
        ],
    ),
    "mix": lambda end: run_freely(
        end,
        [
            (library.c_long, 0.19, 1),
            (python_brief, 50e-6, 2400),
            (python_then_c, 0.006, 25),
            (python_sleep, 0.001, 60),
            (library.c_brief, 60e-6, 700),
            (library.c_sleep, 0.085, 1),
        ],
    ),
    # It never waits, so it keeps step with a clock of CPU time as well.
    "locked-1/32": lambda end: run_locked(
        end, 1 / 32, [(python_long, 0.45), (library.c_long, 0.75), (python_medium, 0.92), (library.c_medium, 1)]
    ),
    "locked-0.1": lambda end: run_locked(
        end,
        0.1,
        [(python_long, 0.35), (python_sleep, 0.6), (library.c_long, 0.8), (library.c_sleep, 0.92), (python_medium, 1)],
    ),
}

start = monotonic()
JOBS[sys.argv[1]](start + float(sys.argv[3]))
print(json.dumps({"loop": monotonic() - start, **totals}))
