import sys
from pathlib import Path

import numpy as np
import requests


def fetch_stations(session, url, ids):
    step = 100 if "--fixed" in sys.argv else 1
    rows = []
    for start in range(0, len(ids), step):
        reply = session.get(url, params={"id": ids[start : start + step]}, timeout=20)
        reply.raise_for_status()
        rows.extend(reply.json())
    return np.array(rows)


def fit_rotation(table):
    x, y, east, north = table.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    design = np.vstack([np.column_stack([one, zero, -y]), np.column_stack([zero, one, x])])
    return np.linalg.lstsq(design, np.concatenate([east, north]), rcond=None)[0]


def main():
    url = f"http://127.0.0.1:{int(Path('port').read_text())}/velocities"
    with requests.Session() as session:
        session.trust_env = False
        table = fetch_stations(session, url, list(range(280)))
    print(fit_rotation(table).round(4))


if __name__ == "__main__":
    main()
