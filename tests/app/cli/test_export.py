import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from netbrew.project.templates import from_template
from netbrew_app.cli import main
from tests.engine.evaluation.helpers import colour_model, save_model


@pytest.fixture
def lenet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = from_template("lenet")
    project.net.save(tmp_path / "net.prototxt")
    project.solver.save(tmp_path / "solver.prototxt")


def test_each_format_from_a_training_net_and_again_from_its_deploy_folder(lenet, capsys):
    assert main(["export", "net.prototxt", "--to", "deploy", "--out", "d"]) == 0
    assert "untrained" in capsys.readouterr().err
    source = ["export", "d/deploy.prototxt", "-weights=d/weights.caffemodel"]
    assert main([*source, "--to", "onnx", "--out", "net.onnx"]) == 0
    assert main([*source, "--to", "torch", "--out", "t"]) == 0
    printed = capsys.readouterr()
    assert "largest difference" in printed.out and "model.py" in printed.out and not printed.err


def test_a_diagram_needs_no_qt(lenet):
    script = "import sys; sys.modules['PySide6'] = None; from netbrew_app.cli import main; main()"
    arguments = ["export", "net.prototxt", "--to", "svg", "--out", "net.svg"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, timeout=120)
    assert "conv1" in {each.text for each in ElementTree.parse("net.svg").iter()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("solver.prototxt --to onnx --out x", "solver"),
        ("absent.prototxt --to onnx --out x", "absent.prototxt"),
        ("net.prototxt --weights solver.prototxt --to onnx --out x", "solver.prototxt"),
        ("net.prototxt --to deploy --out solver.prototxt", "folder cannot be made"),
        ("net.prototxt --to svg --out net.prototxt", "overwrite"),
    ],
)
def test_refusals(arguments, cause, lenet, capsys):
    assert main(["export", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_every_public_net_is_drawn(zoo, tmp_path):
    for entry in json.loads((zoo / "index.json").read_text("utf-8")):
        out = tmp_path / "net.svg"
        status = main(["export", str(zoo / entry["path"]), "--to", "svg", "--out", str(out)])
        if "shapes" in entry or entry["kind"] == "train":
            assert status == 0 and ElementTree.parse(out).getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("to", "out", "mine"),
    [("torch", "m.py", "m.npz"), ("torch", "m.py", "labels.txt"),
     ("deploy", ".", "deploy.prototxt"), ("svg", ".", "net.svg"), ("onnx", ".", "model.onnx")],
)  # fmt: skip
def test_an_export_replaces_an_earlier_one_but_nobodys_own_file(tmp_path, capsys, to, out, mine):
    _, *source = colour_model(tmp_path)
    command = ["export", *source, "--to", to, "--out", str(tmp_path / out)]
    (tmp_path / mine).write_text("mine")
    before = set(tmp_path.iterdir())
    assert main(command) == 1
    assert f"{mine}: " in (err := capsys.readouterr().err) and "--force" in err
    assert (tmp_path / mine).read_text() == "mine" and set(tmp_path.iterdir()) == before
    assert main([*command, "--force"]) == 0
    save_model(tmp_path, (tmp_path / "net.prototxt").read_text().replace("feed", "other"), 2)
    (tmp_path / "set/labels.txt").write_text("a\nb\nc\n")
    assert main(command) == 0
    if to in ("torch", "deploy"):
        with (tmp_path / mine).open("a") as file:
            file.write("# my own addition\n")
        assert main(command) == 1
