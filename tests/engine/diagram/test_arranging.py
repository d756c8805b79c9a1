import itertools
import random

import pytest

from netbrew.analysis.net import analyse
from netbrew.diagram.arranging import arrange
from netbrew.diagram.graph import NetGraph
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.reading import parse_net, read_net


def drawn(*layers, pinned=None):
    """Each layer is "name type bottom... > top..."."""
    text = ""
    for each in layers:
        (name, kind, *bottoms), tops = (half.split() for half in each.split(">"))
        ends = [f'bottom: "{blob}"' for blob in bottoms] + [f'top: "{blob}"' for blob in tops]
        text += f'layer {{ name: "{name}" type: "{kind}" {" ".join(ends)} }}\n'
    graph = NetGraph(analyse(parse_net(text)))
    arrange(graph, pinned)
    return graph


def overlap(a, b):
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


def check_readable(graph):
    for first, second in itertools.combinations(graph.nodes, 2):
        assert not overlap(first.box, second.box), (first.head.name, second.head.name)
    for wire in graph.wires:
        assert wire.source.at[1] < wire.target.at[1]
        for (x0, y0), (x1, y1) in itertools.pairwise([] if wire.is_stub else wire.points()):
            swept = (min(x0, x1), y0 + 1, abs(x1 - x0) + 0.1, y1 - y0 - 2)
            crossed = [node for node in graph.nodes if overlap(swept, node.box)]
            # A curve may start beside a taller neighbour in its own row.
            assert all(node.y <= wire.source.node.y + wire.source.node.height for node in crossed)


def test_in_place_layers_fold_into_their_producer():
    graph = drawn(
        "in Input > x",
        "c Convolution x > c",
        "bn BatchNorm c > c",
        "r ReLU c > c",
        "s Softmax c > s",
    )
    assert [[r.name for r in node.reports] for node in graph.nodes] == [
        ["in"],
        ["c", "bn", "r"],
        ["s"],
    ]
    assert graph.wires[1].source.report.name == "r"
    assert len({node.x for node in graph.nodes}) == 1


def test_a_layer_does_not_fold_over_another_reader():
    graph = drawn("in Input > x", "tap Silence x >", "r ReLU x > x")
    assert len(graph.nodes) == 3


def test_a_long_label_wire_is_a_stub_and_a_missing_bottom_an_open_port():
    chain = [f"l{n + 1} TanH l{n} > l{n + 1}" for n in range(4)]
    graph = drawn(
        "d Data > l0 label", *chain, "loss SoftmaxWithLoss l4 label > loss", "a Accuracy > a"
    )
    assert [wire.source.name for wire in graph.wires if wire.is_stub] == ["label"]
    assert [(port.role, port.wires) for port in graph.nodes[-1].bottoms] == [
        ("scores", []),
        ("label", []),
    ]


def test_pinned_nodes_stay_and_the_others_find_room():
    graph = drawn(
        "in Input > x", "a TanH x > a", "b TanH x > b", pinned={0: (500, 40), 1: (600, 110)}
    )
    assert [(node.x, node.y) for node in graph.nodes[:2]] == [(500, 40), (600, 110)]
    assert not overlap(graph.nodes[1].box, graph.nodes[2].box)


def test_a_wire_goes_round_pinned_nodes():
    layers = ("in Input > i", "x TanH i > x", "a TanH x > a", "sum Eltwise x a > sum")
    graph = drawn(*layers, pinned={n: (0, 70 * n) for n in range(4)})
    assert all(not 0 <= x <= 200 for x, _ in graph.wires[2].lane) and graph.wires[2].lane


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs_are_readable(seed):
    rng = random.Random(seed)
    layers = []
    for n in range(rng.randrange(1, 40)):
        bottoms = [f"b{rng.randrange(max(n - 9, 0), n)}" for _ in range(rng.randrange(4) * bool(n))]
        layers.append(f"{'n' * rng.randrange(1, 40)} Concat {' '.join(bottoms)} > b{n}")
    check_readable(drawn(*layers))


def test_every_public_net_is_readable(zoo):
    paths = [path for path in zoo.rglob("*.prototxt") if "solver" not in path.name]
    assert len(paths) > 40
    for path in paths:
        for phase in (TRAIN, TEST) if "train" in path.name else (TEST,):
            graph = NetGraph(analyse(read_net(path), phase))
            arrange(graph)
            check_readable(graph)
