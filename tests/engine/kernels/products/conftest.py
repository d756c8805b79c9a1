import pytest

from netbrew.kernels.runtime import set_threads


@pytest.fixture(autouse=True)
def _restore_threads():
    yield
    set_threads(None)
