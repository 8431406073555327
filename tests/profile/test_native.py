"""The native stacks of real programs."""

import platform
import re
import sys

import pytest

from helpers.native_programs import (
    CUT,
    SOURCES,
    Job,
    build_program,
    functions_of,
    marked_place,
    play_scenes,
    skip_without_perf,
)

# Newer C libraries have functions of their own below read.
READ = r"read(;_[^;]*)*;\[[^;]*$"
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs what only x86-64 code shows")


def costly(*values):
    return pytest.param(*values, marks=pytest.mark.costly)


@pytest.fixture
def perf():
    skip_without_perf()


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -O0 -g",
        "gcc -O2 -g -fno-omit-frame-pointer -fstack-clash-protection",
        "gcc -O2 -no-pie",
        costly("gcc -O0"),
        costly("gcc -O2 -g -gz"),
        costly("gcc -O2 -gdwarf-4 -flto"),
        costly("gcc -O2 -g -fno-asynchronous-unwind-tables"),
        costly("gcc -O0 -static -DWITHOUT_DLOPEN"),
        costly("clang -O0 -g"),
        costly("clang -O2 -g -fno-omit-frame-pointer"),
    ],
)
def test_blocked_threads_have_their_whole_stacks(jobmeter, tmp_path, compiler):
    program = build_program(f"{compiler} -pthread", "chain.c", tmp_path / "chain")
    job = play_scenes(jobmeter, program, ["plain", "pushed", "signalled", "threaded", "deep", "dynamic"])
    has_lines = " -g" in compiler
    plain, *others = job.wait_for(
        rf"^plain;_start;.*;main;plain;middle;{'inlined;' * has_lines}stay;{READ}",
        r"^pushed;_start;.*;main;pushed;syscall;",
        rf"^signalled;_start;.*;main;signalled;(raise|gsignal);.*;handler;stay;{READ}",
        rf"^threaded;[^;]+;[^;]+;in_thread;stay;{READ}",
        rf"^dynamic;_start;.*;main;dynamic;with_alloca;{READ}",
        rf"^deep;{re.escape(CUT)};(recurse;){{250,}}stay;{READ}",
    )
    assert CUT not in others[2]
    if has_lines:
        assert ";".join(map(marked_place, ["main", "plain", "middle", "inlined", "stay"])) in ";".join(plain)
    else:
        assert "middle (chain)" in plain


@on_x86_64
def test_a_return_address_left_in_an_array_gives_no_frame(jobmeter, tmp_path):
    job = play_scenes(jobmeter, build_program("gcc -O0 -pthread", "chain.c", tmp_path / "chain"), ["stale"])
    (stack,) = job.wait_for(rf"with_alloca;{READ}")
    assert functions_of(stack).startswith((f"stale;{CUT};with_alloca;", "stale;_start;"))
    assert "earlier_caller" not in functions_of(stack)


def test_stripped_and_generated_code_has_no_names(jobmeter, tmp_path):
    program = build_program("gcc -O2 -s -rdynamic -pthread", "chain.c", tmp_path / "chain")
    play_scenes(jobmeter, program, ["plain", "generated"]).wait_for(
        rf"^plain;_start;.*;main;(\[chain\];){{3}}{READ}",
        rf"^generated;{re.escape(CUT)};\[unknown\];\[chain\];{READ}",
    )


def test_running_threads_have_their_whole_stacks(jobmeter, tmp_path, perf):
    program = build_program("gcc -O2 -g -pthread", "chain.c", tmp_path / "chain")
    play_scenes(jobmeter, program, ["signalled", "timing"], "run").wait_for(
        r"^signalled;_start;.*;main;signalled;.*;handler;stay(;\[|$)",
        r"^timing;_start;.*;main;timing;clock_gettime;(\[+vdso\]+|\w*clock_gettime)",
    )


@pytest.mark.parametrize(
    ("compiler", "source", "chain", "place"),
    [
        (
            "gfortran -g",
            "chain.f90",
            r";main;MAIN__;physics::relax;.*read",
            f"physics::relax ({SOURCES}/chain.f90:6)",
        ),
        costly(
            "g++ -O2 -g",
            "chain.cpp",
            r";main;physics::Grid::operator<;physics::solve<std::map<\.\.\.> >;physics::Solver<double>::operator\(\)"
            r"[^;]*;physics::solve[^;]*::\{lambda#1\}::operator\(\);\(anonymous namespace\)::stay;read",
            f"(anonymous namespace)::stay ({SOURCES}/chain.cpp:10)",
        ),
        costly(
            "rustc -g",
            "chain.rs",
            r";_start;.*;chain::main;chain::physics::relax;.*read",
            f"chain::physics::relax ({SOURCES}/chain.rs:5)",
        ),
    ],
    ids=["fortran", "c++", "rust"],
)
def test_other_languages(jobmeter, tmp_path, compiler, source, chain, place):
    (stack,) = Job(jobmeter, build_program(compiler, source, tmp_path / "chain")).wait_for(chain)
    assert place in stack


CALLS_LIBRARY = """
import ctypes, sys, threading, time
library, libc = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(None)
def sleeps(): time.sleep(600)
def blocks(): library.enter_library(libc.pause)
def calls_back(): library.enter_library(ctypes.CFUNCTYPE(None)(sleeps))
def runs(): library.enter_library(None)
for name in sys.argv[2:]:
    threading.Thread(target=globals()[name]).start()
"""


def test_an_extension_is_shown_under_its_python_line(jobmeter, tmp_path):
    library = build_program("gcc -O0 -shared -fPIC", "library.c", tmp_path / "library.so")
    job = Job(jobmeter, sys.executable, "-c", CALLS_LIBRARY, library, "sleeps", "blocks", "calls_back")
    blocks, _, _ = job.wait_for(
        r";blocks;.*ffi_call;.*enter_library;in_library;pause;",
        r"run;sleeps;sleep;\[[^;]*$",
        r";calls_back;sleeps;sleep;\[[^;]*$",
    )
    line = next(place for place, frame in enumerate(blocks) if frame.startswith("blocks ("))
    assert "_ctypes" in blocks[line + 1]


def test_a_running_extension_is_shown_under_its_python_line(jobmeter, tmp_path, perf):
    library = build_program("gcc -O2 -shared -fPIC", "library.c", tmp_path / "library.so")
    job = Job(jobmeter, sys.executable, "-c", CALLS_LIBRARY, library, "runs")
    job.wait_for(r";runs;.*ffi_call;.*enter_library;in_library")
