"""The layers of Caffe's forks. Their rules ask the layer for its geometry."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from netbrew.inspection.explain.terms import Explanation, Question, Rule, Term, largest, worked
from netbrew.layers.base import Layer, LayerContext
from netbrew.layers.forks.bn import BN
from netbrew.layers.forks.multibox_loss import MultiBoxLoss
from netbrew.layers.forks.resizing import Interp, Upsample
from netbrew.layers.forks.roi_pooling import PSROIPooling, RegionPooling, ROIPooling

_L = TypeVar("_L", bound=Layer)


def _layer(q: Question, kind: type[_L]) -> _L:
    layer = kind(q.layer.param, LayerContext(q.layer.phase))
    layer._expect_blobs(len(q.layer.params))
    return layer


def _relu6(q: Question) -> Explanation:
    term = Term("", worked("min(max({}, 0), 6)", q.x), float(np.clip(q.x, 0, 6)))
    return Explanation("y = min(max(x, 0), 6)", [term])


def _axpy(q: Question) -> Explanation:
    factor = float(q.bottom(0)[q.index[:2]].reshape(-1)[0])
    x, y = (float(q.bottom(number)[q.index]) for number in (1, 2))
    terms = [Term("a · x", worked("{} × {}", factor, x), factor * x), Term("shortcut", "", y)]
    return Explanation("y = a · x + shortcut", terms)


def _normalize(q: Question) -> Explanation:
    param, scales = q.layer.param.norm_param, q.param(0).reshape(-1)
    values = q.bottom()[q.index[0]].astype(np.float64) if param.across_spatial else q.line(1)
    scale, squares = scales[0 if param.channel_shared else q.index[1]], (values**2).sum()
    working = worked("{} × {} ÷ √({} + {})", scale, q.x, squares, param.eps)
    term = Term("", working, scale * q.x / np.sqrt(squares + param.eps))
    over = "the whole sample" if param.across_spatial else "the channels at this place"
    return Explanation("y = scale · x ÷ √(Σ x² + ε)", [term], note=f"The sum is over {over}.")


def _bn(q: Question) -> Explanation:
    layer, channel = _layer(q, BN), q.index[1]
    scale, shift, *stored = (q.param(n).reshape(-1)[channel] for n in range(len(q.layer.params)))
    if layer.from_batch:
        values = q.bottom()[:, channel].astype(np.float64)
        stored = [values.mean(), values.var()]
        note = f"The mean and variance are of this channel's {values.size:,} values in the batch."
    elif stored:
        note = "The mean and variance are those stored in training."
    else:
        terms = [
            Term("x · scale", worked("{} × {}", q.x, scale), q.x * scale),
            Term("shift", "", shift),
        ]
        return Explanation("y = x · scale + shift", terms, note="The statistics are folded in.")
    working = worked("{} × ({} − {}) ÷ √({} + {})", scale, q.x, *stored, layer.eps)
    value = scale * (q.x - stored[0]) / np.sqrt(stored[1] + layer.eps)
    terms = [Term("scaled", working, value), Term("shift", "", shift)]
    return Explanation("y = scale · (x − mean) ÷ √(variance + ε) + shift", terms, note=note)


def _upsample(q: Question) -> Explanation:
    layer, plane, (row, column) = _layer(q, Upsample), q.bottom()[q.index[:2]], q.index[2:]
    if not layer.has_mask:
        y, x = row // layer.scale, column // layer.scale
        term = Term(f"x[{y}, {x}]", "", float(plane[y, x]))
        return Explanation(f"y = x, repeated {layer.scale}×{layer.scale} times", [term])
    width = q.layer.tops[0].shape[3]
    formula, place = "y = x where the mask says, else 0", row * width + column
    cells = np.argwhere(q.bottom(1)[q.index[:2]] == place).tolist()
    if not cells:
        note = (
            f"The mask nowhere holds {row} × {width} + {column} = {place}: this place did not win."
        )
        return Explanation(formula, [Term("nothing", "", 0)], note=note)
    y, x = cells[-1]
    note = f"The mask at [{y}, {x}] holds {place} = {row} × {width} + {column}."
    return Explanation(formula, [Term(f"x[{y}, {x}]", "", float(plane[y, x]))], note=note)


def _interp(q: Question) -> Explanation:
    taps = _layer(q, Interp).taps([bottom.shape for bottom in q.bottoms])
    rows, columns = (
        list(zip(cells[at].tolist(), (1 - weights[at], weights[at]), strict=True))
        for (cells, weights), at in zip(taps, q.index[2:], strict=True)
    )
    plane = q.bottom()[q.index[:2]].astype(np.float64)
    terms = [
        Term(
            f"x[{y}, {x}]",
            worked("{} × {}", plane[y, x], down * across),
            plane[y, x] * down * across,
        )
        for y, down in rows
        for x, across in columns
        if down * across
    ]
    return Explanation("y = Σ x · nearness, over the 2×2 cells around its place", terms)


def _region_pooling(q: Question, kind: type[RegionPooling]) -> Explanation:
    (region, channel, i, j), features = q.index, q.bottom()
    bins = _layer(q, kind).bins(features.shape, q.bottom(1))
    (top, bottom), (left, right) = bins.rows[region, i].tolist(), bins.columns[region, j].tolist()
    if kind is PSROIPooling:
        channel = int(np.ravel_multi_index(q.index[1:], q.layer.tops[0].shape[1:]))
    cells = features[bins.images[region], channel, top:bottom, left:right].astype(np.float64)
    if not cells.size:
        return Explanation("The bin lies wholly outside the feature map.", [Term("nothing", "", 0)])
    note = f"The bin is x[{top}:{bottom}, {left}:{right}] of channel {channel}."
    if kind is PSROIPooling:
        term = Term("sum ÷ cells", worked("{} ÷ {}", cells.sum(), cells.size), cells.mean())
        return Explanation("y = the bin's mean", [term], note=note)
    y, x = np.unravel_index(cells.argmax(), cells.shape)
    term = Term(f"x[{top + y}, {left + x}]", "", cells[y, x])
    return Explanation("y = the bin's first maximum", [term], note=note)


def _multibox_loss(q: Question) -> Explanation:
    found = _layer(q, MultiBoxLoss).terms(*q.bottoms)
    costs = np.column_stack([found.box_costs, found.class_costs])

    def describe(at: tuple[int, ...]) -> tuple[str, str]:
        part = ("boxes", "classes")[at[1]]
        return f"{part} of sample {at[0]}", worked("{} ÷ {}", costs[at], found.divisor)

    priors, matched = math.prod(q.bottom(2).shape[2:]) // 4 * len(costs), len(found.offset_rows)
    note = (
        f"Of {priors:,} priors, {matched:,} are matched to true boxes, and "
        f"{len(found.score_rows) - matched:,} count as background."
    )
    formula = f"loss = (Σ box cost + Σ class cost) ÷ {found.divisor}"
    return Explanation(formula, largest(costs / found.divisor, describe, "parts"), note=note)


RULES: dict[str, Rule] = {
    "Axpy": _axpy,
    "BN": _bn,
    "Interp": _interp,
    "MultiBoxLoss": _multibox_loss,
    "Normalize": _normalize,
    "PSROIPooling": lambda q: _region_pooling(q, PSROIPooling),
    "ReLU6": _relu6,
    "ROIPooling": lambda q: _region_pooling(q, ROIPooling),
    "Upsample": _upsample,
}
