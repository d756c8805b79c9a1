"""Layers whose values are sums or choices over many inputs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from netbrew.inspection.explain.terms import (
    Explanation,
    Grid,
    Question,
    Rule,
    Term,
    largest,
    worked,
)
from netbrew.inspection.indices import Array, Index, flat_offset, format_index
from netbrew.inspection.losses import loss_terms
from netbrew.inspection.pooling import Box
from netbrew.inspection.value_ref import DATA, Link, link_to
from netbrew.proto.caffe_pb2 import PoolingParameter
from netbrew.util.wording import format_number

_MOST_COLUMN_ROWS = 150


def _gather(planes: Array, places: Sequence[Array]) -> tuple[Array, Array]:
    """The cells at those places along the last axes, 0 outside, and which are outside."""
    sizes = planes.shape[-len(places) :]
    grid = np.meshgrid(*places, indexing="ij")
    outside = np.logical_or.reduce([(g < 0) | (g >= n) for g, n in zip(grid, sizes, strict=True)])
    offsets = np.ravel_multi_index(grid, sizes, mode="clip")
    cells = planes.reshape(*planes.shape[: -len(places)], -1).take(offsets, axis=-1)
    return np.where(outside, 0, cells).astype(np.float64), outside


def window_grid(title: str, plane: Array, box: Box, winner: tuple[int, int] | None) -> Grid:
    """A pooling window with its padding. `winner` is a cell of the plane."""
    values, outside = _gather(plane, [np.array(box.rows, int), np.array(box.columns, int)])
    at = winner and (winner[0] - box.rows.start, winner[1] - box.columns.start)
    return Grid(title, values, outside, at)


def _convolution(q: Question) -> Explanation:
    weights, image = q.param(0), q.bottom(q.top)
    axis = image.ndim - weights.ndim + 1
    output, position = q.index[axis], q.index[axis + 1 :]
    groups = image.shape[axis] // weights.shape[1]
    first = output // (len(weights) // groups) * weights.shape[1]
    places = [
        at * int(w.stride) - int(w.pad) + np.linspace(0, w.size - 1, taps).round().astype(int)
        for at, w, taps in zip(position, q.layer.info.windows or (), weights.shape[2:], strict=True)
    ]
    planes = image[q.index[:axis]][first : first + weights.shape[1]]
    patch, outside = _gather(planes, places) if places else (planes, np.array(False))
    products = patch * weights[output]
    by_channel = products.reshape(len(products), -1).sum(1)
    count = f"{products[0].size} products" if products[0].size > 1 else ""
    terms = largest(by_channel, lambda at: (f"channel {first + at[0]}", count), "channels")
    grids = []
    if len(places) in (1, 2):
        main = int(np.nan_to_num(np.abs(by_channel)).argmax())
        padding = np.atleast_2d(outside)
        grids = [
            Grid(f"patch of channel {first + main}", np.atleast_2d(patch[main]), padding),
            Grid("kernel", np.atleast_2d(weights[output, main]), operator="×"),
            Grid("products", np.atleast_2d(products[main]), operator="="),
        ]
    note = "The channel that adds most is drawn." if grids and len(products) > 1 else ""
    column = _im2col_column(q, axis, first, places, patch) if places else None
    terms += _bias(q, output)
    return Explanation("y = Σ patch · kernel + bias", terms, grids, note, im2col=column)


def _im2col_column(
    q: Question, axis: int, first: int, places: Sequence[Array], patch: Array
) -> Explanation:
    """The patch unrolled as Caffe does it, against the filter's row of the weight matrix."""
    output, sizes = q.index[axis], q.bottom(q.top).shape[axis + 1 :]
    row = q.param(0)[output]
    terms = []
    for at in itertools.islice(np.ndindex(patch.shape), _MOST_COLUMN_ROWS):
        cell = tuple(int(along[tap]) for along, tap in zip(places, at[1:], strict=True))
        index = (*q.index[:axis], first + at[0], *cell)
        inside = all(0 <= place < size for place, size in zip(cell, sizes, strict=True))
        links = (link_to(q.layer, "bottom", q.top, DATA, index),) if inside else ()
        working = worked("{} × {}", float(patch[at]), float(row[at]))
        terms.append(Term("padding", working, float(patch[at] * row[at]), links))
    if more := patch.size - len(terms):
        rest = float((patch * row).reshape(-1)[len(terms) :].sum())
        terms.append(Term(f"{more:,} more", "", rest))
    cells = q.layer.tops[q.top].shape[axis + 1 :]
    formula = (
        f"im2col unrolls each patch into a column of a {patch.size:,}×{math.prod(cells):,} matrix. "
        f"This value is column {flat_offset(q.index[axis + 1 :], cells):,} times row {output} of "
        "the weights."
    )
    return Explanation(formula, terms + _bias(q, output), columns=("cell", "column × row"))


