"""What every installation must do, however it got there."""

import os
import shlex
import subprocess

from helpers.harness import ROOT

ELF = b"\x7fELF"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result.stdout


def without_the_checkout(unshare):
    """The words that start a command which sees an empty folder in place of the checkout and its build trees."""
    return [*unshare("--mount"), "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(ROOT)]


def check_program(jobmeter, program, prefix=()):
    """It is native, records a job without changing its environment, and writes each kind of file."""
    jobmeter.program = str(program)
    assert program.read_bytes().startswith(ELF)
    result = jobmeter.record("--run-id", "first", "sh", "-c", "sleep 1.2; env", prefix=prefix)
    plain = run(*prefix, "sh", "-c", "sleep 0; env", env=jobmeter.env, cwd=jobmeter.folder)
    assert {line for line in result.stdout.splitlines() if not line.startswith("JOBMETER_")} == {*plain.splitlines()}
    assert result.summary["run"]["state"] == "complete" and result.summary["job"]["peak_memory_bytes"] > 0
    assert result.summary["profile"]["layers"]["native"]["available"]
    assert "sleep" in {wait["kind"] for wait in result.summary["profile"]["waits"]}
    (report,) = jobmeter.folder.glob("jobmeter-results/*/first/report.html")
    assert "Dygraph" in report.read_text()
    for name, start in ("run.hdf5", b"\x89HDF"), ("run.png", b"\x89PNG"):
        jobmeter("report", report.parent, "--output", name, prefix=prefix)
        assert (jobmeter.folder / name).read_bytes().startswith(start)
    assert jobmeter.report("run.hdf5", prefix=prefix)["run"]["wall_seconds"] > 0.2
    (jobmeter.folder / "script.py").write_text("import perun; perun.monitor()(lambda: print('ran'))()")
    assert "ran" in jobmeter("perun", "monitor", "script.py", prefix=prefix).stdout
    assert (jobmeter.folder / "perun_results" / "script.hdf5").exists()


def check_files(jobmeter, prefix):
    helpers = {path.name for path in (ROOT / "src" / "libexec").iterdir() if (path / "main.c").exists()}
    assert {path.name.split("-")[1] for path in prefix.glob("libexec/jobmeter/jobmeter-*")} == helpers
    for pattern in (
        "share/man/man1/jobmeter-run.1*",
        "share/bash-completion/completions/jobmeter",
        "share/zsh/*/_jobmeter",
        "share/jobmeter/integrations/deadline/JobMeter/JobMeter.py",
        "share/jobmeter/integrations/prometheus/alerts.yml",
        "share/doc/jobmeter/docs/install.md",
        "share/doc/jobmeter/third-party/dygraphs/copyright",
        "share/doc/jobmeter/third-party/d3-flame-graph/copyright",
    ):
        assert list(prefix.glob(pattern)), pattern
    description = next(prefix.glob("lib*/**/pkgconfig/jobmeter.pc"))
    search = os.environ | {"PKG_CONFIG_PATH": str(description.parent)}
    escaped = subprocess.check_output(["pkg-config", "--cflags", "--libs", "jobmeter"], env=search)
    # It escapes byte by byte.
    flags = [os.fsdecode(flag.encode("latin-1")) for flag in shlex.split(escaped.decode("latin-1"))]
    example = prefix / "share/doc/jobmeter/examples/regions/regions.c"
    run("cc", example, *flags, f"-Wl,-rpath,{description.parent.parent}", "-o", jobmeter.folder / "marked")
    assert jobmeter.record("./marked").summary["regions"]


def check_python(jobmeter, environment, prefix):
    example = environment / "share/doc/jobmeter/examples/measure.py"
    run(*prefix, environment / "bin/python", example, env=jobmeter.env, cwd=jobmeter.folder)
    assert len(jobmeter.report()["regions"]) == 2
    job = environment / "bin/python", "-c", "import time\ndef nap(): time.sleep(1)\nnap()"
    assert "nap" in {row["function"] for row in jobmeter.record(*job, prefix=prefix).summary["profile"]["functions"]}


def build(folder, *options, env=None):
    """With warnings as errors. Returns what configuring said."""
    said = run("cmake", "-S", ROOT, "-B", folder, "-DJOBMETER_WERROR=ON", *options, env=env)
    run("cmake", "--build", folder, "--parallel", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count()), env=env)
    return said
