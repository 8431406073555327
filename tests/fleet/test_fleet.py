"""`jobmeter fleet`, with real agents where they can show the case, and simulated ones otherwise."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import shutil
import struct
import termios
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.agents import Agent, make_certificate
from helpers.harness import MIB, ROOT, wait_until
from stand_ins.workers import GIB, gpu, status

FIGURES = ("cpu_percent", "memory_used_bytes", "gpu_percent", "vram_used_bytes", "temperature_celsius", "gpus")
PROCESS = {"pid": 4000000, "name": "redshiftCmdLine", "memory_used_bytes": GIB}


def fleet(jobmeter, *flags, timeout=30, **options):
    return json.loads(jobmeter("fleet", "--format", "json", "--timeout", timeout, *flags, **options).stdout)


@pytest.mark.plain_only
def test_a_real_agent_with_token_and_tls(jobmeter, gpus, tmp_path):
    gpus.set({"0.nvlinks": "1", "1.nvlinks": "0", "0.utilization": 90, "1.utilization": 30, "1.temperature": 77})
    gpus.set(gpus=2, used_mib=1024, total_mib=24576, power=150)
    cert, key = make_certificate(tmp_path)
    (tmp_path / "token").write_text("s3cret\n")
    (tmp_path / "wrong").write_text("guess\n")
    token, trust = ("--token-file", tmp_path / "token"), ("--ca-file", cert)
    agent = Agent(jobmeter, *token, "--cert", cert, "--key", key, "--host-name", "render1", interval=5)

    def ask(*flags):
        return fleet(jobmeter, "--hosts", agent.address, *flags)[0]

    worker = wait_until(lambda: (found := ask(*token, *trust))["state"] == "busy" and found["gpu_count"] and found)
    expected = {"host": "render1", "address": agent.address, "gpu_count": 2, "gpu_percent": 60, "nvlink_gpus": 2}
    expected |= {"vram_used_bytes": 2 * GIB, "vram_total_bytes": 48 * GIB, "vram_most_free_bytes": 23552 * MIB}
    assert worker == worker | expected | {"temperature_celsius": 77, "power_watts": 300, "reason": None}
    manual = (ROOT / "docs" / "fleets.md").read_text()
    assert [field for field in worker if f"`{field}`" not in manual and f"`{field}[]`" not in manual] == []

    for flags, cause in [
        (trust, "needs a token"),
        ((*trust, "--token-file", tmp_path / "wrong"), "refuses the token"),
        ((*token, "--tls"), "certificate"),
        (token, "TLS"),
    ]:
        worker = ask(*flags)
        assert (worker["state"], worker["gpu_percent"]) == ("error", None) and cause in worker["reason"]


@pytest.mark.plain_only
def test_https_to_an_agent_without_tls(jobmeter):
    (worker,) = fleet(jobmeter, "--hosts", Agent(jobmeter).address, "--tls")
    assert worker["state"] == "error" and "a server that has no TLS" in worker["reason"]


def test_only_a_worker_that_is_known_to_be_idle_is_idle(jobmeter, workers):
    target = workers.add(status("elsewhere"))
    lost = gpu(1, used=None, use=None, state="lost", temperature_celsius=None, power_watts=None)
    cases = [
        (status("a", gpu()), "idle", None),
        (status("a"), "idle", None),
        (status("a", gpu(), gpu(1, use=12)), "busy", None),
        (status("a", gpu(), cpu_percent=60), "busy", None),
        (status("a", gpu(use=None, process_count=2)), "up", None),
        (status("a", cpu_percent=None), "up", None),
        (status("a", gpu(), lost), "degraded", "GPU 1 is lost"),
        (status("a", problems=[{"reason": "the driver is too old"}]), "degraded", "the driver is too old"),
        (status("a", gpu(), age_seconds=300), "stale", "its last sample is 5m 00s old"),
        (status("a", gpu(), age_seconds=None), "stale", "it has no sample yet"),
        (b"<html>", "error", "it answers, but is no jobmeter agent"),
        ({"host": 1, "gpus": []}, "error", "it answers, but is no jobmeter agent"),
        (b" " * (2 << 20), "error", "its answer is too long"),
        (status("a", gpu(processes=[{}] * 20000)), "error", "its answer is too long"),
        (status("a", *[gpu(i, processes=[PROCESS] * 64) for i in range(64)]), "idle", None),
        (status("a", gpu(use=-1, process_count=1)), "up", None),
        (status("a", age_seconds=300, stale_after_seconds=None), "stale", "its last sample is 5m 00s old"),
        (
            f"HTTP/1.1 302 Found\r\nLocation: http://{target}/\r\n\r\n".encode(),
            "error",
            "it answers with HTTP status 302",
        ),
    ]
    expected = {workers.add(answer): (state, reason) for answer, state, reason in cases}
    expected[workers.refusing()] = "dead", "Connection refused"
    found = fleet(jobmeter, "--hosts", ",".join(expected), env={"http_proxy": f"http://{target}"})
    assert {worker["address"]: (worker["state"], worker["reason"]) for worker in found} == expected
    assert target not in dict(workers.requests)
    for worker in found:
        if worker["state"] in ("dead", "stale", "error"):
            assert {worker[field] for field in FIGURES} == {None}
        if worker["reason"] == "GPU 1 is lost":
            assert (worker["gpu_count"], worker["vram_total_bytes"], worker["nvlink_gpus"]) == (2, 24 * GIB, None)
        if worker["reason"] == "the driver is too old":
            assert worker["gpu_count"] is None
    assert fleet(jobmeter, "--hosts", target, "--stale-after", "100ms")[0]["state"] == "stale"


@pytest.mark.plain_only
def test_silent_workers_share_one_timeout(jobmeter, workers):
    """One after the other, they would outlast the harness's patience."""
    hosts = [*(workers.silent() for _ in range(70)), workers.add(status("alive"))]
    found = json.loads(jobmeter("fleet", "--hosts", ",".join(hosts), "-f", "json", "--sort", "state").stdout)
    assert [worker["reason"] for worker in found] == ["no answer in 2 s"] * 70 + [None]


