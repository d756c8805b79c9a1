"""The file beside a net for what prototxt cannot say: positions, groups, notes and its solver."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from netbrew.blob import Shape, check_shape
from netbrew.diagram.annotations import FARTHEST, Annotations
from netbrew.errors import NetbrewError
from netbrew.util import files
from netbrew.util.records import NewerVersionError, read_record, write_record

Positions = dict[str, tuple[float, float]]  # by the keys of `identity.layer_keys`

VERSION = 2
_LARGEST = 16 * 2**20


@dataclass
class Sidecar:
    positions: Positions = field(default_factory=dict)
    sample_shape: Shape | None = None
    solver: Path | None = None
    annotations: Annotations = field(default_factory=Annotations)


def sidecar_path(net: Path) -> Path:
    return net.with_name(f"{net.name}.layout.json")


def read_sidecar(net: Path) -> Sidecar:
    path = sidecar_path(net)
    if not path.exists():
        return Sidecar()

    def make(stored: dict[str, Any]) -> Sidecar:
        solver = net.parent / stored["solver"] if stored["solver"] else None
        return Sidecar(*view_from_json(stored), solver, Annotations.from_json(stored))

    afresh = "The graph was laid out afresh."
    return read_record(path, "layout", VERSION, make, if_damaged=afresh, limit=_LARGEST)


def write_sidecar(net: Path, sidecar: Sidecar) -> None:
    """A net that needs none gets none."""
    is_needed = sidecar.positions or sidecar.sample_shape or sidecar.annotations
    if not is_needed and not sidecar_path(net).exists():
        return
    try:
        read_sidecar(net)
    except NewerVersionError:
        return
    except NetbrewError:
        pass  # a damaged one is worth nothing
    solver = sidecar.solver and files.relative_path(sidecar.solver, net.parent)
    view = view_to_json(sidecar.positions, sidecar.sample_shape) | sidecar.annotations.to_json()
    write_record(sidecar_path(net), "layout", VERSION, {"solver": solver} | view)


def view_to_json(positions: Positions, sample_shape: Shape | None) -> dict[str, Any]:
    return {"sample_shape": sample_shape, "positions": positions}


def view_from_json(stored: dict[str, Any]) -> tuple[Positions, Shape | None]:
    positions = {key: (float(x), float(y)) for key, (x, y) in stored["positions"].items()}
    if not all(math.hypot(*at) < FARTHEST for at in positions.values()):
        raise ValueError("a node is off the canvas")
    shape = tuple(map(int, stored["sample_shape"])) if stored["sample_shape"] else None
    check_shape(shape or ())
    return positions, shape
