"""Walks a net's layers once, finding shapes and costs and every problem on the way."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from netbrew.analysis.alignment import check_alignment
from netbrew.analysis.in_place import check_in_place
from netbrew.analysis.input_values import check_input_values
from netbrew.analysis.labels import check_labels
from netbrew.analysis.layer_settings import check_layer_settings
from netbrew.analysis.mistakes import find_mistakes
from netbrew.analysis.pairing import check_pairing
from netbrew.analysis.report import LayerReport, NetAnalysis, place
from netbrew.analysis.rules import apply_rules, is_self_contained
from netbrew.analysis.sharing import SharedParameters
from netbrew.analysis.wiring import Wiring, check_counts
from netbrew.blob import MAX_COUNT, Shape
from netbrew.errors import FieldChange, Fix, NetbrewError, Problem
from netbrew.layers.base import LayerContext, ShapeUnknownError, Window
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TEST, NetState
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.phases import is_included
from netbrew.prototxt.values import closest


def analyse(
    net: NetDefinition,
    phase: int = TEST,
    *,
    level: int | None = None,
    stages: Iterable[str] = (),
    sample_shape: Shape | None = None,
    seed: int = 0,
    earlier: NetAnalysis | None = None,
) -> NetAnalysis:
    """Refuses no net: what is wrong is in `problems`, and what it hides is None.

    `earlier` is the same call's result from before an edit. It saves work, but the two then share
    layers, so build no Net from either.
    """
    state = NetState()
    state.CopyFrom(net.header.state)
    state.MergeFrom(_state(phase, level, stages))
    included = [layer for layer in net.layers if is_included(layer.param, state)]
    reports = [LayerReport(layer, position, net.path) for position, layer in enumerate(included)]
    analysis = NetAnalysis(net, state, reports, seed)
    _file_problems(analysis)

    wiring, shared, folder = Wiring(net, reports), SharedParameters(), net.folder
    settled = _settled(earlier)
    for report in reports:
        wiring.connect(report)
        report.bottom_shapes = tuple(
            source and reports[source.position].top_shapes[source.top] for source in report.sources
        )
        twin = settled.get(id(report.param))
        if twin is not None and twin.bottom_shapes == report.bottom_shapes:
            _carry_over(twin, report, analysis)
        else:
            own_phase = report.param.phase if report.param.HasField("phase") else phase
            own_seed = layer_seed(seed, phase, report.position)
            context = LayerContext(own_phase, folder, own_seed, sample_shape)
            _examine(report, context, analysis, shared)
    check_in_place(analysis)
    find_mistakes(analysis)
    check_alignment(analysis)
    check_input_values(analysis)
    check_labels(analysis)
    check_pairing(analysis)
    return analysis


def _state(phase: int, level: int | None, stages: Iterable[str]) -> NetState:
    try:
        named = [stages] if isinstance(stages, str) else stages
        return NetState(phase=phase, level=level, stage=named)  # type: ignore[arg-type]
    except (ValueError, TypeError) as error:
        message = "Give the level as a whole number of up to 9 digits, and the stages as text."
        raise NetbrewError(message) from error


@functools.lru_cache(maxsize=4096)
def layer_seed(seed: int, phase: int, position: int) -> int:
    digest = hashlib.blake2b(f"{seed} {phase} {position}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _file_problems(analysis: NetAnalysis) -> None:
    """Hands what reading found to the layers concerned, and checks their phase rules."""
    net = analysis.net
    for problem in net.problems:
        report = None if problem.layer_index is None else analysis.report_at(problem.layer_index)
        if report is None:
            analysis.net_problems.append(problem)
        elif problem.field not in report.definition.foreign_fields:
            report.problems.append(problem)
        elif report.param.type in layer_types():  # else its type is the one thing to say
            # Running without the field could give other numbers than its author saw.
            report.problems.append(replace(problem, severity="error"))
    for layer in net.layers:
        if layer.param.include and layer.param.exclude:
            message = "The layer has both include and exclude rules. Keep only one kind."
            problem = place(Problem("error", message, field="exclude"), layer, net.path)
            report = analysis.report_at(layer.index)
            (analysis.net_problems if report is None else report.problems).append(problem)


def _settled(earlier: NetAnalysis | None) -> dict[int, LayerReport]:
    """The sound layers whose findings follow from their text and bottoms alone, by that text."""
    return {
        id(report.param): report  # an edit leaves the messages of other layers as they were
        for report in (earlier.layers if earlier else ())
        if report.layer and not report.problems and is_self_contained(report.layer)
        if None not in report.bottom_shapes and not any(spec.name for spec in report.param.param)
    }


def _carry_over(twin: LayerReport, report: LayerReport, analysis: NetAnalysis) -> None:
    report.layer, report.top_shapes, report.windows = twin.layer, twin.top_shapes, twin.windows
    report.learnables, report.multiply_adds = twin.learnables, twin.multiply_adds
    report.loss_weights = twin.loss_weights
    report.receptive_field = _receptive_field(report, analysis)


def _examine(
    report: LayerReport, context: LayerContext, analysis: NetAnalysis, shared: SharedParameters
) -> None:
    # Even a layer that cannot be read keeps its shape if it works in place.
    report.top_shapes = tuple(
        report.bottom_shapes[top] if same else None for top, same in enumerate(report.in_place)
    )
    try:
        _construct(report, context)
        _find_shapes(report, analysis, shared)
    except ShapeUnknownError as error:
        report.problems += [report.place(replace(p, severity="warning")) for p in error.problems]
    except NetbrewError as error:
        report.problems += map(report.place, error.problems)
    check_layer_settings(report)


def _construct(report: LayerReport, context: LayerContext) -> None:
    param = report.param
    kind = layer_types().get(param.type)
    # A fork's loss can only be told by its name.
    is_loss = param.type.endswith("Loss") if kind is None else kind.is_loss
    weights = list(param.loss_weight) or ([1.0] if is_loss else [])
    top_count = max(len(param.top), is_loss)
    report.loss_weights = tuple((weights + [0.0] * top_count)[:top_count])
    if kind is None:
        if context.sample_shape and param.top and not param.bottom:  # a fork's data layer
            first = (param.data_param.batch_size or 1, *context.sample_shape)
            report.top_shapes, report.receptive_field = (first, *report.top_shapes[1:]), ()
        raise _unknown_type(param.type, report.definition.foreign_fields)
    kind = kind._class_for(param, context)
    if check_counts(report, kind):
        report.layer = kind(param, context)


def _unknown_type(name: str, foreign_fields: Sequence[str]) -> NetbrewError:
    if not name:
        return NetbrewError('The layer has no type. Give one, such as type: "Convolution".')
    close = None if foreign_fields else closest(name.replace("_", ""), layer_types())
    # ConvolutionRistretto is a fork's layer, not a slip, and so is one with fields of its own.
    if close is None or abs(len(close) - len(name.replace("_", ""))) > 1:
        along = f", with {', '.join(dict.fromkeys(foreign_fields))}" if foreign_fields else ""
        return NetbrewError(
            f'"{name}" is not one of Caffe\'s layer types; it may come from a fork{along}. The net '
            "can be edited, but to run it, replace or remove this layer.",
            field="type",
        )
    fix = Fix(f'Use "{close}"', (FieldChange(None, "type", close),))
    message = f'"{name}" is not one of Caffe\'s layer types. Did you mean "{close}"?'
    return NetbrewError(message, field="type", fix=fix)


def _find_shapes(report: LayerReport, analysis: NetAnalysis, shared: SharedParameters) -> None:
    layer = report.layer
    bottoms = [shape for shape in report.bottom_shapes if shape is not None]
    if layer is None or len(bottoms) < len(report.bottom_shapes):
        return
    named = len(report.param.top)
    report.top_shapes = (None,) * named
    outcome = apply_rules(layer, bottoms)
    report.top_shapes = (*outcome.tops, *report.top_shapes)[:named]
    report.learnables, report.multiply_adds = outcome.learnables, outcome.multiply_adds
    report.windows = outcome.windows
    report.receptive_field = _receptive_field(report, analysis)
    report.problems += map(report.place, outcome.advice)
    if report.param.param:
        report.shared = shared.add(report.param, [each.shape for each in outcome.learnables])


def _receptive_field(report: LayerReport, analysis: NetAnalysis) -> tuple[Window, ...] | None:
    own = report.windows
    before: tuple[Window, ...] = ()
    for source in filter(None, report.sources):
        seen = analysis.layers[source.position].receptive_field
        if seen is None:
            return None
        before = max(before, seen, key=_extent) if before else seen
    if own is None:
        return None
    if not own or not before:
        return own or before
    if len(own) != len(before):
        return None
    if any(max(window.size, window.stride) > MAX_COUNT for window in before):
        return None  # more than any input holds, and strides would multiply on to overflow
    return tuple(
        Window(
            size=below.size + (above.size - 1) * below.stride,
            stride=below.stride * above.stride,
            pad=below.pad + above.pad * below.stride,
        )
        for below, above in zip(before, own, strict=True)
    )


def _extent(windows: tuple[Window, ...]) -> float:
    return sum(window.size for window in windows)
