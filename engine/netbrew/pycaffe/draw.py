"""A NetParameter as a picture of Netbrew's diagram, which runs downwards whatever `rankdir` is."""

from __future__ import annotations

from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.export.raster import picture_bytes
from netbrew.export.svg import svg_text
from netbrew.proto.caffe_pb2 import TRAIN, NetParameter
from netbrew.prototxt.reading import net_from_message
from netbrew.util import files

__all__ = ["draw_net", "draw_net_to_file"]


def draw_net(
    caffe_net: NetParameter,
    rankdir: str = "TB",
    ext: str = "png",
    phase: int | None = None,
    display_lrm: bool = False,
) -> bytes:
    """The content of a file of the kind `ext`: svg, png, jpg or pdf. By default the TRAIN phase."""
    analysis = analyse(net_from_message(caffe_net), TRAIN if phase is None else phase)
    return svg_text(analysis).encode() if ext.lower() == "svg" else picture_bytes(analysis, ext)


def draw_net_to_file(
    caffe_net: NetParameter,
    filename: files.StrPath,
    rankdir: str = "TB",
    phase: int | None = None,
    display_lrm: bool = False,
) -> None:
    files.write_bytes(filename, draw_net(caffe_net, rankdir, Path(filename).suffix[1:], phase))
