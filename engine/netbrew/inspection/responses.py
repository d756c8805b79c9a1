"""What a channel responds to, and which parts of an input a decision rests on."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Request
from netbrew.inspection.indices import Array, Index, index_at
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import PassRecord, TopDiff
from netbrew.inspection.pooling import Box
from netbrew.inspection.receptive_field import receptive_field
from netbrew.inspection.replay import Replayer
from netbrew.inspection.wiring import NodeTop, Wiring, find, origin
from netbrew.layers.registry import is_a, is_source, traits
from netbrew.net.net import Net

MOST_SAMPLES = 2000
_MOST_MULTIPLY_ADDS = 2e11  # a few seconds


@dataclass(frozen=True, eq=False)
class Response:
    """A sample, and the place in it where a channel is largest."""

    value: float
    index: Index  # in the top, without the batch axis
    sample: PassRecord  # a batch of one
    field: Box | None


@dataclass(frozen=True)
class Responses:
    strongest: list[Response]
    searched: int


def strongest_responses(
    replayer: Replayer,
    record: PassRecord,
    layer: LayerKey,
    channel: int,
    count: int = 9,
    progress: Callable[[int], None] = lambda _searched: None,
) -> Responses:
    """Searches the TEST phase's data with the record's weights, or else the record's own batch."""
    best: list[Response] = []
    seen: set[bytes] = set()
    cost = 0.0
    with closing(_batches(record)) as batches:
        for inputs in batches:
            batch = record.tested(inputs)
            replica = replayer.replica(batch)
            node, image = find(replica.wiring, layer), batch.image_name
            if node is None or image is None:
                raise NetbrewError("The TEST phase does not have this layer.", layer=layer.name)
            for position in range(node + 1):
                replayer.checkpoint()
                replica.net.executor.forward(position, position + 1)
            values = replica.net.nodes[node].top[0].data
            if values.shape[:1] != (batch.batch_size,):
                raise NetbrewError("Its output is not one for each sample.", layer=layer.name)
            known = len(seen)
            for number, plane in enumerate(np.nan_to_num(values[:, channel], nan=-np.inf)):
                digest = hashlib.blake2b(batch.inputs[image][number].tobytes()).digest()
                is_strong = len(best) < count or plane.max() > best[-1].value
                if digest not in seen and is_strong:
                    index = (channel, *index_at(plane.argmax(), plane.shape))
                    box = receptive_field(replica.wiring, NodeTop(node, 0), (0, *index), image)
                    alone = {name: each.copy() for name, each in batch.sample(number).items()}
                    best.append(Response(float(plane.max()), index, batch.tested(alone), box))
                    best = sorted(best, key=lambda each: -each.value)[:count]
                seen.add(digest)
            progress(len(seen))
            cost += sum(report.multiply_adds for report in replica.net.analysis.layers)
            wrapped = len(seen) == known
            if wrapped or len(seen) >= MOST_SAMPLES or cost >= _MOST_MULTIPLY_ADDS:
                break
    return Responses(best, len(seen))


def _batches(record: PassRecord) -> Generator[Mapping[str, Array], None, None]:
    setup = record.tested().setup
    sources = tuple(each for each in setup.picked_layers if is_source(each.param))
    if not sources or any(is_a(each.param.type, "Input", "MemoryData") for each in sources):
        yield record.inputs
        return
    definition = replace(setup.definition, layers=sources, problems=())
    net = Net.build(definition, setup.phase, seed=setup.seed, allow_python=setup.allow_python)
    with closing(net):
        while True:
            net.executor.forward()
            yield {name: blob.data.copy() for name, blob in net.blobs.items()}


@dataclass(frozen=True, eq=False)
class ClassMap:
    """Grad-CAM (Selvaraju and others, 2017) of one sample."""

    evidence: Array  # one plane, of the layer's size
    label: int  # the class that it is for
    scores: Array  # of every class


def scores_of(wiring: Wiring) -> NodeTop | None:
    """The class scores before any softmax, or else the net's last output."""
    for info in reversed(wiring):
        if info.sources and (traits(info.type).takes_class_labels or is_a(info.type, "Softmax")):
            return origin(wiring, info.sources[0])
    for node, info in reversed(list(enumerate(wiring))):
        has_classes = bool(info.top_shapes) and len(info.top_shapes[0]) > 1
        if has_classes and any(info.differentiable) and not info.inserted:
            return NodeTop(node, 0)
    return None


def grad_cam(
    replayer: Replayer, record: PassRecord, sample: int, layer: LayerKey, label: int | None = None
) -> ClassMap:
    """For class `label`, or else the predicted one, with the sample alone in the TEST phase."""
    record = replace(replayer.on_sample(record, record.sample(sample)), top_diff=None)
    replica = replayer.replica(record)
    top, node = scores_of(replica.wiring), find(replica.wiring, layer)
    if top is None or node is None or node > top.node:
        raise NetbrewError("No class scores come after this layer.", layer=layer.name)
    for position in range(top.node + 1):
        replayer.checkpoint()
        replica.net.executor.forward(position, position + 1)
    values = replica.net.nodes[top.node].top[top.top].data
    scores = values[0].reshape(values.shape[1], -1).mean(axis=1)
    label = int(scores.argmax()) if label is None else min(label, len(scores) - 1)
    diff = np.zeros(values.shape, np.float32)
    diff[0, label] = 1 / math.prod(values.shape[2:])
    goal = TopDiff(replica.wiring[top.node].key, top.top, diff)
    output = replayer.capture(replace(record, top_diff=goal), Request(layer)).layers[layer].tops[0]
    if output.data is None or output.diff is None:
        raise NetbrewError("No gradient reaches this layer from the scores.", layer=layer.name)
    with np.errstate(all="ignore"):
        weights = output.diff[0].mean(axis=(1, 2), dtype=np.float64)
        evidence = np.maximum(np.einsum("c,chw->hw", weights, output.data[0]), 0)
    return ClassMap(evidence, label, scores)
