"""Picture to picture: an autoencoder, a denoiser or a net that enlarges."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netbrew.analysis.heads import Head
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Floats, format_shape
from netbrew.data.dataset import DataSet
from netbrew.data.images import Pixels, is_picture, png_bytes
from netbrew.data.importing.importer import PATCH_SIDE
from netbrew.data.importing.picture_pairs import TargetReader, patch_options
from netbrew.data.importing.reader import ImportOptions, Progress, Reader
from netbrew.data.overlay import Overlay
from netbrew.data.preprocessing import Preprocessing
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import is_a
from netbrew.starters import restorer
from netbrew.starters.base import Feed, Schedule, Starter, Wishes
from netbrew.tasks.base import Batch, Evaluation, Output, Prediction, rows_of
from netbrew.tasks.drawing import DrawingTask

_PICTURE_VALUES = 1 << 24  # that are kept for showing


@dataclass(frozen=True, eq=False)
class Reconstruction(Evaluation):
    """`losses` are mean squared errors."""

    pictures: dict[int, tuple[Array, Array]]  # target and prediction; if many, only the worst
    peak: float  # the range of the targets' values

    @property
    def psnrs(self) -> Array:
        """Each picture's, in decibels. One without any error counts as 100."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.minimum(10 * np.log10(self.peak**2 / self.losses), 100))

    def metrics(self) -> dict[str, float]:
        return {"psnr": float(np.mean(self.psnrs))}

    def sample_columns(self) -> Mapping[str, Iterable[object]]:
        return {"psnr": self.psnrs}

    def mistakes(self) -> Array:
        return self.by_loss(np.isin(np.arange(len(self.losses)), list(self.pictures)))

    def overlays(self, index: int) -> tuple[Array, dict[str, Overlay]]:
        target, prediction = self.pictures[index]
        steps, received = self.data.preprocessing(), self.data.sample(index)[0]
        shown = {"Output": prediction, "Target": target}
        overlays = {t: Overlay(picture=as_pixels(e, steps, target)) for t, e in shown.items()}
        picture = received.reshape(target.shape) if received.size == target.size else received
        return as_pixels(picture, steps), {"Input": Overlay(), **overlays}


@dataclass(frozen=True, eq=False)
class Restored(Prediction):
    pixels: Pixels | None = None  # the output, if it can be shown

    def overlay(self) -> Overlay | None:
        return None if self.pixels is None else Overlay(picture=self.placement.cut(self.pixels))

    def summary(self, top: int = 5) -> str:
        overlay = self.overlay()
        if overlay is None or overlay.picture is None:
            return super().summary(top)
        return f"a picture of {format_shape(overlay.picture.shape[1:])}"

    def cells(self) -> dict[str, object]:
        return {"prediction": self.summary()}

    def files(self) -> dict[str, bytes]:
        if self.pixels is None:
            return super().files()
        return self._with_others({".png": png_bytes(self.placement.cut(self.pixels))})


class PictureToPictureTask(DrawingTask):
    name = "picture-to-picture"
    loss_type = "EuclideanLoss"
    reader = TargetReader

    def matches_head(self, head: Head) -> bool:
        return not head.takes_class_labels and head.truth_picture is not None

    def matches_output(self, output: Output) -> bool:
        return is_picture(output.shape) and not is_a(output.last_step, "Softmax")

    def matches_data(self, dataset: DataSet) -> bool:
        return dataset.has_target_pictures

    def evaluate(
        self, data: DataLayer, head: Head | None, batches: Iterable[Batch]
    ) -> Reconstruction:
        losses: list[float] = []
        low, high = math.inf, -math.inf
        worst: list[tuple[float, int, Array]] = []
        for index, (truth, answer) in enumerate(_pairs(head, batches)):
            losses.append(float(np.nan_to_num(((answer - truth) ** 2).mean(), nan=np.inf)))
            low, high = min(low, truth.min()), max(high, truth.max())
            heapq.heappush(worst, (losses[-1], index, np.array([truth, answer], np.float32)))
            while len(worst) > max(_PICTURE_VALUES // (2 * truth.size), 8):
                heapq.heappop(worst)
        pictures = {index: (pair[0], pair[1]) for _, index, pair in worst}
        scale = data.import_record.scale  # an import's pictures are known to be 8-bit
        peak = float(high - low) if scale == 1 else 255 * scale
        return Reconstruction(data, np.array(losses), pictures, peak)

    def describe(self, output: Output, received: Floats, outputs: dict[str, Floats]) -> Prediction:
        values = outputs[output.name]
        shaped = values.reshape(received.shape) if values.size == received.size else values
        pixels = as_pixels(shaped, output.steps) if is_picture(shaped.shape) else None
        return Restored(received, outputs, values, pixels=pixels)

    def stored_overlay(self, parts: Sequence[Array], names: Sequence[str]) -> Overlay:
        return Overlay(picture=as_pixels(parts[1]))

    def truth_overlay(self, truths: Array, sample: int, output: Output) -> Overlay | None:
        if not is_picture(truths.shape[1:]):
            return None
        return Overlay(picture=as_pixels(truths[sample], output.steps))

    def import_options(self, reader: Reader, given: ImportOptions, wishes: Wishes) -> ImportOptions:
        assert isinstance(reader, TargetReader)
        return patch_options(reader, given, PATCH_SIDE // min(reader.factor, 2))

    def feed(self, dataset: DataSet, wishes: Wishes) -> Feed:
        return restorer.target_feed(dataset)

    def schedule(self, net: NetAnalysis, dataset: DataSet, feed: Feed) -> Schedule:
        return restorer.target_schedule(net, dataset, feed)

    def starter(self, dataset: DataSet, wishes: Wishes, progress: Progress) -> Starter:
        return restorer.restorer_starter(dataset, wishes, self.feed(dataset, wishes), progress)


def as_pixels(
    values: Array, steps: Preprocessing | None = None, like: Array | None = None
) -> Pixels:
    """Undoes the inputs' preprocessing. Where that tells nothing, it goes by the values' range,
    or by that of `like`."""
    if steps is not None and (
        steps.scale != 1 or steps.mean_values or steps.mean_image is not None
    ):
        return steps.restored(values)
    like = np.nan_to_num(values if like is None else like)
    is_fraction = np.abs(like).max(initial=0) <= 2
    low = -1 if is_fraction and like.min(initial=0) < -0.5 else 0
    pixels = (np.nan_to_num(values) - low) * (255 / (1 - low) if is_fraction else 1)
    pixels = pixels[::-1] if steps is not None and steps.channel_order == "RGB" else pixels
    return np.asarray(pixels.round().clip(0, 255), np.uint8)


def _pairs(head: Head | None, batches: Iterable[Batch]) -> Iterator[tuple[Array, Array]]:
    """Each sample's target and answer, as C×H×W."""
    if head is None:
        for _, _, answers, truths in batches:
            if answers.size != truths.size:
                raise NetbrewError(
                    f"The net gives {format_shape(answers.shape[1:])} for a target of "
                    f"{format_shape(truths.shape[1:])}. Give pairs like those it was trained on."
                )
            yield from zip(truths, answers.reshape(truths.shape), strict=True)
        return
    shape = head.truth_picture or ()
    for _, rows, targets in rows_of(head, batches):
        if targets.shape[1] != math.prod(shape):
            raise NetbrewError("The targets differ in size. Evaluate samples of one size.")
        yield from zip(targets.reshape(-1, *shape), rows.reshape(-1, *shape), strict=True)
