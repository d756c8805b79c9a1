from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from netbrew.inspection.capture import Request
from netbrew.inspection.explain.answer import answer
from netbrew.inspection.explain.chain_rule import chain_rule
from netbrew.inspection.explain.neighbours import neighbours
from netbrew.inspection.explain.updates import RULES
from netbrew.inspection.first_pass import first_pass
from netbrew.inspection.gradient_check import Verdict, check_gradient
from netbrew.inspection.indices import index_at
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import TopDiff
from netbrew.inspection.recording import CaptureWatcher, record_of
from netbrew.inspection.replay import Replayer
from netbrew.inspection.value_ref import DATA, DIFF, UPDATE, ValueRef
from netbrew.inspection.wiring import wiring_of
from netbrew.kernels import update
from netbrew.layers.base import Category
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net, parse_solver
from netbrew.solver.solver import Solver
from tests.engine.inspection.helpers import LAYERS, NET, captured, make_solver, watch
from tests.engine.layers.cases import CASES, case

SUBJECT = LayerKey("subject")
COMPUTING = [
    name
    for name, kind in layer_types().items()
    if kind.category is not Category.DATA and name != "Python"
]


def with_top_diff(layer_case, values=None):
    """A capture of the case's layer, whose backward pass starts from a random diff."""
    with closing(layer_case.build()) as net:
        record = record_of(net, wiring_of(net), "")
    record = replace(record, setup=replace(record.setup, force_backward=True))
    shape = captured(record, "subject").layer.tops[0].shape
    values = np.random.default_rng(0).normal(size=shape) if values is None else values
    return captured(replace(record, top_diff=TopDiff(SUBJECT, 0, values)), "subject")


def ask(capture, side, number, part, index):
    ref = ValueRef(capture.request.layer, side, number, part, index)
    return answer(Replayer(), capture, capture.layer, ref)


