"""Writes small logs of nvidia-smi, and reads them with jobmeter."""

from datetime import UTC, datetime, timedelta

from helpers.harness import MIB

NOON = datetime(2026, 1, 14, 12, tzinfo=UTC)
READINGS = "utilization.gpu [%], memory.used [MiB], power.draw [W]"
ONE, OTHER = (90, 7000, 200), (20, 3000, 80)

START = datetime(2025, 6, 13, 23, 59, 58, 250000, UTC)
HEADER = "timestamp, index, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"
DMON_HEADER = (
    "#Date Time gpu pwr gtemp mtemp sm mem mclk pclk pviol tviol fb\n"
    "#YYYYMMDD HH:MM:SS Idx W C C % % MHz MHz % bool MB\n"
)


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).strftime("%Y/%m/%d %H:%M:%S.%f")[:-3]


def rows(times):
    return "".join(f"{stamp(time)}, 0, 50 %, 1000 MiB, 100.00 W\n" for time in times)


def save(jobmeter, content, name="gpu.csv"):
    (jobmeter.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(jobmeter, content, *flags, **options):
    return jobmeter.report(save(jobmeter, content), *flags, **options)


def refusal(jobmeter, content, *flags, status=1):
    result = jobmeter("report", save(jobmeter, content), *flags, status=status)
    assert result.stdout == ""
    return result.stderr


def figures(summary):
    keys = "mean_utilization_percent", "peak_memory_bytes", "joules"
    return summary["run"]["wall_seconds"], [[gpu[key] for key in keys] for gpu in summary["gpus"]]


def expected(seconds, *gpus):
    return seconds, [[use, mib * MIB, watts * seconds] for use, mib, watts in gpus]


def cells(gpu):
    return f"{gpu[0]} %, {gpu[1]} MiB, {gpu[2]}.00 W"
