"""A short, seeded run of each fuzz target, and all that the long runs of scripts/fuzz have found."""

import re
import subprocess

import pytest

from helpers.fuzz_seeds import write_seeds
from helpers.harness import BUILD, ROOT

FUZZER = BUILD / "sanitized" / "tests" / "fuzz" / "fuzz"
FOUND = ROOT / "tests" / "fuzz" / "found"
# About half a second of each.
RUNS = {"recording": 20, "hdf5": 8, "pickle": 60, "perun_json": 40, "summary": 60, "gpu_log": 40, "stats": 60}
RUNS |= {"kernel": 100, "slurm_hosts": 200, "fleet_hosts": 200, "blocks": 200, "gpu_log_rows": 200}
USUAL_RUNS = 500


def fuzz(folder, target, *arguments):
    """Gives the number of inputs that the product accepted."""
    env = {"FUZZ_TARGET": target, "TMPDIR": folder, "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1"}
    result = subprocess.run([FUZZER, *arguments], env=env, cwd=folder, capture_output=True, errors="replace")
    assert result.returncode == 0, f"{target}: {result.stderr[-5000:]}"
    return int(re.search(r"^accepted: (\d+)", result.stderr, re.M)[1])


@pytest.mark.skipif(not FUZZER.exists(), reason="libFuzzer is not here")
@pytest.mark.parametrize("mutates", [False, pytest.param(True, marks=pytest.mark.costly)], ids=["seeds", "mutations"])
def test_each_target_takes_its_seeds_and_survives_their_mutations(tmp_path, mutates):
    write_seeds(tmp_path)
    targets = subprocess.run([FUZZER], capture_output=True, text=True, check=True).stdout.split()
    assert {"recording", *(folder.name for folder in FOUND.glob("*"))} <= set(targets)
    for target in targets:
        seeds = sorted((tmp_path / target).iterdir())
        assert fuzz(tmp_path, target, "-detect_leaks=0", *seeds) == len(seeds), target
        if (FOUND / target).exists():
            fuzz(tmp_path, target, *sorted((FOUND / target).iterdir()))
        if mutates:
            fuzz(tmp_path, target, "-seed=1", f"-runs={RUNS.get(target, USUAL_RUNS)}", "-len_control=0", target)
