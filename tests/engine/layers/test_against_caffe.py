"""Options that the conformance cases do not combine, run in real Caffe."""

import numpy as np
import pytest

from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import parse_net
from tests.engine.layers.cases import CASES, seed_weights
from tests.peers import caffe_python, run_script

pytestmark = pytest.mark.slow

# A Bias before each differentiable bottom makes Caffe send it a gradient without being forced to.
SCRIPT = """
import sys, caffe, numpy as np
for stem in sys.argv[1:]:
    print(stem, flush=True)
    net = caffe.Net(stem + ".prototxt", caffe.TEST, weights=stem + ".caffemodel")
    given, found = np.load(stem + ".npz"), {}
    for name in net.inputs:
        net.blobs[name].data[...] = given[name]
    net.forward()
    for name in net.top_names["subject"]:
        found[name] = net.blobs[name].data.copy()
        net.blobs[name].diff[...] = given[name]
    if given["backward"]:
        net.backward()
        for name, blobs in net.params.items():
            for index, blob in enumerate(blobs):
                found[name + str(index)] = blob.diff
    np.savez(stem + "_found.npz", **found)
"""
COMPARED = [case for case in CASES if case.like_caffe]


def prepare(case, stem):
    layer = case.build(TEST).layers[-1]
    *inputs, subject = case.text().splitlines()
    for index in filter(layer.differentiable, range(len(case.bottoms))):
        if case.type != "Threshold":
            wiring = f'bottom: "x{index}" top: "b{index}" bias_param {{ axis: 0 num_axes: -1 }}'
            inputs.append(f'layer {{ name: "b{index}" type: "Bias" {wiring} }}')
            subject = subject.replace(f'"x{index}"', f'"b{index}"')
    learns = bool(case.tops and (len(inputs) > len(case.bottoms) or layer.blobs))
    subject = subject.removesuffix("}") + "loss_weight: 1 " * case.tops * learns + "}"
    text = "\n".join([*inputs, subject])
    net = Net.build(parse_net(text), TEST)
    seed_weights(net)
    for name, blobs in net.params.items():
        blobs[0].data *= name == "subject"
    stem.with_suffix(".prototxt").write_text(text)
    net.save(stem.with_suffix(".caffemodel"))
    given = case.inputs()
    net.forward(**given)
    net.reshape()
    ours = {}
    for name in net.top_names["subject"]:
        ours[name] = net.blobs[name].data.copy()
        given[name] = np.random.default_rng(0).normal(size=ours[name].shape)
        net.blobs[name].diff[...] = given[name]
    np.savez(stem.with_suffix(".npz"), backward=learns, **given)
    if learns:
        net.backward()
        for name, blobs in net.params.items():
            ours |= {f"{name}{index}": blob.diff for index, blob in enumerate(blobs)}
    return ours


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    python, folder = caffe_python(), tmp_path_factory.mktemp("caffe")
    stems = {case: folder / f"{case.type}{index}" for index, case in enumerate(COMPARED)}
    ours = {case: prepare(case, stem) for case, stem in stems.items()}
    run_script(python, SCRIPT, *stems.values())
    return {case: (ours[case], f"{stem}_found.npz") for case, stem in stems.items()}


@pytest.mark.parametrize("case", COMPARED, ids=str)
def test_values_and_gradients_are_caffes(case, results):
    ours, path = results[case]
    with np.load(path) as theirs:
        assert ours.keys() == theirs.keys()
        for key, expected in theirs.items():
            assert ours[key].shape == expected.shape, key
            allowed = 1e-4 * max(np.abs(expected).max(), 0.01)
            np.testing.assert_allclose(ours[key], expected, rtol=0, atol=allowed, err_msg=key)
