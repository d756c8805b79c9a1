"""Programs written against a release keep working, so the public interface may only grow."""

import json
from pathlib import Path

import pytest

from netbrew_app.cli import main
from tests.formats import surface

HERE = Path(__file__).parent
RELEASES = {path.stem: json.loads(path.read_text()) for path in HERE.glob("surface-*.json")}


@pytest.fixture(scope="module")
def today():
    return surface.describe()


def takes_the_same_calls(old, new):
    """New parameters must be optional and come last by place. An old one may gain a default."""

    def by_place(parameters):
        return [each for each in parameters if not each.startswith("*")]

    def continues(was, now):
        return now == was or now.startswith(f"{was}=")

    kept = all(any(continues(was, now) for now in new) for was in old)
    in_order = all(map(continues, by_place(old), by_place(new)))
    added = [now for now in new if not any(continues(was, now) for was in old)]
    optional = all("=" in now or (now[0] == "*" and now[1] != ",") for now in added)
    return kept and in_order and optional


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        (["a", "b=1", "*, c=2"], True),
        (["a=0", "b=1", "d=3", "*, c=2", "**more"], True),
        (["a", "d=3", "b=1", "*, c=2"], False),
        (["a", "b=2", "*, c=2"], False),
        (["first", "b=1", "*, c=2"], False),
        (["a", "b=1"], False),
        (["a", "b=1", "*, c=2", "*, d"], False),
    ],
)
def test_only_additions_count_as_compatible(new, is_compatible):
    assert takes_the_same_calls(["a", "b=1", "*, c=2"], new) == is_compatible


@pytest.mark.parametrize("release", RELEASES)
def test_python_names_members_and_signatures(release, today):
    released, names = RELEASES[release]["python"], today["python"]
    assert not released.keys() - names.keys()
    for name, was in released.items():
        assert names[name].get("value") == was.get("value"), name
        if "parameters" in was:
            assert takes_the_same_calls(was["parameters"], names[name]["parameters"]), name


@pytest.mark.parametrize("release", RELEASES)
def test_commands_and_flags(release, today):
    wider = {None: ("?", "+", "*"), "?": ("*",), "+": ("*",)}
    for command, released in RELEASES[release]["commands"].items():
        arguments = today["commands"][command]
        assert not released.keys() - arguments.keys(), command
        for name, now in arguments.items():
            was = released.get(name, now | {"required": False})
            assert was["required"] or not now["required"], (command, name)
            assert now["values"] in (was["values"], *wider.get(was["values"], ())), (command, name)
            if now["choices"]:
                assert was["choices"] and {*was["choices"]} <= {*now["choices"]}, (command, name)


def test_the_json_of_check(tmp_path, capsys):
    net = tmp_path / "net.prototxt"
    net.write_text(surface.NET + 'layer { name: "odd" type: "ReLU" bottom: "gone" top: "z" }\n')
    assert main(["check", str(net), "--json"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert (printed["shapes"]["y"], printed["param_count"]) == ([1, 1, 1, 1], 0)
    problem = next(each for each in printed["problems"] if each["severity"] == "error")
    assert (problem["file"], problem["line"], problem["layer"]) == (str(net), 4, "odd")
    assert "gone" in problem["message"]


def test_the_json_of_predict_from_a_released_deploy_folder(capsys):
    home = HERE / "v1" / "home"
    model = ["--model", home / "deploy/deploy.prototxt"]
    model += ["--weights", home / "deploy/weights.caffemodel"]
    assert main(["predict", *map(str, model), str(home / "dots.png"), "--json", "--top", "2"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["file"], printed["shape"]) == (str(home / "dots.png"), [10])
    assert [(each["class"], each["probability"]) for each in printed["top"]] == [
        ("Pullover", pytest.approx(0.1545537, rel=1e-4)),
        ("Ankle boot", pytest.approx(0.1429479, rel=1e-4)),
    ]
    assert printed["output"][:3] == pytest.approx([0.0932433, 0.0594417, 0.1545537], rel=1e-4)
