import math

import numpy as np
import pytest

from netbrew.analysis.net import analyse
from netbrew.data.writing import write_samples
from netbrew.inspection.diagnosis import Fault, HealthRecord
from netbrew.inspection.health import HealthWatcher, Reading
from netbrew.inspection.layer_key import LayerKey
from netbrew.project.templates import TEMPLATES, from_template
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.training.plan import Plan
from netbrew.training.run import Run
from tests.engine.inspection.helpers import make_solver, watch


def examine(project, **settings):
    """Trains, and gives every finding that was made at any time."""
    for field, value in {"random_seed": 1, "snapshot": 0, **settings}.items():
        project.solver.set_field(None, field, value)
    project.solver.set_field(None, "snapshot_after_train", False)
    record, found = HealthRecord(), {}

    def deliver(reading):
        record.add_reading(reading)
        found.update({finding.fault: finding for finding in record.diagnoses()})

    watcher = HealthWatcher(deliver, interval=math.inf)
    run = Run(Plan(project.solver.solver_definition(), project.net.definition()))
    run.add_watcher(watcher)
    for event in run.events():
        record.add_event(event)
        if getattr(event, "iteration", 1) % 25 == 0:
            watcher.throttle.hurry()
    run.close()
    assert record.readings, event
    return found | {finding.fault: finding for finding in record.diagnoses()}


def mlp(*hidden, batch=32):
    """On the bundled digits. `hidden` gives each layer's width, activation and fillers."""
    project, below = from_template("lenet_digits"), "data"
    text = project.net.text[: project.net.text.index('layer {\n  name: "conv1"')]
    for number, (width, activation, fillers) in enumerate([*hidden, (10, "", XAVIER)]):
        name = f"ip{number}"
        text += f"""layer {{ name: "{name}" type: "InnerProduct" bottom: "{below}" top: "{name}"
            inner_product_param {{ num_output: {width} {fillers} }} }}\n"""
        if activation:
            text += f"""layer {{ name: "a{number}" type: "{activation}"
                bottom: "{name}" top: "{name}" }}\n"""
        below = name
    text += f"""layer {{ name: "loss" type: "SoftmaxWithLoss"
        bottom: "{below}" bottom: "label" top: "loss" }}"""
    project.net.text = text
    project.net.set_field(0, "data_param.batch_size", batch)
    return project


XAVIER = 'weight_filler { type: "xavier" }'


def test_readings_are_the_sizes_of_the_blobs():
    solver, readings = make_solver(), []
    watch(solver, HealthWatcher(readings.append))
    layers, blob = readings[0].layers, solver.net.blobs["scores"]
    weights, scores = solver.net.params["scores"][0], layers[LayerKey("scores")]
    assert scores.activation == pytest.approx(np.sqrt(np.mean(blob.data**2)), rel=1e-5)
    assert scores.gradient == pytest.approx(np.sqrt(np.mean(blob.diff**2)), rel=1e-5)
    ratio = np.linalg.norm(weights.diff) / np.linalg.norm(weights.data)
    assert scores.update_ratio == pytest.approx(ratio, rel=1e-4)
    assert scores.milliseconds > 0 and scores.dead is None and layers[LayerKey("relu")].dead == 0


def test_vanishing_gradients_are_found():
    found = examine(mlp(*[(32, "Sigmoid", XAVIER)] * 9), max_iter=100)
    assert set(found) == {Fault.VANISHING} and found[Fault.VANISHING].layer.name == "ip0"


def test_dead_relus_are_found():
    project = mlp((32, "ReLU", XAVIER), (32, "ReLU", XAVIER + " bias_filler { value: -5 }"))
    found = examine(project, max_iter=100)
    assert set(found) == {Fault.DEAD_UNITS}
    assert "32 of a1's 32 channels" in found[Fault.DEAD_UNITS].evidence


def test_divergence_is_found():
    assert Fault.DIVERGENCE in examine(mlp((64, "", XAVIER)), max_iter=100, base_lr=5)


def test_overfitting_is_found(tmp_path):
    project = mlp((128, "ReLU", XAVIER))
    data = analyse(project.net.definition(), TRAIN).layers[0].layer
    # Few samples, a third of them labelled wrongly: all that can be learned late is harmful.
    few = [
        (data.raw_sample(n)[0], (int(data.sample(n)[1]) + n * (n % 3 == 0)) % 10)
        for n in range(192)
    ]
    write_samples(tmp_path / "few", few)
    project.net.set_field(0, "data_param.source", tmp_path / "few")
    found = examine(project, max_iter=600, test_interval=50, base_lr=0.02, lr_policy="fixed")
    assert set(found) == {Fault.OVERFITTING}


@pytest.mark.parametrize("template", ["softmax", "mlp", "lenet"])
def test_a_healthy_start_raises_nothing(template):
    assert examine(from_template(template), max_iter=70, test_initialization=False) == {}


@pytest.mark.slow
@pytest.mark.parametrize("template", TEMPLATES)
def test_a_healthy_template_raises_nothing(template):
    assert examine(from_template(template)) == {}


def test_a_long_record_is_thinned_evenly():
    record = HealthRecord()
    for iteration in range(2000):
        record.add_reading(Reading(iteration, {}))
    kept = [reading.iteration for reading in record.readings]
    assert len(kept) == 400 and (kept[0], kept[-1]) == (0, 1999) and max(np.diff(kept)) <= 12
