"""Every layer's backward pass against finite differences."""

import numpy as np
import pytest

from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from tests.engine.layers.cases import CASES

STEP = 4e-3
BY_PHASE = ("BatchNorm", "BN", "Dropout", "Pooling")


def test_every_type_that_computes_has_a_case():
    computing = {name for name, kind in layer_types().items() if kind.category is not Category.DATA}
    assert {case.type for case in CASES} == computing - {"Python"}


def variants():
    for case in CASES:
        yield pytest.param(case, TRAIN, False, id=str(case))
        if case.type in BY_PHASE:
            yield pytest.param(case, TEST, False, id=f"{case} TEST")
        if layer_types()[case.type].in_place:
            yield pytest.param(case, TRAIN, True, id=f"{case} in place")


@pytest.mark.parametrize(("case", "phase", "in_place"), list(variants()))
def test_gradient(case, phase, in_place):
    net, random = case.build(phase, in_place), np.random.default_rng(2)
    node = net.nodes[-1]
    layer = node.layer
    assert node.in_place == (in_place and node.top[0].shape == node.bottom[0].shape)
    carried = {key: values.copy() for key, values in layer.carried_state().items()}

    def forward():
        for key, values in layer.carried_state().items():
            values[...] = carried[key]
        net.forward()

    def objective():
        forward()
        return sum((top.data * weight).sum() for top, weight in zip(tops, weights, strict=True))

    forward()
    net.reshape()
    tops = node.top[:1] if case.type == "Pooling" else node.top  # a mask has no gradient
    weights = [random.uniform(0.5, 1.5, top.shape) * random.choice([-1, 1]) for top in tops]
    inputs = [net.blobs[f"x{i}"] for i in range(len(case.bottoms)) if layer.differentiable(i)]
    learned = [b for b, flag in zip(layer.blobs, layer.param_propagate_down, strict=True) if flag]
    for blob in inputs + learned:
        blob.diff[...] = 3  # to be overwritten in a bottom, and added to in a parameter
    for top, weight in zip(tops, weights, strict=True):
        top.diff[...] = weight
    net.backward()

    for blob, gradient in [(b, b.diff.copy()) for b in inputs] + [(b, b.diff - 3) for b in learned]:
        values, allowed = blob.data.reshape(-1), 5e-3 * max(1, float(np.abs(gradient).max()))
        for index in random.permutation(blob.count)[:24]:
            original, ends = values[index], []
            for step in (STEP, -STEP):
                values[index] = original + step
                ends.append(objective())
            values[index] = original
            slope = (ends[0] - ends[1]) / (2 * STEP)
            assert gradient.flat[index] == pytest.approx(slope, abs=allowed)


@pytest.mark.parametrize("case", [case for case in CASES if case.bottoms], ids=str)
def test_backward_reads_only_what_the_layer_declares(case):
    def gradients(spoil):
        net = case.build()
        node = net.nodes[-1]
        net.forward()
        for top in node.top:
            top.diff[...] = np.random.default_rng(3).normal(size=top.shape)
        if spoil and not node.layer.tops_share_data:
            unread = [] if node.layer.backward_reads_bottom else node.bottom[:1]
            for blob in unread + ([] if node.layer.backward_reads_top else node.top):
                blob.data[...] = np.nan
        net.backward()
        return [blob.diff for blob in [*node.bottom, *node.layer.blobs]]

    for spoilt, whole in zip(gradients(True), gradients(False), strict=True):
        np.testing.assert_array_equal(spoilt, whole)
