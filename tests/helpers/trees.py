"""Synthetic /sys and /proc trees, and captured ones."""

import tarfile

import pytest

from helpers.harness import SHARED_DATA


class Tree:
    def __init__(self, jobmeter):
        self.root = jobmeter.folder
        for name in "sys", "proc":
            (self.root / name).mkdir()
        jobmeter.env |= {"JOBMETER_SYSFS": str(self.root / "sys"), "JOBMETER_PROCFS": str(self.root / "proc")}

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(f"{text}\n")

    def job(self, *steps):
        """A job that changes the tree. A step is files to replace, or seconds to sleep."""
        commands = []
        for number, step in enumerate(steps):
            if isinstance(step, dict):
                self.write({f"steps/{number}/{name}": text for name, text in step.items()})
                commands += [f"mv 'steps/{number}/{name}' '{name}'" for name in step]
            else:
                commands.append(f"sleep {step}")
        return ["sh", "-c", "; ".join(commands)]

    def zones(self, names, wrap=262143328850):
        for folder, name in names.items():
            base = f"sys/class/powercap/{folder}"
            self.write({f"{base}/name": name, f"{base}/max_energy_range_uj": wrap, f"{base}/energy_uj": 0})


def joules(values):
    return {f"sys/class/powercap/{folder}/energy_uj": round(value * 1e6) for folder, value in values.items()}


def captured_tree(folder, name):
    """Unpacks it, and gives the folder that holds its sys and proc."""
    archive = SHARED_DATA / "hardware" / "trees" / f"{name}-fixtures.tar.gz"
    if not archive.exists():
        pytest.skip("the captured trees are not here")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="tar")
    return next(path.parent.parent.parent for path in folder.glob("**/sys/class/powercap"))
