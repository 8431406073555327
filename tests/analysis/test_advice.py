"""Each row of the table of advice, on described recordings, and the main ones on the real libraries."""

import re
import shutil
import subprocess

import pytest

from helpers import synthetic
from helpers.described_code import HOLDS_GIL, MAIN, WRITES
from helpers.harness import BUILD, ROOT
from helpers.synthetic import Activity, Frame, Thread, native

SECONDS, CORES = 12, 4
WORKERS = [Thread(tid=101 + number) for number in range(3)]
WORK = (Frame("<module>", "/job/job.py", 9), Frame("work", "/job/job.py", 4))
C_WORK = (native("work", "/job/job", "/job/job.c", 4, "c"),)
STANDARD = re.compile(r"(re|json|http|logging|asyncio|multiprocessing|concurrent)/|\w+\.py")


def frames(text):
    """Frames are "WHERE FUNCTION", and are separated by ">". WHERE is a file, a library, or <MODULE> for a built-in."""
    stack = []
    for where, function in (frame.strip().split(" ", 1) for frame in text.split(" > ") if frame):
        if where.startswith("<"):
            stack.append(Frame(function, f"<built-in {where[1:]}"))
        elif where.endswith(".py"):
            stack.append(
                Frame(function, f"/usr/lib/python3.11/{'' if STANDARD.match(where) else 'site-packages/'}{where}", 1)
            )
        else:
            stack.append(native(function, f"/usr/lib/{where}"))
    return tuple(stack)


def at(text="", own=WORK, **more):
    return Activity(own + frames(text), **more)


JOINS = at("threading.py Thread.join", wait="lock")
BOOTSTRAP = "threading.py Thread._bootstrap"


def in_worker(start, **more):
    return Activity(frames(start) + WORK[1:], **more)


def computes(text, share=1.0, own=WORK, beside=None):
    return {MAIN: {at(own=own): 1 - share} | {at(text, own): share}} | (beside or {})


def runs(program, text=""):
    return {Thread(program=program): {at(text, ()): 1}}


def waits(kind, text, target="", beside=None):
    return {MAIN: {at("<builtins> len"): 0.15, at(text, wait=kind, target=target): 0.85}} | (beside or {})


def asks(text, beside=None):
    return waits("network", text, "192.0.2.1:80", beside)


def polls(thread=None, text=""):
    return waits("sleep", "<time> sleep", beside=thread and {thread: {at(text, (), wait="lock"): 1}})


def children(parent, waiting, program, **activity):
    """Gives each second a process of its own."""

    def scene(second):
        child = Thread(pid=200 + second, program=program)
        return {
            Thread(program=parent): {waiting._replace(wait="child", target=program, holder=child): 1},
            child: {Activity(**activity): 1},
        }

    return scene


def spawns(waiting, parent="python3"):
    return {Thread(program=parent): {waiting: 0.2, waiting._replace(wait="child"): 0.8}}


def share_gil(start):
    turns = {in_worker(start, flags=HOLDS_GIL): 1 / 3, in_worker(start, wait="gil"): 2 / 3}
    return {MAIN: {JOINS: 1}} | dict.fromkeys(WORKERS, turns)


def take_turns(text, own=WORK[1:], wait="lock"):
    return {MAIN: {JOINS: 1}} | dict.fromkeys(WORKERS, {at(own=own): 1 / 3, at(text, own, wait=wait): 2 / 3})


def fill_pipes(_):
    write = at("libc.so.6 write", WORK[1:], wait="pipe", target="python3", holder=MAIN, flags=WRITES)
    workers = {Thread(pid=200 + number): {at(own=WORK[1:]): 1 / 3, write: 2 / 3} for number in range(3)}
    return {MAIN: {at("libc.so.6 read", wait="pipe", target="python3", holder=Thread(pid=200)): 1}} | workers


def straggles(start, own=WORK[1:]):
    work, rest = Activity(frames(start) + own), Activity(frames(start), wait="lock")
    joins = at("libc.so.6 pthread_join", own, wait="lock")
    return lambda second: (
        {MAIN: {joins: 1}} | {thread: {work if second < 1 or thread == WORKERS[0] else rest: 1} for thread in WORKERS}
    )


