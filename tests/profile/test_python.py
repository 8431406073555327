"""The Python layer, on every interpreter that is installed."""

import collections
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import interpreters
from helpers.harness import BUILD, ROOT
from helpers.interpreters import each, python_stacks

MOST_FRAMES = 256
CUT = "[outer frames missing]"
BURN = """import time
def burn(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(2000): pass
"""
on_each = each(interpreters.supported(), everyday=1)


@pytest.fixture
def jobmeter(jobmeter, tmp_path):
    """A lone copy has no native layer, whose reading of debug information would take most of a short job's ticks."""
    jobmeter.program = shutil.copy(jobmeter.program, tmp_path)
    return jobmeter


def profile(jobmeter, interpreter, source, prefix=()):
    (jobmeter.folder / "job.py").write_text(BURN + source)
    jobmeter("run", "--", *prefix, interpreter.path, jobmeter.folder / "job.py")
    return python_stacks(jobmeter)


def functions_in(stacks):
    return {function for stack, _ in stacks for function, _, _ in stack}


def python_layer(jobmeter):
    return jobmeter.report()["profile"]["layers"]["python"]


@each(interpreters.supported(), everyday=8)
def test_stacks_are_those_that_the_interpreter_itself_gives(jobmeter, interpreter):
    jobmeter("run", "--", interpreter.path, "-W", "ignore", ROOT / "tests/workloads/python/parked.py")
    seen = {stack: rest for stack, rest in python_stacks(jobmeter)}
    expected = {path.stem: tuple(map(tuple, json.loads(path.read_text()))) for path in jobmeter.folder.glob("*.stack")}
    assert len(expected) == 15
    assert [name for name, stack in expected.items() if stack[-MOST_FRAMES:] not in seen] == []
    is_cut = {name for name, stack in expected.items() if CUT in seen[stack[-MOST_FRAMES:]]}
    assert is_cut == {"too_deep"}
    assert python_layer(jobmeter).get("reason") is None


@on_each
def test_a_thread_waits_for_the_gil_that_another_holds(jobmeter, interpreter):
    if "t" in interpreter.flags:
        pytest.skip("it has no GIL")
    source = """import ctypes, threading
def hold():
    time.sleep(0.1)
    ctypes.PyDLL(None).usleep(700000)
def want():
    while holder.is_alive(): time.sleep(0.01)
holder = threading.Thread(target=hold)
holder.start()
want()
"""
    stacks = profile(jobmeter, interpreter, source)
    waits = {(stack[-1][0], rest) for stack, rest in stacks if stack and "gil" in rest.lower()}
    assert any(function == "want" and "thread" in rest for function, rest in waits), stacks


