"""The signals of described runs, for synthetic.write, and what jobmeter finds in them."""

from helpers import synthetic
from helpers.synthetic import GIB


def cpu(cores, waiting=0, busiest=100, others=0):
    return {
        "job_cpu_seconds": cores,
        "job_user_seconds": cores,
        "job_cpu_wait_seconds": waiting,
        "job_busiest_thread_percent": busiest,
        "job_threads_blocked": 0,
        "job_context_switches": 50,
        "job_read_bytes": 0,
        "job_written_bytes": 0,
        "job_memory_bytes": GIB,
        "job_verified_memory_bytes": GIB,
        "cpu_busy_seconds": lambda time: synthetic.value_at(cores, time) + others,
    }


def memory(level):
    return {"job_memory_bytes": level, "job_verified_memory_bytes": level}


def gpu(index=0, use=98, watts=None, processes=1, **more):
    signals = {
        "utilization_percent": use,
        "memory_activity_percent": 45,
        "memory_bytes": 50 * GIB,
        "power_watts": watts or (lambda time: 70 + 5.6 * synthetic.value_at(use, time) + time % 3),
        "power_limit_watts": 700,
        "clock_hertz": 2e9,
        "job_processes": processes,
        "other_processes": 0,
        "unknown_processes": 0,
    }
    return {f"gpu_{name}:{index}": signal for name, signal in (signals | more).items()}


def card(**fields):
    return {"records": [{"record": "gpu", "id": "0", "index": 0, "sensor": "any", "visible": True} | fields]}


def diagnose(jobmeter, signals, *flags, **circumstances):
    return jobmeter.report(*flags, synthetic.write(jobmeter.folder / "node.jmr", signals, **circumstances))
