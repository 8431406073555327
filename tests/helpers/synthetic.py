"""Writes recordings from a description, following docs/file-format.md and sharing no code with the product."""

import json
import struct
import zlib

GIB = 1 << 30
STEP = 1e-4
START = 1000.0
GAUGE_WORDS = (
    "memory",
    "percent",
    "threads",
    "processes",
    "usable",
    "watts",
    "celsius",
    "hertz",
    "throttled_by",
    "filesystem",
    "mapped",
)


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def zigzag(value):
    return value << 1 if value >= 0 else (-value << 1) - 1


def block(kind, sequence, payload, version=1):
    start, end = b"\xf7JMR" + bytes([kind, version]), struct.pack("<II", sequence, len(payload))
    header = start + struct.pack("<H", zlib.crc32(start + end) & 0xFFFF) + end
    return header + struct.pack("<I", zlib.crc32(header + payload)) + payload


def blocks_of(recording):
    """The kind, sequence number and payload of each block of an intact recording."""
    at = 0
    while at < len(recording):
        sequence, size = struct.unpack_from("<II", recording, at + 8)
        yield recording[at + 4], sequence, recording[at + 20 : at + 20 + size]
        at += 20 + size


def records_in(path):
    for kind, _, payload in blocks_of(path.read_bytes()):
        if kind in (1, 2):
            yield from map(json.loads, (zlib.decompress(payload) if kind == 2 else payload).splitlines())


def value_at(signal, time):
    """A signal is a number, a function of time, or a list of (until, value)."""
    if isinstance(signal, list):
        return next((value for until, value in signal if time <= until), signal[-1][1])
    return signal(time) if callable(signal) else signal


def entity_of(key):
    name, _, entity = key.partition(":")
    default = "0" if name.startswith(("job_", "cgroup_", "gpu_")) else ""
    return name, entity or default


def samples(signals, seconds, interval):
    payload, last, totals, last_time = bytearray(b"\0"), {}, {}, 0
    for tick in range(round(seconds / interval) + 1):
        microseconds = round((START + tick * interval) * 1e6)
        payload += varint(zigzag(microseconds - last_time) << 1)
        last_time = microseconds
        for key, signal in signals.items():
            value = value_at(signal, tick * interval)
            is_gauge = any(word in key for word in GAUGE_WORDS)
            if value is None or (is_gauge and tick == 0):
                payload += varint(1 << 2 | 3)
                continue
            totals[key] = value if is_gauge else totals.get(key, 0) + (value * interval if tick else 0)
            steps = round(totals[key] / step_of(key))
            payload += varint(zigzag(steps - last.get(key, 0)) << 2 | 1)
            last[key] = steps
        payload += b"\0"
    return bytes(payload), totals


def step_of(key):
    return 1 if "bytes" in key else STEP


def write(
    path, signals, seconds=100, interval=1, cores=8, quota=None, limit=None, slurm=False, exit_code=0, records=()
):
    """`signals` maps "metric" or "metric:entity" to a gauge's level or a counter's rate. None is no reading."""
    payload, totals = samples(signals, seconds, interval)
    usage = {key.removeprefix("job_"): total for key, total in totals.items() if key.startswith("job_")}
    gpus = sorted({entity_of(key)[1] for key in signals if key.startswith("gpu_")})
    allocation = {"affinity_cores": cores, "cpu_quota_cores": quota, "cgroup_memory_limit_bytes": limit}
    scheduler = {"name": "slurm"} | ({} if slurm is True else slurm) if slurm else None
    lines = [
        {"record": "run", "name": "synthetic", "run_id": "1", "host": "node", "command": ["synthetic"], "unix": 1.7e9}
        | {"monotonic": START, "interval_seconds": interval, "scheduler": scheduler},
        {"record": "series", "id": "0", "series": [[*entity_of(key), step_of(key)] for key in signals]},
        {"record": "host", "cpu_count": cores},
        {"record": "allocation", "id": "0", "machine_memory_bytes": 64 * GIB} | allocation,
        {"record": "start", "id": "0", "monotonic": START},
        *(
            {"record": "gpu", "id": gpu, "index": int(gpu) if gpu.isdigit() else 0, "sensor": "nvidia", "visible": True}
            | {"memory_total_bytes": 80 * GIB, "top_clock_hertz": 2e9}
            for gpu in gpus
        ),
        {"record": "end", "id": "0", "monotonic": START + seconds, "exit_code": exit_code, "reaped": usage},
        {"record": "remainder", "id": "0", "total": usage},
        {"record": "close"},
        *records,
    ]
    path.write_bytes(block(1, 0, "".join(json.dumps(line) + "\n" for line in lines).encode()) + block(3, 1, payload))
    return path
