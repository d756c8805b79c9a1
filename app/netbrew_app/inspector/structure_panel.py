"""The solver and its nets as a tree of Caffe's members, for people who are reading its source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from netbrew.errors import NetbrewError
from netbrew.inspection.indices import Array
from netbrew.inspection.structure import Member, Path, copy_arrays, describe
from netbrew.net.net import Net
from netbrew.solver.solver import Solver
from netbrew.util.wording import format_bytes
from netbrew_app.inspector.array_pane import ArrayPane, Shown
from netbrew_app.inspector.panel import direction_for
from netbrew_app.inspector.sample_header import index_box
from netbrew_app.inspector.session import Session
from netbrew_app.widgets.background import Task, Work
from netbrew_app.widgets.buttons import Segmented
from netbrew_app.widgets.labels import ElidedLabel
from netbrew_app.widgets.theme import theme

_PATH = Qt.ItemDataRole.UserRole


class StructurePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._members: Sequence[Member] = ()
        self._arrays: tuple[Array, Array | None] | None = None
        self._array_icon = theme.icon("grid", "accent")
        self.caption = ElidedLabel(role="muted")
        self.tree = QTreeWidget()
        self.tree.setUniformRowHeights(True)
        self.tree.setIndentation(14)
        self.tree.setHeaderLabels(["Member", "Value", "Memory"])
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.pane, self.part = ArrayPane(), Segmented({"Data": False, "Diff": True})
        self.sample = index_box("index ", "Along the first axis")
        self.sample.setMinimum(-1)
        self.sample.setSpecialValueText("all")
        self.array_name, self.read_out = ElidedLabel(role="heading"), ElidedLabel()
        self._lay_out()
        self.tree.itemExpanded.connect(self._fill)
        self.tree.currentItemChanged.connect(self._open_current)
        self.part.chosen.connect(self._draw)
        self.sample.valueChanged.connect(self._draw)
        self.pane.read.connect(self.read_out.setText)
        self._timer = QTimer(self, singleShot=True, interval=1000)
        self._timer.timeout.connect(self.refresh)
        session.changed.connect(self._follow)

    def _lay_out(self) -> None:
        self._viewer = QWidget()
        controls = QHBoxLayout()
        controls.addWidget(self.array_name, 1)
        controls.addWidget(self.sample)
        controls.addWidget(self.part)
        column = QVBoxLayout(self._viewer)
        column.setContentsMargins(10, 0, 10, 4)
        column.addLayout(controls)
        column.addWidget(self.pane, 1)
        column.addWidget(self.read_out)
        self._viewer.hide()
        self.caption.setContentsMargins(10, 6, 10, 0)
        self._body = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._body.addWidget(self.tree, 1)
        self._body.addWidget(self._viewer, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.caption)
        layout.addLayout(self._body, 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._body.setDirection(direction_for(self))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _follow(self) -> None:
        if self.isVisible() and not self._session.is_live:
            self.refresh()
        elif self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _ask(
        self, kind: str, read: Callable[[Solver | Net], Any], done: Callable[[Any], None]
    ) -> bool:
        """Reads the run's solver on the run's thread, or else a replica on the worker's."""
        session, record = self._session, self._session.record
        if session.shows_run and session.training.has_solver:
            future = session.training.call(read)
            work: Work = partial(Task.result_of, future=future)
        elif record is not None:
            work = lambda _: read(session.replayer.played(record))  # noqa: E731
        else:
            return False
        session.worker.request(work, done, self._fail, kind=kind)
        return True

    def refresh(self) -> None:
        session = self._session
        if not self._ask("structure", describe, self._show_members):
            self._show_members(())
            self.caption.setText("Once the net can run, its members are listed here.")
        elif session.shows_run:
            self.caption.setText(
                "The run's solver, as its memory stands. Select an array to see it."
            )
        else:
            self.caption.setText("A copy of the net, fed by Input layers. Train to see the solver.")

    def _fail(self, error: NetbrewError) -> None:
        self.caption.setText(str(error))

    def _show_members(self, members: Sequence[Member]) -> None:
        same = [each.name for each in members] == [each.name for each in self._members]
        self._members = members
        if not same:
            self.tree.clear()
        self._fill(self.tree.invisibleRootItem())
        for name in () if same else ("net_", "layers_"):
            for item in self.tree.findItems(name, Qt.MatchFlag.MatchRecursive):
                item.setExpanded(True)
        self._open_current()

    def _member(self, path: Path) -> Member:
        member = Member("", "", None, False, tuple(self._members))
        for number in path:
            member = member.children[number]
        return member

    def _fill(self, item: QTreeWidgetItem) -> None:
        """Only what is unfolded gets rows: a deep net has tens of thousands of members."""
        path = tuple(item.data(0, _PATH) or ())
        members = self._member(path).children
        while item.childCount() > len(members):
            item.takeChild(item.childCount() - 1)
        policies = QTreeWidgetItem.ChildIndicatorPolicy
        for number, member in enumerate(members):
            child = item.child(number) or QTreeWidgetItem(item)
            child.setData(0, _PATH, (*path, number))
            memory = format_bytes(member.memory) if member.memory else ""
            for column, text in enumerate((member.name, member.value, memory)):
                child.setText(column, text)
            child.setIcon(1, self._array_icon if member.is_array else QIcon())
            child.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            child.setChildIndicatorPolicy(
                policies.ShowIndicator if member.children else policies.DontShowIndicator
            )
            if child.isExpanded():
                self._fill(child)
            else:
                child.takeChildren()

    def _open_current(self) -> None:
        item = self.tree.currentItem()
        path = () if item is None else tuple(item.data(0, _PATH))
        member = self._member(path)
        self._viewer.setVisible(member.is_array)
        if member.is_array:
            name = self._member(path[:-1]).name + member.name if "[" in member.name else member.name
            self.array_name.setText(f"{name}  {member.value}")
            self._ask("member", partial(copy_arrays, path=path), self._show_arrays)

    def _show_arrays(self, arrays: tuple[Array, Array | None]) -> None:
        data, before = arrays[0], self._arrays
        self._arrays = arrays
        self.part.setVisible(arrays[1] is not None)
        self.sample.setVisible(data.ndim > 1)
        if data.ndim > 1 and (before is None or before[0].shape != data.shape):
            self.sample.setMaximum(len(data) - 1)
            self.sample.setValue(0 if data.ndim > 2 and data[0].size > 100 else -1)
        self._draw()

    def _draw(self) -> None:
        if self._arrays is not None:
            data, diff = self._arrays
            shown = Shown(
                "data", data, sample=None if self.sample.value() < 0 else self.sample.value()
            )
            if diff is not None and self.part.value:
                shown = replace(shown, name="diff", values=diff, signed=True)
            self.pane.show_array(shown)
