"""Keeps a code view and one of the workspace's documents the same, in both directions."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QTextCursor
from PySide6.QtWidgets import QMenu, QToolTip

from netbrew.errors import Problem
from netbrew.prototxt import patching
from netbrew.prototxt.document import Document
from netbrew.prototxt.patching import Patch, Style
from netbrew.prototxt.source import Kind
from netbrew_app.editor.fixes import SEVERITY_ORDER, apply_fix, fixable_document
from netbrew_app.editor.text.code_view import CodeView
from netbrew_app.editor.text.completion import Completion
from netbrew_app.editor.text.shown_text import ShownText, difference
from netbrew_app.editor.text.suggestions import meaning_at
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.keys import localised
from netbrew_app.widgets.labels import plain_menu_text, plain_tooltip

_PAUSE = 1.5  # seconds without a key, after which typing is a new undo step
_HINTS = {
    "net": "Type or paste a net here, or drag layers onto the graph. Ctrl+Space suggests fields.",
    "solver": "Type or paste a solver here, or use the Solver form. Ctrl+Space suggests fields.",
}


class DocumentEditor(CodeView):
    def __init__(self, workspace: Workspace, kind: Kind) -> None:
        super().__init__()
        self.workspace, self.kind = workspace, kind
        self.shown = ShownText("")
        self.problems: dict[int, list[Problem]] = {}  # by line, the worst first
        self.completion = Completion(self, kind, self._before_cursor)
        self._opened: Document | None = None
        self._is_following = False  # the workspace, so that changes are not the user's
        self._is_leading = False
        self._burst, self._last_key = 0, 0.0
        self._selected: tuple[int, ...] = ()
        self.setAccessibleName(f"Text of the {kind}")
        self.setPlaceholderText(localised(_HINTS[kind]))
        self.textChanged.connect(self._send_text)
        self.cursorPositionChanged.connect(self._send_selection)

    @property
    def source(self) -> Document:
        return self.workspace.net if self.kind == "net" else self.workspace.solver

    # From the workspace

    def follow(self) -> None:
        with self._following():
            self._follow_text()
            if self.kind == "net" and self.source.parses:
                self._follow_selection()

    def show_problems(self, problems: Sequence[Problem]) -> None:
        self.problems = {}
        for problem in sorted(problems, key=lambda each: SEVERITY_ORDER[each.severity]):
            if line := self.line_of(problem):
                self.problems.setdefault(line, []).append(problem)
        self.mark_problems({line: found[0].severity for line, found in self.problems.items()})

    def line_of(self, problem: Problem) -> int | None:
        """A problem in a layer's data file is shown at the field that names that file."""
        if problem.file in (None, self.source.path):
            return problem.line
        layer = None if problem.layer_index is None else self.workspace.layer(problem.layer_index)
        is_ours = layer is not None and layer.param.name == problem.layer
        return layer.line_of(problem.field) if layer and is_ours else None

    def reveal(self, line: int) -> None:
        with self._following():
            self.go_to(line)

    @contextmanager
    def _following(self) -> Iterator[None]:
        was, self._is_following = self._is_following, True
        try:
            yield
        finally:
            self._is_following = was

    def _follow_text(self) -> None:
        document = self.source
        if document is self._opened and document.text == self.shown.source:
            return
        old, self.shown = self.shown, ShownText(document.text)
        self.indent = Style.of(document.text).indent
        if document is not self._opened:
            self._opened, self._selected = document, ()
            self.setPlainText(self.shown.text)
            return
        start, old_end, new_end = difference(old.text, self.shown.text)
        cursor = QTextCursor(self.document())
        cursor.setPosition(old.position(start))
        cursor.setPosition(old.position(old_end), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(self.shown.text[start:new_end])
        if self.hasFocus() or self.shown.text.count("\n", start, new_end) < 3:
            self.setTextCursor(cursor)  # shows what an undo or a form has changed

    def _follow_selection(self) -> None:
        selected = self.workspace.selection.layers
        spans = []
        for index in selected:
            scope = self.source.scope(index)
            spans.append(range(scope.line_at(scope.node.start), scope.line_at(scope.node.end) + 1))
        self.mark_layers(spans)
        is_elsewhere = bool(spans) and self.line not in spans[-1]
        if selected != self._selected and is_elsewhere and not self._is_leading:
            self.go_to(spans[-1].start, to_top=True)
        self._selected = selected

    # To the workspace

    def replace_spans(self, spans: Sequence[tuple[int, int]], text: str) -> None:
        """They are offsets in the shown text. One undo step."""
        at = self.shown.source_offset
        patches = [Patch(at(start), at(end), text) for start, end in spans]
        with self.workspace.attempt("Replace"):
            self.source.text = patching.apply(self.source.text, patches)
        self.follow()

    def _send_text(self) -> None:
        if self._is_following or self.is_highlighting:
            return
        text = self.raw_text()
        if text == self.shown.text:
            return
        source = self.shown.edited(text, Style.of(self.shown.source).newline)
        is_single_key = abs(len(text) - len(self.shown.text)) <= 40
        if not is_single_key or time.monotonic() - self._last_key > _PAUSE:
            self._burst += 1
        self.shown = ShownText(source)
        self._is_leading = True
        try:
            with self.workspace.edit("Typing", (self.kind, "typing", self._burst)):
                self.source.text = source
        finally:
            self._is_leading = False
        self._last_key = time.monotonic() if is_single_key else 0
        self._send_selection()

    def _send_selection(self) -> None:
        if self._is_following or self.kind != "net" or not self.source.parses:
            return
        if self.document().characterCount() - 1 != self.shown.position(len(self.shown.text)):
            return  # the cursor moves before a change of the text is announced
        offset = self.shown.source_offset(self.shown.offset(self.textCursor().position()))
        index = self.source.layer_at(offset)
        self._is_leading = True
        try:
            if index is not None:
                self.workspace.select([index])
        finally:
            self._is_leading = False

    def _before_cursor(self) -> str:
        return self.shown.text[: self.shown.offset(self.textCursor().position())]

    # Explanations and fixes

    def explain(self, cursor: QTextCursor) -> str:
        """The problems of the cursor's line, or else the meaning of the field under it."""
        if problems := self.problems.get(cursor.blockNumber() + 1):
            return "\n\n".join(problem.message for problem in problems[:4])
        cursor.select(QTextCursor.SelectionType.WordUnderCursor)
        before = self.shown.text[: self.shown.offset(cursor.selectionStart())]
        return meaning_at(before, cursor.selectedText(), self.kind)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            text = self.explain(self.cursorForPosition(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def menu_for(self, line: int) -> QMenu:
        menu, stack = QMenu(self), self.workspace.undo_stack
        for problem in self.problems.get(line, ()):
            if problem.fix and fixable_document(self.workspace, problem):
                title = plain_menu_text(problem.fix.title)
                menu.addAction(title, partial(apply_fix, self.workspace, problem))
        menu.addSeparator()
        menu.addAction("Undo", stack.undo).setEnabled(stack.canUndo())
        menu.addAction("Redo", stack.redo).setEnabled(stack.canRedo())
        menu.addSeparator()
        menu.addAction("Cut", self.cut).setEnabled(self.textCursor().hasSelection())
        menu.addAction("Copy", self.copy).setEnabled(self.textCursor().hasSelection())
        menu.addAction("Paste", self.paste).setEnabled(self.canPaste())
        menu.addAction("Select All", self.selectAll)
        menu.addSeparator()
        menu.addAction(localised("Suggest\tCtrl+Space"), partial(self.completion.offer, asked=True))
        menu.addAction(localised("Comment or Uncomment\tCtrl+/"), self.toggle_comment)
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.menu_for(self.cursorForPosition(event.pos()).blockNumber() + 1)
        menu.exec(event.globalPos())
        menu.deleteLater()
