import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from netbrew import Document
from netbrew.proto.caffe_pb2 import TEST
from netbrew_app.editor.palette.catalog import entries
from tests.app.editor.canvas.conftest import NET
from tests.app.editor.canvas.mouse import LEFT, PLAIN

SHIFT = Qt.KeyboardModifier.ShiftModifier

DRAGS = {
    "palette to canvas": lambda h: (h.entry("Pooling"), h.spot()),
    "palette to wire": lambda h: (h.entry("Dropout"), h.wire("fc")),
    "palette to node": lambda h: (h.entry("ReLU"), h.layer("fc")),
    "move": lambda h: (h.layer("pool"), h.spot()),
    "wire": lambda h: (h.top("conv"), h.bottom("fc")),
    "reconnect": lambda h: (h.wire("fc", along=0.4), h.top("conv")),
    "disconnect": lambda h: (h.bottom("fc"), h.spot()),
}


@pytest.mark.parametrize("name", DRAGS)
def test_a_drag_is_one_undo_step_and_escape_cancels_it(hand, name):
    def picture():
        return [(node.head.name, node.box) for node in hand.canvas.scene.graph.nodes]

    before, workspace = picture(), hand.workspace
    hand.drag(*DRAGS[name](hand), cancel=True)
    assert (workspace.undo_stack.count(), workspace.net.text, picture()) == (0, NET, before)
    hand.drag(*DRAGS[name](hand))
    assert workspace.undo_stack.count() == 1
    after = (workspace.net.text, picture())
    assert after != (NET, before)
    hand.press("Ctrl+Z")
    assert (workspace.net.text, picture()) == (NET, before)
    hand.press("Ctrl+Shift+Z")
    assert (workspace.net.text, picture()) == after


@pytest.mark.parametrize("name", DRAGS)
def test_no_drag_touches_broken_text(hand, name):
    with hand.workspace.edit("Type"):
        hand.workspace.net.text = NET + "layer {"
    hand.drag(*DRAGS[name](hand))
    assert hand.workspace.undo_stack.count() == 1
    assert "syntax error" in hand.window.banner.message
    assert hand.node("pool")


def test_a_layer_lands_where_it_is_dropped_and_nothing_else_moves(hand):
    before = hand.layer("conv")
    hand.drag(hand.entry("Convolution"), hand.spot())
    assert (hand.layer("conv1") - hand.spot()).manhattanLength() <= 22
    assert hand.layer("conv") == before
    assert hand.selected() == {"conv1"} and "3×3" in hand.node("conv1").subtitle
    assert hand.param("conv1").convolution_param.weight_filler.type == "xavier"


def test_a_drop_outside_the_canvas_adds_nothing(hand):
    hand.drag(hand.entry("Pooling"), hand.entry("Dropout"))
    assert hand.workspace.net.text == NET


def test_a_layer_dropped_on_a_wire_goes_into_it(hand):
    hand.drag(hand.entry("Convolution"), hand.wire("fc"))
    assert (hand.bottoms("conv1"), hand.bottoms("fc")) == (["pool"], ["conv1"])
    assert hand.names().index("conv1") < hand.names().index("fc")
    hand.drag(hand.entry("ReLU"), hand.wire("fc"))
    assert hand.node("relu1") is hand.node("conv1")
    assert not hand.errors()


def test_a_loss_dropped_on_a_wire_branches_off_with_the_labels(hand):
    hand.drag(hand.entry("Accuracy"), hand.wire("loss"))
    assert hand.bottoms("accuracy") == hand.bottoms("loss") == ["fc", "label"]


def test_a_loose_node_dragged_onto_a_wire_goes_into_it_and_makes_room(hand):
    hand.drag(hand.entry("Pooling"), hand.spot())
    hand.drag(hand.layer("pool1"), hand.wire("fc"))
    assert (hand.bottoms("pool1"), hand.bottoms("fc")) == (["pool"], ["pool1"])
    pool, new, fc = map(hand.node, ("pool", "pool1", "fc"))
    assert pool.y + pool.height < new.y < new.y + new.height < fc.y


