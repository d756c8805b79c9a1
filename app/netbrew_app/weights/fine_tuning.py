"""A caffemodel loaded beside the editor's net: to look into, and to train on from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from netbrew.errors import errors_among
from netbrew.model.embedded_net import embedded_net, match
from netbrew.model.model import Model
from netbrew.net.weight_files import StoredLayer, read_weights
from netbrew.net.weights import WeightReport
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.document import Document
from netbrew.util.wording import unique_name
from netbrew_app.project.controller import ProjectController
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController
from netbrew_app.weights.freezing import Freezer

_FILTERS = "Weights (*.caffemodel *.h5);;All files (*)"


@dataclass(frozen=True)
class Loaded:
    path: Path
    layers: list[StoredLayer]  # with their shapes, but not their values

    @classmethod
    def read(cls, path: Path) -> Loaded:
        layers = read_weights(path)
        for blobs in (layer.blobs for layer in layers):
            for index, blob in blobs.items():
                blobs[index] = replace(
                    blob, values=np.broadcast_to(np.float32(0), blob.values.shape)
                )
        return cls(path.absolute(), layers)


class FineTuning(QObject):
    """While loaded weights are the current model, its net follows the editor's edits."""

    report_wanted = Signal()
    adopted = Signal()

    def __init__(
        self, window: MainWindow, project: ProjectController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self.window, self.workspace, self.training = window, window.workspace, training
        self.freezer = Freezer(window.workspace)
        self.loaded: Loaded | None = None
        self._project = project
        self._awaiting_fit = False
        self._timer = QTimer(self, singleShot=True, interval=400)
        self._timer.timeout.connect(self._follow)
        self.workspace.analysed.connect(self._timer.start)
        self.workspace.loaded.connect(self._forget)
        training.weights_opened.connect(self.open)
        training.model_changed.connect(self._model_changed)

    def choose_and_load(self) -> None:
        folder = self.workspace.definition.folder or last_folder()
        chosen, _ = QFileDialog.getOpenFileName(self.window, "Load Weights", str(folder), _FILTERS)
        if chosen:
            self.load(Path(chosen))

    def load(self, path: Path) -> None:
        """Into the editor's net, whatever that is."""
        self.window.run_task(f"Reading {path.name}", lambda _: Loaded.read(path), self._attach)

    def open(self, path: Path) -> None:
        """Into the editor's net if it seems meant for that, and otherwise with its own."""
        self.window.run_task(f"Reading {path.name}", lambda _: Loaded.read(path), self._place)

    def open_alone(self, loaded: Loaded) -> None:
        self.window.run_task(
            f"Reading the net in {loaded.path.name}",
            lambda task: embedded_net(loaded.path, loaded.layers, task.report),
            partial(self._show_alone, loaded),
        )

    def report(self, loaded: Loaded) -> WeightReport:
        phases = (match(self.workspace.analysis_of(p), loaded.layers) for p in (TRAIN, TEST))
        return max(phases, key=lambda each: len(each.matched) + len(each.mismatched))

    def start_afresh(self) -> None:
        """Renames the layers whose stored weights have another shape, so that none are taken."""
        assert self.loaded is not None
        names = {each.layer for each in self.report(self.loaded).mismatched}
        net = self.workspace.net
        taken = {*net.layer_names, *(layer.name for layer in self.loaded.layers)}
        with self.workspace.attempt("Start Layers Afresh"):
            for index, name in enumerate(net.layer_names):
                if name in names:
                    net.set_field(index, "name", unique_name(f"{name}_new", taken))

    def _place(self, loaded: Loaded) -> None:
        report = self.report(loaded)
        is_template = self.workspace.net.path is None and not self._project.saver.is_modified
        is_related = bool(report.matched or report.mismatched)
        if is_related and not (is_template and (report.mismatched or report.missing)):
            self._attach(loaded)
        else:
            self.open_alone(loaded)

    def _adopt(self, loaded: Loaded) -> None:
        self.loaded, self._awaiting_fit = loaded, True
        self.training.gate.loaded_weights = loaded.path
        self._follow()
        self.adopted.emit()

    def _attach(self, loaded: Loaded) -> None:
        self._adopt(loaded)
        self.report_wanted.emit()

    def _show_alone(self, loaded: Loaded, text: str) -> None:
        if not self._project.may_discard():
            return
        self.workspace.load(Document(text, "net"), Document("", "solver"))
        self._adopt(loaded)
        learners = (each for each in self.workspace.analysis.layers if each.learnables)
        if (first := next(learners, None)) and first.definition.index is not None:
            self.workspace.select([first.definition.index])
        self.window.set_mode(Mode.INSPECT)
        guessed = any(each.param.type == "Input" for each in self.workspace.definition.layers[:1])
        caveat = " Check its input size, which may be a guess." if guessed else ""
        self.window.notify(f'This is the net stored in "{loaded.path.name}".{caveat}')

    def _follow(self) -> None:
        loaded, model, net = self.loaded, self.training.model, self.workspace.definition
        if loaded is None or errors_among(self.workspace.net_problems):
            return
        is_current = model is not None and model.file == loaded.path and model.net is not net
        if not (is_current or self._awaiting_fit):
            return
        report = self.report(loaded)
        if report.matched and not report.mismatched:
            allowed = self.training.python_allowed(net, False)
            self._awaiting_fit = False
            self.training.set_model(Model(net, loaded.path, allow_python=allowed))

    def _model_changed(self) -> None:
        self._awaiting_fit = False

    def _forget(self) -> None:
        self.loaded = self.training.gate.loaded_weights = None
