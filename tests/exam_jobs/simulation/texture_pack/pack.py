import json
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np


class Bundle:
    def __init__(self, stream):
        self.stream = stream
        self.index = {}
        self.lock = threading.Lock()

    def add_tile(self, udim, pixels):
        blob = zlib.compress(pixels) if "--fixed" in sys.argv else None
        with self.lock:
            if blob is None:
                blob = zlib.compress(pixels)
            self.index[udim] = (self.stream.tell(), len(blob))
            self.stream.write(blob)


def bake_roughness(udim):
    grain = np.random.default_rng(udim).integers(0, 8, (768, 768), dtype=np.uint8)
    return (grain + np.uint8(udim % 200)).tobytes()


def main():
    with open("hero.bundle", "wb") as stream, ThreadPoolExecutor(2) as pool:
        bundle = Bundle(stream)

        def publish(udim):
            bundle.add_tile(udim, bake_roughness(udim))

        list(pool.map(publish, range(1001, 1049)))
    with open("hero.json", "w") as out:
        json.dump(bundle.index, out)
    print(len(bundle.index), "tiles")


if __name__ == "__main__":
    main()
