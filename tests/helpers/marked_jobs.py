"""Runs the jobs of tests/workloads/marked.c, which mark regions."""

from helpers.harness import BUILD

MARKED = str(BUILD / "tests" / "marked")


def by_name(items):
    return {item["name"]: item for item in items}


def record(jobmeter, job, *flags):
    """The regions by name, the seconds that the job itself timed, and the summary."""
    result = jobmeter.record(*flags, MARKED, job)
    truth = {name: float(seconds) for name, seconds in map(str.split, result.stdout.splitlines())}
    return by_name(result.summary["regions"]), truth, result.summary
