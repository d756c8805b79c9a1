"""SSD's changes to a picture and its boxes together: distort, expand, crop, resize and mirror."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from netbrew.blob import Floats, Shape
from netbrew.data import boxes
from netbrew.data.interpolation import like, resize
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import (
    BatchSampler,
    DistortionParameter,
    EmitConstraint,
    ResizeParameter,
    TransformationParameter,
)

MOST_TRIALS = 10_000
LARGEST_EXPANSION = 16

_Sample = tuple[Array, Floats]  # a C×H×W picture and its objects


class BoxAugmenter:
    def __init__(self, param: TransformationParameter, samplers: Sequence[BatchSampler]) -> None:
        self._param = param
        self._samplers = [each for each in samplers if each.use_original_image]

    def resized_shape(self, stored: Shape) -> Shape:
        param = self._param.resize_param
        if not self._param.HasField("resize_param"):
            return stored
        if param.resize_mode == ResizeParameter.FIT_SMALL_SIZE:
            return stored[0], *_fitted_size(stored, param)
        return stored[0], param.height, param.width

    def apply(
        self, picture: Array, objects: Floats, mean: Array, random: Generator | None
    ) -> _Sample:
        """Up to the resizing. Without `random`, nothing else is done. `mean` is C×1×1."""
        param = self._param
        if random is not None:
            if param.HasField("distort_param"):
                picture = _distorted(picture, param.distort_param, random)
            if param.HasField("expand_param") and random.random() < param.expand_param.prob:
                ratio = random.uniform(1, param.expand_param.max_expand_ratio)
                picture, objects = _expanded(picture, objects, ratio, mean, random)
            crops = [_crops(each, objects[:, boxes.CORNERS], random) for each in self._samplers]
            if sum(map(len, crops)):
                height, width = picture.shape[1:]
                left, top, right, bottom = random.choice(np.concatenate(crops)) * (
                    [width, height] * 2
                )
                rows = range(int(top), int(top) + max(int(bottom - top), 1))
                columns = range(int(left), int(left) + max(int(right - left), 1))
                picture, objects = self.cropped(picture, objects, rows, columns)
        if param.HasField("resize_param"):
            modes = list(param.resize_param.interp_mode) or [ResizeParameter.LINEAR]
            mode = modes[0 if random is None else random.integers(len(modes))]
            picture, objects = _resized(picture, objects, param.resize_param, mode)
        return picture, self._seen_in(objects, np.array([0, 0, 1, 1], np.float32))

    def cropped(self, picture: Array, objects: Floats, rows: range, columns: range) -> _Sample:
        height, width = picture.shape[1:]
        corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
        window = (corners / ([width, height] * 2)).astype(np.float32)
        part = picture[:, rows.start : rows.stop, columns.start : columns.stop]
        return part, self._seen_in(objects, window)

    def _seen_in(self, objects: Floats, window: Floats) -> Floats:
        """The objects that stay, in fractions of the window and cut to it."""
        corners, rule = objects[:, boxes.CORNERS], self._param.emit_constraint
        inside = boxes.intersections(corners, window[None])[:, 0]
        stays = inside > 0
        if rule.emit_type == EmitConstraint.MIN_OVERLAP:
            stays &= inside > rule.emit_overlap * boxes.areas(corners)
        elif self._param.HasField("emit_constraint"):
            centres = (corners[:, :2] + corners[:, 2:]) / 2
            stays &= ((centres >= window[:2]) & (centres <= window[2:])).all(1)
        size = window[2:] - window[:2]
        moved = _moved(objects[stays], 1 / size, -window[:2] / size)
        moved[:, boxes.CORNERS] = moved[:, boxes.CORNERS].clip(0, 1)
        return moved


def mirrored(picture: Array, objects: Floats) -> _Sample:
    flipped = objects.copy()
    flipped[:, boxes.CORNERS][:, ::2] = 1 - objects[:, boxes.CORNERS][:, 2::-2]
    return picture[:, :, ::-1], flipped


def _moved(objects: Floats, factors: Array, shifts: Array) -> Floats:
    moved = objects.copy()
    moved[:, boxes.CORNERS] = objects[:, boxes.CORNERS] * np.tile(factors, 2) + np.tile(shifts, 2)
    return moved


def _distorted(picture: Array, param: DistortionParameter, random: Generator) -> Array:
    def drawn(chance: float, low: float, high: float, neutral: float) -> float:
        return random.uniform(low, high) if random.random() < chance else neutral

    light = drawn(param.brightness_prob, -param.brightness_delta, param.brightness_delta, 0)
    contrast = drawn(param.contrast_prob, param.contrast_lower, param.contrast_upper, 1)
    saturation = drawn(param.saturation_prob, param.saturation_lower, param.saturation_upper, 1)
    hue = drawn(param.hue_prob, -param.hue_delta, param.hue_delta, 0)
    early, late = random.permutation([contrast, 1])  # the contrast comes before or after the colour
    picture = _linear(_linear(picture, 1, light), early, 0)
    if (hue or saturation != 1) and len(picture) == 3 and picture.dtype == np.uint8:
        picture = _recoloured(picture, hue, saturation)
    picture = _linear(picture, late, 0)
    return random.permutation(picture) if random.random() < param.random_order_prob else picture


def _linear(picture: Array, factor: float, shift: float) -> Array:
    if (factor, shift) == (1, 0):
        return picture
    if picture.dtype == np.uint8:
        return like(picture, np.arange(256) * factor + shift).take(picture)
    return like(picture, picture * factor + shift)


def _recoloured(picture: Array, hue: float, saturation: float) -> Array:
    from PIL import Image

    levels = np.arange(256)  # Pillow's hues go round in 255 steps, and OpenCV's in 180
    tables = np.rint(levels + hue * 255 / 180) % 255, np.minimum(levels * saturation, 255), levels
    image = Image.merge("RGB", [Image.fromarray(plane) for plane in picture[::-1]]).convert("HSV")
    changed = image.point(np.rint(np.concatenate(tables)).astype(int).tolist()).convert("RGB")
    return np.asarray(changed).transpose(2, 0, 1)[::-1]


def _expanded(
    picture: Array, objects: Floats, ratio: float, mean: Array, random: Generator
) -> _Sample:
    channels, height, width = picture.shape
    canvas = np.empty((channels, int(height * ratio), int(width * ratio)), picture.dtype)
    canvas[...] = like(picture, mean)
    top, left = random.integers(np.subtract(canvas.shape[1:], (height, width)) + 1)
    canvas[:, top : top + height, left : left + width] = picture
    size = np.array(canvas.shape[:0:-1])
    return canvas, _moved(objects, (width, height) / size, (left, top) / size)


def _crops(sampler: BatchSampler, corners: Floats, random: Generator) -> Floats:
    """Those of one sampler's trials that meet its constraint for some box."""
    ranges, constraint, trials = sampler.sampler, sampler.sample_constraint, sampler.max_trials
    scales = random.uniform(ranges.min_scale, ranges.max_scale, trials)
    ratios = random.uniform(ranges.min_aspect_ratio, ranges.max_aspect_ratio, trials)
    roots = np.sqrt(ratios.clip(scales**2, 1 / scales**2))
    sizes = np.minimum(np.column_stack([scales * roots, scales / roots]), 1)
    starts = random.random((trials, 2)) * (1 - sizes)
    crops = np.hstack([starts, starts + sizes]).astype(np.float32)
    if limits := constraint.ListFields():
        shared, tiny = boxes.intersections(crops, corners), np.float32(1e-30)
        crop_areas, box_areas = boxes.areas(crops)[:, None], boxes.areas(corners)
        wholes = {
            "jaccard_overlap": crop_areas + box_areas - shared,
            "sample_coverage": crop_areas,
            "object_coverage": box_areas,
        }
        meets = np.ones(shared.shape, np.bool_)
        for field, limit in limits:
            side, _, measure = field.name.partition("_")
            values = shared / np.maximum(wholes[measure], tiny)
            meets &= values >= limit if side == "min" else values <= limit
        crops = crops[meets.any(1)]
    return crops[: sampler.max_sample] if sampler.HasField("max_sample") else crops


