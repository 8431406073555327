#!/usr/bin/env python3
"""Checks the direction of the includes under a source folder: scripts/check-includes.py SRC."""

import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

# A folder includes only those that stand before it here.
FOLDERS = [
    "base",
    "model",
    "marks",
    "sensors",
    "profile",
    "store",
    "capture",
    "import",
    "analysis",
    "report",
    "command",
    "fleet",
    "viewer",
    "compat",
    "tui",
    "cli",
    "libexec",
    "manual",
]
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)

Graph = dict[str, set[str]]


def read_includes(source: Path) -> Graph:
    """Maps each file to the files under `source` that it includes."""
    includes: Graph = {}
    for path in sorted(source.rglob("*")):
        if path.suffix not in (".c", ".h", ".def"):
            continue
        found = includes.setdefault(path.relative_to(source).as_posix(), set())
        for name in INCLUDE.findall(path.read_text()):
            target = next((p.resolve() for p in (path.parent / name, source / name) if p.is_file()), None)
            if target and target.is_relative_to(source):
                found.add(target.relative_to(source).as_posix())
    return includes


def wrong_directions(includes: Graph) -> Iterator[str]:
    for file, targets in includes.items():
        folder = file.split("/")[0]
        if folder not in FOLDERS:
            yield f"{file} is in no folder that {Path(__file__).name} lists"
            continue
        later = FOLDERS[FOLDERS.index(folder) + 1 :]
        for target in sorted(targets):
            if target.split("/")[0] in later:
                yield f"{file} includes {target}, whose folder comes after {folder}/"


def module_of(file: str) -> str:
    """X.c and X.h are the module X."""
    return re.sub(r"\.[ch]$", "", file)


def subfolder_of(file: str) -> str | None:
    parts = file.split("/")
    return f"{parts[0]}/{parts[1]}/" if len(parts) > 2 else None


def grouped(includes: Graph, group_of: Callable[[str], str | None]) -> Graph:
    """Gives the includes among groups of files, and leaves out the files that are in no group."""
    graph: Graph = {}
    for file, targets in includes.items():
        if group := group_of(file):
            graph.setdefault(group, set()).update(set(filter(None, map(group_of, targets))) - {group})
    return graph


def reachable(graph: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    pending = [start]
    while pending:
        new = graph.get(pending.pop(), set()) - seen
        seen |= new
        pending += new
    return seen


def circles(graph: Graph) -> Iterator[str]:
    """Describes each set of nodes that all depend on one another, with the includes inside the set."""
    reach = {node: reachable(graph, node) for node in graph}
    found = {frozenset(other for other in reach[node] if node in reach.get(other, ())) for node in graph}
    for circle in sorted(filter(None, found), key=min):
        lines = [f"\n    {node} -> {', '.join(sorted(graph[node] & circle))}" for node in sorted(circle)]
        yield "these include each other in a circle:" + "".join(lines)


def main() -> int:
    includes = read_includes(Path(sys.argv[1]).resolve())
    faults = [
        *wrong_directions(includes),
        *circles(grouped(includes, module_of)),
        *circles(grouped(includes, subfolder_of)),
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
