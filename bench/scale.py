"""How the report's time, memory and size grow with nodes and duration, on recordings made through the real writer."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from many_ranks import bench_ranks
from measuring import BUILD, JOBMETER, QUIET, run_parts, verdict

HOUR = 3600
MB = 1e6


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU time, {self.peak_bytes / MB:.0f} MB"


def measure(*command: str | Path) -> Cost:
    started = time.monotonic()
    process = subprocess.Popen(command, **QUIET)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} failed with status {process.returncode}")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


@dataclass
class Result:
    report: Cost
    page_bytes: int
    gzip: Cost | None


def report_on(nodes: int, seconds: int, ranks: int = 8, with_gzip: bool = False, profiled: bool = False) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        shape = [str(nodes), str(seconds), "8", str(ranks), *(["profiled"] if profiled else [])]
        measure(BUILD / "tests" / "cluster_recording", folder, *shape)
        files, page = sorted(Path(folder).iterdir()), Path(folder, "report.html")
        result = Result(measure(JOBMETER, "report", folder, "-o", page), page.stat().st_size, None)
        size = sum(file.stat().st_size for file in files)
        print(f"{nodes} nodes x 8 GPUs x {ranks} ranks x {seconds} s: {size / MB:.0f} MB of recordings")
        print(f"  HTML report: {result.report}; the page has {result.page_bytes / MB:.2f} MB")
        if with_gzip:
            result.gzip = measure("gzip", "-1", "--stdout", *files)
            print(f"  gzip -1:     {result.gzip}")
        return result


def bench_growth() -> list[bool]:
    small, large, long = report_on(51, HOUR), report_on(512, HOUR, with_gzip=True), report_on(51, 10 * HOUR)
    assert large.gzip
    return [
        verdict("time, over that of gzip -1", large.report.seconds / large.gzip.seconds, 1, ""),
        verdict("memory", large.report.peak_bytes / MB, 300, " MB"),
        verdict("time for ten times the nodes", large.report.seconds / small.report.seconds, 12, " times"),
        verdict("time for ten times the duration", long.report.seconds / small.report.seconds, 12, " times"),
    ]


def bench_page() -> list[bool]:
    # Both durations fill all the columns of the heat map, and the first all the points of the charts.
    sizes = [report_on(1000, 479, profiled=True).page_bytes, report_on(1000, 14, ranks=128, profiled=True).page_bytes]
    return [verdict("the page of 1,000 nodes", max(sizes) / MB, 5, " MB")]


if __name__ == "__main__":
    print(f"On {len(os.sched_getaffinity(0))} cores")
    run_parts({"growth": bench_growth, "page": bench_page, "ranks": bench_ranks})
