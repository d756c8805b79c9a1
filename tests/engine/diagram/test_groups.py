import json

import pytest

from netbrew import Document
from netbrew.analysis.net import analyse
from netbrew.diagram.annotations import Annotations, Group, Note
from netbrew.diagram.arranging import arrange
from netbrew.diagram.graph import NetGraph
from netbrew.diagram.grouping import collapse, frames_of
from netbrew.diagram.repeats import repeated_groups
from netbrew.errors import NetbrewError
from netbrew.project.project import Project
from netbrew.project.sidecar import sidecar_path
from netbrew.project.templates import template_text
from netbrew.prototxt.identity import layer_keys


def group(*layers, collapsed=True):
    return Group("".join(layers), frozenset(layers), collapsed)


def wired(**bottoms):
    text = 'layer { name: "x" type: "Input" top: "x" input_param { shape { dim: 1 dim: 2 } } }'
    for name, read in bottoms.items():
        kind, ends = "Eltwise" if read[1:] else "TanH", " ".join(f'bottom: "{b}"' for b in read)
        text += f'layer {{ name: "{name}" type: "{kind}" {ends} top: "{name}" }}'
    return Document(text)


def drawn(document, groups=None):
    analysis = analyse(document.definition())
    graph, keys = NetGraph(analysis), layer_keys(analysis.net)
    groups = repeated_groups(analysis) if groups is None else groups
    collapse(graph, groups, keys)
    arrange(graph)
    assert all(wire.source.node.y < wire.target.node.y for wire in graph.wires)
    return graph, frames_of(graph, groups, keys)


def titles(graph):
    return [node.title for node in graph.nodes]


def test_a_collapsed_block_has_one_wire_for_each_blob_that_enters_or_leaves():
    graph, frames = drawn(wired(a="x", b="xa", c="b"), [group("a", "b")])
    block = graph.nodes[1]
    assert titles(graph) == ["x", "ab", "c"] and len(graph.wires) == 2 and not frames
    assert [port.report.name for port in block.bottoms[0].hidden] == ["b"]
    assert [(top.name, top.shape) for top in block.tops] == [("b", (1, 2))]


def test_a_group_goes_below_a_layer_that_it_reads_and_that_lies_within_it_in_the_file():
    graph, _ = drawn(wired(a="x", b="x", c="ab"), [group("a", "c")])
    assert titles(graph) == ["x", "b", "ac"]


@pytest.mark.parametrize(
    ("net", "groups"),
    [
        (wired(a="x", b="a", c="b"), [group("a", "c")]),
        (wired(a="x", b="x", c="b", d="a"), [group("a", "c"), group("b", "d")]),
    ],
)
def test_a_group_that_data_leaves_and_enters_again_stays_open(net, groups):
    _, frames = drawn(net, groups)
    assert len(frames) == 1


def test_an_open_group_frames_the_collapsed_ones_within_it():
    groups = [group("a", "b"), group("a", "b", "c", collapsed=False)]
    graph, (frame,) = drawn(wired(a="x", b="a", c="b", d="c"), groups)
    assert [node.title for node in frame.nodes] == ["ab", "c"]
    assert graph.nodes[0].y < frame.box[1] < frame.box[1] + frame.box[3] < graph.nodes[-1].y


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (
            "resnet/ResNet-50-deploy",
            ["res2a – res2c", "res3a – res3d", "res4a – res4f", "res5a – res5c"],
        ),
        ("squeezenet/train_val", ["fire2 – fire3", "fire4 – fire5", "fire6 – fire8", "fire9"]),
        ("netscope/vgg-16", [f"conv{n}_1 – pool{n}" for n in range(1, 6)] + ["fc6 – fc7"]),
    ],
)
def test_the_repeated_blocks_of_public_nets(zoo, file, expected):
    graph, frames = drawn(Document.open(zoo / f"{file}.prototxt"))
    assert [node.title for node in graph.nodes if node.group] == expected and not frames


def test_the_repeated_blocks_of_a_plain_chain():
    graph, _ = drawn(Document(template_text("lenet.prototxt")))
    assert titles(graph)[1:3] == ["conv1 – pool1", "conv2 – pool2"]


def test_groups_nest_or_stand_apart():
    annotations = Annotations((group("a", "b"),)).with_group(group("a", "b", "c"))
    with pytest.raises(NetbrewError, match='part of the group "ab"'):
        annotations.with_group(group("b", "c"))


def test_groups_and_notes_follow_an_edit():
    before = Annotations((group("a", "b", "c"), group("d")), (Note("why", "d", (1, 2)),))
    after = before.followed({"a": "A", "b": "b", "c": "c"}, "abcd", ["A", "in", "b", "c", "out"])
    assert [each.layers for each in after.groups] == [{"A", "in", "b", "c"}]
    assert after.notes == (Note("why", "c", (1, 2)),)


def test_they_are_saved_with_the_project_and_a_damaged_layout_is_a_warning(tmp_path):
    project = Project(wired(a="x", b="a"), Document("", "solver"))
    project.annotations = Annotations((group("a", "b"),), (Note("<b>é\n", "a", (5.0, 6.0)),))
    project.save(tmp_path / "net.prototxt")
    assert Project.open(project.path).annotations == project.annotations
    stored = json.loads(sidecar_path(project.path).read_text())
    assert stored["version"] == 2
    stored["notes"][0]["text"] = 7
    sidecar_path(project.path).write_text(json.dumps(stored))
    opened = Project.open(project.path)
    assert not opened.annotations and "damaged" in opened.warnings[0]
