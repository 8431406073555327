import torch
from torch import nn


def design_table(count):
    shapes = torch.rand(count, 16) * 2 - 1
    lift = torch.sin(2 * shapes[:, :1]) + shapes[:, 1:2] * shapes[:, 2:3]
    return shapes, lift


def build_model():
    return nn.Sequential(nn.Linear(16, 512), nn.SiLU(), nn.Linear(512, 512), nn.SiLU(), nn.Linear(512, 1))


def train_epoch(model, optimizer, shapes, lift):
    for batch in torch.randperm(len(shapes)).split(2048):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(shapes[batch]), lift[batch]).backward()
        optimizer.step()


def main():
    torch.manual_seed(5)
    model = build_model()
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    shapes, lift = design_table(32768)
    for _ in range(5):
        train_epoch(model, optimizer, shapes, lift)
    shapes, lift = design_table(2048)
    with torch.no_grad():
        print(f"test error {nn.functional.mse_loss(model(shapes), lift):.4f}")


if __name__ == "__main__":
    main()
