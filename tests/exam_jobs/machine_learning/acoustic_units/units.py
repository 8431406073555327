import numpy as np
from sklearn.cluster import KMeans


def load_frames(count):
    frames = np.random.default_rng(3).standard_normal((count, 128), dtype=np.float32)
    frames -= frames.mean(axis=0)
    return frames


def fit_codebook(frames):
    model = KMeans(512, init="random", n_init=1, max_iter=25, random_state=0, copy_x=False)
    return model.fit(frames)


def perplexity(labels):
    share = np.bincount(labels) / len(labels)
    share = share[share > 0]
    return float(np.exp(-(share * np.log(share)).sum()))


def main():
    model = fit_codebook(load_frames(100000))
    np.save("codebook.npy", model.cluster_centers_)
    print(f"perplexity {perplexity(model.labels_):.1f}")


main()
