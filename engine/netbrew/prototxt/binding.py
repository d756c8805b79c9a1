"""Fills a protobuf message from a tree of fields, setting aside what the schema does not know."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from netbrew.errors import Severity
from netbrew.prototxt import values
from netbrew.prototxt.syntax import Node, shorten

MAX_FINDINGS = 50  # in one block


@dataclass(frozen=True)
class Rename:
    """As a field's new value: keep the value, and change the field's name."""

    name: str


@dataclass(frozen=True)
class Finding:
    """A problem before it is known which line and layer its block is at."""

    severity: Severity
    message: str
    offset: int
    field: str | None = None
    fix: tuple[str, object] | None = None  # a title, and the field's new value


@dataclass
class Binder:
    findings: list[Finding] = field(default_factory=list)
    foreign: list[str] = field(default_factory=list)

    def fill(self, message: Message, nodes: list[Node], prefix: str = "") -> None:
        descriptor: Any = message.DESCRIPTOR
        known = descriptor.fields_by_name
        counts: dict[str, int] = {}
        for node in nodes:
            position = counts[node.name] = counts.get(node.name, -1) + 1
            spec = known.get(node.name)
            path = prefix + node.name
            if spec is None:
                if position == 0:
                    self._unknown(message, node, path)
            elif spec.is_repeated:
                self._assign(message, spec, node, f"{path}[{position}]")
            elif position or node.listed:
                self._repeated(node, path, position)
            else:
                self._assign(message, spec, node, path)

    def _report(
        self,
        severity: Severity,
        message: str,
        node: Node,
        path: str,
        fix: tuple[str, object] | None = None,
    ) -> None:
        if len(self.findings) < MAX_FINDINGS or severity == "error":
            offset = node.value_start if node.listed else node.start
            self.findings.append(Finding(severity, message, offset, path, fix))

    def _repeated(self, node: Node, path: str, position: int) -> None:
        if not node.listed:
            message = f"{node.name} is given more than once. Keep the one that you mean."
            self._report("error", message, node, f"{path}[{position}]", ("Remove this one", None))
        elif position == 0:
            self._report("error", f"{node.name} takes one value, not a list.", node, path)

    def _assign(self, message: Message, spec: Field, node: Node, path: str) -> None:
        name = spec.name
        if (spec.message_type is None) != (node.children is None):
            form = f"a block: {name} {{ … }}" if spec.message_type else f'a value: "{name}: …"'
            self._report("error", f"{name} must be written as {form}", node, path)
        elif node.children is not None:
            inner = getattr(message, name).add() if spec.is_repeated else getattr(message, name)
            inner.SetInParent()
            self.fill(inner, node.children, path + ".")
        elif (value := self._scalar(spec, node, path)) is not None:
            if spec.is_repeated:
                getattr(message, name).append(value)
            else:
                setattr(message, name, value)

    def _scalar(self, spec: Field, node: Node, path: str) -> Any:
        try:
            value = values.read_scalar(node, spec)
        except values.BadValue as bad:
            if spec.name == "engine":  # forks add their own, and none changes the result
                self._report("warning", f"{bad} It is ignored.", node, path, ("Remove it", None))
                return None
            if spec.full_name == "caffe.V1LayerParameter.type":
                return None  # the upgrade names it
            fix = None
            if bad.meant is not None:
                fix = (f"Write {shorten(values.format_scalar(bad.meant, spec))}", bad.meant)
            self._report("error", str(bad), node, path, fix)
            return bad.meant
        if node.is_quoted and values.has_curly_quotes(node):
            message = "These are a word processor's curly quotes. Caffe needs straight ones (\")."
            self._report("error", message, node, path, ("Use straight quotes", value))
        elif values.has_bare_backslashes(node):
            message = (
                "Netbrew takes this path as typed, but Caffe reads its backslashes as escapes "
                "(\\n as a new line). Forward slashes work on every system."
            )
            fix = ("Use forward slashes", value.replace("\\", "/"))
            self._report("warning", message, node, path, fix)
        return value

    def _unknown(self, message: Any, node: Node, path: str) -> None:
        descriptor = message.DESCRIPTOR
        if descriptor.name == "PoolingParameter" and node.name == "ceil_mode":
            self._ceil_mode(message, node, path)
            return
        self.foreign.append(path)
        if len(self.findings) >= MAX_FINDINGS:
            return
        name, fix = shorten(node.name), None
        alike = [
            spec.name
            for spec in descriptor.fields
            if (spec.message_type is None) == (node.children is None)
        ]
        meant = _RENAMED.get((descriptor.name, node.name)) or values.closest(node.name, alike)
        if meant and _is_slip(node.name, meant):
            advice, fix = f'Did you mean "{meant}"?', (f"Rename to {meant}", Rename(meant))
        elif descriptor.name == "LayerParameter" and node.name in ("blobs_lr", "weight_decay"):
            advice = 'In a "layer" block, write param { lr_mult: … decay_mult: … } for each blob.'
        elif descriptor.name.endswith("LayerParameter") and node.name in _NET_FIELDS:
            advice = "It belongs at the top of the file, outside any layer."
        elif homes := _blocks_with(node.name, descriptor):
            advice = f"It belongs inside {' or '.join(homes[:3])}."
        else:
            advice = "It may come from a fork of Caffe. Netbrew keeps it, but cannot act on it."
        whole = {"SolverParameter": "a solver", "NetParameter": "a net"}.get(descriptor.name)
        where = f"in {path.rpartition('.')[0] or whole or 'a layer'}"
        self._report("warning", f'Caffe has no field "{name}" {where}. {advice}', node, path, fix)

    def _ceil_mode(self, message: Any, node: Node, path: str) -> None:
        word = values.text_of(node)
        if word in ("true", "True", "t", "1", "false", "False", "f", "0"):
            if not message.HasField("round_mode"):
                message.round_mode = "CEIL" if word[0] in "tT1" else "FLOOR"
        else:
            self._report("error", "ceil_mode must be true or false.", node, path)


_NET_FIELDS = ("force_backward", "input", "input_dim", "input_shape")

# Other frameworks' words, too far from Caffe's for a likeness to find.
_RENAMED = {
    ("SolverParameter", "learning_rate"): "base_lr",
    ("SolverParameter", "lr"): "base_lr",
    ("ConvolutionParameter", "padding"): "pad",
    ("ConvolutionParameter", "kernel"): "kernel_size",
    ("PoolingParameter", "padding"): "pad",
    ("PoolingParameter", "kernel"): "kernel_size",
    ("DataParameter", "batch"): "batch_size",
}


def _is_slip(name: str, meant: str) -> bool:
    """Forks add blocks and axes whose names differ from Caffe's in very few letters."""
    if name.endswith("_param") and meant.endswith("_param"):
        stem = name.removesuffix("_param")
        return values.closest(stem, [meant.removesuffix("_param")]) is not None and (
            abs(len(name) - len(meant)) <= 1
        )
    return not name.endswith(("_d", "_l", "_t"))


def _blocks_with(name: str, descriptor: Descriptor) -> list[str]:
    return [
        spec.name
        for spec in descriptor.fields
        if spec.message_type is not None and name in spec.message_type.fields_by_name
    ]
