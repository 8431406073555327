"""Which frames are the user's own, and which stacks wait while they run."""

import pytest

from helpers.profiles import LIBC, PACKAGES, STDLIB, in_libc, summary_of
from helpers.synthetic import Activity, Frame, native

APP = "/home/x/solver"
OWN_SCRIPTS = [
    "/usr/src/app/a.py",
    "/opt/app/a.py",
    "/home/x/lib/a.py",
    "/home/x/repo/src/pkg/a.py",
    "a.py",
    "<dynamic-code>",
]
OTHER_SCRIPTS = [
    f"{STDLIB}/json/decoder.py",
    f"{PACKAGES}/numpy/a.py",
    "/usr/lib/python3/dist-packages/a.py",
    "/anywhere/lib/python3.14t/os.py",
    "<frozen importlib._bootstrap>",
    "/home/x/.venv/bin/torchrun",
]
OWN_BINARIES = [APP, "/home/x/lib/libsolver.so", "/opt/app/bin/solver", "/home/x/repo/pkg/_fast.cpython-311.so"]
OTHER_BINARIES = [
    LIBC,
    "/usr/bin/gzip",
    "/lib64/libfoo.so",
    "/home/x/miniconda3/envs/e/lib/libfoo.so",
    "/anywhere/lib/libgomp.so.1",
    "/anywhere/bin/python3.12",
    "/home/x/spack/opt/spack/linux/gcc/foo-1/lib/libfoo.so",
    "/nix/store/abc-foo/lib/libfoo.so",
    "/apps/software/Foo/1.0-GCC-12.3.0/lib/libfoo.so",
    f"{PACKAGES}/torch/lib/libfoo.so",
]
INLINED = ["/usr/include/c++/12/bits/stl_algo.h", "/rustc/abc/library/core/src/a.rs", "/home/x/.cargo/registry/a.rs"]


def test_own_code(jobmeter):
    mine = [Frame("f", file) for file in OWN_SCRIPTS] + [native("f", module) for module in OWN_BINARIES]
    others = [Frame("f", file) for file in OTHER_SCRIPTS] + [native("f", module) for module in OTHER_BINARIES]
    others += [native("f", APP, file) for file in INLINED] + [native("_start", APP), native("std::sort", APP)]
    for frames, is_own in (mine, True), ([Frame("f", "<string>")], True), (others[:15], False), (others[15:], False):
        frames = [
            frame._replace(function=f"{frame.function}{n}") if frame.function == "f" else frame
            for n, frame in enumerate(frames)
        ]
        functions = summary_of(jobmeter, {Activity((frame,)): 1 for frame in frames})["functions"]
        assert {row["function"]: row["own"] for row in functions} == {frame.function: is_own for frame in frames}


@pytest.mark.parametrize(
    ("function", "file", "is_own"),
    [
        ("main.main", "/home/x/go/src/tool/main.go", True),
        ("main.sum[go.shape.*net/http.Client]", "", True),
        ("example.com/tool/sort.Keys", "example.com/tool/sort/keys.go", True),
        ("go.example.com/tool.Run", "", True),
        ("index/words.Add", "/home/x/index/words/add.go", True),
        ("sort", "/home/x/src/sort.c", True),
        ("regexp.(*Regexp).Find", "/home/x/sdk/go1.22/src/regexp/regexp.go", False),
        ("encoding/json.Marshal", "encoding/json/encode.go", False),
        ("internal/runtime/syscall/linux.Syscall6", "", False),
        ("slices.Sort[go.shape.[]example.com/tool.Key]", "", False),
        ("aeshashbody", "runtime/asm_amd64.s", False),
        ("example.org/zip.Pack", "/cache/example.org/zip@v1.2.0/pack.go", False),
        ("example.org/zip.Pack", "example.org/zip@v1.2.0/pack.go", False),
        ("example.org/zip.Pack", "/home/x/tool/vendor/example.org/zip/pack.go", False),
    ],
)
def test_own_go_code(jobmeter, function, file, is_own):
    (row,) = summary_of(jobmeter, {Activity((native(function, APP, file),)): 1})["functions"]
    assert row["own"] == is_own


def test_a_library_beside_python_is_installed(jobmeter):
    stack = Frame("wait", "/data/e/lib/python3.12/os.py"), native("theirs", "/data/e/lib/libfoo.so")
    functions = summary_of(jobmeter, {Activity((*stack, native("mine", "/data/lib/libfoo.so"))): 1})["functions"]
    assert [row["function"] for row in functions if row["own"]] == ["mine"]


