from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from netbrew.inspection.capture import Request
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.recording import record_of
from netbrew.inspection.replay import Replayer
from netbrew.inspection.wiring import wiring_of
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net, parse_solver
from netbrew.solver.solver import Solver

CASES = Path(__file__).parents[2] / "conformance" / "cases"

# In-place layers, a split, chance, batch statistics and overlapping, padded windows.
NET = """
name: "small"
layer { name: "data" type: "DummyData" top: "data" top: "label" dummy_data_param {
  shape { dim: 4 dim: 3 dim: 9 dim: 9 } data_filler { type: "gaussian" }
  shape { dim: 4 } data_filler { type: "constant" value: 1 } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param {
  num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } bias_filler { value: 0.1 } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
layer { name: "scale" type: "Scale" bottom: "conv" top: "conv" scale_param { bias_term: true } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "branch" type: "Convolution" bottom: "conv" top: "branch" convolution_param {
  num_output: 4 kernel_size: 3 pad: 1 weight_filler { type: "xavier" } } }
layer { name: "sum" type: "Eltwise" bottom: "conv" bottom: "branch" top: "sum" }
layer { name: "pool" type: "Pooling" bottom: "sum" top: "pool"
  pooling_param { pool: MAX kernel_size: 3 stride: 2 pad: 1 } }
layer { name: "drop" type: "Dropout" bottom: "pool" top: "pool"
  dropout_param { dropout_ratio: 0.3 } }
layer { name: "scores" type: "InnerProduct" bottom: "pool" top: "scores"
  inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }
layer { name: "accuracy" type: "Accuracy" bottom: "scores" bottom: "label" top: "accuracy"
  include { phase: TEST } }
"""
LAYERS = [
    "data",
    "conv",
    "norm",
    "scale",
    "relu",
    "branch",
    "sum",
    "pool",
    "drop",
    "scores",
    "loss",
]
SOLVER = """
net: "small.prototxt" base_lr: 0.01 momentum: 0.9 weight_decay: 0.001 lr_policy: "fixed"
max_iter: 6 random_seed: 3 snapshot_after_train: false
"""


def make_solver(net=NET, settings=""):
    return Solver.build(parse_solver(SOLVER + settings), parse_net(net))


def watch(solver, *watchers):
    """One iteration, as a run would show it to them."""
    for watcher in watchers:
        watcher.wants_steps(solver, False)
    for step in solver.walk():
        for watcher in watchers:
            watcher.on_step(solver, step)


def captured(record, layer):
    return Replayer().capture(record, Request(LayerKey(layer)))


def captured_case(case):
    """The subject of one of the layers' cases, after a pass."""
    with closing(case.build()) as net:
        record = record_of(net, wiring_of(net), "")
    return captured(record, "subject").layer


def load_case(name):
    """The first pass of a conformance case as a record, and the arrays that Caffe gave."""
    text = (CASES / f"{name}.prototxt").read_text("utf-8")
    with np.load(CASES / f"{name}.npz") as stored:
        arrays = dict(stored)
    phase = TEST if "#> net TEST" in text else TRAIN
    record = first_pass(parse_net(text), phase, name)
    inputs = {k: arrays[f"in1/data/{k}"].astype(np.float32) for k in record.inputs}
    weights = {key: list(blobs) for key, blobs in record.weights.items()}
    for path, values in arrays.items():
        tag, kind, *rest = path.split("/")
        if kind == "param" and not tag.startswith(("out", "grad", "in2")):
            weights[LayerKey(rest[1])][int(rest[0])] = values.astype(np.float32)
    return replace(record, inputs=inputs, weights=weights), arrays
