"""The slow job of scripts/quickstart and docs/tutorial.md.

It simulates the queue at a shop's till under several loads, and prints how long a customer waits.
"""

import argparse
import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

LOADS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def mean_wait(load: float, customers: int) -> float:
    """Returns the mean wait in minutes, where serving a customer takes a minute on average."""
    chance = random.Random(1)
    wait = total = 0.0
    for _ in range(customers):
        wait = max(0.0, wait + chance.expovariate(1) - chance.expovariate(load))
        total += wait
    return total / customers


def customers_for(seconds: float) -> int:
    """Returns how many customers keep this machine busy for about that long."""
    trial, started = 100_000, time.process_time()
    mean_wait(LOADS[0], trial)
    return int(round(trial * seconds / (time.process_time() - started) / len(LOADS), -3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("customers", type=int, nargs="?", help="default: as many as take 3 s")
    parser.add_argument("--processes", action="store_true", help="use processes in place of threads")
    options = parser.parse_args()
    customers = options.customers or customers_for(3)

    with ProcessPoolExecutor() if options.processes else ThreadPoolExecutor(4) as pool:
        waits = list(pool.map(mean_wait, LOADS, [customers] * len(LOADS)))
    for index, load in enumerate(LOADS):
        print(f"till {load:.0%} busy: {waits[index]:.1f} minutes")


if __name__ == "__main__":
    main()
