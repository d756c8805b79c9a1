"""What follows a run: a cure, a better rate, more iterations, a name."""

import numpy as np
import pytest
from PySide6.QtWidgets import QInputDialog

from netbrew.training.events import Outcome
from netbrew.training.folder import RunFolder
from netbrew_app.curves.rate_dialog import RateDialog
from netbrew_app.training.library import colour_of, colour_of_tests
from netbrew_app.training.run_note import RunNoteDialog
from netbrew_app.widgets.theme import theme
from tests.app.commands import accept_offer, choose, quick_project, trained


def test_unscaled_pixels_are_cured_at_a_click(qtbot, window):
    quick_project(window, "lenet", 60)
    with window.workspace.edit("Unscale"):
        for layer in (0, 1):
            window.workspace.net.set_field(layer, "transform_param.scale", 1)
    assert trained(qtbot, window).outcome is Outcome.DIVERGED
    ended = trained(qtbot, window, lambda: accept_offer(window, "Scale the Input and Retry"))
    assert ended.outcome is Outcome.FINISHED
    scales = [window.workspace.net.get_field(n, "transform_param.scale") for n in (0, 1)]
    assert scales == [1 / 256] * 2


def test_a_diverged_run_gets_a_lower_rate_and_flattens_no_other(qtbot, window):
    quick_project(window, "autoencoder", 40, type="SGD", base_lr=1e30)
    assert trained(qtbot, window).outcome is Outcome.DIVERGED
    trained(qtbot, window, lambda: accept_offer(window, "Lower base_lr to 1e+29"))
    assert window.workspace.solver.get_field(None, "base_lr") == pytest.approx(1e29)
    with window.workspace.edit("Mend"):
        window.workspace.solver.set_field(None, "base_lr", 1e-4)
    trained(qtbot, window)
    library = window.runs.library
    library.entries[0].curves["train", "loss"].extend([(5, 0, 1e12)])
    library.show_only(*library.entries)
    window.show_panel("curves")
    panel = window.panel("curves")
    panel.refresh()
    sound = library.entries[-1].curves["train", "loss"].values
    assert panel.charts.charts[0].view.viewRange()[1][1] < 2 * np.max(sound)
    assert panel.runs.count() == 3


def test_find_a_rate_sets_it_and_trains(qtbot, window):
    quick_project(window, "mlp", base_lr=20)
    choose(window, "Find a Rate…")
    dialog = window.findChild(RateDialog)
    qtbot.waitUntil(dialog.use.isEnabled, timeout=60_000)
    rate = dialog.suggestion
    assert trained(qtbot, window, dialog.use.click).outcome is Outcome.FINISHED
    assert window.workspace.solver.get_field(None, "base_lr") == pytest.approx(rate)


def test_a_run_is_named_and_trained_longer(qtbot, window, monkeypatch):
    quick_project(window, "spirals")
    trained(qtbot, window)
    trained(qtbot, window)
    entry = window.runs.library.entries[1]
    assert (colour_of(entry), colour_of_tests(entry, True)) == (theme.series(0), theme.series(1))
    assert colour_of(window.runs.library.entries[0]) != colour_of(entry)
    window.runs.describe(entry)
    dialog = window.findChild(RunNoteDialog)
    dialog.name.setText("Wider")
    dialog.note.setPlainText("No better.")
    dialog.accept()
    monkeypatch.setattr(QInputDialog, "getInt", lambda *_: (15, True))
    assert trained(qtbot, window, lambda: window.runs.train_longer(entry)).iteration == 35
    stored = RunFolder.open(entry.folder.path)
    assert (stored.title, stored.record.note) == ("Wider", "No better.")
    assert stored.curves()["train", "loss"].iterations.tolist() == list(range(35))
