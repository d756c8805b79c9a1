import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolButton

from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST
from tests.app.editor.panel_helpers import (
    FORK,
    choose,
    click,
    fill,
    layer,
    load,
    press,
    select,
    shown,
)
from tests.engine.prototxt.helpers import NET, NEW, OLD

FILTERS = "convolution_param.num_output"


@pytest.fixture
def panel(window):
    load(window, NET)
    select(window, "conv")
    return shown(window, "properties")


def test_typing_changes_one_line_at_once_and_is_one_undo_step(window, panel):
    row = panel.form.rows[FILTERS]
    fill(row, "128", enter=False)
    assert window.workspace.net.text == NET.replace("num_output: 4", "num_output: 128")
    assert "1×128×6×6" in panel.footer.result.text()
    assert row.line.hasFocus()
    press(row.line, Qt.Key.Key_Z, control=True)
    assert window.workspace.net.text == NET
    assert row.line.text() == "4"


def test_each_visit_to_a_field_is_its_own_undo_step(window, panel):
    for text in ("12", "34"):
        fill(panel.form.rows[FILTERS], text)
    window.workspace.undo_stack.undo()
    assert layer(window, "conv").convolution_param.num_output == 12


def test_escape_takes_back_what_was_typed_and_arrows_step(window, panel):
    row = panel.form.rows[FILTERS]
    fill(row, "9x", enter=False)
    press(row.line, Qt.Key.Key_Escape)
    assert (window.workspace.net.text, row.line.text()) == (NET, "4")
    press(row.line, Qt.Key.Key_Up)
    assert layer(window, "conv").convolution_param.num_output == 5


def test_a_wrong_value_is_explained_and_not_written(window, panel):
    row = panel.form.rows[FILTERS]
    fill(row, "-3")
    assert "from 0 to" in row.complaint.text() and row.complaint.isVisible()
    assert window.workspace.net.text == NET
    select(window, "pool")
    select(window, "conv")
    assert panel.form.rows[FILTERS].line.text() == "4"


def test_focus_and_half_typed_text_outlast_other_changes(window, panel):
    row = panel.form.rows["name"]
    fill(row, "firs", enter=False)
    with window.workspace.edit("Elsewhere"):
        window.workspace.net.insert_layers(0, 'layer { name: "more" type: "Input" }')
        window.workspace.net.set_field("conv", "convolution_param.group", 1)
    assert row.line.hasFocus()
    assert "convolution_param.group" in panel.form.rows
    QTest.keyClicks(row.line, "t\r")
    assert layer(window, "first").type == "Convolution"


def test_a_changed_value_is_marked_and_reset(window, panel, qtbot):
    row = panel.form.rows["convolution_param.pad"]
    assert (row.item.is_changed, row.line.placeholderText()) == (False, "0")
    assert "Zeros added" in row.toolTip()
    fill(row, "1, 2")
    assert row.item.is_changed
    assert layer(window, "conv").convolution_param.pad == [1, 2]
    QTest.mouseMove(window.windowHandle(), row.mapTo(window, QPoint(30, 8)))
    qtbot.waitUntil(row.button.isVisible)
    click(row.button)
    assert window.workspace.net.text == NET


def test_nested_and_repeated_fields(window, panel):
    form = panel.form
    choose(form.rows["convolution_param.weight_filler.type"], "gaussian")
    fill(form.rows["convolution_param.weight_filler.std"], "0,01")
    fill(form.rows["param[1].lr_mult"], "2")
    assert "exclude" not in form.rows
    click(form.rows["fold"].toggle)
    click(form.rows["exclude"].button)
    choose(form.rows["exclude[0].phase"], "TEST")
    click(form.rows["exclude[0].stage"].button)
    fill(form.rows["exclude[0].stage[0]"], "quick")
    conv = layer(window, "conv")
    assert "      std: 0.01\n" in window.workspace.net.text
    assert [spec.lr_mult for spec in conv.param] == [1, 2]
    assert (conv.exclude[0].phase, conv.exclude[0].stage) == (TEST, ["quick"])
    click(form.rows["exclude[0]"].button)
    assert not layer(window, "conv").exclude


def test_unfolding_shows_what_was_folded(window, panel):
    click(panel.form.rows["fold"].toggle)
    QApplication.processEvents()
    assert not panel.form.rows["convolution_param.kernel_h"].visibleRegion().isEmpty()


def test_connections_and_phase(window, panel):
    fill(panel.form.rows["top[0]"], "features")
    assert layer(window, "pool").bottom == ["features"]
    fill(panel.form.rows["name"], "pool")
    assert panel.form.rows["name"].complaint.isVisible()
    select(window, "pool")
    assert panel.form.rows["name"].line.text() == "pool"
    choose(panel.form.rows["bottom[0]"], "data")
    choose(panel.form.rows["runs in"], "TEST")
    assert layer(window, "pool").bottom == ["data"]
    assert layer(window, "pool").include[0].phase == TEST
    assert "1×3×7×7" in panel.footer.result.text()


