import pytest
from PySide6.QtCore import Qt

from netbrew.model.embedded_net import embedded_net
from netbrew.net.net import Net
from netbrew.net.weight_files import read_weights
from netbrew.proto.caffe_pb2 import TEST
from netbrew.prototxt.reading import parse_net
from netbrew_app.weights.weights_dialog import WeightsDialog
from tests.engine.training.helpers import NET, record, write_project


@pytest.fixture
def pretrained(tmp_path):
    return record(write_project(tmp_path / "earlier"))[0].snapshots()[-1].weights


def report_of(bench):
    bench.until(lambda: bench.window.findChild(WeightsDialog))
    return bench.window.findChild(WeightsDialog)


def verdicts(dialog):
    rows = map(dialog.table.topLevelItem, range(dialog.table.topLevelItemCount()))
    return {row.text(0): row.text(1) for row in rows}


def test_a_misfit_starts_afresh_and_a_frozen_layer_keeps_its_weights(make_bench, pretrained):
    bench = make_bench().open(NET.replace("num_output: 3", "num_output: 5"))
    bench.window.project.open(pretrained)
    dialog = report_of(bench)
    assert verdicts(dialog) == {"conv": "Taken", "scores": "Do not fit"}
    assert bench.training.model is None and not dialog.fine_tune.isEnabled()
    dialog.afresh.click()
    mended = {"conv": "Taken", "scores_new": "Start afresh", "scores": "Only in the file"}
    bench.until(lambda: verdicts(dialog) == mended and bench.training.model)
    dialog.table.topLevelItem(0).setCheckState(3, Qt.CheckState.Checked)
    bench.until(lambda: "lr_mult: 0" in bench.workspace.net.text)
    dialog.fine_tune.click()
    before, after = read_weights(pretrained), read_weights(bench.finish().snapshots[-1].weights)
    for index in (0, 1):
        assert (before[0].blobs[index].values == after[0].blobs[index].values).all()
    assert after[1].blobs[1].values.any()


@pytest.mark.parametrize(
    "answer", ["Fine-tune", pytest.param("From Scratch", marks=pytest.mark.slow)]
)
def test_train_asks_once_whether_to_start_from_loaded_weights(bench, pretrained, answers, answer):
    bench.tuning.load(pretrained)
    report_of(bench).close()
    answers.will(answer)
    for _ in range(2):
        first_loss = bench.train().curves["train", "loss"].values[0]
        assert (first_loss < 0.5) == (answer == "Fine-tune")


def test_unfreezing_puts_the_multipliers_back(make_bench):
    net = NET.replace(
        "convolution_param", "param { lr_mult: 1 } param { lr_mult: 2 } convolution_param"
    )
    bench = make_bench().open(net)
    bench.workspace.select([2, 3])
    actions = {
        action.text().replace("&", ""): action
        for action in bench.window.children()
        if hasattr(action, "trigger")
    }
    assert not actions["Unfreeze Weights"].isEnabled()
    actions["Freeze Weights"].trigger()
    assert [spec.lr_mult for spec in bench.workspace.layer(2).param.param] == [0, 0]
    bench.until(actions["Unfreeze Weights"].isEnabled)
    actions["Unfreeze Weights"].trigger()
    assert bench.workspace.net.text == net


def test_a_caffemodel_opened_alone_shows_its_net_and_weights(make_bench, pretrained):
    bench = make_bench()
    bench.window.project.open(pretrained)
    bench.until(lambda: bench.training.model)
    assert bench.workspace.net.layer_names == ["input", "conv", "relu", "drop", "scores", "prob"]
    assert bench.workspace.analysis.shapes["data"] == (1, 1, 8, 8)
    assert bench.training.model.file == pretrained


def test_the_zoos_caffemodels_describe_nets_that_take_their_weights(zoo):
    for path in zoo.rglob("*.caffemodel"):
        net = Net.build(parse_net(embedded_net(path, read_weights(path))), TEST, forward_only=True)
        report = net.copy_from(path)
        assert report.matched and not report.missing and not report.unused, path
