"""A tensorboard that starts at once. Files in the log folder make it misbehave, or wait."""

import argparse
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
for flag in "--logdir", "--host", "--port":
    parser.add_argument(flag, required=True)
parser.add_argument("--load_fast")
parser.add_argument("--reload_multifile")
parser.add_argument("--path_prefix", default="")
flags = parser.parse_args([word.replace("--flagfile=", "@") for word in sys.argv[1:]])


def has(name):
    return os.path.exists(os.path.join(flags.logdir, name))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if not self.path.startswith(flags.path_prefix + "/"):
            self.send_error(404)
            return
        self.send_response(503 if has("unready") else 200)
        self.end_headers()
        plugins = {} if has("no-xprof") else {"profile": {}}
        self.wfile.write(json.dumps(vars(flags) | plugins | {"pid": os.getpid()}).encode())


if has("crash") or flags.logdir.endswith("/crash"):
    sys.exit("Traceback:\nImportError: no module named grpc")
if has("stubborn"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
while has("slow"):
    time.sleep(0.02)
HTTPServer((flags.host, int(flags.port)), Handler).serve_forever()