def nests(text):
    pools = {Thread(tid=200 + number): {at("libgomp.so.1 gomp_thread_start", ()): 1} for number in range(9)}
    return {MAIN: {JOINS: 1}} | dict.fromkeys(WORKERS, {at(text, WORK[1:]): 1}) | pools


FETCH = "torch/utils/data/_utils/fetch.py _MapDatasetFetcher.fetch"
LOADS = Activity(WORK + frames(FETCH) + (Frame("Images.__getitem__", "/job/job.py", 2),))
LOADER = Thread(pid=200, program="pt_data_worker")
AWAITS_BATCH = at("torch/utils/data/dataloader.py _get_data", wait="pipe", target=LOADER.program, holder=LOADER)
ANSWER = "http/client.py HTTPConnection.getresponse"
HTTPX = "httpcore/_sync/http11.py HTTP11Connection._receive_response_headers"
GROUPS = "pandas/core/groupby/groupby.py GroupBy._python_apply_general"
BY_ROW = "pandas/core/apply.py FrameApply.apply_series_generator"
LOC = "pandas/core/indexing.py _LocationIndexer.__getitem__"
SEQUENTIAL = "joblib/parallel.py Parallel._get_sequential_output"
SENDS = "multiprocessing/connection.py Connection._send"
POOL = {Thread(pid=200): {at("multiprocessing/pool.py worker", (), wait="lock"): 1}}
BUSY = {Thread(pid=200 + number, program="other"): {Activity(): 1} for number in range(CORES - 1)}

