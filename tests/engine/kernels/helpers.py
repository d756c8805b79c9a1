"""For comparing a layer that runs as kernels with arithmetic in NumPy."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from hypothesis import strategies as st

from netbrew.blob import Blob
from netbrew.jit import set_threads, threads
from netbrew.layers.base import LayerContext
from netbrew.layers.registry import layer_types
from netbrew.proto.caffe_pb2 import TRAIN, LayerParameter

thread_counts = st.sampled_from([1, 2, 3, 16])
images = st.tuples(st.integers(1, 4), st.integers(1, 19), st.integers(1, 9), st.integers(1, 21))
shapes = st.one_of(images, st.tuples(st.integers(1, 6), st.integers(1, 40)))


@contextmanager
def divided_among(count):
    """Even the smallest pass is then divided among so many threads."""
    grain, threads._GRAIN = threads._GRAIN, 1
    set_threads(count)
    try:
        yield
    finally:
        threads._GRAIN = grain
        set_threads(None)


def normal(shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def close(actual, expected, tolerance=2e-5):
    scale = max(1, np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


class Trial:
    """One layer, run forward and backward on `inputs` with random weights and top diffs."""

    def __init__(self, text, inputs, count, tops=1, phase=TRAIN, seed=0, weights=None):
        param = text_format.Parse(text, LayerParameter())
        param.bottom.extend(f"in{i}" for i in range(len(inputs)))
        param.top.extend(f"out{i}" for i in range(tops))
        self.layer = layer = layer_types()[param.type](param, LayerContext(phase, seed=seed))
        bottom, top = [Blob(each.shape) for each in inputs], [Blob() for _ in range(tops)]
        for blob, values in zip(bottom, inputs, strict=True):
            blob.data, blob.diff = values, np.nan
        layer.setup(bottom, top)
        layer.reshape(bottom, top)
        layer.param_propagate_down = [True] * len(layer.blobs)
        for index, blob in enumerate(layer.blobs):
            blob.data, blob.diff = weights[index] if weights else normal(blob.shape, 10 + index), 1
        self.weights = [blob.data.astype(float) for blob in layer.blobs]
        for index, blob in enumerate(top):
            blob.diff = normal(blob.shape, 20 + index)
            if not layer.tops_share_data:
                blob.data = np.nan
        with divided_among(count):
            layer.forward(bottom, top)
            layer.backward(top, [layer.differentiable(i) for i in range(len(bottom))], bottom)
        self.tops, self.top_diffs = [b.data for b in top], [b.diff.astype(float) for b in top]
        self.top, self.top_diff = self.tops[0], self.top_diffs[0]
        self.diffs, self.weight_diffs = [b.diff for b in bottom], [b.diff - 1 for b in layer.blobs]
        self.diff = self.diffs[0]
        for blob in (*bottom, *top, *layer.blobs):
            for array in (blob.data, blob.diff):
                assert np.count_nonzero(array.base) == np.count_nonzero(array), "wrote outside"


def run_python(code, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *arguments],
        env=os.environ | environment,
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()
