"""One run of `monitor`: its rounds, in this interpreter."""

from __future__ import annotations

import gc
import os
import sys
import types
from collections.abc import Callable
from typing import Any, ClassVar

from jobmeter import _outcome, _program
from jobmeter._errors import Error
from jobmeter.perun import _data, _mpi
from jobmeter.perun._live import Follower, LiveFactory
from jobmeter.perun._recording import Recording

callbacks: dict[str, Callable[[_data.DataNode], None]] = {}
live_factories: dict[str, LiveFactory] = {}


class Session:
    """`plan` is what src/compat/perun/messages.def describes. `monitor` waits on `monitor_socket`."""

    current: ClassVar[Session | None] = None

    def __init__(self, plan: dict[str, Any], monitor_socket: int | None = None) -> None:
        self._plan, self._owner = plan, os.getpid()
        self._recording = Recording(plan, monitor_socket)
        self._follower: Follower | None = None
        self._is_measuring, self._is_script = False, monitor_socket is not None

    def run(self, call: Callable[[], Any]) -> Any:
        """Gives the last round's result. A round that fails is the last, and its exception goes on."""
        Session.current = self
        count = self._plan["warmup_rounds"] + self._plan["rounds"]
        try:
            for position in range(count):
                result = None
                if position:
                    self._free_the_last_round()
                self._recording.begin_round()
                self._is_measuring = position >= self._plan["warmup_rounds"]
                result = self._round(call, position + 1 < count)
                if self._recording.is_over:
                    break
        finally:
            Session.current = None
            if os.getpid() == self._owner:
                self._close()
        self._call_back()
        return result

    def _round(self, call: Callable[[], Any], has_more: bool) -> Any:
        status, was_asked, result = 0, False, None
        try:
            self.follow()
            result = call()
        except BaseException as error:
            status, was_asked = _outcome.wait_status(error), _outcome.came_from_a_signal_handler(error)
            if os.getpid() != self._owner:
                raise
            if not (self._is_script or isinstance(error, SystemExit)):
                _mpi.abort_unless_caught()
            elif status and (has_more or not isinstance(error, SystemExit)):
                _mpi.abort_at_exit(status >> 8 or 1)
            if status or was_asked or not self._is_script:
                has_more = False
                raise
        finally:
            if os.getpid() == self._owner:
                self._recording.end_round(status, has_more, was_asked, wants_run=bool(callbacks) and not status)
        if os.getpid() != self._owner:
            raise SystemExit  # A forked child has come to the end of the code.
        return result

    def _free_the_last_round(self) -> None:
        """A script's globals may hold most of a GPU's memory."""
        if self._is_script:
            sys.modules["__main__"] = types.ModuleType("__main__")
        gc.collect()

    def _close(self) -> None:
        self._recording.close()
        if self._follower:
            self._follower.stop()

    def follow(self) -> None:
        """Starts the live callbacks, unless they are running."""
        is_ours = self._is_measuring and self._recording.leads_host and os.getpid() == self._owner
        if live_factories and is_ours and not self._follower:
            try:
                self._follower = Follower(self._plan, live_factories)
            except Error as failure:
                _program.tell_user(f"jobmeter: the live callbacks are not called: {failure}\n")

    def _call_back(self) -> None:
        if callbacks and (plain := self._recording.saved_run()):
            run = _data.DataNode(plain)
            for callback in list(callbacks.values()):
                callback(run)
