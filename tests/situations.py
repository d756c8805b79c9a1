"""Runs the cases of a folder that has an expect.json. pitfalls/README.md gives its format."""

import contextlib
import io
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from netbrew_app.cli import main


def netbrew_says(*words):
    """The exit status and the output of a command."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = main(list(map(str, words)))
    return status, output.getvalue()


class Situations:
    def __init__(self, folder):
        self.folder = folder
        self.expected = json.loads((folder / "expect.json").read_text())

    def attempt(self, name, scratch, *more):
        """Runs a case in its copy under `scratch`. Gives its status and its lower-case output."""
        copy, case = Path(scratch, name), self.expected[name]
        if not copy.exists():
            shutil.copytree(self.folder / name, copy)
        with contextlib.chdir(copy):
            status, text = _run(case["command"], case["file"], *more)
        # Without the log's prefix and the folder, whose digits and words would match by chance.
        text = re.sub(r"(?m)^[IW]\d{4} .*?\] ", "", text)
        return status, text.replace(str(copy), "").lower()

    def verify(self, name, scratch, patterns=()):
        status, text = self.attempt(name, scratch)
        assert status == self.expected[name]["exit"], text
        for pattern in (*(word.lower() for word in self.expected[name]["mentions"]), *patterns):
            assert re.search(pattern, text), text


def _run(command, file, *more):
    if command == "python":
        done = subprocess.run([sys.executable, file], capture_output=True, text=True, timeout=600)
        return done.returncode, done.stdout + done.stderr
    if command == "script":
        runpy.run_path(file)
        return 0, ""
    return netbrew_says(command, *(["--solver"] if command == "train" else []), file, *more)
