"""Brings data sets into the open net: by import, in place, from the samples or by download."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QFileDialog

from netbrew.blob import Shape
from netbrew.data.dataset import DataSet, is_dataset, open_dataset
from netbrew.data.downloads import DOWNLOADS, ensure_download
from netbrew.data.importing.importer import SKIPPED_FILE, Imported
from netbrew.data.samples import ensure_sample
from netbrew.errors import NetbrewError, errors_among
from netbrew.layers.data.base import DataLayer
from netbrew.layers.registry import layer_types
from netbrew.project import adapting
from netbrew.project import use_dataset as wiring
from netbrew.project.locating import find_again, missing_paths
from netbrew.project.tuning import feed_for
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.file_fields import NamedFile, spelled
from netbrew.starters.base import Feed
from netbrew.training.events import Ended, Outcome
from netbrew_app.data.next_steps import NextSteps
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.dialogs import ask, confirm

if TYPE_CHECKING:
    from netbrew_app.data.import_dialog import ImportDialog

Then = Callable[[DataSet], object]

_LISTED = 8  # of the skipped samples


class _Extent(Enum):
    """How much is changed for a data set."""

    DATA = auto()
    NEEDED = auto()
    ALL = auto()
    NEW_PROJECT = auto()


class DataController(QObject):
    def __init__(self, window: MainWindow, next_steps: NextSteps) -> None:
        super().__init__(window)
        self.next_steps = next_steps
        self.dialog: ImportDialog | None = None
        self._window = window
        self._workspace = window.workspace
        self._offer = ""
        self._workspace.loaded.connect(self.offer_missing_data)
        self._workspace.analysed.connect(self._withdraw_needless_offer)

    # Getting a data set

    def new_project(self, source: Path | None = None) -> None:
        self._start(source, makes_project=True)

    def import_data(self, source: Path | None = None) -> None:
        self._start(source, makes_project=False)

    def take_source(self, source: Path) -> None:
        """Dropped data makes a new project, unless the open net is waiting for some."""
        net = self._workspace.definition
        has_none = self._workspace.net.parses and not wiring.data_layer(self._workspace.net, TEST)
        is_waiting = bool(net.layers) and (has_none or bool(missing_paths(net)))
        self._start(source, makes_project=not is_waiting)

    def _start(self, source: Path | None, makes_project: bool) -> None:
        from netbrew_app.data.start_dialog import StartDialog

        dialog = StartDialog(self._window, makes_project)
        dialog.created.connect(self.next_steps.open_created)
        self._window.closing.connect(dialog.release)
        self._show_dialog(dialog, self.put_in)
        if source is not None:
            dialog.set_source(source)

    def _show_dialog(self, dialog: ImportDialog, then: Then) -> None:
        if self.dialog is not None and self.dialog.is_idle:
            self.dialog.deleteLater()
        self.dialog = dialog
        dialog.imported.connect(partial(self._take_import, then))
        dialog.open()

    def open_data(self, path: Path | None = None, then: Then | None = None) -> None:
        """LMDB or HDF5, read in place."""
        title = "Choose an LMDB, or the folder of a data set"
        chosen = path or QFileDialog.getExistingDirectory(self._window, title)
        if chosen:
            self._open("Opening the data", lambda _: Path(chosen), then)

    def open_hdf5(self) -> None:
        kinds = "HDF5 files and lists of them (*.h5 *.hdf5 *.hdf *.txt);;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self._window, "Choose HDF5 data", "", kinds)[0]:
            self.open_data(Path(chosen))

    def use_sample(self, name: str) -> None:
        """The templates and the palette's layers are set up for the samples already."""
        self._open("Unpacking the sample", lambda _: ensure_sample(name), self._put_in)

    def download(self, name: str) -> None:
        def work(task: Task) -> Path:
            return ensure_download(name, task.report_stage)

        self._open(DOWNLOADS[name].title, work, None)

    def _open(self, title: str, find: Callable[[Task], Path], then: Then | None) -> None:
        def work(task: Task) -> DataSet:
            dataset = open_dataset(find(task))
            dataset.summary()  # counts the classes here, off the GUI thread
            return dataset

        self._window.run_task(title, work, then or self.put_in)

    def _take_import(self, then: Then, result: Imported) -> None:
        """What the import has to say comes first, and then what became of the data set."""
        if result.skipped or result.remarks:
            count = len(result.skipped)
            lines = [f"Imported {result.dataset.summary()}.", *result.remarks]
            if count:
                lines.append(f"\n{count:,} left out, as listed in {SKIPPED_FILE} beside the data:")
                lines += [f"  •  {str(each)[:160]}" for each in result.skipped[:_LISTED]]
                lines += ["  •  …"] * (count > _LISTED)
            if not confirm(self._window, "Import", "\n".join(lines), "Use the Data Set"):
                self._window.notify(f"The data set is in {result.dataset.folder}.")
                return
        then(result.dataset)

    # Putting it into the net

    def put_in(self, dataset: DataSet) -> None:
        project = self._workspace.project

        def offer(feed: Feed) -> None:
            if project is self._workspace.project:
                self._put_in(dataset, feed)

        self._window.run_task("Looking at the samples", lambda _: feed_for(dataset), offer)

    def _put_in(self, dataset: DataSet, feed: Feed | None = None) -> None:
        """One undo step, after asking whether the rest of the net should follow."""
        net, solver = self._workspace.net, self._workspace.solver
        try:
            self._workspace.require_parsed()
            needed = adapting.adaptations(net, solver, dataset)
            advised = adapting.adaptations(net, solver, dataset, feed) if feed else needed
            extent = self._may_change(dataset, needed, advised)
            if extent is _Extent.NEW_PROJECT:
                self.new_project(dataset.train.path)
            if extent in (None, _Extent.NEW_PROJECT):
                return
            with self._workspace.edit(f"Use {dataset.title}", merge=id(dataset)):
                wiring.use_dataset(net, dataset)
                if extent is not _Extent.DATA:
                    adapting.adapt(net, solver, dataset, feed if extent is _Extent.ALL else None)
        except NetbrewError as error:
            self._window.notify(error)
            return
        self._announce(dataset, "")

    def replace_classifier(self) -> None:
        """For fine-tuning: other data, and a last layer that starts afresh."""
        imports = ask(
            self._window,
            "Replace Classifier",
            "The net will read new data, and its last layer will be renamed and resized for it, "
            "so that only that layer starts afresh. Which data?",
            {"Import…": True, "Open LMDB…": False},
        )
        if imports:
            from netbrew_app.data.import_dialog import ImportDialog

            dialog = ImportDialog(self._window, self._picture_shape())
            self._show_dialog(dialog, self.replace_classifier_with)
        elif imports is not None:
            self.open_data(then=self.replace_classifier_with)

    def replace_classifier_with(self, dataset: DataSet) -> None:
        workspace = self._workspace
        try:
            workspace.require_parsed()
            if workspace.net.is_legacy and self._may_change(dataset, [], []) is None:
                return
            old = wiring.data_layer(workspace.net, TEST)
            is_guess = old is None or not (
                isinstance(old.layer, DataLayer) or wiring.saved_preprocessing(workspace.net, old)
            )
            with workspace.edit("Replace Classifier"):
                adapting.replace_classifier(workspace.net, workspace.solver, dataset)
        except NetbrewError as error:
            self._window.notify(error)
            return
        more = " Its classifier will start afresh."
        if is_guess:
            more += " Check that transform_param has the scale and mean that the weights expect."
        self._announce(dataset, more)

    def _may_change(
        self, dataset: DataSet, needed: list[str], advised: list[str]
    ) -> _Extent | None:
        """None to do nothing at all."""
        parts = [f'"{dataset.title}" has {dataset.summary()}.']
        if is_legacy := self._workspace.net.is_legacy:
            parts.append("The net is in Caffe's old format, and will be upgraded to take it.")
        if not needed and not advised and not is_legacy:
            return _Extent.DATA
        choices = {"Upgrade": _Extent.DATA}
        extras = [each for each in advised if each not in needed]
        for heading, changes in (("Needed:", needed), ("Advised:", extras)):
            if changes:
                parts.append("\n".join([heading, *(f"  •  {each}" for each in changes)]))
        if needed or extras:
            choices = {"Change These Too": _Extent.ALL}
            if needed and extras:
                choices["Only What Is Needed"] = _Extent.NEEDED
            choices |= {"Only the Data": _Extent.DATA, "New Project…": _Extent.NEW_PROJECT}
        return ask(self._window, "Use Data Set", "\n\n".join(parts), choices)

    def _announce(self, dataset: DataSet, more: str) -> None:
        self._window.show_panel("data")
        if errors := errors_among(self._workspace.net_problems):
            self._window.notify(
                f"The net now reads {dataset.summary()}, but its layers do not suit them yet.",
                "warning",
                {
                    "Show the Error": partial(self._workspace.reveal, errors[0]),
                    "Make a New Project Instead": partial(self._start_again, dataset),
                },
            )
            return
        if dataset.test is None:
            more += " It has no test part, so tests use the training samples and will flatter it."
        severity = "success" if dataset.test else "warning"
        self._window.notify(f"The net now reads {dataset.summary()}.{more}", severity)

    def _start_again(self, dataset: DataSet) -> None:
        # If that was the only edit, there is then no unsaved work to ask about.
        self._workspace.take_back(id(dataset))
        self.new_project(dataset.train.path)

    def _picture_shape(self) -> Shape | None:
        report = wiring.data_layer(self._workspace.net, TEST)
        shape = (report.top_shapes[0] or ())[1:] if report and report.top_shapes else ()
        return shape if len(shape) == 3 and shape[0] in (1, 3) else None

    # Missing data

    def offer_missing_data(self) -> None:
        self._window.banner.withdraw(self._offer)
        net = self._workspace.definition
        # No data would make a fork's own data layer run.
        runnable = {layer.index for layer in net.layers if layer.param.type in layer_types()}
        if missing := [each for each in missing_paths(net) if each.layer_index in runnable]:
            offers: dict[str, Callable[[], object]] = {
                "Locate…": self.locate,
                "Use Fashion-MNIST": partial(self.use_sample, "fashion_mnist"),
                "Use Digits": partial(self.use_sample, "mnist_digits"),
            }
            self._offer = f'The net\'s data "{missing[0].written}" was not found.'
            self._window.notify(self._offer, "warning", offers)

    def follow_run(self, ended: Ended) -> None:
        """A run that failed for want of data ends in the ways to get some."""
        if ended.outcome is Outcome.FAILED and missing_paths(self._workspace.definition):
            QTimer.singleShot(0, self, self.offer_missing_data)  # after the run's own message

    def _withdraw_needless_offer(self) -> None:
        if self._offer and not missing_paths(self._workspace.definition):
            self._window.banner.withdraw(self._offer)
            self._offer = ""

    def locate(self, folder: Path | None = None) -> None:
        missing = missing_paths(self._workspace.definition)
        if not missing:
            self._window.notify("All of the net's data is where it should be.")
            return
        title = f"Choose a folder that holds {missing[0].written}"
        if chosen := folder or QFileDialog.getExistingDirectory(self._window, title):
            self._window.run_task(
                "Searching",
                lambda task: find_again(missing, Path(chosen), task.report),
                partial(self._repoint, Path(chosen)),
            )

    def _repoint(self, folder: Path, found: dict[NamedFile, Path]) -> None:
        net = self._workspace.net
        missing = missing_paths(self._workspace.definition)
        if not found and is_dataset(folder):
            self.open_data(folder)
            return
        with self._workspace.attempt("Locate Data"):
            for each in filter(found.__contains__, missing):
                name = spelled(found[each], each.field, net.definition().folder)
                net.set_field(each.layer_index, each.field, name)
        if left := missing_paths(self._workspace.definition):
            message = f'"{left[0].written}" was not found in {folder}.'
            self._window.notify(message, "warning", {"Locate…": self.locate})
        else:
            self._window.notify("The net's data was found.", "success")
