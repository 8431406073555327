"""jobmeter perun monitor, sensors and metadata, and perun's Python interface, on one host."""

import json
import os
import platform
import re
import signal
import socket
import statistics
import subprocess
import sys

import pytest

from helpers import real_perun
from helpers.harness import BUILD, MIB, wait_until
from helpers.perun_files import tables
from helpers.perun_runs import only_run, results, runs, script, table_rows

HOST = socket.gethostname()


@pytest.fixture
def monitor(jobmeter):
    """The interpreter on the test's PATH has no perun, no jobmeter and no NumPy."""
    return lambda *arguments, **options: jobmeter("perun", "monitor", *arguments, **options)


@pytest.mark.plain_only
def test_a_script_leaves_the_same_files_as_under_real_perun(jobmeter, monitor):
    script(
        jobmeter,
        """
        import perun, sys, time
        from perun.data_model.data import DataNode, MetricType

        @perun.monitor()
        def step(): time.sleep(0.1)

        @perun.monitor(region_name="other")
        def epoch(): step(), step()

        def show(run: DataNode):
            first = run.nodes["0"]
            (host,) = first.nodes.values()
            runtime, ram = run.metrics[MetricType.RUNTIME], host.nodes["ram"].nodes["RAM_USAGE"]
            print("SEEN", run.id, run.type, sorted(run.nodes), run.metadata["post-processing.pue"], host.type,
                  runtime.metric_md.unit.value, ram.deviceType,
                  first.metrics["runtime"].agg.name, len(ram.raw_data.values) == len(ram.raw_data.timesteps) > 1,
                  sorted((name, float(region.runs_per_rank.mean)) for name, region in first.regions.items()))
            print("TIMES FIT", 0.2 <= runtime.min <= runtime.value <= runtime.max)

        perun.register_callback(show)
        epoch()
        print("SEEN", __name__, sys.argv)
        """,
    )
    words = ["--rounds=2", "--warmup_rounds=1", "-i", "one", "--pue=1.5", "--sampling_period=0.1", "-f", "csv"]
    words += ["app.py", "--rounds", "x"]
    ours = monitor(*words)
    theirs = real_perun.perun(jobmeter, "monitor", "--data_out", "theirs", *words)
    assert ours.stderr == "" and ours.stdout.splitlines()[:-1] == re.findall("SEEN.*", theirs)
    # perun's own times are those of its samples, which a busy machine delays.
    assert ours.stdout.endswith("TIMES FIT True\n")
    assert results(jobmeter) == set(os.listdir(jobmeter.folder / "theirs")) == {"app.hdf5", "app_one.csv"}


@pytest.mark.sanitized_only
def test_rounds_share_one_interpreter_and_runs_accumulate(jobmeter, monitor):
    (jobmeter.folder / "src").mkdir()
    (jobmeter.folder / "src/beside.py").write_text("rounds = []")
    text = (
        "import beside, os, sys\nbeside.rounds.append(os.getpid())\nprint(len(set(beside.rounds)), len(beside.rounds))"
    )
    (jobmeter.folder / "src/app.py").write_text(text + "\nos.chdir('/')\nsys.exit(0)")
    assert monitor("--rounds=2", "--warmup-rounds=1", "-i", "x", "src/app.py").stdout == "1 1\n1 2\n1 3\n"
    monitor("-i", "x", "src/app.py")
    monitor("-f", "json", "src/app.py")
    found = runs(jobmeter)
    assert [list(found[name]["nodes"][0]) for name in ("x", "x_1")] == [["0", "1"], ["0"]]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}", min(found))
    assert results(jobmeter) == {"app.hdf5", "app.json", "app_x.txt", "app_x_1.txt"}
    assert jobmeter.report("perun_results/jobmeter-results/app/x")["run"]["command"][1:] == ["src/app.py"]
    wait_until(lambda: not jobmeter.processes())


@pytest.mark.plain_only
def test_a_round_does_not_keep_the_memory_of_the_one_before(jobmeter, monitor):
    script(jobmeter, "class Held:\n    def __del__(self, print=print): print('freed')\nprint('made')\nheld = Held()")
    assert monitor("--rounds=2", "app.py").stdout.split() == ["made", "freed"] * 2


