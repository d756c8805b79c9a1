"""A run: a stream of events with a command queue. Only a new rate changes its result."""

from __future__ import annotations

import math
import queue
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from netbrew.analysis.learning_rate import learning_rate
from netbrew.errors import NetbrewError, Problem
from netbrew.jit.cache import CompilationCancelled, cancellable
from netbrew.net.outputs import outputs_of
from netbrew.solver.solver import Solver, Stage
from netbrew.training import commands, events
from netbrew.training.commands import Command, Stride
from netbrew.training.debugger import Debugger
from netbrew.training.divergence import DivergedError, DivergenceMonitor, about, find_non_finite
from netbrew.training.events import Event, Outcome, Paused
from netbrew.training.plan import Plan, check_snapshot_place, describe, prepare
from netbrew.training.watching import GuardedWatcher, Watcher


class Run:
    """`send` and `add_watcher` are for any thread; the rest is for the one that trains."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.solver: Solver | None = None
        self.snapshot_prefix: Path | None = None  # in place of the solver's own
        self.watcher_faults: list[Exception] = []
        self._inbox: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._watchers: tuple[Watcher, ...] = ()
        self._debugger = Debugger()
        self._paused = self._stopping = self._closing = self._snapshot_wanted = False
        self._stop_sent = self._has_trained = False
        self._unwatched = (
            False  # a watcher skipped the last iteration, so a halt waits for one more
        )
        self._halt: Paused | None = None  # the debugger's, due when the iteration ends
        self._rate_scales = dict(plan.rate_scales)
        self._rate_wanted: commands.SetRate | None = None
        self._snapshot_at: int | None = None
        self._clock_start: float | None = None
        # What the test nets carried before this iteration's test, which a resumed run repeats.
        self._before_test: list[tuple[NDArray[Any], NDArray[Any]]] = []

    def send(self, command: Command) -> None:
        """Safe in a signal handler too."""
        if isinstance(command, commands.Stop):
            self._stop_sent = True
        self._inbox.put(command)

    def add_watcher(self, watcher: Watcher) -> None:
        self._watchers = (*self._watchers, GuardedWatcher(watcher, self.watcher_faults))

    def events(self) -> Iterator[Event]:
        """Builds the solver and trains. The last event is `Ended`, whatever the user's files."""
        problems: tuple[Problem, ...] = ()
        try:
            with cancellable(lambda: self._stop_sent and not self._has_trained):
                self.solver = yield from prepare(self.plan)
                yield describe(self.solver)
                if self.snapshot_prefix is None:
                    check_snapshot_place(self.solver)
                self._clock_start = time.monotonic()
                outcome = yield from self._train(self.solver)
        except CompilationCancelled:  # with nothing learnt, Stop need not wait for the compiler
            outcome = Outcome.STOPPED
        except DivergedError as error:
            outcome, problems = Outcome.DIVERGED, error.problems
        except NetbrewError as error:
            outcome, problems = Outcome.FAILED, error.problems
        except MemoryError:
            problem = Problem("error", "Memory ran out. Use a smaller batch or net.")
            outcome, problems = Outcome.FAILED, (problem,)
        if self.solver is not None:
            self._rest(self.solver)
        iteration = 0 if self.solver is None else self.solver.iter
        yield events.Ended(outcome, iteration, self._seconds, problems)

    def linger(self) -> None:
        """After the end, answers calls about the trained net until `Close` comes."""
        while not self._closing:
            command = self._inbox.get()
            if isinstance(command, commands.Close):
                break
            if isinstance(command, commands.Call):
                command.future.cancel() if self.solver is None else command.perform(self.solver)

    def close(self) -> None:
        """Releases the solver's files and threads, and cancels the calls that still wait."""
        solver, self.solver = self.solver, None
        if solver is not None:
            solver.close()
        while not self._inbox.empty():
            if isinstance(command := self._inbox.get(), commands.Call):
                command.future.cancel()

    @property
    def _seconds(self) -> float:
        return 0.0 if self._clock_start is None else time.monotonic() - self._clock_start

    def _train(self, solver: Solver) -> Generator[Event, None, Outcome]:
        monitor = DivergenceMonitor(solver)
        solver.skips_hopeless_update = True  # so that the pass that failed can be inspected
        while solver.iter < solver.param.max_iter:
            yield from self._between_iterations(solver, monitor)
            if solver.test_due and not self._stopping:
                yield from self._test(solver)
                yield from self._between_iterations(solver, monitor)
            if self._stopping and (solver.test_due or not self._unwatched):
                break
            yield from self._iterate(solver, monitor)
            self._snapshot_wanted |= solver.snapshot_due and solver.iter < solver.param.max_iter
        monitor.check_end(solver.iter)
        if solver.iter < solver.param.max_iter:
            if solver.iter > 0:
                yield from self._snapshot(solver)
            return Outcome.STOPPED
        yield from self._finish(solver)
        return Outcome.FINISHED

    def _finish(self, solver: Solver) -> Iterator[Event]:
        param = solver.param
        if param.snapshot_after_train or solver.snapshot_due or self.snapshot_prefix:
            yield from self._snapshot(solver)
        if self.plan.final_loss and param.display > 0 and solver.iter % param.display == 0:
            yield events.FinalLoss(solver.iter, solver.net.executor.forward())
        if solver.test_due:
            self._obey(commands.Resume(), solver)
            yield from self._test(solver)

    def _between_iterations(self, solver: Solver, monitor: DivergenceMonitor) -> Iterator[Event]:
        """Only here is the solver's state whole, so only here are snapshots taken."""
        self._obey_waiting(solver)
        yield from self._do_chores(solver, monitor)
        halt, self._halt = self._halt, None
        if halt or (self._paused and not self._unwatched):
            pause = halt or Paused(solver.iter)
            yield from self._hold(solver, pause, lambda: self._do_chores(solver, monitor))

    def _do_chores(self, solver: Solver, monitor: DivergenceMonitor) -> Iterator[Event]:
        yield from self._change_rate(solver)
        if self._snapshot_wanted and not monitor.at_cap:
            self._snapshot_wanted = False
            try:
                yield from self._snapshot(solver)
            except NetbrewError as error:  # to stop now would lose more than a snapshot
                cause = error.problems[0]
                message = f"No snapshot of iteration {solver.iter}, but training goes on. "
                yield events.Noted(Problem("warning", message + cause.message, cause.file))

    def _iterate(self, solver: Solver, monitor: DivergenceMonitor) -> Iterator[Event]:
        iteration, rate = solver.iter, solver.rate
        self._before_test = []
        debugging = self._debugger.wants_steps
        ending = self._paused or self._stopping or iteration + 1 >= solver.param.max_iter
        everyone = self._watchers
        watchers = [each for each in everyone if each.wants_steps(solver, debugging or ending)]
        self._unwatched = len(watchers) < len(everyone) and not (debugging or ending)
        loss = (
            (yield from self._walk(solver, watchers)) if debugging or watchers else solver.iterate()
        )
        self._has_trained = True
        spike = monitor.check(iteration, loss, rate)
        display = solver.param.display
        shown = display > 0 and iteration % display == 0
        outputs = tuple(outputs_of(solver.net)) if shown else None
        yield events.Iterated(iteration, loss, rate, self._seconds, outputs, solver.smoothed_loss)
        if spike is not None:
            yield events.Noted(spike)
        if self._debugger.stride is Stride.ITERATION and self._halt is None:
            self._halt = Paused(solver.iter)

    def _walk(self, solver: Solver, watchers: list[Watcher]) -> Generator[Event, None, float]:
        iteration = solver.iter
        for step in solver.walk():
            for watcher in watchers:
                watcher.on_step(solver, step)
            if not step.done:
                continue
            self._obey_waiting(solver)
            halt = None if self._stopping else self._debugger.halt_after(solver, step, iteration)
            if halt and step.stage is Stage.UPDATE and not halt.reason:
                self._halt = halt  # nothing is left to do, so let the iteration be counted first
            elif halt:
                yield from self._hold(solver, halt)
        return solver.loss

    def _test(self, solver: Solver) -> Iterator[Event]:
        self._before_test = [
            (array, array.copy())
            for net in solver.test_nets
            for node in net.nodes
            for array in node.layer.carried_state().values()
        ]
        for index, net in enumerate(solver.test_nets):
            yield events.Testing(solver.iter, index)
            batches = solver.walk_test(index)
            try:
                while True:
                    next(batches)
                    self._obey_waiting(solver)
                    if self._paused:
                        yield from self._hold(solver, Paused(solver.iter))
                    if self._stopping:
                        return
            except StopIteration as end:
                outputs = tuple(end.value)
            yield events.Tested(solver.iter, index, outputs, self._seconds)
            # Before any training BatchNorm has no statistics, and its overflow means nothing.
            finite = all(math.isfinite(output.value) for output in outputs)
            if not finite and solver.iter > 0 and (found := find_non_finite(net)):
                message = (
                    f"The test at iteration {solver.iter} met a non-finite value {found.where}. "
                    "Check the test data, and that it is scaled like the training data."
                )
                yield events.Noted(about(found.node, Problem("warning", message)))

    def _snapshot(self, solver: Solver) -> Iterator[Event]:
        if self._snapshot_at != solver.iter:
            with _swapped(self._before_test):
                state = solver.snapshot(self.snapshot_prefix)
            self._snapshot_at = solver.iter
            yield events.Snapshotted(solver.iter, state)

    def _change_rate(self, solver: Solver) -> Iterator[Event]:
        if solver.iter in self._rate_scales:
            solver.rate_scale = self._rate_scales.pop(solver.iter)
        wanted, self._rate_wanted = self._rate_wanted, None
        if wanted is None:
            return
        rate, scheduled = wanted.rate, learning_rate(solver.param, solver.iter)
        if wanted.is_base and scheduled > 0:
            rate *= scheduled / solver.param.base_lr
        if scheduled > 0 and 0 <= rate < math.inf:
            solver.rate_scale = rate / scheduled
            self._rate_scales.clear()
            self._snapshot_at = None  # one of this iteration would hold the old rate
            yield events.RateChanged(solver.iter, rate, solver.rate_scale)
        else:
            message = f"The learning rate cannot be scaled from {scheduled:g} to {rate:g}."
            yield events.Noted(Problem("warning", message))

    def _hold(
        self, solver: Solver, pause: Paused, chores: Callable[[], Iterable[Event]] = tuple
    ) -> Iterator[Event]:
        if self._stopping:
            return
        self._paused = not self._debugger.arrive(pause)
        self._rest(solver)
        began = time.monotonic()
        yield pause
        while self._paused:
            self._obey(self._inbox.get(), solver)
            yield from chores()
        if self._clock_start is not None:
            self._clock_start += time.monotonic() - began
        yield events.Resumed()

    def _rest(self, solver: Solver) -> None:
        for watcher in self._watchers:
            watcher.on_rest(solver)

    def _obey_waiting(self, solver: Solver) -> None:
        while not self._inbox.empty():
            self._obey(self._inbox.get(), solver)

    def _obey(self, command: Command, solver: Solver) -> None:
        match command:
            case commands.Pause() | commands.Resume() | commands.Stop():
                self._stopping |= isinstance(command, commands.Stop)
                self._closing |= isinstance(command, commands.Close)
                self._paused = isinstance(command, commands.Pause) and not self._stopping
                self._debugger.strides.clear()
            case commands.Advance(stride) if not self._stopping:
                self._paused = False
                self._debugger.strides.append(stride)
            case commands.Snapshot():
                self._snapshot_wanted = True
            case commands.SetRate():
                self._rate_wanted = command
            case commands.SetBreakpoints():
                self._debugger.breakpoints = command
            case commands.Call():
                command.perform(solver)


@contextmanager
def _swapped(pairs: list[tuple[NDArray[Any], NDArray[Any]]]) -> Iterator[None]:
    """Puts earlier values into live arrays for a while."""
    kept = [live.copy() for live, _ in pairs]
    for live, earlier in pairs:
        live[...] = earlier
    try:
        yield
    finally:
        for (live, _), values in zip(pairs, kept, strict=True):
            live[...] = values
