"""Rewrites files in Caffe's older formats, as its three upgrade tools do."""

from pathlib import Path

from netbrew.errors import NetbrewError, errors_among
from netbrew.net import weight_files
from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.prototxt.reading import net_from_message
from netbrew.prototxt.source import Kind
from netbrew.prototxt.text_document import TextDocument


def upgrade_text(source: Path, out: Path, kind: Kind) -> None:
    """Comments are kept."""
    document = TextDocument.open(source)
    read = document.solver_definition() if kind == "solver" else document.definition()
    # Mixed old and new layers, for one, are what an upgrade cures.
    if not document.parses or document.kind != kind:
        raise NetbrewError(errors_among(read.problems) or f"This is not a {kind}.", file=source)
    document.upgrade()
    document.save(out)


def upgrade_binary(source: Path, out: Path) -> None:
    weight_files.read_model(source)  # which says what else the file is
    old = net_from_message(weight_files.read_message(source, NetParameter(), "caffemodel"), source)
    if errors := errors_among(old.problems):
        raise NetbrewError(errors)
    old.header.layer.extend(layer.param for layer in old.layers)
    weight_files.write_message(out, old.header)
