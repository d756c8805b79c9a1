"""Ctrl-C at any moment of starting ends the program without a word."""

import subprocess
import sys

import pytest

# The signal comes during an import, which like those of compiled modules hides the interrupt.
INTERRUPTED = """
import runpy, signal, sys

class Interrupter:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as interrupt:
                raise ImportError(name) from interrupt

signal.signal(signal.SIGINT, signal.default_int_handler)
module = sys.argv.pop(1)
sys.meta_path.insert(0, Interrupter())
runpy.run_module("netbrew_app", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("netbrew_app.cli", ["--version"]),
        ("numpy", ["train", "--solver", "solver.prototxt"]),
        ("PySide6.QtWidgets", []),
        ("netbrew_app.assemble", []),
    ],
)
def test_ctrl_c_during_an_import(module, words):
    command = [sys.executable, "-c", INTERRUPTED, module, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (130, "")
