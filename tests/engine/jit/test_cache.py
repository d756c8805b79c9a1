import types

import pytest

from netbrew.jit import FloatPtr, cache, helper
from netbrew.jit.fingerprint import fingerprint
from tests.engine.kernels.helpers import run_python


def fingerprint_of(constant="1", body="x + STEP", unrelated="0"):
    library = types.ModuleType("library")
    exec(f"STEP = {constant}\nOTHER = {unrelated}\ndef step(x): return {body}", vars(library))
    names = {"library": library, "__name__": "user"}
    exec("def kernel(x): return library.step(x)", names)
    return fingerprint(names["kernel"])


def test_a_fingerprint_follows_helpers_and_constants_into_other_files():
    assert fingerprint_of() == fingerprint_of(unrelated="5")
    assert len({fingerprint_of(), fingerprint_of("2"), fingerprint_of(body="x - STEP")}) == 3
    with pytest.raises(TypeError, match="stale"):
        fingerprint_of("object()")


@helper
def half(value):
    return value / 2


def halve(part: int, parts: int, x: FloatPtr):
    x[0] = half(x[0])


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Loads a kernel as a new process would, and tells whether it had to be compiled."""
    monkeypatch.setenv("NETBREW_HOME", str(tmp_path))

    def load():
        monkeypatch.setattr(cache, "_addresses", {})
        monkeypatch.setattr(cache, "compiled", [])
        assert cache.address_of(halve, [FloatPtr])
        return len(cache.compiled)

    return load


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:99] + b[:-99]])
def test_a_damaged_file_is_replaced(compilations, tmp_path, damage):
    assert (compilations(), compilations()) == (1, 0)
    (file,) = (tmp_path / "cache" / "kernels").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert (compilations(), compilations()) == (1, 0)


def test_kernels_work_where_no_cache_can_be_written(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert (compilations(), compilations()) == (1, 1)


def test_the_layers_import_neither_numba_nor_llvm():
    code = """
        import sys
        from netbrew.layers.registry import layer_types
        layer_types()
        print({"numba", "llvmlite.binding"} & set(sys.modules))
    """
    assert run_python(code) == "set()"
