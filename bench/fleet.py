"""How long `jobmeter fleet` takes for 1,000 workers. They are simulated, and repeat a real agent's answers."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from helpers.agents import Agent, Prometheus
from helpers.harness import BUILD, Jobmeter, StandInGpus
from stand_ins.workers import Workers

WORKERS = 1000
SILENT = 50
ROUNDS = 5
TARGET_SECONDS = 3


def real_answers(folder: Path) -> tuple[str, str]:
    gpus = StandInGpus(folder)
    gpus.set(gpus=4, utilization=80, nvlinks="switch")
    agent = Agent(Jobmeter(BUILD / "jobmeter", folder), "--host-name", "NAME_HERE", env=gpus.env)
    try:
        time.sleep(1.5)
        return agent.ask("/status").text, agent.ask("/metrics").text
    finally:
        agent.stop()


def simulate(workers: Workers, answer: str) -> list[str]:
    return [workers.add(answer.replace("NAME_HERE", f"node{i}").encode()) for i in range(WORKERS)]


def median_seconds(command: list[str]) -> tuple[float, str]:
    times = []
    for _ in range(ROUNDS):
        start = time.monotonic()
        result = subprocess.run(command, check=True, capture_output=True, text=True)
        times.append(time.monotonic() - start)
    return statistics.median(times), result.stdout


def measure(title: str, flags: list[str], expected: dict[str, int], baseline: float) -> bool:
    seconds, table = median_seconds([str(BUILD / "jobmeter"), "fleet", *flags])
    states = Counter(state for line in table.splitlines()[1:-2] for state in expected if f"  {state}" in line)
    is_met = states == expected and seconds < TARGET_SECONDS
    print(f"{title:<28} {seconds:5.2f} s {seconds / baseline:5.1f}x  {dict(states)}  {'ok' if is_met else 'MISSED'}")
    return is_met


def main() -> int:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name, Workers() as workers:
        folder = Path(name)
        status, metrics = real_answers(folder)
        hosts = simulate(workers, status)
        curl = ["curl", "--silent", "--noproxy", "*", "--parallel", "--parallel-immediate", "--parallel-max", "300"]
        baseline, _ = median_seconds([*curl, *(f"http://{host}/status" for host in hosts)])
        print(f"{'curl --parallel, no parsing':<28} {baseline:5.2f} s")
        results = [measure("agents", ["--hosts", ",".join(hosts)], {"busy": WORKERS}, baseline)]
        hosts[:SILENT] = [workers.silent() for _ in range(SILENT)]
        some_dead = {"busy": WORKERS - SILENT, "dead": SILENT}
        results.append(measure(f"agents, {SILENT} of them silent", ["--hosts", ",".join(hosts)], some_dead, baseline))

        scrape = {"job_name": "jobmeter", "static_configs": [{"targets": simulate(workers, metrics)}]}
        config = {"global": {"scrape_interval": "15s"}, "scrape_configs": [scrape]}
        (folder / "prometheus.yml").write_text(json.dumps(config))
        with Prometheus(folder) as prometheus:
            prometheus.wait_for(f"count(jobmeter_host_info) == {WORKERS}")
            results.append(measure("Prometheus", ["--prometheus", prometheus.url], {"busy": WORKERS}, baseline))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
