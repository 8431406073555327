"""Records one block of a script, from inside: python3 measure.py"""

import os
import zlib

import jobmeter

data = os.urandom(1_000_000).hex().encode()

with jobmeter.measure(name="compress", pue=1.2, quiet=True) as run:
    for level in 1, 9:
        with jobmeter.region(f"level {level}"):
            zlib.compress(data, level)
        jobmeter.count("bytes", len(data))

for region in run.summary["regions"]:
    print(f"{region['name']}: {region['seconds']:.3f} s")
print(f"{run.summary['job']['cpu_seconds']:.2f} s of CPU. The report is {run.folder}/report.html")
