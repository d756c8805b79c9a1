"""Shows the manual's pages in a window of their own, with no network and no browser."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImageReader, QTextCursor, QTextTable
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

import netbrew_resources

PAGES = {
    "tutorial": "Tutorial",
    "tour": "Tour of pooling",
    "editor": "Graph editor",
    "text-and-forms": "Text and forms",
    "inspector": "Inspector",
    "data": "Data",
    "runs": "Runs",
    "export": "Export",
    "command-line": "Command line and API",
    "compatibility": "Caffe compatibility",
    "file-formats": "File formats",
    "performance": "Performance",
    "architecture": "Architecture",
}
_WIDEST_PICTURE = 760


def manual_folder() -> Path:
    """Inside the package once installed, and docs/ in a checkout."""
    package = Path(netbrew_resources.__file__).parent
    return package / "manual" if (package / "manual").is_dir() else package.parents[1] / "docs"


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Netbrew Manual")
        self.resize(1040, 680)
        self.contents = QListWidget()
        self.contents.addItems(list(PAGES.values()))
        self.contents.setFixedWidth(self.contents.sizeHintForColumn(0) + 24)
        self.contents.setSpacing(2)
        self.contents.currentRowChanged.connect(lambda row: self.show_page(list(PAGES)[row]))
        self.browser = QTextBrowser(openExternalLinks=True)
        self.browser.setSearchPaths([str(manual_folder())])
        self.browser.document().setDocumentMargin(20)
        self.browser.sourceChanged.connect(self._on_page)
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.browser)

    def show_page(self, page: str) -> None:
        if Path(self.browser.source().path()).stem != page:
            self.browser.setSource(QUrl.fromLocalFile(manual_folder() / f"{page}.md"))

    def _on_page(self, source: QUrl) -> None:
        if (page := Path(source.path()).stem) in PAGES:
            self.contents.setCurrentRow(list(PAGES).index(page))
        document = self.browser.document()
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                style = frame.format()
                style.setCellPadding(4)
                frame.setFormat(style)
        cursor = document.find("\N{OBJECT REPLACEMENT CHARACTER}")
        while not cursor.isNull():
            _fit_picture(cursor)
            cursor = document.find("\N{OBJECT REPLACEMENT CHARACTER}", cursor)


def _fit_picture(cursor: QTextCursor) -> None:
    picture = cursor.charFormat().toImageFormat()
    if QImageReader(str(manual_folder() / picture.name())).size().width() > _WIDEST_PICTURE:
        picture.setWidth(_WIDEST_PICTURE)
        cursor.setCharFormat(picture)
