import pytest

from netbrew.errors import NetbrewError
from netbrew.evaluation.evaluate import evaluate
from netbrew.project.project import Project
from netbrew.sweep.fields import Target
from netbrew.sweep.grid import queue_sweep, unfinished
from netbrew.sweep.summary import best_group, grouped
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from tests.engine.training.helpers import write_project


@pytest.fixture
def project(tmp_path):
    return Project.open(write_project(tmp_path / "mine", max_iter=20, random_seed=None))


def grid_of(project, **texts):
    targets = {Target.named(name, project.net.definition()): text for name, text in texts.items()}
    return {target: target.values_in(text) for target, text in targets.items()}


def test_a_sweep_gives_mean_and_spread_and_its_best_run_is_the_projects_model(project):
    runs = queue_sweep(project, grid_of(project, base_lr="1e-6 0,05 1e9"), [1, 2])
    assert [(run.record.seed, run.record.status) for run in runs[2:4]] == [
        (1, "queued"),
        (2, "queued"),
    ]
    for run in runs:
        Job(run.plan(), run).perform()
    slow, good, wild = groups = grouped(project.runs())
    first, second = slow.scores
    assert slow.mean == pytest.approx((first + second) / 2)
    assert slow.spread == pytest.approx(abs(first - second) / 2**0.5)
    assert (best_group(groups), good.label, wild.describe()) == (good, "base_lr 0.05", "diverged")
    model = project.best_model()
    assert model.file.parents[1] in [run.path for run in good.runs]
    assert evaluate(model).metrics()["accuracy"] > 0.8


def test_asking_again_makes_only_the_runs_that_are_missing(project):
    first = queue_sweep(project, grid_of(project, base_lr="0.1, 0.01"))
    Job(first[0].plan(), first[0]).perform()
    again = queue_sweep(project, grid_of(project, base_lr="0.10, 1e-2, 0.5"))
    assert [run.number for run in again] == [1, 2, 3]
    assert [run.number for run in unfinished(again)] == [2, 3]
    assert len({run.record.seed for run in again}) == 1


@pytest.mark.parametrize(
    ("name", "layers"),
    [
        ("data.transform_param.scale", (0, 1)),
        ("data.image_data_param.batch_size", (0,)),
        ("data@TEST.image_data_param.batch_size", (1,)),
        ("type", ()),
    ],
)
def test_layers_of_one_name(project, name, layers):
    assert Target.named(name, project.net.definition()).layers == layers


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ({"baselr": "1"}, 'Did you mean "base_lr"'),
        ({"conv.convolution_param": "1"}, "is a block"),
        ({"conv.convolution_param.kernel_size": "3 30"}, "With conv.*kernel_size: 30"),
        ({"base_lr": "0.1, fast"}, '"fast" is not a number'),
        ({"base_lr": ""}, "no values"),
        ({"max_iter": " ".join(map(str, range(501)))}, "501 runs"),
    ],
)
def test_one_bad_setting_refuses_the_whole_sweep(project, texts, words):
    with pytest.raises(NetbrewError, match=words):
        queue_sweep(project, grid_of(project, **texts))
    assert not project.runs()


def test_a_queued_run_that_cannot_start_says_why(project):
    (run,) = queue_sweep(project, {}, [5])
    (project.folder / "train.txt").unlink()
    with pytest.raises(NetbrewError):
        Job(run.plan(), run).perform()
    record = RunFolder.open(run.path).record
    assert record.status == "failed" and "train.txt" in record.message


def test_a_lengthened_run_ends_as_one_that_was_that_long_from_the_start(project):
    short, long = queue_sweep(project, grid_of(project, max_iter="20 30"))
    for run in (short, long):
        Job(run.plan(), run).perform()
    short.lengthen(10)
    Job(short.plan(), short).perform()
    for key, series in long.curves().items():
        if key[1] != "learning_rate":
            assert list(short.curves()[key].values) == list(series.values), key
