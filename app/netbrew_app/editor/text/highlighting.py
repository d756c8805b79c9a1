"""Colours for prototxt, given only to the lines on screen so that a long file opens at once."""

from __future__ import annotations

import re

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextBlock, QTextCharFormat, QTextDocument

from netbrew.prototxt.syntax import COMMENT, STRING
from netbrew_app.editor.text.shown_text import qt_length
from netbrew_app.widgets.theme import blend, theme

_PARTS = re.compile(
    rf"(?P<comment>{COMMENT})|(?P<string>{STRING})|(?P<block>\b[A-Za-z_]\w*(?=\s*:?\s*[{{<]))"
    r"|(?P<field>\b[A-Za-z_]\w*(?=\s*:))|(?P<number>-?[\d.][\w.+-]*)|(?P<word>[A-Za-z_]\w*)"
)
_COLOURED = 1
_LONGEST_LINE = 2000


class Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self._visible = range(0)
        self._formats: dict[str, QTextCharFormat] = {}
        self._choose_colours()
        theme.changed.connect(self._recolour)

    def cover(self, blocks: list[QTextBlock]) -> None:
        """Colours those of these lines, which are in view, that are not coloured yet."""
        if blocks:
            self._visible = range(blocks[0].blockNumber(), blocks[-1].blockNumber() + 1)
        for block in blocks:
            if block.userState() != _COLOURED:
                self.rehighlightBlock(block)

    def highlightBlock(self, text: str) -> None:
        if self.currentBlock().blockNumber() not in self._visible:
            self.setCurrentBlockState(-1)
            return
        self.setCurrentBlockState(_COLOURED)
        for found in _PARTS.finditer(text[:_LONGEST_LINE]):
            if style := self._formats.get(found.lastgroup or ""):
                self.setFormat(qt_length(text[: found.start()]), qt_length(found[0]), style)

    def _choose_colours(self) -> None:
        def readable(colour: QColor) -> QColor:
            return blend(colour, theme.color("text"), 0.15)

        colours = {
            "comment": theme.color("muted"),
            "string": theme.color("success"),
            "block": theme.color("accent"),
            "number": readable(theme.series(1)),
            "word": readable(theme.series(3)),
        }
        for part, colour in colours.items():
            style = self._formats[part] = QTextCharFormat()
            style.setForeground(colour)
            style.setFontItalic(part == "comment")

    def _recolour(self) -> None:
        self._choose_colours()
        self.rehighlight()
