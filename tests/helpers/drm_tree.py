"""Synthetic /sys, /proc and /dev trees with AMD and Intel GPUs, made from the kernel's documentation."""

import json
import struct
import subprocess

from helpers.counters import let_counters_rise, with_rising_field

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


def rising_amd_table(joules, watts, throttlers=0, wrap=0):
    return with_rising_field(amd_table(joules, throttlers), joules * 65536, watts * 65536, wrap * 65536)


class DrmTree:
    def __init__(self, root, jobmeter):
        self.root, self.jobmeter = root, jobmeter
        for name in "sys", "proc", "dev/dri":
            (root / name).mkdir(parents=True)
        jobmeter.env |= {"JOBMETER_SYSFS": str(root / "sys"), "JOBMETER_PROCFS": str(root / "proc")}
        let_counters_rise(jobmeter)

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / "draft"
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

    def record(self, seconds, prepare=lambda pid: None, *flags, **options):
        """Runs a job that never quite sleeps. Its seconds begin once `prepare` has been called with its pid."""
        script = f"echo $$; read -r go; for i in $(seq {round(seconds * 10)}); do sleep 0.1; done"
        run = self.jobmeter.start(
            "run", "--summary", "json", *flags, "sh", "-c", script, stdin=subprocess.PIPE, **options
        )
        prepare(int(run.stdout.readline()))
        stderr = run.communicate("go\n", timeout=120)[1]
        assert run.returncode == 0, stderr
        return json.loads(stderr.splitlines()[-1])
