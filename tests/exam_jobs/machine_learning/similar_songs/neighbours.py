import numpy as np


def load_vectors(seed, count):
    vectors = np.random.default_rng(seed).standard_normal((count, 768), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def nearest(playlists, songs):
    best = np.empty(len(playlists), dtype=np.int64)
    scores = np.empty((1000, len(songs)), dtype=np.float32)
    for start in range(0, len(playlists), 1000):
        np.matmul(playlists[start : start + 1000], songs.T, out=scores)
        best[start : start + 1000] = scores.argmax(axis=1)
    return best


def main():
    songs = load_vectors(1, 16000)
    best = nearest(load_vectors(2, 24000), songs)
    np.save("nearest.npy", best)
    print(f"coverage {len(np.unique(best)) / len(songs):.3f}")


main()
