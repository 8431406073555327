"""Imports perun's slow dependencies once, and forks for each request on stdin. Answers with the exit status."""

import json
import os
import platform
import signal
import sys

import cpuinfo
import h5py  # noqa: F401
import pandas  # noqa: F401

# perun asks three times at each start, and each answer takes over a second.
cpuinfo.get_cpu_info = lambda: {"brand_raw": platform.machine(), "count": os.cpu_count()}


def next_request():
    """Returns only in a child."""
    for line in sys.stdin:
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitpid(child, 0)[1], flush=True)
    sys.exit()


request = next_request()
signal.alarm(120)
os.chdir(request["folder"])
os.environ.clear()
os.environ.update(request["env"])
for descriptor, path in enumerate([os.devnull, request["stdout"], request["stderr"]]):
    os.dup2(os.open(path, os.O_RDWR), descriptor)
sys.argv = ["perun", *request["arguments"]]
exec(request["code"], {"__name__": "__main__"})
