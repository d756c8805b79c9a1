"""A renamed subclass of each type is checked, evaluated, explained and deployed as its parent."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from netbrew.analysis.net import analyse
from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.export.exporting import Request, export
from netbrew.inspection.explain import explain
from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types
from netbrew.model.deploy_net import deploy_net
from netbrew.model.model import Model
from netbrew.project.templates import from_template
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net
from netbrew.tasks.registry import task_of_net
from tests.engine.inspection.helpers import captured_case
from tests.engine.layers.cases import CASES, UNTRANSLATED, lacking

TESTS = Path(__file__).parents[2]
FIRST_CASES = list({case.type: case for case in reversed(CASES)}.values())
PREFIX = "Renamed"


@pytest.fixture(autouse=True)
def subclasses(monkeypatch):
    for name, kind in list(layer_types().items()):
        subclass = type(PREFIX + name, (kind,), {"type": PREFIX + name})
        monkeypatch.setitem(layer_types(), PREFIX + name, subclass)


def renamed(text):
    def rename(found):
        return f'type: "{PREFIX}{found[1]}"' if found[1] in layer_types() else found[0]

    return re.sub(r'type: *"(\w+)"', rename, text)


def findings(text, path=None):
    """All that analysis says of a net, and its deploy net."""
    net, found = parse_net(text, path), []
    for phase in (TRAIN, TEST):
        analysis = analyse(net, phase)
        task = task_of_net(analysis)
        found += [str(problem) for problem in analysis.problems]
        found += [(r.top_shapes, r.is_source, r.is_frozen) for r in analysis.layers]
        found.append(task and (task[0].name, task[1].report.name))
    try:
        found.append(deploy_net(net).message())
    except NetbrewError as error:
        found.append(error)
    return [str(each).replace(PREFIX, "") for each in found]


@pytest.mark.parametrize("case", FIRST_CASES, ids=str)
def test_checks_and_deploys(case):
    assert findings(renamed(case.text())) == findings(case.text())


@pytest.mark.parametrize(
    "path",
    [
        *sorted(TESTS.glob("pitfalls/*/net.prototxt")),
        *sorted(TESTS.glob("*/cases/data-*/*.prototxt")),
    ],
    ids=lambda path: path.parent.name,
)
def test_whole_nets_get_the_same_findings(path):
    text = path.read_text("utf-8")
    assert findings(renamed(text), path) == findings(text, path)


@pytest.mark.parametrize("case", FIRST_CASES, ids=str)
def test_runs_and_explains(case):
    def outcome(case):
        layer = captured_case(case)
        told = layer.tops and explain(layer, 0, (0,) * len(layer.tops[0].shape))
        return [top.data.tobytes() for top in layer.tops], told and (told.formula, told.terms)

    assert outcome(replace(case, type=PREFIX + case.type)) == outcome(case)


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_exports(to, tmp_path):
    def exported(text, folder):
        folder.mkdir()
        export(Request(Model(parse_net(text)), to, folder))
        return (folder / ("model.onnx" if to == "onnx" else "model.py")).read_bytes()

    for case in FIRST_CASES:
        is_loss = layer_types()[case.type].category is Category.LOSS
        if case.tops and not is_loss and case.type not in lacking(UNTRANSLATED):
            own = exported(renamed(case.text()), tmp_path / f"{PREFIX}{case.type}")
            assert own == exported(case.text(), tmp_path / case.type), case


def test_a_loss_of_ones_own_keeps_its_softmax():
    text = renamed("""
        layer { name: "in" type: "Input" top: "x" top: "label"
                input_param { shape { dim: [4, 3] } shape { dim: 4 } } }
        layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc"
                inner_product_param { num_output: 3 } }
        layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
    """)
    assert deploy_net(parse_net(text)).message().layer[-1].type == "Softmax"
    twice = text.replace('"RenamedInnerProduct"', '"RenamedSoftmax"')
    assert any("applied it already" in each.message for each in analyse(parse_net(twice)).problems)


def test_a_renamed_net_is_evaluated_alike():
    net = from_template("lenet").net
    text = net.text.replace("batch_size: 100", "batch_size: 500")
    plain = Model(parse_net(text, net.path))
    own = Model(parse_net(renamed(text), net.path))
    assert evaluate(own).metrics() == evaluate(plain).metrics()


def test_a_batch_norm_is_frozen_by_its_flag_alone():
    text = """
        layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [4, 3] } } }
        layer { name: "free" type: "BatchNorm" bottom: "x" top: "x" }
        layer { name: "frozen" type: "BatchNorm" bottom: "x" top: "x"
                batch_norm_param { use_global_stats: true } }
    """
    assert [r.name for r in analyse(parse_net(text)).layers if r.is_frozen] == ["frozen"]
