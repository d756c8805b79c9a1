"""A net's outputs as the numbers that a log reports, for one pass or as the mean of a test."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Floats
from netbrew.errors import NetbrewError
from netbrew.layers.forks.detection_evaluate import DetectionEvaluate, average_precisions
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import SolverParameter


class Output(NamedTuple):
    """One value of a net's output blob."""

    name: str
    value: float
    loss_weight: float
    offset: int | None = None  # within the blob, if it holds more than one value


def outputs_of(net: Net) -> list[Output]:
    """What the net's outputs hold now, in Caffe's order."""
    return _listed(net, {name: net.blobs[name].data for name in net.outputs}, SolverParameter())


def walk_test(
    net: Net, batches: int, solver: SolverParameter | None = None
) -> Generator[int, None, list[Output]]:
    """Yields the number of batches done after each, and returns the outputs' means.

    A DetectionEvaluate's rows become one mean average precision, of the kind that `solver` says.
    """
    totals: dict[str, NDArray[np.float64]] = {}
    matches: dict[str, list[Floats]] = {name: [] for name in _detection_scores(net)}
    for batch in range(batches):
        net.executor.forward()
        for name in net.outputs:
            if name in matches:
                matches[name].append(net.blobs[name].data.copy())
                continue
            values = net.blobs[name].data.astype(np.float64)
            if name in totals and totals[name].shape != values.shape:
                raise NetbrewError(
                    f'The output "{name}" changes shape between test batches, so it has no mean. '
                    "Feed it to a Silence layer, or detections to a DetectionEvaluate.",
                    file=net.analysis.net.path,
                )
            with np.errstate(invalid="ignore"):
                totals[name] = totals[name] + values if name in totals else values
        yield batch + 1
    results = {
        name: np.concatenate(matches[name], 2) if name in matches else totals[name] / batches
        for name in (net.outputs if batches > 0 else ())
    }
    return _listed(net, results, solver or SolverParameter())


def _detection_scores(net: Net) -> list[str]:
    return [node.top_names[0] for node in net.nodes if isinstance(node.layer, DetectionEvaluate)]


def _listed(net: Net, arrays: dict[str, NDArray[Any]], solver: SolverParameter) -> list[Output]:
    outputs, scored = [], _detection_scores(net)
    for name, array in arrays.items():
        if name in scored:
            by_class = average_precisions(array[0, 0], solver.ap_version)
            outputs.append(Output(name, sum(by_class.values()) / max(len(by_class), 1), 0.0))
            shown = by_class.items() if solver.show_per_class_result else ()
            outputs += [Output(f"{name}/class{label}", value, 0.0) for label, value in shown]
        else:
            outputs += [
                Output(name, value, net.blob_loss_weights[name], offset if array.size > 1 else None)
                for offset, value in enumerate(array.ravel().tolist())
            ]
    return outputs
