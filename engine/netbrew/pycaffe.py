"""The rest of pycaffe's names, so that `import netbrew as caffe` serves its scripts."""

import logging

from netbrew.layers.registry import layer_types
from netbrew.prototxt.reading import read_solver
from netbrew.solver.solver import Solver
from netbrew.util.files import StrPath

log = logging.getLogger(__name__)


class SGDSolver(Solver):
    _type = "SGD"


class NesterovSolver(Solver):
    _type = "Nesterov"


class AdaGradSolver(Solver):
    _type = "AdaGrad"


class RMSPropSolver(Solver):
    _type = "RMSProp"


class AdaDeltaSolver(Solver):
    _type = "AdaDelta"


class AdamSolver(Solver):
    _type = "Adam"


def get_solver(solver_file: StrPath) -> Solver:
    """A solver of the type that the file states."""
    kinds = {kind._type: kind for kind in Solver.__subclasses__() if kind.__module__ == __name__}
    return kinds.get(read_solver(solver_file).param.type, Solver)(solver_file)


def layer_type_list() -> list[str]:
    return sorted(layer_types())


def set_mode_cpu() -> None:
    """Netbrew is always in this mode."""


def set_mode_gpu() -> None:
    log.warning("Netbrew has no GPU mode, and runs on the CPU.")


def set_device(device_id: int) -> None:
    log.info("Netbrew runs on the CPU, so device %s is not used.", device_id)