@pytest.mark.plain_only
def test_more_workers_than_open_files(jobmeter, workers):
    hosts = workers.hosts(*[status(f"n{i}") for i in range(100)])
    found = fleet(jobmeter, "--hosts", hosts, prefix=("prlimit", "--nofile=64:64"))
    assert [(worker["host"], worker["state"]) for worker in found] == [(f"n{i}", "idle") for i in range(100)]


@pytest.fixture
def farm(workers):
    return workers.hosts(
        status("render10", gpu(0, 20, 24, 95, [1], temperature_celsius=88), gpu(1, 4, 24, 85, [0])),
        status("render2", gpu(0, 1, 48, 3)),
        status("sim1", cpu_percent=99),
        status("old", gpu(), age_seconds=60),
    )


def test_table(jobmeter, farm):
    assert jobmeter("fleet", "--hosts", farm, "--timeout", 30).stdout.splitlines() == [
        "HOST      CPU      MEMORY  GPUS         GPU         VRAM  TEMP  POWER  NVLINK  STATE",
        "old         -           -  -              -            -     -      -       -  "
        "stale: its last sample is 1m 00s old",
        "render2    1%  4.0/64 GiB  1x Model 48   3%   1.0/48 GiB  40 C  100 W      no  idle",
        "render10   1%  4.0/64 GiB  2x Model 24  90%  24.0/48 GiB  88 C  200 W  2 GPUs  busy",
        "sim1      99%  4.0/64 GiB  none           -            -     -      -      no  busy",
        "",
        "4 workers: 1 stale, 2 busy, 1 idle",
    ]


@pytest.mark.plain_only
def test_sorting_and_filters(jobmeter, farm):
    for flags, expected in [
        (["--sort", "gpu"], "render10 render2 old sim1"),
        (["--sort", "gpu_percent", "--reverse"], "render2 render10 old sim1"),
        (["--sort", "state"], "old render10 sim1 render2"),
        (["--reverse"], "sim1 render10 render2 old"),
        (["--filter", "gpu<10"], "render2"),
        (["--filter", "gpu != 3%"], "render10"),
        (["--filter", "state=stale, idle"], "old render2"),
        (["--filter", "host=RENDER*", "--filter", "temp>=88C"], "render10"),
        (["--filter", "host!=render*"], "old sim1"),
        (["--filter", "vram-free>20GiB"], "render2"),
        (["--filter", "vram-free>=20G"], "render2 render10"),
        (["--filter", "model=*24", "--filter", "nvlink=0"], ""),
    ]:
        assert [worker["host"] for worker in fleet(jobmeter, "--hosts", farm, *flags)] == expected.split(), flags


