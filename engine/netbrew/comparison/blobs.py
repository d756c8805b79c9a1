"""Compares a model's blobs, one by one, with another's or with dumps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.comparison.causes import usual_causes
from netbrew.comparison.dumps import Quantization, Reading, dump_key, find_dumps
from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.model.preparation import model_input, working_preprocessing
from netbrew.model.samples import received_for
from netbrew.model.tracing import Traced, trace
from netbrew.util.wording import listed

Progress = Callable[[str], None]
# The ways to read the other side's values for one of our blobs. None if it lacks the blob.
Other = Callable[[Traced], Iterable[Reading]]

_TOLERANCES = {"single": 1e-3, "half": 2e-2}  # of a blob's range
_WHOLE_TOLERANCE = 0.15  # of its length as a vector, since rounding adds up through the layers


@dataclass(frozen=True)
class BlobDifference:
    blob: str
    layers: tuple[str, ...]  # that made the compared values: several, if some work in place
    shape: Shape
    cosine: float | None  # None where the sizes differ
    largest_error: float | None
    differs: bool
    note: str = ""


@dataclass(frozen=True)
class Comparison:
    blobs: list[BlobDifference]  # in the order of the net
    cause: str = ""  # the usual cause that explains the first difference, if one does
    unmatched: list[str] = field(default_factory=list)  # blobs that the other side lacks

    @property
    def first_difference(self) -> BlobDifference | None:
        return next((each for each in self.blobs if each.differs), None)

    def verdict(self) -> str:
        if (first := self.first_difference) is None:
            return f"All {len(self.blobs):,} compared blobs agree."
        cause = self.cause or (
            "None of the usual causes explains it: swapped channels, the mean, the scale, or "
            "pooling that rounds the other way."
        )
        makers = listed(first.layers, quoted=True)
        return f'The first blob that differs is "{first.blob}", made by {makers}. {cause}'


def compare_with_dumps(
    model: Model,
    sample: Path,
    folder: Path,
    quantization: Quantization | None = None,
    progress: Progress = lambda _: None,
) -> Comparison:
    dumps = find_dumps(folder, quantization)

    def other(ours: Traced) -> Iterator[Reading]:
        # A file with an in-place layer's name holds that layer's result.
        if dump := dumps.get(dump_key(ours.layer)) or dumps.get(dump_key(ours.blob)):
            yield from (each._replace(origin=dump.path) for each in dump.readings(ours.values))

    absent = NetbrewError(
        "No file here is named after a blob of the net. Name each like conv1.npy, conv1.bin or "
        "conv1.txt.",
        file=folder,
    )
    return _compare(model, sample, other, absent, progress)


def compare_models(
    model: Model, sample: Path, second: Model, progress: Progress = lambda _: None
) -> Comparison:
    """Each prepares a picture in its own way, or in the first's if it has none of its own."""
    if second.preprocessing is None and second.input_shape == model.input_shape:
        second = second.replace(preprocessing=model.preprocessing)
    progress("Running the other model")
    theirs = trace(second, _inputs(second, sample))
    by_layer = {(each.layer, each.blob): each for each in theirs}
    by_blob = {each.blob: each for each in theirs}
    made = {top for each in model.deploy.definition.layers[1:] for top in each.param.top}
    is_renamed = len(made & by_blob.keys()) <= len(made) / 4

    def other(ours: Traced) -> Iterator[Reading]:
        if is_renamed:  # as after a conversion; then any blob of its shape may be its twin
            twins = (each for each in theirs if each.values.shape == ours.values.shape)
            yield from (Reading(each.values, note=f'beside "{each.blob}"') for each in twins)
        elif twin := by_layer.get((ours.layer, ours.blob)) or by_blob.get(ours.blob):
            yield Reading(twin.values, origin=id(twin))

    absent = NetbrewError("The two nets have no blob of one name or shape.", file=second.net.path)
    return _compare(model, sample, other, absent, progress)


def _compare(
    model: Model, sample: Path, other: Other, absent: NetbrewError, progress: Progress
) -> Comparison:
    progress("Running the model")
    inputs = _inputs(model, sample)
    ours = trace(model, inputs)
    rows = _rows(ours, other)
    if not rows:
        raise absent
    compared = {row.blob for row in rows}
    result = Comparison(
        rows, "", [n for n in dict.fromkeys(e.blob for e in ours) if n not in compared]
    )
    if (first := result.first_difference) is None:
        return result
    for cause, changed, changed_inputs in usual_causes(model, inputs):
        progress("Trying the usual causes")
        try:
            again = _rows(trace(changed, changed_inputs, as_far_as_fits=True), other)
        except NetbrewError:
            continue
        # The input itself may be dumped before or after the fault.
        later = [row for row in again if row.blob not in inputs or row.blob == first.blob]
        place = next((n for n, row in enumerate(later) if row.blob == first.blob), None)
        if place is not None and not any(row.differs for row in later[: place + 1]):
            rest = next((row.blob for row in later if row.differs), None)
            more = f' Even so, "{rest}" differs.' if rest else ""
            return replace(result, cause=f"{cause} explains it.{more}")
    return result


def _inputs(model: Model, sample: Path) -> Mapping[str, Floats]:
    name, batch = model_input(model)
    received = received_for(model.replace(preprocessing=working_preprocessing(model)), sample)
    return {name: np.broadcast_to(received, (batch, *received.shape))}


def _rows(ours: list[Traced], other: Other) -> list[BlobDifference]:
    """One for each blob, though in-place layers give it several values. Where the other side has
    one for several of ours, the nearest counts. Of what is left, the first that differs does."""
    versions: dict[str, dict[object, list[BlobDifference]]] = {}
    for version in ours:
        for reading in other(version):
            by_origin = versions.setdefault(version.blob, {})
            by_origin.setdefault(reading.origin, []).append(_difference(version, reading))
    rows = []
    for by_origin in versions.values():
        nearest = [
            replace(min(each, key=_badness), layers=tuple(dict.fromkeys(e.layers[0] for e in each)))
            for each in by_origin.values()
        ]
        rows.append(next((row for row in nearest if row.differs), nearest[-1]))
    return rows


def _badness(row: BlobDifference) -> tuple[bool, float]:
    return row.differs, np.inf if row.largest_error is None else row.largest_error


def _difference(ours: Traced, theirs: Reading) -> BlobDifference:
    known = ours.blob, (ours.layer,), ours.values.shape
    if theirs.values.size != ours.values.size:
        note = f"the other has {format_shape(theirs.values.shape)} values"
        return BlobDifference(*known, None, None, True, note)
    with np.errstate(all="ignore"):
        own, other = (each.astype(np.float64).ravel() for each in (ours.values, theirs.values))
        gaps = np.where((own == other) | (np.isnan(own) & np.isnan(other)), 0, np.abs(own - other))
        lengths = np.linalg.norm(own), np.linalg.norm(other)
        cosine = float(own @ other / np.prod(lengths)) if all(lengths) else float(not any(lengths))
    if not np.isfinite(largest := float(gaps.max(initial=0))):
        return BlobDifference(*known, None, None, True, "one side has NaN or infinity")
    span = float(np.ptp(np.nan_to_num(np.append(own, 0))))
    if theirs.precision == "whole":
        differs = np.linalg.norm(gaps) > _WHOLE_TOLERANCE * lengths[0]
    else:
        differs = largest > _TOLERANCES[theirs.precision] * span
    differs = bool(differs and largest > 0.51 * theirs.step)
    return BlobDifference(*known, float(np.nan_to_num(cosine)), largest, differs, theirs.note)
