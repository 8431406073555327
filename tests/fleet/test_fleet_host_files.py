"""The host files of MPI and schedulers, as `fleet` reads them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

A, B = "127.0.0.1", "127.0.0.2"


@pytest.fixture
def addresses(jobmeter, unshare):
    """Runs where there is no network, since these lists name ports that are not the test's own."""

    def read(text, flag="--hosts-file"):
        (jobmeter.folder / "hosts").write_text(text)
        words = "fleet", "--format", "json", flag, "hosts" if flag == "--hosts-file" else text
        result = jobmeter(*words, prefix=unshare("--net"))
        return sorted(worker["address"] for worker in json.loads(result.stdout)), result.stderr

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{A}:4\n{B}:128\n",
        f"{A}:4   binding=user:0+1,2,3  # first\r\n{B}:2 ifhn={B} user=ann\r\n",
        f"{A}:4:ib0\n{B}:80:mlx5_0\n",
        f"{A} slots=4 max_slots=8\n{B} slots = 4\n",
        f"me@{A} slots=4\nann.lee@{B}\n",
        f"{A}\n{A}\n{B}\n{B}\n",
        f"{A} 4 {B} 16",
        f"{A} 4 all.q@{A} UNDEFINED\n{B} 2 all.q@{B} 0,0:0,1\n",
        "127.0.0.[1-2]:4",
        f"host,rack\n{A}:4,1\n{B}:4,1\n",
    ],
    ids=["mpich", "mpich binding", "intel", "open mpi", "users", "pbs", "lsf", "grid engine", "range", "table"],
)
def test_slots_are_no_ports(addresses, text):
    assert addresses(text) == ([f"{A}:9612", f"{B}:9612"], "")


def test_slots_on_the_command_line_and_after_ipv6(addresses):
    assert addresses(f"{A}:4,[::1]:2", "--hosts") == ([f"{A}:9612", "[::1]:9612"], "")


def test_low_ports_can_still_be_named(addresses):
    found = addresses(f"{A}:443\nhttp://{A}:4\n{A}:5/agent\nhttp://{B}:80\n")
    assert found == ([f"{A}:4", f"{A}:443", f"{A}:5/agent", f"{B}:80"], "")
    assert addresses(f"host,port\n{A},612\n{B}:4,9400\n") == ([f"{A}:612", f"{B}:9400"], "")


def test_eighty_is_named_as_ambiguous_once(addresses):
    found, said = addresses(f"{A}:80\n{B}:80\n")
    assert found == [f"{A}:80", f"{B}:80"]
    assert said.count("may count MPI's slots") == 1 and f"http://{A}:80" in said


@pytest.mark.plain_only
@given(slots=st.integers(1, 1023).filter(lambda count: count not in (80, 443)), port=st.integers(1024, 65535))
def test_slots_and_ports_can_share_a_file(addresses, slots, port):
    assert addresses(f"{A}:{slots}\n{B}:{port}\n") == ([f"{A}:9612", f"{B}:{port}"], "")


@pytest.mark.plain_only
def test_the_machine_file_of_mpich_finds_the_agent(jobmeter, unshare):
    (jobmeter.folder / "hosts").write_text(f"{A}:4\n")
    script = 'ip link set lo up; "$1" agent --host-name w 2>&1 | { read -r announced; "$@"; echo $? > status; } > out &'
    script += " until [ -s status ]; do sleep 0.05; done"
    words = "fleet", "--hosts-file", "hosts", "--format", "json", "--timeout", 30
    process = jobmeter.start(*words, prefix=[*unshare("--net"), "sh", "-c", script, "sh"])
    assert process.wait(60) == 0
    assert [worker["host"] for worker in json.loads((jobmeter.folder / "out").read_text())] == ["w"]


@pytest.mark.parametrize("host", [f"me:secret@{A}", f"http://me@{A}", f"me@secret@{A}"])
def test_a_login_for_the_agent_is_refused(jobmeter, unshare, host):
    result = jobmeter("fleet", "--hosts", host, prefix=unshare("--net"), status=None)
    assert result.returncode and "a user or a password" in result.stderr and "secret" not in result.stderr
