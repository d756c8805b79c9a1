import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netbrew
from netbrew.analysis import memory
from netbrew.analysis.net import analyse
from netbrew.data.writing import write_samples
from netbrew.layers.base import Window
from netbrew.prototxt.reading import parse_net
from tests.engine.nets import CLASSIFIER, FEED, LOSS, build, conv, dense, inputs, layer, problems

HEAD = dense("scores", "h", 3) + LOSS
HIDDEN = FEED + dense("h", "x", 5)
WIDE = inputs(x=(4, 784), label=(4,))
GAUSSIAN = 'weight_filler { type: "gaussian" }'


def test_shapes_and_costs():
    found = analyse(parse_net(CLASSIFIER))
    assert found.shapes == {
        "x": (4, 3),
        "label": (4,),
        "hidden": (4, 5),
        "scores": (4, 3),
        "loss": (),
    }
    assert found.param_count == 3 * 5 + 5 + 5 * 3 + 3
    assert found.layers[1].multiply_adds == 4 * 3 * 5
    assert found.layers[1].memory == 4 * (4 * 5 + 3 * 5 + 5)
    assert found.problems == []


def test_receptive_fields_compose():
    pool = layer("p", "Pooling", "a", body="pooling_param { kernel_size: 2 stride: 2 }")
    text = inputs(x=(1, 1, 28, 28)) + conv("a", "x", "kernel_size: 5 pad: 2") + pool
    found = analyse(parse_net(text + conv("b", "p", "kernel_size: 3 pad: 1") + dense("c", "b", 2)))
    assert found.layers[3].receptive_field == (Window(size=10, stride=2, pad=4),) * 2
    assert found.layers[4].receptive_field is None


def test_every_problem_is_reported_at_once_with_its_line():
    text = FEED + layer("a", "Relu", "x") + dense("b", "xx", 2) + layer("c", "Eltwise", "x")
    assert [(each.layer, each.line) for each in problems(text)] == [("a", 2), ("b", 3), ("c", 4)]


def test_a_forks_layer_hides_only_the_shapes_that_depend_on_it():
    text = FEED + layer("bn", "SyncBN", "x", "x") + dense("a", "x", 2) + layer("odd", "Reorg", "a")
    found = analyse(parse_net(text + dense("b", "odd", 2)))
    assert found.shapes == {"x": (4, 3), "label": (4,), "a": (4, 2)}
    assert [each.layer for each in found.problems] == ["bn", "odd"]


@pytest.mark.parametrize(
    ("text", "severity", "culprit", "words"),
    [
        (FEED + dense("a", "b", 2) + dense("b", "x", 2), "error", "a", "move that layer above"),
        (
            FEED + dense("a", "x", 2, "include { phase: TEST }") + dense("b", "a", 2),
            "error",
            "b",
            "rules leave it out",
        ),
        (FEED + layer("a", "ReLU", "x", "label"), "error", "a", 'already a top of layer "input"'),
        (FEED + layer("loss", "SoftmaxWithLoss", "x"), "error", "loss", "takes 2 bottoms"),
        (FEED + dense("a", "x", 2, "loss_weight: [1, 2]"), "error", "a", "2 loss_weight values"),
        (FEED + dense("a", "x", 2, "fork_param { on: true }"), "error", "a", "fork_param"),
        (
            FEED + dense("a", "x", 2, filler='weight_filler { type: "he" }'),
            "error",
            "a",
            "no filler",
        ),
        (inputs(x=(10**5, 10**5)), "error", "input", "limit"),
        (
            HIDDEN + layer("p", "Softmax", "h", "scores") + LOSS,
            "warning",
            "loss",
            "applied it already",
        ),
        (HIDDEN + layer("r", "ReLU", "h", "scores") + LOSS, "warning", "loss", "limits the scores"),
        (HIDDEN + dense("h", "h", 2).replace('top: "h"', 'top: "g"'), "warning", "h", "same name"),
        (
            HIDDEN + layer("a", "ReLU", "h") + layer("b", "ReLU", "h", "h"),
            "warning",
            "b",
            "reads first",
        ),
        (FEED + layer("s", "Softmax", "x label"), "error", "s", '"SoftmaxWithLoss"'),
        (FEED + dense("a", "x", 2, "param { lr_mult: nan }"), "error", "a", "finite"),
        (FEED + dense("a", "x", 2, "loss_weight: inf"), "error", "a", "finite"),
        (FEED + dense("a", "x", 2, "param { decay_mult: -1 }"), "warning", "a", "0 or more"),
        (HIDDEN + layer("d", "Dropout", "h", "scores") + LOSS, "warning", "loss", "drops class"),
        (inputs(x=(2, 32, 32, 3)) + conv("c", "x", "kernel_size: 3"), "warning", "c", "3×32×32"),
    ],
)
def test_mistake_is_named(text, severity, culprit, words):
    (problem,) = problems(text)
    assert (problem.severity, problem.layer) == (severity, culprit)
    assert words in problem.message


