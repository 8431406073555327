"""A `jobmeter attach` that records this process."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from jobmeter import _native, _outcome, _program, _ptracer, _signals
from jobmeter._errors import Error

# This is well beyond the program's own limits, of 5 s to begin and 3 s to conclude.
START_SECONDS = 30
STOP_SECONDS = 10
# This is the program's last line if the run waits for a file server.
NOT_SAVED = b"\n?\n"


class Attachment:
    """It detaches, since what a child has used passes to the parent that reaps it, and so to an outer recording."""

    def __init__(self, flags: list[str]) -> None:
        self._owner = os.getpid()
        self._directory = Path()
        with contextlib.suppress(OSError):
            self._directory = Path.cwd()
        self._announced = 0
        self.is_saved = True
        self._process = _program.Process()
        self._signals = _signals.Watch()
        try:
            self._process.start(["attach", "--detach", "--until-told", *flags, "--", str(self._owner)], has_input=True)
            self.folder = self._wait_for_folder()
            self._process.pass_on_messages()
            _native.refresh()
        except BaseException as error:
            with contextlib.suppress(Exception):
                if not isinstance(error, Error):
                    self._wait_for_folder()
            with contextlib.suppress(Exception):
                self._end("interrupted")
            raise

    def _has_begun(self) -> bool:
        # The program sends its pid and the folder, each in one write.
        return self._process.stdout.count(b"\n") >= 2

    def _wait_for_folder(self) -> Path:
        status = self._process.wait()
        is_running = self._process.read(START_SECONDS, until=self._has_begun)
        if self._has_begun() and (pid := self._pid()):
            if self._process.stdout.startswith(b"%d ptracer\n" % pid):
                _ptracer.allow(pid)
            self._announced = len(self._process.stdout)
            return self._folder_after(self._process.stdout.index(b"\n") + 1)
        if is_running:
            raise Error(f"the recording did not begin within {START_SECONDS} s")
        raise self._process.failure(status)

    def _folder_after(self, position: int) -> Path:
        return self._directory / os.fsdecode(bytes(self._process.stdout[position:-1]))

    def _pid(self) -> int | None:
        word = self._process.stdout.partition(b"\n")[0].partition(b" ")[0]
        return int(word) if word.isdigit() else None

    def _end(self, outcome: str) -> None:
        with contextlib.closing(self._signals), contextlib.closing(self._process):
            pid = self._pid()
            _ptracer.forget(pid)
            if pid and self._process.read(0):
                self._process.write(outcome + self._signals.take())
                if self._process.read(STOP_SECONDS):
                    raise Error(f"the recording did not end within {STOP_SECONDS} s")
            # Orphans come back to a container's first process.
            if pid and self._owner == 1:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, 0)

    def stop(self, error: BaseException | None) -> None:
        """Ends the recording and waits for its reports. A forked child only lets go of it."""
        if os.getpid() != self._owner:
            self._signals.close()
            self._process.close()
            return
        self._end(_outcome.of_block(error))
        if self._process.stdout.endswith(NOT_SAVED):
            self.is_saved = False
            del self._process.stdout[1 - len(NOT_SAVED) :]
        # It names the folder again if the run had to take another.
        if len(self._process.stdout) > self._announced:
            self.folder = self._folder_after(self._announced)
        self._process.pass_on_messages()
