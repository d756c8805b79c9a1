from PySide6.QtWidgets import QFileDialog

from netbrew_app.classroom.hand_ins import HandInsDialog
from netbrew_app.classroom.pack_dialog import PackDialog
from tests.app.commands import choose, quick_project, trained
from tests.app.dropping import drop


def test_a_lesson_shows_its_page_and_no_hints(qtbot, window):
    assert not window.instructions.isVisible()
    choose(window, "A Broken Net")
    qtbot.waitUntil(window.instructions.isVisible, timeout=60_000)
    assert window.instructions.page.toPlainText().startswith("A broken net")
    assert window.workspace.problems == []
    window.workspace.project.instructions = ""
    window.workspace.reanalyse()
    assert len(window.workspace.problems) >= 2
    window.project.new("lenet")
    assert not window.instructions.isVisible()


def test_pack_mark_and_open(qtbot, window, tmp_path, monkeypatch):
    def saving_as(path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))

    quick_project(window, "spirals")
    trained(qtbot, window)
    choose(window, "Pack as One File…")
    dialog = window.findChild(PackDialog)
    dialog.instructions.setPlainText("Try <b>harder</b>")
    saving_as(tmp_path / "ada")
    dialog.accept()
    qtbot.waitUntil(lambda: "Packed" in window.banner.message, timeout=60_000)
    (tmp_path / "bob.netbrew").write_text("late")
    choose(window, "Mark Hand-ins…")
    marks = window.findChild(HandInsDialog)
    marks.folder.line.setText(str(tmp_path))
    marks.start.click()
    qtbot.waitUntil(marks.save.isEnabled, timeout=60_000)
    assert [(bool(each.metrics), bool(each.error)) for each in marks.scores] == [
        (True, False),
        (False, True),
    ]
    assert len(marks.plot.listDataItems()) == 1
    marks.reject()
    drop(window, tmp_path / "ada.netbrew")
    qtbot.waitUntil(lambda: window.workspace.project.path is not None, timeout=60_000)
    assert window.instructions.page.toPlainText() == "Try <b>harder</b>"
    saving_as(tmp_path / "report.html")
    choose(window, "Write a Report…")
    qtbot.waitUntil((tmp_path / "report.html").exists, timeout=60_000)
