"""WindowData, which Netbrew can draw and analyse but not run."""

from __future__ import annotations

from collections.abc import Iterable

from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes

_REFUSAL = (
    "Netbrew does not run WindowData. Cut the windows out into image files, and read those with "
    "an ImageData layer or import them with `netbrew dataset`."
)


class WindowData(Layer):
    """Windows cut from images, for R-CNN. Netbrew shows it but cannot run it."""

    type = "WindowData"
    category = Category.DATA
    bottom_ports = Ports()
    top_ports = Ports(("data", "label"))
    param_fields = ("window_data_param", "transform_param")
    is_source = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        batch = self.layer_param.window_data_param.batch_size
        crop = self.layer_param.transform_param.crop_size
        if not batch or not crop:
            raise NetbrewError(_REFUSAL)
        return [(batch, 3, crop, crop), (batch,)]

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        return [Problem("error", _REFUSAL)]

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        raise NetbrewError(_REFUSAL)
