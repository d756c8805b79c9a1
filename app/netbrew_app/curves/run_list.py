"""The runs beside their curves, to tick on and off. A sweep has a row for each setting."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from netbrew_app.training.library import Library, ListedRun, colour_of
from netbrew_app.training.runs_panel import swatch
from netbrew_app.widgets.labels import plain_tooltip
from netbrew_app.widgets.theme import theme

_WIDTH = 200


class RunList(QListWidget):
    def __init__(self, library: Library) -> None:
        super().__init__()
        self._library = library
        self._rows: list[list[ListedRun]] = []
        self.setAccessibleName("Runs on show")
        self.setStyleSheet("QListWidget { background: transparent; }")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSpacing(2)
        self.itemChanged.connect(self._ticked)

    def refresh(self) -> None:
        """The latest first. Rows are kept, as one of them may be in the middle of a click."""
        groups = self._library.groups()[::-1]
        self._rows = [entries for _, entries in groups]
        self.setFixedWidth(round(_WIDTH * theme.text_scale))
        self.blockSignals(True)
        while self.count() != len(groups):
            self.addItem("") if self.count() < len(groups) else self.takeItem(0)
        for row, (group, entries) in enumerate(groups):
            item, record = self.item(row), entries[0].folder.record
            item.setText(f"{group.label}\n{group.describe() or record.status}")
            item.setToolTip(plain_tooltip(f"{item.text()}\n{record.note}".strip()))
            item.setIcon(swatch(colour_of(entries[0])))
            is_shown = any(entry.shown for entry in entries)
            item.setCheckState(Qt.CheckState.Checked if is_shown else Qt.CheckState.Unchecked)
        self.blockSignals(False)

    def _ticked(self, item: QListWidgetItem) -> None:
        is_shown = item.checkState() == Qt.CheckState.Checked
        for entry in self._rows[self.row(item)]:
            self._library.set_shown(entry, is_shown)