@on_each
@pytest.mark.parametrize("file", ["'<made>'", "f'/made/{number}.py'"], ids=["no_file", "file"])
def test_code_at_a_reused_address_gets_its_own_name(jobmeter, interpreter, file):
    if "t" in interpreter.flags:
        pytest.skip("it frees code only when it collects garbage")
    source = f"""def even(function): function()
def odd(function): function()
for number in range(10, 40):
    names = {{"burn": burn}}
    exec(compile(f"def made_{{number}}(): burn(0.03)", {file}, "exec"), names)
    function = names.popitem()[1]
    print(id(function.__code__), file=open("addresses", "a"))
    [even, odd][number // 3 % 2](function)
    del function, names
"""
    stacks = profile(jobmeter, interpreter, source)
    calls = {(stack[1][0], int(stack[2][0][5:])) for stack, _ in stacks if stack[-1:] and stack[-1][0] == "burn"}
    assert len(set((jobmeter.folder / "addresses").read_text().split())) < 30
    assert len(calls) > 3
    assert [(caller, number) for caller, number in calls if caller != ["even", "odd"][number // 3 % 2]] == []


@on_each
def test_short_calls_give_only_stacks_that_can_exist(jobmeter, interpreter):
    source = """def a():
    for _ in range(10): pass
def b(x=1, y=2):
    for _ in range(20): pass
def calls_a(): a()
def calls_b(): b()
def gives():
    for _ in range(10): yield
def main():
    end = time.monotonic() + 1
    while time.monotonic() < end:
        calls_a(); calls_b(); list(gives())
main()
"""
    paths = {" ".join(frame[0] for frame in stack[1:]) for stack, _ in profile(jobmeter, interpreter, source)}
    paths = {path for path in paths if path.startswith("main")}
    assert len(paths) > 1
    assert paths <= {"main", "main calls_a", "main calls_a a", "main calls_b", "main calls_b b", "main gives"}


@each([one for one in interpreters.supported() if one.version >= (3, 11)], everyday=0)
def test_short_calls_from_c_keep_their_time_while_the_job_runs_on_another_cpu(jobmeter, interpreter):
    """Each call is shorter than one read of the stack, and its caller does next to nothing."""
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("it needs two CPUs")
    source = f"""import os
os.sched_setaffinity(0, [{cpus[1]}])
class Number:
    def __add__(self, other):
        for _ in range(40): pass
    def __sub__(self, other):
        for _ in range(40): pass
def relay(number): number - 1
def main(number=Number()):
    end = time.monotonic() + 12
    while time.monotonic() < end:
        for _ in range(100):
            number + 1; relay(number)
main()
"""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus[:1])
    try:
        stacks = profile(jobmeter, interpreter, source)
    finally:
        os.sched_setaffinity(0, allowed)
    own = collections.Counter()
    for (stack, _), milliseconds in stacks.items():
        own[stack[-1][0] if stack else None] += milliseconds
    assert own["main"] + own["relay"] < own.total() * 0.22, own


@on_each
def test_it_follows_an_exec(jobmeter, interpreter):
    source = """import os, sys
def before(): time.sleep(0.4)
def after(): time.sleep(1.5)
if sys.argv[1:]:
    after()
else:
    before()
    os.execv(sys.executable, [sys.executable, __file__, "again"])
"""
    assert {"before", "after"} <= functions_in(profile(jobmeter, interpreter, source))


@on_each
def test_it_finds_threads_in_another_pid_namespace(jobmeter, interpreter, unshare):
    source = """import threading
def in_thread(): time.sleep(0.6)
def in_main(): time.sleep(0.6)
threading.Thread(target=in_thread).start()
in_main()
"""
    stacks = profile(jobmeter, interpreter, source, prefix=unshare("--pid", "--fork"))
    assert {"in_main", "in_thread"} <= functions_in(stacks)


@on_each
def test_a_subinterpreter_shows_as_the_line_that_runs_it(jobmeter, interpreter):
    module = "_interpreters" if interpreter.version >= (3, 13) else "_xxsubinterpreters"
    if interpreter.evaluate(f"bool(__import__('importlib.util').util.find_spec('{module}'))") != "True":
        pytest.skip(f"it lacks {module}")
    source = f"""import {module} as sub
def outer():
    other = sub.create()
    sub.run_string(other, "import time\\ndef inner(): time.sleep(0.5)\\ninner()")
    sub.destroy(other)
def later(): time.sleep(0.4)
outer()
later()
"""
    functions = functions_in(profile(jobmeter, interpreter, source))
    assert {"outer", "later"} <= functions
    assert "inner" not in functions


@on_each
def test_an_interpreter_that_is_loaded_late_and_started_twice(jobmeter, interpreter):
    libraries = [*Path(interpreter.config("LIBDIR")).glob(f"libpython{interpreter.config('LDVERSION')}.so.*")]
    if not libraries:
        pytest.skip("it has no shared library")
    source = """import os
def first(): open("ran", "w").close(); burn(0.6)
def second(): burn(0.6)
second() if os.path.exists("ran") else first()
"""
    env = {"PYTHONHOME": interpreter.config("prefix")}
    jobmeter("run", "--", BUILD / "tests" / "embedded_python", libraries[0], BURN + source, env=env)
    assert {"first", "second"} <= functions_in(python_stacks(jobmeter))
    assert python_layer(jobmeter).get("reason") is None


@each([one for one in interpreters.installed() if not one.is_supported], everyday=2)
def test_an_unknown_build_gives_a_reason_and_no_frames(jobmeter, interpreter):
    jobmeter("run", "--", interpreter.path, "-c", "import time; time.sleep(0.6)")
    version = "Python {}.{}".format(*interpreter.version)
    reason = f"this is a debug build of {version}" if "d" in interpreter.flags else f"{version} is too "
    assert reason in python_layer(jobmeter)["reason"]
    assert functions_in(python_stacks(jobmeter)) == set()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("ctypes.c_ulong.in_dll(ctypes.pythonapi, 'Py_Version'), 0x030F00F0", "Python 3.15 is too new"),
        ("ctypes.c_ulong.in_dll(ctypes.pythonapi, 'Py_Version'), sys.hexversion & ~0xFF | 0xB1", "alpha or beta"),
        ("ctypes.c_ulong.from_address(id(type(change.__code__)) + 32), 4096", "in a way that is not known"),
    ],
    ids=["too_new", "beta", "other_layout"],
)
def test_a_build_that_says_it_is_another_is_refused(jobmeter, change, reason):
    """The interpreter changes its own memory, and the child that it then forks is the one that is judged."""
    if sys.version_info < (3, 11):
        pytest.skip("it has no Py_Version")
    source = f"""import ctypes, os, sys, time
def change(variable, value):
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(ctypes.addressof(variable))
        memory.write(value.to_bytes(8, "little"))
def in_child():
    for _ in range(150): time.sleep(0.01)
if not os.fork():
    change({change})
    if not os.fork():
        in_child()
    else:
        os.wait()
    os._exit(0)
os.wait()
"""
    jobmeter("run", "--", sys.executable, "-c", source)
    assert reason in python_layer(jobmeter)["reason"]
    assert "in_child" not in functions_in(python_stacks(jobmeter))


@on_each
def test_the_table_of_layouts_agrees_with_the_headers(interpreter):
    if not Path(interpreter.config("INCLUDEPY"), "Python.h").exists():
        pytest.skip("its headers are not installed")
    generated = subprocess.check_output(
        [sys.executable, ROOT / "scripts/python-layouts.py", interpreter.path], text=True
    )
    entry = generated.split("\n", 1)[1]
    assert f".minor = {interpreter.version[1]}," in entry
    assert entry in (ROOT / "src/profile/python/layouts.inc").read_text()
