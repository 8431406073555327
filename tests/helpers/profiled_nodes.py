"""Writes the recordings of a launch whose nodes have described profiles."""

from helpers import launches, synthetic


def write_profiled_node(folder, host, ranks, profile, world_size=None, seconds=10, **more):
    """`ranks` are numbers, and `profile` is a synthetic.Profile."""
    ranks = [launches.Rank(number, launches.working()) for number in ranks]
    launch = {"world_size": world_size or len(ranks)}
    path = launches.write_node(folder, host, ranks, seconds=seconds, launch=launch, records=profile.records, **more)
    with path.open("ab") as file:
        for sequence, payload in enumerate(profile.payloads, 2):
            file.write(synthetic.block(4, sequence, payload))
    return path


def write_lone_job(folder, profile, seconds=10, **more):
    return synthetic.write(folder / "lone.jmr", {"job_cpu_seconds": 1}, seconds, profile=profile, **more)
