"""Whatever is done to a net, the graph shows its text, and undoing it all restores its bytes."""

import itertools
import random

import pytest

from netbrew import Document
from netbrew.proto.caffe_pb2 import NetState
from netbrew.prototxt.phases import is_included
from netbrew.prototxt.reading import parse_net
from netbrew_app.editor.palette.catalog import entries
from tests.app.editor.canvas.conftest import NET

FORKED = NET + 'layer { name: "odd" type: "Reorg" bottom: "fc" top: "odd" order { a: 1 } } # 层\n'
FILES = {
    "plain": NET.encode(),
    "utf-16 with CRLF": FORKED.replace("\n", "\r\n").encode("utf-16"),
    "gbk with tabs, unended": FORKED.replace("  ", "\t").strip().encode("gbk"),
}


def edit_at_random(hand, rng):
    canvas, workspace, commands = hand.canvas, hand.workspace, hand.controller.commands
    graph, edits = canvas.scene.graph, canvas.edits
    entry = rng.choice([entry for entry in entries().values() if entry.group != "Data"])
    place = (rng.randrange(-500, 500), rng.randrange(900))
    tops = [port for node in graph.nodes for port in node.tops]
    bottoms = [port for node in graph.nodes for port in [*node.bottoms, node.spare] if port]
    layers = [index for index in graph.node_of if index is not None]
    if not (tops and bottoms and graph.wires and layers):
        canvas.adder.paste(NET, place)
        return
    index, wire = rng.choice(layers), rng.choice(graph.wires)
    workspace.select([index])

    def type_text():
        with workspace.edit("Type"):
            workspace.net.text = workspace.net.text.replace("num_output: 10", "num_output: 12", 1)

    def break_and_mend():
        text = workspace.net.text
        for typed in ("layer { " + text, text):
            with workspace.edit("Type"):
                workspace.net.text = typed
            commands.delete()

    rng.choice(
        [
            lambda: canvas.adder.add(entry, place),
            lambda: canvas.adder.insert(entry, wire),
            lambda: canvas.adder.append(entry, rng.choice(tops)),
            lambda: edits.connect(rng.choice(tops), rng.choice(bottoms), insist=True),
            lambda: edits.connect(wire.source, rng.choice(bottoms), wire),
            lambda: edits.disconnect([wire]),
            lambda: edits.move({rng.choice(graph.nodes): place}),
            lambda: edits.rename_layer(index, rng.choice(["fc", 'q"\\', f"n{place[0]}", "a#2"])),
            lambda: edits.rename_blob(wire.source.name, f"blob {place[1]}"),
            lambda: commands.delete(heal=rng.random() < 0.7),
            lambda: hand.press("Ctrl+T"),
            lambda: hand.press("Ctrl+Z"),
            commands.toggle_in_place,
            commands.duplicate,
            commands.lay_out,
            type_text,
            break_and_mend,
        ]
    )()


def check_agreement(hand):
    """Reads the text afresh, and follows its names as Caffe would."""
    workspace, graph = hand.workspace, hand.canvas.scene.graph
    if not workspace.net.parses:
        return
    latest, written, wires = {}, [], set()
    for layer in parse_net(workspace.net.text).layers:
        if is_included(layer.param, NetState(phase=workspace.phase)):
            written.append((layer.index, layer.param))
            for slot, name in enumerate(layer.param.bottom):
                if name in latest:
                    wires.add((latest[name], (layer.index, slot)))
            latest |= {name: (layer.index, slot) for slot, name in enumerate(layer.param.top)}
    drawn = {
        ((w.source.layer, w.source.slot), (w.target.layer, w.target.slot)) for w in graph.wires
    }
    shown = {}
    for node in graph.nodes:
        indexes = [report.definition.index for report in node.reports]
        drawn |= {((a, 0), (b, 0)) for a, b in itertools.pairwise(indexes)}
        shown |= {report.definition.index: report.param for report in node.reports}
    assert (shown, drawn) == (dict(written), wires)


def exercise(hand, path, seed, steps):
    rng, workspace = random.Random(seed), hand.workspace
    workspace.load(Document.open(path))
    for _ in range(steps):
        edit_at_random(hand, rng)
        check_agreement(hand)
        hand.canvas.repaint()
    assert workspace.net.to_bytes() != path.read_bytes()
    while workspace.undo_stack.canUndo():
        workspace.undo_stack.undo()
        check_agreement(hand)
    assert (workspace.net.to_bytes(), workspace.positions) == (path.read_bytes(), {})


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("seed", range(2))
def test_random_edits(hand, tmp_path, name, seed):
    path = tmp_path / "net.prototxt"
    path.write_bytes(FILES[name])
    exercise(hand, path, f"{name} {seed}", 35)


@pytest.mark.slow
def test_random_edits_of_public_nets(hand, zoo):
    paths = [path for path in sorted(zoo.rglob("*.prototxt")) if "solver" not in path.name]
    assert len(paths) > 40
    for path in paths:
        exercise(hand, path, path.name, 25 if path.stat().st_size < 20_000 else 8)
