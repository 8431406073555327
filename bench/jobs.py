"""The programs of the diagnosis benchmark. Each does a fixed amount of work. Usage: jobs.py 'NAME(ARGUMENTS)'"""

import ast
import hashlib
import mmap
import multiprocessing
import os
import random
import socket
import sys
import threading
import time
import zlib
from pathlib import Path

from driven_gpu import DrivenGpu

MIB = 1 << 20


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def in_parallel(kind, count, target, *arguments):
    workers = [kind(target=target, args=arguments) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def compute(cpu_seconds, workers=1, hold_mib=0, pin=False):
    held = b"x" * (hold_mib * MIB)
    if pin:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    in_parallel(multiprocessing.Process, workers, burn, cpu_seconds / workers)
    return held


def python_threads(cpu_seconds, threads):
    in_parallel(threading.Thread, threads, burn, cpu_seconds / threads)


def hash_for(seconds):
    block, end = bytes(MIB), time.thread_time() + seconds
    while time.thread_time() < end:
        hashlib.sha256(block)


def native_threads(cpu_seconds, threads):
    in_parallel(threading.Thread, threads, hash_for, cpu_seconds / threads)


def compress_to_files(seconds):
    block, end = random.randbytes(MIB // 8).hex().encode(), time.thread_time() + seconds
    with open(f"out-{os.getpid()}", "wb") as out:
        while time.thread_time() < end:
            out.write(zlib.compress(block))


def compress(cpu_seconds, workers):
    in_parallel(multiprocessing.Process, workers, compress_to_files, cpu_seconds / workers)


def sawtooth(seconds):
    for _ in range(int(seconds / 0.6)):
        batches = []
        for _ in range(6):
            batches.append(b"x" * (30 * MIB))
            burn(0.08)


def churn(seconds, workers):
    in_parallel(multiprocessing.Process, workers, sawtooth, seconds)


def leak(mib_a_second, seconds):
    kept = []
    for _ in range(int(seconds * 10)):
        kept.append(b"x" * int(mib_a_second * MIB / 10))
        burn(0.05)
        time.sleep(0.05)


def touch_repeatedly(mib, seconds):
    memory, end = bytearray(mib * MIB), time.monotonic() + seconds
    while time.monotonic() < end:
        memory[random.randrange(len(memory))] = 1


def wait(seconds):
    time.sleep(seconds)


class Dataset:
    """Reads the file "dataset" past the page cache."""

    def __init__(self, kib):
        self.fd = os.open("dataset", os.O_RDONLY | os.O_DIRECT)
        self.buffer = mmap.mmap(-1, kib * 1024)
        self.pieces = os.fstat(self.fd).st_size // len(self.buffer)

    def read_for(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            os.preadv(self.fd, [self.buffer], random.randrange(self.pieces) * len(self.buffer))


def read_uncached(kib, seconds):
    Dataset(kib).read_for(seconds)


def write_for(seconds, path, kib=4096):
    end = time.monotonic() + seconds
    with open(path, "wb", buffering=0) as out:
        while time.monotonic() < end:
            out.seek(out.tell() % (128 * MIB))
            out.write(bytes(kib * 1024))
            os.fsync(out.fileno())


def write_synced(kib, seconds):
    write_for(seconds, "records", kib)


def fill_temporary_folder(mib, seconds):
    with open(Path(os.environ["TMPDIR"], "scratch"), "wb", buffering=0) as out:
        for _ in range(50):
            out.write(bytes(mib * MIB // 50))
            time.sleep(seconds / 50)


def serve(mib_a_second, seconds):
    with socket.create_server(("", 9000)) as server:
        connection, _ = server.accept()
        for _ in range(int(seconds * 100)):
            connection.sendall(bytes(int(mib_a_second * MIB / 100)))
            time.sleep(0.01)


def download(host):
    for _ in range(100):
        try:
            connection = socket.create_connection((host, 9000))
            break
        except OSError:
            time.sleep(0.05)
    digest = hashlib.sha256()
    while piece := connection.recv(MIB):
        digest.update(piece)


def load_batches(queue, count, seconds):
    for _ in range(count):
        burn(seconds)
        queue.put(None)


def train(steps, step=0.05, load=0.0, workers=0, read=0.0, read_kib=256, before=None, pause=None, after=None, **gpu):
    """`before`, `pause` (after each third) and `after` are (what, seconds), where what is burn, wait or checkpoint."""
    device, queue = DrivenGpu(**gpu), multiprocessing.Queue(4)
    dataset = Dataset(read_kib) if read else None
    chores = {"burn": burn, "wait": wait, "checkpoint": lambda seconds: write_for(seconds, "checkpoint")}
    for _ in range(workers):
        multiprocessing.Process(target=load_batches, args=(queue, steps // workers, load), daemon=True).start()
    for number in range(steps + 1):
        chore = before if number == 0 else after if number == steps else pause if number % (steps // 3) == 0 else None
        if chore:
            chores[chore[0]](chore[1])
        if number == steps:
            break
        if dataset:
            dataset.read_for(read)
        if workers:
            queue.get()
        else:
            burn(load)
        device.compute(step)


def torch_loader(steps, workers, decode, step):
    """A real DataLoader and a real model. The stand-in GPU takes `step` seconds for each batch."""
    import torch

    class Images(torch.utils.data.Dataset):
        def __len__(self):
            return steps * 8

        def __getitem__(self, index):
            image, end = torch.rand(1, 3, 64, 64), time.thread_time() + decode / 8
            while time.thread_time() < end:
                image = torch.nn.functional.avg_pool2d(image, 3, stride=1, padding=1)
            return image[0], index % 10

    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(4), torch.nn.Flatten(), torch.nn.Linear(48, 10))
    optimizer, device = torch.optim.SGD(model.parameters(), lr=0.1), DrivenGpu()
    for images, labels in torch.utils.data.DataLoader(Images(), batch_size=8, num_workers=workers):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        device.compute(step)


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    call = ast.parse(sys.argv[1], mode="eval").body
    keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    globals()[call.func.id](*map(ast.literal_eval, call.args), **keywords)
