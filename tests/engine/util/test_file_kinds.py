import logging
import pickle
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from netbrew.analysis.solver import check_solver
from netbrew.data.importing.importer import import_dataset
from netbrew.data.transformer import read_mean
from netbrew.data.writing import write_mean
from netbrew.errors import NetbrewError
from netbrew.net.weight_files import read_weights
from netbrew.proto.caffe_pb2 import BlobProto, SolverState
from netbrew.prototxt.reading import parse_net, parse_solver, read_net
from netbrew.solver.state import read_state
from netbrew.util.file_kinds import FileKind, kind_of_file
from tests.engine.data.helpers import build, make_lmdb, noise, save_image

NET = """
layer { name: "x" type: "DummyData" top: "x" dummy_data_param { shape { dim: 2 dim: 3 } } }
layer { name: "a/b" type: "InnerProduct" bottom: "x" top: "y"
  inner_product_param { num_output: 1 } }
"""
KINDS = {
    "net": FileKind.PROTOTXT,
    "weights": FileKind.CAFFEMODEL,
    "weights.h5": FileKind.CAFFEMODEL,
    "state": FileKind.SOLVERSTATE,
    "mean.binaryproto": FileKind.MEAN,
    "onnx": FileKind.ONNX,
    "torch": FileKind.PYTORCH,
    "keras": FileKind.KERAS,
    "pickle": FileKind.PICKLE,
    "array.npy": FileKind.NUMPY,
    "book": FileKind.SPREADSHEET,
    "pointer": FileKind.LFS_POINTER,
    "page": FileKind.WEB_PAGE,
    "photo.png": FileKind.PICTURE,
    "db/data.mdb": FileKind.LMDB,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    net = build(folder, NET)
    net.save(folder / "weights"), net.save_hdf5(folder / "weights.h5")
    write_mean(folder, noise(3, 4, 4)), make_lmdb(folder / "db")
    np.save(folder / "array.npy", noise(3)), save_image(folder / "photo.png", noise(4, 4))
    state = SolverState(iter=5, learned_net="weights", history=[BlobProto(data=[1])])
    for name, content in {
        "net": NET.encode(),
        "state": state.SerializeToString(),
        "onnx": helper.make_model(helper.make_graph([], "g", [], [])).SerializeToString(),
        "pickle": pickle.dumps({"a": 1}),
        "pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        "page": b"\n\n<!DOCTYPE html>\n<html><pre>\nlayer {\n}</pre></html>",
    }.items():
        (folder / name).write_bytes(content)
    for name, member in (("torch", "archive/data.pkl"), ("book", "xl/workbook.xml")):
        with zipfile.ZipFile(folder / name, "w") as archive:
            archive.writestr(member, "x")
    with h5py.File(folder / "keras", "w") as file:
        file.create_group("model_weights")
    return folder


@pytest.mark.parametrize(
    ("read", "own"),
    [
        (read_net, FileKind.PROTOTXT),
        (read_weights, FileKind.CAFFEMODEL),
        (read_state, FileKind.SOLVERSTATE),
        (read_mean, FileKind.MEAN),
    ],
)
def test_each_reader_calls_a_file_of_another_kind_what_it_is(folder, read, own):
    for name, kind in KINDS.items():
        if kind is own:
            read(folder / name)
            continue
        with pytest.raises(NetbrewError) as refusal:
            read(folder / name)
        assert f"This is {kind.title}." in str(refusal.value) and own.title in str(refusal.value)


@pytest.mark.parametrize("name", ["t.csv", "t.h5", "t.npz", "t.bin", "data.mdb"])
@pytest.mark.parametrize("content", ["pointer", "page", "weights", "weights.h5"])
def test_so_does_an_import(folder, tmp_path, name, content):
    (tmp_path / name).write_bytes((folder / content).read_bytes())
    with pytest.raises(NetbrewError, match=f"This is {KINDS[content].title}"):
        import_dataset(tmp_path / name, tmp_path / "out")


@given(st.sampled_from(list(KINDS)), st.integers(0, 300), st.binary(max_size=12))
def test_any_file_has_a_kind_or_none(folder, name, cut, tail):
    (folder / "changed").write_bytes((folder / name).read_bytes()[:cut] + tail)
    assert kind_of_file(folder / "changed") in (None, *FileKind)


def test_hdf5_weights_that_caffe_would_lose_get_a_warning(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        build(tmp_path, NET).save_hdf5(tmp_path / "weights.h5")
    assert 'without "a/b"' in caplog.text
    for form, is_warned in (("HDF5", True), ("BINARYPROTO", False)):
        solver = parse_solver(f'net: "n" base_lr: 1 lr_policy: "fixed" snapshot_format: {form}')
        assert ('without "a/b"' in str(check_solver(solver, parse_net(NET)))) == is_warned
