import subprocess
import sys

import numpy as np
import pytest

from netbrew.data.dataset import open_dataset
from netbrew_app.cli import main
from tests.engine.data.helpers import colour_folders, noise


def test_options_reach_the_import_and_skipped_files_are_named(tmp_path, capsys):
    folder = colour_folders(tmp_path / "my photos", 4)
    (folder / "red" / "bad.png").write_text("not a picture")
    options = ["--size", "6x8", "--grey", "--test-share", "25%", "--out", str(tmp_path / "out")]
    assert main(["dataset", str(folder), *options]) == 0
    out, err = capsys.readouterr()
    assert "9 training and 3 test samples of 1×6×8, 3 classes" in out and "bad.png" in err
    assert "bad.png" in (tmp_path / "out" / "skipped.txt").read_text()
    assert main(["dataset", str(folder), *options]) == 1


def test_a_bundled_sample_by_name(tmp_path):
    assert main(["dataset", "mnist_digits", "--out", str(tmp_path)]) == 0
    assert open_dataset(tmp_path).test.count == 1000


@pytest.mark.parametrize("option", ["--size=0", "--size=big", "--test-share=1", "--seed=-1"])
def test_a_wrong_call_exits_with_2(tmp_path, option):
    with pytest.raises(SystemExit) as stop:
        main(["dataset", str(tmp_path), "--out", str(tmp_path / "out"), option])
    assert stop.value.code == 2


@pytest.mark.parametrize("labels", [np.arange(40) % 2, np.arange(40) / 7], ids=["LMDB", "HDF5"])
def test_a_full_disk_gives_a_message_and_leaves_nothing(tmp_path, labels):
    resource = pytest.importorskip("resource")
    np.savez(tmp_path / "in.npz", x=noise(40, 50, 50), y=labels)
    limit = (40 * 2500 + 2000,) * 2  # room for the decoded samples, but not for the result
    call = subprocess.run(
        [sys.executable, "-m", "netbrew_app", "dataset", "in.npz", "--out", "set"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        capture_output=True,
        text=True,
    )
    assert call.returncode == 1 and "has room" in call.stderr and "Traceback" not in call.stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["in.npz"]
