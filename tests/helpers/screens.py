"""Writes nvidia-smi's screens in the layouts of several drivers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

START = datetime(2026, 3, 7, 23, 59, 50)
# The widths of the three cells, and the lines of each GPU.
LAYOUTS = {
    "295": ((31, 22, 22), 2),
    "304": ((31, 22, 22), 2),
    "two lines": ((31, 22, 22), 2),
    "three lines": ((31, 22, 22), 3),
    "wide": ((41, 24, 22), 3),
    "windows": ((41, 24, 22), 3),
}


@dataclass
class Gpu:
    """A text in place of a number is written as it is."""

    index: int = 0
    use: int | str = 80
    mib: int | str = 9000
    watts: int | str = 60
    name: str = "Tesla T4"


def with_unit(value: int | str, unit: str) -> str:
    return value if isinstance(value, str) else f"{value}{unit}"


def gpu_cells(gpu: Gpu, layout: str) -> list[tuple[str, str, str]]:
    (width, _, _), lines = LAYOUTS[layout]
    is_old = layout in ("295", "304")
    index = f" {gpu.index}. " if layout == "295" else f"{gpu.index:4}"
    mode = "" if is_old else "WDDM " if layout == "windows" else "Off"
    bus = f"{'0000' if is_old else '00000000'}:{gpu.index + 0x3A:02X}:00.0 Off "
    unit = "MB" if is_old else "MiB"
    memory = gpu.mib if isinstance(gpu.mib, str) else f"{'58% ' * is_old}{gpu.mib}{unit} / 15360{unit}"
    state = "  30%   55 C  P0" if layout == "295" else "100%   55C   P12" if layout == "windows" else " N/A   55C    P0"
    return [
        (f"{index}  {gpu.name}".ljust(width - len(mode)) + mode, bus, "0 "),
        (
            state + f"{with_unit(gpu.watts, 'W')} / 700W".rjust(width - 16),
            f"{memory} ",
            f"{with_unit(gpu.use, '%')}      Default ",
        ),
        ("", "", "N/A "),
    ][:lines]


def screen(seconds: float, gpus: Sequence[Gpu], layout: str = "two lines", processes: int = 1) -> str:
    widths, _ = LAYOUTS[layout]
    inner = sum(widths) + 2

    def cells(*texts: str) -> str:
        return "|" + "|".join(text.rjust(width) for text, width in zip(texts, widths, strict=True)) + "|"

    def whole(text: str) -> str:
        return f"|{text.ljust(inner)}|"

    edge, rule = f"+{'-' * inner}+", "+" + "+".join("-" * width for width in widths) + "+"
    time = START + timedelta(seconds=seconds)
    lines = [
        (time.strftime("%a %b %d %H:%M:%S %Y") if layout == "windows" else time.ctime()) + " " * 7,
        edge,
        whole(" NVIDIA-SMI 525.60.13    Driver Version: 525.60.13"),
        rule,
        cells(" GPU  Name        Persistence-M", "Bus-Id        Disp.A ", "Volatile Uncorr. ECC "),
        cells(" Fan  Temp  Perf  Pwr:Usage/Cap", "Memory-Usage ", "GPU-Util  Compute M. "),
        rule.replace("-", "="),
    ]
    for gpu in gpus:
        lines += [*(cells(*row) for row in gpu_cells(gpu, layout)), rule]
    lines += ["", edge, whole(" Processes:"), whole("  GPU   GI   CI        PID   Type   Process name"), edge]
    lines += [
        whole(f"    9   N/A  N/A   {1234 + pid * 1111:7}      C   {'python' * (1 + pid % 4)}   123MiB")
        for pid in range(processes)
    ]
    return "\n".join([*lines, edge, ""])
