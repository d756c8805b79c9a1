"""Where a pooling layer's windows lie."""

from __future__ import annotations

from dataclasses import dataclass

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.rules import require_images, set_to
from netbrew.proto.caffe_pb2 import PoolingParameter


@dataclass(frozen=True)
class PoolAxis:
    """The windows along the height or the width."""

    size: int
    kernel: int
    stride: int
    pad: int
    pooled: int

    def start(self, index: int) -> int:
        """Negative where the window begins in the padding."""
        return index * self.stride - self.pad

    def cells(self, index: int) -> range:
        """The bottom cells in a window."""
        start = self.start(index)
        return range(max(start, 0), min(start + self.kernel, self.size))

    def span(self, index: int) -> int:
        """This axis's factor of an average's divisor: padding counts, an overhang past it not."""
        return min(self.kernel, self.size + self.pad - self.start(index))

    @property
    def end_pad(self) -> int:
        """How far the last window reaches past the bottom."""
        return max(self.start(self.pooled - 1) + self.kernel - self.size, 0)

    @property
    def ends_outside(self) -> bool:
        return not self.cells(self.pooled - 1)


def pool_axes(param: PoolingParameter, bottom: Shape) -> tuple[PoolAxis, PoolAxis]:
    require_images(bottom, "Pooling")
    sizes = bottom[2:]
    pad = _pair(param, "pad", "pad")
    stride = _pair(param, "stride", "stride")
    kernel = _kernel(param, sizes, pad, stride)
    if 0 in stride:
        raise NetbrewError("stride is 0. Make it 1 or more.", field="pooling_param.stride")
    if any(pad) and param.pool == PoolingParameter.STOCHASTIC:
        raise NetbrewError("Stochastic pooling takes no pad. Remove it.", field="pooling_param.pad")
    if any(p >= k for p, k in zip(pad, kernel, strict=True)):
        raise NetbrewError(
            f"pad ({format_shape(pad)}) must be smaller than the kernel ({format_shape(kernel)}), "
            "or some windows would hold nothing but padding. Use less pad.",
            field="pooling_param.pad",
        )
    axes = []
    for size, k, s, p in zip(sizes, kernel, stride, pad, strict=True):
        pooled = rounded_count(param, size + 2 * p - k, s)
        # Padding on either axis makes Caffe drop a last window that starts past the bottom.
        if any(pad) and (pooled - 1) * s >= size + p:
            pooled -= 1
        if pooled < 1 or size < 1:
            raise NetbrewError(
                f"The kernel is {format_shape(kernel)}, but the bottom is only "
                f"{format_shape(sizes)}. Use a smaller kernel, global_pooling: true, a larger "
                "input, or less stride and pooling before this layer.",
                field="pooling_param.kernel_size",
            )
        axes.append(PoolAxis(size, k, s, p, pooled))
    return axes[0], axes[1]


def rounded_count(param: PoolingParameter, room: int, stride: int) -> int:
    steps = room // stride if param.round_mode == PoolingParameter.FLOOR else -(-room // stride)
    return steps + 1


def _kernel(param: PoolingParameter, sizes: Shape, pad: Shape, stride: Shape) -> Shape:
    given = [e.name for e, _ in param.ListFields() if e.name.startswith("kernel")]
    if param.global_pooling:
        if given:
            field = f"pooling_param.{given[0]}"
            raise NetbrewError(
                f"global_pooling takes the whole image as its kernel. Remove {given[0]}.",
                field=field,
                fix=set_to(field, None, f"Remove {given[0]}"),
            )
        if any(pad) or stride != (1, 1):
            raise NetbrewError(
                "global_pooling has one window, so it takes no pad or stride. Remove them.",
                field="pooling_param.pad" if any(pad) else "pooling_param.stride",
            )
        return tuple(max(size, 1) for size in sizes)
    kernel = _pair(param, "kernel_size", "kernel")
    if 0 in kernel:
        raise NetbrewError(
            "kernel_size is missing or 0. Set it, or set global_pooling: true.",
            field="pooling_param.kernel_size",
        )
    return kernel


def _pair(param: PoolingParameter, name: str, stem: str) -> Shape:
    """A setting given once, or as `stem_h` and `stem_w`."""
    given = {entry.name: value for entry, value in param.ListFields()}
    parts = [part for part in (f"{stem}_h", f"{stem}_w") if part in given]
    if not parts:
        return (getattr(param, name),) * 2
    if name in given or len(parts) == 1:
        raise NetbrewError(
            f"Set either {name}, or both {stem}_h and {stem}_w.", field=f"pooling_param.{parts[0]}"
        )
    return tuple(given[part] for part in parts)
