import torch
from torch import nn


def load_impressions(count):
    features = torch.randn(count, 256)
    return features, (features[:, :8].sum(dim=1) > 1).float()


def run_epoch(model, optimiser, features, clicks):
    for batch in torch.randperm(len(clicks)).split(2048):
        logits = model(features[batch]).squeeze(1)
        loss = nn.functional.binary_cross_entropy_with_logits(logits, clicks[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return loss.item()


def main():
    torch.manual_seed(1)
    features, clicks = load_impressions(32768)
    layers = [nn.Linear(256, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 1)]
    model = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(model.parameters())
    for epoch in range(5):
        print(epoch, run_epoch(model, optimiser, features, clicks))


main()
