"""The rest of pycaffe's names, so that `import netbrew as caffe` serves its scripts."""

import logging
import time

from netbrew.layers.registry import layer_types
from netbrew.prototxt.reading import read_solver
from netbrew.solver.solver import Solver
from netbrew.util.files import StrPath

_log = logging.getLogger(__name__)
_STANDARD_ERROR = logging.StreamHandler()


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
    _log.warning("Netbrew has no GPU mode, and runs on the CPU.")


def set_device(device_id: int) -> None:
    _log.info("Netbrew runs on the CPU, so device %s is not used.", device_id)


def has_nccl() -> bool:
    return False


def init_log(level: int = 0, stderr: bool = True) -> None:
    """Shows the engine's log on standard error, from glog's `level` up: 0 is INFO, 1 WARNING."""
    logger = logging.getLogger("netbrew")
    logger.setLevel(logging.INFO + 10 * level)
    (logger.addHandler if stderr else logger.removeHandler)(_STANDARD_ERROR)


def log(message: str) -> None:
    _log.info("%s", message)


def solver_count() -> int:
    return 1


def solver_rank() -> int:
    return 0


class Timer:
    def __init__(self) -> None:
        self._started: float | None = None
        self._seconds = 0.0

    def start(self) -> None:
        if self._started is None:
            self._started = time.perf_counter()

    def stop(self) -> None:
        if self._started is not None:
            self._seconds, self._started = time.perf_counter() - self._started, None

    @property
    def ms(self) -> float:
        """From `start` to `stop`. As in pycaffe, asking stops it."""
        self.stop()
        return 1000 * self._seconds
