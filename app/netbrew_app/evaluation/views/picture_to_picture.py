"""Each target picture beside what the net made in its place."""

from netbrew.tasks.picture_to_picture import Reconstruction
from netbrew_app.data import tiles
from netbrew_app.evaluation.views.base import ResultView
from netbrew_app.widgets.buttons import Segmented


class PictureToPictureView(ResultView):
    _result: Reconstruction

    def __init__(self) -> None:
        super().__init__()
        self.order = Segmented({"Worst": True, "Best": False})
        self.lay_out(None, sample_tools=(self.order,))
        self.order.chosen.connect(self._show_pictures)

    def show_result(self, result: Reconstruction) -> None:
        self._result = result
        self.set_summary(
            f"PSNR {result.metrics()['psnr']:.1f} dB, mean squared error "
            f"{result.losses.mean():.3g} over {len(result.losses):,} test samples"
        )
        self._show_pictures()

    def _show_pictures(self) -> None:
        kept, count = len(self._result.pictures), len(self._result.losses)
        shown = "Each" if kept == count else f"Each of the worst {kept:,}"
        self.show_samples(
            f"{shown} has its target on the left and its prediction on the right.",
            tiles.reconstructed_samples(self._result, self.order.value),
        )
