"""Completion, with the Tab key in real shells."""

import contextlib
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.harness import ROOT

SCRIPTS = ROOT / "integrations" / "shell"
# Ctrl-T prints the line as it stands, and clears it.
BASH = """bind -x '"\\C-t": printf "<<%s>>" "$READLINE_LINE"; READLINE_LINE='; source {scripts}/jobmeter.bash"""
SHELLS = {
    "bash": BASH,
    "bash-completion": f"source /usr/share/bash-completion/bash_completion; {BASH}",
    "zsh": "fpath=({scripts} $fpath); autoload compinit; compinit -u -D; bindkey -e; "
    'show() {{ printf "<<%s>>" "$BUFFER"; BUFFER= }}; zle -N show; bindkey "^T" show',
}
COMPLETIONS = {
    "jobmeter repo": "jobmeter report",
    "jobmeter --vers": "jobmeter --version",
    "jobmeter run --warm": "jobmeter run --warmup-rounds",
    "jobmeter run --summary j": "jobmeter run --summary json",
    "jobmeter run --summary=n": "jobmeter run --summary=none",
    "jobmeter run --exclude-sensors infini": "jobmeter run --exclude-sensors infiniband",
    "jobmeter run --output-dir pl": "jobmeter run --output-dir place/",
    "jobmeter run --tag a=b:c --kill": "jobmeter run --tag a=b:c --kill-after",
    "jobmeter run -qn x --tag a=b sha512s": "jobmeter run -qn x --tag a=b sha512sum",
    "jobmeter run -- cat plai": "jobmeter run -- cat plain.txt",
    "jobmeter run nosuchprogram --warm": "jobmeter run nosuchprogram --warm",
    "jobmeter report -f mark": "jobmeter report -f markdown",
    "jobmeter report --output=plai": "jobmeter report --output=plain.txt",
    "jobmeter report tra": "jobmeter report train",
    "jobmeter report odd": r"jobmeter report odd\ \(one\)",
    "jobmeter report --output-dir place els": "jobmeter report --output-dir place elsewhere",
    "jobmeter list tra": "jobmeter list train",
    "jobmeter mark beg": "jobmeter mark begin",
    "jobmeter viewer -a conn": "jobmeter viewer -a connect",
    "jobmeter viewer create --provider g": "jobmeter viewer create --provider gcp",
    "jobmeter perun -l INFO showc": "jobmeter perun -l INFO showconf",
    "jobmeter sensors plai": "jobmeter sensors plai",
}


@contextlib.contextmanager
def shell(jobmeter, name):
    """Gives a function that types keys, and returns the line that they leave."""
    ours, theirs = pty.openpty()
    env = jobmeter.env | {"PATH": f"{Path(jobmeter.program).parent}:{jobmeter.env['PATH']}", "TERM": "xterm"}
    command = ["zsh", "-f"] if name == "zsh" else ["bash", "--norc"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(["setsid", "--ctty", *command], env=env, cwd=jobmeter.folder, **streams)
    os.close(theirs)

    def press(keys, awaited=rb"<<([^%]*?)>>"):
        os.write(ours, keys.encode())
        seen = b""
        while not (match := re.search(awaited, seen)):
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return match[1].decode().rstrip()

    try:
        # Keys that come before the prompt would meet the terminal's own line editing.
        press(f"{SHELLS[name].format(scripts=SCRIPTS)}; PS1=$((6 * 7))!\n", rb"(42!)")
        yield press
    finally:
        process.kill()
        process.wait()
        os.close(ours)


@pytest.mark.plain_only
@pytest.mark.parametrize("name", SHELLS)
def test_tab(jobmeter, name):
    for folder in "jobmeter-results/train", "jobmeter-results/odd (one)", "jobmeter-results/x`id`", "place/elsewhere":
        (jobmeter.folder / folder).mkdir(parents=True)
    (jobmeter.folder / "plain.txt").touch()
    with shell(jobmeter, name) as press:
        assert {typed: press(f"{typed}\t\x14") for typed in COMPLETIONS} == COMPLETIONS
        assert press("jobmeter report x\t\x14").split()[-1] in ("x", r"x\`id\`")


@pytest.mark.plain_only
def test_every_option_in_the_help_is_offered(jobmeter):
    for words in jobmeter.commands():
        text = jobmeter(*words, "--help").stdout.partition("\nExamples:")[0]
        options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M)
        assert re.findall(r"^(--.*)\t", jobmeter("--complete", *words, "--").stdout, re.M) == options, words


WORDS = ["run", "report", "viewer", "create", "perun", "attach", "-", "--", "-qn", "-n", "--output-dir", "--summary="]


def test_any_words_get_an_answer(jobmeter):
    @given(st.lists(st.sampled_from(WORDS) | st.text("-=nq\n é", max_size=4), max_size=5))
    def check(words):
        result = jobmeter("--complete", *words)
        *offers, more = result.stdout.splitlines()
        assert re.fullmatch(r"nothing|files|folders|pids|command \d", more) and not result.stderr
        assert all(offer.count("\t") == 1 for offer in offers)

    check()
