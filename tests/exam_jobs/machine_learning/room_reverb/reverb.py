from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft

SAMPLES, TAIL = 120000, 8000
SIZE = fft.next_fast_len(SAMPLES + TAIL, real=True)


def room_response(rng):
    decay = np.exp(-np.arange(TAIL, dtype=np.float32) / np.float32(rng.uniform(500, 2000)))
    return rng.standard_normal(TAIL, dtype=np.float32) * decay


def reverberate(seed):
    rng = np.random.default_rng(seed)
    speech = rng.standard_normal((4, SAMPLES), dtype=np.float32)
    wet = fft.irfft(fft.rfft(speech, SIZE) * fft.rfft(room_response(rng), SIZE), SIZE)
    return float(np.abs(wet).max())


def main():
    with ThreadPoolExecutor(2) as pool:
        peaks = list(pool.map(reverberate, range(540)))
    np.save("peaks.npy", peaks)
    print(np.median(peaks))


main()
