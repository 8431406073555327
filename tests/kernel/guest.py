"""A QEMU guest with Debian's own kernel and systemd, on software emulation and without a network.

It sees the host's /usr, with what scripts/test-kernel unpacked laid over it. /data is an ext4 disk, /dev/vdb is a slow
disk for swap, and the rest is in memory. All is many times slower there, so tests judge findings and ratios.
"""

import contextlib
import json
import shlex
import shutil
import subprocess
import textwrap
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from helpers.harness import BUILD, wait_until

UNPACKED = BUILD / "guest"
BOOT = Path(__file__).parent / "boot"
BOOT_MODULES = ["virtio_pci", "virtio_blk", "9pnet_virtio", "9p", "overlay"]
UNIT = "[Unit]\nDefaultDependencies=no\n"
# The guest has an /etc of its own, so that none of the host's services start.
ETC = {
    "passwd": "root:x:0:0::/root:/bin/bash\n"
    "alice:x:1000:1000::/data/alice:/bin/bash\n"
    "bob:x:1001:1001::/data/bob:/bin/bash\n"
    "messagebus:x:100:100::/:/bin/false\n"
    "nobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nmessagebus:x:100:\nalice:x:1000:\nbob:x:1001:\nnogroup:x:65534:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "hosts": "127.0.0.1 localhost guest\n",
    "hostname": "guest\n",
    "machine-id": "0123456789abcdef0123456789abcdef\n",
    "systemd/system/tests.target": UNIT
    + "Wants=systemd-journald.socket systemd-journald.service dbus.socket runner.service\n",
    "systemd/system/runner.service": UNIT
    + "[Service]\nExecStart=/usr/bin/busybox sh /etc/runner.sh\nOOMPolicy=continue\nTasksMax=infinity\n",
    "systemd/system/sysinit.target": UNIT,
    "systemd/system/basic.target": UNIT,
}
ETC_FROM_HOST = ["ld.so.cache", "alternatives", "os-release", "netconfig", "services", "protocols", "rpc"]


class Script:
    """A script that runs in the guest."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, suffix: str) -> str:
        path = self.path.with_suffix(suffix)
        return path.read_text(errors="replace") if path.exists() else ""

    def wait(self, status: int | None = 0, seconds: float = 400) -> subprocess.CompletedProcess[str]:
        """Waits for its end, and checks the exit status unless `status` is None."""
        deadline = time.monotonic() + seconds
        while not (ended := self.read(".status")):
            assert time.monotonic() < deadline, f"it still runs: {self.read('.out')}{self.read('.err')}"
            time.sleep(0.1)
        result = subprocess.CompletedProcess(self.path, int(ended), self.read(".out"), self.read(".err"))
        assert status in (None, result.returncode), f"status {result.returncode}: {result.stdout}{result.stderr}"
        return result


class Guest:
    def __init__(self, share: Path) -> None:
        self.share = share  # The guest sees it as /share.

    def start(self, script: str, user: str = "root", prefix: str = "") -> Script:
        """Starts a bash script with `set -e` in the user's home. Root runs the words in `prefix` ahead of it."""
        path = self.share / uuid.uuid4().hex
        home = "/root" if user == "root" else f"/data/{user}"
        path.write_text(
            f"export HOME={home} USER={user} LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/usr/sbin\n"
            f"cd && exec {prefix} setpriv --reuid {user} --regid {user} --init-groups "
            f"bash -ec {shlex.quote(textwrap.dedent(script))}\n"
        )
        path.rename(path.with_suffix(".new"))
        return Script(path)

    def run(
        self, script: str, user: str = "root", prefix: str = "", status: int | None = 0
    ) -> subprocess.CompletedProcess[str]:
        return self.start(script, user, prefix).wait(status)

    def record(self, job: str, user: str = "alice", prefix: str = "", status: int | None = 0) -> dict[str, Any]:
        """Gives the summary of `jobmeter run JOB`."""
        return summary_in(self.run(f"jobmeter run --summary json {job}", user, prefix, status).stderr)

    def install(self, source: Path, target: str) -> None:
        """Copies a file or a folder of the host into the guest."""
        name = uuid.uuid4().hex
        subprocess.run(["cp", "-RL", source, self.share / name], check=True)
        self.run(f"mkdir -p $(dirname {target}); cp -RT /share/{name} {target}; chmod -R a+rX {target}")


