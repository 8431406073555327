"""Usage: train_transformer.py SECONDS

Trains a small transformer on made-up text, in one thread.
"""

import sys
import time

import torch
from torch import nn

WORDS = 2000

torch.set_num_threads(1)
encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 4, 256, batch_first=True), num_layers=2)
model = nn.Sequential(nn.Embedding(WORDS, 64), encoder, nn.Linear(64, WORDS))
optimizer = torch.optim.AdamW(model.parameters())
texts = torch.utils.data.TensorDataset(torch.randint(WORDS, (256, 33)))
loader = torch.utils.data.DataLoader(texts, batch_size=16, shuffle=True)
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    for (words,) in loader:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(words[:, :-1]).flatten(0, 1), words[:, 1:].flatten()).backward()
        optimizer.step()
