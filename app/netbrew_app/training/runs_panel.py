"""The table of runs: how each went, and the settings in which they differ."""

from __future__ import annotations

from datetime import datetime

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPainter, QPixmap, QShortcut, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QMenu,
    QPushButton,
    QStackedLayout,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from netbrew.sweep.summary import Group
from netbrew.training.comparison import Setting, differing, short_name
from netbrew.training.pace import format_duration
from netbrew.training.run_json import CRASHED, RUNNING, format_score
from netbrew_app.training.controller import State
from netbrew_app.training.library import ListedRun, colour_of
from netbrew_app.training.run_actions import RunActions
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel, EmptyHint, plain_tooltip
from netbrew_app.widgets.theme import theme

_COLUMNS = ("Run", "Status", "Iteration", "Best", "Duration")
_MOST_SETTINGS = 12
_STATUS_ROLES = {RUNNING: "accent", "diverged": "error", "failed": "error", CRASHED: "warning"}


class _Row(QTreeWidgetItem):
    def __init__(self, entry: ListedRun) -> None:
        super().__init__()
        self.entry = entry
        self.keys: list[tuple[float, str]] = []

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        assert isinstance(other, _Row)
        tree = self.treeWidget()
        column = tree.sortColumn() if tree else 0
        return self.keys[column : column + 1] < other.keys[column : column + 1]


