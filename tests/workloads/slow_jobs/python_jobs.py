"""Usage: python_jobs.py NAME. Each job has one plain fault, or none, and needs only the standard library."""

import fcntl
import hashlib
import http.server
import json
import multiprocessing
import os
import re
import sqlite3
import subprocess
import sys
import threading
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

SECONDS = 3


def count(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(20000):
            number *= number


def until_the_end():
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        yield


def keep_counting(_=None):
    for _ in until_the_end():
        count(0.01)


def serial():
    keep_counting()


def parallel():
    with multiprocessing.Pool(2) as pool:
        pool.map(keep_counting, range(2))


def threads():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(keep_counting, range(3)))


def digest_under_lock(lock, data=bytes(8 << 20)):
    for _ in until_the_end():
        with lock:
            hashlib.sha256(data).digest()


def thread_lock():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(digest_under_lock, [threading.Lock()] * 3))


def append_under_lock(_):
    with open("results.lock", "w") as file:
        for _ in until_the_end():
            fcntl.flock(file, fcntl.LOCK_EX)
            count(0.05)
            fcntl.flock(file, fcntl.LOCK_UN)


def file_lock():
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(append_under_lock, range(2)))


def one_task(is_large):
    return keep_counting() if is_large else count(0.1)


def straggler():
    with multiprocessing.Pool(2) as pool:
        pool.map(one_task, [True, False, False, False], chunksize=1)


def polls():
    for _ in until_the_end():
        worker = threading.Thread(target=count, args=[0.01])
        worker.start()
        while worker.is_alive():
            time.sleep(0.3)


def polls_busy_child():
    child = subprocess.Popen([sys.executable, __file__, "serial"])
    while child.poll() is None:
        time.sleep(0.05)


def sleeps():
    time.sleep(SECONDS)


def spawns():
    for _ in until_the_end():
        subprocess.run(["stat", __file__], capture_output=True, check=True)


def spawns_python():
    for _ in until_the_end():
        subprocess.run([sys.executable, "-c", "import json, decimal, asyncio"], check=True)


def compresses():
    subprocess.run(f"timeout {SECONDS} gzip </dev/urandom >/dev/null", shell=True, check=False)


def commits():
    database = sqlite3.connect("rows.db")
    database.execute("create table rows (value)")
    for _ in until_the_end():
        database.execute("insert into rows values (1)")
        database.commit()


def syncs():
    with open("log", "wb", buffering=0) as file:
        for _ in until_the_end():
            file.write(b"row\n")
            os.fsync(file.fileno())


def writes_small_files():
    for number, _ in enumerate(until_the_end()):
        with open(f"item-{number % 5000}.json", "w") as file:
            file.write("{}")


def reads_small_files():
    for number in range(500):
        with open(f"item-{number}.json", "w") as file:
            file.write('{"size": 1}')
    for number, _ in enumerate(until_the_end()):
        with open(f"item-{number % 500}.json") as file:
            json.load(file)


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.05)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def requests():
    server = http.server.HTTPServer(("127.0.0.1", 0), SlowHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in until_the_end():
        opener.open(f"http://127.0.0.1:{server.server_port}/").close()


def prints():
    for _ in until_the_end():
        print("x" * 1000)


def matches():
    pattern = re.compile(r"(a+)+b")
    for _ in until_the_end():
        pattern.match("a" * 20)


def reads_pipes_in_turn():
    children = [subprocess.Popen([sys.executable, __file__, "renders"], stdout=subprocess.PIPE) for _ in range(2)]
    for child in children:
        child.communicate()


def renders():
    for _ in range(SECONDS * 50):
        count(0.01)
        os.write(1, bytes(32768))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
