"""The file beside a net for what prototxt cannot say: node positions, and which solver it has."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from netbrew.blob import Shape, check_shape
from netbrew.errors import NetbrewError
from netbrew.project.project import Positions, Project, relative_path
from netbrew.util import files

VERSION = 1
_LARGEST = 16 * 2**20
_FARTHEST = 1e7  # beyond this a canvas loses its precision


class NewerSidecarError(NetbrewError):
    """Such a file is neither read nor overwritten."""


@dataclass
class Sidecar:
    positions: Positions = field(default_factory=dict)
    sample_shape: Shape | None = None
    solver: Path | None = None


def sidecar_path(net: Path) -> Path:
    return net.with_name(f"{net.name}.layout.json")


def read_sidecar(net: Path) -> Sidecar:
    path = sidecar_path(net)
    if not path.exists():
        return Sidecar()
    content = files.read_bytes(path, _LARGEST)
    try:
        stored = json.loads(content)
        if stored["version"] > VERSION:
            raise NewerSidecarError(
                "A newer Netbrew wrote these node positions, so this one neither uses nor changes "
                "them. Upgrade to get them back.",
                file=path,
            )
        solver = net.parent / stored["solver"] if stored["solver"] else None
        return Sidecar(*view_from_json(stored), solver)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        message = "The node positions are damaged, so the graph was laid out afresh."
        raise NetbrewError(message, file=path) from None


def write_sidecar(project: Project) -> None:
    """A net that needs none gets none."""
    net, solver = project.net.path, project.solver.path
    if net is None or not (project.positions or project.sample_shape or sidecar_path(net).exists()):
        return
    try:
        read_sidecar(net)
    except NewerSidecarError:
        return
    except NetbrewError:
        pass  # a damaged one is worth nothing
    stored = {"version": VERSION, "solver": solver and relative_path(solver, net.parent)}
    text = json.dumps(stored | view_to_json(project), indent=1)
    files.write_bytes(sidecar_path(net), text.encode() + b"\n")


def view_to_json(project: Project) -> dict[str, Any]:
    return {"sample_shape": project.sample_shape, "positions": project.positions}


def view_from_json(stored: dict[str, Any]) -> tuple[Positions, Shape | None]:
    positions = {key: (float(x), float(y)) for key, (x, y) in stored["positions"].items()}
    if not all(math.hypot(*at) < _FARTHEST for at in positions.values()):
        raise ValueError("a node is off the canvas")
    shape = tuple(map(int, stored["sample_shape"])) if stored["sample_shape"] else None
    check_shape(shape or ())
    return positions, shape
