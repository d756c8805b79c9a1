"""The nets that File > New offers."""

from pathlib import PurePosixPath

from netbrew.data.samples import ensure_sample
from netbrew.project.default_solver import default_solver, template_text
from netbrew.project.project import Project
from netbrew.prototxt.document import Document

# The name of each template's files, with its title in the menu. From the simplest up.
TEMPLATES = {
    "softmax": "Softmax Regression",
    "spirals": "MLP on Spirals",
    "mlp": "MLP",
    "lenet": "LeNet on Fashion-MNIST",
    "lenet_digits": "LeNet on Digits",
    "batchnorm_cnn": "BatchNorm CNN",
    "resnet": "Small ResNet",
    "autoencoder": "Autoencoder",
}


def from_template(key: str) -> Project:
    """Its sample is read from the user's folder until the project is saved."""
    net = Document(template_text(f"{key}.prototxt"), "net")
    for layer in net.definition().layers:
        if source := layer.param.data_param.source:
            sample, database = PurePosixPath(source).parts
            net.set_field(layer.index, "data_param.source", ensure_sample(sample) / database)
    return Project(net, Document(template_text(f"{key}_solver.prototxt"), "solver"))


def empty_project() -> Project:
    net = Document('name: "Untitled"\n', "net")
    return Project(net, default_solver(net.definition()))
