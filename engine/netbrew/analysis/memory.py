"""Refuses a net that cannot fit, before any of it is allocated."""

import math

import psutil

from netbrew.analysis.report import BYTES_PER_VALUE, NetAnalysis
from netbrew.blob import format_shape
from netbrew.errors import NetbrewError


def format_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def free_memory() -> int:
    return psutil.virtual_memory().available


def require_room(analysis: NetAnalysis, backward: bool, histories: int = 0) -> None:
    """`histories` is how many more copies of the parameters a solver will keep."""
    needed = sum(report.memory for report in analysis.layers) * (2 if backward else 1)
    needed += histories * analysis.param_count * BYTES_PER_VALUE
    free = free_memory()
    if needed <= free:
        return
    blobs = {f'"{name}"': shape for name, shape in analysis.shapes.items()}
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
