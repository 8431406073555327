"""The slow job of docs/tutorial.md: python3 queues.py CUSTOMERS

It simulates the queue at a shop's till under several loads, and prints how long a customer waits.
"""

import random
import sys

LOADS = [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def mean_wait(load: float, customers: int) -> float:
    """Returns the mean wait in minutes, where serving a customer takes a minute on average."""
    chance = random.Random(1)
    wait = total = 0.0
    for _ in range(customers):
        wait = max(0.0, wait + chance.expovariate(1) - chance.expovariate(load))
        total += wait
    return total / customers


def main() -> None:
    customers = [int(sys.argv[1])] * len(LOADS)
    waits = list(map(mean_wait, LOADS, customers))
    for index, load in enumerate(LOADS):
        print(f"till {load:.0%} busy: {waits[index]:.1f} minutes")


if __name__ == "__main__":
    main()
