import sys

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Plants(Dataset):
    def __init__(self, keep):
        rng = np.random.default_rng(9)
        shape = (900, 1200, 3)
        self.photos = [Image.fromarray(rng.integers(0, 256, shape, np.uint8)) for _ in range(16)]
        self.keep, self.small = keep, {}

    def __len__(self):
        return 320

    def __getitem__(self, index):
        photo = index % len(self.photos)
        image = self.small.get(photo)
        if image is None:
            image = self.photos[photo].resize((48, 48), Image.Resampling.LANCZOS)
            if self.keep:
                self.small[photo] = image
        pixels = np.rot90(np.asarray(image, np.float32) / 255, index // 16)
        return torch.from_numpy(pixels.copy()).permute(2, 0, 1), photo % 4


def train(model, loader):
    for images, labels in loader:
        loss = nn.functional.cross_entropy(model(images), labels)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.01 * weight.grad
    return loss.item()


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    net = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Flatten(), nn.Linear(1152, 4))
    print(train(net, DataLoader(Plants("--fixed" in sys.argv), batch_size=16, num_workers=1)))
