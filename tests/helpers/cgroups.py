"""Real cgroups for tests, made beneath this process's own and removed again."""

import contextlib
import os
import time
import uuid
from pathlib import Path

MOUNT = Path("/sys/fs/cgroup")


class Unavailable(Exception):
    pass


def own_folder(controller):
    """The folder of this process's cgroup, and whether it is v2."""
    entries = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, controllers, path in entries:
        if controller in controllers.split(","):
            return MOUNT / controller / path.lstrip("/"), False
    return MOUNT / entries[-1][2].lstrip("/"), True


def machine_has_swap():
    return len(Path("/proc/swaps").read_text().splitlines()) > 1


@contextlib.contextmanager
def limited(controller, limit):
    """Limits "cpu" to cores or "memory" to bytes; "cpuacct" has no limit. Gives the words that run a command in it."""
    parent, is_v2 = own_folder(controller)
    folder = parent / f"jobmeter-test-{uuid.uuid4().hex}"
    name, value = {
        ("cpu", False): ("cpu.cfs_quota_us", f"{limit * 100000:.0f}"),
        ("cpu", True): ("cpu.max", f"{limit * 100000:.0f} 100000"),
        ("cpuacct", False): ("cpuacct.usage", "0"),
        ("cpuacct", True): ("cgroup.max.depth", "max"),
        ("memory", False): ("memory.limit_in_bytes", f"{limit:.0f}"),
        ("memory", True): ("memory.max", f"{limit:.0f}"),
    }[controller, is_v2]
    try:
        try:
            folder.mkdir()
            os.close(os.open(folder / name, os.O_WRONLY))
            (folder / name).write_text(value)
        except OSError as error:
            raise Unavailable(f"cannot make a {controller} cgroup: {error}") from error
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(folder / "cgroup.procs")]
    finally:
        for _ in range(100):
            with contextlib.suppress(OSError):
                folder.rmdir()
            if not folder.exists():
                break
            time.sleep(0.05)
