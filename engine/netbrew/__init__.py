"""Caffe-format neural networks on the CPU. `import netbrew as caffe` serves pycaffe scripts.

The names in `__all__` are the public interface; the modules behind them may change.
"""

import importlib
import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from netbrew import io, proto
    from netbrew.blob import Blob
    from netbrew.errors import NetbrewError
    from netbrew.layers.base import Layer
    from netbrew.model.model import Model
    from netbrew.net.net import Net
    from netbrew.prototxt.document import Document
    from netbrew.pycaffe import (
        AdaDeltaSolver,
        AdaGradSolver,
        AdamSolver,
        NesterovSolver,
        RMSPropSolver,
        SGDSolver,
        get_solver,
        layer_type_list,
        set_device,
        set_mode_cpu,
        set_mode_gpu,
    )
    from netbrew.solver.solver import Solver
    from netbrew.util.seeding import set_random_seed

__version__ = "0.1.0"
__all__ = [
    "TEST", "TRAIN", "AdaDeltaSolver", "AdaGradSolver", "AdamSolver", "Blob", "Document", "Layer",
    "Model", "NesterovSolver", "Net", "NetbrewError", "RMSPropSolver", "SGDSolver", "Solver",
    "get_solver", "io", "layer_type_list", "proto", "set_device", "set_mode_cpu", "set_mode_gpu",
    "set_random_seed",
]  # fmt: skip

TRAIN, TEST = 0, 1

# Names are imported at first use, so that a part of the engine does not pay for the whole.
_HOMES = {
    "Blob": "blob",
    "Document": "prototxt.document",
    "Layer": "layers.base",
    "Model": "model.model",
    "Net": "net.net",
    "NetbrewError": "errors",
    "Solver": "solver.solver",
    "set_random_seed": "util.seeding",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in ("io", "proto"):
            return importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'pycaffe')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
