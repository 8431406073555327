"""The command line: settings, metadata, formats and errors."""

import json
import os
import re
import subprocess

import pytest

from helpers.harness import ROOT, label
from helpers.reports import saved_summary

COMMANDS = ["run", "attach", "mark", "compare", "report", "list", "sensors", "metadata", "config", "status", "agent"]
COMMANDS += ["top", "fleet", "fit"]


def test_summary_has_the_fields_of_the_contract(jobmeter):
    summary = jobmeter.record("--name", "my job", "--run-id", "one", "sleep", "0.25").summary
    folder = jobmeter.folder / "jobmeter-results" / "my job" / "one"
    assert json.loads((folder / "summary.json").read_text()) == summary == jobmeter.report()
    fields = {
        "run": "name id command tags started state exit_code signal timed_out wall_seconds samples world_size attempt "
        "version factors",
        "job": "cpu_seconds cpu_cores_allowed peak_memory_bytes memory_limit_bytes read_bytes written_bytes",
    }
    for section, names in fields.items():
        assert set(names.split()) <= set(summary[section])
    energy = {"joules", "cpu_joules", "dram_joules", "gpu_joules", "mean_watts", "facility_joules", "co2_grams", "cost"}
    assert set(summary["energy"]["metered"]) == set(summary["energy"]["job"]) == energy
    assert (summary["schema"], summary["nodes"][0]["ranks"], summary["ranks"][0]["exit_code"]) == (1, [0], 0)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", summary["run"]["started"])


def test_quality_points_at_fields_and_explains_every_unknown_figure(jobmeter, gpus):
    summary = jobmeter.record("true").summary
    for pointer, entry in summary["quality"].items():
        value = summary
        for key in pointer.split("/")[1:]:
            value = value[int(key) if isinstance(value, list) else key]
        assert entry["reason"]
        assert (value is None) == (entry["label"] == "unavailable"), pointer
    for pointer, section in ("/job", summary["job"]), ("/gpus/0", summary["gpus"][0]):
        for key in section.keys() - {"used_by_others"}:
            assert section[key] is not None or label(summary, f"{pointer}/{key}") == "unavailable"


def test_text_summary_fits_one_screen(jobmeter, gpus):
    gpus.set(gpus=8)
    result = jobmeter("run", "sh", "-c", "sleep 5 >/dev/null 2>&1 & sleep 0.3; exit 2", status=2)
    lines = result.stderr.splitlines()
    assert result.stdout == ""
    assert lines[0].startswith("jobmeter: sh failed with status 2 after")
    assert len(lines) <= 23 and max(map(len, lines)) <= 80 and "\x1b" not in result.stderr
    assert jobmeter("run", "--quiet", "true").stderr == ""
    assert len(jobmeter("run", "--summary", "json", "true").stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["/bin/true"], "true"),
        (["env", "A=1", "nice", "-n", "5", "sh", "./steps/train.sh", "other.sh"], "train"),
        (["sh", "-c", "true x.py"], "sh"),
        (["./mpirun.mpich", "-f", "/bin/false", "-n", "2", "/bin/true"], "true"),
        (["timeout", "-s", "KILL", "5", "true"], "true"),
        (["./.. \x1b[31m"], "_.___31m"),
    ],
)
def test_default_name(jobmeter, command, name):
    os.symlink("/bin/true", jobmeter.folder / ".. \x1b[31m")
    os.symlink("/bin/true", jobmeter.folder / "mpirun.mpich")
    assert jobmeter.record(*command, status=None).summary["run"]["name"] == name


def test_secrets_and_the_environment_stay_out(jobmeter):
    arguments = ["--token", "hunter1", "--api-key=hunter2", "DB_PASSWORD=hunter3", "postgres://me:hunter4@db/x"]
    arguments += [
        "curl -H 'Authorization: Bearer hunter5' --password hunter6",
        "--max-tokens",
        "512",
        "--keyword",
        "cat",
    ]
    result = jobmeter.record("true", *arguments, env={"PRIVATE": "hunter7", "SLURM_JOB_ID": "4242"})
    stored = b"".join(path.read_bytes() for path in jobmeter.folder.rglob("*") if path.is_file())
    assert b"hunter" not in stored and "hunter" not in result.stderr
    run = result.summary["run"]
    assert run["command"][1:4] + run["command"][-4:] == ["--token", "***", "--api-key=***", *arguments[-4:]]
    assert run["scheduler"] == {"name": "slurm", "job_id": "4242", "options": []}
    assert result.summary["nodes"][0]["system"]["kernel"] == os.uname().release