# The keys are the first column of docs/advice.md.
ROWS = {
    "make, one step at a time": children("make", Activity(), "cc1"),
    "`re`, compiling": computes("re/__init__.py search > re/_compiler.py compile"),
    "`re`, nearly all in `match`": computes("<re> Pattern.match"),
    "C++, constructing a `std::regex`": computes("job std::__cxx11::basic_regex<char>::basic_regex", own=C_WORK),
    "`in` on a list": computes("<builtins> operator in"),
    "`list.index`, `count`, `remove`": computes("<builtins> list.index"),
    "`list.pop(0)`, `insert`": computes("<builtins> list.pop"),
    "`copy.deepcopy`": computes("copy.py deepcopy"),
    "pandas, `to_datetime` for each item": computes(
        "pandas/core/tools/datetimes.py to_datetime > pandas/core/tools/datetimes.py _guess_datetime_format_for_array"
    ),
    "`strptime`": computes(f"{BY_ROW} > _strptime.py _strptime_datetime"),
    "dateutil's `parse`": computes("dateutil/parser/_parser.py parse"),
    "PIL, pixel by pixel": computes("PIL/Image.py Image.getpixel"),
    "scikit-learn, row by row": computes(
        "sklearn/linear_model/_base.py LinearModel.predict > sklearn/utils/validation.py check_array"
    ),
    "SciPy, filling a compressed matrix": computes("scipy/sparse/_compressed.py _cs_matrix._set_intXint"),
    "SciPy, distances pair by pair": computes("scipy/spatial/distance.py euclidean"),
    "PyTorch, a tensor from a list": computes("<torch> tensor > libtorch_python.so torch::utils::recursive_store"),
    "pandas, adding rows": computes("pandas/core/indexing.py _iLocIndexer._setitem_with_indexer_missing"),
    "pandas, `concat`": computes("pandas/util/_decorators.py wrapper > pandas/core/reshape/concat.py concat"),
    "NumPy, `append`": computes("numpy/lib/_function_base_impl.py append > <numpy> concatenate"),
    "pandas, `iterrows`": computes("pandas/core/frame.py DataFrame.iterrows"),
    "pandas, `apply` by row": computes(f"{BY_ROW} > pandas/core/series.py Series.__getitem__"),
    "pandas, a function for many small groups": computes(f"{GROUPS} > pandas/core/groupby/ops.py SeriesSplitter._chop"),
    "pandas, `rolling().apply`": computes("pandas/core/window/rolling.py apply_func"),
    "pandas, element by element": computes(LOC),
    "pandas, selecting by key": computes("pandas/core/arraylike.py OpsMixin.__eq__"),
    "NumPy, `vectorize`": computes("numpy/lib/_function_base_impl.py vectorize._vectorize_call"),
    "NumPy, `apply_along_axis`": computes("numpy/lib/_shape_base_impl.py apply_along_axis"),
    "Pickling for workers": computes(
        "multiprocessing/queues.py Queue._feed > multiprocessing/reduction.py ForkingPickler.dumps"
    ),
    "A `multiprocessing.Manager`": waits(
        "network", "multiprocessing/managers.py BaseProxy._callmethod", "/tmp/listener"
    ),
    "Starting pools": computes("multiprocessing/pool.py Pool.__init__"),
    "A pool's own traffic": computes(SENDS, beside=POOL),
    "A `multiprocessing.Queue`": computes("multiprocessing/queues.py Queue.put"),
    "SQLite, committing": waits("storage", "<sqlite3> Connection.commit > libc.so.6 fsync", "/job/rows.db"),
    "`fsync`": waits("storage", "<os> fsync", "/job/records"),
    "`logging`": computes("logging/__init__.py Logger._log > <io> TextIOWrapper.flush"),
    "C++, `std::endl`": computes("libstdc++.so.6 std::ostream::flush > libc.so.6 write", own=C_WORK),
    "`flush`": computes("<io> BufferedWriter.flush"),
    "NumPy, many small files": computes("numpy/lib/_npyio_impl.py load > numpy/lib/_format_impl.py _read_array_header"),
    "PIL, many small files": computes("PIL/Image.py open > <io> open"),
    "Opening and closing files": computes("libc.so.6 __fopen_internal > libc.so.6 open", own=C_WORK),
    "httpx, a client for each request": computes("httpx/_api.py get > ssl.py create_default_context"),
    "boto3, a client for each request": computes("botocore/session.py Session.create_client"),
    "Redis, one command at a time": asks("redis/client.py Redis.execute_command"),
    "PyTorch, too few workers": {MAIN: {AWAITS_BATCH: 1}, LOADER: {LOADS: 1}},
    "PyTorch, no workers": {MAIN: {LOADS: 1}},
    "PyTorch, loading on all cores": {MAIN: {LOADS: 1}} | BUSY,
    "joblib or scikit-learn with one job": computes(SEQUENTIAL),
    "`vstack`, `concatenate`, `torch.cat`": computes("numpy/_core/shape_base.py vstack"),
    "pandas, a function for each group": computes(f"{GROUPS} > pandas/core/series.py Series.sum"),
    "pandas, `apply` or `map`": computes("pandas/core/base.py IndexOpsMixin._map_values"),
    "NumPy, `genfromtxt`": computes("numpy/lib/_npyio_impl.py genfromtxt"),
    "`re`, nearly all in `search`": computes("<re> Pattern.search"),
    "`json.dump`": computes("json/__init__.py dump > json/encoder.py _make_iterencode.<locals>._iterencode"),
    "SQLite, searching": computes("<sqlite3> Cursor.fetchall > libsqlite3.so.0 sqlite3_step"),
    "`stat`": computes("<os> stat"),
    "Unbuffered writes": computes("<io> FileIO.write"),
    "PIL, saving a PNG": computes("PIL/PngImagePlugin.py _save"),
    "Python's gzip and zlib": computes("gzip.py compress > <zlib> compress > libz.so.1 deflate_slow"),
    "Python's lzma": computes("lzma.py compress"),
    "Python's bz2": computes("bz2.py compress"),
    "xz": runs("xz"),
    "zstd": runs("zstd"),
    "gzip, bzip2": runs("bzip2"),
    "A shell that computes": runs("bash"),
    "The GIL, in joblib": share_gil("multiprocessing/pool.py worker > joblib/parallel.py BatchedCalls.__call__"),
    "The GIL, in an executor": share_gil("concurrent/futures/thread.py _worker"),
    "The GIL, in a `ThreadPool`": share_gil("multiprocessing/pool.py worker"),
    "The GIL": share_gil(BOOTSTRAP),
    "OpenMP, a critical section": take_turns("libgomp.so.1 GOMP_critical_start", C_WORK),
    "SQLite, a locked database": take_turns("<sqlite3> Connection.execute", wait="sleep"),
    "The lock of `logging`": take_turns("logging/__init__.py Handler.acquire"),
    "Any other lock": take_turns("libc.so.6 pthread_mutex_lock", C_WORK),
    "Workers' full pipes": fill_pipes,
    "OpenMP threads with even work that wait": take_turns("libgomp.so.1 GOMP_barrier", C_WORK, None),
    "Workers with even work that wait": take_turns("threading.py Condition.wait"),
    "A straggler in `Pool.map`": straggles("multiprocessing/pool.py mapstar"),
    "A straggler in an executor or joblib": straggles("concurrent/futures/thread.py _worker"),
    "A straggler in OpenMP": straggles("libgomp.so.1 gomp_thread_start", C_WORK),
    "Any other straggler": straggles(BOOTSTRAP),
    "Nested pools, PyTorch": nests("libtorch_cpu.so at::native::mm > libmkl_def.so.3 dgemm"),
    "Nested pools, OpenBLAS": nests("libscipy_openblas64_.so dgemm_kernel"),
    "Nested pools, MKL": nests("libmkl_def.so.3 dgemm"),
    "Any other nested pools": nests(""),
    "OpenMP, too many threads": {
        Thread(tid=100 + number): {Activity(frames("libgomp.so.1 GOMP_parallel") + C_WORK): 1} for number in range(16)
    },
    "A `Process` for each item": spawns(at("multiprocessing/popen_fork.py Popen.poll")),
    "A subprocess for each item": spawns(at("subprocess.py Popen._execute_child")),
    "A command for each item, in a shell": spawns(at("libc.so.6 fork", ()), "bash"),
    "Any other short processes": spawns(at("libc.so.6 fork", C_WORK), "job"),
    "Sleeps beside an executor": polls(WORKERS[0], f"{BOOTSTRAP} > concurrent/futures/thread.py _worker"),
    "Sleeps beside multiprocessing": polls(Thread(pid=200), "multiprocessing/process.py BaseProcess._bootstrap"),
    "Sleeps beside a subprocess": polls(Thread(pid=200, program="convert")),
    "Sleeps beside threads": polls(WORKERS[0], BOOTSTRAP),
    "Any other sleeps": polls(),
    "A slow reader": {MAIN: {at("<builtins> print", wait="pipe", target="less", flags=WRITES): 1}},
    "boto3": asks(f"botocore/endpoint.py Endpoint._send > {ANSWER}"),
    "requests, without a session": asks(f"requests/api.py request > {ANSWER}"),
    "httpx, without a client": asks(f"httpx/_api.py request > {HTTPX}"),
    "requests, httpx or urllib": asks(f"requests/sessions.py Session.get > {ANSWER}"),
    "A curl for each item": children("bash", Activity(), "curl", wait="network", target="192.0.2.1:80"),
    "PostgreSQL": asks("<psycopg2> cursor.execute > libpq.so.5 PQexec"),
    "aiohttp": asks(
        "asyncio/base_events.py BaseEventLoop._run_once",
        {WORKERS[0]: {at("aiohttp/client.py ClientSession._request", ()): 0.05}},
    ),
    "MPI, exchanging": waits(None, "libmpi.so.40 PMPI_Allreduce"),
}


