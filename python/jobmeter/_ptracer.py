"""Lets a recording of this process read it, where Yama allows that only to ancestors."""

from __future__ import annotations

import ctypes
import os

PR_SET_PTRACER = 0x59616D61

# The kernel keeps one tracer for each process, and forgets it when either ends. A forked child has none.
_tracers: dict[int, int] = {}


def allow(tracer: int) -> None:
    """A recording that is under way keeps its right."""
    if _tracers.setdefault(os.getpid(), tracer) == tracer:
        ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (tracer, 0, 0, 0)))


def forget(tracer: int | None) -> None:
    """The kernel is told nothing, since a library may have named another tracer meanwhile."""
    if _tracers.get(os.getpid()) == tracer:
        _tracers.pop(os.getpid(), None)
