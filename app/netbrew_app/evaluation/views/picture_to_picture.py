"""Each picture with what the net made of it, and its target."""

from netbrew.tasks.picture_to_picture import Reconstruction
from netbrew_app.evaluation.views.drawn import DrawnResultView
from netbrew_app.widgets.buttons import Segmented


class PictureToPictureView(DrawnResultView):
    result: Reconstruction

    def __init__(self) -> None:
        super().__init__()
        self.order = Segmented({"Worst": True, "Best": False})
        self.lay_out(None, sample_tools=(self.order,))
        self.order.chosen.connect(self._show_in_order)

    def show_result(self, result: Reconstruction) -> None:
        self.result = result
        self.set_summary(
            f"PSNR {result.metrics()['psnr']:.1f} dB over {len(result.losses):,} test samples"
        )
        self._show_in_order()

    def _show_in_order(self) -> None:
        order, psnrs = self.result.mistakes(), self.result.psnrs
        shown = "" if len(order) == len(psnrs) else f", of the worst {len(order):,}"
        self.show_pictures(
            f"Output beside target{shown}",
            order if self.order.value else order[::-1],
            lambda index: f"{psnrs[index]:.1f} dB",
        )
