"""Winograd's minimal filtering: a square of outputs from a third to a sixth of the products.

    outputs = Aᵀ [(G kernel Gᵀ) ⊙ (Bᵀ patch B)] A

The kernel's gradient goes back through the same matrices: Gᵀ [(A gradient Aᵀ) ⊙ (Bᵀ patch B)] G.
"""

from __future__ import annotations

from functools import cache
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from netbrew.jit import LANES
from netbrew.jit.emit import Value
from netbrew.kernels.products.emitter import Emitter

Matrix = NDArray[np.float64]

# Where the polynomials are evaluated, besides infinity. Points near 1 in size round least, and
# opposite points share their arithmetic. 3×3 kernels take the first five, and round half as much
# with -0.5 among them as with -2.
_POINTS = (0, 1, -1, 2, -0.5, -2, 0.5)
TILES = {3: 4, 5: 4, 7: 2}  # the side of the square of outputs, for each side of kernel
UNIT_POINT = 1  # what is added at this point on both axes reaches every output unchanged


Transform = Literal["patch", "kernel", "output", "output gradient", "kernel gradient"]


@cache
def matrices(kernel: int) -> dict[Transform, Matrix]:
    points = np.array(_POINTS[: TILES[kernel] + kernel - 2], float)
    others = [np.delete(points, i) for i in range(len(points))]

    def evaluation(terms: int) -> Matrix:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    lagrange = [np.append(polynomial.polyfromroots(roots), 0) for roots in others]
    scales = [np.prod(point - roots) for point, roots in zip(points, others, strict=True)]
    g = evaluation(kernel) / np.array([*scales, 1])[:, None]
    return {
        "patch": np.vstack([*lagrange, polynomial.polyfromroots(points)]),
        "kernel": g,
        "output": evaluation(TILES[kernel]).T,
        "output gradient": evaluation(TILES[kernel]),
        "kernel gradient": g.T,
    }


def transform(code: Emitter, kernel: int, kind: Transform) -> None:
    """Writes M X Mᵀ at out + out_rows[r], for the square X of vectors at source + rows[r].

    `strides` holds the steps down and across X, then those of the result. Each of `vectors`
    neighbouring vectors is transformed by itself.
    """
    source, _, out, _ = code.arrays
    rows, strides, _, out_rows = code.tables
    count, vectors, _ = code.numbers
    down, across, out_down, out_across = (code.entry(strides, k) for k in range(4))
    matrix = matrices(kernel)[kind]
    size_out, size_in = matrix.shape
    halfway, line = code.stack(size_out * size_in), size_in * LANES

    with code.loop(0, count) as r, code.loop(0, code.times(vectors, LANES), LANES) as v:
        origin = code.at(code.row(source, rows, r), v)
        target = code.at(code.row(out, out_rows, r), v)
        with code.loop(0, size_in) as x:
            column = code.at(origin, code.times(x, across))
            values = [code.load(column, code.times(y, down)) for y in range(size_in)]
            place = code.at(halfway, code.times(x, LANES))
            for y, value in enumerate(_apply(code, matrix, values)):
                code.store(value, place, y * line)
        with code.loop(0, size_out) as y:
            place = code.at(halfway, code.times(y, line))
            values = [code.load(place, x * LANES) for x in range(size_in)]
            row = code.at(target, code.times(y, out_down))
            for x, value in enumerate(_apply(code, matrix, values)):
                code.store(value, row, code.times(x, out_across))


def _apply(code: Emitter, matrix: Matrix, values: list[Value]) -> list[Value]:
    """matrix @ values, with the work for each pair of opposite points done once."""
    matrix, values = matrix.copy(), list(values)
    if matrix.shape[0] < matrix.shape[1]:  # the points are columns
        for i, j, same in _opposites(matrix.T):
            values[i], values[j] = (
                code.add(values[i], values[j]),
                code.subtract(values[i], values[j]),
            )
            matrix[:, i], matrix[:, j] = matrix[:, i] * same, matrix[:, i] * ~same
        return [_combine(code, row, values) for row in matrix]
    results = {}
    for i, j, same in _opposites(matrix):
        shared = _combine(code, matrix[i] * same, values)
        flipped = matrix[i] * ~same
        scale = flipped[np.flatnonzero(flipped)[0]]
        rest = _combine(code, flipped / scale, values)
        results[i] = _combine(code, np.array([1, scale]), [shared, rest])
        results[j] = _combine(code, np.array([1, -scale]), [shared, rest])
    return [results.get(i) or _combine(code, row, values) for i, row in enumerate(matrix)]


def _opposites(matrix: Matrix) -> list[tuple[int, int, NDArray[np.bool_]]]:
    """Pairs of rows that differ only in signs, and where they agree."""
    return [
        (i, j, np.isclose(matrix[i], matrix[j]))
        for i, j in combinations(range(len(matrix)), 2)
        if np.allclose(abs(matrix[i]), abs(matrix[j]))
    ]


def _combine(code: Emitter, weights: Matrix, values: list[Value]) -> Value:
    # A term of weight one goes first, as it needs no multiplication.
    first, *others = sorted(np.flatnonzero(abs(weights) > 1e-12), key=lambda i: weights[i] != 1)
    total = values[first]
    if weights[first] != 1:
        total = code.multiply(code.constant(weights[first]), total)
    for i in others:
        if abs(weights[i]) == 1:
            total = (code.add if weights[i] > 0 else code.subtract)(total, values[i])
        else:
            total = code.multiply_add(code.constant(weights[i]), values[i], total)
    return total
