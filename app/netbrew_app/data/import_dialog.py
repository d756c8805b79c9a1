"""The dialog that turns a folder, list, table or archive into a data set."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from netbrew.blob import Shape
from netbrew.data.dataset import describe_shape
from netbrew.data.fitting import fitted
from netbrew.data.images import is_picture
from netbrew.data.importing.csv_layout import Table
from netbrew.data.importing.formats import TEXT_SUFFIXES, open_reader
from netbrew.data.importing.importer import (
    PREVIEWED,
    Imported,
    SampleFormat,
    choose_format,
    import_dataset,
)
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.picture_pairs import TargetReader
from netbrew.data.importing.reader import ImportOptions, Item, Reader
from netbrew.data.importing.table_reader import TableReader
from netbrew.data.overlay import Overlay
from netbrew.data.source import spread_indexes
from netbrew.data.text_files import encoding_of
from netbrew.errors import NetbrewError
from netbrew.starters.base import Wishes
from netbrew.tasks.registry import task_of_source
from netbrew.util import home
from netbrew.util.wording import unique_name
from netbrew_app.data.import_form import ImportForm
from netbrew_app.data.sample_view import Samples, SampleView, Tile, column_names
from netbrew_app.widgets.background import Latest, Task
from netbrew_app.widgets.labels import EmptyHint, plain_label, set_role
from netbrew_app.widgets.path_field import path_in
from netbrew_app.widgets.pictures import to_image

_INVITATION = (
    "Choose or drop a folder that has a folder of images for each class, or a CSV table, "
    "a Caffe list file, IDX files, CIFAR-10's binary files or a .npz archive."
)


@dataclass
class SourcePreview:
    """As much as could be learnt about a source. The columns help to put an error right."""

    reader: Reader | None = None
    columns: list[str] = field(default_factory=list)
    label_column: int = -1
    form: SampleFormat | None = None
    items: list[Item] = field(default_factory=list)
    error: NetbrewError | None = None
    is_code_page: bool = False
    is_unlabelled: bool = False  # a folder whose pictures could only be made into pairs


class ImportDialog(QDialog):
    imported = Signal(object)  # an Imported

    def __init__(self, parent: QWidget, shape: Shape | None = None) -> None:
        """`shape` is the size to suggest for pictures, where a net already demands one."""
        super().__init__(parent)
        self.setWindowTitle("Import Data")
        self._shape = shape
        self._looked_at = ""
        self._is_importing = False
        self._job = Latest(self)
        self.source, self.out = QLineEdit(), QLineEdit()
        self.source.setAccessibleName("Source")
        self.out.setAccessibleName("Save in")
        self.status = plain_label(role="muted", wrap=True)
        self._invitation = EmptyHint(_INVITATION)
        self.preview = SampleView()
        self.preview.setMinimumHeight(96)
        self.preview.hide()
        self.setAcceptDrops(True)
        self.source.setAcceptDrops(False)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(6)
        self.progress.hide()
        buttons = QDialogButtonBox()
        self.cancel_button = buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.import_button = buttons.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)
        self.import_button.setEnabled(False)

        self._fields = QWidget()
        form = self.rows = QFormLayout(self._fields)
        form.setContentsMargins(0, 0, 0, 0)
        form.setHorizontalSpacing(14)
        form.setVerticalSpacing(9)
        choosers = {"Folder…": self._choose_folder, "File…": self._choose_file}
        form.addRow("Source", _with_buttons(self.source, choosers))
        self.form = ImportForm(form)
        form.addRow("Save in", _with_buttons(self.out, {"Change…": self._choose_out}))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(18, 18, 18, 14)
        layout.setSpacing(12)
        left = QVBoxLayout()
        left.addWidget(self._fields)
        left.addWidget(self._invitation, 1)
        left.addWidget(self.preview, 1)
        self.columns = QHBoxLayout()
        self.columns.addLayout(left, 1)
        layout.addLayout(self.columns, 1)
        for widget in (self.status, self.progress, buttons):
            layout.addWidget(widget)
        self.resize(660, 512)

        self.source.editingFinished.connect(self._on_source)
        self.form.changed.connect(self._look)
        buttons.accepted.connect(self._import)
        buttons.rejected.connect(self.reject)
        self._job.progressed.connect(self._show_progress)
        self._job.failed.connect(self._show_failure)

    @property
    def is_idle(self) -> bool:
        return not self.isVisible() and not any(t.is_running for t in self.findChildren(Task))

    def set_source(self, path: Path) -> None:
        self.source.setText(str(path))
        self._on_source()

    def reject(self) -> None:
        """The first Cancel only stops an import, so that its settings can be changed."""
        self._job.cancel()
        if self._is_importing:
            self._set_importing(False)
            self._say("The import was cancelled, and nothing was written.", "muted")
        else:
            super().reject()

    # The source

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        is_file = any(url.isLocalFile() for url in event.mimeData().urls()[:1])
        event.setAccepted(is_file and not self._is_importing)

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.set_source(Path(event.mimeData().urls()[0].toLocalFile()))

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a folder", self.source.text()):
            self.set_source(Path(path))

    def _choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose a file", self.source.text())[0]:
            self.set_source(Path(path))

    def _choose_out(self) -> None:
        old = Path(self.out.text())
        if path := QFileDialog.getExistingDirectory(self, "Save in", str(old.parent)):
            self.out.setText(str(_free_folder(Path(path), old.name or "data")))

    def _on_source(self) -> None:
        text = self.source.text().strip()
        if text and text != self._looked_at:
            self._looked_at = text
            self.form.reset()
            self._invitation.hide()
            self.preview.show()
            self._suggest_out()
            self._look()

    def _suggest_out(self) -> None:
        name = path_in(self.source).name.partition(".")[0] or "data"
        self.out.setText(str(_free_folder(self._usual_parent(), name)))

    def _usual_parent(self) -> Path:
        return home.data_folder()

    def _wishes(self) -> Wishes:
        return Wishes()

    def _look(self) -> None:
        request = path_in(self.source), self.form.own_options(), self._shape, self._wishes()
        self.import_button.setEnabled(False)
        self._say("Looking at the source…", "muted")
        self._job.request(lambda task: _look_at(*request, task), self._show_look)

    def _show_look(self, look: SourcePreview) -> None:
        if look.is_unlabelled:
            self.form.offer_pairs()
        if look.is_code_page:
            self.form.offer_encodings()
        if look.columns:
            self.form.offer_columns(look.columns, look.label_column % len(look.columns))
        self.preview.show_samples(_preview(look, self.form.options()))
        if look.reader is None or look.form is None:
            self._say(str(look.error or "None of the first samples can be read."), "error")
            return
        reader, form = look.reader, look.form
        self.form.offer_samples(form.shape if form.is_picture else None, reader.has_test_part)
        if isinstance(reader, TargetReader):
            self.form.withdraw_fit()
        size = describe_shape(form.shape)
        found = f"Read as {reader.kind}: about {reader.count:,} samples of {size}."
        said = [found, *reader.warnings[:2], *reader.notes[:4]]
        self._say(" ".join(said), "warning" if reader.warnings else "muted")
        self.import_button.setEnabled(True)
        self.import_button.setDefault(True)

    # Importing

    def _import(self) -> None:
        source, out, options = path_in(self.source), path_in(self.out), self.form.options()
        if not self.out.text().strip():
            self._say("Say which folder to save it in.", "error")
            return

        def work(task: Task) -> Imported:
            return import_dataset(source, out, options, task.report_stage)

        self._set_importing(True)
        self._job.request(work, self._finish)

    def _set_importing(self, is_importing: bool) -> None:
        self._is_importing = is_importing
        self._fields.setEnabled(not is_importing)
        self.import_button.setEnabled(not is_importing)
        self.progress.setVisible(is_importing)

    def _show_progress(self, done: int, total: int, stage: str) -> None:
        if self._is_importing:
            self.progress.setRange(0, int(total))
            self.progress.setValue(int(done))
            self._say(f"{stage}: {done:,} of {total:,}" if total else stage, "muted")

    def _show_failure(self, error: NetbrewError) -> None:
        self._set_importing(False)
        self._say(str(error), "error")

    def _finish(self, result: Imported) -> None:
        self._set_importing(False)
        self.accept()
        self.imported.emit(result)

    def _say(self, text: str, role: str) -> None:
        self.status.setText(text[:700])
        set_role(self.status, role)


def _with_buttons(field: QLineEdit, slots: dict[str, Callable[[], None]]) -> QHBoxLayout:
    row = QHBoxLayout()
    row.setSpacing(8)
    row.addWidget(field, 1)
    for text, slot in slots.items():
        button = QPushButton(text, autoDefault=False)
        button.clicked.connect(slot)
        row.addWidget(button)
    return row


def _free_folder(parent: Path, name: str) -> Path:
    return parent / unique_name(name, lambda each: os.path.lexists(parent / each), "_")


def _look_at(
    source: Path, options: ImportOptions, shape: Shape | None, wishes: Wishes, task: Task
) -> SourcePreview:
    look = SourcePreview()
    with suppress(NetbrewError, OSError):
        is_text = source.is_file() and source.suffix.lower() in TEXT_SUFFIXES
        look.is_code_page = is_text and encoding_of(source).is_guess
    try:
        look.reader = reader = open_reader(source, options, task.report_stage)
        if isinstance(reader, TableReader):
            look.columns, look.label_column = reader.table.names, reader.label_columns[0]
        look.items = reader.preview(PREVIEWED)
        suited = task_of_source(reader).import_options(reader, options, wishes)
        look.form = choose_format(look.items, options if shape else suited)
        if shape and look.form and look.form.is_picture and options.size is None:
            look.form = replace(look.form, shape=shape)
    except NetbrewError as error:
        look.error = error
        look.is_unlabelled = source.is_dir()
        if not look.columns and source.is_file():
            with suppress(NetbrewError):
                table = Table(source, options.encoding)
                chosen = options.label_column or next(iter(options.target_columns), None)
                named = table.column(chosen) if chosen else table.named_label()
                look.columns, look.label_column = table.names, -1 if named is None else named
    return look


def _preview(look: SourcePreview, options: ImportOptions) -> Samples:
    """Some samples as they will be stored."""
    form, reader = look.form, look.reader
    if form is None or reader is None:
        return Samples(np.zeros(0, np.int64), lambda _: Tile(None, ()))
    names = reader.class_names or []

    def tile(index: int) -> Tile:
        content, label, where, _ = look.items[index]
        if not isinstance(label, str):
            is_named = isinstance(label, int) and 0 <= label < len(names)
            label = names[int(label)] if is_named else ", ".join(f"{n:g}" for n in np.ravel(label))
        if form.is_picture or isinstance(content, Path):
            how = form.shape, options.fit, form.bits or 16
            if not isinstance(reader, OverlayReader):
                return Tile(to_image(fitted(content, *how)), (label,), where)
            picture, truth = reader.samples(look.items[index], *how)[0]
            overlays = Overlay(), reader.drawn(truth)
            return Tile(to_image(picture), (label,), where, overlays=overlays)
        return Tile(
            to_image(content) if is_picture(form.shape, any_channels=True) else content,
            (label,),
            where,
        )

    shows_pictures = form.is_picture or is_picture(form.shape, any_channels=True)
    columns = None if shows_pictures else column_names(reader.columns, math.prod(form.shape))
    heading = look.columns[look.label_column] if look.columns else "Label"
    across = 2 if isinstance(reader, OverlayReader) else 1
    return Samples(spread_indexes(len(look.items), 24), tile, (heading,), columns, across)
