"""The code that ran while a GPU idled, and the advice that fits it."""

import os

import pytest

from helpers import synthetic
from helpers.harness import MIB, ROOT
from helpers.profiles import PACKAGES, doing, in_libc, own
from helpers.signals import cpu, gpu
from helpers.synthetic import Activity, Frame, Profile, Thread, native

TOOLS = "torch", "DataLoader", "DataParallel", "py-spy", "PYTORCH", "num_workers"


def in_torch(file, function):
    return Frame(function, f"{PACKAGES}/torch/{file}.py", 7)


def waiting_in(method):
    frames = native(method, "/env/libtorch_python.so"), native("cudaStreamSynchronize", "/env/libcudart.so.12")
    return doing(own("log_loss", 30), *frames)


DECODE = in_torch("utils/data/_utils/fetch", "_MapDatasetFetcher.fetch"), own("decode", 12)
DECODE += (Frame("Image.resize", f"{PACKAGES}/PIL/Image.py", 9),)
WORKER = Frame("BaseProcess._bootstrap", "/usr/lib/python3.11/multiprocessing/process.py", 3)
START_WORKERS = doing(own("train", 20), in_torch("utils/data/dataloader", "DataLoader._get_iterator"))
IN_WORKER = Activity((*START_WORKERS.stack, WORKER, in_torch("utils/data/_utils/worker", "_worker_loop"), *DECODE))
NEXT_BATCH = doing(own("train", 20), in_torch("utils/data/dataloader", "_BaseDataLoaderIter.__next__"), wait="lock")
FORWARD = doing(own("train", 22), in_torch("nn/modules/module", "Module._call_impl"))
SAVE = doing(own("save", 40), in_torch("serialization", "save"))
ITEM, COPY = waiting_in("torch::autograd::THPVariable_item"), waiting_in("torch::autograd::THPVariable_to")


def finding_of(jobmeter, rule, signals, shares, others=None, **options):
    """`shares` maps the main thread's activities to their shares of each 5 s, or is a function of time that gives
    that. `others` maps further threads to their one activity."""
    profile = Profile()
    for start in range(0, 100, 5):
        now = shares(start) if callable(shares) else shares
        threads = {Thread(): {activity: 5 * share for activity, share in now.items()}}
        profile.add_slice(start, start + 5, threads | {thread: {what: 5} for thread, what in (others or {}).items()})
    records = [{"record": "start", "id": "0", "monotonic": synthetic.START, "pid": 100}]
    path = synthetic.write(jobmeter.folder / "job.jmr", signals, profile=profile, records=records, **options)
    (finding,) = (finding for finding in jobmeter.report(path)["findings"] if finding["id"] == rule)
    return finding


def starved(jobmeter, use, shares, others=None, busy_cores=1, **options):
    return finding_of(jobmeter, "gpu_starved_cpu", cpu(busy_cores) | gpu(use=use), shares, others, **options)


def workers(count):
    return {Thread(200 + number, program="pt_data_worker"): IN_WORKER for number in range(count)}


def first_code(finding):
    return finding["code"][0]["function"], finding["code"][0]["line"]


@pytest.mark.sanitized_only
def test_loader_without_workers_is_named_and_not_the_wait_for_the_gpu(jobmeter):
    finding = starved(jobmeter, 55, {doing(*DECODE): 0.45, ITEM: 0.55})
    assert first_code(finding) == ("decode", 12) and finding["code"][1]["function"] == "Image.resize"
    assert "decode (train.py:12), in PIL's Image.resize" in finding["summary"]
    assert finding["advice"] == "Prepare the batches in other processes: DataLoader(num_workers=2)."
    assert finding["likely_gain_seconds"] == pytest.approx(45, abs=1)


def test_workers_that_cannot_keep_up(jobmeter):
    finding = starved(jobmeter, 40, {NEXT_BATCH: 0.9, FORWARD: 0.1}, workers(2), busy_cores=2.1)
    assert first_code(finding) == ("decode", 12) and "more workers: DataLoader(num_workers=5)" in finding["advice"]
    assert finding["likely_gain_seconds"] == pytest.approx(60, abs=1)


