"""jobmeter.measure, in real scripts."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import pytest

from helpers.harness import MB, ROOT, wait_until

# The package uses the plain build.
pytestmark = pytest.mark.plain_only


def test_only_the_block_counts(python, jobmeter):
    summary, seconds = python.run("""
        import pathlib, signal, subprocess

        def state():
            handlers = [signal.getsignal(number) for number in signal.valid_signals()]
            return handlers, signal.pthread_sigmask(signal.SIG_BLOCK, []), os.listdir("/proc/self/fd")

        os.register_at_fork(before=lambda: os._exit(9))
        burn(0.3)
        before = state()
        with jobmeter.measure(name="-a b", output_dir=pathlib.Path("out\\nput"), pue=1.5, interval="50ms") as run:
            start = sum(os.times()[:4])
            assert state()[:2] == before[:2]
            os.chdir("/")
            held = b"x" * 100_000_000
            with jobmeter.region("work"):
                burn(0.2)
            subprocess.run([sys.executable, "-c", "import jobmeter; jobmeter.count('items', 3)"], check=True)
            seconds = sum(os.times()[:4]) - start
        burn(0.2)
        assert state() == before and calls(run) == {"work": 1} and (run.folder / "report.html").exists()
        tell([run.summary, seconds])
    """)
    assert 0.2 <= summary["job"]["cpu_seconds"] == pytest.approx(seconds, abs=0.08)
    assert 100 * MB < summary["job"]["peak_memory_bytes"] < 160 * MB
    assert (summary["run"]["name"], summary["run"]["settings"]["pue"]) == ("-a b", 1.5)
    assert summary["counts"][0]["total"] == 3 and "-a b was recorded for" in python.stderr
    assert jobmeter.processes() == {}


def test_refusals_come_before_the_block(python, jobmeter):
    refusals = python.run("""
        refusals = []
        for settings in {"pue": 0.5}, {"intervall": 1}, {"output_dir": "/dev/null/x"}, {"pue": [2, {"a": 1}]}:
            try:
                with jobmeter.measure(**settings):
                    sys.exit("the block ran")
            except jobmeter.Error as error:
                refusals.append([isinstance(error, ValueError), str(error)])
        tell(refusals)
    """)
    assert [is_value_error for is_value_error, _ in refusals] == [True, True, False, True]
    expected = ["'0.5' is not a valid pue", "did you mean --interval", "/dev/null/x", "'a=1' is not a valid pue"]
    assert all(words in message for words, (_, message) in zip(expected, refusals, strict=True)), refusals
    assert not (jobmeter.folder / "jobmeter-results").exists()


def test_tags(python):
    python.run("""
        for tag in {"lr": 0.1, "note": "a b=c"}, ["lr=0.1", "note=a b=c"]:
            with jobmeter.measure(tag=tag) as run:
                pass
            assert run.summary["run"]["tags"] == {"lr": "0.1", "note": "a b=c"}
    """)


def test_empty_blocks_in_a_row(python):
    python.run("""
        measurement, folders = jobmeter.measure(quiet=True), set()
        for number in range(10):
            with measurement as run, jobmeter.region(str(number)):
                pass
            assert calls(run) == {str(number): 1} and run.summary["run"]["state"] == "complete"
            assert run.summary["job"]["peak_processes"] == 1 and run.summary["job"]["peak_memory_bytes"] > 0
            folders.add(run.folder)
        assert len(folders) == 10
    """)
    assert python.stderr == ""


def test_nested_recordings_get_the_marks_and_not_each_others_cost(python):
    outer = python.run("""
        with jobmeter.measure(quiet=True, interval=60) as outer:
            for _ in range(2):
                with jobmeter.measure(quiet=True) as inner, jobmeter.region("both"):
                    pass
                assert calls(inner) == {"both": 1}
            with jobmeter.region("outer"):
                pass
        assert calls(outer) == {"both": 2, "outer": 1}
        tell(outer.summary)
    """)
    # The inner recorders wrote tens of kilobytes.
    assert outer["job"]["total_written_bytes"] < 1000


def test_inside_a_run(python):
    summary = python.record("""
        with jobmeter.region("outer"), jobmeter.measure(name="inner", quiet=True) as run, jobmeter.region("both"):
            pass
        assert calls(run) == {"both": 1}
    """)
    assert {region["name"] for region in summary["regions"]} == {"outer", "both"} and summary["left_running"] == []


def test_decorators(python, jobmeter):
    python.run("""
        import asyncio, cloudpickle, inspect, pickle

        @jobmeter.measure
        def factorial(n):
            return n * factorial(n - 1) if n else 1

        @jobmeter.measure(name="fetch", quiet=True)
        async def wait(seconds):
            await asyncio.sleep(seconds)
            return seconds

        async def main():
            assert await asyncio.gather(wait(0.1), wait(0.1)) == [0.1, 0.1]
            async with jobmeter.measure(name="block") as run:
                pass
            assert run.summary["run"]["state"] == "complete"

        assert factorial(5) == 120 and pickle.loads(cloudpickle.dumps(factorial)).__name__ == "factorial"
        assert inspect.iscoroutinefunction(wait)
        asyncio.run(main())
        assert jobmeter.load("fetch").summary["run"]["wall_seconds"] >= 0.1
    """)
    names = sorted(path.parent.name for path in jobmeter.folder.glob("jobmeter-results/*/*"))
    assert names == ["block", "factorial", "fetch", "fetch"]


def test_ctrl_c_reaches_only_the_script(python, jobmeter):
    process = python.start("""
        try:
            with jobmeter.measure() as run:
                try:
                    tell("ready")
                    time.sleep(60)
                finally:
                    time.sleep(0.2)
                    jobmeter.count("after the signal")
        finally:
            tell(run.summary)
    """)
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    stdout, stderr = process.communicate(timeout=30)
    summary = json.loads(stdout)
    assert process.returncode == -signal.SIGINT and stderr.endswith("KeyboardInterrupt\n")
    assert summary["run"]["state"] == "interrupted" and summary["counts"][0]["total"] == 1


def test_interrupt_while_starting_leaves_no_recording_behind(python, jobmeter):
    process = python.start("""
        import signal
        # The starter's exit comes before the recording begins.
        signal.signal(signal.SIGCHLD, signal.default_int_handler)
        try:
            with jobmeter.measure():
                tell("ran")
        except KeyboardInterrupt:
            tell("interrupted")
        input()
    """)
    assert json.loads(process.stdout.readline()) == "interrupted"
    wait_until(lambda: list(jobmeter.processes()) == [process.pid])


def test_recording_ends_when_the_script_is_killed(python, jobmeter):
    python.start("with jobmeter.measure(): os.kill(os.getpid(), 9)").communicate()
    wait_until(lambda: not jobmeter.processes())
    assert jobmeter.report()["run"]["state"] == "interrupted"


def test_our_failure_does_not_replace_the_blocks_exception(python, jobmeter):
    process = python.start("""
        import shutil
        try:
            with jobmeter.measure() as run:
                tell("ready")
                input()
                shutil.rmtree("jobmeter-results")
                sys.stderr.close()
                raise KeyError("mine")
        except KeyError:
            try:
                run.summary
            except jobmeter.Error as error:
                tell(str(error))
    """)
    process.stdout.readline()
    ours = jobmeter.processes().keys() - {process.pid}
    # Either would finish the run on seeing the other die.
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in ours:
            # A helper of the start may have ended by itself.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    assert "cannot read" in process.communicate("\n", timeout=30)[0]


def test_forked_child_that_leaves_the_block_does_not_end_it(python):
    summary = python.run("""
        with jobmeter.measure(quiet=True) as run:
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                time.sleep(0.1)
            jobmeter.count("processes")
        if child:
            tell(run.summary)
    """)
    assert summary["counts"][0]["total"] == 2


def test_script_with_odd_descriptors_that_ignores_its_children(python):
    python.run("""
        import select, signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        reader, writer = os.pipe()
        os.set_inheritable(writer, True)
        os.close(0), os.close(1)
        with jobmeter.measure(quiet=True) as run:
            os.close(writer)
            assert select.select([reader], [], [], 5)[0]
        assert jobmeter.load().summary["run"]["id"] == run.summary["run"]["id"]
    """)


def test_first_process_of_a_container_keeps_no_zombie(python, unshare):
    text = """
        with jobmeter.measure(quiet=True) as run, jobmeter.region("work"):
            pass
        assert calls(run) == {"work": 1}
        tell([name for name in os.listdir("/proc") if name.isdigit()])
    """
    assert python.run(text, prefix=unshare("--pid", "--fork", "--mount-proc")) == ["1"]


def test_gpus_follow_the_variable_that_the_script_set(python, gpus):
    gpus.set(gpus=2)
    summary = python.run("""
        os.environ["CUDA_VISIBLE_DEVICES"] = "1"
        with jobmeter.measure() as run:
            time.sleep(0.3)
        tell(run.summary)
    """)
    assert [gpu["index"] for gpu in summary["gpus"]] == [1]


def test_example(python, jobmeter):
    command = [sys.executable, ROOT / "examples" / "measure.py"]
    output = subprocess.check_output(command, env=jobmeter.env, cwd=jobmeter.folder, text=True)
    assert "level 9: " in output and os.path.exists(output.split("The report is ")[1].strip())


def test_an_empty_folder_stays_empty_for_the_block(python):
    python.run("""
        os.unlink("script.py")
        with jobmeter.measure(name="block", run_id="one") as run:
            assert os.listdir() == [] and run.summary["run"]["id"] == "one"
        assert run.folder.samefile("jobmeter-results/block/one") and (run.folder / "report.html").exists()
        assert run.summary["run"]["state"] == "complete"
    """)


def test_a_block_that_brings_another_run_of_its_id_gets_its_own(python):
    python.run("""
        import shutil
        with jobmeter.measure(name="block", run_id="one", output_dir="../old", tag={"age": "old"}):
            pass
        os.unlink("script.py")
        with jobmeter.measure(name="block", run_id="one", tag={"age": "new"}) as run:
            shutil.copytree("../old", "jobmeter-results")
        assert (run.folder.name, run.summary["run"]["tags"]) == ("one-2", {"age": "new"})
    """)


def test_a_tag_may_hold_what_looks_like_further_tags(python):
    python.run("""
        tags = {"overrides": "a=1,b=2, c=3", "path": "C:\\\\", "last": "x"}
        with jobmeter.measure(tag=tags) as run:
            pass
        assert run.summary["run"]["tags"] == tags
    """)
