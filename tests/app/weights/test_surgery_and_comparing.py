import numpy as np

from netbrew.export.exporting import Request, export
from netbrew_app.weights.compare_dialog import CompareDialog
from tests.app.commands import choose, quick_project, trained
from tests.app.dropping import drop
from tests.engine.small_models import saved_model


def layer_types(model):
    return {each.param.type for each in model.net.layers}


def test_surgery_is_one_step_and_the_weights_follow_it(qtbot, window):
    quick_project(window, "batchnorm_cnn")
    trained(qtbot, window)
    before, text = window.training.model, window.workspace.net.text
    choose(window, "Fold BatchNorm")
    qtbot.waitUntil(lambda: "largest change" in window.banner.message, timeout=60_000)
    data = np.random.default_rng(0).random((2, 1, 28, 28))
    for _ in range(2):
        folded = window.training.model
        assert "BatchNorm" not in layer_types(folded)
        np.testing.assert_allclose(
            folded.forward(data=data)["prob"], before.forward(data=data)["prob"], 1e-3
        )
        window.workspace.undo_stack.undo()
        assert (window.workspace.net.text, window.training.model.file) == (text, before.file)
        window.workspace.undo_stack.redo()


def test_an_onnx_file_opens_and_is_compared(qtbot, window, tmp_path):
    export(Request(saved_model(tmp_path), "onnx", tmp_path / "a.onnx"))
    drop(window, tmp_path / "a.onnx")
    qtbot.waitUntil(lambda: "is now a Caffe net" in window.banner.message, timeout=60_000)
    export(Request(window.training.model, "deploy", tmp_path / "out", tensors=True))
    dumps = tmp_path / "out/reference"
    np.save(dumps / "conv2.npy", -np.load(dumps / "conv2.npy"))
    choose(window, "Compare with…")
    dialog = window.findChild(CompareDialog)
    dialog.sample.line.setText(str(dumps / "data.npy"))
    dialog.dumps.line.setText(str(dumps))
    dialog.start.click()
    qtbot.waitUntil(lambda: '"conv2"' in dialog.verdict.text(), timeout=60_000)
    assert window.workspace.layer(window.workspace.selection.layer).param.name == "conv2"
    assert window.canvas.marks.tints
    dialog.reject()
    assert not window.canvas.marks.tints
