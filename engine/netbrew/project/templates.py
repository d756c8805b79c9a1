"""The nets that File > New offers."""

from pathlib import PurePosixPath

from netbrew.data.samples import ensure_sample
from netbrew.project.default_solver import default_solver, template_text
from netbrew.project.project import Project
from netbrew.prototxt.document import Document
from netbrew.prototxt.file_fields import files_named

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
    "denoiser": "Denoiser",
    "segnet": "Small SegNet",
    "unet": "Small U-Net",
    "ssd": "Small SSD",
}


def from_template(key: str) -> Project:
    return with_samples(template_text(f"{key}.prototxt"), template_text(f"{key}_solver.prototxt"))


def with_samples(net_text: str, solver_text: str) -> Project:
    """Its bundled samples are read from the user's folder until the project is saved."""
    net = Document(net_text, "net")
    for named in files_named(net.definition()):
        sample, file = PurePosixPath(named.written).parts
        net.set_field(named.layer_index, named.field, ensure_sample(sample) / file)
    return Project(net, Document(solver_text, "solver"))


def empty_project() -> Project:
    net = Document('name: "Untitled"\n', "net")
    return Project(net, default_solver(net.definition()))