def test_wires_are_drawn_in_either_direction_and_labels_find_their_port(hand):
    hand.drag(hand.entry("Accuracy"), hand.spot(0.85, 0.8))
    hand.drag(hand.top("data", 1), hand.layer("accuracy"))
    assert hand.bottoms("accuracy") == ["", "label"]
    hand.drag(hand.bottom("accuracy", 0), hand.top("fc"))
    assert hand.bottoms("accuracy") == ["fc", "label"]
    assert not hand.errors()


def test_a_wires_end_moves_to_another_layer(hand):
    hand.drag(hand.entry("Pooling"), hand.spot())
    hand.drag(hand.bottom("fc"), hand.bottom("pool1"))
    assert (hand.bottoms("fc"), hand.bottoms("pool1")) == ([], ["pool"])


def test_concat_takes_more_bottoms_and_closes_gaps(hand):
    hand.workspace.select()
    hand.press("Tab")
    hand.type("concat")
    hand.press("Return")
    hand.drag(hand.layer("concat1"), hand.spot())
    hand.drag(hand.top("pool"), hand.layer("concat1"))
    hand.drag(hand.top("pool"), hand.layer("concat1"))
    assert hand.bottoms("concat1") == ["pool", "pool"]
    hand.drag(hand.bottom("concat1", 0), hand.spot(0.1, 0.2))
    assert hand.bottoms("concat1") == ["pool"]


def test_a_loop_is_refused_with_the_reason_even_before_the_drop(hand):
    hand.hold(hand.top("fc"), hand.bottom("conv"))
    assert "loop" in hand.canvas.gesture.objection
    QTest.mouseRelease(hand.handle, LEFT, PLAIN, hand.bottom("conv"))
    assert "loop" in hand.window.banner.message
    assert hand.workspace.net.text == NET


def test_a_shape_that_does_not_fit_is_refused_unless_the_user_insists(hand):
    hand.drag(hand.top("data", 1), hand.bottom("pool"))
    assert '"pool" cannot take "label"' in hand.window.banner.message
    assert hand.workspace.net.text == NET
    hand.window.banner.buttons["Connect Anyway"].click()
    assert hand.bottoms("pool") == ["label"]


@pytest.mark.parametrize(
    ("open_search", "reads"),
    [
        (lambda h: h.double_click(h.spot()), []),
        (lambda h: h.double_click(h.wire("fc")), ["pool"]),
        (lambda h: h.drag(h.top("pool"), h.spot()), ["pool"]),
        (lambda h: (h.click(h.layer("pool")), h.press("Tab")), ["pool"]),
    ],
)
def test_the_search_adds_a_layer_and_escape_closes_it(hand, open_search, reads):
    chooser = hand.controller.commands.chooser
    open_search(hand)
    assert chooser.isVisible()
    hand.press("Esc")
    assert not chooser.isVisible() and hand.canvas.hasFocus()
    assert hand.workspace.net.text == NET
    open_search(hand)
    hand.type("ip")
    hand.press("Return")
    assert hand.param("fc1").type == "InnerProduct"
    assert hand.bottoms("fc1") == reads


def test_a_click_chooses_in_the_search_and_a_click_elsewhere_closes_it(hand):
    chooser = hand.controller.commands.chooser
    hand.double_click(hand.spot(0.7, 0.2))
    hand.click(hand.spot(0.1, 0.1))
    assert not chooser.isVisible()
    hand.double_click(hand.spot(0.7, 0.2))
    row = chooser.list.visualItemRect(chooser.list.item(2)).center()
    hand.click(chooser.list.viewport().mapTo(hand.window, row))
    assert hand.selected() == {"pool1"}


