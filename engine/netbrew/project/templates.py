"""The nets that File > New offers."""

import math
from importlib import resources
from pathlib import PurePosixPath

from netbrew.analysis.net import analyse
from netbrew.data.samples import ensure_sample
from netbrew.layers.data.base import DataLayer
from netbrew.project.project import Project
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.document import Document

# The name of each template's files, with its title in the menu. From the simplest up.
TEMPLATES = {
    "softmax": "Softmax Regression",
    "mlp": "MLP",
    "lenet": "LeNet on Fashion-MNIST",
    "lenet_digits": "LeNet on Digits",
    "batchnorm_cnn": "BatchNorm CNN",
    "resnet": "Small ResNet",
    "autoencoder": "Autoencoder",
}


def from_template(key: str) -> Project:
    """The data paths become full ones, so that the project trains in Caffe wherever it is saved."""
    net = Document(_text(f"{key}.prototxt"), "net")
    for layer in net.definition().layers:
        if source := layer.param.data_param.source:
            sample, database = PurePosixPath(source).parts
            net.set_field(layer.index, "data_param.source", ensure_sample(sample) / database)
    return Project(net, Document(_text(f"{key}_solver.prototxt"), "solver"))


def empty_project() -> Project:
    net = Document('name: "Untitled"\n', "net")
    return Project(net, default_solver(net.definition()))


def default_solver(net: NetDefinition) -> Document:
    """A fair start for any net with a loss."""
    solver = Document(_text("default_solver.prototxt"), "solver")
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


def _text(name: str) -> str:
    return (resources.files("netbrew_resources") / "templates" / name).read_text("utf-8")
