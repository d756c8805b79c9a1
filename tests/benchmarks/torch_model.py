"""A design as a PyTorch module, written the way its users would."""

import torch
from nets import DECAY, MOMENTUM, RATE
from torch import nn


def _module(step):
    s, channels = step.settings, step.channels
    match step.kind:
        case "conv":
            shape = s["outputs"], s["kernel"], s["stride"], s["pad"], s["dilation"], s["groups"]
            return nn.Conv2d(channels, *shape, bias=s["bias"])
        case "dense":
            return nn.Sequential(nn.Flatten(), nn.LazyLinear(s["outputs"]))
        case "pool":
            kind = nn.MaxPool2d if s["method"] == "MAX" else nn.AvgPool2d
            return kind(s["kernel"], s["stride"], s["pad"], ceil_mode=True)
        case "norm":
            return (nn.BatchNorm1d if step.output.startswith("dense") else nn.BatchNorm2d)(channels)
    return {
        "mean": nn.AdaptiveAvgPool2d(1),
        "lrn": nn.LocalResponseNorm(5, 1e-4, 0.75),
        "relu": nn.ReLU(inplace=True),
        "tanh": nn.Tanh(),
        "elu": nn.ELU(inplace=True),
        "sigmoid": nn.Sigmoid(),
        "dropout": nn.Dropout(),
    }.get(step.kind, nn.Identity())


class Model(nn.Module):
    def __init__(self, design):
        super().__init__()
        self.steps = design.steps
        self.parts = nn.ModuleList(map(_module, design.steps))
        self.last_use = {name: step for step in self.steps for name in step.inputs}

    def forward(self, x):
        values = {"data": x}
        for step, part in zip(self.steps, self.parts, strict=True):
            inputs = [
                values.pop(name) if self.last_use[name] is step else values[name]
                for name in step.inputs
            ]
            if step.kind == "sum":
                x = inputs[0].add_(inputs[1])
            else:
                x = torch.cat(inputs, 1) if step.kind == "join" else part(inputs[0])
            values[step.output] = x
        return x.flatten(1)


def prepare(design, channels_last):
    """Gives a function that runs one iteration, and the number of weights."""
    model, x = Model(design), torch.randn(design.shape)
    labels = torch.randint(design.classes, design.shape[:1])
    with torch.no_grad():
        model(x)  # sizes the lazy layers
    if channels_last:
        model, x = (each.to(memory_format=torch.channels_last) for each in (model, x))
    model.parts[: design.frozen].eval().requires_grad_(False)
    solver = torch.optim.SGD(model.parameters(), RATE, MOMENTUM, weight_decay=DECAY, fused=True)

    def iterate():
        solver.zero_grad()
        nn.functional.cross_entropy(model(x), labels).backward()
        solver.step()

    weights = sum(each.numel() for each in model.parameters())
    return iterate, weights
