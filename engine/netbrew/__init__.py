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
        Timer,
        coord_map,
        draw,
        get_solver,
        has_nccl,
        init_log,
        layer_type_list,
        log,
        net_spec,
        set_device,
        set_mode_cpu,
        set_mode_gpu,
        solver_count,
        solver_rank,
    )
    from netbrew.pycaffe.alias import install_as_caffe
    from netbrew.pycaffe.classifier import Classifier
    from netbrew.pycaffe.detector import Detector
    from netbrew.pycaffe.net_spec import NetSpec, layers, params, to_proto
    from netbrew.pycaffe.showing import show
    from netbrew.solver.solver import Solver
    from netbrew.util.seeding import set_random_seed

__version__ = "0.1.0"
__all__ = [
    "TEST", "TRAIN", "AdaDeltaSolver", "AdaGradSolver", "AdamSolver", "Blob", "Classifier",
    "Detector", "Document", "Layer", "Model", "NesterovSolver", "Net", "NetSpec", "NetbrewError",
    "RMSPropSolver", "SGDSolver", "Solver", "Timer", "coord_map", "draw", "get_solver", "has_nccl",
    "init_log", "install_as_caffe", "io", "layer_type_list", "layers", "log", "net_spec", "params",
    "proto", "set_device", "set_mode_cpu", "set_mode_gpu", "set_random_seed", "show",
    "solver_count", "solver_rank", "surgery", "to_proto",
]  # fmt: skip

TRAIN, TEST = 0, 1

# Names are imported at first use, so that a part of the engine does not pay for the whole.
_HOMES = {
    "Blob": "blob",
    "Classifier": "pycaffe.classifier",
    "Detector": "pycaffe.detector",
    "Document": "prototxt.document",
    "Layer": "layers.base",
    "Model": "model.model",
    "Net": "net.net",
    "NetSpec": "pycaffe.net_spec",
    "NetbrewError": "errors",
    "Solver": "solver.solver",
    "install_as_caffe": "pycaffe.alias",
    "params": "pycaffe.net_spec",
    "set_random_seed": "util.seeding",
    "show": "pycaffe.showing",
    "to_proto": "pycaffe.net_spec",
}
_PYCAFFE_MODULES = ("classifier", "coord_map", "detector", "draw", "net_spec")

logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in ("io", "layers", "proto", "surgery"):
            return importlib.import_module(f"{__name__}.{name}")
        if name in _PYCAFFE_MODULES:
            return importlib.import_module(f"{__name__}.pycaffe.{name}")
        if name == "_caffe":  # where pycaffe defines its classes
            return importlib.import_module(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'pycaffe')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
