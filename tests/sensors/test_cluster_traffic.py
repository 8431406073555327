"""InfiniBand, NFS and Lustre traffic, on synthetic and captured trees."""

import json
import os

import pytest

from helpers.harness import MIB, label, reason
from helpers.reports import html_report
from helpers.synthetic import records_in
from helpers.trees import Tree, captured_tree

# The job does not wait for these sensors' baselines.
SETTLE_SECONDS = 0.3


@pytest.fixture
def tree(jobmeter):
    return Tree(jobmeter)


def machine(summary, prefix):
    return [value for key, value in summary["nodes"][0]["machine"].items() if key.startswith(prefix)]


def port(name, received, sent, state="4: ACTIVE"):
    files = {"counters/port_rcv_data": received, "counters/port_xmit_data": sent, "state": state}
    return {f"sys/class/infiniband/{name}/ports/1/{file}": text for file, text in files.items()}


def test_a_ports_rate_is_known_and_a_port_without_counters_is_left_out(jobmeter, tree):
    tree.write(port("mlx5_0", 0, 0) | port("bare0", "N/A (no PMA)", "N/A (no PMA)"))
    tree.write({"sys/class/infiniband/mlx5_0/ports/1/rate": "100 Gb/sec (4X EDR)"})
    jobmeter.record(*tree.job(SETTLE_SECONDS, port("mlx5_0", MIB, 0), 0.2))
    assert {row["entity"] for row in jobmeter.samples() if "infiniband" in row["metric"]} == {"mlx5_0/1"}
    ports = [record for record in records_in(jobmeter.recording()) if record["record"] == "interface"]
    assert [(record["id"], record["bytes_per_second"]) for record in ports] == [("mlx5_0/1", 12.5e9)]


def test_infiniband_counts_words_and_tells_of_a_full_counter(jobmeter, tree):
    tree.write(port("mlx5_0", 10**12, 7) | port("mlx5_1", 0, 0, "1: DOWN") | port("old0", 2**32 - 11, 0))
    after = port("mlx5_0", 10**12 + MIB, 7 + 2 * MIB) | port("old0", 2**32 - 1, 0)
    summary = jobmeter.record(*tree.job(SETTLE_SECONDS, after, 0.2)).summary
    assert machine(summary, "infiniband") == [4 * MIB + 40, 8 * MIB]
    assert "old0/1 is full" in reason(summary, "/nodes/0/machine/infiniband_received_bytes")
    assert "InfiniBand 4 MiB received, 8 MiB sent [partial" in jobmeter("report").stdout
    assert len(html_report(jobmeter).panel("InfiniBand")["lines"]) == 2


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("node_exporter", {"mlx4_0/1": (18527668, 14933760)}),
        (
            "procfs",
            {
                "hfi1_0/1": (4 * 345091702026, 4 * 273558326543),
                "mlx4_0/1": (4 * 2221223609, 4 * 26509113295),
                "mlx5_0/1": (4 * 18126345378, 4 * 2880761508848),
            },
        ),
    ],
)
def test_captured_ports_give_their_stated_bytes(jobmeter, tree, name, expected):
    """The counters start at 0, and the job puts the captured ones back."""
    captured_tree(jobmeter.folder, name)
    counters = [path.relative_to(tree.root) for path in tree.root.glob("sys/class/infiniband/*/ports/*/*/port_*_data*")]
    captured = {str(path): (tree.root / path).read_text().strip() for path in counters}
    tree.write({path: 0 for path, text in captured.items() if text.isdigit()})
    jobmeter.record(*tree.job(SETTLE_SECONDS, captured))
    last = {(row["metric"], row["entity"]): float(row["value"]) for row in jobmeter.samples()}
    found = {port: (last["infiniband_received_bytes", port], last["infiniband_sent_bytes", port]) for port in expected}
    assert found == expected and ("infiniband_sent_bytes", "i40iw0/1") not in last


def mountstats(*mounts):
    return "device proc mounted on /proc with fstype proc\n" + "".join(
        f"device {device} mounted on {folder} with fstype nfs4 statvers=1.1\n\topts:\trw\n\tage:\t{age}\n"
        f"\tbytes:\t{9 * read} {9 * written} 0 0 {read} {written} 1 1\n\tper-op statistics\n\t  READ: 1 1 0 2 3\n\n"
        for device, folder, age, read, written in mounts
    )


