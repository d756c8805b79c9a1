"""Whole models: the templates, pretrained ones, and large nets with seeded weights."""

import numpy as np
import pytest

import netbrew
from netbrew.project.templates import TEMPLATES, from_template
from netbrew.prototxt.reading import parse_net, read_net
from tests.engine.export.helpers import run_in_onnx, run_in_torch, sample_of
from tests.peers import caffe_python, run_script, torch_python

PRETRAINED = {
    "mtcnn/det1": "mtcnn/det1",
    "mtcnn/det2": "mtcnn/det2",
    "mtcnn/det3": "mtcnn/det3",
    "vdsr/VDSR_net_deploy": "vdsr/VDSR_Adam",
    "lenet-trained/lenet": "lenet-trained/lenet_iter_10000",
}
LARGE = [
    "bvlc-caffe/bvlc_googlenet/deploy",
    "resnet/ResNet-50-deploy",
    "mobilenet/mobilenet_v2_deploy",
    "squeezenet/deploy",
]
NORMALISED = ["batchnorm_cnn", "resnet", *LARGE[1:3]]
CAFFE_SCRIPT = """
import sys, caffe, numpy as np
for folder in sys.argv[1:]:
    net = caffe.Net(folder + "/deploy.prototxt", caffe.TEST, weights=folder + "/weights.caffemodel")
    inputs = dict(np.load(folder + "/inputs.npz"))
    for name, values in inputs.items():
        net.blobs[name].reshape(*values.shape)
    np.savez(folder + "/outputs.npz", **net.forward(**inputs))
"""


def two_samples(model):
    random = np.random.default_rng(0)
    shapes = model.deploy.inputs.items()
    return {name: random.standard_normal((2, *shape[1:]), np.float32) for name, shape in shapes}


def calibrate(net):
    """Seeded weights and statistics that keep each layer's values near variance 1."""
    random = np.random.default_rng(0)
    for name in net.inputs:
        net.blobs[name].reshape(4, *net.blobs[name].shape[1:])
        net.blobs[name].data[...] = random.standard_normal(net.blobs[name].shape)
    for index, node in enumerate(net.nodes):
        blobs = node.layer.blobs
        for blob in blobs:
            blob.data[...] = 0.1 * random.standard_normal(blob.shape, np.float32)
        if node.layer.type == "BatchNorm":
            values = node.bottom[0].data.swapaxes(0, 1).reshape(blobs[0].count, -1)
            blobs[0].data, blobs[1].data = 7 * values.mean(1), 7 * (values.var(1) + 0.1)
            blobs[2].data = 7
        elif node.layer.type == "Scale":
            blobs[0].data += 1
        net.executor.forward(index, index + 1)
        if node.layer.type in ("Convolution", "InnerProduct"):
            blobs[0].data /= node.top[0].data.std()
            net.executor.forward(index, index + 1)


@pytest.fixture(scope="module")
def samples(request, tmp_path_factory):
    made = {}

    def sample(name):
        if name not in made:
            zoo = None if name in TEMPLATES else request.getfixturevalue("zoo")
            net = (
                read_net(zoo / f"{name}.prototxt") if zoo else from_template(name).net.definition()
            )
            if "VDSR" in name:  # a smaller image than it declares, to be quick
                net = parse_net((zoo / f"{name}.prototxt").read_text().replace("256", "41"))
            weights = name in PRETRAINED and zoo / f"{PRETRAINED[name]}.caffemodel"
            prepare = (lambda net: net.copy_from(weights)) if weights else calibrate
            made[name] = sample_of(net, tmp_path_factory.mktemp("model"), two_samples, prepare)
            for first, second in made[name].outputs.values():
                assert np.abs(first - second).max() > 1e-3 * np.ptp(first), "it ignores its input"
        return made[name]

    return sample


# With random weights a detector's boxes tie. The forks' pretrained models stand for that kind.
ALL = [*(key for key in TEMPLATES if key != "ssd"), *PRETRAINED, *LARGE]
MODELS = [pytest.param(name, marks=[pytest.mark.slow] * (name in LARGE)) for name in ALL]


@pytest.mark.parametrize("name", MODELS)
def test_onnx_matches_the_engine(name, samples, tmp_path):
    sample = samples(name)
    result = sample.export("onnx", tmp_path / "net.onnx")
    assert not result.problems and result.difference.share <= 1e-4
    sample.assert_matched_by(run_in_onnx(tmp_path / "net.onnx", sample.inputs))


@pytest.mark.parametrize("name", [m for m in MODELS if m.values[0] in NORMALISED])
def test_a_folded_deploy_net_matches_the_engine(name, samples, tmp_path):
    sample = samples(name)
    assert sample.export("deploy", tmp_path, fold=True).difference.share <= 1e-4
    net = netbrew.Net(tmp_path / "deploy.prototxt", tmp_path / "weights.caffemodel", netbrew.TEST)
    assert not {"BatchNorm", "Scale"} & {layer.type for layer in net.layers}
    for blob, values in sample.inputs.items():
        net.blobs[blob].reshape(*values.shape)
    outputs = net.forward(**sample.inputs)
    sample.assert_matched_by([outputs[blob] for blob in sample.outputs])


@pytest.mark.slow
def test_pytorch_matches_the_engine_and_can_train(samples):
    python, chosen = torch_python(), list(map(samples, ALL))
    for sample, outputs in zip(chosen, run_in_torch(python, chosen), strict=True):
        sample.assert_matched_by(outputs)


@pytest.mark.slow
def test_real_caffe_runs_the_deploy_exports(samples, tmp_path):
    python = caffe_python()
    jobs = [(name, False) for name in ALL if name != "segnet"] + [
        (name, True) for name in NORMALISED
    ]
    folders = [tmp_path / str(index) for index in range(len(jobs))]
    for (name, fold), folder in zip(jobs, folders, strict=True):
        samples(name).export("deploy", folder, fold=fold)
        np.savez(folder / "inputs.npz", **samples(name).inputs)
    run_script(python, CAFFE_SCRIPT, *folders)
    for (name, _), folder in zip(jobs, folders, strict=True):
        with np.load(folder / "outputs.npz") as outputs:
            samples(name).assert_matched_by([outputs[blob] for blob in samples(name).outputs])
