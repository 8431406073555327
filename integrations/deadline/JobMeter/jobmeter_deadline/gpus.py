"""This machine's GPUs, from `jobmeter status` or else nvidia-smi, within a time limit."""

import contextlib
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field

MIB = 1 << 20
SMI_FIELDS = "index,pci.bus_id,utilization.gpu,memory.used,memory.total,temperature.gpu"
VENDOR_OF_SENSOR = {"nvidia": "NVIDIA", "amd_gpu": "AMD"}


class Unreadable(Exception):
    pass


class TooSlow(Unreadable):
    pass


@dataclass
class Gpu:
    index: int
    address: str
    percent: float | None
    used_bytes: float | None
    total_bytes: float | None
    celsius: float | None
    # Its NVLinks reach these: the addresses of other cards, and of switches.
    peers: set[str] = field(default_factory=set)


def run(words: list[str], deadline: float) -> str:
    # A process that is stuck in the driver outlives a kill. So there is no pipe to drain, and no long wait afterwards.
    with contextlib.ExitStack() as stack:
        try:
            out, complaints = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=complaints,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise Unreadable(f"cannot start {words[0]}: {error}") from error
        try:
            status = process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
            raise TooSlow(f"{words[0]} did not answer in time") from None
        out.seek(0)
        complaints.seek(0)
        text = out.read(MIB).decode(errors="replace")
        if status != 0:
            cause = complaints.read(300).decode(errors="replace").strip() or text[:300].strip()
            raise Unreadable(f"{words[0]} ended with status {status}: {cause}")
        return text


def reading(value: object, scale: int = 1) -> float | None:
    """Return None for null, and for nvidia-smi's [N/A] and the like."""
    try:
        number = float(str(value)) * scale
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def address(text: object) -> str:
    """The domain has four digits in some places and eight in others."""
    return str(text).strip().lower()[-12:]


def from_jobmeter(program: str, deadline: float) -> list[Gpu]:
    text = run([program, "status", "--format", "json"], deadline)
    try:
        status = json.loads(text)
        cards = status["gpus"]
        for problem in status["problems"]:
            # Or the processor's own graphics would pass for the cards that are missing.
            vendor = VENDOR_OF_SENSOR.get(problem["sensor"])
            if not cards or (vendor and not any(card["vendor"] in (vendor, "NVIDIA") for card in cards)):
                raise Unreadable(problem["reason"])
        # Renderers count CUDA or HIP devices, and the processor's own graphics are not among them.
        cards = (
            [card for card in cards if card["vendor"] == "NVIDIA"]
            or [card for card in cards if not card["shares_system_memory"]]
            or cards
        )
        return [
            Gpu(
                int(card["index"]),
                address(card["pci_bus_id"]),
                reading(card["utilization_percent"]),
                reading(card["memory_used_bytes"]),
                reading(card["memory_total_bytes"]),
                reading(card["temperature_celsius"]),
                {
                    "switch" if peer["kind"] == "switch" else address(peer["pci_bus_id"])
                    for peer in card["nvlink_peers"] or []
                    if peer["kind"] == "switch" or (peer["kind"] != "cpu" and peer["pci_bus_id"])
                },
            )
            for card in cards
        ]
    except (ValueError, LookupError, TypeError) as error:
        raise Unreadable(f"{program} printed no status: {error!r}") from error


def from_nvidia_smi(program: str, deadline: float) -> list[Gpu]:
    table = run([program, f"--query-gpu={SMI_FIELDS}", "--format=csv,noheader,nounits"], deadline)
    gpus = {}
    for line in table.splitlines():
        cells = [cell.strip() for cell in line.split(",")]
        if len(cells) == 6 and cells[0].isdecimal():
            index, bus, percent, used, total, celsius = cells
            figures = reading(percent), reading(used, MIB), reading(total, MIB), reading(celsius)
            gpus[int(index)] = Gpu(int(index), address(bus), *figures)
    if not gpus:
        raise Unreadable(f"{program} listed no GPU: {table[:300].strip()}")
    if len(gpus) > 1:
        add_links(program, gpus, deadline)
    return list(gpus.values())


def add_links(program: str, gpus: dict[int, Gpu], deadline: float) -> None:
    try:
        # `topo -m` would be simpler, but Windows lacks it.
        text = run([program, "nvlink", "-R"], deadline)
    except TooSlow:
        raise
    except Unreadable:
        return  # Cards without NVLink may refuse the question.
    gpu = None
    for line in text.splitlines():
        if heading := re.match(r"GPU (\d+):", line):
            gpu = gpus.get(int(heading[1]))
        elif gpu and (link := re.search(r"Remote Device ([0-9A-Fa-f:]+\.[0-9A-Fa-f])", line)):
            gpu.peers.add(address(link[1]))


def find_nvidia_smi() -> str | None:
    places = [os.environ.get("PATH", os.defpath)]
    if sys.platform == "win32":
        # A service's PATH may be short, and older drivers keep the program in a folder of their own.
        places.append(os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32"))
        places.append(os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "NVIDIA Corporation", "NVSMI"))
    return shutil.which("nvidia-smi", path=os.pathsep.join(places))


def read_gpus(jobmeter: str, seconds: float) -> list[Gpu]:
    """Gives none on a machine with neither program, such as a Worker that renders on its CPU."""
    deadline = time.monotonic() + seconds
    program = shutil.which(jobmeter) if sys.platform == "linux" else None
    nvidia_smi = find_nvidia_smi()
    if program:
        try:
            return from_jobmeter(program, deadline)
        except Unreadable as error:
            if not nvidia_smi or isinstance(error, TooSlow):
                raise
    return from_nvidia_smi(nvidia_smi, deadline) if nvidia_smi else []


def pools(chosen: list[Gpu], everyone: list[Gpu]) -> list[list[Gpu]]:
    """Groups the chosen cards that NVLink joins, directly or through a switch."""
    cards = {gpu.address for gpu in everyone}

    def linked(a: Gpu, b: Gpu) -> bool:
        return a.address in b.peers or b.address in a.peers or bool((a.peers & b.peers) - cards)

    groups: list[list[Gpu]] = []
    for gpu in chosen:
        joined = [group for group in groups if any(linked(gpu, other) for other in group)]
        groups = [group for group in groups if group not in joined] + [sum(joined, [gpu])]
    return groups