def _deconvolution(q: Question) -> Explanation:
    weights, image, settings = q.param(0), q.bottom(), q.layer.param.convolution_param
    axes = weights.ndim - 2
    axis = image.ndim - axes - 1
    group, output = divmod(q.index[axis], weights.shape[1])
    inputs = len(weights) // settings.group
    strides = _per_axis(settings.stride, settings.stride_h, settings.stride_w, axes, 1)
    pads = _per_axis(settings.pad, settings.pad_h, settings.pad_w, axes, 0)
    dilations = _per_axis(settings.dilation, 0, 0, axes, 1)
    places = []
    for number, at in enumerate(q.index[axis + 1 :]):
        reach = at + pads[number] - np.arange(weights.shape[2 + number]) * dilations[number]
        places.append(np.where(reach % strides[number], -1, reach // strides[number]))
    channels = slice(group * inputs, (group + 1) * inputs)
    planes = image[q.index[:axis]][channels]
    patch = _gather(planes, places)[0] if places else planes
    by_channel = (patch * weights[channels, output]).reshape(inputs, -1).sum(1)
    terms = largest(by_channel, lambda at: (f"channel {channels.start + at[0]}", ""), "channels")
    formula = "y = Σ x · kernel, over the inputs whose kernels reach this cell, + bias"
    return Explanation(formula, terms + _bias(q, q.index[axis]))


def _per_axis(each: Sequence[int], h: int, w: int, axes: int, default: int) -> list[int]:
    if h or w:
        return [h, w]
    return list(each) if len(each) > 1 else [each[0] if each else default] * axes


def _inner_product(q: Question) -> Explanation:
    output, weights = q.index[-1], q.param(0)
    inputs = q.bottom()[q.index[:-1]].astype(np.float64)
    transposed = q.layer.param.inner_product_param.transpose
    row = weights[:, output] if transposed else weights[output]
    row = row.reshape(inputs.shape)

    def describe(at: Index) -> tuple[str, str]:
        return f"x{format_index(at)}", worked("{} × {}", inputs[at], row[at])

    def links(at: Index) -> tuple[Link, ...]:
        place = output, flat_offset(at, inputs.shape)
        weight = link_to(q.layer, "param", 0, DATA, place[::-1] if transposed else place)
        x = link_to(q.layer, "bottom", 0, DATA, q.index[:-1] + at)
        return Link(f"x{format_index(at)}", x.target), Link("w", weight.target)

    terms = largest(inputs * row, describe, "products", links)
    return Explanation("y = Σ x · weight + bias", terms + _bias(q, output))


def _bias(q: Question, output: int) -> list[Term]:
    if len(q.layer.params) < 2:
        return []
    link = link_to(q.layer, "param", 1, DATA, (output,))
    return [Term("bias", "", float(q.param(1).reshape(-1)[output]), (link,))]


def _pooling(q: Question) -> Explanation | None:
    geometry, mask = q.layer.pooling, q.layer.mask
    if geometry is None:
        return None
    plane, output = q.bottom()[q.index[:-2]], (q.index[-2], q.index[-1])
    window, inside = geometry.window(output), geometry.inside(output)
    if not inside.area:
        return Explanation("The window lies wholly outside the input.", [Term("nothing", "", 0)])
    method = q.layer.param.pooling_param.pool
    cells = plane[np.ix_(inside.rows, inside.columns)].astype(np.float64)
    winner = None if mask is None else geometry.winner(mask[q.index[:-2]], output)
    grids = [window_grid("window", plane, window, winner)]
    if winner is not None:
        link = link_to(q.layer, "bottom", 0, DATA, q.index[:-2] + winner)
        term = Term(link.text, "", float(plane[winner]), (link,))
        stored = flat_offset(winner, plane.shape)
        note = f"The mask stores {winner[0]} × {plane.shape[1]} + {winner[1]} = {stored}."
        maximum = method == PoolingParameter.MAX
        choice = "the window's first maximum" if maximum else "a cell drawn by its size"
        return Explanation(f"y = {choice}", [term], grids, note)
    if method == PoolingParameter.AVE:
        total, divisor = cells.sum(), geometry.divisor(output)
        term = Term("sum ÷ divisor", worked("{} ÷ {}", total, divisor), total / divisor)
        note = "The divisor counts padding too." if divisor > inside.area else ""
        return Explanation("y = Σ window ÷ divisor", [term], grids, note)
    if method == PoolingParameter.STOCHASTIC:
        squares, total = (cells**2).sum(), cells.sum()
        term = Term("", worked("{} ÷ {}", squares, total), squares / total if total else 0)
        return Explanation("y = Σ x² ÷ Σ x", [term], grids)
    return Explanation("No cell of the window won.", [Term("no winner", "", q.y)], grids)


def _loss(q: Question) -> Explanation | None:
    loss = loss_terms(q.layer.param, q.bottoms)
    if loss is None or not loss.costs.size:
        return None
    costs = loss.costs.reshape(len(loss.costs), -1)
    divisor = format_number(loss.divisor)

    def describe(at: Index) -> tuple[str, str]:
        cost = format_number(costs[at].sum())
        if loss.evidence is not None and costs.shape[1] == 1:
            cost = worked(loss.wording, loss.evidence.reshape(-1)[at])
        return f"sample {at[0]}", f"{cost} ÷ {divisor}"

    terms = largest(costs.sum(1) / loss.divisor, describe, "samples")
    return Explanation(f"loss = Σ cost ÷ {divisor}; cost = {loss.formula}", terms)


def _lrn(q: Question) -> Explanation:
    settings, image = q.layer.param.lrn_param, q.bottom()
    reach = np.arange(settings.local_size) - settings.local_size // 2
    if settings.norm_region == settings.ACROSS_CHANNELS:
        column = q.line(1)
        near, shift = _gather(column, [q.index[1] + reach])[0], settings.k
    else:
        near, shift = _gather(image[q.index[:2]], [at + reach for at in q.index[2:]])[0], 1.0
    alpha, mean = settings.alpha, (near**2).mean()
    working = worked("{} ÷ ({} + {} × {})^{}", q.x, shift, alpha, mean, settings.beta)
    value = q.x / (shift + alpha * mean) ** settings.beta
    return Explanation("y = x ÷ (k + α · mean of x² nearby)^β", [Term("", working, value)])


def _reduction(q: Question) -> Explanation:
    settings = q.layer.param.reduction_param
    values = np.atleast_1d(q.bottom()[q.index]).astype(np.float64)
    formula, parts = {
        settings.SUM: ("Σ x", values),
        settings.ASUM: ("Σ |x|", np.abs(values)),
        settings.SUMSQ: ("Σ x²", values**2),
        settings.MEAN: (f"Σ x ÷ {values.size}", values / math.prod(values.shape)),
    }[settings.operation]
    terms = largest(parts * settings.coeff, lambda at: (f"x{format_index(at)}", ""), "terms")
    return Explanation(f"y = {format_number(settings.coeff)} × {formula}", terms)


RULES: dict[str, Rule] = {
    "Convolution": _convolution,
    "Deconvolution": _deconvolution,
    "InnerProduct": _inner_product,
    "Pooling": _pooling,
    "LRN": _lrn,
    "Reduction": _reduction,
    "SoftmaxWithLoss": _loss,
    "InfogainLoss": _loss,
    "MultinomialLogisticLoss": _loss,
    "EuclideanLoss": _loss,
    "SigmoidCrossEntropyLoss": _loss,
    "HingeLoss": _loss,
    "ContrastiveLoss": _loss,
    "SmoothL1Loss": _loss,
}
