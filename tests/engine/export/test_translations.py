"""Each layer and option, in ONNX Runtime and in PyTorch, on another batch than was exported."""

import onnx
import pytest

from netbrew.export.onnx import layers as onnx_layers
from netbrew.export.torch import layers as torch_layers
from netbrew.layers.base import Category
from netbrew.layers.registry import inherited, layer_types
from tests.engine.export.helpers import INFERENCE_CASES, run_in_onnx, run_in_torch, sample_of_case
from tests.engine.layers.cases import UNTRANSLATED, lacking
from tests.peers import torch_python


@pytest.mark.parametrize("translations", [onnx_layers.TRANSLATIONS, torch_layers.TRANSLATIONS])
def test_every_inference_layer_is_translated(translations):
    apart = (Category.DATA, Category.LOSS)
    inference = (kind for kind in layer_types().values() if kind.category not in apart)
    missing = {kind.type for kind in inference if inherited(translations, kind) is None}
    assert missing == lacking(UNTRANSLATED), "Translate the type, or add it to LACKING in cases.py"


@pytest.mark.parametrize("case", INFERENCE_CASES, ids=str)
def test_onnx(case, tmp_path):
    sample, path = sample_of_case(case, tmp_path), tmp_path / "net.onnx"
    assert sample.export("onnx", path).difference.share < 1e-5
    onnx.checker.check_model(path, full_check=True)
    assert [output.name for output in onnx.load(path).graph.output] == list(sample.outputs)
    sample.assert_matched_by(run_in_onnx(path, sample.inputs))


@pytest.mark.parametrize("case", INFERENCE_CASES, ids=str)
def test_torch_source_is_python(case, tmp_path):
    sample_of_case(case, tmp_path).export("torch", tmp_path)
    compile((tmp_path / "model.py").read_text("utf-8"), "model.py", "exec")


@pytest.fixture(scope="module")
def torch_results(tmp_path_factory):
    python = torch_python()
    samples = [sample_of_case(case, tmp_path_factory.mktemp(case.type)) for case in INFERENCE_CASES]
    results = zip(samples, run_in_torch(python, samples), strict=True)
    return dict(zip(INFERENCE_CASES, results, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("case", INFERENCE_CASES, ids=str)
def test_torch(case, torch_results):
    sample, outputs = torch_results[case]
    sample.assert_matched_by(outputs)
