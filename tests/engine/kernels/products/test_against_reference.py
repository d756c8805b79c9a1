"""The layers against the plain loops, on shapes small enough for those."""

import numpy as np
import pytest

from netbrew.kernels import reference
from tests.engine.kernels.products.oracle import convolve, geometry_of
from tests.engine.layers.cases import case


def run(layer_case):
    """The bottom, weights and bias, then the top's data and diff, then the three gradients."""
    net = layer_case.build()
    net.forward()
    top = net.blobs["y0"]
    top.diff[...] = np.random.default_rng(0).normal(size=top.shape)
    net.backward()
    blobs = [net.blobs["x0"], *net.params["subject"]]
    return [b.data.astype(float) for b in blobs], top.data, top.diff, [b.diff for b in blobs]


def assert_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=0, atol=2e-5 * np.abs(other).max())


@pytest.mark.parametrize(
    ("inputs", "outputs", "kernel", "stride", "pad", "dilation", "groups"),
    [(2, 3, 3, 1, 1, 1, 1), (4, 6, 2, 2, 0, 2, 2), (8, 8, 3, 1, 1, 1, 1), (4, 4, 3, 2, 2, 1, 4)],
)
def test_convolution(inputs, outputs, kernel, stride, pad, dilation, groups):
    settings = (
        f"num_output: {outputs} kernel_size: {kernel} stride: {stride} pad: {pad} "
        f"dilation: {dilation} group: {groups}"
    )
    (x, weight, bias), top, top_diff, diffs = run(case("Convolution", settings, (2, inputs, 5, 6)))
    window = reference.Window(*(reference.Axis(n, kernel, stride, pad, dilation) for n in (5, 6)))
    expected = [np.zeros(each.shape) for each in (top, *diffs)]
    reference.convolution_forward(x, weight, bias, expected[0], window)
    reference.convolution_backward(top_diff, x, weight, *expected[1:], window)
    assert_close([top, *diffs], expected)
    # Larger shapes and other numbers of axes are tested against this quicker form of the loops.
    geometry = geometry_of(2, inputs, outputs, (5, 6), kernel, stride, pad, dilation, groups)
    y, *gradients = convolve(geometry, x, weight, top_diff)
    assert_close([y + bias[:, None, None], *gradients], expected[:3])


@pytest.mark.parametrize(("batch", "inputs", "outputs"), [(1, 7, 3), (5, 33, 18)])
def test_inner_product(batch, inputs, outputs):
    layer = case("InnerProduct", f"num_output: {outputs}", (batch, inputs))
    (x, weight, bias), top, top_diff, diffs = run(layer)
    expected = [np.zeros(each.shape) for each in (top, *diffs)]
    reference.inner_product_forward(x, weight, bias, expected[0])
    reference.inner_product_backward(top_diff, x, weight, *expected[1:])
    assert_close([top, *diffs], expected)
