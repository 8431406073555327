import sys

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

LINK = 0.25


def snapshot(count):
    rng = np.random.default_rng(4)
    centres = rng.uniform(0, 100, (120, 3))
    return centres[rng.integers(0, 120, count)] + rng.normal(0, 0.5, (count, 3))


def link_particles(positions):
    if "--fixed" in sys.argv:
        return KDTree(positions).query_pairs(LINK, output_type="ndarray")
    pairs = []
    for i, here in enumerate(positions):
        distance2 = ((positions[i + 1 :] - here) ** 2).sum(axis=1)
        pairs.extend((i, i + 1 + j) for j in np.flatnonzero(distance2 <= LINK**2))
    return np.array(pairs)


def halo_sizes(pairs, count):
    graph = coo_matrix((np.ones(len(pairs)), pairs.T), shape=(count, count))
    _, labels = connected_components(graph, directed=False)
    sizes = np.bincount(labels)
    return sizes[sizes >= 10]


if __name__ == "__main__":
    particles = snapshot(17000)
    haloes = halo_sizes(link_particles(particles), len(particles))
    print(len(haloes), "haloes, largest", haloes.max())
