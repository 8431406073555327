"""As much of the Compute Engine and Cloud Storage APIs as gcloud needs for viewers, over the JSON file in argv[1].
Start it in a new network namespace. It brings up the loopback, and refuses to run if there is any other way out."""

import fcntl
import json
import socket
import struct
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PORT = 8080
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PROJECT = f"http://127.0.0.1:{PORT}/compute/v1/projects/demo"
STATE = Path(sys.argv[1])


def error(code, message, reason="notFound"):
    return code, {"error": {"code": code, "message": message, "errors": [{"reason": reason, "message": message}]}}


def operation(kind, vm):
    return 200, {
        "kind": "compute#operation",
        "name": "operation-1",
        "zone": vm["zone"],
        "selfLink": f"{vm['zone']}/operations/operation-1",
        "targetLink": vm["selfLink"],
        "operationType": kind,
        "status": "DONE",
    }


def answer_for_zone(cloud, method, zone, rest, body):
    link = f"{PROJECT}/zones/{zone}"
    vms = {vm["name"]: vm for vm in cloud["vms"] if vm["zone"] == link}
    match method, rest:
        case "GET", []:
            return 200, {"name": zone, "selfLink": link, "status": "UP"}
        case "GET", ["instances"]:
            return 200, {"items": list(vms.values())}
        case "POST", ["instances"] if cloud.get("is_over_quota"):
            return error(403, "Quota 'CPUS' exceeded.  Limit: 8.0 in region us-central1.", "quotaExceeded")
        case "POST", ["instances"]:
            vm = body | {"zone": link, "selfLink": f"{link}/instances/{body['name']}", "status": "RUNNING"}
            cloud["vms"].append(vm)
            return operation("insert", vm)
        case "GET", ["instances", name] if name in vms:
            return 200, vms[name]
        case "GET", ["instances", name, "serialPort"] if name in vms:
            console = Path(cloud["console_file"]).read_text()
            return 200, {"contents": console, "start": "0", "next": str(len(console))}
        case "DELETE", ["instances", name] if name in vms:
            cloud["vms"].remove(vms[name])
            return operation("delete", vms[name])


def answer(cloud, method, path, body):
    match path:
        case ["storage", "v1", "b", bucket] if f"gs://{bucket}" in cloud["buckets"]:
            return 200, {"name": bucket}
        case ["storage", "v1", "b", bucket, "o"] if f"gs://{bucket}" in cloud["buckets"]:
            return 200, {}
        case ["compute", "v1", "projects", "demo", "aggregated", "instances"]:
            zones = {}
            for vm in cloud["vms"]:
                zones.setdefault("zones/" + vm["zone"].split("/")[-1], {"instances": []})["instances"].append(vm)
            return 200, {"items": zones}
        case ["compute", "v1", "projects", "demo", "zones", zone, *rest]:
            return answer_for_zone(cloud, method, zone, rest, body)


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        cloud = json.loads(STATE.read_text())
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = urlsplit(self.path).path
        status, reply = answer(cloud, self.command, path.strip("/").split("/"), body) or error(
            404, f"The resource '{path}' was not found"
        )
        if self.command != "GET":
            draft = STATE.with_suffix(".new")
            draft.write_text(json.dumps(cloud))
            draft.replace(STATE)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this network namespace has routes"
with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
server = HTTPServer(("127.0.0.1", PORT), Handler)
print("ready", flush=True)
server.serve_forever()
