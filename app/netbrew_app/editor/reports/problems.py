"""The problems list: everything wrong with the net and the solver, the worst first."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QStringListModel, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QApplication, QListView, QMenu, QStackedLayout

from netbrew.errors import Problem, condensed
from netbrew_app.editor.fixes import SEVERITY_ORDER, apply_fix, fixable_document
from netbrew_app.editor.live_panel import LivePanel
from netbrew_app.editor.reports.problem_rows import ListedProblem, ProblemRows
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.keys import localised
from netbrew_app.widgets.labels import EmptyHint, plain_menu_text

MOST_SHOWN = 500
SETTLE_MS = 250  # checking both phases and the solver can wait until the edit is on screen
_LONG = 200  # layers, from which that takes long enough to be felt


class ProblemList(QListView):
    """A click goes to the node, a double click or Enter to the line, and Ctrl+Enter fixes."""

    line_wanted = Signal(object)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._model = QStringListModel(self)
        self._was_double = False
        self.rows = ProblemRows(self)
        self.setModel(self._model)
        self.setItemDelegate(self.rows)
        self.setAccessibleName("Problems")
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setWordWrap(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)

    @property
    def entry(self) -> ListedProblem | None:
        index = self.currentIndex()
        return self.rows.entries[index.row()] if index.isValid() else None

    def present(self, entries: list[ListedProblem]) -> None:
        if entries == self.rows.entries:
            return
        row, scroll = self.currentIndex().row(), self.verticalScrollBar().value()
        self._model.setStringList([])
        self.rows.entries = entries
        self._model.setStringList([str(entry.problem) for entry in entries])
        if self.hasFocus():
            self.setCurrentIndex(self._model.index(min(row, len(entries) - 1)))
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        index, point = self.currentIndex(), event.position().toPoint()
        is_click = event.button() == Qt.MouseButton.LeftButton and self.indexAt(point) == index
        was_double, self._was_double = self._was_double, False
        if is_click and not was_double and (entry := self.entry):
            if self.rows.button_area(entry, self.visualRect(index)).contains(point):
                apply_fix(self._workspace, entry.problem)
            else:
                self._workspace.reveal(entry.problem)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._was_double = True  # or its release would apply the fix that has moved up
        index, point = self.indexAt(event.position().toPoint()), event.position().toPoint()
        if index.isValid():
            entry = self.rows.entries[index.row()]
            if not self.rows.button_area(entry, self.visualRect(index)).contains(point):
                self._open(entry.problem)

    def event(self, event: QEvent) -> bool:
        is_override = event.type() == QEvent.Type.ShortcutOverride
        if is_override and isinstance(event, QKeyEvent) and _is_copy(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entry = self.entry
        if entry and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                apply_fix(self._workspace, entry.problem)
            else:
                self._open(entry.problem)
        elif entry and _is_copy(event):
            QApplication.clipboard().setText(str(entry.problem))
        else:
            super().keyPressEvent(event)
            if self.entry and self.entry is not entry:
                self._workspace.reveal(self.entry.problem)

    def menu_for(self, entry: ListedProblem) -> QMenu:
        problem, menu, title = entry.problem, QMenu(self), plain_menu_text(entry.fix)
        if entry.fix:
            menu.addAction(
                title + localised("\tCtrl+Enter"), lambda: apply_fix(self._workspace, problem)
            )
            alike = [each.problem for each in self.rows.entries if each.fix == entry.fix]
            if len(alike) > 1:
                everywhere = f"{title} in all {len(alike)} places"
                menu.addAction(everywhere, lambda: apply_fix(self._workspace, *alike))
        menu.addAction("Go to Line\tEnter", lambda: self._open(problem))
        menu.addAction(
            localised("Copy\tCtrl+C"), lambda: QApplication.clipboard().setText(str(problem))
        )
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if entry := self.entry:
            menu = self.menu_for(entry)
            menu.exec(event.globalPos())
            menu.deleteLater()

    def _open(self, problem: Problem) -> None:
        self._workspace.reveal(problem)
        self.line_wanted.emit(problem)


class ProblemsPanel(LivePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.list = ProblemList(workspace)
        self.hint = EmptyHint("No problems. The net and the solver are checked as you edit.")
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.hint)
        self._pages.addWidget(self.list)
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self.invalidate)
        workspace.analysed.connect(self._follow)

    def _follow(self) -> None:
        if len(self.workspace.definition.layers) > _LONG and not self.list.hasFocus():
            self._settle.start()
        else:
            self.invalidate()

    def refresh(self) -> None:
        workspace = self.workspace
        found = [(each, "Net") for each in as_listed(workspace.net_problems)]
        found += [(each, "Solver") for each in workspace.solver_problems]
        found.sort(key=lambda pair: SEVERITY_ORDER[pair[0].severity])
        entries = [self._entry(*pair) for pair in found[:MOST_SHOWN]]
        if len(found) > MOST_SHOWN:
            rest = f"{len(found) - MOST_SHOWN:,} more will be listed as these are put right."
            entries.append(ListedProblem(Problem("note", rest), "More", "", ""))
        self.list.present(entries)
        self._pages.setCurrentWidget(self.list if entries else self.hint)

    def _entry(self, problem: Problem, owner: str) -> ListedProblem:
        workspace = self.workspace
        is_open = problem.file in (None, workspace.net.path, workspace.solver.path)
        file = problem.file.name if problem.file and not is_open else ""
        place = ", ".join(filter(None, [file, f"line {problem.line}" if problem.line else ""]))
        fix = problem.fix.title if problem.fix and fixable_document(workspace, problem) else ""
        return ListedProblem(problem, problem.layer or owner, place, fix)


def as_listed(problems: list[Problem]) -> list[Problem]:
    """Those with a fix keep a row each, so that it can be applied to one layer alone."""
    fixable = [each for each in problems if each.fix]
    rest = condensed(each for each in problems if not each.fix)
    return sorted(fixable + rest, key=lambda each: each.line or 0)


def _is_copy(event: QKeyEvent) -> bool:
    return event.matches(QKeySequence.StandardKey.Copy)
