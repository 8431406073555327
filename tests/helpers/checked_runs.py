"""Describes runs with rounds, and holds them against limits."""

import statistics

from helpers.comparisons import compared, summary


def one_round(seconds, cpu=None, lost=0, cores=4, **more):
    """By default it is one thread that computes whenever it has a CPU."""
    job = {"cpu_seconds": seconds - lost if cpu is None else cpu, "cpu_lost_seconds": lost, "cpu_cores_allowed": cores}
    return {"wall_seconds": seconds, "job": job | more.pop("job", {})} | more


def run_of(rounds):
    """A round is a number of seconds, or whole. A single one makes a run without rounds."""
    rounds = [one if isinstance(one, dict) else one_round(one) for one in rounds]
    made = summary({"run/wall_seconds": sum(one["wall_seconds"] for one in rounds)})
    made["job"] |= rounds[0]["job"]
    for kind in "regions", "counts", "results":
        made[kind] = [joined(marks) for marks in zip(*(one.get(kind, []) for one in rounds), strict=True)]
    return made | ({"rounds": rounds} if len(rounds) > 1 else {})


def joined(marks):
    ways = {"name": min, "region": min, "value": statistics.fmean, "per_second": statistics.fmean}
    return {key: ways.get(key, sum)([mark[key] for mark in marks]) for key in marks[0]}


def checked(jobmeter, a, b, limit="wall_seconds=10%", flag="--fail-above", status=0):
    """The check of the rounds `b` against the rounds `a`."""
    [check] = compared(jobmeter, run_of(a), run_of(b), flag, limit, status=status)["checks"]
    return check


def ruling(check):
    return check["cause"] or check["verdict"]
