"""A small project with every source of randomness, and ways to run it."""

import numpy as np
from PIL import Image

from netbrew.prototxt.reading import read_solver
from netbrew.training import events
from netbrew.training.copies import Sources, read_text
from netbrew.training.plan import Plan
from netbrew.training.recorder import Recorder
from netbrew.training.run import Run

NET = """name: "Small"
layer { name: "data" type: "ImageData" top: "data" top: "label" include { phase: TRAIN }
  transform_param { scale: 0.00390625 mirror: true crop_size: 8 }
  image_data_param { source: "train.txt" batch_size: 5 shuffle: true is_color: false } }
layer { name: "data" type: "ImageData" top: "data" top: "label" include { phase: TEST }
  transform_param { scale: 0.00390625 crop_size: 8 }
  image_data_param { source: "test.txt" batch_size: 4 is_color: false } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
  convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "drop" type: "Dropout" bottom: "conv" top: "conv"
  dropout_param { dropout_ratio: 0.2 } }
layer { name: "scores" type: "InnerProduct" bottom: "conv" top: "scores"
  inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "accuracy" type: "Accuracy" bottom: "scores" bottom: "label" top: "accuracy"
  include { phase: TEST } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "scores" bottom: "label" top: "loss" }
"""
SOLVER = {
    "net": '"net.prototxt"',
    "base_lr": 0.02,
    "momentum": 0.9,
    "lr_policy": '"step"',
    "stepsize": 25,
    "gamma": 0.5,
    "max_iter": 40,
    "display": 10,
    "test_iter": 2,  # 8 of 9 samples, so that each test starts elsewhere
    "test_interval": 10,
    "random_seed": 3,
    "solver_mode": "CPU",
    "snapshot_prefix": '"small"',
}


def write_project(folder, net=NET, /, **changes):
    """Gives the solver's path. A change to None drops that field."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for part, count in (("train", 18), ("test", 9)):
        for index in range(count):
            pixels = random.integers(0, 60, (10, 10), np.uint8)
            pixels[3 * (index % 3) + 1 : 3 * (index % 3) + 3] += 180
            Image.fromarray(pixels).save(folder / f"{part}{index}.png")
        lines = (f"{part}{index}.png {index % 3}\n" for index in range(count))
        (folder / f"{part}.txt").write_text("".join(lines))
    (folder / "net.prototxt").write_text(net)
    fields = {**SOLVER, **changes}
    lines = (f"{name}: {value}\n" for name, value in fields.items() if value is not None)
    (folder / "solver.prototxt").write_text("".join(lines))
    return folder / "solver.prototxt"


def drive(run, react=lambda event: (), stream=None):
    """Runs to the end, sending what `react` answers to each event. Gives events and weights."""
    seen = []
    try:
        for event in stream or run.events():
            seen.append(event)
            for command in react(event) or ():
                run.send(command)
        return seen, weights_of(run.solver) if run.solver else None
    finally:
        run.close()


def train(solver, react=lambda event: (), **plan):
    return drive(Run(Plan(read_solver(solver), **plan)), react)


def record(source, react=lambda event: (), keep=3):
    """`source` is a solver's path, or a run folder to resume. Gives folder, events and weights."""
    resuming = hasattr(source, "plan")
    run = Run(source.plan() if resuming else Plan(read_solver(source)))
    recorder = Recorder(run, source if resuming else Sources(read_text(source)), keep)
    seen, weights = drive(run, react, recorder.events())
    return recorder.folder, seen, weights


def after(iteration, *commands):
    return lambda e: commands if isinstance(e, events.Iterated) and e.iteration == iteration else ()


def weights_of(solver):
    return b"".join(each.blob.data.tobytes() for each in solver.net.parameters)


def only(kind, seen):
    return [event for event in seen if isinstance(event, kind)]


PYTHON_LAYER = """layer { name: "mine" type: "Python" bottom: "label" top: "mine"
  python_param { module: "noisy_layer" layer: "Mine" } }"""

MODULE = """import netbrew, pathlib
pathlib.Path("imported").touch()
class Mine(netbrew.Layer):
    def setup(self, bottom, top): pass
    def reshape(self, bottom, top): top[0].reshape(1)
    def forward(self, bottom, top): top[0].data[0] = 7
"""
