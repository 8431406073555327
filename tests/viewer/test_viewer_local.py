"""Local viewers and the command line, with a stand-in for TensorBoard."""

import json
import os
import re
import signal
import subprocess

import pytest

from helpers.harness import process_state, wait_until
from helpers.viewers import UUID_NAME, get, viewer_fixture, write_program, write_stand_in  # noqa: F401


@pytest.fixture(autouse=True)
def tensorboard(viewer):
    write_stand_in(viewer.tools / "tensorboard", "tensorboard_server.py")


def has_ended(pid):
    return process_state(pid) in (None, "Z")


def test_life_of_a_viewer(viewer):
    logs = viewer.folder("my logs, 'a' $(b)", "events")
    (viewer.jobmeter.folder / "link").symlink_to(logs)
    made = viewer.create(logs.name + "/")
    assert re.fullmatch(UUID_NAME, made["name"])
    assert (made["log_path"], made["zone"], made["state"]) == (str(logs), "local", "running")
    server = get(made["url"])
    assert (server["logdir"], server["host"]) == (str(logs), "127.0.0.1")
    assert os.getsid(server["pid"]) == server["pid"]

    assert viewer.create("link", "-n", "other") == made
    assert viewer.json("list") == [made]
    heading, row = viewer("list").stdout.splitlines()
    assert heading.split() == ["LOG_PATH", "NAME", "ZONE", "STATE", "URL"]
    assert row.split()[-4:] == [made["name"], "local", "running", made["url"]]
    assert viewer("connect").stdout == viewer("connect", "-l", "link").stdout == made["url"] + "\n"

    assert viewer("-a", "delete", "-l", logs).stdout == made["name"] + "\n"
    assert has_ended(server["pid"])
    assert viewer.json("list") == []
    assert [path.name for path in logs.iterdir()] == ["events"]
    assert f"there is no viewer of {logs}" in viewer("delete", "-l", logs, status=1).stderr


def test_create_returns_only_when_it_answers(viewer):
    logs = viewer.folder("logs", "slow", "unready")
    assert viewer.create(logs, "--no-wait")["state"] == "starting"
    (logs / "slow").unlink()
    assert "did not answer within 300 ms" in viewer("create", "-l", logs, "--timeout", "0.3", status=1).stderr
    (logs / "unready").unlink()
    assert viewer.create(logs)["state"] == "running"


def test_creates_at_once_make_one_viewer(viewer, jobmeter):
    viewer.folder("logs")
    creates = [jobmeter.start("viewer", "-a", "create", "-l", "logs") for _ in range(5)]
    names = {create.communicate()[0].strip() for create in creates}
    assert [create.returncode for create in creates] == [0] * 5
    assert viewer.names() == list(names)
    assert len(jobmeter.processes()) == 2 and "jobmeter-proxy" in jobmeter.processes().values()


def test_a_crashed_viewer_is_stopped_until_the_next_create(viewer):
    first = viewer.create(viewer.folder("logs"))
    os.kill(pid := get(first["url"])["pid"], signal.SIGKILL)
    wait_until(lambda: has_ended(pid))
    assert viewer.json("list") == [first | {"state": "stopped", "url": None}]
    assert "has stopped" in viewer("connect", status=1).stderr
    second = viewer.create("logs")
    assert second["name"] == first["name"] and get(second["url"])["pid"] != pid


@pytest.mark.parametrize("event", ["reboot", "reused pid", "damage"])
def test_delete_spares_a_process_that_is_not_the_viewer(viewer, event):
    pid = get(viewer.create(viewer.folder("logs"), "-n", "old")["url"])["pid"]
    (path,) = viewer.state.rglob("old.json")
    record = json.loads(path.read_text())
    if event == "reboot":
        record["pid_space"] = "another boot"
    else:
        record["processes"][0][1] -= 1
    path.write_text(json.dumps(record)[: 20 if event == "damage" else None])
    assert [found["state"] for found in viewer.json("list")] == ["stopped"]
    viewer("delete", "--vm-name", "old")
    assert viewer.names() == [] and not has_ended(pid)


