"""Layers that put pixels in other places than their authors meant, without any error."""

from typing import NamedTuple

from netbrew.analysis.report import LayerReport, NetAnalysis
from netbrew.blob import format_shape
from netbrew.errors import FieldChange, Fix
from netbrew.layers.base import Window


class _Grid(NamedTuple):
    """Along one axis, cell i of a blob is centred on pixel `first + i * step` of the input."""

    first: float = 0
    step: float = 1
    is_padded: bool = False  # by more than a kernel reaches, which only a Crop can take away

    def through(self, window: Window) -> "_Grid":
        first = self.first + ((window.size - 1) / 2 - window.pad) * self.step
        return self._replace(first=first, step=self.step * window.stride)


_Grids = tuple[_Grid, ...]  # down and across; empty where the places are not known


def check_alignment(analysis: NetAnalysis) -> None:
    if any(map(_is_bare_crop, analysis.layers)):
        _check_crops(analysis)
    for report in analysis.layers:
        if report.sources[1:] and report.is_a("Upsample"):
            _check_unpooling(report, analysis)


def _is_bare_crop(report: LayerReport) -> bool:
    has_offsets = report.param.HasField("crop_param")
    return len(report.sources) == 2 and not has_offsets and report.is_a("Crop")


def _check_crops(analysis: NetAnalysis) -> None:
    """The forks of HED and the first FCNs work a Crop's offsets out from the layers before it."""
    grids: list[_Grids] = []
    for report in analysis.layers:
        below = [grids[source.position] if source else () for source in report.sources]
        if _is_bare_crop(report) and all(below) and any(grid.is_padded for grid in below[0]):
            _warn_of_offsets(report, *below)
            grids.append(below[1])  # as it is meant, which later Crops count on
        else:
            grids.append(_top_grids(report, below[0]) if below else (_Grid(), _Grid()))


def _top_grids(report: LayerReport, bottom: _Grids) -> _Grids:
    windows = report.windows
    if windows == () or not bottom:
        return bottom
    if windows is None or len(windows) != len(bottom):
        return ()
    pads = report.is_a("Convolution") and any(each.pad >= each.size for each in windows)
    return tuple(
        grid.through(window)._replace(is_padded=grid.is_padded or pads)
        for grid, window in zip(bottom, windows, strict=True)
    )


def _warn_of_offsets(report: LayerReport, cut: _Grids, reference: _Grids) -> None:
    pairs = list(zip(cut, reference, strict=True))
    if any(own.step != other.step or not own.step for own, other in pairs):
        return
    offsets = [(other.first - own.first) / own.step for own, other in pairs]
    if not all(each >= 0 and each.is_integer() for each in offsets) or not any(offsets):
        return
    whole = [int(each) for each in dict.fromkeys(offsets)]  # one, where both axes agree
    written = ", ".join(map(str, whole))
    changes = (FieldChange(None, f"crop_param.offset[{n}]", each) for n, each in enumerate(whole))
    report.complain(
        "warning",
        "Without a crop_param, Caffe cuts from the corner, so the padding of an earlier layer "
        f"shifts the result by {written} cells. The forks of HED and the first FCNs work the "
        f"offset out themselves. For their results, set crop_param's offset to {written}.",
        "type",
        Fix(f"Crop from {written}", tuple(changes)),
    )


def _check_unpooling(report: LayerReport, analysis: NetAnalysis) -> None:
    """A mask counts places row by row, so they hold only in a plane of the same width."""
    pooling, source = analysis.producer(report, 1), report.sources[1]
    if pooling is None or source is None or source.top != 1 or not pooling.is_a("Pooling"):
        return
    pooled, top = (next(iter(each), None) for each in (pooling.bottom_shapes, report.top_shapes))
    if pooled is None or top is None or len(pooled) != 4 or len(top) != 4:
        return
    height, width = pooled[2:]
    if top[3] != width or top[2] < height:
        outcome = "the picture is sheared" if top[3] != width else "its last rows have no place"
        sizes = {"upsample_h": height, "upsample_w": width}
        report.complain(
            "warning",
            f'The mask holds places in the {height}×{width} input of "{pooling.name}", but the top '
            f"is {format_shape(top[2:])}, so {outcome}. Set upsample_h and upsample_w to that "
            "input's size.",
            "upsample_param",
            Fix(
                f"Upsample to {height}×{width}",
                tuple(FieldChange(None, f"upsample_param.{k}", v) for k, v in sizes.items()),
            ),
        )
