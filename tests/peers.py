"""Real Caffe and PyTorch, for slow tests that compare with them."""

import os
import subprocess
from pathlib import Path

import pytest


def caffe_python():
    return Path(_setting("NETBREW_TEST_CAFFE", "real Caffe's conda prefix"), "bin", "python")


def torch_python():
    return Path(_setting("NETBREW_TEST_TORCH", "a Python that has PyTorch"))


def _setting(name, meaning):
    return os.environ.get(name) or pytest.skip(f"set {name} to {meaning}")


def run_script(python, script, *arguments):
    environment = {**os.environ, "GLOG_minloglevel": "2"}
    command = [python, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, env=environment)
    assert done.returncode == 0, done.stdout[-500:] + done.stderr[-2000:]
