"""Usage: train_ddp.py [FAILING_RANK]. Data-parallel training over gloo; that rank fails in the first attempt."""

import os
import sys

import torch
import torch.distributed as dist

has_failed = os.path.exists("has-failed")
# torchrun's store outlives a restart, and gloo would find the old addresses in it.
store, rank, size = next(dist.rendezvous("env://"))
dist.init_process_group("gloo", store=dist.PrefixStore(str(has_failed), store), rank=rank, world_size=size)
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
torch.manual_seed(rank)
for step in range(20):
    if step == 10 and sys.argv[1:] == [str(rank)] and not has_failed:
        open("has-failed", "x").close()
        os._exit(3)
    optimizer.zero_grad()
    model(torch.randn(32, 64)).square().mean().backward()
    optimizer.step()
if rank == 0:
    print(f"weights {model.module.weight.sum().item():.5f}")
dist.barrier()
dist.destroy_process_group()
# A thread of gloo's can abort the process while the interpreter shuts down.
sys.stdout.flush()
os._exit(0)
