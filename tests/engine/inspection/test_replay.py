from dataclasses import replace

import numpy as np
import pytest

from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Request
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import Unit
from netbrew.inspection.pooling import Box
from netbrew.inspection.receptive_field import receptive_field
from netbrew.inspection.replay import Replayer, next_stop
from netbrew.inspection.wiring import NodeTop, find
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net, read_net
from netbrew.solver.solver import Stage
from tests.engine.inspection.helpers import NET, captured

DEPLOY = """
input: "x" input_shape { dim: 2 dim: 1 dim: 20 dim: 20 }
layer { name: "a" type: "Convolution" bottom: "x" top: "a" convolution_param {
  num_output: 2 kernel_size: 3 stride: 2 pad: 1 weight_filler { value: 0.1 } } }
layer { name: "b" type: "Convolution" bottom: "a" top: "b" convolution_param {
  num_output: 2 kernel_size: 3 dilation: 2 pad: 2 weight_filler { value: 0.1 } } }
layer { name: "sum" type: "Eltwise" bottom: "a" bottom: "b" top: "sum" }
layer { name: "pool" type: "Pooling" bottom: "sum" top: "pool"
  pooling_param { pool: AVE kernel_size: 2 stride: 2 } }
layer { name: "out" type: "InnerProduct" bottom: "pool" top: "out"
  inner_product_param { num_output: 4 weight_filler { type: "gaussian" } } }
"""


def test_a_net_with_no_loss_takes_gradients_of_its_strongest_output():
    record = first_pass(parse_net(DEPLOY), TEST, "deploy")
    capture = Replayer().capture(record, Request(LayerKey("out"), sample=1))
    layer = capture.layer
    best = int(layer.tops[0].data[1].argmax())
    assert capture.goal == Unit(LayerKey("out"), 0, (1, best))
    assert np.array_equal(layer.bottoms[0].diff[1].ravel(), layer.params[0].data[best])
    assert not layer.bottoms[0].diff[0].any()


@pytest.mark.parametrize(
    ("layer", "index"),
    [("a", (1, 0, 0, 0)), ("b", (0, 1, 5, 9)), ("pool", (0, 0, 2, 0)), ("out", (1, 2))],
)
def test_the_receptive_field_is_the_box_around_the_saliency(layer, index):
    record = first_pass(parse_net(DEPLOY), TEST, "deploy")
    wiring = captured(record, layer).wiring
    saliency = Replayer().saliency(record, Unit(LayerKey(layer), 0, index))
    assert not saliency[1 - index[0]].any()
    rows, columns = np.nonzero(saliency[index[0], 0])
    expected = Box(range(rows.min(), rows.max() + 1), range(columns.min(), columns.max() + 1))
    assert (
        receptive_field(wiring, NodeTop(find(wiring, LayerKey(layer)), 0), index, "x") == expected
    )


def test_saliency_of_a_unit_that_a_later_layer_overwrites():
    record = first_pass(parse_net(NET), TRAIN, "")
    saliency = Replayer().saliency(record, Unit(LayerKey("conv"), 0, (2, 1, 3, 4)))
    np.testing.assert_allclose(
        saliency[2, :, 3:6, 4:7], record.weights[LayerKey("conv")][0][1], 1e-5
    )


def test_one_sample_gives_what_it_gives_in_a_test_batch():
    record, replayer = first_pass(parse_net(DEPLOY), TEST, ""), Replayer()
    alone = captured(replayer.on_sample(record, record.sample(1)), "out").layer.tops[0].data
    np.testing.assert_allclose(alone, captured(record, "out").layer.tops[0].data[1:], rtol=1e-4)


def test_without_a_label_the_loss_is_left_out():
    record = first_pass(parse_net(NET), TRAIN, "")
    capture = captured(Replayer().on_sample(record, {"data": record.inputs["data"][:1]}), "scores")
    assert find(capture.wiring, LayerKey("loss")) is None and capture.goal is not None


def test_a_label_has_no_gradient_even_where_the_image_has_one():
    image, label = captured(first_pass(parse_net(NET), TRAIN, ""), "data").layer.tops
    assert image.diff.any() and label.diff is None


def test_a_net_with_a_fixed_batch_gets_copies_of_the_sample():
    fixed = """layer { name: "r" type: "Reshape" bottom: "out" top: "r"
      reshape_param { shape { dim: 2 dim: 4 } } }"""
    record = first_pass(parse_net(DEPLOY + fixed), TEST, "")
    data = captured(Replayer().on_sample(record, record.sample(1)), "r").layer.tops[0].data
    assert np.array_equal(data[0], data[1])


def test_an_input_of_another_size_is_refused():
    record = first_pass(parse_net(DEPLOY), TEST, "")
    with pytest.raises(NetbrewError, match=r'"out".*do not fit'):
        captured(Replayer().on_sample(record, {"x": np.ones((1, 1, 40, 40))}), "a")


def test_a_replay_writes_no_file(tmp_path):
    output = f"""layer {{ name: "save" type: "HDF5Output" bottom: "a" bottom: "b"
      hdf5_output_param {{ file_name: "{(tmp_path / "out.h5").as_posix()}" }} }}"""
    (tmp_path / "out.h5").write_bytes(b"precious")
    captured(first_pass(parse_net(DEPLOY + output), TEST, ""), "out")
    assert (tmp_path / "out.h5").read_bytes() == b"precious"


def test_python_layers_need_leave():
    python = """layer { name: "p" type: "Python" bottom: "out" top: "p"
      python_param { module: "somewhere" layer: "Something" } }"""
    with pytest.raises(NetbrewError, match="trust"):
        first_pass(parse_net(DEPLOY + python), TEST, "")


def test_stepping_goes_down_the_net_and_back_up():
    record = first_pass(parse_net(DEPLOY), TEST, "")
    wiring, progress, names = captured(record, "a").wiring, None, []
    for stage in [Stage.FORWARD] * 4 + [Stage.BACKWARD] * 2 + [Stage.FORWARD]:
        progress = next_stop(wiring, progress, stage)
        names.append(wiring[progress.index].key.name)
    assert names == ["input", "a", "b", "sum", "out", "pool", "input"]
    assert captured(replace(record, progress=progress), "a").layer.tops[0].data is None


def test_pretrained_weights_give_caffes_outputs(zoo):
    folder = zoo / "lenet-trained"
    record = first_pass(
        read_net(folder / "lenet.prototxt"),
        TEST,
        "",
        load_weights=lambda net: net.copy_from(folder / "lenet_iter_10000.caffemodel"),
    )
    with np.load(folder / "lenet.expected.npz") as arrays:
        image, expected = (next(arrays[k] for k in arrays if end in k) for end in ("data", "prob"))
    capture = captured(Replayer().on_sample(record, {"data": image}), "prob")
    np.testing.assert_allclose(capture.layer.tops[0].data, expected, atol=1e-5)
