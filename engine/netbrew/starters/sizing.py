"""The size at which pictures are stored."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from netbrew.data.fitting import fitted, picture_shape
from netbrew.data.importing.importer import PREVIEWED, choose_format
from netbrew.data.importing.reader import ImportOptions, Item, Reader
from netbrew.data.source import spread_indexes
from netbrew.errors import NetbrewError
from netbrew.starters.base import Wishes

_USUAL_SIDE, _DETAILED_SIDE = 64, 128
_PRETRAINED_SIDES = (128, 160)  # for small pictures, and for photos
_SQUARE_ENOUGH = 1.8  # up to this proportion pictures are made square, as Caffe only crops squares
_PICTURES_TRIED = 16
_DETAIL_LOST = 0.12  # the share of a picture's variance that may go in reducing it


def storage_options(reader: Reader, options: ImportOptions, wishes: Wishes) -> ImportOptions:
    """Fills in what `options` leaves open."""
    items = reader.preview(PREVIEWED)
    form = choose_format(items, options)
    if form is None or not form.is_picture:
        return options
    options = replace(options, color=True if wishes.pretrained else form.shape[0] == 3)
    if options.size:
        return options
    items = [items[index] for index in spread_indexes(len(items), 4 * _PICTURES_TRIED)]
    height, width = _usual_size(items) or form.shape[1:]
    side = (height * width) ** 0.5
    if wishes.pretrained:
        wanted = _PRETRAINED_SIDES[side > _PRETRAINED_SIDES[1]]
    elif side <= 1.25 * _USUAL_SIDE:
        wanted = round(min(side, _USUAL_SIDE))
    elif _has_fine_detail(items[::4], form.shape[0], options):
        wanted = round(min(side, _DETAILED_SIDE))
    else:
        wanted = _USUAL_SIDE
    if max(height, width) <= _SQUARE_ENOUGH * min(height, width):
        return replace(options, size=(wanted, wanted))
    rows, columns = (int(np.clip(round(each * wanted / side), 1, 1024)) for each in (height, width))
    return replace(options, size=(rows, columns))


def proportionate_options(reader: Reader, options: ImportOptions, pixels: int) -> ImportOptions:
    """The pictures' usual size, reduced in proportion to at most so many pixels."""
    size = _usual_size(reader.preview(4 * _PICTURES_TRIED))
    if options.size or not size:
        return options
    scale = min((pixels / size[0] / size[1]) ** 0.5, 1)
    height, width = (max(round(side * scale), 16) for side in size)
    return replace(options, size=(height, width))


def _usual_size(items: list[Item]) -> tuple[int, ...]:
    shapes = []
    for content, *_ in items:
        with suppress(NetbrewError):  # the import lists it
            shapes.append(picture_shape(content) if isinstance(content, Path) else content.shape)
    return tuple(int(each) for each in np.median(shapes, axis=0)[1:]) if shapes else ()


def _has_fine_detail(items: list[Item], channels: int, options: ImportOptions) -> bool:
    """Whether a quarter of the pictures, such as thin lines or small things, would lose much."""
    losses = []
    for item in items:
        with suppress(NetbrewError):
            shape = (channels, _DETAILED_SIDE, _DETAILED_SIDE)
            fine = fitted(item.content, shape, options.fit).astype(np.float32)
            blocks = fine.reshape(channels, _USUAL_SIDE, 2, _USUAL_SIDE, 2)
            losses.append(blocks.var(axis=(2, 4)).mean() / (fine.var(axis=(1, 2)).mean() + 1e-6))
    return bool(losses and np.quantile(losses, 0.75) > _DETAIL_LOST)
