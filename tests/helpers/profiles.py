"""Described profiles, for the tests of what a summary makes of them."""

from helpers import synthetic
from helpers.synthetic import Activity, Frame, Profile, Thread, native

STDLIB = "/usr/lib/python3.11"
PACKAGES = "/home/x/env/lib/python3.11/site-packages"
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
MAIN = Frame("<module>", "/home/x/train.py", 90)
THREAD_START = (Frame("Thread._bootstrap", f"{STDLIB}/threading.py", 995),)


def own(function, line=1):
    return Frame(function, "/home/x/train.py", line)


def in_libc(function):
    return native(function, LIBC)


def doing(*frames, **more):
    return Activity((MAIN, *frames), **more)


def worker(number, pid=100):
    return Thread(pid, 1000 + number)


def profile_of(threads, seconds=100, layers=("waits", "python", "native"), **more):
    """`threads` maps threads to {activity: seconds}, or is one such map for the main thread."""
    if isinstance(next(iter(threads)), Activity):
        threads = {Thread(): threads}
    return Profile(layers=layers).add_slice(0, seconds, threads, **more)


def recording_of(jobmeter, threads, records=(), **more):
    profile = profile_of(threads, **more)
    return synthetic.write(jobmeter.folder / "job.jmr", {"job_cpu_seconds:0": 1}, profile=profile, records=records)


def summary_of(jobmeter, threads, **more):
    return jobmeter.report(recording_of(jobmeter, threads, **more))["profile"]


def refusal(layer, available=False):
    reason = "the kernel refuses it"
    return {"record": "profile_layer", "id": layer, "available": available, "reason": reason, "fix": "ask for it"}