def test_nfs_counts_each_volume_once_and_follows_an_automounter(jobmeter, tree):
    def mounts(n):
        return [("s:/home", "/home", 900, 1000 * n, 10 * n), ("s:/home/me", "/work", 900, 1000 * n, 10 * n)]

    mountinfo = "1 1 0:50 / /home rw - nfs4 s:/home rw\n2 1 0:50 /me /work rw - nfs4 s:/home/me rw"
    tree.write({"proc/self/mountstats": mountstats(*mounts(1)), "proc/self/mountinfo": mountinfo})
    after = mountstats(*mounts(3), ("t:/data", "/data", 0, 500, 5), ("u:/old", "/old", 900, 10**9, 10**9))
    summary = jobmeter.record(*tree.job({"proc/self/mountstats": after})).summary
    assert (machine(summary, "nfs"), label(summary, "/nodes/0/machine/nfs_read_bytes")) == ([2500, 25], "measured")


def test_nfs_requests_that_move_no_data_are_counted_apart(jobmeter, tree):
    def table(n):
        rows = {"WRITE": 1000 * n, "OPEN": 10 * n, "GETATTR": 30 * n, "SEQUENCE": 7 * n, "OPEN_DOWNGRADE": n}
        operations = "".join(f"\t{name}: {count} {count} 0 9 9 1 1 {2 * count} 0\n" for name, count in rows.items())
        return {"proc/self/mountstats": mountstats(("s:/home", "/home", 900, 0, 0)).rstrip() + "\n" + operations}

    tree.write(table(1))
    jobmeter.record(*tree.job(table(3)))
    assert [jobmeter.values(f"nfs_{kind}_requests")[-1] for kind in ("data", "metadata")] == [2000, 82]
    assert jobmeter.values("nfs_metadata_wait_seconds")[-1] == pytest.approx(0.164)


def test_nfs_is_partial_with_more_mounts_than_are_counted(jobmeter, tree):
    tree.write({"proc/self/mountstats": mountstats(*((f"s:/{n}", f"/{n}", 900, 0, 0) for n in range(1025)))})
    assert label(jobmeter.record("sleep", "0.3").summary, "/nodes/0/machine/nfs_read_bytes") == "partial"


@pytest.mark.sanitized_only
@pytest.mark.parametrize("folder", ["proc/fs/lustre", "sys/kernel/debug/lustre"])
def test_lustre_bytes(jobmeter, tree, folder):
    stats, start = f"{folder}/llite/my-fs-ffff8800/stats", "snapshot_time   1.5 secs.nsecs\n"
    tree.write({stats: start + "read_bytes   3 samples [bytes] 1 600 1000\nread  3 samples [usec] 1 2 3 4"})
    after = "read_bytes  9 samples [bytes] 1 4096 9000 77777\nwrite_bytes  1 samples [bytes] 50 50 50 2500"
    assert machine(jobmeter.record(*tree.job(SETTLE_SECONDS, {stats: start + after})).summary, "lustre") == [8000, 50]
    assert {row["entity"] for row in jobmeter.samples() if row["metric"] == "lustre_read_bytes"} == {"my-fs"}


def test_lustre_without_root_is_estimated_from_requests(jobmeter, tree):
    def requests(n):
        heading = "rpcs   % cum % |       rpcs   % cum %"
        sizes = f"1:\t\t {n} 50 50 | 0 0 0\n256:\t\t {n} 50 100 | {n} 100 100"
        text = f"pages per rpc  {heading}\n{sizes}\n\nrpcs in flight  {heading}\n1:\t\t {99 * n} 100 100 | 0 0 0"
        return {f"proc/fs/lustre/osc/scratch-OST000{target}-osc-ffff/rpc_stats": text for target in (0, 1)}

    def entry():
        return next(e for e in json.loads(jobmeter("sensors", "-f", "json").stdout) if e["name"] == "lustre")

    tree.write({"sys/fs/lustre/llite/scratch-ffff/uuid": "x"})
    assert entry()["state"] == "denied"
    tree.write(requests(1))
    assert entry()["devices"] == ["scratch"] and "power of two" in entry()["reason"]
    summary = jobmeter.record(*tree.job(SETTLE_SECONDS, requests(4))).summary
    page = os.sysconf("SC_PAGESIZE")
    assert machine(summary, "lustre") == [6 * 257 * page, 6 * 256 * page]
    assert label(summary, "/nodes/0/machine/lustre_read_bytes") != "measured"
