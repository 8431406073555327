"""Starts ranks as a launcher would, by its variables, so that a test decides when each comes and how it ends."""

import json

from helpers.harness import wait_until


def open_mpi(jobmeter, rank, size, key="launch"):
    # Tests run side by side.
    key = f"{key}-{jobmeter.folder}"
    return {
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_SIZE": str(size),
        "OMPI_COMM_WORLD_LOCAL_SIZE": str(size),
        "PMIX_NAMESPACE": key,
        "OMPI_MCA_orte_precondition_transports": f"secret-{key}",
    }


def start_ranks(jobmeter, size, *arguments, key="launch"):
    """Each rank's script sees its number as $R."""
    return [start_rank(jobmeter, rank, size, *arguments, key=key) for rank in range(size)]


def start_rank(jobmeter, rank, size, *arguments, key="launch", env=None, **options):
    env = open_mpi(jobmeter, rank, size, key) | {"R": str(rank)} | (env or {})
    return jobmeter.start("run", "--summary", "json", *arguments, env=env, **options)


def summaries_in(*texts):
    return [json.loads(line) for text in texts for line in text.splitlines() if line.startswith('{"schema"')]


def finish(processes):
    """Waits for them all. Gives their statuses, and all that they said on stderr."""
    texts = [process.communicate(timeout=60)[1] for process in processes]
    return [process.returncode for process in processes], "".join(texts)


def the_summary(processes):
    statuses, text = finish(processes)
    assert statuses == [0] * len(processes), text
    (summary,) = summaries_in(text)
    return summary


def run_folders(jobmeter):
    return sorted(jobmeter.folder.glob("jobmeter-results/*/*"))


def wait_for_recorders(jobmeter):
    wait_until(lambda: "jobmeter-rec" not in jobmeter.processes().values())


def by_rank(summary, key):
    return {rank["rank"]: rank[key] for rank in summary["ranks"]}