@pytest.mark.plain_only
def test_odd_and_huge_command_lines(jobmeter):
    command = jobmeter.record("true", b"caf\xe9", "a\nb", *["x" * 1000] * 400).summary["run"]["command"]
    assert command[:3] == ["true", "caf\ufffd", "a\nb"]
    assert re.fullmatch(r"\[\d+ more arguments\]", command[-1])


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(jobmeter):
    os.symlink("/bin/sleep", jobmeter.folder / '=1,"\x1b[2J\n')
    (jobmeter.folder / "tmp").mkdir()
    result = jobmeter("run", "sh", "-c", "./=* 30 >/dev/null 2>&1 & sleep 0.4")
    assert "\x1b" not in result.stderr
    assert '0/=1,"\x1b[2J\n' in {row["entity"] for row in jobmeter.samples()}


def test_host_that_looks_like_a_formula_stays_text(jobmeter, unshare):
    rename = 'printf =cmd > /proc/sys/kernel/hostname || exit 77; exec "$@"'
    if jobmeter("run", "true", prefix=[*unshare("--uts"), "sh", "-c", rename, "sh"], status=None).returncode == 77:
        pytest.skip("the host name cannot be set here")
    assert {row["host"] for row in jobmeter.samples()} == {"'=cmd"}


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("srun -N 2 --gpus=4 -l python t.py -n 3", "srun -N 2 --gpus=4 -l jobmeter run -- python t.py -n 3"),
        ("mpirun -np 4 -H a:2,b:2 --mca x y ./app", "mpirun -np 4 -H a:2,b:2 --mca x y jobmeter run -- ./app"),
        ("mpirun --hostfile hosts ./app", "mpirun --hostfile hosts jobmeter run -- ./app"),
        ("docker run --rm -it -e TOKEN=abc image t", "docker run --rm -it -e 'TOKEN=***' image jobmeter run -- t"),
        ("env A=1 ssh -p 22 host make", "env A=1 ssh -p 22 host jobmeter run -- make"),
        ("kubectl exec pod -- make", "kubectl exec pod -- jobmeter run -- make"),
        ("sbatch job.sh", "in its script"),
        ("mpirun -np 4 ./app -H b", None),
        ("mpirun -H localhost:4 ./app", None),
        ("docker images", None),
    ],
)
def test_work_that_runs_elsewhere(jobmeter, command, advice):
    for launcher in "srun", "mpirun", "docker", "ssh", "kubectl", "sbatch":
        (jobmeter.home / launcher).write_text("#!/bin/sh\necho started >&2\n")
        (jobmeter.home / launcher).chmod(0o755)
    (jobmeter.folder / "hosts").write_text("# two\nlocalhost slots=2\nother-node slots=2\n")
    jobmeter.env["PATH"] = f"{jobmeter.home}:{jobmeter.env['PATH']}"
    for words in command.split(), ["sh", "-c", f"cd . && {command}"]:
        result = jobmeter.record(*words)
        at_start = result.stderr.partition("started\n")[0]
        assert advice in at_start if advice else at_start == ""
        assert label(result.summary, "/job/cpu_seconds") == ("partial" if advice else "measured")


def test_settings_from_weakest_to_strongest(jobmeter):
    def name(*flags, **options):
        return jobmeter.record(*flags, "true", **options).summary["run"]["name"]

    (jobmeter.home / ".config").mkdir()
    (jobmeter.home / ".config" / "jobmeter.ini").write_text("name =\u00a0user\n")
    assert name() == "user"
    (jobmeter.folder / ".jobmeter.ini").write_bytes("[jobmeter]\r\nName: folder # why\r\n".encode("utf-16"))
    assert name() == "folder"
    assert name(env={"JOBMETER_NAME": "variable"}) == "variable"
    assert name("--name", "flag", env={"JOBMETER_NAME": "variable"}) == "flag"


def test_config_reads_back(jobmeter):
    def entries(text):
        return [line for line in text.splitlines() if not line.startswith("# (from")]

    saved = jobmeter("config", "--name", "a #b", "--interval", "250ms", env={"JOBMETER_PUE": "1.4"}).stdout
    assert "# (from JOBMETER_PUE)\npue = 1.4" in saved
    (jobmeter.folder / ".jobmeter.ini").write_text(saved)
    assert entries(jobmeter("config").stdout) == entries(saved)
    (jobmeter.folder / ".jobmeter.ini").write_text("broken")
    assert "\n# pue = 1\n" in jobmeter("config", "--default").stdout


