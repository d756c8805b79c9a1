"""Which changes to a picture leave its class alone, judged from the pictures themselves.

Mirroring ruins a set of left and right arrows, and recolouring one of ripe and unripe fruit. The
evidence here comes from simple features, which take a moment where training would take minutes.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from netbrew.data.augmentation import augmented
from netbrew.data.dataset import DataSet
from netbrew.data.source import Array, spread_indexes
from netbrew.proto.caffe_pb2 import AugmentationParameter

_SIDE = 64  # larger pictures are reduced to less than twice this
_MOST_PICTURES, _MOST_CLASSES, _LABELS_READ = 320, 20, 5000
_FEWEST = 6  # of a class, for anything to be said about it
_DIRECTIONS = 8
_FOLDS = 5
_BEYOND_CHANCE = 3.2  # standard deviations


class Probe:
    def __init__(self, dataset: DataSet) -> None:
        source = dataset.train
        indexes = spread_indexes(source.count, _LABELS_READ)
        labels = np.ravel(np.asarray(source.labels(indexes)))
        classes = np.unique(labels)[:_MOST_CLASSES]
        share = _MOST_PICTURES // max(len(classes), 4)
        chosen = np.concatenate([np.flatnonzero(labels == each)[:share] for each in classes])
        self._labels = np.searchsorted(classes, labels[chosen])
        shape = tuple(min(source.shapes[0][axis], 4096) for axis in (1, 2))
        self._pictures = np.stack([_reduced(source.sample(i)[0], shape) for i in indexes[chosen]])

    def may_mirror(self) -> bool:
        """Only if every class is, on the whole, like its own mirror image."""
        if np.bincount(self._labels).min() < _FEWEST:
            return False
        for group, mirrored in zip(self._own, _features(self._pictures[..., ::-1]), strict=True):
            spread = np.vstack([group, mirrored]).std(axis=0)
            changes = (group - mirrored) / (spread + 0.2 * spread.mean() + 1e-9)
            for label in np.unique(self._labels):
                if _agreement(changes[self._labels == label]) > _BEYOND_CHANCE:
                    return False
        return True

    def blurs_classes(self, change: str, amount: float) -> bool:
        """Whether classes that are plainly apart get confused under this field of `augment`."""
        param, draws = AugmentationParameter(), np.arange(len(self._labels))
        setattr(param, change, amount)
        copies = [_features(augmented(self._pictures, param, draws, seed)) for seed in (0, 1)]
        before = max(self._accuracy([group]) for group in self._own)
        after = max(self._accuracy(list(groups)) for groups in zip(*copies, strict=True))
        return before > 0.85 and after < before - 0.04

    @cached_property
    def _own(self) -> list[Array]:
        return _features(self._pictures)

    def _accuracy(self, copies: list[Array]) -> float:
        """Of kernel ridge regression, on pictures that it has seen no copy of."""
        rows, labels = np.vstack(copies), np.tile(self._labels, len(copies))
        folds = np.tile(np.arange(len(self._labels)) % _FOLDS, len(copies))
        rows = rows - rows.mean(axis=0)
        squares = (rows**2).sum(axis=1)
        distances = squares[:, None] + squares - 2 * rows @ rows.T
        kernel = np.exp(-distances / (squares.mean() * 2 + 1e-12))
        targets, right = np.eye(labels.max() + 1)[labels], 0
        for fold in np.unique(folds):
            held, seen = folds == fold, folds != fold
            system = kernel[seen][:, seen] + 0.05 * np.eye(seen.sum())
            scores = kernel[held][:, seen] @ np.linalg.solve(system, targets[seen])
            right += int((scores.argmax(axis=1) == labels[held]).sum())
        return right / len(labels)


def _reduced(picture: Array, shape: tuple[int, ...]) -> Array:
    """Its middle, averaged over blocks. One of another size than the first is padded to it."""
    margins = [max(want - has, 0) for want, has in zip(shape, picture.shape[1:], strict=True)]
    picture = np.pad(picture, [(0, 0), *((0, margin) for margin in margins)], "edge")
    step = max(min(shape) // _SIDE, 1)
    height, width = (side // step for side in shape)
    top, left = (picture.shape[1] - height * step) // 2, (picture.shape[2] - width * step) // 2
    blocks = picture[:3, top : top + height * step, left : left + width * step]
    return np.asarray(blocks.reshape(-1, height, step, width, step).mean((2, 4), np.float32))


def _agreement(changes: Array) -> float:
    """How far the rows point one way, in standard deviations of what random signs would give."""
    directions = changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-3)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    return float(cosines.sum() / math.sqrt(2 * (cosines**2).sum() + 1e-9))


def _features(pictures: Array) -> list[Array]:
    """Groups of a row for each picture: colour, layout, place, size, sharpness, edges, shape."""
    count, _, height, width = pictures.shape
    down, across = np.gradient(pictures, axis=(2, 3))
    # Twice the edge's angle, so that dark on light and light on dark are the same edge.
    doubled = (across**2 - down**2).sum(axis=1) + 2j * (across * down).sum(axis=1)
    energy = np.abs(doubled)
    energy = np.maximum(energy - 2 * energy.mean(axis=(1, 2), keepdims=True), 0)  # less the noise
    weights = np.sqrt(energy)
    weights /= weights.sum(axis=(1, 2), keepdims=True) + 1e-9
    rows, columns = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    centre = [(weights * each).sum(axis=(1, 2), keepdims=True) for each in (rows, columns)]
    y, x = (rows - centre[0]).astype(np.float32), (columns - centre[1]).astype(np.float32)
    radius = np.sqrt((weights * (x**2 + y**2)).sum(axis=(1, 2), keepdims=True)) + 1e-3
    x, y = x / radius, y / radius

    turn = (doubled / (np.abs(doubled) + 1e-12)).astype(np.complex64)
    waves = [weights.astype(np.complex64)]
    for _ in range(_DIRECTIONS // 2):
        waves.append(waves[-1] * turn)
    edges = np.stack([waves[0].real, *(p for w in waves[1:] for p in (w.real, w.imag))], axis=1)
    # The edges' moments about their own centre tell the shape wherever and however large it is.
    soft_x, soft_y = np.broadcast_arrays(np.tanh(x), np.tanh(y))
    powers = [(1, 0), (0, 1), (1, 1), (2, 0), (0, 2), (2, 1), (1, 2)]
    terms = np.stack([soft_x**a * soft_y**b for a, b in powers], axis=-1)
    shape = edges.reshape(count, edges.shape[1], -1) @ terms.reshape(count, -1, len(powers))
    # Edges that lean against the radius tell a spiral or a letter from its image at any angle.
    outward = (x - 1j * y) ** 2 / (x**2 + y**2 + 1e-6)
    swirl = waves[1] * outward
    handedness = [(swirl * np.tanh(x**2 + y**2) ** k).sum(axis=(1, 2)) for k in (0, 2)]

    inked = (pictures * weights[:, None]).sum(axis=(2, 3))
    groups = [
        np.hstack([pictures.mean(axis=(2, 3)), inked]),
        _grid_means(pictures, 4),
        np.hstack(centre),
        np.log(radius),
        np.log(np.abs(doubled).mean(axis=(1, 2)) / (pictures.var(axis=(1, 2, 3)) + 1e-9) + 1e-6),
        edges.sum(axis=(2, 3)),
        shape,
        np.stack([part for each in handedness for part in (each.real, each.imag)], axis=1),
    ]
    return [group.reshape(count, -1).astype(np.float64) for group in groups]


def _grid_means(pictures: Array, cells: int) -> Array:
    """With soft borders, which are the same from the left as from the right."""

    def shares(side: int) -> Array:
        places = (np.arange(side) + 0.5) * cells / side - 0.5
        weights = np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0)
        return np.asarray(weights / (weights.sum(axis=0) + 1e-9), np.float32)

    return np.asarray(shares(pictures.shape[2]).T @ pictures @ shares(pictures.shape[3]))
