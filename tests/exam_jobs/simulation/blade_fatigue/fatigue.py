import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np


def turning_points(signal):
    slope = np.diff(signal)
    return signal[1:-1][slope[:-1] * slope[1:] < 0].tolist()


def rainflow_damage(peaks):
    stack, damage = [], 0.0
    for peak in peaks:
        stack.append(peak)
        while len(stack) >= 3:
            span = abs(stack[-2] - stack[-3])
            if abs(stack[-1] - stack[-2]) < span:
                break
            mean = (stack[-2] + stack[-3]) / 2
            damage += (span / (1 - mean / 900) / 2000) ** 4.5
            del stack[-3:-1]
    return damage


def assess_gauge(gauge):
    stress = np.random.default_rng(gauge).normal(120, 35, 300_000)
    return rainflow_damage(turning_points(stress))


def main():
    executor = ProcessPoolExecutor if "--fixed" in sys.argv else ThreadPoolExecutor
    with executor(4) as pool:
        damage = list(pool.map(assess_gauge, range(48)))
    print(f"worst damage {max(damage):.5f}")


if __name__ == "__main__":
    main()