@pytest.mark.parametrize(
    ("script", "hottest"),
    [("/data/p/../v/bin/black", "format_str"), ("/data/v/bin/job.py", "<module>"), ("/data/p/bin/job", "<module>")],
)
def test_the_script_that_pip_writes_for_a_command_is_installed(jobmeter, script, hottest):
    stack = Frame("<module>", script), Frame("format_str", "/data/v/lib/python3.12/site-packages/black/lines.py")
    assert summary_of(jobmeter, {Activity(stack): 1})["hotspots"][0]["function"] == hottest


def library(name):
    return lambda function="": native(function, f"/usr/lib/{name}")


mpi, pal, mpich = library("libmpi.so.40"), library("libopen-pal.so.40"), library("libmpich.so.12")
gomp, omp, blas = library("libgomp.so.1"), library("libomp.so.5"), library("libopenblas.so.0")
cuda, torch = library("libcuda.so.1"), library("libtorch_cuda.so")
WORK = None
STACKS = [
    ((mpi("PMPI_Allreduce"), mpi("ompi_request_default_wait"), pal("opal_progress"), pal()), ("spin", "MPI_Allreduce")),
    ((mpich("MPI_Barrier"), mpich("MPIR_Wait_state"), in_libc("sched_yield")), ("spin", "MPI_Barrier")),
    ((mpi("PMPI_Allreduce"), mpi(), native("my_sum", APP)), WORK),
    ((mpi("PMPI_Allreduce"), native("", "/usr/lib/openmpi/mca_op_avx.so")), WORK),
    ((mpi("PMPI_Recv"), pal("opal_progress"), in_libc("__memmove_avx_unaligned_erms")), WORK),
    ((mpi("PMPI_Type_commit"), mpi()), WORK),
    ((gomp("GOMP_parallel"), gomp()), ("spin", "OpenMP barrier")),
    ((gomp("GOMP_critical_start"), gomp()), ("spin", "OpenMP critical section")),
    ((gomp("GOMP_parallel"), torch()), WORK),
    ((gomp(), torch(), in_libc("malloc")), WORK),
    ((gomp("GOMP_barrier"), gomp(), torch("task")), WORK),
    ((gomp(), gomp("GOMP_loop_dynamic_next")), WORK),
    ((omp("__kmpc_barrier"), omp("bool __kmp_wait_template<kmp_flag_64>")), ("spin", "OpenMP barrier")),
    ((blas("blas_thread_server"), in_libc("sched_yield")), ("spin", "OpenBLAS's threads")),
    ((blas("blas_thread_server"), blas("dgemm_kernel")), WORK),
    ((in_libc("pthread_spin_lock"),), ("spin", "a spin lock")),
    ((torch("cudaStreamSynchronize"), torch(), cuda(), cuda()), ("gpu", "cudaStreamSynchronize")),
    ((torch("cudaLaunchKernel"), cuda("cuLaunchKernel"), cuda()), WORK),
    ((Frame("synchronize", f"{PACKAGES}/torch/cuda/__init__.py"),), ("gpu", "torch.cuda.synchronize")),
    (
        (Frame("synchronize", f"{PACKAGES}/torch/cuda/__init__.py"), Frame("_cuda_synchronize", "<built-in torch>")),
        ("gpu", "torch.cuda.synchronize"),
    ),
]


def waits_by_line(jobmeter, activities):
    placed = {
        activity._replace(stack=(native("main", APP, "main.c", line), *activity.stack)): 1
        for line, activity in enumerate(activities, 1)
    }
    waits = {row["line"]: (row["kind"], row["target"]) for row in summary_of(jobmeter, placed)["waits"]}
    return [waits.get(line) for line in range(1, len(activities) + 1)]


def test_spinning_is_waiting_but_work_under_a_runtime_is_not(jobmeter):
    assert waits_by_line(jobmeter, [Activity(stack) for stack, _ in STACKS]) == [wait for _, wait in STACKS]


def test_a_runtime_names_what_a_blocked_thread_waits_for(jobmeter):
    blocked = [
        Activity((cuda("cuEventSynchronize"), cuda(), in_libc("poll")), "other"),
        Activity((gomp("GOMP_barrier"), gomp()), "lock"),
        Activity((mpi("PMPI_Recv"), in_libc("poll")), "network", "10.0.0.2:1024"),
    ]
    expected = [("gpu", "cuEventSynchronize"), ("lock", "OpenMP barrier"), ("network", "10.0.0.2:1024")]
    assert waits_by_line(jobmeter, blocked) == expected
