"""Runs a script as `python SCRIPT` would, once for each round."""

from __future__ import annotations

import json
import os
import sys
import traceback
import types
from pathlib import Path

from jobmeter import _program
from jobmeter._errors import Error
from jobmeter.perun._session import Session

OWN_FAILURE_STATUS = 125


def _execute(path: str, source: bytes, name: str) -> None:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)


def _hide_our_frames() -> None:
    """Drop our frames from the traceback that Python is about to print."""
    show, ours = sys.excepthook, Path(__file__).resolve().parent

    def hook(kind: type[BaseException], error: BaseException, frames: types.TracebackType | None) -> None:
        while frames and ours in Path(frames.tb_frame.f_code.co_filename).resolve().parents:
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = hook


def _load_live_callbacks(paths: list[str]) -> None:
    for number, path in enumerate(paths):
        try:
            _execute(path, Path(path).read_bytes(), f"perun_live_callbacks_{number}")
        except Exception:
            _program.tell_user(f"{traceback.format_exc()}jobmeter: the job goes on without {path}\n")


def main() -> None:
    """The arguments are the descriptors of the plan and of `monitor`'s socket, and then the script's own."""
    plan_file, monitor_socket, arguments = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    with open(plan_file, "rb") as file:
        plan = json.load(file)
    path = os.path.abspath(arguments[0])
    source = Path(path).read_bytes()
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    sys.argv = list(arguments)
    has_begun = False

    def run_script() -> None:
        nonlocal has_begun
        has_begun, sys.argv = True, list(arguments)
        _execute(path, source, "__main__")

    try:
        session = Session(plan, monitor_socket)
        os.close(monitor_socket)
        _load_live_callbacks(plan["live_callback_files"])
        session.run(run_script)
    except BaseException as error:
        if isinstance(error, Error) and not has_begun:
            _program.tell_user(f"jobmeter: {error}\n")
            sys.exit(OWN_FAILURE_STATUS)
        _hide_our_frames()
        raise
