from netbrew.training.folder import RunFolder
from netbrew_app.cli import main
from tests.engine.training.helpers import NET, write_project


def test_the_command_line_keeps_caffes_order_and_warns(tmp_path, monkeypatch, capsys):
    write_project(tmp_path / "A", NET.replace('"Small"', '"A"'))
    write_project(tmp_path / "B", NET.replace('"Small"', '"B"'), max_iter=1)
    monkeypatch.chdir(tmp_path / "A")
    assert main(["train", "--solver", "../B/solver.prototxt"]) == 0
    warnings = [line for line in capsys.readouterr().err.splitlines() if "current folder" in line]
    assert len(warnings) == 1 and '"net.prototxt"' in warnings[0]  # the data is the same in both
    assert RunFolder.open(tmp_path / "B" / "runs" / "a-1").record.net_name == "A"
