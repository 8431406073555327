"""A local viewer serves its owner alone. A stand-in plays TensorBoard."""

import json
import os
import random
import signal
import socket
import urllib.parse

import pytest

from helpers.harness import process_state, wait_until
from helpers.viewers import (
    OTHER_USER,
    ask_as,
    check_it_is_private,
    get,
    needs_another_user,
    viewer_fixture,  # noqa: F401
    write_stand_in,
)


@pytest.fixture
def url(viewer):
    write_stand_in(viewer.tools / "tensorboard", "tensorboard_server.py")
    return viewer.create(viewer.folder("logs"), preexec_fn=lambda: os.umask(0))["url"]


def connect(url):
    return socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(url).port), timeout=60)


@needs_another_user
def test_another_user_cannot_read_it(jobmeter, url):
    check_it_is_private(jobmeter, url)
    assert ask_as(OTHER_USER, url) == (403, b"This viewer belongs to another user.\n")


def test_a_web_page_cannot_read_it_under_its_own_name(url):
    for host, status in ("localhost:8000", 200), ("127.0.0.1", 200), ("[::1]:6006", 200), ("pages.example", 403):
        assert ask_as(os.geteuid(), url, "-H", f"Host: {host}")[0] == status


def test_large_bodies_pass_whole_while_another_connection_idles(jobmeter, url):
    body = jobmeter.home / "body"
    body.write_bytes(random.Random(1).randbytes(5_000_000))
    with connect(url):
        assert ask_as(os.geteuid(), url, "-H", "Expect:", "--data-binary", f"@{body}") == (200, body.read_bytes())


def test_bad_requests_leave_it_running(url):
    for request in b"", b"\r\n\r\n", b"GET\r\n\r\n", b"GET x HTTP/1.1\r\n\r\n", b"GET /\0 HTTP/1.1\r\n\r\n", b"GET / ":
        with connect(url) as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(100).startswith(b"HTTP/1.1 400")
    assert "pid" in get(url)


@pytest.mark.parametrize("event", ["killed", "never started"])
def test_create_replaces_a_tensorboard_that_has_no_proxy(viewer, jobmeter, url, event):
    pid = get(url)["pid"]
    if event == "killed":
        os.kill(jobmeter.pid_of("jobmeter-proxy"), signal.SIGKILL)
        wait_until(lambda: viewer.json("list")[0]["state"] == "stopped")
    else:
        (path,) = viewer.state.rglob("*.json")
        record = json.loads(path.read_text())
        record["port"] = record.pop("tensorboard_port")
        path.write_text(json.dumps(record))
    assert get(viewer.create("logs")["url"])["pid"] != pid and process_state(pid) in (None, "Z")


def test_delete_leaves_no_secret_and_no_process(viewer, jobmeter, url):
    viewer("delete", "-l", "logs")
    wait_until(lambda: not jobmeter.processes())
    assert [path.name for path in viewer.state.rglob("*") if path.is_file()] == ["lock"]
