import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from netbrew import Model
from netbrew.data.importing.reader import ImportOptions
from netbrew.errors import NetbrewError
from netbrew.net.weight_files import read_weights
from netbrew.project.new_project import new_project
from netbrew.project.project import Project
from netbrew.project.unfreezing import can_unfreeze, unfreeze
from netbrew.solver.solver import Solver
from netbrew.starters import pretrained, resnet
from netbrew.starters.base import Wishes
from netbrew.training import estimate
from tests import peers
from tests.benchmarks import drawn_sets
from tests.engine.starters.helpers import random_resnet

TORCH = """
import sys, numpy as np, torch
from torch import nn

def conv(inputs, outputs, kernel, stride):
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)

class Block(nn.Module):
    def __init__(self, inputs, width):
        super().__init__()
        self.conv1, self.bn1 = conv(inputs, width, 3, width // inputs), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = conv(width, width, 3, 1), nn.BatchNorm2d(width)
        steps = [conv(inputs, width, 1, 2), nn.BatchNorm2d(width)] if inputs != width else []
        self.downsample = nn.Sequential(*steps)

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()

net = nn.Sequential()
net.conv1, net.bn1 = conv(3, 64, 7, 2), nn.BatchNorm2d(64)
net.relu, net.pool = nn.ReLU(), nn.MaxPool2d(3, 2, 1)
for stage, (inputs, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
    net.add_module(f"layer{stage}", nn.Sequential(Block(inputs, width), Block(width, width)))
net.mean, net.flat, net.fc = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)
net.load_state_dict({key: torch.tensor(each) for key, each in np.load(sys.argv[1]).items()})
mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]
with torch.no_grad():
    rgb = np.load(sys.argv[2])
    logits = {k: net.eval()((torch.tensor(x) / 255 - mean) / deviation) for k, x in rgb.items()}
np.savez(sys.argv[3], **logits)
"""
CAFFE = """
import sys, numpy as np, caffe
net = caffe.Net(sys.argv[1], sys.argv[2], caffe.TEST)
net.forward(data=np.load(sys.argv[3]))
np.save(sys.argv[4], net.blobs["fc1000"].data)
"""


@pytest.mark.slow
def test_the_download_gives_the_originals_logits_here_and_in_caffe(tmp_path):
    from safetensors.numpy import load_file

    pretrained.install(tmp_path, None)
    np.savez(tmp_path / "tensors.npz", **load_file(pretrained.download()))
    random = np.random.default_rng(0)
    sizes = {"usual": (224, 224), "odd": (97, 122)}
    star = drawn_sets.SHAPES["star"]
    rgb = {
        name: np.float32(drawn_sets.picture(random, size, 200, star)).transpose(2, 0, 1)[None]
        for name, size in sizes.items()
    }
    np.savez(tmp_path / "rgb.npz", **rgb)
    named = [tmp_path / name for name in ("tensors.npz", "rgb.npz", "logits.npz")]
    peers.run_script(peers.torch_python(), TORCH, *named)
    with np.load(tmp_path / "logits.npz") as file:
        expected = dict(file)
    means = np.float32(resnet.MEANS)[:, None, None]
    inputs = {name: (x[:, ::-1] - means) * np.float32(resnet.SCALE) for name, x in rgb.items()}
    files = tmp_path / "pretrained" / "resnet18_deploy.prototxt", tmp_path / pretrained.WEIGHTS
    net = Model(*files).open_net()
    found = []
    for name, values in inputs.items():
        net.blobs["data"].reshape(*values.shape)
        found.append((name, net.forward(data=values, blobs=["fc1000"])["fc1000"].copy()))
    net.close()
    np.save(tmp_path / "in.npy", inputs["usual"])
    peers.run_script(peers.caffe_python(), CAFFE, *files, tmp_path / "in.npy", tmp_path / "out.npy")
    for name, logits in [*found, ("usual", np.load(tmp_path / "out.npy"))]:
        error = np.abs(logits - expected[name]).max() / np.ptp(expected[name])
        print(name, error)
        assert error < 1e-4


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = random_resnet(tmp_path_factory.mktemp("weights"))
    yield folder
    shutil.rmtree(folder)


def test_the_body_is_frozen_until_it_is_unfrozen(tmp_path, weights, monkeypatch):
    monkeypatch.setattr(estimate, "_MEASURED_SECONDS", 0.01)
    source, out = drawn_sets.shapes(tmp_path / "in", 2, 4, (20, 20), 0, "L"), tmp_path / "out"
    new_project(source, out, ImportOptions(size=(32, 32)), Wishes(pretrained=True), weights)
    assert "Apache License" in (out / "pretrained" / "NOTICE.txt").read_text()
    project = Project.open(out)
    solver = Solver.build(project.solver.solver_definition())
    assert [node.layer.name for node in solver.net.nodes if node.need_backward] == [
        "scores",
        "loss",
    ]
    solver.close()

    def first_filters(file):
        return next(each for each in read_weights(file) if each.name == "conv1").blobs[0].values

    for field in ("max_iter", "test_interval"):
        project.solver.set_field(None, field, 2)
    project.train()
    original, head = first_filters(out / pretrained.WEIGHTS), project.best_model()
    assert np.array_equal(first_filters(head.file), original) and can_unfreeze(project)
    unfreeze(project, head.file)
    assert not can_unfreeze(project) and "lr_mult: 0 }" not in project.net.text
    (start,) = project.solver.solver_definition().param.weights
    assert (out / start).read_bytes() == head.file.read_bytes()
    moved = np.abs(first_filters(project.train().best_weights().weights) - original).max()
    assert 0 < moved < 1e-3
    shutil.rmtree(out)


def test_other_files_are_refused_by_name(tmp_path):
    with pytest.raises(NetbrewError, match=r"no model\.safetensors here"):
        pretrained.install(tmp_path, tmp_path)
    (tmp_path / pretrained.ORIGINAL).write_text("<html>Sign in</html>")
    with pytest.raises(NetbrewError, match="not a safetensors file"):
        pretrained.install(tmp_path, tmp_path)
    save_file({"conv1.weight": np.zeros((32, 3, 3, 3), "f4")}, tmp_path / pretrained.ORIGINAL)
    with pytest.raises(NetbrewError, match=r'"conv1\.weight" is 32×3×3×3, not 64×3×7×7'):
        pretrained.install(tmp_path, tmp_path)


def test_a_failed_download_says_how_to_work_offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(NetbrewError, match=r"could not be downloaded.*into a folder"):
        pretrained.download()
