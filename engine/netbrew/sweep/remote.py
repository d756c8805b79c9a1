"""What a cluster's worker does with a run.

It trains in a process of its own, since the thread count and Python layers' modules belong to a
process, and a worker may hold several runs at once.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from netbrew.errors import NetbrewError
from netbrew.jit import set_threads
from netbrew.sweep.packing import Files, PackedRun, unpack
from netbrew.training.folder import RunFolder
from netbrew.training.job import Job
from netbrew.training.run_json import CRASHED, QUEUED, Record
from netbrew.util import files

_REPORT_SECONDS = 0.5
_WANTED = ("executing", "long-running", "resumed")  # Dask's states of a task that is not cancelled


@dataclass(frozen=True)
class Result:
    record: Record
    files: Files  # relative to the run's folder


def train_packed(run: PackedRun, data: Files, topic: str, threads: int, python: bool) -> Result:
    """A Dask task. It logs the growth of metrics.csv under `topic` as it goes."""
    from distributed import get_worker

    worker: Any = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        root = Path(scratch)
        unpack(data | run.files, root)
        net_file = run.record.net_file and str(root / run.record.net_file)
        folder = RunFolder(root / run.path, replace(run.record, net_file=net_file))
        folder.save()
        command = [sys.executable, "-m", __name__, run.path, str(threads), str(int(python))]
        with (
            (root / "errors").open("w+b") as errors,
            subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stderr=errors) as child,
        ):
            sent = 0
            while child.returncode is None and task.state in _WANTED:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_REPORT_SECONDS)
                sent = _report(worker, topic, run.path, folder.path, sent)
        result = _result(folder.path, (root / "errors").read_text(errors="replace"))
        result.record.worker = worker.address  # a short run may end before its first report
        return result


def _report(worker: Any, topic: str, name: str, path: Path, sent: int) -> int:
    """Gives how much of the curves has been sent by now."""
    try:
        folder = RunFolder.open(path)
        with folder.metrics_file.open("rb") as file:
            file.seek(sent)
            rows = file.read()
    except (OSError, NetbrewError):  # it has not started yet
        return sent
    if folder.record.process is None and not sent:  # the curves may yet be cut back
        return sent
    record = folder.record
    progress = {key: getattr(record, key) for key in ("batch_size", "epoch_size", "threads")}
    report = {"run": name, "worker": worker.address, "offset": sent, "rows": rows}
    worker.log_event(topic, report | {"record": progress})
    return sent + len(rows)


def _result(path: Path, errors: str) -> Result:
    folder = RunFolder.open(path)
    record = folder.record
    if record.status in (QUEUED, CRASHED):
        last = errors.strip().rpartition("\n")[2] or "It may have run out of memory."
        record.status, record.message = "failed", f"Its process on the worker ended. {last}"
    made = [*path.glob(folder.metrics_file.name), *folder.snapshot_folder.glob("[!.]*")]
    return Result(record, {each.relative_to(path).as_posix(): each.read_bytes() for each in made})


def _end_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the worker closes the pipe, or is gone
    os._exit(1)


def _main(path: str, threads: str, python: str) -> None:
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    files.add_project_folder(None)
    set_threads(int(threads))
    folder = RunFolder.open(Path(path))
    try:
        Job(folder.plan(allow_python=python == "1"), folder).perform()
    except NetbrewError as error:
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    _main(*sys.argv[1:])
