"""Which of a project's weights are its best."""

from __future__ import annotations

import glob
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from netbrew.analysis.solver_nets import plan_nets
from netbrew.data.moved import locate_data
from netbrew.errors import NetbrewError
from netbrew.prototxt.definition import SolverDefinition
from netbrew.prototxt.file_fields import files_named
from netbrew.training.folder import RunFolder, StoredWeights
from netbrew.training.metrics import LOSS
from netbrew.util.files import locate


def best_of(runs: Sequence[RunFolder]) -> tuple[RunFolder, StoredWeights] | None:
    """Of runs in the order of their start. Scores compare only on one measure and one data set,
    so the latest run that was tested says which those are."""
    stored = [(run, weights) for run in runs if (weights := run.best_weights())]
    scored = [(run, weights, weights.score) for run, weights in stored if weights.score]
    if not scored or _data_of(scored[-1][0]) != _data_of(stored[-1][0]):
        return stored[-1] if stored else None
    measure, data = scored[-1][2].name, _data_of(scored[-1][0])
    sign = -1 if measure == LOSS else 1
    rivals = [each for each in scored if each[2].name == measure and _data_of(each[0]) == data]
    run, weights, _ = max(reversed(rivals), key=lambda each: sign * each[2].value)
    return run, weights


def loose_weights(folder: Path, solver: SolverDefinition) -> Path | None:
    """For a project with no runs: Caffe's latest snapshot, or a deploy net's only caffemodel."""
    if solver.path is None:
        found = list(folder.glob("*.caffemodel"))
        return found[0] if len(found) == 1 else None
    prefix = Path(solver.param.snapshot_prefix or solver.path.stem)
    place = locate(prefix.parent, solver.folder) or folder
    snapshots = [
        each
        for ending in ("caffemodel", "caffemodel.h5")
        for each in place.glob(f"{glob.escape(prefix.name)}_iter_*.{ending}")
    ]
    return max(snapshots, key=lambda each: (len(each.name), each.name), default=None)


def _data_of(run: RunFolder) -> set[Path | None]:
    with suppress(NetbrewError):
        plan = run.plan()
        return {
            locate_data(named.written, each.definition.folder)
            for each in plan_nets(plan.solver, plan.net)
            for named in files_named(each.definition)
            if named.field.endswith("data_param.source")
        }
    return set()
