import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Store(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        ids = [int(item) for item in self.path.lstrip("/").split(",")]
        # This stands for the round trip to the database.
        time.sleep(0.006)
        body = json.dumps([[item * k % 97 / 97 for k in range(1, 33)] for item in ids]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Store)
Path("port.tmp").write_text(str(server.server_port))
Path("port.tmp").rename("port")
server.serve_forever()
