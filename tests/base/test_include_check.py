"""scripts/check-includes.py refuses includes that point the wrong way."""

import subprocess

import pytest

from helpers.harness import ROOT


def check(source, includes):
    for name, targets in includes.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("".join(f'#include "{target}"\n' for target in targets))
    return subprocess.run([ROOT / "scripts" / "check-includes.py", source], capture_output=True, text=True)


def test_includes_of_earlier_folders_pass(tmp_path):
    result = check(tmp_path, {"base/a.h": [], "base/a.c": ["base/a.h"], "cli/b.c": ["base/a.h"]})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("includes", "message"),
    [
        ({"base/a.c": ["cli/b.h"], "cli/b.h": []}, "base/a.c includes cli/b.h"),
        ({"base/a.c": ["../cli/b.h"], "cli/b.h": []}, "base/a.c includes cli/b.h"),
        ({"unlisted/a.c": []}, "unlisted/a.c is in no folder"),
        ({"cli/a.c": ["cli/b.h"], "cli/b.h": ["cli/c.h"], "cli/c.h": ["cli/a.h"], "cli/a.h": []}, "cli/c -> cli/a"),
        (
            {"cli/x/a.c": ["cli/y/b.h"], "cli/y/c.c": ["cli/x/d.h"], "cli/y/b.h": [], "cli/x/d.h": []},
            "cli/x/ -> cli/y/",
        ),
    ],
    ids=["later folder", "relative path", "unlisted folder", "circle of modules", "circle of subfolders"],
)
def test_fault_is_named(tmp_path, includes, message):
    result = check(tmp_path, includes)
    assert result.returncode == 1
    assert message in result.stderr
