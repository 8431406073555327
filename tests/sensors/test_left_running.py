"""A process has outlived its job only if it is still there a moment later."""

import sys

import pytest

from helpers.harness import KNOWN_USE, on_some_try, process_state
from helpers.ranks import start_ranks, the_summary
from helpers.synthetic import records_in

pytestmark = pytest.mark.plain_only

# As a resource tracker does, the helper waits for the command's end, and then tidies up.
TRACKED = """
import os, sys, time
end, held = os.pipe()
if os.fork() == 0:
    os.closerange(0, 3), os.close(held), os.read(end, 1), time.sleep(0.04)
    if "daemon" in sys.argv and os.fork() == 0:
        os.setsid(), os.execvp("sleep", ["sleep", "60"])
    os._exit(0)
os._exit(int(sys.argv[1]))
"""
TRACKED_COMMAND = sys.executable, "-S", "-c", TRACKED


def names(summary):
    assert summary["job"]["left_running_count"] == len(summary["left_running"])
    return [process["name"] for process in summary["left_running"]]


@pytest.mark.parametrize("status", [0, 3])
def test_a_helper_that_ends_after_the_command_is_not_named(jobmeter, status):
    def was_seen_but_not_named():
        summary = jobmeter.record(*TRACKED_COMMAND, status, status=status).summary
        (path,) = (jobmeter.folder / summary["run"]["folder"]).glob("*.jmr")
        seen = [record["left_running_count"] for record in records_in(path) if record["record"] == "remainder"]
        return seen == [1] and not names(summary)

    assert on_some_try(was_seen_but_not_named)


def test_the_daemon_that_such_a_helper_starts_is_named(jobmeter):
    assert on_some_try(lambda: names(jobmeter.record(*TRACKED_COMMAND, 0, "daemon").summary) == ["sleep"])


def test_a_busy_daemon_is_named_but_not_its_zombie_and_the_wait_is_not_the_jobs(jobmeter):
    script = f"exec >/dev/null 2>&1; (true & exec {KNOWN_USE} burn 60) & exit 3"
    summary = jobmeter.record("sh", "-c", script, status=3).summary
    assert names(summary) == ["known_use"] and process_state(summary["left_running"][0]["pid"]) == "R"
    end = next(record for record in records_in(jobmeter.recording()) if record["record"] == "end")
    assert summary["run"]["wall_seconds"] == pytest.approx(end["monotonic"] - end["started"], abs=1e-4)


def test_each_rank_is_looked_at_again(jobmeter):
    script = 'if [ "$R" = 1 ]; then sleep 60 >/dev/null 2>&1 & fi; exec "$@"'
    keys = iter(range(100))

    def only_the_daemon_is_named():
        ranks = start_ranks(jobmeter, 3, "sh", "-c", script, "sh", *TRACKED_COMMAND, 0, key=next(keys))
        return names(the_summary(ranks)) == ["sleep"]

    assert on_some_try(only_the_daemon_is_named)


@pytest.mark.costly
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_the_helpers_of_multiprocessing_are_not_named(jobmeter, method):
    script = f"import multiprocessing as m\nwith m.get_context('{method}').Pool(2) as pool: pool.map(abs, range(9))"
    assert on_some_try(lambda: not names(jobmeter.record(sys.executable, "-c", script).summary))
