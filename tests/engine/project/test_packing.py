import csv
import json
import zipfile

import pytest

from netbrew import NetbrewError
from netbrew.project import archive
from netbrew.project.lessons import LESSONS, start_lesson
from netbrew.project.packing import pack
from netbrew.project.project import Project
from netbrew.project.templates import from_template
from netbrew.report.page import report_html
from tests.situations import netbrew_says

MANIFEST = json.dumps({"format": "netbrew-project", "version": 1, "main": "net.prototxt"})


def quick(key="spirals"):
    project = from_template(key)
    project.solver.set_field(None, "max_iter", 100)
    return project


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return path


def test_packed_here_trained_there_and_marked_elsewhere(tmp_path, monkeypatch):
    def move_to(name):
        monkeypatch.setenv("NETBREW_HOME", str(tmp_path / name))

    move_to("teacher")
    exercise = quick()
    exercise.instructions = "# Beat 90%"
    assert pack(exercise, tmp_path / "exercise.netbrew") == []
    table = (tmp_path / "teacher").rglob("spirals.csv").__next__().rename(tmp_path / "test.csv")
    (tmp_path / "teacher").rename(tmp_path / "gone")
    move_to("student")
    own = Project.open(tmp_path / "exercise.netbrew")
    assert own.instructions == "# Beat 90%"
    own.train()
    assert len(Project.open(tmp_path / "exercise.netbrew").runs()) == 1  # the same folder again
    (folder := tmp_path / "in").mkdir()
    assert netbrew_says("export", own.folder, "--to", "project", "--out", folder / "b")[0] == 0
    pack(own, folder / "c untrained.netbrew", runs=[])
    own.net.set_field("hidden1", "inner_product_param.num_output", 2_000_000_000)
    own.save()
    (own.runs()[0].path / "run_net.prototxt").write_text(
        own.net.text.replace('"spirals/', '"../../spirals/')
    )
    pack(own, folder / "a greedy.netbrew")
    (folder / "d.netbrew").write_bytes((folder / "b.netbrew").read_bytes()[:-40])
    (tmp_path / "student").rename(tmp_path / "gone too")
    move_to("marker")
    assert (
        netbrew_says("evaluate", folder, "--data", table, "--csv", tmp_path / "marks.csv")[0] == 1
    )
    rows = list(csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [(bool(row["accuracy"]), bool(row["error"])) for row in rows] == [
        (False, True), (True, False), (False, True), (False, True)
    ]  # fmt: skip
    assert not list((tmp_path / "marker").rglob("*.prototxt"))


def test_packing_changes_nothing(tmp_path):
    project = quick()
    run, texts = project.train(), (project.net.text, project.solver.text)
    pack(project, tmp_path / "a.netbrew")
    assert (project.net.text, project.solver.text, project.path) == (*texts, None)
    assert [each.path for each in project.runs()] == [run.path]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        *(
            ({"netbrew.json": MANIFEST, name: "x"}, "no plain name")
            for name in ("../up", "/root", "C:/x", "a\\..\\..\\b", "nul.txt")
        ),
        ({"net.prototxt": ""}, "Netbrew did not pack it"),
        ({"netbrew.json": MANIFEST}, "damaged|cannot|not"),
        ({"netbrew.json": MANIFEST.replace("1", "99"), "net.prototxt": ""}, "newer"),
        ({"netbrew.json": MANIFEST, "net.prototxt": "0" * 5000}, "may hold"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(tmp_path, monkeypatch, members, words):
    monkeypatch.setattr(archive, "LARGEST", 4000)
    file = zipped(tmp_path / "bad.netbrew", members)
    with pytest.raises(NetbrewError, match=words):
        archive.unpack(file, tmp_path / "inner/out")
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [file]


def test_one_that_was_zipped_again_opens(tmp_path):
    members = {"w/netbrew.json": MANIFEST, "w/net.prototxt": 'name: "N"', "__MACOSX/w/._net": ""}
    assert Project.open(zipped(tmp_path / "again.netbrew.zip", members)).name == "N"


def test_the_report_needs_no_other_file_and_keeps_text_as_text():
    project, markup = quick("mlp"), "<script>alert(1)</script>"
    project.net.set_field(None, "name", markup)
    project.net.rename_layer("hidden1", markup)
    project.train().describe(markup, f"A note, {markup}")
    page = report_html(project)
    assert ("<script" in page, "A note, &lt;script" in page) == (False, True)
    assert page.count('src="') == page.count('src="data:') > 10
    assert all(
        title in page for title in ("Confusion matrix", "base_lr", "<polyline", "InnerProduct")
    )


@pytest.mark.parametrize("key", LESSONS)
def test_a_lesson_opens_with_its_instructions(key):
    project = Project.open(start_lesson(key))
    assert "## Answers" in project.instructions
    assert netbrew_says("check", project.net.path)[0] == 0


def test_the_answers_by_hand_are_right():
    project = Project.open(start_lesson("backpropagation"))
    assert project.train().curves()["train", "loss"].values[:2] == pytest.approx([2, 0.8], abs=1e-3)
    project.solver.set_field(None, "base_lr", 0.1)
    assert set(project.train().curves()["train", "loss"].values[1:]) == {0.5}


def test_the_broken_net_needs_all_three_cures():
    project, scores = Project.open(start_lesson("broken_net")), []
    assert not project.shows_hints
    for document, *change in (
        (project.net, "hidden2", "inner_product_param.weight_filler.type", "xavier"),
        (project.solver, None, "base_lr", 0.05),
        (project.net, 1, "transform_param.scale", 1 / 256),
    ):
        document.set_field(*change)
        scores.append(project.train().record.best.value)
    assert max(scores[:2]) < 0.9 < scores[2]