@pytest.mark.parametrize(
    "text",
    [
        HIDDEN + layer("r", "ReLU", "h", "h") + layer("d", "Dropout", "h", "h") + HEAD,
        HIDDEN + "".join(layer(k, k, "h", "h") for k in ("BatchNorm", "Scale", "ReLU")) + HEAD,
        FEED + dense("scores", "x", 3, filler="") + LOSS,  # one layer learns from zero
        FEED + dense("h", "x", 3, filler="") + dense("y", "h", 3, filler=""),  # a deploy net
        FEED + dense("h", "x", 3, "param { lr_mult: 0 }") + HEAD,
        WIDE + dense("h", "x", 5, filler=GAUSSIAN) + layer("bn", "BatchNorm", "h", "h") + HEAD,
        WIDE + dense("h", "x", 5, filler='weight_filler { type: "gaussian" sparse: 2 }') + HEAD,
        HIDDEN + HEAD + layer("prob", "Softmax", "scores") + layer("shown", "Scale", "scores"),
        inputs(x=(2, 32, 100, 1)) + conv("c", "x", "kernel_h: 3 kernel_w: 1"),  # a signal
    ],
)
def test_healthy_net_is_left_in_peace(text):
    assert problems(text) == []


@pytest.mark.parametrize(
    "text",
    [
        FEED + dense("h", "x", 5, filler="") + HEAD,
        HIDDEN + layer("s", "Sigmoid", "h", "h") + layer("d", "Dropout", "h", "h") + HEAD,
        HIDDEN + layer("r", "RELU", "h", "h") + HEAD,
        FEED + dense("hidden", "x", 5) + dense("scores", "hiden", 3) + LOSS,
        HIDDEN + layer("p", "Softmax", "h", "scores") + LOSS,
        HIDDEN + layer("r", "ReLU", "h") + HEAD,
        WIDE + dense("h", "x", 5, filler=GAUSSIAN) + HEAD,
        WIDE + dense("h", "x", 5, filler='weight_filler { type: "uniform" }') + HEAD,
        HIDDEN + layer("r", "ReLU", "h", "h", "dropout_param { dropout_ratio: 0.2 }") + HEAD,
        HIDDEN + layer("loss", "MultinomialLogisticLoss", "h label"),
        HIDDEN + layer("loss", "SoftmaxWithLoss", "label h"),
    ],
)
def test_the_offered_fix_cures_its_problem(text):
    document = netbrew.Document(text)
    (problem,) = problems(text)
    document.apply(problem.fix)
    assert problems(document.text) == []


@pytest.mark.parametrize(
    ("labels", "ignored", "words"),
    [
        ([2, 1, 3, 1], "", "seem to start at 1"),
        ([0, 6, 2, 1], "", "num_output: 7"),
        ([0, -1, 2, 1], "", "ignore_label"),
        ([0, 255, 2, 1], "loss_param { ignore_label: 255 }", None),
    ],
)
def test_labels_are_compared_with_the_outputs(tmp_path, labels, ignored, words):
    write_samples(tmp_path / "db", [(np.zeros((1, 2, 2), np.uint8), label) for label in labels])
    source = (
        f'data_param {{ source: "{(tmp_path / "db").as_posix()}" backend: LMDB batch_size: 4 }}'
    )
    text = layer("data", "Data", "", "x label", source) + dense("scores", "x", 3)
    found = problems(text + layer("loss", "SoftmaxWithLoss", "scores label", body=ignored))
    errors = [each.message for each in found if each.severity == "error"]
    assert [words in message for message in errors] == [True] * bool(words)


@pytest.mark.parametrize(
    ("labels", "loss", "words"),
    [
        ([0, 0.5, 1, 0], "SoftmaxWithLoss", "cut to a whole"),
        ([1, 1, 1, 1], "SoftmaxWithLoss", "Every sample"),
        ([1, -1, 1, -1], "SigmoidCrossEntropyLoss", "from 0 to 1"),
        ([1, 0, 0.9, 0], "SigmoidCrossEntropyLoss", None),
    ],
)
def test_labels_must_suit_the_loss(tmp_path, labels, loss, words):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"], file["label"] = np.ones((4, 2)), np.array(labels, np.float32)
    (tmp_path / "list.txt").write_text("data.h5")
    source = f'source: "{(tmp_path / "list.txt").as_posix()}" batch_size: 4 shuffle: true'
    text = layer("data", "HDF5Data", "", "x label", f"hdf5_data_param {{ {source} }}")
    text += dense("scores", "x", 2 if loss == "SoftmaxWithLoss" else 1)
    found = problems(text + layer("loss", loss, "scores label"))
    assert [words in each.message for each in found] == [True] * bool(words)


