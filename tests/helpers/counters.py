"""Counters in synthetic trees that rise with the clock, through tests/stand_ins/rising_counters.c."""

import time

from helpers.harness import BUILD


def let_counters_rise(jobmeter):
    # LD_PRELOAD cannot hold a path with spaces.
    folders = [str(BUILD / "tests"), *filter(None, [jobmeter.env.get("LD_LIBRARY_PATH")])]
    jobmeter.env |= {"LD_LIBRARY_PATH": ":".join(folders), "LD_PRELOAD": "librising_counters.so"}
    jobmeter.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"


def rising(per_second, start=0, wrap=0, form="t"):
    """What to write into a file in place of a counter's digits."""
    return f"<<{form} {round(start)} {round(per_second)} {time.monotonic_ns()} {wrap}>>"


def with_rising_field(table, start, per_second, wrap=0):
    """Makes the 64-bit field of a binary table that holds `start` rise."""
    field = round(start).to_bytes(8, "little")
    assert table.count(field) == 1
    return table.replace(field, rising(per_second, start, wrap, "b").encode())
