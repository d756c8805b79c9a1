"""Reads masks as people save them: grey, with a palette or in colour, and tells their classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netbrew.data.image_files import deep_values, opened_image
from netbrew.data.overlay import VOID
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util.wording import listed

WHITE, _GREY_STEP = 0xFFFFFF, 0x010101
_VOC_VOID = 0xE0E0C0
_MOST_COLOURS = 50_000  # in one mask, beyond which it is a photo
_FEW = 16  # so many values are all classes, however thin their shapes
_BLUR = 40  # how far compression moves a colour


class Codes(NamedTuple):
    """A mask's pixels as 0xRRGGBB. A grey value or a palette's index fills all three bytes."""

    values: Array
    is_lossy: bool
    palette: Sequence[int] = ()  # the colour of each index


def read_codes(path: Path) -> Codes:
    from PIL import ImageOps

    with opened_image(path) as opened:
        is_lossy, deep = opened.format in ("JPEG", "MPO"), deep_values(opened)
        if deep is not None and deep.ndim == 2:
            if np.any((deep > VOID) & (deep != 0xFFFF)):
                raise NetbrewError("it has class numbers above 255")
            return Codes(np.minimum(deep, VOID).astype(np.int32) * _GREY_STEP, False)
        image = ImageOps.exif_transpose(opened)
        if image.mode == "P":
            colours = _packed(np.reshape(image.getpalette() or [], (-1, 3))).tolist()
            return Codes(np.asarray(image, np.int32) * _GREY_STEP, False, colours)
        if image.mode in ("1", "L"):
            return Codes(np.asarray(image.convert("L"), np.int32) * _GREY_STEP, is_lossy)
        pixels = np.asarray(image.convert("RGBA"))
        if not pixels[..., :3].any() and not pixels[..., 3].all():  # drawn in its opacity alone
            return Codes(pixels[..., 3].astype(np.int32) * _GREY_STEP, is_lossy)
        return Codes(np.where(pixels[..., 3] > 0, _packed(pixels[..., :3]), 0), is_lossy)


@dataclass
class ColourCount:
    """What a look at some masks found."""

    pixels: Counter[int] = field(default_factory=Counter)
    inner: Counter[int] = field(default_factory=Counter)  # those amid their own colour
    is_lossy: bool = False
    palettes: dict[int, set[int]] = field(default_factory=dict)  # the colours of each index
    has_plain_files: bool = False

    def add(self, codes: Codes) -> None:
        values = codes.values
        found, counts = np.unique(values, return_counts=True)
        if len(found) > _MOST_COLOURS:
            raise NetbrewError(f"it has {len(found):,} colours, as a photo has")
        middle = values[1:-1, 1:-1]
        around = values[:-2, 1:-1], values[2:, 1:-1], values[1:-1, :-2], values[1:-1, 2:]
        inner = np.unique(middle[np.all([middle == e for e in around], 0)], return_counts=True)
        self.pixels.update(dict(zip(found.tolist(), counts.tolist(), strict=True)))
        self.inner.update(dict(zip(*(each.tolist() for each in inner), strict=True)))
        self.is_lossy |= codes.is_lossy
        self.has_plain_files |= not codes.palette
        for index in (found & 0xFF).tolist() if codes.palette else ():
            self.palettes.setdefault(index, set()).update(codes.palette[index : index + 1])

    @property
    def palettes_differ(self) -> bool:
        """As when each file was reduced to a palette of its own. Then only the colours count."""
        return any(len(colours) > 1 for colours in self.palettes.values())

    def meant(self) -> list[int]:
        """Without the shades that compression or smooth edges made. The commonest first."""
        ranked = [code for code, _ in self.pixels.most_common()]
        solid = [code for code in ranked if self.inner[code] >= 0.2 * self.pixels[code]]
        if not self.is_lossy and (len(ranked) <= _FEW or 2 * len(solid) > len(ranked)):
            return ranked
        if not self.is_lossy:
            return solid
        least = 2e-4 * self.pixels.total()
        kept: list[int] = []
        for code in (each for each in ranked if self.inner[each] >= least):
            if not kept or _distances(np.array([code]), np.array(kept)).min() > _BLUR:
                kept.append(code)
        return [_snapped(code) for code in kept]


@dataclass(frozen=True)
class MaskClasses:
    numbers: Mapping[int, int]  # a class, or VOID, for each code
    names: list[str]
    notes: list[str]

    def mask(self, codes: Array) -> Array:
        """A shade between the classes' colours goes to the nearest."""
        found, places = np.unique(codes, return_inverse=True)
        nearest = _distances(found, np.array(list(self.numbers))).argmin(axis=1)
        numbers = np.array(list(self.numbers.values()), np.uint8)
        return np.reshape(numbers[nearest][places], codes.shape)


