"""Adds the commands that load, list, freeze, operate on and compare weights."""

from collections.abc import Callable
from functools import cache, partial

from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.weights.fine_tuning import FineTuning
from netbrew_app.weights.surgeon import Surgeon
from netbrew_app.weights.weights_dialog import WeightsDialog


def install(
    window: MainWindow,
    canvas: CanvasController,
    project: ProjectController,
    training: TrainingController,
    replace_classifier: Callable[[], None],
) -> FineTuning:
    tuning = FineTuning(window, project, training)
    dialog = cache(lambda: WeightsDialog(tuning, replace_classifier))
    tuning.report_wanted.connect(lambda: dialog().present())
    add = partial(window.add_action, "Train", section="weights")
    add("&Load Weights…", tuning.choose_and_load, shortcut="Ctrl+Shift+O")
    report = add("L&ist the Loaded Weights", tuning.report_wanted.emit)
    space, freezer = window.workspace, tuning.freezer
    freezing = {
        frozen: window.add_action(
            "Layer",
            text,
            partial(freezer.set_selection_frozen, frozen),
            section="freezing",
            icon="snowflake" if frozen else None,
        )
        for frozen, text in ((True, "Free&ze Weights"), (False, "&Unfreeze Weights"))
    }

    Surgeon(window, tuning)

    def compare() -> None:
        from netbrew_app.weights.compare_dialog import CompareDialog

        CompareDialog(window, canvas, training).show()

    window.add_action("Inspect", "Co&mpare with…", compare, section="comparing")

    def enable() -> None:
        report.setEnabled(tuning.loaded is not None)
        for frozen, action in freezing.items():
            action.setEnabled(bool(freezer.candidates(space.selection.layers, frozen)))

    for action in freezing.values():
        canvas.add_context_action(action)
    for signal in (space.selection_changed, space.analysed, tuning.adopted):
        signal.connect(enable)
    enable()
    return tuning
