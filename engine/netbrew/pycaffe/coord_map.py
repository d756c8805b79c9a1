"""Where one top of a NetSpec lies in another, and the Crop that aligns them, as FCNs need.

A map is (axis, scale, shift): place x of a bottom becomes scale * x + shift in the top, along each
axis after `axis`. The axis is None while no layer has said.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from netbrew.layers.base import Category
from netbrew.layers.registry import is_a, layer_types
from netbrew.pycaffe.net_spec import Function, Top, layers

__all__ = [
    "AxisMismatchException", "UndefinedMapException", "compose", "conv_params", "coord_map",
    "coord_map_from_to", "crop", "crop_params", "inverse",
]  # fmt: skip

Map = tuple[int | None, Any, Any]

_SAME_PLACES: Map = None, 1, 0
_KEEPERS = ("Bias", "Dropout", "Eltwise", "Scale", "Split", "LRN")


class UndefinedMapException(Exception):
    """The layer's top has no places that answer to its bottom's."""


class AxisMismatchException(Exception):
    """Two layers count their spatial axes from different ones."""


def conv_params(fn: Function) -> tuple[int, Any, Any, Any]:
    """The channel axis, and the stride, the kernel's reach and the pad along each spatial one."""
    given = fn.params.get("convolution_param") or fn.params.get("pooling_param") or fn.params

    def sizes(name: str, default: int | None) -> Any:
        stem = name.removesuffix("_size")
        if f"{stem}_h" in given:
            return np.array([given[f"{stem}_h"], given[f"{stem}_w"]])
        if (value := given.get(name, default)) is None:
            raise UndefinedMapException(f"The {fn.type_name} layer has no kernel_size.")
        return np.array(value, ndmin=1)

    reach = (sizes("kernel_size", None) - 1) * sizes("dilation", 1) + 1
    return given.get("axis", 1), sizes("stride", 1), reach, sizes("pad", 0)


def crop_params(fn: Function) -> tuple[int, Any]:
    given = fn.params.get("crop_param", fn.params)
    return given.get("axis", 2), np.array(given.get("offset", 0), ndmin=1)


def coord_map(fn: Function) -> Map:
    name, kind = fn.type_name, layer_types().get(fn.type_name)
    if is_a(name, "Deconvolution"):
        axis, stride, reach, pad = conv_params(fn)
        return axis, stride, (reach - 1) / 2 - pad
    if is_a(name, "Convolution", "Pooling", "Im2col"):
        axis, stride, reach, pad = conv_params(fn)
        return axis, 1 / stride, (pad - (reach - 1) / 2) / stride
    if is_a(name, "Crop"):
        axis, offset = crop_params(fn)
        return axis - 1, 1, -offset
    is_pointwise = kind and kind.category in (Category.ACTIVATION, Category.NORMALIZATION)
    if is_pointwise or is_a(name, *_KEEPERS):
        return _SAME_PLACES
    raise UndefinedMapException(f"A {name} layer has no map of places.")


def compose(base_map: Map, next_map: Map) -> Map:
    """`next_map` is applied first."""
    (axis, scale, shift), (other, next_scale, next_shift) = base_map, next_map
    if None not in (axis, other) and axis != other:
        raise AxisMismatchException(f"One layer has its channels at axis {axis}, one at {other}.")
    return other if axis is None else axis, scale * next_scale, scale * next_shift + shift


def inverse(coord_map: Map) -> Map:
    axis, scale, shift = coord_map
    return axis, 1 / scale, -shift / scale


def coord_map_from_to(top_from: Top, top_to: Top) -> Map:
    """Through a blob from which both are made."""
    towards_first = dict(_ancestors(top_from))
    for shared, towards_second in _ancestors(top_to):
        if shared in towards_first:
            return compose(towards_second, inverse(towards_first[shared]))
    raise RuntimeError(
        "The two tops come from no common blob through layers that keep places, such as "
        "convolutions, poolings and activations."
    )


def _ancestors(top: Top) -> Iterator[tuple[Top, Map]]:
    """Each with the map from it to `top`, the nearest first."""
    found, seen = [(top, _SAME_PLACES)], {top}
    for later, onwards in found:
        yield later, onwards
        try:
            through = compose(onwards, coord_map(later.fn))
        except UndefinedMapException:
            continue
        # A Crop's second bottom only gives the size.
        bottoms = later.fn.inputs[: 1 if is_a(later.fn.type_name, "Crop") else None]
        found += [(bottom, through) for bottom in bottoms if bottom not in seen]
        seen.update(bottoms)


def crop(top_from: Top, top_to: Top) -> Any:
    """The top of a Crop that cuts the first to lie on the second. AssertionError is pycaffe's."""
    axis, scale, shift = coord_map_from_to(top_from, top_to)
    offsets = -np.array(shift, ndmin=1)
    if np.any(scale != 1):
        raise AssertionError(f"The tops differ in scale by {scale}, which no crop can undo.")
    if np.any(offsets < 0) or np.any(offsets != offsets.round()):
        raise AssertionError(f"The offset would be {offsets}. Pad so that it is whole and >= 0.")
    settings = {"axis": 2 if axis is None else axis + 1, "offset": offsets.astype(int).tolist()}
    return layers.Crop(top_from, top_to, crop_param=settings)
