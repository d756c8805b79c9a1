"""A scrolling column of rows that follows a list of items without disturbing the user."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from netbrew_app.editor.forms.item import FormItem
from netbrew_app.editor.forms.rows import ROW_TYPES, FormRow


class FieldForm(QScrollArea):
    """Rows are kept by key, so focus and half-typed text outlast changes of the document."""

    fold_changed = Signal()

    def __init__(self, folder: Callable[[], Path | None]) -> None:
        """`folder` gives the folder from which the document's relative paths count."""
        super().__init__()
        self.rows: dict[str, FormRow] = {}
        self.is_unfolded = False
        self._folder = folder
        self._subject: Hashable = None
        self._gesture = object()
        self._is_fresh = True
        self._promoted: set[str] = set()
        self._body = QWidget()
        self._column = QVBoxLayout(self._body)
        self._column.setContentsMargins(0, 4, 0, 8)
        self._column.setSpacing(1)
        self._column.addStretch()
        self.setWidget(self._body)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def gesture(self) -> Hashable:
        """Stays the same while the user goes on typing in one field."""
        return self._gesture

    def begin(self, subject: Hashable) -> None:
        """Starts a refresh. `subject` tells one layer, net or solver from another."""
        if subject != self._subject:
            self._subject, self._is_fresh = subject, True
            self._promoted.clear()

    def promote(self, candidates: Iterable[str], is_given: Callable[[str], bool]) -> list[str]:
        """Which of these rarer fields to show outside the fold: those that the file gives.

        No row changes sides while the user may be working in it.
        """
        candidates = list(candidates)
        if self._is_fresh or not self.is_unfolded:
            self._promoted.update(filter(is_given, candidates))
        return [path for path in candidates if path in self._promoted]

    def present(self, items: Sequence[FormItem], folded: Callable[[], Iterable[FormItem]]) -> None:
        state = "open" if self.is_unfolded else "closed"
        every = [*items, FormItem("fold", "fold", "More settings", state, self._set_fold)]
        if self.is_unfolded:
            every += folded()
        wanted = {item.key: item for item in every}
        before = list(self.rows.values())
        for key, row in list(self.rows.items()):
            item = wanted.get(key)
            if item is None or (item.kind, item.browse) != (row.item.kind, row.item.browse):
                self._discard(self.rows.pop(key))
        rows = {}
        for position, (key, item) in enumerate(wanted.items()):
            row = rows[key] = self.rows.get(key) or self._make_row(item)
            if self._column.indexOf(row) != position:
                self._column.removeWidget(row)
                self._column.insertWidget(position, row)
            row.present(item, is_fresh=self._is_fresh or key not in self.rows)
            row.show()
        if before != list(rows.values()):
            self._order_tabs(rows.values())
            if self._is_fresh:  # but between layers of one kind, the same rows stay in view
                self.verticalScrollBar().setValue(0)
        self.rows, self._is_fresh = rows, False

    def scroll_to(self, field: str) -> None:
        """Brings the row of this field, or of the list or block that it names, into view."""
        keys = (key for key in self.rows if key.startswith(field) or field.startswith(key + "["))
        if key := next(keys, None):
            self._lay_out()
            self.ensureWidgetVisible(self.rows[key])

    def focusInEvent(self, event: QFocusEvent) -> None:
        """On the form itself the focus would be invisible, so its first field takes it."""
        stops = (stop for row in self.rows.values() for stop in row.tab_stops())
        if first := next((stop for stop in stops if stop.isVisible()), None):
            first.setFocus(Qt.FocusReason.TabFocusReason)

    def _make_row(self, item: FormItem) -> FormRow:
        row = ROW_TYPES[item.kind](item, self._folder)
        row.began.connect(self._begin_gesture)
        return row

    def _begin_gesture(self) -> None:
        self._gesture = object()

    def _set_fold(self, state: str) -> None:
        self.is_unfolded = state == "open"
        self.fold_changed.emit()
        if self.is_unfolded:  # or what has opened might all be below the edge
            self._lay_out()
            bar = self.verticalScrollBar()
            bar.setValue(max(bar.value(), self.rows["fold"].y() - self.height() // 3))

    def _lay_out(self) -> None:
        """Gives the rows their places now, and not when Qt gets round to it."""
        self._column.activate()
        self._body.resize(
            self._body.width(), max(self._body.height(), self._body.sizeHint().height())
        )

    def _discard(self, row: FormRow) -> None:
        if row.editor is not None:
            row.editor.blockSignals(True)  # losing the focus must not commit anything
        self._column.removeWidget(row)
        row.hide()
        row.deleteLater()

    def _order_tabs(self, rows: Iterable[FormRow]) -> None:
        stops = [stop for row in rows for stop in row.tab_stops()]
        for first, second in itertools.pairwise(stops):
            self.setTabOrder(first, second)
