import csv
import hashlib
import random
import subprocess
import sys
from pathlib import Path


def stage(root):
    rng = random.Random(1)
    for shot in range(30):
        folder = root / f"sh{shot:03d}"
        folder.mkdir(parents=True, exist_ok=True)
        for frame in range(1001, 1101):
            (folder / f"crowd.{frame}.anim").write_bytes(rng.randbytes(3000))


def checksum(path):
    if "--fixed" in sys.argv:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    done = subprocess.run(["sha256sum", path], capture_output=True, text=True, check=True)
    return done.stdout.split()[0]


def write_manifest(rows):
    with open("manifest.csv", "w", newline="") as out:
        csv.writer(out).writerows(rows)


def main():
    root = Path("delivery")
    if "--stage" in sys.argv:
        stage(root)
        return
    rows = [(p, p.stat().st_size, checksum(p)) for p in sorted(root.rglob("*.anim"))]
    write_manifest(rows)
    print(len(rows), "files")


if __name__ == "__main__":
    main()
