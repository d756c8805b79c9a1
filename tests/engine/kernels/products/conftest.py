import numpy as np
import pytest

from netbrew.jit import set_threads
from netbrew.kernels.products import machine
from tests.engine.kernels.products.oracle import assert_fence_whole, fenced


@pytest.fixture(autouse=True)
def _restore_threads():
    yield
    set_threads(None)


@pytest.fixture(autouse=True)
def _spoilt_scratch(monkeypatch):
    """Other layers leave anything in scratch memory, so a plan may read only what it wrote."""
    given = []

    def shared(count):
        given.append(fenced(np.full(count, np.nan)))
        return given[-1]

    monkeypatch.setattr(machine, "Shared", shared)
    yield
    for memory in given:
        assert_fence_whole(memory)
