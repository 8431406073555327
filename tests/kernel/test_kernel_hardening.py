"""The job's figures survive the settings with which sites harden a machine."""

from collections.abc import Iterator

import pytest
from guest import Guest, summary_in

from helpers.harness import BUILD, MB, ROOT, label


@pytest.fixture
def hardened(guest: Guest) -> Iterator[Guest]:
    guest.run("echo 1 > /proc/sys/kernel/yama/ptrace_scope; mount -o remount,hidepid=2 /proc")
    yield guest
    guest.run("echo 0 > /proc/sys/kernel/yama/ptrace_scope; mount -o remount,hidepid=0 /proc")


def test_writes_of_children_are_counted_under_yama_and_hidepid(hardened: Guest) -> None:
    summary = hardened.record("sh -c 'dd if=/dev/zero of=written bs=1M count=20 conv=fsync; rm written'")
    assert summary["job"]["written_bytes"] == pytest.approx(20 << 20, rel=0.05)
    assert label(summary, "/job/written_bytes") == "measured"


@pytest.mark.parametrize(
    ("job", "megabytes"), [("inherited 150 3 3", 150), ("copied 100 3 3", 300), ("vforked 150 3", 150)]
)
def test_shared_pages_count_once_under_yama_and_hidepid(hardened: Guest, job: str, megabytes: int) -> None:
    summary = hardened.record(f"known_use {job}")
    assert summary["job"]["peak_memory_bytes"] == pytest.approx(megabytes * MB, rel=0.06)


def test_attaching_under_yama_and_hidepid(hardened: Guest) -> None:
    script = "known_use inherited 150 3 8 & sleep 2; jobmeter attach --summary json $!"
    job = summary_in(hardened.run(script, "alice").stderr)["job"]
    assert (job["peak_memory_bytes"], job["peak_processes"]) == (pytest.approx(150 * MB, rel=0.06), 3)


def test_regions_under_yama_and_hidepid(hardened: Guest) -> None:
    hardened.install(ROOT / "python" / "jobmeter", "/usr/local/lib/python3.11/dist-packages/jobmeter")
    hardened.install(BUILD / "libjobmeter.so.0", "/usr/lib/libjobmeter.so.0")
    summary = hardened.record("""python3 -c 'import jobmeter\nwith jobmeter.region("step"): pass'""")
    assert [region["name"] for region in summary["regions"]] == ["step"]
