"""Trains runs on a Dask cluster, and keeps their folders here up to date."""

from __future__ import annotations

import queue
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from netbrew.errors import NetbrewError
from netbrew.sweep.packing import PackedRun, Packer, unpack
from netbrew.sweep.remote import Result, train_packed
from netbrew.training.folder import RunFolder
from netbrew.training.run_json import RUNNING, Process, Record, in_progress
from netbrew.util.files import reason

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2
_MOST_SENDINGS = 3  # of one run, after the cluster has lost its data


@dataclass(frozen=True)
class Status:
    done: int
    total: int
    workers: int
    changed: tuple[RunFolder, ...] = ()  # the runs that have just started or ended


@dataclass(eq=False)
class _Sent:
    folder: RunFolder
    before: Record
    packed: PackedRun
    future: Any = None
    sendings: int = 0


def connect(address: str) -> Any:
    """A Dask client, for the caller to close."""
    try:
        from distributed import Client
    except ImportError:
        raise NetbrewError(
            'A cluster needs Dask. Install Netbrew with its extra: pip install "netbrew[cluster]".'
        ) from None
    try:
        if not address.strip():  # with which Dask would start a cluster of its own
            raise ValueError("no address")
        return Client(address.strip(), timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise NetbrewError(
            f'No Dask scheduler answers at "{address}". Start one with `dask scheduler`, and give '
            "the address that it prints, such as tcp://192.168.1.20:8786."
        ) from error


def train_on_cluster(
    client: Any,
    runs: Sequence[RunFolder],
    report: Callable[[Status], object] = lambda status: None,
    *,
    threads: int = 1,
    allow_python: bool = False,
) -> None:
    """Returns when all have ended. `report` is called often, and may raise to call the rest off."""
    packer, sent = Packer(), []
    for run in runs:
        report(Status(0, len(runs), _workers(client)))
        sent.append(_Sent(run, replace(run.record), packer.pack(run)))
    session = _Session(client, packer, sent, threads, allow_python)
    try:
        while session.waiting:
            changed = session.poll()
            report(Status(len(runs) - len(session.waiting), len(runs), _workers(client), changed))
    finally:
        session.close()


class _Session:
    def __init__(
        self, client: Any, packer: Packer, sent: list[_Sent], threads: int, allow_python: bool
    ) -> None:
        self.waiting = {each.packed.path: each for each in sent}
        self._client, self._packer = client, packer
        self._threads, self._allow_python = threads, allow_python
        self._topic = f"netbrew-{secrets.token_hex(8)}"
        self._reports: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._data: Any = None
        client.subscribe_topic(self._topic, self._reports.put)

    def poll(self) -> tuple[RunFolder, ...]:
        if self._client.status != "running":
            raise NetbrewError(
                "The Dask scheduler has gone. The finished runs are kept: start it again, and "
                "go on with the sweep."
            )
        changed = []
        with suppress(queue.Empty):
            changed += self._take_report(self._reports.get(timeout=_POLL_SECONDS)[1])
            while True:
                changed += self._take_report(self._reports.get_nowait()[1])
        for name, each in list(self.waiting.items()):
            if each.future is None:
                self._send(each)
            elif each.future.done() and self._take_end(each):
                changed.append(self.waiting.pop(name).folder)
        return tuple(dict.fromkeys(changed))

    def close(self) -> None:
        """What has not ended is put back as it was."""
        for each in self.waiting.values():
            if each.folder.record.status == RUNNING:
                with suppress(NetbrewError, OSError):
                    each.folder.metrics_file.unlink(missing_ok=True)
                    name = f"{each.packed.path}/{each.folder.metrics_file.name}"
                    if name in each.packed.files:
                        each.folder.metrics_file.write_bytes(each.packed.files[name])
                    self._record(each, each.before)
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                self._client.cancel([each.future for each in self.waiting.values() if each.future])
                self._client.unsubscribe_topic(self._topic)

    def _send(self, each: _Sent) -> None:
        if self._data is None or self._data.status != "finished":
            if not _workers(self._client):
                return
            with suppress(OSError, CancelledError):  # the worker went meanwhile
                (self._data,) = self._client.scatter(
                    [self._packer.data], broadcast=True, hash=False
                )
            if self._data is None:
                return
        each.sendings += 1
        each.future = self._client.submit(
            train_packed,
            each.packed,
            self._data,
            self._topic,
            self._threads,
            self._allow_python,
            pure=False,
            priority=-each.folder.number,
        )

    def _take_report(self, report: dict[str, Any]) -> list[RunFolder]:
        """Rows from offset 0 are those of a new start, on another worker if the first was lost."""
        each = self.waiting.get(report["run"])
        if each is None:
            return []
        folder, is_new = each.folder, each.folder.record.worker != report["worker"]
        if is_new and report["offset"]:  # from a worker that the cluster has given up on
            return []
        try:
            with folder.metrics_file.open("ab") as file:
                file.truncate(report["offset"])
                file.write(report["rows"])
        except OSError as error:
            message = f"The curves cannot be written: {reason(error)}. Check the disk's room."
            raise NetbrewError(message, file=folder.metrics_file) from error
        if not is_new and folder.record.status == RUNNING:
            return []
        running = replace(each.before, status=RUNNING, process=Process.current(), message="")
        known = {key: int(report["record"][key]) for key in ("batch_size", "epoch_size", "threads")}
        self._record(each, replace(running, worker=report["worker"], **known))  # type: ignore[arg-type]
        return [folder]

    def _take_end(self, each: _Sent) -> bool:
        """False if the run is to be sent again."""
        try:
            result: Result = each.future.result()
        except ImportError as error:
            raise NetbrewError(
                f"The cluster cannot load Netbrew ({error}). Install this version of it, with the "
                "extra `cluster`, where the scheduler and each worker run."
            ) from error
        except (Exception, CancelledError) as error:
            was_lost = isinstance(error, CancelledError | OSError) or each.future.cancelled()
            if was_lost and each.sendings < _MOST_SENDINGS:
                each.future = None
                return False
            message = f"The cluster could not train it: {error!r}"
            self._record(each, replace(each.folder.record, status="failed", message=message))
            return True
        each.future = None  # so that the cluster lets go of the snapshots
        folder = each.folder
        earlier = set(folder.snapshot_folder.glob("*"))
        unpack(result.files, folder.path)
        for pruned in earlier - {folder.path / name for name in result.files}:
            pruned.unlink()
        # The paths in its record are those of the worker's disk.
        own = {key: getattr(each.before, key) for key in ("net_file", "weights", "start_state")}
        self._record(each, replace(result.record, **own))
        return True

    @staticmethod
    def _record(each: _Sent, record: Record) -> None:
        path = each.folder.path.resolve()
        if record.status == RUNNING:
            in_progress.add(path)
        else:
            record = replace(record, process=None)
        each.folder.record = record
        each.folder.save()
        if record.status != RUNNING:
            in_progress.discard(path)


def _workers(client: Any) -> int:
    with suppress(OSError, CancelledError, RuntimeError):
        return len(client.nthreads())
    return 0
