import sys

import pytest

from netbrew import NetbrewError
from netbrew_app import system_check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks these")


def test_the_missing_packages_are_named(monkeypatch):
    monkeypatch.setattr(
        system_check, "_loads", lambda name: "EGL" not in name and "xcb-xkb" not in name
    )
    with pytest.raises(NetbrewError, match=r"apt-get install libegl1 libxcb-xkb1\n"):
        system_check.require_desktop({"DISPLAY": ":0"})
    with pytest.raises(NetbrewError, match=r"apt-get install libegl1\n"):
        system_check.require_desktop({"QT_QPA_PLATFORM": "offscreen"})


def test_no_display_is_explained(monkeypatch):
    monkeypatch.setattr(system_check, "_loads", lambda _: True)
    with pytest.raises(NetbrewError, match="no display"):
        system_check.require_desktop({})