@pytest.mark.plain_only
def test_delete_kills_a_server_that_will_not_end(viewer):
    pid = get(viewer.create(viewer.folder("logs", "stubborn"))["url"])["pid"]
    viewer("delete", "-l", "logs")
    assert has_ended(pid)


def test_one_that_fails_to_come_up_leaves_nothing(viewer, jobmeter):
    viewer.folder("crash")
    assert "ImportError: no module named grpc" in viewer("create", "-l", "crash", status=1).stderr
    viewer("create", "-l", viewer.folder("logs", "slow"), "--timeout", "0.1", status=1)
    assert viewer.names() == [] and jobmeter.processes() == {}
    kept = viewer("create", "-l", "crash", "--keep-on-failure", status=1).stderr
    assert "Traceback" in (jobmeter.folder / re.search("its log is (.*)", kept)[1]).read_text()


def test_choosing_viewers(viewer):
    for name in "a", "ab", "c":
        viewer.create(viewer.folder(name), "-n", name, "--no-wait")
    assert viewer.names("-l", "a", "c/") == viewer.names("-l", "a", "-n", "c") == ["a", "c"]
    assert viewer.names("-z", "local", "-f", "name=a", "name=c") == ["a", "c"]
    assert viewer.names("-f", "name:a", "name!=a") == viewer.names("--filter", "log_path~b$") == ["ab"]
    assert viewer.names("-f", "state=stopped") == []
    assert "there are 3 viewers" in viewer("connect", status=1).stderr
    assert "the name c is taken" in viewer("create", "-l", viewer.folder("d"), "-n", "c", status=1).stderr
    (viewer.jobmeter.folder / "a").rmdir()
    result = viewer("-a", "delete", "-l", "a", "-n", "nothing", "c", status=1)
    assert result.stdout.split() == ["a", "c"] and "no viewer named nothing" in result.stderr
    assert viewer.names() == ["ab"]


def test_missing_tensorboard_and_xprof(viewer):
    assert "lacks the XProf plugin" in viewer("create", "-l", viewer.folder("a", "no-xprof")).stderr
    (viewer.tools / "tensorboard").unlink()
    complaint = viewer("create", "-l", viewer.folder("b"), status=1).stderr
    assert "tensorboard is not on PATH" in complaint and "--install" in complaint
    assert len(viewer.names()) == 1


def test_install_counts_only_once_it_is_complete(viewer):
    """A stand-in for Python, whose pip fails the first time."""
    server = viewer.tools / "server"
    (viewer.tools / "tensorboard").rename(server)
    viewer.link("mkdir", "cp")
    write_program(
        viewer.tools / "python3",
        f"""[ "$2" = venv ] && mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && exec cp "{server}" "$4/bin/tensorboard"
        echo "$*" >>"$HOME/pip"
        [ -e "$HOME/online" ] || {{ echo "ERROR: no matching distribution" >&2; exit 1; }}""",
    )
    viewer.folder("logs")
    assert "no matching distribution" in viewer("create", "-l", "logs", "--install", status=1).stderr
    assert "not on PATH" in viewer("create", "-l", "logs", status=1).stderr
    (viewer.jobmeter.home / "online").touch()
    viewer.create("logs", "--install")
    viewer.create("logs", "--install")
    assert viewer.create(viewer.folder("more"))["state"] == "running"
    installs = (viewer.jobmeter.home / "pip").read_text().splitlines()
    assert len(installs) == 2 and "tensorboard" in installs[1] and "xprof" in installs[1]


def test_xprofiler_and_its_link(viewer, jobmeter):
    (viewer.tools / "xprofiler").symlink_to(jobmeter.program)
    logs = viewer.folder("logs")
    made = jobmeter("xprofiler", "create", "--log-dir", "logs", "--skip-creation-if-exists", "-n=one").stdout
    assert made.split() == ["LOG_PATH", "NAME", "ZONE", *str(logs).split(), "one", "local"]
    jobmeter.program = str(viewer.tools / "xprofiler")
    assert jobmeter("list", "--zones", "local").stdout == made
    assert jobmeter("--abbrev", "list").stdout == "one\n"
    assert "GKE" in jobmeter("list", "--gke", status=2).stderr
    assert "no subcommand 'capture'" in jobmeter("capture", status=2).stderr
    jobmeter("delete", "-q", "-z", "local", "-l", "logs")
    assert jobmeter("-a", "list").stdout == ""


