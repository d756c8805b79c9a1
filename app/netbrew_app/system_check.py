"""Says what Qt lacks on Linux, before it fails to load or aborts with a misleading message."""

import ctypes
import os
import sys
from collections.abc import Mapping

from netbrew.errors import NetbrewError

# Each library, with its package on Debian and Ubuntu.
_FOR_QT = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1 fonts-dejavu-core",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}
_WITHOUT_A_WINDOW = "`netbrew train` and the other commands work without one."


def require_desktop(environment: Mapping[str, str] = os.environ) -> None:
    if sys.platform != "linux":
        return
    default = "wayland" if environment.get("WAYLAND_DISPLAY") else "xcb"
    uses_x11 = (environment.get("QT_QPA_PLATFORM") or default) == "xcb"
    wanted = _FOR_QT | (_FOR_X11 if uses_x11 else {})
    if missing := [library for library in wanted if not _loads(library)]:
        raise NetbrewError(
            f"The window needs system libraries that are not installed: {', '.join(missing)}. "
            "On Debian or Ubuntu, run:\n\n"
            f"    sudo apt-get install {' '.join(wanted[library] for library in missing)}\n"
        )
    if uses_x11 and not environment.get("DISPLAY"):
        raise NetbrewError(
            "There is no display for the window. Run it from a desktop, or log in with `ssh -X`. "
            + _WITHOUT_A_WINDOW
        )
    if uses_x11 and not _connects(environment["DISPLAY"]):
        raise NetbrewError(
            f"The display {environment['DISPLAY']} does not answer. Check the DISPLAY variable. "
            + _WITHOUT_A_WINDOW
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _connects(display: str) -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(os.fsencode(display), None))
    # Left open: an X server resets when its last client leaves, and would then refuse Qt.
    return not xcb.xcb_connection_has_error(connection)
