"""Jobs that wait for a real NFS server, and runs whose results lie on one."""

import json
import shlex
import uuid
from collections.abc import Iterator
from typing import Any

import pytest
from guest import Guest, summary_in
from nfs_server import Server, serving

from helpers.harness import BUILD, MIB, ROOT, label, wait_until

PROMISED_SECONDS = 3
TOP = "(sleep 5; echo q) | TERM=xterm script -qec 'stty rows 30 cols 120; jobmeter top job' /dev/null"


@pytest.fixture(scope="module")
def server(guest: Guest) -> Iterator[Server]:
    guest.install(ROOT / "python", "/opt/jobmeter/python")
    guest.install(BUILD / "libjobmeter.so.0", "/opt/jobmeter/build/libjobmeter.so.0")
    guest.install(BUILD / "libexec/jobmeter/jobmeter-hdf5", "/usr/local/libexec/jobmeter/jobmeter-hdf5")
    guest.install(BUILD / "libexec/jobmeter/jobmeter-top", "/usr/local/libexec/jobmeter/jobmeter-top")
    guest.run("ln -sf /usr/local/bin/jobmeter /opt/jobmeter/build")
    guest.run("ln -sfT /opt/jobmeter/python /usr/local/libexec/jobmeter/python")
    with serving(guest) as instance:
        yield instance


def repeating(step: str, folder: str, seconds: int = 8) -> str:
    """A job that does one step of Python, with a new number `i` each time."""
    code = f"import os, time\nos.chdir('{folder}')\ni, end = 0, time.time() + {seconds}\n"
    return "python3 -S -c " + shlex.quote(f"{code}while time.time() < end:\n i += 1; {step}")


def bottleneck(summary: dict[str, Any]) -> str:
    return summary["resource_utilization"]["primary_bottleneck"]


WRITE = "f = open('big', 'wb'); f.write(bytes(16 << 20)); f.close()"
CREATE = "open(f'new-{i}', 'w').close()"
READ = "f = os.open('big', os.O_RDONLY); os.posix_fadvise(f, 0, 0, os.POSIX_FADV_DONTNEED); os.read(f, 8 << 20)"
SLOW_JOBS = {
    "write": (WRITE, "Write to storage that is faster"),
    "fsync": ("f = f if i > 1 else os.open('log', os.O_CREAT | os.O_WRONLY); os.write(f, b'x'); os.fsync(f)", "fsync"),
    "read": (READ, "Copy the input"),
    "create": (CREATE, "one archive"),
    "stat": ("os.path.exists(f'missing-{i}')", "one archive"),
    "open": ("open('file').close()", "one archive"),
    "unlink": ("os.unlink(f'old-{i}')", "one archive"),
}


@pytest.mark.parametrize("name", SLOW_JOBS)
def test_storage_is_the_bottleneck(guest: Guest, server: Server, name: str) -> None:
    step, advice = SLOW_JOBS[name]
    folder = server.new_folder()
    guest.run(f"cd {folder.replace('/mnt/nfs', '/data/export')}; truncate -s 8M big; touch old-{{1..500}}", "alice")
    with server.slow():
        summary = guest.record(repeating(step, folder))
    (finding,) = (finding for finding in summary["findings"] if finding["id"] == "io_bound")
    assert bottleneck(summary) == "Storage" and advice in finding["advice"], finding
    assert finding["evidence"]["affected_seconds"] > 0.6 * 8, finding


@pytest.mark.parametrize("step", ["time.sleep(0.01)", "sum(range(10000))"])
def test_a_neighbours_load_is_not_the_jobs(guest: Guest, server: Server, step: str) -> None:
    folder = server.new_folder()
    with server.slow():
        neighbours = [guest.start(repeating(load, folder, 12), "bob") for load in (WRITE, CREATE)]
        summary = guest.record(repeating(step, folder))
        for neighbour in neighbours:
            neighbour.wait()
    assert summary["nodes"][0]["machine"]["nfs_written_bytes"] > 8 * MIB
    assert bottleneck(summary) != "Storage" and "io_bound" not in [finding["id"] for finding in summary["findings"]]


