"""Convolution, Deconvolution and InnerProduct, as a net drives them."""

import numpy as np
import pytest
from google.protobuf import text_format

from netbrew.blob import Blob
from netbrew.jit import Tape, cache
from netbrew.layers.base import LayerContext
from netbrew.layers.convolution import Convolution, Deconvolution
from netbrew.layers.inner_product import InnerProduct
from netbrew.proto.caffe_pb2 import LayerParameter
from tests.engine.kernels.products.oracle import convolve, geometry_of

CONVOLUTION = "convolution_param { num_output: 6 kernel_size: 3 stride: 2 pad: 1 group: 2 }"
LAYERS = [
    (Convolution, CONVOLUTION),
    (Deconvolution, CONVOLUTION),
    (InnerProduct, "inner_product_param { num_output: 7 }"),
    (InnerProduct, "inner_product_param { num_output: 7 transpose: true }"),
]


class Rig:
    """A layer between blobs full of random numbers."""

    def __init__(self, kind, settings, shape):
        param = text_format.Parse(f'bottom: "x" top: "y" {settings}', LayerParameter())
        self.layer, self.bottom, self.top = kind(param, LayerContext()), Blob(shape), Blob()
        self.layer.setup([self.bottom], [self.top])
        self.layer.param_propagate_down = [True, True]
        self.weights, self.bias = self.layer.blobs
        self.reshape(shape)

    def reshape(self, shape):
        self.bottom.reshape(*shape)
        self.layer.reshape([self.bottom], [self.top])
        rng = np.random.default_rng(0)
        for blob in self.bottom, self.top, self.weights, self.bias:
            blob.data, blob.diff = rng.standard_normal((2, *blob.shape))

    def run(self, to_bottom=True):
        self.layer.forward([self.bottom], [self.top])
        self.layer.backward([self.top], [to_bottom], [self.bottom])

    def results(self):
        return [
            a.copy() for a in (self.top.data, self.bottom.diff, self.weights.diff, self.bias.diff)
        ]


def assert_close(ours, expected):
    np.testing.assert_allclose(ours, expected.reshape(ours.shape), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("kind", "settings"), LAYERS)
def test_a_recording_does_all_the_work(kind, settings):
    direct, replayed = (Rig(kind, settings, (5, 4, 6, 7)) for _ in range(2))
    direct.run()
    untouched = replayed.results()
    with Tape().recording() as tape:
        replayed.run()
    np.testing.assert_equal(replayed.results(), untouched)
    tape.play()
    np.testing.assert_equal(replayed.results(), direct.results())


@pytest.mark.parametrize("wanted", range(3))
@pytest.mark.parametrize(("kind", "settings"), LAYERS)
def test_only_the_gradients_asked_for_are_written(kind, settings, wanted):
    whole, part = (Rig(kind, settings, (5, 4, 6, 7)) for _ in range(2))
    whole.run()
    before = part.results()
    part.layer.param_propagate_down = [wanted == 1, wanted == 2]
    part.run(to_bottom=wanted == 0)
    for index, gradient in enumerate(part.results()[1:]):
        assert_close(gradient, (whole.results() if index == wanted else before)[index + 1])


@pytest.mark.parametrize(("kind", "settings"), LAYERS)
def test_an_empty_batch_adds_no_gradient(kind, settings):
    rig = Rig(kind, settings, (0, 4, 6, 7))
    before = rig.results()
    rig.run()
    np.testing.assert_equal(rig.results(), before)


@pytest.mark.parametrize(("kind", "settings"), LAYERS)
def test_another_batch_size_compiles_nothing(kind, settings):
    rig = Rig(kind, settings, (2, 4, 6, 7))
    rig.run()
    compiled = list(cache.compiled)
    for batch in 1, 33:
        rig.reshape((batch, 4, 6, 7))
        rig.run()
    assert cache.compiled == compiled


def test_axes_before_the_channels_count_as_batch():
    rig = Rig(
        Convolution, "convolution_param { num_output: 5 kernel_size: 3 axis: 2 }", (2, 3, 4, 9)
    )
    geometry, bias_diff = geometry_of(6, 4, 5, (9,), 3), rig.bias.diff.copy()
    flat = rig.bottom.data.reshape(6, 4, 9), rig.weights.data, rig.top.diff.reshape(6, 5, 7)
    top, bottom_diff, _ = convolve(geometry, *flat)
    rig.run()
    assert_close(rig.top.data, top + rig.bias.data[:, None])
    assert_close(rig.bottom.diff, bottom_diff)
    assert_close(rig.bias.diff, bias_diff + flat[2].sum((0, 2)))


def test_a_bottom_with_no_spatial_axes_is_multiplied():
    rig = Rig(Convolution, "convolution_param { num_output: 5 kernel_size: 1 }", (3, 4))
    rig.run()
    assert_close(rig.top.data, rig.bottom.data @ rig.weights.data.T + rig.bias.data)
    assert_close(rig.bottom.diff, rig.top.diff @ rig.weights.data)


def test_a_kernel_that_overhangs_sees_zeros():
    settings = "convolution_param { num_output: 2 kernel_size: 4 stride: 3 }"
    rig = Rig(Convolution, settings, (2, 3, 3, 3))
    seen = rig.weights.data[:, :, :3, :3].reshape(2, -1)
    rig.run()
    assert_close(rig.top.data, rig.bottom.data.reshape(2, -1) @ seen.T + rig.bias.data)
    assert_close(rig.bottom.diff, rig.top.diff.reshape(2, 2) @ seen)
