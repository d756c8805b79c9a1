"""A caffemodel loaded beside the editor's net: to look into, and to train on from."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from netbrew.model.embedded_net import embedded_net, match
from netbrew.model.model import Model
from netbrew.model.renaming import renames_between, under_new_names
from netbrew.net.weight_files import StoredLayer, read_weights
from netbrew.net.weights import WeightReport
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.document import Document
from netbrew.util import files, home
from netbrew.util.wording import listed, unique_name
from netbrew_app.project.controller import ProjectController
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow, Mode
from netbrew_app.training.controller import TrainingController
from netbrew_app.weights.freezing import Freezer
from netbrew_app.widgets.background import Task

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
        self._renamed: dict[str, str] = {}  # the name in the file, by the name in the net
        self._afresh: set[str] = set()  # names given in order to take no weights
        self._net = self.workspace.definition
        self._timer = QTimer(self, singleShot=True, interval=400)
        self._timer.timeout.connect(self._follow)
        self.workspace.analysed.connect(self._follow_renames)
        self.workspace.analysed.connect(self._timer.start)
        self.workspace.loaded.connect(self.forget)
        training.weights_opened.connect(self.open)
        project.onnx_opened.connect(self.open_onnx)
        training.current.loose_weights_found.connect(self._take_loose)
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

    def layers_of(self, loaded: Loaded) -> list[StoredLayer]:
        """Under the names that the net now has for them."""
        return under_new_names(loaded.layers, self._renamed if loaded is self.loaded else {})

    def report(self, loaded: Loaded) -> WeightReport:
        stored = self.layers_of(loaded)
        phases = (match(self.workspace.analysis_of(phase), stored) for phase in (TRAIN, TEST))
        return max(phases, key=lambda each: len(each.matched) + len(each.mismatched))

    def unusable(self, report: WeightReport) -> list[str]:
        """The file's layers that the net has too, but at or after one that cannot run."""
        analysis = self.workspace.analysis_of(TEST)
        stuck = {analysis.layers[position].name for position in analysis.cannot_run}
        return [name for name in (*report.matched, *report.unused) if name in stuck]

    def start_afresh(self, names: Collection[str]) -> None:
        """Renames those layers, as one does in Caffe so that they take no weights."""
        assert self.loaded is not None
        net = self.workspace.net
        taken = {*net.layer_names, *(layer.name for layer in self.loaded.layers), *self._renamed}
        with self.workspace.attempt("Start Layers Afresh"):
            for index, name in enumerate(net.layer_names):
                if name in names:
                    self._afresh.add(new := unique_name(f"{name}_new", taken))
                    net.set_field(index, "name", new)

    def _follow_renames(self) -> None:
        old, self._net, loaded = self._net, self.workspace.definition, self.loaded
        if loaded is None or old is self._net:
            return
        stored, before = {layer.name for layer in self.layers_of(loaded)}, self._renamed
        renames = renames_between(old, self._net).items()
        moves = {was: now for was, now in renames if was in stored and now not in self._afresh}
        if moves:
            self._renamed = _after(before, moves)
            # To rename a layer whose weights do not fit is to give them up.
            misfits = {each.layer for each in self.report(loaded).mismatched}
            self._renamed = _after(before, {w: n for w, n in moves.items() if n not in misfits})
        needs_copy = not self._renamed.keys().isdisjoint(self.workspace.net.layer_names)
        self.training.gate.copy_weights = self._copy_under_new_names if needs_copy else None

    def _copy_under_new_names(self) -> None:
        assert self.loaded is not None
        project, original = self.workspace.project, self.loaded.path
        folder, stem = project.folder or project.draft, original.name.partition(".caffemodel")[0]
        name = unique_name(f"{stem}_renamed", lambda n: (folder / f"{n}.caffemodel").exists(), "_")
        model, path = (
            Model(self._net, original, renamed=self._renamed),
            folder / f"{name}.caffemodel",
        )

        def copy(_task: object) -> Loaded:
            files.make_folder(folder)
            model.save(path)
            return Loaded.read(path)

        def offer_training(copied: Loaded) -> None:
            if project is self.workspace.project:
                self.adopt(copied)
                self.window.notify(
                    "A solver finds weights by their layers' names, so they were saved under the "
                    f'new names as "{path.name}".',
                    offers={"Train from Them": self.train},
                )

        self.window.run_task(f"Writing {path.name}", copy, offer_training)

    def train(self) -> None:
        self.training.gate.loaded_weights = self.loaded.path if self.loaded else None
        self.training.start(self.training.gate.editor_job(fine_tune=True))

    def open_onnx(self, path: Path) -> None:
        """As a deploy net with its weights, in a new folder among the user's projects."""
        parent = home.projects_folder()
        folder = parent / unique_name(path.stem, lambda name: (parent / name).exists(), "_")

        def work(task: Task) -> tuple[Loaded, str]:
            from netbrew.export.exporting import Request, export
            from netbrew.onnx_import.converting import convert

            converted = convert(path, None, lambda stage: task.report(text=stage))
            result = export(Request(converted.model, "deploy", folder))
            said = [
                f'"{path.name}" is now a Caffe net in {folder}. It differs from ONNX Runtime by '
                f"{converted.difference.share:.2g} of the output's range.",
                *(problem.message for problem in (*converted.problems, *result.problems)),
            ]
            return Loaded.read(folder / "weights.caffemodel"), "\n".join(said)

        def show(found: tuple[Loaded, str]) -> None:
            self._project.open(folder)
            if self.workspace.project.folder == folder:
                self.adopt(found[0])
            self.window.notify(found[1], "success", {"List Its Weights": self.report_wanted.emit})

        self.window.run_task(f"Converting {path.name}", work, show)

    def _take_loose(self, path: Path) -> None:
        project = self.workspace.project

        def take(loaded: Loaded) -> None:
            is_wanted = project is self.workspace.project and self.loaded is None
            if is_wanted and self.training.model is None and not self.training.is_active_here:
                self.adopt(loaded)
                self.training.gate.loaded_weights = None  # nobody asked to train on from them

        self.window.run_task(f"Reading {path.name}", lambda _: Loaded.read(path), take)

    def _place(self, loaded: Loaded) -> None:
        report = self.report(loaded)
        is_template = self.workspace.net.path is None and not self._project.saver.is_modified
        is_related = bool(report.matched or report.mismatched or self.unusable(report))
        if is_related and not (is_template and (report.mismatched or report.missing)):
            self._attach(loaded)
        else:
            self.open_alone(loaded)

    def adopt(self, loaded: Loaded) -> None:
        self.forget()
        self.loaded, self._awaiting_fit = loaded, True
        self.training.gate.loaded_weights = loaded.path
        self._follow()
        self.adopted.emit()

    def _attach(self, loaded: Loaded) -> None:
        self.adopt(loaded)
        self.report_wanted.emit()

    def _show_alone(self, loaded: Loaded, text: str) -> None:
        if not self._project.may_discard():
            return
        self.workspace.load(Document(text, "net"), Document("", "solver"))
        self.adopt(loaded)
        learners = (each for each in self.workspace.analysis.layers if each.learnables)
        if (first := next(learners, None)) and first.definition.index is not None:
            self.workspace.select([first.definition.index])
        self.window.set_mode(Mode.INSPECT)
        guessed = any(each.param.type == "Input" for each in self.workspace.definition.layers[:1])
        caveat = " Check its input size, which may be a guess." if guessed else ""
        self.window.notify(f'This is the net stored in "{loaded.path.name}".{caveat}')

    def _follow(self) -> None:
        """Also into a net with errors, whose other layers can still be inspected."""
        loaded, model, net = self.loaded, self.training.model, self.workspace.definition
        if loaded is None:
            return
        is_current = model is not None and model.file == loaded.path and model.net is not net
        if not (is_current or self._awaiting_fit):
            return
        report = self.report(loaded)
        if report.matched and not report.mismatched:
            but = f", without {listed(report.missing, 2)}" if report.missing else ""
            model = Model(
                net,
                loaded.path,
                title=loaded.path.name + but,
                allow_python=self.training.python_allowed(net, False),
                renamed=self._renamed,
            )
            current = self.training.current
            current.pick(model) if self._awaiting_fit else current.update(model)

    def _model_changed(self) -> None:
        self._awaiting_fit = False

    def forget(self) -> None:
        gate = self.training.gate
        self.loaded = gate.loaded_weights = gate.copy_weights = None
        self._renamed, self._afresh, self._net = {}, set(), self.workspace.definition


def _after(renamed: dict[str, str], moves: dict[str, str]) -> dict[str, str]:
    found = {name: stored for name, stored in renamed.items() if name not in moves}
    found |= {now: renamed.get(was, was) for was, now in moves.items()}
    return {name: stored for name, stored in found.items() if name != stored}
