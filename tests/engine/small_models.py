"""Small deploy nets with random weights, for surgery and comparison."""

import numpy as np

import netbrew
from netbrew.model.model import Model
from tests.engine.nets import dense, inputs, layer


def normed(blob, suffix):
    return (
        layer(f"bn{suffix}", "BatchNorm", blob, blob)
        + layer(f"scale{suffix}", "Scale", blob, blob, "scale_param { bias_term: true }")
        + layer(f"relu{suffix}", "ReLU", blob, blob)
    )


def convolution(name, bottom, settings):
    return layer(name, "Convolution", bottom, name, f"convolution_param {{ {settings} }}")


CNN = (
    "# A comment that must survive.\n"
    + inputs(data=(1, 3, 14, 14))
    + convolution("conv1", "data", "num_output: 6 kernel_size: 3 bias_term: false")
    + normed("conv1", 1)
    + layer("pool1", "Pooling", "conv1", "pool1", "pooling_param { kernel_size: 3 stride: 2 }")
    + convolution("stage/conv2", "pool1", "num_output: 5 kernel_size: 3 pad: 1")
    + normed("stage/conv2", 2)
    + dense("fc1", "stage/conv2", 8)
    + layer("relu3", "ReLU", "fc1", "fc1")
    + dense("fc2", "fc1", 4)
    + layer("prob", "Softmax", "fc2")
)


def saved_model(folder, text=CNN, change=None, **options):
    """`change(params)` may alter the weights before they are saved."""
    folder.mkdir(exist_ok=True)
    (folder / "deploy.prototxt").write_text(text)
    net, random = (
        netbrew.Net(str(folder / "deploy.prototxt"), netbrew.TEST),
        np.random.default_rng(0),
    )
    for name, blobs in net.params.items():
        for blob in blobs:
            values = random.normal(
                0, (blob.data.size / (blob.shape or (1,))[0]) ** -0.5, blob.shape
            )
            blob.data[...] = np.abs(values) + 0.5 if name.startswith(("bn", "scale")) else values
        if name.startswith("bn"):
            blobs[0].data[...] *= 0.1
    if change:
        change(net.params)
    net.save(str(folder / "weights.caffemodel"))
    return Model(folder / "deploy.prototxt", folder / "weights.caffemodel", **options)