class RunsPanel(QWidget):
    def __init__(self, runs: RunActions) -> None:
        super().__init__()
        self._runs, self._library, self._training = runs, runs.library, runs.training
        self._rows: dict[ListedRun, _Row] = {}
        self._settings: list[Setting] = []
        self._groups: dict[ListedRun, Group] = {}  # of the runs that have other seeds beside them
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setStyleSheet("QTreeView::item { height: 24px; }")
        self.table.setAllColumnsShowFocus(True)
        self.table.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._pop_up)
        self.table.itemChanged.connect(self._ticked)
        self.table.itemActivated.connect(self._activated)
        self.table.itemSelectionChanged.connect(self._describe)
        self.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.table, self._delete)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)
        rename = QShortcut(QKeySequence("F2"), self.table, self._rename)
        rename.setContext(Qt.ShortcutContext.WidgetShortcut)
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 4)
        column.setSpacing(2)
        column.addWidget(self.table, 1)
        column.addLayout(self._footer())
        self._pages = QStackedLayout(self)
        hint = "Each run is listed here, to compare, resume or branch from."
        self._pages.addWidget(EmptyHint(hint, "Train (F5)", self._training.train))
        self._pages.addWidget(page)
        self._timer = QTimer(self, singleShot=True, interval=1000)
        self._timer.timeout.connect(self._fill_live)
        self._library.changed.connect(self.refresh)
        self._library.grew.connect(self._grew)
        self._training.state_changed.connect(self.refresh)
        theme.changed.connect(self.refresh)

    @property
    def selected(self) -> list[ListedRun]:
        return [entry for entry, row in self._rows.items() if row.isSelected()]

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
        self._library.rescan()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        entries, table = self._library.entries, self.table
        self._pages.setCurrentIndex(bool(entries or self._library.unreadable))
        self._settings = differing([e.settings for e in entries if e.settings])[:_MOST_SETTINGS]
        table.blockSignals(True)
        table.setSortingEnabled(False)
        self._groups = {e: g for g, runs in self._library.groups() if runs[1:] for e in runs}
        means = ["Mean over seeds"] if self._groups else []
        titles = [*_COLUMNS, *map(short_name, self._settings), *means, "Started", "Note"]
        table.setColumnCount(len(titles))
        table.setHeaderLabels(titles)
        for entry in self._rows.keys() - set(entries):
            table.takeTopLevelItem(table.indexOfTopLevelItem(self._rows.pop(entry)))
        for entry in entries:
            if entry not in self._rows:
                self._rows[entry] = _Row(entry)
                table.addTopLevelItem(self._rows[entry])
                table.setCurrentItem(self._rows[entry])
            self._fill(self._rows[entry])
        table.setSortingEnabled(True)
        table.blockSignals(False)
        for column in range(table.columnCount()):
            table.resizeColumnToContents(column)
            table.setColumnWidth(column, min(table.columnWidth(column) + 10, 220))
        self._describe()

    def _footer(self) -> QHBoxLayout:
        self.description = ElidedLabel(role="muted")
        self.resume = QPushButton("Resume")
        self.resume.setToolTip("Go on from the last snapshot, exactly as if never stopped")
        self.resume.clicked.connect(lambda: self._runs.resume(self.selected[0]))
        self.longer = QPushButton("Train Longer…")
        self.longer.clicked.connect(lambda: self._runs.train_longer(self.selected[0]))
        self.use = QPushButton("Use Its Weights")
        self.use.setToolTip("Inspect, evaluate, predict and export with the run's best snapshot")
        self.use.clicked.connect(lambda: self._runs.use_best(self.selected[0]))
        self.more = icon_button("dots-horizontal", "Snapshots, and more for the selected runs")
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.more.setMenu(QMenu(self))
        self.more.menu().aboutToShow.connect(self._fill_menu)
        row = QHBoxLayout()
        row.setContentsMargins(10, 0, 6, 0)
        row.addWidget(self.description, 1)
        row.addWidget(self.use)
        row.addWidget(self.resume)
        row.addWidget(self.longer)
        row.addWidget(self.more)
        return row

    def _fill(self, row: _Row) -> None:
        entry = row.entry
        record, best = entry.folder.record, entry.folder.record.best
        paused = entry is self._library.live and self._training.state is State.PAUSED
        group = self._groups.get(entry)
        whole = record.iteration == record.max_iter
        progress = f"{record.iteration:,}" + ("" if whole else f" of {record.max_iter:,}")
        cells = [
            (entry.folder.title, self._library.entries.index(entry)),
            ("Paused" if paused else record.status.capitalize(), 0),
            (progress, record.iteration),
            (format_score(best.name, best.value), best.value) if best else ("", -1),
            (format_duration(record.seconds), record.seconds),
            *(_setting_cell(entry.settings.get(setting, "")) for setting in self._settings),
            *([(group.describe(), group.mean or 0) if group else ("", -1)] if self._groups else ()),
            (_when(record.created), self._library.entries.index(entry)),
            (" ".join(record.note.split()), 0),
        ]
        row.keys = [(number, text) for text, number in cells]
        for column, (text, _) in enumerate(cells):
            row.setText(column, text)
        row.setCheckState(0, Qt.CheckState.Checked if entry.shown else Qt.CheckState.Unchecked)
        row.setIcon(0, swatch(colour_of(entry)))
        row.setToolTip(0, plain_tooltip(str(entry.folder.path)))
        row.setToolTip(1, plain_tooltip(record.message))
        row.setToolTip(3, plain_tooltip(f"{best.name} at {best.iteration:,}" if best else ""))
        row.setForeground(1, theme.color(_STATUS_ROLES.get(record.status, "muted")))

    def _grew(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _fill_live(self) -> None:
        if self._library.live in self._rows:
            self.table.blockSignals(True)
            self._fill(self._rows[self._library.live])
            self.table.blockSignals(False)

    def _describe(self) -> None:
        selected, parts = self.selected, []
        if waiting := len(self._training.waiting):
            parts.append(f"{waiting} more queued.")
        if unreadable := self._library.unreadable:
            parts.append(f"{len(unreadable)} could not be read. {unreadable[0]}")
        record = selected[0].folder.record if len(selected) == 1 else None
        if record is not None and record.origin:
            parts.append(f"Branched from {record.origin}.")
        parts.append(
            (record and (record.message or record.note)) or "Tick runs to overlay their curves."
        )
        self.description.setText(" ".join(" ".join(parts).split()))
        self.description.setToolTip(plain_tooltip("\n".join(parts)))
        resumable = record is not None and selected[0].folder.resumable
        self.resume.setEnabled(resumable and not self._training.active)
        is_finished = record is not None and record.status == "finished"
        self.resume.setVisible(not is_finished)
        self.longer.setVisible(is_finished)
        self.longer.setEnabled(is_finished and not self._training.active)
        self.use.setEnabled(record is not None and bool(selected[0].snapshots))
        self.more.setEnabled(bool(selected))

    def _ticked(self, row: _Row) -> None:
        self._library.set_shown(row.entry, row.checkState(0) == Qt.CheckState.Checked)

    def _activated(self, row: _Row) -> None:
        self._library.set_shown(row.entry, True)
        self._runs.window.show_panel("curves")

    def _fill_menu(self) -> None:
        self.more.menu().clear()
        self._runs.fill_run_menu(self.more.menu(), self.selected)

    def _pop_up(self, at: QPoint) -> None:
        if self.selected:
            self.more.menu().popup(self.table.viewport().mapToGlobal(at))

    def _rename(self) -> None:
        if len(self.selected) == 1:
            self._runs.describe(self.selected[0])

    def _delete(self) -> None:
        if self.selected:
            self._runs.delete(self.selected)


def _setting_cell(text: str) -> tuple[str, float]:
    try:
        return text, float(text)
    except ValueError:
        return text or "–", 0


def _when(created: str) -> str:
    try:
        return f"{datetime.fromisoformat(created).astimezone():%d %b %H:%M}"
    except (ValueError, OverflowError, OSError):
        return created


def swatch(colour: QColor) -> QIcon:
    image = QPixmap(32, 32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRoundedRect(7, 7, 18, 18, 4, 4)
    icon = QIcon(image)
    icon.addPixmap(image, QIcon.Mode.Selected)
    return icon
