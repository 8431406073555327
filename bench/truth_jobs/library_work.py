"""Usage: library_work.py pygments|sympy SECONDS

Keeps a library at its usual work.
"""

import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path


def highlight_standard_library() -> Iterator[object]:
    from pygments import formatters, highlight, lexers

    for path in itertools.cycle(sorted(Path(sys.modules["os"].__file__).parent.glob("*.py"))):
        yield highlight(path.read_text(errors="replace"), lexers.PythonLexer(), formatters.HtmlFormatter())


def do_algebra() -> Iterator[object]:
    import sympy

    x, y, z = sympy.symbols("x y z")
    for n in itertools.count(2):
        yield sympy.factor(sympy.expand((x + n * y + z + 1) ** 5 * (x - y + n) ** 3))
        yield sympy.integrate(x**2 * sympy.exp(n * x) * sympy.sin(x), x)
        yield sympy.groebner([x**3 + n * y**2 - z, y**2 * x - z**2 + n, x * y * z - 1], x, y, z)


end = time.monotonic() + float(sys.argv[2])
for _ in {"pygments": highlight_standard_library, "sympy": do_algebra}[sys.argv[1]]():
    if time.monotonic() >= end:
        break
