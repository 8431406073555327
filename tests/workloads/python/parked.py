"""Parks threads and children in many kinds of stack, and writes each as the interpreter itself sees it."""

import asyncio
import json
import multiprocessing
import os
import sys
import threading
import time

SECONDS = 1.0


def describe(frame):
    stack = []
    while frame:
        code = frame.f_code
        stack.insert(0, (getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return stack


def write(name, stack):
    with open(name + ".stack", "w") as file:
        json.dump(stack, file)
    return SECONDS


def park(name):
    time.sleep(write(name, describe(sys._getframe())))


def generators():
    def inner():
        yield park("generators")

    def outer():
        yield from inner()

    return [item for item in outer()]


def coroutines():
    async def inner():
        await asyncio.sleep(0)
        park("coroutines")

    async def items():
        yield await inner()

    async def outer():
        async for _ in items():
            pass

    asyncio.run(outer())


def callbacks():
    sorted([1], key=lambda _: list(map(park, ["callbacks"])))


class Specialised:
    def __init__(self, parks):
        self[parks]

    def __getitem__(self, parks):
        return self.value if parks else None

    @property
    def value(self):
        park("specialised")


def specialised():
    for turn in range(300):
        Specialised(turn == 299)


def finalizer():
    class Dying:
        def __del__(self):
            park("finalizer")

    def leave():
        local = Dying()  # noqa: F841

    leave()


def handler():
    try:
        raise KeyError
    except KeyError:
        park(
            "handler",
        )


def recurse(depth, name):
    return recurse(depth - 1, name) if depth else park(name)


def names():
    source = "def größe():\n 名前()\ndef 名前():\n 𠀀()\ndef 𠀀():\n park('names')\ngröße()"
    exec(compile(source, "/nowhere/naïve 𠀀.py", "exec"), {"park": park})


def far_lines():
    source = "def far():\n" + " x = [1, 2]\n" * 300 + "\n" * 5000 + " park(\n" + "\n" * 300 + "'far_lines')\nfar()"
    exec(compile(source, "<far>", "exec"), {"park": park})


def large_frames():
    variables = "=".join(f"v{number}" for number in range(700))
    source = f"def large(n):\n {variables} = 0\n large(n - 1) if n else park('large_frames')\nlarge(12)"
    exec(compile(source, "<large>", "exec"), {"park": park})


def forked_in_thread():
    if not os.fork():
        park("forked_in_thread")
        os._exit(0)


if __name__ == "__main__":
    forker = threading.Thread(target=forked_in_thread)
    forker.start()
    forker.join()
    workers = [multiprocessing.get_context(how).Process(target=park, args=[how]) for how in ("fork", "spawn")]
    kinds = generators, coroutines, callbacks, specialised, finalizer, handler, names, far_lines, large_frames
    workers += [threading.Thread(target=kind) for kind in kinds]
    workers += [threading.Thread(target=recurse, args=arguments) for arguments in ((200, "deep"), (600, "too_deep"))]
    for worker in workers:
        worker.start()
    park("main")
    for worker in workers:
        worker.join()