@pytest.mark.parametrize(
    ("arguments", "env", "ini", "words"),
    [
        (["--interval", "0.001"], {}, "", "at least 0.01"),
        (["--interval", "0,5"], {}, "", "with a point"),
        (["--timeout", "nan"], {}, "", "not a valid timeout"),
        (["--name", "../up"], {}, "", "without '/'"),
        (["--summary", "xml"], {}, "", "text|json|none"),
        (["--intervall=1"], {}, "", "did you mean --interval"),
        (["--int", "1"], {}, "", "did you mean --interval"),
        (["--quiet=1"], {}, "", "takes no value"),
        (["-Z"], {}, "", "unknown option -Z"),
        ([], {"JOBMETER_PUE": "0.5"}, "", "JOBMETER_PUE"),
        ([], {"JOBMETER_SYSFS": "/no/such"}, "", "no such folder"),
        ([], {}, "\ninterval = soon", "line 2: 'soon' is not a valid interval"),
    ],
)
def test_bad_setting_is_refused_before_the_job_starts(jobmeter, arguments, env, ini, words):
    (jobmeter.folder / ".jobmeter.ini").write_text(ini)
    assert words in jobmeter("run", *arguments, "touch", "started", env=env, status=125).stderr
    assert [path.name for path in jobmeter.folder.iterdir()] == [".jobmeter.ini"]


def test_usage_errors(jobmeter):
    assert "needs a command" in jobmeter("run", status=125).stderr
    assert "needs a value" in jobmeter("run", "--name", status=125).stderr
    assert "jobmeter run -- python3" in jobmeter("python3", "train.py", status=2).stderr
    assert "did you mean 'report'" in jobmeter("reprot", status=2).stderr
    assert "did you mean 'report'" in jobmeter("help", "reprot", status=2).stderr
    assert "did you mean 'monitor'" in jobmeter("perun", "moniter", status=2).stderr
    assert "it has monitor, export" in jobmeter("perun", "train.py", status=2).stderr
    assert "the formats are text, json, csv" in jobmeter("report", "--format", "xml", status=2).stderr
    assert "takes no argument" in jobmeter("sensors", "gpu", status=2).stderr
    assert "there is no run in jobmeter-results" in jobmeter("report", status=1).stderr


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("words", "choices"),
    [
        ("list --format", "text or json"),
        ("sensors --format", "text or json"),
        ("fit --format", "text or json"),
        ("status --format", "text, json or line"),
        ("fleet --format", "text, json or csv"),
        ("viewer connect --mode", "ssh or proxy"),
    ],
)
def test_a_flag_takes_only_its_choices(jobmeter, words, choices):
    message = f"unknown {words.split('--')[1]} 'text|json'; it must be {choices}\n"
    assert message in jobmeter(*words.split(), "text|json", status=2).stderr


def test_help_and_version(jobmeter):
    assert re.fullmatch(r"jobmeter \d+\.\d+\.\d+\n", jobmeter("--version").stdout)
    for words in ("run",), ("viewer", "create"), ("perun", "monitor"):
        assert jobmeter("help", *words).stdout == jobmeter(*words, "--help").stdout
    assert jobmeter("version").stdout == jobmeter("--version").stdout
    overview = jobmeter("--help").stdout
    assert jobmeter("help", "help").stdout == overview
    assert max(map(len, overview.splitlines())) <= 80
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        text = jobmeter(command, "--help").stdout
        assert f"Examples:\n  jobmeter {command}" in text
        assert max(map(len, text.splitlines())) <= 80


def test_list_and_choosing_a_run(jobmeter):
    for name, status in ("b", 0), ("a", 4), ("b", 5):
        jobmeter("run", "--name", name, "--run-id", "x", "sh", "-c", f"exit {status}", status=status)
    entries = json.loads(jobmeter("list", "--format", "json").stdout)
    assert [(e["name"], e["id"], e["exit_code"]) for e in entries] == [("b", "x", 0), ("a", "x", 4), ("b", "x-2", 5)]
    assert re.search(r"^a/x .* failed \(4\)", jobmeter("list").stdout, re.MULTILINE)
    sources = [[], ["a"], ["b"], ["b/x"], ["jobmeter-results/a/x/summary.json"]]
    assert [jobmeter.report(*source)["run"]["exit_code"] for source in sources] == [5, 4, 5, 0, 4]
    assert "not different nodes of one run" in jobmeter("report", "a", "a", status=1).stderr


