"""SSD's changes to a picture and its boxes together: distort, expand, crop, resize and mirror."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from netbrew.blob import Floats, Shape
from netbrew.data import boxes
from netbrew.data.interpolation import like, resize
from netbrew.data.source import Array, Indexes
from netbrew.errors import NetbrewError
from netbrew.kernels.cutouts import cut_out
from netbrew.proto.caffe_pb2 import (
    BatchSampler,
    DistortionParameter,
    EmitConstraint,
    ExpansionParameter,
    ResizeParameter,
    TransformationParameter,
)

MOST_TRIALS = 10_000
LARGEST_EXPANSION = 16

_Chance = Sequence[Generator]  # one for each picture, so that none depends on the rest of its batch
_CORNERS = slice(boxes.CORNERS.start + 1, boxes.CORNERS.stop + 1)  # in a label's rows


class BoxAugmenter:
    """Works on a batch, since the arithmetic on one picture's few boxes would be all overhead.

    Its `rows` are a label's: the picture's place in the batch, and then the columns of `boxes`.
    """

    def __init__(self, param: TransformationParameter, samplers: Sequence[BatchSampler]) -> None:
        self._param = param
        self._samplers = [each for each in samplers if each.use_original_image]

    @property
    def is_random(self) -> bool:
        changes = map(self._param.HasField, ("distort_param", "expand_param"))
        return any(changes) or any(each.sampler.min_scale < 1 for each in self._samplers)

    def resized_shape(self, stored: Shape) -> Shape:
        param = self._param.resize_param
        if not self._param.HasField("resize_param"):
            return stored
        if param.resize_mode == ResizeParameter.FIT_SMALL_SIZE:
            return stored[0], *_fitted_size(stored, param)
        return stored[0], param.height, param.width

    def apply(
        self, pictures: Sequence[Array], rows: Floats, mean: Array, chance: _Chance | None
    ) -> tuple[list[Array], Floats]:
        """Up to the resizing. Without `chance`, nothing else is done. `mean` is by channel."""
        param, sizes = self._param, _sizes(pictures)
        windows = np.hstack([0 * sizes, sizes])  # in each picture's pixels
        modes = list(param.resize_param.interp_mode) or [ResizeParameter.LINEAR]
        chosen = modes[:1] * len(pictures)
        if chance is not None:
            if param.HasField("distort_param"):
                pairs = zip(pictures, chance, strict=True)
                pictures = [_distorted(each, param.distort_param, random) for each, random in pairs]
            if param.HasField("expand_param"):
                windows = _expanded(sizes, param.expand_param, chance)
            if self._samplers:
                on_canvas = _within(rows, windows / np.tile(sizes, 2))
                windows = _sampled(windows, on_canvas, self._samplers, chance)
            chosen = [modes[int(each)] for each in _uniform(chance) * len(modes)]
        rows = self.seen_in(rows, windows / np.tile(sizes, 2))
        fill = np.broadcast_to(like(pictures[0], mean), len(pictures[0]))
        parts = zip(pictures, windows.tolist(), chosen, strict=True)
        resized = [self._resized(picture, window, fill, mode) for picture, window, mode in parts]
        size = param.resize_param
        if size.resize_mode == ResizeParameter.FIT_LARGE_SIZE_AND_PAD:
            shares = (windows[:, 2:] - windows[:, :2]) / (size.width, size.height)
            spare = (shares.max(1, keepdims=True) / shares - 1) / 2
            rows = _within(rows, np.hstack([-spare, 1 + spare]))
        return resized, rows

    def cropped(
        self, pictures: Sequence[Array], rows: Floats, side: int, chance: _Chance | None
    ) -> tuple[list[Array], Floats]:
        """To squares, at random places or else in the middle."""
        sizes = _sizes(pictures)
        spare = sizes - side
        starts = spare // 2 if chance is None else (_uniform(chance, 2) * (spare + 1)).astype(int)
        pairs = zip(pictures, starts.tolist(), strict=True)
        squares = [each[:, top : top + side, left : left + side] for each, (left, top) in pairs]
        return squares, self.seen_in(rows, np.hstack([starts, starts + side]) / np.tile(sizes, 2))

    def seen_in(self, rows: Floats, windows: Array) -> Floats:
        """The boxes that stay, in fractions of their picture's window and cut to it."""
        rows, rule = _within(rows, windows), self._param.emit_constraint
        corners = rows[:, _CORNERS].copy()
        rows[:, _CORNERS] = corners.clip(0, 1)
        inside = boxes.areas(rows[:, _CORNERS])
        stays = inside > 0
        if rule.emit_type == EmitConstraint.MIN_OVERLAP:
            stays &= inside > rule.emit_overlap * boxes.areas(corners)
        elif self._param.HasField("emit_constraint"):
            centres = (corners[:, :2] + corners[:, 2:]) / 2
            stays &= ((centres >= 0) & (centres <= 1)).all(1)
        return np.asarray(rows[stays])

    def _resized(self, picture: Array, window: list[int], fill: Array, mode: int) -> Array:
        param, is_whole = self._param.resize_param, window == [0, 0, *picture.shape[:0:-1]]
        if not self._param.HasField("resize_param"):
            return picture if is_whole else _part_of(picture, window, fill)
        is_warp = param.resize_mode == ResizeParameter.WARP
        if is_warp and mode == ResizeParameter.LINEAR and picture.dtype == np.uint8:
            return cut_out(picture, window, fill, (param.height, param.width))
        return _resized(picture if is_whole else _part_of(picture, window, fill), param, mode)


