"""What the tests of dcgmi's and tegrastats' logs share."""

from itertools import pairwise

FORMATS = (
    "text",
    "json",
    "csv",
    "html",
    "markdown",
    "latex",
    "svg",
    "tensorboard",
    "hdf5",
    "pickle",
    "bench",
    "perun-json",
    "perun-csv",
    "perun-text",
)


def save(jobmeter, content, name="run.log"):
    (jobmeter.folder / name).write_text(content)
    return name


def read(jobmeter, content, *flags):
    return jobmeter.report(save(jobmeter, content), *flags)


def refusal(jobmeter, content, *flags):
    result = jobmeter("report", save(jobmeter, content), *flags, status=1)
    assert result.stdout == ""
    return " ".join(result.stderr.split())


def figures(summary):
    return summary["gpus"], summary["energy"], summary["nodes"][0]["machine"], summary["run"]["wall_seconds"]


def trapezoid(values, step=1):
    return sum(a + b for a, b in pairwise(values)) / 2 * step


def write_every_format(jobmeter, content):
    """Gives the text of each format that is one file."""
    name = save(jobmeter, content)
    for kind in (*FORMATS, "png"):
        jobmeter("report", name, "--format", kind, "-o", f"out.{kind}")
    paths = {kind: jobmeter.folder / f"out.{kind}" for kind in FORMATS}
    return {kind: " ".join(path.read_text(errors="replace").split()) for kind, path in paths.items() if path.is_file()}
