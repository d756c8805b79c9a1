"""Solver: trains a net, tests it and takes snapshots."""

from __future__ import annotations

import enum
import logging
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from numpy.typing import NDArray

from netbrew.analysis.learning_rate import learning_rate, steps_taken
from netbrew.analysis.memory import require_room
from netbrew.analysis.solver_nets import find_weights, plan_nets, weight_names
from netbrew.analysis.solver_settings import check_settings
from netbrew.errors import NetbrewError, errors_among
from netbrew.net.net import Net, log_problems
from netbrew.net.outputs import Output, walk_test
from netbrew.net.weight_files import StoredBlob, read_weights
from netbrew.net.weights import WeightReport, load_weights
from netbrew.proto.caffe_pb2 import SolverParameter
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.prototxt.reading import read_solver
from netbrew.solver import debug_info
from netbrew.solver.state import Position, State, read_state, write_state
from netbrew.solver.updates import Updater, history_depth
from netbrew.util import files
from netbrew.util.seeding import next_seed

log = logging.getLogger(__name__)


class Stage(enum.Enum):
    FORWARD = "forward"
    BACKWARD = "backward"
    UPDATE = "update"


class Step(NamedTuple):
    stage: Stage
    index: int | None  # type: ignore[assignment]  # in `net.nodes`; None for the update
    done: bool


