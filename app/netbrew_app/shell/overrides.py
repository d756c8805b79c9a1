"""Keeps an exception in an override of Qt's, such as `resizeEvent`, from crashing the process.

PySide leaves such an exception pending while Qt goes on to call other overrides, and that can end
in a segmentation fault, where `sys.excepthook` is never reached.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QGraphicsItem

_OURS = "netbrew_app."


def guard_overrides() -> None:
    """Covers the classes that exist now, and those that are defined later."""
    for root in (QObject, QGraphicsItem):
        waiting: list[type] = [root]
        while waiting:
            kind = waiting.pop()
            _guard_class(kind)
            waiting += kind.__subclasses__()
        root.__init_subclass__ = classmethod(_guard_class)  # type: ignore[assignment, method-assign]


def _guard_class(kind: type) -> None:
    if not kind.__module__.startswith(_OURS):
        return
    qt_bases = [base for base in kind.__mro__ if base.__module__.startswith("PySide6.")]
    for name, method in list(vars(kind).items()):
        is_plain = isinstance(method, FunctionType) and not hasattr(method, "__wrapped__")
        if is_plain and not name.startswith("_"):
            base = next((base for base in qt_bases if name in vars(base)), None)
            if base is not None:
                setattr(kind, name, _guarded(method, getattr(base, name)))


def _guarded(method: Callable[..., Any], fallback: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
        with suppress(Exception):  # Qt may have no version of its own
            return fallback(*args, **kwargs)
        return None

    return guarded
