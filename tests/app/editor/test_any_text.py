"""Whatever the text, every panel that shows it must cope and leave it alone."""

import random
from contextlib import suppress

import pytest
from PySide6.QtWidgets import QApplication

from netbrew.errors import NetbrewError
from netbrew.prototxt.document import Document
from tests.app.editor.panel_helpers import FORK, load
from tests.engine.prototxt.helpers import NET, OLD, SOLVER, mutated

ENTRIES = ["", "0", "3", "-1", "1e99", "nan", "1, 2", "a b", "<b>", '"', "true", "x: {", "é"]


def refresh_all(window):
    """Directly, since an exception on its way out of a Qt event can be lost."""
    for key in ("properties", "solver", "prototxt", "problems", "layers"):
        window.panel(key).refresh()


def use_a_row(form, rng):
    item = rng.choice([row.item for row in form.rows.values() if row.item.kind != "fold"])
    entry = rng.choice(
        list(item.choices) or (["true", "false"] if item.kind == "check" else ENTRIES)
    )
    actions = [item.add, item.reset, item.commit and (lambda: item.commit(entry))]
    with suppress(NetbrewError):
        rng.choice([action for action in actions if action] or [lambda: None])()


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 100), marks=pytest.mark.slow)])
def test_mutated_text_and_random_entries_give_only_results_or_refusals(window, seeds):
    workspace = window.workspace
    for seed in seeds:
        rng = random.Random(seed)
        net, solver = (
            mutated(text, rng) if rng.random() < 0.5 else text
            for text in (rng.choice([NET + FORK, OLD]), SOLVER)
        )
        load(window, net, solver)
        refresh_all(window)
        for _ in range(6):
            count = workspace.net.layer_count if workspace.net.parses else 0
            workspace.select(rng.sample(range(count), min(count, rng.randrange(3))))
            form = window.panel(rng.choice(["properties", "properties", "solver"])).form
            form.is_unfolded = rng.random() < 0.3
            refresh_all(window)
            if form.isEnabled():
                use_a_row(form, rng)
                refresh_all(window)
        workspace.undo_stack.setIndex(0)
        assert (workspace.net.text, workspace.solver.text) == (net, solver), seed


@pytest.mark.slow
def test_each_zoo_file_is_shown_in_every_panel_and_keeps_its_bytes(window, zoo):
    workspace = window.workspace
    for path in sorted(zoo.rglob("*.prototxt")):
        text = Document.open(path)
        workspace.load(*((text, None) if text.kind == "net" else (Document("", "net"), text)))
        one_of_each = {layer.param.type: layer.index for layer in workspace.definition.layers}
        for index in one_of_each.values():
            workspace.select([] if index is None else [index])
            window.panel("properties").refresh()
        refresh_all(window)
        QApplication.processEvents()
        assert text.to_bytes() == path.read_bytes(), path
        assert not workspace.undo_stack.canUndo(), path
