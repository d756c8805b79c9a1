"""Weights for a net that has none, which keep its values of a usual size from end to end."""

import numpy as np


def randomise(net):
    random = np.random.default_rng(0)
    for layer in net.layers:
        for index, blob in enumerate(layer.blobs):
            if layer.type == "BatchNorm" and index:
                blob.data = random.uniform(1, 2, blob.shape)
            elif blob.data.ndim > 1 and layer.is_linear and not index:
                deviation = np.sqrt(1.7 / blob.data[0].size)
                blob.data = random.standard_normal(blob.shape, np.float32) * deviation
            elif index or layer.type in ("BatchNorm", "Bias"):
                blob.data = random.normal(0, 0.1, blob.shape)
            else:
                blob.data = random.uniform(0.6, 1.1, blob.shape)
