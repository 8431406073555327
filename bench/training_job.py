"""Trains a small network on made-up pictures, with four loader processes, until it is killed."""

import itertools

import torch
from torch import nn


class Pictures(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 20_000

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        picture = nn.functional.interpolate(torch.rand(1, 3, 48, 48), size=32, mode="bilinear")[0]
        return (picture.flip(2) - picture.mean()) / picture.std(), index % 10


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


model = nn.Sequential(block(3, 16), block(16, 32), block(32, 64), nn.Flatten(), nn.Dropout(), nn.Linear(1024, 10))
optimizer = torch.optim.AdamW(model.parameters())
loader = torch.utils.data.DataLoader(Pictures(), batch_size=32, shuffle=True, num_workers=4)
for _ in itertools.count():
    for pictures, labels in loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(pictures), labels).backward()
        optimizer.step()
    torch.save(model.state_dict(), "checkpoint.pt")
