"""Usage: waits.py SCENE... Each scene is a process with the scene's name, which waits in one way until it is killed.

A scene that has a port writes it to the file SCENE.port.
"""

import asyncio
import ctypes
import fcntl
import mmap
import multiprocessing
import os
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

PR_SET_NAME = 15
FOREVER = 1000
libc = ctypes.CDLL(None)
forking = multiprocessing.get_context("fork")


def spawn(name, work=signal.pause):
    pid = os.fork()
    if pid == 0:
        libc.prctl(PR_SET_NAME, name.encode())
        work()
        os._exit(0)
    return pid


def listen(scene, host="127.0.0.1", kind=socket.SOCK_STREAM, backlog=64):
    server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind)
    server.bind((host, 0))
    if kind == socket.SOCK_STREAM:
        server.listen(backlog)
    Path(f"{scene}.port").write_text(str(server.getsockname()[1]))
    return server


def pipe_from(name):
    reading, writing = os.pipe()
    spawn(name, lambda: (os.close(reading), signal.pause()))
    os.close(writing)
    return reading


def sleeps():
    time.sleep(FOREVER)


def loop_sleeps():
    asyncio.run(asyncio.sleep(FOREVER))


def reads_pipe():
    os.read(pipe_from("writer"), 1)


def fills_pipe():
    reading, writing = os.pipe()
    spawn("reader", lambda: (os.close(writing), signal.pause()))
    os.close(reading)
    spawn("other_writer")
    os.write(writing, bytes(1 << 20))


def reuses_number():
    first = pipe_from("first")
    second = pipe_from("second")
    select.select([first], [], [], 0.4)
    os.dup2(second, first)
    select.select([first], [], [])


def own_pipe():
    os.read(os.pipe()[0], 1)


def behind_shell():
    subprocess.run("sleep 1000; true", shell=True, stdout=subprocess.PIPE)


def left_open():
    source = subprocess.Popen(["yes"], stdout=subprocess.PIPE)
    subprocess.run(["sleep", "1000"], stdin=source.stdout)


def pool():
    tasks, results = forking.SimpleQueue(), forking.SimpleQueue()
    spawn("idle_worker")
    spawn("idle_worker", tasks.get)
    results.get()


def opens_fifo():
    os.mkfifo("lonely.fifo")
    os.open("lonely.fifo", os.O_RDONLY)


def reads_fifo():
    os.mkfifo("fed.fifo")
    spawn("feeder", lambda: (os.open("fed.fifo", os.O_WRONLY), signal.pause()))
    os.read(os.open("fed.fifo", os.O_RDONLY), 1)


def socket_pair():
    ours, theirs = socket.socketpair()
    spawn("partner", lambda: (ours.close(), signal.pause()))
    theirs.close()
    ours.recv(1)


def splices():
    os.splice(pipe_from("source"), os.open("spliced", os.O_WRONLY | os.O_CREAT), 1)


def semaphore():
    forking.Semaphore(0).acquire()


def wait_for_file(name, lock_other, lock_wanted):
    def hold(lock, ready):
        lock(os.open(name, os.O_WRONLY | os.O_CREAT))
        os.write(ready, b".")
        signal.pause()

    reading, writing = os.pipe()
    for holder, lock in ("bystander", lock_other), ("lock_holder", lock_wanted):
        spawn(holder, lambda lock=lock: hold(lock, writing))
        os.read(reading, 1)
    lock_wanted(os.open(name, os.O_WRONLY))


def flocks():
    wait_for_file("whole.lock", lambda file: None, lambda file: fcntl.flock(file, fcntl.LOCK_EX))


def locks_range():
    def at(start):
        return lambda file: fcntl.lockf(file, fcntl.LOCK_EX, 10, start)

    wait_for_file("range.lock", at(0), at(10))


def accepts():
    listen("accepts").accept()


def converse(scene, host, timeout=None):
    server = listen(scene, host)
    spawn(f"{scene}_server", lambda: server.accept()[0].recv(1))
    socket.create_connection(server.getsockname()[:2], timeout).recv(1)


def tcp():
    converse("tcp", "127.0.0.1")


def tcp6():
    converse("tcp6", "::1", FOREVER)


def connects():
    server = listen("connects", backlog=0)
    clients = []
    while True:
        clients.append(socket.create_connection(server.getsockname()))


def udp():
    server = listen("udp", kind=socket.SOCK_DGRAM)
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.connect(server.getsockname())
    client.recv(1)


def unix():
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind("service.sock")
    server.listen()
    spawn("unix_server", lambda: (client.close(), server.accept()[0].recv(1)))
    client.connect("service.sock")
    spawn("unix_listener", lambda: (client.close(), time.sleep(0.2), select.select([server], [], [])))
    client.recv(1)


def loop_reads():
    async def read():
        server = listen("loop_reads")
        reader, _writer = await asyncio.open_connection(*server.getsockname())
        await reader.read(1)

    asyncio.run(read())


def polls_many():
    poll = select.poll()
    server = listen("polls_many")
    for fd in *(os.eventfd(0) for _ in range(20)), os.pipe()[0], server, pipe_from("wanted"), os.openpty()[1]:
        poll.register(fd, select.POLLIN)
    while True:
        poll.poll(20)


def eventfd():
    os.eventfd_read(os.eventfd(0))


def terminal():
    os.read(os.openpty()[1], 1)


def one_child():
    spawn("unwanted")
    os.waitpid(spawn("awaited"), 0)


def like_children():
    spawn("twin")
    spawn("twin")
    os.wait()


def mixed_children():
    spawn("one")
    spawn("another")
    os.wait()


def pidfd():
    spawn("unwanted")
    select.select([os.pidfd_open(spawn("awaited"))], [], [])


def stop(pid):
    while Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "S":
        time.sleep(0.01)
    os.kill(pid, signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)


def stops():
    stop(spawn("stopped", sleeps))
    for name, work in ("slept_on", lambda: libc.sleep(FOREVER)), ("polled_on", polls_for_long):
        pid = spawn(name, work)
        stop(pid)
        os.kill(pid, signal.SIGCONT)
    signal.pause()


def debugs():
    trace_me = 0
    spawn("debugged", lambda: (libc.ptrace(trace_me, 0, 0, 0), signal.raise_signal(signal.SIGUSR1)))
    signal.pause()


def system_v():
    """This needs an IPC namespace of its own, since nothing removes the semaphore."""
    decrement = (ctypes.c_short * 3)(0, -1, 0)
    libc.semop(libc.semget(0, 1, 0o600), decrement, 1)


def gpu():
    """This needs a /dev of its own, where a FIFO stands in for the driver."""
    os.mkfifo("/dev/nvidia0")
    select.select([os.eventfd(0), pipe_from("writer"), os.open("/dev/nvidia0", os.O_RDWR)], [], [])


def polls_for_long():
    poll = select.poll()
    poll.register(pipe_from("late_writer"))
    poll.poll(FOREVER * 1000)


def write_through(name):
    fd = os.open(name, os.O_RDWR | os.O_CREAT)
    os.write(fd, bytes(1 << 16))
    os.fsync(fd)
    return fd


def syncs():
    while True:
        os.close(write_through("synced"))


def syncs_many():
    os.mkdir("many")
    while True:
        for number in range(2000):
            os.close(write_through(f"many/{number}"))


def faults():
    fd = write_through("mapped")
    while True:
        os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
        with mmap.mmap(fd, 0) as pages:
            pages.madvise(mmap.MADV_RANDOM)
            pages[::4096]


for scene in sys.argv[1:]:
    spawn(scene, globals()[scene])
os.wait()
