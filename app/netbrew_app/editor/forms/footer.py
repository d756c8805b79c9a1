"""What the settings come to, pinned under a form so that its rows never jump."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from netbrew.errors import Problem
from netbrew_app.editor.fixes import SEVERITY_ORDER, apply_fix, fixable_document
from netbrew_app.editor.forms.rows import MARGIN
from netbrew_app.shell.workspace import Workspace
from netbrew_app.widgets.labels import plain_label, plain_menu_text, plain_tooltip, set_role
from netbrew_app.widgets.theme import theme

_LONGEST = 280


class Footer(QWidget):
    def __init__(self, workspace: Workspace, picture: QWidget | None = None) -> None:
        super().__init__()
        self._workspace = workspace
        self._action: Callable[[], object] | None = None
        self.result = plain_label(wrap=True)
        self.figures = plain_label(role="muted", wrap=True)
        self.problem = plain_label(wrap=True)
        self.button = QPushButton()
        self.button.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.button.setMinimumWidth(60)
        self.button.clicked.connect(self._act)
        column = QVBoxLayout(self)
        column.setContentsMargins(MARGIN, 9, MARGIN, 9)
        column.setSpacing(5)
        if picture is not None:
            column.addWidget(picture)
        for label in (self.result, self.figures, self.problem):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            label.setMinimumWidth(1)
            column.addWidget(label)
        column.addWidget(self.button)

    def present(self, result: str, figures: str, problems: Sequence[Problem]) -> None:
        """Shows the worst problem; the others are in its tooltip and in the problems list."""
        _say(self.result, result)
        _say(self.figures, figures)
        if not problems:
            self.offer("")
            return
        worst = min(problems, key=lambda problem: SEVERITY_ORDER[problem.severity])
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        fix = worst.fix if fixable_document(self._workspace, worst) else None
        action = partial(apply_fix, self._workspace, worst)
        self.offer(worst.message + more, fix.title if fix else "", action)
        set_role(self.problem, "muted" if worst.severity == "note" else worst.severity)
        self.problem.setToolTip(plain_tooltip("\n\n".join(p.message for p in problems[:8])))

    def offer(
        self, text: str, button: str = "", action: Callable[[], object] | None = None
    ) -> None:
        _say(self.problem, text)
        set_role(self.problem, "")
        self.problem.setToolTip("")
        self.button.setText(plain_menu_text(button))
        self.button.setVisible(bool(button))
        self._action = action

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.color("alternate"))
            painter.fillRect(0, 0, self.width(), 1, theme.color("border"))

    def _act(self) -> None:
        if self._action is not None:
            self._action()


def _say(label: QLabel, text: str) -> None:
    label.setText(text if len(text) <= _LONGEST else text[:_LONGEST] + "…")
    label.setVisible(bool(text))
