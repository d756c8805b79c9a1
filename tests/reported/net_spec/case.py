"""A net written with NetSpec, as most generated nets are."""

from pathlib import Path

import numpy as np

import netbrew as caffe
from netbrew import layers as L
from netbrew import params as P

spec = caffe.NetSpec()
spec.data = L.Input(shape=[{"dim": [1, 1, 4, 4]}])
spec.pool = L.Pooling(spec.data, pool=P.Pooling.AVE, kernel_size=2, stride=2)
Path("made.prototxt").write_text(str(spec.to_proto()))
net = caffe.Net("made.prototxt", caffe.TEST)
got = net.forward(data=np.arange(16).reshape(1, 1, 4, 4))["pool"]
assert np.allclose(got.ravel(), [2.5, 4.5, 10.5, 12.5]), got
