"""The Surgery menu. Each operation is one undo step, which takes the weights back too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QInputDialog

from netbrew.errors import NetbrewError
from netbrew.model.model import Model
from netbrew.util import files
from netbrew.util.wording import parse_numbers, unique_name
from netbrew_app.shell.window import MainWindow
from netbrew_app.weights.fine_tuning import FineTuning, Loaded
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.dialogs import ask


class Surgeon(QObject):
    def __init__(self, window: MainWindow, tuning: FineTuning) -> None:
        super().__init__(window)
        self._window, self._workspace, self._tuning = window, window.workspace, tuning
        # What to make the current model whenever undo or redo brings back one of these nets.
        self._restorers: dict[str, Callable[[], None]] = {}
        self._text = self._said = ""
        menu = window.add_menu("Layer", "Surgery", section="freezing")
        for text, slot in (
            ("&Cut After the Selected Layer", self.cut),
            ("Change the &Input Size…", self.resize),
            ("InnerProduct to Con&volution", self.convolve),
            ("&Fold BatchNorm", partial(self._operate, "Fold BatchNorm", "fold_batch_norm")),
            ("&Bake the Preprocessing In…", self.bake),
            ("&Drop Dead Channels", partial(self._operate, "Drop Channels", "drop_dead_channels")),
            ("&Undo In-Place Use", partial(self._operate, "Undo In-Place Use", "undo_in_place")),
        ):
            menu.addAction(text, slot)
        self._workspace.changed.connect(self._follow_history)
        self._workspace.loaded.connect(self._restorers.clear)

    def cut(self) -> None:
        layer = self._workspace.layer(self._workspace.selection.layer)
        if layer is None or not layer.param.top:
            self._window.notify("Select the layer whose top is to be the output.")
        else:
            self._operate("Cut", "cut_at", layer.param.top[0])

    def resize(self) -> None:
        question = "The new height and width, such as 96 x 128:"
        text, is_given = QInputDialog.getText(self._window, "Change the Input Size", question)
        if not is_given:
            return
        try:
            sides = parse_numbers(text.lower().replace("×", " ").replace("x", " "), whole=True)
            if len(sides) not in (1, 2):
                raise NetbrewError("Give a height and a width, such as 96 x 128.")
        except NetbrewError as error:
            self._window.notify(error)
            return
        self._operate("Change the Input Size", "resize_input", int(sides[0]), int(sides[-1]))

    def convolve(self) -> None:
        """The selected ones, or else all."""
        layers = filter(None, map(self._workspace.layer, self._workspace.selection.layers))
        names = [each.param.name for each in layers if each.param.type == "InnerProduct"]
        self._operate("InnerProduct to Convolution", "to_convolution", *names)

    def bake(self) -> None:
        question = (
            "The deploy net will take plain pixels from 0 to 255, and do the mean and the scale "
            "itself. In which order will it get the channels?"
        )
        if order := ask(
            self._window, "Bake the Preprocessing In", question, {"BGR": "BGR", "RGB": "RGB"}
        ):
            self._operate("Bake the Preprocessing In", "bake_preprocessing", order)

    def _operate(self, title: str, name: str, *arguments: object) -> None:
        space, training = self._workspace, self._tuning.training
        current, project, text = training.model, space.project, space.net.text
        if training.is_active_here or not space.net.parses:
            self._window.notify(
                "Surgery needs a net that has no syntax errors and is not training."
            )
            return
        model = (current or Model(space.definition)).replace(
            net=space.definition,
            sample_shape=space.sample_shape,
            allow_python=training.python_allowed(space.definition),
        )
        folder = project.folder or project.draft
        stem = unique_name(name, lambda n: (folder / f"{n}.caffemodel").exists(), "_")

        def work(_: Task) -> tuple[Any, Loaded | None]:
            from netbrew import surgery  # and with it the exporters

            result = getattr(surgery, name)(model, *arguments)
            if current is None:  # the fillers' values are not worth a file
                return result, None
            files.make_folder(folder)
            result.model.save(folder / f"{stem}.caffemodel")
            return result, Loaded.read(folder / f"{stem}.caffemodel")

        def finish(found: tuple[Any, Loaded | None]) -> None:
            if project is not space.project or text != space.net.text:
                self._window.notify("The net was edited meanwhile, so the surgery was not applied.")
            else:
                self._apply(title, *found)

        self._window.run_task(title, work, finish)

    def _apply(self, title: str, result: Any, loaded: Loaded | None) -> None:
        space, tuning, current = self._workspace, self._tuning, self._tuning.training.current
        earlier, old, new = tuning.loaded, current.model, result.model

        def put_back() -> None:
            tuning.adopt(earlier) if earlier else tuning.forget()
            current.pick(old)

        def take() -> None:
            assert loaded is not None
            tuning.adopt(loaded)
            if new.deploy.data_layer is None and new.preprocessing is not None:
                current.state(new.preprocessing, new.class_names)

        self._text = new.net.text
        if loaded is not None:
            self._restorers |= {space.net.text: put_back, new.net.text: take}
        with space.attempt(title):
            space.net.text = new.net.text
        said = str(result)
        if loaded is not None:
            take()
            said += f' The weights are in "{loaded.path.name}".'
        self._said = said
        self._window.notify(
            said, "warning" if result.change.matters else "success", {"Undo": space.undo_stack.undo}
        )

    def _follow_history(self) -> None:
        self._window.banner.withdraw(self._said)  # its Undo would now take back another step
        before, self._text = self._text, self._workspace.net.text
        if before != self._text and before in self._restorers and self._text in self._restorers:
            self._restorers[self._text]()
