"""Finds where each bottom comes from, and what is wrong with a layer's connections."""

from netbrew.analysis.report import LayerReport, ReportTop
from netbrew.errors import FieldChange, Fix
from netbrew.layers.base import Layer, Ports
from netbrew.layers.registry import layer_types
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.values import closest
from netbrew.util.wording import plural

_MOST_SUGGESTIONS = 20  # each searches the whole net, and a broken file may want thousands


class Wiring:
    """Takes a phase's layers in order, as Caffe does."""

    def __init__(self, net: NetDefinition, reports: list[LayerReport]) -> None:
        self._latest: dict[str, ReportTop] = {}
        self._reports = reports
        self._net = net
        self._suggestions = 0

    def connect(self, report: LayerReport) -> None:
        report.sources = tuple(self._latest.get(name) for name in report.param.bottom)
        for index, source in enumerate(report.sources):
            if source is None:
                self._explain_missing(report, index)
        for index, name in enumerate(report.param.top):
            if name in self._latest and not report.is_in_place(index):
                first = self._reports[self._latest[name].position]
                report.complain(
                    "error",
                    f'The top "{name}" is already a top of layer "{first.name}". Give it another '
                    "name, or put the two layers in different phases.",
                    f"top[{index}]",
                )
            self._latest[name] = ReportTop(report.position, index)

    def _explain_missing(self, report: LayerReport, index: int) -> None:
        name, field, fix = report.param.bottom[index], f"bottom[{index}]", None
        if not name:  # how the editor holds the place of a bottom that has later ones
            kind = layer_types().get(report.param.type)
            role = kind and kind.bottom_ports.role(index)
            bottom = f"The bottom for its {role}" if role else f"Its bottom {index}"
            report.complain("error", f"{bottom} is not connected. Connect it to a top.", field)
            return
        cure = "Connect it to the top of an earlier layer."
        self._suggestions += 1
        if self._suggestions <= _MOST_SUGGESTIONS:
            later = self._reports[report.position + 1 :]
            maker = next((each for each in later if _creates(each, name)), None)
            here = {id(each.definition) for each in self._reports}
            elsewhere = (each.param for each in self._net.layers if id(each) not in here)
            absent = next((param for param in elsewhere if name in param.top), None)
            if maker is not None:
                cure = f'Layer "{maker.name}" makes it later: move that layer above this one.'
            elif absent is not None:
                cure = (
                    f'Layer "{absent.name}" makes it, but its include or exclude rules leave it '
                    "out here. Add a layer that makes it in this phase, or give both the same rule."
                )
            elif close := closest(name, self._latest):
                cure = f'Did you mean "{close}"?'
                fix = Fix(f'Use "{close}"', (FieldChange(None, field, close),))
        report.complain("error", f'No earlier layer makes the bottom "{name}". {cure}', field, fix)


def check_counts(report: LayerReport, kind: type[Layer]) -> bool:
    """Whether the layer has as many bottoms and tops as its type takes."""
    param = report.param
    top_count = max(len(param.top), kind.is_loss)
    fits = True
    for noun, ports, count in (
        ("bottom", kind.bottom_ports, len(param.bottom)),
        ("top", kind.top_ports, top_count),
    ):
        if not ports.allows(count):
            fits = False
            if (noun, count) == ("bottom", 2) and (loss := _loss_applying(report)):
                cure = f'To compare with a label, use type: "{loss}".'
            elif count > len(ports.required):
                cure = f"Remove the extra {noun}s."
            else:
                verb = "Connect its" if noun == "bottom" else "Name a top for its"
                cure = f"{verb} {' and '.join(dict.fromkeys(ports.required[count:]))}."
            report.complain(
                "error", f"{param.type} takes {_describe(ports, noun)}, and has {count}. {cure}"
            )
    for field, given, noun, wanted in (
        ("propagate_down", len(param.propagate_down), "bottom", len(param.bottom)),
        ("loss_weight", len(param.loss_weight), "top", top_count),
    ):
        if given not in (0, wanted):
            report.complain(
                "error",
                f"There are {given} {field} values for {plural(wanted, noun)}. "
                f"Give one for each {noun}, or none.",
                field,
            )
    return fits


def _loss_applying(activation: LayerReport) -> str | None:
    """The plainest type of loss that has this activation built in."""
    losses = [kind for kind in layer_types().values() if activation.is_a(kind.applies)]
    plain = (kind.type for kind in losses if not kind.bottom_ports.optional)
    return min(plain, key=len, default=None)


def _creates(report: LayerReport, name: str) -> bool:
    return name in report.param.top and name not in report.param.bottom


def _describe(ports: Ports, noun: str) -> str:
    least = len(ports.required)
    if ports.unlimited:
        return f"at least {plural(least, noun)}"
    if ports.optional:
        return f"{least} to {least + len(ports.optional)} {noun}s"
    return plural(least, noun) if least else f"no {noun}s"
