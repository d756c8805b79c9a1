"""A solver for a net that has none."""

import math
from importlib import resources

from netbrew.analysis.net import analyse
from netbrew.layers.data.base import DataLayer
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.document import Document


def default_solver(net: NetDefinition) -> Document:
    """A fair start for any net with a loss."""
    solver = Document(template_text("default_solver.prototxt"), "solver")
    if net.path is not None:
        solver.set_field(None, "net", net.path.name)
        solver.set_field(None, "snapshot_prefix", net.path.stem)
    tested = analyse(net, TEST).layers
    if net.layers and all(report.sources for report in tested):  # nothing feeds a test
        solver.clear_field(None, "test_iter")
        solver.clear_field(None, "test_interval")
    for data in (report.layer for report in tested):
        if isinstance(data, DataLayer) and data.sample_count and data.batch_size:
            solver.set_field(None, "test_iter", [math.ceil(data.sample_count / data.batch_size)])
            break
    return solver


def template_text(name: str) -> str:
    return (resources.files("netbrew_resources") / "templates" / name).read_text("utf-8")
