"""Viewers on VMs, with a stand-in for gcloud."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest

from helpers.harness import wait_until
from helpers.viewers import (
    ODD_PATH,
    OTHER_USER,
    READY,
    UUID_NAME,
    ask_as,
    get,
    listening_sockets,
    metadata_of,
    needs_another_user,
    viewer_fixture,  # noqa: F401
    vm,
    write_program,
    write_stand_in,
)

INSTALLING = "\0boot\njobmeter-viewer: progress installing\n"
OF_EVERY_VERSION = [
    vm("xprofiler-1", labels={"log_directory": "bucket--slash--oldest"}),
    vm("xprof-2", labels={"xprofiler_log_directory": "bucket--slash--a--slash--b"}, status="TERMINATED"),
    vm("mine", "eu-west4-a", {"xprofiler_version": "0-0-17", "tb_backend_id": "f0"}, xprofiler_log_directory="gs://c/"),
]
NO_VIEWERS = [vm("trainer", labels={"log_directory": "bucket--slash--oldest"}), vm("xprofiler-notes")]


@pytest.fixture(autouse=True)
def gcloud(viewer):
    write_stand_in(viewer.tools / "gcloud", "gcloud.py")
    write_stand_in(viewer.tools / "ssh", "gcloud.py")


def test_life_of_a_vm(viewer, jobmeter):
    viewer.set(consoles=[None, INSTALLING, INSTALLING + READY])
    result = viewer("create", "-l", "gs://bucket/run/", "--format", "json")
    (made,) = json.loads(result.stdout)
    assert re.fullmatch(UUID_NAME, made["name"])
    assert (made["log_path"], made["zone"], made["state"]) == ("gs://bucket/run", "us-central1-a", "running")
    assert result.stderr.count("on the VM: installing") == 1 and "lifetime is 24h" in result.stderr
    assert len(viewer.calls("compute", "instances", "get-serial-port-output")) == 3
    assert viewer.create("gs://bucket/run", "-z", "us-east1-b") == made
    (call,) = viewer.calls("compute", "instances", "create")
    assert {"--max-run-duration=86400s", "--instance-termination-action=DELETE"} <= set(call)
    assert viewer.cloud()["vms"][0]["labels"]["log_directory"] == "bucket--slash--run"
    assert list((jobmeter.home.parent / "tmp").iterdir()) == []
    viewer("delete", "-l", "gs://bucket/run")
    assert viewer.cloud()["vms"] == []
    viewer("delete", "-l", "gs://bucket/run", status=1)


def test_flags_reach_gcloud(viewer, jobmeter):
    arguments = ["-l", "gs://bucket", "-z", "asia-east1-a", "-n", "v", "-m", "n2-standard-2", "--ttl", "none"]
    more = ["--no-wait", "--project", "p", "--subnet", "lab", "--labels=team=a", "--image=own", "--no-address", "-v"]
    result = jobmeter("xprofiler", "create", *arguments, *more)
    assert "costs money until" in result.stderr and "running gcloud compute instances create v " in result.stderr
    *others, call = viewer.cloud()["calls"]
    assert {"--zone=asia-east1-a", "--machine-type=n2-standard-2", "--subnet=lab", "--no-address"} <= set(call)
    assert not re.search("--max-run|--image-family", " ".join(call))
    assert all("--project=p" in other and "--subnet=lab" not in other for other in others)
    assert {"team", "xprofiler_version"} <= set(viewer.cloud()["vms"][0]["labels"])
    viewer("list", "-f", "labels.a=1 OR labels.b=2", "status=RUNNING", "name=v")
    assert "--filter=(labels.a=1 OR labels.b=2) AND (status=RUNNING)" in viewer.cloud()["calls"][-1]


def test_creates_at_once_make_one_vm(viewer, jobmeter):
    creates = [jobmeter.start("viewer", "-a", "create", "-l", "gs://bucket", "--no-wait") for _ in range(3)]
    assert len({create.communicate()[0] for create in creates}) == len(viewer.cloud()["vms"]) == 1


def test_list_finds_every_version_and_delete_spares_other_vms(viewer):
    viewer.set(vms=OF_EVERY_VERSION + NO_VIEWERS)
    assert [list(found.values()) for found in viewer.json("list")] == [
        ["gs://bucket/oldest", "xprofiler-1", "us-east1-b", "running", None],
        ["gs://bucket/a/b", "xprof-2", "us-east1-b", "stopped", None],
        ["gs://c", "mine", "eu-west4-a", "running", "https://f0-dot-eu-west4.notebooks.googleusercontent.com"],
    ]
    assert viewer.names("-z", "eu-west4-a") == viewer.names("-l", "gs://bucket/a", "gs://c") == ["mine"]
    assert viewer("connect", "-n", "mine", "-m", "proxy").stdout.startswith("https://f0-")
    assert "has stopped" in viewer("create", "-l", "gs://bucket/a/b", status=1).stderr
    viewer("delete", "--vm-name", "trainer", "xprofiler-notes", status=1)
    viewer("delete", "-z", "us-east1-b", "-n", "mine", status=1)
    viewer("delete", "-l", "gs://bucket/oldest", "gs://bucket/a/b", "-n", "mine")
    assert viewer.cloud()["vms"] == NO_VIEWERS


def test_a_name_in_two_zones_needs_a_zone(viewer):
    viewer.set(vms=[vm("xprof", zone, xprofiler_log_directory=f"gs://{zone}") for zone in ("a", "b")])
    assert "choose one with -z" in viewer("delete", "-n", "xprof", status=1).stderr
    assert viewer.json("delete", "-n", "xprof", "-z", "b")[0]["log_path"] == "gs://b"


@pytest.mark.parametrize(
    ("cloud", "words"),
    [
        ({"errors": {"": "You do not currently have an active account selected."}}, "gcloud auth login"),
        ({"errors": {"": "[project] is not set. Run:\n\n  $ gcloud config set project VALUE"}}, "no project"),
        ({"zone": ""}, "no default zone"),
        ({"errors": {"compute instances create": "Could not:\n - Quota 'CPUS' exceeded."}}, "more quota"),
        ({"buckets": []}, "no such bucket: gs://bucket"),
        ({"consoles": ["jobmeter-viewer: failed the installation failed: no space\n"]}, "failed: no space"),
        ({"consoles": ["jobmeter-viewer: rea"]}, "did not answer within"),
    ],
)
def test_failures_name_their_cause_and_leave_no_vm(viewer, cloud, words):
    viewer.set(**cloud)
    result = viewer("create", "-l", "gs://bucket/run", "--timeout", "0.01", status=1)
    assert words in result.stderr and result.stdout == ""
    assert viewer.cloud()["vms"] == []


def test_missing_permissions_do_not_cost_a_vm(viewer):
    denied = "Required permission is missing"
    viewer.set(errors={"storage": denied, "compute instances get-serial": denied})
    complaints = viewer("create", "-l", "gs://bucket", status=1).stderr
    assert "was not checked" in complaints and "is kept" in complaints
    assert len(viewer.cloud()["vms"]) == 1


def test_only_the_cloud_needs_gcloud(viewer):
    viewer.set(errors={"": "Internal error"})
    assert "Internal error" in viewer("list", status=1).stderr
    viewer("list", "-z", "local")
    viewer.set(errors={"": "You do not currently have an active account selected."})
    assert "only this machine was searched" in viewer("list").stderr
    viewer("list", "--provider", "gcp", status=1)
    (viewer.tools / "gcloud").unlink()
    assert viewer.json("list") == []
    for arguments in ["create", "-l", "gs://bucket"], ["list", "-z", "us-east1-b"], ["delete", "-l", "gs://bucket"]:
        assert "gcloud is not on PATH" in viewer(*arguments, status=1).stderr


def test_port_forward(viewer):
    viewer.set(vms=OF_EVERY_VERSION)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in viewer("connect", "-n", "xprofiler-1", "-p", port, status=1).stderr
    url = viewer("connect", "-l", "gs://bucket/oldest", "-p", port).stdout.strip()
    assert url == f"http://127.0.0.1:{port}/" and get(url) == {}
    assert viewer("connect", "-n", "xprofiler-1").stdout.strip() == viewer.json("list")[0]["url"] == url
    (call,) = viewer.calls("compute", "ssh")
    assert call[-2] == "-L" and call[-1].startswith("/") and call[-1].endswith(".web:127.0.0.1:6006")
    for ending in ["connect", "-d"], ["delete"]:
        viewer("connect", "-n", "xprofiler-1", "-p", port)
        viewer(*ending, "-n", "xprofiler-1")
        with pytest.raises(OSError):
            get(url)


@needs_another_user
def test_a_port_forward_is_its_owners_alone(viewer, jobmeter):
    viewer.set(vms=OF_EVERY_VERSION)
    url = viewer("connect", "-n", "mine").stdout.strip()
    assert ask_as(0, url)[0] == 200 and ask_as(OTHER_USER, url)[0] == 403
    assert [f"http://127.0.0.1:{port}/" for _, port in listening_sockets(jobmeter.processes())] == [url]


def test_the_port_is_released_when_ssh_ends(viewer, jobmeter):
    viewer.set(vms=OF_EVERY_VERSION)
    viewer("connect", "-n", "mine")
    (ssh,) = (pid for pid, name in jobmeter.processes().items() if name != "jobmeter-proxy")
    os.kill(ssh, signal.SIGKILL)
    wait_until(lambda: not jobmeter.processes())
    assert get(viewer("connect", "-n", "mine").stdout.strip()) == {}


def test_a_forward_that_fails_gives_the_reason_of_ssh(viewer):
    complaint = "ssh: Connection timed out\n\nRecommendation: more\nERROR: [/bin/ssh] exited with return code [255]."
    viewer.set(vms=OF_EVERY_VERSION, errors={"compute ssh": "\n" + complaint})
    assert "port forward: ssh: Connection timed out\n" in viewer("connect", "-n", "mine", status=1).stderr


@pytest.mark.plain_only
def test_startup_script_keeps_any_path_as_text(viewer, jobmeter, unshare):
    viewer.create(ODD_PATH)
    (instance,) = viewer.cloud()["vms"]
    assert metadata_of(instance)["xprofiler_log_directory"] == ODD_PATH
    assert all(re.fullmatch("[a-z0-9_-]{1,63}", value) for value in instance["labels"].values())
    write_stand_in(viewer.prepare_vm(), "tensorboard_server.py")
    viewer.cut_off_the_network(unshare)
    viewer.set(buckets=[])
    console = viewer.boot(instance, capture_output=True, check=True).stdout
    served = json.loads(viewer.run_inside(viewer.tools / "curl", "-s", "127.0.0.1:6006", capture_output=True).stdout)
    assert (served["logdir"], served["host"]) == (ODD_PATH, "127.0.0.1")
    assert list(jobmeter.folder.iterdir()) == []
    viewer.set(consoles=[console])
    assert "service account cannot list gs://my.bucket" in viewer("create", "-l", ODD_PATH).stderr
    subprocess.run(
        ["shellcheck", "--severity=warning", "-eSC2089,SC2090", jobmeter.home / "startup-script"], check=True
    )


@pytest.mark.plain_only
@pytest.mark.parametrize("step", ["install", "launch"])
def test_a_vm_that_fails_unwatched_deletes_itself(viewer, jobmeter, unshare, step):
    viewer.create("gs://bucket/crash", "--no-wait")
    write_stand_in(viewer.prepare_vm(), "tensorboard_server.py")
    write_program(viewer.tools / "apt-get", "echo E: no network; exit 100")
    if step == "install":
        (jobmeter.home / "vm" / "installed").unlink()
    viewer.cut_off_the_network(unshare)
    console = viewer.boot(viewer.cloud()["vms"][0], capture_output=True).stdout
    assert viewer.cloud()["vms"] == []
    viewer.set(consoles=[console])
    cause = "installation failed: E: no network" if step == "install" else "TensorBoard ended: ImportError"
    assert cause in viewer("create", "-l", "gs://bucket/crash", status=1).stderr


def test_a_name_is_not_taken_for_a_complaint(viewer):
    assert "no such bucket" in viewer("create", "-l", "gs://permission-study/logs", status=1).stderr
    assert viewer.cloud()["vms"] == []
    viewer.set(consoles=[None, READY])
    assert viewer.create("gs://bucket", "-n", "permissions")["state"] == "running"


def test_a_create_that_fails_after_the_request_leaves_no_vm(viewer):
    viewer.set(vms=OF_EVERY_VERSION + NO_VIEWERS, late_error="gcloud crashed (ConnectionError): Connection reset")
    assert "Connection reset" in viewer("create", "-l", "gs://bucket/new", "--ttl", "none", status=1).stderr
    assert viewer.cloud()["vms"] == OF_EVERY_VERSION + NO_VIEWERS
    viewer.set(errors={"compute instances create": "Internal error"})
    for taken in "trainer", "xprofiler-1":
        viewer("create", "-l", "gs://bucket/new", "-z", "us-east1-b", "-n", taken, status=1)
    assert viewer.cloud()["vms"] == OF_EVERY_VERSION + NO_VIEWERS


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("step", ["create", "get-serial-port-output"])
def test_an_interrupted_create_names_the_vm_that_it_leaves(viewer, jobmeter, step, number):
    viewer.set(consoles=[INSTALLING], hangs_after=step)
    create = jobmeter.start("viewer", "create", "-l", "gs://bucket", "-n", "v", "--project", "p")
    wait_until(viewer.cloud_file.with_suffix(".hangs").exists)
    os.killpg(create.pid, number)
    complaints = create.communicate()[1]
    assert create.returncode == -number
    assert "costs money" in complaints and "jobmeter viewer delete -z us-central1-a -n v --project=p\n" in complaints
    assert list((jobmeter.home.parent / "tmp").iterdir()) == []


def test_flags_that_would_lose_the_vm_or_belie_its_lifetime(viewer, jobmeter):
    assert "-z" in viewer("create", "-l", "gs://bucket", "--gcloud-flag=--zone=us-east1-b", status=2).stderr
    assert "--ttl" in jobmeter("xprofiler", "create", "-l", "gs://bucket", "--max-run-duration", "7d", status=2).stderr
    viewer("delete", "-n", "xprofiler-1", "--gcloud-flag=--zone=eu-west4-a", status=2)
    assert viewer.cloud()["calls"] == []


def test_the_command_that_create_suggests_finds_the_vm(viewer):
    complaints = viewer("create", "-l", "gs://bucket", "--project", "p", "--gcloud-flag=--account=a@b").stderr
    viewer(*re.search("Open it with: jobmeter viewer (.*)", complaints)[1].split())
    assert all({"--project=p", "--account=a@b"} <= set(call) for call in viewer.cloud()["calls"])


def test_create_prefers_a_vm_that_runs(viewer):
    states = {"xprof-1": "TERMINATED", "xprof-2": "RUNNING"}
    viewer.set(vms=[vm(name, status=state, xprofiler_log_directory="gs://bucket") for name, state in states.items()])
    assert viewer.create("gs://bucket")["name"] == "xprof-2"
