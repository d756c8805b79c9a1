import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netbrew as caffe
from tests.engine.nets import CLASSIFIER, FEED, LOSS, build, dense, inputs, layer, weights

DEPLOY = "force_backward: true\n" + inputs(x=(4, 3)) + dense("a", "x", 5) + dense("y", "a", 2)


@pytest.fixture
def deploy_file(tmp_path):
    (tmp_path / "déploy net.prototxt").write_text(DEPLOY)
    return tmp_path / "déploy net.prototxt"


def test_every_public_name_exists():
    assert [name for name in caffe.__all__ if getattr(caffe, name) is None] == []
    assert {"Convolution", "Python"} <= set(caffe.layer_type_list())


def test_names_are_pycaffes():
    net = build(CLASSIFIER + layer("top1", "Accuracy", "scores label"))
    assert (net.inputs, net.outputs) == (["x", "label"], ["loss", "top1"])
    assert list(net.params) == ["hidden", "scores"]
    assert net.bottom_names["loss"] == ["scores_scores_0_split_0", "label_input_1_split_0"]
    assert net.layer_dict["scores_scores_0_split"].type == "Split"
    assert net.blob_loss_weights["loss"] == 1


def test_keyword_inputs_and_partial_passes(deploy_file):
    net = caffe.Net(deploy_file, caffe.TEST)
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    first, second = net.params["a"][0].data, net.params["y"][0].data
    assert list(net.forward(x=x, end="a")) == ["a"]
    assert not net.blobs["y"].data.any()
    np.testing.assert_allclose(net.forward(start="y")["y"], x @ first.T @ second.T, atol=1e-4)
    gradient = net.backward(y=np.ones((4, 2)))["x"]
    np.testing.assert_allclose(gradient, np.ones((4, 2)) @ second @ first, atol=1e-5)


def test_forward_all_takes_any_number_of_samples():
    net, x = build(DEPLOY), np.random.default_rng(0).normal(size=(9, 3))
    matrix = net.params["y"][0].data @ net.params["a"][0].data
    np.testing.assert_allclose(net.forward_all(x=x)["y"], x @ matrix.T, atol=1e-5)
    _, diffs = net.forward_backward_all(x=x, y=np.ones((9, 2)))
    np.testing.assert_allclose(diffs["x"], np.ones((9, 2)) @ matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"z": np.zeros((4, 3))}, "the net takes x"),
        ({"x": np.zeros((1, 3))}, "1×3, and the blob is 4×3"),
        ({"x": np.zeros((4, 7))}, "4×7, and the blob is 4×3"),
        ({"end": "nowhere"}, "no layer"),
        ({"blobs": ["nothing"]}, "no blob"),
    ],
)
def test_wrong_call_is_explained(arguments, words):
    with pytest.raises(caffe.NetbrewError, match=words):
        build(DEPLOY).forward(**arguments)


def test_a_reshape_that_the_weights_forbid_names_the_layer():
    net = build(DEPLOY)
    net.blobs["x"].reshape(4, 9)
    with pytest.raises(caffe.NetbrewError, match='line 3: layer "a"'):
        net.forward()
    net.blobs["x"].reshape(6, 3)
    assert net.forward()["y"].shape == (6, 2)


def test_both_constructors_load_weights(deploy_file, tmp_path):
    trained = build(DEPLOY)
    trained.save(tmp_path / "w.caffemodel")
    old_way = caffe.Net(str(deploy_file), str(tmp_path / "w.caffemodel"), caffe.TEST)
    new_way = caffe.Net(deploy_file, caffe.TEST, weights=tmp_path / "w.caffemodel")
    assert weights(old_way) == weights(new_way) == weights(trained)


def test_set_random_seed_repeats_the_fillers(deploy_file):
    def pair():
        caffe.set_random_seed(5)
        return [weights(caffe.Net(deploy_file, caffe.TEST)) for _ in range(2)]

    first, second = pair()
    assert [first, second] == pair() and first != second


def test_share_with_uses_the_same_memory():
    owner, other = build(DEPLOY), build(DEPLOY, caffe.TEST)
    other.forward()
    other.share_with(owner)
    owner.params["y"][0].data[...] = 0
    owner.params["y"][1].data[...] = 7
    assert (other.forward()["y"] == 7).all()


CHAINABLE = ["ReLU", "Sigmoid", "TanH", "Dropout", "Scale", "BatchNorm", "PReLU", "ELU", "Softmax"]


@given(st.lists(st.sampled_from(CHAINABLE), min_size=1, max_size=4), st.booleans())
def test_working_in_place_changes_no_gradient(kinds, after_a_view):
    def gradients(in_place):
        text, blob = FEED + dense("h", "x", 5) + layer("act", "TanH", "h"), "act"
        if after_a_view:
            text, blob = text + layer("flat", "Flatten", blob), "flat"
        for index, kind in enumerate(kinds):
            top = blob if in_place else f"top{index}"
            text, blob = text + layer(f"l{index}", kind, blob, top), top
        net = build(text + dense("scores", blob, 3) + LOSS)
        net.forward()
        net.backward()
        return np.concatenate([each.blob.diff.ravel() for each in net.parameters])

    np.testing.assert_allclose(gradients(True), gradients(False), rtol=1e-4, atol=1e-6)


def test_python_layers_need_leave():
    body = 'python_param { module: "never_imported" layer: "L" }'
    with pytest.raises(caffe.NetbrewError, match=r'layer "mine".*--allow-python'):
        build(FEED + layer("mine", "Python", "x", body=body))


def test_passes_by_position_give_the_loss_and_the_same_gradients():
    net, twin = build(CLASSIFIER), build(CLASSIFIER)
    last = len(net.layers) - 1
    assert net._forward(0, 1) == 0
    assert net._forward(2, last) == twin.forward()["loss"]
    net._backward(last, 2)
    assert not net.params["hidden"][0].diff.any()
    net._backward(1, 0)
    twin.backward()
    assert np.array_equal(net.params["hidden"][0].diff, twin.params["hidden"][0].diff)


def test_forward_all_of_no_samples_gives_empty_outputs():
    net = build(inputs(x=(4, 3)) + dense("y", "x", 2))
    assert net.forward_all(x=np.zeros((0, 3)))["y"].shape == (0, 2)


def test_a_layer_that_only_seems_in_place_hides_no_input_or_result():
    text = inputs(x=(4, 3)) + layer("abs", "AbsVal", "x", "x") + dense("y", "x", 2)
    net = build("force_backward: true " + text + layer("again", "AbsVal", "y", "y"))
    net.params["y"][0].data = -1
    net.blobs["x"].data = -2
    assert (net.forward(end="y")["y"] == -6).all()
    assert (net.forward()["y"] == 6).all()
    assert (net.backward(y=np.ones((4, 2)))["x"] == -2).all()


def test_an_in_place_layer_that_adds_axes_leaves_its_producers_top_alone():
    start = inputs(x=(2, 3)) + layer("y", "Exp", "x")
    settings = "mvn_param { across_channels: true }"
    net = build(start + layer("mvn", "MVN", "y", "y", settings))
    wanted = build(start + layer("mvn", "MVN", "y", "z", settings)).forward()["z"]
    for _ in range(2):
        assert np.array_equal(net.forward()["y"], wanted)