@pytest.mark.parametrize("way", ["", "iflag=direct oflag=direct"])
def test_bytes_are_counted(guest: Guest, server: Server, way: str) -> None:
    folder = server.new_folder()
    guest.run(f"truncate -s 24M {folder.replace('/mnt/nfs', '/data/export')}/in; dd --version", "alice")
    summary = guest.record(f"dd if={folder}/in of={folder}/out bs=1M count=24 {way}")
    figures = [summary["job"][f"{kind}_bytes"] for kind in ("read", "written", "total_read", "total_written")]
    figures += [summary["nodes"][0]["machine"][f"nfs_{kind}_bytes"] for kind in ("read", "written")]
    assert figures == pytest.approx([24 * MIB] * 6, rel=0.02)


class Scene:
    """Runs a command whose job waits for a word, and ends with 3. The caller reads all its output through a pipe."""

    def __init__(self, guest: Guest, server: Server) -> None:
        self.guest, self.folder, self.local = guest, server.new_folder(), f"/tmp/{uuid.uuid4().hex[:8]}"
        # The shell's own commands are used, since starting a program takes long here.
        self.job = f"{self.local}/job"
        guest.run(
            f"""
            mkdir {self.local}; cd {self.local}; mkfifo go
            echo '#!/bin/bash
            cd {self.local}; echo >> started
            until [ -e ending ]; do read -t 0.1 <> go; done
            echo $EPOCHREALTIME > ended
            exit ${{1-3}}' > job
            chmod +x job
            """,
            "alice",
        )

    def start(self, command: str, cwd: str, home: str = "/data/alice") -> None:
        """The command itself waits for `begin`, in a shell that is already in its working folder."""
        self.script = self.guest.start(
            f"""
            cd {cwd}; export HOME={home} PYTHONPATH=/opt/jobmeter/python
            : > {self.local}/placed; read < {self.local}/go
            began=$EPOCHREALTIME
            {{ {command} && echo status 0 || echo status $?; }} 2>&1 | /bin/cat
            echo $began $(< {self.local}/ended) $EPOCHREALTIME
            """,
            "alice",
        )
        self.guest.run(f"until [ -e {self.local}/placed ]; do sleep 0.1; done")

    def begin(self, jobs: int = 1) -> None:
        started = f"until [ $(cat {self.local}/started 2> /dev/null | wc -l) -ge {jobs} ]; do sleep 0.2; done"
        self.guest.run(f"echo > {self.local}/go; timeout 60 bash -c {shlex.quote(started)}", "alice")

    def end(self, after: float = 0) -> str:
        """Returns the output, and notes how long the exit took."""
        self.guest.run(f"sleep {after}; touch {self.local}/ending", "alice")
        *lines, times = self.script.wait(seconds=60).stdout.splitlines()
        began, ended, gone = map(float, times.split())
        self.exit_seconds, self.seconds = gone - ended, gone - began
        print(f"the exit took {self.exit_seconds:.2f} s, and all of it {self.seconds:.2f} s")
        return "\n".join(lines)

    def saved_summary(self, output_dir: str = "jobmeter-results") -> dict[str, Any]:
        """Waits for the recorder to finish, and reads what the server has."""
        self.guest.run("timeout 200 sh -c 'while pgrep -x -r R,S,D jobmeter-rec; do sleep 0.5; done'")
        on_server = f"{self.folder.replace('/mnt/nfs', '/data/export')}/{output_dir}"
        assert self.guest.run("find /tmp/jobmeter-results-* -type f", status=None).stdout == ""
        return json.loads(self.guest.run(f"cat {on_server}/*/*/summary.json").stdout)


@pytest.fixture
def scene(guest: Guest, server: Server) -> Scene:
    return Scene(guest, server)


@pytest.fixture(scope="module")
def allowed_seconds(guest: Guest, server: Server) -> float:
    """Emulation and a busy host slow everything down, so a whole healthy run's time is added to the promise."""
    scene = Scene(guest, server)
    scene.start(f"jobmeter run {scene.job}", scene.folder)
    scene.begin()
    scene.end()
    return PROMISED_SECONDS + scene.exit_seconds


