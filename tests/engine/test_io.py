import numpy as np
import pytest

import netbrew as caffe
from tests.engine.data.helpers import noise, save_image


def test_load_image(tmp_path):
    rgba = noise(4, 5, 4)
    path = str(save_image(tmp_path / "a.png", rgba))
    assert np.allclose(caffe.io.load_image(path), rgba[..., :3] / 255)
    assert caffe.io.load_image(path, color=False).shape == (4, 5, 1)
    deep = save_image(tmp_path / "b.png", np.full((2, 2), 65535, np.uint16))
    assert caffe.io.load_image(deep).tolist() == [[[1.0] * 3] * 2] * 2
    with pytest.raises(caffe.NetbrewError, match=r"gone\.png"):
        caffe.io.load_image(tmp_path / "gone.png")


def test_the_transformer_works_in_pycaffes_order_and_back():
    transformer = caffe.io.Transformer({"data": (1, 3, 4, 5)})
    transformer.set_transpose("data", (2, 0, 1))
    transformer.set_channel_swap("data", (2, 1, 0))
    transformer.set_raw_scale("data", 255)
    transformer.set_mean("data", np.array([104.0, 117, 123]))
    transformer.set_input_scale("data", 0.5)
    image = noise(4, 5, 3) / 255
    values = transformer.preprocess("data", image)
    assert np.allclose(values[0], (image[..., 2] * 255 - 104) * 0.5, atol=1e-4)
    assert np.allclose(transformer.deprocess("data", values), image, atol=1e-6)
    assert transformer.preprocess("data", noise(9, 9, 3)).shape == (3, 4, 5)
    with pytest.raises(ValueError, match="for each channel"):
        transformer.set_mean("data", np.zeros(2))
    with pytest.raises(ValueError, match="not an input"):
        transformer.set_raw_scale("other", 1)


@pytest.mark.parametrize(
    ("channels", "width", "recorded"),  # from pycaffe with scikit-image 0.15
    [
        (3, 2, [4.3877, 4.8417]),
        (1, 3, [4.9464, 4.2141, 4.4569]),
        (3, 9, [1.0, 6.0, 5.4444, 1.6667, 4.0, 7.1111, 4.6667, 3.6667, 6.4444]),
        (2, 5, [0.0, 5.0, 4.0, 5.0, 7.0]),
    ],
)
def test_resizing_gives_pycaffes_values(channels, width, recorded):
    image = np.repeat(np.float32([0, 9, 1, 4, 8, 2, 7])[None, :, None], channels, axis=2)
    resized = caffe.io.resize_image(image.repeat(2, axis=0), (2, width))
    assert resized[0, :, 0].tolist() == pytest.approx(recorded, abs=1e-3)


def test_resizing_to_nothing_is_refused():
    with pytest.raises(caffe.NetbrewError, match="above 0"):
        caffe.io.resize_image(np.ones((4, 4, 3)), (0, 2))


def test_resize_and_oversample():
    row = np.array([[[0.0], [4.0]]])
    assert caffe.io.resize_image(row, (1, 4)).ravel().tolist() == [1, 1, 3, 3]
    assert caffe.io.resize_image(row, (1, 4), 0).ravel().tolist() == [0, 0, 4, 4]
    crops = caffe.io.oversample([np.arange(16).reshape(4, 4, 1)], (2, 2))
    assert crops[:, 0, 0, 0].tolist() == [0, 2, 8, 10, 5, 1, 3, 9, 11, 6]


@pytest.mark.parametrize("values", [noise(2, 3, 4), noise(2, 3, 4) / 4])
def test_converters_give_back_what_they_took(values):
    datum = caffe.io.array_to_datum(values, np.int64(7))
    back = caffe.io.datum_to_array(datum)
    assert datum.label == 7 and back.dtype == values.dtype and np.array_equal(back, values)
    blob = caffe.io.array_to_blobproto(values, values[::-1])
    assert np.array_equal(caffe.io.blobproto_to_array(blob, return_diff=True), values[::-1])
    packed = caffe.io.arraylist_to_blobprotovector_str([values, values[0]])
    assert np.array_equal(caffe.io.blobprotovector_str_to_arraylist(packed)[1], values[0])
