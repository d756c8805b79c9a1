"""The pictures of docs/runs.md."""

from camera import shoot, studio, wait_until

from netbrew_app.training.sweep_dialog import sweep_jobs
from netbrew_app.weights.fine_tuning import FineTuning
from netbrew_app.weights.weights_dialog import WeightsDialog

with studio() as window:
    space, training = window.workspace, window.training
    with space.edit("Shorten"):
        space.solver.set_field(None, "max_iter", 500)
    rates = ["0.001", "0.005", "0.02"]
    training.start_all(sweep_jobs(space.net, space.solver, None, "base_lr", rates))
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