@pytest.mark.plain_only
def test_a_python_that_a_binary_starts_can_import_perun(jobmeter, monitor):
    monitor("-f", "json", "-b", "python3", "-c", "import perun, time; perun.monitor()(time.sleep)(0.1)")
    assert list(only_run(jobmeter, "python3")["nodes"][0]["0"]["regions"]) == ["sleep"]


@pytest.mark.plain_only
def test_the_job_outlives_its_recording(jobmeter):
    script(
        jobmeter, "import signal, sys\nsignal.signal(signal.SIGPIPE, signal.SIG_DFL)\nprint('ran', flush=True)\ninput()"
    )
    process = jobmeter.start("perun", "monitor", "--rounds=3", "app.py", stdin=subprocess.PIPE)
    process.stdout.readline()

    def only_session():
        # A helper that was just forked has the same name, until it gets a CPU and takes its own.
        found = [pid for pid, name in jobmeter.processes().items() if name == "jobmeter" and pid != process.pid]
        return len(found) == 1 and found[0]

    session = wait_until(only_session)
    os.kill(session, signal.SIGKILL)
    stdout, stderr = process.communicate("\n" * 3, timeout=60)
    assert (process.returncode, stdout, stderr.count("not recorded")) == (0, "ran\n" * 2, 1)


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(3)", 3),
        ("sys.exit('no data')", 1),
        ("1 / 0", 1),
        ("os.kill(os.getpid(), 11)", -signal.SIGSEGV),
        ("raise KeyboardInterrupt", -signal.SIGINT),
        ("os._exit(0)", 0),
    ],
)
def test_any_ending_gives_a_report_and_its_status(jobmeter, monitor, ending, status):
    script(jobmeter, f"import os, sys\nprint('ran', flush=True)\n{ending}")
    result = monitor("--rounds", "3", "-i", "x", "app.py", status=status)
    name = "failed_app" if status else "app"
    assert result.stdout == "ran\n" and results(jobmeter) == {f"{name}.hdf5", f"{name}_x.txt"}
    assert jobmeter.report("perun_results/jobmeter-results/app/x")["run"]["exit_code"] == (
        status if status >= 0 else 128 - status
    )
    if ending in ("1 / 0", "raise KeyboardInterrupt"):
        alone = subprocess.run(
            ["python3", "app.py"], cwd=jobmeter.folder, env=jobmeter.env, capture_output=True, text=True
        )
        assert alone.stderr in result.stderr


@pytest.mark.parametrize(
    "words", [["app.py"], ["-b", "-n", "failed_app", "python3", "app.py"]], ids=["script", "binary"]
)
@pytest.mark.plain_only
def test_sigterm_gives_a_report(jobmeter, words):
    script(jobmeter, "import time\nprint(flush=True)\ntime.sleep(60)")
    process = jobmeter.start("perun", "monitor", "-i", "x", *words)
    process.stdout.readline()
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM and results(jobmeter) == {"failed_app.hdf5", "failed_app_x.txt"}
    process.communicate()


@pytest.mark.plain_only
def test_children_mark_regions_and_do_not_repeat_rounds(jobmeter, monitor):
    script(
        jobmeter,
        """
        import multiprocessing, os, sys, time
        import perun

        @perun.monitor()
        def work(): time.sleep(0.05)

        if __name__ == "__main__":
            for method in "fork", "spawn":
                child = multiprocessing.get_context(method).Process(target=work)
                child.start(), child.join()
                assert child.exitcode == 0
            if os.fork():
                os.wait(), print("parent", flush=True)
        """,
    )
    assert monitor("--rounds", "2", "-f", "json", "app.py").stdout == "parent\n" * 2
    rounds = only_run(jobmeter)["nodes"][0].values()
    assert [each["regions"]["work"]["runs_per_rank"]["sum"] for each in rounds] == [2, 2]


