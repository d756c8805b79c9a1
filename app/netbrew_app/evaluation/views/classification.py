"""A classifier's confusion matrix, and the samples behind each of its cells."""

from netbrew.tasks.classification import Classification
from netbrew_app.data import tiles
from netbrew_app.evaluation.views.base import ResultView
from netbrew_app.evaluation.views.confusion import ConfusionView
from netbrew_app.widgets.buttons import icon_button


class ClassificationView(ResultView):
    _result: Classification

    def __init__(self) -> None:
        super().__init__()
        self.matrix = ConfusionView()
        self.back = icon_button("close", "Back to the worst mistakes", self._show_mistakes)
        self.lay_out(self.matrix, sample_tools=(self.back,))
        self.matrix.chosen.connect(self._show_cell)

    def show_result(self, result: Classification) -> None:
        self._result = result
        count = result.confusion.sum()
        self.set_summary(f"{result.accuracy:.2%} of {count:,} test samples are right")
        self.matrix.show_result(result)
        self._show_mistakes()

    def _show_mistakes(self) -> None:
        mistakes = self._result.mistakes()
        self.matrix.clearSelection()
        self.back.hide()
        samples = tiles.classified_samples(self._result, mistakes)
        self.show_samples(f"Mistakes, worst first: {len(mistakes):,}", samples)

    def _show_cell(self, label: int, guess: int) -> None:
        result = self._result
        if min(label, guess) >= 0:
            indexes = result.cell(label, guess)
        else:
            wrong = result.mistakes()
            indexes = wrong[(result.labels[wrong] == label) | (result.guesses[wrong] == guess)]
        truth, taken = (
            result.class_names[n] if n >= 0 else "another class" for n in (label, guess)
        )
        what = f"{truth}, rightly" if label == guess else f"{truth} taken for {taken}"
        self.back.show()
        self.show_samples(f"{what}: {len(indexes):,}", tiles.classified_samples(result, indexes))
