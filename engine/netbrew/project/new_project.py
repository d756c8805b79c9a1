"""Makes a whole project from a source of samples: the data, a net and a solver that suit it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from netbrew.data import writing
from netbrew.data.dataset import DataSet, open_dataset
from netbrew.data.importing.formats import open_reader
from netbrew.data.importing.importer import Imported, check_destination, import_dataset
from netbrew.data.importing.reader import ImportOptions, Progress, no_progress
from netbrew.errors import NetbrewError
from netbrew.project.project import NET_FILE, SOLVER_FILE
from netbrew.project.relocation import make_lists_relative
from netbrew.prototxt.reading import parse_net, parse_solver
from netbrew.starters import pretrained
from netbrew.starters.base import DATA_FOLDER, Starter, Wishes
from netbrew.tasks.base import Task
from netbrew.tasks.registry import task_of_data, task_of_source
from netbrew.training.estimate import training_seconds
from netbrew.util import files


@dataclass(frozen=True)
class Draft:
    """A project whose data is in `folder`, and whose other files are only planned."""

    folder: Path
    imported: Imported
    task: Task
    wishes: Wishes
    starter: Starter
    seconds: float  # that training will take on this computer


def new_project(
    source: Path,
    out: Path,
    options: ImportOptions,
    wishes: Wishes,
    weights: Path | None = None,
    progress: Progress = no_progress,
) -> Draft:
    """Writes the folder `out`, whole or not at all. `weights` stands in for the download."""
    check_destination(out)
    if weights is not None:
        pretrained.original_in(weights)  # before the import, which may be long
    with writing.new_folder(out) as folder:
        draft = draft_project(
            import_data(source, folder, options, wishes, progress), wishes, progress
        )
        write_files(draft, weights, progress)
    files.add_project_folder(out)
    return replace(
        draft, folder=out, imported=replace(draft.imported, dataset=open_dataset(out / DATA_FOLDER))
    )


def suited_options(
    source: Path, options: ImportOptions, wishes: Wishes, progress: Progress = no_progress
) -> ImportOptions:
    """`options`, with what they leave open chosen by the task that the source is for."""
    reader = open_reader(source, options, progress)
    return task_of_source(reader).import_options(reader, options, wishes)


def import_data(
    source: Path, folder: Path, options: ImportOptions, wishes: Wishes, progress: Progress
) -> Imported:
    """Into the project `folder`, which can then be moved."""
    options = suited_options(source, options, wishes, progress)
    imported = import_dataset(source, folder / DATA_FOLDER, options, progress)
    make_lists_relative(folder / DATA_FOLDER, folder)
    files.add_project_folder(folder)
    return replace(imported, dataset=open_dataset(folder / DATA_FOLDER))


def draft_project(imported: Imported, wishes: Wishes, progress: Progress = no_progress) -> Draft:
    dataset, folder = imported.dataset, imported.dataset.folder.parent
    _require_enough(dataset)
    progress("Choosing a net", 0, 0)
    task = task_of_data(dataset)
    starter = task.starter(dataset, wishes, progress)
    starter = replace(starter, solver=f'net: "{NET_FILE}"\n\n{starter.solver}')
    solver = parse_solver(starter.solver, folder / SOLVER_FILE)
    seconds = training_seconds(solver, parse_net(starter.net, folder / NET_FILE), progress)
    return Draft(folder, imported, task, wishes, starter, seconds)


def write_files(
    draft: Draft, weights: Path | None = None, progress: Progress = no_progress
) -> None:
    if draft.wishes.pretrained:
        pretrained.install(draft.folder, weights, progress)
    files.write_bytes(draft.folder / NET_FILE, draft.starter.net.encode(errors="replace"))
    files.write_bytes(draft.folder / SOLVER_FILE, draft.starter.solver.encode())


def _require_enough(dataset: DataSet) -> None:
    if dataset.has_masks and dataset.outputs < 2:
        raise NetbrewError("The masks have only one class. Mark what is to be found in them.")
    if dataset.class_names is not None and len(dataset.class_names) < 2:
        raise NetbrewError(
            f'All samples are of one class, "{dataset.class_names[0]}", so there is nothing to '
            "tell apart. Give two classes or more, or choose another column to predict."
        )
    if dataset.train.count < 2:
        raise NetbrewError("There is only one training sample. Give more, or a smaller test share.")
