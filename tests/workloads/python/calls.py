"""Each thread waits in one call into C. The comment on that line gives the frame that belongs under it."""

import functools
import os
import queue
import select
import socket
import sys
import threading
import time
from time import sleep as nap

held = threading.Lock()
held_again = threading.RLock()
never_written, _ = os.pipe()
LONG = 1000


def function():
    time.sleep(LONG)  # time sleep


def alias():
    nap(LONG)  # time sleep


def local(wait=held.acquire):
    wait()  # threading lock.acquire


def item():
    [os.read][0](never_written, 1)  # os read


def method():
    held.acquire()  # threading lock.acquire


def keyword():
    held.acquire(True, timeout=LONG)  # threading lock.acquire


def unpacked():
    select.select(*[[never_written], [], []], **{})  # select select


def unbound():
    queue.SimpleQueue.get(queue.SimpleQueue())  # queue SimpleQueue.get


def inherited(pair=socket.socketpair()):  # noqa: B008
    pair[0].recv(1, **{})  # socket socket.recv


def outer_of_two():
    time.sleep(max(len([sorted, abs]), LONG))  # time sleep


def inner_of_two():
    print(sorted, abs, [len, os.read(never_written, min(1, 2))])  # os read


def constructor():
    list(iter(held.acquire, False))  # builtins list


def with_lock():
    with held:  # threading lock.__enter__
        pass


def with_lock_in_loop():
    for _ in [len]:
        with held_again:  # threading RLock.__enter__
            pass


def in_handler():
    try:
        with open(os.devnull):
            raise ValueError
    except ValueError:
        for _ in [len]:
            time.sleep(LONG)  # time sleep


def after_finally():
    for _ in [len]:
        try:
            continue
        finally:
            abs(1)
    first, *rest = f"{LONG:5}"[::1]
    time.sleep(LONG if first and rest or len(rest) else 0)  # time sleep


def generates():
    yield len
    yield time.sleep(LONG)  # time sleep


def generator():
    list(generates())


async def awaits():
    time.sleep(LONG)  # time sleep


def coroutine():
    awaits().send(None)


def specialised_function():
    for seconds in [0] * 200 + [LONG]:
        time.sleep(seconds)  # time sleep


def specialised_method():
    for lock in [threading.Lock() for _ in range(200)] + [held]:
        lock.acquire()  # threading lock.acquire


def changing():
    for call in [abs] * 200 + [float] * 200 + [time.sleep]:
        call(LONG)  # time sleep


def partial():
    len([sorted, abs])
    functools.partial(time.sleep, LONG)()  # nothing


def no_call():
    len([sorted, abs])
    for _ in iter(held.acquire, False):  # nothing
        pass


class Search:
    __contains__ = held.acquire


def search_of_another_kind():
    return 1 in Search()  # nothing


held.acquire()
held_again.acquire()
for start in list(globals().values()):
    if type(start) is type(function) and start not in (generates, awaits):
        threading.Thread(target=start, daemon=True).start()
sys.stdin.read()
os._exit(0)
