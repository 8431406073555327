"""Starts real agents and a real Prometheus on loopback, and asks them."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import urllib.parse
import urllib.request

from helpers.harness import BUILD, wait_until

SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Agent:
    """The `jobmeter` fixture ends it, unless `stop` has."""

    def __init__(self, jobmeter, *flags, listen="127.0.0.1:0", interval=0.2, **options):
        self.process = jobmeter.start("agent", "--listen", listen, "--interval", interval, *flags, **options)
        line = self.process.stderr.readline()
        assert line.startswith("jobmeter: listening on "), line
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self.address = f"127.0.0.1:{self.port}"

    def connect(self, context=None):
        if context:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=20, context=context)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)

    def ask(self, path, method="GET", context=None, **options):
        """The response, with its body as `text`."""
        connection = self.connect(context)
        try:
            connection.request(method, path, **options)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def status(self):
        return json.loads(self.ask("/status").text)

    def metrics(self):
        """By name without the prefix, a list of (labels, value)."""
        found = {}
        for line in self.ask("/metrics").text.split("\n"):
            if match := SAMPLE.fullmatch(line):
                labels = dict(LABEL.findall(match[2] or ""))
                found.setdefault(match[1].removeprefix("jobmeter_"), []).append((labels, float(match[3])))
        return found

    def values(self, name):
        return [value for _, value in self.metrics().get(name, [])]

    def stop(self):
        """Returns the rest of what it said."""
        with self.process:
            self.process.terminate()
            self.process.wait(20)
            said = self.process.stderr.read()
        assert self.process.returncode == 0, said
        return said


def server_program(name):
    """Installed, or unpacked by scripts/setup.sh."""
    found = shutil.which(name, path=f"{os.environ['PATH']}:{BUILD}/servers/usr/bin")
    assert found, f"{name} is missing; scripts/test gets it"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Prometheus(contextlib.AbstractContextManager):
    """Runs with the prometheus.yml in a folder."""

    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"
        with open(folder / "prometheus.log", "w") as log:
            self.process = subprocess.Popen([server_program("prometheus"), *flags], cwd=folder, stderr=log)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def api(self, path, **parameters):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}", timeout=20) as response:
            return json.load(response)["data"]

    def query(self, expression, **more):
        """A list of (labels, value)."""
        rows = self.api("query", query=expression, **more)["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def wait_for(self, expression):
        def found():
            assert self.process.poll() is None, "Prometheus has ended; see prometheus.log"
            with contextlib.suppress(OSError):
                return self.query(expression)

        return wait_until(found, 60)


def make_certificate(folder, stem="cert"):
    """Returns the paths of a certificate for 127.0.0.1, and of its key."""
    cert, key = folder / f"{stem}.pem", folder / f"{stem}-key.pem"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=agent -addext"
    command = [*words.split(), "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key