def listed_rows():
    lines = (ROOT / "docs" / "advice.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| ")][1:]
    return {seen: (text.replace("$N", str(CORES)), fault) for seen, text, fault, _ in rows}


def findings_of(jobmeter, scene):
    profile = synthetic.Profile()
    for second in range(SECONDS):
        threads = scene(second) if callable(scene) else scene
        profile.add_slice(second, second + 1, threads)
    ready = sum(share for shares in threads.values() for activity, share in shares.items() if not activity.wait)
    signals = {
        "job_cpu_seconds": min(ready, CORES),
        "job_cpu_wait_seconds": max(ready - CORES, 0),
        "job_threads": len(threads),
    }
    start = {"record": "start", "id": "0", "monotonic": synthetic.START, "pid": MAIN.pid}
    records = [{"record": "run", "command": [next(iter(threads)).program]}, start]
    path = synthetic.write(jobmeter.folder / "job.jmr", signals, SECONDS, cores=CORES, profile=profile, records=records)
    return [finding for finding in jobmeter.report(path)["findings"] if finding["code"]]


def test_each_listed_row_has_a_scene():
    assert list(listed_rows()) == list(ROWS)


@pytest.mark.parametrize("seen", ROWS)
def test_the_frames_get_their_row(jobmeter, seen):
    text, fault = listed_rows()[seen]
    findings = findings_of(jobmeter, ROWS[seen])
    advised = [finding for finding in findings if finding["advice"] == text]
    assert advised, [(finding["id"], finding["advice"]) for finding in findings]
    if fault or advised[0]["id"] in ("hot_function", "long_wait"):
        assert advised[0]["severity"] == ("warning" if fault else "info")


