"""The same scripts and tool calls, under real Caffe and under Netbrew."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from netbrew.data.datum import datum_values, parse_datum
from netbrew.data.lmdb_source import open_records
from netbrew.io import blobproto_to_array
from netbrew.proto.caffe_pb2 import BlobProto, NetParameter
from netbrew.prototxt.reading import read_net, read_solver
from tests.engine.prototxt.test_upgrading import FIRST_FORMAT
from tests.peers import caffe_python
from tests.situations import netbrew_says

pytestmark = pytest.mark.slow

SPEC = """
import caffe
from caffe import layers as L, params as P
from caffe.coord_map import crop
n = caffe.NetSpec()
n.data, n.label = L.Data(source="a b", backend=P.Data.LMDB, batch_size=2, ntop=2,
    transform_param=dict(mean_value=[1, 2.5], scale=0.25), include=dict(phase=caffe.TRAIN))
hidden = L.ReLU(L.Convolution(n.data, kernel_size=3, pad=9, num_output=4, stride=2,
    param=[dict(lr_mult=1), dict(lr_mult=2, decay_mult=0)]), in_place=True)
n["up/1"] = L.Deconvolution(hidden, convolution_param=dict(kernel_size=3, stride=2, num_output=2))
n.cut = crop(n["up/1"], n.data)
n.sum = L.Eltwise(n.cut, L.Power(n.data, power=2), coeff=[1, -1], name="difference")
n.quiet = L.Silence(n.label, ntop=0)
print(n.to_proto())
print(caffe.to_proto(n.sum, L.ReLU(n.label)))
"""
DEPLOY = """input: "data" input_shape { dim: 4 dim: 3 dim: 12 dim: 12 }
layer { name: "fc" type: "Convolution" bottom: "data" top: "fc"
  convolution_param { num_output: 5 kernel_size: 12 weight_filler { type: "xavier" } } }"""
SCORES = """
import json, numpy as np, caffe
how = dict(mean=np.array([100., 110, 120]), raw_scale=255, input_scale=.02, channel_swap=(2, 1, 0))
net = caffe.Classifier("deploy.prototxt", "w.caffemodel", image_dims=(27, 25), **how)
pictures = [caffe.io.load_image(name) for name in ("0.png", "1.png")]
found = [net.predict(pictures, oversample=False)]
try:
    found.append(net.predict(pictures))
except TypeError:  # Caffe 1.0's own last step fails in Python 3
    crops = caffe.io.oversample([caffe.io.resize_image(p, (27, 25)) for p in pictures], (12, 12))
    net.image_dims = (12, 12)
    found.append(net.predict(crops, oversample=False).reshape(2, 10, -1).mean(axis=1))
windows = np.array([[0, 0, 8, 7], [4, 5, 12, 13], [12, 11, 19, 19]])
# Without context_pad, with which Caffe 1.0 fails in Python 3.
net = caffe.Detector("deploy.prototxt", "w.caffemodel", **how)
found.append([each["prediction"] for each in net.detect_windows([("0.png", windows)])])
print(json.dumps(np.concatenate([np.ravel(each) for each in found]).tolist()))
"""
FEATURES = """layer { name: "d" type: "Data" top: "data" top: "label"
  data_param { source: "%s" batch_size: 2 backend: %s } }""" + DEPLOY[DEPLOY.index("\n") :]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for number in range(5):
        Image.fromarray(random.integers(0, 256, (20, 20, 3), np.uint8)).save(f"{number}.png")
    (tmp_path / "list.txt").write_text("".join(f"{n}.png {n % 3}\n" for n in range(5)))
    (tmp_path / "deploy.prototxt").write_text(DEPLOY)
    import netbrew

    netbrew.Net("deploy.prototxt", netbrew.TEST).save("w.caffemodel")
    return tmp_path


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-700:]
    return done.stdout


def both(script):
    ours = run(sys.executable, "-m", "netbrew_app", "python", "-c", script)
    return ours, run(caffe_python(), "-c", script)


def tools(name, *words):
    """OUT stands for `ours` in one call, and for `theirs` in the other."""
    status, said = netbrew_says("tool", name, *(word.replace("OUT", "ours") for word in words))
    assert status == 0, said
    run(caffe_python().with_name(name), *(word.replace("OUT", "theirs") for word in words))


def records(path):
    file = open_records(path)
    data = map(parse_datum, file.values(np.arange(file.count)))
    return [(datum.label, datum.encoded, datum_values(datum)) for datum in data]


def assert_same_records(folder, tolerance=0):
    for ours, theirs in zip(records(folder / "ours"), records(folder / "theirs"), strict=True):
        assert ours[:2] == theirs[:2]
        np.testing.assert_allclose(ours[2], theirs[2], atol=tolerance, strict=True)


def test_net_spec_writes_the_same_text():
    ours, theirs = both(SPEC)
    assert ours.split() == [word.removesuffix(".0") for word in theirs.split()]


def test_classifier_and_detector_give_the_same_scores(folder):
    np.testing.assert_allclose(*map(json.loads, both(SCORES)), atol=1e-4)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-gray=true --check_size",
        "--resize_height=120 -resize_width 130 --backend=leveldb --logtostderr=1",
        "--encoded",
        "--encode_type=png --resize_height=9 --resize_width=7 --noshuffle",
    ],
)
def test_convert_imageset_and_compute_image_mean(folder, flags):
    tools("convert_imageset", *flags.split(), "./", "list.txt", "OUT")
    assert_same_records(folder)
    backend = [flag for flag in flags.split() if "backend" in flag]
    tools("compute_image_mean", *backend, "ours", "OUT.mean")  # so Caffe reads what we wrote
    means = (BlobProto.FromString((folder / f"{n}.mean").read_bytes()) for n in ("ours", "theirs"))
    np.testing.assert_allclose(*map(blobproto_to_array, means), atol=1e-4, strict=True)


@pytest.mark.parametrize("backend", ["lmdb", "leveldb"])
def test_extract_features(folder, backend):
    size = "--resize_height=12", "--resize_width=12"
    netbrew_says("tool", "convert_imageset", *size, "--backend", backend, ".", "list.txt", "db")
    (folder / "net.prototxt").write_text(FEATURES % ("db", backend.upper()))
    tools("extract_features", "w.caffemodel", "net.prototxt", "fc", "OUT", "3", backend, "CPU")
    assert_same_records(folder, 1e-3)


def test_the_upgrade_tools(folder):
    from google.protobuf import text_format

    (folder / "old").write_text(FIRST_FORMAT)
    tools("upgrade_net_proto_text", "old", "OUT")
    ours, theirs = ([each.param for each in read_net(n).layers] for n in ("ours", "theirs"))
    assert ours == theirs
    old = text_format.Parse(FIRST_FORMAT, NetParameter())
    old.layers[1].layer.blobs.add(num=2, channels=1, height=3, width=3, data=range(18))
    (folder / "old").write_bytes(old.SerializeToString())
    tools("upgrade_net_proto_binary", "old", "OUT")
    ours, theirs = (NetParameter.FromString((folder / n).read_bytes()) for n in ("ours", "theirs"))
    assert ours == theirs
    (folder / "old").write_text('net: "a" solver_type: ADAGRAD')
    tools("upgrade_solver_proto_text", "old", "OUT")
    assert read_solver("ours").param == read_solver("theirs").param
