"""Refuses a net that cannot fit, before any of it is allocated."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from netbrew.analysis.report import BYTES_PER_VALUE, NetAnalysis
from netbrew.blob import format_shape
from netbrew.errors import NetbrewError
from netbrew.kernels.products.convolution import most_scratch
from netbrew.util.wording import format_bytes

_CONTAINER = Path("/sys/fs/cgroup")
# For cgroup v2 and v1: the limit, the statistics, and the line of these that cannot be reclaimed.
_CONTAINER_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def free_memory() -> int:
    return min([psutil.virtual_memory().available, *_room_in_container()])


def _room_in_container() -> Iterator[int]:
    """A container is killed at its own limit, however much the machine has free."""
    for limit, usage, held in _CONTAINER_FILES:
        with suppress(OSError, ValueError, KeyError):  # not Linux, or "max" for no limit
            counts = dict(line.split() for line in (_CONTAINER / usage).read_text().splitlines())
            yield max(int((_CONTAINER / limit).read_text()) - int(counts[held]), 0)


def needed_memory(analysis: NetAnalysis, backward: bool) -> int:
    """Bytes in blobs. Going backward takes diffs, and copies of what is overwritten or split."""
    needed = sum(report.memory for report in analysis.layers)
    if not backward:
        return needed
    copies = 0
    for source, readers in analysis.readers.items():
        shape, first = analysis.layers[source.position].top_shapes[source.top], readers[0]
        saved = first.is_in_place() and first.layer and first.layer.backward_reads_bottom
        copies += math.prod(shape or ()) * (len(readers) if len(readers) > 1 else bool(saved))
    return 2 * needed + copies * BYTES_PER_VALUE


def scratch_memory(*analyses: NetAnalysis) -> int:
    """Layers take turns with the same scratch, so the largest convolution decides."""
    floats = [0]
    for report in (report for analysis in analyses for report in analysis.layers):
        if report.learnables and report.is_a("Convolution", "Deconvolution"):
            blobs = report.bottom_shapes[0] or (), report.top_shapes[0] or ()
            weights = math.prod(report.learnables[0].shape)
            floats.append(most_scratch(weights, sum(map(math.prod, blobs))))
    return BYTES_PER_VALUE * max(floats)


def inference_memory(analysis: NetAnalysis) -> int:
    """The weights' bytes, and the most in blobs at one time if each goes after its last reader."""
    blobs: dict[tuple[int, int] | None, list[int]] = {}  # first layer, last layer and bytes
    changes, weights = [0] * (len(analysis.layers) + 1), 0
    for report in analysis.layers:
        weights += report.memory
        for source in filter(None, report.sources):
            blobs[source][1] = report.position
        for top, shape in enumerate(report.top_shapes):
            size = 0 if shape is None else BYTES_PER_VALUE * math.prod(shape)
            weights -= 0 if report.is_in_place(top) else size
            blob = [report.position, report.position, size]
            if report.is_in_place(top) or (report.traits.tops_share_data and report.sources):
                blob = blobs.get(report.sources[top if report.is_in_place(top) else 0], blob)
            blobs[report.position, top] = blob
    outputs = {id(blob) for source, blob in blobs.items() if source not in analysis.readers}
    for key, (first, last, size) in {id(blob): blob for blob in blobs.values()}.items():
        changes[first] += size
        changes[-1 if key in outputs else last + 1] -= size
    return weights + max(itertools.accumulate(changes))


def require_room(
    analysis: NetAnalysis, backward: bool, histories: int = 0, beside: Sequence[NetAnalysis] = ()
) -> None:
    """A solver keeps `histories` more copies of the parameters, and test nets `beside` the net."""
    needed = needed_memory(analysis, backward) + sum(needed_memory(each, False) for each in beside)
    needed += histories * analysis.param_count * BYTES_PER_VALUE
    needed += scratch_memory(analysis, *beside)
    free = free_memory()
    if needed <= free:
        return
    blobs = {f'"{name}"': shape for name, shape in analysis.shapes.items()}
    for tested in beside:
        blobs |= {f'"{name}" in testing': shape for name, shape in tested.shapes.items()}
    for report in analysis.layers:
        blobs |= {f'the {each.role} of "{report.name}"': each.shape for each in report.learnables}
    largest = sorted(blobs.items(), key=lambda item: -math.prod(item[1]))[:3]
    listed = ", ".join(
        f"{name} ({format_shape(shape)}, {format_bytes(math.prod(shape) * BYTES_PER_VALUE)})"
        for name, shape in largest
    )
    raise NetbrewError(
        f"The net needs about {format_bytes(needed)} of memory and {format_bytes(free)} is free. "
        f"Its largest blobs are {listed}. Use a smaller batch_size (iter_size makes up for it), "
        "smaller images or fewer outputs.",
        file=analysis.net.path,
    )
