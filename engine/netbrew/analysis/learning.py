"""Whether a net can learn as it stands, and whether a test net would show what it learned."""

from collections.abc import Iterator

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.blob import format_shape
from netbrew.errors import FieldChange, Fix, Problem, Severity
from netbrew.proto.caffe_pb2 import TransformationParameter
from netbrew.prototxt.editing import value_at
from netbrew.prototxt.paths import PathStep

GLOBAL_STATS = "batch_norm_param.use_global_stats"


def check_learning(net: NetAnalysis) -> Iterator[Problem]:
    if not net.under_loss:
        yield _no_loss(net)
        return
    trained = [report for report in net.layers if report.position in net.under_loss]
    for report in trained:
        if report.is_a("Input"):
            message = (
                "An Input layer holds zeros unless a script fills it. To train on a data set, "
                "use a Data, ImageData or HDF5Data layer."
            )
            yield report.place(Problem("warning", message))
    yield from _check_global_stats(
        trained,
        True,
        "warning",
        "use_global_stats is true in training, so no statistics are gathered, and the stored ones "
        "are zero. Unless they come from a caffemodel, remove it",
    )
    # A Python layer may have weights of its own.
    if all(None not in each.top_shapes and not each.is_a("Python") for each in net.layers):
        yield from _check_gradients(net)


def _no_loss(net: NetAnalysis) -> Problem:
    for report in net.layers:
        if report.layer is not None and report.layer.is_loss:
            message = "loss_weight is 0 and there is no other loss, so nothing can be learned."
            fix = Fix("Remove loss_weight", (FieldChange(None, "loss_weight", None),))
            problem = Problem("error", f"{message} Remove it.", field="loss_weight", fix=fix)
            return report.place(problem)
    for report in reversed(net.layers):
        if report.is_a("Python") and report.sources:
            message = (
                "No top has a loss_weight, so the loss is 0 and nothing is learned. A Python layer "
                "is a loss only if it says so: give it loss_weight: 1."
            )
            fix = Fix("Set loss_weight: 1", (FieldChange(None, "loss_weight", (1,)),))
            is_single = len(report.param.top) == 1
            return report.place(Problem("warning", message, fix=fix if is_single else None))
    return Problem(
        "error",
        "The net has no loss in the TRAIN phase, so there is nothing to learn. Add a loss "
        "layer such as SoftmaxWithLoss; a deploy net has none.",
        net.net.path,
    )


def _check_global_stats(
    reports: list[LayerReport], suspect: bool, severity: Severity, message: str
) -> Iterator[Problem]:
    """One problem for all the layers, since a net sets them alike."""
    found = [
        report
        for report in reports
        if report.param.batch_norm_param.HasField("use_global_stats")
        and report.param.batch_norm_param.use_global_stats == suspect
    ]
    if found:
        changes = tuple(FieldChange(each.definition.index, GLOBAL_STATS, None) for each in found)
        others = f" here and in the other {len(found) - 1}" if len(found) > 1 else ""
        message, fix = f"{message}{others}: the phase then decides.", Fix("Remove it", changes)
        yield found[0].place(Problem(severity, message, field=GLOBAL_STATS, fix=fix))


def _check_gradients(net: NetAnalysis) -> Iterator[Problem]:
    learners = [each for each in net.layers if any(map(each.learns, range(len(each.learnables))))]
    if not learners:
        message = "No layer has weights that learn. Add one, or raise an lr_mult above 0."
        yield Problem("warning", message, net.net.path)
        return
    for report in learners:
        if report.position not in net.under_loss and not any(s.name for s in report.param.param):
            message = "No loss depends on this layer, so it will not learn. Connect or remove it."
            yield report.place(Problem("warning", message))
    reached, stops = _follow_gradients(net)
    # Stopping a gradient on purpose is a way to freeze part of a net, but not all of it.
    if stops and reached.isdisjoint(report.position for report in learners):
        report, bottom = stops[0]
        if report.layer is not None and report.layer.differentiable(bottom):
            cause, cure = "propagate_down is false", "Set it to true."
        else:
            cause, cure = f"{report.param.type} has no gradient", "Take the loss from before it."
        message = f'{cause} for "{report.param.bottom[bottom]}", so no layer can learn. {cure}'
        yield report.place(Problem("warning", message, field=f"bottom[{bottom}]"))


