"""Describes what a job's threads do in each second, for the rules that read the profile."""

from helpers import synthetic
from helpers.launches import working
from helpers.synthetic import Activity, Frame, Profile, Thread

LIBRARY = "/usr/lib/python3.11/"
HOLDS_GIL, WRITES = 1, 32
MAIN = Thread()


def own(function, line=10):
    return Frame(function, "/home/user/job.py", line)


def library(file, function):
    return Frame(function, LIBRARY + file, 100)


def in_main(*frames, **wait):
    return Activity((own("<module>", 1), *frames), **wait)


def in_worker(*frames, **wait):
    return Activity((library("threading.py", "Thread._bootstrap"), *frames), **wait)


def worker_thread(number):
    return Thread(tid=200 + number)


def worker_process(number, program="python3"):
    return Thread(pid=200 + number, program=program)


AWAITS_POOL = in_main(own("main", 50), library("threading.py", "Event.wait"), wait="lock")
AWAITS_TASK = in_worker(library("queue.py", "Queue.get"), wait="lock")


def write_job(folder, second, seconds=20, cores=8, busy=1, **more):
    """`second` gives {thread: {activity: share}} for each second of the run, or is that for all."""
    profile = Profile(rate=32)
    for time in range(seconds):
        threads = second(time) if callable(second) else second
        threads = {
            thread: {activity: share for activity, share in shares.items() if share > 0}
            for thread, shares in threads.items()
        }
        profile.add_slice(time, time + 1, threads, **more)
    return synthetic.write(folder / "job.jmr", working(busy), seconds, cores=cores, profile=profile)


def partly(share, activity):
    """The rest of the time goes to many functions, of which none stands out."""
    return {in_main(own(f"step{number}")): (1 - share) / 10 for number in range(10)} | {activity: share}


def taking_turns(share, waiting):
    """Two threads in `crunch` each wait for this share of their time."""
    running = in_worker(own("crunch", 21), flags=HOLDS_GIL if waiting.wait == "gil" else 0)
    return {MAIN: {AWAITS_POOL: 1}} | {worker_thread(n): {running: 1 - share, waiting: share} for n in range(2)}


def straggling(early_seconds):
    """Of two workers, one has finished after so many of the 20 seconds."""
    task = in_worker(own("render"))
    return lambda time: {
        MAIN: {AWAITS_POOL: 1},
        worker_process(0): {task: 1},
        worker_process(1): {task if time < early_seconds else AWAITS_TASK: 1},
    }
