"""A job is recorded and reported in awkward surroundings. scripts/test-environments runs the whole suite in them."""

import os
import shutil
import subprocess

import pytest

from helpers.harness import ROOT, locale_env

pytestmark = pytest.mark.plain_only
# Twenty processes at once, and a known amount written.
JOB = "sh", "-c", "for i in $(seq 20); do sleep 0.7 & done; head -c 3000000 /dev/zero >/dev/null; wait; exit 3"


def check_core(jobmeter, *flags, **options):
    result = jobmeter.record("--name", "é ü", "--interval", "0.05", *flags, *JOB, status=3, **options)
    summary, folder = result.summary, jobmeter.folder / result.summary["run"]["folder"]
    assert (summary["run"]["state"], summary["warnings"]) == ("complete", [])
    assert 3_000_000 <= summary["job"]["total_written_bytes"] < 3_001_000
    assert summary["job"]["peak_processes"] > 10 and summary["job"]["peak_memory_bytes"] > 0
    assert jobmeter.report(folder.relative_to(jobmeter.folder), **options)["job"] == summary["job"]
    assert "é ü" in (folder / "report.html").read_text()
    return folder


def test_pid_namespace(jobmeter, unshare):
    check_core(jobmeter, prefix=unshare("--pid", "--fork", "--mount-proc"))


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to become another user")
def test_ordinary_user_under_hidepid(jobmeter, unshare):
    # A copy, since the checkout may be closed to other users.
    shutil.copy(jobmeter.program, jobmeter.folder)
    jobmeter.program = "./jobmeter"
    jobmeter.folder.chmod(0o777)
    hide = "sh", "-c", 'mount -t proc -o hidepid=2 proc /proc && "$@"; exit $?', "sh"
    nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    check_core(jobmeter, prefix=[*unshare("--pid", "--fork", "--mount"), *hide, *nobody])


def test_few_descriptors(jobmeter):
    check_core(jobmeter, prefix=["prlimit", "--nofile=64"])


def test_decimal_comma_and_a_path_with_spaces_and_accents(jobmeter):
    # It fails, for the categories that the file leaves out, but writes the locale.
    subprocess.run(
        ["localedef", "--quiet", "--force", "-i", ROOT / "tests/helpers/comma.locale", jobmeter.home / "comma"]
    )
    german = locale_env(jobmeter.home)
    assert subprocess.run(["/usr/bin/printf", "%.1f", "1"], env=german, capture_output=True).stdout == b"1,0"
    folder = check_core(jobmeter, "--output-dir", "à b/ç d", "--pue", "1.5", env=german)
    for kind in "text", "csv", "html", "markdown", "svg", "perun-json":
        arguments = "report", folder, "--format", kind
        assert jobmeter(*arguments, env=german).stdout == jobmeter(*arguments).stdout, kind
