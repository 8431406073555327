"""What blocked threads are said to wait for. Each wait has a process of its own, whose name says which it is."""

import collections
import json
import os
import platform
import re
import resource
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from helpers.harness import BUILD, ROOT, process_state, wait_until
from helpers.held_jobs import wait_for_stacks
from helpers.trees import Tree

C_SCENES = BUILD / "tests" / "waits"
PYTHON_SCENES = [sys.executable, "-S", ROOT / "tests" / "workloads" / "waits.py"]
OWNER = r"lock: thread \d+ \(owner\)"


def waits_by_program(jobmeter):
    """Each program's waits, with their milliseconds."""
    found = collections.defaultdict(collections.Counter)
    for line in jobmeter("report", "--format", "folded", status=None).stdout.splitlines():
        if match := re.fullmatch(r"([^;]*);(?:.*;)?\[([a-z]+(?:: .*)?)\] (\d+)", line):
            found[match[1]][match[2]] += int(match[3])
    return found


def expect(jobmeter, expected, ignored=("other: a signal",)):
    """Waits until each program's longest wait fits its pattern, in which PORT is the scene's and DIR the folder."""

    def misfits():
        found, wrong = waits_by_program(jobmeter), {}
        for program, pattern in expected.items():
            port = jobmeter.folder / f"{program.removesuffix('_server')}.port"
            pattern = pattern.replace("DIR", re.escape(str(jobmeter.folder)))
            pattern = pattern.replace("PORT", port.read_text() if port.exists() else "")
            waits = [wait for wait, _ in found[program].most_common() if wait == pattern or wait not in ignored]
            if not waits or not re.fullmatch(pattern, waits[0]):
                wrong[program] = dict(found[program])
        return wrong

    deadline = time.monotonic() + 60
    while (wrong := misfits()) and time.monotonic() < deadline:
        time.sleep(0.4)
    assert wrong == {}


def expect_holders(jobmeter, expected):
    def are_found():
        threads = [
            t for group in json.loads(jobmeter("stacks", "-f", "json").stdout)["groups"] for t in group["threads"]
        ]
        return expected.items() <= {t["program"]: t["holder"]["program"] for t in threads if t["holder"]}.items()

    wait_until(are_found, 60)


def play(jobmeter, expected, more_scenes=(), prefix=()):
    """Runs those of the programs that are scenes. The scenes start the others."""
    source = PYTHON_SCENES[-1].read_text()
    scenes = [name for name in expected if f"\ndef {name}():" in source]
    jobmeter.start("run", "--", *prefix, *PYTHON_SCENES, *scenes, *more_scenes)
    expect(jobmeter, expected)


def test_a_c_program_s_waits_name_the_owner_only_where_there_is_one(jobmeter):
    jobmeter.start("run", "--", C_SCENES)
    expect(
        jobmeter,
        dict.fromkeys(["plain_mutex", "recursive_mutex", "robust_mutex", "priority_mutex", "join"], OWNER)
        | {
            "own_mutex": "lock: the main thread",
            "mutex_copy": "lock",
            "like_mutex": "lock",
            "shared_memory": "lock: shared memory",
            "empty_poll": "sleep",
            "timer": "sleep",
            "async_io": "storage: asynchronous I/O",
            "slow_start": "child: a child that is starting",
            "suspend": "other: a signal",
        },
    )


def test_a_pipe_names_the_program_that_uses_its_other_end(jobmeter):
    expected = {
        "reads_pipe": "pipe: writer",
        "fills_pipe": "pipe: reader",
        "reuses_number": "pipe: second",
        "own_pipe": "pipe: its own process",
        "behind_shell": "pipe: sleep",
        "yes": "pipe: sleep",
        "pool": "pipe: idle_worker",
        "idle_worker": "pipe: pool",
        "opens_fifo": "pipe: DIR/lonely.fifo",
        "reads_fifo": "pipe: feeder",
        "splices": "pipe: source",
        "polls_many": "pipe: wanted",
    }
    play(jobmeter, expected, ["left_open"])


def test_children_locks_sleeps_and_stops_are_told_apart(jobmeter):
    expected = {
        "sleeps": "sleep",
        "loop_sleeps": "sleep",
        "semaphore": "lock: a shared semaphore",
        "flocks": "lock: DIR/whole.lock",
        "locks_range": "lock: DIR/range.lock",
        "eventfd": "other: an eventfd",
        "terminal": r"terminal: /dev/pts/\d+",
        "one_child": "child: awaited",
        "like_children": "child: twin",
        "mixed_children": "child: several children",
        "pidfd": "child: awaited",
        "stopped": "other: stopped by a signal",
        "debugged": "other: stopped by a debugger",
        "slept_on": "sleep",
        "polled_on": "pipe: late_writer",
    }
    play(jobmeter, expected, ["stops", "debugs"])
    expect_holders(jobmeter, {"flocks": "lock_holder", "locks_range": "lock_holder"})


def test_a_large_epoll_set_is_not_listed(jobmeter):
    """Listing it would hold up the job's events."""
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 4096:
        pytest.skip("the limit on open files is too low")
    script = """if True:
        import os, resource, select
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
        events, (end, _) = select.epoll(), os.pipe()
        for _ in range(3000):
            events.register(os.dup(end), select.EPOLLIN)
        events.poll()"""
    jobmeter.start("run", "--", sys.executable, "-S", "-c", script)
    wait_for_stacks(jobmeter, "[other: several descriptors]")


