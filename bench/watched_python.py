"""One busy thread, 28 frames deep, and some that sleep. Usage: watched_python.py THREADS [FILE TO COUNT THE WORK IN]"""

import mmap
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

DEPTH = 28


def descend(levels: int, work: Callable[[], None]) -> None:
    if levels:
        descend(levels - 1, work)
    else:
        work()


def compute() -> None:
    with open(sys.argv[2] if sys.argv[2:] else "/dev/zero", "r+b") as file:
        counter = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    while True:
        total = 0
        for number in range(1000):
            total += number * number
        counter[0] += 1


def sleep() -> None:
    time.sleep(86400)


for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=descend, args=(DEPTH - 5, sleep), daemon=True).start()
Path("/proc/self/comm").write_text("watched_job")
descend(DEPTH - 3, compute)
