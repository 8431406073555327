"""A tensorboard that starts at once. Files in the log folder make it misbehave, or wait."""

import argparse
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

parser = argparse.ArgumentParser()
for flag in "--logdir", "--host", "--port":
    parser.add_argument(flag, required=True)
flags = parser.parse_args()


def has(name):
    return os.path.exists(os.path.join(flags.logdir, name))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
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
