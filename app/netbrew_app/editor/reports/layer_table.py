"""The table of layers, with its totals pinned under it."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QTableView, QVBoxLayout, QWidget

from netbrew_app.editor.forms.rows import TextRow
from netbrew_app.editor.forms.sample_shape import lacks_data, sample_shape_item
from netbrew_app.editor.live_panel import LivePanel
from netbrew_app.editor.reports.layer_model import COLUMNS, LayerModel, line_of, total_of
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.labels import EmptyHint

_NAME, _TYPE, _SHAPE = 1, 2, 3
_LONG = 100  # layers, from which columns are fitted anew only when the totals change in length


class LayerTable(LivePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.model, self.totals = LayerModel(), LayerModel()
        self.table, self._footer = self._make_view(self.model), self._make_view(self.totals)
        self.sample_shape = TextRow(sample_shape_item(workspace), lambda: None)
        self.sample_shape.setMaximumWidth(80 * self.fontMetrics().horizontalAdvance("0"))
        self.sample_shape.setContentsMargins(0, 4, 0, 2)
        self.hint = EmptyHint("Add a layer to see its shape, parameters and cost here.")
        self._is_following = False
        self._outline: object = None
        self._set_up_table()
        self._set_up_footer()
        self._body = QWidget()
        column = QVBoxLayout(self._body)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for widget in (self.sample_shape, self.table, self._footer):
            column.addWidget(widget)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(self._body)
        workspace.analysed.connect(self.invalidate)
        workspace.selection_changed.connect(self._follow_selection)

    def refresh(self) -> None:
        reports, scroll = self.workspace.analysis.layers, self.table.verticalScrollBar().value()
        self.model.present([line_of(report) for report in reports])
        self.totals.present([total_of(reports)])
        self.table.verticalScrollBar().setValue(scroll)
        question = replace(sample_shape_item(self.workspace), label="No data found. One sample is")
        self.sample_shape.present(question, is_fresh=False)
        self.sample_shape.setVisible(any(map(lacks_data, reports)))
        self._pages.setCurrentWidget(self._body if reports else self.hint)
        outline = (self.workspace.net, [len(cell.text) for cell in self.totals.lines[0].cells])
        if len(reports) <= _LONG or outline != self._outline:
            self._outline = outline
            self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(0, self, self._scroll_to_selection)  # once the table has its height

    def _scroll_to_selection(self) -> None:
        if self.table.selectionModel().hasSelection():
            self.table.scrollTo(self.table.currentIndex())

    def _make_view(self, model: LayerModel) -> QTableView:
        view = QTableView()
        model.setParent(view)
        view.setModel(model)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setTabKeyNavigation(False)
        view.verticalHeader().hide()
        view.verticalHeader().setMinimumSectionSize(1)
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        return view

    def _set_up_table(self) -> None:
        table, header = self.table, self.table.horizontalHeader()
        table.setAccessibleName("Layers")
        table.setAlternatingRowColors(True)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        header.setHighlightSections(False)
        header.sectionPressed.disconnect()  # or a click would select the column
        header.sectionEntered.disconnect()
        header.sectionClicked.connect(self.model.sort_next)
        table.selectionModel().selectionChanged.connect(self._send_selection)
        self.model.modelReset.connect(self._follow_selection)

    def _set_up_footer(self) -> None:
        footer = self._footer
        footer.setAccessibleName("Totals")
        footer.horizontalHeader().hide()
        footer.setFixedHeight(footer.verticalHeader().defaultSectionSize() + 2)
        footer.setSelectionMode(QTableView.SelectionMode.NoSelection)
        footer.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        footer.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        footer.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        footer.setStyleSheet(
            "QTableView { background: palette(window); font-weight: 600;"
            " border-top: 1px solid palette(mid); }"
        )
        self.table.horizontalHeader().sectionResized.connect(self._match_footer)
        self.table.horizontalScrollBar().valueChanged.connect(footer.horizontalScrollBar().setValue)

    def _match_footer(self, column: int, _old: int, width: int) -> None:
        self._footer.setColumnWidth(column, width)

    def _fit_columns(self) -> None:
        """Spare room goes to the columns of words, and missing room comes from names and types."""
        metrics, lines = self.fontMetrics(), self.model.lines + self.totals.lines
        self.model.is_narrow = self.width() < 120 * metrics.horizontalAdvance("0")
        widths = []
        for column in range(len(COLUMNS)):
            longest = max((line.cells[column].text for line in lines), key=len, default="")
            own = round(1.1 * metrics.horizontalAdvance(longest[:28])) + 10
            widths.append(max(own, metrics.horizontalAdvance(self.model.title(column) + " ↓") + 13))
        room = self.width() - self.table.verticalScrollBar().sizeHint().width() - sum(widths)
        elastic = (_NAME, _TYPE, _SHAPE) if room > 0 else (_NAME, _TYPE)
        needed = sum(widths[column] for column in elastic)
        for column, width in enumerate(widths):
            stretched = max(min(width, 80), width * (needed + room) // needed)
            self.table.setColumnWidth(column, stretched if column in elastic else width)

    def _follow_selection(self) -> None:
        chosen, rows = set(self.workspace.selection.layers), QItemSelection()
        current = None
        for row, line in enumerate(self.model.lines):
            if line.index in chosen:
                rows.select(self.model.index(row, 0), self.model.index(row, len(COLUMNS) - 1))
                current = row if line.index == self.workspace.selection.layer else current
        if not self._is_following:
            self._is_following = True
            selection, flags = self.table.selectionModel(), QItemSelectionModel.SelectionFlag
            if current is not None:
                selection.setCurrentIndex(self.model.index(current, 0), flags.NoUpdate)
            selection.select(rows, flags.ClearAndSelect)
            self._is_following = False

    def _send_selection(self) -> None:
        if not self._is_following:
            rows = (index.row() for index in self.table.selectionModel().selectedRows())
            indexes = (self.model.lines[row].index for row in rows)
            self._is_following = True
            self.workspace.select(index for index in indexes if index is not None)
            self._is_following = False
