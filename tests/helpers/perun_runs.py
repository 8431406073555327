"""Scripts for `jobmeter perun monitor`, and what it leaves."""

import json
import os
import textwrap


def script(jobmeter, text):
    (jobmeter.folder / "app.py").write_text(textwrap.dedent(text))


def results(jobmeter):
    """The names of perun's files."""
    return set(os.listdir(jobmeter.folder / "perun_results")) - {"jobmeter-results"}


def runs(jobmeter, name="app"):
    return json.loads((jobmeter.folder / "perun_results" / f"{name}.json").read_text())["nodes"][0]


def only_run(jobmeter, name="app"):
    (run,) = runs(jobmeter, name).values()
    return run


def table_rows(text):
    lines = [line for line in text.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
