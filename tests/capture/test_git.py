"""The commit, and whether the checkout was dirty, with nothing run that the repository configures."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import synthetic
from helpers.harness import reason, wait_until
from helpers.ranks import start_ranks, the_summary

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")

OUTRUN = "the job ended before git had looked at every file"


class Checkout:
    def __init__(self, jobmeter):
        self.jobmeter, self.top = jobmeter, jobmeter.folder
        self.env = jobmeter.env | {"GIT_CONFIG_NOSYSTEM": "1", "EMAIL": "a@example.org"}
        self.env |= {"GIT_AUTHOR_NAME": "a", "GIT_COMMITTER_NAME": "a"}

    def sh(self, script):
        done = subprocess.run(["sh", "-ec", script], cwd=self.top, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def make(self, then=":", init=""):
        files = "mkdir src; echo 1 > src/a.py; echo 2 > b.py"
        self.sh(f"git init -q --template= {init}; {files}; git add .; git commit -qm first; {then}")

    def record(self, *arguments, **options):
        """On a busy machine git can take longer than a short job waits for it."""

        def answered():
            summary = self.jobmeter.record(*arguments or ["true"], **options).summary
            why = summary["quality"].get("/run/git/dirty", {}).get("reason", "")
            return why != OUTRUN and "did not answer" not in why and summary

        return wait_until(answered)

    def expect(self, dirty, folder="."):
        commit = self.sh(f"git -C {folder} rev-parse HEAD")
        summary = self.record(cwd=self.top / folder)
        assert summary["run"]["git"] == {"commit": commit, "dirty": dirty}
        return summary


@pytest.fixture
def checkout(jobmeter):
    return Checkout(jobmeter)


def touch(name):
    """git then has to read the file."""
    return f"touch -d 2001-01-01 {name}"


SUBMODULE = (
    "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add $PWD/../lib lib; git commit -qm lib"
)
WORKTREE = "git worktree add -q other; git -C other commit -qm second --allow-empty"
CRLF = "rm b.py; git -c core.autocrlf=true checkout -q b.py"
# The script that leads to the state, whether that is dirty, and where the job runs.
STATES = {
    "clean": (":", False, "."),
    "untracked": ("echo 3 > new", False, "."),
    "touched": (touch("b.py"), False, "."),
    "edited": ("echo 3 > b.py", True, "."),
    "edited_above_the_folder": ("echo 33 > b.py", True, "src"),
    "staged": ("echo 3 > new; git add new", True, "."),
    "staged_and_undone": ("echo 3 > b.py; git add b.py; echo 2 > b.py", True, "."),
    "deleted": ("rm -r src", True, "."),
    "made_executable": ("chmod +x b.py", True, "."),
    "modes_ignored": ("git config core.filemode false; chmod +x b.py", False, "."),
    "line_ends_converted": (f"{CRLF}; {touch('b.py')}", False, "."),
    "line_ends_committed": (f"printf 'a\\r\\n' > b.py; git commit -qam crlf; {touch('b.py')}", False, "."),
    "detached": ("git checkout -q --detach", False, "."),
    "packed": ("git branch a; git branch z; git commit -qm second --allow-empty; git pack-refs --all", False, "."),
    "split_index": ("git update-index --split-index", False, "."),
    "sparse": ("git sparse-checkout set elsewhere", False, "."),
    "worktree": (f"{WORKTREE}; echo 3 > b.py", False, "other"),
    "edited_worktree": (f"{WORKTREE}; echo 3 > other/b.py", True, "other/src"),
    "submodule": (f"{SUBMODULE}; echo 3 > lib/new", False, "."),
    "edited_submodule": (f"{SUBMODULE}; echo 3 > lib/b.py", True, "."),
    "moved_submodule": (f"{SUBMODULE}; git -C lib commit -qm second --allow-empty", True, "."),
    "inside_a_submodule": (f"{SUBMODULE}; echo 3 > b.py", False, "lib"),
}
EVERYDAY = {"clean", "touched", "edited_above_the_folder", "staged", "deleted", "packed", "worktree"}
EVERYDAY |= {"modes_ignored", "line_ends_converted", "edited_submodule"}


@pytest.mark.parametrize(
    "state", [name if name in EVERYDAY else pytest.param(name, marks=pytest.mark.costly) for name in STATES]
)
def test_commit_and_dirty(checkout, state):
    script, dirty, folder = STATES[state]
    checkout.make(script)
    checkout.expect(dirty, folder)


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_other_formats(checkout, option):
    if subprocess.run(["git", "init", option, checkout.top.parent / "trial"], capture_output=True).returncode:
        pytest.skip(f"this git lacks {option}")
    checkout.make(f"{WORKTREE}; echo 3 > other/b.py", init=option)
    checkout.expect(False)
    checkout.expect(True, "other")


def test_outside_a_checkout(checkout):
    # The second run finds the first one's search in the kernel's cache.
    assert [checkout.record()["run"]["git"] for _ in range(2)] == [None, None]
    (checkout.top / ".git").mkdir()
    assert checkout.record()["run"]["git"] is None
    checkout.make()
    checkout.expect(False, "src")


def test_the_setting_limits_what_is_read(checkout):
    checkout.make()
    assert checkout.record("--git", "off", "true")["run"]["git"] is None
    found = checkout.record("--git", "commit", "true")["run"]["git"]
    assert found == {"commit": checkout.sh("git rev-parse HEAD"), "dirty": None}


def filtered(attributes):
    """What is committed differs from the file, as under Git LFS."""
    define = f"mkdir -p .git/info; echo '*.bin filter=big' > {attributes}; git config filter.big.clean cksum"
    return f"{define}; echo data > a.bin; git add .; git commit -qm big; {touch('a.bin')}"


@pytest.mark.parametrize(
    "script",
    [
        filtered(".gitattributes"),
        filtered(".git/info/attributes"),
        "git config --global core.attributesFile '~/mine'; " + filtered("~/mine"),
    ],
    ids=["tracked", "info", "users"],
)
def test_a_filtered_file_is_no_proof(checkout, script):
    checkout.make(script)
    assert "filter" in reason(checkout.expect(None), "/run/git/dirty")
    checkout.sh("echo 3 > b.py")
    checkout.expect(True)


@pytest.mark.parametrize(
    ("script", "has_commit", "why"),
    [
        ("git checkout -q --orphan new", False, "no commit yet"),
        ("echo nonsense > .git/HEAD", False, "HEAD cannot be read"),
        ("echo 'ref: refs/../../b.py' > .git/HEAD", False, "HEAD cannot be read"),
        (": > .git/$(git symbolic-ref HEAD)", False, "HEAD cannot be read"),
        ("echo nonsense > .git/index", True, "could not read"),
        ("rm .git/index", True, "index cannot be read"),
        ("rm -r .git/objects/??", True, "could not read"),
        ("git config core.worktree /usr", True, "not in the folder"),
    ],
)
def test_what_cannot_be_told_has_a_reason(checkout, script, has_commit, why):
    checkout.make(script)
    summary = checkout.record()
    found = summary["run"]["git"]
    assert (found["commit"] is not None, found["dirty"]) == (has_commit, None)
    assert why in reason(summary, "/run/git/dirty" if has_commit else "/run/git/commit")


def trap(checkout, path):
    """A program that leaves a marker, and then acts as a filter that changes nothing."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\ntouch {checkout.top.parent}/marker\n[ "$1" != filter ] || cat\n')
    path.chmod(0o755)
    return path


