import pytest

from tests.engine.training.helpers import write_project


@pytest.fixture
def solver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_project(tmp_path / "project")
