"""What a callback gets: a run as a tree of objects, with the names that perun gives them."""

from __future__ import annotations

import enum
import importlib
from types import SimpleNamespace
from typing import Any

Number = float


class Named(str, enum.Enum):
    pass


class Text(Named):
    def __str__(self) -> str:
        return str(self.value)

    @property
    def symbol(self) -> str:
        return str(self.value)


class Factor(float, enum.Enum):
    @property
    def symbol(self) -> str:
        return ["p", "n", "µ", "m", "", "k", "M", "G", "T"][list(type(self)).index(self)]

    def __str__(self) -> str:
        return self.symbol


def _enum(base: Any, name: str, words: str = "", **members: object) -> Any:
    return base(name, {**{word.upper(): word for word in words.split()}, **members}, module=__name__)


class MonitorStatus(enum.Enum):
    SETUP = 1
    READY = 2
    RUNNING = 3
    PROCESSING = 4
    SCRIPT_ERROR = 5
    PERUN_ERROR = 6
    SP_ERROR = 7
    MPI_ERROR = 8
    FILE_NOT_FOUND = 9
    CLOSED = 10


NodeType = _enum(enum.Enum, "NodeType", APP=1, MULTI_RUN=2, RUN=3, NODE=4, DEVICE_GROUP=5, SENSOR=6)
MetricType = _enum(
    Text,
    "MetricType",
    "runtime power cpu_power gpu_power dram_power other_power energy cpu_energy gpu_energy dram_energy other_energy "
    "cpu_util gpu_util other_util dram_mem gpu_mem net_read net_write disk_read disk_write cpu_clock gpu_clock "
    "n_runs money co2",
    OTHER_MEM="other_memory",
)
AggregateType = _enum(Named, "AggregateType", "sum mean max min")
DeviceType = _enum(Named, "DeviceType", "rack node socket cpu sysio gpu ram disk net fan other")
Unit = _enum(
    Text,
    "Unit",
    JOULE="J",
    WATT="W",
    BYTE="B",
    BYTES_PER_SECOND="B/s",
    SECOND="s",
    PERCENT="%",
    SCALAR="",
    GRAM="g",
    HZ="Hz",
)
Magnitude = _enum(
    Factor, "Magnitude", PICO=1e-12, NANO=1e-9, MICRO=1e-6, MILLI=1e-3, ONE=1, KILO=1e3, MEGA=1e6, GIGA=1e9, TERA=1e12
)


class MetricMetaData(SimpleNamespace):
    """It has the attributes unit, mag, dtype, min, max and fill."""


class Metric(SimpleNamespace):
    """It has the attributes type, value, metric_md and agg."""


class Stats(SimpleNamespace):
    """It has the attributes type, metric_md, sum, mean, std, max and min, and the mean again as value."""


class RawData(SimpleNamespace):
    """It has the attributes timesteps, values and alt_values, and their t_md, v_md and alt_v_md."""


class Region(SimpleNamespace):
    """id, raw_data, runs_per_rank, metrics"""


def _array(numbers: list[float] | None) -> Any:
    try:
        return None if numbers is None else importlib.import_module("numpy").array(numbers)
    except ImportError:
        return numbers


def _scale(plain: dict[str, Any] | None) -> MetricMetaData | None:
    return MetricMetaData(**plain | {"unit": Unit(plain["unit"]), "mag": Magnitude(plain["mag"])}) if plain else None


def _metric(plain: dict[str, Any]) -> Metric | Stats:
    fields = plain | {"type": MetricType(plain["type"]), "metric_md": _scale(plain["metric_md"])}
    if "agg" in plain:
        return Metric(**fields | {"agg": AggregateType(plain["agg"])})
    return Stats(**fields, value=plain["mean"])


def _region(plain: dict[str, Any]) -> Region:
    return Region(
        id=plain["id"],
        raw_data={int(rank): _array(times) for rank, times in plain["raw_data"].items()},
        runs_per_rank=_metric(plain["runs_per_rank"]),
        metrics={metric.type: metric for metric in map(_metric, plain["metrics"])},
        processed=True,
    )


class DataNode:
    """This is a run, round, host, group of devices or sensor. Samples are NumPy arrays, or lists without NumPy."""

    def __init__(self, plain: dict[str, Any]) -> None:
        self._plain = plain
        self.id: str = plain["id"]
        self.type = NodeType(plain["type"])
        self.metadata: dict[str, Any] = plain["metadata"]
        self.nodes = {name: DataNode(node) for name, node in plain["nodes"][0].items()}
        self.metrics = {metric.type: metric for metric in map(_metric, plain["metrics"].values())}
        self.deviceType = plain["deviceType"] and DeviceType(plain["deviceType"])
        self.regions = plain["regions"] and {name: _region(region) for name, region in plain["regions"].items()}
        raw = plain.get("raw_data")
        self.raw_data = raw and RawData(**{key: (_scale if key.endswith("_md") else _array)(raw[key]) for key in raw})
        self.processed = True

    def toDict(self) -> dict[str, Any]:
        """Return the node as perun's JSON has it."""
        return self._plain
