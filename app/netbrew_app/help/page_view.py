"""One page of Markdown, set in the theme's colours, with pictures that fit the width."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import (
    QImage,
    QResizeEvent,
    QTextBlock,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QTextBrowser

from netbrew_app.widgets.theme import theme

_MARGIN = 24


class PageView(QTextBrowser):
    def __init__(self, margin: int = _MARGIN) -> None:
        super().__init__(openLinks=False)
        self._margin = margin
        self._markdown, self._folder, self._picture_room = "", Path(), 0
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # a steady width
        self._refit = QTimer(self, singleShot=True, interval=50)
        self._refit.timeout.connect(self._fit_pictures)
        theme.changed.connect(self._redraw)

    def show_markdown(self, markdown: str, folder: Path) -> None:
        """Pictures are looked for in `folder`."""
        self._markdown, self._folder, self._picture_room = markdown, folder, 0
        document = self.document()
        document.setUndoRedoEnabled(False)
        features = QTextDocument.MarkdownFeature
        document.setMarkdown(markdown, features.MarkdownDialectGitHub | features.MarkdownNoHTML)
        editing = QTextCursor(document)
        editing.beginEditBlock()  # lays the page out once
        document.setDocumentMargin(self._margin)
        for block in _blocks(document):
            _style_block(block)
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                _style_table(frame)
        self._fit_pictures()
        editing.endEditBlock()
        self.moveCursor(QTextCursor.MoveOperation.Start)
        self.verticalScrollBar().setValue(0)

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        """A page may come from anyone, so it gets only the pictures in its own folder."""
        return QImage(1, 1, QImage.Format.Format_Alpha8)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._refit.start()

    def _redraw(self) -> None:
        place = self.verticalScrollBar().value()
        self.show_markdown(self._markdown, self._folder)
        self.verticalScrollBar().setValue(place)

    def _fit_pictures(self) -> None:
        """Scales them here, since Qt would drop pixels and make their lettering unreadable."""
        room, ratio = (
            max(100, self.viewport().width() - 2 * self._margin - 2),
            self.devicePixelRatioF(),
        )
        if room == self._picture_room:
            return
        self._picture_room, document = room, self.document()
        for cursor, style in [run for block in _blocks(document) for run in _runs(block)]:
            picture = style.toImageFormat()
            path = (
                self._folder / picture.name()
                if style.isImageFormat() and _is_plain(picture.name())
                else None
            )
            image = QImage(path) if path else QImage()
            if not image.isNull():
                width, smooth = min(room, image.width()), Qt.TransformationMode.SmoothTransformation
                image = image.scaledToWidth(round(width * ratio), smooth)
                kind = QTextDocument.ResourceType.ImageResource
                document.addResource(kind, QUrl(picture.name()), image)
                picture.setWidth(width)
                picture.setHeight(image.height() / ratio)
                cursor.setCharFormat(picture)


def _is_plain(name: str) -> bool:
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts and ":" not in name


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    block = document.begin()
    while block.isValid():
        yield block
        block = block.next()


def _runs(block: QTextBlock) -> list[tuple[QTextCursor, QTextCharFormat]]:
    """Each stretch of one format, selected."""
    runs = []
    for run in block.textFormats():
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + run.start)
        cursor.setPosition(cursor.position() + run.length, QTextCursor.MoveMode.KeepAnchor)
        runs.append((cursor, QTextCharFormat(run.format)))
    return runs


def _is_code(block: QTextBlock) -> bool:
    return block.blockFormat().hasProperty(QTextFormat.Property.BlockCodeFence)


def _style_block(block: QTextBlock) -> None:
    cursor, style = QTextCursor(block), block.blockFormat()
    if style.headingLevel():
        above, below = 22, 6
    elif _is_code(block):
        above, below = 0, 0 if _is_code(block.next()) else 12
        style.setBackground(theme.color("window"))
        style.setNonBreakableLines(False)
    else:
        above, below = 0, 0 if cursor.currentTable() else 5 if block.textList() else 12
    style.setTopMargin(above if block.position() else 0)
    style.setBottomMargin(below)
    cursor.setBlockFormat(style)
    for run, letters in _runs(block):
        if letters.anchorHref():
            letters.setForeground(theme.color("accent"))
        if letters.fontFixedPitch() or _is_code(block):
            letters.setFontFamilies([theme.monospace().family()])
        if style.headingLevel():  # named as GitHub names them, for links to a section
            letters.setAnchor(True)
            letters.setAnchorNames([re.sub(r"[^\w -]", "", block.text().lower()).replace(" ", "-")])
        run.setCharFormat(letters)


def _style_table(table: QTextTable) -> None:
    style = table.format()
    style.setCellPadding(5)
    style.setCellSpacing(0)
    style.setBorder(1)
    style.setBorderCollapse(True)
    style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
    style.setBorderBrush(theme.color("border"))
    style.setBottomMargin(0)
    table.setFormat(style)
    for column in range(table.columns()):
        heading = table.cellAt(0, column)
        shaded = heading.format()
        shaded.setBackground(theme.color("window"))
        heading.setFormat(shaded)