ATTRIBUTES = "echo '* filter=x diff=x' > .gitattributes"
LAZY_CLONE = (
    "git config uploadpack.allowFilter true; git clone -q --bare . ../origin; cp .git/config ../origin; "
    "git remote add origin $PWD/../origin; git config core.repositoryFormatVersion 1; "
    "git config extensions.partialClone origin; git config remote.origin.uploadpack $TRAP; "
    "rm .git/objects/$(git rev-parse HEAD^{tree} | sed 's,..,&/,')"
)
# The script that sets the trap, and a command that shows that git would spring it.
TRAPS = {
    "fsmonitor": ("git config core.fsmonitor $TRAP", "git status"),
    "hook": ("mkdir .git/hooks; cp $TRAP .git/hooks/post-index-change", "git status"),
    "clean_filter": (f'{ATTRIBUTES}; git config filter.x.clean "$TRAP filter"', "git status"),
    "process_filter": (f"{ATTRIBUTES}; git config filter.x.process $TRAP", "git status"),
    "textconv": (f"{ATTRIBUTES}; git config diff.x.textconv $TRAP; echo 3 > b.py", "git diff"),
    "pager": ("git config pager.status $TRAP", "script -qec 'git status' /dev/null"),
    "include": ("git config -f .git/more core.fsmonitor $TRAP; git config includeIf.gitdir:/.path more", "git status"),
    "users_filter": (f'{ATTRIBUTES}; git config --global filter.x.clean "$TRAP filter"', "git status"),
    "submodule": (f"{SUBMODULE}; git -C lib config core.fsmonitor $TRAP", "git status"),
    "promisor": (LAZY_CLONE, "git status"),
}


