from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from netbrew.export.exporting import TOLERANCE, Request, export
from netbrew.export.graph import ExportNet
from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types
from netbrew.model.deploy_net import deploy_net
from netbrew.model.model import Model
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.reading import parse_net
from tests.engine.layers.cases import CASES, UNTRANSLATED, lacking, seed_weights
from tests.peers import run_script

INFERENCE_CASES = [
    case
    for case in CASES
    if layer_types()[case.type].category is not Category.LOSS and case.tops
    if case.type not in lacking(UNTRANSLATED)
]

TORCH_SCRIPT = """
import runpy, sys, numpy as np, torch
for folder in sys.argv[1:]:
    print(folder, flush=True)
    module = runpy.run_path(folder + "/model.py")
    net, inputs = module["load"](), np.load(folder + "/inputs.npz")
    outputs = net(*(torch.from_numpy(inputs[name]) for name in module["INPUTS"]))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    np.savez(folder + "/outputs.npz", *(each.detach().numpy() for each in outputs))
    if learning := [each for each in net.parameters() if each.requires_grad]:
        sum(each.square().sum() for each in outputs).backward()
        assert all(each.grad is not None for each in learning)
"""


@dataclass(frozen=True)
class Sample:
    """A net with weights, inputs, and what our engine makes of them."""

    net: NetDefinition
    weights: Path
    inputs: dict
    outputs: dict

    def export(self, to, out, **options):
        return export(Request(Model(self.net, self.weights), to, out, **options))

    def assert_matched_by(self, found):
        for (name, expected), got in zip(self.outputs.items(), found, strict=True):
            assert got.shape == expected.shape, name
            span = np.ptp(expected) or np.abs(expected).max()
            np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE * span, err_msg=name)


def sample_of(net, folder, make_inputs=ExportNet.test_inputs, prepare=seed_weights):
    folder.mkdir(exist_ok=True)
    with closing(ExportNet(deploy_net(net))) as model:
        prepare(model.net)
        model.net.save(folder / "source.caffemodel")
        inputs = make_inputs(model)
        outputs = dict(zip(model.deploy.outputs, model.run(inputs), strict=True))
    return Sample(net, folder / "source.caffemodel", inputs, outputs)


def with_larger_batch(case):
    """The case with three times the batch in each bottom that has one."""
    shapes = [getattr(bottom, "shape", bottom) for bottom in case.bottoms]
    bottoms = []
    for bottom, shape in zip(case.bottoms, shapes, strict=True):
        if case.type in ("LSTM", "RNN"):
            axis = int(shape[1] == shapes[0][1])
        else:
            axis = 0 if shape[0] == shapes[0][0] else None
        shape = tuple(size * 3 if index == axis else size for index, size in enumerate(shape))
        bottoms.append(replace(bottom, shape=shape) if hasattr(bottom, "shape") else shape)
    return replace(case, bottoms=tuple(bottoms))


def sample_of_case(case, folder):
    """Exported as the case stands, and run on a larger batch unless its weights forbid that."""
    is_fixed = case.settings == "scale_param { axis: 0 }" and len(case.bottoms) == 1
    inputs = (case if is_fixed else with_larger_batch(case)).inputs()
    return sample_of(parse_net(case.text()), folder, lambda model: inputs)


def run_in_onnx(path, inputs):
    import onnxruntime

    return onnxruntime.InferenceSession(str(path)).run(None, inputs)


def run_in_torch(python, samples):
    """Exports each sample beside its weights, and gives each one's outputs."""
    folders = [sample.weights.parent for sample in samples]
    for sample, folder in zip(samples, folders, strict=True):
        sample.export("torch", folder)
        np.savez(folder / "inputs.npz", **sample.inputs)
    run_script(python, TORCH_SCRIPT, *folders)
    results = []
    for folder in folders:
        with np.load(folder / "outputs.npz") as outputs:
            results.append(list(outputs.values()))
    return results
