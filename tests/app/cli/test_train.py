"""`netbrew train`, `test` and `time`."""

import gzip
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from netbrew.data.writing import write_samples
from netbrew.training.folder import RunFolder
from netbrew_app.cli import main
from tests.engine.training.helpers import MODULE, NET, PYTHON_LAYER, write_project

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


@pytest.fixture
def netbrew(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_project(tmp_path).parent)

    def netbrew(*words, status=0):
        assert main(words) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        assert not out
        return err

    return netbrew


def test_a_pipe_gets_the_lines_that_caffes_log_parsers_read(netbrew):
    log = netbrew("train", "-solver=solver.prototxt", "-gpu", "0")
    assert "--gpu is ignored" in log and "] Solving Small" in log
    rows, iteration = {}, None
    for line in log.splitlines():
        assert re.match(r"[IW]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+:\d+\] ", line)
        if found := re.search(r"Iteration (\d+)", line):
            iteration = int(found[1])
        if found := re.search(r"(Train|Test) net output #\d+: (\S+) = ([\.\deE+-]+)", line):
            rows[found[1], found[2], iteration] = float(found[3])
    assert [key[2] for key in rows if key[:2] == ("Test", "accuracy")] == [0, 10, 20, 30, 40]
    assert f"Iteration 10, loss = {rows['Train', 'loss', 10]:g}\n" in log
    assert "Iteration 30, lr = 0.01\n" in log and "Iteration 40, loss = " in log
    assert log.endswith("Optimization Done.\n")
    folder = RunFolder.open(Path("runs/small-1"))
    assert folder.snapshots()[0].weights == Path("small_iter_40.caffemodel").absolute()


def test_a_terminal_gets_a_bar_and_short_lines(netbrew, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = netbrew("train", "--solver", "solver.prototxt")
    assert "40 of 40" in shown and "Test at 40: accuracy" in shown
    assert "Iteration" not in shown


def test_debug_info_and_the_test_loss_are_logged(netbrew, tmp_path):
    write_project(tmp_path, max_iter=1, debug_info="true", test_compute_loss="true")
    log = netbrew("train", "--solver", "solver.prototxt")
    assert "[Backward] Layer conv, param blob 0 diff" in log and "Test loss: 1." in log


def test_stage_and_level_choose_layers(netbrew, tmp_path):
    extra = """layer { name: "extra" type: "Accuracy" bottom: "scores" bottom: "label" top: "extra"
      include { stage: "b" min_level: 2 } }"""
    write_project(tmp_path, NET + extra, max_iter=1)
    assert "extra =" not in netbrew("train", "-solver", "solver.prototxt", "-stage", "a,b")
    assert "extra =" in netbrew("train", "-solver", "solver.prototxt", "-stage=a,b", "-level=2")


def test_python_layers_run_only_if_allowed(netbrew, tmp_path):
    write_project(tmp_path, NET + PYTHON_LAYER, max_iter=1)
    Path("noisy_layer.py").write_text(MODULE)
    assert "--allow-python" in netbrew("train", "--solver", "solver.prototxt", status=1)
    assert not Path("imported").exists()
    assert "mine = 7" in netbrew("train", "--solver", "solver.prototxt", "--allow-python")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train --solver nowhere", "nowhere"),
        ("train --solver net.prototxt", "This is a net"),
        ("train --solver solver.prototxt --snapshot train.txt", "solverstate"),
        ("train --solver solver.prototxt --weights train0.png", "caffemodel"),
        ("test --model net.prototxt --weights nowhere", "nowhere"),
        ("time --model solver.prototxt", "solver"),
    ],
)
def test_bad_files_exit_with_1(netbrew, words, cause):
    assert cause in netbrew(*words.split(), status=1).splitlines()[-1]


@pytest.mark.parametrize(
    "words",
    [
        "train",
        "train --solver s --weights w --snapshot s",
        "train --solver s --threads -1",
        "test --model m",
        "time --model m --iterations 0",
    ],
)
def test_wrong_calls_exit_with_2(words):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())


def test_test_gives_the_scores_of_a_test_pass(netbrew, tmp_path):
    write_project(tmp_path, test_interval=40, test_initialization="false")
    trained = netbrew("train", "--solver", "solver.prototxt")
    weights = "small_iter_40.caffemodel,small_iter_40.caffemodel"
    log = netbrew("test", "-model", "net.prototxt", "-weights", weights, "-iterations", "2")
    expected = re.findall(r"Test net output #\d: (.*)", trained)
    assert [line.partition("] ")[2] for line in log.splitlines()[-2:]] == expected
    assert "Batch 1, accuracy = " in log
    Path("net.prototxt").write_text(NET.replace('name: "scores"', 'name: "other"'))
    log = netbrew("test", "-model", "net.prototxt", "-weights", weights)
    assert "No weights were loaded for other" in log


def test_time_lists_each_layer(netbrew):
    log = netbrew("time", "--model", "net.prototxt", "--iterations", "2", "--threads", "1")
    assert re.findall(r"(\w+)\tforward", log) == ["data", "conv", "relu", "drop", "scores", "loss"]
    assert float(re.search(r"conv\tbackward: (\S+) ms", log)[1]) > 0
    assert "Average Forward-Backward: " in log


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_snapshots_and_stops(tmp_path):
    write_project(tmp_path, max_iter=10**9)
    command = [sys.executable, "-m", "netbrew_app", "train", "--solver", "solver.prototxt"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Iteration 10, loss" in line)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("Optimization stopped early.\n")
    assert process.returncode == 0
    folder = RunFolder.open(tmp_path / "runs" / "small-1")
    assert [each.iteration for each in folder.snapshots()] == [folder.record.iteration]


@pytest.mark.slow
@pytest.mark.skipif(not FASHION.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_caffes_own_lenet_learns_full_fashion_mnist(netbrew, zoo):
    example = Path("examples/mnist")
    shutil.copytree(zoo / "bvlc-caffe" / "mnist", example, copy_function=shutil.copyfile)
    example.chmod(0o755)
    for part, stem in (("train", "train"), ("test", "t10k")):
        images, labels = (
            np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=start)
            for name, start in (
                (f"{stem}-images-idx3-ubyte.gz", 16),
                (f"{stem}-labels-idx1-ubyte.gz", 8),
            )
        )
        samples = zip(images.reshape(-1, 1, 28, 28), labels.tolist(), strict=True)
        write_samples(example / f"mnist_{part}_lmdb", samples)
    solver = example / "lenet_solver.prototxt"
    solver.write_text(solver.read_text().replace("10000", "1000") + "random_seed: 1\n")
    log = netbrew("train", f"--solver={solver}")
    accuracy = float(re.findall(r"Test net output #0: accuracy = (\S+)", log)[-1])
    print(f"accuracy at iteration 1,000: {accuracy}")
    assert accuracy >= 0.85
    assert "warning" not in log


@pytest.mark.slow
def test_the_zoos_solvers_are_refused_for_want_of_data(netbrew, zoo):
    for solver in zoo.rglob("*solver*.prototxt"):
        assert "error: " in netbrew("train", "--solver", str(solver), status=1)