class Solver:
    """Made by `get_solver(file)`, or by a subclass, which overrides the file's `type`."""

    _type: ClassVar[str | None] = None

    def __init__(self, solver_file: files.StrPath) -> None:
        self._build(read_solver(solver_file), None, None, allow_python=True)
        problems = [*self.definition.problems, *check_settings(self.definition)]
        log_problems(problems + self.net.analysis.problems)

    @classmethod
    def build(
        cls,
        definition: SolverDefinition,
        net: NetDefinition | None = None,
        *,
        seed: int | None = None,
        allow_python: bool = False,
    ) -> Self:
        """`net` stands in for the file that the solver names, and `seed` for its random_seed."""
        solver = cls.__new__(cls)
        solver._build(definition, net, seed, allow_python)
        return solver

    def _build(
        self,
        definition: SolverDefinition,
        net: NetDefinition | None,
        seed: int | None,
        allow_python: bool,
    ) -> None:
        self.param = param = SolverParameter()
        param.CopyFrom(definition.param)
        if self._type is not None:
            param.type = self._type
        self.definition = definition = replace(definition, param=param)
        if errors := errors_among(definition.problems) or errors_among(check_settings(definition)):
            raise NetbrewError(errors)
        if seed is None:
            seed = param.random_seed if param.random_seed >= 0 else next_seed()
        self.seed = seed
        analyses = [plan.analyse(seed) for plan in plan_nets(definition, net)]
        if errors := errors_among(each for analysis in analyses for each in analysis.problems):
            raise NetbrewError(dict.fromkeys(errors))
        require_room(
            analyses[0], backward=True, histories=history_depth(param.type), beside=analyses[1:]
        )

        self.iter = 0
        self.rate_scale = 1.0  # multiplies the schedule, for a change of rate in mid-run
        self.finite = True  # whether every weight was, after the last update
        # Whether a loss that is not finite leaves the weights as they were, for a post-mortem.
        self.skips_hopeless_update = False
        self._callbacks: list[tuple[Callable[[], object], Callable[[], object]]] = []
        self._recent_losses: deque[float] = deque(maxlen=param.average_loss)
        self.net = Net.from_analysis(analyses[0], allow_python=allow_python)
        self.test_nets: list[Net] = []
        try:
            for analysis in analyses[1:]:
                self.test_nets.append(Net.from_analysis(analysis, allow_python=allow_python))
                self.test_nets[-1].share_with(self.net)
            self.weight_reports = [
                (name, self.load_weights(find_weights(definition, name)))
                for name in weight_names(definition)
            ]
        except BaseException:
            self.close()
            raise
        self._updater = Updater(param, self.net.parameters)
        self.history = self._updater.history

    @property
    def rate(self) -> float:
        return learning_rate(self.param, self.iter) * self.rate_scale

    @property
    def loss(self) -> float:
        """Of the last iteration; NaN before the first."""
        return self._recent_losses[-1] if self._recent_losses else float("nan")

    @property
    def smoothed_loss(self) -> float:
        """The mean over the last `average_loss` iterations."""
        losses = self._recent_losses
        return sum(losses) / len(losses) if losses else float("nan")

    @property
    def test_due(self) -> bool:
        """Whether the test nets run before the coming iteration."""
        wanted = self.iter > 0 or self.param.test_initialization
        return bool(self.test_nets) and wanted and self.iter % self.param.test_interval == 0

    @property
    def snapshot_due(self) -> bool:
        """Whether a snapshot follows the iteration just done."""
        return self.param.snapshot > 0 and self.iter > 0 and self.iter % self.param.snapshot == 0

    # pycaffe's calls

    def step(self, iterations: int) -> None:
        """Trains on, with the tests and snapshots that fall due, whatever max_iter says."""
        for _ in range(iterations):
            self._test_if_due()
            iteration, rate, displayed = self.iter, self.rate, self._display_due
            self.iterate()
            if displayed:
                log.info("Iteration %d, loss = %g", iteration, self.smoothed_loss)
                log.info("Iteration %d, lr = %g", iteration, rate)
            if self.snapshot_due:
                self.snapshot()

    def solve(self, resume_file: files.StrPath | None = None) -> None:
        """Trains up to max_iter."""
        if resume_file is not None:
            self.restore(resume_file)
        self.step(self.param.max_iter - self.iter)
        if self.param.snapshot_after_train and not self.snapshot_due:
            self.snapshot()
        self._test_if_due()

    def add_callback(
        self, on_start: Callable[[], object], on_gradients_ready: Callable[[], object]
    ) -> None:
        """In each iteration, one is called before the passes and one before the update."""
        self._callbacks.append((on_start, on_gradients_ready))

    def share_weights(self, net: Net) -> None:
        """From now on `net` uses the very weights that are being trained."""
        net.share_with(self.net)

    def apply_update(self) -> None:
        """Turns the gradients in the net into one step, and counts an iteration."""
        self.finite = self._updater.apply(self.rate, self.iter)
        self.iter += 1

    def snapshot(self, prefix: files.StrPath | None = None) -> Path:
        """Writes `<prefix>_iter_N.caffemodel` and `.solverstate`, and gives the latter's path."""
        hdf5 = self.param.snapshot_format == SolverParameter.HDF5
        stem = f"{prefix or self.snapshot_prefix}_iter_{self.iter}"
        ending = ".h5" if hdf5 else ""
        weights_file, path = f"{stem}.caffemodel{ending}", Path(f"{stem}.solverstate{ending}")
        with suppress(OSError, ValueError):  # writing there next gives the reason
            path.parent.mkdir(parents=True, exist_ok=True)
        log.info("Snapshotting to %s", weights_file)
        (self.net.save_hdf5 if hdf5 else self.net.save)(weights_file, self.param.snapshot_diff)
        position = Position(self.seed, self.rate_scale, list(self._recent_losses), self._carried())
        history = [StoredBlob(blob.data) for blob in self.history]
        step = steps_taken(self.param, max(self.iter - 1, 0))
        write_state(path, State(self.iter, weights_file, history, step, position), hdf5)
        return path

    def restore(self, state_file: files.StrPath) -> None:
        """Goes on from a .solverstate, at the same sample and with the same random numbers."""
        path = Path(state_file)
        state = read_state(path)
        if len(state.history) != len(self.history) or not all(
            stored.fits(blob.shape)
            for stored, blob in zip(state.history, self.history, strict=True)
        ):
            raise NetbrewError(
                "The snapshot was taken with another net or solver type, or is cut short: its "
                f"{len(state.history)} history blobs do not match the {len(self.history)} here. "
                "Resume with the files it came from, or start from its caffemodel with --weights.",
                file=path,
            )
        if state.weights_file:
            # The one beside it first, since snapshots get moved and names get reused.
            name = files.namesake(state.weights_file, path.parent) or state.weights_file
            self.load_weights(files.require(name, path.parent, "snapshot's caffemodel", file=path))
        for stored, blob in zip(state.history, self.history, strict=True):
            blob.data[...] = stored.values.reshape(blob.shape)
        self.iter, self.finite = state.iteration, True
        self._return_to(state.position)

    # One iteration or test at a time, for a run

    def iterate(self) -> float:
        """Forward, backward and update, with no test or snapshot. Gives the loss."""
        if self._debug_due:
            deque(self.walk(), maxlen=0)
            return self.loss
        executor, loss = self.net.executor, 0.0
        self._start_iteration()
        for _ in range(self.param.iter_size):
            loss += executor.forward_backward()
        self._recent_losses.append(loss / self.param.iter_size)
        self._finish_iteration()
        return self.loss

    def walk(self) -> Iterator[Step]:
        """The same iteration, to the bit, stopping before and after each of its parts."""
        executor, nodes, loss = self.net.executor, self.net.nodes, 0.0
        self._start_iteration()
        for _ in range(self.param.iter_size):
            pass_loss = 0.0
            for index in range(len(nodes)):
                yield Step(Stage.FORWARD, index, False)
                pass_loss += executor.forward(index, index + 1)
                self._debug(debug_info.after_forward(nodes[index]))
                yield Step(Stage.FORWARD, index, True)
            loss += pass_loss
            for index in reversed(range(len(nodes))):
                if nodes[index].need_backward:
                    yield Step(Stage.BACKWARD, index, False)
                    executor.backward(index, index + 1)
                    self._debug(debug_info.after_backward(nodes[index]))
                    yield Step(Stage.BACKWARD, index, True)
        self._recent_losses.append(loss / self.param.iter_size)
        yield Step(Stage.UPDATE, None, False)
        self._finish_iteration()
        yield Step(Stage.UPDATE, None, True)

    def walk_test(self, index: int = 0) -> Generator[int, None, list[Output]]:
        self.test_nets[index].share_with(self.net)  # a script may have given that net other blobs
        return walk_test(self.test_nets[index], self.param.test_iter[index], self.param)

    def test(self, index: int = 0) -> list[Output]:
        """The mean of each output of a test net over its `test_iter` batches."""
        batches = self.walk_test(index)
        while True:
            try:
                next(batches)
            except StopIteration as finished:
                outputs: list[Output] = finished.value
                return outputs

    def load_weights(self, path: files.StrPath) -> WeightReport:
        """Into the training net, and into any layer that only a test net has."""
        stored = read_weights(path)
        for net in self.test_nets:
            load_weights(net.layers, stored, Path(path))
        report = load_weights(self.net.layers, stored, Path(path))
        log.info("%s: %s", path, report)
        return report

    @property
    def snapshot_prefix(self) -> str:
        """With none, or only a folder, snapshots are named after the solver's file."""
        prefix, file = self.param.snapshot_prefix, self.definition.path
        if prefix and not prefix.endswith(("/", "\\")) and not os.path.isdir(prefix):  # noqa: PTH112
            return prefix
        if not prefix and file is not None:
            return str(file.with_suffix(""))
        return str(Path(prefix, "solver" if file is None else file.stem))

    def close(self) -> None:
        for net in (self.net, *self.test_nets):
            net.close()

    def _start_iteration(self) -> None:
        self._updater.clear()
        for on_start, _ in self._callbacks:
            on_start()

    def _finish_iteration(self) -> None:
        for _, on_gradients_ready in self._callbacks:
            on_gradients_ready()
        if self.skips_hopeless_update and not math.isfinite(self.loss):
            self.iter += 1
        else:
            self.apply_update()

    @property
    def _display_due(self) -> bool:
        return self.param.display > 0 and self.iter % self.param.display == 0

    @property
    def _debug_due(self) -> bool:
        return (
            self.param.debug_info or self.net.definition.header.debug_info
        ) and self._display_due

    def _debug(self, lines: Iterator[str]) -> None:
        for line in lines if self._debug_due else ():
            debug_info.log.info("%s", line)

    def _test_if_due(self) -> None:
        for index in range(len(self.test_nets) if self.test_due else 0):
            log.info("Iteration %d, Testing net (#%d)", self.iter, index)
            outputs = self.test(index)
            if self.param.test_compute_loss:
                log.info("Test loss: %g", sum(each.value * each.loss_weight for each in outputs))
            for number, output in enumerate(outputs):
                log.info("    Test net output #%d: %s = %g", number, output.name, output.value)

    def _carried(self) -> dict[str, NDArray[Any]]:
        return {
            f"{number}/{index}/{key}": array
            for number, net in enumerate((self.net, *self.test_nets))
            for index, layer in enumerate(net.layers)
            for key, array in layer.carried_state().items()
        }

    def _return_to(self, position: Position | None) -> None:
        self._recent_losses.clear()
        if position is None:  # the iteration still tells how much data was read
            for layer in self.net.layers:
                layer.position[...] = self.iter * self.param.iter_size
            return
        self.seed, self.rate_scale = position.seed, position.rate_scale
        self._recent_losses.extend(position.recent_losses)
        for net in (self.net, *self.test_nets):
            net.reseed(position.seed)
        for key, live in self._carried().items():
            stored = position.arrays.get(key)
            if stored is not None and (stored.shape, stored.dtype) == (live.shape, live.dtype):
                live[...] = stored
