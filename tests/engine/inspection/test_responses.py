import numpy as np
import pytest

from netbrew.errors import NetbrewError
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.replay import Replayer
from netbrew.inspection.responses import grad_cam, strongest_responses
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import parse_net

CONV = LayerKey("conv")
LAYERS = """
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param {
  num_output: 3 kernel_size: 3 weight_filler { type: "gaussian" } } }
layer { name: "pool" type: "Pooling" bottom: "conv" top: "pool"
  pooling_param { pool: AVE global_pooling: true } }
layer { name: "scores" type: "InnerProduct" bottom: "pool" top: "scores"
  inner_product_param { num_output: 4 weight_filler { type: "gaussian" } } }
layer { name: "prob" type: "Softmax" bottom: "scores" top: "prob" }
"""
IMAGES = np.random.default_rng(0).normal(size=(11, 1, 6, 7)).astype(np.float32)


@pytest.fixture
def record(tmp_path):
    import h5py

    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["data"] = IMAGES
    (tmp_path / "list.txt").write_text((tmp_path / "data.h5").as_posix())
    data = f"""layer {{ name: "data" type: "HDF5Data" top: "data"
      hdf5_data_param {{ source: "{(tmp_path / "list.txt").as_posix()}" batch_size: 4 }} }}"""
    return first_pass(parse_net(data + LAYERS), TEST, "")


def convolved(record):
    patches = np.lib.stride_tricks.sliding_window_view(IMAGES[:, 0], (3, 3), (1, 2))
    return np.einsum("nhwij,cij->nchw", patches, record.weights[CONV][0][:, 0])


def test_the_whole_data_set_is_searched_once_for_a_channels_strongest_samples(record):
    found = strongest_responses(Replayer(), record, CONV, 2, count=5)
    peaks = convolved(record)[:, 2].max(axis=(1, 2))
    assert found.searched == len(IMAGES)
    for response, number in zip(found.strongest, np.argsort(-peaks)[:5], strict=True):
        assert response.value == pytest.approx(peaks[number], rel=1e-4)
        assert np.array_equal(response.sample.inputs["data"][0], IMAGES[number])
        patch = IMAGES[number, 0][np.ix_(response.field.rows, response.field.columns)]
        kernel = record.weights[CONV][0][2, 0]
        assert (patch * kernel).sum() == pytest.approx(response.value, rel=1e-4)


def test_before_global_pooling_grad_cam_is_the_class_activation_map(record):
    weights, maps = record.weights[LayerKey("scores")][0], convolved(record)[1]
    for label in (None, 0, 3):
        found = grad_cam(Replayer(), record, 1, CONV, label)
        predicted = (weights @ maps.mean(axis=(1, 2))).argmax()
        assert found.label == (predicted if label is None else label)
        expected = np.einsum("c,chw->hw", weights[found.label], maps).clip(0) / maps[0].size
        np.testing.assert_allclose(found.evidence, expected, atol=1e-5)
    with pytest.raises(NetbrewError, match="No class scores"):
        grad_cam(Replayer(), record, 1, LayerKey("prob"))