NO_ADVICE = {
    "a scan": computes("re/__init__.py findall > <re> Pattern.findall"),
    "a pattern for each line": computes("<re> Pattern.match", 0.8),
    "read_csv": computes("pandas/io/parsers/readers.py read_csv > <numpy> concatenate"),
    "many rows at once": computes(f"{LOC} > pandas/core/generic.py NDFrame.take"),
    "a query that sorts": computes("<sqlite3> Connection.execute > libsqlite3.so.0 sqlite3VdbeSorterWrite"),
    "checks in a fit": computes(
        "sklearn/pipeline.py Pipeline.fit > sklearn/base.py transform > sklearn/utils/validation.py check_array"
    ),
    "a library's own copies": computes("sklearn/base.py clone > copy.py deepcopy"),
    "a forked worker": computes(
        "multiprocessing/pool.py Pool.__init__ > multiprocessing/process.py BaseProcess._bootstrap"
    ),
    "a program that opens files": runs("tar", "libc.so.6 openat"),
    "buffered writes": computes("libc.so.6 fwrite > libc.so.6 write", own=C_WORK),
    "the fastest level": computes("<zlib> compress > libz.so.1 deflate_fast"),
    "xz with threads": runs("xz", "libc.so.6 start_thread"),
    "zstd on two cores": runs("zstd") | {Thread(tid=101, program="zstd"): {Activity(): 1}},
    "one job on busy cores": computes(SEQUENTIAL, beside=BUSY),
    "Popen.wait with a timeout": waits("sleep", "subprocess.py Popen._wait > <time> sleep"),
    "a download": asks("requests/api.py request > http/client.py HTTPResponse.read"),
    "a download by curl": {Thread(program="curl"): {Activity(): 0.2, Activity(wait="network"): 0.8}},
    "an own function of a known name": {MAIN: {Activity((*WORK, Frame("iterrows", "/job/job.py", 2))): 1}},
}


@pytest.mark.parametrize("name", NO_ADVICE)
def test_proper_work_is_named_without_advice(jobmeter, name):
    findings = findings_of(jobmeter, NO_ADVICE[name])
    assert {(finding["severity"], finding["advice"] or "") for finding in findings} == {("info", "")}


@pytest.mark.parametrize(("share", "severity", "gain"), [(0.25, "info", None), (0.5, "warning", 0.95 * SECONDS / 2)])
def test_what_may_be_one_call_is_a_mistake_only_from_a_share_of_the_run(jobmeter, share, severity, gain):
    shares = {at("pandas/core/reshape/concat.py concat"): share}
    shares |= {Activity((Frame(f"step{number}", "/job/job.py", 1),)): (1 - share) / 5 for number in range(5)}
    (finding,) = findings_of(jobmeter, {MAIN: shares})
    assert "concat()" in finding["advice"]
    assert (finding["severity"], finding["likely_gain_seconds"]) == (severity, pytest.approx(gain, abs=0.1))


def test_the_gain_includes_what_goes_away_with_the_mistake(jobmeter):
    shares = {"pandas/core/frame.py iterrows": 0.2, "pandas/core/series.py __getitem__": 0.4, "<builtins> sorted": 0.4}
    (finding,) = findings_of(jobmeter, {MAIN: {at(text): share for text, share in shares.items()}})
    assert finding["likely_gain_seconds"] == pytest.approx(0.95 * 0.6 * SECONDS, abs=0.1)


