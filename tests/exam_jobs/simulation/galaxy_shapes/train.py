import sys

import numpy as np
import torch
from scipy import ndimage
from torch.utils.data import DataLoader, Dataset


def remove_cosmic_rays(stamp):
    smooth = ndimage.median_filter(stamp, size=7)
    return np.where(stamp - smooth > 0.5, smooth, stamp)


class Stamps(Dataset):
    def __init__(self, count):
        rng = np.random.default_rng(0)
        y, x = np.mgrid[-24:24, -24:24]
        self.ratios = rng.uniform(0.3, 1, (count, 1)).astype("f4")
        light = np.exp(-np.hypot(x, y / self.ratios[:, None]) / 8)
        self.stamps = (light + rng.normal(0, 0.05, light.shape)).astype("f4")
        self.cleaned = {}

    def __len__(self):
        return len(self.stamps)

    def __getitem__(self, index):
        stamp = self.cleaned.get(index)
        if stamp is None:
            stamp = remove_cosmic_rays(self.stamps[index])
            if "--fixed" in sys.argv:
                self.cleaned[index] = stamp
        return stamp.ravel(), self.ratios[index]


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(2304, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = DataLoader(Stamps(192), batch_size=32, shuffle=True)
    for _ in range(9):
        for stamps, ratios in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(stamps), ratios)
            loss.backward()
            optimizer.step()
    print(f"loss {loss.item():.5f}")


if __name__ == "__main__":
    main()
