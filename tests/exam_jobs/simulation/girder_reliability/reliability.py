import numpy as np
from mpi4py import MPI

BATCH = 20000
BATCHES = 5000


def draw_resistance(rng):
    strength = rng.lognormal(np.log(355), 0.07, BATCH)
    return strength * rng.normal(9.2, 0.3, BATCH)


def draw_moment(rng):
    return rng.normal(1200, 100, BATCH) + rng.gumbel(800, 130, BATCH)


def count_failures(batch):
    rng = np.random.default_rng([17, batch])
    return np.count_nonzero(draw_moment(rng) > draw_resistance(rng))


def main():
    comm = MPI.COMM_WORLD
    local = sum(count_failures(b) for b in range(comm.rank, BATCHES, comm.size))
    total = comm.reduce(local)
    if comm.rank == 0:
        print(f"failure probability {total / (BATCH * BATCHES):.3e}")


if __name__ == "__main__":
    main()
