"""The tarball and the wheel in dist/."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

from helpers.agents import Agent, make_certificate
from helpers.harness import BUILD, ROOT
from helpers.installed import ELF, check_files, check_program, check_python, run, without_the_checkout

pytestmark = pytest.mark.plain_only
(TARBALL,), (WHEEL,) = ROOT.glob("dist/*.tar.gz"), ROOT.glob("dist/*.whl")
(SYSROOT,) = BUILD.glob("package/conda/*-conda-linux-gnu/sysroot")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "--extract", "--strip-components=1", "--file", TARBALL, "-C", folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-index", WHEEL)
    return folder


@pytest.fixture
def portable(jobmeter, unpacked):
    jobmeter.program = str(unpacked / "bin/jobmeter")
    return jobmeter


def binaries(prefix):
    return [
        path
        for path in prefix.rglob("*")
        if path.is_file() and not path.is_symlink() and path.read_bytes().startswith(ELF)
    ]


@pytest.mark.parametrize("kind", ["unpacked", "environment"])
def test_nothing_needs_more_than_glibc_2_28(request, kind):
    prefix = request.getfixturevalue(kind)
    (loader,) = SYSROOT.glob("lib64/ld-2.28.so")
    assert len(binaries(prefix)) > 20
    for path in binaries(prefix):
        needed = run("readelf", "--version-info", path).partition("Version needs")[2]
        for version in re.findall(r"Name: GLIBC_(\S+)", needed):
            assert version[0].isdigit() and [*map(int, version.split("."))] <= [2, 28], (path, version)
        for places in re.findall(r"path: \[(.*)\]", run("readelf", "--dynamic", path)):
            assert all(place.startswith("$ORIGIN") for place in places.split(":")), path
        assert bytes(BUILD) not in path.read_bytes(), path
        # As ldd -r does, the old loader binds every symbol.
        tracing = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1"}
        command = [loader, "--inhibit-cache", "--library-path", SYSROOT / "lib64", path]
        said = subprocess.run(command, env=tracing, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        assert "libc.so.6" in said or "statically linked" in said or "libicudata" in path.name, (path, said)
        for line in said.splitlines():
            assert not re.search("not found|undefined", line) or re.search("libmpi|MPI_|ompi_", line), (path, line)
            assert " => /" not in line or str(prefix) in line or str(SYSROOT) in line or "libmpi" in line, (path, line)


def test_tarball_at_a_path_with_spaces_and_accents(jobmeter, unpacked, unshare):
    moved = shutil.copytree(unpacked, jobmeter.home / "mes outils é", symlinks=True)
    # A site's modules must not displace the bundled libraries.
    (jobmeter.home / "libjansson.so.4").touch()
    jobmeter.env["LD_LIBRARY_PATH"] = str(jobmeter.home)
    check_program(jobmeter, moved / "bin/jobmeter", without_the_checkout(unshare))


def test_tarball_has_every_part(portable, unpacked):
    check_files(portable, unpacked)
    notices = unpacked / "share/doc/jobmeter/third-party"
    names = [line.split()[0] for line in (notices / "index.txt").read_text().splitlines()]
    assert {"inih", "jansson", "hdf5", "cairo", "libcurl", "openssl", "libmicrohttpd", "ncurses"} <= {*names}
    assert {"elfutils", "libiberty", "uthash"} <= {*names}
    for name in names:
        assert any(path.is_file() and path.name != "recipe.tar.gz" for path in (notices / name).rglob("*")), name


def test_wheel(jobmeter, environment, unshare):
    assert WHEEL.name.endswith(f"-py3-none-manylinux_2_28_{platform.machine()}.whl")
    check_program(jobmeter, environment / "bin/jobmeter", without_the_checkout(unshare))
    check_python(jobmeter, environment, without_the_checkout(unshare))
    check_files(jobmeter, environment)


def test_wheel_in_a_target_folder(jobmeter, environment):
    run(environment / "bin/pip", "install", "--no-index", "--target", jobmeter.home, WHEEL)
    check_program(jobmeter, jobmeter.home / "bin/jobmeter")


def test_as_pid_1_of_an_image_that_holds_only_glibc_2_28(jobmeter, unpacked, unshare):
    root = jobmeter.home / "image"
    shutil.copytree(unpacked, root / "opt/jobmeter", symlinks=True)
    for name in "lib", "lib64":
        shutil.copytree(SYSROOT / "lib64", root / name, symlinks=True)
    shutil.copy(SYSROOT / "usr/bin/getconf", root)
    script = 'cd "$0"; mkdir -p proc sys dev; for d in proc sys dev; do mount --rbind /$d $d; done; exec chroot . "$@"'
    image = [*unshare("--pid", "--fork", "--mount-proc"), "sh", "-c", script, root]
    jobmeter.program = "/opt/jobmeter/bin/jobmeter"
    assert jobmeter.record("/getconf", "GNU_LIBC_VERSION", prefix=image).stdout == "glibc 2.28\n"
    job = jobmeter.program, "attach", "--machine", "--duration", "0.5", "--output-dir", "other"
    assert jobmeter.record(*job, prefix=image).summary["run"]["samples"] > 3
    for name in "run.hdf5", "run.png":
        assert jobmeter("report", "-o", name, prefix=image).stderr == ""
    assert len(list(root.glob("jobmeter-results/*/*/report.html"))) == 2
    assert (root / "run.hdf5").read_bytes().startswith(b"\x89HDF")
    # Without the bundled font, cairo falls back on one of strokes.
    (root / "opt/jobmeter/libexec/jobmeter/fonts/DejaVuSans.ttf").unlink()
    jobmeter("report", "-o", "strokes.png", prefix=image)
    assert (root / "run.png").read_bytes() != (root / "strokes.png").read_bytes()


def test_top_finds_the_machines_terminfo(portable, terminal):  # noqa: F811
    terminal.top()
    terminal.shows(r"^CPU +[▇·]+ +\d+%")
    terminal.quit()


def test_tls_trusts_the_machines_authorities_and_no_others(portable, unshare):
    cert, key = make_certificate(portable.folder)
    agent = Agent(portable, "--cert", cert, "--key", key)
    fleet = "fleet", "--format", "json", "--hosts", agent.url
    assert "certificate" in portable(*fleet, status=None).stdout
    for bundle in "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt":
        script = f'mount -t tmpfs none /etc && install -D "$0" {bundle} && exec "$@"'
        answer = portable(*fleet, prefix=[*unshare("--mount"), "sh", "-c", script, cert]).stdout
        assert json.loads(answer)[0]["cpu_count"] == os.cpu_count()


@pytest.mark.parametrize("family", ["openmpi", "mpich"])
def test_gather_uses_the_machines_mpi(portable, family):
    portable.record("--name", "job", "--run-id", "1", "true")
    portable.env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    if family == "mpich":
        # Debian alone gives the library another name.
        library = f"{run('pkg-config', '--variable=libdir', 'mpich').strip()}/libmpich.so"
        (portable.home / "libmpi.so.12").symlink_to(library)
        portable.env["LD_LIBRARY_PATH"] = str(portable.home)
    assert "which had 1" in portable("gather", "job/1", prefix=[f"mpirun.{family}", "-n", "1"]).stderr
