"""Runs a net's layers forward and backward.

Neighbouring layers that only launch kernels are recorded on one tape, and replayed in one call
that needs no GIL. Running one layer at a time replays the same launches.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from netbrew.blob import Blob
from netbrew.jit import Tape, thread_count
from netbrew.net.fusion import FusedLayers, fuse
from netbrew.net.nodes import Node
from netbrew.net.runners import NodeRunner, make_runners

_Step = tuple[NodeRunner, bool]  # and whether it goes backward


class Executor:
    def __init__(self, nodes: list[Node]) -> None:
        """The layers are set up and shaped already."""
        self._runners = make_runners(nodes)
        for runner in self._runners:
            runner.after_reshape()
        self._plans: dict[tuple[object, ...], list[_Segment]] = {}
        # By "before" or "after", and whether backward. Each is called with a layer's place.
        self.hooks: defaultdict[tuple[str, bool], list[Callable[[int], object]]] = defaultdict(list)

    def invalidate(self) -> None:
        """Call after changing what a layer was given, other than its blobs."""
        self._plans.clear()
        for runner in self._runners:
            runner.layout = -1

    def reshape(self) -> None:
        for runner in self._runners:
            runner.reshape()

    def forward(self, start: int = 0, stop: int | None = None) -> float:
        """Runs `nodes[start:stop]`, and gives their share of the loss."""
        return self._run(start, stop, True, False)

    def backward(self, start: int = 0, stop: int | None = None) -> None:
        """Runs `nodes[start:stop]` from last to first."""
        self._run(start, stop, False, True)

    def forward_backward(self) -> float:
        """Both whole passes, with no return to Python between them."""
        return self._run(0, None, True, True)

    def _run(self, start: int, stop: int | None, forward: bool, backward: bool) -> float:
        if not self.hooks:
            return self._run_plan(start, stop, forward, backward)
        loss, places = 0.0, range(len(self._runners))[start:stop]
        for goes_back in [False] * forward + [True] * backward:
            for place in reversed(places) if goes_back else places:
                for hook in self.hooks["before", goes_back]:
                    hook(place)
                loss += self._run_plan(place, place + 1, not goes_back, goes_back)
                for hook in self.hooks["after", goes_back]:
                    hook(place)
        return loss

    def _run_plan(self, start: int, stop: int | None, forward: bool, backward: bool) -> float:
        key = start, stop, forward, backward
        if key not in self._plans:
            runners = self._runners[start:stop]
            steps = [(runner, False) for runner in runners if forward]
            steps += [
                (runner, True) for runner in runners[::-1] if backward and runner.node.need_backward
            ]
            groups = itertools.groupby(steps, lambda step: step[0].replayable)
            self._plans[key] = [
                (_RecordedSegment if replayable else _Segment)(list(group))
                for replayable, group in groups
            ]
        loss = 0.0
        with np.errstate(all="ignore"):
            for segment in self._plans[key]:
                segment.run()
                for runner in segment.losses:
                    loss += runner.loss()
        return loss


class _Segment:
    """Consecutive steps of a pass, run one at a time in Python."""

    def __init__(self, steps: list[_Step]) -> None:
        self._steps = steps
        self.losses = [t for t, back in steps if not back and any(t.node.layer.loss_weights)]

    def run(self) -> None:
        for runner, backward in self._steps:
            if backward:
                runner.reshape_for_backward()
            elif runner.node.layer.reshapes_each_pass:
                runner.reshape()
            else:
                runner.reshape_if_stale()
            with runner.node.blamed():
                runner.backward() if backward else runner.forward()


class _RecordedSegment(_Segment):
    """Consecutive steps whose kernel launches are replayed from one tape."""

    def __init__(self, steps: list[_Step]) -> None:
        super().__init__(steps)
        self._runners = list(dict.fromkeys(runner for runner, _ in steps))
        self._blobs: set[Blob] = {blob for runner in self._runners for blob in runner.blobs}
        self._recorded_at: tuple[int, int] | None = None
        self._tape = Tape()

    def run(self) -> None:
        if self._recorded_at != self._state():
            self._record()
        self._tape.play()

    def _state(self) -> tuple[int, int]:
        """Changes when a shape, an address or the thread count makes the tape stale."""
        layouts = sum([blob.layout for blob in self._blobs])
        return layouts + sum([runner.reshapes for runner in self._runners]), thread_count()

    def _record(self) -> None:
        self._tape, self._recorded_at = Tape(), None  # first, to let go of outgrown memory
        for runner in self._runners:
            runner.reshape_if_stale()
        for work in fuse([runner for runner, backward in self._steps if not backward], False):
            self._add(work, work.forward)
        for work in fuse([runner for runner, backward in self._steps[::-1] if backward], True)[
            ::-1
        ]:
            self._add(work, work.backward)
        for runner in self._runners:  # memory that came at first use calls for no new reshape
            runner.layout = runner.current_layout()
        self._recorded_at = self._state()

    def _add(self, work: NodeRunner | FusedLayers, launch: Callable[[], None]) -> None:
        node = (work.runners[0] if isinstance(work, FusedLayers) else work).node
        with node.blamed(), Tape().recording() as tape:
            launch()
        tape.checks = [functools.partial(_check, node, check) for check in tape.checks]
        self._tape.extend(tape)


def _check(node: Node, check: Callable[[], None]) -> None:
    with node.blamed():
        check()
