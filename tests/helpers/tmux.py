"""Runs jobmeter top in a real terminal."""

import re
import shlex
import subprocess
import time


class Terminal:
    def __init__(self, jobmeter, socket):
        self.jobmeter, self.socket = jobmeter, socket

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, words)]
        options = {"env": self.jobmeter.env, "cwd": self.jobmeter.folder, "encoding": "utf-8"}
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    def top(self, *arguments, size=(110, 30), variables=""):
        top = shlex.join(map(str, [self.jobmeter.program, "top", "--interval", 0.2, *arguments]))
        script = f"trap : INT; {variables} {top}; echo status $?; stty -a | grep -o -- '-*icanon'; sleep 600"
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def shows(self, *patterns):
        """Waits for a screen that matches them all."""
        deadline = time.monotonic() + 30
        while True:
            screen = self.tmux("capture-pane", "-p")
            missing = [pattern for pattern in patterns if not re.search(pattern, screen, re.M)]
            if not missing:
                return screen
            assert time.monotonic() < deadline, f"no {missing} in:\n{screen}"
            time.sleep(0.05)

    def quit(self, key="q"):
        self.press(key)
        self.shows(r"^status 0\nicanon")