def mirrored(
    pictures: Sequence[Array], rows: Floats, chance: _Chance
) -> tuple[list[Array], Floats]:
    """Each with a chance of one half."""
    flips, rows = _uniform(chance) < 0.5, rows.copy()
    corners, own = rows[:, _CORNERS], flips[rows[:, 0].astype(int)]
    corners[own, ::2] = 1 - corners[own, 2::-2]
    pairs = zip(pictures, flips, strict=True)
    return [picture[:, :, ::-1] if flip else picture for picture, flip in pairs], rows


def _sizes(pictures: Sequence[Array]) -> Indexes:
    """Each one's width and height."""
    return np.array([picture.shape[:0:-1] for picture in pictures])


def _uniform(chance: _Chance, *shape: int) -> Array:
    """Numbers from 0 to below 1, in that shape for each picture."""
    return np.array([random.random(shape) for random in chance])


def _within(rows: Floats, windows: Array) -> Floats:
    """The boxes in fractions of a window of each picture, itself in fractions of the picture."""
    own, moved = windows[rows[:, 0].astype(int)], rows.copy()
    starts, sizes = np.tile(own[:, :2], 2), np.tile(own[:, 2:] - own[:, :2], 2)
    moved[:, _CORNERS] = (rows[:, _CORNERS] - starts) / sizes
    return moved


