import difflib

import numpy as np
import pytest

from netbrew.analysis.solver import analyse_solver
from netbrew.data.importing.importer import import_dataset
from netbrew.data.preprocessing import PREPROCESSING_FILE, Preprocessing
from netbrew.errors import NetbrewError, errors_among
from netbrew.project.adapting import adapt, adaptations, replace_classifier
from netbrew.project.default_solver import default_solver
from netbrew.project.locating import find_again, missing_paths
from netbrew.project.templates import from_template
from netbrew.project.tuning import feed_for
from netbrew.project.use_dataset import use_dataset
from netbrew.prototxt.document import Document
from netbrew.prototxt.reading import parse_net
from tests.engine.data.helpers import colour_folders, layer_text


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    colour_folders(folder / "photos", size=(32, 32))
    (folder / "prices").write_text("a,b,price\n" + "".join(f"{n},2,{n}.5\n" for n in range(40)))
    (folder / "kinds").write_text("a,b,label\n" + "".join(f"{n}00,2,{n % 4}\n" for n in range(40)))
    names = ("photos", "prices", "kinds")
    return {name: import_dataset(folder / name, folder / f"{name} set").dataset for name in names}


def analysed(net, solver):
    found = analyse_solver(solver.solver_definition(), net.definition())
    assert not errors_among(found.problems)
    return found.nets


def test_only_the_lines_that_must_change_do(sets):
    project = from_template("lenet")
    before = project.net.text.splitlines()
    changes = adaptations(project.net, project.solver, sets["photos"])
    assert changes == ['give "scores" 3 outputs', "set test_iter to 1"]
    use_dataset(project.net, sets["photos"])
    assert adapt(project.net, project.solver, sets["photos"]) == changes
    added = [
        line for line in difflib.ndiff(before, project.net.text.splitlines()) if line[0] == "+"
    ]
    assert [line.split()[1] for line in added] == ["source:", "batch_size:"] * 2 + ["num_output:"]
    train, test = analysed(project.net, project.solver)
    assert (train.shapes["data"], test.shapes["scores"]) == ((24, 3, 32, 32), (6, 3))


def test_a_users_net_gets_what_a_new_project_would(sets):
    project, photos = from_template("lenet"), sets["photos"]
    use_dataset(project.net, photos)
    changes = adapt(project.net, project.solver, photos, feed := feed_for(photos))
    assert [each.split()[0] for each in changes] == [
        "give",
        "bring",
        "crop",
        "train",
        "set",
    ]
    found = analyse_solver(project.solver.solver_definition(), project.net.definition())
    assert found.problems == []
    inputs = found.nets[0].layers[0].layer.samples(np.arange(24))[0]
    assert inputs.shape == (24, 3, 28, 28)
    assert (inputs.mean(), inputs.std()) == pytest.approx((0, 1), abs=0.05)
    assert project.solver.solver_definition().param.type == "Adam"
    assert adapt(project.net, project.solver, photos, feed) == []


@pytest.mark.parametrize("template", ["autoencoder", "lenet"])
def test_trained_weights_and_other_tasks_keep_their_settings(sets, template):
    project, photos = from_template(template), sets["photos"]
    if template == "lenet":
        project.solver.set_field(None, "weights", ["old.caffemodel"])
    documents = project.net, project.solver
    assert adaptations(*documents, photos, feed_for(photos)) == adaptations(*documents, photos)


def test_a_net_goes_from_classes_to_a_regression_and_back(sets):
    project = from_template("mlp")
    for name, last, outputs in (("prices", "EuclideanLoss", 1), ("kinds", "Accuracy", 4)):
        use_dataset(project.net, sets[name])
        adapt(project.net, project.solver, sets[name])
        _, test = analysed(project.net, project.solver)
        assert (test.layers[-1].param.type, test.shapes["scores"]) == (last, (8, outputs))
    assert abs(test.layers[0].layer.sample(0)[0]).max() < 3  # the columns run to thousands


def test_an_autoencoder_stays_without_labels(sets):
    project = from_template("autoencoder")
    use_dataset(project.net, sets["photos"])
    assert project.net.text.count('top: "label"') == 0
    with pytest.raises(NetbrewError, match="no classifier"):
        replace_classifier(project.net, project.solver, sets["photos"])


DEPLOY = """input: "image"
input_dim: 1 input_dim: 3 input_dim: 32 input_dim: 32
layers { name: "fc" type: INNER_PRODUCT bottom: "image" top: "fc" blobs_lr: 0
  inner_product_param { num_output: 1000 } }
layers { name: "prob" type: SOFTMAX bottom: "fc" top: "prob" }
"""


@pytest.mark.parametrize(("name", "outputs"), [("photos", 3), ("prices", 1)])
def test_replacing_the_classifier_makes_a_deploy_net_trainable(sets, name, outputs):
    net = Document(DEPLOY, "net")
    solver = default_solver(net.definition())
    replace_classifier(net, solver, sets[name])
    train, test = analysed(net, solver)
    classifier = train.layers[1]
    assert classifier.name == "fc_new" and classifier.learns(0)
    assert classifier.param.inner_product_param.weight_filler.type == "xavier"
    assert test.shapes["fc"][1] == outputs and train.under_loss
    assert solver.solver_definition().param.test_iter == [1]


def test_an_exported_nets_preprocessing_carries_over(sets, tmp_path):
    Preprocessing((3, 32, 32), mean_values=(1, 2, 3), scale=0.5).save(tmp_path / PREPROCESSING_FILE)
    net = Document(DEPLOY, "net")
    net.path = tmp_path / "deploy.prototxt"
    use_dataset(net, sets["photos"])
    transform = net.definition().layers[0].param.transform_param
    assert (transform.mean_value, transform.scale) == ([1, 2, 3], 0.5)


def test_data_within_the_nets_folder_gets_a_relative_path(sets):
    net = Document("", "net")
    net.path = sets["photos"].folder.parent / "net.prototxt"
    use_dataset(net, sets["photos"])
    assert 'source: "photos set/test_lmdb"' in net.text


def test_missing_files_are_found_by_name(sets):
    fields = r'data_param { source: "C:\\x\\test_lmdb" } '
    fields += 'transform_param { mean_file: "old/mean.binaryproto" }'
    missing = missing_paths(parse_net(layer_text("Data", fields)))
    folder = sets["photos"].folder
    for start in (folder, folder / "test_lmdb"):
        found = find_again(missing, start, lambda: None)
        assert [found[each] for each in missing] == [
            folder / "test_lmdb",
            folder / "mean.binaryproto",
        ]
