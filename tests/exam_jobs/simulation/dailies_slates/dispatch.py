import multiprocessing
import sys
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter


def render_slate(shot):
    slate = Image.radial_gradient("L").resize((960, 540)).convert("RGB")
    slate = slate.filter(ImageFilter.GaussianBlur(6))
    ImageDraw.Draw(slate).text((60, 60), f"{shot} comp v012", fill="white")
    slate.save(f"slates/{shot}.jpg")


def submit(shots):
    tasks = [multiprocessing.Process(target=render_slate, args=(s,)) for s in shots]
    for task in tasks:
        task.start()
    return tasks


def drain(tasks):
    if "--fixed" in sys.argv:
        for task in tasks:
            task.join()
    while any(task.is_alive() for task in tasks):
        time.sleep(0.25)
    return sum(task.exitcode != 0 for task in tasks)


def main():
    Path("slates").mkdir(exist_ok=True)
    shots = [f"sq040_{10 * n:04d}" for n in range(1, 35)]
    failed = sum(drain(submit(shots[i : i + 2])) for i in range(0, len(shots), 2))
    print(len(shots), "slates,", failed, "failed")
    return failed


if __name__ == "__main__":
    sys.exit(main())
