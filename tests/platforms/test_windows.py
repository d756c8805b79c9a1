"""What goes wrong only on Windows. wine.sh runs these for real; elsewhere they must hold too."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from netbrew.data.writing import new_folder
from netbrew.errors import NetbrewError
from netbrew.util import files, locks
from netbrew_app.cli import wildcards

RELEASED = Path(__file__).parents[1] / "formats" / "v1" / "home"


@pytest.fixture
def as_on_windows(monkeypatch):
    monkeypatch.setattr(locks, "_OPEN_FILES_ARE_LOCKED", True)
    monkeypatch.setattr(wildcards, "_SHELL_EXPANDS", False)


def refuse(monkeypatch, times):
    """Makes that many renames fail, as they do while another program has the file open."""
    replace, refusals = Path.replace, iter(range(times))

    def locked(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)


def test_every_save_succeeds_beside_a_program_that_keeps_reading_the_file(tmp_path):
    path, done = tmp_path / "net.prototxt", threading.Event()

    def scan():
        while not done.wait(0.003):
            with suppress(OSError), path.open("rb"):
                done.wait(0.003)

    scanner = threading.Thread(target=scan)
    scanner.start()
    try:
        for count in range(100):
            files.write_bytes(path, b"%d" % count)
    finally:
        done.set()
        scanner.join()
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"99"]


def test_files_and_folders_wait_for_a_scanner(tmp_path, monkeypatch, as_on_windows):
    refuse(monkeypatch, 3)
    files.write_bytes(tmp_path / "net", b"new")
    refuse(monkeypatch, 3)
    with new_folder(tmp_path / "data") as scratch:
        (scratch / "labels").write_bytes(b"cat")
    assert (tmp_path / "net").read_bytes() + (tmp_path / "data/labels").read_bytes() == b"newcat"


def test_a_file_that_stays_open_is_kept_and_the_cause_named(tmp_path, monkeypatch, as_on_windows):
    (tmp_path / "scores.csv").write_bytes(b"old")
    monkeypatch.setattr(locks, "_PATIENCE", 0.05)
    refuse(monkeypatch, 10**9)
    with pytest.raises(NetbrewError, match="another program"):
        files.write_bytes(tmp_path / "scores.csv", b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_wildcards_expand_as_in_other_shells(tmp_path, monkeypatch, as_on_windows):
    monkeypatch.chdir(tmp_path)
    folder = Path("photos [2024]")
    folder.mkdir()
    for name in ("b.png", "a.png", "c.txt"):
        (folder / name).touch()
    words = ["predict", str(folder / "*.png"), str(folder / "?.txt"), "*.jpg", "--top=*"]
    found = [str(folder / name) for name in ("a.png", "b.png", "c.txt")]
    assert wildcards.expanded(words) == ["predict", *found, "*.jpg", "--top=*"]


def test_predict_takes_wildcards_from_the_systems_own_shell():
    model = "--model deploy/*.prototxt --weights deploy/*.caffemodel"
    command = f'"{sys.executable}" -m netbrew_app predict {model} --json *.png'
    done = subprocess.run(command, shell=True, cwd=RELEASED, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["file"] == "dots.png"
