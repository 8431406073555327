import json
import sys

import numpy as np


def retrieve(rng, users):
    items = rng.integers(0, 90000, (users, 40))
    scores = rng.integers(0, 1000, (users, 40))
    order = np.argsort(-scores, axis=1)
    return np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)


def to_records(first, items, scores):
    rows = enumerate(zip(items.tolist(), scores.tolist(), strict=True), first)
    return [json.dumps({"user": user, "items": a, "scores": b}) for user, (a, b) in rows]


def write_candidates(records):
    sys.stdout.write("\n".join(records) + "\n")


def main():
    rng = np.random.default_rng(6)
    for first in range(0, 8400, 200):
        write_candidates(to_records(first, *retrieve(rng, 200)))


main()
