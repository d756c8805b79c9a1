"""Each class's IoU, and the pictures with their masks from the worst up."""

import math

from netbrew.tasks.segmentation import Segmentation
from netbrew_app.data.bar_list import BarList
from netbrew_app.evaluation.views.drawn import DrawnResultView
from netbrew_app.widgets.buttons import Segmented


class SegmentationView(DrawnResultView):
    result: Segmentation

    def __init__(self) -> None:
        super().__init__()
        self.classes = BarList("IoU of each class")
        self.classes.setSelectionMode(BarList.SelectionMode.NoSelection)
        self.classes.setFixedWidth(200)
        self.order = Segmented({"Worst": True, "Best": False})
        self.lay_out(self.classes, sample_tools=(self.order,))
        self.order.chosen.connect(self._show_in_order)

    def show_result(self, result: Segmentation) -> None:
        self.result = result
        iou, accuracy = result.metrics().values()
        self.set_summary(f"Mean IoU {iou:.3f}, {accuracy:.1%} of pixels right")
        self.classes.set_bars(
            (name, "absent", 0) if math.isnan(each) else (name, f"IoU {each:.3f}", each)
            for name, each in zip(result.class_names, result.ious, strict=True)
        )
        self._show_in_order()

    def _show_in_order(self) -> None:
        order, ious = self.result.mistakes(), self.result.picture_ious
        self.show_pictures(
            "Answer beside truth",
            order if self.order.value else order[::-1],
            lambda index: f"IoU {ious[index]:.2f}",
        )
