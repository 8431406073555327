"""The results of a run, as the program reports them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobmeter import _frame, _notebook, _program

if TYPE_CHECKING:
    import pandas


def _report(form: str, flags: list[str], sources: list[str]) -> bytearray:
    return _program.call(["report", f"--format={form}", *flags, "--", *sources])


class Run:
    """`load` and `measure` give this. As the value of a notebook's cell it shows its report."""

    def __init__(
        self, folder: Path | None, sources: list[str], flags: list[str], summary: dict[str, Any] | None = None
    ) -> None:
        self._folder, self._sources, self._flags, self._summary = folder, sources, flags, summary

    @property
    def folder(self) -> Path | None:
        """This is the run's folder. A log or a lone file has none."""
        return self._folder

    @property
    def summary(self) -> dict[str, Any]:
        """This is what `jobmeter report --format json` prints. Read it after the block of `measure` has ended."""
        if self._summary is not None:
            return self._summary
        summary: dict[str, Any] = json.loads(self._report("json"))
        if summary["run"]["state"] != "running":
            self._summary = summary
        return summary

    def to_pandas(self) -> pandas.DataFrame:
        """Return every sample. Many runs, or CodeCarbon's, give a row for each run, with its tags and results."""
        return _frame.from_csv(lambda: self._report("csv"))

    def _report(self, form: str) -> bytearray:
        return _report(form, self._flags, self._sources)

    def _repr_html_(self) -> str | None:
        return _notebook.isolate(self._report("html").decode(errors="replace")) if "run" in self.summary else None

    def _repr_markdown_(self) -> str | None:
        """A table of many runs shows in the notebook's own style."""
        return None if "run" in self.summary else self._report("markdown").decode(errors="replace")

    def __repr__(self) -> str:
        return f"<jobmeter.Run {', '.join(self._sources)}>"


def load(*sources: str | os.PathLike[str], **settings: object) -> Run:
    """Reads whatever `jobmeter report` does, by default the latest run. The settings are that command's."""
    names, flags = [os.fspath(source) for source in sources], _program.flags(settings)
    summary = json.loads(_report("json", flags, names))
    # Later reports must be of the same run, after a newer one or a change of directory too.
    folder = summary.get("run", {}).get("folder")
    if folder and not any(map(os.path.isfile, names)) and os.path.isdir(folder):
        return Run(Path(folder).absolute(), [str(Path(folder).absolute())], flags, summary)
    return Run(None, [str(Path(name).absolute()) if os.path.exists(name) else name for name in names], flags, summary)
