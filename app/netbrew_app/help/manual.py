"""Shows the manual's pages in a window of their own, with no network and no browser."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence, QShortcut, QTextCursor
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QListWidget, QWidget

import netbrew_resources
from netbrew_app.help.page_view import PageView
from netbrew_app.widgets.keys import localised

PAGES = {
    "tutorial": "Tutorial",
    "tour": "Tour of pooling",
    "editor": "Graph editor",
    "text-and-forms": "Text and forms",
    "inspector": "Inspector",
    "projects": "Projects",
    "data": "Data",
    "runs": "Runs",
    "evaluation": "Evaluation and prediction",
    "diagnostics": "Diagnostics",
    "export": "Export",
    "from-caffe": "An inherited Caffe project",
    "classroom": "In a classroom",
    "command-line": "Command line and API",
    "compatibility": "Caffe compatibility",
    "file-formats": "File formats",
    "install": "Installing and platforms",
    "performance": "Performance",
    "kernels": "Kernels",
    "architecture": "Architecture",
}


def manual_folder() -> Path:
    """Inside the package once installed, and docs/ in a checkout."""
    package = Path(netbrew_resources.__file__).parent
    return package / "manual" if (package / "manual").is_dir() else package.parents[1] / "docs"


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Netbrew Manual")
        room = parent.screen().availableSize()
        self.resize(min(1080, room.width() - 60), min(900, room.height() - 110))
        self.search = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._find_next)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        self.contents = QListWidget()
        self.contents.addItems(list(PAGES.values()))
        self.contents.setSpacing(2)
        self.contents.currentRowChanged.connect(self._on_row)
        self.browser = PageView()
        self.browser.anchorClicked.connect(self._follow)
        layout = QGridLayout(self)
        for row, widget in enumerate((self.search, self.contents)):
            widget.setFixedWidth(self.contents.sizeHintForColumn(0) + 32)
            layout.addWidget(widget, row, 0)
        layout.addWidget(self.browser, 0, 1, 2, 1)
        self.browser.setFocus()

    def show_page(self, page: str) -> None:
        row = list(PAGES).index(page)
        if self.contents.item(row).isHidden():
            self.search.clear()
        self.contents.setCurrentRow(row)

    def _on_row(self, row: int) -> None:
        if row >= 0:
            self.browser.show_markdown(_text_of(list(PAGES)[row]), manual_folder())
            self._find_next()

    def _follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
            return
        if (page := Path(link.path()).stem) in PAGES:
            self.show_page(page)
        if link.hasFragment():
            self.browser.scrollToAnchor(link.fragment())

    def _filter(self, words: str) -> None:
        """Lists only the pages that hold `words`, and goes to the first place."""
        rows = [row for row, page in enumerate(PAGES) if words.lower() in _text_of(page).lower()]
        if rows and self.contents.currentRow() not in rows:
            self.contents.setCurrentRow(rows[0])
        for row in range(len(PAGES)):
            self.contents.setRowHidden(row, row not in rows)
        if words:
            self.browser.moveCursor(QTextCursor.MoveOperation.Start)
            self._find_next()

    def _find_next(self) -> None:
        if (words := self.search.text()) and not self.browser.find(words):
            self.browser.moveCursor(QTextCursor.MoveOperation.Start)
            self.browser.find(words)


def _text_of(page: str) -> str:
    try:
        text = (manual_folder() / f"{page}.md").read_text("utf-8")
    except OSError:
        return f"# {PAGES[page]}\n\nThis page is missing from this copy of Netbrew."
    return text if page == "install" else localised(text)  # that page compares the systems' keys
