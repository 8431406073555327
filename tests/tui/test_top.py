"""jobmeter top, in tmux."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import synthetic
from helpers.harness import BUILD, MIB, wait_until
from helpers.profiles import doing, own
from helpers.running_jobs import write_job_that_turns
from helpers.synthetic import GIB, START, block


def test_machine(jobmeter, gpus, terminal):
    (jobmeter.folder / "\x1b[31m渲染").symlink_to("/bin/sleep")
    renderer = subprocess.Popen([jobmeter.folder / "\x1b[31m渲染", "600"], env=jobmeter.env)
    gpus.set({"0.utilization": 100, "0.used_mib": 20480, "0.nvlinks": "1", "1.nvlinks": "0", "1.power": 300}, gpus=2)
    gpus.set({"0.processes": f"{renderer.pid}:2048", "1.processes": f"{os.getpid()}:4096"}, total_mib=40960)
    terminal.top()
    terminal.shows(
        r"^CPU +[▇·]+ +\d+% +[\d.]+ of \d+ cores",
        r"^ +0 +H100 80GB HBM3 +▇+ 100% +▇+·+ 20.0/40.0 GiB +40 C +70 W +1 +▇▇▇+$",
        r"^ +1 +H100 80GB HBM3 +·+ +0% .* 300 W +0 +▁▁▁+$",
        rf"VRAM▼.*\n +1 +{os.getpid()} .* 4 GiB .*\n +0 +{renderer.pid} +\w+ +2 GiB +0% .* \?\[31m渲染$",
    )
    gpus.set({"0.utilization": 0})
    terminal.shows("▇▇▁▁+$")

    terminal.press("Right", "Right")
    terminal.shows("USE▼")
    terminal.press("Right", "Right", "Right")
    terminal.shows(r"POWER▼.*\n +1 .*\n +0 ")
    terminal.press("Tab", "r")
    terminal.shows(rf"VRAM▲.*\n +0 +{renderer.pid} ")

    terminal.resize(44, 12)
    narrow = terminal.shows(r"^GPU +USE +VRAM +POWER▼$", r"^ +1 .* 300 W$")
    assert "H100" not in narrow
    for size in (2, 2), (300, 5), (110, 30):
        terminal.resize(*size)
    gpus.set({"1.fail": 15})
    terminal.shows("GPU 1 was lost", r"^ +1 +H100 80GB HBM3 +- +- +- +- +0 +lost")
    terminal.quit()
    assert "jobmeter-probe" not in jobmeter.processes().values()
    renderer.kill()
    renderer.wait()


@pytest.mark.plain_only
def test_plain_terminal_and_its_end(jobmeter, terminal):
    terminal.top(variables="LANG=C TERM=vt100")
    assert terminal.shows(r"^Memory +[#.]+ +\d+%.*[_.:=+*#-]$", "No GPU was found").isascii()
    terminal.quit("C-c")
    terminal.top(variables="trap '' HUP;")
    pid = jobmeter.pid_of("jobmeter-top")
    terminal.shows("q quit")
    terminal.tmux("kill-session")
    wait_until(lambda: pid not in jobmeter.processes())


@pytest.mark.plain_only
def test_errors(jobmeter, terminal):
    assert "needs a terminal" in jobmeter("top", status=1).stderr
    assert "no run at or named 'other'" in jobmeter("top", "other", status=1).stderr
    (jobmeter.folder / "notes").write_text("no recording")
    terminal.top("notes")
    terminal.shows("cannot follow notes: no recording", "status 1")
    for kind in "dumb", "no-such-terminal":
        terminal.top(variables=f"TERM={kind}")
        terminal.shows(f"of the type '{kind}'", "status 1")


@pytest.mark.sanitized_only
def test_real_run_to_its_end(jobmeter, gpus, terminal):
    gpus.set(utilization=75)
    script = gpus.shell({"processes": "$$:2048"}) + "; until [ -e done ]; do sleep 0.05; done; exit 3"
    job = jobmeter.start("run", "--name", "train", "--run-id", "one", "sh", "-c", script)
    jobmeter.wait_for_samples(1)
    terminal.top("train")
    terminal.shows(
        "train/one, running for",
        r"^Job CPU .* of [\d.]+ cores",
        r"^ +0 +\S+ +running +[▇·]+ [\d.]+ +[\d.]+ .iB +2 GiB",
        r"^ +0 +H100 80GB HBM3 .* 75%",
        r"^sh +\d",
    )
    (jobmeter.folder / "done").touch()
    job.communicate()
    assert "75%" not in terminal.shows("ended after", r"^ +0 +\S+ +exit 3 +- ", "See: jobmeter report .*train/one")
    terminal.quit()


@pytest.mark.plain_only
def test_real_ranks_on_one_node(jobmeter, gpus, terminal):
    launch = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GROUP_WORLD_SIZE": "1", "TORCHELASTIC_RUN_ID": "a"}
    script = f"[ $RANK = 0 ] || {{ {gpus.shell({'processes': '$$:2048'})}; }}; until [ -e $RANK ]; do sleep 0.05; done"
    ranks = [
        jobmeter.start("run", "sh", "-c", script, env=launch | {"RANK": rank, "LOCAL_RANK": rank}) for rank in "01"
    ]
    jobmeter.wait_for_samples(1)
    terminal.top("sh")
    terminal.shows(
        "2 of 2 ranks", r"^ +0 +\S+ +running .*iB +- ", r"^ +1 +\S+ +running .*iB +2 GiB ", r"^Job memory.*iB"
    )
    (jobmeter.folder / "0").touch()
    terminal.shows("1 of 2 ranks .* 0 failed", r"^ +0 +\S+ +exit 0 ")
    (jobmeter.folder / "1").touch()
    terminal.shows("ended after")
    for rank in ranks:
        rank.communicate()


@pytest.mark.plain_only
def test_killed_recorder(jobmeter, terminal):
    job = jobmeter.start("run", "sleep", "600")
    jobmeter.wait_for_samples(1)
    terminal.top("jobmeter-results")
    terminal.shows("running for")
    for pid in job.pid, jobmeter.pid_of("jobmeter-rec"):
        os.kill(pid, signal.SIGKILL)
    terminal.shows("interrupted after", r"^ +0 +\S+ +lost +- ")
    job.wait()


def records(*lines):
    return block(1, 0, "".join(json.dumps(line) + "\n" for line in lines).encode())


def node(host, ranks, world_size, **about):
    """The start of the recording of another machine, where rank N uses N tenths of a core and 1 GiB."""
    signals = {f"job_cpu_seconds:{rank}": rank / 10 for rank in ranks} | {"node_job_memory_bytes": 3 * GIB}
    signals |= {f"job_memory_bytes:{rank}": GIB for rank in ranks} | {"cpu_busy_seconds": 16}
    opening = records(
        {"record": "run", "name": "sim", "run_id": "7", "host": host, "unix": time.time(), "monotonic": START}
        | {"interval_seconds": 60, "launch": {"world_size": world_size, "local_size": len(ranks)}}
        | about,
        {"record": "series", "id": "0", "series": [[*synthetic.entity_of(k), synthetic.step_of(k)] for k in signals]},
        {"record": "host", "cpu_count": 64, "memory_total_bytes": 100 * GIB},
        *({"record": "start", "id": str(rank), "monotonic": START} for rank in ranks),
        *({"record": "allocation", "id": str(rank), "affinity_cores": 4} for rank in ranks),
    )
    return opening + block(3, 1, synthetic.samples(signals, 20, 1)[0])


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


@pytest.mark.sanitized_only
def test_many_nodes_and_ranks(jobmeter, terminal):
    folder = jobmeter.folder / "run"
    folder.mkdir()
    (folder / "n1.jmr").write_bytes(node("n1", range(16), 48))
    (folder / "n2.jmr").write_bytes(node("n2", range(16, 32), 48))
    (folder / "n3.jmr").write_bytes(b"")
    terminal.top("run")
    terminal.shows(
        "sim/7, running for 20",
        "49.60 of 128 cores",
        "6 GiB of 200 GiB",
        "32 of 48 ranks are running",
        r"^ +10 +n1 +running +▇+·+ 1.00 +1 GiB .*[▂▃]{3}$",
        r"1-\d+ of 32 ranks",
        r"^n2 .* 16 +▇+·+ +25%",
    )
    terminal.press("End")
    terminal.shows("-32 of 32 ranks", r"^ +31 +n2 ")

    # One node comes late and in two pieces, and one has long been silent.
    late = node("n3", range(32, 40), 48)
    append(folder / "n3.jmr", late[:-9])
    terminal.shows("of 40 ranks")
    append(folder / "n3.jmr", late[-9:])
    append(folder / "n1.jmr", records({"record": "end", "id": "1", "exit_code": 9}, {"record": "lost", "id": "2"}))
    (folder / "draft").write_bytes(node("n4", range(40, 48), 48))
    os.utime(folder / "draft", (0, time.time() - 600))
    (folder / "draft").rename(folder / "n4.jmr")
    terminal.press("Home")
    terminal.shows("38 of 48 ranks .* 2 failed", r"^ +1 +n1 +exit 9 +- ", r"^ +2 +n1 +lost", r"^n4 +silent for .* - +-")
    terminal.press("Right", "Right", "Right")
    terminal.shows(r"CORES▼.*\n +39 +n3 +running .* 3.90 ")

    for host in "n1", "n2", "n3", "n4":
        (folder / f"{host}.round-2.jmr").write_bytes(node(host, [int(host[1])], 4, round=2))
    terminal.shows("in round 2", "4 of 4 ranks")
    terminal.quit()


def test_current_finding(jobmeter, terminal):
    path = write_job_that_turns(
        jobmeter.folder / "job.jmr", 2000, 1910, doing(own("train", 12)), doing(own("test", 30))
    )
    terminal.top(path, size=(80, 24))
    terminal.shows(
        r"^Now +In the last 2 minutes: ",
        r"^Note +75% of the last 2 minutes went to test \(train.py:30\)",
        r"^Also hot +train \(train.py:12\) 25%",
        r"^ +0 +far +running",
    )
    append(path, records({"record": "end", "id": "0", "exit_code": 0}, {"record": "close"}))
    assert "minutes" not in terminal.shows("ended after")
    terminal.quit()


@pytest.mark.plain_only
def test_the_current_finding_of_a_long_profile_needs_only_its_end(jobmeter, terminal):
    path = jobmeter.folder / "long.jmr"
    subprocess.run([BUILD / "tests" / "long_recording", path, "n1", "86400", "10", "0", "training"], check=True)
    size = path.stat().st_size * 99 // 100
    os.truncate(path, size)
    terminal.top(path)
    terminal.shows("In the last 4 minutes", "^Hottest +compute_step")
    counters = Path(f"/proc/{jobmeter.pid_of('jobmeter-top')}/io").read_text()
    assert int(re.search(r"rchar: (\d+)", counters)[1]) < size


@pytest.mark.plain_only
def test_a_long_recording_is_never_read_whole(jobmeter, terminal):
    path = jobmeter.folder / "long.jmr"
    subprocess.run([BUILD / "tests" / "long_recording", path, "n1", "100000", "1", "8"], check=True)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    terminal.top(path)
    before = terminal.shows("train/long, running for", r"^ +7 .*% .*/80.0 GiB").splitlines()[0]
    append(path, whole[len(whole) // 2 :][:50000])
    wait_until(lambda: terminal.shows("train/long").splitlines()[0] != before)
    counters = Path(f"/proc/{jobmeter.pid_of('jobmeter-top')}/io").read_text()
    assert int(re.search(r"rchar: (\d+)", counters)[1]) < 0.6 * MIB < len(whole) / 10


@pytest.mark.sanitized_only
def test_damaged_recordings_do_not_crash_it(jobmeter, terminal):
    folder = jobmeter.folder / "run"
    folder.mkdir()
    (folder / "good.jmr").write_bytes(node("good", [0], 1))
    values = st.sampled_from([None, -1, 1e308, "x", "", [], {}, [["job_cpu_seconds", "0", 1e-300]], 0])
    kinds = st.sampled_from(["run", "series", "host", "start", "end", "allocation", "gpu", "trouble", "recorder"])
    keys = ["id", "host", "series", "interval_seconds", "cpu_count", "index", "name", "nvlink_peers", "exit_code"]
    odd = st.builds(
        lambda kind, rest: records({"record": kind} | rest), kinds, st.dictionaries(st.sampled_from(keys), values)
    )
    noise = st.binary(max_size=40)
    count = 0

    @settings(max_examples=40)
    @given(st.lists(odd | noise | noise.map(lambda data: block(3, 2, b"\0" + data)), max_size=6))
    def write(pieces):
        nonlocal count
        count += 1
        (folder / f"{count}.jmr").write_bytes(node(f"n{count}", [count], 1) + b"".join(pieces))

    write()
    terminal.top("run")
    terminal.shows(r"of \d\d nodes")
    terminal.quit()


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("locale", "shown"),
    [("C.UTF-8", ["渲染渲染", "cafe\u0301    ", "🚀x     "]), ("C", ["????????", "cafe    ", "??x     "])],
)
def test_wide_and_combining_characters_line_up(gpus, terminal, locale, shown):
    gpus.set({"0.name": "渲染渲染", "1.name": "cafe\u0301", "2.name": "🚀x"}, gpus=3)
    terminal.top(variables=f"LC_ALL={locale}")
    terminal.shows("^GPU▲?\\^? +NAME      USE", *(rf"^ +{i}  {re.escape(name)}  [·.]" for i, name in enumerate(shown)))
