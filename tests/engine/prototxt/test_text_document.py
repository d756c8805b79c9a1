import difflib
import random
from pathlib import PureWindowsPath

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st

from netbrew.analysis.net import analyse
from netbrew.analysis.solver import check_solver
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import FillerParameter, NetParameter
from netbrew.prototxt import syntax
from netbrew.prototxt.text_document import TextDocument
from netbrew.prototxt.values import Raw, format_float
from netbrew.util import text as encoding
from tests.engine.prototxt.helpers import NET, OLD, SOLVER, mutated, params

FORK = 'layer { name: "f" type: "Norm" unit_param { mode: FAST eps: 1e-3 } top: ["a", "b"] }\n'


def changed_lines(before, after):
    lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), n=0)
    return [line for line in list(lines)[2:] if line[0] in "+-"]


def test_zoo_files_save_as_they_were_and_one_field_changes_one_line(zoo, tmp_path):
    files = sorted(zoo.rglob("*.prototxt"))
    assert len(files) == 63
    for path in files:
        document = TextDocument.open(path)
        document.save(tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == path.read_bytes(), path
        if document.kind == "solver":
            document.set_field(None, "base_lr", 0.123)
        else:
            document.set_field(document.layer_count // 2, "name", "changed")
        before, after = path.read_bytes().split(b"\n"), document.to_bytes().split(b"\n")
        assert sum(a != b for a, b in zip(before, after, strict=True)) == 1, path


def test_an_edit_reads_only_its_own_layer_again(monkeypatch):
    document = TextDocument(NET)
    before, parsed, parse = params(document.definition()), [], syntax.parse
    monkeypatch.setattr(syntax, "parse", lambda text: parsed.append(text) or parse(text))
    document.set_field("conv", "convolution_param.num_output", 5)
    after = params(document.definition())
    assert [a is b for a, b in zip(before, after, strict=True)] == [True, False, True]
    assert [text.strip() for text in parsed] == [document.layer_text(1)]


@pytest.mark.parametrize(
    ("layer", "field", "value", "lines"),
    [
        (
            1,
            "convolution_param.num_output",
            np.int64(7),
            ["-    num_output: 4", "+    num_output: 7"],
        ),
        (1, "convolution_param.kernel_size", [3, 5], ["+    kernel_size: 5"]),
        (1, "convolution_param.kernel_size", None, ["-    kernel_size: 3"]),
        (1, "convolution_param.bias_term", False, ["+    bias_term: false"]),
        (1, "loss_weight", np.float32(0.01), ["+  loss_weight: 0.01"]),
        (2, "pooling_param.pool", 1, ["-    pool: MAX", "+    pool: AVE"]),
        (2, "bottom[1]", 'a"\\\n', ['+  bottom: "a\\"\\\\\\n"']),
        (2, "exclude.phase", "TEST", ["+  exclude {", "+    phase: TEST", "+  }"]),
        (None, "force_backward", True, ["+force_backward: true"]),
    ],
)
def test_a_field_changes_only_its_own_lines(layer, field, value, lines):
    document = TextDocument(NET)
    document.set_field(layer, field, value)
    assert sorted(changed_lines(NET, document.text)) == sorted(line + "\n" for line in lines)


@pytest.mark.parametrize(
    ("field", "value", "old", "new"),
    [
        ("unit_param.mode", "SLOW", "FAST", "SLOW"),
        ("unit_param.eps", 0.5, "1e-3", "0.5"),
        ("unit_param.axis", 2, "1e-3", "1e-3 axis: 2"),
        ("unit_param.mode", None, " mode: FAST", ""),
        ("extra", Raw("{ a: 1 }"), '"b"]', '"b"] extra { a: 1 }'),
        ("top", ["a", "c", "d"], '"b"]', '"c", "d"]'),
        ("top[0]", None, '"a", ', ""),
        ("top", [], ' top: ["a", "b"]', ""),
        ("bottom", "x", '"Norm"', '"Norm" bottom: "x"'),
        ("data_param.source", PureWindowsPath("C:/n"), "] }", '] data_param { source: "C:/n" } }'),
    ],
)
def test_layers_of_forks_and_one_line_layers_are_edited_in_their_style(field, value, old, new):
    document = TextDocument(FORK)
    document.set_field("f", field, value)
    assert document.text == FORK.replace(old, new)


def test_new_text_follows_tabs_and_line_ends_and_goes_without_a_trace():
    text = NET.replace("  ", "\t").replace("}\nlayer", "}\n\nlayer").replace("\n", "\r\n")
    document = TextDocument(text)
    document.set_field(1, "convolution_param.weight_filler", FillerParameter(type="xavier"))
    assert '\t\tweight_filler {\r\n\t\t\ttype: "xavier"\r\n\t\t}\r\n' in document.text
    document.clear_field(1, "convolution_param.weight_filler.type")
    for index in (1, 3):
        document.insert_layers(index, 'layer {\n  name: "new"\n}\n')
        assert '}\r\n\r\nlayer {\r\n\tname: "new"\r\n}\r\n' in document.text
        assert document.index_of("new") == index
        document.remove_layer(index)
        assert document.text == text


def test_comments_survive_removals_and_travel_with_a_moved_layer():
    document = TextDocument(
        '# Title\nlayer { name: "a" }\n# About b\nlayer {\n  name: "b"\n  top: "b"  # out\n} # b\n'
    )
    document.clear_field("b", "top")
    document.move_layer(1, 0)
    assert document.text == (
        '# Title\n# About b\nlayer {\n  name: "b"\n  # out\n} # b\nlayer { name: "a" }\n'
    )


def test_the_forks_ceil_mode_is_edited_where_it_stands():
    document = TextDocument("layer { pooling_param { ceil_mode: false } }")
    document.set_field(0, "pooling_param.round_mode", "CEIL")
    assert document.text == "layer { pooling_param { ceil_mode: true } }"


@pytest.mark.parametrize(
    ("layer", "field", "value", "words"),
    [
        ("cnov", "name", "x", "no layer named"),
        (3, "name", "x", "no layer 3"),
        ("conv", "convolution_param.num_ouput", 3, 'Did you mean "num_output"'),
        ("conv", "convolution_param.num_output", -3, "from 0"),
        ("conv", "convolution_param.num_output", [1, 2], "one value"),
        ("conv", "convolution_param.kernel_size", [5, "x"], "whole number"),
        ("conv", "convolution_param", 3, "a block"),
        ("conv", "name", 3, "must be text"),
        ("conv", "name", object(), "cannot be written"),
        ("conv", "name.first", "x", "plain value"),
        ("conv", "bottom[3]", "x", "cannot be set yet"),
        ("conv", "a..b", 1, "not the path"),
        ("conv", "name", Raw('"x" } layer {'), "break the syntax"),
        ("pool", "pooling_param.pool", "MEAN", "MAX, AVE"),
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(layer, field, value, words):
    document = TextDocument(NET)
    with pytest.raises(NetbrewError, match=words):
        document.set_field(layer, field, value)
    assert document.text == NET


def test_a_shared_name_and_broken_text_are_refused():
    with pytest.raises(NetbrewError, match="0 or 1"):
        TextDocument('layer { name: "d" } layer { name: "d" }').set_field("d", "top", "x")
    with pytest.raises(NetbrewError, match=r"line 28.*syntax error"):
        TextDocument(NET + "}").set_field(0, "top", "x")


def test_values_are_read_as_they_would_be_set():
    document = TextDocument(NET)
    document.set_field("conv", "param[0].lr_mult", 0.01)
    assert document.layer_names == ["data", "conv", "pool"]
    assert document.get_field("conv", "param") == [{"lr_mult": 0.01}]
    assert document.get_field("conv", "convolution_param.group") == 1
    assert document.get_field("pool", "pooling_param") == {"pool": "MAX", "kernel_size": 2}
    assert document.get_field("data", "input_param.shape.dim[1]") == 3
    assert document.get_field(None, "name") == "small"
    assert TextDocument(SOLVER).get_field(None, "base_lr") == 0.01
    for field in ("bottom[1]", "nmae", "name.first"):
        with pytest.raises(NetbrewError):
            document.get_field("conv", field)


def test_offsets_lead_to_layers():
    document = TextDocument(NET)
    start, end = document.layer_span(1)
    assert NET[start:end] == document.layer_text(1)
    assert [document.layer_at(at) for at in (0, start, end, end + 1)] == [None, 1, 1, 2]


@given(st.floats(width=32, allow_nan=False))
def test_floats_are_written_short_and_exact(number):
    assert np.float32(format_float(number)) == np.float32(number)


@given(st.binary(max_size=60), st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"a\0b\0"]))
@settings(max_examples=300)
def test_any_text_comes_back_unchanged(content, start):
    if decoded := encoding.decode(start + content):
        text, found = decoded
        assert found.encode(text) == start + content


@pytest.mark.parametrize("text", ["1.5\n", "°\n", "✓,✓\n✗,✓\n", "ñ\nñ,ñ,ñ\n", "# ═══\n", ""])
def test_utf_8_is_never_taken_for_a_code_page(text):
    assert encoding.decode(text.encode()) == (text, encoding.Encoding())


EDITS = [
    ("name", "日 x"),
    ("top", ["p", "q"]),
    ("top[0]", None),
    ("bottom", None),
    ("param[1].lr_mult", 0.5),
    ("param[1].lr_mult", None),
    ("convolution_param.weight_filler.std", 0.1),
    ("convolution_param", None),
    ("include", [{"phase": "TEST", "stage": ["a", "b"]}]),
]


def edit_at_random(document, rng):
    count = document.layer_count
    index, choice = rng.randrange(count + 1), rng.randrange(8)
    if choice == 0 or index == count:
        document.insert_layers(index, 'layer {\n  name: "new"\n}')
    elif choice == 1:
        document.remove_layer(index)
    elif choice == 2:
        document.move_layer(index, rng.randrange(count))
    elif choice == 3:
        document.upgrade()
    else:
        document.set_field(index, *rng.choice(EDITS))


@pytest.mark.parametrize("original", [NET + FORK, OLD, SOLVER + f"test_net_param {{\n{NET}}}"])
def test_mutated_text_gives_only_a_result_or_a_deliberate_error(original):
    for seed in range(300):
        rng = random.Random(seed)
        document = TextDocument(original)
        for _ in range(2):
            document.text = mutated(rng.choice([original, document.text]), rng)
            afresh = TextDocument(document.text).source.pieces
            assert [p[1:] for p in document.source.pieces] == [p[1:] for p in afresh], seed
        if document.kind == "net":
            problems = analyse(document.definition()).problems
        else:
            problems = check_solver(document.solver_definition())
        assert document.parses or any(problem.severity == "error" for problem in problems)
        could_parse = document.parses
        try:
            if document.kind == "net":
                edit_at_random(document, rng)
            for problem in [p for p in problems if p.fix][:1]:
                document.apply(problem.fix)
        except NetbrewError:
            pass
        assert document.parses == could_parse, seed


@pytest.mark.parametrize(
    "original", [NET, NET.replace("\n", " "), NET.replace("\n", " # note\r\n").replace("  ", "\t")]
)
def test_after_random_edits_protobuf_and_the_cache_agree_with_the_document(original):
    for seed in range(25):
        rng, document = random.Random(seed), TextDocument(original)
        for _ in range(12):
            edit_at_random(document, rng)
            message = text_format.Parse(document.text, NetParameter())
            assert params(document.definition()) == list(message.layer), seed
