import math
import sys
from multiprocessing import Pool

DISTRICTS = {"harbour": 300, "old_town": 200, "vineyard": 400, "uplands": 19000, "quarry": 250}
DT = 0.005
RECORD = [3.5 * math.sin(0.05 * i) * math.exp(-i / 2500) for i in range(4000)]


def yield_acceleration(cell):
    slope = math.radians(15 + cell * 7 % 18)
    return 9.81 * math.tan(math.radians(36) - slope)


def sliding_block(threshold):
    speed = slip = 0.0
    for ground in RECORD:
        if ground > threshold or speed > 0:
            speed = max(0.0, speed + (ground - threshold) * DT)
            slip += speed * DT
    return slip


def assess(task):
    name, cells = task
    return name, sum(sliding_block(yield_acceleration(c)) > 0.15 for c in cells)


def main():
    tasks = [(name, range(count)) for name, count in DISTRICTS.items()]
    if "--fixed" in sys.argv:
        tasks = [(n, c[i : i + 250]) for n, c in tasks for i in range(0, len(c), 250)]
    unstable = dict.fromkeys(DISTRICTS, 0)
    with Pool(2) as pool:
        for name, count in pool.imap_unordered(assess, tasks):
            unstable[name] += count
    print(unstable)


if __name__ == "__main__":
    main()
