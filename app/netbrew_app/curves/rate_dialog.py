"""Find a Rate: the loss of a short run over its rising rate, and a suggestion."""

import math

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QProgressBar, QVBoxLayout

from netbrew.errors import NetbrewError
from netbrew.training.plan import Plan
from netbrew.training.rate_finder import RateTest, find_rate
from netbrew_app.curves.plain_plot import plain_plot
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.controller import TrainingController
from netbrew_app.widgets.background import Latest
from netbrew_app.widgets.labels import plain_label, set_role
from netbrew_app.widgets.theme import theme


class RateDialog(QDialog):
    def __init__(self, window: MainWindow, training: TrainingController, plan: Plan) -> None:
        super().__init__(window)
        self.setWindowTitle("Find a Rate")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._training, self._now = (
            window.workspace,
            training,
            plan.solver.param.base_lr,
        )
        self.suggestion: float | None = None
        self.plot = plain_plot("learning rate", "loss")
        self.plot.setLogMode(x=True)
        self.plot.setXRange(-6, 1)
        self.progress = QProgressBar(textVisible=False)
        self.note = plain_label(
            "Training briefly, at a rate that rises with each batch…", wrap=True
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.use = buttons.addButton("Use It and Train", QDialogButtonBox.ButtonRole.AcceptRole)
        self.use.setEnabled(False)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(self.plot, 1)
        for widget in (self.progress, self.note, buttons):
            column.addWidget(widget)
        self.resize(600, 430)
        self._job = Latest(self)
        self._job.progressed.connect(self._show_progress)
        self._job.request(lambda task: find_rate(plan, task.report), self._show, self._refuse)

    def accept(self) -> None:
        with self._workspace.attempt("Set base_lr"):
            self._workspace.solver.set_field(None, "base_lr", self.suggestion)
        super().accept()
        self._training.train()

    def reject(self) -> None:
        self._job.cancel()
        super().reject()

    def _show_progress(self, done: float, total: float) -> None:
        self.progress.setRange(0, int(total))
        self.progress.setValue(int(done))

    def _show(self, test: RateTest) -> None:
        self.progress.hide()
        self.suggestion = test.suggestion
        self.plot.plot(
            test.rates, test.losses, pen=pg.mkPen(theme.series(0), width=2), antialias=True
        )
        marks = (
            ("base_lr", self._now, "muted", 0.12),
            ("suggested", test.suggestion, "accent", 0.25),
        )
        for label, rate, role, height in marks:
            if rate and rate > 0:
                pen = pg.mkPen(theme.color(role), style=Qt.PenStyle.DashLine)
                style = {"position": height, "color": theme.color(role)}
                self.plot.addItem(
                    pg.InfiniteLine(math.log10(rate), pen=pen, label=label, labelOpts=style)
                )
        if test.suggestion is None:
            self.note.setText(
                "The loss fell at no rate, so the rate is not what keeps this net from learning. "
                "Look at the Problems panel, the fillers and the scale of the input."
            )
            return
        self.note.setText(
            f"Try a base_lr of {test.suggestion:g}; it is now {self._now:.3g}. That is about a "
            "tenth of the rate at which the loss was lowest, and about to rise again."
        )
        self.use.setText(f"Train at {test.suggestion:g}")
        self.use.setEnabled(True)
        self.use.setFocus()

    def _refuse(self, error: NetbrewError) -> None:
        self.progress.hide()
        self.note.setText(str(error))
        set_role(self.note, "error")
