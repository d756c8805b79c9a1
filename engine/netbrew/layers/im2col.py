"""Im2col."""

import math
from collections.abc import Iterable, Sequence

from netbrew.blob import Shape
from netbrew.errors import Problem
from netbrew.layers.base import Blobs, Category, Layer, Shapes, Window
from netbrew.layers.sliding import Sliding, sliding_caption


class Im2col(Layer):
    """Lays out each patch of an image as channels, as a convolution does before it multiplies."""

    type = "Im2col"
    category = Category.VISION
    param_fields = ("convolution_param",)
    common_fields = tuple(f"convolution_param.{name}" for name in ("kernel_size", "stride", "pad"))
    starter = "convolution_param { kernel_size: 3 }"

    def sliding(self, bottom: Shape) -> Sliding:
        return Sliding.of(self.layer_param.convolution_param, bottom)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape, sliding = bottoms[0], self.sliding(bottoms[0])
        channels = shape[sliding.axis] * math.prod(sliding.kernel)
        return [(*shape[: sliding.axis], channels, *sliding.shrink(shape[sliding.axis + 1 :]))]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return self.sliding(bottoms[0]).windows()

    def caption(self) -> str:
        return sliding_caption(self.layer_param.convolution_param)

    def shape_formula(self, bottoms: Shapes) -> str:
        sliding = self.sliding(bottoms[0])
        channels, *sizes = bottoms[0][sliding.axis :]
        factors = (channels, *sliding.kernel)
        return (
            f"{super().shape_formula(bottoms)}\n"
            f"channels: {' · '.join(map(str, factors))} = {math.prod(factors)}\n"
            f"{sliding.formula(tuple(sizes))}"
        )

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        sliding = self.sliding(bottoms[0])
        return sliding.advice(bottoms[0][sliding.axis + 1 :])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        sliding = self.sliding(bottom[0].shape)
        places = top[0].shape[sliding.axis + 1 :]
        columns = sliding.gather(sliding.as_images(bottom[0].data), places)
        top[0].data = columns.reshape(top[0].shape)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            sliding = self.sliding(bottom[0].shape)
            images, places = sliding.as_images(bottom[0].diff), top[0].shape[sliding.axis + 1 :]
            columns = top[0].diff.reshape(*images.shape[:2], math.prod(sliding.kernel), *places)
            images[...] = sliding.scatter(columns, images.shape[2:])
