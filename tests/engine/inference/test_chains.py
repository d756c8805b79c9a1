"""Filters that run a few rows at a time give what they give one after the other."""

import numpy as np
import pytest

from netbrew.inference import chains
from netbrew.jit import set_threads
from netbrew.prototxt.reading import parse_net
from tests.engine.inference.test_forward_pass import assert_same, convolution, net_and_model


def mobile_blocks(random):
    """The shape and text of a stem and two blocks that widen, filter each channel, and narrow."""

    def pick(*options):
        return options[random.integers(len(options))]

    shape, width = (pick(1, 1, 3), 3, *random.integers(17, 40, 2).tolist()), pick(8, 12, 24)
    lines = [f'input: "data" input_shape {{ dim: {list(shape)} }}']
    lines.append(convolution("stem", "data", width, f"kernel_size: 3 pad: 1 stride: {pick(1, 2)}"))
    last = "stem"
    for block in "ab":
        wide, side, stride, gap = pick(20, 48, 70), pick(2, 3, 3, 5), pick(1, 1, 2), pick(1, 1, 2)
        pad = pick(side // 2 * gap, side // 2 * gap, 3)
        each = f"group: {wide} kernel_size: {side} stride: {stride} dilation: {gap} pad: {pad}"
        lines += [
            convolution(f"{block}1", last, wide, "kernel_size: 1"),
            f'layer {{ name: "{block}r" type: "PReLU" bottom: "{block}1" top: "{block}1" }}',
            convolution(f"{block}2", f"{block}1", wide, each),
            convolution(f"{block}3", f"{block}2", width, "kernel_size: 1"),
        ]
        if stride == 1 and 2 * pad == (side - 1) * gap:
            wires = f'bottom: "{last}" bottom: "{block}3" top: "{block}"'
            lines.append(f'layer {{ name: "{block}" type: "Eltwise" {wires} }}')
        last = block if "Eltwise" in lines[-1] else f"{block}3"
    return shape, "\n".join(lines)


@pytest.mark.parametrize("seed", range(24))
def test_random_blocks(seed, tmp_path, monkeypatch):
    shape, text = mobile_blocks(np.random.default_rng(seed))
    lengths, launch = [], chains.Chain.launch
    monkeypatch.setattr(chains, "_LEAST_BETWEEN", 0)
    monkeypatch.setattr(chains, "_MOST_WASTE", 100)
    monkeypatch.setattr(
        chains.Chain, "launch", lambda c: (lengths.append(len(c.filters)), launch(c))
    )
    net, model = net_and_model(parse_net(text), tmp_path)
    set_threads((1, 2, 5)[seed % 3])
    try:
        assert_same(net, model, shape)
    finally:
        set_threads(None)
    assert max(lengths) >= 2
