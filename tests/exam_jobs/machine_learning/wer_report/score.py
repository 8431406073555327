import random
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor


def load_pairs(count):
    rng = random.Random(4)
    for _ in range(count):
        truth = rng.choices(range(3000), k=200)
        yield truth, [word if rng.random() > 0.1 else 0 for word in truth if rng.random() > 0.02]


def word_errors(pair):
    truth, heard = pair
    above = list(range(len(heard) + 1))
    for i, expected in enumerate(truth, 1):
        row = [i]
        for j, word in enumerate(heard):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (word != expected)))
        above = row
    return above[-1]


def main():
    pairs = list(load_pairs(560))
    pool = ProcessPoolExecutor(2) if "--fixed" in sys.argv else ThreadPoolExecutor(4)
    with pool:
        errors = sum(pool.map(word_errors, pairs, chunksize=10))
    print(f"WER {errors / sum(len(truth) for truth, _ in pairs):.4f}")


if __name__ == "__main__":
    main()
