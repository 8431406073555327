"""Usage: feed_gpu.py loader WORKERS | checkpoint. A real PyTorch training that drives the stand-in for a GPU."""

import sys
import time

import torch

from driven_gpu import DrivenGpu


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 100000

    def __getitem__(self, index):
        return decode(), index % 10


def decode():
    image = torch.rand(1, 3, 64, 64)
    for _ in range(40):
        image = torch.nn.functional.avg_pool2d(image, 3, stride=1, padding=1)
    return image[0]


def save_checkpoint(state, seconds):
    for _ in until(seconds):
        torch.save(state, "checkpoint.pt")


def until(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def train(scene, workers=0):
    gpu = DrivenGpu()
    if scene == "loader":
        for _ in zip(until(8), torch.utils.data.DataLoader(Images(), 16, num_workers=int(workers)), strict=False):
            gpu.compute(0.04)
        return
    state = {f"layer{number}": torch.rand(64, 64) for number in range(200)}
    for _ in range(3):
        gpu.compute(2.5)
        save_checkpoint(state, 3)
    gpu.compute(2.5)


torch.set_num_threads(1)
train(*sys.argv[1:])
