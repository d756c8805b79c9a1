"""`uv run` finds a wheel of everything on each supported system, so that it needs no compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The oldest of each kind, as uv names them. macOS is 13.
OLDEST = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_31",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
]
WINDOWS, WINDOWS_ON_ARM = "x86_64-pc-windows-msvc", "aarch64-pc-windows-msvc"
NEWEST = ["x86_64-manylinux_2_34", "aarch64-manylinux_2_39", "aarch64-apple-darwin"]

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")]


def uv(*words, folder, macos="13.0"):
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos, "UV_PYTHON_DOWNLOADS": "never"}
    done = subprocess.run(
        ["uv", *words], cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With pins.txt: what `uv run` would install, for every system at once."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("pyproject.toml", "README.md", "LICENSE", "THIRD_PARTY_NOTICES.md"):
        shutil.copy(ROOT / name, folder)
    for name in ("engine", "app", "resources", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    export = ["export", "--python", sys.executable, "--no-hashes", "--no-emit-project"]
    uv(*export, "-o", "pins.txt", folder=folder)
    return folder


@pytest.mark.parametrize(
    ("python", "system"),
    [(python, system) for python in ("3.11", "3.12", "3.13") for system in [*OLDEST, WINDOWS]]
    + [("3.14", system) for system in [*NEWEST, WINDOWS]]
    + [(python, WINDOWS_ON_ARM) for python in ("3.12", "3.13", "3.14")],
)
def test_every_pin_has_a_wheel(folder, python, system):
    target = ["--python-version", python, "--python-platform", system, "--only-binary", ":all:"]
    macos = "14.0" if python == "3.14" else "13.0"
    chosen = uv(
        "pip",
        "compile",
        "pins.txt",
        "--python",
        sys.executable,
        *target,
        folder=folder,
        macos=macos,
    )
    names = {line.partition("==")[0] for line in chosen.splitlines()}
    assert {"numba", "pyside6-essentials", "pytest"} <= names
    assert not {"mypy", "pyinstaller", "ruff"} & names
