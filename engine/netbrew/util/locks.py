"""Waits for other programs to let go of a file.

Windows refuses to rename a file, or a folder with a file in it, while any program has that file
open. Virus scanners, indexers and sync clients open each new file for a moment.
"""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

_OPEN_FILES_ARE_LOCKED = sys.platform == "win32"
_PATIENCE = 3.0  # seconds
_PAUSE = 0.005

T = TypeVar("T")


def when_unlocked(action: Callable[..., T], *arguments: object) -> T:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action(*arguments)
        except PermissionError as error:
            if not _OPEN_FILES_ARE_LOCKED:
                raise
            if time.monotonic() > deadline:
                cause = "another program has it open, or access is denied"
                raise PermissionError(error.errno, cause) from error
        time.sleep(_PAUSE)
