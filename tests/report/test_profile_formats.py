"""The profile as folded stacks, for pprof and for Perfetto."""

import gzip
import os
import pty
import re
import subprocess
from collections import Counter, defaultdict
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from helpers import profile_tools
from helpers.harness import BUILD, wait_until
from helpers.profiled_nodes import write_lone_job, write_profiled_node
from helpers.synthetic import IN_KERNEL, IS_CUT, Activity, Frame, Profile, Thread, native

FORMATS = "folded", "pprof", "perfetto"
MODULE, LOAD, STEP = Frame("<module>", "/p/a.py", 3), Frame("load", "/p/a.py", 7), Frame("step", "/p/a.py", 12)
WORK = Activity((MODULE, STEP, native("deflate", "/usr/lib/libz.so.1"), native("", "/usr/lib/libz.so.1")))
READ = Activity((MODULE, LOAD), "storage", "/data/x")
MAIN = Thread()
WORK_LINE = "python3;<module> (/p/a.py:3);step (/p/a.py:12);deflate (libz.so.1);[libz.so.1]"
READ_LINE = "python3;<module> (/p/a.py:3);load (/p/a.py:7);[storage: /data/x]"


def folded(jobmeter, source):
    lines = jobmeter("report", source, "-f", "folded").stdout.splitlines()
    return [(line.rpartition(" ")[0], int(line.rpartition(" ")[2])) for line in lines]


def saved(jobmeter, source, ending):
    jobmeter("report", source, "-o", f"out.{ending}")
    return jobmeter.folder / f"out.{ending}"


class Timeline:
    """A trace as Perfetto's published schema reads it. Tracks are named "process/thread"."""

    def __init__(self, path):
        self.trace = Trace.FromString(path.read_bytes())
        known = Trace.FromString(path.read_bytes())
        known.DiscardUnknownFields()
        assert known.ByteSize() == self.trace.ByteSize()
        self.processes, self.tracks, self.bars, self.samples = {}, {}, defaultdict(list), []
        self.open, self.tids = defaultdict(list), []
        for packet in self.trace.packet:
            if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
                self.tables = defaultdict(dict)
            for field, items in packet.interned_data.ListFields():
                self.tables[field.name].update({item.iid: item for item in items})
            if packet.HasField("track_descriptor"):
                self.add_track(packet.track_descriptor)
            if packet.HasField("track_event"):
                self.add_event(packet.track_event, packet.timestamp / 1e9)
        assert not any(self.open.values())
        assert len(set(self.tids)) == len(self.tids)

    def add_track(self, track):
        if track.HasField("process"):
            assert track.process.pid not in self.processes
            self.processes[track.process.pid] = track.process.process_name
        elif track.HasField("thread"):
            self.tids.append(track.thread.tid)
            self.tracks[track.uuid] = f"{self.processes[track.thread.pid]}/{track.thread.thread_name}"
        else:
            self.tracks[track.uuid] = f"{self.tracks[track.parent_uuid]}/{track.name}"

    def add_event(self, event, time):
        track, tables = self.tracks[event.track_uuid], self.tables
        if event.type == TrackEvent.TYPE_SLICE_BEGIN:
            self.open[track].append((tables["event_names"][event.name_iid].name, time))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            self.bars[track].append((*self.open[track].pop(), time))
        else:
            frames = [tables["frames"][iid] for iid in tables["callstacks"][event.callstack_iid].frame_ids]
            names = [tables["function_names"][frame.function_name_id].str.decode() for frame in frames]
            self.samples.append((track, time, ";".join(names), event.callstack_weight))


def two_phases(folder):
    profile = Profile().add_slice(0, 2, {MAIN: {READ: 2}}).add_slice(2, 4, {MAIN: {READ: 2}})
    return write_lone_job(folder, profile.add_slice(4, 10, {MAIN: {READ: 1.5, WORK: 4.5}}))


def launch(folder, nodes):
    """Rank n works for n + 1 tenths of a second. Every node has the same pid, and starts a second after the last."""
    for rank in range(nodes):
        profile = Profile().add_slice(0, 10, {Thread(rank=rank): {READ: 9.9 - rank / 10, WORK: (rank + 1) / 10}})
        write_profiled_node(folder / "launch", f"n{rank}", [rank], profile, nodes, about={"unix": 1.7e9 + rank})
    return folder / "launch"


