"""Light and dark: every colour and icon of the window comes from `theme`."""

from __future__ import annotations

import sys
from importlib import resources
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontInfo, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from netbrew.layers.base import Category
from netbrew_app.widgets import settings

TEXT_SIZES = (100, 115, 130, 150, 175, 200)  # in per cent

# Each role's colour in the light theme and in the dark one.
_ROLES = {
    "window": ("#f1f2f5", "#1c1e23"),  # bars and tab strips
    "panel": ("#fbfbfc", "#24272d"),
    "base": ("#ffffff", "#1a1c20"),  # fields, lists and plots
    "alternate": ("#f5f6f8", "#202328"),
    "button": ("#ffffff", "#32363e"),
    "hover": ("#e3e6ec", "#363b44"),
    "track": ("#e1e4ea", "#131519"),
    "border": ("#d5d9e0", "#3a3f48"),
    "grid": ("#e4e7ec", "#2c3037"),
    "text": ("#1e232b", "#e3e6ea"),
    "muted": ("#5f6875", "#9ba3af"),
    "disabled": ("#a3aab4", "#626a76"),
    "accent": ("#1f66d0", "#62a3ff"),
    "on_accent": ("#ffffff", "#0e1726"),
    "tick": ("#1f66d0", "#3b7fe0"),  # behind a white tick
    "selection": ("#d8e6fb", "#2b4468"),
    "error": ("#c42b2b", "#ff7d75"),
    "warning": ("#9c6200", "#ebb445"),
    "note": ("#1f66d0", "#62a3ff"),
    "success": ("#0a7a58", "#45c79b"),
    "canvas": ("#f7f8fa", "#17191d"),
    "node": ("#ffffff", "#2b2f36"),
    "wire": ("#8791a0", "#7b8594"),
}

# After Okabe and Ito's set, which stays distinct under the common kinds of colour blindness.
_SERIES = (
    ("#0072b2", "#56a8e8"),
    ("#d55e00", "#f08a3c"),
    ("#009e73", "#2fc79b"),
    ("#b8589a", "#dd8fc2"),
    ("#b98300", "#e6c040"),
    ("#3a9fd0", "#9ad6f5"),
    ("#6f5bc4", "#a596f0"),
    ("#66707d", "#a0a9b5"),
)
_CATEGORIES = {
    Category.DATA: 2,
    Category.VISION: 0,
    Category.COMMON: 6,
    Category.ACTIVATION: 4,
    Category.NORMALIZATION: 3,
    Category.RECURRENT: 5,
    Category.UTILITY: 7,
    Category.LOSS: 1,
}


class Theme(QObject):
    """Connect `changed` to methods of QObjects, not to lambdas, which would outlive a widget."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.is_dark = False
        self.text_scale = 1.0
        self._usual_points = 0.0  # the desktop's
        self._applied = False
        # Icons read these whenever they paint, so changing them in place recolours every icon.
        self._inks = {role: self.color(role) for role in _ROLES}

    def color(self, role: str) -> QColor:
        return QColor(_ROLES[role][self.is_dark])

    def series(self, index: int) -> QColor:
        """The colour of the curve or class with this number."""
        return QColor(_SERIES[index % len(_SERIES)][self.is_dark])

    def category(self, category: Category | None) -> QColor:
        """None stands for a layer of unknown type."""
        return self.color("disabled") if category is None else self.series(_CATEGORIES[category])

    def icon(self, name: str, role: str = "text") -> QIcon:
        """A Material Design icon, such as "play", that changes colour with the theme."""
        import qtawesome

        icon: QIcon = qtawesome.icon(
            name if "." in name else f"mdi6.{name}",
            color=self._inks[role],
            color_disabled=self._inks["disabled"],
        )
        return icon

    def monospace(self) -> QFont:
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setStyleHint(QFont.StyleHint.Monospace)
        font.setPointSizeF(QApplication.font().pointSizeF())
        return font

    def restore(self) -> None:
        """Applies the theme that the user chose last, or else the desktop's."""
        desktop_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.apply(dark=settings.get("theme/dark", desktop_is_dark))
        percent = settings.get("theme/text_size", 100)
        self.set_text_size(percent if percent in TEXT_SIZES else 100)

    def set_text_size(self, percent: int) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        if percent / 100 == self.text_scale:
            return
        font = application.font()
        self._usual_points = self._usual_points or QFontInfo(font).pointSizeF()
        self.text_scale = percent / 100
        font.setPointSizeF(self._usual_points * self.text_scale)
        application.setStyleSheet("")  # under a sheet, widgets keep the font that they have
        application.setFont(font)
        application.setStyleSheet(self._style_sheet())
        self.changed.emit()

    def apply(self, *, dark: bool) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        if self._applied and dark == self.is_dark:
            return
        if not self._applied:
            application.setStyle("Fusion")
        self.is_dark, self._applied = dark, True
        for role, ink in self._inks.items():
            ink.setRgba(self.color(role).rgba())
        application.setStyleSheet("")  # replacing one sheet with another takes thrice as long
        application.setPalette(self._palette())
        application.setStyleSheet(self._style_sheet())
        if "pyqtgraph" in sys.modules:  # it is slow to import, so plots ask when they are made
            self.configure_plots()
        self.changed.emit()

    def configure_plots(self) -> None:
        """Sets the colours with which pyqtgraph makes new plots."""
        import pyqtgraph

        pyqtgraph.setConfigOptions(background=self.color("base"), foreground=self.color("muted"))

    def _style_sheet(self) -> str:
        folder = Path(str(resources.files("netbrew_resources"))) / "style"
        colors = {role: pair[self.is_dark] for role, pair in _ROLES.items()}
        template = Template((folder / "window.qss").read_text("utf-8"))
        return template.substitute(colors, pictures=folder.as_posix())

    def _palette(self) -> QPalette:
        palette = QPalette(self.color("button"), self.color("window"))
        roles = QPalette.ColorRole
        texts = (roles.WindowText, roles.Text, roles.ButtonText, roles.ToolTipText)
        for qt_role, role in {
            **dict.fromkeys(texts, "text"),
            roles.Window: "panel",
            roles.Base: "base",
            roles.AlternateBase: "alternate",
            roles.ToolTipBase: "button",
            roles.PlaceholderText: "muted",
            roles.Highlight: "accent",
            roles.HighlightedText: "on_accent",
            roles.Accent: "accent",
            roles.Link: "accent",
            roles.LinkVisited: "accent",
            roles.Mid: "border",
        }.items():
            palette.setColor(qt_role, self.color(role))
        for qt_role in texts:
            palette.setColor(QPalette.ColorGroup.Disabled, qt_role, self.color("disabled"))
        return palette


def blend(under: QColor, over: QColor, share: float) -> QColor:
    """`under` with `share` of `over` mixed in."""
    return QColor(
        round(under.red() + (over.red() - under.red()) * share),
        round(under.green() + (over.green() - under.green()) * share),
        round(under.blue() + (over.blue() - under.blue()) * share),
    )


theme = Theme()
