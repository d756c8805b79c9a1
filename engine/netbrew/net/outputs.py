"""A net's outputs as the numbers that a log reports, for one pass or as the mean of a test."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.errors import NetbrewError
from netbrew.net.net import Net


class Output(NamedTuple):
    """One value of a net's output blob."""

    name: str
    value: float
    loss_weight: float
    offset: int | None = None  # within the blob, if it holds more than one value


def outputs_of(net: Net) -> list[Output]:
    """What the net's outputs hold now, in Caffe's order."""
    return _listed(net, {name: net.blobs[name].data for name in net.outputs})


def walk_test(net: Net, batches: int) -> Generator[int, None, list[Output]]:
    """Yields the number of batches done after each, and returns the outputs' means."""
    totals: dict[str, NDArray[np.float64]] = {}
    for batch in range(batches):
        net.executor.forward()
        for name in net.outputs:
            values = net.blobs[name].data.astype(np.float64)
            if name in totals and totals[name].shape != values.shape:
                raise NetbrewError(
                    f'The output "{name}" changes shape between test batches, so it has no mean. '
                    "Feed it to a Silence layer.",
                    file=net.analysis.net.path,
                )
            with np.errstate(invalid="ignore"):
                totals[name] = totals[name] + values if name in totals else values
        yield batch + 1
    return _listed(net, {name: total / batches for name, total in totals.items()})


def _listed(net: Net, arrays: dict[str, NDArray[Any]]) -> list[Output]:
    return [
        Output(name, value, net.blob_loss_weights[name], offset if array.size > 1 else None)
        for name, array in arrays.items()
        for offset, value in enumerate(array.ravel().tolist())
    ]
