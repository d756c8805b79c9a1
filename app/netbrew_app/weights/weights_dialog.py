"""What each layer takes from a loaded caffemodel, and which layers are to learn."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
)

from netbrew.blob import Shape, format_shape
from netbrew.errors import errors_among
from netbrew.net.weights import WeightReport
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew_app.weights.fine_tuning import FineTuning, Loaded
from netbrew_app.widgets.labels import plain_label, plain_tooltip, set_role
from netbrew_app.widgets.theme import theme

_UNUSABLE = "Not used: cannot run"
_SHAPES = 2
_FROZEN = 3
_ROW_HEIGHT = 24
_MOST_ROWS_IN_VIEW = 16
_LAYER, _NAME = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1


class WeightsDialog(QDialog):
    """Not modal: it follows edits, so that a mismatch can be mended with it in view."""

    def __init__(self, tuning: FineTuning, replace_classifier: Callable[[], None]) -> None:
        super().__init__(tuning.window)
        self._tuning, self._workspace = tuning, tuning.workspace
        self._awaiting_edit = False
        self._report = WeightReport()
        self._replace_classifier = replace_classifier
        self.summary = plain_label(wrap=True)
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setStyleSheet(f"QTreeView::item {{ height: {_ROW_HEIGHT}px; }}")
        self.table.setAllColumnsShowFocus(True)
        self.table.setHeaderLabels(["Layer", "Weights", "Shapes", "Frozen"])
        header = self.table.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(_SHAPES, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(_FROZEN, QHeaderView.ResizeMode.ResizeToContents)
        self.table.itemChanged.connect(self._ticked, Qt.ConnectionType.QueuedConnection)
        self.afresh = _button("&Start Them Afresh", self._start_afresh)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._offer_afresh)
        self.afresh.setToolTip(
            "Rename the selected layers, or those that do not fit, so that they take no weights"
        )
        self.own_net = _button("Open the File's &Own Net", self._open_alone)
        self.classifier = _button("Replace the &Classifier…", self._choose_classifier)
        self.fine_tune = _button("&Train from These Weights", self._fine_tune)
        self.done_button = _button("Close", self.close)
        self.done_button.setDefault(True)
        buttons = QHBoxLayout()
        for button in (self.afresh, self.own_net, self.classifier):
            buttons.addWidget(button)
        buttons.addStretch()
        buttons.addWidget(self.fine_tune)
        buttons.addWidget(self.done_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(16, 16, 16, 14)
        column.setSpacing(12)
        column.addWidget(self.summary)
        column.addWidget(self.table, 1)
        column.addLayout(buttons)
        self._workspace.analysed.connect(self._refresh)
        self._workspace.loaded.connect(self.close)

    def present(self) -> None:
        self.show()
        self._refresh()
        rows = min(self.table.topLevelItemCount() + 2, _MOST_ROWS_IN_VIEW)
        self.resize(760, 150 + _ROW_HEIGHT * rows)
        self.done_button.setFocus()
        self.raise_()

    def _refresh(self) -> None:
        loaded = self._tuning.loaded
        if loaded is None or not self.isVisible():
            return
        report = self._report = self._tuning.report(loaded)
        unusable, errors = (
            self._tuning.unusable(report),
            errors_among(self._workspace.net_problems),
        )
        self.setWindowTitle(f"Weights from {loaded.path.name}")
        usable = bool(report.matched) and not report.mismatched
        trainable = bool(self._workspace.analysis_of(TRAIN).under_loss)
        summary = _summary(report, unusable)
        if errors and not report.mismatched:
            where = f' in "{errors[0].layer}"' if errors[0].layer else ""
            summary += f" The net has an error{where}, so only the layers that do not need it run."
        elif usable and not trainable:
            summary += " To train on, the net needs data and a loss: replace the classifier."
        self.summary.setText(summary.strip())
        is_failure = report.mismatched or not report.matched
        set_role(self.summary, "error" if is_failure else "warning" if errors else "")
        self.afresh.setVisible(bool(report.matched))
        self.own_net.setVisible(not report.matched)
        self.classifier.setVisible(bool(report.matched))
        self.fine_tune.setEnabled(usable and trainable and not errors)
        self.table.blockSignals(True)
        self._fill(list(self._rows(loaded, report)))
        self.table.blockSignals(False)
        self._offer_afresh()
        if self._awaiting_edit:
            self._awaiting_edit = False
            self.activateWindow()

    def _rows(
        self, loaded: Loaded, report: WeightReport
    ) -> Iterable[tuple[str, str, str, str, int | None, bool]]:
        """Name, verdict, its colour, shapes, the layer's index and whether it is frozen."""
        unusable = self._tuning.unusable(report)
        misfits = {each.layer: each for each in report.mismatched}
        for layer in self._workspace.analysis_of(TRAIN).layers:
            shapes = _listed(each.shape for each in layer.learnables)
            if layer.name in misfits:
                verdict, role = "Do not fit", "error"
                shapes += f" here, {_listed(misfits[layer.name].stored)} in the file"
            elif layer.name in unusable:
                verdict, role = _UNUSABLE, "warning"
            elif layer.name in report.matched:
                verdict, role = "Taken", "success"
            else:
                verdict, role = "Start afresh", "warning"
            if layer.learnables:
                yield layer.name, verdict, role, shapes, layer.definition.index, layer.is_frozen
        for stored in self._tuning.layers_of(loaded):
            if stored.name in report.unused:
                shapes = _listed(blob.values.shape for blob in stored.blobs.values())
                is_stuck = stored.name in unusable
                verdict = _UNUSABLE if is_stuck else "Only in the file"
                yield stored.name, verdict, "warning" if is_stuck else "muted", shapes, None, False

    def _fill(self, rows: list[tuple[str, str, str, str, int | None, bool]]) -> None:
        table = self.table
        while table.topLevelItemCount() > len(rows):
            table.takeTopLevelItem(len(rows))
        for number, (name, verdict, role, shapes, index, frozen) in enumerate(rows):
            item = table.topLevelItem(number) or QTreeWidgetItem(table)
            for column, text in enumerate((name, verdict, shapes)):
                item.setText(column, text)
                item.setToolTip(column, plain_tooltip(text))
            item.setForeground(1, theme.color(role))
            item.setData(0, _LAYER, index)
            item.setData(0, _NAME, name)
            tick = Qt.CheckState.Checked if frozen else Qt.CheckState.Unchecked
            item.setData(_FROZEN, Qt.ItemDataRole.CheckStateRole, None if index is None else tick)
        for column in range(_SHAPES):
            table.resizeColumnToContents(column)
            table.setColumnWidth(column, min(table.columnWidth(column) + 24, 240))

    def _to_drop(self) -> set[str]:
        selected = {item.data(0, _NAME) for item in self.table.selectedItems()}
        misfits = {each.layer for each in self._report.mismatched}
        return misfits | selected.intersection(self._report.matched)

    def _offer_afresh(self) -> None:
        self.afresh.setEnabled(bool(self._to_drop()))

    def _start_afresh(self) -> None:
        self._tuning.start_afresh(self._to_drop())

    def _ticked(self, item: QTreeWidgetItem) -> None:
        frozen = item.checkState(_FROZEN) == Qt.CheckState.Checked
        self._tuning.freezer.set_frozen([item.data(0, _LAYER)], frozen)

    def _choose_classifier(self) -> None:
        self._awaiting_edit = True  # its dialogs hand the focus to the main window
        self._replace_classifier()

    def _open_alone(self) -> None:
        if self._tuning.loaded is not None:
            self._tuning.open_alone(self._tuning.loaded)

    def _fine_tune(self) -> None:
        self.close()
        self._tuning.train()


def _button(text: str, slot: Callable[[], object]) -> QPushButton:
    button = QPushButton(text)
    button.setAutoDefault(False)
    button.clicked.connect(lambda: slot())
    return button


def _listed(shapes: Iterable[Shape]) -> str:
    return " + ".join(map(format_shape, shapes))


def _summary(report: WeightReport, unusable: list[str]) -> str:
    taken = sum(name not in unusable for name in report.matched)
    if report.mismatched:
        return (
            "Some weights have another shape in the file, so nothing is loaded yet. "
            "Change the net to fit, or start them afresh."
        )
    if not taken and not unusable:
        return "No layer of this net has weights in the file. Layers are matched by name."
    total = taken + len(report.missing) + len(unusable)
    return f"{taken} of the net's {total} layers with weights take them from the file."
