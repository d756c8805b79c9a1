"""Compares the current model, blob by blob, with another or with dumps, and colours the graph."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from netbrew.blob import format_shape
from netbrew.comparison.blobs import Comparison, compare_models, compare_with_dumps
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import plain_label, set_role
from netbrew_app.widgets.path_field import PathField
from netbrew_app.widgets.theme import theme

_ABOUT = (
    "Dumps are named after their blobs: .npy, raw or text, with channels first or last. For whole "
    "numbers, a quantization.json beside them gives each blob's scale and zero_point."
)


class CompareDialog(QDialog):
    def __init__(
        self, window: MainWindow, canvas: CanvasController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self.setWindowTitle("Where Does It Begin to Differ?")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._canvas, self._training = window.workspace, canvas, training
        self._layers: list[str] = []
        self.sample = PathField("A picture or a .npy tensor")
        self.kind = Segmented({"Dumps": True, "Another model": False})
        self.dumps = PathField("A folder with a file for each blob", files=False, folders=True)
        self.net, self.weights = PathField("Its prototxt"), PathField("Its caffemodel")
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Blob", "Shape", "Cosine", "Largest error", ""])
        self.verdict = plain_label(_ABOUT, "muted", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.start = buttons.addButton("Compare", QDialogButtonBox.ButtonRole.ActionRole)
        self.start.setDefault(True)
        self._form = QFormLayout()
        for title, widget in (
            ("Input", self.sample), ("With", self.kind), ("Dumps", self.dumps), ("Net", self.net),
            ("Weights", self.weights),
        ):  # fmt: skip
            self._form.addRow(title, widget)
        column = QVBoxLayout(self)
        column.addLayout(self._form)
        for part in (self.table, self.verdict, buttons):
            column.addWidget(part)
        self.resize(540, 480)
        corner = window.geometry().topRight()  # clear of the graph, which it colours
        self.move(corner.x() - self.width() - 12, corner.y() + 70)
        self._job = Latest(self)
        self._show_rows()
        self.kind.chosen.connect(self._show_rows)
        self.start.clicked.connect(self.compare)
        self.table.currentItemChanged.connect(self._select)
        buttons.rejected.connect(self.reject)
        self._workspace.loaded.connect(self.reject)

    def reject(self) -> None:
        self._job.cancel()
        self._canvas.set_tints({})
        super().reject()

    def compare(self) -> None:
        model, sample = self._training.model, self.sample.path
        fields = (self.dumps,) if self.kind.value else (self.net, self.weights)
        others: list[Path] = [field.path for field in fields if field.path]
        if model is None:
            self._say("There are no weights to compare yet. Train the net, or load some.", "error")
        elif sample is None or len(others) < len(fields):
            self._say("Fill in each of the paths above.", "error")
        else:

            def work(task: Task) -> Comparison:
                def report(stage: str) -> None:
                    task.report(text=stage)

                if len(others) == 1:
                    return compare_with_dumps(model, sample, others[0], None, report)
                return compare_models(model, sample, Model(others[0], others[1]), report)

            self._say(f"Comparing {model.title}…", "muted")
            self._job.request(work, self._show, self._refuse)

    def _show_rows(self) -> None:
        for field in (self.dumps, self.net, self.weights):
            self._form.setRowVisible(field, (field is self.dumps) == self.kind.value)

    def _show(self, result: Comparison) -> None:
        first, marks = result.first_difference, dict[str, tuple[QColor, str]]()
        self._layers = [row.layers[0] for row in result.blobs]
        self.table.clear()
        legend = [(theme.series(2), "agrees"), (theme.color("error"), "first to differ")]
        legend.append((theme.color("warning"), "differs"))
        for row in result.blobs:
            colour, said = legend[1 if row is first else 2 if row.differs else 0]
            cosine = "" if row.cosine is None else f"{row.cosine:.6f}"
            error = "" if row.largest_error is None else f"{row.largest_error:.3g}"
            cells = row.blob, format_shape(row.shape), cosine, error
            item = QTreeWidgetItem(self.table, [*cells, ", ".join(filter(None, (said, row.note)))])
            item.setForeground(4, colour)
            marks |= dict.fromkeys(row.layers, (colour, cosine or said))
        for column in range(4):
            self.table.resizeColumnToContents(column)
        layers = self._workspace.definition.layers
        tints = {each.index: marks[each.param.name] for each in layers if each.param.name in marks}
        self._canvas.set_tints(tints, legend=("Cosine", legend))
        if first is not None and (shown := self.table.topLevelItem(result.blobs.index(first))):
            self.table.setCurrentItem(shown)
        self._say(result.verdict(), "")

    def _select(self, item: QTreeWidgetItem | None) -> None:
        name = self._layers[self.table.indexOfTopLevelItem(item)] if item else None
        layers = (each for each in self._workspace.definition.layers if each.param.name == name)
        self._workspace.select([each.index for each in layers if each.index is not None][:1])

    def _refuse(self, error: NetbrewError) -> None:
        self._say(str(error), "error")

    def _say(self, text: str, role: str) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, role)
