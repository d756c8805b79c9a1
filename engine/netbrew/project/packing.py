"""Packs a project, with its data, some of its runs and its instructions, as one file."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from netbrew.errors import NetbrewError
from netbrew.project.archive import Progress, write_archive
from netbrew.project.best import loose_weights
from netbrew.project.instructions import pictures_in
from netbrew.project.project import Project
from netbrew.prototxt.document import Document
from netbrew.util import files
from netbrew.util.wording import listed


def pack(
    project: Project,
    out: Path,
    runs: Collection[Path] | None = None,
    progress: Progress = lambda *_: None,
) -> list[str]:
    """As it is now, saved or not, and without changing it. `runs` are the folders of those to
    take, by default all that have ended. Gives warnings."""
    chosen = [run for run in project.runs() if runs is None or run.path in runs]
    copy = replace(
        project, net=_copied(project.net), solver=_copied(project.solver), moved_runs={}, run=None
    )
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve() / (out.stem or "project")
            left_outside = copy.write_copy(folder, chosen, lambda done: progress(done, 0))
            for name in _companions(project):
                assert project.folder is not None
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(project.folder / name, folder / name)
            assert copy.address is not None
            write_archive(folder, copy.address, out, progress)
    except OSError as error:
        message = f"The project cannot be packed: {files.reason(error)}. Check the disk's room."
        raise NetbrewError(message, file=out) from error
    if not left_outside:
        return []
    return [
        f"The file lacks {listed(map(str, left_outside), quoted=True)}, which Netbrew did not make "
        "and which lies outside the project. Move it into the project's folder, or import it."
    ]


def _copied(document: Document) -> Document:
    copy = Document(document.text, document.kind)
    copy.path, copy.encoding = document.path, document.encoding
    return copy


def _companions(project: Project) -> list[Path]:
    """Files that no prototxt names: weights without a run, and what goes with a deploy net."""
    folder = project.folder
    if folder is None:
        return []
    weights = None if project.runs() else loose_weights(folder, project.solver.solver_definition())
    found = [weights, folder / "preprocessing.json", folder / "labels.txt"]
    inside = [p for p in found if p is not None and p.is_file() and p.is_relative_to(folder)]
    return [*(p.relative_to(folder) for p in inside), *pictures_in(project.instructions, folder)]