def test_help(jobmeter):
    for command in "viewer", "xprofiler":
        for subcommand in "create", "list", "connect", "delete":
            assert f"\n  {subcommand} " in jobmeter(command, "--help").stdout
            text = jobmeter(command, subcommand, "--help").stdout
            assert text.startswith(f"Usage: jobmeter {command} {subcommand} ") and "-v, --verbose" in text
            assert max(map(len, text.splitlines())) <= 80


def test_bad_input(viewer):
    viewer.folder("logs", "file")
    for arguments, status, words in [
        ([], 2, "needs a subcommand"),
        (["craete"], 2, "did you mean 'create'"),
        (["create"], 2, "needs one log path"),
        (["create", "-l", ""], 2, "needs a value"),
        (["create", "-l", "logs", "more"], 2, "takes no argument"),
        (["create", "-l", "nowhere"], 1, "No such file"),
        (["create", "-l", "logs/file"], 1, "is not a folder"),
        (["create", "-l", b"\xff"], 1, "must be UTF-8"),
        (["create", "-l", "logs", "-n", "../x"], 1, "cannot name a viewer"),
        (["create", "-l", "logs", "--provider", "gcp"], 2, "only a gs:// path"),
        (["create", "-l", "s3://bucket"], 2, "--provider local"),
        (["create", "-l", "gs:///x"], 1, "names no bucket"),
        (["create", "-l", "gs://b", "--ttl", "5s"], 2, "from 30s to 120d"),
        (["list", "--provider", "aws"], 2, "unknown provider"),
        (["list", "--format", "xml"], 2, "unknown format"),
        (["list", "-z", "--x"], 2, "is no zone"),
        (["list", "-f", "state~("], 2, "no regular expression"),
        (["connect", "-p", "70000"], 2, "from 1 to 65535"),
        (["connect"], 1, "there is no viewer"),
        (["delete"], 2, "say what to delete"),
        (["delete", "-n", "../x"], 1, "no viewer named"),
    ]:
        result = viewer(*arguments, status=status)
        assert words in result.stderr and result.stdout == "", arguments


def test_state_is_private_and_needs_no_terminal(viewer, jobmeter):
    del jobmeter.env["XDG_STATE_HOME"]
    viewer("create", "-l", viewer.folder("logs"), stderr=subprocess.DEVNULL, preexec_fn=lambda: os.close(0))
    assert (jobmeter.home / ".local/state/jobmeter/viewers").stat().st_mode & 0o777 == 0o700
    assert viewer.json("list")[0]["state"] == "running"


def test_a_folder_needs_no_gcloud_whatever_the_zone(viewer, jobmeter):
    viewer.folder("logs")
    for subcommand in "create", "list", "connect", "delete":
        assert jobmeter("xprofiler", subcommand, "-z", "us-central1-a", "-l", "logs").stdout
    assert viewer.names() == []


def test_delete_does_not_pass_over_an_unknown_option(viewer, jobmeter):
    made = viewer.create(viewer.folder("logs"))
    assert "--dry-run is no option" in jobmeter("xprofiler", "delete", "-l", "logs", "--dry-run", status=2).stderr
    assert viewer.json("list") == [made]


def test_a_local_viewer_of_a_bucket_is_found_by_its_path(viewer):
    made = viewer.create("gs://bucket/logs", "--provider", "local")
    assert viewer.json("list", "-l", "gs://bucket/logs") == [made]
    viewer("delete", "-l", "gs://bucket/logs", "-z", "us-central1-a", status=1)
    viewer("delete", "-l", "gs://bucket/logs")
    assert viewer.names() == []


def test_delete_ends_what_the_server_started(viewer):
    """The tensorboard on PATH is a wrapper, which ends at once while its child does not."""
    server = viewer.tools / "server"
    (viewer.tools / "tensorboard").rename(server)
    write_program(viewer.tools / "tensorboard", f'"{server}" "$@"; exit')
    pid = get(viewer.create(viewer.folder("logs", "stubborn"))["url"])["pid"]
    viewer("delete", "-l", "logs")
    wait_until(lambda: has_ended(pid), 5)
