import pytest

from netbrew import Document, NetbrewError
from netbrew.proto.caffe_pb2 import TEST
from netbrew_app.shell.workspace import LayerTop, Selection, Workspace

NET = """\
layer { name: "in" type: "Input" top: "x" input_param { shape {dim: 2} } include { phase: TRAIN } }
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 3 } } include { phase: TEST } }
layer { name: "a" type: "ReLU" bottom: "x" top: "a" }
layer { name: "b" type: "ReLU" bottom: "a" top: "b" }
"""
PLACES = {"in": (0, 0), "in#2": (1, 1), "a": (2, 2), "b": (3, 3)}


@pytest.fixture
def workspace(qapp):
    workspace = Workspace()
    workspace.load(Document(NET), Document("", "solver"), PLACES)
    return workspace


def test_one_step_covers_net_solver_and_positions(workspace):
    with workspace.edit("All"):
        workspace.net.set_field("a", "type", "TanH")
        with workspace.edit("Inner"):
            workspace.solver.set_field(None, "base_lr", 0.5)
        workspace.positions["b"] = (9, 9)
    assert workspace.undo_stack.count() == 1
    workspace.undo_stack.undo()
    assert (workspace.net.text, workspace.solver.text, workspace.positions) == (NET, "", PLACES)
    workspace.undo_stack.redo()
    assert workspace.layer(2).param.type == "TanH" and workspace.positions["b"] == (9, 9)


def test_a_failed_edit_leaves_nothing_and_an_attempt_says_why(workspace, qtbot):
    with pytest.raises(NetbrewError), workspace.edit("Bad"):
        workspace.net.remove_layer(0)
        workspace.net.remove_layer(40)
    with qtbot.waitSignal(workspace.refused), workspace.attempt("Bad"):
        workspace.positions.clear()
        workspace.net.remove_layer(40)
    assert (workspace.net.text, workspace.positions, workspace.undo_stack.count()) == (
        NET,
        PLACES,
        0,
    )


def test_steps_with_one_key_merge_but_not_across_a_save(workspace):
    for letter in "abc":
        if letter == "c":
            workspace.undo_stack.setClean()
        with workspace.edit("Type", merge="typing"):
            workspace.net.text += f"#{letter}"
    assert workspace.undo_stack.count() == 2


def test_selection_and_positions_follow_their_layers(workspace):
    workspace.select(blob=LayerTop(3, 0))
    with workspace.edit("Delete"):
        workspace.net.remove_layer(0)
    with workspace.edit("Rename"):
        workspace.net.rename_layer("b", "c")
    assert workspace.selection == Selection((2,), LayerTop(2, 0))
    assert workspace.positions == {"in": (1, 1), "a": (2, 2), "c": (3, 3)}
    workspace.undo_stack.setIndex(0)
    assert (workspace.selection.layer, workspace.positions) == (3, PLACES)
    with workspace.edit("Delete"):
        workspace.net.remove_layer(3)
    assert workspace.selection == Selection()


def test_broken_text_keeps_the_last_analysis(workspace):
    analysis = workspace.analysis
    with workspace.edit("Type"):
        workspace.net.text += "layer {"
    assert workspace.analysis is analysis and len(workspace.definition.layers) == 4
    assert [problem.line for problem in workspace.problems] == [5]
    with pytest.raises(NetbrewError, match="line 5"):
        workspace.require_parsed()


def test_problems_cover_both_phases_and_the_solver_once_each(workspace):
    with workspace.edit("Spoil"):
        workspace.net.set_field("b", "bottom", ["gone"])
        workspace.net.set_field(1, "top", ["y"])
        workspace.solver.text = 'base_lr: 0.1\nmax_iter: 10\nlr_policy: "nonsense"\n'
    assert sorted(problem.layer for problem in workspace.net_problems) == ["a", "b"]
    assert [problem.field for problem in workspace.solver_problems] == ["lr_policy"]
    workspace.reveal(next(problem for problem in workspace.problems if problem.layer == "a"))
    assert (workspace.phase, workspace.selection.layer) == (TEST, 2)


def test_the_stages_that_the_solver_tests_in_are_shown(workspace):
    with workspace.edit("Stage"):
        workspace.net.set_field(1, "include[0].stage", ["held out"])
    assert workspace.analysis_of(TEST).report_at(1) is None
    with workspace.edit("Test in it"):
        workspace.solver.text = 'test_state { stage: "held out" }'
    assert workspace.analysis_of(TEST).shapes["b"] == (3,)


def test_a_net_that_is_whole_only_in_test_opens_there(workspace):
    workspace.load(Document(NET.partition("\n")[2]))
    assert workspace.phase == TEST
    workspace.load(Document(NET))
    assert workspace.phase != TEST
