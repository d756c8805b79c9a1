"""Writes prototxt as a person would lay it out, with comments."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from netbrew.prototxt.values import format_float, quote

# A mapping is a nested message, a list is a repeated field, and None leaves the field out.
Fields = Mapping[str, object]

_WIDTH = 96


class Word(str):
    """An enum's value, which is written without quotes."""


def comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def field_lines(fields: Fields) -> Iterator[str]:
    for name, given in fields.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, Mapping):
                inner = list(field_lines(value))
                if len(inner) == 1:
                    yield f"{name} {{ {inner[0]} }}"
                elif inner:
                    yield from (f"{name} {{", *(f"  {line}" for line in inner), "}")
            elif value is not None:
                yield f"{name}: {_scalar(value)}"


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return format_float(value)
    return quote(value) if isinstance(value, str) and not isinstance(value, Word) else str(value)


class NetText:
    """Each method adds layers and gives the name of their last top, to be the next bottom."""

    def __init__(self, name: str, about: str) -> None:
        self._lines = [*comment(about), f"name: {quote(name)}"]

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def comment(self, text: str) -> None:
        """Starts a new part of the net."""
        self._lines += ["", *comment(text)]

    def layer(
        self,
        name: str,
        kind: str,
        bottoms: Sequence[str],
        tops: Sequence[str] = (),
        phase: str | None = None,
        **settings: object,
    ) -> str:
        """Without `tops` it has one, named like itself. `phase` is "TRAIN" or "TEST"."""
        tops = list(tops or [name])
        fields = {"name": name, "type": kind, "bottom": list(bottoms), "top": tops}
        rule = {"phase": Word(phase)} if phase else None
        self._lines += field_lines({"layer": {**fields, "include": rule, **settings}})
        return tops[0]

    def ending(self, name: str, kind: str, bottoms: Sequence[str]) -> None:
        """A layer without tops."""
        self._lines += field_lines({"layer": {"name": name, "type": kind, "bottom": list(bottoms)}})

    def convolution(
        self,
        name: str,
        bottom: str,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        *,
        bias: bool = True,
        frozen: bool = False,
        is_last: bool = False,
    ) -> str:
        """Padded so that only the stride changes the size."""
        settings = {
            "num_output": outputs,
            "kernel_size": kernel,
            "pad": kernel // 2 or None,
            "stride": stride if stride > 1 else None,
            "bias_term": None if bias else False,
            "weight_filler": _filler(is_last),
        }
        param = _frozen(1 + bias) if frozen else None
        return self.layer(name, "Convolution", [bottom], param=param, convolution_param=settings)

    def enlarge(self, name: str, bottom: str, outputs: int, factor: int) -> str:
        """A Deconvolution that makes a block of cells from each one."""
        settings = {"num_output": outputs, "kernel_size": factor, "stride": factor}
        filled = settings | {"weight_filler": {"type": "xavier"}}
        return self.layer(name, "Deconvolution", [bottom], convolution_param=filled)

    def batch_norm(self, suffix: str, blob: str, *, frozen: bool = False) -> str:
        """BatchNorm and Scale, in place."""
        # The default of 0.999 would still hold the untrained net's statistics after a short run.
        settings = {"use_global_stats": True} if frozen else {"moving_average_fraction": 0.95}
        self.layer(f"bn{suffix}", "BatchNorm", [blob], [blob], batch_norm_param=settings)
        param, scale = _frozen(2) if frozen else None, {"bias_term": True}
        return self.layer(f"scale{suffix}", "Scale", [blob], [blob], param=param, scale_param=scale)

    def relu(self, suffix: str, blob: str) -> str:
        return self.layer(f"relu{suffix}", "ReLU", [blob], [blob])

    def convolution_block(
        self, suffix: str, bottom: str, outputs: int, kernel: int = 3, stride: int = 1
    ) -> str:
        """Convolution, BatchNorm, Scale and ReLU."""
        top = self.convolution(f"conv{suffix}", bottom, outputs, kernel, stride, bias=False)
        return self.relu(suffix, self.batch_norm(suffix, top))

    def pool(self, name: str, bottom: str, method: str = "MAX", side: int | None = 2) -> str:
        """With no `side`, over the whole picture."""
        window = {"kernel_size": side, "stride": side} if side else {"global_pooling": True}
        return self.layer(name, "Pooling", [bottom], pooling_param={"pool": Word(method), **window})

    def inner_product(
        self, name: str, bottom: str, outputs: int, *, is_last: bool = False, decay: int = 1
    ) -> str:
        settings = {"num_output": outputs, "weight_filler": _filler(is_last)}
        param = {"decay_mult": decay} if decay != 1 else None
        return self.layer(name, "InnerProduct", [bottom], param=param, inner_product_param=settings)


def _filler(is_last: bool) -> Fields:
    """A last layer starts small, so that the first answers are near to none at all."""
    return {"type": "gaussian", "std": 0.01} if is_last else {"type": "msra"}


def _frozen(blobs: int) -> list[Fields]:
    return [{"lr_mult": 0}] * blobs
