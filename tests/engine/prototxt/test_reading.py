import codecs

import pytest
from google.protobuf import text_format

from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import NetParameter, PoolingParameter, SolverParameter
from netbrew.prototxt import source, syntax
from netbrew.prototxt.reading import (
    kind_of,
    net_from_message,
    parse_net,
    parse_solver,
    read_net,
    read_solver,
)
from netbrew.prototxt.text_document import TextDocument
from netbrew.util import text as encoding
from tests.engine.prototxt.helpers import NET, params


def test_the_zoo_means_what_protobuf_says_it_means(zoo):
    compared = 0
    for path in sorted(zoo.rglob("*.prototxt")):
        text = encoding.read_text(path)[0]
        assert (kind_of(text) == "solver") == ("solver" in path.name), path
        if "solver" in path.name:
            expected = text_format.Parse(text, SolverParameter(), allow_unknown_field=True)
            if not expected.HasField("solver_type"):
                assert read_solver(path).param == expected, path
        elif "type: CROP" in text:  # a fork's word, which protobuf refuses
            continue
        else:
            message = text_format.Parse(text, NetParameter(), allow_unknown_field=True)
            ours, theirs = params(read_net(path)), params(net_from_message(message))
            for param in ours:
                if "ceil_mode" in text and param.HasField("pooling_param"):
                    param.pooling_param.ClearField("round_mode")
            assert sorted(map(str, ours)) == sorted(map(str, theirs)), path
        compared += 1
    assert compared == 62


@pytest.mark.parametrize(
    "text",
    [
        "layer: < name: 'a' \"b\"; top: ['x', 'y'], loss_weight: [1e-3, .5f, -inf] >",
        'layer: [{ name: "a" }, { name: "b" include: [{ phase: 0 }, { stage: [] }] }]',
        r'layer { name: "\346\227\245 \"q\" \\ \x41 # no note }" propagate_down: [t, False, 1] }',
        "layer{convolution_param{num_output:0x10 pad:010 axis:-1}}layer{},",
    ],
)
def test_rare_syntax_means_what_protobuf_says_it_means(text):
    net = parse_net(text)
    assert net.problems == ()
    assert params(net) == list(text_format.Parse(text, NetParameter()).layer)


def test_fields_know_their_lines():
    conv = parse_net(NET).layers[1]
    assert conv.index == 1
    assert conv.line_of(None) == 8
    assert conv.line_of("convolution_param.kernel_size[0]") == 15
    assert conv.line_of("convolution_param.stride") == 13


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("num_output: 4", "num_output 4", 14, "neither a colon nor a brace"),
        ("num_output: 4", "num_output = 4", 14, "plain colon"),
        ("num_output: 4", "num_output：4", 14, "plain colon"),
        ("num_output: 4", "num_output:", 14, "has no value"),
        ("num_output: 4", "num_output: 1,000", 14, "thousands without commas"),
        ("num_output: 4", "num_output: −4", 14, "minus sign"),
        ("num_output: 4", "num_output: 4 // filters", 14, "must start with #"),
        ('name: "conv"', 'name: "conv', 9, "closing quote"),
        ("    kernel_size: 3\n  }\n", "    kernel_size: 3\n", 13, '"convolution_param" is never'),
        ("    kernel_size: 3\n  }\n}", "    kernel_size: 3\n  }", 8, '"layer" is never closed'),
        ("    kernel_size: 3\n  }\n}", "    kernel_size: 3\n  }\n}\n}", 18, "closes nothing"),
        ("[1, 3, 8, 8]", "[1, 3 8, 8]", 6, "commas between"),
    ],
)
def test_a_syntax_error_gives_its_line_and_cause_and_spares_other_layers(old, new, line, words):
    text = NET.replace(old, new)
    net = parse_net(text)
    (problem,) = net.problems
    assert (problem.severity, problem.line) == ("error", line)
    assert words in problem.message
    assert not TextDocument(text).parses
    assert params(net)[2] == params(parse_net(NET))[2]


def test_each_broken_layer_is_reported():
    text = NET.replace('top: "data"', 'top "data"').replace("3\n  }\n}", "3\n  }")
    problems = parse_net(text.replace("pool: MAX", "pool:")).problems
    assert [(p.line, p.layer) for p in problems] == [(5, "data"), (8, "conv"), (23, "pool")]


@pytest.mark.parametrize(
    ("old", "new", "severity", "words"),
    [
        ('"Convolution"', "“Convolution”", "error", "curly"),
        ('"Convolution"', "Convolution", "error", "in quotes"),
        ('"Convolution"', "CONVOLUTION", "error", 'Write "Convolution"'),
        ("num_output: 4", 'num_output: "4"', "error", "no quotes"),
        ("num_output: 4", "num_output: 4.0", "error", "whole number"),
        ("num_output: 4", "num_ouput: 4", "warning", 'Did you mean "num_output"'),
        ("convolution_param", "convolution_parm", "warning", 'Did you mean "convolution_param"'),
        ("pool: MAX", "pool: max", "error", "MAX, AVE, STOCHASTIC"),
        ("pool: MAX", "pool: MAX\n    pool: AVE", "error", "more than once"),
        ("pool: MAX", "pool: MAX\n    engine: MKL2017", "warning", "ignored"),
        ('layer {\n  name: "pool"', 'layers {\n  name: "pool"', "error", 'called "layer"'),
    ],
)
def test_a_clear_slip_comes_with_the_fix_that_undoes_it(old, new, severity, words):
    document = TextDocument(NET.replace(old, new))
    (problem,) = document.definition().problems
    assert problem.severity == severity
    assert words in problem.message
    document.apply(problem.fix)
    assert document.text == NET


