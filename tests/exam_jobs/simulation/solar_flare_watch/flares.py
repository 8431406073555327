import sys

import numpy as np
from scipy import ndimage

SIZE = 448


def read_frame(number):
    rng = np.random.default_rng(number)
    frame = rng.poisson(400, (SIZE, SIZE)).astype(np.float64)
    y, x = rng.integers(20, SIZE - 20, 2)
    frame[y - 2 : y + 3, x - 2 : x + 3] += rng.uniform(200, 900)
    return frame


def subtract_background(frame):
    return frame - ndimage.gaussian_filter(frame, 5)


def brightest_cutout(residual):
    inner = residual[8:-8, 8:-8]
    y, x = np.unravel_index(inner.argmax(), inner.shape)
    cutout = residual[y : y + 17, x : x + 17]
    return cutout.copy() if "--fixed" in sys.argv else cutout


def main():
    cutouts = []
    for number in range(560):
        cutouts.append(brightest_cutout(subtract_background(read_frame(number))))
    np.save("cutouts.npy", np.stack(cutouts))
    print(f"peak {max(c.max() for c in cutouts):.1f}")


if __name__ == "__main__":
    main()
