"""Convolution in plain NumPy and double precision, and arrays that show stray writes."""

import itertools

import numpy as np

from netbrew.kernels.products.convolution import Axis, Geometry

_MARGIN = 256
_FENCE = 0x7FC0BEEF  # a NaN unlike the usual one


def geometry_of(batch, inputs, outputs, sizes, kernel, stride=1, pad=0, dilation=1, groups=1):
    settings = np.broadcast_arrays(sizes, kernel, stride, pad, dilation)
    axes = tuple(
        Axis(size, (size + 2 * p - d * (k - 1) - 1) // s + 1, k, s, p, d)
        for size, k, s, p, d in np.transpose(settings).tolist()
    )
    return Geometry(batch, inputs, outputs, groups, axes)


def shapes_of(geometry):
    """Of the inputs, the weights and the outputs."""
    batch, inputs, outputs, groups, axes = geometry
    return (
        (batch, inputs, *(axis.inputs for axis in axes)),
        (outputs, inputs // groups, *(axis.kernel for axis in axes)),
        (batch, outputs, *(axis.outputs for axis in axes)),
    )


def convolve(geometry, inputs, weights, output_diff):
    """The outputs, and the gradients of the inputs and the weights."""
    axes = geometry.axes

    def grouped(array, axis):
        shape = array.shape
        split = geometry.groups, shape[axis] // geometry.groups
        return array.astype(float).reshape(*shape[:axis], *split, *shape[axis + 1 :])

    x = np.pad(grouped(inputs, 1), [(0, 0)] * 3 + [(axis.pad, axis.pad) for axis in axes])
    w, dy = grouped(weights, 0), grouped(output_diff, 1)
    y, dx, dw = np.zeros_like(dy), np.zeros_like(x), np.zeros_like(w)
    flat_dy = dy.reshape(*dy.shape[:3], -1)
    for tap in itertools.product(*(range(axis.kernel) for axis in axes)):
        seen = [
            slice(k * a.dilation, k * a.dilation + (a.outputs - 1) * a.stride + 1, a.stride)
            for k, a in zip(tap, axes, strict=True)
        ]
        patch, factors = x[..., *seen], w[..., *tap]
        flat = patch.reshape(*patch.shape[:3], -1)
        y += (factors @ flat).reshape(y.shape)
        dx[..., *seen] += (factors.mT @ flat_dy).reshape(patch.shape)
        dw[..., *tap] = (flat_dy @ flat.mT).sum(0)
    dx = dx[..., *(slice(axis.pad, axis.pad + axis.inputs) for axis in axes)]
    return y.reshape(output_diff.shape), dx.reshape(inputs.shape), dw.reshape(weights.shape)


def fenced(values):
    """A copy with NaN on both sides, which spoils a result that reads it."""
    memory = np.full(values.size + 2 * _MARGIN, _FENCE, np.uint32).view(np.float32)
    inside = memory[_MARGIN : _MARGIN + values.size].reshape(values.shape)
    inside[...] = values
    return inside


def assert_fence_whole(array):
    fence = np.concatenate([array.base[:_MARGIN], array.base[-_MARGIN:]])
    assert (fence.view(np.uint32) == _FENCE).all()


def assert_matches(array, expected, tolerance=2e-5):
    """Within a share of the largest value, and with the fence around it whole."""
    assert_fence_whole(array)
    scale = max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(array, expected, rtol=0, atol=tolerance * scale)
