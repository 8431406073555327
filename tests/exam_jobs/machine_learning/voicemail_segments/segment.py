import sys
import time
from multiprocessing import Pool

import numpy as np


def detect_speech(seed):
    rng = np.random.default_rng(seed)
    audio = rng.normal(size=(3000, 160)) * rng.random((3000, 1))
    energy = np.convolve((audio**2).mean(axis=1), np.ones(5) / 5, "same")
    return int((energy > 0.3).sum())


def collect(ticket, fixed):
    while not fixed and not ticket.ready():
        time.sleep(0.1)
    return ticket.get()


def main():
    frames = 0
    with Pool(2) as pool:
        for mailbox in range(40):
            tickets = [pool.apply_async(detect_speech, (mailbox * 2 + n,)) for n in range(2)]
            frames += sum(collect(ticket, "--fixed" in sys.argv) for ticket in tickets)
    print(f"{frames / 100:.1f} s of speech")


if __name__ == "__main__":
    main()