def test_a_label_as_first_top_is_questioned():
    text = layer(
        "data", "Data", "", "label x", 'data_param { source: "db" backend: LMDB batch_size: 1 }'
    )
    assert any("Swap the tops" in each.message for each in problems(text))


def test_a_containers_limit_bounds_the_free_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CONTAINER", tmp_path)
    (tmp_path / "memory.stat").write_text("anon 300\nfile 500\n")
    (tmp_path / "memory.max").write_text("1000\n")
    assert memory.free_memory() == 700
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_memory() > 10**6


def test_a_net_that_cannot_fit_is_refused_by_its_largest_blobs(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 10**9)
    with pytest.raises(netbrew.NetbrewError, match=r'the weights of "huge" \(40000×50000, 8 GB\)'):
        build(inputs(x=(1, 50_000)) + dense("huge", "x", 40_000))


def test_a_forks_data_layer_takes_the_stated_shape_and_is_reported_once():
    body = "data_param { batch_size: 8 } video_data_param { x: 1 }"
    text = layer("data", "VideoData", "", "x label", body) + dense("a", "x", 2)
    found = analyse(parse_net(text), sample_shape=(3, 5, 5))
    assert found.shapes == {"x": (8, 3, 5, 5), "a": (8, 2)}
    assert found.layers[0].receptive_field == ()
    (problem,) = found.problems
    assert "VideoData" in problem.message and "video_data_param" in problem.message


def test_raw_pixels_are_fine_if_the_net_scales_them(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 1, 2, 2), np.uint8)
    write_samples(tmp_path / "db", [(each, k % 2) for k, each in enumerate(pixels)])
    source = f'source: "{(tmp_path / "db").as_posix()}" backend: LMDB batch_size: 4'
    data = layer("data", "Data", "", "x label", f"data_param {{ {source} }}")
    assert [each.field for each in problems(data + dense("h", "x", 5) + HEAD)] == [
        "transform_param.scale"
    ]
    assert problems(data + layer("h", "BatchNorm", "x") + HEAD) == []


def test_thousands_of_warnings_do_not_each_carry_a_fix_of_the_whole_net():
    found = problems(HIDDEN + layer("a", "AbsVal", "h", "h") * 1000)
    assert len(found) == 1000
    assert 0 < sum(len(each.fix.changes) for each in found if each.fix) < 25 * 1000


def test_strides_that_multiply_without_bound_give_no_receptive_field():
    text = inputs(c0=(1, 1, 1, 1))
    text += "".join(conv(f"c{k + 1}", f"c{k}", "kernel_size: 1 stride: 1000000") for k in range(60))
    text += conv("up", "c60", "kernel_size: 2").replace('"Convolution"', '"Deconvolution"')
    assert analyse(parse_net(text)).layers[-1].receptive_field is None


def test_a_state_that_no_net_can_have_is_refused():
    with pytest.raises(netbrew.NetbrewError, match="level"):
        analyse(parse_net(CLASSIFIER), level=2**40)
    assert analyse(parse_net(CLASSIFIER), stages="tune").state.stage == ["tune"]


EDITS = [
    ("h", "inner_product_param.num_output", 7),
    ("h", "inner_product_param.num_output", 0),
    ("h", "inner_product_param.weight_filler.type", "constant"),
    ("c", "convolution_param.kernel_size", 2),
    ("c", "convolution_param.kernel_size", 30),
    ("r", "type", "Sigmoid"),
    ("r", "type", "Odd"),
    ("h", "bottom", "x"),
    ("h", "param[0].name", "w"),
    ("scores", "param[0].name", "w"),
    ("loss", "loss_weight", 0),
]


@given(st.lists(st.sampled_from(EDITS), min_size=1, max_size=5))
def test_an_earlier_analysis_changes_no_finding(edits):
    def findings(found):
        facts = "top_shapes learnables multiply_adds receptive_field loss_weights shared problems"
        return [[getattr(report, fact) for fact in facts.split()] for report in found.layers]

    text = inputs(x=(4, 1, 8, 8), label=(4,)) + conv("c", "x", "kernel_size: 3")
    text += layer("r", "ReLU", "c", "c") + layer("d", "Dropout", "c", "c") + dense("h", "c", 5)
    document = netbrew.Document(text + HEAD)
    found = analyse(document.definition())
    assert analyse(document.definition(), earlier=found).layers[1].layer is found.layers[1].layer
    for edit in edits:
        document.set_field(*edit)
        found = analyse(document.definition(), earlier=found)
        assert findings(found) == findings(analyse(document.definition()))
