"""Shortcuts are written once, for Windows and Linux. This gives each system its own."""

import re
import sys

from PySide6.QtGui import QKeyEvent, QKeySequence

IS_MAC = sys.platform == "darwin"

# macOS keeps these for Spotlight, minimising, hiding, the next window and showing the desktop.
# There, Qt's "Ctrl" is the Command key and its "Meta" is the Control key.
_MAC_SUBSTITUTES = {
    "Ctrl+Space": "Alt+Esc",
    "Ctrl+M": "Meta+M",
    "Ctrl+H": "Ctrl+Alt+F",
    "Ctrl+`": "Meta+`",
    "F11": "Alt+F10",
}
_MAC_NAMES = {"Ctrl": "Cmd", "Alt": "Option", "Meta": "Control"}
_TAKEN = re.compile(rf"(?<![\w+])({'|'.join(map(re.escape, _MAC_SUBSTITUTES))})(?![\w+])")
_MODIFIER = re.compile(r"\b(Ctrl(?!-C)|Alt(?=\+)|Meta(?=\+))\b")  # a terminal's Ctrl-C stays


def sequence(keys: str) -> QKeySequence:
    return QKeySequence(_MAC_SUBSTITUTES.get(keys, keys) if IS_MAC else keys)


def is_pressed(keys: str, event: QKeyEvent) -> bool:
    return sequence(keys) == QKeySequence(event.keyCombination())


def localised(text: str) -> str:
    """Text that names keys, with the names on this system's keyboard."""
    if not IS_MAC:
        return text
    substituted = _TAKEN.sub(lambda match: _MAC_SUBSTITUTES[match[0]], text)
    return _MODIFIER.sub(lambda match: _MAC_NAMES[match[0]], substituted)
