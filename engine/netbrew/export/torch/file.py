"""A model as the source of an `nn.Module`, with its weights as arrays."""

import io
import json
from dataclasses import dataclass

import numpy as np

from netbrew.errors import Problem
from netbrew.export.graph import FREE, ExportNet, Value
from netbrew.export.torch.code import Code
from netbrew.export.torch.helpers import HELPERS
from netbrew.export.torch.layers import TRANSLATIONS

_SOURCE = '''\
"""A network exported from Netbrew.

`load()` gives it with its weights, ready to predict. To train it further, call `.train()`; where
it ends in a softmax, replace that module with `nn.Identity()` and use `nn.CrossEntropyLoss`.
"""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

WEIGHTS = Path(__file__).with_name({weights})
# By the names of their blobs, in order. None is a size that follows the batch.
INPUTS = {inputs}
OUTPUTS = {outputs}
{helpers}

class Net(nn.Module):
    def __init__(self):
{members}

    def forward({arguments}):
{body}


def load(path=WEIGHTS):
    net = Net()
    with np.load(path) as arrays:
        net.load_state_dict({{key: torch.from_numpy(arrays[key]) for key in arrays}})
    return net.eval()
'''


@dataclass(frozen=True)
class TorchFiles:
    source: str
    weights: bytes  # an .npz whose keys are those of the state_dict
    problems: list[Problem]


def torch_files(model: ExportNet, weights_name: str) -> TorchFiles:
    code = Code(model)
    blobs = dict.fromkeys(top.blob for step in model.steps for top in step.tops)
    names = {blob: code.variables.identifier(blob, "blob") for blob in blobs}
    code.first_input = next((names[value.blob] for value in model.inputs), "")
    body = []
    for step in model.steps:
        bottoms = [names[value.blob] for value in step.bottoms]
        tops = ", ".join(names[value.blob] for value in step.tops)
        is_merged = step in code.merged
        result = bottoms[0] if is_merged else step.translation(TRANSLATIONS)(code, step, *bottoms)
        if result and result != tops:
            body.append(f"{tops} = {result}")
    source = _SOURCE.format(
        weights=json.dumps(weights_name, ensure_ascii=False),
        inputs=_shapes(model.inputs),
        outputs=_shapes(model.outputs),
        helpers="".join(f"\n{text}" for name, text in HELPERS.items() if name in code.helpers),
        members=_indented(["super().__init__()", *code.members]),
        arguments=", ".join(["self", *(names[value.blob] for value in model.inputs)]),
        body=_indented([*body, f"return {', '.join(names[v.blob] for v in model.outputs)}"]),
    )
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **code.weights)
    message = "Its weights are shared in another layout, so in PyTorch they are a separate copy."
    problems = [step.report.place(Problem("warning", message)) for step in code.untied]
    return TorchFiles(source, archive.getvalue(), problems)


def _shapes(values: list[Value]) -> str:
    return repr({v.blob: tuple(None if size == FREE else size for size in v.shape) for v in values})


def _indented(lines: list[str]) -> str:
    return "\n".join(f"        {line}" for line in lines)
