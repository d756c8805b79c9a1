"""What the window remembers between launches, in one INI file in the user's settings folder."""

import json
from typing import Any, TypeVar

from PySide6.QtCore import QSettings

from netbrew.util import home

VERSION = 1

T = TypeVar("T")


def get(key: str, default: T) -> T:
    """The stored value, or `default` if there is none of the same type."""
    store = _open()
    try:
        value = json.loads(str(store.value(key))) if store else None
    except (ValueError, RecursionError):
        return default
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    return value if type(value) is type(default) else default


def put(key: str, value: Any) -> None:
    """Stores anything that JSON can hold; None forgets the key."""
    if store := _open():
        store.setValue("version", VERSION)
        if value is None:
            store.remove(key)
        else:
            store.setValue(key, json.dumps(value))
        store.sync()


def are_from_newer_release() -> bool:
    """Such settings are neither read nor overwritten."""
    return _open() is None


def _open() -> QSettings | None:
    store = QSettings(str(home.settings_folder() / "netbrew.ini"), QSettings.Format.IniFormat)
    version = str(store.value("version", VERSION))
    return None if version.isdecimal() and int(version) > VERSION else store
