"""Picture to picture: an autoencoder, a denoiser or a net that enlarges."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.blob import Floats
from netbrew.data.dataset import DataSet
from netbrew.data.images import is_picture
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, Task, rows_of

_PICTURE_VALUES = 1 << 24  # that are kept for showing


@dataclass(frozen=True, eq=False)
class Reconstruction(Evaluation):
    """`losses` are mean squared errors."""

    pictures: dict[int, tuple[Array, Array]]  # target and prediction; if many, only the worst
    peak: float  # the range of the targets' values

    def metrics(self) -> dict[str, float]:
        """The mean of the pictures' PSNR, in decibels."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return {"psnr": float(np.mean(10 * np.log10(self.peak**2 / self.losses)))}

    def illustrate(self, index: int) -> dict[str, Array]:
        pair = zip(("target", "prediction"), self.pictures.get(index, ()), strict=False)
        return super().illustrate(index) | dict(pair)


class PictureToPictureTask(Task):
    name = "picture-to-picture"
    loss_type = "EuclideanLoss"

    def matches_head(self, head: Head) -> bool:
        return not head.takes_class_labels and head.truth_picture is not None

    def matches_output(self, output: Output) -> bool:
        return is_picture(output.shape) and not is_a(output.last_step, "Softmax")

    def matches_data(self, dataset: DataSet) -> bool:
        return any(is_picture(shape, any_channels=True) for shape in dataset.train.shapes[1:2])

    def evaluate(self, data: DataLayer, head: Head, batches: Iterable[Batch]) -> Reconstruction:
        shape, losses = head.truth_picture or (), np.zeros(data.source.count)
        low, high = math.inf, -math.inf
        worst: list[tuple[float, int, Array]] = []
        for indexes, answers, truths in rows_of(head, batches):
            losses[indexes] = np.nan_to_num(((answers - truths) ** 2).mean(axis=1), nan=np.inf)
            low, high = min(low, truths.min()), max(high, truths.max())
            if truths.shape[1] != np.prod(shape):
                raise NetbrewError("The targets differ in size. Evaluate samples of one size.")
            for index, pair in zip(indexes.tolist(), np.stack([truths, answers], 1), strict=True):
                heapq.heappush(worst, (losses[index], index, pair.astype(np.float32)))
                if len(worst) > max(_PICTURE_VALUES // pair.size, 8):
                    heapq.heappop(worst)
        pictures = {i: (pair[0].reshape(shape), pair[1].reshape(shape)) for _, i, pair in worst}
        return Reconstruction(data, losses, pictures, float(high - low))

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        return Prediction(received, outputs, outputs[output.name])
