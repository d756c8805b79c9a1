"""Detector: R-CNN's way of classifying windows of a picture, each warped to the net's input."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from netbrew import io
from netbrew.blob import Floats
from netbrew.pycaffe.classifier import PictureNet
from netbrew.util.files import StrPath

__all__ = ["Detector"]


class Detector(PictureNet):
    """A window is (ymin, xmin, ymax, xmax). `context_pad` pixels of the input surround it."""

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
        context_pad: int | None = None,
    ) -> None:
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap)
        self.configure_crop(context_pad)

    def configure_crop(self, context_pad: int | None) -> None:
        name = self.inputs[0]
        sample = self.blobs[name].shape[1:]
        self.context_pad, self.crop_dims = context_pad, np.array([*sample[1:], sample[0]])
        # What lies beyond a picture's edge must reach the net as 0.
        self.crop_mean = self.transformer.deprocess(name, np.zeros(sample))

    def detect_windows(
        self, images_windows: Iterable[tuple[StrPath, Iterable[ArrayLike]]]
    ) -> list[dict[str, Any]]:
        """For each window of each file: its `filename`, `window` and `prediction`."""
        found: list[dict[str, Any]] = []
        for filename, given in images_windows:
            picture, windows = io.load_image(filename), list(given)
            crops = [self.crop(picture, window) for window in windows]
            for window, answer in zip(windows, self._answers(crops) if crops else (), strict=True):
                found.append({"window": window, "prediction": answer, "filename": filename})
        return found

    def detect_selective_search(self, image_fnames: Iterable[StrPath]) -> list[dict[str, Any]]:
        """Takes the windows from the module that pycaffe uses, which you must have."""
        search = importlib.import_module("selective_search_ijcv_with_python")
        names = [str(Path(name).absolute()) for name in image_fnames]
        windows = search.get_windows(names, cmd="selective_search_rcnn")
        return self.detect_windows(zip(names, windows, strict=True))

    def crop(self, im: Floats, window: ArrayLike) -> Floats:
        near, far = np.reshape(window, (2, 2))
        if not self.context_pad:
            return _cut(im, near, far)
        side = self.crop_dims[1]
        half = (far - near + 1) / 2
        reach = half * side / (side - 2 * self.context_pad)
        near, far = np.round(near + half - reach), np.round(near + half + reach)
        zoom = side / (far - near + 1)
        margin = np.round(np.maximum(-near, 0) * zoom).astype(int)
        near, far = near.clip(0, im.shape[:2]), far.clip(0, im.shape[:2])
        size = np.minimum(np.round((far - near + 1) * zoom), side - margin).astype(int)
        crop = self.crop_mean.copy()
        _cut(crop, margin, margin + size)[...] = io.resize_image(_cut(im, near, far), size.tolist())
        return crop


def _cut(picture: Floats, near: Any, far: Any) -> Floats:
    return picture[int(near[0]) : int(far[0]), int(near[1]) : int(far[1])]
