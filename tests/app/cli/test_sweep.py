import subprocess
import sys
import time

import pytest

from netbrew.project.project import Project
from netbrew_app.cli import main
from tests.engine.training.helpers import NET, write_project


def test_the_table_has_a_row_for_each_setting(tmp_path, capsys):
    solver = str(write_project(tmp_path, max_iter=10))
    varied = ["--vary", "momentum=0,0.5", "--vary", "conv.convolution_param.num_output=2,3"]
    assert main(["sweep", "--solver", solver, *varied, "--seeds", "1,2"]) == 0
    header, *rows = capsys.readouterr().out.splitlines()
    assert header.split()[:2] == ["momentum", "conv.convolution_param.num_output"]
    assert [row[1:].split()[:2] for row in rows] == [[m, n] for m in ("0", "0.5") for n in "23"]
    assert all("±" in row for row in rows) and sum(row[0] == "*" for row in rows) == 1
    assert {run.record.status for run in Project.open(solver).runs()} == {"finished"}


def test_python_layers_need_consent_before_anything_is_queued(tmp_path, capsys):
    layer = 'layer { name: "p" type: "Python" bottom: "label" python_param { module: "m" } }'
    solver = write_project(tmp_path, NET + layer)
    assert main(["sweep", "--solver", str(solver), "--seeds", "1"]) == 1
    assert "--allow-python" in capsys.readouterr().err and not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_a_killed_sweep_goes_on_where_it_was(tmp_path):
    solver = write_project(tmp_path, max_iter=1500, test_interval=100)
    words = ["sweep", "--solver", str(solver), "--seeds", "1,1,2,3", "--threads", "1"]
    with subprocess.Popen([sys.executable, "-m", "netbrew_app", *words]) as process:
        while process.poll() is None and not any(tmp_path.glob("runs/*-2/snapshots/*state")):
            time.sleep(0.01)
        process.kill()
    first, second, third = Project.open(solver).runs()
    assert [run.record.status for run in (first, second, third)] == [
        "finished",
        "crashed",
        "queued",
    ]
    assert main(words) == 0
    runs = Project.open(solver).runs()
    assert runs[0].record == first.record
    assert [len(run.curves()["train", "loss"]) for run in runs] == [1500] * 3
