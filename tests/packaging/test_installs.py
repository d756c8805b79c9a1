"""Each way to install opens a real window, away from the checkout, and trains LeNet on F5."""

import csv
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(shutil.which, ("Xvfb", "xdotool", "uv", "git"))),
        reason="needs Xvfb, xdotool, uv and git",
    ),
]


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=1500, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@contextmanager
def running(*words, **options):
    with subprocess.Popen(words, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_for(find, process):
    deadline = time.monotonic() + 300
    while not (found := find()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.25)
    return found


def accuracy_at_the_end(home):
    for path in home.glob("runs/**/metrics.csv"):
        with path.open(newline="") as file:
            for row in csv.DictReader(file):
                if (row["iteration"], row["name"]) == ("2000", "accuracy") and row["value"]:
                    return float(row["value"])
    return None


def train_in_the_window(program, folder):
    """With an empty home, and nothing on the PATH: no Python, no compiler."""
    home, elsewhere = folder / "home", folder / "elsewhere"
    elsewhere.mkdir()
    screen = ["-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with running("Xvfb", *screen, stdout=subprocess.PIPE) as server:
        display = {"DISPLAY": f":{server.stdout.readline().strip()}"}
        bare = display | {
            "NETBREW_HOME": str(home),
            "HOME": str(elsewhere),
            "PATH": "",
            "LANG": "C.UTF-8",
        }
        xdotool = {"env": os.environ | display, "capture_output": True, "text": True}
        with running(program, cwd=elsewhere, env=bare) as app:
            search = ["xdotool", "search", "--onlyvisible", "--name", "LeNet.*Netbrew"]
            window = wait_for(lambda: subprocess.run(search, **xdotool).stdout.split(), app)[0]

            def press_train():  # until it is heard; the key does nothing while a run goes on
                subprocess.run(["xdotool", "windowfocus", "--sync", window, "key", "F5"], **xdotool)
                return list(home.glob("runs/*"))

            wait_for(press_train, app)
            assert wait_for(lambda: accuracy_at_the_end(home), app) >= 0.84
    assert not (home / "logs" / "netbrew.log").exists()


def test_wheel(tmp_path):
    run("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run("uv", "venv", "--python", sys.executable, tmp_path / "env")
    run("uv", "pip", "install", "--python", tmp_path / "env", *tmp_path.glob("*.whl"))
    assert any(tmp_path.glob("env/lib/*/site-packages/netbrew_resources/manual/tour.md"))
    train_in_the_window(tmp_path / "env" / "bin" / "netbrew", tmp_path)


def test_pip_from_a_git_url(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    run(tmp_path / "env" / "bin" / "pip", "install", "--no-compile", f"git+{ROOT.as_uri()}")
    train_in_the_window(tmp_path / "env" / "bin" / "netbrew", tmp_path)


def test_bundle_in_a_read_only_folder_with_spaces(tmp_path):
    spec, place = ROOT / "packaging" / "netbrew.spec", tmp_path / "My Programs"
    run(
        sys.executable,
        "-m",
        "PyInstaller",
        spec,
        "--distpath",
        place,
        "--workpath",
        tmp_path / "work",
    )
    bundle = place / "netbrew"
    run("chmod", "-R", "a-w", bundle)
    try:
        before = set(bundle.rglob("*"))  # root may write there regardless
        train_in_the_window(bundle / "netbrew", tmp_path)
        assert set(bundle.rglob("*")) == before

        weights = next((tmp_path / "home" / "runs").rglob("*_2000.caffemodel"))
        folder = weights.parents[1]
        export = ["export", folder / "run_net.prototxt", "--weights", weights, "--to", "onnx"]
        run(bundle / "netbrew", *export, "--out", tmp_path / "lenet.onnx")
        assert (tmp_path / "lenet.onnx").stat().st_size > 4 * 431_080

        run(bundle / "add-to-desktop", env=os.environ | {"XDG_DATA_HOME": str(tmp_path / "share")})
        entry = (tmp_path / "share" / "applications" / "netbrew.desktop").read_text()
        assert f'Exec="{bundle}/netbrew" %f' in entry
    finally:
        run("chmod", "-R", "u+w", bundle)
