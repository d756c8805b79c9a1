"""The ONNX export in the other runtimes that the manual names."""

import numpy as np
import pytest

from netbrew.project.templates import TEMPLATES, from_template
from netbrew.prototxt.reading import parse_net
from tests.benchmarks.random_weights import randomise
from tests.engine.export.helpers import INFERENCE_CASES, sample_of
from tests.peers import run_script, torch_python

pytestmark = pytest.mark.slow

SCRIPT = """
import os, sys, cv2, numpy as np, onnx, openvino

def opencv(path, inputs, names):
    net = cv2.dnn.readNetFromONNX(path)
    for name, values in inputs.items():
        net.setInput(values, name)
    return net.forward(names)

def vino(path, inputs, names):
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return model(inputs).to_tuple()

for folder in sys.argv[1:]:
    path = folder + "/net.onnx"
    graph, given = onnx.load(path).graph, np.load(folder + "/inputs.npz")
    inputs = {each.name: given[each.name] for each in graph.input}
    for run in (opencv, vino):
        if not os.fork():  # a runtime may crash
            try:
                outputs = run(path, inputs, [each.name for each in graph.output])
                np.savez(f"{folder}/{run.__name__}.npz", *outputs)
            except Exception as error:
                print(error, file=open(f"{folder}/{run.__name__}.txt", "w"), flush=True)
            os._exit(0)
        os.wait()
"""


# OpenCV 4 refuses these with an error. It also refuses an input of which only the shape is used,
# as Crop's and Interp's second bottom is here, but not in the U-Net.
NOT_IN_OPENCV = ("DetectionOutput", "Filter", "PSROIPooling", "ROIPooling", "Parameter", "PriorBox")
NETS = [key for key in TEMPLATES if key != "ssd"]


def distinct_inputs(case):
    """OpenVINO's TopK has an order of its own among equal values."""
    inputs = case.inputs()
    if case.type != "ArgMax":
        return inputs
    return {
        name: v + np.linspace(0, 1e-3, v.size, dtype=v.dtype).reshape(v.shape)
        for name, v in inputs.items()
    }


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    python, made = torch_python(), {}
    for case in INFERENCE_CASES:
        folder, inputs = tmp_path_factory.mktemp(case.type), distinct_inputs(case)
        made[case] = sample_of(parse_net(case.text()), folder, lambda _, inputs=inputs: inputs)
    for key in NETS:
        net = from_template(key).net.definition()
        made[key] = sample_of(net, tmp_path_factory.mktemp(key), prepare=randomise)
    for sample in made.values():
        sample.export("onnx", sample.weights.with_name("net.onnx"))
        np.savez(sample.weights.with_name("inputs.npz"), **sample.inputs)
    run_script(python, SCRIPT, *(each.weights.parent for each in made.values()))
    return made


@pytest.mark.parametrize("runtime", ["opencv", "vino"])
@pytest.mark.parametrize("case", [*INFERENCE_CASES, *NETS], ids=str)
def test_it_computes_the_same(samples, case, runtime):
    sample, kind = samples[case], getattr(case, "type", "")
    path, said = (sample.weights.with_name(runtime + ending) for ending in (".npz", ".txt"))
    has_idle_input = kind in ("Crop", "Interp") and len(sample.inputs) > 1
    is_dilated = kind == "Deconvolution" and "dilation" in case.settings
    if runtime == "opencv" and (kind in NOT_IN_OPENCV or has_idle_input or is_dilated):
        assert said.exists()
        return
    assert path.exists(), " ".join(said.read_text().split())[-150:] if said.exists() else "crashed"
    with np.load(path) as outputs:  # OpenCV has no arrays of fewer than two axes
        pairs = zip(outputs.values(), sample.outputs.values(), strict=True)
        sample.assert_matched_by([got.reshape(own.shape) for got, own in pairs])