@pytest.mark.sanitized_only
def test_lengths_of_calls_are_exact_however_many_share_a_sample(jobmeter, monitor):
    script(
        jobmeter,
        """
        import json, threading, time, perun
        lengths = {}

        def timed(name):
            lengths[name] = [], []

            def clocked(function, into):
                def call(*args):
                    start = time.monotonic()
                    function(*args)
                    into.append(time.monotonic() - start)
                return call

            return lambda function: clocked(perun.monitor(name)(clocked(function, lengths[name][0])), lengths[name][1])

        @timed("recursive")
        def descend(depth): time.sleep(0.05), depth and descend(depth - 1)

        @perun.monitor()
        class Model:
            size = 3

        serial, barrier = timed("serial")(time.sleep), threading.Barrier(3)
        together = timed("threads")(lambda: (barrier.wait(), time.sleep(0.1)))
        serial(0.02), serial(0.2), serial(0.05), descend(2)
        threads = [threading.Thread(target=together) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert Model().size == Model.size == 3
        print(json.dumps(lengths))
        """,
    )
    lengths = json.loads(monitor("--sampling-period=60", "-i", "x", "app.py").stdout)
    jobmeter("perun", "export", "perun_results/app.hdf5", "json")
    regions = only_run(jobmeter)["nodes"][0]["0"]["regions"]
    for name, (inside, outside) in lengths.items():
        runtime = next(metric for metric in regions[name]["metrics"] if metric["type"] == "runtime")
        for key, function in {"mean": statistics.mean, "min": min, "max": max}.items():
            if key == "mean" or name == "serial":
                assert function(inside) - 1e-5 <= runtime[key] <= function(outside) + 1e-5
            else:
                assert runtime[key] is None
        slack = sum(outside) - sum(inside) + 1e-5
        assert runtime["std"] == (pytest.approx(statistics.pstdev(inside), abs=slack) if name == "serial" else None)
    text = (jobmeter.folder / "perun_results/app_x.txt").read_text()
    rows = {row["Function"]: f"{row['Avg Runtime']}, {row['Max Runtime']}" for row in tables(text)[1]}
    assert re.fullmatch(r"[\d.]+ ± [\d.]+ s, [\d.]+ s", rows["serial"]) and "Model" in rows
    assert re.fullmatch(r"[\d.]+ s, unknown", rows["threads"]) and "nan" not in text


@pytest.mark.sanitized_only
def test_every_spelling_of_the_flags_reaches_the_files(jobmeter, monitor, gpus):
    gpus.set(power=360, used_mib=100)
    (jobmeter.folder / ".perun.ini").write_text(
        "[benchmarking]\nwarmup_rounds = 5\n[post-processing]\nprice_unit = 1%%"
    )
    values = {
        "post-processing": {"power_overhead": "40", "pue": "2", "emissions_factor": "100", "price_factor": "3"},
        "monitor": {
            "sampling_period": "0.1",
            "queue_timeout": "70",
            "exclude_sensors": r"CPU_ CUDA:\d+_(?:CLOCK|UTIL)",
        },
        "benchmarking": {"warmup_rounds": "0", "metrics": "runtime", "region_metrics": "power"},
        "output": {"app_name": "app", "run_id": "SLURM", "data_out": "perun_results"},
    }
    older = {"emissions_factor": "emission_factor", "sampling_period": "sampling_rate", "app_name": "name"}
    flags = {
        key.replace("metrics", "bench_metrics", key == "metrics"): value
        for part in values.values()
        for key, value in part.items()
    }
    job = "-f", "json", "--binary", "sh", "-c", "echo ran; sleep 0.4; exit 7"
    for spell in lambda key: older.get(key, key), lambda key: key.replace("_", "-"):
        words = [word for key, value in flags.items() for word in (f"--{spell(key)}", value)]
        assert monitor(*words, *job, env={"SLURM_JOB_ID": "42"}, status=7).stdout == "ran\n"
    assert list(runs(jobmeter)) == ["42", "42_1"]
    for run in runs(jobmeter).values():
        for section in "monitor", "benchmarking":
            assert {key: run["metadata"][f"{section}.{key}"] for key in values[section]} == values[section]
        figures = {name: metric["mean"] for name, metric in run["metrics"].items()}
        assert figures["energy"] == pytest.approx(2 * (figures["gpu_energy"] + 40 * figures["runtime"]), rel=0.01)
        assert (figures["co2"], figures["money"]) == pytest.approx(
            [figures["energy"] / 3.6e6 * by for by in (100, 3)], rel=0.01
        )
        assert run["metadata"]["post-processing.price_unit"] == "1%"
        assert {"CUDA:0_POWER", "CUDA:0_MEM", "RAM_USAGE"} == {id for id in sensors_in(run) if "_BYTES_" not in id}


