"""Small nets and solvers in a line each."""

import numpy as np

import netbrew
from netbrew.analysis.net import analyse
from netbrew.prototxt.reading import parse_net, parse_solver

XAVIER = 'weight_filler { type: "xavier" }'


def layer(name, kind, bottoms="", tops=None, body=""):
    """Bottoms and tops are separated by spaces. The top is the layer's name unless given."""
    ports = [f'bottom: "{each}"' for each in bottoms.split()]
    ports += [f'top: "{each}"' for each in (name if tops is None else tops).split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ports)} {body} }}\n'


def inputs(**shapes):
    dims = " ".join(f"shape {{ dim: {list(shape)} }}" for shape in shapes.values())
    return layer("input", "Input", "", " ".join(shapes), f"input_param {{ {dims} }}")


def dense(name, bottom, outputs, body="", filler=XAVIER):
    settings = f"inner_product_param {{ num_output: {outputs} {filler} }} {body}"
    return layer(name, "InnerProduct", bottom, body=settings)


def conv(name, bottom, settings):
    body = f"convolution_param {{ num_output: 2 {settings} {XAVIER} }}"
    return layer(name, "Convolution", bottom, body=body)


FEED = inputs(x=(4, 3), label=(4,))
LOSS = layer("loss", "SoftmaxWithLoss", "scores label")
CLASSIFIER = FEED + dense("hidden", "x", 5) + dense("scores", "hidden", 3) + LOSS


def problems(text, phase=netbrew.TRAIN):
    return analyse(parse_net(text), phase).problems


def build(text, phase=netbrew.TRAIN, **options):
    net = netbrew.Net.build(parse_net(text), phase, seed=1, **options)
    feed(net)
    return net


def feed(net):
    random = np.random.default_rng(0)
    for name in net.inputs:
        blob = net.blobs[name]
        blob.data = (
            random.integers(3, size=blob.shape)
            if name == "label"
            else random.normal(size=blob.shape)
        )


def solver(settings="", net=CLASSIFIER, seed=1):
    text = f'base_lr: 0.1 lr_policy: "fixed" {settings}'
    made = netbrew.Solver.build(parse_solver(text), parse_net(net), seed=seed)
    for each in (made.net, *made.test_nets):
        feed(each)
    return made


def weights(net):
    return b"".join(parameter.blob.data.tobytes() for parameter in net.parameters)
