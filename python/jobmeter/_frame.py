"""The program's CSV as a pandas DataFrame."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas

# These are the text columns of the samples, and of a table of many runs.
TEXT_COLUMNS = {"host", "metric", "entity", "unit", "group", "name", "id", "tags"}
# This matches the apostrophe that keeps a spreadsheet from running a cell.
FORMULA_GUARD = r"^'(?=[=+\-@\t\r])"


def from_csv(export: Callable[[], bytearray]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas. Install it with: pip install pandas") from error
    frame = pandas.read_csv(
        io.BytesIO(export()),
        dtype={**dict.fromkeys([*TEXT_COLUMNS, "time"], str), "value": float},
        # A host can be called "NA", and a rank "0".
        keep_default_na=False,
        na_values=[""],
        encoding_errors="replace",
    )
    for column in TEXT_COLUMNS.intersection(frame.columns):
        frame[column] = frame[column].fillna("").str.replace(FORMULA_GUARD, "", regex=True)
    if "time" in frame.columns:
        frame["time"] = pandas.to_datetime(frame["time"], utc=True)
    return frame
