"""The kernels as other processors would run them. The products have their own such test."""

from pathlib import Path

import pytest

from tests.engine.kernels.helpers import run_python

HERE = Path(__file__).parent
FILES = [HERE / f"test_{name}.py" for name in ("channels", "elementwise", "pooling", "softmax")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "target", [{"NETBREW_LANES": "4"}, {"NETBREW_LANES": "16"}, {"NETBREW_CPU": "generic"}], ids=str
)
def test_other_processors(target):
    code = """
        import sys, pytest
        from netbrew.jit import LANES
        assert LANES == int(sys.argv[1])
        sys.exit(pytest.main(["-qx", *sys.argv[2:]]))
    """
    files = [*FILES, HERE.parent / "solver/test_updates.py", HERE.parent / "net/test_fusion.py"]
    run_python(code, target.get("NETBREW_LANES", "4"), *map(str, files), **target)
