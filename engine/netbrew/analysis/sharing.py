"""Parameters that layers share by giving them the same name."""

import math
from collections.abc import Sequence

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.proto.caffe_pb2 import LayerParameter, ParamSpec


class SharedParameters:
    """Takes layers in order. The first to use a name owns the memory."""

    def __init__(self) -> None:
        self._owners: dict[str, tuple[str, ParamSpec, Shape]] = {}

    def add(self, layer: LayerParameter, shapes: Sequence[Shape]) -> frozenset[int]:
        """Which of the layer's blobs, of these shapes, belong to an earlier one."""
        if len(layer.param) > len(shapes):
            raise NetbrewError(
                f"There are {len(layer.param)} param blocks, but the layer has {len(shapes)} "
                "learnable blobs. Remove the extra blocks.",
                field=f"param[{len(shapes)}]",
            )
        shared = set()
        for index, (spec, shape) in enumerate(zip(layer.param, shapes, strict=False)):
            if spec.name in self._owners:
                self._check_agreement(spec, shape, f"param[{index}]")
                shared.add(index)
            elif spec.name:
                self._owners[spec.name] = layer.name, spec, shape
        return frozenset(shared)

    def _check_agreement(self, spec: ParamSpec, shape: Shape, field: str) -> None:
        owner, owner_spec, owner_shape = self._owners[spec.name]
        same_count = math.prod(shape) == math.prod(owner_shape)
        if shape != owner_shape and not (same_count and spec.share_mode == ParamSpec.PERMISSIVE):
            other_cure = ", or set share_mode: PERMISSIVE" if same_count else ""
            raise NetbrewError(
                f'The shared parameter "{spec.name}" is {format_shape(shape)} here but '
                f'{format_shape(owner_shape)} in layer "{owner}". Make the layers alike, or give '
                f"it another name{other_cure}.",
                field=field,
            )
        for name in ("lr_mult", "decay_mult"):
            mine, theirs = getattr(spec, name), getattr(owner_spec, name)
            if spec.HasField(name) and owner_spec.HasField(name) and mine != theirs:
                raise NetbrewError(
                    f'The shared parameter "{spec.name}" has {name} {mine:g} here but {theirs:g} '
                    f'in layer "{owner}". Make them equal.',
                    field=f"{field}.{name}",
                )