def summary_in(output: str) -> dict[str, Any]:
    """The last summary in the output of `jobmeter run --summary json`."""
    lines = [line for line in output.splitlines() if line.startswith("{")]
    assert lines, f"there is no summary in: {output}"
    return json.loads(lines[-1])


def write_etc(etc: Path) -> None:
    for name, text in ETC.items():
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(text)
    present = [path for name in ETC_FROM_HOST if (path := Path("/etc", name)).exists()]
    subprocess.run(["cp", "-a", *present, BOOT / "runner.sh", etc], check=True)
    (etc / "mtab").symlink_to("/proc/self/mounts")
    # These are masked so that starting a unit does not bring up udev and the rest of a boot.
    for wants in "sysinit.target.wants", "basic.target.wants":
        (etc / "systemd/system" / wants).mkdir()
        for unit in Path("/usr/lib/systemd/system", wants).glob("*"):
            (etc / "systemd/system" / wants / unit.name).symlink_to("/dev/null")


def write_initrd(path: Path, release: str) -> None:
    tree = path.with_suffix("")
    for name in "bin", "modules":
        (tree / name).mkdir(parents=True)
    shutil.copy(UNPACKED / "root/usr/bin/busybox", tree / "bin")
    shutil.copy(BOOT / "init.sh", tree / "init")
    (tree / "init").chmod(0o755)
    modprobe = ["/usr/sbin/modprobe", "-d", UNPACKED / "root/usr", "-S", release, "--show-depends", "-a", *BOOT_MODULES]
    lines = subprocess.check_output(modprobe, text=True).splitlines()
    modules = dict.fromkeys(line.removeprefix("insmod ").strip() for line in lines if line.startswith("insmod "))
    for number, module in enumerate(modules):
        shutil.copy(module, tree / "modules" / f"{number:02}.ko")
    write_etc(tree / "etc")
    subprocess.run(f"find . | cpio -o -H newc -R 0:0 --quiet > ../{path.name}", shell=True, cwd=tree, check=True)


def qemu_command(release: str, kernel_arguments: str) -> list[str]:
    """Its paths are relative to the guest's folder, since a comma in one would end the option."""
    exported = "local,security_model=none"
    return [
        *shlex.split("qemu-system-x86_64 -accel tcg -cpu qemu64 -smp 2 -m 2G -nic none -display none -monitor none"),
        *("-no-reboot", "-serial", "file:console.log", "-initrd", "initrd.cpio"),
        *("-kernel", f"unpacked/boot/vmlinuz-{release}"),
        *("-append", f"console=ttyS0 quiet panic=-1 mitigations=off {kernel_arguments}"),
        *("-virtfs", f"{exported},path=/usr,mount_tag=host,readonly=on,multidevs=remap"),
        *("-virtfs", f"{exported},path=unpacked/usr,mount_tag=unpacked,readonly=on"),
        *("-virtfs", f"{exported},path=share,mount_tag=share"),
        *("-drive", "file=data.img,format=raw,if=virtio,cache=unsafe"),
        *("-drive", "file=swap.img,format=raw,if=virtio,cache=unsafe,throttling.iops-total=1000"),
    ]


@contextlib.contextmanager
def booted(folder: Path, program: Path, kernel_arguments: str = "") -> Iterator[Guest]:
    """Boots a guest whose files lie in the empty `folder`, with `program` as its jobmeter."""
    release = (UNPACKED / "installed.txt").read_text().strip()
    guest = Guest(folder / "share")
    guest.share.mkdir()
    (folder / "unpacked").symlink_to(UNPACKED / "root")
    write_initrd(folder / "initrd.cpio", release)
    disks = "truncate -s 4G data.img && truncate -s 1G swap.img"
    disks += " && /usr/sbin/mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 data.img"
    subprocess.run(disks, shell=True, cwd=folder, check=True)
    qemu = subprocess.Popen(qemu_command(release, kernel_arguments), cwd=folder, stdin=subprocess.DEVNULL)
    try:
        wait_until(lambda: (guest.share / "ready").exists() or qemu.poll() is not None, seconds=400)
        assert qemu.poll() is None, f"the guest did not boot; see {folder / 'console.log'}"
        guest.install(program, "/usr/local/bin/jobmeter")
        for workload in "known_use", "paging":
            guest.install(BUILD / "tests" / workload, f"/usr/local/bin/{workload}")
        yield guest
    finally:
        qemu.kill()
        qemu.wait()
        for disk in folder.glob("*.img"):
            disk.unlink()
