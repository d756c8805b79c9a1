"""Run by a Python with PyTorch: exports nets both ways, each with an input and its output."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


def block(inputs, outputs, kernel=3, stride=1, groups=1, activation=nn.ReLU):
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


class Residual(nn.Module):
    def __init__(self, body, shortcut=None, after=None):
        super().__init__()
        self.body, self.shortcut, self.after = (
            body,
            shortcut or nn.Identity(),
            after or nn.Identity(),
        )

    def forward(self, x):
        return self.after(self.body(x) + self.shortcut(x))


class Excite(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(width, width // 4), nn.SiLU(), nn.Linear(width // 4, width), nn.Hardsigmoid()
        )

    def forward(self, x):
        return x * self.gate(x.mean((2, 3))).view(x.size(0), -1, 1, 1)


class Level(nn.Module):
    def __init__(self, width, inner, up):
        super().__init__()
        self.down = nn.Sequential(nn.MaxPool2d(2), block(width, 2 * width), inner, up)
        self.join = block(3 * width, width)

    def forward(self, x):
        y = self.down(x)
        rows, columns = x.size(2) - y.size(2), x.size(3) - y.size(3)
        y = nn.functional.pad(
            y, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2]
        )
        return self.join(torch.cat([x, y], 1))


def head(width):
    return nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(width, 10)


def resnet18():
    layers, width = [block(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for wide in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = wide // width
        body = nn.Sequential(
            block(width, wide, 3, stride), block(wide, wide, activation=nn.Identity)
        )
        shortcut = block(width, wide, 1, 2, activation=nn.Identity) if stride > 1 else None
        layers.append(Residual(body, shortcut, nn.ReLU()))
        width = wide
    return nn.Sequential(*layers, *head(512))


def mobilenet():
    layers = [block(3, 16, 3, 2, activation=nn.Hardswish)]
    for activation, stride in ((nn.ReLU6, 2), (nn.SiLU, 1), (nn.Hardswish, 2), (nn.ReLU6, 1)):
        body = nn.Sequential(
            block(16, 64, 1, activation=activation),
            block(64, 64, 5, stride, 64, activation),
            Excite(64),
            block(64, 16, 1, activation=nn.Identity),
        )
        layers.append(Residual(body) if stride == 1 else body)
    return nn.Sequential(*layers, *head(16))


def unet():
    inner = Level(32, nn.Identity(), nn.Upsample(scale_factor=2))
    inner = Level(16, inner, nn.Upsample(scale_factor=2, mode="bilinear"))
    inner = Level(8, inner, nn.ConvTranspose2d(16, 16, 2, 2))
    return nn.Sequential(block(3, 8), inner, nn.Conv2d(8, 3, 1))


def write(folder):
    torch.manual_seed(0)
    for make, size in ((resnet18, (224, 224)), (mobilenet, (96, 96)), (unet, (60, 76))):
        net, x = make(), torch.randn(1, 3, *size)
        with torch.no_grad():
            for _ in range(8):  # for BatchNorm's statistics
                net(3 * torch.randn(2, 3, *size))
            np.savez(folder / f"{make.__name__}.npz", x=x.numpy(), y=net.eval()(x).numpy())
        for name, dynamo in (("old", False), ("new", True)):
            path = folder / f"{make.__name__}_{name}.onnx"
            torch.onnx.export(net, (x,), path, input_names=["x"], output_names=["y"], dynamo=dynamo)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
