"""What the plugin does on each event."""

import time
from typing import Any

from Deadline.Scripting import RepositoryUtils

from . import columns, notes
from .gpus import Gpu, TooSlow, Unreadable, pools, read_gpus
from .moving import move_job
from .options import Options
from .peaks import note_peak, publish_peak

# Each try at a hung driver holds up the other plugins, and may leave a process that cannot be killed.
INTERVALS_AFTER_A_HANG = 10


def assigned(settings: Any, gpus: list[Gpu]) -> list[Gpu]:
    if not settings.SlaveOverrideGpuAffinity:
        return gpus
    indexes = set(map(int, settings.SlaveGpuAffinity))
    return [gpu for gpu in gpus if gpu.index in indexes]


def show(options: Options, settings: Any, cells: dict[str, str], pairs: dict[str, str]) -> list[str]:
    """Saves if anything changed, and gives the warnings."""
    wanted = {column: cells.get(key, "") for key, column in options.worker_columns().items()}
    changed = columns.put_pairs(settings, pairs)
    # All ten are set, so that nothing stays behind in a column that the settings named before.
    for column in range(10):
        changed |= columns.put_cell(settings, f"SlaveExtraInfo{column}", wanted.get(column, ""))
    if changed:
        RepositoryUtils.SaveSlaveSettings(settings)
    return [
        f"Extra Info {column} holds other text, and is left alone; clear it, or choose another column"
        for column, text in wanted.items()
        if text and columns.holds_other_text(settings, f"SlaveExtraInfo{column}")
    ]


def worker_gone(listener: Any, name: str) -> None:
    """Its VRAM stays published, so that a job that is moved meanwhile can use it when it is back."""
    settings = RepositoryUtils.GetSlaveSettings(name, True)
    if settings is not None:
        show(Options(listener), settings, {}, {})
    notes.forget(name)


def worker_updated(listener: Any, name: str, info: Any) -> None:
    state = info.SlaveState.lower()
    if state in ("offline", "stalled"):
        worker_gone(listener, name)
        return
    kept = notes.load(name)
    if not kept.is_due():
        return
    options = Options(listener)
    kept.read_at, kept.pause_seconds = time.time(), options.number("IntervalSeconds", 30, 1, 3600)
    # At once, so that whatever fails below is throttled too.
    notes.save(name, kept)
    try:
        refresh(options, kept, name, info.SlaveCurrentJobId if state == "rendering" else "")
    finally:
        notes.save(name, kept)


def refresh(options: Options, kept: notes.Notes, name: str, job_id: str) -> None:
    machine, warnings = [], []
    try:
        machine = read_gpus(options.text("JobmeterProgram") or "jobmeter", options.number("TimeoutSeconds", 5, 1, 60))
    except Unreadable as error:
        warnings.append(f"the GPU columns are empty: {error}")
        kept.pause_seconds *= INTERVALS_AFTER_A_HANG if isinstance(error, TooSlow) else 1

    # Only now, since saving writes back every setting, and an admin may have changed one meanwhile.
    settings = RepositoryUtils.GetSlaveSettings(name, True)
    if settings is None:
        return
    gpus = assigned(settings, machine)
    groups = pools(gpus, machine)
    pairs = {} if warnings else columns.capacities(gpus, groups)
    has_trouble = bool(warnings) or any(gpu.total_bytes and gpu.used_bytes is None for gpu in gpus)
    pairs[columns.TROUBLE_KEY] = "True" if has_trouble else ""
    warnings += show(options, settings, columns.cells(gpus, groups), pairs)
    for warning in warnings:
        if warning not in kept.warnings:
            options.warn(warning)
    kept.warnings = warnings

    if job_id and options.switch("RecordPeakVram", True):
        note_peak(options, kept, job_id, gpus)
        publish_peak(options, kept, name)


def job_failed(listener: Any, job: Any, report: Any) -> None:
    options = Options(listener)
    action = options.text("OnOutOfVram", "Off")
    if action.lower() not in ("dry run", "limit workers"):
        if action.lower() not in ("off", ""):
            options.warn(f"OnOutOfVram is '{action}', but must be Off, Dry Run or Limit Workers; it is off")
        return
    for pattern in options.patterns("OutOfVramPatterns"):
        if match := pattern.search(report.ReportMessage or ""):
            move_job(options, job.JobId, report.ReportSlaveName, match[0][:200], action.lower() == "dry run")
            return
