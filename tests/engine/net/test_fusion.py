import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from netbrew.net.fusion import FusedLayers, fuse
from netbrew.net.net import Net
from netbrew.net.runners import make_runners
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net
from tests.engine.kernels.helpers import close, divided_among, normal, shapes, thread_counts

DRAWN = '{ type: "gaussian" }'
LAYERS = {
    "norm": 'type: "BatchNorm"',
    "scale": f'type: "Scale" scale_param {{ bias_term: true filler {DRAWN} bias_filler {DRAWN} }}',
    "scale all": f'type: "Scale" scale_param {{ axis: 0 num_axes: -1 filler {DRAWN} }}',
    "relu": 'type: "ReLU"',
    "leaky": 'type: "ReLU" relu_param { negative_slope: -0.5 }',
    "prelu": 'type: "PReLU"',
    "dropout": 'type: "Dropout"',
}
kinds = st.sampled_from([*LAYERS, "norm", "scale", "relu"])
sequences = st.lists(st.tuples(kinds, st.sampled_from([True, True, False])), min_size=1, max_size=6)
USUAL = [("norm", True), ("scale", True), ("relu", True)]


def build(shape, sequence, phase):
    dims = " ".join(f"dim: {size}" for size in shape)
    text = f'layer {{ name: "x" type: "Input" top: "x" input_param {{ shape {{ {dims} }} }} }}'
    last = "x"
    for index, (kind, in_place) in enumerate([("prelu", False), *sequence]):
        top = last if in_place else f"top{index}"
        text += f'layer {{ name: "l{index}" bottom: "{last}" top: "{top}" {LAYERS[kind]} }}'
        last = top
    net = Net.build(parse_net(text), phase, seed=1, force_backward=True)
    for layer in net.layers:
        for blob in layer.blobs if layer.type == "BatchNorm" else ():
            blob.data = 1 + normal(blob.shape) ** 2
    net.blobs["x"].data, net.blobs[last].diff = normal(shape), normal(shape, 1)
    return net


def arrays(net):
    blobs = [blob for node in net.nodes for blob in (*node.top, *node.layer.blobs)]
    return [array for blob in blobs for array in (blob.data, blob.diff)]


@settings(max_examples=120)
@given(shapes, sequences, st.sampled_from([TRAIN, TEST]), thread_counts)
@example((3, 5, 7, 7), USUAL * 2, TRAIN, 2)
@example((3, 21), USUAL, TRAIN, 3)
@example((3, 5, 4, 4), [("norm", False), *USUAL[1:]], TRAIN, 2)
@example((3, 5, 4, 4), [("relu", True), *USUAL, ("dropout", True)], TEST, 2)
def test_a_whole_pass_leaves_the_bits_of_single_steps(shape, sequence, phase, count):
    whole, stepped = build(shape, sequence, phase), build(shape, sequence, phase)
    indexes = range(len(stepped.nodes))
    with divided_among(count):
        whole.executor.forward_backward()
        for index in indexes:
            stepped.executor.forward(index, index + 1)
        for index in reversed(indexes):
            stepped.executor.backward(index, index + 1)
    for ours, theirs in zip(arrays(whole), arrays(stepped), strict=True):
        np.testing.assert_array_equal(ours.view(np.int32), theirs.view(np.int32))


@given(shapes, sequences)
def test_working_in_place_changes_no_gradient(shape, sequence):
    apart = [(kind, False) for kind, _ in sequence]
    nets = build(shape, sequence, TRAIN), build(shape, apart, TRAIN)
    for net in nets:
        net.executor.forward_backward()
    close(nets[0].blobs["x"].diff, nets[1].blobs["x"].diff, 0)
    for ours, theirs in zip(nets[0].parameters, nets[1].parameters, strict=True):
        close(ours.blob.diff, theirs.blob.diff, 0)


def test_the_usual_three_layers_do_fuse():
    runners = make_runners(build((2, 3, 4, 4), USUAL, TRAIN).nodes)
    for backward in (False, True):
        chain = fuse(runners, backward)[-1]
        assert isinstance(chain, FusedLayers) and chain.runners == runners[-3:]
