"""perun's Python interface. Under `jobmeter perun monitor`, `import perun` gives this module."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable
from typing import Any, TypeVar

from jobmeter import _program
from jobmeter._marks import Region
from jobmeter.perun import _session
from jobmeter.perun._data import DataNode, MetricType, MonitorStatus, NodeType
from jobmeter.perun._live import LiveFactory

__version__ = "1.0.0"
__all__ = [
    "DataNode",
    "MetricType",
    "MonitorStatus",
    "NodeType",
    "monitor",
    "perun",
    "register_callback",
    "register_live_callback",
]

Function = TypeVar("Function", bound=Callable[..., Any])


def _as_function(kind: type) -> Callable[..., Any]:
    """perun takes a class too, and measures the making of each instance."""
    return functools.wraps(kind)(lambda *args, **kwargs: kind(*args, **kwargs))


def monitor(region_name: str | None = None) -> Callable[[Function], Function]:
    """Marks a function as a region, by default under its own name. Outside a run it does nothing."""
    if callable(region_name):
        raise TypeError("monitor needs its parentheses: @perun.monitor()")

    def decorate(function: Any) -> Any:
        region = Region(region_name or getattr(function, "__func__", function).__name__)
        return region(_as_function(function) if isinstance(function, type) else function)

    return decorate


def perun(
    configuration_file: str | os.PathLike[str] | None = None, **settings: object
) -> Callable[[Callable[..., Any]], Callable[..., tuple[MonitorStatus, Any]]]:
    """Makes each call a whole run of `monitor`, with its rounds and files. The keywords are the configuration's keys.

    As in perun 1.0, a call gives a status and the last round's result. Inside another run it is only a call.
    """
    if callable(configuration_file):
        raise TypeError("perun needs its parentheses: @perun.perun()")
    keywords = [f"--set={key}={value}" for key, value in settings.items() if value is not None]
    # ./.perun.ini is read in any case. Naming it would give it the trust of a file that the user chose.
    named_file = [] if configuration_file is None else ["-c", os.fspath(configuration_file)]

    def decorate(function: Callable[..., Any]) -> Callable[..., tuple[MonitorStatus, Any]]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> tuple[MonitorStatus, Any]:
            call = functools.partial(function, *args, **kwargs)
            if _session.Session.current:
                return MonitorStatus.READY, call()
            arguments = ["perun", *named_file, "plan", *keywords, "--", function.__name__]
            return MonitorStatus.READY, _session.Session(json.loads(_program.call(arguments))).run(call)

        return wrapper

    return decorate


def register_callback(func: Callable[[DataNode], None]) -> None:
    """Has rank 0 call the function with the run, once its files are written. A second of the same name is ignored."""
    _session.callbacks.setdefault(getattr(func, "__name__", repr(func)), func)


def register_live_callback(obj: LiveFactory, id: str) -> None:
    """Has one rank of each host call `obj()` in a thread, and what that returns with each sample's readings."""
    _session.live_factories.setdefault(id, obj)
    if _session.Session.current:
        _session.Session.current.follow()