@pytest.mark.parametrize("value", ["-4", "4.5", "many", "99999999999", "{ }", "[4, 5]", "1_0"])
def test_a_wrong_value_is_an_error_at_its_field(value):
    (problem,) = parse_net(NET.replace("num_output: 4", f"num_output: {value}")).problems
    assert (problem.severity, problem.line, problem.layer_index) == ("error", 14, 1)
    assert problem.field == "convolution_param.num_output"


def test_fields_of_forks_are_set_aside_by_name():
    net = parse_net(
        'layer { name: "p" reorg_param { order: 0 } dropout_param { per_channel: false }\n'
        "num_output: 3 pooling_param { ceil_mode: false kernel_d: 2 } }"
    )
    (layer,) = net.layers
    assert layer.foreign_fields == (
        "reorg_param",
        "dropout_param.per_channel",
        "num_output",
        "pooling_param.kernel_d",
    )
    assert [(p.severity, p.fix) for p in net.problems] == [("warning", None)] * 4
    assert "inside convolution_param" in net.problems[2].message
    assert layer.param.pooling_param.round_mode == PoolingParameter.FLOOR


@pytest.mark.parametrize(
    ("written", "meant", "is_doubtful"),
    [
        (r"C:\data\net\train_lmdb", "C:\\data\\net\\train_lmdb", True),
        (r"\\server\2017\x", "\\\\server\\2017\\x", True),
        ("D:\\images\\", "D:\\images\\", True),
        (r"C:\\data\\net", "C:\\data\\net", False),
        (r"\346\227\245/train", "日/train", False),
    ],
)
def test_windows_paths_are_read_as_typed(written, meant, is_doubtful):
    net = parse_net(f'layer {{\n  data_param {{\n    source: "{written}"\n  }}\n}}')
    assert net.layers[0].param.data_param.source == meant
    assert [p.severity for p in net.problems] == ["warning"] * is_doubtful


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("comment", "codec", "mark"),
    [
        ("卷积层", "utf-8", b""),
        ("卷积层", "utf-8", codecs.BOM_UTF8),
        ("卷积层", "utf-16-le", codecs.BOM_UTF16_LE),
        ("卷积层", "utf-16-be", codecs.BOM_UTF16_BE),
        ("卷积层", "utf-16-le", b""),
        ("卷积层：第一层的输出是二十个特征图，每个特征图的大小相同", "gbk", b""),
        ("Größe der Eingänge", "latin-1", b""),
        ("réseau “léger”", "cp1252", b""),
    ],
)
def test_files_as_people_save_them(tmp_path, comment, codec, mark, newline):
    text = f"# {comment}\n{NET}".replace("\n", newline)
    path = tmp_path / "моя сеть.prototxt"
    path.write_bytes(mark + text.encode(codec))
    document = TextDocument.open(path)
    assert document.text == text
    assert params(document.definition()) == params(parse_net(NET))
    assert document.definition().layers[1].line_of("top") == 13
    document.set_field("conv", "convolution_param.pad", 1)
    document.save()
    changed = text.replace("kernel_size: 3", f"kernel_size: 3{newline}    pad: 1")
    assert path.read_bytes() == mark + changed.encode(codec)


def test_a_letter_that_the_encoding_lacks_is_not_lost(tmp_path):
    path = tmp_path / "net.prototxt"
    path.write_bytes("# Größe\n".encode("latin-1"))
    document = TextDocument.open(path)
    document.set_field(None, "name", "网")
    document.save()
    assert TextDocument.open(path).text == '# Größe\nname: "网"\n'


def test_spaces_from_a_web_page_are_read_with_one_warning():
    net = parse_net(NET.replace("  ", "\u00a0 "))
    assert params(net) == params(parse_net(NET))
    assert [(p.severity, p.line) for p in net.problems] == [("warning", 3)]


def test_a_forks_field_named_layer_is_no_missing_brace():
    net = parse_net('layer {\n  loop_param {\n    layer { name: "a" }\n  }\n}\n')
    assert [layer.foreign_fields for layer in net.layers] == [("loop_param",)]


def test_text_of_another_kind_is_given_up_early():
    tree = syntax.parse("12 June: all is well\nloss: 1\n" * 5000)
    assert tree.error.offset == 0
    assert len(tree.root.children) < 200


def test_limits_are_stated(tmp_path):
    assert "nested more than 50" in parse_net("a {" * 5000).problems[0].message
    assert "20,000 layers" in parse_net("layer {}" * (source.MAX_LAYERS + 1)).problems[0].message
    assert len(parse_net("}\n" * 1000).problems) == source.MAX_PROBLEMS
    path = tmp_path / "net.prototxt"
    path.write_bytes(b" " * (encoding.MAX_FILE_SIZE + 1))
    with pytest.raises(NetbrewError, match="limit"):
        read_net(path)
    path.write_bytes(bytes(range(256)) * 8)
    with pytest.raises(NetbrewError, match="binary file"):
        read_net(path)


def test_the_wrong_kind_of_file_is_named():
    assert "is a solver" in parse_net('net: "a"\nbase_lr: 0.1').problems[0].message
    assert "is a net" in parse_solver(NET).problems[0].message


def test_a_solver_holds_nets_with_their_own_lines_and_problems():
    solver = parse_solver(
        "base_rl: 0.1\nsolver_type: ADAM\ntest_net_param {\n" + NET.replace("4", "x") + "}"
    )
    assert solver.param.type == "Adam"
    assert solver.line_of("type") == 2
    assert [p.line for p in solver.problems] == [1]
    ((key, net),) = solver.inline_nets
    assert (key, net.header.name) == ("test_net_param[0]", "small")
    assert [(p.line, p.layer) for p in net.problems] == [(17, "conv")]
