"""Groups, notes, bypassing, the user's own blocks, and search."""

import itertools

import pytest
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QApplication

from netbrew import Document
from netbrew_app.editor.canvas.tooltips import describe
from netbrew_app.editor.palette.blocks import residual_block

SHIFT = Qt.KeyboardModifier.ShiftModifier


def titles(hand):
    return [node.title for node in hand.canvas.scene.graph.nodes]


def on(hand, title):
    node = hand.canvas.scene.graph.nodes[titles(hand).index(title)]
    return hand.point(*QRectF(*node.box).center().toTuple())


@pytest.fixture
def deep(hand):
    text = 'layer { name: "res0" type: "Input" top: "res0" '
    text += "input_param { shape { dim: 1 dim: 16 dim: 8 dim: 8 } } }\n"
    for n in range(3):
        text += residual_block(f"res{n + 1}", 16).replace('bottom: ""', f'bottom: "res{n}"')
    hand.workspace.load(Document(text))
    hand.press("Shift+G")
    return hand


def test_a_selection_is_grouped_renamed_opened_and_ungrouped_without_touching_the_text(hand):
    text = hand.workspace.net.text
    hand.click(hand.layer("conv"))
    hand.click(hand.layer("pool"), modifier=SHIFT)
    hand.press("Ctrl+G", "F2")
    hand.type("features\r")
    assert titles(hand) == ["data", "features", "fc", "loss"]
    assert hand.selected() == {"conv", "relu", "pool"}
    tip = describe(hand.canvas.scene.part_at(QRectF(*hand.node("pool").box).center()))
    assert "40 parameters" in tip and "Out: pool  2×4×5×5" in tip
    hand.double_click(on(hand, "features"))
    (frame,) = hand.canvas.scene.frames
    hand.click(hand.point(*QRectF(*frame.tab).center().toTuple()))
    hand.press("Ctrl+Shift+G")
    assert not hand.workspace.annotations and hand.workspace.net.text == text
    hand.press("Ctrl+Z", "Ctrl+Z")
    assert "features" in titles(hand)


def test_a_stage_opens_into_its_blocks_and_finding_a_layer_uncovers_it(deep):
    assert titles(deep) == ["res0", "res1 – res3"]
    deep.double_click(on(deep, "res1 – res3"))
    assert titles(deep) == ["res0", "res1", "res2", "res3"]
    deep.press("Ctrl+F")
    deep.type("res2_b_bn\r")
    assert titles(deep) == ["res0", "res1", "res2_a", "res2_b", "res2", "res3"]


def test_placed_nodes_make_room_for_a_group_that_opens(deep):
    deep.double_click(on(deep, "res1 – res3"))
    deep.click(on(deep, "res2"))
    deep.press("Ctrl+Right")
    before = dict(deep.workspace.positions)
    deep.press("G")
    nodes = deep.canvas.scene.graph.nodes
    assert all(a.y + a.height < b.y for a, b in itertools.pairwise(nodes))
    deep.press("G")
    assert {key: deep.workspace.positions[key] for key in before} == before


def test_the_wire_into_a_collapsed_block_stands_for_all_that_read_it(deep):
    deep.double_click(on(deep, "res1 – res3"))
    deep.double_click(deep.wire("res2"))
    deep.type("LRN\r")
    assert deep.bottoms("res2_a") == ["norm1"] and deep.bottoms("res2") == ["res2_b", "norm1"]
    assert not deep.errors()


def test_a_block_is_duplicated_into_the_chain(deep):
    deep.double_click(on(deep, "res1 – res3"))
    deep.click(on(deep, "res1"))
    deep.press("Ctrl+Shift+D")
    assert len(deep.selected()) == 9 and not deep.errors()
    assert deep.bottoms("res4")[1] == "res1" and deep.bottoms("res2") == ["res2_b", "res4"]


def test_an_in_place_layer_is_pasted_into_the_chain_in_place(hand):
    hand.click(hand.layer("relu"))
    hand.press("Ctrl+C")
    hand.click(hand.layer("fc"))
    hand.press("Ctrl+Shift+V")
    assert [each.param.type for each in hand.node("fc").reports] == ["InnerProduct", "ReLU"]
    QApplication.clipboard().setText("no layers")
    hand.press("Ctrl+Shift+V")
    assert "holds no layers" in hand.window.banner.message


def test_a_selection_is_saved_to_the_palette_and_dropped_on_a_node(hand):
    hand.click(hand.layer("conv"))
    hand.controller.actions.named["save_block"].trigger()
    hand.type("My unit\r")
    hand.drag(hand.entry("My unit"), hand.layer("pool"))
    assert hand.bottoms("conv2") == ["pool"] and hand.bottoms("fc") == ["conv2"]
    assert len(hand.node("conv2").reports) == 2 and not hand.errors()


def test_a_bypassed_layer_keeps_its_place_and_group_and_comes_back(hand):
    text = hand.workspace.net.text
    hand.click(hand.layer("conv"))
    hand.click(hand.layer("pool"), modifier=SHIFT)
    hand.press("Ctrl+G", "G", "Ctrl+Right")
    hand.click(hand.layer("pool"))
    box = hand.node("pool").box
    hand.press("B")
    assert hand.node("pool_bypass").box == box and not hand.errors()
    assert hand.node("fc").head.bottom_shapes == ((2, 4, 10, 10),)
    assert "pool_bypass" in hand.workspace.annotations.groups[0].layers
    hand.press("B")
    assert hand.workspace.net.text == text and hand.selected() == {"pool"}


def test_a_note_is_written_moved_and_deleted_and_stays_beside_its_layer(hand):
    hand.click(hand.layer("fc"))
    hand.press("N")
    hand.type("Ten classes\r")
    scene = hand.canvas.scene
    beside = scene.notes[0].box.top() - hand.node("fc").y
    hand.click(hand.layer("pool"))
    hand.press("Del")
    assert scene.notes[0].box.top() - hand.node("fc").y == beside
    hand.drag(hand.point(*scene.notes[0].box.center().toTuple()), hand.spot(0.85, 0.1))
    assert (scene.notes[0].note.text, scene.notes[0].note.layer) == ("Ten classes", "data")
    hand.press("Del")
    assert not scene.notes and "fc" in hand.names()


def test_the_search_keeps_the_selection_on_escape_and_does_not_lead_with_data(hand):
    hand.click(hand.layer("pool"))
    hand.press("Tab")
    assert hand.controller.commands.chooser.list.current_choice().title == "Convolution"
    hand.press("Esc")
    assert hand.selected() == {"pool"} and hand.controller.commands.chooser.isHidden()


def test_a_new_concat_has_two_ports(hand):
    hand.drag(hand.entry("Concat"), hand.spot())
    assert len(hand.node("concat1").bottoms) == 2


def test_an_old_complaint_goes_when_the_user_goes_on(hand):
    hand.window.notify("It went wrong.", "error")
    hand.click(hand.layer("conv"))
    assert hand.window.banner.isHidden()
