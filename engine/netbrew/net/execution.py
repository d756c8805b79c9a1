"""Runs a net's layers forward and backward.

Neighbouring layers that only launch kernels are recorded on one tape, and replayed in one call
that needs no GIL. Running one layer at a time replays the same launches.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

import numpy as np

from netbrew.blob import Blob
from netbrew.jit import Tape, thread_count
from netbrew.net.fusion import Chain, fuse
from netbrew.net.nodes import Node
from netbrew.net.passes import Task, make_tasks

_Step = tuple[Task, bool]  # and whether it goes backward


class Executor:
    def __init__(self, nodes: list[Node]) -> None:
        """The layers are set up and shaped already."""
        self._tasks = make_tasks(nodes)
        for task in self._tasks:
            task.settle()
        self._plans: dict[tuple[object, ...], list[_Stretch]] = {}

    def invalidate(self) -> None:
        """Call after changing what a layer was given, other than its blobs."""
        self._plans.clear()
        for task in self._tasks:
            task.layout = -1

    def reshape(self) -> None:
        for task in self._tasks:
            task.reshape()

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
        key = start, stop, forward, backward
        if key not in self._plans:
            tasks = self._tasks[start:stop]
            steps = [(task, False) for task in tasks if forward]
            steps += [(task, True) for task in tasks[::-1] if backward and task.node.need_backward]
            groups = itertools.groupby(steps, lambda step: step[0].replayable)
            self._plans[key] = [(_Recorded if r else _Stretch)(list(group)) for r, group in groups]
        loss = 0.0
        with np.errstate(all="ignore"):
            for stretch in self._plans[key]:
                stretch.run()
                for task in stretch.losses:
                    loss += task.loss()
        return loss


class _Stretch:
    """Steps that run one at a time, in Python."""

    def __init__(self, steps: list[_Step]) -> None:
        self._steps = steps
        self.losses = [t for t, back in steps if not back and any(t.node.layer.loss_weights)]

    def run(self) -> None:
        for task, backward in self._steps:
            if backward:
                task.reshape_for_backward()
            elif task.node.layer.reshapes_each_pass:
                task.reshape()
            else:
                task.reshape_if_stale()
            with task.node.blamed():
                task.backward() if backward else task.forward()


class _Recorded(_Stretch):
    def __init__(self, steps: list[_Step]) -> None:
        super().__init__(steps)
        self._tasks = list(dict.fromkeys(task for task, _ in steps))
        self._blobs: set[Blob] = {blob for task in self._tasks for blob in task.blobs}
        self._recorded_at: tuple[int, int] | None = None
        self._tape = Tape()

    def run(self) -> None:
        if self._recorded_at != self._state():
            self._record()
        self._tape.play()

    def _state(self) -> tuple[int, int]:
        """Changes whenever the tape would."""
        layouts = sum([blob.layout for blob in self._blobs])
        return layouts + sum([task.reshapes for task in self._tasks]), thread_count()

    def _record(self) -> None:
        self._tape, self._recorded_at = Tape(), None  # first, to let go of outgrown memory
        for task in self._tasks:
            task.reshape_if_stale()
        for work in fuse([task for task, backward in self._steps if not backward], False):
            self._add(work, work.forward)
        for work in fuse([task for task, backward in self._steps[::-1] if backward], True)[::-1]:
            self._add(work, work.backward)
        for task in self._tasks:  # memory that came at first use calls for no new reshape
            task.layout = task.current_layout()
        self._recorded_at = self._state()

    def _add(self, work: Task | Chain, launch: Callable[[], None]) -> None:
        node = (work.tasks[0] if isinstance(work, Chain) else work).node
        with node.blamed(), Tape().recording() as tape:
            launch()
        tape.checks = [functools.partial(_check, node, check) for check in tape.checks]
        self._tape.extend(tape)


def _check(node: Node, check: Callable[[], None]) -> None:
    with node.blamed():
        check()
