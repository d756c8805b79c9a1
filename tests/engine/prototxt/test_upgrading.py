import pytest
from google.protobuf import text_format

from netbrew.errors import NetbrewError
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import NetParameter
from netbrew.prototxt import legacy
from netbrew.prototxt.document import Document
from netbrew.prototxt.reading import net_from_message, parse_net
from netbrew.prototxt.text_document import TextDocument
from tests.engine.prototxt.helpers import NEW, OLD, params


def test_an_old_net_reads_as_todays_from_text_and_from_a_message():
    net = parse_net(OLD)
    assert params(net) == params(parse_net(NEW))
    assert params(net_from_message(text_format.Parse(OLD, NetParameter()))) == params(net)
    assert [layer.index for layer in net.layers] == [None, 0, 1]
    assert net.layers[1].line_of("transform_param.scale") == 11
    assert net.layers[2].line_of("param[1].decay_mult") == 20


def test_upgrading_keeps_comments():
    document = TextDocument(OLD)
    assert document.is_legacy
    document.upgrade()
    assert document.text == NEW
    assert not document.is_legacy


def test_upgrading_keeps_the_meaning_of_every_zoo_net(zoo):
    for path in zoo.rglob("*.prototxt"):
        document = TextDocument.open(path)
        if document.kind == "net" and path.name != "1D_lstm.prototxt":  # its inputs are wrong
            before = params(document.definition())
            document.upgrade()
            assert params(document.definition()) == before, path
            assert not document.is_legacy


@pytest.mark.parametrize(
    ("layer", "field", "value", "old", "new"),
    [
        ("ip", "param[1].lr_mult", 5, "blobs_lr: 2", "blobs_lr: 5"),
        ("ip", "param[0].decay_mult", None, "weight_decay: 1", "weight_decay: 1"),
        ("ip", "param[1].decay_mult", None, "  weight_decay: 0\n", ""),
        ("ip", "type", "SoftmaxWithLoss", "INNER_PRODUCT", "SOFTMAX_LOSS"),
        ("data", "transform_param.scale", 0.25, "scale: 0.5", "scale: 0.25"),
        (None, "input_dim[0]", 8, "input_dim: 1", "input_dim: 8"),
    ],
)
def test_todays_paths_edit_an_old_file_in_its_own_words(layer, field, value, old, new):
    document = TextDocument(OLD)
    document.set_field(layer, field, value)
    assert document.text == OLD.replace(old, new)


def test_old_and_new_layers_are_kept_apart():
    with pytest.raises(NetbrewError, match="Upgrade it"):
        TextDocument(OLD).insert_layers(0, "layer { }")
    document = TextDocument(NEW)
    document.insert_layers(3, "layers { type: RELU blobs_lr: [1, 2] param: 'w' }")
    added = "layer { type: \"ReLU\" param { name: 'w' lr_mult: 1 } param { lr_mult: 2 } }\n"
    assert document.text == NEW + added
    assert "mixes" in parse_net(OLD + "layer { }").problems[0].message


def test_as_in_caffe_only_an_old_layers_transform_fields_are_moved():
    text = 'layer { type: "Data" data_param { scale: 0.5 } }\n'
    document = TextDocument(text)
    assert document.get_field(0, "transform_param.scale") == 1
    document.upgrade()
    assert document.text == text
    document.insert_layers(1, "layers { type: DATA data_param { scale: 0.5 } }")
    assert document.get_field(1, "transform_param.scale") == 0.5


def test_every_old_type_is_a_type_of_today():
    assert set(legacy.V1_TYPES.values()) - set(layer_types()) == {""}


def test_a_forks_old_type_is_kept_by_name():
    assert parse_net("layers { type: CROP_MIRROR }").layers[0].param.type == "CROP_MIRROR"


FIRST_FORMAT = """input: "data" input_dim: 1 input_dim: 1 input_dim: 6 input_dim: 6
layers { layer { name: "pad" type: "padding" pad: 2 } bottom: "data" top: "padded" }
layers {
  # the "eyes"
  layer { name: "c#1" type: "conv" num_output: 2 kernelsize: 3 biasterm: false blobs_lr: 2 }
  bottom: "padded" top: "c"
}
layers { layer { name: "p" type: "pool" pool: AVE kernelsize: 2 stride: 2 } bottom: "c" top: "p" }
"""
FIRST_FORMAT_MEANS = """
layer { name: "c#1" type: "Convolution" bottom: "data" top: "c" param { lr_mult: 2 }
  convolution_param { num_output: 2 bias_term: false pad: 2 kernel_size: 3 } }
layer { name: "p" type: "Pooling" bottom: "c" top: "p"
  pooling_param { pool: AVE kernel_size: 2 stride: 2 } }
"""


def test_the_first_format_is_read_and_upgraded():
    document = TextDocument(FIRST_FORMAT)
    document.upgrade()
    assert '# the "eyes"' in document.text
    assert "layers" not in document.text
    message = text_format.Parse(FIRST_FORMAT, NetParameter())
    meant = [layer.param for layer in parse_net(FIRST_FORMAT_MEANS).layers]
    for net in (parse_net(FIRST_FORMAT), net_from_message(message), document.definition()):
        assert not net.problems
        assert [layer.param for layer in net.layers[1:]] == meant


def test_batch_norm_statistics_are_never_learned():
    net = parse_net('layer { type: "BatchNorm" param { name: "m" } param { lr_mult: 1 } param {} }')
    specs = net.layers[0].param.param
    assert [(spec.lr_mult, spec.decay_mult) for spec in specs] == [(0, 0)] * 3
    assert specs[0].name == "m"


@pytest.mark.parametrize(
    "text",
    [
        'input: "a" input_dim: [1, 2, 3]',
        'input: "a" input_dim: [1, 2, 3, 4, 5]',
        'input: ["a", "b"] input_shape { dim: 1 }',
        "input_shape { dim: 1 }",
    ],
)
def test_inputs_and_shapes_must_match(text):
    assert [problem.severity for problem in parse_net(text).problems] == ["error"]


def test_the_old_solver_type():
    document = TextDocument("solver_type: ADAM  # fast\n")
    document.set_field(None, "type", "RMSProp")
    assert document.text == "solver_type: RMSPROP  # fast\n"
    document.upgrade()
    assert document.text == 'type: "RMSProp"  # fast\n'


def test_a_v0_layer_is_edited_only_once_upgraded():
    net = Document('layers { layer { name: "c" type: "relu" } bottom: "data" top: "c" }')
    with pytest.raises(NetbrewError, match="Upgrade the net"):
        net.rename_layer(0, "d")
    net.upgrade()
    net.rename_layer(0, "d")
    assert net.layer_names == ["d"]
