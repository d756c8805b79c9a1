"""The open net and solver, with the one undo history and the one selection that all views share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.analysis.solver import analyse_solver
from netbrew.blob import Shape
from netbrew.data.source import postponing_slow_reads
from netbrew.diagram.annotations import Annotations
from netbrew.errors import NetbrewError, Problem, errors_among
from netbrew.project.project import Project
from netbrew.project.sidecar import Positions
from netbrew.proto.caffe_pb2 import TEST, TRAIN, NetState
from netbrew.prototxt.definition import LayerDefinition, NetDefinition
from netbrew.prototxt.document import Document
from netbrew.prototxt.identity import follow_layers, layer_keys
from netbrew_app.shell.undo_step import Contents, UndoStep
from netbrew_app.widgets.background import Latest


@dataclass(frozen=True)
class LayerTop:
    """A top of a layer, by the layer's index in the file."""

    layer: int | None  # of the producer; None for a blob made by the net's `input:` fields
    top: int


@dataclass(frozen=True)
class Selection:
    """Layers by their index in the file. With a wire, `layers` holds the wire's producer."""

    layers: tuple[int, ...] = ()
    blob: LayerTop | None = None

    @property
    def layer(self) -> int | None:
        """The layer that was selected last."""
        return self.layers[-1] if self.layers else None


