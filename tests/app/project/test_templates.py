import subprocess

import numpy as np
import pytest

import netbrew
from netbrew.analysis.solver import check_solver
from netbrew.project.templates import TEMPLATES, from_template
from tests.peers import caffe_python


@pytest.mark.parametrize("key", TEMPLATES)
def test_template_has_no_problems_and_learns(key):
    project = from_template(key)
    net, settings = project.net.definition(), project.solver.solver_definition()
    assert check_solver(settings, net) == []
    solver = netbrew.Solver.build(settings, net)
    first = solver.iterate()
    steps = 6000 if key == "spirals" else 100  # which is slow on purpose, to be watched
    assert np.mean([solver.iterate() for _ in range(steps)][-10:]) < first / 2
    scores = {output.name: output.value for output in solver.test()}
    weight = solver.net.blob_loss_weights["loss"]
    assert scores.get("detection_eval", 1) > 0.2
    assert weight * scores.get("loss", 0) < first and scores.get("accuracy", 1) > 0.5
    solver.close()


@pytest.mark.slow
@pytest.mark.parametrize("key", [key for key in TEMPLATES if key not in ("segnet", "unet", "ssd")])
def test_real_caffe_trains_a_saved_project_and_resumes_our_snapshot(
    window, tmp_path, monkeypatch, key
):
    program = caffe_python().with_name("caffe")

    def caffe(*words):
        done = subprocess.run([program, *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stderr

    monkeypatch.chdir(tmp_path)
    window.project.new(key)
    with window.workspace.edit("Shorten"):
        window.workspace.solver.set_field(None, "max_iter", 12)
        window.workspace.solver.set_field(None, "test_iter", 1)
    window.project.saver.save_to(tmp_path / "mine.prototxt")
    assert "Optimization Done" in caffe("train", "-solver", "mine_solver.prototxt")

    solver = netbrew.get_solver("mine_solver.prototxt")
    solver.param.test_initialization = False
    solver.step(8)
    state = solver.snapshot("ours")
    ours = {output.name: output.value for output in solver.test()}["loss"]
    solver.close()
    log = caffe("test", "-model=mine.prototxt", "-weights=ours_iter_8.caffemodel", "-iterations=1")
    assert float(log.rpartition("] loss = ")[2].split()[0]) == pytest.approx(ours, rel=1e-3)
    assert "Optimization Done" in caffe(
        "train", "-solver", "mine_solver.prototxt", "-snapshot", state
    )
