"""The prototxt panel: an editor for the net and one for the solver, under one bar."""

from __future__ import annotations

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout

from netbrew.errors import Problem
from netbrew.prototxt.patching import Style
from netbrew_app.editor.live_panel import LivePanel
from netbrew_app.editor.text.document_editor import DocumentEditor
from netbrew_app.editor.text.find_bar import FindBar
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.buttons import Segmented, icon_button
from netbrew_app.widgets.keys import localised
from netbrew_app.widgets.labels import ElidedLabel, plain_tooltip, set_role

_SETTLE_MS = 250  # a word is not underlined while it is being typed
_CODECS = {"gb18030": "GBK", "cp1252": "Windows-1252", "latin-1": "Latin-1"}
_LINE_ENDS = {"\n": "", "\r\n": "CRLF", "\r": "CR"}


class TextPanel(LivePanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.net = DocumentEditor(workspace, "net")
        self.solver = DocumentEditor(workspace, "solver")
        self.switch = Segmented({"Net": False, "Solver": True})
        self.status = ElidedLabel(role="muted")
        self.find_bar = FindBar(lambda: self.editor)
        self._find_button = icon_button("magnify", localised("Find (Ctrl+F)"), self.begin_find)
        self._pages = QStackedWidget()
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        bar = QHBoxLayout()
        bar.setContentsMargins(8, 3, 6, 3)
        bar.setSpacing(10)
        bar.addWidget(self.switch)
        bar.addWidget(self.status, 1)
        bar.addWidget(self.find_bar)
        bar.addWidget(self._find_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(bar)
        column.addWidget(self.find_bar.second_row)
        column.addWidget(self._pages)
        for editor in (self.net, self.solver):
            self._pages.addWidget(editor)
            editor.cursorPositionChanged.connect(self._show_status)
        self.find_bar.hide()
        self.setFocusProxy(self.net)
        self.find_bar.close_button.clicked.connect(self._end_find)
        self.switch.chosen.connect(self._choose)
        self._settle.timeout.connect(self._show_problems)
        workspace.analysed.connect(self.invalidate)
        workspace.selection_changed.connect(self.invalidate)

    @property
    def editor(self) -> DocumentEditor:
        return self.solver if self.switch.value else self.net

    def refresh(self) -> None:
        for editor in (self.net, self.solver):
            editor.follow()
        if self.find_bar.isVisible():
            self.find_bar.search()
        self._show_status()
        self._settle.start()

    def reveal(self, problem: Problem) -> None:
        is_solvers = problem in self.workspace.solver_problems
        self._choose(is_solvers)
        self._show_problems()
        if line := self.editor.line_of(problem):
            self.editor.reveal(line)

    def begin_find(self, *, replacing: bool = False) -> None:
        self._find_button.hide()
        self.find_bar.begin(replacing=replacing)

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and (event.matches(QKeySequence.StandardKey.Find) or event.key() == Qt.Key.Key_F3)
        ):
            event.accept()  # here they are the text's, and not the graph's
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_next = event.key() == Qt.Key.Key_F3
        if is_next and self.find_bar.isVisible():
            self.find_bar.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif is_next or event.matches(QKeySequence.StandardKey.Find):
            self.begin_find()
        elif event.key() == Qt.Key.Key_Escape:
            self._end_find()
        else:
            super().keyPressEvent(event)

    def _end_find(self) -> None:
        self.editor.setFocus()
        self.find_bar.hide()
        self.find_bar.second_row.hide()
        self._find_button.show()
        for editor in (self.net, self.solver):
            editor.mark_found([])

    def _choose(self, is_solver: bool) -> None:
        self.switch.set_value(is_solver)
        self._pages.setCurrentWidget(self.editor)
        self.setFocusProxy(self.editor)
        self.refresh()

    def _show_problems(self) -> None:
        self.net.show_problems(self.workspace.net_problems)
        self.solver.show_problems(self.workspace.solver_problems)
        self._show_status()

    def _show_status(self) -> None:
        """The problem at the cursor, or the syntax error that holds the graph back, or the file."""
        editor, document = self.editor, self.editor.source
        errors = (line for line, found in editor.problems.items() if found[0].severity == "error")
        line = editor.line if document.parses else min(errors, default=editor.line)
        if problems := editor.problems.get(line):
            text = f"Line {line}: {problems[0].message}"
            role = "muted" if problems[0].severity == "note" else problems[0].severity
        else:
            codec = document.encoding.codec
            parts = [
                document.path.name if document.path else "Not saved yet",
                "" if codec == "utf-8" else _CODECS.get(codec, codec[:6].upper()),
                _LINE_ENDS[Style.of(document.text[:4096]).newline],
            ]
            text, role = " · ".join(filter(None, parts)), "muted"
        self.status.setText(text)
        self.status.setToolTip(plain_tooltip(text))
        set_role(self.status, role)
