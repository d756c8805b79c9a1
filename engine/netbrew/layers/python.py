"""Layers written by the user. Their code is imported only by `load_python_layer`."""

import builtins
import inspect
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netbrew
from netbrew.blob import Blob, Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Layer, LayerContext, Ports, Shapes, ShapeUnknownError
from netbrew.layers.forks.proposal import Proposal
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.util.user_modules import import_beside, search_path


class Python(Layer):
    """Runs a class of your own, a subclass of netbrew.Layer, once you allow it."""

    type = "Python"
    bottom_ports = Ports((), ("input",), unlimited=True)
    top_ports = Ports((), ("output",), unlimited=True)
    param_fields = ("python_param",)
    common_fields = ("python_param.module", "python_param.layer", "python_param.param_str")
    starter = 'python_param { module: "my_layers" layer: "MyLayer" }'
    in_place = True
    is_source = True

    @classmethod
    def _class_for(cls, param: LayerParameter, context: LayerContext) -> builtins.type[Layer]:
        return cls if runs_own_code(param, context.folder) else Proposal

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param.python_param
        if not param.module or not param.layer:
            raise NetbrewError(
                "A Python layer needs a module, and the name of a class in it as layer. Set both.",
                field="python_param",
            )
        raise ShapeUnknownError(
            f"The shapes from here on are set by the code in {param.module}.{param.layer}, which "
            "runs only when you allow it.",
            field="python_param",
        )

    def caption(self) -> str:
        return self.layer_param.python_param.layer


def runs_own_code(param: LayerParameter, folder: Path | None) -> bool:
    """For a Python layer: False where a built-in stands in for a module that the user lacks."""
    names = param.python_param
    if (names.module, names.layer) != ("rpn.proposal_layer", "ProposalLayer"):
        return True
    places = [*search_path(), *([str(folder)] if folder else [])]
    is_there = (os.path.isfile(Path(place, "rpn", "proposal_layer.py")) for place in places)  # noqa: PTH113 (never raises)
    return names.module in sys.modules or any(is_there)


class _Host(Layer):
    """Stands between the net and the user's object, whose attributes may have any names.

    Those that a Layer does not have are passed on, for scripts that reach into `net.layers`.
    """

    backward_reads_bottom = backward_reads_top = reshapes_each_pass = True

    def __init__(self, param: LayerParameter, context: LayerContext, guest: Layer) -> None:
        super().__init__(param, context)
        self.blobs = guest.blobs
        names = enumerate(zip(param.bottom, param.top, strict=False))
        self._shared = [index for index, (bottom, top) in names if bottom == top]
        self._guest = guest

    def __getattr__(self, name: str) -> Any:
        if name == "_guest":
            raise AttributeError(name)
        return getattr(self._guest, name)

    def __setattr__(self, name: str, value: object) -> None:
        if "_guest" not in vars(self) or name in vars(self) or hasattr(Layer, name):
            super().__setattr__(name, value)
        else:
            setattr(self._guest, name, value)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._call("setup", self._bottoms(bottom, top, renew=True), list(top))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self._call("reshape", self._bottoms(bottom, top, renew=True), list(top))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for index in self._shared:
            _copy(bottom[index].data, top[index].data)
        self._call("forward", self._bottoms(bottom, top), list(top))

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        self._call("backward", list(top), list(propagate_down), self._bottoms(bottom, top))
        for index in self._shared:
            _copy(top[index].diff, bottom[index].diff)

    def _bottoms(self, bottom: Blobs, top: Blobs, *, renew: bool = False) -> list[Blob]:
        """In place, the user's code gets one blob as both. The net keeps its own bottom whole."""
        for index in self._shared if renew else ():
            top[index].reshape(*bottom[index].shape)
            top[index].data = bottom[index].data
        return [top[n] if n in self._shared else blob for n, blob in enumerate(bottom)]

    def _call(self, method: str, *arguments: object) -> None:
        kind = self._guest.__class__
        if getattr(kind, method) is not getattr(Layer, method):
            with _reported(f"{kind.__name__}.{method}"):
                getattr(self._guest, method)(*arguments)


def _copy(values: Floats, into: Floats) -> None:
    count = min(values.size, into.size)
    into.reshape(-1)[:count] = values.reshape(-1)[:count]


def load_python_layer(param: LayerParameter, context: LayerContext) -> Layer:
    """Imports the layer's module, which can do anything: call this only with the user's leave."""
    names = param.python_param
    if "caffe" not in sys.modules:
        netbrew.install_as_caffe()
    with _reported(f'Importing "{names.module}"'):
        try:
            module = import_beside(names.module, context.folder)
        except ModuleNotFoundError as error:
            if not f"{names.module}.".startswith(f"{error.name}."):
                raise
            raise NetbrewError(
                f'The module "{names.module}" was not found. Put its .py file beside the net, or '
                "add its folder to PYTHONPATH.",
                field="python_param.module",
            ) from None
    kind = getattr(module, names.layer, None)
    if not (isinstance(kind, type) and issubclass(kind, Layer)):
        raise NetbrewError(
            f'The module "{names.module}" has no subclass of netbrew.Layer called "{names.layer}". '
            "Correct the name, or the class's base.",
            field="python_param.layer",
        )
    guest = kind.__new__(kind)
    Layer.__init__(guest, param, context)
    vars(guest)["param_str"] = names.param_str
    if kind.__init__ is not Layer.__init__:
        with _reported(f"Creating {names.layer}"):
            arguments = (param, context) if _wants_context(kind) else (param,)
            kind.__init__(guest, *arguments)
    return _Host(param, context, guest)


def _wants_context(kind: type[Layer]) -> bool:
    """pycaffe gives a constructor only the layer's message; Netbrew's own take a context too."""
    parameters = list(inspect.signature(kind.__init__).parameters.values())
    return any(
        each.name == "context"
        or (each.kind is each.POSITIONAL_OR_KEYWORD and each.default is each.empty)
        for each in parameters[2:3]
    )


@contextmanager
def _reported(action: str) -> Iterator[None]:
    try:
        yield
    except NetbrewError:
        raise
    except (Exception, SystemExit) as error:
        ours = Path(__file__).parents[1]
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            frame
            for frame in frames
            if not Path(frame.filename).is_relative_to(ours)
            and not Path(frame.filename).is_relative_to(sys.base_prefix)
            and "site-packages" not in frame.filename
            and not frame.filename.startswith("<")
        ]
        where = f" at line {theirs[-1].lineno} of {theirs[-1].filename}" if theirs else ""
        raise NetbrewError(
            f"{action} raised {error.__class__.__name__}{where}: {error}. Correct that code.",
            field="python_param",
        ) from error
