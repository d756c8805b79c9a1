import ctypes

import numpy as np
import pytest

from netbrew.blob import Blob
from netbrew.errors import NetbrewError
from netbrew.jit import Tape, cache, frame, pool, schedule, threads
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net
from tests.benchmarks import nets
from tests.engine.kernels.helpers import divided_among, normal


def build(design, seed=1):
    net = Net.build(parse_net(design.prototxt()), TRAIN, seed=seed)
    net.blobs["data"].data = normal(design.shape)
    return net


def test_both_passes_are_one_call_without_the_gil(monkeypatch):
    net, calls = build(nets.lenet(4)), []
    loss = net.executor.forward_backward()
    monkeypatch.setattr(Tape, "add", lambda *_: pytest.fail("recorded again"))
    play = pool.play
    monkeypatch.setattr(pool, "play", lambda *arguments: calls.append(play(*arguments)))
    assert net.executor.forward_backward() == loss
    assert len(calls) == 1


def test_a_tape_follows_new_shapes_and_compiles_nothing():
    net = build(nets.lenet(4))
    net.executor.forward_backward()
    compiled = list(cache.compiled)
    for batch in (9, 2, 9):
        fresh = build(nets.lenet(batch))
        for name in ("data", "label"):
            net.blobs[name].reshape(*fresh.blobs[name].shape)
            net.blobs[name].data = fresh.blobs[name].data
        net.clear_param_diffs()
        assert net.executor.forward_backward() == fresh.executor.forward_backward()
        np.testing.assert_array_equal(net.parameters[0].blob.diff, fresh.parameters[0].blob.diff)
    assert cache.compiled == compiled


def test_a_tape_follows_weights_that_become_shared():
    net, other = build(nets.lenet(2)), build(nets.lenet(2), seed=2)
    assert net.executor.forward() != other.executor.forward()
    net.share_with(other)
    assert net.executor.forward() == other.executor.forward()


def test_a_bad_label_on_a_tape_is_blamed_on_its_layer():
    net = build(nets.lenet(2))
    loss = net.executor.forward_backward()
    net.blobs["label"].data[1] = 10
    with pytest.raises(NetbrewError, match=r"softmaxwithloss.*label 10 is outside"):
        net.executor.forward_backward()
    net.blobs["label"].data[1] = 0
    assert net.executor.forward_backward() == loss


COUNTING = """
import numpy as np, netbrew

class Doubling(netbrew.Layer):
    reshapes = 0

    def reshape(self, bottom, top):
        self.reshapes += 1
        self.slopes = np.zeros(bottom[0].shape)
        top[0].reshape(*bottom[0].shape)

    def forward(self, bottom, top):
        self.slopes[...] = 2
        top[0].data[...] = 2 * bottom[0].data

    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] = top[0].diff * self.slopes
"""


def test_a_python_layer_is_reshaped_once_to_build_and_once_before_each_forward(tmp_path):
    (tmp_path / "doubling_layer.py").write_text(COUNTING)
    (tmp_path / "net.prototxt").write_text("""
        force_backward: true input: "x" input_shape { dim: 2 }
        layer { name: "twice" type: "Python" bottom: "x" top: "y"
                python_param { module: "doubling_layer" layer: "Doubling" } }
    """)
    net = Net(tmp_path / "net.prototxt", TRAIN)
    for passes, size in enumerate((2, 50), 1):
        net.blobs["x"].reshape(size)
        net.forward()
        assert (net.backward(y=np.ones(size))["x"] == 2).all()
        assert net.layer_dict["twice"].reshapes == 1 + passes


def test_the_bits_do_not_depend_on_which_threads_turn_up():
    def gradient():
        net = build(nets.lenet(16))
        net.executor.forward_backward()
        return net.parameters[0].blob.diff

    with divided_among(5):
        together = gradient()
        with pool._team_lock:  # as if another net had the workers
            np.testing.assert_array_equal(gradient(), together)


def play_one_part(tape, part):
    words, position = np.array(tape._words), 0
    while position < words.size:
        entry, parts, length = words[position : position + schedule.HEADER].tolist()
        room, fields = np.zeros((2, 2**16), np.float32), np.zeros(frame.SIZE, np.int64)
        fields[[frame.SCRATCH, frame.SHARED]] = [each.ctypes.data for each in room]
        fields[frame.ARGUMENTS] = words[position + schedule.HEADER :].ctypes.data
        fields[[frame.PART, frame.PARTS]] = part % parts, parts
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(entry)(fields.ctypes.data)
        position += length


@pytest.mark.parametrize("shape", [(1, 64, 64, 64), (17, 40, 20, 20)])
def test_work_divides_evenly_over_sixteen_threads(shape):
    """Runs each part of a layer's launches alone, and counts the values that it writes."""
    design = nets.Design(shape).norm().relu().dropout().lrn().pool("MAX", 3, 2).pool("AVE", 3, 2)
    net = Net.build(parse_net(design.prototxt(train=False)), TRAIN, seed=1)
    for node in net.nodes[1:]:
        bottom, top, written = [Blob(shape)], [Blob()], []
        node.layer.reshape(bottom, top)
        with Tape().recording() as tape, pytest.MonkeyPatch.context() as patch:
            patch.setattr(threads, "_chosen", 16)
            node.layer.forward(bottom, top)
        for part in range(16):
            top[0].data = 7
            play_one_part(tape, part)
            written.append(np.count_nonzero(top[0].data != 7))
        assert sum(written) >= top[0].count
        assert max(written) <= 1.05 * top[0].count / 16, node.layer.type
