import sys

import numpy as np
from scipy import ndimage


def read_frame(rng):
    return rng.random((360, 480), dtype=np.float32)


def motion_peak(frame, background):
    change = ndimage.gaussian_filter(np.abs(frame - background), 4)
    return np.unravel_index(change.argmax(), change.shape)


def keep_patch(patches, frame, peak):
    patch = frame[peak[0] : peak[0] + 8, peak[1] : peak[1] + 8]
    patches.append(patch.copy() if "--fixed" in sys.argv else patch)


def main():
    rng = np.random.default_rng(8)
    background = read_frame(rng)
    patches = []
    for _ in range(1400):
        frame = read_frame(rng)
        keep_patch(patches, frame, motion_peak(frame, background))
        background = 0.95 * background + 0.05 * frame
    print(np.mean([patch.mean() for patch in patches]))


main()
