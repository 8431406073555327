"""What the agent costs, beside node_exporter with its default collectors, and how long status takes."""

import contextlib
import http.client
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from helpers.agents import free_port, server_program
from helpers.harness import StandInGpus, wait_until
from measuring import JOBMETER, QUIET, cpu_seconds, verdict

SCRAPE_INTERVAL = 15
SPACED_SCRAPES = 100
PAUSE_SECONDS = 0.1
MANY_SCRAPES = 100_000
SCRAPES_A_CONNECTION = 10


@dataclass
class Server:
    pid: int
    connection: http.client.HTTPConnection

    def scrape(self) -> bytes:
        self.connection.request("GET", "/metrics")
        response = self.connection.getresponse()
        if response.status != 200:
            sys.exit(f"A scrape got the status {response.status}")
        return response.read()

    def answers(self) -> bool:
        try:
            return bool(self.scrape())
        except OSError:
            self.connection.close()
            return False

    def cpu(self) -> float:
        return cpu_seconds([self.pid])

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 1e6


@contextlib.contextmanager
def serving(command: list[str], env: dict[str, str]) -> Iterator[Server]:
    """The command's last word is the flag for its address."""
    port = free_port()
    with subprocess.Popen([*command, f"127.0.0.1:{port}"], env=os.environ | env, **QUIET) as process:
        try:
            server = Server(process.pid, http.client.HTTPConnection("127.0.0.1", port, timeout=10))
            wait_until(server.answers)
            yield server
        finally:
            process.terminate()


def compare(servers: dict[str, Server]) -> list[bool]:
    """Scrapes come in turn and with pauses, so that each finds cold caches, as one from Prometheus does."""
    before = {name: server.cpu() for name, server in servers.items()}
    for _ in range(SPACED_SCRAPES):
        for server in servers.values():
            server.scrape()
        time.sleep(PAUSE_SECONDS)
    scrape = {name: (server.cpu() - before[name]) / SPACED_SCRAPES for name, server in servers.items()}
    before = {name: server.cpu() for name, server in servers.items()}
    time.sleep(2 * SCRAPE_INTERVAL)
    whole = {name: (server.cpu() - before[name]) / 2 + scrape[name] for name, server in servers.items()}

    print(f"{'':<24}{'series':>8}{'CPU a scrape':>22}{f'CPU in {SCRAPE_INTERVAL} s, with one':>24}{'resident':>12}")
    for name, server in servers.items():
        series = sum(not line.startswith(b"#") for line in server.scrape().splitlines())
        costs = (f"{cost[name] * 1e3:.2f} ms, {cost[name] / cost['node_exporter']:.3f}x" for cost in (scrape, whole))
        print(f"{name:<24}{series:>8}{next(costs):>22}{next(costs):>24}{server.resident_mb():>9.1f} MB")
    agents = [name for name in servers if name != "node_exporter"]
    return [
        *(verdict(f"{name}: CPU a scrape", scrape[name] / scrape["node_exporter"], 0.1, "x") for name in agents),
        *(verdict(f"{name}: resident", servers[name].resident_mb(), 8, " MB") for name in agents),
    ]


def endure(server: Server) -> list[bool]:
    print(f"{MANY_SCRAPES:,} scrapes with 8 GPUs, on a new connection for every {SCRAPES_A_CONNECTION}")
    sizes, descriptors = [], []
    for number in range(1, MANY_SCRAPES + 1):
        server.scrape()
        if number in (1000, MANY_SCRAPES):
            sizes.append(server.resident_mb())
            descriptors.append(len(os.listdir(f"/proc/{server.pid}/fd")))
        if number % SCRAPES_A_CONNECTION == 0:
            server.connection.close()
    return [
        verdict("growth of memory after the first 1,000", sizes[1] - sizes[0], 0.1, " MB"),
        verdict("growth of descriptors", descriptors[1] - descriptors[0], 1, ""),
    ]


def time_status(env: dict[str, str]) -> bool:
    def once() -> float:
        start = time.monotonic()
        subprocess.run([JOBMETER, "status", "--format", "json"], env=os.environ | env, check=True, **QUIET)
        return time.monotonic() - start

    return verdict("status with 8 GPUs, median of 11", statistics.median(once() for _ in range(11)), 0.3, " s")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        gpus = StandInGpus(Path(folder))
        gpus.set(gpus=8, utilization=90, used_mib=40000, nvlinks="switch", gpm=1, processes=f"{os.getpid()}:40000")
        agent = [JOBMETER, "agent", "--listen"]
        commands = {
            "node_exporter": ([server_program("prometheus-node-exporter"), "--web.listen-address"], {}),
            "agent": (agent, {}),
            "agent with 8 GPUs": (agent, gpus.env),
        }
        servers = {name: stack.enter_context(serving(*command)) for name, command in commands.items()}
        met = [*compare(servers), *endure(servers["agent with 8 GPUs"]), time_status(gpus.env)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