def test_workers_that_fill_the_cores_are_not_advised_again(jobmeter):
    finding = starved(jobmeter, 40, {NEXT_BATCH: 0.9, FORWARD: 0.1}, workers(8), busy_cores=8, slurm=True)
    assert "num_workers" not in finding["advice"] and "each image once" in finding["advice"]
    assert "about 20 cores" in finding["advice"]


def test_workers_that_start_anew_for_each_epoch(jobmeter):
    assert "persistent_workers" in starved(jobmeter, 40, {START_WORKERS: 0.6, FORWARD: 0.4})["advice"]


def test_reading_values_back_at_each_step(jobmeter):
    finding = starved(jobmeter, 50, {FORWARD: 0.5, ITEM: 0.5})
    assert first_code(finding) == ("log_loss", 30) and finding["wait"]["kind"] == "gpu"
    assert "once in many steps" in finding["advice"] and 30 < finding["likely_gain_seconds"] <= 50


@pytest.mark.parametrize("is_pinned", [False, True])
def test_pinning_is_advised_only_to_a_job_without_it(jobmeter, is_pinned):
    pins = Activity((in_torch("utils/data/_utils/pin_memory", "_pin_memory_loop"),), wait="lock")
    finding = starved(jobmeter, 30, {FORWARD: 0.1, COPY: 0.9}, {Thread(100, 101): pins} if is_pinned else None)
    assert first_code(finding) == ("log_loss", 30) and ("pin_memory" in finding["advice"]) != is_pinned


@pytest.mark.parametrize("is_compiled", [False, True])
def test_compiling_is_advised_only_to_a_job_without_it(jobmeter, is_compiled):
    wrapper = (in_torch("_dynamo/eval_frame", "OptimizedModule.__call__"),) * is_compiled
    finding = starved(jobmeter, 30, {Activity(FORWARD.stack + wrapper): 1})
    assert "larger batch" in finding["advice"] and ("torch.compile" in finding["advice"]) != is_compiled


def test_job_without_pytorch_is_not_told_of_it(jobmeter):
    finding = starved(jobmeter, 30, {doing(own("prepare", 3)): 1})
    assert first_code(finding) == ("prepare", 3) and not any(tool in finding["advice"] for tool in TOOLS)


def test_reads_that_starve_the_gpu(jobmeter):
    signals = cpu(0.1, busiest=10) | {"job_read_bytes": 80 * MIB, "job_threads_blocked": 1} | gpu(use=30)
    reads = doing(own("load", 4), in_libc("read"), wait="storage", target="/data/a.bin")
    finding = finding_of(jobmeter, "gpu_starved_io", signals, {reads: 0.7, ITEM: 0.3})
    assert first_code(finding) == ("load", 4) and finding["wait"] == {"kind": "storage", "target": "/data/a.bin"}


def test_slow_answers_that_starve_the_gpu(jobmeter):
    asks = doing(*DECODE[:2], in_libc("recv"), wait="network", target="10.0.0.5:443")
    finding = finding_of(jobmeter, "gpu_starved_io", cpu(0.1, busiest=10) | gpu(use=20), {asks: 0.8, ITEM: 0.2})
    assert first_code(finding) == ("decode", 12) and "num_workers=4" in finding["advice"]


def test_collective_that_starves_the_gpu(jobmeter):
    spins = doing(own("average", 8), native("MPI_Allreduce", "/usr/lib/libmpi.so.40"))
    finding = starved(jobmeter, 50, {spins: 0.5, ITEM: 0.5})
    assert first_code(finding) == ("average", 8) and finding["wait"] == {"kind": "spin", "target": "MPI_Allreduce"}


def test_busy_machine_does_not_hide_the_loader(jobmeter):
    signals = cpu(0.2, waiting=0.8, busiest=20, others=7.8) | gpu(use=10)
    assert first_code(finding_of(jobmeter, "gpu_starved_cpu", signals, {doing(*DECODE): 1})) == ("decode", 12)


