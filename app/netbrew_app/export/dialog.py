"""The export dialog: a format on the left, and on the right its settings and the outcome."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QPalette
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from netbrew.diagram.layered import Point
from netbrew.errors import NetbrewError, Problem
from netbrew.export.exporting import Request, Result
from netbrew.export.writing import FilesInTheWayError
from netbrew.model.model import Model
from netbrew.prototxt.definition import NetDefinition
from netbrew.util.wording import listed
from netbrew_app.export.jobs import FORMATS, Format, export_diagram, export_model
from netbrew_app.shell.workspace import Workspace
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets import settings
from netbrew_app.widgets.background import Task, TaskProgress
from netbrew_app.widgets.dialogs import confirm
from netbrew_app.widgets.labels import plain_label
from netbrew_app.widgets.theme import theme

_ICONS = {"deploy": "folder-outline", "onnx": "cube-outline", "torch": "language-python"}
_CHOOSE = "Choose a caffemodel…"
_MOST_PROBLEMS = 20


class ExportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        training: TrainingController,
        pinned: dict[int | None, Point],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self._workspace, self._training, self._pinned = workspace, training, pinned
        self.task: Task | None = None
        self._written: Path | None = None
        self._ending = ""

        self.formats = QListWidget()
        self.formats.setAccessibleName("Format")
        self.formats.setFixedWidth(200)
        self.formats.setViewportMargins(8, 10, 8, 10)
        self.formats.setAutoFillBackground(True)
        self.formats.setBackgroundRole(QPalette.ColorRole.Base)
        for each in FORMATS:
            icon = theme.icon(_ICONS.get(each.key, "sitemap-outline"), "muted")
            QListWidgetItem(icon, each.title, self.formats).setSizeHint(QSize(0, 34))
        self._title = plain_label(role="heading")
        self._description = plain_label(role="muted", wrap=True)
        self._description.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._description.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.weights = self._weights_box()
        self.fold = QCheckBox("&Fold BatchNorm and Scale into the layer before")
        self.destination = QLineEdit()
        self.export_button = QPushButton("&Export", default=True)
        self.show_button = QPushButton("Show in Folder", autoDefault=False)
        self.outcome = QScrollArea(widgetResizable=True)
        self.outcome.setFrameShape(QFrame.Shape.NoFrame)
        self.outcome.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._lay_out()

        self.formats.currentRowChanged.connect(self._show_format)
        self.weights.activated.connect(self._choose_weights)
        self.weights.currentIndexChanged.connect(self._offer_folding)
        self.export_button.clicked.connect(lambda: self._start())
        self.show_button.clicked.connect(self._show_folder)
        keys = [each.key for each in FORMATS]
        last = settings.get("export/format", "onnx")
        self.formats.setCurrentRow(keys.index(last) if last in keys else 0)
        self.resize(740, 380)

    @property
    def format(self) -> Format:
        return FORMATS[self.formats.currentRow()]

    def done(self, result: int) -> None:
        if self.task is not None:  # it closes as soon as the work has stopped
            self.task.cancel()
            self.task.ended.connect(self.reject)
        else:
            super().done(result)

    def _weights_box(self) -> QComboBox:
        box, model = QComboBox(), self._training.model
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._sources: list[Model | Path | None] = [None]
        box.addItems(["None (untrained)", _CHOOSE])
        if model is not None and model.trained:
            self._add_source(box, model.title, model)
        return box

    def _add_source(self, box: QComboBox, title: str, source: Model | Path) -> None:
        self._sources.insert(0, source)
        box.insertItem(0, title)
        box.setCurrentIndex(0)

    def _lay_out(self) -> None:
        browse = QPushButton("&Browse…", autoDefault=False)
        browse.clicked.connect(self._browse)
        close = QPushButton("Close", autoDefault=False)
        close.clicked.connect(self.reject)
        place = QHBoxLayout()
        place.addWidget(self.destination)
        place.addWidget(browse)
        self._place_label = plain_label()
        self._place_label.setBuddy(self.destination)
        self._settings = QWidget()
        self._form = QFormLayout(self._settings)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setSpacing(10)
        self._form.addRow("&Weights", self.weights)
        self._form.addRow(self._place_label, place)
        self._form.addRow("", self.fold)
        buttons = QHBoxLayout()
        buttons.addWidget(self.show_button)
        buttons.addStretch()
        buttons.addWidget(close)
        buttons.addWidget(self.export_button)
        right = QVBoxLayout()
        right.setContentsMargins(20, 16, 20, 16)
        right.setSpacing(8)
        for widget in (self._title, self._description, self._settings):
            right.addWidget(widget)
        right.addWidget(self.outcome, 1)
        right.addLayout(buttons)
        whole = QHBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(0)
        whole.addWidget(self.formats)
        whole.addLayout(right)
        order = (self.formats, self.weights, self.destination, browse, self.fold)
        for first, second in zip(order, (*order[1:], self.export_button), strict=True):
            self.setTabOrder(first, second)

    def _show_format(self) -> None:
        chosen = self.format
        self._title.setText(chosen.title)
        self._description.setText(chosen.description)
        self._place_label.setText("F&older" if chosen.is_folder else "F&ile")
        self._form.setRowVisible(self.weights, not chosen.is_diagram)
        stem = self.destination.text().removesuffix(self._ending) or self._suggested_stem()
        self.destination.setText(stem + chosen.ending)
        self._ending = chosen.ending
        self._offer_folding()
        self._report([])

    def _suggested_stem(self) -> str:
        net = self._workspace.definition
        name = net.path.stem if net.path else re.sub(r"\W+", "_", net.header.name).strip("_")
        return str(self._home() / (name.lower() or "net"))

    def _home(self) -> Path:
        remembered = settings.get("export/folder", str(Path.home()))
        return self._workspace.definition.folder or Path(remembered)

    def _source(self) -> Model | Path | None:
        index = self.weights.currentIndex()
        return self._sources[index] if index < len(self._sources) else None

    def _net(self) -> NetDefinition:
        """A model goes out as it was trained, whatever has been edited since."""
        source = self._source()
        return source.net if isinstance(source, Model) else self._workspace.definition

    def _offer_folding(self) -> None:
        foldable = any(e.param.type in ("BatchNorm", "Scale", "Bias") for e in self._net().layers)
        self._form.setRowVisible(self.fold, foldable and not self.format.is_diagram)

    def _choose_weights(self, index: int) -> None:
        if index == len(self._sources):
            kinds = "Weights (*.caffemodel *.h5);;All files (*)"
            name, _ = QFileDialog.getOpenFileName(self, "Weights", str(self._home()), kinds)
            if name:
                self._add_source(self.weights, Path(name).name, Path(name))
            self.weights.setCurrentIndex(0)

    def _browse(self) -> None:
        chosen, now = self.format, self.destination.text()
        if chosen.is_folder:
            name = QFileDialog.getExistingDirectory(self, "Export to", str(Path(now).parent))
        else:
            quiet = QFileDialog.Option.DontConfirmOverwrite  # Export asks
            kinds = f"{chosen.title} (*{chosen.ending})"
            name, _ = QFileDialog.getSaveFileName(self, "Export to", now, kinds, options=quiet)
        if name:
            self.destination.setText(name)

    def _start(self, force: bool = False) -> None:
        try:
            work = self._work(force)
        except NetbrewError as error:
            self._show_error(error)
            return
        if work is None:
            return
        self.task = task = Task(work, self)
        task.succeeded.connect(self._show_result)
        task.failed.connect(self._show_error)
        task.cancelled.connect(lambda: self._report([("muted", "Cancelled.")]))
        task.ended.connect(lambda: self._set_busy(None))
        task.failed.connect(self._offer_to_replace, Qt.ConnectionType.QueuedConnection)
        self._report([]).insertWidget(0, TaskProgress("Exporting", task))
        self._set_busy(task)
        task.start()

    def _offer_to_replace(self, error: NetbrewError) -> None:
        if isinstance(error, FilesInTheWayError):
            names = listed((each.file.name for each in error.problems if each.file), quoted=True)
            question = f"The export would replace {names}, which no earlier export left as is."
            if confirm(self, "Export", question, "Replace"):
                self._start(force=True)

    def _work(self, force: bool) -> Callable[[Task], Result] | None:
        """None if the user thinks better of it."""
        chosen, source, text = self.format, self._source(), self.destination.text().strip()
        if not text:
            raise NetbrewError("Say where the export should go.")
        if chosen.is_diagram or not isinstance(source, Model):
            self._workspace.require_parsed()
        path = self._home() / os.path.expanduser(text)  # noqa: PTH111 (it never raises)
        if not chosen.is_folder and not path.suffix and path.name:
            path = path.with_name(path.name + chosen.ending)
        if not force and not self._may_replace(path):
            return None
        settings.put("export/format", chosen.key)
        settings.put("export/folder", str(path.parent))
        if chosen.is_diagram:
            analysis = self._workspace.analysis
            return functools.partial(export_diagram, analysis, self._pinned, chosen.key, path)
        net = self._net()
        model = (source if isinstance(source, Model) else Model(net, source)).replace(
            allow_python=chosen.key == "deploy" and self._training.python_allowed(net),
            sample_shape=self._workspace.sample_shape,
        )
        fold = self.fold.isVisibleTo(self) and self.fold.isChecked()
        return functools.partial(export_model, Request(model, chosen.key, path, fold, force))

    def _may_replace(self, path: Path) -> bool:
        """The file that was named. The export itself finds any others that are in its way."""
        if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return True
        return confirm(self, "Export", f'"{path.name}" exists. Replace it?', "Replace")

    def _set_busy(self, task: Task | None) -> None:
        self.task = task
        for widget in (self.formats, self._settings, self.export_button):
            widget.setEnabled(task is None)
        if task is None:
            self.export_button.setFocus()

    def _show_result(self, result: Result) -> None:
        self._written = result.files[0].parent
        names = ", ".join(path.name for path in result.files)
        lines = [("success", f"Wrote {names}.")]
        lines += [] if result.difference is None else [("", str(result.difference))]
        self._report([*lines, *_lines(result.problems)])
        self.show_button.show()

    def _show_error(self, error: NetbrewError) -> None:
        """One line for each cause, since a fork's net repeats a few of them many times."""
        alike: dict[str, list[Problem]] = {}
        for problem in error.problems:
            alike.setdefault(problem.message, []).append(problem)
        gathered = []
        for first, *others in alike.values():
            more = f" The same holds in {len(others):,} more." if others else ""
            file = first.file and Path(first.file.name) if first.layer else first.file
            gathered.append(replace(first, file=file, message=first.message + more))
        self._report(_lines(gathered[:_MOST_PROBLEMS]))

    def _report(self, lines: Iterable[tuple[str, str]]) -> QVBoxLayout:
        """Each line is a label's role and its text."""
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(0, 8, 0, 0)
        for role, text in lines:
            label = plain_label(text, role, wrap=True)
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            layout.addWidget(label)
        layout.addStretch()
        self.outcome.setWidget(page)
        self.show_button.hide()
        return layout

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written)))


def _lines(problems: Iterable[Problem]) -> list[tuple[str, str]]:
    return [
        ("muted" if problem.severity == "note" else problem.severity, str(problem))
        for problem in problems
    ]
