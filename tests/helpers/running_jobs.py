"""Writes the recording of a job that still runs on another machine."""

import json
import time

from helpers import synthetic
from helpers.synthetic import START, Profile, Thread, block

SLICE_SECONDS = 10


def write_running_job(path, seconds, activity_at, signals, more_records=()):
    """`activity_at` gives the main thread's activity at a time. `signals` are as for synthetic.write()."""
    profile = Profile()
    for start in range(0, seconds, SLICE_SECONDS):
        profile.add_slice(start, start + SLICE_SECONDS, {Thread(): {activity_at(start): SLICE_SECONDS}})
    series = [[*synthetic.entity_of(key), synthetic.step_of(key)] for key in signals]
    records = [
        {"record": "run", "name": "long", "run_id": "1", "host": "far", "unix": time.time() - seconds}
        | {"monotonic": START, "interval_seconds": 1},
        {"record": "series", "id": "0", "series": series},
        {"record": "host", "cpu_count": 8},
        {"record": "allocation", "id": "0", "affinity_cores": 8},
        {"record": "start", "id": "0", "monotonic": START},
        *profile.records,
        *more_records,
    ]
    blocks = [(1, "".join(json.dumps(record) + "\n" for record in records).encode())]
    blocks += [(3, synthetic.samples(signals, seconds, 1)[0]), *((4, payload) for payload in profile.payloads)]
    path.write_bytes(b"".join(block(kind, sequence, payload) for sequence, (kind, payload) in enumerate(blocks)))
    return path


def write_job_that_turns(path, seconds, turn, before, after):
    """It uses one core until `turn`, and from then on only if `after` is no wait."""
    cores = {"job_cpu_seconds": lambda at: float(at <= turn or not after.wait)}
    return write_running_job(path, seconds, lambda at: before if at < turn else after, cores)
