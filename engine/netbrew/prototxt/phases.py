"""Which layers belong to a net in a given phase, level and stages."""

from collections.abc import Iterable

from netbrew.proto.caffe_pb2 import TEST, TRAIN, LayerParameter, NetState, NetStateRule

_MOST_STATES = 32


def is_included(layer: LayerParameter, state: NetState) -> bool:
    if layer.include:
        return any(_meets(state, rule) for rule in layer.include)
    return not any(_meets(state, rule) for rule in layer.exclude)


def states_of(own: NetState, layers: Iterable[LayerParameter]) -> list[NetState]:
    """TRAIN and TEST, and the further states that the layers ask for. `own` is the net's."""
    states: list[tuple[int, int, tuple[str, ...]]] = [(TRAIN, own.level, ()), (TEST, own.level, ())]
    for layer in layers:
        for rule in layer.include:
            level = max(own.level, rule.min_level) if rule.HasField("min_level") else own.level
            level = min(level, rule.max_level) if rule.HasField("max_level") else level
            for phase in [rule.phase] if rule.HasField("phase") else [TRAIN, TEST]:
                states.append((phase, level, tuple(rule.stage)))
    return [
        NetState(phase=phase, level=level, stage=[*own.stage, *stages])  # type: ignore[arg-type]
        for phase, level, stages in list(dict.fromkeys(states))[:_MOST_STATES]
    ]


def _meets(state: NetState, rule: NetStateRule) -> bool:
    return (
        (not rule.HasField("phase") or rule.phase == state.phase)
        and (not rule.HasField("min_level") or state.level >= rule.min_level)
        and (not rule.HasField("max_level") or state.level <= rule.max_level)
        and all(stage in state.stage for stage in rule.stage)
        and not any(stage in state.stage for stage in rule.not_stage)
    )
