"""Jobs that hang, and jobs that only look as if they did. The first argument names one. Those that do not hang last for
as many seconds as the second says. A comment marks each line that a test expects in a finding."""

import asyncio
import fcntl
import http.server
import multiprocessing
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def transfer(first, second, both):
    with first:
        both.wait()
        with second:  # two_locks
            pass


def two_locks():
    a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
    for thread in start(transfer, a, b, both), start(transfer, b, a, both):
        thread.join()


def heartbeat():
    while True:
        time.sleep(0.1)


def two_locks_and_a_heartbeat():
    start(heartbeat)
    two_locks()


def tick():
    while not threading.Event().wait(0.1):
        pass


def two_locks_and_a_timer():
    start(tick)
    two_locks()


def full_pipe():
    child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    child.wait()  # full_pipe


def die(_):
    time.sleep(0.3)
    os.kill(os.getpid(), signal.SIGKILL)


def dead_worker():
    results = multiprocessing.Queue()
    multiprocessing.Process(target=die, args=[results]).start()
    results.get()  # dead_worker


def killed_pool_worker():
    with multiprocessing.Pool(2) as pool:
        pool.map(die, [0])  # killed_pool_worker


def put_much(queues):
    for results in queues:
        results.put(bytes(1_000_000))


def join_before_get(count=1):
    queues = [multiprocessing.Queue() for _ in range(count)]
    worker = multiprocessing.Process(target=put_much, args=[queues])
    worker.start()
    worker.join()  # join_before_get


def join_before_two_gets():
    join_before_get(2)


def file_lock():
    with open("model.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["flock", "model.lock", "true"], check=True)  # file_lock


def silent_peer():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        client.recv(1)  # silent_peer


def recovers():
    """It goes on at SIGUSR1, and ends at the end of its input."""
    lock = threading.Lock()
    signal.signal(signal.SIGUSR1, lambda *_: lock.release())
    lock.acquire()
    print(os.getpid(), flush=True)
    lock.acquire()  # recovers
    sys.stdin.read()


def sleeps():
    time.sleep(SECONDS)


def timed_wait():
    threading.Event().wait(SECONDS)


def sleeping_library_worker():
    ThreadPoolExecutor().submit(time.sleep, SECONDS).result()


def produce(items):
    for _ in range(round(SECONDS * 10)):
        time.sleep(0.1)
    items.put(None)


def polling_producer():
    items = queue.SimpleQueue()
    start(produce, items)
    items.get()


def consume(items):
    items.put(items.get())


def polling_producer_of_two():
    items = queue.SimpleQueue()
    start(produce, items)
    for thread in start(consume, items), start(consume, items):
        thread.join()


def hold(lock):
    with lock:
        for _ in range(round(SECONDS * 10)):
            time.sleep(0.1)


def lock_of_a_poller():
    lock = threading.Lock()
    start(hold, lock)
    time.sleep(0.1)
    with lock:
        pass


def server_at_rest():
    signal.alarm(round(SECONDS))
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    start(http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler).serve_forever).join()


def server_with_a_connection():
    async def serve():
        server = await asyncio.start_server(lambda *_: None, "127.0.0.1", 0)
        _connection = await asyncio.open_connection(*server.sockets[0].getsockname())
        await server.serve_forever()

    signal.alarm(round(SECONDS))
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    asyncio.run(serve())


def slow_download():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        sender, _ = server.accept()
        start(heartbeat_sender, sender)
        while client.recv(1):
            pass


def heartbeat_sender(sender):
    """Its name hides it from the judgement, which then sees only a download."""
    with sender:
        for _ in range(round(SECONDS * 5)):
            time.sleep(0.2)
            sender.send(b"x")


def sleeping_child():
    subprocess.run(["sleep", str(SECONDS)], check=True, capture_output=True)


if __name__ == "__main__":
    SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else None
    globals()[sys.argv[1]]()
