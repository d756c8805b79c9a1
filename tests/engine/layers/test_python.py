import sys

import numpy as np
import pytest

import netbrew
from netbrew.analysis.net import analyse
from netbrew.prototxt.reading import read_net

MODULE = """
import caffe
import numpy as np

class Times(caffe.Layer):
    def setup(self, bottom, top):
        self.name = self.position = self.close = "attributes of its own"
        self.offset = 0
        self.blobs.add_blob(1)
        self.blobs[0].data[...] = float(self.param_str) + self.phase

    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].data.shape)

    def forward(self, bottom, top):
        top[0].data[...] = self.blobs[0].data * bottom[0].data + self.offset

    def backward(self, top, propagate_down, bottom):
        self.blobs[0].diff[...] += np.sum(top[0].diff * bottom[0].data)
        bottom[0].diff[...] = self.blobs[0].data * top[0].diff

class Broken(Times):
    def forward(self, bottom, top):
        {}["key"]
"""


@pytest.fixture
def net_file(tmp_path):
    def write(module="users_layers", layer="Times"):
        (tmp_path / "users_layers.py").write_text(MODULE)
        (tmp_path / "needy.py").write_text("import absent_library")
        (tmp_path / "net.prototxt").write_text(f"""force_backward: true
            layer {{ name: "x" type: "Input" top: "x" input_param {{ shape {{ dim: 2 }} }} }}
            layer {{ name: "mine" type: "Python" bottom: "x" top: "y"
                     python_param {{ module: "{module}" layer: "{layer}" param_str: "2" }} }}
            layer {{ name: "abs" type: "AbsVal" bottom: "y" top: "z" }}""")
        return tmp_path / "net.prototxt"

    yield write
    sys.modules.pop("users_layers", None)


def test_a_pycaffe_layer_beside_the_net_runs_learns_and_reshapes(net_file):
    net = netbrew.Net(net_file(), netbrew.TEST)
    assert net.forward(x=[1, -2])["z"].tolist() == [3, 6]
    assert net.backward(z=[1, 1])["x"].tolist() == [3, -3]
    assert net.params["mine"][0].diff.tolist() == [3]
    net.layer_dict["mine"].offset = 1
    net.blobs["x"].reshape(3)
    assert net.forward(x=np.ones(3))["z"].tolist() == [4, 4, 4]
    net.close()
    assert sys.modules["caffe"] is netbrew


def test_nothing_is_imported_without_leave(net_file):
    definition = read_net(net_file())
    assert [problem.severity for problem in analyse(definition).problems] == ["warning"]
    with pytest.raises(netbrew.NetbrewError, match="allow-python"):
        netbrew.Net.build(definition, netbrew.TEST)
    assert "users_layers" not in sys.modules


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ({"module": "absent"}, '"absent" was not found'),
        ({"module": "needy"}, r"line 1 of .*needy\.py: No module named 'absent_library'"),
        ({"layer": "np"}, 'no subclass of netbrew.Layer called "np"'),
        ({"layer": "Broken"}, r"Broken\.forward raised KeyError at line 24 of .*users_layers\.py"),
    ],
)
def test_failures_name_the_layer_and_the_cause(net_file, names, words):
    with pytest.raises(netbrew.NetbrewError, match=f'layer "mine": .*{words}'):
        netbrew.Net(net_file(**names), netbrew.TEST).forward()
