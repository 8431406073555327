import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits


def load_embeddings(speaker):
    return np.random.default_rng(speaker).normal(size=(500, 192))


def fit_whitener(embeddings):
    centred = embeddings - embeddings.mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
    return vectors / np.sqrt(values)


def process_speaker(speaker):
    return float(np.square(fit_whitener(load_embeddings(speaker))).sum())


def main():
    threads = 1 if "--fixed" in sys.argv else 2
    with ProcessPoolExecutor(2, initializer=threadpool_limits, initargs=(threads,)) as pool:
        print(round(sum(pool.map(process_speaker, range(340))), 3))


if __name__ == "__main__":
    main()