def test_delete_heals_and_shift_delete_does_not(hand):
    hand.click(hand.layer("pool"))
    hand.press("Del")
    assert hand.bottoms("fc") == ["conv"]
    hand.click(hand.layer("conv"))
    hand.press("Shift+Del")
    assert (hand.names(), hand.bottoms("fc")) == (["data", "fc", "loss"], [])
    assert "# the first" in hand.workspace.net.text


def test_a_folded_layer_is_selected_and_deleted_alone(hand):
    hand.click(hand.layer("relu"))
    hand.press("Del")
    assert hand.names() == ["data", "conv", "pool", "fc", "loss"]


def test_a_click_on_a_wire_selects_its_blob_and_delete_removes_that_wire(hand):
    hand.drag(hand.entry("Accuracy"), hand.layer("fc"))
    hand.click(hand.wire("accuracy", along=0.7))
    assert (hand.workspace.selection.blob.layer, hand.workspace.selection.blob.top) == (4, 0)
    hand.press("Del")
    assert (hand.bottoms("accuracy"), hand.bottoms("loss")) == (["", "label"], ["fc", "label"])


def test_the_rubber_band_selects_and_the_selection_moves_together(hand):
    band = (hand.layer("conv") - QPoint(200, 0), hand.layer("pool"))
    hand.drag(*band, cancel=True)
    assert hand.selected() == set()
    hand.drag(*band)
    assert hand.selected() == {"conv", "relu", "pool"}
    hand.click(hand.layer("loss"), modifier=SHIFT)
    hand.click(hand.layer("pool"), modifier=SHIFT)
    assert hand.selected() == {"conv", "relu", "loss"}
    before = {name: hand.layer(name) for name in ("conv", "pool", "loss")}
    hand.drag(before["conv"], before["conv"] + QPoint(150, 0))
    assert [(hand.layer(name) - at).x() for name, at in before.items()] == [150, 0, 150]
    assert hand.workspace.net.text == NET
    hand.click(hand.spot(0.1, 0.1))
    assert hand.selected() == set()


def test_copy_gives_prototxt_and_paste_takes_it(hand):
    hand.click(hand.layer("conv"))
    hand.press("Ctrl+C")
    assert [
        each.param.name for each in Document(QApplication.clipboard().text()).definition().layers
    ] == ["conv", "relu"]
    hand.click(hand.spot())
    hand.press("Ctrl+V")
    assert hand.selected() == {"conv2", "relu2"}
    assert hand.node("relu2") is hand.node("conv2") and hand.layer("conv2").x() > hand.spot(0.7).x()
    hand.press("Ctrl+X")
    assert hand.workspace.net.text == NET
    QApplication.clipboard().setText("a shopping list")
    hand.press("Ctrl+V")
    assert "no layers" in hand.window.banner.message and hand.workspace.net.text == NET


def test_a_duplicate_goes_beside_its_original(hand):
    hand.click(hand.layer("pool"))
    hand.press("Ctrl+D")
    assert hand.bottoms("pool2") == ["conv"]
    assert hand.node("pool2").x >= hand.node("pool").x + hand.node("pool").width


def test_renaming_a_layer_keeps_its_place_and_renames_its_blob(hand):
    hand.drag(hand.layer("pool"), hand.spot())
    place = hand.layer("pool")
    hand.press("F2")
    hand.type("never")
    hand.press("Esc", "F2")
    hand.type("<b>small")
    hand.press("Return")
    assert (hand.layer("<b>small"), hand.bottoms("fc")) == (place, ["<b>small"])
    assert hand.selected() == {"<b>small"} and "never" not in hand.workspace.net.text
    hand.press("F2")
    hand.type("fc")
    hand.press("Return")
    assert "Another layer" in hand.window.banner.message


def test_renaming_a_blob_from_its_wire(hand):
    hand.click(hand.wire("pool"))
    hand.press("F2")
    hand.type("maps")
    hand.press("Return")
    assert hand.bottoms("relu") == hand.bottoms("pool") == ["maps"]


