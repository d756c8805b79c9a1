from pathlib import Path

import numpy as np
import pytest

from netbrew import Model
from tests.peers import caffe_python, run_script, torch_python
from tests.situations import netbrew_says

pytestmark = pytest.mark.slow

IN_CAFFE = """
import sys, caffe, numpy as np
net = caffe.Net(sys.argv[1] + "/deploy.prototxt", sys.argv[1] + "/weights.caffemodel", caffe.TEST)
np.save(sys.argv[1] + "/y.npy", net.forward(x=np.load(sys.argv[2])["x"])["y"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytorch")
    run_script(torch_python(), Path(__file__).with_name("pytorch_nets.py").read_text(), folder)
    return folder


@pytest.mark.parametrize("exporter", ["old", "new"])
@pytest.mark.parametrize("name", ["resnet18", "mobilenet", "unet"])
def test_it_gives_pytorchs_outputs_here_and_in_caffe(folder, tmp_path, name, exporter):
    source, known = folder / f"{name}_{exporter}.onnx", np.load(folder / f"{name}.npz")
    status, said = netbrew_says("export", source, "--to", "deploy", "--out", tmp_path)
    assert (status, "warning" in said, "fork" in said) == (0, False, False), said
    run_script(caffe_python(), IN_CAFFE, tmp_path, folder / f"{name}.npz")
    ours = Model(tmp_path / "deploy.prototxt", tmp_path / "weights.caffemodel").forward(
        x=known["x"]
    )
    for got in (ours["y"], np.load(tmp_path / "y.npy")):
        np.testing.assert_allclose(got, known["y"], 0, 1e-4 * np.ptp(known["y"]))
    assert "No problems" in netbrew_says("check", tmp_path / "deploy.prototxt")[1]
