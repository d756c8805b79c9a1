"""One line of a form, described without widgets."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class FormItem:
    """The callables edit the document, and raise NetbrewError to refuse."""

    key: str  # unique in its form; a row keeps its widgets for as long as its key stays
    kind: Literal["text", "choice", "check", "label", "heading", "fold"]
    label: str
    value: str = ""
    commit: Callable[[str], None] | None = None
    default: str = ""  # shown faintly in an empty field
    choices: Mapping[str, str] = field(default_factory=dict)  # each with its meaning
    tip: str = ""
    note: str = ""  # what the value comes to, such as "2.5 epochs"
    depth: int = 0
    is_changed: bool = False  # from the default
    is_live: bool = True  # commits at each key, and not only when the field is left
    reset: Callable[[], None] | None = None
    removes: bool = False  # whether `reset` takes the row away
    add: Callable[[], None] | None = None
    browse: Literal["", "file", "folder"] = ""
    severity: str = ""  # of the worst problem with this field


def heading(title: str) -> FormItem:
    return FormItem(f"heading {title}", "heading", title)
