import math

import numpy as np
from scipy.integrate import odeint

MU, RADIUS, J2 = 398600.4418, 6378.137, 1.08263e-3
DAYS = 560


def derivatives(state, _time):
    x, y, z, vx, vy, vz = state.tolist()
    r2 = x * x + y * y + z * z
    pull = -MU / (r2 * math.sqrt(r2))
    bulge = 1.5 * J2 * RADIUS * RADIUS / r2
    level = pull * (1 + bulge * (1 - 5 * z * z / r2))
    return vx, vy, vz, level * x, level * y, (level + 2 * pull * bulge) * z


def propagate(start):
    times = np.arange(DAYS * 4 + 1) * 21600.0
    return odeint(derivatives, start, times, rtol=1e-11, atol=1e-11, mxstep=20000)


def node_drift(track):
    momentum = np.cross(track[:, :3], track[:, 3:])
    node = np.unwrap(np.arctan2(momentum[:, 0], -momentum[:, 1]))
    return math.degrees(node[-1] - node[0]) / DAYS


if __name__ == "__main__":
    track = propagate([7078.0, 0, 0, 0, -1.07, 7.428])
    print(f"{node_drift(track):.4f} degrees a day")
