"""The file after -o: it keeps its permissions, a descriptor keeps what it has, and no input is replaced."""

import gzip
import os
import shutil
import stat
import struct

import pytest

from helpers.perun_files import write_run

pytestmark = pytest.mark.sanitized_only

LOG = "timestamp, utilization.gpu [%]\n" + "".join(f"2026/03/01 10:00:0{second}.000, 50 %\n" for second in range(5))
COMMANDS = {
    "report": ["report", "g.csv"],
    "table": ["report", "g.csv", "--group-by", "name"],
    "compare": ["compare", "g.csv", "g.csv"],
}
ACCESS_LIST = "system.posix_acl_access"


@pytest.fixture(autouse=True)
def log(jobmeter):
    (jobmeter.folder / "g.csv").write_text(LOG)
    return jobmeter.folder / "g.csv"


def shell(jobmeter, line, **options):
    """In the line, $0 is the program."""
    return jobmeter(prefix=["bash", "-c", line], **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_file_keeps_its_mode(jobmeter, command):
    out = jobmeter.folder / "out.md"
    (jobmeter.folder / "link.md").symlink_to("out.md")
    for name, mode, umask in ("out.md", 0o600, 0o022), ("out.md", 0o664, 0o077), ("link.md", 0o640, 0o022):
        out.write_text("old")
        out.chmod(mode)
        jobmeter(*COMMANDS[command], "-o", name, umask=umask)
        assert stat.S_IMODE(out.stat().st_mode) == mode and out.read_text() != "old"
    assert (jobmeter.folder / "link.md").is_symlink()
    assert sorted(os.listdir(jobmeter.folder)) == ["g.csv", "link.md", "out.md"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_file_keeps_its_owner_and_group(jobmeter):
    out = jobmeter.folder / "out.txt"
    out.touch(0o640)
    os.chown(out, 12345, 23456)
    jobmeter("report", "g.csv", "-o", out)
    assert (out.stat().st_uid, out.stat().st_gid) == (12345, 23456)


def test_file_keeps_its_access_list(jobmeter):
    """The list shuts the file's group out, although the mode shows the group's bits set."""
    out, nobody = jobmeter.folder / "out.txt", 0xFFFFFFFF
    out.touch()
    entries = (1, 6, nobody), (2, 4, os.geteuid()), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(out, ACCESS_LIST, access)
    except OSError:
        pytest.skip("this file system has no access lists")
    jobmeter("report", "g.csv", "-o", out)
    assert os.getxattr(out, ACCESS_LIST) == access


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("way", ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/5 5>> log", "link >> log"])
def test_descriptor_keeps_what_it_has(jobmeter, command, way):
    (jobmeter.folder / "log").write_text("earlier\n")
    (jobmeter.folder / "link").symlink_to("/proc/self/fd/1")
    shell(jobmeter, f'"$0" {" ".join(COMMANDS[command])} -o {way}')
    text = (jobmeter.folder / "log").read_text()
    assert text.startswith("earlier\n") and text.endswith(jobmeter(*COMMANDS[command]).stdout)


def test_descriptor_goes_on_where_the_shell_is(jobmeter):
    shell(jobmeter, '{ echo before; "$0" report g.csv -o /dev/stdout; echo after; } > log')
    assert (jobmeter.folder / "log").read_text() == f"before\n{jobmeter('report', 'g.csv').stdout}after\n"


@pytest.mark.parametrize(
    "line",
    [
        '"$0" report - -o g.csv < g.csv',
        '"$0" report /dev/stdin -o g.csv < g.csv',
        '"$0" report - -o /dev/stdin < g.csv',
        '"$0" report - --group-by name -o g.csv < g.csv',
        '"$0" compare - copy.csv -o g.csv < g.csv',
        'ln -s g.csv link; "$0" report - -o link < g.csv',
        'cat g.csv | "$0" report - -o g.csv',
        '"$0" report <(head -4 g.csv) -o g.csv',
        'zcat g.csv.gz | "$0" report - -o g.csv.gz',
        '"$0" report g.csv >> g.csv',
        '"$0" report g.csv -o /dev/stdout >> g.csv',
    ],
)
def test_output_replaces_no_input(jobmeter, log, line):
    shutil.copy(log, jobmeter.folder / "copy.csv")
    (jobmeter.folder / "g.csv.gz").write_bytes(packed := gzip.compress(LOG.encode()))
    assert "which the output would" in shell(jobmeter, line, status=1).stderr
    assert log.read_text() == LOG and (jobmeter.folder / "g.csv.gz").read_bytes() == packed


@pytest.mark.parametrize("name", ["out.md", "out.json", "out.txt", "out.html"])
def test_piped_report_can_be_written_again(jobmeter, name):
    for _ in range(2):
        jobmeter("report", "-", "-o", name, input=LOG)


def test_one_run_does_not_replace_peruns_many(jobmeter):
    run = write_run(jobmeter.folder / "run")
    for _ in range(2):
        jobmeter("report", run, "-o", "one.hdf5")
        jobmeter("perun", "monitor", "--data-out", ".", "-b", "true")
    assert "holds measurements" in jobmeter("report", run, "-o", "true.hdf5", status=1).stderr
