import pytest
from PySide6.QtWidgets import QFileDialog

from netbrew.prototxt.reading import read_solver
from tests.engine.prototxt.helpers import NET


@pytest.fixture
def solver(window, tmp_path):
    (tmp_path / "train.prototxt").write_text(NET)
    path = tmp_path / "solver.prototxt"
    path.write_text('train_net: "example/gone.prototxt"\nbase_lr: 0.01\n')
    window.project.open(path)
    return path


def test_its_net_can_be_located(window, solver, monkeypatch):
    chosen = [solver, solver.with_name("train.prototxt")]
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(chosen.pop(0)), ""))
    window.banner.buttons["Locate…"].click()
    assert "is a solver" in window.banner.message
    window.banner.buttons["Locate…"].click()
    assert window.workspace.net.text == NET and window.isWindowModified()
    assert window.project.saver.save()
    assert read_solver(solver).param.train_net == "train.prototxt"


def test_a_path_corrected_by_hand_opens_the_net_and_is_not_lost(window, solver):
    with window.workspace.edit("Type"):
        window.workspace.solver.set_field(None, "train_net", "train.prototxt")
    window.banner.buttons["Open the Net"].click()
    assert window.workspace.net.text == NET and window.isWindowModified()
    assert not window.project.saver.watcher.differs(solver)
    assert window.project.saver.save()
    assert read_solver(solver).param.train_net == "train.prototxt"


def test_a_plain_folder_opens_its_solver(window, solver):
    window.project.new()
    window.project.open(solver.parent)
    assert "gone.prototxt" in window.workspace.solver.text
