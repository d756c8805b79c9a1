"""The Data menu, the Data panel, and dropped data sets."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from netbrew.data.dataset import is_dataset
from netbrew.data.downloads import DOWNLOADS
from netbrew.data.importing.formats import may_be_source
from netbrew.data.samples import SAMPLES
from netbrew_app.data.controller import DataController
from netbrew_app.data.next_steps import NextSteps
from netbrew_app.inspector.controller import Inspector
from netbrew_app.project.controller import ProjectController
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController


def install(
    window: MainWindow,
    project: ProjectController,
    training: TrainingController,
    inspector: Inspector,
) -> DataController:
    data = DataController(window, NextSteps(window, project, training))
    sources = _add_menus(window, data)
    training.ended.connect(lambda ended: None if training.is_elsewhere else data.follow_run(ended))

    # The panel's modules are imported when it is first shown, so that the window opens quickly.
    def make_browser() -> QWidget:
        from netbrew_app.data.browser import DataBrowser

        panel = DataBrowser(window.workspace, sources, data.locate, data.next_steps.augment)
        panel.chosen.connect(inspector.show_sample)
        return panel

    window.add_panel("data", "Data", make_browser)
    window.add_drop_handler(partial(_take_drop, window, data))
    return data


def _add_menus(window: MainWindow, data: DataController) -> QMenu:
    """Gives the ways to get data as a menu of their own too, for the Data panel."""
    add = partial(window.add_action, "Data")
    sources = QMenu(window)
    new = add("&New Project from Data…", data.new_project, shortcut="Ctrl+Shift+N")
    sources.addAction(new)
    sources.addAction(add("&Import…", data.import_data, shortcut="Ctrl+I", icon="database-import"))
    sources.addAction(add("Open &LMDB…", data.open_data))
    sources.addAction(add("Open &HDF5…", data.open_hdf5))
    samples = window.add_menu("Data", "Bundled &Sample")
    for name, sample in SAMPLES.items():
        samples.addAction(sample.title).triggered.connect(lambda _=0, n=name: data.use_sample(n))
    downloads = window.add_menu("Data", "&Download")
    for name, each in DOWNLOADS.items():
        action = downloads.addAction(f"{each.title} ({each.megabytes} MB)")
        action.triggered.connect(lambda _=0, n=name: data.download(n))
    sources.addMenu(samples)
    sources.addMenu(downloads)
    add("Locate &Missing Data…", data.locate, section="net")
    add("Replace &Classifier for New Data…", data.replace_classifier, section="net")
    add("&Augment Live…", data.next_steps.augment, section="net")
    add("&Unfreeze and Train", data.next_steps.unfreeze, section="net")
    browse = partial(window.show_panel, "data", focus=True)
    add("&Browse Samples", browse, shortcut="Ctrl+B", section="panels")
    return sources


def _take_drop(window: MainWindow, data: DataController, paths: list[Path]) -> bool:
    path = paths[0]
    if is_dataset(path):
        data.open_data(path)
    elif may_be_source(path):
        is_several = len(paths) > 1 and set(paths) == set(path.parent.iterdir())
        data.take_source(path.parent if is_several else path)
    else:
        return False
    return True
