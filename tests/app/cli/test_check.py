import json
import subprocess
import sys

import pytest

from netbrew_app.cli import main
from tests.engine.nets import CLASSIFIER, FEED, LOSS, build, dense, layer

MISSING = layer(
    "data", "Data", "", "x label", 'data_param { source: "no" backend: LMDB batch_size: 8 }'
)


@pytest.fixture
def check(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "file.prototxt").write_text(text)
        status = main(["check", str(tmp_path / "file.prototxt"), "-json", *options])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_json_has_shapes_and_count(check):
    status, found = check(CLASSIFIER)
    assert (status, found["param_count"], found["problems"]) == (0, 38, [])
    assert (found["shapes"]["hidden"], found["shapes"]["loss"]) == ([4, 5], [])


@pytest.mark.parametrize("text", ["layer {", "", "\0\1\2" * 50, FEED + dense("a", "y", 2)])
def test_json_is_one_object_for_errors_too(check, text):
    status, found = check(text)
    assert (status, found["problems"][0]["severity"]) == (1, "error")
    assert {"line", "layer", "message"} <= set(found["problems"][0])


def test_problems_come_from_both_phases_unless_one_is_given(check):
    text = CLASSIFIER + dense("extra", "nowhere", 2, "include { phase: TRAIN }")
    assert [check(text, *phase)[0] for phase in ([], ["-phase=TEST"], ["--phase", "train"])] == [
        1,
        0,
        1,
    ]


def test_missing_data_only_warns_and_its_shape_can_be_stated(check):
    text = MISSING + dense("scores", "x", 3) + LOSS
    status, found = check(text)
    assert (status, found["shapes"].get("scores")) == (0, None)
    assert check(text, "--sample-shape", "1,4,4")[1]["param_count"] == 51


def test_a_solvers_weights_are_matched(check, tmp_path):
    build(CLASSIFIER.replace("num_output: 3", "num_output: 17")).save(tmp_path / "w.caffemodel")
    status, found = check(
        f'lr_policy: "fixed" weights: "w.caffemodel" net_param {{ {CLASSIFIER} }}'
    )
    assert status == 1
    assert [each["layer"] for each in found["problems"] if each["severity"] == "error"] == [
        "scores"
    ]


@pytest.mark.parametrize(
    "words", [["check"], ["chek", "net"], ["check", "a", "--phase", "X"], ["--x"]]
)
def test_a_wrong_call_exits_with_2(words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == 2


def test_a_missing_file_exits_with_1(tmp_path, capsys):
    assert (
        main([str(tmp_path / "absent.prototxt")]) == main(["check", str(tmp_path / "absent")]) == 1
    )
    assert "absent.prototxt: There is no such file" in capsys.readouterr().err


def test_check_loads_neither_the_compiler_nor_qt(tmp_path):
    (tmp_path / "net.prototxt").write_text(CLASSIFIER)
    script = (
        "import sys; from netbrew_app.cli import main; main(['check', 'net.prototxt']);"
        "sys.exit(any(name in sys.modules for name in ('numba', 'PySide6')))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No problems.")


def test_leftovers_of_training_do_not_fail_a_deploy_net(check):
    text = FEED + dense("y", "x", 2) + dense("extra", "nowhere", 2, "include { phase: TRAIN }")
    status, found = check(text)
    assert (status, [each["severity"] for each in found["problems"]]) == (0, ["warning"])
    assert check(text, "--phase=TRAIN")[0] == 1


def test_json_has_costs_and_peak_memory(check):
    relu = layer("relu", "ReLU", "a", "a")
    chain = layer("x", "Input", body="input_param { shape { dim: [1, 10] } }") + dense("a", "x", 30)
    _, found = check(chain + relu + dense("b", "a", 20) + dense("c", "b", 2))
    assert [each["multiply_adds"] for each in found["layers"]] == [0, 300, 0, 600, 40]
    assert found["multiply_adds"] == 940
    assert found["peak_memory"] == 4 * (found["param_count"] + 30 + 20)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (CLASSIFIER, None),
        (FEED + dense("hidden", "x", 6) + dense("scores", "hidden", 3) + LOSS, "mismatched"),
        (FEED + dense("other", "x", 5) + dense("scores", "other", 3) + LOSS, "missing"),
    ],
)
def test_weights_belong_to_the_net_or_not(check, tmp_path, text, fault):
    build(CLASSIFIER).save(tmp_path / "w.caffemodel")
    status, found = check(text, "--weights", str(tmp_path / "w.caffemodel"))
    assert (status, found["weights"]["belong_together"]) == (bool(fault), not fault)
    assert found["weights"][fault or "matched"]


def test_many_errors_of_one_type_make_one_problem(tmp_path, capsys):
    layers = [f'layer {{ name: "n{n}" type: "Mystery" top: "n{n}" }}' for n in range(9)]
    (tmp_path / "net.prototxt").write_text("\n".join(layers))
    assert main(["check", str(tmp_path / "net.prototxt"), "--json"]) == 1
    (problem,) = json.loads(capsys.readouterr().out)["problems"]
    assert (problem["layer"], problem["line"]) == ("n0", 1)
    assert problem["message"].endswith('"n1", "n2", "n3", "n4", "n5" and 3 more.')
