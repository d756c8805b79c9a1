"""What follows a new project: opening and training it, unfreezing, and more augmentation."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from netbrew.errors import NetbrewError
from netbrew.project import tuning, unfreezing
from netbrew.project.project import NET_FILE, Project
from netbrew.starters.vectors import NOT_STOCK
from netbrew.training.estimate import roughly
from netbrew.training.events import Ended, Outcome
from netbrew.util.files import same_file
from netbrew.util.wording import listed
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.dialogs import confirm

if TYPE_CHECKING:
    from netbrew.project.new_project import Draft


class NextSteps(QObject):
    def __init__(
        self, window: MainWindow, project: ProjectController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self._project, self._training = project, training
        self._offer = ""
        training.ended.connect(self._follow_run)
        training.started.connect(lambda _: window.banner.withdraw(self._offer))

    def open_created(self, folder: Path, draft: Draft) -> None:
        self._project.open(folder / NET_FILE)
        if not same_file(self._workspace.net.path, folder / NET_FILE):  # unsaved work was kept
            offers = {"Open It": partial(self.open_created, folder, draft)}
            self._window.notify(f"The new project is in {folder}.", offers=offers)
            return
        self._window.show_panel("data")
        self._offer = f"The project is in {folder}. Training takes {roughly(draft.seconds)}."
        self._window.notify(self._offer, "success", {"Train": self._training.train})

    # Unfreezing

    def _follow_run(self, ended: Ended) -> None:
        if ended.outcome is Outcome.FINISHED and not self._training.is_elsewhere:
            QTimer.singleShot(0, self, self._offer_unfreezing)  # after the run's own message

    def _offer_unfreezing(self) -> None:
        if not self._training.active and unfreezing.can_unfreeze(self._workspace.project):
            self._offer = (
                "The new layers are trained. If they are not yet good enough, let the pretrained "
                "ones learn too, slowly."
            )
            self._window.notify(self._offer, offers={"Unfreeze and Train": self.unfreeze})

    def unfreeze(self) -> None:
        project = self._workspace.project
        if not unfreezing.can_unfreeze(project):
            self._window.notify(unfreezing.NOTHING_FROZEN)
            return

        def work(_: Task) -> Path:
            return unfreezing.keep_weights(project, unfreezing.trained_weights(project))

        self._window.run_task("Keeping the weights", work, partial(self._unfreeze_from, project))

    def _unfreeze_from(self, project: Project, weights: Path) -> None:
        if project is not self._workspace.project:
            return
        with self._workspace.attempt("Unfreeze"):
            said = unfreezing.unfreeze(project, weights)
        if not unfreezing.can_unfreeze(project):
            self._training.train()
            self._window.notify(said)

    # Augmenting

    def augment(self) -> None:
        try:
            self._workspace.require_parsed()
            layer = tuning.picture_layer(self._workspace.net)
        except NetbrewError as error:
            self._window.notify(error)
            return
        done = partial(self._offer_augmenting, self._workspace.project)
        self._window.run_task("Looking at the pictures", lambda _: tuning.live_changes(layer), done)

    def _offer_augmenting(self, project: Project, changes: dict[str, float]) -> None:
        if project is not self._workspace.project:
            return
        if not changes:
            self._window.notify("Any shift, turn, zoom or change of colour would mix the classes.")
            return
        fields = listed(f"{name}: {amount:g}" for name, amount in changes.items())
        question = (
            f"Each training picture will be varied anew whenever it is read, by up to {fields}. "
            f"You can change these under the data layer's transform_param.\n\n{NOT_STOCK}"
        )
        if confirm(self._window, "Augment Live", question, "Augment"):
            with self._workspace.attempt("Augment Live"):
                tuning.augment_live(self._workspace.net, changes)
