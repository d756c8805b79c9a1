import pytest

from netbrew import NetbrewError
from netbrew.util import files


def test_a_path_is_tried_from_here_then_from_the_files_folder_and_its_parents(
    tmp_path, monkeypatch
):
    folder, here = tmp_path / "project" / "nets", tmp_path / "here"
    folder.mkdir(parents=True)
    here.mkdir()
    monkeypatch.chdir(here)
    assert files.locate("list.txt", folder) is None
    for base in (folder.parent, folder, here):
        (base / "list.txt").touch()
        assert files.locate("list.txt", folder) == base / "list.txt"
    assert files.locate("nets\\list.txt", folder) == folder / "list.txt"


@pytest.mark.parametrize("name", ["", "a\0b", "x" * 5000])
def test_an_impossible_name_is_only_missing(tmp_path, name):
    with pytest.raises(NetbrewError, match="was not found"):
        files.require(name, tmp_path, "list")


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "net.prototxt"
    path.write_text("old")
    with pytest.raises(NetbrewError, match="no space"), files.replacing(path) as scratch:
        scratch.write_text("ne")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_writing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    files.write_bytes(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o640,
    )