def test_names_stay_text(jobmeter, workers):
    hosts = workers.hosts(*[status('=1+1,"\x1b[2J\n', gpu(name="@evil\x9b\u202e" + "x" * 5000))] * 2)
    table = jobmeter("fleet", "--hosts", hosts, "--timeout", 30).stdout
    assert "\x1b" not in table and "\x9b" not in table and all(address in table for address in hosts.split(","))
    assert "\u202e" not in table and max(map(len, table.splitlines())) < 250
    text = jobmeter("fleet", "--hosts", f"{hosts},{workers.refusing()}", "--timeout", 30, "-f", "csv").stdout
    dead, row, _ = csv.DictReader(io.StringIO(text))
    assert (row["host"], row["vram_total_bytes"], row["gpu_model"][:2]) == ("'=1+1,\"?[2J ", str(24 * GIB), "'@")
    assert (dead["state"], dead["gpu_percent"]) == ("dead", "")


JSON = st.recursive(
    st.none() | st.floats(-1e300, 1e300) | st.sampled_from(["", "x", "ok", "\x1b渲"]),
    lambda inner: st.lists(inner, max_size=2),
)


@pytest.mark.sanitized_only
def test_any_status_gives_a_row(jobmeter, workers):
    hosts = [workers.add(status("good", gpu()))]

    @given(
        st.dictionaries(st.sampled_from([*status("")][2:]), JSON, max_size=3),
        st.dictionaries(st.sampled_from([*gpu(), "mig_slices"]), JSON),
    )
    def add(of_worker, of_gpu):
        hosts.append(workers.add(status("odd", gpu() | of_gpu, gpu(1, peers=[0])) | of_worker))

    add()
    flags = "--hosts", ",".join(hosts), "--timeout", 30
    assert f"\n{len(hosts)} workers" in jobmeter("fleet", *flags, "--sort", "power").stdout
    assert "good" in jobmeter("fit", *flags, "--vram", "1G", "--pool-nvlink").stdout


@pytest.mark.sanitized_only
def test_host_lists_as_people_save_them(jobmeter, workers):
    a, b = workers.add(status("a")), workers.add(status("b"))
    host, port_a, port_b = "127.0.0.1", a.split(":")[1], b.split(":")[1]
    path = jobmeter.folder / "hosts"
    for text, encoding in [
        (f"# farm\n\n{a}  # rack 1\n\t{b}\n{a}", "utf-8"),
        (f"{a}\r\n{b}\r\n", "utf-16"),
        (f"# Büro\r\n{a}\r\n{b}\r\n\x1a", "cp1252"),
        (f"http://{a}/metrics;\u00a0HTTP://{b}/\r", "utf-8-sig"),
        (f"[gpu]\n{a} slots=4\n- '{b}'\n", "utf-8"),
        (f"{host}:[{port_a},{port_b}]", "utf-8"),
        (f"127.0.0.[1-1],{port_a}\n{host} {port_b}\n", "utf-8"),
        (f'host,role,port\n{host},worker,{port_a}.0\nhost,role,port\n{b},"two\nlines",\n', "utf-8"),
        (f"rack\tip\tnote\n\t{a}\tname\nb\t{b}\n", "utf-16"),
        (f"Host\n{a}\n{b}\n", "utf-8"),
        (f'Our farm;;\n\nName;IP address;Port\n"one; two";{host};{port_a}\n;;\nthree;{b};\n', "utf-8"),
    ]:
        path.write_bytes(text.encode(encoding))
        assert [worker["address"] for worker in fleet(jobmeter, "--hosts-file", path)] == [a, b], text
    assert len(fleet(jobmeter, "--hosts-file", "-", "--hosts", f" {a}, ", input=b)) == 2
    path.write_text(f"{a}\n{host}:http\n")
    assert "hosts, line 2: the port of" in jobmeter("fleet", "--hosts-file", path, status=1).stderr


@pytest.mark.plain_only
def test_wrong_usage_names_its_cause(jobmeter, workers):
    address = workers.refusing()
    hosts = "--hosts", address
    for flags, cause in [
        ((), "name the workers"),
        ((*hosts, "--prometheus", address), "name the workers"),
        (("--hosts", " ,"), "empty"),
        (("--hosts", "127.0.0.1:70000"), "from 1 to 65535"),
        (("--hosts", "9612"), "no host name"),
        (("--hosts", "127.0.0.0/30"), "looks like a network"),
        (("--hosts", "127.0.0.[3-1]"), "rising ranges"),
        (("--hosts", f"ftp://{address}"), "neither http nor https"),
        (("--hosts", f"me:secret@{address}"), "cannot have a user"),
        (("--prometheus", f"ftp://{address}"), "http or https"),
        ((*hosts, "--sort", "speed"), "the keys are host"),
        ((*hosts, "--filter", "gpu"), "quote it"),
        ((*hosts, "--filter", "vram>40"), "with its unit"),
        ((*hosts, "--filter", "state=asleep"), "no state"),
        ((*hosts, "--filter", "host>a"), "takes = or !="),
        ((*hosts, "--timeout", "0"), "not a time"),
        ((*hosts, "--format", "xml"), "text, json or csv"),
        ((*hosts, "--listen", "127.0.0.1:0"), "needs --serve"),
        ((*hosts, "--serve", "--listen", "0.0.0.0:0"), "--no-auth"),
    ]:
        assert cause in jobmeter("fleet", *flags, status=2).stderr
    for flag in "--hosts-file", "--token-file", "--ca-file":
        assert "missing" in jobmeter("fleet", *hosts, flag, "missing", status=1).stderr


