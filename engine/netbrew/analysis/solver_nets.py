"""What a solver names: the nets it trains and tests, their states, and its first weights."""

from dataclasses import dataclass
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.analysis.report import NetAnalysis
from netbrew.blob import Shape
from netbrew.errors import FieldChange, Fix, NetbrewError
from netbrew.proto.caffe_pb2 import TEST, TRAIN, NetParameter, NetState
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.prototxt.reading import net_from_message, read_net
from netbrew.util.files import require

_TRAIN_FIELDS = ("net", "net_param", "train_net", "train_net_param")


@dataclass(frozen=True)
class NetPlan:
    definition: NetDefinition
    state: NetState  # the solver's part of it; the net's own `state` is added by analysis

    def analyse(self, seed: int = 0, sample_shape: Shape | None = None) -> NetAnalysis:
        level = self.state.level if self.state.HasField("level") else None
        return analyse(
            self.definition,
            self.state.phase,
            level=level,
            stages=self.state.stage,
            seed=seed,
            sample_shape=sample_shape,
        )


def plan_nets(solver: SolverDefinition, net: NetDefinition | None = None) -> list[NetPlan]:
    """The training net, then each test net. `net` stands in for the training net's file."""
    param = solver.param
    given = [field for field in _TRAIN_FIELDS if param.HasField(field)]
    if len(given) > 1:
        message = f"The solver gives both {given[0]} and {given[1]}. Keep only one."
        raise _refusal(solver, message, given[1])
    if not given and net is None:
        raise _refusal(solver, 'The solver names no net. Add net: "your_net.prototxt".', "net")
    field = given[0] if given else "net"
    if field.endswith("_param"):
        trained = _inline(solver, field, getattr(param, field))
    else:
        trained = net or _from_file(solver, field, getattr(param, field))

    tested = [
        _inline(solver, f"test_net_param[{index}]", message)
        for index, message in enumerate(param.test_net_param)
    ]
    tested += [
        trained if name == param.train_net != "" else _from_file(solver, f"test_net[{index}]", name)
        for index, name in enumerate(param.test_net)
    ]
    unclaimed = len(param.test_iter) - len(tested)
    if unclaimed < 0 or (unclaimed > 0 and field.startswith("train_")):
        raise _refusal(
            solver,
            f"There are {len(param.test_iter)} test_iter values for {len(tested)} test nets. "
            "Give one for each.",
            "test_iter",
        )
    tested += [trained] * unclaimed
    if len(param.test_state) not in (0, len(tested)):
        raise _refusal(
            solver,
            f"There are {len(param.test_state)} test_state blocks for {len(tested)} test nets. "
            "Give one for each test_iter, or none.",
            "test_state",
        )
    if tested and param.test_interval <= 0:
        fix = Fix("Test every 100 iterations", (FieldChange(None, "test_interval", 100),))
        message = "The solver has test_iter but no test_interval above 0. Say how often to test."
        raise _refusal(solver, message, "test_interval", fix)
    states = list(param.test_state) or [NetState()] * len(tested)
    return [_plan(trained, TRAIN, param.train_state)] + [
        _plan(definition, TEST, state) for definition, state in zip(tested, states, strict=True)
    ]


def weight_names(solver: SolverDefinition) -> list[str]:
    names = (name.strip() for names in solver.param.weights for name in names.split(","))
    return [name for name in names if name]


def find_weights(solver: SolverDefinition, name: str) -> Path:
    line = solver.line_of("weights")
    return require(name, solver.folder, "weights file", file=solver.path, line=line)


def _plan(definition: NetDefinition, phase: int, given: NetState) -> NetPlan:
    state = NetState(phase=phase)  # type: ignore[arg-type]
    if definition.header.state.HasField("phase"):
        state.phase = definition.header.state.phase
    state.MergeFrom(given)
    return NetPlan(definition, state)


def _inline(solver: SolverDefinition, field: str, message: NetParameter) -> NetDefinition:
    return dict(solver.inline_nets).get(field) or net_from_message(message, solver.path)


def _from_file(solver: SolverDefinition, field: str, name: str) -> NetDefinition:
    place = {"file": solver.path, "line": solver.line_of(field), "field": field}
    return read_net(require(name, solver.folder, "net", **place))


def _refusal(
    solver: SolverDefinition, message: str, field: str, fix: Fix | None = None
) -> NetbrewError:
    return NetbrewError(message, file=solver.path, line=solver.line_of(field), field=field, fix=fix)
