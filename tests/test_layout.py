"""The rules for the tests themselves."""

import ast

from helpers.harness import ROOT


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in getattr(node, "module", None) or "", *(alias.name for alias in node.names):
                yield from name.split(".")


def test_no_module_imports_a_test_module():
    """What two of them share belongs in tests/helpers."""
    paths = [*ROOT.glob("tests/**/*.py"), *ROOT.glob("bench/*.py")]
    test_modules = {path.stem for path in paths if path.stem.startswith("test_")}
    assert [f"{path} imports {name}" for path in paths for name in imported_names(path) if name in test_modules] == []
