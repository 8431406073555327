"""How long the report of a long GPU log takes, beside pandas.read_csv merely loading it with its dates."""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas

from measuring import JOBMETER, verdict, wall_seconds

ROWS = 1_000_000
ROUNDS = 11
START = datetime(2026, 1, 5, 9, tzinfo=UTC)
Row = Callable[[datetime, int, int, int, float], str]


def smi_time(moment: datetime) -> str:
    return moment.strftime("%Y/%m/%d %H:%M:%S.%f")[:-3]


def with_units(moment: datetime, gpu: int, use: int, mib: int, watts: float) -> str:
    return f"{smi_time(moment)}, {gpu}, {use} %, {mib} MiB, {watts:.2f} W"


def without_units(moment: datetime, gpu: int, use: int, mib: int, watts: float) -> str:
    return f"{smi_time(moment)}, {gpu}, {use}, {mib}, {watts:.2f}"


def with_many_fields(moment: datetime, gpu: int, use: int, mib: int, watts: float) -> str:
    return (
        f"{smi_time(moment)}, {gpu}, NVIDIA H100 80GB HBM3, {use} %, {use // 2} %, {mib} MiB, 81559 MiB, "
        f"{watts:.2f} W, 700.00 W, {40 + use // 3}, 1980 MHz, 0x0000000000000004"
    )


def from_a_script(moment: datetime, _gpu: int, use: int, mib: int, watts: float) -> str:
    return f"{moment.isoformat(timespec='microseconds')[:-6]},{use},{mib},{watts:.3f}"


FIELDS = "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]"
MANY_FIELDS = (
    "timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.used [MiB], memory.total [MiB], "
    "power.draw [W], enforced.power.limit [W], temperature.gpu, clocks.sm [MHz], clocks_event_reasons.active"
)
LOGS: list[tuple[str, int, str, Row]] = [
    ("8 GPUs, 5 columns", 8, FIELDS, with_units),
    ("the same with nounits", 8, FIELDS, without_units),
    ("8 GPUs, 12 columns", 8, MANY_FIELDS, with_many_fields),
    ("a script's log of 1 GPU", 1, "timestamp,gpu_util,mem_used_mb,power_w", from_a_script),
]


def write_log(path: Path, gpus: int, header: str, row: Row) -> None:
    chance = random.Random(1)
    with path.open("w") as file:
        print(header, file=file)
        for i in range(ROWS):
            moment = START + timedelta(seconds=i // gpus + i % gpus * 0.002 + chance.random() * 0.001)
            use = chance.randint(0, 100)
            print(row(moment, i % gpus, use, chance.randint(60000, 60100), 100 + use * 5 + chance.random()), file=file)


def pandas_seconds(path: Path) -> float:
    """Python's start and the import of pandas are left out."""
    start = time.perf_counter()
    frame = pandas.read_csv(path, parse_dates=["timestamp"])
    seconds = time.perf_counter() - start
    if frame["timestamp"].dtype.kind != "M":
        sys.exit("pandas did not read the dates")
    return seconds


def bench(name: str, gpus: int, header: str, row: Row) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gpu.csv")
        write_log(path, gpus, header, row)
        # Writing it back to the disk would disturb the first rounds.
        os.sync()
        rounds = [(wall_seconds([JOBMETER, "report", str(path)]), pandas_seconds(path)) for _ in range(ROUNDS)]
        own, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name}, {path.stat().st_size / 1e6:.0f} MB: jobmeter {own:.2f} s, pandas {peer:.2f} s")
    return verdict("the report over read_csv", own / peer, 0.5, "x")


if __name__ == "__main__":
    print(f"{ROWS:,} rows, beside pandas {pandas.__version__}")
    met = [bench(*log) for log in LOGS]
    sys.exit(not all(met))
