"""Puts the parts of the window together."""

from netbrew_app.data.install import install as install_data
from netbrew_app.editor.canvas.install import install as install_canvas
from netbrew_app.editor.forms.install import install as install_forms
from netbrew_app.editor.reports.install import install as install_reports
from netbrew_app.editor.text.install import install as install_text
from netbrew_app.export.install import install as install_export
from netbrew_app.help.install import install as install_help
from netbrew_app.inspector.install import install as install_inspector
from netbrew_app.project.install import install as install_project
from netbrew_app.shell.window import MainWindow
from netbrew_app.training.install import install as install_training
from netbrew_app.training.warming import Warming


class Workbench(MainWindow):
    """The whole window. Each part adds its own panels and actions, and may use earlier parts."""

    def __init__(self) -> None:
        super().__init__()
        self.canvas = install_canvas(self)
        self.text = install_text(self)
        self.forms = install_forms(self)
        self.reports = install_reports(self)
        self.project = install_project(self)
        self.training = install_training(self, self.canvas, self.project)
        self.inspector = install_inspector(self, self.canvas, self.training)
        self.data = install_data(self, self.project, self.training, self.inspector)
        self.export = install_export(self, self.canvas, self.training)
        self.warming = Warming(self)  # only `launch` starts it
        install_help(self)
        self.project.run_opened.connect(self.training.open_run)
        self.project.weights_opened.connect(self.training.open_weights)
