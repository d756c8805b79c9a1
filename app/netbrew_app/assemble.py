"""Puts the parts of the window together."""

from netbrew_app.classroom.install import install as install_classroom
from netbrew_app.curves.install import install as install_curves
from netbrew_app.data.install import install as install_data
from netbrew_app.editor.canvas.controller import CanvasController
from netbrew_app.editor.forms.controller import FormsController
from netbrew_app.editor.reports.controller import ReportsController
from netbrew_app.editor.text.controller import TextController
from netbrew_app.evaluation.install import install as install_evaluation
from netbrew_app.export.controller import Exporter
from netbrew_app.help.install import install as install_help
from netbrew_app.inspector.controller import Inspector
from netbrew_app.project.install import install as install_project
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.install import install as install_training
from netbrew_app.training.install import install_runs
from netbrew_app.training.warming import Warming
from netbrew_app.weights.install import install as install_weights


class Workbench(MainWindow):
    """The whole window. Each part adds its own panels and actions, and may use earlier parts."""

    def __init__(self) -> None:
        super().__init__()
        self.canvas = CanvasController(self)
        self.text = TextController(self)
        self.forms = FormsController(self)
        self.reports = ReportsController(self)
        self.project = install_project(self)
        self.training = install_training(self)
        self.runs = install_runs(self, self.project, self.training)
        install_curves(self, self.runs)
        self.inspector = Inspector(self, self.canvas, self.training)
        self.data = install_data(self, self.project, self.training, self.inspector)
        install_evaluation(self, self.training, self.inspector)
        self.weights = install_weights(
            self, self.canvas, self.project, self.training, self.data.replace_classifier
        )
        self.export = Exporter(self, self.canvas, self.training)
        self.warming = Warming(self)  # only `launch` starts it
        self.instructions = install_classroom(self, self.project, self.training)
        install_help(self)
        self.project.run_opened.connect(self.training.open_run)
        self.project.weights_opened.connect(self.training.open_weights)