def places(diff):
    return {index_at(abs(diff).argmax(), diff.shape), index_at(diff.size // 3, diff.shape)}


@pytest.mark.parametrize("name", COMPUTING)
def test_the_terms_add_up_to_the_gradient(name):
    cases = [each for each in CASES if each.type == name]
    assert cases, "Add a case to tests/engine/layers/cases.py"
    for layer_case in (each for each in cases if each.tops):
        capture = with_top_diff(layer_case)
        layer = capture.layer
        for side in ("bottom", "param"):
            for number, copy in enumerate(layer.side(side)):
                for index in () if copy.diff is None else places(copy.diff):
                    found = chain_rule(capture, layer, side, number, index)
                    allowed = 1e-4 * max(float(abs(copy.diff).max()), 0.01)
                    assert found.total == pytest.approx(copy.diff[index], abs=allowed), layer_case
                    # The layer's own terms do the work, not a remainder that makes any sum right.
                    assert "the rest" not in [term.label for term in found.terms], layer_case
                    for step in found.steps:
                        diff = found.terms[0].links[0].target.array_in(layer)
                        top_diff = diff[found.terms[0].links[0].target.index]
                        assert step.value * top_diff == pytest.approx(found.total, abs=allowed)


def test_a_weights_terms_are_the_largest_products_of_top_diff_and_input():
    capture = with_top_diff(case("Convolution", "num_output: 3 kernel_size: 3", (2, 4, 5, 6)))
    layer = capture.layer
    products = layer.tops[0].diff[:, 1] * layer.bottoms[0].data[:, 2, :3, 1:5]
    *named, rest = chain_rule(capture, layer, "param", 0, (1, 2, 0, 1)).terms
    assert [abs(term.value) for term in named] == pytest.approx(
        np.sort(abs(products), None)[:-7:-1]
    )
    for term in named:
        n, channel, *cell = term.links[0].target.index
        assert channel == 1 and term.value == pytest.approx(products[n, *cell])
    assert rest.label == "18 smaller terms"


def test_overlapping_windows_add_up_and_a_lost_window_gives_nothing():
    layer_case = case("Pooling", "kernel_h: 1 kernel_w: 2 stride: 1", (1, 1, 1, 4))
    record = with_top_diff(layer_case, np.array([2.0, 3, 5])).record
    inputs = {"x0": np.array([[[[1, 9, 4, 2]]]], np.float32)}
    capture = captured(replace(record, inputs=inputs), "subject")
    workings = [
        [term.working for term in ask(capture, "bottom", 0, DIFF, (0, 0, 0, w)).explanation.terms]
        for w in (1, 2)
    ]
    assert workings == [["3 × 1", "2 × 1"], ["5 × 1", "3 × 0"]]


@pytest.mark.parametrize("name", LAYERS[:-1])
def test_a_tops_diff_is_explained_by_its_reader_through_splits_dropout_and_in_place(name):
    capture = captured(first_pass(parse_net(NET), TRAIN, ""), name)
    diff = capture.layer.tops[0].diff
    for index in places(diff):
        found = ask(capture, "top", 0, DIFF, index).explanation
        assert found.total == pytest.approx(diff[index], abs=1e-4 * float(abs(diff).max()))
    if name == "relu":
        assert {term.label for term in found.terms} == {"from branch", "from sum"}


def follow(capture, ref):
    return captured(capture.record, ref.layer.name)


def test_links_lead_from_a_weight_to_the_loss_and_from_the_loss_to_the_input():
    capture = captured(first_pass(parse_net(NET), TRAIN, ""), "conv")
    ref, visited = ValueRef(LayerKey("conv"), "param", 0, DIFF, (0, 0, 0, 0)), []
    while terms := answer(Replayer(), capture, capture.layer, ref).explanation.terms:
        ref = terms[0].links[0].target
        capture = follow(capture, ref)
        visited.append(ref.layer.name)
    assert visited[:4] == ["conv", "norm", "scale", "relu"] and visited[-2:] == ["scores", "loss"]
    for _ in LAYERS:
        found = neighbours(Replayer(), capture, capture.layer, ref)
        if not found:
            break
        ref = found[0].links[0].target
        capture = follow(capture, ref)
        assert ref.part == DIFF and ref.array_in(capture.layer)[ref.index] != 0
    assert (ref.layer.name, ref.side) == ("conv", "bottom")


def test_a_pixel_leads_to_the_outputs_that_see_it():
    capture = captured(first_pass(parse_net(NET), TRAIN, ""), "data")
    ref = ValueRef(LayerKey("data"), "top", 0, DATA, (1, 2, 0, 0))
    (onward,) = neighbours(Replayer(), capture, capture.layer, ref)
    weights = abs(capture.record.weights[LayerKey("conv")][0][:, 2, 0, 0])
    assert [link.target.index for link in onward.links] == [
        (1, output, 0, 0) for output in np.argsort(-weights)[:3]
    ]


def recorded(solver, layer, iterations):
    captures = []
    watcher = CaptureWatcher(captures.append)
    watcher.request = Request(LayerKey(layer))
    for _ in range(iterations):
        watch(solver, watcher)
    watcher.on_rest(solver)
    return captures[-1]


def test_shared_weights_and_iter_size_get_a_term_for_their_other_uses():
    net = NET.replace('top: "branch"', 'top: "branch" param { name: "w" }').replace(
        'layer { name: "sum"',
        """layer { name: "twin" type: "Convolution" bottom: "branch" top: "branch" param {
          name: "w" } convolution_param { num_output: 4 kernel_size: 3 pad: 1 } }
        layer { name: "sum\"""",
    )
    capture = recorded(make_solver(net, "iter_size: 2"), "twin", 1)
    found = ask(capture, "param", 0, DIFF, (0, 0, 1, 1)).explanation
    assert found.terms[-1].label == "earlier batches (iter_size) and layers that share it"
    assert found.total == pytest.approx(capture.layer.params[0].diff[0, 0, 1, 1])
    replayed = captured(first_pass(parse_net(net), TRAIN, ""), "twin")
    index = places(replayed.layer.params[0].diff).pop()
    verdict = check_gradient(Replayer(), replayed, replayed.layer, "param", 0, index)[1]
    assert verdict is not Verdict.DISAGREES


SETTINGS = {
    "SGD": "momentum: 0.9",
    "Nesterov": "momentum: 0.8",
    "AdaGrad": "",
    "RMSProp": "rms_decay: 0.9",
    "AdaDelta": "momentum: 0.95 delta: 1e-6",
    "Adam": "momentum: 0.9 momentum2: 0.99",
}


@pytest.mark.parametrize("kind", update.RULES)
@pytest.mark.parametrize(
    "extra", ["", 'weight_decay: 0.05 clip_gradients: 0.5 iter_size: 2 regularization_type: "L1"']
)
def test_the_terms_add_up_to_the_update(kind, extra):
    assert kind in RULES
    text = f"""net: "n" type: "{kind}" base_lr: 0.02 lr_policy: "exp" gamma: 0.8 max_iter: 9
        random_seed: 1 {SETTINGS[kind]} {extra or "weight_decay: 0.01"}"""
    net = NET.replace('top: "scores"', 'top: "scores" param { lr_mult: 2 decay_mult: 3 }')
    capture = recorded(Solver.build(parse_solver(text), parse_net(net)), "scores", 3)
    for number, copy in enumerate(capture.layer.params):
        for offset in range(0, copy.update.size, 17):
            index = index_at(offset, copy.shape)
            found = ask(capture, "param", number, UPDATE, index).explanation
            assert found.total == pytest.approx(
                copy.update[index], abs=1e-4 * float(abs(copy.update).max())
            )
    assert ("clipped" in [step.label for step in found.steps]) == bool(extra)


def test_the_loop_has_the_indices_of_the_largest_term():
    layer_case = case(
        "Convolution", "num_output: 4 kernel_size: 2 group: 2 stride: 2", (1, 4, 4, 4)
    )
    diff = np.zeros((1, 4, 2, 2))
    diff[0, 3, 1, 0] = 1
    loop = ask(with_top_diff(layer_case, diff), "bottom", 0, DIFF, (0, 3, 3, 0)).loop
    lines = ["".join(text for text, _ in line).strip() for line in loop.lines()]
    assert lines[0] == "for n, o, ph, pw in ndindex(top_diff.shape):"
    assert "factor = weight[3, 1, 1, 0]" in lines
    assert list(filter(loop.writes_result, lines)) == ["bottom_diff[0, 3, 3, 0] += diff * factor"]


def test_the_im2col_column_is_that_of_the_im2col_layer():
    settings, shape = "kernel_size: 3 pad: 1 stride: 2", (1, 2, 5, 5)
    capture = with_top_diff(case("Convolution", f"num_output: 2 {settings}", shape))
    column = with_top_diff(case("Im2col", settings, shape)).layer.tops[0].data[0, :, 0, 1]
    found = ask(capture, "top", 0, DATA, (0, 1, 0, 1)).explanation.im2col
    cells = [term.links[0].target.index if term.links else None for term in found.terms[:-1]]
    assert [capture.layer.bottoms[0].data[at] if at else 0 for at in cells] == column.tolist()
    assert found.total == pytest.approx(capture.layer.tops[0].data[0, 1, 0, 1], abs=1e-5)
    assert "18×9 matrix. This value is column 1 times row 1" in found.formula


def test_each_layer_says_why_training_runs_it_backward_or_not():
    frozen = NET.replace(
        'top: "conv" conv', 'top: "conv" param { lr_mult: 0 } param { lr_mult: 0 } conv'
    )
    capture = captured(first_pass(parse_net(frozen), TEST, ""), "conv")
    needs = {info.key.name: info.in_training for info in capture.wiring}
    assert [name for name in (*LAYERS, "accuracy") if needs[name].needed] == LAYERS[3:]
    assert "frozen" in needs["conv"].reason and needs["accuracy"].reason == "no loss depends on it"
    assert needs["scale"].reason == "its own weights learn"
    assert needs["sum"].reason == "the diff must reach the weights of scale and branch"


CUBE = """
import netbrew

class Cube(netbrew.Layer):
    def setup(self, bottom, top): pass
    def reshape(self, bottom, top): top[0].reshape(*bottom[0].shape)
    def forward(self, bottom, top): top[0].data[...] = bottom[0].data[:, ::-1] ** 3
    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] = 3 * bottom[0].data ** 2 * top[0].diff[:, ::-1]
"""


def test_a_layer_that_the_inspector_has_never_heard_of_gets_its_terms(tmp_path, monkeypatch):
    (tmp_path / "cube_layer.py").write_text(CUBE)
    monkeypatch.syspath_prepend(tmp_path)
    net = """input: "x" input_shape { dim: 1 dim: 3 } layer { name: "subject" type: "Python"
        bottom: "x" top: "y" python_param { module: "cube_layer" layer: "Cube" } }"""
    record = first_pass(parse_net(net), TEST, "", allow_python=True)
    goal = TopDiff(SUBJECT, 0, np.array([[5.0, 6, 7]]))
    record = replace(record, inputs={"x": np.array([[2, 3, 4]], np.float32)}, top_diff=goal)
    (term,) = ask(captured(record, "subject"), "bottom", 0, DIFF, (0, 0)).explanation.terms
    assert (term.label, term.working, term.value) == ("y(0, 2)", "7 × 12", 84)
