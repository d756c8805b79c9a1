"""Several layers in one form, Replace, the text size, and what recovery keeps."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from netbrew.diagram.annotations import Annotations, Note
from netbrew_app.editor.fixes import apply_fix
from netbrew_app.project.recovery import RecoveryFile, latest_orphan
from netbrew_app.widgets import settings
from netbrew_app.widgets.theme import theme


def test_a_field_is_set_in_all_selected_layers_of_a_type_as_one_step(window):
    net, form = window.workspace.net, window.panel("properties").form
    text = net.text
    window.canvas.commands.select_all()
    form.rows["edited type"].commit("Convolution (2)")
    line = form.rows["convolution_param.num_output"].line
    assert (line.text(), line.placeholderText()) == ("", "(differs)")
    assert form.rows["convolution_param.kernel_size"].line.text() == "5"
    line.setFocus()
    QTest.keyClicks(line, "12\r")
    assert [net.get_field(name, "convolution_param.num_output") for name in ("conv1", "conv2")] == [
        12,
        12,
    ]
    window.undo_action.trigger()
    assert net.text == text


def test_replace_takes_one_match_or_all_in_one_step(window):
    net, bar = window.workspace.net, window.text.panel.find_bar
    with window.workspace.edit("Windows"):
        text = net.text = net.text.replace("\n", "\r\n")
    QTest.keySequence(window.windowHandle(), "Ctrl+H")
    QTest.keyClicks(bar.needle, "pool1")
    bar.replacement.setFocus()
    QTest.keyClicks(bar.replacement, "pool1\\1")
    QTest.keyClick(bar.replacement, Qt.Key.Key_Return)
    assert net.text == text.replace("pool1", "pool1\\1", 1)
    window.undo_action.trigger()
    bar.needle.setText("pool")
    bar.replacement.setText("kind")
    bar.exact.click()
    bar.replace_all_button.click()
    assert net.text == text.replace("pool: ", "kind: ")
    window.undo_action.trigger()
    assert net.text == text


@pytest.mark.parametrize(
    "mistake",
    [
        {("loss", "bottom"): ["label", "scores"]},
        {("loss", "bottom"): ["label", "pool2"]},
        {(1, "transform_param.scale"): None, (1, "transform_param.mean_value"): [128]},
    ],
)
def test_swapped_bottoms_and_unequal_preprocessing_have_a_fix(window, mistake):
    workspace = window.workspace
    with workspace.edit("Slip"):
        for (layer, field), value in mistake.items():
            workspace.net.set_field(layer, field, value)
    (problem,) = (
        each
        for each in workspace.problems
        if each.fix and ("Swap" in each.message or "test data" in each.message)
    )
    apply_fix(workspace, problem)
    assert workspace.net.get_field("loss", "bottom[1]") == "label"
    assert workspace.net.get_field(0, "transform_param") == workspace.net.get_field(
        1, "transform_param"
    )


def test_recovery_keeps_groups_and_notes(window):
    workspace = window.workspace
    window.canvas.groups.group_repeats()
    assert window.project.saver.is_modified
    workspace.annotations = Annotations(workspace.annotations.groups, (Note("hm", None, (0, 0)),))
    file = RecoveryFile()
    file.write(workspace.project)
    file._lock.unlock()
    assert latest_orphan().project.annotations == workspace.annotations


def test_the_text_size_reaches_forms_and_text_and_is_remembered(window):
    widgets = window.panel("properties").summary, window.text.panel.net, window.menuBar()
    before = [widget.font().pointSizeF() for widget in widgets]
    sizes = {action.text(): action for action in window.text_size_menu.actions()}
    try:
        sizes["150%"].trigger()
        after = [widget.font().pointSizeF() for widget in widgets]
        assert after == pytest.approx([1.5 * size for size in before], rel=0.05)
        assert settings.get("theme/text_size", 0) == 150
    finally:
        theme.set_text_size(100)
