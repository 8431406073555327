"""What jobmeter compare says of findings and regions, on described runs."""

import json

import pytest

from helpers import synthetic
from helpers.signals import cpu, gpu, memory

IDLE_END = gpu(use=[(70, 98), (100, 0)])
IDLE_START_AND_END = gpu(use=[(40, 0), (70, 98), (100, 0)])


def region(name, share):
    return {f"region_seconds:0/{name}": share, f"region_calls:0/{name}": 0.01}


def write(jobmeter, name, signals, hosts=("node",), records=(), **options):
    """`signals` are those of every host, or a list with each one's."""
    (jobmeter.folder / name).mkdir()
    for host, own in zip(hosts, signals if isinstance(signals, list) else [signals], strict=True):
        about = {"record": "run", "name": "job", "run_id": name, "host": host, "interval_seconds": 1}
        synthetic.write(jobmeter.folder / name / f"{host}.jmr", cpu(1) | own, records=[about, *records], **options)


def changes(jobmeter, a="a", b="b", describe=lambda finding: finding["id"]):
    found = json.loads(jobmeter("compare", a, b, "-f", "json").stdout)["findings"]
    return {kind: [describe(one) for one in findings] for kind, findings in found.items() if findings}


def test_idle_start_goes_and_idle_end_stays(jobmeter):
    write(jobmeter, "a", IDLE_START_AND_END)
    write(jobmeter, "b", IDLE_END)

    def phases(finding):
        return [one["evidence"]["phase"] for one in (finding, finding.get("baseline")) if one]

    assert changes(jobmeter, describe=phases) == {"gone": [["startup"]], "kept": [["idle_tail", "idle_tail"]]}


def hot(*indexes, among=range(2)):
    slow = {"clock_hertz": 1.5e9, "throttled_by_heat": 1}
    return {k: v for i in among for k, v in gpu(i, **(slow if i in indexes else {"throttled_by_heat": 0})).items()}


def pause(name):
    return gpu(use=[(40, 98), (70, 0), (100, 98)]) | region(name, [(40, 0), (70, 1), (100, 0)])


def xid(number):
    event = {"record": "xid", "id": f"0/{number}", "gpu": "0", "xid": number, "count": 1, "monotonic": 1010}
    return {"signals": gpu(xid_errors=0.01), "records": [event]}


def on(hosts, *signals):
    return {"hosts": hosts, "signals": list(signals)}


@pytest.mark.parametrize(
    ("finding", "a", "b", "is_same"),
    [
        ("gpu_throttled", {"signals": hot(0)}, {"signals": hot(1)}, False),
        ("gpu_throttled", {"signals": hot(0, 1)}, {"signals": hot(1)}, True),
        ("gpu_throttled", {"signals": hot(0, 1, among=range(3))}, {"signals": hot(2, among=range(3))}, False),
        ("gpu_throttled", {"signals": hot(0, among=[0])}, {"signals": hot(3, among=[3])}, True),
        ("gpu_unused", {"signals": gpu(0, use=0) | gpu(1)}, {"signals": gpu(0) | gpu(1, use=0)}, False),
        ("gpu_idle_phase", on("xy", IDLE_END, gpu()), on("xy", gpu(), IDLE_END), False),
        ("gpu_idle_phase", on("x", IDLE_END), on("y", IDLE_END), True),
        ("gpu_idle_phase", {"signals": pause("evaluate")}, {"signals": pause("save")}, False),
        ("gpu_errors", xid(31), xid(79), False),
        ("gpu_errors", xid(31), xid(31), True),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_findings_are_matched_by_subject(jobmeter, finding, a, b, is_same):
    write(jobmeter, "a", **a)
    write(jobmeter, "b", **b)
    kinds = {kind for kind, ids in changes(jobmeter).items() if finding in ids}
    assert kinds == ({"kept"} if is_same else {"appeared", "gone"})


CUT = {"record": "end", "id": "0", "monotonic": synthetic.START + 100, "exit_code": 0, "asked_to_end": True}


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"signals": gpu(), "exit_code": 3}, "failed with status 3"),
        ({"signals": gpu(), "records": [CUT]}, "was interrupted"),
        ({"signals": gpu(), "seconds": 1}, "was not judged, since a run under 2 s is too short to judge"),
        ({"signals": cpu(8)}, "saw no GPU"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else None,
)
def test_what_a_run_could_not_show_is_not_comparable(jobmeter, other, reason):
    write(jobmeter, "a", IDLE_END | region("train", 0.9))
    write(jobmeter, "b", **other | {"signals": other["signals"] | region("train", 0.1)})
    for runs, side, letter in ("ab", "baseline", "B"), ("ba", "candidate", "A"):
        found = changes(jobmeter, *runs, describe=lambda one: (one["id"], one["only_in"], one["reason"]))
        assert found == {"not_comparable": [("gpu_idle_phase", side, f"{letter} {reason}")]}
    page = jobmeter("compare", "a", "b", "-f", "html").stdout
    (row,) = (line for line in page.splitlines() if "train, time" in line)
    assert "not comparable" in row and "good" not in row and "badge good" not in page
    assert f"Only in A, but B {reason}: gpu_idle_phase" in page


def test_short_run_with_a_finding_of_its_own_was_still_not_judged(jobmeter):
    write(jobmeter, "a", IDLE_END)
    lost_a_child = memory(synthetic.GIB) | {"cgroup_oom_kills": [(2, 0), (3, 1)]}
    write(jobmeter, "b", gpu() | lost_a_child, seconds=3, limit=synthetic.GIB)
    assert changes(jobmeter) == {"appeared": ["oom_killed"], "not_comparable": ["gpu_idle_phase"]}


def test_true_gains_are_green(jobmeter):
    write(jobmeter, "a", IDLE_END | region("train", 0.9))
    write(jobmeter, "b", gpu() | region("train", 0.1))
    page = jobmeter("compare", "a", "b", "-f", "html").stdout
    (row,) = (line for line in page.splitlines() if "train, time" in line)
    assert "toned good" in row and 'badge good">Gone' in page


def test_log_cannot_show_that_a_finding_is_gone(jobmeter):
    write(jobmeter, "a", hot(0, among=[0]))
    write(jobmeter, "serial", {})
    rows = "".join(f"2026/01/01 00:00:{second:02}.000, 0, 98 %\n" for second in range(30))
    (jobmeter.folder / "b.csv").write_text("timestamp, index, utilization.gpu [%]\n" + rows)
    assert changes(jobmeter, "a", "b.csv") == {"not_comparable": ["gpu_throttled"]}
    assert changes(jobmeter, "serial", "b.csv") == {"not_comparable": ["cpu_serial"]}