def test_folded_adds_up_equal_lines_of_threads_and_sorts_them(jobmeter, tmp_path):
    threads = {MAIN: {WORK: 6, READ: 4}, Thread(tid=101): {READ: 9.5, Activity(wait="sleep"): 0.5}}
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, threads))
    assert folded(jobmeter, run) == [(READ_LINE, 13500), (WORK_LINE, 6000), ("python3;[sleep]", 500)]


def test_folded_marks_a_cut_stack_the_kernel_and_waiting_for_a_cpu(jobmeter, tmp_path):
    counts = {Activity((STEP,), flags=IS_CUT): 4, Activity((LOAD,), flags=IN_KERNEL): 4, READ: 2}
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, {MAIN: counts}, queued={MAIN: 0.25}))
    assert dict(folded(jobmeter, run)) == {
        READ_LINE: 2000,
        "python3;[outer frames missing];step (/p/a.py:12)": 3000,
        "python3;[outer frames missing];step (/p/a.py:12);[waiting for a CPU]": 1000,
        "python3;load (/p/a.py:7);[kernel]": 3000,
        "python3;load (/p/a.py:7);[waiting for a CPU]": 1000,
    }


@pytest.mark.parametrize(("program", "shown"), [("sleep", "code of sleep"), ("kernel", "code of kernel"), ("wc", "wc")])
def test_unnamed_code_is_not_taken_for_a_mark(jobmeter, tmp_path, program, shown):
    activity = Activity((native("", f"/bin/{program}"),), "sleep")
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, {MAIN: {activity: 10}}))
    assert folded(jobmeter, run) == [(f"python3;[{shown}];[sleep]", 10000)]


@given(name=st.text(st.sampled_from(";\n\r\x1b\x85 a7é\udcff"), min_size=1, max_size=6))
def test_no_name_breaks_a_folded_line_or_a_trace(jobmeter, tmp_path, name):
    activity = Activity((Frame(name, name, 1),), "pipe", name)
    run = write_lone_job(tmp_path, Profile().add_slice(0, 10, {Thread(program=name): {activity: 10}}))
    ((stack, milliseconds),) = folded(jobmeter, run)
    assert (stack.count(";"), milliseconds, stack.isprintable()) == (2, 10000, True)
    assert len(Timeline(saved(jobmeter, run, "pftrace")).samples) == 1


@pytest.mark.parametrize("nodes", [2, 18])
def test_each_rank_is_kept_apart_on_one_time_axis(jobmeter, tmp_path, nodes):
    run = launch(tmp_path, nodes)
    assert folded(jobmeter, run)[1::2] == [(f"rank {rank};{WORK_LINE}", 100 * (rank + 1)) for rank in range(nodes)]
    timeline = Timeline(saved(jobmeter, run, "pftrace"))
    assert timeline.processes.pop(100) == "rank 0 on n0: python3"
    assert list(timeline.processes.values()) == [f"rank {n} on n{n}: python3 (pid 100)" for n in range(1, nodes)]
    assert timeline.bars["rank 1 on n1: python3 (pid 100)/python3"] == [("storage 98%, running 2%", 1, 11)]
    assert f"n{nodes - 1}".encode() in gzip.decompress(saved(jobmeter, run, "pprof").read_bytes())


def test_rounds_add_up_without_the_warm_up(jobmeter, tmp_path):
    for number in -1, 1, 2:
        profile = Profile().add_slice(0, 10, {MAIN: {READ if number < 0 else WORK: 10}})
        write_profiled_node(tmp_path / "run", "n", [0], profile, about={"round": number, "unix": 1.7e9 + 20 * number})
    assert folded(jobmeter, tmp_path / "run") == [(WORK_LINE, 20000)]
    bars = Timeline(saved(jobmeter, tmp_path / "run", "pftrace")).bars
    assert bars["round 2: python3 (pid 100)/python3"] == [("running", 20, 30)]


