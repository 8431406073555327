"""Runs the cmocka programs in tests/unit."""

import subprocess

import pytest

from helpers.harness import ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "unit").glob("*.c")))
def test_unit(build, name, tmp_path):
    result = subprocess.run([build / "tests" / name], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
