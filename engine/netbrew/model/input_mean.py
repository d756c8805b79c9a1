"""The mean of a net's training inputs, as its first BatchNorm has kept it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netbrew.data.source import Array
from netbrew.layers.registry import is_a
from netbrew.model.deploy_net import DeployNet
from netbrew.net.weight_files import StoredLayer

_DUST = 1e-3  # so that a filter which has decayed to nothing proves nothing
_LEAST_EXPLAINED = 0.9  # of the channels' means, by one mean of the input


def input_mean(deploy: DeployNet, weights: Sequence[StoredLayer]) -> float | None:
    """None unless that BatchNorm follows the input or the first convolution, and its variances
    are small enough for inputs between 0 and 1."""
    stored = {layer.name: [each.values for each in layer.blobs.values()] for layer in weights}
    blob, sums = next(iter(deploy.inputs), ""), None
    biases: Array = np.zeros(())
    reaches: Array = np.ones(())  # how far a change of 1 in the input can move each channel
    for param in (each.param for each in deploy.definition.layers):
        if param.bottom[:1] != [blob] or not param.top:
            continue
        blob, own = param.top[0], stored.get(param.name, [])
        if is_a(param.type, "BatchNorm") and len(own) == 3 and own[2].any():
            means = own[0].ravel() / own[2].sum() - biases
            if means.any() and np.any(own[1].ravel() / own[2].sum() > (reaches / 2) ** 2):
                break
            if sums is None and means.any():
                return float(means.mean())
            if sums is not None and sums.shape == means.shape and sums.any():
                mean = float(sums @ means / (sums @ sums))
                return mean if mean * (sums @ means) > _LEAST_EXPLAINED * (means @ means) else None
        elif param.type == "Convolution" and own and sums is None:
            sums = own[0].reshape(len(own[0]), -1).sum(axis=1)
            reaches = np.abs(own[0]).reshape(len(own[0]), -1).sum(axis=1) + _DUST
            biases = own[1].ravel() if own[1:] else biases
        elif not (param.type == "Scale" and own and np.all(own[0] == 1) and not np.any(own[1:])):
            break
    return None
