"""A GPU for jobs to drive: it tells the NVML stand-in how busy the job has kept it."""

import os
import threading
import time
from pathlib import Path

# As NVIDIA's driver does, it reports the share of a short window in which any kernel ran.
WINDOW_SECONDS = 1 / 6
IDLE_WATTS = 70


class DrivenGpu:
    def __init__(self, shares: tuple[float, ...] = (1,), watts: float = 620, memory_activity: float = 45, **settings):
        """GPU n works for shares[n] of each step. Other settings go to the stand-in as they are."""
        self.shares, self.watts, self.memory_activity = shares, watts, memory_activity
        self.path = Path(os.environ["STAND_IN_NVML"])
        self.fixed = self.path.read_text()
        self.settings = {"used_mib": 52000} | settings
        self.busy_seconds, self.busy_since = 0.0, None
        self.lock = threading.Lock()
        threading.Thread(target=self.publish_forever, daemon=True).start()

    def compute(self, seconds: float) -> None:
        with self.lock:
            self.busy_since = time.monotonic()
        time.sleep(seconds)
        with self.lock:
            self.busy_seconds, self.busy_since = self.busy_seconds + time.monotonic() - self.busy_since, None

    def busy_until(self, now: float) -> float:
        with self.lock:
            return self.busy_seconds + (now - self.busy_since if self.busy_since else 0)

    def publish_forever(self) -> None:
        then, busy_then, celsius = time.monotonic(), 0.0, 35.0
        while True:
            time.sleep(WINDOW_SECONDS)
            now = time.monotonic()
            busy = self.busy_until(now)
            use = min(max((busy - busy_then) / (now - then), 0), 1)
            then, busy_then, celsius = now, busy, celsius + 0.1 * (35 + 35 * use - celsius)
            values = dict(self.settings)
            for index, share in enumerate(self.shares):
                driven = {
                    "utilization": round(100 * use * share),
                    "memory_activity": round(self.memory_activity * use * share),
                    "power": IDLE_WATTS + (self.watts - IDLE_WATTS) * use * share + now % 1,
                    "temperature": round(celsius),
                    "processes": f"{os.getpid()}:{self.settings['used_mib']}",
                }
                values |= {f"{index}.{key}": value for key, value in driven.items() if key not in self.settings}
            draft = self.path.with_suffix(".new")
            draft.write_text("".join(f"{key}={value}\n" for key, value in values.items()) + self.fixed)
            draft.replace(self.path)
