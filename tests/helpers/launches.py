"""Writes the recordings of a launch of several ranks, from a description."""

import json
import subprocess
from dataclasses import dataclass, field

from helpers import synthetic
from helpers.harness import BUILD
from helpers.synthetic import GIB, START

NAMED_PREFIXES = ("region_", "work_", "program_", "rank_gpu_")


@dataclass
class Rank:
    """`signals` are as in synthetic.write, without the rank in their entities."""

    number: int
    signals: dict = field(default_factory=dict)
    seconds: float | None = None
    end: dict | None = field(default_factory=dict)
    allocation: dict = field(default_factory=dict)
    is_lost: bool = False

    def own_signals(self, seconds):
        last = self.seconds or seconds
        for key, signal in self.signals.items():
            name, _, entity = key.partition(":")
            own = f"{name}:{self.number}/{entity}" if name.startswith(NAMED_PREFIXES) else f"{name}:{self.number}"
            yield own, lambda time, signal=signal: synthetic.value_at(signal, time) if time <= last else None

    def records(self, seconds, totals):
        own, ended = {"id": str(self.number)}, START + (self.seconds or seconds)
        suffix = f":{self.number}"
        usage = {
            key[4 : -len(suffix)]: total for key, total in totals.items() if key.endswith(suffix) and key[:4] == "job_"
        }
        allocation = {"affinity": "0-7", "affinity_cores": 8, "machine_memory_bytes": 64 * GIB}
        yield {"record": "allocation"} | own | allocation | self.allocation
        yield {"record": "start", "monotonic": START} | own
        if self.is_lost:
            yield {"record": "lost", "monotonic": ended} | own
        elif self.end is not None:
            yield {"record": "end", "monotonic": ended, "exit_code": 0, "reaped": usage} | own | self.end
            yield {"record": "remainder", "total": usage} | own


def working(cores=1, memory=GIB, **more):
    return {
        "job_cpu_seconds": cores,
        "job_user_seconds": cores,
        "job_memory_bytes": memory,
        "job_verified_memory_bytes": memory,
        "job_processes": 1,
    } | {f"job_{name}": value for name, value in more.items()}


def regions(**shares):
    """Each is open for that share of the time."""
    return {
        f"region_{kind}:{name}": value
        for name, share in shares.items()
        for kind, value in (("seconds", share), ("calls", 0.1), ("never_closed_calls", 0))
    }


def gpu(index, use=100, watts=600, **more):
    signals = {"utilization_percent": use, "power_watts": lambda time: watts + time % 2, "power_limit_watts": 700}
    signals |= {"job_processes": 1, "other_processes": 0, "unknown_processes": 0, "memory_bytes": 60 * GIB}
    return {f"gpu_{name}:{index}": value for name, value in (signals | more).items()}


def write_node(
    folder, host, ranks, signals=None, seconds=100, launch=None, about=None, records=(), is_closed=True, profile=None
):
    signals = dict(signals or {})
    for rank in ranks:
        signals |= dict(rank.own_signals(seconds))
    payload, totals = synthetic.samples(signals, seconds, 1)
    launch = {"launcher": "openmpi", "key": "1a", "world_size": len(ranks), "local_size": len(ranks)} | (launch or {})
    about = {"name": "app", "run_id": "1", "host": host, "unix": 1.7e9, "monotonic": START, "launch": launch} | (
        about or {}
    )
    gpus = sorted({key.partition(":")[2] for key in signals if key.startswith("gpu_")})
    lines = [
        {"record": "run", "command": ["app"], "interval_seconds": 1} | about,
        {
            "record": "series",
            "id": "0",
            "series": [[*synthetic.entity_of(key), synthetic.step_of(key)] for key in signals],
        },
        {"record": "host", "cpu_count": 8},
        *({"record": "gpu", "id": id, "index": int(id), "sensor": "nvidia", "visible": True} for id in gpus),
        *(record for rank in ranks for record in rank.records(seconds, totals)),
        *([{"record": "close", "cpu_seconds": 0.1}] if is_closed else []),
        *(profile.records if profile else ()),
        *records,
    ]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / (f"{host}.round-{about['round']}.jmr" if "round" in about else f"{host}.jmr")
    text = "".join(json.dumps(line) + "\n" for line in lines)
    blocks = [(1, text.encode()), (3, payload), *((4, payload) for payload in (profile.payloads if profile else ()))]
    path.write_bytes(b"".join(synthetic.block(kind, number, payload) for number, (kind, payload) in enumerate(blocks)))
    return path


def write_launch(folder, nodes, launch=None, **common):
    """`nodes` maps a host to its ranks, or to the arguments of write_node."""
    nodes = {host: node if isinstance(node, dict) else {"ranks": node} for host, node in nodes.items()}
    launch = {"world_size": sum(len(node["ranks"]) for node in nodes.values())} | (launch or {})
    for host, node in nodes.items():
        write_node(folder, host, **(common | node | {"launch": launch | node.get("launch", {})}))
    return folder


def spread(signals_of_ranks, a_node):
    """Nodes n1, n2, ... with that many ranks each."""
    ranks = [Rank(number, signals) for number, signals in enumerate(signals_of_ranks)]
    return {f"n{first // a_node + 1}": ranks[first : first + a_node] for first in range(0, len(ranks), a_node)}


def cluster_recording(parent, nodes, seconds, gpus, ranks):
    """tests/helpers/cluster_recording.c says what it holds."""
    folder = parent / "cluster"
    folder.mkdir()
    subprocess.run(
        [BUILD / "tests" / "cluster_recording", folder, *map(str, (nodes, seconds, gpus, ranks))], check=True
    )
    return folder


def as_rank(rank, ranks, key):
    """The variables that Open MPI gives one of that many ranks on one host."""
    sizes = {"RANK": rank, "SIZE": ranks, "LOCAL_SIZE": ranks}
    return {f"OMPI_COMM_WORLD_{name}": str(size) for name, size in sizes.items()} | {"PMIX_NAMESPACE": key}
