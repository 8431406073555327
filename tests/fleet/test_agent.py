"""jobmeter agent: what it serves, to whom, and how it bears bad clients and drivers."""

import base64
import contextlib
import os
import re
import select
import shutil
import signal
import socket
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.agents import Agent, make_certificate, server_program
from helpers.drm_tree import AMD_CARD, DrmTree
from helpers.harness import MIB, ROOT, wait_until
from helpers.nvml import UUIDS

TOKEN = "s3cret-token"


def lint(agent):
    text = agent.ask("/metrics").text
    result = subprocess.run(
        [server_program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.split("\n") if line and not line.startswith("#")]
    assert len(series) == len(set(series)) and all(name.startswith("jobmeter_") for name in series)
    return text


def exchange(agent, request):
    with socket.create_connection(("127.0.0.1", agent.port), timeout=20) as connection:
        with contextlib.suppress(OSError):
            connection.sendall(request)
        with contextlib.suppress(ConnectionError):
            return connection.recv(4096)
    return b""


def test_metrics_and_status_show_the_same_machine(jobmeter, gpus):
    gpus.set({"0.nvlinks": "1,1", "1.nvlinks": "0,0,switch", "2.mig_slots": "0,1", "0.utilization": 87}, gpus=3)
    gpus.set({"0.processes": f"{os.getpid()}:900", "1.xids": "31,31,79"}, used_mib=1000, gpm=1, gpm_2=5, uncorrected=0)
    agent = Agent(jobmeter, "--host-name", 'odd "na\\me"\n')
    wait_until(lambda: agent.values("gpu_xid_events_total") and agent.values("gpu_sm_activity_ratio"))
    lint(agent)
    metrics, status = agent.metrics(), agent.status()
    first = {"gpu": "0", "uuid": UUIDS[0]}
    assert metrics["gpu_utilization_ratio"] == [(first, 0.87), ({"gpu": "1", "uuid": UUIDS[1]}, 0)]
    assert (metrics["gpu_memory_bytes"][0], metrics["gpu_processes"][0]) == ((first, 1000 * MIB), (first, 1))
    peer = {"peer_kind": "gpu", "peer_uuid": UUIDS[1], "peer_pci_bus_id": "00000000:11:00.0"}
    assert metrics["gpu_nvlinks"][0] == (first | peer, 2)
    assert {labels["xid"]: count for labels, count in metrics["gpu_xid_events_total"]} == {"31": 2, "79": 1}
    assert metrics["host_info"][0][0]["host"] == r"odd \"na\\me\"\n" and status["host"] == 'odd "na\\me"\n'
    assert metrics["memory_total_bytes"] == [({}, status["memory_total_bytes"])]
    name = Path("/proc/self/comm").read_text().strip()
    assert status["gpus"][0]["processes"] == [{"pid": os.getpid(), "name": name, "memory_used_bytes": 900 * MIB}]
    documented = re.findall(r"`jobmeter_([a-z_]+)`", (ROOT / "docs" / "fleets.md").read_text())
    assert documented and set(documented) <= set(metrics)
    assert set(status) == set(re.findall(r'^  "(\w+)"', jobmeter("status", "-f", "json").stdout, re.M))
    assert (agent.ask("/healthz").text, agent.ask("/other").status) == ("ok\n", 404)
    gpus.set({"0.utilization": 12})
    wait_until(lambda: agent.values("gpu_utilization_ratio")[0] == 0.12)
    assert agent.stop() == "" and jobmeter.processes() == {}


@pytest.mark.plain_only
def test_every_metric_of_the_table_has_a_name_that_prometheus_likes():
    table = (ROOT / "src" / "model" / "metrics.def").read_text()
    rows = re.findall(r'"(\w+)", ".*?", (\w+), (?:NODE|GPU|DISK|FILESYSTEM|INTERFACE|ZONE),', table)
    text = ""
    for name, kind in rows:
        name = f"jobmeter_{re.sub('_percent$', '_ratio', name)}{'_total' * (kind == 'COUNTER')}"
        text += f"# HELP {name} Words\n# TYPE {name} {kind.lower()}\n{name} 1\n"
    assert len(rows) > 50
    subprocess.run([server_program("promtool"), "check", "metrics"], input=text, text=True, check=True)


@pytest.mark.plain_only
def test_other_vendors_and_the_choice_of_sensors(jobmeter, tmp_path):
    tree = DrmTree(tmp_path / "tree", jobmeter)
    tree.add_card(0, "amdgpu", AMD_CARD | {"device/gpu_busy_percent": 64})
    tree.add_card(1, "xe", {"hwmon/temp2_input": 51000})
    del jobmeter.env["JOBMETER_PROCFS"]
    agent = Agent(jobmeter, "--exclude-sensors", "memory")
    assert "jobmeter_memory_used_bytes" not in lint(agent)
    assert (agent.values("gpu_utilization_ratio"), agent.values("gpu_temperature_celsius")) == ([0.64], [51])
    agent.stop()


@pytest.mark.plain_only
def test_a_sick_driver_holds_up_no_scrape_and_is_opened_again(jobmeter, gpus):
    gpus.set({"fail.nvmlInit_v2": 18})
    agent = Agent(jobmeter, interval=0.1)
    assert "mismatch" in agent.status()["problems"][0]["reason"] and agent.values("sensor_problems") == [1]
    gpus.set({"fail.nvmlInit_v2": 0}, utilization=50)
    wait_until(lambda: agent.values("gpu_utilization_ratio") == [0.5])
    assert agent.status()["problems"] == []

    gpus.set(fail="hang")
    wait_until(lambda: agent.values("gpu_up") == [0])
    status, metrics = agent.status(), agent.metrics()
    assert (status["gpus"][0]["state"], status["gpus"][0]["utilization_percent"]) == ("stale", None)
    assert status["cpu_percent"] is not None and agent.ask("/healthz").status == 200
    assert "gpu_utilization_ratio" not in metrics and "gpu_energy_joules_total" not in metrics

    gpus.set(fail=0, utilization=60)
    os.kill(jobmeter.pid_of("jobmeter-probe"), signal.SIGKILL)
    wait_until(lambda: agent.values("gpu_utilization_ratio") == [0.6])
    assert agent.status()["problems"] == []


@pytest.mark.plain_only
def test_a_driver_that_hangs_as_it_starts_is_not_a_machine_without_gpus(jobmeter, gpus):
    gpus.set({"fail.nvmlInit_v2": "hang"})
    agent = Agent(jobmeter)
    assert [problem["reason"] for problem in agent.status()["problems"]] == ["the nvidia driver has not answered yet"]
    agent.stop()
    assert jobmeter.processes() == {}


@pytest.mark.sanitized_only
def test_token_and_tls(jobmeter, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN} \r\n\r\n".encode())
    cert, key = make_certificate(tmp_path)
    agent = Agent(jobmeter, "--token-file", tmp_path / "token", "--cert", cert, "--key", key)
    context = ssl.create_default_context(cafile=cert)

    def code(path, authorization=None):
        return agent.ask(
            path, context=context, headers={"Authorization": authorization} if authorization else {}
        ).status

    def basic(password):
        return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

    assert agent.url.startswith("https://")
    for path in "/metrics", "/status", "/", "/other", "/healthz/../status":
        assert code(path) == 401
    for wrong in "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", TOKEN, basic(""), basic("x"), "Basic !":
        assert code("/status", wrong) == 401
    assert [code("/status", f"bearer {TOKEN}"), code("/metrics", basic(TOKEN)), code("/healthz")] == [200] * 3
    assert b"HTTP" not in exchange(agent, b"GET /healthz HTTP/1.0\r\n\r\n")
    agent.stop()


@pytest.mark.plain_only
def test_flags_that_are_refused(jobmeter, tmp_path):
    (cert, key), (_, other_key) = make_certificate(tmp_path), make_certificate(tmp_path, "other")
    (jobmeter.folder / "empty").write_text("\n")
    (jobmeter.folder / "two").write_text("one\ntwo\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, status, words in [
            (["--listen", "0.0.0.0:0"], 2, "needs --token-file FILE, or else --no-auth"),
            (["--listen", ":0"], 2, "needs --token-file"),
            (["--listen", "[::]:0"], 2, "needs --token-file"),
            (["--listen", "9612"], 2, "is not ADDR:PORT"),
            (["--listen", "127.0.0.1:65536"], 2, "is not ADDR:PORT"),
            (["--no-auth", "--token-file", "two"], 2, "contradict"),
            (["--cert", cert], 2, "both --cert and --key"),
            (["--interval", "0"], 2, "from 0.1 to 60"),
            (["--token-file", "missing"], 1, "missing"),
            (["--token-file", "empty"], 1, "holds no token"),
            (["--token-file", "two"], 1, "two, line 2"),
            (["--cert", key, "--key", key], 1, "holds no CERTIFICATE"),
            (["--cert", cert, "--key", other_key], 1, "must be that of the first certificate"),
            (["--listen", f"127.0.0.1:{taken.getsockname()[1]}"], 1, "already in use"),
        ]:
            assert words in jobmeter("agent", "--listen", "127.0.0.1:0", *flags, status=status).stderr


@pytest.mark.plain_only
def test_default_and_open_addresses(jobmeter, unshare):
    (jobmeter.folder / "token").write_text(TOKEN)
    alone = [*unshare("--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    assert jobmeter.start("agent", prefix=alone).stderr.readline() == "jobmeter: listening on http://127.0.0.1:9612\n"
    assert Agent(jobmeter, "--no-auth", listen=":80", prefix=alone).url == "http://0.0.0.0:80"
    assert "in the clear" in Agent(jobmeter, "--token-file", "token", listen=":80", prefix=alone).stop()


@pytest.mark.plain_only
def test_a_build_without_the_library_says_what_to_install(jobmeter):
    jobmeter.program = shutil.copy(jobmeter.program, jobmeter.home)
    assert "libmicrohttpd-dev" in jobmeter("agent", status=1).stderr


@pytest.mark.sanitized_only
def test_odd_requests(jobmeter):
    agent = Agent(jobmeter)
    assert [agent.ask("/status", method).status for method in ("POST", "PUT", "DELETE", "HEAD")] == [405] * 3 + [200]
    assert b" 413 " in exchange(agent, b"GET /status HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999\r\n\r\n")
    for request in b"GET /" + b"a" * 10**6, b"GET /status HTTP/1.1\r\nX: " + b"a" * 10**6:
        assert re.match(rb"HTTP/1.1 4|$", exchange(agent, request))
    hosts = {"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "a.example": 403, "127.0.0.1.example:1": 403}
    assert {host: agent.ask("/status", headers={"Host": host}).status for host in hosts} == hosts

    pieces = [b"GET ", b"/status", b"/%00", b"?a=", b" HTTP/1.1", b"\r\n", b"Host: ", b"Transfer-Encoding: chunked"]

    @given(st.lists(st.sampled_from(pieces) | st.binary(max_size=8)).map(b"".join))
    def survives(request):
        with socket.create_connection(("127.0.0.1", agent.port)) as connection:
            connection.sendall(request + b"\r\n\r\n")
            assert agent.ask("/healthz").status == 200

    survives()
    agent.stop()


@pytest.mark.sanitized_only
def test_a_crowd_of_idle_clients_starves_no_one(jobmeter):
    agent = Agent(jobmeter)
    regular = agent.connect()
    regular.request("GET", "/metrics")
    regular.getresponse().read()
    with contextlib.ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", agent.port)))
        assert agent.ask("/metrics").status == 200
        wait_until(lambda: len(os.listdir(f"/proc/{agent.process.pid}/fd")) < 200, 4)
        regular.request("GET", "/metrics")
        assert regular.getresponse().status == 200
        agent.stop()
    regular.close()


@pytest.mark.plain_only
def test_slow_clients_are_cut_off(jobmeter):
    agent = Agent(jobmeter)
    with contextlib.ExitStack() as stack:
        idle, slow, deaf = (stack.enter_context(socket.create_connection(("127.0.0.1", agent.port))) for _ in "123")
        slow.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\nX: ")
        deaf.setblocking(False)
        deaf.send(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 20000)

        def sockets():
            with contextlib.suppress(FileNotFoundError):
                folder = f"/proc/{agent.process.pid}/fd"
                return sum("socket" in os.readlink(f"{folder}/{name}") for name in os.listdir(folder))

        deadline = time.monotonic() + 30
        while not select.select([slow], [], [], 0.2)[0]:
            slow.send(b"a")
            assert agent.ask("/healthz").status == 200 and time.monotonic() < deadline
        idle.settimeout(20)
        assert idle.recv(1) == b""
        wait_until(lambda: sockets() == 1)
