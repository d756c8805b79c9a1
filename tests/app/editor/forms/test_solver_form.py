import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew.analysis.learning_rate import POLICIES
from netbrew.analysis.solver_settings import SOLVER_TYPES
from tests.app.editor.panel_helpers import choose, click, fill, load, shown
from tests.engine.prototxt.helpers import NET


@pytest.fixture
def panel(window):
    return shown(window, "solver")


def solver(window):
    return window.workspace.solver.solver_definition().param


def test_iterations_are_given_in_epochs(window, panel):
    row = panel.form.rows["max_iter"]
    fill(row, "1,250")
    assert solver(window).max_iter == 1250
    assert row.note.text() == "8 epochs"  # of 10,000 samples, 64 at a time
    assert panel.form.rows["test_iter"].note.text() == "all 2,000 samples"


def test_the_plot_shows_the_schedule_and_the_rate_under_the_pointer(window, panel):
    rows = panel.form.rows
    fill(rows["base_lr"], "0.5")
    fill(rows["max_iter"], "400")
    choose(rows["lr_policy"], "step")
    fill(panel.form.rows["stepsize"], "300")
    rates = dict(panel.plot.points)
    assert [rates[299], rates[300]] == pytest.approx([0.5, 0.05])
    assert "power" not in panel.form.rows
    QApplication.processEvents()  # lays the panel out
    near_the_end = QPoint(panel.plot.width() * 9 // 10, 30)
    QTest.mouseMove(window.windowHandle(), panel.plot.mapTo(window, near_the_end))
    assert panel.plot.caption.startswith("0.05 at iteration 3")


def test_every_policy_and_rule_works_as_soon_as_it_is_chosen(window, panel):
    for key, choices in (("lr_policy", POLICIES), ("type", SOLVER_TYPES)):
        for choice in choices:
            choose(panel.form.rows[key], choice)
            assert getattr(solver(window), key) == choice
            assert window.workspace.solver_problems == [], choice


def test_a_net_without_a_solver_is_offered_one(window, panel):
    load(window, NET)
    assert panel.hint.isVisible()
    click(panel.hint.button)
    assert panel.form.isVisible()
    assert solver(window).base_lr > 0
