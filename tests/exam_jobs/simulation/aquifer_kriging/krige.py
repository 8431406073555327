import sys
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

WELLS = 200


def start_worker():
    if "--fixed" in sys.argv:
        threadpool_limits(1)


def covariance(a, b):
    return np.exp(-np.hypot(a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1]) / 12)


def kriging_weights(between_wells, to_targets, nugget):
    return np.linalg.solve(between_wells + nugget * np.eye(WELLS), to_targets)


def map_month(month):
    rng = np.random.default_rng(month)
    wells, targets = rng.uniform(0, 50, (WELLS, 2)), rng.uniform(0, 50, (60, 2))
    head = 0.2 * wells[:, 0] + rng.normal(0, 0.4, WELLS)
    near, far = covariance(wells, wells), covariance(wells, targets)
    maps = [head @ kriging_weights(near, far, n) for n in np.linspace(0.02, 0.3, 10)]
    return np.mean(maps)


def main():
    with get_context("spawn").Pool(2, start_worker) as pool:
        levels = pool.map(map_month, range(280), chunksize=2)
    print(f"mean head {np.mean(levels):.4f}")


if __name__ == "__main__":
    main()
