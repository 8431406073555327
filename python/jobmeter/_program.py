"""Starts the program and takes its output."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import re
import select
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping

from jobmeter import _native
from jobmeter._errors import Error, UsageError

USAGE_STATUS = 2


def flags(settings: Mapping[str, object]) -> list[str]:
    """Return the settings as a command line. Only the program knows which keys and values are valid."""
    return [word for key, value in settings.items() for word in _words("--" + key.replace("_", "-"), value)]


def _words(flag: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        # Without the backslash, ",KEY=" within a value would start another tag.
        yield from (
            f"{flag}={key}=" + re.sub(r"(, *[\w.-]+)=", r"\1\\=", str(item), flags=re.A) for key, item in value.items()
        )
    elif isinstance(value, (list, tuple)):
        yield from (word for item in value for word in _words(flag, item))
    elif isinstance(value, (bytes, os.PathLike)):
        yield f"{flag}={os.fsdecode(value)}"
    elif value is True:
        yield flag
    elif value is not None and value is not False:
        yield f"{flag}={value}"


def tell_user(text: str) -> None:
    """Never raises, as warnings.warn may, and stderr may be closed or None."""
    with contextlib.suppress(Exception):
        if text:
            sys.stderr.write(text)
            sys.stderr.flush()


def _pipe() -> tuple[int, int]:
    """Both ends are above 2, even where the script has closed its standard streams."""
    ends = os.pipe()
    try:
        reader, writer = (fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends)
    finally:
        for end in ends:
            os.close(end)
    return reader, writer


class Process:
    """The program is started by posix_spawn, since subprocess forks the interpreter in Python 3.9."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.stdout, self.stderr = bytearray(), bytearray()
        self._open: dict[int, bytearray] = {}
        self._input: int | None = None

    def start(
        self,
        arguments: list[str],
        program: str | None = None,
        has_input: bool = False,
        shares_stderr: bool = False,
        kept: Collection[int] = (),
    ) -> None:
        """Apart from __init__, so that a caller who is interrupted here can still end the program.

        Of this process's other descriptors it gets only those in `kept`.
        """
        program = program or _native.find_program()
        try:
            with contextlib.ExitStack() as cleanup:
                actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
                if has_input:
                    reader, self._input = _pipe()
                    cleanup.callback(os.close, reader)
                    actions.append((os.POSIX_SPAWN_DUP2, reader, 0))
                for number, output in [(1, self.stdout), (2, self.stderr)][: 1 if shares_stderr else 2]:
                    reader, writer = _pipe()
                    cleanup.callback(os.close, writer)
                    self._open[reader] = output
                    actions.append((os.POSIX_SPAWN_DUP2, writer, number))
                # A pipe that the script closes must not stay open in the program.
                others = [fd for fd in map(int, os.listdir("/proc/self/fd")) if fd > 2]
                actions += [(os.POSIX_SPAWN_CLOSE, fd) for fd in others if fd not in kept]
                # Each goes by way of another number: an older libc lets one that is copied onto itself close on exec.
                spare = max(others) + 1
                for fd in set(others).intersection(kept):
                    actions += [(os.POSIX_SPAWN_DUP2, fd, spare), (os.POSIX_SPAWN_DUP2, spare, fd)]
                    actions.append((os.POSIX_SPAWN_CLOSE, spare))
                self.pid = os.posix_spawn(program, [program, *arguments], os.environ, file_actions=actions)
        except OSError as error:
            raise Error(f"cannot start {program}: {error}") from error

    def write(self, line: str) -> None:
        """A program that has ended says why by other means."""
        data = memoryview(f"{line}\n".encode())
        # The script may have let SIGPIPE be fatal again.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGPIPE})
        try:
            while data and self._input is not None:
                data = data[os.write(self._input, data) :]
        except BrokenPipeError:
            signal.sigtimedwait({signal.SIGPIPE}, 0)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def read(self, seconds: float = math.inf, until: Callable[[], bool] = lambda: False) -> bool:
        """Takes output until there is no more, the time is up or the condition holds. True if more may come."""
        deadline = time.monotonic() + seconds
        while self._open and not until():
            poll = select.poll()
            for fd in self._open:
                poll.register(fd, select.POLLIN)
            ready = poll.poll(None if seconds == math.inf else max(deadline - time.monotonic(), 0) * 1000)
            if not ready:
                break
            for fd, _ in ready:
                if data := os.read(fd, 1 << 16):
                    self._open[fd] += data
                else:
                    del self._open[fd]
                    os.close(fd)
        return bool(self._open)

    def read_line(self, seconds: float = math.inf) -> bytes | None:
        """Return the next line of stdout, or None if there is none in time."""
        self.read(seconds, until=lambda: b"\n" in self.stdout)
        line, ending, rest = self.stdout.partition(b"\n")
        if ending:
            self.stdout[:] = rest
        return bytes(line) if ending else None

    def wait(self) -> int | None:
        """Return the exit status, which is lost where the script ignores SIGCHLD or reaps every child itself."""
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]) if self.pid else None
        except ChildProcessError:
            return None

    def pass_on_messages(self) -> None:
        tell_user(self.stderr.decode(errors="replace"))
        self.stderr.clear()

    def failure(self, status: int | None) -> Error:
        lines = [line.removeprefix("jobmeter: ") for line in self.stderr.decode(errors="replace").splitlines()]
        message = "\n".join(lines) or "jobmeter ended without a result or a message"
        return UsageError(message) if status == USAGE_STATUS else Error(message)

    def close(self) -> None:
        if self._input is not None:
            os.close(self._input)
            self._input = None
        while self._open:
            os.close(self._open.popitem()[0])


def call(arguments: list[str]) -> bytearray:
    """Runs the program to its end, and returns its stdout."""
    with contextlib.closing(Process()) as process:
        try:
            process.start(arguments)
            process.read()
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                if process.pid:
                    os.kill(process.pid, signal.SIGKILL)
            raise
        finally:
            status = process.wait()
    if status or not process.stdout:
        raise process.failure(status)
    process.pass_on_messages()
    return process.stdout
