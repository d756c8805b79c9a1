"""The weights of a run, for a Model that follows it."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from netbrew.errors import NetbrewError
from netbrew.net.weight_files import StoredBlob, StoredLayer
from netbrew.solver.solver import Solver

Caller = Callable[[Callable[[Solver], Any]], Future[Any]]  # runs a function on the run's thread


def live_weights(call: Caller, run_name: str) -> list[StoredLayer]:
    """A copy, taken between two iterations."""
    try:
        stored: list[StoredLayer] = call(_copy).result()
    except CancelledError:
        message = f'The run "{run_name}" has been closed. Choose one of its snapshots.'
        raise NetbrewError(message) from None
    return stored


def _copy(solver: Solver) -> list[StoredLayer]:
    return [
        StoredLayer(layer.name, {i: StoredBlob(b.data.copy()) for i, b in enumerate(layer.blobs)})
        for layer in solver.net.layers
        if layer.blobs
    ]
