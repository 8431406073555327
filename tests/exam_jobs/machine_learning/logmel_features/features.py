import sys

import numpy as np

RATE, FFT, BANDS = 16000, 512, 64


def mel_filters():
    top = 2595 * np.log10(1 + RATE / 1400)
    edges = (700 * (10 ** (np.linspace(0, top, BANDS + 2) / 2595) - 1)).tolist()
    bank = np.zeros((BANDS, FFT // 2 + 1))
    for band in range(BANDS):
        low, mid, high = edges[band : band + 3]
        for k in range(FFT // 2 + 1):
            hz = k * RATE / FFT
            bank[band, k] = max(0.0, min((hz - low) / (mid - low), (high - hz) / (high - mid)))
    return bank


def power_spectrum(clip):
    frames = np.lib.stride_tricks.sliding_window_view(clip, FFT)[::160]
    return np.abs(np.fft.rfft(frames * np.hanning(FFT))) ** 2


def main():
    rng = np.random.default_rng(1)
    shared = mel_filters() if "--fixed" in sys.argv else None
    rows = []
    for _ in range(620):
        power = power_spectrum(rng.normal(size=RATE // 2))
        bank = mel_filters() if shared is None else shared
        rows.append(np.log(np.einsum("tk,bk->tb", power, bank) + 1e-6).mean(axis=0))
    np.save("features.npy", rows)
    print(np.mean(rows))


main()
