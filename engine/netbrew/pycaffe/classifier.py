"""Classifier: a net that takes pictures as `io.load_image` gives them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from netbrew import io
from netbrew.blob import Floats
from netbrew.errors import BadValueError, NetbrewError
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TEST
from netbrew.util.files import StrPath

__all__ = ["Classifier"]


class PictureNet(Net):
    """A TEST net with a `transformer` for its first input."""

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        mean: ArrayLike | None,
        input_scale: float | None,
        raw_scale: float | None,
        channel_swap: Sequence[int] | None,
    ) -> None:
        super().__init__(model_file, TEST, weights=pretrained_file)
        if not self.inputs:
            raise NetbrewError(
                "The net has no Input layer. Give its deploy net, which `netbrew export --to "
                "deploy` writes.",
                file=self.definition.path,
            )
        name = self.inputs[0]
        self.transformer = steps = io.Transformer({name: self.blobs[name].shape})
        steps.set_transpose(name, (2, 0, 1))
        if mean is not None:
            steps.set_mean(name, mean)
        if input_scale is not None:
            steps.set_input_scale(name, input_scale)
        if raw_scale is not None:
            steps.set_raw_scale(name, raw_scale)
        if channel_swap is not None:
            steps.set_channel_swap(name, channel_swap)

    def _answers(self, pictures: Sequence[Floats] | Floats) -> Floats:
        name = self.inputs[0]
        batch = np.array([self.transformer.preprocess(name, each) for each in pictures])
        return self.forward_all(None, **{name: batch})[self.outputs[0]]


class Classifier(PictureNet):
    """Pictures are resized to `image_dims`, and crops of the input's size are taken from those."""

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        image_dims: Sequence[int] | None = None,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
    ) -> None:
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap)
        self.crop_dims = np.array(self.blobs[self.inputs[0]].shape[2:])
        self.image_dims = self.crop_dims.tolist() if image_dims is None else image_dims

    def predict(self, inputs: Sequence[ArrayLike], oversample: bool = True) -> Floats:
        """A row for each H×W×K picture: the mean over ten crops, or else the centre crop's."""
        if not len(inputs) or any(np.ndim(each) != 3 for each in inputs):
            raise BadValueError("Give a list of H×W×K pictures, even for one: predict([image]).")
        pictures = [io.resize_image(each, self.image_dims) for each in inputs]
        crops = io.oversample(pictures, self.crop_dims.tolist())
        if not oversample:
            return self._answers(crops[4::10])
        return np.asarray(self._answers(crops).reshape(len(pictures), 10, -1).mean(axis=1))
