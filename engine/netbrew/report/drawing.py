"""The report's plots as SVG, and its pictures as PNG."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

from netbrew.data.fitting import fitted
from netbrew.data.overlay import VOID, Overlay
from netbrew.data.source import Array
from netbrew.util.wording import round_ticks

COLOURS = ("#1f6fd0", "#e07b00", "#12945f", "#c23b9a", "#7a5bd6", "#c62f2f", "#11899c", "#7c6a1d")
_WIDTH, _HEIGHT, _LEFT, _BELOW = 460, 250, 52, 34
_MOST_POINTS = 300
_SIDE = 112  # of a picture


class Curve(NamedTuple):
    iterations: Array
    values: Array
    colour: str
    is_test: bool
    sets_scale: bool  # false for a run that diverged


def plot(title: str, curves: Sequence[Curve]) -> str:
    thinned = [(each, *_thinned(each.iterations, each.values)) for each in curves]
    scaling = [y for each, _, y in thinned if each.sets_scale] or [y for *_, y in thinned]
    heights, last = np.concatenate(scaling), max(x.max(initial=1) for _, x, _ in thinned)
    low, high = (heights.min(), heights.max()) if heights.size else (0, 1)
    low, high = (low, high) if high > low else (low - 0.5, high + 0.5)
    width, height = _WIDTH - _LEFT - 24, _HEIGHT - _BELOW - 8
    parts = []
    for tick in round_ticks(float(low), float(high), 6):
        y = 8 + (high - tick) / (high - low) * height
        parts.append(f'<path class="grid" d="M{_LEFT} {y:.1f}h{width}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{tick:.5g}</text>')
    for tick in round_ticks(0, float(last), 5):
        place = f'x="{_LEFT + tick / last * width:.1f}" y="{height + 24}"'
        parts.append(f'<text {place} text-anchor="middle">{tick:,.10g}</text>')
    for curve, xs, ys in thinned:
        across, down = (
            _LEFT + xs / last * width,
            8 + ((high - ys) / (high - low)).clip(0, 1) * height,
        )
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
        dashes = ' stroke-dasharray="5 3"' if curve.is_test and len(xs) > 1 else ""
        line = f'points="{points} {points if len(xs) == 1 else ""}" stroke="{curve.colour}"'
        parts.append(f'<polyline {line} stroke-width="{6 if len(xs) == 1 else 1.6}"{dashes}/>')
    return (
        f"<figure><figcaption>{escape(title)} by iteration</figcaption>"
        f'<svg class="plot" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">'
        f"{''.join(parts)}</svg></figure>"
    )


def picture_address(picture: Array, overlay: Overlay | None = None) -> str:
    """A data URL. `picture` is C×H×W in BGR order."""
    from PIL import Image, ImageDraw

    overlay = overlay or Overlay()
    pixels = _bytes_of(picture if overlay.picture is None else overlay.picture)
    scale = _SIDE / max(pixels.shape[1:])
    size = max(round(pixels.shape[2] * scale), 1), max(round(pixels.shape[1] * scale), 1)
    image = Image.fromarray(
        fitted(pixels, (3, *pixels.shape[1:]), "squash")[::-1].transpose(1, 2, 0)
    )
    image = image.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BILINEAR)
    if overlay.mask is not None:
        colours = np.array(
            [(*overlay.colour(n), 150) for n in range(VOID)] + [(255,) * 4], np.uint8
        )
        colours[0, 3] *= not overlay.has_background
        mask = Image.fromarray(colours[overlay.mask]).resize(size, Image.Resampling.NEAREST)
        image.paste(mask, mask=mask)
    for box in overlay.boxes:
        corners = np.sort((np.clip(box.corners, 0, 1) * (size * 2)).reshape(2, 2), axis=0)
        ImageDraw.Draw(image).rectangle(
            corners.ravel().tolist(), None, overlay.colour(box.label), 2
        )
    content = io.BytesIO()
    image.save(content, "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def _bytes_of(values: Array) -> Array:
    values = values if len(values) == 3 else values[:1]
    if values.dtype == np.uint8:
        return values
    values = np.nan_to_num(values) - np.nanmin(values)
    return np.asarray(255 * values / (values.max() or 1), np.uint8)


def _thinned(xs: Array, ys: Array) -> tuple[Array, Array]:
    """The means of stretches, where there are too many points."""
    xs, ys = xs[np.isfinite(ys)], ys[np.isfinite(ys)]
    if len(xs) <= _MOST_POINTS:
        return xs, ys
    edges = np.linspace(0, len(xs), _MOST_POINTS, endpoint=False).astype(np.intp)
    counts = np.diff(edges, append=len(xs))
    return np.add.reduceat(xs, edges) / counts, np.add.reduceat(ys, edges) / counts
