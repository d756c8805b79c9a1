"""A new project that is made on trial, so that a dialog can say exactly what it will be."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from netbrew.data import writing
from netbrew.data.importing.importer import Imported, check_destination
from netbrew.data.importing.reader import ImportOptions, Progress
from netbrew.errors import NetbrewError
from netbrew.project.new_project import Draft, draft_project, import_data, write_files
from netbrew.prototxt.document import Document
from netbrew.starters.base import Wishes
from netbrew.util import home
from netbrew.util.files import reason


class Drafting:
    """Keeps the latest import and draft in a scratch folder. For one thread at a time."""

    def __init__(self) -> None:
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._imported: tuple[tuple[Path, ImportOptions], Imported] | None = None
        self._draft: Draft | None = None

    def draft(
        self, source: Path, options: ImportOptions, wishes: Wishes, progress: Progress
    ) -> Draft:
        """`options` state the size, so that other wishes need no other import."""
        if self._imported is None or self._imported[0] != (source, options):
            imported = import_data(source, self._empty_folder(), options, wishes, progress)
            self._imported = (source, options), imported
        if self._draft is None or self._draft.wishes != wishes:
            self._draft = None  # its files change even if this is cancelled
            self._draft = draft_project(self._imported[1], wishes, progress)
        return self._draft

    def create(self, draft: Draft, out: Path, weights: Path | None, progress: Progress) -> None:
        """Makes the latest draft the project `out`. `weights` stands in for a download."""
        check_destination(out)
        net = Document(draft.starter.net, "net")
        net.set_field(None, "name", out.name)
        with writing.new_folder(out) as folder:
            named = replace(draft.starter, net=net.text)
            write_files(replace(draft, folder=folder, starter=named), weights, progress)
            self._imported = self._draft = None
            for entry in draft.folder.iterdir():
                shutil.move(entry, folder)
        self.close()

    def close(self) -> None:
        if self._scratch is not None:
            self._scratch.cleanup()
        self._scratch = self._imported = self._draft = None

    def _empty_folder(self) -> Path:
        self.close()
        parent = home.data_folder()  # the system's temporary folder may be small, or in memory
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self._scratch = tempfile.TemporaryDirectory(
                prefix=".draft-", dir=parent, ignore_cleanup_errors=True
            )
        except OSError as error:
            message = f"A project cannot be prepared here: {reason(error)}. Check the disk."
            raise NetbrewError(message, file=parent) from error
        return Path(self._scratch.name)