def _fitted_size(stored: Shape, param: ResizeParameter) -> tuple[int, int]:
    """The picture's shape at the size that covers the new one, or that fits inside it."""
    aspect, wanted = np.array([stored[2], param.width], "f4") / np.array(
        [stored[1], param.height], "f4"
    )
    covers = param.resize_mode == ResizeParameter.FIT_SMALL_SIZE
    if aspect < wanted if covers else aspect > wanted:
        return max(int(param.width / aspect), 1), param.width
    return param.height, max(int(aspect * param.height), 1)


def _resized(picture: Array, objects: Floats, param: ResizeParameter, mode: int) -> _Sample:
    if param.resize_mode == ResizeParameter.WARP:
        return resize(picture, param.height, param.width, mode), objects
    inner = resize(picture, *_fitted_size(picture.shape, param), mode)
    if param.resize_mode == ResizeParameter.FIT_SMALL_SIZE:
        return inner, objects
    spare = param.height - inner.shape[1], param.width - inner.shape[2]
    pads = [(0, 0), *((each // 2, each - each // 2) for each in spare)]
    if param.pad_mode == ResizeParameter.CONSTANT:
        padded = np.empty((len(inner), param.height, param.width), inner.dtype)
        padded[...] = like(inner, np.reshape(list(param.pad_value) or [0], (-1, 1, 1)))
        padded[:, pads[1][0] :, pads[2][0] :][:, : inner.shape[1], : inner.shape[2]] = inner
    elif param.pad_mode == ResizeParameter.MIRRORED:
        padded = np.pad(inner, pads, "reflect")
    else:
        padded = np.pad(inner, pads, "edge")
    filled = np.divide(picture.shape[:0:-1], (param.width, param.height))
    filled /= filled.max()
    return padded, _moved(objects, filled, (1 - filled) / 2)


def check_box_augmentation(
    param: TransformationParameter, samplers: Sequence[BatchSampler]
) -> None:
    def require(is_sound: bool, field: str, rule: str) -> None:
        if not is_sound:
            raise NetbrewError(f"{field.rpartition('.')[2]} needs {rule}. Correct it.", field=field)

    size, colour = param.resize_param, param.distort_param
    is_sized = not param.HasField("resize_param") or min(size.height, size.width) > 0
    require(is_sized, "transform_param.resize_param", "a height and a width")
    require(
        1 <= param.expand_param.max_expand_ratio <= LARGEST_EXPANSION,
        "transform_param.expand_param",
        f"a max_expand_ratio from 1 to {LARGEST_EXPANSION}",
    )
    require(
        all(0 <= value < math.inf for _, value in colour.ListFields())
        and colour.contrast_lower <= colour.contrast_upper
        and colour.saturation_lower <= colour.saturation_upper,
        "transform_param.distort_param",
        "numbers of 0 or more, with each lower limit at most its upper one",
    )
    for index, each in enumerate(samplers):
        ranges = each.sampler
        require(
            0 < ranges.min_scale <= ranges.max_scale <= 1
            and 0 < ranges.min_aspect_ratio <= ranges.max_aspect_ratio < math.inf
            and each.max_trials <= MOST_TRIALS,
            f"annotated_data_param.batch_sampler[{index}]",
            "0 < min_scale ≤ max_scale ≤ 1, 0 < min_aspect_ratio ≤ max_aspect_ratio, and at most "
            f"{MOST_TRIALS:,} trials",
        )
