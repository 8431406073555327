"""A job that ends in good order when it is asked to, and a way to ask it."""

import os
import signal

# It ends at once in as many rounds as its argument says. In the next it waits for a signal, and then exits with 0.
CHECKPOINTING = """
import os, signal, sys, time
for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
    signal.signal(number, lambda *_: stop.append(True))
stop = []
with open("rounds", "a") as rounds:
    is_cut = rounds.tell() == int(sys.argv[1])
    rounds.write(".")
if is_cut:
    print("working", flush=True)
    while not stop:
        time.sleep(0.01)
"""


def interrupt(process, number=signal.SIGTERM, send=os.kill):
    """Returns stderr, once the process has exited with 0."""
    while (line := process.stdout.readline()) != "working\n":
        assert line, process.stderr.read()
    send(process.pid, number)
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 0, stderr
    return stderr
