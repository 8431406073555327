"""Compares jobmeter's GPU figures with nvidia-smi's. Usage: check_gpu.py JOBMETER [COMMAND...]"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import gpu_load

MIB = 1 << 20
FIELDS = ["utilization.gpu", "memory.used", "memory.total", "power.draw", "temperature.gpu", "clocks.sm"]


def record_beside_nvidia_smi(jobmeter, command):
    query = ["nvidia-smi", "--id=0", "--format=csv,noheader,nounits"]
    uuid = subprocess.check_output([*query, "--query-gpu=uuid"], text=True).strip()
    run = [jobmeter, "run", "--name", "check-gpu", "--interval", "0.1", "--summary", "json", "--", *command]
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen([*query, f"--query-gpu={','.join(FIELDS)}", "--loop-ms=100"], stdout=log) as logger:
            result = subprocess.run(
                run, env=os.environ | {"CUDA_VISIBLE_DEVICES": uuid}, stderr=subprocess.PIPE, text=True
            )
            logger.terminate()
        log.seek(0)
        rows = [line.split(",") for line in log if line.endswith("\n") and line.count(",") == len(FIELDS) - 1]
    if result.returncode:
        sys.exit(f"The load failed:\n{result.stderr[:2000]}")
    columns = {
        name: [float(row[i]) for row in rows if "[" not in row[i] and "N/A" not in row[i]]
        for i, name in enumerate(FIELDS)
    }
    return json.loads(result.stderr.splitlines()[-1]), uuid, columns


def compare(name, ours, theirs, tolerance):
    agrees = ours is None if theirs is None else ours is not None and abs(ours - theirs) <= tolerance
    shown = ["unknown" if value is None else f"{value:.6g}" for value in (ours, theirs)]
    print(f"{'ok   ' if agrees else 'WRONG'} {name:<28}{shown[0]:>14}{shown[1]:>14}   within {tolerance:.3g}")
    return agrees


def main():
    jobmeter, *command = sys.argv[1:]
    summary, uuid, columns = record_beside_nvidia_smi(jobmeter, command or [sys.executable, gpu_load.__file__])
    if [gpu["uuid"] for gpu in summary["gpus"]] != [uuid]:
        sys.exit(f"jobmeter did not list exactly {uuid}: {summary['gpus']} {summary['warnings']}")
    gpu, wall = summary["gpus"][0], summary["run"]["wall_seconds"]

    def theirs(field, statistic, scale=1):
        return statistic(columns[field]) * scale if columns[field] else None

    watts = theirs("power.draw", statistics.mean)
    print(f"{gpu['name']}, driver {summary['nodes'][0]['drivers']['nvidia']['version']}")
    print(f"{'':<34}{'jobmeter':>14}{'reference':>14}")
    rows = [
        ("mean_utilization_percent", theirs("utilization.gpu", statistics.mean), 5),
        ("peak_memory_bytes", theirs("memory.used", max, MIB), 16 * MIB),
        ("memory_total_bytes", theirs("memory.total", max, MIB), MIB),
        ("mean_watts", watts, 0.05 * (watts or 0)),
        ("joules", theirs("power.draw", statistics.mean, wall), 0.1 * (watts or 0) * wall),
        ("peak_temperature_celsius", theirs("temperature.gpu", max), 2),
        ("mean_clock_hertz", theirs("clocks.sm", statistics.mean, 1e6), 1e8),
    ]
    agreed = [compare(key, gpu[key], reference, tolerance) for key, reference, tolerance in rows]
    if not command and gpu["mean_utilization_percent"] is not None:
        agreed.append(compare("busy seconds", gpu["mean_utilization_percent"] / 100 * wall, gpu_load.BUSY_SECONDS, 1))
    if not command and gpu["used_by_job"] is not None:
        # CUDA's own context adds a few hundred MiB.
        agreed.append(
            compare("job_peak_memory_bytes", gpu["job_peak_memory_bytes"], 1.5 * gpu_load.HELD_BYTES, 512 * MIB)
        )
    print(f"used_by_job: {gpu['used_by_job']}. The recording is in {Path(summary['run']['folder'])}.")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
