"""Opens a net that a script made in the window."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.pycaffe.net_spec import NetSpec, Top
from netbrew.util import files


def show(
    net: NetSpec | Top | NetParameter | files.StrPath, path: files.StrPath | None = None
) -> Path:
    """Returns at once, with the net's file: `path`, or else one in a temporary folder."""
    if isinstance(net, str | os.PathLike):
        file = files.require(net, None, "net")
    else:
        file = Path(path or Path(tempfile.mkdtemp(prefix="netbrew-"), "net.prototxt"))
        message = net if isinstance(net, NetParameter) else net.to_proto()
        files.write_bytes(file, str(message).encode())
    # A process of its own, so that a notebook's kernel stays free and Qt keeps its main thread.
    program = [sys.executable, *([] if getattr(sys, "frozen", False) else ["-m", "netbrew_app"])]
    _windows.append(subprocess.Popen([*program, file.absolute()], stdin=subprocess.DEVNULL))
    return file


_windows: list[subprocess.Popen[bytes]] = []  # Python warns of one that is dropped while it runs
