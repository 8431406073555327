"""Drives the system's Firefox through Marionette, since Playwright drives only a Firefox of its own."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess

from helpers.harness import wait_until

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
# These are WebDriver's codes.
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011"}
KEYS |= {"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
PAGE_ERRORS = """const messages = Services.console.getMessageArray();
Services.console.reset();
return messages
  .filter((message) => message instanceof Ci.nsIScriptError && message.logLevel === message.error)
  .filter((message) => /^(file|http):/.test(message.sourceName)).map((message) => message.errorMessage)"""


class Firefox:
    """Its methods are named as those of Playwright's page."""

    def __init__(self, stream):
        self.stream = stream
        self.keyboard = self
        self.receive()
        self.ask("WebDriver:NewSession")

    def receive(self):
        size = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(size)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if result else None

    def goto(self, url):
        self.ask("WebDriver:Navigate", url=url)

    def evaluate(self, function):
        return self.ask("WebDriver:ExecuteScript", script=f"return ({function})()", args=[])

    def press(self, keys):
        codes = [KEYS.get(key, key) for key in (keys.split("+") if len(keys) > 1 else [keys])]
        actions = [{"type": "keyDown", "value": code} for code in codes]
        actions += [{"type": "keyUp", "value": code} for code in reversed(codes)]
        self.ask("WebDriver:PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def pdf(self):
        """It is A4, and is not shrunk to fit."""
        return base64.b64decode(self.ask("WebDriver:Print", page={"width": 21, "height": 29.7}, shrinkToFit=False))

    def take_errors(self):
        """The pages' errors since the last call."""
        self.ask("Marionette:SetContext", value="chrome")
        found = self.ask("WebDriver:ExecuteScript", script=PAGE_ERRORS, args=[])
        self.ask("Marionette:SetContext", value="content")
        return found


@contextlib.contextmanager
def started(profile):
    """`profile` is an empty folder."""
    (profile / "user.js").write_text('user_pref("marionette.port", 0);\nuser_pref("general.smoothScroll", false);\n')
    command = [
        PROGRAM,
        "--headless",
        "--marionette",
        "--remote-allow-system-access",
        "--no-remote",
        "--profile",
        profile,
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
        try:
            port_file = profile / "MarionetteActivePort"
            port = wait_until(lambda: port_file.exists() and port_file.read_text(), 120)
            with socket.create_connection(("127.0.0.1", int(port)), timeout=120) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()
