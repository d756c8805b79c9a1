"""The parts of pycaffe that scripts use, beyond a net's passes."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import netbrew as caffe
from netbrew import layers as L
from netbrew import params as P


def small_spec():
    n = caffe.NetSpec()
    n.data = L.Input(shape={"dim": [2, 1, 8, 8]})
    n.conv = L.Convolution(n.data, num_output=2, kernel_size=3, weight_filler={"type": "xavier"})
    n.relu = L.ReLU(n.conv, in_place=True)
    n.pool = L.Pooling(n.relu, pool=P.Pooling.AVE, global_pooling=True, loss_weight=1)
    return n


@pytest.fixture
def net_file(tmp_path):
    (path := tmp_path / "net.prototxt").write_text(str(small_spec().to_proto()))
    return path


def test_a_spec_may_be_deeper_than_python_recurses():
    top = L.Input(shape={"dim": [1]})
    for _ in range(sys.getrecursionlimit() + 1):
        top = L.ReLU(top)
    assert top.to_proto().layer[-1].name == f"ReLU{sys.getrecursionlimit() + 1}"


def test_a_misspelt_setting_is_named():
    with pytest.raises(AttributeError, match=r'"num_outputs".*"num_output"'):
        L.Convolution(num_outputs=3).to_proto()


def test_crop_lays_an_enlarged_map_on_its_input():
    data = L.Input(shape={"dim": [1, 1, 16, 16]})
    coarse = L.Convolution(data, num_output=1, kernel_size=3, pad=6, stride=2)
    fine = L.Deconvolution(coarse, convolution_param={"kernel_size": 4, "stride": 2})
    with pytest.raises(AssertionError, match="whole"):
        caffe.coord_map.crop(fine, data)
    fine = L.Deconvolution(coarse, convolution_param={"kernel_size": 3, "stride": 2})
    assert list(caffe.coord_map.crop(fine, data).to_proto().layer[-1].crop_param.offset) == [6]


def test_drawing(tmp_path):
    for kind in ("png", "svg"):
        caffe.draw.draw_net_to_file(small_spec().to_proto(), tmp_path / f"net.{kind}", "LR")
    assert ">conv</text>" in (tmp_path / "net.svg").read_text()
    with Image.open(tmp_path / "net.png") as picture:
        assert len(picture.getcolors(1 << 16)) > 10


def test_hooks_and_callbacks_come_in_caffes_order(net_file):
    solver_file = net_file.with_name("solver.prototxt")
    solver_file.write_text('net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed"')
    solver, calls = caffe.get_solver(solver_file), []
    for name in ("before_forward", "after_forward", "before_backward", "after_backward"):
        getattr(solver.net, name)(lambda n, name=name: calls.append(name) if n == 1 else None)
    solver.add_callback(lambda: calls.append("start"), lambda: calls.append(solver.iter))
    other = caffe.Net(net_file, caffe.TEST)
    solver.share_weights(other)
    solver.net.blobs["data"].data[...] = np.random.default_rng(0).normal(size=(2, 1, 8, 8))
    solver.step(1)
    passes = ["before_forward", "after_forward", "before_backward", "after_backward"]
    assert calls == ["start", *passes, 0]
    assert other.params["conv"][1].data.any()


def test_members_that_are_private_by_name(net_file):
    net = caffe.Net(net_file, caffe.TEST)
    assert (net._inputs, net._outputs, net._bottom_ids(3), net._top_ids(2)) == ([0], [2], [1], [1])
    assert net._blobs[1] is net.blobs["conv"]


def test_assigning_to_an_entry_reaches_the_net_or_is_refused(net_file):
    net, donor = (caffe.Net(net_file, caffe.TEST) for _ in range(2))
    pictures = np.random.default_rng(0).normal(size=(2, 1, 8, 8))
    wanted = donor.forward(data=pictures)["pool"]
    assert not np.allclose(net.forward(data=pictures)["pool"], wanted)
    net.params["conv"] = donor.params["conv"]
    np.testing.assert_array_equal(net.forward()["pool"], wanted)
    with pytest.raises(TypeError, match=r"\.data\[\.\.\.\]"):
        net.blobs["data"] = pictures
    with pytest.raises(KeyError):
        net.forward(["nothing"])


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_splines_pass_through_the_pixels(order):
    planes = np.random.default_rng(0).random((5, 4, 2))
    enlarged = caffe.io.resize_image(planes, (9, 7), order)
    np.testing.assert_allclose(enlarged[::2, ::2], planes, atol=1e-6)


def test_load_image_takes_a_file_object():
    Image.new("RGB", (3, 2), (255, 0, 0)).save(content := io.BytesIO(), "PNG")
    content.seek(0)
    assert caffe.io.load_image(content)[1, 2].tolist() == [1, 0, 0]


def test_show_starts_the_window_on_the_net(tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda words, **_: started.append(words))
    file = caffe.show(small_spec(), tmp_path / "made.prototxt")
    assert started == [[sys.executable, "-m", "netbrew_app", file]]
    assert caffe.Net(file, caffe.TEST).outputs == ["pool"]


def test_netbrew_python_gives_a_script_its_arguments_and_its_status(tmp_path):
    (tmp_path / "helper.py").write_text("from caffe.proto.caffe_pb2 import TEST")
    (tmp_path / "old.py").write_text(
        "import sys, caffe.draw, helper, numpy\nfrom caffe import layers, params\n"
        "print(sys.argv[1:], __name__, helper.TEST, numpy.float(1))\nraise ValueError('mine')"
    )
    words = [sys.executable, "-m", "netbrew_app", "python", tmp_path / "old.py", "-v", "--", "-h"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "['-v', '--', '-h'] __main__ 1 1.0\n")
    assert "ValueError: mine" in done.stderr
    assert "runpy" not in done.stderr


LAYER = """import caffe
class Step(caffe.Layer):
    def __init__(self, param):
        super().__init__(param)
        self.amount = {}
    def forward(self, bottom, top):
        top[0].data[...] *= self.amount
    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] *= self.amount
"""
IN_PLACE = """force_backward: true input: "x" input_shape { dim: 1 }
layer { name: "y" type: "Power" bottom: "x" top: "y" }
layer { name: "step" type: "Python" bottom: "y" top: "y"
  python_param { module: "steps" layer: "Step" } }"""


def test_each_project_gets_its_own_module_as_it_is_now(tmp_path):
    for folder, amount in (("a", 2), ("b", 3), ("b", 40)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "steps.py").write_text(LAYER.format(amount))
        os.utime(tmp_path / folder / "steps.py", (amount, amount))
        (tmp_path / folder / "net.prototxt").write_text(IN_PLACE)
        net = caffe.Net(tmp_path / folder / "net.prototxt", caffe.TEST)
        assert net.forward(x=[1])["y"] == amount
        assert net.backward(y=[1])["x"] == amount
