"""Writes files with the columns of CodeCarbon's versions."""

import csv
import io
import uuid
from datetime import datetime, timedelta

FIGURES = "duration emissions emissions_rate cpu_power gpu_power ram_power cpu_energy gpu_energy ram_energy "
PLACE = "country_name country_iso_code region cloud_provider cloud_region os python_version "
MACHINE = "cpu_count cpu_model gpu_count gpu_model longitude latitude ram_total_size tracking_mode "
USE = "cpu_utilization_percent gpu_utilization_percent ram_utilization_percent ram_used_gb "
COLUMNS = {
    "1.2": "timestamp experiment_id project_name duration emissions energy_consumed country_name country_iso_code "
    "region on_cloud cloud_provider cloud_region",
    "2.1": f"timestamp project_name run_id {FIGURES} energy_consumed {PLACE} {MACHINE} on_cloud",
    "2.4": f"timestamp project_name run_id {FIGURES} energy_consumed {PLACE} codecarbon_version {MACHINE} on_cloud pue",
    "3.2": f"timestamp project_name run_id experiment_id {FIGURES} energy_consumed water_consumed {PLACE} "
    f"codecarbon_version {MACHINE} {USE} on_cloud pue wue",
    "tasks": f"task_name timestamp project_name run_id {FIGURES} energy_consumed {PLACE} codecarbon_version {MACHINE} "
    "on_cloud",
}
START = datetime(2026, 3, 17, 9)


def run_id(number):
    return str(uuid.UUID(int=number << 96 | number))


def row(number, seconds=600, gpu_watts=300, pue=1.0, start=None, energy_seconds=None, **cells):
    """Run `number` starts that many days in. Its CPU takes 60 W and its memory 10 W, at 400 g a kWh."""
    watts = {"cpu": 60.0, "gpu": gpu_watts, "ram": 10.0}
    kwh = {f"{part}_energy": pue * power * (energy_seconds or seconds) / 3.6e6 for part, power in watts.items()}
    end = (start or START + timedelta(days=number)) + timedelta(seconds=seconds)
    return {
        "timestamp": end.isoformat(timespec="seconds"),
        "project_name": "demo",
        "run_id": run_id(number),
        "experiment_id": run_id(999),
        "duration": seconds,
        "emissions": 0.4 * sum(kwh.values()),
        "emissions_rate": 0.4 * sum(kwh.values()) / seconds,
        **{f"{part}_power": power for part, power in watts.items()},
        **kwh,
        "energy_consumed": sum(kwh.values()),
        "country_name": "Korea, South",
        "country_iso_code": "KOR",
        "os": "Linux-6.1.0-x86_64",
        "python_version": "3.11.7",
        "codecarbon_version": "2.4.2",
        "cpu_count": 8,
        "cpu_model": "Some CPU @ 3.00GHz",
        "gpu_count": 1,
        "gpu_model": "1 x NVIDIA T4",
        "ram_total_size": 26.5,
        "tracking_mode": "machine",
        "on_cloud": "N",
        "pue": pue,
        **dict.fromkeys(["water_consumed", "wue", *USE.split()], 0.0),
    } | cells


def text(rows, version="2.4", header=True, columns=None, **dialect):
    out = io.StringIO()
    names = columns or COLUMNS[version].split()
    writer = csv.DictWriter(out, names, extrasaction="ignore", lineterminator="\n", **dialect)
    if header:
        writer.writeheader()
    writer.writerows([one | {"experiment_id": one["run_id"]} for one in rows] if version == "1.2" else rows)
    return out.getvalue()