def assert_whole(summary: dict[str, Any], exit_code: int | None = 3) -> None:
    assert (summary["run"]["state"], summary["run"]["exit_code"]) == ("complete", exit_code)
    assert label(summary, "/run/samples") == "measured"


@pytest.mark.parametrize(
    ("outage", "seconds", "is_working_folder"),
    [(Server.stopped, 4, True), (Server.unreachable, 4, False), (Server.unreachable, 0, True)],
)
def test_server_stops_while_the_job_runs(
    scene: Scene, server: Server, allowed_seconds: float, outage: Any, seconds: int, is_working_folder: bool
) -> None:
    options = "" if is_working_folder else f"--output-dir {scene.folder}/jobmeter-results"
    scene.start(f"jobmeter run --summary json -i 0.2 {options} {scene.job}", scene.folder if is_working_folder else "")
    scene.begin()
    with outage(server):
        output = scene.end(after=seconds)
    printed, saved = summary_in(output), scene.saved_summary()
    assert output.endswith("status 3") and scene.exit_seconds < allowed_seconds
    assert "does not answer" in printed["warnings"][0]
    assert_whole(saved)
    assert saved["run"]["samples"] == printed["run"]["samples"] > 0.8 * saved["run"]["wall_seconds"] / 0.2


@pytest.mark.parametrize("served", ["results", "working folder and home"])
def test_server_stops_before_the_start(scene: Scene, server: Server, allowed_seconds: float, served: str) -> None:
    if served == "results":
        scene.start(f"jobmeter run --output-dir {scene.folder}/jobmeter-results {scene.job}", "")
    else:
        scene.start(f"jobmeter run {scene.job}", scene.folder, home=scene.folder)
    scene.guest.run(f"touch {scene.local}/ending", "alice")
    with server.unreachable():
        scene.begin()
        output = scene.end()
    assert output.endswith("status 3") and "does not answer" in output and scene.seconds < 2 * allowed_seconds
    assert_whole(scene.saved_summary())


def test_perun_starts_without_its_server(scene: Scene, server: Server, allowed_seconds: float) -> None:
    scene.guest.run(f"cd {scene.local}; touch ending; echo 'import os; os.system(\"{scene.job}\")' > app.py", "alice")
    scene.start(f"jobmeter perun monitor --data-out {scene.folder}/out {scene.local}/app.py", "")
    with server.unreachable():
        scene.begin()
        output = scene.end()
    assert output.endswith("status 0") and "does not answer" in output and scene.exit_seconds < allowed_seconds
    assert_whole(scene.saved_summary("out/jobmeter-results"), 0)


def test_rounds_go_on(scene: Scene, server: Server, allowed_seconds: float) -> None:
    scene.start(f"jobmeter run --summary json --rounds 4 {scene.job} 0", scene.folder)
    scene.begin()
    with server.unreachable():
        output = scene.end()
    assert output.endswith("status 0") and scene.exit_seconds < allowed_seconds
    assert len(summary_in(output)["rounds"]) == len(scene.saved_summary()["rounds"]) == 4


@pytest.mark.parametrize("status", [0, 3])
def test_ranks_leave(scene: Scene, server: Server, allowed_seconds: float, status: int) -> None:
    launch = f"OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2 PMIX_NAMESPACE={scene.local}"
    ranks = [f"{launch} OMPI_COMM_WORLD_RANK={rank} jobmeter run {scene.job} {status}" for rank in (0, 1)]
    scene.start(f"{{ {ranks[0]} & {ranks[1]} || true; wait $!; }}", scene.folder)
    scene.begin(jobs=2)
    with server.unreachable():
        output = scene.end(after=4)
    assert output.endswith(f"status {status}") and scene.exit_seconds < allowed_seconds
    assert "file server" in output or "ended with status 3" in output
    saved = scene.saved_summary()
    assert len(saved["ranks"]) == 2
    assert_whole(saved, status)


