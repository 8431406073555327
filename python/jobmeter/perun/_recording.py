"""This side of the talk with `jobmeter perun session`, which src/compat/perun/session.c describes."""

from __future__ import annotations

import contextlib
import functools
import json
import platform
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jobmeter import _native, _program, _ptracer, _signals
from jobmeter._errors import Error
from jobmeter.perun import _mpi

START_SECONDS = 90
USUAL_END_SECONDS = 10
LOOK_SECONDS = 0.05
# This must agree with src/base/file_server.h.
SILENCE_SECONDS = 2
# This must agree with src/compat/perun/results.c.
NOTES_FILE, RUN_FILE = ".perun-notes.json", ".perun-run.json"


def _versions() -> dict[str, str | None]:
    return {"python": sys.version, "python_version": platform.python_version(), "mpi_version": _mpi.version()}


def _leave_notes(folder: Path, wants_run: bool, versions: dict[str, str | None]) -> None:
    """The notes are for whichever process writes the files, which may be on another host."""
    with contextlib.suppress(OSError, RuntimeError):
        # The script may have deleted the folder, or left a link on the way to it.
        if folder.resolve() == folder:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / NOTES_FILE).open("x") as file:
                json.dump({"host": versions, "wants_run": wants_run}, file)


def _call_unless_it_hangs(call: Callable[[], None]) -> None:
    """A silent file server must not hold up the script's end."""
    thread = threading.Thread(target=call, daemon=True)
    try:
        thread.start()
    except RuntimeError:
        call()
    else:
        thread.join(SILENCE_SECONDS)


class Recording:
    """Once the first round has begun, nothing that goes wrong here raises: the job goes on unrecorded."""

    def __init__(self, plan: dict[str, Any], monitor_socket: int | None) -> None:
        self.leads_host = self.is_over = False
        self._directory, self._timeout_seconds = Path.cwd(), plan["queue_timeout"]
        # Only rank 0 has it. The recording waits outside its destination while the job needs an empty folder.
        self._folder: Path | None = None
        self._destination = self._directory
        self._has_begun = self._is_lost = self._is_out_of_reach = False
        self._tracer: int | None = None
        self._process = _program.Process()
        kept = [*_mpi.launcher_descriptors(), *([] if monitor_socket is None else [monitor_socket])]
        # After a crash of the script, `monitor` still shows what the session has to say.
        shares_stderr = monitor_socket is not None
        self._process.start(["perun", "session"], plan["program"], True, shares_stderr, kept)
        self._process.write(
            json.dumps({**plan, "is_script": True, "monitor_socket": monitor_socket, "host": _versions()})
        )
        self._process.wait()
        self._signals = _signals.Watch()

    def _answer(self, seconds: float) -> Any:
        line = None if self._is_lost else self._process.read_line(seconds)
        if line is None and not self._is_lost and self._has_begun:
            _program.tell_user("jobmeter: the recording does not answer, so the rest of the job is not recorded\n")
        self._is_lost = line is None
        return line and json.loads(line)

    def begin_round(self) -> None:
        self._process.write("begin")
        answer = self._answer(START_SECONDS)
        if not self._has_begun:
            if not answer:
                raise self._process.failure(None) if self._process.stderr else Error("the recording did not begin")
            self._has_begun, self.leads_host = True, answer["leads_host"]
        if answer and answer["ptracer"]:
            self._tracer = answer["ptracer"]
            _ptracer.allow(answer["ptracer"])
        if answer and answer["rank"] == 0:
            self._is_out_of_reach = not answer["folder"]
        if answer and answer["rank"] == 0 and answer["folder"]:
            self._folder = (self._directory / answer["folder"]).resolve()
            self._destination = self._directory / answer["destination"]
        self._process.pass_on_messages()
        _native.refresh()

    def end_round(self, wait_status: int, has_more: bool, was_asked_to_end: bool, wants_run: bool) -> None:
        if not has_more and self._folder and not self._is_out_of_reach and (wants_run or _mpi.version()):
            _call_unless_it_hangs(functools.partial(_leave_notes, self._folder, wants_run, _versions()))
        self._process.write(f"{wait_status} {has_more:d} {was_asked_to_end:d}{self._signals.take()}")
        if has_more:
            # First, since the session waits for the host's other ranks, which may wait for this one's messages.
            _mpi.wait_for_all_ranks()
        answer = self._answer(float("inf") if has_more else self._timeout_seconds + USUAL_END_SECONDS)
        self.is_over = bool(answer) and not answer["goes_on"]
        if answer and (self._folder or self._is_out_of_reach):
            self._is_out_of_reach = not answer["is_saved"]
        self._process.pass_on_messages()

    def close(self) -> None:
        _ptracer.forget(self._tracer)
        self._signals.close()
        self._process.close()

    def saved_run(self) -> dict[str, Any] | None:
        """On rank 0, return the run as perun's JSON. It waits for as long as other ranks are being recorded."""
        if self._is_out_of_reach:
            _program.tell_user("jobmeter: the callbacks are not called, since the run is not saved yet\n")
        if self._is_out_of_reach or not self._folder:
            return None
        path, recorded, deadline = self._destination / RUN_FILE, -1, 0.0
        try:
            while (self._folder / NOTES_FILE).exists():
                size = sum(recording.stat().st_size for recording in self._folder.glob("*.jmr"))
                if size != recorded:
                    recorded, deadline = size, time.monotonic() + self._timeout_seconds
                if time.monotonic() > deadline:
                    break
                _mpi.make_progress()
                time.sleep(LOOK_SECONDS)
            (run,) = json.loads(path.read_bytes())["nodes"][0].values()
            path.unlink()
            return dict(run)
        except (OSError, ValueError):
            _program.tell_user("jobmeter: the callbacks are not called, since the run was not saved\n")
            return None