def states_beneath(folder):
    return {path: path.lstat().st_ctime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.parametrize("kind", TRAPS)
def test_nothing_that_is_configured_runs_and_nothing_is_written(checkout, kind):
    script, proof = TRAPS[kind]
    if not shutil.which(proof.split()[0]):
        pytest.skip(f"{proof.split()[0]} is not installed")
    marker = checkout.top.parent / "marker"
    checkout.env |= {"TRAP": str(trap(checkout, checkout.top.parent / "trap")), "TERM": "xterm"}
    checkout.make(f"{script}; {touch('b.py')}")
    before = states_beneath(checkout.top / ".git")
    assert checkout.record()["run"]["git"]["commit"]
    assert not marker.exists()
    assert states_beneath(checkout.top / ".git") == before
    checkout.sh(f"{proof} || :")
    assert marker.exists()


@pytest.mark.parametrize(
    "script", ["git sparse-checkout set --cone --sparse-index x", "git update-index --split-index"]
)
def test_an_index_that_git_would_write_for_is_left_alone(checkout, script):
    checkout.make(f"{script} || :; echo 3 > b.py; git add b.py")
    before = states_beneath(checkout.top / ".git")
    assert checkout.record()["run"]["git"]["dirty"] is not False
    assert states_beneath(checkout.top / ".git") == before


def test_gits_variables_have_no_say(checkout):
    checkout.make(touch("b.py"))
    program = str(trap(checkout, checkout.top.parent / "trap"))
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.fsmonitor", "GIT_CONFIG_VALUE_0": program}
    env |= {"GIT_DIR": "/nowhere", "GIT_TRACE": str(checkout.top.parent / "marker")}
    assert checkout.record(env=env)["run"]["git"]["dirty"] is False
    assert not (checkout.top.parent / "marker").exists()


def test_only_a_git_from_outside_the_checkout_runs(checkout, unshare):
    checkout.make(SUBMODULE)
    top, outside = checkout.top, checkout.top.parent
    for path in top / "bin" / "git", top / "lib" / "git":
        trap(checkout, path)
    for name in "module", "linked":
        (outside / name).mkdir()
    shutil.copy(shutil.which("git"), outside / "module")
    (outside / "linked" / "git").symlink_to(top / "bin" / "git")
    hide = (
        'for git in /usr/bin/git /usr/local/bin/git; do [ ! -e $git ] || mount --bind /dev/null $git; done; exec "$@"'
    )
    without_git = {"prefix": [*unshare("--mount"), "sh", "-ec", hide, "sh"], "cwd": top / "lib"}
    path = f".::{top}/bin:{top}/lib:{outside}/linked:{checkout.env['PATH']}"
    commit = checkout.sh("git -C lib rev-parse HEAD")

    summary = checkout.record(env={"PATH": path}, **without_git)
    assert summary["run"]["git"] == {"commit": commit, "dirty": None}
    assert reason(summary, "/run/git/dirty") == "git is not installed"
    summary = checkout.record(env={"PATH": f"{path}:{outside}/module"}, **without_git)
    assert summary["run"]["git"] == {"commit": commit, "dirty": False}
    assert checkout.record(env={"PATH": path})["run"]["git"]["dirty"] is False
    assert not (outside / "marker").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_another_users_checkout(checkout):
    checkout.make("chown -R 65534 .git src b.py")
    assert checkout.record()["run"]["git"]["dirty"] is False
    # Without these, root is refused as anyone is.
    as_anyone = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    for script in "chmod 600 b.py", "chmod 644 b.py; chmod 700 src":
        checkout.sh(script)
        assert checkout.record(prefix=as_anyone)["run"]["git"]["dirty"] is None
    checkout.top.chmod(0o1777)
    assert checkout.record(cwd=checkout.top / "src")["run"]["git"] is None


@pytest.mark.parametrize(
    ("before", "change", "dirty"),
    [
        (":", "date > b.py", None),
        (":", "rm -f src/a.py; touch src", None),
        ("echo 3 > b.py", "git checkout -q HEAD b.py", None),
        (":", "git commit -qm second --allow-empty", None),
        ("echo 3 > src/a.py", "date > b.py", True),
    ],
)
def test_what_the_job_changes_first_is_not_taken_for_the_earlier_state(checkout, before, change, dirty):
    checkout.make(before)
    first = checkout.sh("git rev-parse HEAD")
    # The check reads the user's settings first, and so waits at this pipe for the job. A file's time lags by a tick.
    os.mkfifo(checkout.jobmeter.home / ".gitconfig")
    job = f"sleep 0.02; export GIT_CONFIG_GLOBAL=/dev/null; {change}; : > ~/.gitconfig; read -r _ || :"
    process = checkout.jobmeter.start("run", "sh", "-ec", job, env=checkout.env, stdin=subprocess.PIPE)

    def final_record():
        records = (record for path in checkout.top.glob("jobmeter-results/*/*/*.jmr") for record in git_records(path))
        return next((record for record in records if "not yet" not in record.get("reason", "")), None)

    record = wait_until(final_record)
    process.communicate(timeout=60)
    assert record.get("commit") == (None if "commit" in change else first)
    assert record.get("dirty") is dirty
    assert dirty or "just as the job began" in record["reason"]


def git_records(path):
    return [record for record in synthetic.records_in(path) if record["record"] == "git"]


def hung_git(checkout):
    """Gives the temporary repository of the git that waits in this checkout, if there is one."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "environ").read_bytes().decode(errors="replace").split("\0")
        except OSError:
            continue
        if f"GIT_WORK_TREE={checkout.top}" in words:
            return next(Path(word.partition("=")[2]) for word in words if word.startswith("GIT_DIR="))
    return None


@pytest.mark.parametrize("end", ["job", "recorder", pytest.param("time", marks=pytest.mark.costly)])
def test_a_git_that_hangs_is_given_up_and_leaves_nothing(checkout, end):
    jobmeter = checkout.jobmeter
    checkout.make(f"mkdir -p .git/info; mkfifo .git/info/attributes; {touch('b.py')}")
    process = jobmeter.start("run", "sh", "-c", "echo started; cat", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "started\n"
    scratch = wait_until(lambda: hung_git(checkout))
    if end == "recorder":
        os.kill(jobmeter.pid_of("jobmeter-rec"), 9)
    if end != "job":
        wait_until(lambda: not hung_git(checkout))
    process.communicate(timeout=60)
    assert process.returncode == 0
    wait_until(lambda: not hung_git(checkout) and not scratch.exists())
    summary = jobmeter.report()
    assert not {"git", "jobmeter-git"} & {program["name"] for program in summary["programs"]}
    if end != "recorder":
        assert summary["run"]["git"] == {"commit": checkout.sh("git rev-parse HEAD"), "dirty": None}
        assert {"job": OUTRUN, "time": "too long"}[end] in reason(summary, "/run/git/dirty")


def recordings_with_git(jobmeter):
    return [path.name for path in jobmeter.folder.glob("jobmeter-results/*/*/*.jmr") if git_records(path)]


def test_only_the_first_round_looks(checkout):
    checkout.make()
    summary = checkout.record("--warmup-rounds", 1, "--rounds", 2, "true")
    assert summary["run"]["git"]["dirty"] is False
    assert all(".warmup-1." in name for name in recordings_with_git(checkout.jobmeter))


def test_only_the_first_ranks_node_looks(checkout):
    checkout.make()
    jobmeter = checkout.jobmeter
    assert the_summary(start_ranks(jobmeter, 2, "--git", "commit", "true"))["run"]["git"]["commit"]
    shutil.rmtree(jobmeter.folder / "jobmeter-results")
    alone = {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_LOCAL_SIZE": "1"}
    jobmeter("run", "true", env=alone | {"PMIX_NAMESPACE": "other"})
    assert git_records(jobmeter.recording()) == []


def test_attach_takes_the_checkout_of_its_process(checkout):
    checkout.make()
    jobmeter = checkout.jobmeter
    with subprocess.Popen(["cat"], cwd=checkout.top, env=jobmeter.env, stdin=subprocess.PIPE) as target:
        folder = jobmeter("attach", "--duration", 0.01, target.pid, cwd=jobmeter.home).stdout.strip()
    assert jobmeter.report(folder, cwd=jobmeter.home)["run"]["git"]["commit"] == checkout.sh("git rev-parse HEAD")


@pytest.mark.costly
def test_a_git_that_loses_its_parent_is_not_counted_as_the_jobs(checkout):
    jobmeter = checkout.jobmeter
    # The index then has no sizes, so git reads the whole file.
    checkout.make("rm .git/index; git read-tree HEAD; truncate -s 8G b.py")
    process = jobmeter.start("run", "sh", "-c", "echo started; cat", stdin=subprocess.PIPE)
    assert process.stdout.readline() == "started\n"
    check = jobmeter.pid_of("jobmeter-git")
    git = wait_until(lambda: Path(f"/proc/{check}/task/{check}/children").read_text().strip())
    wait_until(lambda: int(Path(f"/proc/{git}/schedstat").read_text().split()[0]) > 0.2e9)
    os.kill(check, 9)
    wait_until(lambda: not Path(f"/proc/{git}").exists())
    process.communicate(timeout=60)
    assert jobmeter.report()["job"]["cpu_seconds"] < 0.1
