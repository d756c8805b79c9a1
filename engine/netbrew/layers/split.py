"""Split: one value for several readers."""

from collections.abc import Sequence

from netbrew.blob import Shape
from netbrew.kernels import elementwise
from netbrew.layers.base import Blobs, Layer, Ports, Shapes


class Split(Layer):
    """Hands one blob to several layers and adds up their gradients; nets insert it themselves."""

    type = "Split"
    top_ports = Ports(("copy",), unlimited=True)
    tops_share_data = True
    replayable = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return [bottoms[0]] * len(self.layer_param.top)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        for blob in top:
            blob.share_data(bottom[0])

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            total, first = bottom[0].diff, top[0].diff
            if len(top) == 1:
                elementwise.copy(first, total)
            for index, blob in enumerate(top[1:]):
                elementwise.weighted_sum(1, total if index else first, 1, blob.diff, total)
