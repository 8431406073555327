import struct
import sys

import numpy as np

COUNT = 12000


def emit(rng):
    velocity = rng.normal((0, 6, 0), 2, (COUNT, 3))
    return np.zeros((COUNT, 3)), velocity


def advance(position, velocity, dt):
    velocity[:, 1] -= 9.81 * dt
    velocity *= 1 - 0.3 * dt
    position += velocity * dt
    below = position[:, 1] < 0
    position[below, 1] *= -1
    velocity[below, 1] *= -0.5


def write_frame(out, frame, position):
    out.write(struct.pack("<4sII", b"PTCL", frame, len(position)))
    out.write(position.astype("<f4").tobytes())


def main():
    position, velocity = emit(np.random.default_rng(2))
    for frame in range(1001, 1069):
        for _ in range(8):
            advance(position, velocity, 1 / 192)
        write_frame(sys.stdout.buffer, frame, position)


if __name__ == "__main__":
    main()
