import json
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

import netbrew
from netbrew.analysis.solver import check_solver
from netbrew.project.sidecar import sidecar_path
from netbrew.prototxt.reading import read_solver
from netbrew.util import files
from tests.engine.nets import CLASSIFIER, FEED, dense


def edit(window, outputs=33):
    with window.workspace.edit("Set"):
        window.workspace.net.set_field("conv1", "convolution_param.num_output", outputs)


@pytest.fixture
def saved(window, tmp_path):
    assert window.project.saver.save_to(tmp_path / "my net.prototxt")
    return tmp_path / "my net.prototxt"


def test_the_title_has_the_nets_name_and_marks_changes(window):
    assert window.windowHandle().title() == "LeNet — Netbrew"
    edit(window)
    assert window.isWindowModified()
    window.workspace.undo_stack.undo()
    assert not window.isWindowModified()


def test_saving_by_keyboard_writes_a_pair_that_trains(window, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mine"), ""))
    qtbot.keyClick(window, Qt.Key_S, Qt.ControlModifier)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "fashion_mnist",
        "mine.prototxt",
        "mine_solver.prototxt",
    ]
    assert check_solver(read_solver(tmp_path / "mine_solver.prototxt")) == []
    assert window.project.recent() == [tmp_path / "mine.prototxt"]


def test_undoing_past_a_save_never_unlinks_the_saved_solver(window, saved):
    window.workspace.undo_stack.undo()
    assert window.project.saver.save()
    assert read_solver(saved.with_name("my net_solver.prototxt")).param.net == saved.name


@pytest.mark.parametrize("name", ["my net.prototxt", "my net_solver.prototxt"])
def test_either_file_opens_the_whole_project(window, saved, name):
    space = window.workspace
    with space.edit("Move"):
        space.positions["conv1"] = (12.0, 34.0)
    space.sample_shape = (1, 2, 3)
    window.project.saver.save()
    window.project.new()
    window.project.open(saved.with_name(name))
    assert (space.net.path, space.solver.path.name) == (saved, "my net_solver.prototxt")
    assert (space.positions["conv1"], space.sample_shape) == ((12, 34), (1, 2, 3))
    assert not window.isWindowModified()


def test_version_1_of_the_sidecar_opens(window, saved):
    sidecar_path(saved).write_text(
        '{"version": 1, "solver": null, "sample_shape": [3, 8, 8], "positions": {"conv1": [1, 2]}}'
    )
    window.project.open(saved)
    assert (window.workspace.positions["conv1"], window.workspace.sample_shape) == (
        (1, 2),
        (3, 8, 8),
    )


@pytest.mark.parametrize(
    ("content", "kept"), [('{"version": 3}', True), ("{", False), ("[]", False)]
)
def test_an_unusable_sidecar_does_not_stop_the_net(window, saved, content, kept):
    sidecar_path(saved).write_text(content)
    window.project.open(saved)
    assert "layout file" in window.banner.message
    edit(window)
    assert window.project.saver.save()
    assert (sidecar_path(saved).read_text() == content) == kept


def test_a_lone_net_is_lent_a_solver_that_is_saved_only_once_edited(window, tmp_path):
    (tmp_path / "a.prototxt").write_text(CLASSIFIER)
    window.project.open(tmp_path / "a.prototxt")
    window.project.saver.save()
    assert [path.name for path in tmp_path.iterdir()] == ["a.prototxt"]
    with window.workspace.edit("Set"):
        window.workspace.solver.set_field(None, "base_lr", 0.5)
    window.project.saver.save()
    assert read_solver(tmp_path / "a_solver.prototxt").param.base_lr == 0.5


@pytest.mark.parametrize(
    ("answer", "on_disk", "open_now"),
    [("Cancel", False, True), ("Discard", False, False), ("Save", True, False)],
)
def test_unsaved_work_is_asked_about(window, saved, answers, answer, on_disk, open_now):
    edit(window)
    answers.will(answer)
    window.project.new("mlp")
    assert ("num_output: 33" in saved.read_text()) == on_disk
    assert ("num_output: 33" in window.workspace.net.text) == open_now


def test_cancel_keeps_the_window_open(window, answers):
    edit(window)
    answers.will("Cancel")
    assert not window.close()


def test_save_as_asks_before_replacing_somebodys_solver(window, tmp_path, answers):
    (tmp_path / "a_solver.prototxt").write_text("# precious")
    answers.will("Cancel")
    assert not window.project.saver.save_to(tmp_path / "a.prototxt")
    assert [path.name for path in tmp_path.iterdir()] == ["a_solver.prototxt"]


