"""How the lists of a run's rounds are matched up and joined."""

import pytest

from helpers import synthetic


def write_round(folder, number, host, watts, **facts):
    """Writes 100 s of a node whose GPUs, by index, draw `watts`. They have no UUID and no bus id."""
    about = {"record": "run", "name": "job", "run_id": "1", "host": host, "interval_seconds": 1, "round": number}
    gpus = [{"record": "gpu", "id": str(i), "index": i, "visible": True, "uuid_unknown": True} | facts for i in watts]
    signals = {"job_cpu_seconds": 1} | {f"gpu_power_watts:{i}": value for i, value in watts.items()}
    folder.mkdir(exist_ok=True)
    synthetic.write(folder / f"{host}.round-{number}.jmr", signals, records=[about, *gpus])


def test_gpus_without_a_uuid_stay_apart_when_a_round_lacks_one(jobmeter):
    folder = jobmeter.folder / "run"
    write_round(folder, 1, "node", {1: 200, 2: 300})
    write_round(folder, 2, "node", {0: 100, 1: 200, 2: 300})
    write_round(folder, 3, "node", {2: 300})
    joules = {gpu["index"]: gpu["joules"] for gpu in jobmeter.report(folder)["gpus"]}
    assert joules == pytest.approx({0: 10_000, 1: 40_000, 2: 90_000}, rel=0.02)


def test_gpus_that_nothing_tells_apart_are_matched_in_order(jobmeter):
    folder = jobmeter.folder / "run"
    for number in 1, 2:
        write_round(folder, number, "node", {0: 100, 1: 200}, index=None)
    assert [gpu["joules"] for gpu in jobmeter.report(folder)["gpus"]] == pytest.approx([20_000, 40_000], rel=0.02)
