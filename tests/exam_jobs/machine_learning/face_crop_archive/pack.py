import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np


class Archive:
    def __init__(self, stream, fixed):
        self.stream, self.fixed = stream, fixed
        self.lock = threading.Lock()
        self.offsets = {}

    def append(self, key, pixels):
        packed = zlib.compress(pixels) if self.fixed else None
        with self.lock:
            self.offsets[key] = self.stream.tell()
            self.stream.write(packed or zlib.compress(pixels))


def crop_face(frame, key):
    top, left = key * 7 % 400, key * 13 % 800
    return frame[top : top + 256, left : left + 256].tobytes()


def main():
    frame = np.random.default_rng(5).integers(100, 108, (720, 1280, 3), dtype=np.uint8)
    with open("faces.bin", "wb") as stream, ThreadPoolExecutor(2) as pool:
        archive = Archive(stream, "--fixed" in sys.argv)
        list(pool.map(lambda key: archive.append(key, crop_face(frame, key)), range(160)))
    print(len(archive.offsets), "crops")


main()
