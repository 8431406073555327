"""A quick gcloud, over the JSON file $STAND_IN_CLOUD. Under the name ssh it closes its own port forwards.
test_viewer_real_gcloud.py holds the product to the real one."""

import fcntl
import json
import os
import select
import signal
import socket
import sys

words = sys.argv[1:]
flags = dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))


def fail(message):
    sys.exit(f"ERROR: (gcloud.{'.'.join(words[:2])}) {message}")


def after(flag):
    return words[words.index(flag) + 1]


def pairs(flag):
    return dict(pair.split("=", 1) for pair in flags[flag].split(","))


def read(path):
    with open(path) as file:
        return file.read()


def find(name):
    for vm in cloud["vms"]:
        if vm["name"] == name and vm["zone"].endswith("/" + flags["zone"]):
            return vm
    fail(f"Could not fetch resource:\n - The resource '{name}' was not found")


def forward():
    control, web = (socket.create_server(after(flag).split(":")[0], family=socket.AF_UNIX) for flag in ("-S", "-L"))
    if os.fork():
        return
    state.close()
    clients = {}
    while True:
        (ready, *_), _, _ = select.select([control, web, *clients], [], [])
        if ready not in clients:
            clients[ready.accept()[0]] = ready
            continue
        with ready:
            request = ready.recv(4096)
            if clients.pop(ready) is web:
                ready.sendall(b"HTTP/1.0 200 OK\r\n\r\n{}")
            elif request == b"exit":
                os._exit(0)


def answer():
    for start, message in cloud["errors"].items():
        if " ".join(words).startswith(start):
            fail(message)
    match words:
        case ["config", "get-value", "compute/zone", *_]:
            print(cloud["zone"])
        case ["storage", "buckets", "describe", bucket, *_] | ["storage", "objects", "list", bucket, *_]:
            if bucket not in cloud["buckets"]:
                fail(f"{bucket} not found: 404.")
        case ["compute", "instances", "list", *_]:
            zones = flags["zones"].split(",") if "zones" in flags else None
            print(json.dumps([vm for vm in cloud["vms"] if not zones or vm["zone"].split("/")[-1] in zones]))
        case ["compute", "instances", "create", name, *_]:
            items = [{"key": key, "value": read(path)} for key, path in pairs("metadata-from-file").items()]
            vm = {"name": name, "zone": f"zones/{flags['zone']}", "status": "RUNNING", "labels": pairs("labels")}
            cloud["vms"].append(vm | {"metadata": {"items": items}})
            if "late_error" in cloud:
                fail(cloud["late_error"])
        case ["compute", "instances", "delete", name, *_]:
            cloud["vms"].remove(find(name))
        case ["compute", "instances", "get-serial-port-output", name, *_]:
            find(name)
            consoles = cloud["consoles"]
            console = consoles.pop(0) if len(consoles) > 1 else consoles[0]
            if console is None:
                fail(f"Could not fetch serial port output: The resource '{name}' is not ready")
            sys.stdout.write(console)
        case ["compute", "ssh", name, *_]:
            find(name)
            forward()
        case _:
            fail("Invalid choice")


if "-O" in words:
    with socket.socket(socket.AF_UNIX) as master:
        master.connect(after("-S"))
        master.sendall(after("-O").encode())
        master.recv(1)
    sys.exit()

with open(os.environ["STAND_IN_CLOUD"], "r+") as state:
    fcntl.flock(state, fcntl.LOCK_EX)
    cloud = json.load(state)
    cloud["calls"].append(words)
    try:
        answer()
    finally:
        state.seek(0)
        json.dump(cloud, state)
        state.truncate()
        state.flush()
        fcntl.flock(state, fcntl.LOCK_UN)

if cloud.get("hangs_after") in words:
    open(os.path.splitext(state.name)[0] + ".hangs", "w").close()
    signal.pause()
