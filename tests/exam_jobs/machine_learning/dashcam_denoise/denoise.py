import sys
from multiprocessing import Pool

import numpy as np
from PIL import Image, ImageFilter

DRIVES = {1: 3, 2: 2, 3: 44, 4: 2, 5: 3}


def read_frame(drive, number):
    rng = np.random.default_rng([drive, number])
    return Image.fromarray(rng.integers(0, 256, (360, 640), dtype=np.uint8))


def denoise_drive(drive, numbers):
    light = 0
    for number in numbers:
        clean = read_frame(drive, number).filter(ImageFilter.MedianFilter(5))
        light += int(np.asarray(clean).sum())
    return light


def main():
    tasks = [(drive, range(count)) for drive, count in DRIVES.items()]
    if "--fixed" in sys.argv:
        tasks = [(drive, span[n : n + 2]) for drive, span in tasks for n in span[::2]]
    with Pool(2) as pool:
        print(sum(pool.starmap(denoise_drive, tasks, chunksize=1)))


if __name__ == "__main__":
    main()
