"""What an exception says about the code that it ended. Its message may hold secrets, so that is never used."""

from __future__ import annotations

import signal
import sys

REQUESTS_TO_END = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


def wait_status(error: BaseException) -> int:
    """Return what the parent would see if this ended the interpreter."""
    if isinstance(error, KeyboardInterrupt):
        return signal.SIGINT
    code = error.code if isinstance(error, SystemExit) else 1
    return (0 if code is None else code & 255 if isinstance(code, int) else 1) << 8


def came_from_a_signal_handler(error: BaseException) -> bool:
    """A handler that saves a checkpoint often ends with sys.exit(0)."""
    handlers = [getattr(handler, "func", handler) for handler in map(signal.getsignal, REQUESTS_TO_END)]
    codes = [getattr(handler, "__code__", None) for handler in handlers]
    step = error.__traceback__
    while step and step.tb_frame.f_code not in codes:
        step = step.tb_next
    return step is not None


def of_block(error: BaseException | None) -> str:
    """Return the line for `jobmeter attach --until-told`."""
    # A generator gets GeneratorExit when its consumer has had enough.
    if error is None or isinstance(error, GeneratorExit):
        return "done"
    # Only a script that has imported asyncio can be cancelled by it.
    if isinstance(error, getattr(sys.modules.get("asyncio"), "CancelledError", ())):
        return "interrupted"
    if status := wait_status(error):
        return f"{status:d}"
    return "interrupted" if came_from_a_signal_handler(error) else "done"
