"""The pictures of docs/runs.md."""

from camera import shoot, studio, wait_until

from netbrew.sweep.fields import Target
from netbrew.sweep.grid import queue_sweep
from netbrew_app.training.sweeps import Sweeps
from netbrew_app.weights.fine_tuning import FineTuning
from netbrew_app.weights.weights_dialog import WeightsDialog

with studio() as window:
    space, training = window.workspace, window.training
    with space.edit("Shorten"):
        space.solver.set_field(None, "max_iter", 500)
    grid = {Target.named("base_lr", space.definition): ("0.001", "0.005", "0.02")}
    window.findChild(Sweeps).train(queue_sweep(space.project, grid, []))
    wait_until(lambda: not training.active, 900)
    shoot(window.panel("curves"), "runs")

    with space.edit("Other classes"):
        space.net.set_field("scores", "inner_product_param.num_output", 12)
    tuning = window.findChild(FineTuning)
    tuning.freezer.set_frozen([space.net.index_of("conv1")], True)
    tuning.load(training.folder.snapshots()[-1].weights)
    wait_until(lambda: window.findChild(WeightsDialog))
    dialog = window.findChild(WeightsDialog)
    dialog.resize(dialog.width(), 280)
    shoot(dialog, "weights")