def _follow_gradients(net: NetAnalysis) -> tuple[set[int], list[tuple[LayerReport, int]]]:
    """The layers that a gradient reaches, and the bottoms where it stops short of weights."""
    weighted: set[int] = set()
    for report in net.layers:
        if report.learnables or any(each and each.position in weighted for each in report.sources):
            weighted.add(report.position)
    reached = {report.position for report in net.layers if any(report.loss_weights)}
    stops = []
    for report in reversed(net.layers):
        for index, source in enumerate(report.sources if report.position in reached else ()):
            if source is None or report.layer is None:
                continue
            if report.layer.differentiable(index) and all(report.param.propagate_down[index:][:1]):
                reached.add(source.position)
            elif source.position in weighted:
                stops.append((report, index))
    return reached, stops


def check_test_net(trained: NetAnalysis, tested: NetAnalysis) -> Iterator[Problem]:
    """For a solver's test net, whose weights all come from the training net."""
    names = {report.name for report in trained.layers}
    shared = {spec.name for report in trained.layers for spec in report.param.param} - {""}
    for report in tested.layers:
        if report.name in names or not report.learnables or not report.learns(0):
            continue
        if not (report.param.blobs or report.shared or report.spec(0).name in shared):
            message = (
                "The training net has no layer of this name, so the test uses weights that were "
                "never trained. Give the layer the same name in both."
            )
            yield report.place(Problem("warning", message, field="name"))
    yield from _check_global_stats(
        tested.layers,
        False,
        "note",
        "use_global_stats is false in testing, so a sample's result depends on its batch. "
        "Remove it",
    )


def compare_phases(trained: NetAnalysis, tested: NetAnalysis) -> Iterator[Problem]:
    """Where the test net would not see the data, or use the weights, as the training net does."""
    learners = {report.name: report for report in reversed(trained.layers) if report.learnables}
    data_layers = {
        report.param.top[0]: report for report in trained.layers if _reads_images(report)
    }
    for report in tested.layers:
        if report.learnables and (twin := learners.pop(report.name, None)):
            mine, theirs = ([each.shape for each in one.learnables] for one in (report, twin))
            if mine != theirs:
                yield report.place(
                    Problem(
                        "error",
                        f"Its weights are {', '.join(map(format_shape, theirs))} in training but "
                        f"{', '.join(map(format_shape, mine))} in testing. Give both phases "
                        "samples of the same size, and the layer the same settings.",
                    )
                )
        if _reads_images(report) and (twin := data_layers.get(report.param.top[0])):
            yield from _compare_preprocessing(twin, report)


def _reads_images(report: LayerReport) -> bool:
    return report.is_source and "transform_param" in report.traits.param_fields


def _compare_preprocessing(trained: LayerReport, tested: LayerReport) -> Iterator[Problem]:
    source = getattr(tested.layer, "source_path", None)
    if source is not None and source == getattr(trained.layer, "source_path", None):
        message = "The net is tested on its training data, which hides overfitting. Use other data."
        yield tested.place(Problem("note", message))
    ours, theirs = tested.param.transform_param, trained.param.transform_param
    differing = [
        name for name in ("scale", "mean_value") if getattr(ours, name) != getattr(theirs, name)
    ]
    if bool(ours.mean_file) != bool(theirs.mean_file):
        differing.append("mean_file")
    if differing:
        changes = tuple(
            FieldChange(None, f"transform_param.{name}", _given(theirs, name)) for name in differing
        )
        yield tested.place(
            Problem(
                "warning",
                f"The test data has another {' and '.join(differing)} than the training data, so "
                "test results will mislead. Give both the same transform_param.",
                field=f"transform_param.{differing[0]}",
                fix=Fix("Preprocess as in training", changes),
            )
        )


def _given(transform: TransformationParameter, name: str) -> object:
    """None for a field that is not set."""
    if name not in (spec.name for spec, _ in transform.ListFields()):
        return None
    value = value_at(transform, [PathStep(name)])
    return tuple(value) if isinstance(value, list) else value  # a Fix must be hashable
