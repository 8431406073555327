import sys
from pathlib import Path

import numpy as np
import requests


def fetch_vectors(session, base, items, step):
    vectors = []
    for start in range(0, len(items), step):
        reply = session.get(base + ",".join(map(str, items[start : start + step])), timeout=10)
        reply.raise_for_status()
        vectors.extend(reply.json())
    return np.array(vectors)


def rank(vectors):
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    return np.argsort(-(unit @ unit[:10].mean(axis=0)))


def main():
    base = f"http://127.0.0.1:{Path('port').read_text().strip()}/"
    with requests.Session() as session:
        session.trust_env = False
        vectors = fetch_vectors(session, base, range(1, 521), 100 if "--fixed" in sys.argv else 1)
    print(rank(vectors)[:5])


main()
