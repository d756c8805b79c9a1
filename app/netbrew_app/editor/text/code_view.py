"""A plain text editor with line numbers, marked lines and indentation. Knows no document."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QMimeData, QRect, Qt, Signal
from PySide6.QtGui import (
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QTextEdit, QWidget

from netbrew_app.editor.text.highlighting import Highlighter
from netbrew_app.editor.text.shown_text import qt_length
from netbrew_app.widgets.theme import blend, theme

_KEEP = QTextCursor.MoveMode.KeepAnchor
_Selection = QTextEdit.ExtraSelection


class _Gutter(QWidget):
    def __init__(self, view: CodeView) -> None:
        super().__init__(view)
        self._paint = view.paint_gutter

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint(painter)


class CodeView(QPlainTextEdit):
    typed = Signal()  # a key has changed the text

    def __init__(self) -> None:
        super().__init__()
        self.indent = "  "
        self._may_leave = False  # after Esc, Tab moves the focus and does not indent
        self.severities: Mapping[int, str] = {}  # by line, from 1
        self.selected_lines: Sequence[range] = ()
        self._found: list[_Selection] = []
        self._underlines: list[_Selection] = []
        self._gutter = _Gutter(self)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setUndoRedoEnabled(False)  # the workspace keeps the one history
        self.highlighter = Highlighter(self.document())
        self.is_highlighting = False
        self.updateRequest.connect(self._follow_view)
        self.blockCountChanged.connect(self._fit_gutter)
        theme.changed.connect(self._underline)
        theme.changed.connect(self._follow_text_size)
        self._follow_text_size()

    def raw_text(self) -> str:
        """Unlike `toPlainText`, keeps no-break spaces."""
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")

    @property
    def line(self) -> int:
        return self.textCursor().blockNumber() + 1

    def go_to(self, line: int, *, to_top: bool = False) -> None:
        block = self.document().findBlockByNumber(min(line, self.blockCount()) - 1)
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + len(_margin(block.text())))
        self.setTextCursor(cursor)
        if to_top:
            self.verticalScrollBar().setValue(block.blockNumber())
        else:
            self.centerCursor()

    # Marks

    def mark_problems(self, severities: Mapping[int, str]) -> None:
        self.severities = severities
        self._underline()

    def mark_layers(self, lines: Sequence[range]) -> None:
        self.selected_lines = lines
        self._gutter.update()

    def mark_found(self, spans: Sequence[tuple[int, int]]) -> None:
        style = QTextCharFormat()
        style.setBackground(blend(theme.color("base"), theme.series(4), 0.35))
        self._found = [self._selection(start, end, style) for start, end in spans]
        self.setExtraSelections(self._found + self._underlines)

    def _underline(self) -> None:
        self._underlines = []
        for line, severity in self.severities.items():
            block = self.document().findBlockByNumber(line - 1)
            if block.isValid():
                style = QTextCharFormat()
                style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
                style.setUnderlineColor(theme.color(severity))
                start = block.position() + len(_margin(block.text()))
                end = max(start, block.position() + qt_length(block.text().rstrip()))
                self._underlines.append(self._selection(start, end, style))
        self.setExtraSelections(self._found + self._underlines)
        self._gutter.update()

    def _selection(self, start: int, end: int, style: QTextCharFormat) -> _Selection:
        cursor, selection = QTextCursor(self.document()), _Selection()
        cursor.setPosition(start)
        cursor.setPosition(end, _KEEP)
        selection.cursor, selection.format = cursor, style
        return selection

    # The gutter

    def paint_gutter(self, painter: QPainter) -> None:
        width, height = self._gutter.width(), self.fontMetrics().height()
        painter.fillRect(self._gutter.rect(), theme.color("base"))
        painter.setFont(self.font())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for block in self._visible_blocks():
            line = block.blockNumber() + 1
            area = self.blockBoundingGeometry(block).translated(self.contentOffset()).toRect()
            if any(line in lines for lines in self.selected_lines):
                painter.fillRect(0, area.top(), width - 4, area.height(), theme.color("selection"))
            severity = self.severities.get(line)
            if severity:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.color(severity))
                painter.drawEllipse(5, area.top() + height // 2 - 3, 6, 6)
            painter.setPen(theme.color(severity or ("text" if line == self.line else "disabled")))
            place = QRect(0, area.top(), width - 10, height)
            painter.drawText(place, Qt.AlignmentFlag.AlignRight, str(line))

    def _visible_blocks(self) -> list[QTextBlock]:
        blocks, block = [], self.firstVisibleBlock()
        for _ in range(self.viewport().height() // self.fontMetrics().height() + 2):
            if block.isValid():
                blocks.append(block)
                block = block.next()
        return blocks

    def _follow_view(self) -> None:
        self._gutter.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.is_highlighting = True  # Qt reports new colours as a change of the text
        self.highlighter.cover(self._visible_blocks())
        self.is_highlighting = False
        super().paintEvent(event)

    def _follow_text_size(self) -> None:
        self.setFont(theme.monospace())
        self.setTabStopDistance(4 * self.fontMetrics().horizontalAdvance(" "))
        self._fit_gutter()

    def _fit_gutter(self) -> None:
        digits = max(3, len(str(self.blockCount())))
        width = 24 + digits * self.fontMetrics().horizontalAdvance("9")
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(0, 0, width, self.height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_gutter()

    # Keys

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                event.ignore()  # leaves them to the window
                return True
            if event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab, Qt.Key.Key_Slash):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, cursor = event.key(), self.textCursor()
        before = cursor.block().text()[: cursor.positionInBlock()]
        has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        may_leave = self._may_leave
        self._may_leave = key == Qt.Key.Key_Escape or (may_leave and key == Qt.Key.Key_Shift)
        if may_leave and key in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            self.window().focusNextPrevChild(key == Qt.Key.Key_Tab)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            deeper = self.indent * before.partition("#")[0].rstrip().endswith("{")
            self.insertPlainText("\n" + _margin(before) + deeper)
        elif key == Qt.Key.Key_Tab and not cursor.hasSelection():
            self.insertPlainText(self.indent)
        elif key in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            self._prefix_lines(self.indent, add=key == Qt.Key.Key_Tab)
        elif key == Qt.Key.Key_Slash and has_control:
            self.toggle_comment()
        elif event.text() == "}" and not before.strip() and not cursor.hasSelection():
            cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, _KEEP)
            cursor.insertText(before.removesuffix(self.indent) + "}")
        else:
            super().keyPressEvent(event)
            if event.text() and event.text().isprintable() and not has_control:
                self.typed.emit()

    def toggle_comment(self) -> None:
        lines = [block.text().strip() for block in self._selected_blocks()]
        self._prefix_lines("# ", add=not all(line[:1] in ("#", "") for line in lines))

    def open_block(self, cursor: QTextCursor, opening: str) -> None:
        """Writes `name {` and its closing brace in place of the selection, and steps inside."""
        line = cursor.block().text()
        is_alone = line.strip() == cursor.selectedText().strip()
        margin = _margin(line)
        inside, closing = (f"\n{margin}{self.indent}", f"\n{margin}}}") if is_alone else (" ", " }")
        cursor.insertText(opening + inside + closing)
        cursor.setPosition(cursor.position() - len(closing))
        self.setTextCursor(cursor)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """A dropped file is for the window to open."""
        return source.hasText() and not source.hasUrls()

    def _selected_blocks(self) -> list[QTextBlock]:
        cursor, document = self.textCursor(), self.document()
        start = cursor.selectionStart()
        first = document.findBlock(start).blockNumber()
        last = document.findBlock(max(start, cursor.selectionEnd() - 1)).blockNumber()
        return [document.findBlockByNumber(number) for number in range(first, last + 1)]

    def _prefix_lines(self, prefix: str, *, add: bool) -> None:
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        for block in self._selected_blocks():
            text = block.text()
            cursor.setPosition(block.position())
            if add and text.strip():
                cursor.insertText(prefix)
            elif not add:
                skip = len(_margin(text)) if prefix.strip() else 0
                found = next((p for p in (prefix, prefix[0]) if text.startswith(p, skip)), "")
                cursor.setPosition(block.position() + skip)
                cursor.setPosition(block.position() + skip + len(found), _KEEP)
                cursor.removeSelectedText()
        cursor.endEditBlock()


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
