"""The tutorial's steps work, and the output that it shows is what its two recorded runs give."""

import shutil
import subprocess
from pathlib import Path

from helpers.harness import ROOT
from helpers.pages import DOCS, blocks, tokens

PAGE = DOCS / "tutorial.md"
RECORDINGS = Path(__file__).parent / "tutorial"


def apply_diff(diff, path):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert path.read_text().count(old) == 1, old
        path.write_text(path.read_text().replace(old, new))


def test_steps_work(jobmeter):
    shutil.copytree(ROOT / "examples", jobmeter.folder / "examples")
    (jobmeter.folder / "build").mkdir()
    (jobmeter.folder / "build" / "jobmeter").symlink_to(jobmeter.program)
    env = jobmeter.env | {"PATH": f"{jobmeter.folder / 'build'}:{jobmeter.env['PATH']}"}
    printed = []
    for token in tokens(PAGE):
        if token.info == "diff":
            apply_diff(token.content, jobmeter.folder / "queues.py")
        elif token.info == "sh":
            shell = ["bash", "-ec", token.content.replace("4000000", "1000")]
            printed += subprocess.check_output(shell, cwd=jobmeter.folder, env=env, text=True).splitlines()
    answers = [line for line in printed if line.startswith("till ")]
    assert len(answers) == 16 and answers[:8] == answers[8:]
    before, after = (jobmeter.report(f"queues/{run}")["job"] for run in ("before", "after"))
    assert after["minor_faults"] > before["minor_faults"], "the second run started no workers"
    assert "  B  queues/after" in printed


def test_output_is_that_of_the_recorded_runs(jobmeter):
    for run in "before", "after":
        folder = jobmeter.folder / "jobmeter-results" / "queues" / run
        folder.mkdir(parents=True)
        shutil.copy(RECORDINGS / f"{run}.jmr", folder / "vm.jmr")
        jobmeter("report", f"queues/{run}", "-o", folder / "report.html")
    commands = ("report", "queues/before"), ("report", "queues/after"), ("compare", "queues/before", "queues/after")
    for block, command in zip(blocks(PAGE, "text"), commands, strict=True):
        for part in block.removeprefix("jobmeter: ").split("  ...\n"):
            assert part in jobmeter(*command).stdout
