"""Notes the requests to end that the script handles. Its handlers, and what `signal` says of them, stay as they are."""

from __future__ import annotations

import ctypes
import functools
import signal
import sys
from typing import Any

from jobmeter import _native
from jobmeter._outcome import REQUESTS_TO_END

# This must agree with src/marks/handled_signals.c.
LOG_SIZE = 64


class _Log(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint64), ("latest", ctypes.c_uint64 * 3 * LOG_SIZE))


_log = _Log.in_dll(_native.library, "jobmeter_private_signal_log")
_log_signal = _native.library.jobmeter_private_log_signal
_log_signal.restype, _log_signal.argtypes = None, [ctypes.c_int, ctypes.c_bool]
_watches: set[Watch] = set()
# signal.signal looks up this module's function at each call, however the script has imported it.
_builtin: Any = sys.modules["_signal"]
_set_handler = _builtin.signal


@functools.wraps(_set_handler)
def _set_handler_and_log(*arguments: Any) -> Any:
    """Setting a handler puts the interpreter's own in the place of the one that logs."""
    previous = _set_handler(*arguments)
    _update()
    return previous


def _update() -> None:
    if _builtin.signal in (_set_handler, _set_handler_and_log):
        _builtin.signal = _set_handler_and_log if _watches else _set_handler
    for number in REQUESTS_TO_END:
        _log_signal(number, callable(signal.getsignal(number)) and bool(_watches))


class Watch:
    """Signals are logged for as long as any watch is open."""

    def __init__(self) -> None:
        self._taken = _log.count
        _watches.add(self)
        _update()

    def take(self) -> str:
        """Gives " NUMBER SENDER NANOSECONDS" for each signal since the last call."""
        first, self._taken = self._taken, _log.count
        positions = range(max(first, self._taken - LOG_SIZE), self._taken)
        return "".join(f" {value}" for position in positions for value in _log.latest[position % LOG_SIZE])

    def close(self) -> None:
        _watches.discard(self)
        _update()