def test_in_place_is_switched_with_a_key(hand):
    hand.click(hand.layer("relu"))
    hand.press("I")
    assert hand.node("relu") is not hand.node("conv") and hand.bottoms("pool") == ["relu"]
    hand.press("I")
    assert hand.workspace.net.text == NET


def test_a_pooling_layer_gets_its_mask_as_a_top(hand):
    hand.click(hand.layer("pool"))
    hand.press("T", "T")
    assert list(hand.param("pool").top) == ["pool", "pool_mask"]


def test_panning_zooming_the_minimap_and_fit(hand):
    camera, minimap, before = hand.canvas.camera, hand.canvas.minimap, hand.layer("pool")
    assert not minimap.isVisible()
    hand.drag(hand.spot(), hand.spot() - QPoint(90, 40), Qt.MouseButton.MiddleButton, cancel=True)
    assert hand.layer("pool") == before
    hand.drag(hand.spot(), hand.spot() - QPoint(90, 40), Qt.MouseButton.RightButton)
    assert hand.layer("pool") == before - QPoint(90, 40)
    assert not hand.controller.actions.menu.isVisible()
    fixed = hand.layer("pool")
    at = QPointF(hand.canvas.mapFrom(hand.window, fixed))
    turn = QWheelEvent(
        at,
        at,
        QPoint(),
        QPoint(0, 720),
        Qt.MouseButton.NoButton,
        PLAIN,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(hand.canvas, turn)
    assert camera.scale > 2.5 and (hand.layer("pool") - fixed).manhattanLength() <= 3
    hand.click(minimap.mapTo(hand.window, QPoint(minimap.width() // 2, minimap.height() - 8)))
    assert camera.area.contains(QPointF(*hand.node("loss").tops[0].at))
    hand.press("Ctrl+0")
    assert camera.area.contains(hand.canvas.scene.bounds) and not minimap.isVisible()


def test_laying_out_forgets_places_and_can_be_undone(hand):
    hand.drag(hand.layer("pool"), hand.spot())
    hand.press("Ctrl+L")
    assert hand.node("pool").x == hand.node("fc").x
    hand.press("Ctrl+Z")
    assert hand.node("pool").x > hand.node("fc").x


def test_find_goes_to_a_layer_even_in_the_other_phase(hand):
    hand.workspace.load(
        Document(
            NET + 'layer { name: "quiet" type: "Silence" bottom: "fc" include { phase: TEST } }'
        )
    )
    hand.canvas.camera.pan(QPointF(5000, 0))
    hand.press("Ctrl+F")
    hand.type("qui")
    hand.press("Return")
    assert (hand.workspace.phase, hand.selected()) == (TEST, {"quiet"})
    assert hand.layer("quiet")


def test_the_context_menu_acts_on_what_was_clicked(hand):
    extra = hand.window.add_action("Inspect", "Extra", lambda: None)
    hand.controller.add_context_action(extra)
    hand.click(hand.layer("pool"), Qt.MouseButton.RightButton)
    menu = hand.controller.actions.menu
    assert menu.isVisible() and extra in menu.actions()
    QTest.mouseClick(
        menu, LEFT, pos=menu.actionGeometry(hand.controller.actions.named["delete"]).center()
    )
    assert "pool" not in hand.names()


def test_a_net_is_built_and_rewired_by_keyboard_alone(hand):
    hand.workspace.load(Document())
    for query in ("Data", "conv", "relu", "pool", "inner", "softmaxw"):
        hand.press("Tab")
        hand.type(query)
        hand.press("Return")
    assert hand.names() == ["data", "conv1", "relu1", "pool1", "fc1", "loss"]
    assert not hand.errors()
    hand.press("Home", "Down", "Down", "Down", "Down", "C")
    hand.type("conv1")
    hand.press("Return")
    assert hand.bottoms("fc1") == ["conv1"]
    x = hand.node("fc1").x
    hand.press("Ctrl+Right", "Ctrl+Right", "Shift+C")
    assert (hand.node("fc1").x, hand.bottoms("fc1")) == (x + 24, [])


def test_a_data_layer_comes_for_both_phases_and_both_can_be_deleted(hand):
    hand.workspace.load(Document())
    hand.drag(hand.entry("Data"), hand.spot())
    place = hand.layer("data")
    assert hand.workspace.analysis.shapes["data"] == (64, 1, 28, 28)
    hand.press("Ctrl+T")
    assert hand.workspace.analysis.shapes["data"] == (100, 1, 28, 28)
    hand.click(place)
    hand.press("Del")
    hand.window.banner.buttons["Delete It Too"].click()
    assert hand.workspace.net.layer_count == 0


@pytest.mark.parametrize("title", ["Conv-BN-Scale-ReLU", "Residual block", "Inception block"])
def test_a_block_fits_where_it_is_inserted_again_and_again(hand, title):
    for _ in range(2):
        hand.press("Ctrl+0")
        hand.drag(hand.entry(title), hand.layer("conv"))
    assert len(hand.names()) >= 14 and hand.workspace.problems == []


def test_every_entry_is_added_with_settings_that_need_at_most_a_file_or_more_wires(hand):
    for entry in entries().values():
        hand.workspace.load(Document())
        hand.canvas.adder.add(entry, (0, 0))
        assert all(node.subtitle for node in hand.canvas.scene.graph.nodes)
        hand.workspace.load(Document(NET))
        hand.canvas.adder.add(entry, source=hand.node("pool").tops[0])
        assert hand.workspace.selection.layers, (entry.title, hand.window.banner.message)
        needs_file = entry.group == "Data" or entry.title == "Python"
        if not needs_file and len(hand.canvas.scene.selected_nodes()[0].bottoms) < 2:
            assert not hand.errors(), entry.title


def test_an_old_net_is_upgraded_only_when_the_user_agrees(hand):
    old = 'layers { name: "a" type: RELU bottom: "x" top: "a" }\n'
    hand.workspace.load(Document(old))
    hand.drag(hand.entry("Pooling"), hand.spot())
    assert hand.workspace.net.text == old
    hand.window.banner.buttons["Upgrade"].click()
    hand.drag(hand.entry("Pooling"), hand.spot())
    assert hand.names() == ["a", "pool1"]


def test_a_forks_layer_is_rewired_like_any_other(hand):
    hand.workspace.load(
        Document(NET + 'layer { name: "odd" type: "Reorg" top: "odd" reorg_param { order: 1 } }\n')
    )
    hand.drag(hand.top("pool"), hand.layer("odd"))
    assert hand.bottoms("odd") == ["pool"] and "reorg_param { order: 1 }" in hand.workspace.net.text


def test_a_classifier_head_ends_a_net_with_its_labels(hand):
    hand.workspace.load(Document())
    for title in ("Data", "Conv-BN-Scale-ReLU", "Classifier head"):
        hand.double_click(hand.entry(title))
    assert hand.bottoms("loss") == hand.bottoms("accuracy") == ["scores1", "label"]
    assert hand.bottoms("scores1") == ["conv1"] and hand.workspace.problems == []


def test_a_letter_in_an_open_menu_is_not_a_canvas_shortcut(hand):
    taken = []
    hand.window.add_action("Data", "&Tidy", lambda: taken.append(True))
    hand.click(hand.layer("pool"))
    hand.press("Alt+D", "T")
    assert taken and hand.workspace.net.text == NET


def test_find_works_from_any_panel_and_a_message_hands_the_keyboard_back(hand):
    taken = []
    hand.window.show_panel("palette", focus=True)
    hand.press("Ctrl+F")
    assert hand.controller.commands.chooser.isVisible()
    hand.press("Esc")
    hand.window.notify("Shall we?", offers={"Yes": lambda: taken.append(True)})
    hand.press("Ctrl+M", "Space")
    assert taken and hand.canvas.hasFocus()
