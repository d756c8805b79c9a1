import shutil

import pytest

from tests.conformance import run

CASES = sorted(
    case
    for folder in (run.CASES, run.CASES.with_name("fork_cases"))
    for case in folder.iterdir()
    if case.suffix == ".prototxt" or (case / run.PROTOTXT).exists()
)


def test_no_case_is_missing():
    assert len(CASES) == 322 + 87


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_gives_caffes_numbers(case, tmp_path, monkeypatch):
    if case.is_dir():
        shutil.copytree(case, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    else:
        shutil.copyfile(case, tmp_path / run.PROTOTXT)
        if case.with_suffix(".npz").exists():
            shutil.copyfile(case.with_suffix(".npz"), tmp_path / run.ARRAYS)
    monkeypatch.chdir(tmp_path)
    assert run.play_here("netbrew", run.read_steps(case)) is None
