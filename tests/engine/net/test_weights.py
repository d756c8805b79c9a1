import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew import TEST, NetbrewError
from netbrew.blob import from_array, to_array
from tests.engine.nets import CLASSIFIER, FEED, build, dense, weights


@pytest.fixture(params=["save", "save_hdf5"])
def saved(request, tmp_path):
    net = build(CLASSIFIER.replace('name: "hidden"', 'name: "stage/hidden"'))
    getattr(net, request.param)(tmp_path / "w")
    return net, tmp_path / "w"


def test_loading_says_what_became_of_each_layer(saved):
    trained, path = saved
    net = build(FEED + dense("stage/hidden", "x", 5) + dense("fresh", "stage/hidden", 2), TEST)
    report = net.copy_from(path)
    assert (report.matched, report.missing, report.unused) == (
        ["stage/hidden"],
        ["fresh"],
        ["scores"],
    )
    assert (net.params["stage/hidden"][0].data == trained.params["stage/hidden"][0].data).all()


def test_another_shape_is_refused_and_nothing_is_loaded(saved):
    net = build(FEED + dense("stage/hidden", "x", 5) + dense("scores", "stage/hidden", 7), TEST)
    before = weights(net)
    with pytest.raises(NetbrewError, match=r'"scores".*3×5 and 3.*7×5 and 7.*rename'):
        net.copy_from(saved[1])
    assert weights(net) == before


@pytest.mark.parametrize("keep", [0, 0.3, 0.7])
def test_a_cut_file_is_named(saved, keep):
    net, path = saved
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])
    with pytest.raises(NetbrewError, match="not a whole caffemodel") as refusal:
        net.copy_from(path)
    assert refusal.value.problems[0].file == path


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=5),
    st.floats(0.5, 2),
)
def test_a_mutated_file_loads_or_is_refused(saved, changes, keep):
    net, path = saved
    content = bytearray(path.read_bytes())
    for where, byte in changes:
        content[int(where * len(content))] = byte
    mutated = path.with_name("mutated")
    mutated.write_bytes(content[: int(keep * len(content))])
    with contextlib.suppress(NetbrewError):
        report = net.copy_from(mutated)
        assert sorted(report.matched + report.missing) == ["scores", "stage/hidden"]


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 1, 4, 1, 3)])
def test_arrays_survive_the_wire(shape):
    data = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    proto = from_array(data, -data)
    np.testing.assert_array_equal(to_array(proto), data, strict=True)
    np.testing.assert_array_equal(to_array(proto, diff=True), -data, strict=True)


def test_weights_from_a_diverged_run_are_pointed_out(tmp_path):
    net = build(CLASSIFIER)
    net.params["scores"][1].data[0] = np.nan
    net.save(tmp_path / "diverged.caffemodel")
    assert "diverged: scores." in str(net.copy_from(tmp_path / "diverged.caffemodel"))
