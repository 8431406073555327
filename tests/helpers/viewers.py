"""What the tests of viewers share. PATH holds only the tools that a test asks for, so none can reach a real cloud."""

import contextlib
import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from helpers.harness import BUILD, ROOT

STAND_INS = ROOT / "tests" / "stand_ins"
REAL_TENSORBOARD = BUILD / "venv" / "bin" / "tensorboard"
UUID_NAME = r"xprofiler-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
ODD_PATH = "gs://my.bucket/Run.1, \"a\" 'b' $(touch${IFS}x) `id`; k=v ^|^ {[ \\ 100% é"
READY = "startup-script: jobmeter-viewer: ready on port 6006\r\n"
OTHER_USER = 54321
needs_another_user = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")


def get(url, path="", **query):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}{path}?{urllib.parse.urlencode(query)}", timeout=60) as reply:
        body = reply.read()
    if body.startswith(b"\x1f\x8b"):
        body = gzip.decompress(body)
    return json.loads(body)


def ask_as(user, url, *options):
    """The status and body that curl gets with that user id. The status is 0 if nothing answers in HTTP."""
    command = [shutil.which("curl"), "-q", "-s", "--noproxy", "*", "-m", "60", "-w", "%{http_code}", *options, url]
    identity = {} if user == os.geteuid() else {"user": user, "group": user, "extra_groups": []}
    said = subprocess.run(command, cwd="/", capture_output=True, **identity).stdout
    return int(said[-3:]), said[:-3]


def listening_sockets(pids):
    """The address, as /proc/net/tcp writes it, and the port of each."""
    sockets = set()
    for pid in pids:
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                sockets.add(os.readlink(descriptor))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    ends = [row[1].split(":") for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return {(address, int(port, 16)) for address, port in ends}


def check_it_is_private(jobmeter, url):
    """Another user gets nothing from any of its ports, and can read the secret path nowhere."""
    assert ask_as(os.geteuid(), f"{url}data/plugins_listing")[0] == 200
    sockets = listening_sockets(jobmeter.processes())
    assert {address for address, _ in sockets} == {"0100007F"}
    statuses = [ask_as(OTHER_USER, f"http://127.0.0.1:{port}/data/plugins_listing")[0] for _, port in sockets]
    assert sorted(statuses) == [403, 404]
    (flags,) = jobmeter.home.rglob("flags")
    secret = flags.read_bytes().split(b"/")[1].strip()
    assert len(secret) == 32
    assert not any(secret in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in jobmeter.processes())
    for path in jobmeter.home.parent.rglob("*"):
        if path.is_file() and secret in path.read_bytes():
            assert not path.stat().st_mode & 0o077 or flags.parent in path.parents
    assert flags.parent.stat().st_mode & 0o777 == 0o700


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def write_stand_in(path, script):
    write_program(path, f'exec {shlex.join([sys.executable, "-S", str(STAND_INS / script)])} "$@"')


def vm(name, zone="us-east1-b", labels=None, status="RUNNING", **metadata):
    items = [{"key": key, "value": value} for key, value in metadata.items()]
    link = f"http://127.0.0.1:8080/compute/v1/projects/demo/zones/{zone}"
    described = {"name": name, "zone": link, "selfLink": f"{link}/instances/{name}", "status": status}
    return described | {"labels": labels or {}, "metadata": {"items": items}}


def metadata_of(instance):
    return {item["key"]: item["value"] for item in instance["metadata"]["items"]}


class Viewers:
    """jobmeter's viewer command, with a PATH and a cloud of its own."""

    def __init__(self, jobmeter, runtime):
        self.jobmeter = jobmeter
        self.tools = jobmeter.home / "bin"
        self.tools.mkdir()
        self.state = jobmeter.home / "state"
        self.cloud_file = jobmeter.home / "cloud.json"
        self.cloud_file.write_text("{}")
        self.set(vms=[], calls=[], errors={}, zone="us-central1-a", consoles=[READY])
        self.set(buckets=["gs://bucket", "gs://my.bucket"])
        self.prefix = []
        jobmeter.env |= {"PATH": str(self.tools), "XDG_STATE_HOME": str(self.state), "XDG_RUNTIME_DIR": runtime}
        jobmeter.env |= {"STAND_IN_CLOUD": str(self.cloud_file)}

    def __call__(self, *arguments, **options):
        return self.jobmeter("viewer", *arguments, prefix=self.prefix, **options)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def create(self, path, *arguments, **options):
        (viewer,) = self.json("create", "-l", path, *arguments, **options)
        return viewer

    def names(self, *arguments):
        return sorted(self("-a", "list", *arguments).stdout.splitlines())

    def folder(self, name, *files):
        path = self.jobmeter.folder / name
        path.mkdir(parents=True)
        for file in files:
            (path / file).touch()
        return path

    def link(self, *programs):
        for program in programs:
            (self.tools / Path(program).name).symlink_to(shutil.which(program))

    def cloud(self):
        return json.loads(self.cloud_file.read_text())

    def set(self, **fields):
        self.cloud_file.write_text(json.dumps(self.cloud() | fields))

    def calls(self, *start):
        return [call for call in self.cloud()["calls"] if tuple(call[: len(start)]) == start]

    def cut_off_the_network(self, unshare):
        """From here on, commands see only a loopback, on which the stand-in of the Compute API listens."""
        command = [*unshare("--net"), sys.executable, STAND_INS / "compute_api.py", self.cloud_file]
        command[0] = shutil.which(command[0])
        self.api = subprocess.Popen(command, env=self.jobmeter.env, stdout=subprocess.PIPE, text=True)
        assert self.api.stdout.readline() == "ready\n"
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        self.prefix = [shutil.which("nsenter"), f"--target={self.api.pid}", "--net", *as_user]

    def run_inside(self, *command, env=None, **options):
        assert self.prefix, "it must not have a network"
        environment = self.jobmeter.env | (env or {})
        return subprocess.run([*self.prefix, *command], env=environment, text=True, timeout=120, **options)

    def boot(self, instance, **options):
        """Runs a VM's start-up script, with its packages in place unless `installed` is removed."""
        script = self.jobmeter.home / "startup-script"
        script.write_text(metadata_of(instance)["startup-script"])
        env = {"JOBMETER_VIEWER_HOME": str(self.jobmeter.home / "vm")}
        return self.run_inside(shutil.which("bash"), script, env=env, cwd=self.jobmeter.folder, **options)

    def prepare_vm(self):
        """Returns the place of the VM's tensorboard."""
        self.link("curl", "grep", "tail", "mkdir", "rm", "touch")
        # The script's long pauses are for a real VM.
        write_program(self.tools / "sleep", f"exec {shutil.which('sleep')} 0.05")
        (self.jobmeter.home / "vm").mkdir()
        (self.jobmeter.home / "vm" / "installed").touch()
        return self.jobmeter.home / "vm" / "venv" / "bin" / "tensorboard"


@pytest.fixture(name="viewer")
def viewer_fixture(jobmeter):
    # A socket's path must be shorter than pytest's folders are.
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        yield Viewers(jobmeter, runtime)
