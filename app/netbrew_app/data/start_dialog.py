"""The one dialog for new data: a whole project from it, or a data set for the open net."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QFormLayout, QFrame, QPushButton, QScrollArea, QWidget

from netbrew.data.importing.box_readers import BoxReader
from netbrew.data.importing.importer import SKIPPED_FILE, check_destination
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.picture_pairs import TargetReader
from netbrew.data.importing.reader import ImportOptions
from netbrew.errors import NetbrewError
from netbrew.project.drafting import Drafting
from netbrew.project.new_project import Draft
from netbrew.starters import pretrained
from netbrew.starters.base import DATA_FOLDER, Wishes
from netbrew.training.estimate import roughly
from netbrew.util import home
from netbrew.util.wording import listed
from netbrew_app.data.import_dialog import ImportDialog, SourcePreview
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import plain_label, plain_tooltip
from netbrew_app.widgets.path_field import path_in

_PLAN_WIDTH = 390


class StartDialog(ImportDialog):
    created = Signal(Path, object)  # the project's folder, and the Draft that it was made from

    def __init__(self, parent: QWidget, makes_project: bool) -> None:
        self.purpose = Segmented({"A New Project": True, "Data for the Open Net": False})
        self.purpose.set_value(makes_project)
        self.start = Segmented({"Scratch": False, "ResNet-18": True})
        self.augmentation = Segmented({"None": "none", "Stored Copies": "stored", "Live": "live"})
        super().__init__(parent)
        self.draft: Draft | None = None
        self._drafting = Drafting()
        self._weights: Path | None = None
        self._is_ready = self._has_pictures = False  # of the source as it was last looked at
        self._folder_button = QPushButton("From a Folder…", autoDefault=False)
        self._folder_button.setToolTip(f"For working offline: one that holds {pretrained.ORIGINAL}")
        for value, tip in (
            (
                "stored",
                "Crops, mirroring and, for a small set, varied copies. Caffe reads the net.",
            ),
            ("live", "Each picture is varied anew as it is read. Stock Caffe cannot read the net."),
        ):
            self.augmentation.button_for(value).setToolTip(plain_tooltip(tip))
        self.augmentation.set_value(Wishes.augmentation)
        self.rows.insertRow(1, "Make", self.purpose)
        self._net_rows = [
            self.form.add_row("Start from", self.start, self._folder_button, before_last=True),
            self.form.add_row("Augment", self.augmentation, before_last=True),
        ]
        self._offered = True, True  # whether each of those rows suits the source
        self.plan = PlanView()
        self.columns.addWidget(self.plan)

        self.purpose.chosen.connect(self._change_purpose)
        self.start.chosen.connect(self._look)
        self.augmentation.chosen.connect(self._look)
        self._folder_button.clicked.connect(self._choose_weights)
        self.finished.connect(self._clear_away)
        self._show_purpose()

    @property
    def _makes_project(self) -> bool:
        return bool(self.purpose.value)

    def _wishes(self) -> Wishes:
        is_pretrained = self._makes_project and self.start.value
        return Wishes(augmentation=self.augmentation.value, pretrained=is_pretrained)

    def _usual_parent(self) -> Path:
        return home.projects_folder() if self._makes_project else super()._usual_parent()

    def _change_purpose(self) -> None:
        self._show_purpose()
        if self.source.text().strip():
            self._suggest_out()
            self._look()

    def _show_purpose(self) -> None:
        makes_project = self._makes_project
        self.setWindowTitle("New Project from Data" if makes_project else "Import Data")
        self.import_button.setText("Create Project" if makes_project else "Import")
        if makes_project != self.plan.isVisibleTo(self) or not self.isVisible():
            self.plan.setVisible(makes_project)
            self.resize(620 + (_PLAN_WIDTH if makes_project else 0), 600)
        for row, applies in zip(self._net_rows, self._offered, strict=True):
            self.rows.setRowVisible(row, makes_project and self._has_pictures and applies)
        self._folder_button.setVisible(makes_project and self._has_pictures and self.start.value)

    def _choose_weights(self) -> None:
        title = f"Choose the folder that holds {pretrained.ORIGINAL}"
        if chosen := QFileDialog.getExistingDirectory(self, title):
            self.use_weights_in(Path(chosen))

    def use_weights_in(self, folder: Path) -> None:
        try:
            pretrained.original_in(folder)
        except NetbrewError as error:
            self._say(str(error), "error")
            return
        self._weights = folder
        self._look()

    # The plan

    def _look(self) -> None:
        self.draft, self._is_ready = None, False
        self.plan.say("")
        super()._look()

    def _show_look(self, look: SourcePreview) -> None:
        super()._show_look(look)
        self._is_ready = self.import_button.isEnabled()
        self._has_pictures = look.form is not None and look.form.is_picture
        if self._is_ready and not self._has_pictures:
            self.start.set_value(False)
            self.augmentation.set_value(Wishes.augmentation)
        is_drawn = isinstance(look.reader, OverlayReader)
        self._offered = not is_drawn, not isinstance(look.reader, TargetReader)
        self.augmentation.button_for("stored").setText(
            "Crop and Mirror" if is_drawn else "Stored Copies"
        )
        self.augmentation.button_for("live").setVisible(not isinstance(look.reader, BoxReader))
        if is_drawn:
            self.start.set_value(False)
        self._show_purpose()
        if self._is_ready and self._makes_project:
            self._plan()

    def _plan(self) -> None:
        drafting, is_local = self._drafting, self._weights is not None
        request = path_in(self.source), self._project_options(), self._wishes()

        def work(task: Task) -> tuple[Draft, bool]:
            draft = drafting.draft(*request, task.report_stage)
            downloads = draft.wishes.pretrained and not is_local and not pretrained.downloaded()
            return draft, downloads

        self.plan.say("Looking at the samples…")
        self._job.request(work, self._show_plan, self._show_refusal)

    def _project_options(self) -> ImportOptions:
        options = self.form.options()
        return options if self.form.is_table else replace(options, standardize=True)

    def _show_plan(self, result: tuple[Draft, bool]) -> None:
        self.draft, downloads = result
        origin = f"The weights in {self._weights}." if self._weights else "Already downloaded."
        if downloads:
            origin = (
                f"Create Project downloads {pretrained.REPOSITORY} ({pretrained.MEGABYTES} MB) "
                "from Hugging Face."
            )
        self.plan.show_draft(self.draft, f"{origin} The licence is Apache 2.0.")

    def _show_refusal(self, error: NetbrewError) -> None:
        self._job.cancel()  # a waiting Create would only fail in the same way
        self._set_importing(False)
        self.import_button.setEnabled(False)
        self.plan.say(str(error), "error")

    def _show_progress(self, done: int, total: int, stage: str) -> None:
        super()._show_progress(done, total, stage)
        if self._is_ready and self.draft is None and stage:
            self.plan.say(f"{stage}: {done:,} of {total:,}" if total else f"{stage}…")

    # Creating

    def _import(self) -> None:
        if not self._makes_project or not self.out.text().strip():
            super()._import()
            return
        drafting, out, weights = self._drafting, path_in(self.out), self._weights
        request = path_in(self.source), self._project_options(), self._wishes()

        def work(task: Task) -> Draft:
            check_destination(out)
            draft = drafting.draft(*request, task.report_stage)
            drafting.create(draft, out, weights, task.report_stage)
            return draft

        self._set_importing(True)
        # After the plan, if that is still being made.
        self._job.request(work, partial(self._finish_project, out), kind="create")

    def _finish_project(self, folder: Path, draft: Draft) -> None:
        self._set_importing(False)
        self.accept()
        self.created.emit(folder, draft)

    def reject(self) -> None:
        super().reject()
        if self.isVisible() and self._makes_project and self.draft is None:
            self._plan()  # cancelling Create stopped that too

    def _clear_away(self) -> None:
        drafting = self._drafting
        self._job.request(lambda _: drafting.close(), lambda _: None, kind="clear")

    def release(self) -> None:
        """For a window that closes, and so starts no more tasks."""
        self._job.cancel()
        for task in self.findChildren(Task):
            task.wait()
        self._drafting.close()


class PlanView(QScrollArea):
    """What was chosen, a heading at a time."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFixedWidth(_PLAN_WIDTH)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("What was chosen")
        self.text = ""
        self.say("Netbrew will choose a net and a solver that suit the data, and say so here.")

    def say(self, text: str, role: str = "muted") -> None:
        if text != self.text:
            self._fill([("", text, role)])

    def show_draft(self, draft: Draft, weights: str) -> None:
        imported = draft.imported
        time = f"Training takes {roughly(draft.seconds)} on this computer."
        parts = [(draft.task.name.capitalize(), time, "success")]
        parts += [(heading, text, "muted") for heading, text in draft.starter.choices.items()]
        if draft.wishes.pretrained:
            parts.append(("Weights", weights, "muted"))
        warnings = [*draft.starter.caveats, *imported.remarks]
        if imported.skipped:
            some = listed((str(each)[:120] for each in imported.skipped), 2)
            warnings.append(f"Left out, and listed in {DATA_FOLDER}/{SKIPPED_FILE}: {some}.")
        parts[1:1] = [("", warning, "warning") for warning in warnings]
        self._fill(parts)

    def _fill(self, parts: list[tuple[str, str, str]]) -> None:
        self.text = "\n".join(text for _, text, _ in parts)
        page = QWidget()
        layout = QFormLayout(page)
        layout.setContentsMargins(14, 4, 10, 4)
        layout.setVerticalSpacing(3)
        for heading, text, role in parts:
            if heading:
                title = plain_label(heading, "heading")
                title.setContentsMargins(0, 9 if layout.rowCount() else 0, 0, 0)
                layout.addRow(title)
            layout.addRow(plain_label(text, role, wrap=True))
        self.setWidget(page)