def test_a_trace_draws_only_what_held_throughout_a_slice(jobmeter, tmp_path):
    timeline = Timeline(saved(jobmeter, two_phases(tmp_path), "pftrace"))
    assert timeline.bars == {
        "python3/python3": [("storage", 0, 4), ("running 75%, storage 25%", 4, 10)],
        "python3/python3/your code in every stack": [("load", 0, 4), ("<module>", 0, 10)],
    }
    assert [(time, f"python3;{stack}", weight) for _, time, stack, weight in timeline.samples] == [
        (1, READ_LINE, 2000),
        (3, READ_LINE, 2000),
        (7, READ_LINE, 1500),
        (7, WORK_LINE, 4500),
    ]


def test_a_trace_knows_a_library_beside_a_python_that_only_a_later_slice_shows(jobmeter, tmp_path):
    solve = Activity((MODULE, native("solve", "/p/env/lib/libsolver.so")))
    parse = Activity((MODULE, Frame("loads", "/p/env/lib/python3.12/json/__init__.py", 1)))
    profile = Profile().add_slice(0, 5, {MAIN: {solve: 5}}).add_slice(5, 10, {MAIN: {parse: 5}})
    bars = Timeline(saved(jobmeter, write_lone_job(tmp_path, profile), "pftrace")).bars
    assert bars["python3/python3/your code in every stack"] == [("<module>", 0, 10)]


def test_a_trace_has_no_bar_where_a_thread_may_not_have_lived(jobmeter, tmp_path):
    late, brief = Thread(tid=101, name="late"), Thread(tid=102, name="brief")
    profile = Profile().add_slice(0, 4, {MAIN: {WORK: 4}, late: {WORK: 1}, brief: {WORK: 1}}, ended=[brief])
    profile.add_slice(4, 6, {MAIN: {WORK: 2}, late: {WORK: 0.5}}, ended=[late]).add_slice(8, 10, {MAIN: {WORK: 2}})
    timeline = Timeline(saved(jobmeter, write_lone_job(tmp_path, profile), "pftrace"))
    assert timeline.bars["python3/python3"] == [("running", 0, 6), ("running", 8, 10)]
    assert timeline.bars["python3/late"] == [("running", 3, 4.5)]
    assert not timeline.bars["python3/brief"]
    assert [weight for track, *_, weight in timeline.samples if track == "python3/brief"] == [1000]


@pytest.mark.parametrize("form", FORMATS)
def test_an_error_says_why_there_is_no_profile(jobmeter, tmp_path, form):
    def error(source):
        message = jobmeter("report", source, "-f", form, "-o", "out", status=1).stderr
        assert not (jobmeter.folder / "out").exists()
        return message

    assert "no profile: it was off, or the job ended before" in error(write_lone_job(tmp_path, None))
    died = {"record": "profile_layer", "id": "waits", "reason": "the profiler died", "fix": "try again"}
    assert "no profile: the profiler died; try again" in error(write_lone_job(tmp_path, None, records=[died]))
    (tmp_path / "gpu.csv").write_text("timestamp, utilization.gpu [%]\n2026/03/01 09:00:00.000, 5 %\n")
    assert "gpu.csv has no profile: only jobmeter's own recordings do" in error(tmp_path / "gpu.csv")
    assert "a summary does not hold" in error(saved(jobmeter, two_phases(tmp_path), "json"))


@pytest.mark.parametrize("form", ["pprof", "perfetto"])
def test_no_binary_goes_to_a_terminal(jobmeter, form):
    ends = pty.openpty()
    assert "is not for a terminal" in jobmeter("report", "-f", form, stdout=ends[1], status=2).stderr
    for end in ends:
        os.close(end)


def test_a_job_in_progress_has_every_format(jobmeter):
    jobmeter.start("run", "sleep", "600")
    wait_until(lambda: jobmeter("report", "-f", "folded", status=None).returncode == 0)
    assert saved(jobmeter, "sleep", "folded").read_text().startswith("sleep;")
    assert b"sleep" in gzip.decompress(saved(jobmeter, "sleep", "pprof").read_bytes())
    assert "sleep/sleep" in Timeline(saved(jobmeter, "sleep", "pftrace")).tracks.values()


