"""Usage: job.py mpi4py|gloo. Rank 1 has five times the work of the others."""

import sys
import time

launched = time.monotonic()
if sys.argv[1] == "gloo":
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    rank = dist.get_rank()

    def on_any_rank(holds):
        count = torch.tensor([int(holds)])
        dist.all_reduce(count)
        return count.item()
else:
    from mpi4py import MPI

    rank, on_any_rank = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.allreduce


def solve(rounds):
    total = 0
    for number in range(rounds):
        total += number * number


# The imports must be a small part of the run, however busy the machine is.
end = time.monotonic() + max(4, 2 * (time.monotonic() - launched))
while not on_any_rank(time.monotonic() > end):
    solve(400000 * (5 if rank == 1 else 1))