def test_a_failed_save_keeps_the_old_file_and_the_work(window, saved, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    edit(window)
    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", full_disk)
        assert not window.project.saver.save()
    assert "no space" in window.banner.message
    assert (saved.read_bytes(), window.isWindowModified()) == (before, True)


def test_a_change_on_disk_is_reloaded_and_can_be_undone(window, saved, qtbot):
    saved.write_text(saved.read_text().replace("num_output: 20", "num_output: 21"))
    qtbot.waitUntil(lambda: "num_output: 21" in window.workspace.net.text, timeout=20_000)
    assert not window.isWindowModified()
    window.workspace.undo_stack.undo()
    assert "num_output: 20" in window.workspace.net.text


def test_changes_on_both_sides_lose_neither_unasked(window, saved, answers):
    edit(window)
    saved.write_text("# theirs")
    window.project.saver.watcher.poll()
    assert "changed by another program" in window.banner.message
    answers.will("Cancel")
    assert not window.project.saver.save()
    assert (saved.read_text(), "33" in window.workspace.net.text) == ("# theirs", True)


def test_a_file_that_cannot_be_opened_leaves_the_project(window, tmp_path):
    (tmp_path / "a.prototxt").write_bytes(bytes(range(256)))
    window.open_dropped([tmp_path / "a.prototxt"])
    assert "binary file" in window.banner.message
    assert window.workspace.definition.header.name == "LeNet"


def test_saving_elsewhere_says_which_data_stays_behind(window, tmp_path):
    for name in ("old", "new", "db"):
        (tmp_path / name).mkdir()
    text = 'layer { name: "d" type: "Data" top: "x" data_param { source: "../db" } }'
    (tmp_path / "old" / "a.prototxt").write_text(text)
    window.project.open(tmp_path / "old" / "a.prototxt")
    assert window.project.saver.save_to(tmp_path / "new" / "deeper" / "a.prototxt")
    assert (tmp_path / "db").as_posix() in (tmp_path / "new" / "deeper" / "a.prototxt").read_text()
    assert "outside the project" in window.banner.message


def test_a_net_inside_its_solver_can_move_out(window, tmp_path):
    net = "# mine\n" + FEED + dense("a", "x", 2)
    (tmp_path / "s.prototxt").write_text(f'lr_policy: "fixed"\nnet_param {{\n{net}}}\n')
    window.project.open(tmp_path / "s.prototxt")
    window.banner.buttons["Move the Net Out"].click()
    window.project.saver.save_to(tmp_path / "n.prototxt")
    assert (tmp_path / "n.prototxt").read_text() == net
    assert list(netbrew.get_solver(tmp_path / "s.prototxt").net.params) == ["a"]


@pytest.mark.slow
def test_every_zoo_file_opens_and_saves_byte_for_byte(window, zoo, tmp_path):
    for number, entry in enumerate(json.loads((zoo / "index.json").read_text())):
        original = (zoo / entry["path"]).read_bytes()
        path = tmp_path / str(number) / "file.prototxt"
        path.parent.mkdir()
        path.write_bytes(original)
        window.project.open(path)
        window.repaint()
        assert window.project.saver.project.path == path
        assert window.project.saver.save_to(path.with_name("copy.prototxt"))
        assert path.with_name("copy.prototxt").read_bytes() == original, entry["path"]


EDIT_AND_WAIT = """
from PySide6.QtWidgets import QApplication
from netbrew_app.assemble import Workbench
application = QApplication([])
window = Workbench()
window.project.new("lenet")
with window.workspace.edit("Type"):
    window.workspace.net.text += "# 未保存\\nlayer {"
application.exec()
"""


def test_work_survives_being_killed(make_window, netbrew_home, qtbot):
    window, folder = make_window(), netbrew_home / "recovery"
    with subprocess.Popen([sys.executable, "-c", EDIT_AND_WAIT]) as process:
        try:
            qtbot.waitUntil(lambda: any(folder.glob("*.json")), timeout=120_000)
            assert not window.project.offer_recovery(), "another window still has it open"
        finally:
            process.kill()
    assert window.project.offer_recovery()
    window.banner.buttons["Recover"].click()
    assert window.workspace.net.text.endswith("# 未保存\nlayer {")
    assert window.isWindowModified()
    assert not window.project.offer_recovery()
    assert len(list(folder.glob("*.json"))) == 1


def test_version_1_of_the_recovery_file_opens(window, netbrew_home):
    document = {"text": 'name: "Old"', "path": None, "codec": "utf-8", "mark": ""}
    stored = {"version": 1, "net": document, "solver": document | {"text": ""}}
    (netbrew_home / "recovery").mkdir(exist_ok=True)
    path = netbrew_home / "recovery" / "a.json"
    path.write_text(json.dumps(stored | {"sample_shape": None, "positions": {}}))
    window.project.offer_recovery()
    window.banner.buttons["Recover"].click()
    assert window.workspace.net.text == 'name: "Old"'
