import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft

SHAPE = (720, 1280)


def lens_response():
    fy, fx = fft.fftfreq(SHAPE[0])[:, None], fft.rfftfreq(SHAPE[1])
    return np.exp(-60 * np.hypot(fy, 3 * fx)).astype("f4")


def plate(frame):
    return np.random.default_rng(frame).standard_exponential(SHAPE, dtype="f4")


def bloom(image, response):
    spectrum = fft.rfft2(np.maximum(image - 2, 0))
    spectrum *= response
    image += 0.4 * fft.irfft2(spectrum, SHAPE, overwrite_x=True)
    return image


def main():
    response = lens_response()

    def exposure(frame):
        return float(bloom(plate(frame), response).mean())

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        levels = list(pool.map(exposure, range(360)))
    print(f"exposure {min(levels):.4f} to {max(levels):.4f}")


if __name__ == "__main__":
    main()