@pytest.mark.costly
def test_a_child_that_is_too_new_is_not_taken_for_another(jobmeter):
    """The idle threads lengthen the time between the search for processes and the sample."""
    script = """if True:
        import os, subprocess, threading, time
        for _ in range(300):
            threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        bystander, end = subprocess.Popen(["sleep", "600"]), time.monotonic() + 4
        while time.monotonic() < end:
            os.waitpid(os.posix_spawnp("true", ["true"], os.environ), 0)
        bystander.kill()"""
    jobmeter("run", "--", sys.executable, "-S", "-c", script)
    waits = {wait for program in waits_by_program(jobmeter).values() for wait in program}
    assert waits & {"child", "child: true"} and "child: sleep" not in waits


def test_without_the_call_the_kernel_function_gives_the_kind_and_no_target(jobmeter):
    with subprocess.Popen(["sleep", "60"]) as sleeper:
        wait_until(lambda: process_state(sleeper.pid) == "S")
        function = Path(f"/proc/{sleeper.pid}/wchan").read_text()
        sleeper.kill()
    if function == "0":
        pytest.skip("this kernel does not say where a thread sleeps")
    Tree(jobmeter).write({"proc/sys/kernel/yama/ptrace_scope": 3})
    expected = {
        "sleeps": "sleep|other: poll or select",
        "reads_pipe": "pipe",
        "opens_fifo": "pipe",
        "semaphore": "lock",
        "flocks": "lock: a file lock",
        "accepts": "network",
        "loop_reads": "other: epoll",
        "like_children": "child: twin",
        "one_child": "child: several children",
    }
    play(jobmeter, expected)


def test_namespaces_of_the_job_s_own_mislead_nothing(jobmeter, unshare):
    """The job's pids are not ours here, so it is not known which child it means."""
    prefix = [*unshare("--mount", "--ipc", "--pid", "--fork"), "sh", "-c", 'mount -t tmpfs none /dev && exec "$@"', "-"]
    expected = {
        "gpu": "gpu: /dev/nvidia0",
        "system_v": "lock: a System V semaphore",
        "one_child": "child: several children",
        "pidfd": "child: awaited",
        "reads_pipe": "pipe: writer",
    }
    play(jobmeter, expected, prefix=prefix)


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def network_waits():
    ipv6 = {"tcp6": r"network: \[::1\]:PORT", "tcp6_server": "network: clients of port PORT"}
    return (
        dict.fromkeys(["tcp", "connects", "udp", "loop_reads"], "network: 127.0.0.1:PORT")
        | {"accepts": "network: listening on 127.0.0.1:PORT", "tcp_server": "network: clients of port PORT"}
        | {"unix_server": "network: clients of service.sock", "unix_listener": "network: listening on service.sock"}
        | (ipv6 if has_ipv6() else {})
    )


def test_a_socket_names_its_peer(jobmeter):
    play(jobmeter, network_waits() | {"unix": "network: service.sock", "socket_pair": "pipe: partner"})
    expect_holders(jobmeter, {"tcp": "tcp_server", "tcp_server": "tcp", "unix": "unix_server"})


def test_sockets_are_found_in_the_job_s_own_network_namespace(jobmeter, unshare):
    raise_loopback = """if True:
        import fcntl, os, socket, struct, sys
        SIOCSIFFLAGS, IFF_UP = 0x8914, 1
        fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        os.execv(sys.argv[1], sys.argv[1:])"""
    play(jobmeter, network_waits(), ["unix"], [*unshare("--net"), sys.executable, "-S", "-c", raise_loopback])


def test_a_shell_s_pipeline_is_followed_beyond_the_job(jobmeter):
    script = 'sleep 1000 | "$0" run -- sh -c "timeout 1000 yes & cat | wc" | tail -f /dev/null'
    jobmeter.start(prefix=["sh", "-c", script])
    expect(jobmeter, {"cat": "pipe: sleep", "wc": "pipe: cat", "yes": "pipe: tail", "timeout": "child: yes"})


def test_a_32_bit_program_s_call_is_not_taken_for_another(jobmeter):
    """Its nanosleep has the number of sync."""
    source = ".globl _start\n_start: push $0\npush $1000\nmov %esp, %ebx\nxor %ecx, %ecx\nmov $162, %eax\nint $0x80\n"
    command = ["cc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-o", jobmeter.folder / "narrow", "-"]
    if platform.machine() != "x86_64" or subprocess.run(command, input=source.encode()).returncode != 0:
        pytest.skip("no 32-bit program can be built here")
    try:
        subprocess.Popen([jobmeter.folder / "narrow"], env=jobmeter.env)
    except OSError:
        pytest.skip("this kernel runs no 32-bit program")
    jobmeter.start("run", "--", "./narrow")
    expect(jobmeter, {"narrow": "sleep|other: unknown"})


@pytest.mark.costly
def test_storage_names_the_file_and_gives_a_folder_for_very_many(jobmeter):
    if os.major(jobmeter.folder.stat().st_dev) == 0:
        pytest.skip("the temporary folder is on no disk")
    play(
        jobmeter,
        {"syncs": "storage: DIR/synced", "syncs_many": r"storage: DIR/many/\*", "faults": "storage: a page fault"},
    )
    assert len([wait for wait in waits_by_program(jobmeter)["syncs_many"] if "/many/" in wait]) <= 33
