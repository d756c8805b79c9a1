import re

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from netbrew.util.wording import format_count
from tests.app.editor.panel_helpers import fill, load, press, select, shown
from tests.engine.prototxt.helpers import NET

LEFT = Qt.MouseButton.LeftButton
FLAWED = NET.replace("pool: MAX", "pool: max").replace("size: 3", "size: 3 engine: MKL")


def area_of(view, row):
    return view.visualRect(view.model().index(row, 0))


def test_a_problem_leads_to_its_node_and_its_line(window, qtbot):
    load(window, FLAWED)
    view = shown(window, "problems").list
    assert [(e.problem.severity, e.subject) for e in view.rows.entries] == [
        ("error", "pool"),
        ("warning", "conv"),
    ]
    QTest.mouseClick(view.viewport(), LEFT, pos=area_of(view, 0).center())
    assert window.workspace.selection.layers == (2,)
    press(view, Qt.Key.Key_Return)
    assert window.is_panel_visible("prototxt")
    assert window.panel("prototxt").net.line == 24


def test_one_click_fixes_and_one_undo_takes_it_back(window):
    broken = NET.replace('"Pooling"', "“Pooling”")
    load(window, broken)
    panel = shown(window, "problems")
    button = panel.list.rows.button_area(panel.list.rows.entries[0], area_of(panel.list, 0))
    QTest.mouseClick(panel.list.viewport(), LEFT, pos=button.center())
    assert window.workspace.net.text == NET
    assert panel.hint.isVisible()
    window.workspace.undo_stack.undo()
    assert window.workspace.net.text == broken


def test_a_fix_is_applied_in_all_such_places_at_once(window):
    load(window, re.sub(r'"(\w+)"', r"“\1”", NET))
    view = shown(window, "problems").list
    everywhere = view.menu_for(view.rows.entries[0]).actions()[1]
    assert everywhere.text() == "Use straight quotes in all 12 places"
    everywhere.trigger()
    assert window.workspace.net.text == NET
    assert window.workspace.undo_stack.count() == 1


def test_a_solvers_problem_is_counted_and_fixed_in_the_solver(window, qtbot):
    workspace, net = window.workspace, window.workspace.net.text
    solver, tabs = workspace.solver.text, window.panels.docks["bottom"]
    with workspace.edit("Typing"):
        workspace.solver.text = solver.replace("momentum", "momentun")
    qtbot.waitUntil(lambda: "Problems (1)" in map(tabs.tabText, range(tabs.count())))
    view = shown(window, "problems").list
    QTest.mouseClick(view.viewport(), LEFT, pos=QPoint(60, 10))
    assert window.is_panel_visible("solver")
    press(view, Qt.Key.Key_Return, control=True)
    assert (workspace.net.text, workspace.solver.text) == (net, solver)


def test_f8_visits_each_problem(window):
    load(window, FLAWED)
    visited = []
    for _ in range(3):
        press(window, Qt.Key.Key_F8)
        visited.append(window.workspace.selection.layer)
    assert visited == [1, 2, 1]


def texts(line):
    return [cell.text for cell in line.cells]


def test_the_table_gives_costs_and_totals_and_sorts_by_number(window):
    panel = shown(window, "layers")
    assert texts(panel.model.lines[3])[1:] == [
        *("conv2", "Convolution", "64×50×8×8", "25,050", "102 M", "919 kB", "14×14")
    ]
    assert texts(panel.totals.lines[0])[4:6] == ["431,080", "147 M"]
    header = panel.table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionPosition(4) + 20, 8))
    assert [texts(line)[4] for line in panel.model.lines[:4]] == [
        "400,500",
        "25,050",
        "5,010",
        "520",
    ]
    assert window.workspace.selection.layers == ()
    QTest.mouseClick(panel.table.viewport(), LEFT, pos=area_of(panel.table, 1).center())
    assert window.workspace.selection.layer == window.workspace.net.index_of("conv2")
    select(window, "conv1")
    assert [index.row() for index in panel.table.selectionModel().selectedRows()] == [3]


def test_the_table_asks_for_the_sample_shape_only_when_data_is_missing(window):
    panel = shown(window, "layers")
    assert not panel.sample_shape.isVisible()
    with window.workspace.edit("Lose the data"):
        window.workspace.net.set_field(0, "data_param.source", "gone")
    assert texts(panel.totals.lines[0])[3] == "not known"
    fill(panel.sample_shape, "1 28 28")
    assert texts(panel.totals.lines[0])[3:5] == ["", "431,080"]


@pytest.mark.parametrize(("count", "text"), [(999, "999"), (999_999, "1 M"), (3.86e9, "3.86 G")])
def test_counts_are_short(count, text):
    assert format_count(count) == text


def test_the_table_opens_at_the_selected_layer(window, qtbot):
    window.project.new("resnet")
    select(window, "loss")
    table = shown(window, "layers").table
    row = table.currentIndex()
    assert row.row() > 20
    qtbot.waitUntil(lambda: table.viewport().rect().contains(table.visualRect(row)))
