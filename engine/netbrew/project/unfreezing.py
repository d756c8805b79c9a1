"""The second step of transfer: once the head has learnt, the frozen body learns too, slowly."""

from __future__ import annotations

import shutil
from pathlib import Path

from netbrew.analysis.net import analyse
from netbrew.analysis.report import LayerReport
from netbrew.errors import NetbrewError
from netbrew.project.project import Project
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.starters.base import PRETRAINED_FOLDER
from netbrew.util import files
from netbrew.util.wording import plural, unique_name

NOTHING_FROZEN = (
    "There is nothing to unfreeze. That takes a saved project whose solver starts from weights, "
    "and layers with an lr_mult of 0, as a new project from ResNet-18 has."
)
_BODY_RATE = 0.02  # of the head's: more would undo what the body knows


def can_unfreeze(project: Project) -> bool:
    """Whether it starts from trained weights, some of which are frozen."""
    if project.folder is None or not (project.net.parses and project.solver.parses):
        return False
    return bool(project.solver.solver_definition().param.weights and _frozen(project))


def trained_weights(project: Project) -> Path:
    model = project.best_model()
    if model is None or model.file is None:
        raise NetbrewError("The project has no trained weights yet. Train it first.")
    return model.file


def keep_weights(project: Project, weights: Path) -> Path:
    """Copies them out of their run, which may be deleted. The slow part of `unfreeze`."""
    assert project.folder is not None
    folder = project.folder / PRETRAINED_FOLDER
    if weights.parent == folder:
        return weights
    ending = ".caffemodel.h5" if weights.suffix == ".h5" else ".caffemodel"
    name = unique_name("with_head", lambda each: (folder / f"{each}{ending}").exists(), "_")
    try:
        folder.mkdir(exist_ok=True)
        with files.replacing(folder / f"{name}{ending}") as scratch:
            shutil.copyfile(weights, scratch)
    except OSError as error:
        message = f"The weights cannot be copied: {files.reason(error)}."
        raise NetbrewError(
            f"{message} Check that the folder may be written to.", file=folder
        ) from error
    return folder / f"{name}{ending}"


def unfreeze(project: Project, weights: Path) -> str:
    """Edits the net and the solver to go on from `weights`, and says how. Saves neither.

    Frozen BatchNorm statistics stay as they are, since a few small batches would spoil them.
    """
    if not can_unfreeze(project) or project.folder is None:
        raise NetbrewError(NOTHING_FROZEN)
    net, solver, frozen = project.net, project.solver, _frozen(project)
    kept = keep_weights(project, weights).relative_to(project.folder).as_posix()
    for report in frozen:
        for index in range(len(report.learnables)):
            net.set_field(report.definition.index, f"param[{index}].lr_mult", _BODY_RATE)
    param = solver.solver_definition().param
    # An iteration now costs about three times as much.
    interval = param.test_interval or 1
    iterations = max(param.max_iter // 2 // interval, 1) * interval
    solver.set_field(None, "weights", [kept])
    solver.set_field(None, "max_iter", iterations)
    solver.set_field(None, "base_lr", float(f"{param.base_lr / 2:.3g}"))
    return (
        f"{plural(len(frozen), 'layer')} will now learn too, at {_BODY_RATE:g} of the rate, for "
        f"{plural(iterations, 'iteration')} from {kept}."
    )


def _frozen(project: Project) -> list[LayerReport]:
    reports = analyse(project.net.definition(), TRAIN).layers
    return [each for each in reports if each.is_frozen and not each.traits.freeze_field]