FRONT_ENDS = {
    "measure": ("python3 LOCAL/block.py", "jobmeter-results"),
    "perun script": ("jobmeter perun monitor LOCAL/script.py", "perun_results/jobmeter-results"),
    "perun program": ("jobmeter perun monitor --binary LOCAL/job 0", "perun_results/jobmeter-results"),
    "workload-analyzer": ("jobmeter workload-analyzer 'LOCAL/job 0'", "workload_results/jobmeter-results"),
}


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_other_front_ends_leave(scene: Scene, server: Server, allowed_seconds: float, name: str) -> None:
    command, output_dir = FRONT_ENDS[name]
    call = f'os.system("{scene.job}")'
    scene.guest.run(
        f"""
        printf 'import os\\n{call}' > {scene.local}/script.py
        printf 'import os, jobmeter\\nwith jobmeter.measure(): {call}' > {scene.local}/block.py
        """,
        "alice",
    )
    scene.start(command.replace("LOCAL", scene.local), scene.folder)
    scene.begin()
    with server.unreachable():
        output = scene.end(after=4)
    assert output.endswith("status 0") and "does not answer" in output and scene.exit_seconds < allowed_seconds, output
    assert scene.saved_summary(output_dir)["run"]["state"] == "complete"
    if name.startswith("perun"):
        scene.guest.run(f"ls {scene.folder}/perun_results/*.hdf5")


@pytest.mark.parametrize("deletion", ["rm -r jobmeter-results", "git clean -qfdx"])
def test_a_job_can_delete_the_results_in_every_round(guest: Guest, server: Server, deletion: str) -> None:
    folder = server.new_folder()
    job = shlex.quote(f"{deletion}; sleep 2; [ ! -e jobmeter-results ] || {deletion}")
    run = f"cd {folder}; git init -q; git add file; jobmeter run --summary json --rounds 3 sh -ec {job}"
    assert len(summary_in(guest.run(run, "alice").stderr)["rounds"]) == 3
    files = guest.run(f"find {folder}/jobmeter-results ~/.local/state/jobmeter -type f -printf '%f\\n'", "alice").stdout
    rounds = [f"guest.round-{number}.jmr" for number in (1, 2, 3)]
    assert sorted(files.split()) == [".gitignore", *rounds, "report.html", "summary.json"]


def test_another_node_can_watch_and_delete_a_live_run(scene: Scene) -> None:
    elsewhere = scene.folder.replace("/mnt/nfs", "/mnt/other-node")

    def samples(folder: str) -> int:
        report = scene.guest.run(f"cd {folder}; jobmeter report -f json", "alice", status=None)
        return json.loads(report.stdout)["run"]["samples"] if report.returncode == 0 else 0

    scene.start(f"jobmeter run --summary json {scene.job}", scene.folder)
    scene.begin()
    first = wait_until(lambda: samples(elsewhere), seconds=60)
    wait_until(lambda: samples(elsewhere) > first, seconds=60)
    for folder in scene.folder, elsewhere:
        assert "running" in scene.guest.run(f"cd {folder}; jobmeter list", "alice").stdout
        assert "guest" in scene.guest.run(f"cd {folder}; {TOP}", "alice").stdout
    scene.guest.run(f"rm -r {elsewhere}/jobmeter-results", "alice")
    wait_until(lambda: samples(scene.folder) > first, seconds=60)
    printed, saved = summary_in(scene.end()), scene.saved_summary()
    assert "restored" in printed["warnings"][0] and saved["run"]["samples"] == printed["run"]["samples"]
    assert_whole(saved)


def test_an_empty_working_folder_stays_empty_with_a_home_on_nfs(guest: Guest, server: Server) -> None:
    home = server.new_folder()
    result = guest.run(f"export HOME={home}; mkdir ~/work; cd ~/work; jobmeter run --rounds 2 ls -A", "alice")
    files = guest.run(f"cd {home}; find .local work -name '*.jmr' -o -name '.nfs*'", "alice").stdout.split()
    assert result.stdout == "" and [path.split("/")[1] for path in files] == ["jobmeter-results"] * 2
