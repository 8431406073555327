"""Synthetic /sys, /proc and /dev trees with AMD and Intel GPUs, made from the kernel's documentation."""

import contextlib
import struct
import threading
import time

from helpers.harness import wait_until

GIB = 1 << 30
AMD_CARD = {
    "device/gpu_busy_percent": 0,
    "device/mem_info_vram_total": 16 * GIB,
    "device/mem_info_vram_used": GIB,
    "hwmon/power1_average": 100_000_000,
    "hwmon/freq1_input": 2_000_000_000,
    "hwmon/freq2_input": 1_000_000_000,
}
AMD_APU = {name: value for name, value in AMD_CARD.items() if name != "hwmon/freq2_input"}


def amd_table(energy_joules, throttlers=0):
    """gpu_metrics in version 1.3."""
    table = bytearray(b"\xff" * 120)
    struct.pack_into("<HBB", table, 0, 120, 1, 3)
    struct.pack_into("<Q", table, 24, round(energy_joules * 65536))
    struct.pack_into("<Q", table, 112, throttlers)
    return bytes(table)


class DrmTree:
    def __init__(self, root, jobmeter):
        self.root, self.jobmeter = root, jobmeter
        for name in "sys", "proc", "dev/dri":
            (root / name).mkdir(parents=True)
        jobmeter.env |= {"JOBMETER_SYSFS": str(root / "sys"), "JOBMETER_PROCFS": str(root / "proc")}

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / f"draft-{threading.get_ident()}"
        draft.write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        draft.replace(path)

    def set(self, number, files):
        for name, content in files.items():
            self.write(f"sys/class/drm/card{number}/{name.replace('hwmon/', 'device/hwmon/hwmon7/')}", content)

    def add_card(self, number, driver, files, address=None):
        address = address or f"0000:{number + 3:02x}:00.0"
        self.set(number, {"device/uevent": f"DRIVER={driver}\nPCI_ID=1234:5678\nPCI_SLOT_NAME={address}"})
        self.set(number, {f"device/drm/renderD{128 + number}/dev": "", "device/power/runtime_status": "active"} | files)
        if any(name.startswith("hwmon/") for name in files):
            self.set(number, {"hwmon/name": driver})
        self.write(f"dev/dri/renderD{128 + number}", "")

    def add_kfd_node(self, node, gpu_id, properties):
        self.write(f"sys/class/kfd/kfd/topology/nodes/{node}/gpu_id", gpu_id)
        self.write(f"sys/class/kfd/kfd/topology/nodes/{node}/properties", properties)

    def open(self, pid, fd, number, fdinfo):
        self.write(f"proc/{pid}/fdinfo/{fd}", fdinfo)
        link = self.root / f"proc/{pid}/fd/{fd}"
        link.parent.mkdir(exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(f"/dev/dri/renderD{128 + number}")

    def record(self, seconds, change=lambda pid, elapsed: None, *flags, **options):
        """Runs a job that never quite sleeps, and calls `change` again and again meanwhile."""
        pid_file, done = self.root / "pid", threading.Event()
        pid_file.unlink(missing_ok=True)

        def keep_changing():
            pid = wait_until(lambda: pid_file.exists() and pid_file.read_text().strip())
            start = time.monotonic()
            while not done.wait(0.004):
                change(int(pid), time.monotonic() - start)

        script = f"echo $$ > '{pid_file}'; for i in $(seq {round(seconds * 10)}); do sleep 0.1; done"
        thread = threading.Thread(target=keep_changing)
        thread.start()
        with contextlib.ExitStack() as stack:
            stack.callback(thread.join)
            stack.callback(done.set)
            return self.jobmeter.record(*flags, "sh", "-c", script, **options).summary
