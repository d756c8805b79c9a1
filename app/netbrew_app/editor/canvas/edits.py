"""What gestures and commands do to the net. Each is one undo step, or a refusal with its reason."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from netbrew.analysis.net import analyse
from netbrew.diagram.graph import GraphNode, Port, Wire, kind_of
from netbrew.diagram.layered import ROW_GAP, Point
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.registry import layer_types
from netbrew.prototxt import bypassing
from netbrew.prototxt.identity import layer_keys
from netbrew.prototxt.links import LayerSlot
from netbrew.prototxt.rewiring import Rewiring
from netbrew.util.wording import unique_name
from netbrew_app.editor.canvas.placing import Placer
from netbrew_app.editor.canvas.scene import Scene, end_of, ends_of
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.background import Task

T = TypeVar("T")

_MOST_AT_ONCE = 60  # layers


class Edits:
    def __init__(self, window: MainWindow, scene: Scene) -> None:
        self.window, self.scene, self.workspace = window, scene, window.workspace
        self.placer = Placer(scene)
        self._offered: str | None = None
        self.workspace.changed.connect(self._withdraw_offer)

    @contextmanager
    def step(self, title: str) -> Iterator[Rewiring]:
        """Callers make sure first that the net `is_editable`."""
        with self.workspace.attempt(title):
            yield Rewiring(self.workspace.net)

    def perform(
        self,
        title: str,
        size: int,
        work: Callable[[Rewiring], T],
        arrange: Callable[[T], None],
        then: Callable[[T], None],
    ) -> None:
        """A `step` that concerns `size` layers. For many, the text is made in the background.

        `work` may change only its rewiring. `arrange` is part of the step, and `then` follows it.
        """

        def take(make: Callable[[], T]) -> None:
            made: list[T] = []
            with self.workspace.attempt(title):
                outcome = make()
                arrange(outcome)
                made.append(outcome)
            for outcome in made:
                then(outcome)

        net = self.workspace.net
        if size <= _MOST_AT_ONCE:
            take(lambda: work(Rewiring(net)))
            return
        trial, before, phase = copy.copy(net), net.source, self.workspace.phase

        def prepare(_: Task) -> T:
            outcome = work(Rewiring(trial))
            analyse(trial.definition(), phase)  # each layer's rules are then remembered
            return outcome

        def adopt(outcome: T) -> T:
            if self.workspace.net is not net or net.source is not before:
                raise NetbrewError(f'The net changed before "{title}" was ready. Do it again.')
            net.source = trial.source
            return outcome

        self.window.run_task(title, prepare, lambda outcome: take(partial(adopt, outcome)))

    def is_editable(self) -> bool:
        """If not, the user is told why."""
        try:
            self.workspace.require_parsed()
        except NetbrewError as error:
            self.workspace.refused.emit(error)
            return False
        return True

    def refuse(self, reason: str) -> None:
        self.workspace.refused.emit(NetbrewError(reason))

    def offer(self, message: str, button: str, slot: Callable[[], object], severity: str) -> None:
        """The offer lapses when the net changes, since it holds layer indexes."""
        self._withdraw_offer()
        self._offered = message
        self.window.notify(message, severity, {button: slot})

    def withdraw_complaints(self) -> None:
        """For when the user goes on to something else, so that no old message covers the nodes."""
        self._withdraw_offer()
        self.window.banner.withdraw_complaint()

    def _withdraw_offer(self) -> None:
        if self._offered is not None:
            self.window.banner.withdraw(self._offered)
            self._offered = None

    # Wires

    def objection(self, top: Port, bottom: Port, replacing: Wire | None = None) -> str:
        """Why the connection cannot work, found by trying it on a copy. Empty if it can."""
        try:
            return self._misfit(top, bottom, replacing)
        except NetbrewError as error:
            return error.problems[0].message

    def connect(
        self, top: Port, bottom: Port, replacing: Wire | None = None, *, insist: bool = False
    ) -> None:
        if not self.is_editable():
            return
        with self.step(f"Connect {top.name} to {bottom.report.name}") as rewiring:
            if not insist and (misfit := self._misfit(top, bottom, replacing)):
                # A setting may be all that is wrong, and the user may mean to change it next.
                again = partial(self.connect, top, bottom, replacing, insist=True)
                message = f'"{bottom.report.name}" cannot take "{top.name}". {misfit}'
                self.offer(message, "Connect Anyway", again, "warning")
            else:
                _reconnect(rewiring, top, bottom, replacing)

    def disconnect(self, wires: Sequence[Wire]) -> None:
        if self.is_editable():
            with self.step("Disconnect") as rewiring:
                self.placer.pin()  # or what has come loose would jump to the top
                ports = [port for wire in wires for port in (wire.target, *wire.target.hidden)]
                for port in sorted(ports, key=end_of, reverse=True):
                    _disconnect(rewiring, port)

    def splice(self, node: GraphNode, wire: Wire) -> None:
        """Puts a node that has no wires into a wire."""
        if self.is_editable():
            with self.step(f"Insert {node.head.name}") as rewiring:
                if self.workspace.positions:
                    x, y = wire.source.at
                    self.placer.squeeze_in(node, (x - wire.source.offset, y + ROW_GAP))
                inlet = end_of((node.bottoms or [node.spare or node.tops[0]])[0])
                first, *others = ends_of(wire.target)
                for other in others:
                    rewiring.connect(end_of(node.tops[0]), other)
                rewiring.splice([inlet], end_of(node.tops[0]), first)

    # Layers

    def move(self, places: Mapping[GraphNode, Point], merge: object = None) -> None:
        if self.is_editable():
            with self.workspace.attempt("Move", merge):
                self.placer.pin(places)

    def lay_out(self) -> None:
        with self.workspace.attempt("Lay Out"):
            self.workspace.positions = {}

    def delete(self, layers: Sequence[int], *, heal: bool = True) -> None:
        if not layers or not self.is_editable():
            return
        doomed = set(layers)
        names = {
            each.param.name for each in self.workspace.definition.layers if each.index in doomed
        }
        title = f"Delete {min(names)}" if len(layers) == 1 else f"Delete {len(layers)} Layers"

        def work(rewiring: Rewiring) -> bool:
            leaves_gap = not heal or not all(rewiring.links.bottoms[index] for index in layers)
            rewiring.delete(layers, heal=heal)
            return leaves_gap

        def arrange(leaves_gap: bool) -> None:
            if leaves_gap:
                self.placer.pin()

        self.perform(title, len(layers), work, arrange, lambda _: self._offer_twins(names, heal))

    def _offer_twins(self, names: set[str], heal: bool) -> None:
        twins = [
            layer.index
            for layer in self.workspace.definition.layers
            if layer.param.name in names
            and layer.index is not None
            and self.workspace.analysis.report_at(layer.index) is None
        ]
        if twins:
            message = "A layer of the same name is still there in the other phase."
            self.offer(message, "Delete It Too", partial(self.delete, twins, heal=heal), "note")

    def toggle_bypass(self, layers: Sequence[int]) -> None:
        """Bypasses them, or restores them if all are bypassed."""
        if not layers or not self.is_editable():
            return
        workspace, restores = self.workspace, self.scene.bypassed.keys() >= set(layers)
        with workspace.attempt("Restore" if restores else "Bypass"):
            for report in map(workspace.analysis.report_at, layers):
                if report and (any(report.loss_weights) or report.traits.takes_class_labels):
                    message = "It measures the net, and passes no data on. Delete it instead."
                    raise NetbrewError(message, layer=report.name)
            (bypassing.restore if restores else bypassing.bypass)(workspace.net, layers)
            self._keep_layout()
        workspace.select(layers)

    def _keep_layout(self) -> None:
        """After an edit that changed layers beyond recognition, but left each at its index."""
        workspace, old, new = (
            self.workspace,
            self.scene.keys,
            layer_keys(self.workspace.net.definition()),
        )
        renamed = {key: new[index] for index, key in old.items()}
        workspace.positions = {renamed.get(k, k): at for k, at in workspace.positions.items()}
        workspace.annotations = workspace.annotations.followed(
            renamed, list(renamed), list(new.values())
        )

    def toggle_in_place(self, index: int) -> None:
        layer = self.workspace.layer(index)
        if layer is None or not self.is_editable():
            return
        with self.step("Switch In-Place") as rewiring:
            wanted = not rewiring.links.is_in_place(LayerSlot(index, 0))
            kind = layer_types().get(layer.param.type)
            if wanted and kind is not None and not kind.in_place:
                raise NetbrewError(f"{kind.type} layers cannot work in place.")
            rewiring.set_in_place(index, wanted)

    def add_top(self, node: GraphNode) -> None:
        index, param = node.layer, node.head.param
        if index is not None and self.is_editable():
            with self.step("Add Top") as rewiring:
                kind = kind_of(node.head)
                role = kind.top_ports.role(len(param.top)) if kind else "top"
                wanted = f"{param.name}_{role}".replace(" ", "_") if param.top else param.name
                name = unique_name(wanted, rewiring.links.names() - {param.name})
                self.workspace.net.set_field(index, f"top[{len(param.top)}]", name)

    def rename_layer(self, index: int, name: str) -> None:
        """A top that is named after the layer is renamed with it."""
        if self.is_editable():
            with self.step("Rename Layer") as rewiring:
                links = rewiring.links
                old = links.params[index].name
                rewiring.rename_layer(index, name)
                is_eponymous = links.bottoms[index] and links.tops[index] == [old]
                if is_eponymous and not any(name in tops for tops in links.tops.values()):
                    rewiring.rename_blob(old, name)

    def rename_blob(self, old: str, name: str) -> None:
        if self.is_editable():
            with self.step("Rename Blob") as rewiring:
                rewiring.rename_blob(old, name)

    def _misfit(self, top: Port, bottom: Port, replacing: Wire | None) -> str:
        """What the reader would newly complain of. Raises if there can be no such wire."""
        trial = copy.copy(self.workspace.net)
        rewiring = Rewiring(trial)
        _reconnect(rewiring, top, bottom, replacing)
        analysis = analyse(
            trial.definition(),
            self.workspace.phase,
            sample_shape=self.workspace.sample_shape,
            earlier=self.workspace.analysis,
        )
        report = analysis.report_at(rewiring.index(end_of(bottom).layer))
        if report is None or report.layer is None or None in report.bottom_shapes:
            return ""  # it is not fully connected yet, so nothing can be said
        known = {problem.message for problem in bottom.report.problems}
        return next(
            (p.message for p in errors_among(report.problems) if p.message not in known), ""
        )


def _reconnect(rewiring: Rewiring, top: Port, bottom: Port, replacing: Wire | None) -> None:
    for end in ends_of(bottom):
        rewiring.connect(end_of(top), end)
    if replacing is not None and replacing.target is not bottom:
        for port in (*reversed(replacing.target.hidden), replacing.target):
            _disconnect(rewiring, port)


def _disconnect(rewiring: Rewiring, bottom: Port) -> None:
    """Where all bottoms play the same part, as in Concat, no place needs keeping."""
    kind = kind_of(bottom.report)
    is_one_of_many = kind is not None and kind.bottom_ports.unlimited
    later = range(bottom.slot, len(bottom.report.param.bottom))
    roles = {kind.bottom_ports.role(slot) for slot in later if kind}
    rewiring.disconnect(end_of(bottom), close_gap=is_one_of_many and len(roles) == 1)
