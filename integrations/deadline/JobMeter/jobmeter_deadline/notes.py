"""What a Worker keeps between events. It is a file, since Deadline does not promise that globals survive."""

import contextlib
import json
import os
import time
from dataclasses import asdict, dataclass, field
from urllib.parse import quote

from Deadline.Scripting import ClientUtils


@dataclass
class Notes:
    read_at: float = 0
    pause_seconds: float = 0
    warnings: list[str] = field(default_factory=list)
    job_id: str = ""
    peak_bytes: float = 0
    peak_card_bytes: float = 0
    nearly_full: bool = False

    def is_due(self) -> bool:
        """This also holds after the clock was set back."""
        return not 0 <= time.time() - self.read_at < self.pause_seconds


# Notes stay here if the file cannot be written, as on a full disk. Giving up would leave old figures in the columns.
unsaved: dict[str, Notes] = {}


def path_of(worker: str) -> str:
    return os.path.join(ClientUtils.GetDeadlineTempPath(), f"jobmeter-{quote(worker.lower(), safe='')}.json")


def load(worker: str) -> Notes:
    if worker in unsaved:
        return unsaved[worker]
    try:
        with open(path_of(worker), encoding="utf-8") as file:
            return Notes(**json.load(file))
    except (OSError, ValueError, TypeError):
        return Notes()


def save(worker: str, notes: Notes) -> None:
    try:
        os.makedirs(os.path.dirname(path_of(worker)), exist_ok=True)
        with open(path_of(worker), "w", encoding="utf-8") as file:
            json.dump(asdict(notes), file)
        unsaved.pop(worker, None)
    except OSError:
        unsaved[worker] = notes


def forget(worker: str) -> None:
    unsaved.pop(worker, None)
    with contextlib.suppress(OSError):
        os.remove(path_of(worker))
