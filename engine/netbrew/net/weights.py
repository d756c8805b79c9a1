"""Matching stored weights to a net's layers by name, and saying what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from netbrew.blob import Blob, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Layer
from netbrew.net.weight_files import StoredLayer
from netbrew.util.wording import listed, plural


@dataclass(frozen=True)
class Mismatch:
    layer: str
    stored: tuple[Shape, ...]
    wanted: tuple[Shape, ...]

    def __str__(self) -> str:
        return f"the file has {_listed(self.stored)}, and the net needs {_listed(self.wanted)}"


@dataclass
class WeightReport:
    """Layer names, by what became of their weights."""

    matched: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # in the net only: these keep their values
    unused: list[str] = field(default_factory=list)  # in the file only
    mismatched: list[Mismatch] = field(default_factory=list)
    non_finite: list[str] = field(default_factory=list)  # matched, but holding NaN or infinity

    def __str__(self) -> str:
        parts = [f"Took the weights of {plural(len(self.matched), 'layer')}."]
        for title, names in (
            ("Not in the file, so starting afresh", self.missing),
            ("In the file but not in the net", self.unused),
            ("Of another shape", [f"{each.layer} ({each})" for each in self.mismatched]),
            ("Holding NaN or infinity, as after a run that diverged", self.non_finite),
        ):
            if names:
                parts.append(f"{title}: {listed(names, 12)}.")
        return " ".join(parts)


def match_weights(
    wanted: Sequence[tuple[str, Sequence[Shape]]],
    stored: Sequence[StoredLayer],
    shared: frozenset[tuple[str, int]] = frozenset(),
) -> tuple[WeightReport, list[StoredLayer | None]]:
    """Pairs each layer name and its blobs' shapes with the stored layer that fits it, if any.

    `shared` lists the blobs that a file may leave out because another layer owns them.
    """
    report = WeightReport()
    waiting: dict[str, list[StoredLayer]] = {}
    for layer in stored:
        waiting.setdefault(layer.name, []).append(layer)
    pairs: list[StoredLayer | None] = []
    for name, shapes in wanted:
        source = waiting[name].pop(0) if waiting.get(name) else None
        needed = {index for index in range(len(shapes)) if (name, index) not in shared}
        if source is None:
            if needed:
                report.missing.append(name)
        elif needed <= source.blobs.keys() and all(
            0 <= index < len(shapes) and blob.fits(shapes[index])
            for index, blob in source.blobs.items()
        ):
            report.matched.append(name)
            if not all(np.isfinite(blob.values).all() for blob in source.blobs.values()):
                report.non_finite.append(name)
        else:
            found = tuple(blob.values.shape for _, blob in sorted(source.blobs.items()))
            report.mismatched.append(Mismatch(name, found, tuple(shapes)))
            source = None
        pairs.append(source)
    report.unused = [layer.name for layers in waiting.values() for layer in layers]
    return report, pairs


def load_weights(
    layers: Sequence[Layer],
    stored: Sequence[StoredLayer],
    file: Path | None = None,
    *,
    skip_mismatched: bool = False,
) -> WeightReport:
    """Changes nothing if it refuses, which it does rather than drop trained weights unasked."""
    learning = [layer for layer in layers if layer.blobs]
    counts = {each.name: len(each.blobs) for each in stored}
    for layer in learning:
        layer._expect_blobs(counts.get(layer.name, 0))
    wanted = [(layer.name, [blob.shape for blob in layer.blobs]) for layer in learning]
    report, pairs = match_weights(wanted, stored, _shared_blobs(learning))
    if report.mismatched and not skip_mismatched:
        raise NetbrewError(mismatch_problem(each, file) for each in report.mismatched)
    for layer, source in zip(learning, pairs, strict=True):
        for index, blob in source.blobs.items() if source else ():
            layer.blobs[index].data[...] = blob.values.reshape(layer.blobs[index].shape)
    return report


def share_weights(layers: Sequence[Layer], owners: Sequence[Layer]) -> None:
    """Makes each layer use the very data of the owner that has its name."""
    waiting: dict[str, list[Layer]] = {}
    for owner in owners:
        if owner.blobs:
            waiting.setdefault(owner.name, []).append(owner)
    pairs = [(each, waiting[each.name].pop(0)) for each in layers if waiting.get(each.name)]
    named: dict[str, Blob] = {}
    for layer, owner in pairs:
        layer._expect_blobs(len(owner.blobs))
        mine, theirs = (tuple(blob.shape for blob in each.blobs) for each in (layer, owner))
        if mine != theirs:
            raise NetbrewError(
                f"The layer has weights of {_listed(mine)} in one net and {_listed(theirs)} in "
                "the other, so they cannot be shared. Give it the same settings and sample shape.",
                layer=layer.name,
            )
    for layer, owner in pairs:
        for blob, source in zip(layer.blobs, owner.blobs, strict=True):
            blob.share_data(source)
    # A layer that only this net has may share a named parameter with one that both nets have.
    for layer in [*(layer for layer, _ in pairs), *layers]:
        for spec, blob in zip(layer.layer_param.param, layer.blobs, strict=False):
            if spec.name:
                blob.share_data(named.setdefault(spec.name, blob))


def mismatch_problem(mismatch: Mismatch, file: Path | None) -> Problem:
    return Problem(
        "error",
        f"The weights do not fit: {mismatch}. To train this layer afresh, as for a new set of "
        "classes, rename it in the net. To keep its weights, give it the settings and input that "
        "it was trained with.",
        file=file,
        layer=mismatch.layer,
    )


def _shared_blobs(layers: Sequence[Layer]) -> frozenset[tuple[str, int]]:
    owned: set[str] = set()
    shared = set()
    for layer in layers:
        for index, spec in enumerate(layer.layer_param.param):
            if spec.name in owned:
                shared.add((layer.name, index))
            elif spec.name:
                owned.add(spec.name)
    return frozenset(shared)


def _listed(shapes: tuple[Shape, ...]) -> str:
    return " and ".join(map(format_shape, shapes)) or "no blobs"
