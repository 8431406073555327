import contextlib
import os
import shutil
import signal
import subprocess
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from helpers import cgroups
from helpers import cluster as clusters
from helpers.harness import BUILD, Jobmeter, StandInGpus
from helpers.python_scripts import Scripts
from helpers.tmux import Terminal
from stand_ins.workers import Workers

# Without --full, a test that chooses no build gets the plain one in these folders and files, since they measure real
# jobs, drive other programs or judge described runs. Any other test feeds a parser, and gets the sanitized build.
PLAIN_BY_DEFAULT = {"analysis", "capture", "integrations", "manual", "marks", "packages", "python", "report", "viewer"}
PLAIN_BY_DEFAULT |= {"test_brief_peaks", "test_file_server", "test_job_processes", "test_truth", "test_unsampled_work"}
PLAIN_BY_DEFAULT |= {"profile"}
# These take ten times as long under the sanitizers.
PLAIN_BY_DEFAULT |= {"test_units"}
# The tests that share one of these fixtures go to one worker, which then starts it only once.
COSTLY_FIXTURES = ["slurm_daemons", "browser"]

# Under `nohup` or `&` these are ignored, and every job would inherit that. A handler is reset by exec.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="use both builds and more examples, and run the costly tests")


def pytest_configure(config):
    examples = 40 if config.option.full else 12
    settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")


def pytest_generate_tests(metafunc):
    if "build" in metafunc.fixturenames:
        builds = ["plain", "sanitized"]
        only = [build for build in builds if metafunc.definition.get_closest_marker(f"{build}_only")]
        if not metafunc.config.option.full:
            path = metafunc.definition.path
            builds = ["plain" if {path.parent.name, path.stem} & PLAIN_BY_DEFAULT else "sanitized"]
        metafunc.parametrize("build", only or builds, indirect=True)


# xdist reads the groups in its own hook of this name.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.option.full:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("costly")])
        items[:] = [item for item in items if not item.get_closest_marker("costly")]
    for item in items:
        for name in COSTLY_FIXTURES:
            if name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))
        # So does the real perun, which helpers/real_perun.py starts.
        if {"real_perun", "real_exports"} & set(item.function.__code__.co_names):
            item.add_marker(pytest.mark.xdist_group("perun"))


@pytest.fixture
def build(request):
    return BUILD if request.param == "plain" else BUILD / "sanitized"


@pytest.fixture
def jobmeter(build, tmp_path):
    instance = Jobmeter(build / "jobmeter", tmp_path)
    yield instance
    instance.kill_everything()
    assert "".join(log.read_text() for log in instance.sanitizer_logs.iterdir()) == ""


@pytest.fixture
def gpus(jobmeter, tmp_path):
    stand_in = StandInGpus(tmp_path)
    jobmeter.env |= stand_in.env
    return stand_in


@pytest.fixture
def workers():
    with Workers() as simulated:
        yield simulated


@pytest.fixture(scope="module")
def browser():
    # Most workers never need Playwright, which is slow to import.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def terminal(jobmeter):
    # A socket's path must be short. The `jobmeter` fixture ends the server.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Terminal(jobmeter, f"{folder}/tmux")


@pytest.fixture
def python(jobmeter):
    return Scripts(jobmeter)


@pytest.fixture
def cgroup():
    """cgroup("cpu", 0.5) gives the words that start a command under that limit."""
    with contextlib.ExitStack() as stack:

        def make(controller, limit):
            try:
                return stack.enter_context(cgroups.limited(controller, limit))
            except cgroups.Unavailable as error:
                pytest.skip(str(error))

        yield make


@pytest.fixture
def unshare():
    """unshare("--mount") gives the words that start a command in new namespaces."""

    def words(*options):
        command = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]
        if subprocess.run([*command, "true"], capture_output=True).returncode != 0:
            pytest.skip("namespaces cannot be made here")
        return command

    return words


@contextlib.contextmanager
def parts_of_a_cluster():
    with contextlib.ExitStack() as stack:
        try:
            yield stack
        except clusters.Unavailable as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def cluster_network():
    with parts_of_a_cluster() as stack:
        yield clusters.Network(stack)


@pytest.fixture(scope="session")
def slurm_daemons(cluster_network):
    with parts_of_a_cluster() as stack:
        yield clusters.SlurmDaemons(cluster_network, stack)


@pytest.fixture
def cluster(cluster_network, jobmeter):
    return clusters.Cluster(cluster_network, jobmeter)


@pytest.fixture
def slurm(slurm_daemons, cluster):
    instance = clusters.Slurm(slurm_daemons, cluster)
    yield instance
    instance.cancel_everything()


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(k, [])) for k in ("passed", "failed", "error", "skipped")
        )
        reporter.write_line(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