@pytest.mark.sanitized_only
def test_no_output_replaces_a_summary(jobmeter):
    jobmeter("run", "true")
    summary = jobmeter.recording().with_name("summary.json")
    jobmeter("report", "-o", summary)
    jobmeter("report", "-o", "kept.json")
    for words in (
        ["report", "kept.json", "-f", "markdown", "-o", "kept.json"],
        ["report", "-f", "html", "-o", summary],
        ["compare", "true", "true", "-o", summary],
    ):
        assert "would replace" in jobmeter(*words, status=1).stderr
    assert jobmeter.report("kept.json") == jobmeter.report(summary)


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    "words",
    [
        ["workload-analyzer", "true", "--output-dir", "/dev/null/x"],
        ["perun", "monitor", "--data_out", "/dev/null/x", "-b", "true"],
    ],
)
def test_another_tools_command_line_also_tells_its_own_failure_from_the_jobs(jobmeter, words):
    assert "/dev/null/x" in jobmeter(*words, status=125).stderr


@pytest.mark.sanitized_only
def test_both_tables_of_runs_name_the_same_states(jobmeter):
    jobmeter("run", "--timeout", 0.05, "sleep", 60, status=124)
    jobmeter("run", "false", status=1)
    for words in ["list"], ["report", "jobmeter-results"]:
        assert re.findall(r"timed out|failed \S+", jobmeter(*words).stdout) == ["timed out", "failed (1)"]


def test_report_to_a_file(jobmeter):
    jobmeter("run", "true")
    assert jobmeter("report", "-o", "out.csv").stdout == ""
    assert (jobmeter.folder / "out.csv").read_text().startswith("host,seconds,")
    assert "would replace" in jobmeter("report", "-o", jobmeter.recording(), status=1).stderr
    assert "out.pdf is plain text" in jobmeter("report", "-o", "out.pdf").stderr
    assert "out.csv is plain text" in jobmeter("compare", "true", "true", "-o", "out.csv").stderr
    assert jobmeter("report", "-o", "out.txt").stderr == jobmeter("report", "-f", "text", "-o", "out.pdf").stderr == ""
    assert "No such file" in jobmeter("report", "-o", "missing/out.txt", status=1).stderr
    with open("/dev/full", "w") as full:
        assert "No space left" in jobmeter("report", stdout=full, status=1).stderr


@pytest.mark.plain_only
def test_quickstart_records_the_command(jobmeter):
    command = [ROOT / "scripts" / "quickstart", "sh", "-c", "cat; exit 3"]
    result = subprocess.run(command, cwd=jobmeter.folder, input="text", capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (3, "text")
    assert "sh failed with status 3" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["-u", "admin:hunter"],
        ["curl --user admin:hunter url"],
        ["postgres://me:hunter/x@host/db"],
        ["--api-keys=hunter", "--access-tokens", "hunter", "--passwords", "hunter", "--passcode", "hunter"],
        ["--dbpass", "hunter", "OPENAIKEY=hunter"],
        ["set", "aws_secret_access_key", "hunter"],
        ["Bearer hunter", "Cookie: a=1; session=hunter"],
        ['["--token","hunter"]'],
    ],
    ids=lambda words: words[0],
)
@pytest.mark.plain_only
def test_forms_of_secrets(jobmeter, words):
    plain = ["--no-auth", "train.py", "-u", "1000:1000", "http://host:80/a@b", "make_key.py", "input"]
    command = jobmeter.record("true", *words, *plain).summary["run"]["command"]
    assert "hunter" not in " ".join(command) and command[-len(plain) :] == plain


@pytest.mark.parametrize("output", [[], ["-o", "-"]])
def test_folder_format_without_a_folder_is_wrong_usage(jobmeter, output):
    assert "name one with -o" in jobmeter("report", "--format", "tensorboard", *output, status=2).stderr


def test_summary_reads_well(jobmeter):
    summary = jobmeter.record("--name", "job", "true").summary
    assert " from " not in jobmeter("compare", "job", "job").stdout.partition("Time")[0]
    summary["job"] |= {"mean_cores": 0.001, "read_bytes": 9000, "total_read_bytes": 100}
    summary["energy"]["job"]["joules"] = 0.0137
    summary["verdict"] = "x" * 63 + " 5.3 s."
    text = jobmeter("report", saved_summary(jobmeter, summary)).stdout
    assert all(words in text for words in ("<0.01 of", "  5.3 s.\n"))
    markdown = jobmeter("report", "--format", "markdown", saved_summary(jobmeter, summary)).stdout
    assert "without mapped files" in markdown and "13.7 mJ" in markdown
