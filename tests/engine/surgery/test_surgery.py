import numpy as np
import pytest

from netbrew import Model, NetbrewError, surgery
from netbrew.data.preprocessing import Preprocessing
from netbrew.project.templates import from_template
from tests.engine.labelled_pictures import drawn, save
from tests.engine.nets import dense, layer
from tests.engine.small_models import CNN, saved_model

DATA = np.random.default_rng(1).normal(size=(2, 3, 14, 14)).astype(np.float32)
FLATTENED = CNN.replace(
    dense("fc1", "stage/conv2", 8),
    layer("flat", "Flatten", "stage/conv2") + dense("fc1", "flat", 8),
)


def types(model):
    return [each.param.type for each in model.net.layers]


def answer(model, data=DATA):
    (values,) = model.forward(data=data).values()
    return values


def reopened(result, folder):
    (folder / "new.prototxt").write_text(result.model.net.text)
    result.model.save(folder / "new.caffemodel")
    return Model(folder / "new.prototxt", folder / "new.caffemodel")


@pytest.mark.parametrize("text", [CNN, FLATTENED])
@pytest.mark.parametrize(
    ("operate", "gone"),
    [
        (surgery.fold_batch_norm, "BatchNorm"),
        (surgery.to_convolution, "InnerProduct"),
        (surgery.undo_in_place, None),
    ],
)
def test_the_outputs_stay(tmp_path, text, operate, gone):
    model = saved_model(tmp_path, text)
    result = operate(model)
    assert result.change.share < 1e-5
    assert gone not in types(result.model)
    assert "must survive" in result.model.net.text
    np.testing.assert_allclose(
        answer(reopened(result, tmp_path)).reshape(2, 4), answer(model), 1e-4
    )


def test_each_layer_gets_its_own_top(tmp_path):
    tops = [
        each.param.top[0] for each in surgery.undo_in_place(saved_model(tmp_path)).model.net.layers
    ]
    assert len(set(tops)) == len(tops)


def test_a_cut_net_gives_the_blob(tmp_path):
    model = saved_model(tmp_path)
    result, net = surgery.cut_at(model, "stage/conv2"), model.open_net()
    net.blobs["data"].reshape(*DATA.shape)
    net.forward(data=DATA)
    assert types(result.model)[-1] == "ReLU"
    np.testing.assert_allclose(answer(result.model), net.blobs["stage/conv2"].data, 1e-4, 1e-5)


def test_a_convolutional_net_slides_over_a_larger_input(tmp_path):
    model = saved_model(
        tmp_path, CNN.replace("pad: 1", "").replace("size: 3 stride", "size: 2 stride")
    )
    result = surgery.resize_input(surgery.to_convolution(model).model, 18, 14)
    large = np.random.default_rng(2).normal(size=(1, 3, 18, 14)).astype(np.float32)
    assert result.change.largest < 1e-6
    np.testing.assert_allclose(
        answer(result.model, large)[:, :, 2, 0], answer(model, large[:, :, 4:]), 1e-4
    )


def test_resampled_weights_are_reported_with_their_change(tmp_path):
    result = surgery.resize_input(saved_model(tmp_path), 28, 20)
    assert '"fc1"' in result.summary
    assert result.model.input_shape == (3, 28, 20)
    assert result.change.largest > 0


@pytest.mark.parametrize("takes", ["BGR", "RGB"])
@pytest.mark.parametrize("text", [CNN, CNN.replace("bias_term: false", "pad: 1")])
@pytest.mark.parametrize(
    "mean", [{"mean_values": (90, 110, 130)}, {"mean_image": 50 + 20 * DATA[0]}]
)
def test_a_baked_net_takes_plain_pixels(tmp_path, takes, text, mean):
    Preprocessing((3, 14, 14), scale=0.02, channel_order="RGB", **mean).save(
        tmp_path / "preprocessing.json"
    )
    model, picture = saved_model(tmp_path, text), drawn(1, (14, 14))[0].picture
    save(tmp_path / "a.png", picture)
    result, expected = (
        surgery.bake_preprocessing(model, takes),
        model.predict(tmp_path / "a.png").output,
    )
    raw = picture if takes == "BGR" else picture[::-1]
    assert result.change.share < 1e-4
    np.testing.assert_allclose(answer(result.model, raw[None])[0], expected, 1e-3)
    # The old preprocessing.json is still beside it.
    np.testing.assert_allclose(
        reopened(result, tmp_path).predict(tmp_path / "a.png").output, expected, 1e-3
    )


def test_only_dead_channels_are_dropped(tmp_path):
    def kill(params):
        params["scale1"][0].data[2], params["scale1"][1].data[2] = 0, -1  # never above 0
        params["scale1"][0].data[3] = 0  # constant, but not nothing
        params["fc1"][0].data.reshape(8, 5, -1)[:, 4] = 0  # never read

    model = saved_model(tmp_path, change=kill)
    result = surgery.drop_dead_channels(model)
    assert [result.model.weights()[n].blobs[0].values.shape[:2] for n in (0, 3)] == [(5, 3), (4, 5)]
    np.testing.assert_allclose(answer(result.model), answer(model), 1e-4)


def test_a_training_net_stays_one():
    model = Model(from_template("batchnorm_cnn").net.definition())
    result = surgery.fold_batch_norm(model)
    assert {"Data", "SoftmaxWithLoss"} <= set(types(result.model)) - {"BatchNorm"}
    assert surgery.bake_preprocessing(model).change.share < 1e-4


@pytest.mark.parametrize(
    ("operate", "words"),
    [
        (lambda model: surgery.cut_at(model, "nothing"), "makes"),
        (lambda model: surgery.to_convolution(model, "fc2"), "before it too"),
        (lambda model: surgery.to_convolution(model, "pool1"), "Only an InnerProduct"),
        (lambda model: surgery.resize_input(model, 2, 2), "conv1"),
        (surgery.bake_preprocessing, "State the mean"),
        (surgery.drop_dead_channels, "No channel"),
    ],
)
def test_refusals(tmp_path, operate, words):
    with pytest.raises(NetbrewError, match=words):
        operate(saved_model(tmp_path))
