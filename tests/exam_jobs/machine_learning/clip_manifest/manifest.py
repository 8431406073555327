import hashlib
import json
import random
import subprocess
import sys
import wave
from pathlib import Path


def make_clips():
    Path("clips").mkdir(exist_ok=True)
    for n in range(3600):
        with wave.open(f"clips/{n:05}.wav", "wb") as clip:
            clip.setparams((1, 2, 8000, 0, "NONE", ""))
            clip.writeframes(random.Random(n).randbytes(8000))


def duration(path):
    with wave.open(str(path)) as clip:
        return clip.getnframes() / clip.getframerate()


def checksum(path):
    if "--fixed" in sys.argv:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return subprocess.check_output(["sha256sum", path], text=True).split()[0]


def main():
    paths = sorted(Path("clips").glob("*.wav"))
    rows = [{"id": p.stem, "seconds": duration(p), "sha256": checksum(p)} for p in paths]
    Path("manifest.json").write_text(json.dumps(rows))
    print(rows[-1]["sha256"])


if "--make-clips" in sys.argv:
    make_clips()
else:
    main()
