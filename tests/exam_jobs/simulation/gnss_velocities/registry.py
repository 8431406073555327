import json
import random
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse


def station(number):
    rng = random.Random(number)
    x, y = rng.uniform(-500, 500), rng.uniform(-500, 500)
    return [x, y, 12 - 0.004 * y + rng.gauss(0, 0.3), 5 + 0.004 * x]


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        # This stands for the round trip to the data centre.
        time.sleep(0.012)
        ids = parse_qs(urlparse(self.path).query)["id"]
        body = json.dumps([station(int(n)) for n in ids]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
Path("port.new").write_text(str(server.server_port))
Path("port.new").rename("port")
server.serve_forever()
