"""Usage: tidy.py CLANG_TIDY BUILD FILE...

Runs clang-tidy on each file, unless it passed with the same program, checks, flags, source and headers before.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


@functools.cache
def digest_of_file(path: str) -> bytes:
    try:
        return hashlib.sha256(Path(path).read_bytes()).digest()
    except FileNotFoundError:
        return b""


class Tidy:
    def __init__(self, program: str, build: Path) -> None:
        self.command = [program, "--quiet", "-p", str(build)]
        self.cache = build / "tidy-cache"
        self.cache.mkdir(exist_ok=True)
        self.setup = subprocess.check_output([program, "--version"]) + digest_of_file(".clang-tidy")
        self.flags: dict[Path, str] = {}
        for entry in json.loads((build / "compile_commands.json").read_text()):
            source = Path(entry["file"]).resolve()
            self.flags[source] = self.flags.get(source, "") + entry["command"]

    def digest(self, source: Path, dependencies: Path) -> str:
        """`dependencies` is a rule for make, which names the source and every header that it includes."""
        inputs = shlex.split(dependencies.read_text().partition(": ")[2].replace("\\\n", " "))
        parts = [self.setup, self.flags.get(source, "").encode(), *map(digest_of_file, inputs)]
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def passes(self, name: str) -> bool:
        source = Path(name).resolve()
        stem = self.cache / hashlib.sha256(bytes(source)).hexdigest()[:16]
        dependencies, passed = stem.with_suffix(".d"), stem.with_suffix(".passed")
        if passed.exists() and dependencies.exists() and passed.read_text() == self.digest(source, dependencies):
            return True
        passed.unlink(missing_ok=True)
        # clang-tidy drops a plain -MD.
        command = [*self.command, f"--extra-arg=-Wp,-MD,{dependencies}", name]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout + result.stderr, end="", file=sys.stderr)
            return False
        passed.write_text(self.digest(source, dependencies))
        return True


if __name__ == "__main__":
    tidy = Tidy(sys.argv[1], Path(sys.argv[2]).resolve())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(tidy.passes, sys.argv[3:]))
    sys.exit(not all(results))