def sensors_in(run):
    (host,) = run["nodes"][0]["0"]["nodes"][0].values()
    return {sensor for group in host["nodes"][0].values() for sensor in group["nodes"][0]}


@pytest.mark.sanitized_only
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--sampling", "1", "app.py"], "did you mean --sampling-period"),
        (["--rounds", "two", "app.py"], "--rounds: 'two'"),
        (["-f", "xml", "app.py"], "must be one of text"),
        (["--exclude_sensors", "CPU_(", "app.py"], "'CPU_(' is no regular expression"),
        (["--live_callback_files", "gone.py", "--", "app.py"], "cannot read gone.py"),
        (["gone.py"], "cannot read the script gone.py"),
        (["."], "cannot read the script ."),
        (["/bin/true"], "--binary"),
        ([], "needs a script"),
    ],
)
def test_wrong_usage_starts_nothing(jobmeter, monitor, words, cause):
    script(jobmeter, "print('ran')")
    result = monitor(*words, status=2)
    assert cause in result.stderr and result.stdout == "" and os.listdir(jobmeter.folder) == ["app.py"]


@pytest.mark.sanitized_only
def test_what_cannot_start_says_why(jobmeter, monitor):
    script(jobmeter, "print('ran')")
    assert "--python" in monitor("--python", "no-such-python", "app.py", status=127).stderr
    result = monitor("--data_out", "app.py/results", "app.py", status=125)
    assert "app.py/results" in result.stderr and result.stdout == ""


@pytest.mark.sanitized_only
def test_log_level_info_adds_the_summary(jobmeter):
    assert "Verdict" in jobmeter("perun", "-l", "INFO", "monitor", "-b", "true").stderr
    assert jobmeter("perun", "-l", "INFO", "--log-file", "log", "monitor", "-b", "/bin/true").stderr == ""
    assert "[INFO] true finished" in (jobmeter.folder / "log").read_text() and "true.hdf5" in results(jobmeter)


@pytest.mark.sanitized_only
def test_live_callbacks_get_raw_readings_and_cannot_harm_the_job(jobmeter, monitor, gpus):
    gpus.set(power=250.5, used_mib=100)
    (jobmeter.folder / "good.py").write_text(
        "import json, perun\ndef start():\n    log = open('live', 'x', buffering=1)\n"
        "    return lambda readings: print(json.dumps(readings), file=log)\nperun.register_live_callback(start, 'good')"
    )
    (jobmeter.folder / "bad.py").write_text("import perun\nperun.register_live_callback(lambda: abs, 'bad')\n1 / 0")
    script(
        jobmeter,
        "import os, time\nwhile not os.path.exists('live') or len(open('live').readlines()) < 3: time.sleep(0.02)",
    )
    result = monitor("--live_callback_files", "bad.py", "good.py", "--sampling_period=0.1", "--rounds=2", "app.py")
    assert result.stderr.count("live callback bad is dropped") == 1 and "goes on without bad.py" in result.stderr
    last = json.loads((jobmeter.folder / "live").read_text().splitlines()[-1])
    assert (last[f"{HOST}_CUDA:0_POWER"], last[f"{HOST}_CUDA:0_MEM"]) == (250_500, 100 * MIB)
    assert last[f"{HOST}_CPU_USAGE"] >= 0 and not [key for key in last if "_BYTES_" in key]
    wait_until(lambda: not jobmeter.processes())


