#!/usr/bin/env bash
# Windows' Python under wine, as a user whose name no Windows code page can spell.
#   wine.sh               a first launch with training, the conformance cases and test_windows.py
#   wine.sh ARGUMENT...   that Python with these arguments
source "$(dirname "$0")/common.sh"
work=$installs/wine
export USER=Jürgen王 LC_ALL=C.UTF-8 WINEPREFIX=$work/prefix WINEDEBUG=-all
# ucrtbase=n takes Microsoft's C runtime, which conda puts beside python.exe, and not wine's own.
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe,winemenubuilder.exe=;ucrtbase=n,b"
unset QT_QPA_PLATFORM

# All three streams must be pipes, or Python dies with "Invalid handle". wine's services end with
# the command, since they would hold on to the pipe and to its display.
windows() {
    xvfb-run -a -s "-screen 0 1366x768x24" bash -c \
        ': | timeout 1500 wine "$@"; status=$?; wineserver -w; exit $status' - "$@" 2>&1 | cat
}
python() { windows "$work/py/python.exe" -X faulthandler "$@"; }

require_packages wine wine64 xvfb xauth fonts-dejavu-core
make_python "$work/py" win-64
rm -rf "$work/py/lib" "$work/py/bin"  # a Linux-style lib/ beside Lib/
rm -f "$work/py/DLLs/_wmi.pyd"        # wine 8 aborts in platform.uname()
# Later Qts want Windows' own icuuc.dll, which wine 8 lacks.
install_netbrew "$work/py/Lib/site-packages" x86_64-pc-windows-msvc \
    pyside6-essentials==6.9.3 pytest pytest-qt hypothesis
[ -d "$WINEPREFIX" ] || windows winecfg -v win10

cd "$root"
if [ $# -gt 0 ]; then
    python "$@"
else
    profile=$WINEPREFIX/drive_c/users/$USER
    rm -rf "$profile/AppData/Local/netbrew"
    python tests/platforms/first_launch.py "$work/first-launch.png"
    test -d "$profile/AppData/Local/netbrew/runs"
    python tests/platforms/conform.py
    python -m pytest -q -p no:cacheprovider --strict-skips tests/platforms/test_windows.py
fi
