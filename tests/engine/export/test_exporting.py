import ast
import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

from netbrew.analysis.net import analyse
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError
from netbrew.export.exporting import Request, difference, export
from netbrew.export.svg import svg_text
from netbrew.model.deploy_net import deploy_net
from netbrew.model.model import Model
from netbrew.project.templates import from_template
from netbrew.prototxt.reading import parse_net, read_net
from tests.engine.export.helpers import run_in_onnx, sample_of


def layer(name, kind, bottoms="", tops=None, settings=""):
    wiring = [f'bottom: "{each}"' for each in bottoms.split()]
    wiring += [f'top: "{each}"' for each in (name if tops is None else tops).split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(wiring)} {settings} }}\n'


def fc(name, bottom, settings=""):
    return layer(
        name, "InnerProduct", bottom, None, f"inner_product_param {{ num_output: 4 {settings} }}"
    )


DATA = layer(
    "in", "Input", "", "x label", "input_param { shape { dim: [2, 4, 5, 5] } shape { dim: 2 } }"
)


def conv(kind="Convolution", settings="", extra=""):
    settings = f"convolution_param {{ num_output: 6 kernel_size: 3 {settings} }} {extra}"
    return layer("y", kind, "x", None, settings)


def types(definition):
    return [each.param.type for each in definition.layers]


def test_a_training_net_loses_its_data_labels_and_losses():
    deploy = deploy_net(from_template("lenet").net.definition())
    assert deploy.inputs == {"data": (1, 1, 28, 28)} and deploy.outputs == ("prob",)
    assert types(deploy.definition)[0] == "Input" and types(deploy.definition)[-1] == "Softmax"
    assert not {"Data", "Accuracy", "SoftmaxWithLoss"} & set(types(deploy.definition))


def test_auxiliary_heads_go_but_other_tasks_stay():
    text = DATA + fc("aux", "x") + fc("main", "x") + fc("box", "x")
    text += layer("target", "Input", settings="input_param { shape { dim: [2, 4] } }")
    text += layer("l1", "SoftmaxWithLoss", "main label")
    text += layer("l2", "SoftmaxWithLoss", "aux label", settings="loss_weight: 0.3")
    text += layer("a", "Accuracy", "aux label")
    text += layer("l3", "EuclideanLoss", "target box", settings="loss_weight: 0.5")
    deploy = deploy_net(parse_net(text))
    assert list(deploy.inputs) == ["x"] and deploy.outputs == ("box", "prob")


def test_a_loss_of_the_train_phase_alone_still_becomes_probabilities():
    text = DATA + fc("y", "x") + layer("a", "Accuracy", "y label")
    text += layer("l", "SoftmaxWithLoss", "y label", settings="include { phase: TRAIN }")
    assert deploy_net(parse_net(text)).outputs == ("prob",)


def test_a_net_whose_data_is_missing_needs_the_sample_shape():
    source = 'data_param { source: "gone" backend: LMDB batch_size: 8 }'
    net = parse_net(layer("d", "Data", "", "x label", source) + fc("y", "x"))
    with pytest.raises(NetbrewError, match="gone"):
        deploy_net(net)
    assert deploy_net(net, sample_shape=(3, 4, 4)).inputs == {"x": (1, 3, 4, 4)}


def test_a_python_data_layer_gives_way_to_an_input_of_the_sample_shape():
    reader = layer("d", "Python", "", "x label", 'python_param { module: "m" layer: "L" }')
    net = parse_net(reader + fc("y", "x") + layer("loss", "SoftmaxWithLoss", "y label"))
    deploy = deploy_net(net, sample_shape=(3, 4, 4))
    assert (deploy.inputs, deploy.outputs) == ({"x": (1, 3, 4, 4)}, ("prob",))


def test_unrolled_steps_are_never_called_a_free_batch(tmp_path):
    shapes = "input_param { shape { dim: [6, 3] } shape { dim: 6 } }"
    text = layer("in", "Input", "", "x c", shapes)
    text += layer("xs", "Reshape", "x", None, "reshape_param { shape { dim: [-1, 2, 3] } }")
    text += layer("cs", "Reshape", "c", None, "reshape_param { shape { dim: [-1, 2] } }")
    text += layer("y", "LSTM", "xs cs", None, "recurrent_param { num_output: 2 }")
    result = sample_of(parse_net(text), tmp_path).export("onnx", tmp_path / "net.onnx")
    assert "stays fixed" in result.problems[0].message and not result.difference.matters


FOLLOWERS = (
    layer("bn", "BatchNorm", "y", "y")
    + layer("s", "Scale", "y", "z", "scale_param { bias_term: true }")
    + layer("b", "Bias", "z", "z")
)


@pytest.mark.parametrize(
    "head",
    [
        conv(),
        conv(settings="group: 2 bias_term: false"),
        conv("Deconvolution", "group: 2 stride: 2"),
        fc("y", "x"),
        fc("y", "x", "transpose: true bias_term: false"),
    ],
)
def test_folding_keeps_the_outputs_and_their_names(head, tmp_path):
    sample = sample_of(parse_net(DATA + head + FOLLOWERS), tmp_path)
    assert 0 < sample.export("deploy", tmp_path, fold=True).difference.share < 1e-5
    folded = read_net(tmp_path / "deploy.prototxt")
    assert len(folded.layers) == 2 and folded.layers[1].param.top == ["z"]


