import pytest

from netbrew_app.evaluation.views.drawn import DrawnResultView
from tests.app.commands import quick_project, trained
from tests.app.dropping import drop
from tests.engine.labelled_pictures import drawn, save


@pytest.mark.parametrize(
    ("template", "titles", "answer"),
    [
        ("segnet", ["Answer", "Truth"], ["Answer"]),
        ("ssd", ["Answer", "Truth"], ["Answer"]),
        ("denoiser", ["Input", "Output", "Target"], ["Input", "Output"]),
    ],
)
def test_answers_are_drawn(qtbot, window, tmp_path, template, titles, answer):
    quick_project(window, template, 10)
    trained(qtbot, window)
    window.show_panel("evaluation")
    qtbot.waitUntil(lambda: bool(window.findChild(DrawnResultView)), timeout=60_000)
    view = window.findChild(DrawnResultView)
    qtbot.waitUntil(lambda: list(view.large.drawings) == titles, timeout=60_000)
    save(tmp_path / "a.png", drawn(1, (48, 64))[0].picture)
    drop(window, tmp_path / "a.png")
    panel = window.panel("predict")
    qtbot.waitUntil(lambda: panel.prediction is not None, timeout=60_000)
    assert list(panel.answer.large.drawings) == answer
    assert panel.answer.large.drawings[answer[-1]].picture.width() == 64
    if template == "ssd":
        panel.answer.score.slider.setValue(1)
        assert len(panel.answer.large.drawings["Answer"].overlay.boxes) > len(
            panel.prediction.boxes()
        )
    assert not window.grab().isNull()
