"""The text of an explanation: tables of terms, rows of links, and the reference loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QResizeEvent
from PySide6.QtWidgets import QApplication, QLabel, QSizePolicy

from netbrew.inspection.explain.loops import Loop
from netbrew.inspection.explain.neighbours import Neighbours
from netbrew.inspection.explain.terms import Term
from netbrew.inspection.value_ref import Link
from netbrew.util.wording import format_number
from netbrew_app.inspector import painting
from netbrew_app.widgets.theme import theme


def _coloured(markup: str, role: str) -> str:
    return f'<span style="color:{theme.color(role).name()}">{markup}</span>'


def _unbroken(text: str) -> str:
    return escape(text).replace(" ", "&nbsp;")


class _RichText(QLabel):
    """Hidden while empty. Its markup is made again when the theme changes."""

    followed = Signal(object)  # a ValueRef

    def __init__(self) -> None:
        super().__init__()
        self.links: list[Link] = []
        self._markup: Callable[[], str] = str
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        flags = Qt.TextInteractionFlag
        self.setTextInteractionFlags(flags.LinksAccessibleByMouse | flags.LinksAccessibleByKeyboard)
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self.linkActivated.connect(self._follow)
        theme.changed.connect(self._render)

    def _show(self, markup: Callable[[], str]) -> None:
        self._markup = markup
        self._render()
        self.setVisible(bool(self.text()))

    def _font(self) -> QFont:
        return painting.sized(QApplication.font(), 12 * theme.text_scale)

    def _render(self) -> None:
        self.setFont(self._font())
        self.links = []
        self.setText(self._markup())

    def _anchor(self, link: Link) -> str:
        self.links.append(link)
        style = f"color:{theme.color('accent').name()}; text-decoration:none"
        text = escape(link.text).replace(", ", ",&nbsp;")
        return f'<a href="{len(self.links) - 1}" style="{style}">{text}</a>'

    def _follow(self, number: str) -> None:
        self.followed.emit(self.links[int(number)].target)


class TermTable(_RichText):
    """Rows of arithmetic, with the results lined up on the right."""

    def __init__(self) -> None:
        super().__init__()
        self.terms: Sequence[Term] = ()

    def show_terms(
        self, terms: Sequence[Term], columns: tuple[str, str] = ("", ""), *, add_up: bool = False
    ) -> None:
        self.terms = terms
        self._show(lambda: self._table(columns, add_up and len(terms) > 1) if terms else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._render()

    def _widths(self, title: str) -> tuple[int, int, int]:
        """Left to Qt, the workings would wrap while the other columns had room to spare."""
        advance = self.fontMetrics().horizontalAdvance
        labels = [" × ".join(link.text for link in t.links) or t.label for t in self.terms]
        values = [format_number(term.value) for term in self.terms]
        total = format_number(sum(term.value for term in self.terms), 5)
        value = max(*map(advance, values), round(1.15 * advance(total))) + 8
        working = max(advance(f"{term.working} =") for term in self.terms) + 4
        room = self.width() - value - 2
        label = min(max(map(advance, (title, *labels))) + 4, max(room - working, room // 3))
        return label, room - label, value

    def _table(self, columns: tuple[str, str], add_up: bool) -> str:
        rows = []
        if any(columns):
            label, working = (_coloured(escape(title), "muted") for title in columns)
            rows.append(((label, working, ""), "bottom"))
        for term in self.terms:
            label = " × ".join(map(self._anchor, term.links)) or escape(term.label)
            product_whole = escape(term.working).replace(" × ", "&nbsp;×&nbsp;")
            working = f"{product_whole}&nbsp;=" if term.working else ""
            role = "muted" if label else "text"
            rows.append(((label, _coloured(working, role), format_number(term.value)), ""))
        if add_up:
            total = format_number(sum(term.value for term in self.terms), 5)
            rows.append((("<b>sum</b>", "", f"<b>{total}</b>"), "top"))
        widths = self._widths(columns[0])
        body = "".join(_row(cells, widths, rule) for cells, rule in rows)
        return f'<table style="border-collapse:collapse">{body}</table>'


def _row(cells: Sequence[str], widths: Sequence[int], rule: str) -> str:
    """`rule` names the side that has a line, if any."""
    style = "padding:1px 0;"
    if rule:
        style += f"border-{rule}:1px solid {theme.color('border').name()};"
    tags = (
        f'<td width="{width}" align="{side}" style="{style}">{cell}</td>'
        for cell, width, side in zip(cells, widths, ("left", "right", "right"), strict=True)
    )
    return f"<tr>{''.join(tags)}</tr>"


class LinkRows(_RichText):
    def show_neighbours(self, groups: Sequence[Neighbours]) -> None:
        self._show(lambda: self._table(groups) if groups else "")

    def _table(self, groups: Sequence[Neighbours]) -> str:
        rows = []
        for group in groups:
            title = _coloured(_unbroken(group.title), "muted")
            links = " · ".join(map(self._anchor, group.links))
            rows.append(f'<tr><td style="padding-right:8px">{title}</td><td>{links}</td></tr>')
        return f'<table cellspacing="0">{"".join(rows)}</table>'


class LoopListing(_RichText):
    """Filled-in indices are bold, and the line that makes the value is shaded."""

    def __init__(self) -> None:
        super().__init__()
        self.loop: Loop | None = None
        self.setToolTip("From netbrew/kernels/reference.py, which the fast kernels are tested with")

    def _font(self) -> QFont:
        return painting.sized(theme.monospace(), 11 * theme.text_scale)

    def show_loop(self, loop: Loop | None) -> None:
        self.loop = loop
        self._show(lambda: "" if loop is None else self._listing(loop))

    def _listing(self, loop: Loop) -> str:
        where = " ".join(f"{name}={value}" for name, value in loop.indices.items())
        comments = [f"# {loop.function.__name__}", *([f"# at {where}"] if where else [])]
        rows = [(_coloured(escape(comment), "muted"), "alternate") for comment in comments]
        for pieces in loop.lines():
            line = "".join(text for text, _ in pieces)
            markup = "".join(
                _coloured(f"<b>{text}</b>", "warning") if filled else _unbroken(text)
                for text, filled in pieces
            )
            # Half the indentation, so that the lines fit the narrowest panel.
            markup = markup.replace("&nbsp;" * 4, "&nbsp;" * 2)
            rows.append((markup, "selection" if loop.writes_result(line) else "alternate"))
        cells = (
            f'<tr><td bgcolor="{theme.color(role).name()}" style="padding:0 6px">{markup}</td></tr>'
            for markup, role in rows
        )
        return f'<table width="100%" cellspacing="0">{"".join(cells)}</table>'