def in_colour(codes: Codes) -> Codes:
    if not codes.palette:
        return codes
    table = np.zeros(256, np.int32)
    table[: len(codes.palette)] = codes.palette
    return Codes(table[codes.values & 0xFF], False)


def mask_classes(
    count: ColourCount, names: Sequence[str], named_colours: Mapping[int, str]
) -> MaskClasses:
    """`names` are by class number, and `named_colours` by code."""
    codes, notes = count.meant(), []
    if not codes or len(codes) > VOID + 1:
        raise NetbrewError(
            f"The masks have {len(count.pixels):,} different values, which cannot be classes. "
            "Save them as PNG, without smoothing, with one value or colour for each class."
        )
    if len(codes) < len(count.pixels):
        notes.append("The masks have blurred edges, so each pixel was given the nearest class.")
    if all(code % _GREY_STEP == 0 for code in codes):
        order, void, said = _grey_order(sorted(code // _GREY_STEP for code in codes), len(names))
        usual = [str(level) for level in order]
        order = [level * _GREY_STEP for level in order]
    else:
        order, void, said = _colour_order(codes, named_colours)
        usual = [named_colours.get(code, f"#{code:06x}") for code in order]
        names = () if set(order) <= set(named_colours) else names
    if len(order) > VOID:
        raise NetbrewError(f"The masks have {len(order)} classes, and the limit is {VOID}.")
    if order[:1] == [0] and usual[0] in ("0", "#000000"):
        usual[0] = "background"
    if len(order) == 2 and usual[0] == "background" and order[1] in (_GREY_STEP, WHITE):
        usual[1] = "foreground"
    if len(names) == len(order) - 1 and usual[0] == "background" not in map(str.lower, names):
        names = [usual[0], *names]
    numbers = {code: number for number, code in enumerate(order)} | dict.fromkeys(void, VOID)
    return MaskClasses(numbers, [*names[:VOID], *usual[len(names) :]], [*notes, *said])


def _grey_order(levels: list[int], named: int) -> tuple[list[int], list[int], list[str]]:
    """The level of each class, the void codes, and what to say."""
    steps = np.diff(levels)
    is_spread = levels[0] == 0 and levels[-1] == VOID and np.ptp(steps) <= 1 and steps[0] > 1
    if is_spread:
        return levels, [], [f"The grey levels {listed(map(str, levels), 9)} are the classes."]
    void, said = ([WHITE], ["255 is void."]) if levels[-1] == VOID else ([], [])
    levels = [level for level in levels if level != VOID]
    if levels and levels[-1] < max(2 * len(levels), 24, named):
        return list(range(levels[-1] + 1)), void, said
    shown = listed(map(str, levels), 9)
    return levels, void, [f"The grey levels {shown} were numbered from 0, as Caffe needs.", *said]


def _colour_order(
    codes: list[int], named: Mapping[int, str]
) -> tuple[list[int], list[int], list[str]]:
    voc = [_voc_colour(number) for number in range(21)]
    is_voc = set(codes) <= {*voc, _VOC_VOID}
    void = [c for c in codes if named.get(c, "").lower() == "void" or (is_voc and c == _VOC_VOID)]
    if WHITE in codes[1:] and len(codes) > 2 and WHITE not in named:
        void.append(WHITE)
    said = [f"The colour #{code:06x} is void." for code in void]
    kept = [code for code in codes if code not in void]
    if set(kept) <= set(named):
        return [code for code in named if named[code].lower() != "void"], void, said
    if is_voc:
        return sorted(kept, key=voc.index), void, said
    ground = 0 if 0 in kept else kept[0]
    return sorted(kept, key=lambda code: (code != ground, -code)), void, said


def _voc_colour(number: int) -> int:
    """Pascal VOC deals a number's bits out to red, green and blue, from the top bit down."""
    return sum((number >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8))


def _packed(pixels: Array) -> Array:
    return np.asarray(pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32))


def _channels(codes: Array) -> Array:
    return np.asarray(codes[..., None] >> np.array([16, 8, 0]) & 0xFF)


def _distances(codes: Array, others: Array) -> Array:
    return np.asarray(np.abs(_channels(codes)[:, None] - _channels(others)).max(axis=2))


def _snapped(code: int) -> int:
    """Compression leaves a full channel a little short."""
    channels = _channels(np.array(code))
    return int(_packed(np.where(channels < 6, 0, np.where(channels > 249, 255, channels))))