class Workspace(QObject):
    changed = Signal()  # the text of the net or solver, the positions or the annotations
    analysed = Signal()  # `definition`, `analysis` or `problems`
    selection_changed = Signal()
    phase_changed = Signal()
    history_changed = Signal()
    loaded = Signal()  # another `project` is open
    runs_moved = Signal()  # by saving; `project.moved_runs` says where to
    revealed = Signal(object)  # a Problem that the user wants to be taken to
    refused = Signal(object)  # the NetbrewError that stopped an `attempt`

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project(Document("", "net"), Document("", "solver"))
        self.definition: NetDefinition = self.net.definition()  # the last that parsed
        self.selection = Selection()
        self.undo_stack = QUndoStack(self)
        self.undo_stack.setUndoLimit(2000)
        self.undo_stack.indexChanged.connect(self.history_changed)
        self._phase: int = TRAIN
        self._analyses: dict[int, NetAnalysis] = {}
        self._earlier: dict[int, NetAnalysis] = {}  # from before the last edits
        self._solver_problems: list[Problem] | None = None
        self._states = self._solvers_states()
        self._is_editing = False
        self._chosen_in_edit: Selection | None = None
        self._reading = Latest(self)

    # Documents

    @property
    def net(self) -> Document:
        return self.project.net

    @property
    def solver(self) -> Document:
        return self.project.solver

    @property
    def positions(self) -> Positions:
        return self.project.positions

    @positions.setter
    def positions(self, positions: Positions) -> None:
        self.project.positions = positions

    @property
    def annotations(self) -> Annotations:
        return self.project.annotations

    @annotations.setter
    def annotations(self, annotations: Annotations) -> None:
        """An edit that changes the text too gives the layers by their new keys."""
        self.project.annotations = annotations

    def load(
        self,
        net: Document,
        solver: Document | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.open(Project(net, solver or Document("", "solver"), dict(positions or {})))

    def open(self, project: Project) -> None:
        self.project = project
        self.definition = project.net.definition()
        self.selection = Selection()
        self._forget_analysis()
        self.undo_stack.clear()
        phase, self._phase = self._phase, self._phase_to_open_in()
        if self._phase != phase:
            self.phase_changed.emit()
        for signal in (self.loaded, self.changed, self.analysed, self.selection_changed):
            signal.emit()

    @contextmanager
    def edit(self, title: str, merge: Hashable = None) -> Iterator[None]:
        """Makes what happens inside one undo step, or nothing at all if it raises.

        Steps in a row with the same `merge` key become one. An edit inside another joins it.
        """
        if self._is_editing:
            yield
            return
        before = self._state()
        self._is_editing, self._chosen_in_edit = True, None
        try:
            yield
        except BaseException:
            self._put_back(before)
            raise
        finally:
            self._is_editing = False
        if self._state() == before:
            return
        selection = self.selection
        if self.net.text != before.net:
            self._follow_net(before)
        self.selection = self._chosen_in_edit or self.selection
        self.undo_stack.push(UndoStep(self._restore, title, before, self._state(), merge))
        self._announce(before, selection)

    @contextmanager
    def attempt(self, title: str, merge: Hashable = None) -> Iterator[None]:
        """An `edit` for gestures: a NetbrewError is shown to the user instead of raised."""
        try:
            with self.edit(title, merge):
                yield
        except NetbrewError as error:
            self.refused.emit(error)

    def take_back(self, merge: Hashable) -> None:
        """Undoes the last step, if it was made with this `merge` key."""
        last = self.undo_stack.command(self.undo_stack.index() - 1)
        if isinstance(last, UndoStep) and last.merge == merge:
            self.undo_stack.undo()

    def require_parsed(self) -> None:
        if not self.net.parses:
            first = next(iter(errors_among(self.net.definition().problems)), None)
            where = f" on line {first.line}" if first and first.line else ""
            raise NetbrewError(
                f"The prototxt has a syntax error{where}. Correct it or undo, and the graph can "
                "be edited again."
            )

    def layer(self, index: int | None) -> LayerDefinition | None:
        return next((layer for layer in self.definition.layers if layer.index == index), None)

    # Analysis

    @property
    def phase(self) -> int:
        return self._phase

    @phase.setter
    def phase(self, phase: int) -> None:
        if phase != self._phase:
            self._phase = phase
            self.phase_changed.emit()
            self.analysed.emit()

    @property
    def sample_shape(self) -> Shape | None:
        """What the user says one sample is, for a net whose data is missing."""
        return self.project.sample_shape

    @sample_shape.setter
    def sample_shape(self, shape: Shape | None) -> None:
        self.project.sample_shape = shape
        self.reanalyse()

    @property
    def analysis(self) -> NetAnalysis:
        return self.analysis_of(self._phase)

    def analysis_of(self, phase: int) -> NetAnalysis:
        if phase not in self._analyses:
            state = self._states[phase]
            with self.without_waiting():
                self._analyses[phase] = analyse(
                    self.definition,
                    phase,
                    level=state.level if state.HasField("level") else None,
                    stages=state.stage,
                    sample_shape=self.project.sample_shape,
                    earlier=self._earlier.pop(phase, None),
                )
            if not self.project.shows_hints:
                self._analyses[phase].drop_hints()
        return self._analyses[phase]

    @contextmanager
    def without_waiting(self) -> Iterator[None]:
        """An analysis inside leaves long list files to the background, and is redone after them."""
        with postponing_slow_reads() as reads:
            yield
        for path, read in reads.items():
            if not self._reading.has(str(path)):
                self._read_later(path, read)

    def _read_later(self, path: Path, read: Callable[[Callable[[], None]], object]) -> None:
        self._reading.request(
            lambda task: read(task.checkpoint), lambda _: self.reanalyse(), kind=str(path)
        )

    @property
    def net_problems(self) -> list[Problem]:
        """Those of both phases, or the syntax errors while the text is broken."""
        if not self.net.parses:
            return list(self.net.definition().problems)
        of_training = [problem for problem in self._solver_check() if not self._is_solvers(problem)]
        found = [*self.analysis_of(TRAIN).problems, *self.analysis_of(TEST).problems, *of_training]
        return list({_gist(problem): problem for problem in found}.values())

    @property
    def solver_problems(self) -> list[Problem]:
        """Those that are about the solver's text."""
        return list(filter(self._is_solvers, self._solver_check()))

    @property
    def problems(self) -> list[Problem]:
        return self.net_problems + self.solver_problems

    def reanalyse(self) -> None:
        """For when something outside the text has changed: a data file, or a document's path."""
        if self.net.parses:
            self.definition = self.net.definition()
        self._forget_analysis()
        self.analysed.emit()

    # Selection

    def select(self, layers: Iterable[int] = (), blob: LayerTop | None = None) -> None:
        chosen = tuple(dict.fromkeys(layers))
        if blob is not None and blob.layer is not None and not chosen:
            chosen = (blob.layer,)
        if Selection(chosen, blob) != self.selection:
            self.selection = Selection(chosen, blob)
            self.selection_changed.emit()

    def select_after_edit(self, layers: Iterable[int]) -> None:
        """Inside an edit, by the new indexes, so that views follow the edit and this together."""
        self._chosen_in_edit = Selection(tuple(layers))

    def reveal(self, problem: Problem) -> None:
        """Selects the problem's layer, in a phase that has it, and has the views show it."""
        index = problem.layer_index
        if index is not None and self.net.parses and self.layer(index) is not None:
            other = TEST if self._phase == TRAIN else TRAIN
            here, there = (
                _gist(problem) in map(_gist, self.analysis_of(phase).problems)
                for phase in (self._phase, other)
            )
            if there and not here:
                self.phase = other
            self.select([index])
        self.revealed.emit(problem)

    def _phase_to_open_in(self) -> int:
        """TRAIN, unless this is a deploy net that is whole only in TEST."""

        def errors(phase: int) -> int:
            return len(errors_among(self.analysis_of(phase).problems))

        is_for_testing = not self.solver.text.strip() and errors(TRAIN) > 0 and errors(TEST) == 0
        return TEST if is_for_testing else TRAIN

    def _solver_check(self) -> list[Problem]:
        if self._solver_problems is None:
            self._solver_problems = []
            if self.solver.text.strip():
                solver = self.solver.solver_definition()
                with self.without_waiting():
                    found = analyse_solver(
                        solver, self.definition, self.project.sample_shape
                    ).problems
                self._solver_problems = list(
                    found if self.project.shows_hints else errors_among(found)
                )
        return self._solver_problems

    def _is_solvers(self, problem: Problem) -> bool:
        if problem.layer is not None or problem in self.definition.problems:
            return False
        if self.solver.path != self.net.path:
            return problem.file == self.solver.path
        return problem.line is not None or problem.field is not None  # neither file is saved

    def _state(self) -> Contents:
        return Contents(self.net.text, self.solver.text, dict(self.positions), self.annotations)

    def _put_back(self, state: Contents) -> None:
        for document, text in ((self.net, state.net), (self.solver, state.solver)):
            if document.text != text:
                document.text = text
        self.positions, self.annotations = dict(state.positions), state.annotations

    def _restore(self, state: Contents) -> None:
        before, selection = self._state(), self.selection
        self._put_back(state)
        if state.net != before.net:
            self._follow_net(None)
        self._announce(before, selection)

    def _follow_net(self, before: Contents | None) -> None:
        """Takes up the net's new text, and carries the selection and `before`'s layout over."""
        if not self.net.parses:
            return
        old, self.definition = self.definition, self.net.definition()
        followed = follow_layers(old, self.definition)
        if before is not None and (before.positions or before.annotations):
            self._follow_layout(before, layer_keys(old), followed)
        layers = (followed.get(index) for index in self.selection.layers)
        blob = self.selection.blob
        if blob is not None:
            producer = self.layer(followed[blob.layer]) if blob.layer in followed else None
            has_top = producer is not None and blob.top < len(producer.param.top)
            blob = LayerTop(followed[blob.layer], blob.top) if has_top else None
        self.selection = Selection(tuple(index for index in layers if index is not None), blob)

    def _follow_layout(
        self,
        before: Contents,
        old_keys: Mapping[int | None, str],
        followed: Mapping[int | None, int | None],
    ) -> None:
        """What the edit itself has placed or annotated stays as it is."""
        keys = layer_keys(self.definition)
        renamed = {old_keys[was]: keys[now] for was, now in followed.items()}
        placed = {k: at for k, at in self.positions.items() if before.positions.get(k) != at}
        kept = {
            renamed[key]: at
            for key, at in before.positions.items()
            if key in renamed and key in self.positions
        }
        self.positions = kept | placed
        if self.annotations and self.annotations is before.annotations:
            order = list(old_keys.values()), list(keys.values())
            self.annotations = self.annotations.followed(renamed, *order)

    def _announce(self, before: Contents, selection: Selection) -> None:
        net_changed = before.net != self.net.text
        solver_changed = before.solver != self.solver.text
        has_new_stages = solver_changed and self._solvers_states() != self._states
        if (net_changed and self.net.parses) or has_new_stages:
            earlier = self._earlier | self._analyses
            self._forget_analysis()
            self._earlier = earlier
        elif solver_changed:
            self._solver_problems = None
        self.changed.emit()
        if net_changed or solver_changed:
            self.analysed.emit()
        if self.selection != selection:
            self.selection_changed.emit()

    def _forget_analysis(self) -> None:
        self._analyses, self._earlier = {}, {}
        self._solver_problems = None
        self._states = self._solvers_states()

    def _solvers_states(self) -> dict[int, NetState]:
        """The stages and level in which the solver trains the net, and first tests it."""
        param = self.solver.solver_definition().param
        return {TRAIN: param.train_state, TEST: next(iter(param.test_state), NetState())}


def _gist(problem: Problem) -> Hashable:
    return problem.layer_index, problem.line, problem.message