def _part_of(picture: Array, window: list[int], fill: Array) -> Array:
    left, top, right, bottom = window
    part = np.empty((len(picture), bottom - top, right - left), picture.dtype)
    part[...] = fill[:, None, None]
    inner = picture[:, max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    part[:, max(-top, 0) :, max(-left, 0) :][:, : inner.shape[1], : inner.shape[2]] = inner
    return part


def _distorted(picture: Array, param: DistortionParameter, random: Generator) -> Array:
    def drawn(chance: float, low: float, high: float, neutral: float) -> float:
        return low + (high - low) * random.random() if random.random() < chance else neutral

    light = drawn(param.brightness_prob, -param.brightness_delta, param.brightness_delta, 0)
    contrast = drawn(param.contrast_prob, param.contrast_lower, param.contrast_upper, 1)
    saturation = drawn(param.saturation_prob, param.saturation_lower, param.saturation_upper, 1)
    hue = drawn(param.hue_prob, -param.hue_delta, param.hue_delta, 0)
    if (hue or saturation != 1) and len(picture) == 3 and picture.dtype == np.uint8:
        # The contrast comes before the colour, or after it.
        early, late = (contrast, 1.0) if random.random() < 0.5 else (1.0, contrast)
        picture = _shaded(_recoloured(_shaded(picture, light, early), hue, saturation), 0, late)
    else:
        picture = _shaded(picture, light, contrast)
    return random.permutation(picture) if random.random() < param.random_order_prob else picture


def _shaded(picture: Array, light: float, contrast: float) -> Array:
    if (light, contrast) == (0, 1):
        return picture
    if picture.dtype != np.uint8:
        return like(picture, (picture + light) * contrast)
    table = like(picture, like(picture, np.arange(256) + light) * contrast).tobytes()
    return np.frombuffer(picture.tobytes().translate(table), np.uint8).reshape(picture.shape)


def _recoloured(picture: Array, hue: float, saturation: float) -> Array:
    from PIL import Image

    levels = np.arange(256)  # Pillow's hues go round in 255 steps, and OpenCV's in 180
    tables = np.rint(levels + hue * 255 / 180) % 255, np.minimum(levels * saturation, 255), levels
    image = Image.merge("RGB", [Image.fromarray(plane) for plane in picture[::-1]]).convert("HSV")
    changed = image.point(np.rint(np.concatenate(tables)).astype(int).tolist()).convert("RGB")
    return np.asarray(changed).transpose(2, 0, 1)[::-1]


def _expanded(sizes: Indexes, param: ExpansionParameter, chance: _Chance) -> Indexes:
    """Windows that hold their whole picture, anywhere within them."""
    happens, amount, places = np.split(_uniform(chance, 4), [1, 2], axis=1)
    ratios = 1 + (happens < param.prob) * amount * (param.max_expand_ratio - 1)
    canvases = (sizes * ratios).astype(np.int64)
    starts = -(places * (canvases - sizes + 1)).astype(np.int64)
    return np.hstack([starts, starts + canvases])


def _sampled(
    windows: Indexes, rows: Floats, samplers: Sequence[BatchSampler], chance: _Chance
) -> Indexes:
    """One of the crops that the samplers keep of each window, or else all of it."""
    tried, kept = zip(*(_crops(each, rows, chance) for each in samplers), strict=True)
    counts = np.hstack(kept).cumsum(1)
    if not counts.size:
        return windows
    picks = (counts > _uniform(chance, 1) * counts[:, -1:]).argmax(1)
    crops = np.hstack(tried)[np.arange(len(windows)), picks]
    crops[counts[:, -1] == 0] = 0, 0, 1, 1
    sizes = windows[:, 2:] - windows[:, :2]
    starts = windows[:, :2] + (crops[:, :2] * sizes).astype(np.int64)
    sides = np.maximum((crops[:, 2:] - crops[:, :2]) * sizes, 1).astype(np.int64)
    return np.hstack([starts, starts + sides])


def _crops(sampler: BatchSampler, rows: Floats, chance: _Chance) -> tuple[Floats, Array]:
    """One sampler's trials for each picture, and which of them meet its constraint for some box."""
    ranges, limits = sampler.sampler, sampler.sample_constraint.ListFields()
    most = sampler.max_sample if sampler.HasField("max_sample") else sampler.max_trials
    numbers = _uniform(chance, sampler.max_trials if limits else min(most, sampler.max_trials), 4)
    scales = ranges.min_scale + numbers[..., 0] * (ranges.max_scale - ranges.min_scale)
    spread = ranges.max_aspect_ratio - ranges.min_aspect_ratio
    ratios = ranges.min_aspect_ratio + numbers[..., 1] * spread
    roots = np.sqrt(ratios.clip(scales**2, 1 / scales**2))
    sizes = np.minimum(np.stack([scales * roots, scales / roots], -1), 1)
    starts = numbers[..., 2:] * (1 - sizes)
    crops = np.concatenate([starts, starts + sizes], -1).astype(np.float32)
    if not limits:
        return crops, np.ones(scales.shape, np.bool_)
    owners = rows[:, 0].astype(int)
    own, corners = crops[owners], rows[:, None, _CORNERS]
    shared, crop_areas, box_areas = boxes.shared(own, corners), *map(boxes.areas, (own, corners))
    wholes = {
        "jaccard_overlap": crop_areas + box_areas - shared,
        "sample_coverage": crop_areas,
        "object_coverage": box_areas,
    }
    meets = np.ones(shared.shape, np.bool_)
    for field, limit in limits:
        side, _, measure = field.name.partition("_")
        values = shared / np.maximum(wholes[measure], np.float32(1e-30))
        meets &= values >= limit if side == "min" else values <= limit
    kept = np.zeros(scales.shape, np.bool_)
    box, trial = np.nonzero(meets)
    kept[owners[box], trial] = True
    return crops, kept & (kept.cumsum(1) <= most)


def _fitted_size(stored: Shape, param: ResizeParameter) -> tuple[int, int]:
    """The picture's shape at the size that covers the new one, or that fits inside it."""
    aspect, wanted = np.array([stored[2], param.width], "f4") / np.array(
        [stored[1], param.height], "f4"
    )
    covers = param.resize_mode == ResizeParameter.FIT_SMALL_SIZE
    if aspect < wanted if covers else aspect > wanted:
        return max(int(param.width / aspect), 1), param.width
    return param.height, max(int(aspect * param.height), 1)


def _resized(picture: Array, param: ResizeParameter, mode: int) -> Array:
    if param.resize_mode == ResizeParameter.WARP:
        return resize(picture, param.height, param.width, mode)
    inner = resize(picture, *_fitted_size(picture.shape, param), mode)
    if param.resize_mode == ResizeParameter.FIT_SMALL_SIZE:
        return inner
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
    return padded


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
