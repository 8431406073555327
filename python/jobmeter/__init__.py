"""Marks regions of a Python program, records blocks of it, and reads jobmeter's results."""

from jobmeter._errors import Error, UsageError
from jobmeter._marks import Region, count, region, result
from jobmeter._measure import Measurement, measure
from jobmeter._run import Run, load

__all__ = ["Error", "Measurement", "Region", "Run", "UsageError", "count", "load", "measure", "region", "result"]
