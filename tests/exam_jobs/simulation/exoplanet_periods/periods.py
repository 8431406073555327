import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np

PERIODS = np.geomspace(2, 200, 3000)


def observations(star):
    rng = np.random.default_rng(star)
    days = np.sort(rng.uniform(0, 400, 120))
    speed = 9 * np.sin(2 * np.pi * days / rng.uniform(3, 90)) + rng.normal(0, 3, 120)
    return days, speed - speed.mean()


def periodogram(days, speed):
    power = []
    for block in np.array_split(PERIODS, 30):
        phase = np.exp(2j * np.pi / block[:, None] * days)
        power.append(np.abs((phase * speed).sum(axis=1)) ** 2)
    return np.concatenate(power)


def best_period(star):
    return PERIODS[periodogram(*observations(star)).argmax()]


if __name__ == "__main__":
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = list(pool.map(best_period, range(500), chunksize=5))
    np.savetxt("periods.txt", found)
    print(f"median period {np.median(found):.2f}")
