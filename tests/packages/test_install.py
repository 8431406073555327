"""`cmake --install`, and the man pages. scripts/package tests the packages."""

import re
import subprocess

import pytest

from helpers.harness import BUILD
from helpers.installed import check_files, check_program, run, without_the_checkout

pytestmark = pytest.mark.plain_only


def test_installation_works_after_a_move_and_without_the_checkout(jobmeter, unshare):
    run("cmake", "--install", BUILD, "--prefix", jobmeter.home / "first")
    prefix = (jobmeter.home / "first").rename(jobmeter.home / "moved")
    check_program(jobmeter, prefix / "bin" / "jobmeter", without_the_checkout(unshare))
    check_files(jobmeter, prefix)
    assert (prefix / "lib/systemd/system/jobmeter-agent.service").exists()


def man(jobmeter, name):
    command = ["man", "--warnings=w", "--manpath", BUILD / "man", name]
    result = subprocess.run(command, env=jobmeter.env | {"MANWIDTH": "80"}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), name
    return result.stdout


@pytest.mark.costly
def test_man_pages_say_all_that_the_help_does(jobmeter):
    overview = man(jobmeter, "jobmeter")
    for words in jobmeter.commands():
        assert f"jobmeter-{words[0]}(1)" in "".join(overview.split())
        page = "".join(man(jobmeter, "-".join(["jobmeter", *words])).split())
        text = re.sub(r"^(Usage|Options|Examples|Subcommands.*):", "", jobmeter(*words, "--help").stdout, flags=re.M)
        assert [word for word in text.split() if word not in page] == [], words


def test_man_page_of_the_settings_has_them_all(jobmeter):
    keys = re.findall(r"^# (\w+) =", jobmeter("config", "--default").stdout, re.M)
    assert keys and re.findall(r"Also JOBMETER_(\w+)", man(jobmeter, "jobmeter.ini")) == [key.upper() for key in keys]