def test_unused_gpu_names_pytorch_to_a_job_that_uses_it(jobmeter):
    finding = finding_of(jobmeter, "gpu_unused", cpu(1) | gpu(use=0, processes=0), {FORWARD: 1})
    assert "torch.cuda.is_available()" in finding["advice"]


@pytest.mark.sanitized_only
def test_checkpoint_is_named_though_its_windows_are_mostly_training(jobmeter):
    signals = cpu(1) | gpu(use=lambda time: 0 if 5 < time % 10 <= 7 else 98)
    finding = finding_of(
        jobmeter, "gpu_idle_phase", signals, lambda time: {FORWARD: 0.6, SAVE: 0.4} if time % 10 else {FORWARD: 1}
    )
    assert [code["function"] for code in finding["code"] if code["own"]] == ["save"]
    assert "torch.save on the copy" in finding["advice"] and finding["likely_gain_seconds"] == pytest.approx(16, abs=1)


IMPORTS = doing(Frame("_find_and_load", "<frozen importlib._bootstrap>", 9), in_torch("__init__", "<module>"))
BARRIER = doing(own("wait_for_data", 6), in_torch("distributed/distributed_c10d", "barrier"), wait="lock")


@pytest.mark.parametrize(("activity", "words"), [(IMPORTS, "in imports"), (BARRIER, "wait_for_data (train.py:6)")])
def test_slow_start_is_named(jobmeter, activity, words):
    signals = cpu(1) | gpu(use=[(30, 0), (100, 98)])
    finding = finding_of(jobmeter, "gpu_idle_phase", signals, lambda time: {activity if time < 30 else FORWARD: 1})
    assert words in finding["summary"] and "Meanwhile the job spent 30 s" in finding["summary"]


def test_exit_of_python_needs_no_change(jobmeter):
    ends = Activity((native("gc_collect_main", "/usr/bin/python3.11"),))
    signals = cpu(1) | gpu(use=[(85, 98), (100, 0)])
    finding = finding_of(jobmeter, "gpu_idle_phase", signals, lambda time: {FORWARD if time < 85 else ends: 1})
    assert finding["code"] == [] and "needs no change" in finding["advice"]


def test_small_kernels_name_their_line(jobmeter):
    finding = finding_of(jobmeter, "gpu_underfilled", cpu(1) | gpu(use=99, sm_activity_percent=10), {FORWARD: 1})
    assert first_code(finding) == ("train", 22) and "torch.compile" in finding["advice"]


@pytest.mark.parametrize("file", ["data_parallel", "distributed"])
def test_only_data_parallel_is_told_to_be_replaced(jobmeter, file):
    step = Activity((*FORWARD.stack, in_torch(f"nn/parallel/{file}", "forward")))
    finding = finding_of(jobmeter, "gpu_imbalance", cpu(1) | gpu(use=98) | gpu(1, 40), {step: 1})
    assert ("DistributedDataParallel" in finding["advice"]) == bool(finding["code"]) == (file == "data_parallel")


def test_recordings_without_a_profile_are_told_of_no_tool(jobmeter):
    recordings = (ROOT / "tests" / "hardware" / "h100").glob("*.jmr")
    advice = [finding["advice"] for path in recordings for finding in jobmeter.report(path)["findings"]]
    assert advice and [text for text in advice if any(tool in text for tool in TOOLS)] == []


@pytest.mark.slow
@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("scene", "function"),
    [(["loader", "0"], "decode"), (["loader", "1"], "decode"), (["checkpoint"], "save_checkpoint")],
)
def test_real_training(jobmeter, gpus, scene, function):
    if not (python := os.environ.get("TORCH_PYTHON")):
        pytest.skip("TORCH_PYTHON names no Python with PyTorch")
    command = python, ROOT / "tests" / "workloads" / "feed_gpu.py", *scene
    summary = jobmeter.record("--", *command, env={"PYTHONPATH": str(ROOT / "bench")}).summary
    findings = [finding for finding in summary["findings"] if finding["id"].startswith("gpu_") and finding["code"]]
    assert function in [finding["code"][0]["function"] for finding in findings]
