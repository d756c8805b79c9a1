import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew_app.widgets.theme import theme
from tests.app.editor.panel_helpers import click, layer, load, press, select, shown
from tests.engine.prototxt.helpers import NET

Key = Qt.Key


@pytest.fixture
def panel(window):
    load(window, NET, "base_lr: 0.01\n")
    panel = shown(window, "prototxt")
    panel.net.setFocus()
    return panel


def go_after(editor, text):
    cursor = editor.document().find(text)
    cursor.setPosition(cursor.selectionEnd())
    editor.setTextCursor(cursor)


def test_text_and_graph_share_edits_and_one_history(window, panel):
    workspace, editor = window.workspace, panel.net
    go_after(editor, "num_output: 4")
    QTest.keyClicks(editor, "0")
    assert workspace.analysis.shapes["conv"] == (1, 40, 6, 6)
    with workspace.edit("Rename"):
        workspace.net.rename_blob("conv", "maps")
    assert editor.raw_text() == workspace.net.text
    for _ in range(2):
        press(editor, Key.Key_Z, control=True)
    assert editor.raw_text() == workspace.net.text == NET


def test_text_and_graph_share_the_selection(window, panel):
    go_after(panel.net, "kernel_size: 3")
    assert window.workspace.selection.layers == (1,)
    select(window, "pool")
    assert panel.net.line == 18
    assert panel.net.selected_lines == [range(18, 28)]


def test_broken_text_is_underlined_while_the_graph_keeps_its_last_state(window, panel, qtbot):
    go_after(panel.net, "num_output")
    press(panel.net, Key.Key_Delete)
    assert window.workspace.analysis.shapes["conv"] == (1, 4, 6, 6)
    qtbot.waitUntil(lambda: panel.net.severities == {14: "error"})
    (underline,) = panel.net.extraSelections()
    assert underline.cursor.selectedText() == "num_output 4"
    assert panel.status.text().startswith("Line 14:")


def test_a_problem_is_explained_and_fixed_at_its_line(window, panel, qtbot):
    load(window, NET.replace("pool: MAX", "pool: max"))
    qtbot.waitUntil(lambda: 24 in panel.net.problems)
    assert "must be one of" in panel.net.explain(panel.net.document().find("max"))
    assert "number of filters" in panel.net.explain(panel.net.document().find("num_o"))
    panel.net.menu_for(24).actions()[0].trigger()
    assert window.workspace.net.text == NET


def test_typing_leaves_every_other_character_as_it_was(window, panel):
    odd = "# 😀 a\u00a0b\u2028c\ufdd0\r\n" + NET.replace("\n", "\r\n").replace("}\r\nl", "}\nl")
    load(window, odd)
    go_after(panel.net, "kernel_size: 3")
    QTest.keyClicks(panel.net, "\rpad: 1")
    assert window.workspace.net.text == odd.replace("size: 3", "size: 3\r\n    pad: 1")
    assert window.workspace.selection.layers == (1,)


def test_after_random_keys_and_edits_all_agree_and_undo_restores_the_text(window, panel):
    original = "# 😀\r\n" + NET.replace("\n", "\r\n")
    load(window, original)
    rng, editor, workspace = random.Random(0), panel.net, window.workspace
    keys = [Key.Key_Return, Key.Key_Backspace, Key.Key_Delete, Key.Key_Tab, Key.Key_Backtab]
    for _ in range(50):
        cursor = editor.textCursor()
        cursor.setPosition(rng.randrange(5, editor.document().characterCount()))
        editor.setTextCursor(cursor)
        press(editor, rng.choice([*keys, "n", "}", " "]))
        if not workspace.net.parses and rng.random() < 0.9:
            workspace.undo_stack.undo()
        with workspace.attempt("Set"):
            workspace.net.set_field(0, "loss_weight", [1] * rng.randrange(3))
        assert editor.raw_text() == workspace.net.text.replace("\r\n", "\n")
    workspace.undo_stack.setIndex(0)
    assert workspace.net.text == original
    assert editor.raw_text() == original.replace("\r\n", "\n")


def test_a_layer_is_written_by_completion(window, panel):
    editor = panel.net
    editor.moveCursor(QTextCursor.MoveOperation.End)
    QTest.keyClicks(editor, 'lay\rna\r"drop"\rty\rdro\r\rbo\r\r\rdr\t')
    assert not editor.completion.isVisible()
    press(editor, Key.Key_Space, control=True)
    assert editor.completion.suggestions[0].word == "dropout_ratio"
    QTest.keyClicks(editor, "\r0.25")
    assert window.workspace.net.text == NET + (
        'layer {\n  name: "drop"\n  type: "Dropout"\n  bottom: "pool"\n'
        "  dropout_param {\n    dropout_ratio: 0.25\n  }\n}"
    )


def test_escape_dismisses_the_suggestions(window, panel):
    go_after(panel.net, "pool: MAX")
    QTest.keyClicks(panel.net, "\rstr")
    assert panel.net.completion.isVisible()
    press(panel.net, Key.Key_Escape)
    assert not panel.net.completion.isVisible()
    assert "    str\n" in window.workspace.net.text


def test_lines_are_commented_out_and_back(window, panel):
    go_after(panel.net, "pool: MAX")
    press(panel.net, Key.Key_Slash, control=True)
    assert not layer(window, "pool").pooling_param.HasField("pool")
    press(panel.net, Key.Key_Slash, control=True)
    assert window.workspace.net.text == NET


def test_find_steps_through_the_matches(window, panel):
    press(panel.net, Key.Key_F, control=True)
    needle = QApplication.focusWidget()
    QTest.keyClicks(needle, "KERNEL")
    lines = [panel.net.line]
    for _ in range(2):
        press(needle, Key.Key_Return)
        lines.append(panel.net.line)
    assert lines == [15, 25, 15]
    assert panel.find_bar.count.text() == "1 of 2"
    press(needle, Key.Key_Escape)
    assert panel.net.hasFocus() and not panel.find_bar.isVisible()
    assert window.workspace.net.text == NET


def test_the_solver_has_its_own_page(window, panel):
    click(panel.switch.buttons["Solver"])
    panel.solver.moveCursor(QTextCursor.MoveOperation.End)
    QTest.keyClicks(panel.solver, "lr_p\rfix\r")
    assert window.workspace.solver.text == 'base_lr: 0.01\nlr_policy: "fixed"'


def test_lines_in_view_are_coloured_without_an_edit(window, panel):
    select(window, "pool")
    panel.net.viewport().repaint()
    (span,) = panel.net.document().findBlockByNumber(18).layout().formats()
    assert (span.start, span.format.foreground().color()) == (8, theme.color("success"))
    assert not window.workspace.undo_stack.canUndo()


def test_a_file_that_does_not_parse_opens_at_its_error(window, tmp_path):
    path = tmp_path / "net.prototxt"
    path.write_text(NET.replace("pool: MAX", "pool MAX"))
    window.project.open(path)
    assert window.is_panel_visible("prototxt")
    assert window.panel("prototxt").net.line == 24


def test_escape_then_tab_leaves_the_editor(window, panel):
    for key in (Key.Key_Escape, Key.Key_Tab):
        press(panel.net, key)
    assert not panel.net.hasFocus() and window.workspace.net.text == NET
    panel.net.setFocus()
    press(panel.net, Key.Key_Tab)
    assert panel.net.hasFocus() and window.workspace.net.text != NET
