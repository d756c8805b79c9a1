"""On a real cluster of processes, which listens on this computer's loopback address alone."""

import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest

from netbrew.errors import NetbrewError
from netbrew.jit import set_threads
from netbrew.project.project import Project
from netbrew.sweep import packing
from netbrew.sweep.cluster import connect, train_on_cluster
from netbrew.sweep.fields import Target
from netbrew.sweep.grid import queue_sweep
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from tests.engine.training.helpers import NET, write_project

# Holds a run at its 15th iteration for as long as the file exists.
HOLD = """
import os, time, netbrew
class Hold(netbrew.Layer):
    passes = 0
    def setup(self, bottom, top): pass
    def reshape(self, bottom, top): pass
    def backward(self, top, propagate_down, bottom): pass
    def forward(self, bottom, top):
        self.passes += 1
        while self.passes == 15 and os.path.exists(self.param_str):
            time.sleep(0.05)
"""


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's client, and its two workers' processes by their addresses."""

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "address"]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        from distributed import Client

        start("scheduler", "--port", "0")
        for name in "ab":
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path / name)
        with Client(scheduler_file=str(tmp_path / "address"), timeout=120) as first:
            first.wait_for_workers(2, timeout=120)
            address, pids = first.scheduler.address, first.run(psutil.os.getpid)
        yield stack.enter_context(closing(connect(address))), pids


def swept(folder, hold):
    layer = f'module: "hold" layer: "Hold" param_str: "{hold.as_posix()}"'
    net = NET + f'layer {{ name: "h" type: "Python" bottom: "label" python_param {{ {layer} }} }}'
    project = Project.open(write_project(folder, net))
    (folder / "hold.py").write_text(HOLD)
    listed = (folder / "train.txt").read_text().splitlines()
    (folder / "train.txt").write_text("".join(f"{folder}/{line}\n" for line in listed))
    rate = Target.named("base_lr", project.net.definition())
    return queue_sweep(project, {rate: ["0.02", "0.01", "0.005"]})


@pytest.mark.slow
def test_a_sweep_outlives_a_worker_and_equals_the_local_one(cluster, tmp_path, request):
    client, pids = cluster
    hold, starts, lost = tmp_path / "hold", [], []
    local, remote = swept(tmp_path / "local", hold), swept(tmp_path / "remote", hold)
    request.addfinalizer(lambda: set_threads(None))
    set_threads(1)
    for run in local:
        Job(run.plan(allow_python=True), run).perform()
    hold.touch()

    def watch(status):
        starts.extend((run.name, run.record.worker) for run in status.changed if run.record.worker)
        live = [run for run in remote if ("train", "loss") in run.curves()]
        if live and not lost:  # so the curves do come back in mid-run
            assert RunFolder.open(live[0].path).record.status == "running"
            lost.extend([live[0].name, live[0].record.worker])
            psutil.Process(pids[lost[1]]).kill()
            for picture in (tmp_path / "remote").glob("*.png"):  # the workers need no shared disk
                picture.unlink()
            hold.unlink()

    train_on_cluster(client, remote, watch, threads=1, allow_python=True)
    assert {worker for name, worker in starts if name == lost[0]} == set(pids)
    for here, there in zip(local, (RunFolder.open(run.path) for run in remote), strict=True):
        assert (there.record.status, there.record.best) == ("finished", here.record.best)
        for key, series in here.curves().items():
            assert list(there.curves()[key].values) == list(series.values)
        weights = [[b.values.tobytes() for layer in run.model(run.snapshots()[-1]).weights()
                    for b in layer.blobs.values()] for run in (here, there)]  # fmt: skip
        assert weights[0] == weights[1] != []


def test_a_packed_run_trains_with_the_original_gone(tmp_path):
    (run, *_) = swept(tmp_path / "mine", tmp_path / "hold")
    packer = packing.Packer()
    packed = packer.pack(run)
    (tmp_path / "mine").rename(tmp_path / "gone")
    packing.unpack(packer.data | packed.files, tmp_path / "there")
    folder = RunFolder(tmp_path / "there" / packed.path, packed.record)
    folder.record.net_file = str(tmp_path / "there" / packed.record.net_file)
    with pytest.raises(NetbrewError, match="Python"):
        Job(folder.plan(), folder).perform()
    assert Job(folder.plan(allow_python=True), folder).perform().record.status == "finished"


def test_too_much_data_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MOST_BYTES", 1000)
    with pytest.raises(NetbrewError, match="can be sent to a cluster"):
        packing.Packer().pack(swept(tmp_path / "mine", tmp_path / "hold")[0])