@pytest.mark.plain_only
def test_the_decorator_makes_each_call_a_run(jobmeter, python):
    (jobmeter.folder / "mine.ini").write_text("[benchmarking]\nrounds = 2\n[output]\nformat = csv")
    told = python.run("""
        from jobmeter import perun
        seen, calls = [], []

        @perun.monitor()
        def step(): calls.append(1)

        @perun.perun()
        def inner(): return step()

        @perun.perun("mine.ini", format="json", run_id="x", warmup_rounds=1)
        def app(a, b=0):
            inner()
            return a + b

        @perun.perun(run_id="x", rounds=3)
        def ends(error): raise error

        step()
        perun.register_callback(lambda run: seen.append([run.id, run.nodes["1"].regions["step"].runs_per_rank.sum]))
        status, result = app(1, b=2)
        assert (status, result, len(calls)) == (perun.MonitorStatus.READY, 3, 4)
        app(1)
        for error in KeyError(), SystemExit(0):
            try:
                ends(error)
            except BaseException as caught:
                seen.append(caught is error)
        try:
            perun.perun(round=2)(step)()
        except jobmeter.UsageError as error:
            seen.append("round: perun has no such setting" in str(error))
        tell(seen)
    """)
    assert told == [["x", 1], ["x_1", 1], True, True, True]
    assert results(jobmeter) == {
        "app.hdf5",
        "app.json",
        "failed_ends.hdf5",
        "failed_ends_x.txt",
        "ends.hdf5",
        "ends_x.txt",
    }
    wait_until(lambda: not jobmeter.processes())


@pytest.mark.sanitized_only
def test_sensors_are_those_that_the_files_hold(jobmeter, monitor, gpus):
    gpus.set(gpus=2)
    listed = table_rows(jobmeter("perun", "sensors").stdout)
    assert (
        listed[0] == ["Sensor", "Source", "Device", "Unit"]
        and ["CUDA:1_POWER", "nvml", "DeviceType.GPU", "W"] in listed
    )
    assert listed[1:] == sorted(listed[1:], key=lambda row: (row[1], row[0]))
    monitor("--exclude-sensors", "none", "--sampling-period", "0.1", "-f", "json", "-b", "-n", "app", "sleep", "0.5")
    assert sensors_in(only_run(jobmeter)) == {row[0] for row in listed[1:]}
    active = jobmeter("perun", "sensors", "--active", env={"PERUN_INCLUDE_SENSORS": "RAM .*1_MEM USAGE"}).stdout
    assert active.startswith("RANK 0:\n") and f"{HOST}: [0]" in active
    assert [row[0] for row in table_rows(active)[1:]] == ["CUDA:1_MEM", "RAM_USAGE"]
    as_for_perun = {"PERUN_INCLUDE_SENSORS": "CPU_USAGE_0 CUDA:0_POWER", "PERUN_INCLUDE_BACKENDS": "nvlm psutil"}
    active = jobmeter("perun", "sensors", "--active", env=as_for_perun).stdout
    assert [row[0] for row in table_rows(active)[1:]] == ["CUDA:0_POWER", "CPU_USAGE"]


@pytest.mark.plain_only
def test_an_excluded_backend_is_not_read(jobmeter, monitor, gpus):
    gpus.set({"fail.nvmlInit_v2": "crash"})
    assert monitor("-b", "true").stderr and not monitor("--exclude_backends", "nv", "-b", "true").stderr


@pytest.mark.plain_only
def test_metadata_agrees_with_real_perun(jobmeter, gpus):
    (ours,) = json.loads(jobmeter("perun", "metadata", "--python", sys.executable).stdout).items()
    theirs = json.loads(real_perun.perun(jobmeter, "-l", "ERROR", "metadata"))[ours[0]]
    assert ours[1].keys() > theirs.keys()
    for key in "perun_version", "platform", "hostname", "python", "core_count":
        assert ours[1][key] == theirs[key]
    assert ours[1]["backends"]["PSUTIL"]["total_ram_byte"] == theirs["backends"]["PSUTIL"]["total_ram_byte"]
    assert (ours[1]["python_version"], ours[1]["libc_ver"]) == (
        platform.python_version(),
        " ".join(platform.libc_ver()),
    )
    assert ours[1]["backends"]["NVIDIA ML"]["driver_version"]


@pytest.mark.plain_only
def test_an_installed_program_brings_the_package(jobmeter, tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "prefix"], check=True, capture_output=True)
    (jobmeter.home / "perun").symlink_to(tmp_path / "prefix/bin/jobmeter")
    jobmeter.program = jobmeter.home / "perun"
    script(jobmeter, "import perun\nperun.monitor('part')(print)(perun.__file__)")
    assert jobmeter("monitor", "-f", "json", "app.py").stdout.startswith(str(tmp_path / "prefix"))
    assert list(only_run(jobmeter)["nodes"][0]["0"]["regions"]) == ["part"]
