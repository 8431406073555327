"""Regions, counts and results."""

from __future__ import annotations

import functools
import inspect
import math
import sys
import warnings
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, SupportsFloat, TypeVar, cast, overload

from jobmeter import _native

Function = TypeVar("Function", bound=Callable[..., Any])


def _encode(name: str) -> bytes:
    try:
        return name.encode("utf-8", "backslashreplace")
    except AttributeError:
        raise TypeError(f"a name must be a str, not {type(name).__name__}") from None


class Region:
    """This names a part of the program. It holds no state, so threads, tasks and recursive calls can share one."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _native.begin(self._name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _native.end(self._name)

    async def __aenter__(self) -> None:
        _native.begin(self._name)

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        _native.end(self._name)

    def __call__(self, function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"region() decorates functions, not {function!r}")
        wrap: Callable[[Region, Callable[..., Any]], Callable[..., Any]] = _wrap_function
        if inspect.iscoroutinefunction(function):
            wrap = _wrap_coroutine
        elif inspect.isgeneratorfunction(function):
            wrap = _wrap_generator
        elif inspect.isasyncgenfunction(function):
            wrap = _wrap_async_generator
        return cast(Function, functools.wraps(function)(wrap(self, function)))


# The wrappers hold no ctypes object, which cloudpickle could not send along with them.
def _wrap_function(region: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    name = region._name

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _native.begin(name)
        try:
            return function(*args, **kwargs)
        finally:
            _native.end(name)

    return wrapper


def _wrap_coroutine(region: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with region:
            return await function(*args, **kwargs)

    return wrapper


def _wrap_generator(region: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        generator = function(*args, **kwargs)
        # The item passes through a list, so that no variable keeps a large one alive during the next step.
        passing: list[Any] = [None]
        resume = generator.send
        while True:
            try:
                with region:
                    passing.append(resume(passing.pop()))
            except StopIteration as stop:
                return stop.value
            try:
                passing.append((yield passing.pop()))
                resume = generator.send
            except BaseException as error:
                resume, passing = generator.throw, [error]

    return wrapper


def _first_step_unseen_by_the_loop(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """The loop closes the generators that it knows, all at once. This one is for its wrapper to close."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(region: Region, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        resume, passing = _first_step_unseen_by_the_loop, [generator]
        while True:
            try:
                with region:
                    passing.append(await resume(passing.pop()))
            except StopAsyncIteration:
                return
            try:
                passing.append((yield passing.pop()))
                resume = generator.asend
            except BaseException as error:
                resume, passing = generator.athrow, [error]

    return wrapper


@overload
def region(name: str) -> Region: ...
@overload
def region(name: Function) -> Function: ...
def region(name: str | Callable[..., Any]) -> Callable[..., Any]:
    """Marks a part of the program, as a decorator or in `with` and `async with`. Outside a run it does nothing.

    Bare, as `@region`, it takes the function's name. A generator's region is open only while it makes an item.
    """
    if isinstance(name, str):
        return Region(name)
    function_name = getattr(getattr(name, "__func__", name), "__qualname__", None)
    if function_name is None:
        raise TypeError(f"region() needs a str or a named function, not {name!r}")
    return Region(function_name.rpartition("<locals>.")[2])(name)


def count(name: str, n: SupportsFloat = 1) -> None:
    """Adds to a count of the job's own work, such as samples or tokens. An amount that is not above 0 is ignored."""
    _native.count(_encode(name), float(n))


def result(name: str, value: SupportsFloat) -> None:
    """Gives one of the job's own scores, such as its accuracy. The last value stands. Outside a run it does nothing.

    NaN or an infinity makes the result unknown. So does a value that is no number, with a warning and no exception.
    """
    encoded = _encode(name)
    try:
        # PyTorch warns if a tensor still has its gradient.
        number = float(value.detach() if hasattr(value, "detach") else value)
    except Exception as error:
        _native.result(encoded, math.nan)
        warnings.warn(f"jobmeter's result {name!r} is unknown: {error}", RuntimeWarning, stacklevel=2)
    else:
        _native.result(encoded, number)
