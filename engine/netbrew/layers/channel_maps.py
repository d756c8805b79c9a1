"""Layers that only scale and shift each channel, and so can be folded into the one before."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Shape
from netbrew.layers.activations import Power
from netbrew.layers.base import Layer
from netbrew.layers.batch_norm import BatchNorm
from netbrew.layers.forks.bn import BN
from netbrew.layers.scale import Bias, Scale

Doubles = NDArray[np.float64]


def channel_map(layer: Layer | None, bottoms: Sequence[Shape]) -> tuple[Doubles, Doubles] | None:
    """The factor and the shift of each channel, or of all, if that is all that a layer does."""
    if isinstance(layer, BatchNorm) and layer.uses_stored_statistics:
        mean, variance = (np.asarray(each, np.float64) for each in layer.stored_statistics())
        with np.errstate(all="ignore"):
            factor = 1 / np.sqrt(variance + layer.layer_param.batch_norm_param.eps)
            return factor, -mean * factor
    if isinstance(layer, BN) and not layer.from_batch:
        factor, shift = (np.asarray(each, np.float64) for each in layer.factors_and_shifts())
        return factor, shift
    if isinstance(layer, Power) and (power := layer.layer_param.power_param).power == 1:
        return np.array(power.scale), np.array(power.shift)
    if not isinstance(layer, Scale | Bias) or len(bottoms) > 1:
        return None
    if layer.span(bottoms) not in ((1, 2), (0, 0)):
        return None
    weights = [np.asarray(blob.data, np.float64) for blob in layer.blobs]
    if isinstance(layer, Bias):
        return np.ones(()), weights[0]
    factor, shift, *_ = *weights, np.zeros(())
    return factor, shift
