"""The .deb in dist/, installed by dpkg into a private view of this machine."""

import os
import re
import subprocess

import pytest

from helpers.harness import ROOT
from helpers.installed import check_files, check_program, run, without_the_checkout

pytestmark = pytest.mark.plain_only
(DEB,) = ROOT.glob("dist/*.deb")
OVERLAY = """for folder in usr etc var; do
    mkdir -p "$0/$folder" "$0/work-$folder"
    mount -t overlay -o "lowerdir=/$folder,upperdir=$0/$folder,workdir=$0/work-$folder" none "/$folder" || exit
done
mount -t tmpfs none /run && exec "$@"
"""


def test_lintian_has_no_complaint():
    run("lintian", "--fail-on", "error,warning", DEB)


def test_it_depends_on_every_library_but_mpi():
    depends, suggests = (run("dpkg-deb", "--field", DEB, field) for field in ("Depends", "Suggests"))
    for library in "jansson", "inih", "utf8proc", "cairo", "hdf5", "curl", "microhttpd", "ncurses":
        assert f"lib{library}" in depends
    assert "mpi" not in depends and "libopenmpi" in suggests and "libmpich" in suggests


def test_unpacked(jobmeter, unshare):
    run("dpkg-deb", "--extract", DEB, jobmeter.home)
    check_program(jobmeter, jobmeter.home / "usr/bin/jobmeter", without_the_checkout(unshare))
    check_files(jobmeter, jobmeter.home / "usr")


@pytest.mark.skipif(os.geteuid() != 0, reason="dpkg needs root")
def test_installed_and_purged(jobmeter, unshare):
    changes = jobmeter.home / "changes"
    inside = [*unshare("--mount"), "sh", "-c", OVERLAY, str(changes)]
    if subprocess.run([*inside, "true"]).returncode != 0:
        pytest.skip("overlays cannot be mounted here")
    run(*inside, "dpkg", "--install", DEB, env=jobmeter.env)
    script = "jobmeter run true && jobmeter report -o run.hdf5 && man -w jobmeter-run && ldconfig -p"
    script += " && echo pass >script.py && jobmeter perun monitor script.py"
    hidden = [*inside, *without_the_checkout(unshare)]
    assert "libjobmeter.so.0" in run(*hidden, "sh", "-c", script, env=jobmeter.env, cwd=jobmeter.folder)
    run(*inside, "systemd-analyze", "verify", "jobmeter-agent.service")
    assert run(*inside, "sh", "-c", "systemctl is-enabled jobmeter-agent; true") == "disabled\n"
    run(*inside, "dpkg", "--purge", "jobmeter", env=jobmeter.env)
    assert [path for path in changes.rglob("*") if re.search("jobmeter", path.name) and not path.is_char_device()] == []
