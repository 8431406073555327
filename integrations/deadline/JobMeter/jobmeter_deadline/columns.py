"""What a Worker shows. Monitor sorts Extra Info as text, so each cell starts with a number of fixed width."""

import re
from typing import Any

from .gpus import MIB, Gpu

GIB = 1 << 30
CARD_KEY = "JobMeterVramMiB"
POOL_KEY = "JobMeterNvlinkVramMiB"
TROUBLE_KEY = "JobMeterGpuTrouble"
OWN_CELL = re.compile(r"\d{3}%|\d{3,}\.\d of \d+ GiB(, nearly full)?|\d{3} C|\d\d linked(, \d+ GiB)?")


def fullest(gpus: list[Gpu]) -> tuple[float, float] | None:
    """Bytes used and in all. A sum over the cards would hide the one that is full."""
    known = [(gpu.used_bytes, gpu.total_bytes) for gpu in gpus if gpu.used_bytes is not None and gpu.total_bytes]
    return max(known, key=lambda pair: pair[0] / pair[1], default=None)


def vram_cell(used: float, total: float) -> str:
    return f"{used / GIB:05.1f} of {total / GIB:.0f} GiB"


def size_of(pool: list[Gpu]) -> float:
    return sum(gpu.total_bytes or 0 for gpu in pool)


def cells(gpus: list[Gpu], pools: list[list[Gpu]]) -> dict[str, str]:
    """The keys are the columns' settings. What is unknown is left out."""
    found = {}
    if percents := [gpu.percent for gpu in gpus if gpu.percent is not None]:
        found["GpuUseColumn"] = f"{sum(percents) / len(percents):03.0f}%"
    if memory := fullest(gpus):
        found["VramColumn"] = vram_cell(*memory)
    if temperatures := [gpu.celsius for gpu in gpus if gpu.celsius is not None]:
        found["TemperatureColumn"] = f"{max(temperatures):03.0f} C"
    if pools:
        pool = max(pools, key=len)
        size = f", {size_of(pool) / GIB:.0f} GiB" if all(gpu.total_bytes for gpu in pool) else ""
        found["NvlinkColumn"] = f"{len(pool):02} linked{size}" if len(pool) > 1 else "00 linked"
    return found


def capacities(gpus: list[Gpu], pools: list[list[Gpu]]) -> dict[str, str]:
    """A render needs its scene on each card that it uses, so the smallest one counts. Empty where it is unknown."""
    if not gpus or not all(gpu.total_bytes for gpu in gpus):
        return {CARD_KEY: "", POOL_KEY: ""}
    return {
        CARD_KEY: f"{min(size_of([gpu]) for gpu in gpus) / MIB:.0f}",
        POOL_KEY: f"{min(map(size_of, pools)) / MIB:.0f}",
    }


def holds_other_text(owner: Any, attribute: str) -> bool:
    text = getattr(owner, attribute)
    return bool(text) and not OWN_CELL.fullmatch(text)


def put_cell(owner: Any, attribute: str, text: str) -> bool:
    """Says whether that changed anything. What a person or another plugin wrote stays."""
    if holds_other_text(owner, attribute) or (getattr(owner, attribute) or "") == text:
        return False
    setattr(owner, attribute, text)
    return True


def put_pairs(settings: Any, pairs: dict[str, str]) -> bool:
    changed = {key: text for key, text in pairs.items() if (settings.GetSlaveExtraInfoKeyValue(key) or "") != text}
    if changed:
        dictionary = settings.SlaveExtraInfoDictionary
        for key, text in changed.items():
            dictionary.Remove(key)
            if text:
                dictionary.Add(key, text)
        settings.SlaveExtraInfoDictionary = dictionary
    return bool(changed)
