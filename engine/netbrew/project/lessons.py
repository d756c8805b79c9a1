"""The lessons that come with Netbrew."""

import tempfile
from importlib import resources
from pathlib import Path

from netbrew.project.archive import SUFFIX, unpack
from netbrew.project.instructions import INSTRUCTIONS_FILE
from netbrew.project.packing import pack
from netbrew.project.project import NET_FILE, SOLVER_FILE
from netbrew.project.templates import with_samples
from netbrew.util import home
from netbrew.util.wording import unique_name

# The name of each lesson's folder, with its title in the menu.
LESSONS = {
    "pooling": "Pooling and Its Mask",
    "backpropagation": "Backpropagation by Hand",
    "broken_net": "A Broken Net",
}


def write_lesson(key: str, out: Path) -> None:
    """As a .netbrew file, to hand out or to start one's own from."""
    folder = resources.files("netbrew_resources") / "lessons" / key
    net, solver, instructions = (
        (folder / name).read_text(encoding="utf-8")
        for name in (NET_FILE, SOLVER_FILE, INSTRUCTIONS_FILE)
    )
    project = with_samples(net, solver)
    project.instructions = instructions
    pack(project, out)


def start_lesson(key: str) -> Path:
    """A fresh copy among the user's projects. Gives the file to open."""
    parent = home.projects_folder()
    name = unique_name(f"lesson_{key}", lambda each: (parent / each).exists(), "_")
    with tempfile.TemporaryDirectory() as scratch:
        write_lesson(key, file := Path(scratch) / f"{key}{SUFFIX}")
        return unpack(file, parent / name)
