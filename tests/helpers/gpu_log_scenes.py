"""Writes nvidia-smi logs from a description."""

from datetime import datetime, timedelta

from helpers.synthetic import value_at

START = datetime(2026, 1, 15, 9)
NAMES = {
    "use": "utilization.gpu [%]",
    "mib": "memory.used [MiB]",
    "total": "memory.total [MiB]",
    "watts": "power.draw [W]",
}


def write_log(path, times, *gpus):
    """Each GPU maps the same keys of NAMES to signals. It has no row at a time when one of them is None."""
    lines = [", ".join(["timestamp", "index", *(NAMES[key] for key in gpus[0])])]
    for time in times:
        stamp = (START + timedelta(seconds=time)).strftime("%Y/%m/%d %H:%M:%S.000")
        for index, signals in enumerate(gpus):
            values = [value_at(signals[key], time) for key in gpus[0]]
            if None not in values:
                lines.append(", ".join(map(str, [stamp, index, *values])))
    path.write_text("\n".join(lines) + "\n")
    return path
