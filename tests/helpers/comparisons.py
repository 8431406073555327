"""Small summaries, and comparisons of them."""

import json

from helpers.launches import Rank, working, write_node


def summary(changes=None, **more):
    """A small summary, with `changes` at paths such as run/wall_seconds."""
    made = {
        "schema": 1,
        "run": {"name": "train", "state": "complete", "exit_code": 0, "wall_seconds": 100, "factors": {"pue": 1}},
        "job": {"cpu_seconds": 50, "peak_memory_bytes": 1 << 30, "read_bytes": 0},
        "energy": {"metered": {}, "job": {"joules": 1000, "cpu_joules": 1000, "co2_grams": 1}},
    } | more
    for path, value in (changes or {}).items():
        *parents, key = path.split("/")
        place = made
        for parent in parents:
            place = place[parent]
        place[key] = value
    return made


def compare(jobmeter, a, b, *flags, status=0):
    for name, content in ("a.json", a), ("b.json", b):
        (jobmeter.folder / name).write_text(json.dumps(content))
    return jobmeter("compare", "a.json", "b.json", *flags, status=status)


def compared(jobmeter, a, b, *flags, status=0):
    return json.loads(compare(jobmeter, a, b, "--format", "json", *flags, status=status).stdout)


def section(text, title):
    """A section of the text form, on one line."""
    return " ".join(text.partition(f"\n{title}\n")[2].partition("\n\n")[0].split())


def write_run(jobmeter, run_id, started, name="app", ranks=None, **more):
    """A described run in the results folder, which began `started` seconds after the first."""
    folder = jobmeter.folder / "jobmeter-results" / name / run_id
    about = {"name": name, "run_id": run_id, "unix": 1.7e9 + started} | more.pop("about", {})
    write_node(folder, "node", ranks or [Rank(0, working())], about=about, **{"seconds": 10} | more)
    return folder