@pytest.mark.costly
def test_flamegraph_pl_draws_the_folded_stacks(jobmeter, tmp_path):
    picture = ElementTree.fromstring(profile_tools.flame_graph(saved(jobmeter, two_phases(tmp_path), "folded")))
    titles = {title.text for title in picture.iter("{http://www.w3.org/2000/svg}title")}
    assert {"all (10,000 samples, 100%)", "deflate (libz.so.1) (4,500 samples, 45.00%)"} <= titles


@pytest.mark.costly
def test_pprof_reads_the_times_lines_and_labels(jobmeter, tmp_path):
    path = saved(jobmeter, launch(tmp_path, 3), "pprof")

    def cumulative(*options):
        table = profile_tools.pprof("-top", "-unit=ms", "-nodefraction=0", *options, path)
        return {name: float(time) for time, name in re.findall(r"% +([\d.]+)(?:ms)? +\S+% +(.*)", table)}

    assert cumulative() == {"[libz.so.1]": 600, "deflate": 600, "step": 600, "<module>": 600}
    assert cumulative("-sample_index=waiting", "-lines")["load /p/a.py:7"] == 29400
    assert cumulative("-sample_index=wall")["<module>"] == 30000
    for label, time in {"rank=0": 100, "rank=2": 300, "host=n1": 200, "program=python3": 600}.items():
        assert cumulative(f"-tagfocus={label}")["step"] == time
    waits = cumulative("-sample_index=wall", "-tagfocus=wait=storage")
    assert waits == {"[storage: /data/x]": 29400, "load": 29400, "<module>": 29400}
    raw = profile_tools.pprof("-raw", path)
    assert "/usr/lib/libz.so.1" in raw.partition("Mappings")[2]
    assert "target:[/data/x]" in raw


@pytest.mark.costly
@pytest.mark.plain_only
def test_perfetto_opens_the_trace(jobmeter, tmp_path):
    path = saved(jobmeter, launch(tmp_path, 2), "pftrace")
    # This build is older than the callstacks of events. It finds the same callstacks through samples of perf's.
    trace = Timeline(path).trace
    for packet in list(trace.packet):
        if packet.track_event.callstack_iid:
            place = next(place for place, other in enumerate(trace.packet) if other is packet)
            sample = {"pid": 100, "tid": 100, "cpu": 0, "callstack_iid": packet.track_event.callstack_iid}
            trace.packet.insert(place, type(packet)(timestamp=1, trusted_packet_sequence_id=1, perf_sample=sample))
            packet.track_event.ClearField("callstack_iid")
            packet.track_event.ClearField("callstack_weight")
    path.write_bytes(trace.SerializeToString())
    with profile_tools.perfetto_ui(path) as page:
        problems, bars, frames = (
            page.evaluate(profile_tools.QUERY, query)
            for query in (
                "select name from stats where value > 0 and severity != 'info'",
                "select p.name as process, s.name, ts, dur from slice s join thread_track t on s.track_id = t.id "
                "join thread using (utid) join process p using (upid) where s.name like 'storage%' order by ts",
                "select f.name, depth from perf_sample p join stack_profile_callsite c on p.callsite_id = c.id "
                "join stack_profile_frame f on c.frame_id = f.id order by depth",
            )
        )
    assert problems == []
    assert bars == [
        ["rank 0 on n0: python3", "storage 99%, running 1%", 0, 1e10],
        ["rank 1 on n1: python3 (pid 100)", "storage 98%, running 2%", 1e9, 1e10],
    ]
    assert frames == 2 * [["[storage: /data/x]", 2]] + 2 * [["[libz.so.1]", 3]]


@pytest.mark.costly
@pytest.mark.plain_only
def test_the_trace_of_a_long_run_is_small_and_keeps_all_its_time(jobmeter, tmp_path):
    run, seconds = tmp_path / "long.jmr", 3600
    subprocess.run([BUILD / "tests" / "long_recording", run, "n", str(seconds), "60", "0", "endless"], check=True)
    path = saved(jobmeter, run, "pftrace")
    assert path.stat().st_size < 100e6
    in_trace = Counter()
    for *_, stack, weight in Timeline(path).samples:
        in_trace[stack.startswith("thread_idles")] += weight
    assert in_trace[True] == pytest.approx(30 * seconds * 1000, rel=1e-3)
    assert in_trace.total() == pytest.approx(sum(time for _, time in folded(jobmeter, run)), rel=1e-3)
