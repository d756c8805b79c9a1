"""A folder of hand-ins as one table of scores, with their curves."""

from __future__ import annotations

from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from netbrew.errors import NetbrewError
from netbrew.evaluation.scoring import (
    SECONDS_EACH,
    Marking,
    Score,
    projects_in,
    score_project,
    score_rows,
)
from netbrew.training.metrics import LOSS, RATE
from netbrew.util.tables import write_csv
from netbrew.util.wording import plural
from netbrew_app.curves.plain_plot import plain_plot
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.runs_panel import swatch
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.labels import ElidedLabel, plain_tooltip, set_role
from netbrew_app.widgets.path_field import PathField
from netbrew_app.widgets.theme import blend, theme

_SCORE = Qt.ItemDataRole.UserRole


class HandInsDialog(QDialog):
    _scored = Signal(object, object)  # the marking that it belongs to, and a Score

    def __init__(self, window: MainWindow, project: ProjectController) -> None:
        super().__init__(window)
        self.setWindowTitle("Hand-ins")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._project, self._marking = project, Marking()
        self.scores: list[Score] = []
        self.folder = PathField("A folder of .netbrew files or projects", files=False, folders=True)
        self.data = PathField("Your own test data; without it, each one's own", folders=True)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setSortingEnabled(True)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setHeaderLabels(["Hand-in", "Score", "Measure", "Error"])
        self.table.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.plot = plain_plot("iteration", "")
        self.status = ElidedLabel("Double-click a hand-in to open it.", "muted")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.start = buttons.addButton("Mark", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("Save as CSV…", QDialogButtonBox.ButtonRole.ActionRole)
        self.start.setDefault(True)
        self.save.setEnabled(False)
        form, beside, foot, column = QFormLayout(), QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        form.addRow("Hand-ins", self.folder)
        form.addRow("Data", self.data)
        beside.addWidget(self.table, 5)
        beside.addWidget(self.plot, 4)
        foot.addWidget(self.status, 1)
        foot.addWidget(buttons)
        for part in (form, beside, foot):
            column.addLayout(part)
        self.resize(1000, 560)
        self._job = Latest(self)
        self._job.progressed.connect(lambda _done, _total, text: self._say(text, "muted"))
        self._scored.connect(self._add)
        self.start.clicked.connect(self.mark)
        self.save.clicked.connect(self._save)
        buttons.rejected.connect(self.reject)
        self.table.itemSelectionChanged.connect(self._draw)
        self.table.itemActivated.connect(self._open)

    def reject(self) -> None:
        self._job.cancel()
        super().reject()

    def mark(self) -> None:
        folder, marking = self.folder.path, Marking(self.data.path, seconds=SECONDS_EACH)
        if folder is None:
            self._say("Choose the folder that holds the hand-ins.", "error")
            return

        def work(task: Task) -> None:
            paths = projects_in(folder)
            for number, path in enumerate(paths, 1):
                task.report(text=f"Marking {number} of {len(paths)}: {path.name}")
                score = score_project(path, marking, lambda *_: task.checkpoint())
                task.checkpoint()
                self._scored.emit(marking, score)

        self._marking, self.scores = marking, []
        self.table.clear()
        self.save.setEnabled(False)
        self._job.request(work, self._finish, lambda error: self._say(str(error), "error"))

    def _add(self, marking: Marking, score: Score) -> None:
        if marking is not self._marking:
            return
        measure, value = next(iter(score.metrics.items()), ("", None))
        error = score.error.removeprefix(score.project).lstrip(":/\\ ")
        item = QTreeWidgetItem([Path(score.project).name, "", measure, error])
        item.setData(1, Qt.ItemDataRole.DisplayRole, None if value is None else round(value, 4))
        item.setData(0, _SCORE, len(self.scores))
        item.setIcon(0, swatch(theme.series(len(self.scores))))
        item.setForeground(3, theme.color("error"))
        item.setToolTip(3, plain_tooltip(score.error))
        item.setToolTip(1, plain_tooltip("\n".join(each.message for each in score.problems)))
        self.scores.append(score)
        self.table.addTopLevelItem(item)
        for column in range(3):
            self.table.resizeColumnToContents(column)
        self._draw()

    def _finish(self, _result: object) -> None:
        failed = sum(bool(score.error) for score in self.scores)
        marked = plural(len(self.scores) - failed, "hand-in")
        self._say(f"Marked {marked}; {failed} failed. Double-click one to open it.", "muted")
        self.save.setEnabled(True)

    def _draw(self) -> None:
        """Their tests, in the measure that most of them have. The selected ones stand out."""
        names = [n for s in self.scores for phase, n in s.curves if phase != "train" and n != RATE]
        name = max(names, key=lambda each: (each != LOSS, names.count(each)), default=LOSS)
        chosen = {item.data(0, _SCORE) for item in self.table.selectedItems()}
        self.plot.clear()
        self.plot.setLabel("left", "test loss" if name == LOSS else "test score")
        for number, score in enumerate(self.scores):
            if series := score.curves.get(("test", name)):
                colour, is_faint = theme.series(number), bool(chosen) and number not in chosen
                colour = blend(theme.color("panel"), colour, 0.2) if is_faint else colour
                dots = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
                pen = pg.mkPen(colour, width=1.6)
                line = self.plot.plot(
                    series.iterations, series.values, pen=pen, antialias=True, **dots
                )
                line.setZValue(not is_faint)

    def _open(self, item: QTreeWidgetItem) -> None:
        self._project.open(Path(self.scores[item.data(0, _SCORE)].project))

    def _save(self) -> None:
        start = str((self.folder.path or Path()) / "marks.csv")
        if chosen := QFileDialog.getSaveFileName(self, "Save as CSV", start, "CSV (*.csv)")[0]:
            try:
                write_csv(Path(chosen), score_rows(self.scores))
                self._say(f'Saved "{Path(chosen).name}".', "muted")
            except NetbrewError as error:
                self._say(str(error), "error")

    def _say(self, text: str, role: str) -> None:
        self.status.setText(text)
        set_role(self.status, role)
