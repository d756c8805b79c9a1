"""What a person should know about a model before trusting its answers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.analysis.solver import without_filler_warnings
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.batch_norm import BatchNorm
from netbrew.model.embedded_net import match
from netbrew.model.model import Model, require_finite
from netbrew.model.preparation import answer_of, likely_scale, saw_fractions, training_range
from netbrew.net.weight_files import StoredLayer
from netbrew.net.weights import WeightReport, mismatch_problem
from netbrew.proto.caffe_pb2 import TEST
from netbrew.util.wording import format_number, listed, noun_for, plural


def review(model: Model) -> list[Problem]:
    """Warnings about its net, its weights and its class names. Errors stop it from running."""
    analysis = analyse(model.net, TEST, sample_shape=model.sample_shape)
    found = [p for p in without_filler_warnings(analysis.problems) if p.severity == "warning"]
    found += [each.located(file=model.file) for each in review_weights(analysis, model.weights())]
    return [*found, *review_class_names(model)]


def review_weights(analysis: NetAnalysis, stored: Sequence[StoredLayer]) -> Iterator[Problem]:
    names = {layer.param.name for layer in analysis.net.layers}
    if unused := [layer.name for layer in stored if layer.name not in names]:
        yield Problem(
            "warning",
            f"The weights of {listed(unused, quoted=True)} are in the file but not in the net. "
            "If they took part in the answer in training, the answers are now wrong: put "
            f"{noun_for(len(unused), 'the layer', 'the layers')} back.",
        )
    counts = {layer.name: layer.blobs[2].values for layer in stored if 2 in layer.blobs}
    if uncounted := [
        report.name
        for report in analysis.layers
        if isinstance(report.layer, BatchNorm) and report.layer.uses_stored_statistics
        if report.name in counts and not counts[report.name].any()
    ]:
        yield Problem(
            "warning",
            f"The third blob of {listed(uncounted, quoted=True)} is 0, so BatchNorm ignores the "
            "stored mean and variance, and the answers mean little. If a fork of Caffe saved "
            "these statistics, set that blob to 1; otherwise train the net first.",
        )


def review_pairing(
    analysis: NetAnalysis, stored: Sequence[StoredLayer], file: Path
) -> tuple[WeightReport, list[Problem]]:
    """Whether these are the net's weights, without building it. They are if there is no error."""
    report = match(analysis, stored)
    problems = [mismatch_problem(each, file) for each in report.mismatched]
    if report.missing:
        message = (
            f"There are no weights for {listed(report.missing, quoted=True)}. Give this net's "
            "weights, or restore the layers' names."
        )
        problems.append(Problem("error", message, file))
    try:
        require_finite(report, file)
    except NetbrewError as error:
        problems += error.problems
    if unsure := [each.name for each in analysis.layers if None in each.bottom_shapes]:
        message = (
            f"The weights cannot be checked from {listed(unsure[:1], quoted=True)} on, where the "
            "shapes are not known. Correct the net, or give the shape of a sample."
        )
        problems.append(Problem("error", message, file))
    return report, problems + [p.located(file=file) for p in review_weights(analysis, stored)]


def review_class_names(model: Model) -> Iterator[Problem]:
    answer, names = answer_of(model), model.class_names
    count = math.prod(answer.shape)
    if names and answer.is_vector and len(names) not in (count, max(count, 2)):
        yield Problem(
            "warning",
            f"The class list has {plural(len(names), 'name')}, but the net has "
            f"{plural(count, 'output')}, so names may stand beside the wrong classes. Use this "
            "model's own list, with one name on each line.",
            model.net.path,
        )


def unknown_preprocessing(model: Model) -> str:
    """What to say of a model whose `preprocessing` is None, with the evidence that there is."""
    text = "The net does not say how its inputs were prepared."
    if (span := training_range(model)) is None:
        if saw_fractions(model):
            text += f" Its weights show that they had a mean of {model.input_mean:.2f}"
            text += ", as pixels times 1/255 have."
        return text
    low, high = (format_number(each, 3) for each in span)
    hint = f", as pixels times {scale} would" if (scale := likely_scale(model)) else ""
    return f"{text} In training they ran from {low} to {high}{hint}."
