"""Writes recordings from a description, following docs/file-format.md and sharing no code with the product."""

import itertools
import json
import struct
import zlib
from typing import NamedTuple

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


LANGUAGES = (None, "python", "native", "c", "c++", "fortran", "rust")
WAITS = (None, "gil", "lock", "sleep", "pipe", "network", "storage", "child", "gpu", "spin", "terminal", "other")
HOLDS_GIL, IN_KERNEL, IS_CUT, TOUCHES_MEMORY = 1, 2, 4, 8
TEXTS, FRAMES, STACKS, THREADS, ACTIVITIES, IDLE, SLICE = range(1, 8)


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0
    module: str = ""
    language: str | int | None = "python"


def native(function, module, file="", line=0, language="native"):
    return Frame(function, file, line, module, language)


class Thread(NamedTuple):
    """The default is a main thread. Without a `name`, it has its program's."""

    pid: int = 100
    tid: int | None = None
    program: str = "python3"
    name: str | None = None
    rank: int = 0


class Activity(NamedTuple):
    """`stack` is a tuple of frames, the outermost first. Without `wait`, the thread is running."""

    stack: tuple = ()
    wait: str | int | None = None
    target: str = ""
    holder: Thread | None = None
    flags: int = 0


def signed(value):
    return varint(zigzag(value))


def section(kind, content):
    return varint(kind) + varint(len(content)) + content


def table_section(kind, first, items):
    head = varint(first) + varint(len(items))
    if kind == TEXTS:
        return section(kind, head + b"".join(text.encode(errors="surrogateescape") + b"\0" for text in items))
    columns = [itertools.pairwise((0, *column)) for column in zip(*items, strict=True)]
    return section(kind, head + varint(len(columns)) + b"".join(signed(b - a) for pairs in columns for a, b in pairs))


class Profile:
    """Describes a profile, for write(profile=...). Times count from the job's start.

    profile = Profile()
    step = Activity((Frame("main", "train.py", 3), Frame("step", "train.py", 9)))
    profile.add_slice(0, 100, {Thread(): {step: 70, Activity(wait="sleep"): 30}})
    """

    def __init__(self, rate=10, layers=("waits", "python", "native")):
        self.rate, self.payloads = rate, []
        self.records = [{"record": "profile_layer", "id": layer, "available": True} for layer in layers]
        self.new_generation(restarts=True)

    def new_generation(self, restarts=False):
        self.generation = None
        self.tables = {kind: {} for kind in range(TEXTS, SLICE)}
        self.unwritten = {kind: [] for kind in self.tables}
        self.earlier = 0 if restarts else self.earlier

    def number(self, kind, item):
        if item not in self.tables[kind]:
            self.tables[kind][item] = len(self.tables[kind]) + 1
            self.unwritten[kind].append(item)
        return self.tables[kind][item]

    def text(self, text):
        return self.number(TEXTS, text) if text else 0

    def thread(self, thread):
        names = self.text(thread.program), self.text(thread.program if thread.name is None else thread.name)
        return self.number(THREADS, (thread.rank, thread.pid, thread.tid or thread.pid, *names))

    def activity(self, activity):
        stack = 0
        for frame in activity.stack:
            language = frame.language if isinstance(frame.language, int) else LANGUAGES.index(frame.language)
            fields = (*map(self.text, (frame.function, frame.file, frame.module)), frame.line, language)
            stack = self.number(STACKS, (stack, self.number(FRAMES, fields)))
        wait = activity.wait if isinstance(activity.wait, int) else WAITS.index(activity.wait)
        holder = self.thread(activity.holder) if activity.holder else 0
        return self.number(ACTIVITIES, (stack, wait, self.text(activity.target), holder, activity.flags))

    def emit(self, sections):
        body = varint(self.generation) + sections
        self.payloads.append(b"\1" + zlib.compress(body) if len(body) > 200 else b"\0" + body)

    def emit_definitions(self):
        for kind, items in self.unwritten.items():
            first = len(self.tables[kind]) - len(items) + 1
            step = 1000 if kind != TEXTS else 60000 // max((4 * len(text) + 1 for text in items), default=1) or 1
            for at in range(0, len(items), step):
                self.emit(table_section(kind, first + at, items[at : at + step]))
            items.clear()

    def counts(self, seconds_of):
        """Returns a row's counts and its last activity."""
        numbered = [(self.activity(activity), seconds) for activity, seconds in seconds_of.items()]
        touches = {self.activity(activity) for activity in seconds_of if activity.flags & TOUCHES_MEMORY}
        out, before = varint(len(numbered)), 0
        for number, seconds in sorted(numbered):
            samples = max(round(seconds * self.rate), seconds > 0 or number in touches)
            out += varint((number - before) << 2 | 3) + varint(samples) + signed(round(seconds * 1000))
            before = number
        return out + signed(numbered[-1][0] - min(numbered)[0])

    def add_slice(self, start, end, threads, ended=(), last_ran=None, queued=None, idle=None):
        """`threads` maps a thread to {activity: seconds}, of which the last is its latest.

        `last_ran` maps a thread to a time, which is otherwise `end`, and `queued` to a share. `idle` maps further
        threads to (activity, the time that it last ran), for all of the slice."""
        self.generation = self.generation or round((START + start) * 1e6)
        length = round((START + end) * 1000) - round((START + start) * 1000)
        idle_numbers = sorted(
            self.number(
                IDLE, (self.thread(thread), self.activity(activity), *divmod(round((START + ran) * 1000), 1000))
            )
            for thread, (activity, ran) in (idle or {}).items()
        )
        runs = [varint(b - a - 1) + varint(1) for a, b in itertools.pairwise((0, *idle_numbers))]
        parts, before = [[b"", 0, len(runs) * length]], 0
        for thread, seconds_of in threads.items():
            if len(parts[-1][0]) > 20000:
                parts, before = [*parts, [b"", 0, 0]], 0
            number = self.thread(thread)
            parts[-1][0] += (
                varint(zigzag(number - before) << 2 | (thread in ended))
                + varint(round((end - (last_ran or {}).get(thread, end)) * 1000))
                + varint(round((queued or {}).get(thread, 0) * 1000))
                + self.counts(seconds_of)
            )
            parts[-1][1] += 1
            parts[-1][2] += sum(round(seconds * 1000) for seconds in seconds_of.values())
            before = number
        self.emit_definitions()
        for place, (rows, row_count, milliseconds) in enumerate(parts, 1):
            head = (length, round((end - start) * self.rate), place < len(parts), self.earlier, 0, length * 1000)
            content = signed(round((START + start) * 1000) - self.generation // 1000) + b"".join(map(varint, head))
            self.emit(section(SLICE, content + varint(len(runs)) + b"".join(runs) + varint(row_count) + rows))
            self.earlier, runs = self.earlier + milliseconds * 1000, []
        return self


def write(
    path,
    signals,
    seconds=100,
    interval=1,
    cores=8,
    quota=None,
    limit=None,
    slurm=False,
    exit_code=0,
    records=(),
    profile=None,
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
        *(profile.records if profile else ()),
        *records,
    ]
    blocks = [(1, "".join(json.dumps(line) + "\n" for line in lines).encode()), (3, payload)]
    blocks += [(4, payload) for payload in (profile.payloads if profile else ())]
    path.write_bytes(b"".join(block(kind, sequence, payload) for sequence, (kind, payload) in enumerate(blocks)))
    return path
