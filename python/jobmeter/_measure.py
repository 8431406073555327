"""Recording a block or a function from inside the program."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast, overload

from jobmeter import _program
from jobmeter._attachment import Attachment
from jobmeter._errors import Error
from jobmeter._run import Run

Function = TypeVar("Function", bound=Callable[..., Any])

_calls_under_way: ContextVar[tuple[object, ...]] = ContextVar("jobmeter_calls_under_way", default=())


class Measurement:
    """`measure` returns this. Each `with` and each call of a decorated function is a run of its own."""

    def __init__(self, settings: dict[str, object]) -> None:
        self._settings = settings
        self._under_way: tuple[Attachment, Run] | None = None

    def __enter__(self) -> Run:
        if self._under_way:
            raise Error("this measurement is under way; call measure() again for another")
        attachment = Attachment(_program.flags(self._settings))
        run = Run(attachment.folder, [str(attachment.folder)], [])
        self._under_way = attachment, run
        return run

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._under_way:
            return
        (attachment, run), self._under_way = self._under_way, None
        try:
            attachment.stop(error)
        except Exception as failure:
            _program.tell_user(f"jobmeter: {failure}\n")
        run._folder, run._sources = attachment.folder, [str(attachment.folder)]
        # Read now, as the folder may be temporary. Without the file, `summary` asks the program.
        with contextlib.suppress(OSError, ValueError):
            if attachment.is_saved:
                run._summary = json.loads((attachment.folder / "summary.json").read_bytes())

    async def __aenter__(self) -> Run:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"measure() takes settings by keyword, or decorates a function, not {function!r}")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("measure() cannot decorate a generator; put `with measure():` around the loop that uses it")
        settings = {"name": getattr(function, "__name__", None), **self._settings}

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with _outermost_call(function, settings):
                return function(*args, **kwargs)

        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            with _outermost_call(function, settings):
                return await function(*args, **kwargs)

        chosen = async_wrapper if inspect.iscoroutinefunction(function) else wrapper
        return cast(Function, functools.wraps(function)(chosen))


@contextlib.contextmanager
def _outermost_call(function: object, settings: dict[str, object]) -> Iterator[None]:
    """A recursive function would otherwise start a recording at every level."""
    outer = _calls_under_way.get()
    if function in outer:
        yield
        return
    _calls_under_way.set((*outer, function))
    try:
        with Measurement(settings):
            yield
    finally:
        _calls_under_way.set(outer)


@overload
def measure(function: Function, /, **settings: object) -> Function: ...
@overload
def measure(**settings: object) -> Measurement: ...
def measure(function: Callable[..., Any] | None = None, /, **settings: object) -> Callable[..., Any]:
    """Records this process and its descendants, in `with` and `async with` or as a decorator.

    The settings are those of `jobmeter attach`, such as name, output_dir, interval, profile and pue. One that the
    program refuses raises UsageError before the block runs.
    """
    measurement = Measurement(settings)
    return measurement if function is None else measurement(function)