JOB_PYTHON = BUILD / "job-python" / "bin" / "python"
WORKLOADS = ROOT / "tests" / "workloads"
PYTHON_MISTAKES = {
    "iterrows": "iterrows()",
    "apply_by_row": "apply(axis=1)",
    "apply_by_group": "groupby's own methods",
    "aggregate_in_python": "groupby's own methods",
    "map_by_element": "whole columns",
    "read_cells": ".loc",
    "write_cells": ".loc",
    "grow_by_loc": "make the DataFrame once",
    "filter_by_key": "one groupby()",
    "concat": "concat()",
    "vstack": "join them once",
    "torch_cat": "join them once",
    "numpy_append": "np.append()",
    "parse_each_date": "to_datetime()",
    "rolling_apply": "window's own methods",
    "vectorize": "np.vectorize()",
    "along_axis": "axis=",
    "load_text": "np.loadtxt()",
    "sparse_cells": "coo_matrix()",
    "distance_by_pair": "cdist()",
    "predict_by_row": "predict()",
    "pixels": "getpixel()",
    "save_png": "compress_level",
    "backtracking": "backtracks",
    "compile_each_time": "re.compile()",
    "search_list": "a set",
    "index_list": "a dict",
    "pop_front": "deque",
    "deepcopy": "deepcopy()",
    "strptime": "fromisoformat()",
    "guess_dates": "fromisoformat()",
    "json_dump": "json.dumps",
    "log_each": "raise the level",
    "no_index": "create an index",
    "commit_each": "one transaction",
    "tiny_writes": "in a buffer",
    "flush_each": "Flush once",
    "fsync_each": "Sync once",
    "small_files": "in one file",
    "small_arrays": "one large file",
    "small_images": "one large file",
    "stat_each": "List each folder",
    "gzip_level": "level 1",
    "lzma_preset": "preset=1",
}
HEALTHY = "regex_scan regex_by_line read_csv groupby big_selection matmul sort big_query load_json resize forest"
NATIVE_MISTAKES = {
    "endl": "std::endl",
    "tiny_writes": "in a buffer",
    "small_files": "in one file",
    "regex": "std::regex",
}


def real_findings(jobmeter, layer, *command):
    summary = jobmeter.record("--", *command, env={"OMP_NUM_THREADS": "1"}).summary
    if reason := summary["profile"]["layers"][layer]["reason"]:
        pytest.skip(reason)
    if summary["profile"]["samples"] < 40:
        pytest.skip("the machine is so busy that the profile has too few samples")
    return [finding for finding in summary["findings"] if finding["code"] and finding["id"] != "cpu_contended"]


def python_findings(jobmeter, name):
    if not JOB_PYTHON.exists():
        pytest.skip("scripts/bench exam installs the libraries")
    if name == "torch_cat" and subprocess.run([JOB_PYTHON, "-c", "import torch"], capture_output=True).returncode:
        pytest.skip("PyTorch is not installed")
    return real_findings(jobmeter, "python", JOB_PYTHON, WORKLOADS / "mistakes.py", 4, name)


@pytest.mark.costly
@pytest.mark.plain_only
@pytest.mark.parametrize("name", PYTHON_MISTAKES)
def test_real_mistakes_in_python(jobmeter, name):
    assert any(PYTHON_MISTAKES[name] in (finding["advice"] or "") for finding in python_findings(jobmeter, name))


@pytest.mark.costly
@pytest.mark.plain_only
@pytest.mark.parametrize("name", HEALTHY.split())
def test_real_work_gets_no_warning(jobmeter, name):
    assert {finding["severity"] for finding in python_findings(jobmeter, name)} == {"info"}


@pytest.mark.costly
@pytest.mark.plain_only
@pytest.mark.parametrize("name", NATIVE_MISTAKES)
def test_real_mistakes_in_cpp(jobmeter, name):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    subprocess.run(["g++", "-O2", "-g", WORKLOADS / "mistakes.cpp", "-o", jobmeter.folder / "job"], check=True)
    findings = real_findings(jobmeter, "native", "./job", 3, name)
    assert any(NATIVE_MISTAKES[name] in (finding["advice"] or "") for finding in findings)
