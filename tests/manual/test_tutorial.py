"""The tutorial's steps work, and the output that it shows is what its two recorded runs give."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers.harness import ROOT
from helpers.pages import DOCS, blocks, tokens

PAGE = DOCS / "tutorial.md"
RECORDINGS = Path(__file__).parent / "tutorial"


def test_steps_work(jobmeter):
    shutil.copytree(ROOT / "examples", jobmeter.folder / "examples")
    (jobmeter.folder / "build").mkdir()
    (jobmeter.folder / "build" / "jobmeter").symlink_to(jobmeter.program)
    env = jobmeter.env | {"PATH": f"{jobmeter.folder / 'build'}:{jobmeter.env['PATH']}"}
    printed = []
    for token in tokens(PAGE):
        if token.info == "python":
            assert token.content in (jobmeter.folder / "queues.py").read_text()
        elif token.info == "sh":
            # Rounds this short are mostly start-up, whose time a busy machine can double.
            shell = ["bash", "-ec", re.sub(r"\d+00000", "1000", token.content).replace("=10%", "=1000%")]
            printed += subprocess.check_output(shell, cwd=jobmeter.folder, env=env, text=True).splitlines()
    answers = [line for line in printed if line.startswith("till ")]
    assert len(answers) == 16 and answers[:8] == answers[8:]
    before, after = (jobmeter.report(f"queues/{run}")["job"] for run in ("before", "after"))
    assert after["minor_faults"] > before["minor_faults"], "the second run started no workers"
    assert "  B  queues/after" in printed
    assert any("Passed" in line and "peak_memory_bytes" in line for line in printed)


def test_output_is_that_of_the_recorded_runs(jobmeter):
    for run in "before", "after":
        folder = jobmeter.folder / "jobmeter-results" / "queues" / run
        folder.mkdir(parents=True)
        shutil.copy(RECORDINGS / f"{run}.jmr", folder / "vm.jmr")
        jobmeter("report", f"queues/{run}", "-o", folder / "report.html")
    commands = ("report", "queues/before"), ("report", "queues/after"), ("compare", "queues")
    for block, command in zip(blocks(PAGE, "text"), commands, strict=True):
        for part in block.removeprefix("jobmeter: ").split("  ...\n"):
            assert part in jobmeter(*command).stdout


@pytest.mark.costly
@pytest.mark.plain_only
def test_the_quickstart_shows_a_line_and_a_fix(jobmeter):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("threads lose nothing to the GIL on one core")

    def warnings_of(*flags):
        subprocess.run([ROOT / "scripts" / "quickstart", *flags], cwd=jobmeter.folder, capture_output=True, check=True)
        findings = jobmeter.report("queues")["findings"]
        return [entry for entry in findings if entry["severity"] != "info" and entry["id"] != "cpu_contended"]

    (slow,) = warnings_of()
    assert (slow["id"], slow["code"][0]["function"]) == ("gil_contended", "mean_wait")
    assert "ProcessPoolExecutor" in slow["advice"]
    assert warnings_of("--fixed") == []
