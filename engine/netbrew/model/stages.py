"""Finds the stage that a net needs, where one file serves for training, testing and deploying."""

from dataclasses import replace

from netbrew.analysis.net import analyse
from netbrew.errors import errors_among
from netbrew.proto.caffe_pb2 import TEST, NetParameter
from netbrew.prototxt.definition import NetDefinition
from netbrew.prototxt.phases import states_of


def in_a_stage(net: NetDefinition, *, deployed: bool = False) -> NetDefinition:
    """The net itself unless its TEST phase is broken without a stage or a level.

    It prefers one that reads test data; or with `deployed`, one that has an Input.
    """
    states = states_of(net.header.state, (layer.param for layer in net.layers))
    ranked = []
    for state in (each for each in states if each.phase == TEST and len(states) > 2):
        analysis = analyse(net, TEST, level=state.level, stages=state.stage)
        sources = [report for report in analysis.layers if report.is_source]
        if not sources or errors_among(analysis.problems):
            continue
        if state == states[1]:
            return net
        is_shaped = all(None not in report.top_shapes for report in sources)
        is_for_training = any("train" in stage.lower() for stage in state.stage)
        ranked.append(
            ((not is_shaped, sources[0].is_a("Input") != deployed, is_for_training), state)
        )
    if not ranked:
        return net
    header = NetParameter()
    header.CopyFrom(net.header)
    header.state.CopyFrom(min(ranked, key=lambda each: each[0])[1])
    return replace(net, header=header)