@pytest.mark.parametrize(
    "text",
    [
        conv() + layer("z", "BatchNorm", "y") + layer("sum", "Eltwise", "y z"),
        conv() + layer("z", "BatchNorm", "y", None, "batch_norm_param { use_global_stats: false }"),
        conv() + layer("z", "Scale", "y", None, "scale_param { axis: 2 }"),
        conv(extra='param { name: "w" }').replace('"y"', '"twin"')
        + conv(extra='param { name: "w" }')
        + layer("z", "BatchNorm", "y"),
    ],
    ids=["read twice", "batch statistics", "another axis", "shared weights"],
)
def test_what_cannot_be_folded_stays(text, tmp_path):
    sample = sample_of(parse_net(DATA + text), tmp_path)
    assert sample.export("deploy", tmp_path, fold=True).difference.largest == 0
    assert types(read_net(tmp_path / "deploy.prototxt")) == types(sample.net)


def test_labels_and_preprocessing_travel_with_every_export(tmp_path):
    sample = sample_of(from_template("lenet").net.definition(), tmp_path)
    written = sample.export("deploy", tmp_path / "a" / "b").files
    assert [path.name for path in written] == [
        "deploy.prototxt", "weights.caffemodel", "preprocessing.json", "labels.txt",
    ]  # fmt: skip
    assert Preprocessing.read(written[2]).scale == 1 / 256
    export(Request(Model(*written[:2]), "onnx", tmp_path / "net.onnx"))
    model = onnx.load(tmp_path / "net.onnx")
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert metadata["labels"] == written[3].read_text().splitlines()
    assert metadata["preprocessing"]["scale"] == 1 / 256
    for value, name in ((model.graph.input[0], "data"), (model.graph.output[0], "prob")):
        assert (value.name, value.type.tensor_type.shape.dim[0].dim_param) == (name, "batch")


def test_a_batch_that_a_layer_counts_on_stays_fixed_with_a_warning(tmp_path):
    text = DATA + layer("y", "Reshape", "x", None, "reshape_param { shape { dim: [2, 100] } }")
    sample = sample_of(parse_net(text), tmp_path)
    assert "stays fixed" in str(sample.export("onnx", tmp_path / "net.onnx").problems[0])
    sample.assert_matched_by(run_in_onnx(tmp_path / "net.onnx", sample.inputs))


@pytest.mark.parametrize("to", ["onnx", "torch"])
def test_layers_without_a_translation_are_refused_by_name(to, tmp_path):
    python = 'python_param { module: "m" layer: "L" }'
    net = parse_net(DATA + layer("mine", "Python", "x", None, python))
    with pytest.raises(NetbrewError, match=r'line 2: layer "mine".*Python cannot be expressed'):
        export(Request(Model(net), to, tmp_path / "out"))
    assert not any(tmp_path.iterdir())


def test_untrained_layers_are_never_exported_in_silence(tmp_path):
    sample = sample_of(parse_net(DATA + fc("y", "x")), tmp_path)
    with pytest.raises(NetbrewError, match='no weights for "renamed"'):
        replace(sample, net=parse_net(DATA + fc("renamed", "x"))).export("torch", tmp_path)
    result = replace(sample, weights=None).export("torch", tmp_path)
    assert "untrained" in result.problems[0].message


def test_an_export_never_overwrites_its_source(tmp_path):
    path, text = tmp_path / "deploy.prototxt", "# mine\n" + DATA + fc("y", "x")
    path.write_text(text)
    with pytest.raises(NetbrewError, match="overwrite"):
        export(Request(Model(path), "deploy", tmp_path))
    assert path.read_text() == text and list(tmp_path.iterdir()) == [path]


AWKWARD = ["class", "train", "torch", "1/a", "1_a", "卷积", r"x)\nimport os #\"\"\"", r"<b>&\001"]


def awkward_net():
    text = f'name: "{AWKWARD[-2]}"\n{DATA}'
    for bottom, name in zip(["x", *AWKWARD], AWKWARD, strict=False):
        text += f'layer {{ name: "{name}" type: "InnerProduct" bottom: "{bottom}" top: "{name}" '
        text += "inner_product_param { num_output: 4 } }\n"
    return parse_net(text)


def test_names_stay_names_in_generated_code(tmp_path):
    sample = sample_of(awkward_net(), tmp_path)
    source, weights = sample.export("torch", tmp_path / "my net.py").files
    tree = ast.parse(source.read_text("utf-8"))
    imported = [node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)]
    assert imported == ["numpy", "torch", "torch.nn.functional"]
    with np.load(weights) as arrays:
        assert len(arrays) == 2 * len(AWKWARD) and "train.weight" not in arrays
    assert sample.export("onnx", tmp_path / "net.onnx").difference.share < 1e-5


def test_names_stay_text_in_a_diagram():
    texts = {each.text for each in ElementTree.fromstring(svg_text(analyse(awkward_net()))).iter()}
    assert {"卷积", "<b>&\ufffd", "2×4×5×5"} <= texts


def test_a_difference_is_never_hidden():
    def found(ours, theirs):
        return difference([np.float32(ours)], [np.float32(theirs)])

    assert (found([0, 4], [1, 4]).largest, found([0, 4], [1, 4]).share) == (1, 0.25)
    assert found([0, 4], [np.nan, 4]).share == found([0, 4], [[0, 4]]).share == np.inf
    assert found([0, 4], [0.001, 4]).matters
    assert not found([0.1, 0.10001], [0.10000001, 0.10001]).matters
    assert found([np.nan, np.inf], [np.nan, np.inf]).share == 0
