"""Finds the program and libjobmeter, in an installation or a built checkout."""

from __future__ import annotations

import ctypes
import sys
from pathlib import Path

from jobmeter._errors import Error

PACKAGE = Path(__file__).absolute().parent
LIBRARY_NAME = "libjobmeter.so.0"


def find_program() -> str:
    """Return the program that came with this package. One on PATH may be of another version."""
    if (PACKAGE / LIBRARY_NAME).exists():
        # The package is in PREFIX/lib/python3.N/site-packages, or with pip's --target in PREFIX itself.
        places = [PACKAGE.parent.parent.parent.parent / "bin", PACKAGE.parent / "bin"]
    else:
        places = [PACKAGE.parent.parent / "build"]
    return _find("jobmeter", [*places, Path(sys.prefix, "bin")])


def _find(name: str, folders: list[Path]) -> str:
    for folder in folders:
        if (folder / name).is_file():
            return str(folder / name)
    raise Error(f"{name} is not in {' or '.join(map(str, folders))}. Install jobmeter with pip, or run scripts/build.")


def _load_library() -> ctypes.PyDLL:
    try:
        # PyDLL keeps the GIL. Taking it back from a busy thread would cost 5 ms a call.
        return ctypes.PyDLL(_find(LIBRARY_NAME, [PACKAGE, PACKAGE.parent.parent / "build", Path(sys.prefix, "lib")]))
    except (Error, OSError) as error:
        raise ImportError(str(error)) from None


library = _load_library()
begin = library.jobmeter_begin
end = library.jobmeter_end
count = library.jobmeter_count
result = library.jobmeter_result
refresh = library.jobmeter_refresh
begin.restype = end.restype = count.restype = result.restype = None
count.argtypes = result.argtypes = [ctypes.c_char_p, ctypes.c_double]