def test_an_in_place_layer_can_take_another_bottom(window, panel):
    load(window, NET + 'layer { name: "relu" type: "ReLU" bottom: "pool" top: "pool" }\n')
    select(window, "relu")
    choose(panel.form.rows["bottom[0]"], "conv")
    assert layer(window, "relu").bottom == ["conv"]
    assert window.workspace.net_problems == []


def test_the_footer_offers_the_fix(window, panel):
    load(window, NET.replace("kernel_size: 2", "kernel_size: 2.0"))
    select(window, "pool")
    assert panel.form.rows["pooling_param.kernel_size"].item.severity == "error"
    click(panel.footer.button)
    assert window.workspace.net.text == NET


def test_a_forks_layer_is_edited_as_it_is_written(window, panel):
    load(window, NET + FORK)
    select(window, "prior")
    rows = panel.form.rows
    fill(rows["anchor_box_param.variance"], "0.3, 0.2")
    fill(rows["anchor_box_param.code_type"], "CENTER")
    fill(rows["anchor_box_param.nms_param.file"], "b.txt")
    click(rows["fold"].toggle)
    fill(panel.form.rows["new field"], "anchor_box_param.flip: true")
    expected = FORK.replace("0.1", "0.3").replace("CORNER", "CENTER\n    flip: true")
    assert window.workspace.net.text == NET + expected.replace("a.txt", "b.txt")


def test_an_old_net_is_edited_as_it_is_and_upgraded_on_request(window, panel):
    load(window, OLD)
    assert window.workspace.net.text == OLD
    fill(panel.form.rows["shape[0]"], "1x2x9x4")
    select(window, "ip")
    fill(panel.form.rows["param[1].lr_mult"], "7")
    assert window.workspace.net.text == OLD.replace("dim: 3", "dim: 9").replace("lr: 2", "lr: 7")
    window.banner.close_message()  # about its missing data
    click(window.banner.buttons["Upgrade"])
    assert window.workspace.net.text == NEW.replace("dim: 3", "dim: 9").replace("t: 2", "t: 7")


def test_analysis_goes_on_from_a_stated_sample_shape(window, panel):
    data = 'type: "Data"\n  data_param { source: "gone" batch_size: 2 backend: LMDB }'
    load(window, NET.replace('type: "Input"', data))
    assert "conv" not in window.workspace.analysis.shapes
    select(window, "data")
    fill(panel.form.rows["sample shape"], "3x10x10")
    assert window.workspace.analysis.shapes["conv"] == (2, 4, 8, 8)


def test_the_form_waits_while_the_text_is_broken(window, panel):
    with window.workspace.edit("Typing"):
        window.workspace.net.text += "}"
    assert not panel.form.isEnabled()
    assert panel.form.rows[FILTERS].line.text() == "4"
    window.workspace.undo_stack.undo()
    assert panel.form.isEnabled()


def test_every_type_has_a_form_with_all_its_fields_that_fits_the_dock(window, panel):
    kinds = list(layer_types().values())
    load(
        window, "".join(f'layer {{ name: "{k.type}" type: "{k.type}" {k.starter} }}' for k in kinds)
    )
    click(panel.form.rows["fold"].toggle)
    for index, kind in enumerate(kinds):
        window.workspace.select([index])
        for block in kind.param_fields:
            for field in getattr(layer(window, kind.type), block).DESCRIPTOR.fields:
                is_moved = field.name in ("scale", "mean_file", "crop_size", "mirror")
                has_row = any(key.startswith(f"{block}.{field.name}") for key in panel.form.rows)
                assert has_row or (is_moved and "data" in block), (kind.type, field.name)
        assert panel.form.widget().minimumSizeHint().width() <= 250, kind.type
    assert not window.workspace.undo_stack.canUndo()


@pytest.mark.parametrize("way", ["shortcut", "toolbar", "closing"])
def test_a_name_typed_and_not_entered_is_saved(window, panel, answers, tmp_path, way):
    path = tmp_path / "net.prototxt"
    window.project.saver.save_to(path)
    line = panel.form.rows["name"].line
    fill(panel.form.rows["name"], "edges", enter=False)
    press(line, Qt.Key.Key_A, control=True)  # the field's own keys do not end the typing
    assert "edges" not in window.workspace.net.text
    if way == "shortcut":
        press(line, Qt.Key.Key_S, control=True)
    elif way == "toolbar":
        click(next(each for each in window.findChildren(QToolButton) if each.text() == "Save"))
    else:
        answers.will("Save")
        window.close()
    assert 'name: "edges"' in path.read_text()


def test_focusing_the_panel_focuses_its_first_field(window, panel):
    window.show_panel("properties", focus=True)
    assert panel.form.rows["name"].line.hasFocus()


def test_a_refused_value_leaves_no_part_of_itself_behind(window, panel):
    row = panel.form.rows[FILTERS]
    fill(row, "12.5")
    assert window.workspace.net.text == NET
    assert row.line.text() == "12.5" and row.complaint.isVisible()
