"""Jobs with a planted cause, and healthy ones. They are sized for two cores, to which the benchmark binds itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    job: str  # A call of a function in jobs.py, or after "$ " a shell command.
    quota: float = 0
    memory_mib: int = 0
    neighbours: int = 0
    gpus: int = 0
    temporary_mib: int = 0
    server: str = ""  # A job to run on the other end of a private network link.
    needs_swap: bool = False


@dataclass(frozen=True)
class Case:
    name: str
    cause: str | None  # None for a healthy job.
    setup: Setup
    fixed: Setup | None = None  # The same work, after following the advice.


def gpu(job: str, gpus: int = 1, **more) -> Setup:
    return Setup(job, gpus=gpus, **more)


CASES = [
    Case("serial", "hot_function", Setup("compute(7)")),
    Case("serial-gil", "gil_contended", Setup("python_threads(6, 4)"), Setup("compute(6, 2)")),
    Case("serial-gzip", "hot_function", Setup("$ timeout 6 gzip -9 </dev/urandom >/dev/null; true")),
    Case("crowd-processes", "cpu_oversubscribed", Setup("compute(12, 8)")),
    Case("crowd-threads", "cpu_oversubscribed", Setup("native_threads(12, 32)")),
    Case("crowd-pinned", "cpu_oversubscribed", Setup("compute(7, 2, pin=True)"), Setup("compute(7, 2)")),
    Case("quota-half", "cpu_quota_throttled", Setup("compute(3.5)", quota=0.5), Setup("compute(3.5)", quota=1)),
    Case("quota-one", "cpu_quota_throttled", Setup("native_threads(6, 2)", quota=1)),
    Case("quota-mild", "cpu_quota_throttled", Setup("compute(9, 2)", quota=1.4)),
    Case("neighbours", "cpu_contended", Setup("compute(7, 2)", neighbours=2), Setup("compute(7, 2)")),
    Case("many-neighbours", "cpu_contended", Setup("compute(2.2)", neighbours=5)),
    Case("leak-fast", "memory_growth", Setup("leak(80, 7)")),
    Case("leak-slow", "memory_growth", Setup("leak(10, 8)", memory_mib=512)),
    Case("leak-killed", "memory_growth", Setup("leak(60, 20)", memory_mib=400)),
    Case("near-limit", "memory_near_limit", Setup("compute(12, 2, hold_mib=470)", memory_mib=512)),
    Case("overrequested", "memory_overrequested", Setup("compute(12, 2, hold_mib=100)", memory_mib=8192)),
    Case("out-of-memory", "oom_killed", Setup("compute(12, 2, hold_mib=900)", memory_mib=300)),
    Case("swapping", "swapping", Setup("touch_repeatedly(600, 7)", memory_mib=300, needs_swap=True)),
    Case("fsync-small", "io_bound", Setup("write_synced(4, 6)")),
    Case("fsync-large", "io_bound", Setup("write_synced(2048, 6)")),
    Case("read-random", "io_bound", Setup("read_uncached(16, 6)")),
    Case("read-large", "io_bound", Setup("read_uncached(4096, 6)")),
    Case("download-slow", "network_bound", Setup("download('10.77.0.1')", server="serve(2, 6)")),
    Case("download-fast", "network_bound", Setup("download('10.77.0.1')", server="serve(60, 6)")),
    Case("disk-full", "disk_nearly_full", Setup("fill_temporary_folder(195, 7)", temporary_mib=200)),
    Case("gpu-forgotten", "gpu_unused", gpu("compute(12, 2)")),
    Case("gpu-one-of-four", "gpu_unused", gpu("train(120)", gpus=4)),
    Case("gpu-slow-start", "gpu_idle_phase", gpu("train(80, before=('burn', 4))"), gpu("train(80)")),
    Case("gpu-checkpoints", "gpu_idle_phase", gpu("train(90, pause=('checkpoint', 2.2))")),
    Case("gpu-idle-tail", "gpu_idle_phase", gpu("train(90, after=('wait', 3))"), gpu("train(90)")),
    Case("gpu-loads-in-loop", "gpu_starved_cpu", gpu("train(80, load=0.04)"), gpu("train(80, load=0.04, workers=2)")),
    Case("gpu-one-loader", "gpu_starved_cpu", gpu("train(70, 0.02, load=0.1, workers=1)")),
    Case("gpu-too-few-cores", "gpu_starved_cpu", gpu("train(60, 0.03, load=0.2, workers=2)")),
    Case("gpu-quota", "cpu_quota_throttled", gpu("train(60, 0.03, load=0.06, workers=2)", quota=0.5)),
    Case(
        "torch-loader",
        "gpu_starved_cpu",
        gpu("torch_loader(200, 0, 0.06, 0.04)"),
        gpu("torch_loader(200, 2, 0.06, 0.04)"),
    ),
    Case("gpu-slow-reads", "gpu_starved_io", gpu("train(60, 0.03, read=0.07)"), gpu("train(60, 0.03)")),
    Case("gpu-small-reads", "gpu_starved_io", gpu("train(70, 0.05, read=0.04, read_kib=16)")),
    Case("gpu-tiny-kernels", "gpu_underfilled", gpu("train(120, watts=170, memory_activity=6)")),
    Case("gpu-half-full", "gpu_underfilled", gpu("train(120, watts=320, memory_activity=20)")),
    Case("gpu-bandwidth", "gpu_bandwidth_bound", gpu("train(120, watts=450, memory_activity=93)")),
    Case("gpu-hot", "gpu_throttled", gpu("train(120, slowdowns=32, clock=1200, watts=380)")),
    Case("gpu-power-capped", "gpu_throttled", gpu("train(120, slowdowns=4, clock=1050, watts=300, power_limit=300)")),
    Case("gpu-memory-full", "gpu_memory_near_limit", gpu("train(120, used_mib=80200)")),
    Case("gpu-memory-empty", "gpu_memory_oversized", gpu("train(120, used_mib=9000)")),
    Case("gpu-uneven", "gpu_imbalance", gpu("train(120, shares=(1, 0.4, 0.4, 0.4))", gpus=4)),
    Case("gpu-stuck-power", "sensor_suspect", gpu("train(120, power=46.19)")),
    Case("healthy-processes", None, Setup("compute(12, 2)")),
    Case("healthy-threads", None, Setup("native_threads(12, 2)")),
    Case("healthy-one-extra", None, Setup("compute(12, 3, hold_mib=1500)")),
    Case("healthy-writer", None, Setup("compress(12, 2)")),
    Case("healthy-sawtooth", None, Setup("churn(6, 2)", memory_mib=1024)),
    Case("healthy-in-quota", None, Setup("compute(6, hold_mib=300)", quota=1, memory_mib=512)),
    Case("healthy-short-tasks", None, Setup("$ seq 600 | xargs -P 2 -I N sh -c 'seq 900000 | cksum'")),
    Case("healthy-sleeper", None, Setup("wait(6)")),
    Case("healthy-gpu", None, gpu("train(120, load=0.03, workers=2)")),
    Case(
        "healthy-gpu-edges", None, gpu("train(210, before=('burn', 1), pause=('checkpoint', 0.3), after=('wait', 0.6))")
    ),
    Case(
        "healthy-gpus-at-limit", None, gpu("train(120, shares=(1, 0.95), watts=695, slowdowns=4, clock=1750)", gpus=2)
    ),
    Case("healthy-torch", None, gpu("torch_loader(400, 2, 0.03, 0.06)")),
]