def test_watch_follows_a_worker_into_silence(jobmeter, workers):
    address = workers.add(status("a"))
    flags = "fleet", "--hosts", address, "--watch", "--interval", 0.1, "--timeout", 30
    lines = jobmeter.start(*flags, "--format", "json").stdout
    rows = csv.DictReader(jobmeter.start(*flags, "--format", "csv").stdout)
    assert json.loads(lines.readline())[0]["state"] == next(rows)["state"] == "idle"
    workers.answers[address] = status("a", age_seconds=99)
    wait_until(lambda: json.loads(lines.readline())[0]["state"] == "stale")
    assert wait_until(lambda: (state := next(rows)["state"]) != "idle" and state) == "stale"
    workers.answers[address] = b"gone"
    assert wait_until(lambda: (found := json.loads(lines.readline())[0])["state"] == "error" and found)["host"] == "a"


@pytest.mark.plain_only
def test_without_libcurl(jobmeter, workers):
    jobmeter.program = shutil.copy(jobmeter.program, jobmeter.folder)
    assert "libcurl-devel" in jobmeter("fleet", "--hosts", workers.refusing(), status=1).stderr


@pytest.mark.plain_only
def test_a_waiting_fleet_shows_no_password_and_ends_whole(jobmeter, workers):
    process = jobmeter.start("fleet", "--prometheus", f"http://me:secret@{workers.silent()}", "--timeout", 600)
    jobmeter.pid_of("jobmeter-fetch")
    assert not any(b"secret" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in jobmeter.processes())
    process.terminate()
    wait_until(lambda: not jobmeter.processes())


@pytest.mark.parametrize("width", [80, 40])
def test_watch_fits_the_terminal(jobmeter, farm, width):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 6, width, 0, 0))
    jobmeter.start("fleet", "--hosts", farm, "--watch", "--interval", 0.1, "--timeout", 30, stdout=theirs)
    os.close(theirs)
    seen = b""
    while seen.count(b"\x1b[H") < 2:
        seen += os.read(ours, 4096)
    os.close(ours)
    frame = seen.split(b"\x1b[H")[1]
    assert frame.count(b"\n") == 5 and frame.endswith(b"\x1b[?7h")
    headings, stale, idle, _, count = re.sub(r"\x1b\[[?\d]*\w", "", frame.decode()).splitlines()
    assert max(map(len, (headings, stale, idle, count))) <= width
    assert " stale" in stale and idle.endswith(" idle") and " 3% " in idle
    assert ("POWER" in headings, "the first 2 are shown" in count) == (width == 80,) * 2


def test_a_later_agents_gpus_are_passed_on_as_they_came(jobmeter, workers):
    later = gpu(state="resetting", temperature_celsius=-5, fans=[{"percent": 30}, {"percent": -1}])
    (worker,) = fleet(jobmeter, "--hosts", workers.add(status("a", later)))
    assert (worker["state"], worker["reason"]) == ("degraded", "GPU 0 is resetting")
    assert worker["gpus"] == [later | {"fans": [{"percent": 30}, {"percent": None}]}]


@pytest.mark.plain_only
def test_replies_full_of_tiny_items_take_little_memory(jobmeter, workers):
    tiny = [None] * 6000
    reply = status("a", gpu(processes=tiny, mig_slices=tiny, nvlink_peers=tiny), problems=tiny)
    hosts = workers.hosts(*[json.dumps(reply, separators=",:").encode()] * 100)
    summary = jobmeter.record(jobmeter.program, "fleet", "--hosts", hosts, "--timeout", 30).summary
    # As structs, the items of each reply would take 0.8 MiB.
    assert summary["job"]["peak_memory_bytes"] < 80 * MIB
