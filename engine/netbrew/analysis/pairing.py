"""Data layers that must stay in step, since one reads the inputs and another their targets."""

from collections.abc import Iterator

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.analysis.targets import Target, targets_of
from netbrew.errors import FieldChange, Fix, Problem
from netbrew.layers.data.base import DataLayer
from netbrew.layers.data.images import ImageLayer
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.util.wording import listed


def check_pairing(analysis: NetAnalysis) -> None:
    readers = [each for each in analysis.layers if isinstance(each.layer, DataLayer)]
    compared: set[tuple[int, int]] = set()
    for target in targets_of(analysis) if len(readers) > 1 else ():
        answers = target.loss.sources[: target.bottom]
        below = analysis.ancestors(filter(None, answers))
        for inputs in readers:
            pair = inputs.position, target.reader.position
            if inputs.position in below and inputs is not target.reader and pair not in compared:
                compared.add(pair)
                _compare(inputs, target)


def _compare(inputs: LayerReport, target: Target) -> None:
    data, reader = inputs.layer, target.reader
    assert isinstance(data, DataLayer)
    if data.batch_size != target.data.batch_size:
        return  # then a sample of one has no partner in the other
    pair = f'the samples of "{inputs.name}" from their targets in "{reader.name}"'
    for report in (inputs, reader):
        # Numbers stay right when only their picture is changed; a map does not.
        moves_pixels = target.is_map or (report is reader and target.is_transformed)
        if fields := [*_reorderings(report), *(_random_changes(report) if moves_pixels else ())]:
            names = listed([field.rpartition(".")[2] for field in fields])
            report.complain(
                "warning",
                f"Each data layer draws its own random numbers, so {names} here parts {pair}. "
                "Remove it, and shuffle or vary the pairs when you store them; or read both "
                "with one layer, such as HDF5Data or DenseImageData.",
                fields[0],
                Fix(f"Remove {names}", tuple(FieldChange(None, each, None) for each in fields)),
            )
    if cause := _disorder(data, target.data):
        problem = Problem("warning", f"{cause[0]}, which parts {pair}. {cause[1]}")
        reader.problems.append(reader.place(problem.located(field=target.data.source_field)))


def _reorderings(report: LayerReport) -> Iterator[str]:
    data = report.layer
    assert isinstance(data, DataLayer)
    if getattr(data.settings, "shuffle", False):
        yield f"{data.param_fields[0]}.shuffle"
    if data.skip_below:
        yield f"{data.param_fields[0]}.rand_skip"


def _random_changes(report: LayerReport) -> Iterator[str]:
    data, param = report.layer, report.param.transform_param
    if not isinstance(data, ImageLayer):
        return
    if param.mirror and (report.top_shapes[0] or (2,))[-1] > 1:
        yield "transform_param.mirror"
    if data.phase == TRAIN and param.crop_size:
        survey = data.survey()
        sides = [side for shape in (survey.shapes if survey else ()) for side in shape[1:]]
        if set(data.resize or sides) != {param.crop_size}:
            yield "transform_param.crop_size"
    if data.phase == TRAIN and param.HasField("augment"):
        yield "transform_param.augment"


def _disorder(inputs: DataLayer, targets: DataLayer) -> tuple[str, str] | None:
    """Why the two sources are not in one order, and the cure."""
    first, second = inputs.glance(), targets.glance()
    if first is None or second is None:
        return None
    names = inputs.source.path.name, targets.source.path.name
    if inputs.source.count != targets.source.count:
        return (
            f"{names[0]} has {inputs.source.count:,} samples and {names[1]} has "
            f"{targets.source.count:,}",
            "Store one target for each sample.",
        )
    if first.numbers[: len(second.numbers)] == second.numbers[: len(first.numbers)] != []:
        return None
    for name, own, other in ((names[0], first, second), (names[1], second, first)):
        if own.is_misnumbered and not other.is_misnumbered:
            return (
                f"{name} is read in the order of its keys as text, which is "
                f"{listed(own.names[:4], quoted=True, last='then')}",
                'Pad the keys with zeros, as in "%08d".',
            )
    if first.numbers and sorted(first.numbers) == sorted(second.numbers):
        pairs = zip(first.numbers, second.numbers, strict=True)
        place = next(n for n, (one, other) in enumerate(pairs) if one != other)
        return (
            f'The two sources have different orders: "{first.names[place]}" is read with '
            f'"{second.names[place]}"',
            "Store both in one order.",
        )
    return None
