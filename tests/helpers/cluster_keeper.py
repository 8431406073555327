"""Usage: cluster_keeper.py FOLDER HEAD HOST...

tests/helpers/cluster.py starts this in new namespaces, which become the head node. It makes the hosts, prints "ready",
and waits for the end of its input, which comes however the tests end. Then it ends every process of the cluster.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

# Like a command under the real ssh, this one is outside the launcher's session.
SSH = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
enter=$(cat "{folder}/$1.enter") || exit 255
shift
exec setsid --fork --wait $enter sh -c "$*"
"""


def shell(script, *prefix):
    subprocess.run([*prefix, "sh", "-ec", script], check=True, stdout=sys.stderr)


def address(index):
    return f"10.77.0.{index + 1}"


def make_head(folder, names):
    socket.sethostname(names[0])
    lines = ["127.0.0.1 localhost", *(f"{address(index)} {name}" for index, name in enumerate(names))]
    (folder / "hosts").write_text("\n".join(lines) + "\n")
    (folder / "local").mkdir()
    (folder / "ssh").write_text(SSH.format(folder=folder))
    (folder / "ssh").chmod(0o755)
    (folder / f"{names[0]}.enter").write_text(f"nsenter --target={os.getpid()} --net --uts --mount --ipc")
    shell(f"""
        mount --bind {folder}/hosts /etc/hosts
        mount -t tmpfs shm /dev/shm
        ip link set lo up
        ip link add switch type bridge
        ip address add {address(0)}/24 dev switch
        ip link set switch up""")


def make_host(folder, index, name, has_own_clock):
    kinds = ["--net", "--uts", "--mount", *["--time"] * has_own_clock]
    clock = ["--fork", f"--monotonic={index * 100000}", f"--boottime={index * 100000}"] * has_own_clock
    holder = subprocess.Popen(
        ["unshare", *kinds, *clock, "sh", "-c", "echo $$; exec sleep infinity"], stdout=subprocess.PIPE
    )
    pid = int(holder.stdout.readline())
    enter = ["nsenter", f"--target={pid}", "--ipc", *kinds]
    (folder / f"{name}.enter").write_text(" ".join(enter))
    (folder / "disks" / name).mkdir(parents=True)
    shell(f"ip link add to-{name} type veth peer name eth0 netns {pid}; ip link set to-{name} master switch up")
    script = f"""
        hostname {name}
        mount --bind {folder}/disks/{name} {folder}/local
        mount -t tmpfs shm /dev/shm
        mount -t sysfs sysfs {folder}/sys && mount --bind {folder}/sys/class/net /sys/class/net &&
            mount --bind {folder}/sys/devices/virtual/net /sys/devices/virtual/net
        ip link set lo up
        ip address add {address(index)}/24 dev eth0
        ip link set eth0 up"""
    (folder / "sys").mkdir(exist_ok=True)
    shell(script, *enter)


def members():
    """The cluster's other processes: no others are in the IPC namespace that was made for it."""
    own = os.readlink("/proc/self/ns/ipc")
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(entry / "ns" / "ipc") == own and int(entry.name) != os.getpid():
                yield int(entry.name)


def main(folder, names):
    if list(members()):
        sys.exit("this must be started in namespaces of its own")
    try:
        make_head(folder, names)
        has_own_clock = subprocess.run(["unshare", "--time", "true"], capture_output=True).returncode == 0
        for index, name in enumerate(names[1:], 1):
            make_host(folder, index, name, has_own_clock)
        print("ready", flush=True)
        sys.stdin.read()
    finally:
        while pids := list(members()):
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
