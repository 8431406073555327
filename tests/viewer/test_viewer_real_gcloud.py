"""The real gcloud and xprofiler, where they are installed, against a stand-in of the Compute API.
They run in a network namespace that has only a loopback. scripts/test-viewers installs them."""

import json
import os
import shutil
import sys

import pytest

from helpers.harness import BUILD, wait_until
from helpers.viewers import ODD_PATH, READY, REAL_TENSORBOARD, metadata_of, viewer_fixture, vm, write_program  # noqa: F401

GCLOUD = shutil.which("gcloud")
XPROFILER = BUILD / "viewer-venv" / "bin" / "xprofiler"
pytestmark = [
    pytest.mark.costly,
    pytest.mark.plain_only,
    pytest.mark.skipif(not GCLOUD, reason="gcloud is not installed"),
]


@pytest.fixture(autouse=True)
def console(viewer, jobmeter, unshare):
    """The file that the API serves as every VM's console."""
    settings = {
        "CONFIG": str(jobmeter.home / "gcloud"),
        "CORE_PROJECT": "demo",
        "COMPUTE_ZONE": "us-central1-a",
        "AUTH_DISABLE_CREDENTIALS": "true",
        "CORE_CHECK_GCE_METADATA": "false",
        "CORE_DISABLE_USAGE_REPORTING": "true",
        "COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        "API_ENDPOINT_OVERRIDES_COMPUTE": "http://127.0.0.1:8080/compute/v1/",
        "API_ENDPOINT_OVERRIDES_STORAGE": "http://127.0.0.1:8080/storage/v1/",
    }
    jobmeter.env |= {f"CLOUDSDK_{key}": value for key, value in settings.items()}
    path = jobmeter.home / "console"
    path.touch()
    viewer.set(console_file=str(path))
    viewer.cut_off_the_network(unshare)
    path_of_gcloud = f"{os.path.dirname(GCLOUD)}:/usr/bin:/bin:{sys.base_prefix}/bin"
    write_program(viewer.tools / "gcloud", f'PATH={path_of_gcloud} exec {GCLOUD} "$@"')
    return path


def test_a_vm_from_create_to_delete(viewer, jobmeter, console):
    # There is no bucket here, so the real TensorBoard gets a folder in its place.
    write_program(
        viewer.prepare_vm(), f'printf %s "$2" >"$HOME/logdir"; shift 2; exec {REAL_TENSORBOARD} --logdir "$PWD" "$@"'
    )
    create = jobmeter.start("viewer", "create", "-l", ODD_PATH, "--ttl", "2h", "--format=json", prefix=viewer.prefix)
    wait_until(lambda: viewer.cloud()["vms"] or create.poll(), 100)
    (instance,) = viewer.cloud()["vms"]
    assert metadata_of(instance)["xprofiler_log_directory"] == ODD_PATH
    assert instance["scheduling"]["maxRunDuration"]["seconds"] == "7200"
    assert instance["scheduling"]["instanceTerminationAction"] == "DELETE"
    with console.open("w") as output:
        viewer.boot(instance, stdout=output, check=True)
    printed, progress = create.communicate(timeout=100)
    assert create.returncode == 0 and "warning" not in progress, progress
    assert (jobmeter.home / "logdir").read_text() == ODD_PATH
    plugins = viewer.run_inside(viewer.tools / "curl", "-s", "127.0.0.1:6006/data/plugins_listing", capture_output=True)
    assert "profile" in json.loads(plugins.stdout)

    other = vm("xprof-old", labels={"xprofiler_log_directory": "bucket"})
    viewer.set(vms=[instance, other])
    assert viewer.json("list", "-f", "labels.jobmeter_created:*") == json.loads(printed)
    viewer("delete", "-z", "us-central1-a", "-l", ODD_PATH)
    assert viewer.cloud()["vms"] == [other]


def test_its_complaints_are_understood(viewer):
    def complaint(path="gs://bucket", **settings):
        env = {f"CLOUDSDK_{key}": value for key, value in settings.items()}
        return viewer("create", "-l", path, env=env, status=1).stderr

    assert "gcloud is not logged in" in complaint(AUTH_DISABLE_CREDENTIALS="false")
    assert "no default zone" in complaint(COMPUTE_ZONE="")
    assert "no such bucket" in complaint("gs://nowhere/run")
    viewer.set(is_over_quota=True)
    assert "ask for more quota" in complaint()
    del viewer.jobmeter.env["CLOUDSDK_CORE_PROJECT"]
    assert "gcloud has no project" in complaint()


@pytest.mark.skipif(not XPROFILER.exists(), reason="xprofiler is not installed")
def test_xprofiler_finds_and_deletes_our_vm(viewer, console):
    console.write_text(READY)
    viewer.create("gs://bucket/Run.1", "-n", "ours")
    listed = viewer.run_inside(XPROFILER, "list", "-l", "gs://bucket/Run.1", capture_output=True, check=True)
    assert " ours " in listed.stdout and "gs://bucket/Run.1" in listed.stdout
    viewer.run_inside(XPROFILER, "delete", "-q", "-z", "us-central1-a", "-l", "gs://bucket/Run.1", check=True)
    assert viewer.cloud()["vms"] == []
