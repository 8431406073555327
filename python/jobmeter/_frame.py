"""The program's CSV as a pandas DataFrame."""

from __future__ import annotations

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

# These are the text columns of the samples, and of a table of many runs.
TEXT_COLUMNS = {"host", "metric", "entity", "unit", "group", "name", "id", "tags"}
# Only the rows of sums fill these.
COLUMNS_OF_SUMS = ["run_count", "methods"]
TAG, RESULT = "tag:", "result:"
# This matches the apostrophe that keeps a spreadsheet from running a cell.
FORMULA_GUARD = r"^'(?=[=+\-@\t\r])"
WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,300}")
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?(?P<exponent>[0-9]{1,3}))?")


def _is_float(text: str) -> bool:
    """A hash such as 1e532 or 0e123 only looks like one."""
    match = NUMBER.fullmatch(text)
    return match is not None and math.isfinite(float(text)) and (float(text) != 0 or not int(match["exponent"] or 0))


def _as_floats(texts: pandas.Series[Any]) -> pandas.Series[Any]:
    """pandas' own parser can miss the last digit."""
    return texts.astype(object).map(float).astype(float)


def _as_numbers(tags: pandas.Series[Any]) -> pandas.Series[Any]:
    """Return a tag's values as numbers, if all are and none would become equal to another."""
    import pandas

    texts = set(tags.dropna())
    if texts and all(map(WHOLE_NUMBER.fullmatch, texts)):
        numbers = [int(text) if text in texts else None for text in tags]
        if any(abs(int(text)) >= 1 << 63 for text in texts):
            return pandas.Series(numbers, tags.index, object)
        return pandas.Series(numbers, tags.index, "Int64" if tags.hasnans else "int64")
    if all(map(_is_float, texts)) and len(set(map(float, texts))) == len(set(map(Decimal, texts))):
        return _as_floats(tags)
    return tags.str.replace(FORMULA_GUARD, "", regex=True)


def _as_runs(table: pandas.DataFrame) -> pandas.DataFrame:
    runs = table[table["kind"] == "run"].drop(columns=COLUMNS_OF_SUMS)
    for name in runs.columns:
        if name.startswith((TAG, RESULT)):
            runs[name] = (_as_numbers if name.startswith(TAG) else _as_floats)(runs[name])
    short = {name: name.partition(":")[2] if name.startswith((TAG, RESULT)) else name for name in table.columns}
    # A result may itself be called "tag:lr".
    uses = Counter([*short.values(), *(name for name in short if short[name] != name)])
    return runs.rename(columns={name: plain for name, plain in short.items() if uses[plain] == 1})


def from_csv(export: Callable[[], bytearray]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas. Install it with: pip install pandas") from error
    data = bytes(export())
    headings = next(csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="")))
    texts = [*TEXT_COLUMNS, "time", *(name for name in headings if name.startswith((TAG, RESULT)))]
    frame = pandas.read_csv(
        io.BytesIO(data),
        dtype={**dict.fromkeys(texts, str), "value": float, "succeeded": "boolean"},
        # A host can be called "NA", and a rank "0".
        keep_default_na=False,
        na_values=[""],
        encoding_errors="replace",
    )
    for column in TEXT_COLUMNS.intersection(frame.columns):
        frame[column] = frame[column].fillna("").str.replace(FORMULA_GUARD, "", regex=True)
    if "time" in frame.columns:
        frame["time"] = pandas.to_datetime(frame["time"], utc=True)
    return _as_runs(frame) if "kind" in headings else frame
