"""Seeded random use of the whole window, after each step of which two things must hold."""

import random
import shutil

import pytest

from netbrew_app.training.controller import State
from netbrew_app.training.status import RunStatus
from tests.engine.training.helpers import NET, write_project


class User:
    """Each project's net has a name of its own, which tells whose a model is."""

    def __init__(self, make_bench, root, seed):
        self.make_bench, self.root, self.chance = make_bench, root, random.Random(seed)
        self.folders = [root / name for name in ("ant", "bee", "cat")]
        for folder in self.folders:  # with the same file names
            write_project(folder, NET.replace("Small", folder.name), max_iter=20)
        self.bench, self.running = make_bench(), set()
        self.switch()

    @property
    def project(self):
        return self.bench.workspace.project

    def edit(self):
        with self.bench.workspace.edit("Widen"):
            width = self.chance.randint(2, 6)
            self.bench.workspace.net.set_field("conv", "convolution_param.num_output", width)

    def train(self):
        self.finish()
        self.bench.training.train()
        self.bench.finish()

    def begin_a_run(self):
        self.finish()
        self.running = {self.project.folder}
        self.bench.step(2)

    def finish(self):
        if self.bench.training.active:
            self.bench.training.stop()
            self.bench.until(lambda: self.bench.training.state is State.IDLE)

    def save(self):
        assert self.bench.window.project.saver.save()

    def switch(self):
        self.bench.window.project.saver.mark_saved()  # as if the edits were discarded
        name = self.chance.choice(["net.prototxt", "solver.prototxt"])
        self.bench.window.project.open(self.chance.choice(self.folders) / name)

    def look(self):
        self.bench.panel(self.chance.choice(["evaluation", "predict", "inspector", "runs"]))

    def reopen(self, folder=None):
        self.finish()
        self.save()
        folder = folder or self.project.folder
        assert self.bench.window.close()
        self.bench = self.make_bench()
        self.bench.window.project.open(folder / "net.prototxt")

    def move_the_folder(self):
        self.finish()
        self.save()
        old = self.project.folder
        new = self.root / f"moved{self.chance.getrandbits(32)}" / old.name
        shutil.copytree(old, new)
        self.folders[self.folders.index(old)] = new  # the original stays, to be left alone
        self.reopen(new)

    def files(self):
        return {file: file.read_bytes() for file in self.root.rglob("*") if file.is_file()}

    def check(self, before, allowed):
        training, project = self.bench.training, self.project
        self.bench.until(lambda: not training.current.is_searching)
        model, shown = training.model, self.bench.window.findChild(RunStatus).model.text()
        if model is None:
            assert project.best_model() is None and shown == "Model: none yet"
        else:
            assert model.net.header.name == project.folder.name and model.title in shown
            assert model.deploy.data_layer.source_path.resolve().parent == project.folder
            place = training.folder.path if model.live else model.file
            assert place.is_relative_to(project.folder) and place.exists()
        after = self.files()
        for file in before.keys() | after.keys():
            if not any(map(file.is_relative_to, allowed)):
                assert before.get(file) == after.get(file), file


ACTIONS = (
    User.edit, User.train, User.train, User.begin_a_run, User.finish, User.save, User.switch,
    User.switch, User.look, User.look, User.reopen, User.move_the_folder,
)  # fmt: skip


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_the_model_is_the_open_projects_and_no_other_project_changes(make_bench, tmp_path, seed):
    user = User(make_bench, tmp_path.resolve(), seed)
    for _ in range(2 if seed == 0 else 4):
        for action in user.chance.sample(ACTIONS, len(ACTIONS)):
            before, allowed = user.files(), {user.project.folder}
            if user.bench.training.active:
                allowed |= user.running
            action(user)
            if action is User.move_the_folder:
                allowed.add(user.project.folder)
            user.check(before, allowed)
